// Moves the `version` of registry modules and the `?ref=` of git modules, with the providers that must follow.

import { connectedGroups } from '../../../scan/ties.ts';
import { satisfies } from '../../../terraform/constraint.ts';
import { callId } from '../../../terraform/module/types.ts';
import { compareVersions } from '../../../terraform/version.ts';
import type { NonEmpty } from '../../../util/collections.ts';
import { groupBy, sortedUnique, uniqueBy } from '../../../util/collections.ts';
import type { Problem } from '../../../util/problem.ts';
import { ProblemError, problemOf, UNREACHABLE } from '../../../util/problem.ts';
import type { Blocker, FrozenFiles } from '../../blockers.ts';
import { frozenClause, frozenFiles, unreadBlocker } from '../../blockers.ts';
import { editPlaces, generatedBlocker } from '../../generated.ts';
import type { InterfaceChanges } from '../../modules/interface.ts';
import { compareInterfaces, withInterfaceChanges } from '../../modules/interface.ts';
import type { ModuleBump } from '../../modules/pins.ts';
import { editPin, isComputed, listReleases, readPin } from '../../modules/pins.ts';
import type { Blocked } from '../../proposal.ts';
import type { UpgradeRoots } from '../../roots.ts';
import type { MigrationCommit, Offer, Updater, UpgradeContext, VersionLimit } from '../../updater.ts';
import { isWanted, joinEdits, joinOffers, upgradeSettings } from '../../updater.ts';
import { editFollowers, providerFollower } from '../provider/follow.ts';
import { migrateMoves } from '../provider/migration.ts';
import { constraintId } from '../provider/move.ts';
import type { ModuleChange } from './change.ts';
import { combineTakes, groupTakes, takeTogether } from './change.ts';
import type { ReleaseChoice, Take, Wish } from './choose-release.ts';
import { chooseRelease } from './choose-release.ts';
import { describeModuleObstacle, describeModules } from './describe.ts';
import type { Caller } from './trial.ts';
import { findingsInside } from './trial.ts';

type ModuleOffer = Partial<Offer<ModuleChange>>;

/** The calls whose version can move, each with every root that reaches it. */
async function listCallers(
  roots: UpgradeRoots,
  { repoFiles }: UpgradeContext,
): Promise<{ calls: NonEmpty<Caller>[]; problems: Problem[] }> {
  const callers: Caller[] = [];
  const problems: Problem[] = [];
  for (const entry of roots.editable) {
    await repoFiles.pace();
    const { dir } = entry.root;
    // The scan does not follow a library's calls.
    const root = entry.library
      ? await roots
          .withModuleVersions(dir, new Map())
          .catch((error: unknown) => void problems.push({ ...problemOf(error), dir }))
      : entry.root;
    if (!root) continue;
    const own = new Set(root.remoteCalls.map(callId));
    // Tests start no update. Where another root moves a call that they reach, their root's lock must follow.
    for (const call of [...root.remoteCalls, ...root.testCalls.filter((each) => !own.has(callId(each)))]) {
      const pin = readPin(call, repoFiles);
      if (pin && roots.findSubmodule(entry.realPath(pin.file)) === undefined)
        callers.push({ ...entry, root, pin, asked: entry.asked && own.has(callId(call)) });
    }
  }
  const placeOf = (caller: Caller): string => {
    const { git, call, file } = caller.pin;
    if (git || !call.constraint) return `${caller.realPath(file)} ${git?.refAt?.start ?? callId(call)}`;
    return constraintId(call.constraint, caller);
  };
  // A root's calls of one release are tried together, since the one left behind would keep its caps and its findings.
  const releaseOf = ({ root, pin, asked }: Caller): string[] => {
    const { git, call, name } = pin;
    const isPlain = asked && !isComputed(pin) && !root.generated.has(pin.file);
    return isPlain
      ? [JSON.stringify([root.dir, name, call.constraint?.value, git?.ref, git?.tag.name, git?.lead])]
      : [];
  };
  const calls = connectedGroups(callers, (caller) => [placeOf(caller), ...releaseOf(caller)]).map((all) =>
    all.sort((a, b) => Number(b.asked) - Number(a.asked)),
  );
  return { calls, problems };
}

