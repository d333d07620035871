// The pull requests that a repository should have: choose, filter by schedule, group and edit. Plans that have
// arrived since then reshape them, as a harmful release is bisected and roots whose plans differ go apart.

import { UPDATERS } from '../features/updaters.ts';
import { bisectionLimits, withCulpritNotes } from '../plan/bisect.ts';
import { type ExistingBatches, parseKey } from '../upgrade/group.ts';
import type { FullOffer } from '../upgrade/on-request.ts';
import { chooseWithRequests } from '../upgrade/on-request.ts';
import type { Blocked, Proposals } from '../upgrade/proposal.ts';
import { propose } from '../upgrade/propose.ts';
import type { VersionLimit } from '../upgrade/updater.ts';
import { type Change, type Offer, updateId } from '../upgrade/updater.ts';
import { uniqueBy } from '../util/collections.ts';
import { dayOf } from '../util/dates.ts';
import { digest } from '../util/digest.ts';
import { isOutage, type Problem } from '../util/problem.ts';
import { type PlannedPull, requestBisections } from './bisect.ts';
import type { ReconcileContext } from './context.ts';
import { dependsOn, type ExistingPullRequests, holdForOutages, pullFor } from './existing.ts';
import { withFixStatus } from './left-open.ts';
import { withPostUpgrade } from './post-upgrade/apply.ts';
import { describePull } from './publish/body.ts';
import { usableBranch } from './publish/branch.ts';
import { prefixedTitle, tasksOn } from './publish/publish.ts';
import { withinCap } from './pulls.ts';
import { filterBySchedule } from './schedule.ts';
import { bindingStages, findStages, holdForStages, stageLimits, withStageReview } from './stages.ts';
import type { Waiting } from './summary.ts';

interface WantedPulls {
  /** Due or not. */
  readonly changes: readonly Change[];
  /** The directories in which the newer releases of something could not be listed. */
  readonly unlistedIn: ReadonlySet<string | null>;
  /** The outages that hid such releases. */
  readonly outages: readonly Problem[];
  readonly due: readonly Change[];
  readonly proposed: Proposals;
  readonly waiting: readonly Waiting[];
  /** With those held that an outage keeps us from judging. */
  readonly existing: ExistingPullRequests;
}

/** The evidence so far for each proposal that we may still write to. */
async function plansSoFar({ proposed, existing }: WantedPulls, context: ReconcileContext): Promise<PlannedPull[]> {
  const open = new Set(existing.ours.map(({ marker }) => marker.key));
  const plansInline = context.runners.inline;
  const planned: PlannedPull[] = [];
  for (const chosen of withinCap(proposed.proposals, open, context.config.maxOpenPullRequests)) {
    const own = pullFor(chosen, existing);
    const branch = own?.branch ?? usableBranch(chosen.key, existing.branches, context.config);
    if (plansInline ? chosen.upgrades.length === 1 : !own) continue;
    // The daemon only looks for plans that it has. After a bisection, this is not the proposal that it publishes.
    const proposal = await withPostUpgrade(chosen, own, plansInline ? 'if-needed' : 'never', context);
    const { tasks } = await tasksOn(branch, proposal, false, context);
    const { evidence } = await describePull(proposal, prefixedTitle(proposal, context), tasks, own?.marker ?? null);
    if (evidence) planned.push({ proposal, tasks, evidence });
  }
  return planned;
}

/** The roots whose plans differ or fail. It waits for the last plan, so that roots move only once. */
function batchApart({ proposal, evidence }: PlannedPull, changes: readonly Change[]): ExistingBatches['open'] {
  if (parseKey(proposal.key).apart || evidence.pending.length > 0) return [];
  const troubled = evidence.plans.filter(({ verdict }) => verdict === 'differs' || verdict === 'failed');
  const roots = new Set(troubled.map(({ dir }) => dir));
  // Spares a search of every change for each pull request of a large repository.
  if (roots.size === 0 || proposal.upgrades.every(({ root }) => roots.has(root.dir))) return [];
  const own = new Set(proposal.upgrades.map(updateId));
  // Where a module ties those roots to all the others, there is nothing to split.
  const leavesOthers = changes.some(
    ({ updates }) => own.has(updateId(updates[0])) && !updates.some(({ root }) => roots.has(root.dir)),
  );
  return leavesOthers ? [{ key: proposal.key, roots: [...roots] }] : [];
}

