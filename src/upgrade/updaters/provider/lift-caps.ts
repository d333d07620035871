import type { FindingContext } from '../../../scan/check.ts';
import { termsOf } from '../../../scan/effective.ts';
import type { RootModule } from '../../../scan/root.ts';
import { satisfies } from '../../../terraform/constraint.ts';
import { callId, type RemoteCall } from '../../../terraform/module/types.ts';
import { type NonEmpty, uniqueBy } from '../../../util/collections.ts';
import { isOutage, type Problem, ProblemError, problemOf, UNREACHABLE } from '../../../util/problem.ts';
import { unmetEngineNeed } from '../../modules/engine-need.ts';
import type { ModuleRelease } from '../../modules/pins.ts';
import { bumpedVersions, isComputed, listReleases, type ModuleBump, readPin } from '../../modules/pins.ts';
import type { UpgradeRoots } from '../../roots.ts';
import type { UpgradeContext } from '../../updater.ts';
import { allowsRelease, upgradeSettings } from '../../updater.ts';
import { withModules } from './candidates.ts';
import {
  capsRefusing,
  chooseVersion,
  dateOutage,
  fixedCount,
  isPatchOf,
  offeredTo,
  preferredVersion,
} from './pick-version.ts';
import { tidyLocks } from './tidy-locks.ts';
import type { Candidate } from './types.ts';
import { type Choice, type Group, type ModuleStuck, moduleLabel, type Policy, type Reason } from './types.ts';

export interface SolveContext
  extends UpgradeContext,
    FindingContext,
    Pick<UpgradeRoots, 'withModuleVersions' | 'editable' | 'frozen'> {}

/** Each one is a download. */
const MAX_RELEASES_TRIED = 100;

/** A module is bumped only for a fix or on request, since its new release brings changes of its own. Throws in an outage. */
export async function chooseWithModules(group: Group, context: SolveContext): Promise<Choice> {
  const policy: Policy = context;
  const capped: Choice = { group, policy, to: chooseVersion(group, policy), bumps: [], dropped: [], moduleReasons: [] };
  const target = chooseVersion(group, policy, true);
  if (target === capped.to) {
    const preferred = preferredVersion(group, policy);
    const outage = preferred !== target && dateOutage(group, preferred);
    if (outage) throw new ProblemError(UNREACHABLE, outage.message);
    return capped;
  }

  const fixesMore = (version: string): boolean => fixedCount(group, version) > fixedCount(group, capped.to);
  let lifted = await liftCaps(group, target, context);
  if ('kind' in lifted) {
    // A release of the module that falls short of the newest provider may still reach the fix.
    const fix = lowestFix(group, policy);
    if (fix !== target && fixesMore(fix)) lifted = await liftCaps(group, fix, context);
  }
  if ('kind' in lifted) return { ...capped, moduleReasons: [lifted] };

  const to = chooseVersion(lifted.group, policy);
  const worthIt = policy.to !== undefined || policy.major === true || fixesMore(to);
  const kind = worthIt ? 'module-moved' : 'module-could-move';
  const moduleReasons = lifted.bumps.map(
    ({ pin, release }): Reason => ({ kind, call: pin.call, version: release.version }),
  );
  return { ...capped, ...(worthIt && { ...lifted, to }), moduleReasons };
}

function lowestFix([leader, ...others]: Group, policy: Policy): string {
  const group: Group = [{ ...leader, settings: { ...leader.settings, strategy: 'minimal' } }, ...others];
  const fix = chooseVersion(group, policy, true);
  const earlier = offeredTo(group).find(
    ({ version }) =>
      policy.to === undefined &&
      isPatchOf(fix, version) &&
      fixedCount(group, version) === fixedCount(group, fix) &&
      capsRefusing(group, version).every(({ call }) => call),
  );
  return earlier?.version ?? fix;
}

