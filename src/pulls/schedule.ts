// Decides which of the changes on offer get a pull request in this reconcile, and why the others wait.

import { settingsFor } from '../config/settings.ts';
import { groupName } from '../upgrade/group.ts';
import type { Proposals } from '../upgrade/proposal.ts';
import { type Change, type Update, updateId, withoutBeta } from '../upgrade/updater.ts';
import { groupBy, remember } from '../util/collections.ts';
import { isOutage, type Problem } from '../util/problem.ts';
import { decideTiming, isInWindow, scheduleId, versionLines } from './cadence.ts';
import type { ReconcileContext } from './context.ts';
import { optional } from './context.ts';
import { upgradeBox } from './dashboard/checkboxes.ts';
import type { ExistingPullRequests } from './existing.ts';
import { holdsUpgrade, markerCovers } from './marker.ts';
import { type ChangedFile, makesUpgrade, namesDependency, otherBotName } from './other-bots.ts';
import { type StageReached, stageWaits } from './stages.ts';
import type { Waiting } from './summary.ts';

type Wait = Pick<Waiting, 'reason' | 'after' | 'until' | 'otherBot'>;

export function toWaiting(update: Update, { config }: ReconcileContext): Omit<Waiting, 'reason'> {
  const { kind, root, name, from, to, fixes, onRequest } = update;
  const group = groupName(settingsFor(config, root.dir, update), root.dir);
  // What a major fixes on top, a smaller upgrade fixes too, or the config would have asked for it.
  const isFix = fixes.length > 0 && onRequest !== 'major';
  return { kind, dir: root.dir, name, from, to, ...(group !== undefined && { group }), ...(isFix && { fixes: true }) };
}

/** Whether someone has checked its box on the dashboard. */
export function isAskedFor(update: Update, context: ReconcileContext): boolean {
  return context.asked.size > 0 && context.asked.has(upgradeBox(toWaiting(update, context)));
}

/** The ticks that may have come to nothing only for an outage. Which host a box needs cannot be told from its id. */
export function unservedBoxes(proposed: Proposals, hidden: readonly Problem[], context: ReconcileContext): string[] {
  const outages = [...hidden, ...proposed.problems.filter(isOutage)];
  if (outages.length === 0 || context.asked.size === 0) return [];
  // One box can stand for several roots, of which an outage hides some.
  const served = proposed.proposals
    .flatMap(({ upgrades }) => upgrades)
    .filter(({ name }) => !outages.some(({ provider }) => provider === name))
    .map((update) => upgradeBox(toWaiting(update, context)));
  return [...context.asked].filter((box) => !served.includes(box));
}

/** Tells why the cadence makes an update wait, or null if it is due. */
function cadenceWaits(
  { ours, declines }: ExistingPullRequests,
  context: ReconcileContext,
): (update: Update) => Promise<Waiting['reason'] | null> {
  const { config, checkout, repoFiles, now } = context;
  const open = ours.flatMap(({ marker, hold }) => (hold ? [] : marker));
  const windows = new Map<string, boolean>();
  const changes = new Map<string, Promise<boolean>>();
  return async (update) => {
    const settings = settingsFor(config, update.root.dir, update);
    const inWindow = remember(windows, scheduleId(settings), () => isInWindow(settings, context));
    const timing = decideTiming(update, { now, mode: config.mode, settings, inWindow, open, declines });
    if (timing.due !== 'if-unchanged') return timing.due === 'now' ? null : timing.reason;
    for (const { file, line } of versionLines(update)) {
      const place = { file: repoFiles.canonicalPath(file), line };
      const id = `${settings.upgradeAfter}:${line}:${place.file}`;
      if (await remember(changes, id, () => checkout.changedSince(place, timing.since))) return 'upgradeAfter';
    }
    return null;
  };
}