/** What keeps us from editing the call, as a clause and a remedy. Throws while that is only an outage. */
function findBlocker(callers: NonEmpty<Caller>, frozen: FrozenFiles): Pick<Blocker, 'cause' | 'remedy'> | undefined {
  for (const { root, pin, realPath } of callers) {
    const at = `\`${pin.file}:${pin.line}\``;
    const written = (!pin.git && pin.call.constraint) || pin;
    const generated = generatedBlocker(root, written);
    if (generated) return { ...generated, cause: `${at} holds its version, and ${generated.cause}` };
    if (isComputed(pin))
      return { cause: `its version at ${at} is computed`, remedy: 'Write it out there, or change it by hand.' };
    const other = callers.find((each) => each.pin.name !== pin.name);
    if (other) {
      const cause = `its version at ${at} is also that of \`${other.pin.name}\``;
      return { cause, remedy: 'Give each module its own version.' };
    }
    const edited = [...('terms' in written ? editPlaces(written) : [written]), ...(root.lock ? [root.lock] : [])];
    for (const file of edited.map((each) => realPath(each.file))) {
      const user = frozen.get(file);
      if (user?.blocker.outage) throw new ProblemError(UNREACHABLE, user.blocker.outage.message);
      if (user) return { cause: frozenClause(file, user), remedy: user.blocker.remedy };
    }
    const unread = root.unreadModules.find(({ file, line }) => file === pin.call.file && line === pin.call.line);
    if (unread) return unreadBlocker(unread, root);
  }
}

function toBlocked(callers: readonly Caller[], reason: string, notice: boolean): Blocked[] {
  const asked = callers.filter((caller) => caller.asked);
  return uniqueBy(asked, ({ root, pin }) => `${pin.name} ${root.dir}`).map(({ root, pin }) => ({
    ...{ kind: 'module', name: pin.name, dir: root.dir, reason },
    ...(notice && { notice }),
  }));
}

function toProblems(callers: readonly Caller[], error: unknown): Problem[] {
  return callers.map(({ root, pin }) => ({
    ...problemOf(error, { file: pin.file, line: pin.line }),
    dir: root.dir,
    provider: pin.name,
  }));
}

/** What the config itself rules out, or time will settle, needs no word, unless it holds up a fix. */
function reportMissed(callers: NonEmpty<Caller>, { take, missed }: ReleaseChoice, context: UpgradeContext): Blocked[] {
  if (!missed) return [];
  const { version, obstacle, fixes } = missed;
  const release = `\`${callers[0].pin.name}\` ${version}`;
  const why = describeModuleObstacle(obstacle, context);
  if (fixes.length > 0)
    return toBlocked(
      callers,
      `${sortedUnique(fixes.map(({ subject }) => subject)).join(', ')}: the fix needs module ${release}, but ${why}.`,
      false,
    ).map((blocked) => ({ ...blocked, findings: fixes }));
  const isMisfit = obstacle.kind === 'provider' || obstacle.kind === 'engine' || obstacle.kind === 'unreadable';
  // No later release is likely to settle this, so a person must.
  const needsRemedy = obstacle.kind === 'provider' && obstacle.why.kind === 'shared-lock';
  return !take && isMisfit ? toBlocked(callers, `Module ${release} is out, but ${why}.`, !needsRemedy) : [];
}