/** The module bumps that let a group take a version, and the group with them made. Else why there are none. */
async function liftCaps(
  group: Group,
  to: string,
  context: SolveContext,
): Promise<Pick<Choice, 'group' | 'bumps' | 'dropped'> | ModuleStuck> {
  const bumps = new Map<string, ModuleBump>();
  let lifted = group;
  // Calls to one release of a module show as one cap, so lifting it can reveal the next call.
  for (;;) {
    const call = capsRefusing(lifted, to).find((cap) => cap.call)?.call;
    if (!call) break;
    const found = await lowestLift(call, lifted, [...bumps.values()], to, context);
    if ('kind' in found) return found;
    bumps.set(callId(call), found.bump);
    lifted = found.group;
  }
  const changed = group.map((each, index) => ({ ...each, after: (lifted[index] as Candidate).root }));
  const tidied = tidyLocks(changed, context.editable);
  if (!('kind' in tidied)) return { group: lifted, bumps: [...bumps.values()], dropped: tidied };
  const { pin, release } = [...bumps.values()][0] as ModuleBump;
  return { kind: 'module-splits-lock', call: pin.call, version: release.version, split: tidied };
}

async function lowestLift(
  call: RemoteCall,
  group: Group,
  earlier: readonly ModuleBump[],
  to: string,
  context: SolveContext,
): Promise<{ group: Group; bump: ModuleBump } | ModuleStuck> {
  const pin = readPin(call, context.repoFiles);
  if (!pin || isComputed(pin)) return { kind: 'module-not-pinned', call };
  const { engine } = group[0].root;
  const throwIfOutage = (failure: Problem | undefined): void => {
    if (!failure || !isOutage(failure)) return;
    const message = `Module ${moduleLabel(call)} could not be searched for a newer release: ${failure.message}`;
    throw new ProblemError(UNREACHABLE, message);
  };
  let later: readonly ModuleRelease[];
  try {
    ({ later } = await listReleases(pin, engine, context.modules));
  } catch (error) {
    throwIfOutage(problemOf(error));
    return { kind: 'module-not-searched', call, error: problemOf(error).message };
  }
  if (later.length === 0) return { kind: 'module-is-newest', call };
  const isAllowed = ({ version: to }: ModuleRelease): boolean =>
    group.every(({ root }) =>
      allowsRelease(upgradeSettings(context, root.dir, { ...pin, from: pin.version ?? to, to }), to),
    );
  for (const release of uniqueBy(later, ({ version }) => version)
    .filter(isAllowed)
    .slice(0, MAX_RELEASES_TRIED)) {
    const bump = { pin, release };
    const versions = bumpedVersions([...earlier, bump]);
    const after: Candidate[] = [];
    for (const candidate of group) {
      const root = await context.withModuleVersions(candidate.root.dir, versions);
      // A release that could not be fetched must not pass for one that does not help.
      for (const { outage } of root.unreadModules) throwIfOutage(outage);
      if (stillInitialises(candidate, root)) after.push(withModules(candidate, root, context));
    }
    const capped = capsRefusing(after, to).some((cap) => cap.call && callId(cap.call) === callId(call));
    if (after.length === group.length && !capped) return { bump, group: after as NonEmpty<Candidate> };
  }
  return { kind: 'module-never-fits', call, version: to };
}

/** The newer release must be readable, and must leave the root's other providers and their locks valid. */
function stillInitialises({ root: before, use }: Candidate, after: RootModule): boolean {
  if (after.unreadModules.length > before.unreadModules.length || unmetEngineNeed(before, after)) return false;
  const others = after.providers.filter(({ source }) => source !== use.source);
  const conflicts = (root: RootModule): number =>
    root.findings.filter(({ advisory, provider }) => advisory === 'constraint-conflict' && provider !== use.source)
      .length;
  return (
    others.length < after.providers.length &&
    conflicts(after) <= conflicts(before) &&
    others.every(({ source, constraints, lockEntry }) =>
      lockEntry
        ? satisfies(termsOf(constraints), lockEntry.version)
        : !after.lock || before.providers.some((each) => each.source === source),
    )
  );
}