/** Finds the pull request in which another bot already makes a routine upgrade. */
function otherBotPulls(
  { open, ours }: ExistingPullRequests,
  { host, log }: ReconcileContext,
): (update: Update) => Promise<Waiting['otherBot']> {
  const others = open.flatMap((pull) => {
    const name = !pull.ours && pull.base === host.repository.defaultBranch && otherBotName(pull);
    return name ? { name, pull } : [];
  });
  const files = new Map<number, Promise<readonly ChangedFile[] | null>>();
  return async (update) => {
    const isRoutine = update.fixes.length === 0 && update.kind !== 'azapi';
    if (!isRoutine || ours.some(({ marker }) => markerCovers(marker, update))) return;
    for (const { name, pull } of others.filter(({ pull }) => namesDependency(pull, update))) {
      const changed = await remember(files, pull.number, () =>
        optional(`the files of ${name}'s #${pull.number}`, host.pulls.files(pull.number), log),
      );
      if (changed && makesUpgrade(changed, update)) return { name, number: pull.number };
    }
  };
}

/** A change is due when one of its roots is. The roots that it ties to that one go along. */
export async function filterBySchedule(
  changes: readonly Change[],
  stages: readonly StageReached[],
  existing: ExistingPullRequests,
  context: ReconcileContext,
): Promise<{ due: Change[]; waiting: Waiting[] }> {
  const cadenceWait = cadenceWaits(existing, context);
  const otherBotPull = otherBotPulls(existing, context);
  const reasons = new Map<Update, Waiting['reason'] | null>();
  for (const update of changes.flatMap(({ triggers }) => triggers)) {
    reasons.set(update, isAskedFor(update, context) ? null : await cadenceWait(update));
  }
  const onTime = [...reasons].flatMap(([update, reason]) => (reason === null ? update : []));
  const stageWait = stageWaits(stages, onTime, existing.ours, context);

  const findWait = async (update: Update): Promise<Wait | null> => {
    const reason = reasons.get(update);
    if (isAskedFor(update, context)) return null;
    if (reason && (update.onRequest || reason === 'mode' || reason === 'declined')) return { reason };
    const otherBot = await otherBotPull(update);
    if (otherBot) return { reason: 'otherBot', otherBot };
    const stage = stageWait(update);
    if (stage) return { reason: 'after', ...stage };
    return reason ? { reason } : null;
  };
  // A held pull request keeps what it has, and no more: what breaks later gets another.
  const isTaken = (update: Update): boolean =>
    existing.ours.some(({ marker, hold }) => {
      // What cannot be judged for now gets no second pull request, but a fix does not wait for another group's fault.
      const isUnjudged = hold === 'outage' || (hold === 'stage' && update.fixes.length === 0);
      return hold && (isUnjudged ? markerCovers : holdsUpgrade)(marker, update);
    });

  const due: Change[] = [];
  const waiting = new Map<string, Waiting>();
  for (const change of changes) {
    for (const update of change.triggers.filter((each) => !isTaken(each))) {
      const wait = await findWait(update);
      if (wait) waiting.set(updateId(update), { ...toWaiting(update, context), ...wait });
      else if (due.at(-1) !== change) due.push(change);
    }
  }
  // A twin that waits only for its time goes along, so that the two stay on one version.
  const twinId = (update: Update): string => updateId({ ...update, name: withoutBeta(update.name) });
  const moving = groupBy(
    due.flatMap(({ updates }) => updates),
    twinId,
  );
  const followsTwin = (update: Update): boolean =>
    ['schedule', 'upgradeAfter', 'mode'].includes(waiting.get(updateId(update))?.reason ?? '') &&
    (moving.get(twinId(update)) ?? []).some(({ name, to }) => name !== update.name && to === update.to);
  due.push(...changes.filter((change) => change.triggers.some(followsTwin) && !due.includes(change)));
  for (const update of due.flatMap(({ updates }) => updates)) waiting.delete(updateId(update));
  return { due, waiting: [...waiting.values()] };
}