async function chooseModules(
  roots: UpgradeRoots,
  limits: readonly VersionLimit[],
  context: UpgradeContext,
): Promise<Offer<ModuleChange>> {
  const { only, allKinds, config, overrides } = context;
  if (only && only.kind !== 'module') return joinOffers([]);
  const mayWantAny =
    only || allKinds || [config, ...config.rules, overrides].some((layer) => layer?.updates?.includes('modules'));
  const editable = roots.editable.filter(({ library }) => mayWantAny || !library);
  const { calls, problems } = await listCallers({ ...roots, editable }, context);
  const frozen = frozenFiles(roots.frozen, context.repoFiles.canonicalPath);
  const ports = { withModuleVersions: roots.withModuleVersions, follow: providerFollower(roots, limits, context) };
  const offers: ModuleOffer[] = [{ problems }];
  const takes: Take[] = [];
  const stuck: { wish: Wish; blocked: Blocked[] }[] = [];
  for (const callers of calls) {
    const asked = callers.filter((caller) => caller.asked);
    const isRoutine = asked.some(({ root, pin }) => isWanted(pin, upgradeSettings(context, root.dir, pin), context));
    if (!isRoutine && (only || asked.every((caller) => findingsInside(caller).length === 0))) continue;
    try {
      const blocker = findBlocker(callers, frozen);
      if (blocker) {
        const reason = `Module \`${callers[0].pin.name}\` was not checked for newer releases: ${blocker.cause}. ${blocker.remedy}`;
        offers.push({ blocked: isRoutine ? toBlocked(callers, reason, false) : [] });
        continue;
      }
      const choice = await chooseRelease(callers, isRoutine, limits, ports, context);
      if (choice.take) takes.push(choice.take);
      const [blocked, wish] = [reportMissed(callers, choice, context), choice.missed?.wish];
      if (wish && !choice.take) stuck.push({ wish, blocked });
      else offers.push({ blocked });
    } catch (error) {
      offers.push({ problems: toProblems(callers, error) });
    }
  }
  // Roots that share a lock can gain or lose a provider only at once.
  const tieOf = ({ root, realPath }: Caller): string => (root.lock ? realPath(root.lock.file) : root.dir);
  for (const group of connectedGroups(stuck, ({ wish }) => wish.callers.map(tieOf))) {
    const wishes = group.map(({ wish }) => wish) as NonEmpty<Wish>;
    try {
      const change = wishes.length > 1 && (await takeTogether(wishes, ports, context));
      offers.push(change ? { changes: [change] } : { blocked: group.flatMap(({ blocked }) => blocked) });
    } catch (error) {
      offers.push({ problems: wishes.flatMap(({ callers }) => toProblems(callers, error)) });
    }
  }
  for (const group of groupTakes(takes, context)) {
    try {
      const { change, left } = await combineTakes(group, ports, context);
      const blocked = left.flatMap(({ take: { callers, release }, misfit }) => {
        const why = describeModuleObstacle(misfit, context);
        return toBlocked(
          callers,
          `Module \`${callers[0].pin.name}\` ${release.version} waits for the rest of its group, since beside them ${why}.`,
          true,
        );
      });
      offers.push({ changes: [change], blocked });
    } catch (error) {
      offers.push({
        problems: toProblems(
          group.flatMap(({ callers }) => callers),
          error,
        ),
      });
    }
  }
  return joinOffers(offers);
}

function listBumps({ takes }: ModuleChange): (ModuleBump & { dir: string })[] {
  return takes.flatMap(({ callers, release }) => callers.map(({ root, pin }) => ({ dir: root.dir, pin, release })));
}

/** A release that itself asks for the provider's new major needs no check by hand that it supports it. */
function withoutSettled(commit: MigrationCommit, changes: readonly ModuleChange[]): MigrationCommit {
  const { report } = commit;
  if (!report) return commit;
  const roots = changes.flatMap(({ followers }) => followers.moves.flatMap(({ upgradedRoots }) => upgradedRoots));
  const asking = roots.flatMap(({ candidate: { use, current } }) =>
    use.constraints.flatMap(({ via, terms }) => (via && !satisfies(terms, current) ? `${via.file}:${via.line}` : [])),
  );
  const checklist = report.checklist.filter(
    (item) =>
      item.kind !== 'remote-module' || report.refused.includes(item) || !asking.includes(`${item.file}:${item.line}`),
  );
  return { ...commit, report: { ...report, checklist } };
}

export const moduleUpdater: Updater<ModuleChange> = {
  kind: 'module',

  inUse: ({ remoteCalls }, repoFiles) =>
    remoteCalls.flatMap((call) => {
      const pin = readPin(call, repoFiles);
      const wanted = call.constraint?.value ?? '';
      return pin ? { kind: 'module', name: pin.name, version: pin.version, wanted, id: callId(call) } : [];
    }),

  async releases({ root, name, to }, { repoFiles, modules }) {
    const pins = root.remoteCalls
      .flatMap((call) => readPin(call, repoFiles) ?? [])
      .filter((pin) => pin.name === name && !isComputed(pin));
    const lists = await Promise.all(pins.map(async (pin) => (await listReleases(pin, root.engine, modules)).later));
    // Those that a range floats past count too: they cannot be tried, so any of them may be the culprit.
    return sortedUnique([to, ...lists.flat().map(({ named }) => named)]).sort(compareVersions);
  },

  choose: chooseModules,

  edit: async (change, context) =>
    joinEdits([
      ...listBumps(change).map((bump) => editPin(bump, context.repoFiles)),
      await editFollowers(change.followers, context),
    ]),

  async migrate(changes, earlier, context) {
    const interfaces: InterfaceChanges[] = [];
    for (const [dir, bumps] of groupBy(changes.flatMap(listBumps), ({ dir }) => dir))
      interfaces.push(...(await compareInterfaces(dir, bumps, context.scan)));
    const moves = changes.flatMap(({ followers }) => followers.moves);
    return withInterfaceChanges(withoutSettled(await migrateMoves(moves, earlier, context), changes), interfaces);
  },

  describe: describeModules,
};