/** With no word of it, a dependency whose releases could not be listed would look up to date. */
function unlistedNotices(unlisted: FullOffer['unlisted'], reported: readonly Problem[]): Blocked[] {
  const id = ({ dir, provider }: Problem): string => `${provider} ${dir}`;
  const known = new Set(reported.map(id));
  return uniqueBy(unlisted, id).flatMap((problem): Blocked | [] => {
    const { kind, dir, provider: name, message } = problem;
    if (dir === null || name === undefined || known.has(id(problem))) return [];
    return { kind, name, dir, reason: `Its newer releases could not be listed. ${message}`, notice: true };
  });
}

export async function chooseProposals(found: ExistingPullRequests, context: ReconcileContext): Promise<WantedPulls> {
  const { scan, config, catalog, rules, repoFiles, registries, now } = context;
  const upgrade = { scan, config, catalog, rules, repoFiles, ...registries, updaters: UPDATERS, today: dayOf(now) };
  const allStages = findStages(context, found.ours);
  const stages = bindingStages(allStages);
  // A root that an outage holds is not edited again, so its problem would otherwise be lost.
  const problems: Problem[] = [...scan.problems];

  const unlistedIn = new Set<string | null>();
  const outages: Problem[] = [];
  async function proposeDue(offer: Offer, apart: ExistingBatches['open'] = []): Promise<WantedPulls> {
    const existing = holdForStages(holdForOutages(found, [...problems, ...offer.problems]), allStages);
    const { due, waiting } = await filterBySchedule(offer.changes, stages, existing, context);
    const open = existing.ours.flatMap(({ marker, hold }) => (hold ? [] : marker));
    const held = existing.ours.flatMap(({ marker, hold }) => (hold ? marker.key : []));
    const proposed = await propose({ ...offer, changes: due }, upgrade, { open, apart, held });
    problems.push(...proposed.problems);
    // An outage may show only once a provider is hashed. The other changes are then grouped around what it holds.
    const holdsMore = holdForOutages(existing, proposed.problems).ours.some(
      ({ hold }, n) => hold !== existing.ours[n]?.hold,
    );
    if (holdsMore) return proposeDue(offer, apart);
    const { changes } = offer;
    const tracked = withFixStatus({ ...proposed, changes, waiting }, existing, context);
    const proposals = withStageReview(tracked, allStages, config);
    return { changes, unlistedIn, outages, proposed: { ...proposed, proposals }, waiting, existing, due };
  }

  async function chooseAll(limits: readonly VersionLimit[]): Promise<Offer> {
    const { unlisted, ...offer } = await chooseWithRequests(upgrade, limits);
    for (const { dir } of [...unlisted, ...offer.problems]) unlistedIn.add(dir);
    outages.push(...unlisted.filter(isOutage));
    const requested = found.ours.flatMap(({ marker }) => (marker.requested ? marker : []));
    const matters = (problem: Problem): boolean => requested.some((marker) => dependsOn(marker, problem));
    const notices = unlistedNotices(
      unlisted.filter((each) => !matters(each)),
      offer.problems,
    );
    return {
      ...offer,
      blocked: [...offer.blocked, ...notices],
      problems: [...offer.problems, ...unlisted.filter(matters)],
    };
  }

  let offer = await chooseAll(stageLimits(stages));
  let wanted = await proposeDue(offer);
  let planned = await plansSoFar(wanted, context);
  const bisections = await requestBisections(planned, stages, context);
  if (bisections.length > 0) {
    offer = await chooseAll([...stageLimits(stages), ...bisectionLimits(bisections)]);
    wanted = await proposeDue(offer);
  }
  const noted = ({ proposed, ...rest }: WantedPulls): WantedPulls => {
    const proposals = withCulpritNotes(proposed.proposals, bisections);
    return { ...rest, proposed: { ...proposed, proposals, problems: uniqueBy(problems, (each) => digest(each)) } };
  };
  if (bisections.length > 0) planned = await plansSoFar(noted(wanted), context);
  const apart = planned.flatMap((each) => batchApart(each, wanted.due));
  return noted(apart.length > 0 ? await proposeDue(offer, apart) : wanted);
}
