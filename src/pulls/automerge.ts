import type { Config } from '../config/settings.ts';
import { settingsFor } from '../config/settings.ts';
import { isGrave } from '../plan/compare/hazards.ts';
import { type PlanResult, provesNoChange } from '../plan/result.ts';
import { crossesMajor } from '../terraform/version.ts';
import type { Proposal } from '../upgrade/proposal.ts';
import { locationCode } from './text/items.ts';

export function wantsAutomerge({ upgrades }: Proposal, config: Config): boolean {
  const asked = upgrades.map((update) => settingsFor(config, update.root.dir, update).automerge);
  return asked.length > 0 && asked.every((automerge) => automerge === 'same-plan');
}

/** Why a person must merge it, whatever its plans say. */
export function reasonForReview(proposal: Proposal): string | null {
  const { upgrades, migration, commits, hazards, versionEdits, needsReview } = proposal;
  if (needsReview) return needsReview;
  if (upgrades.some(({ floating }) => floating === 'capped')) return 'the state may already be on the newer major';
  if (upgrades.some(({ from, to }) => crossesMajor(from, to))) return 'it is a major upgrade';
  if (migration?.refused.length) return 'it needs changes by hand';
  if (migration || commits.length > (proposal.postUpgrade?.paths.length ? 2 : 1))
    return 'it migrates the configuration';
  const isModuleUpdate = upgrades.some(({ kind }) => kind === 'module');
  if (
    upgrades.some(({ kind }) => kind === 'azapi') ||
    (!isModuleUpdate && versionEdits.some(({ kind }) => kind === 'module'))
  )
    return 'it moves more than a provider';
  if (proposal.unplanned?.some(({ kind }) => kind !== 'unread')) return 'a module changes something that no plan shows';
  if (proposal.unplanned?.length) return "part of a module's release could not be compared";
  // The other hazards need a planned change, and that stops the merge by itself.
  const hazard = hazards.find(isGrave);
  if (hazard) return `it has a hazard that no plan shows, at ${locationCode(hazard)} (see \`tfsunset scan --hazards\`)`;
  if (upgrades.some(({ brings }) => brings.length > 0)) return 'it brings in a new finding';
  if (upgrades.some(({ undated }) => undated)) return "the release's age is not known";
  if (upgrades.some(({ root }) => root.status !== 'complete')) return 'a module could not be read';
  return null;
}

export function mayAutomerge(proposal: Proposal, config: Config): boolean {
  return wantsAutomerge(proposal, config) && reasonForReview(proposal) === null;
}

/** Why these plans are not enough for a merge that nobody reviews. */
export function reasonToDoubt(plans: readonly PlanResult[]): string | null {
  if (plans.some(({ pending }) => pending > 0)) return 'changes are already pending';
  if (plans.some(({ schemaMoves }) => schemaMoves?.length)) return 'a state schema moves';
  if (!provesNoChange(plans)) return 'not every plan is the same';
  if (plans.some(({ baselineOn }) => baselineOn?.length)) return "the baseline is not today's release";
  if (plans.some(({ registers }) => registers?.length)) return 'the new release registers more namespaces';
  return null;
}
