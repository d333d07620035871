// What other releases of its modules do to a root's providers: which must move, and what changes in its lock.

import { termsOf } from '../../../scan/effective.ts';
import type { ProviderUse } from '../../../scan/root.ts';
import { connectedGroups, filesBehind } from '../../../scan/ties.ts';
import { canonicalConstraint, satisfies } from '../../../terraform/constraint.ts';
import { callId } from '../../../terraform/module/types.ts';
import { compareVersions, crossesMajor } from '../../../terraform/version.ts';
import type { NonEmpty } from '../../../util/collections.ts';
import { once, sortedUnique } from '../../../util/collections.ts';
import { isOutage, ProblemError } from '../../../util/problem.ts';
import type { UpgradeRoot, UpgradeRoots } from '../../roots.ts';
import type { ChangeEdits, UpgradeContext, VersionLimit } from '../../updater.ts';
import { joinEdits, upgradeSettings } from '../../updater.ts';
import { listCandidates, withModules } from './candidates.ts';
import { editLock, editMove } from './edit.ts';
import { constraintEdits, recordAfter } from './move.ts';
import { capsRefusing, dateOutage, isOldEnough, offeredTo, preferredVersion } from './pick-version.ts';
import { chooseMoves } from './solve.ts';
import {
  type ChangedRoot,
  type DroppedEntry,
  isUnused,
  type SplitLock,
  tidyLocks,
  useOf,
  withoutEntries,
} from './tidy-locks.ts';
import type { Candidate, Group, Move } from './types.ts';

/** Why a root cannot have the provider that a module's release needs. */
export interface ProviderMisfit {
  readonly kind: 'provider';
  readonly dir: string;
  readonly provider: string;
  readonly needs: string;
  readonly why:
    | { readonly kind: 'stays' | 'major' | 'none' | 'downgrade' | 'tests' }
    | { readonly kind: 'blocked'; readonly reason: string }
    | SplitLock;
}

/** An entry that keeps its version and records other constraints, or that is new. */
interface Relock {
  readonly entry: ChangedRoot;
  readonly use: ProviderUse;
  readonly version: string;
}

export interface Followers {
  readonly moves: readonly Move[];
  readonly relocks: readonly Relock[];
  readonly dropped: readonly DroppedEntry[];
}

/** `versions` are the module releases, and a fix may take a provider's major where `majors` is `needed`. */
export type Follow = (
  changed: readonly ChangedRoot[],
  versions: ReadonlyMap<string, string>,
  isFix: boolean,
) => Promise<Followers | ProviderMisfit>;

function recordOf(use: ProviderUse | undefined): string | undefined {
  return use && canonicalConstraint(termsOf(use.constraints));
}

export function providerFollower(
  roots: UpgradeRoots,
  limits: readonly VersionLimit[],
  upgrade: UpgradeContext,
): Follow {
  const { editable, frozen } = roots;
  const context = { ...upgrade, ignore: upgrade.config.ignore, only: undefined, to: undefined, allKinds: true };
  const tied = once(() => {
    const groups = connectedGroups(editable, ({ root, realPath }) => filesBehind(root).map(realPath));
    return new Map(groups.flatMap((group) => group.map(({ root }) => [root.dir, group])));
  });

  async function candidatesOf(provider: string, entries: readonly UpgradeRoot[]): Promise<Candidate[]> {
    const { candidates, problems } = await listCandidates(provider, entries, limits, context);
    const failure = problems.find(({ dir }) => !candidates.some(({ root }) => root.dir === dir));
    if (failure && isOutage(failure)) throw new ProblemError(failure.code, failure.message);
    return candidates;
  }

  /** The usual choice within the major if that will do, and else the one in the nearest major that does. */
  function chooseTarget(group: Group, isFix: boolean): string | ProviderMisfit['why'] {
    const { settings } = group[0];
    const within = preferredVersion(group, { today: context.today, major: false });
    const isAskedFor = isFix || upgrade.major === true || upgrade.to !== undefined;
    const mayCross = settings.majors === 'always' || (settings.majors === 'needed' && isAskedFor);
    // Roots that share a call can be on different majors, and `within` is that of the highest.
    const isBarred = (to: string): boolean => !mayCross && group.some(({ current }) => crossesMajor(current, to));
    if (capsRefusing(group, within).length === 0) return isBarred(within) ? { kind: 'major' } : within;
    const usable = offeredTo(group)
      .filter(
        (release) => isOldEnough(release, group, context.today) && capsRefusing(group, release.version).length === 0,
      )
      .map(({ version }) => version);
    const [lowest] = usable;
    if (lowest === undefined) return { kind: 'none' };
    if (isBarred(lowest)) return { kind: 'major' };
    return settings.strategy === 'minimal'
      ? lowest
      : (usable.findLast((each) => !crossesMajor(lowest, each)) ?? lowest);
  }

  async function moveAlong(
    provider: string,
    needy: NonEmpty<ChangedRoot>,
    changed: readonly ChangedRoot[],
    { versions, isFix }: { versions: ReadonlyMap<string, string>; isFix: boolean },
  ): Promise<readonly Move[] | ProviderMisfit['why']> {
    const dirs = new Set(needy.map(({ root }) => root.dir));
    const stays = [...dirs].some(
      (dir) => !upgradeSettings(context, dir, { kind: 'provider', name: provider }).updates.includes('providers'),
    );
    if (stays || needy.some(({ library }) => library)) return { kind: 'stays' };
    const afters = new Map(changed.map(({ root, after }) => [root.dir, after]));
    const neighbours = [...new Set([...dirs].flatMap((dir) => tied().get(dir) ?? []))];
    const candidates = (await candidatesOf(provider, neighbours)).map((candidate) => {
      const after = afters.get(candidate.root.dir);
      return { ...(after ? withModules(candidate, after, context) : candidate), asked: dirs.has(candidate.root.dir) };
    });
    const group = candidates.filter(({ asked }) => asked) as Group;
    const to = group.length === dirs.size ? chooseTarget(group, isFix) : ({ kind: 'none' } as const);
    if (typeof to !== 'string') return to;
    const outage = !isFix && dateOutage(group, to);
    if (outage) throw new ProblemError(outage.code, outage.message);
    const withModuleVersions: UpgradeRoots['withModuleVersions'] = (dir, more) =>
      roots.withModuleVersions(dir, new Map([...versions, ...more]));
    const { changes, blocked, problems } = await chooseMoves(candidates, {
      ...context,
      to,
      editable,
      frozen,
      withModuleVersions,
    });
    if (problems[0]) throw new ProblemError(problems[0].code, problems[0].message);
    const moved = new Set(changes.flatMap(({ updates }) => updates.map(({ root }) => root.dir)));
    if ([...dirs].every((dir) => moved.has(dir))) return changes;
    return blocked[0] ? { kind: 'blocked', reason: blocked[0].reason } : { kind: 'none' };
  }

  /** The release that a root has with no edit to its constraints. Null when the provider has to move. */
  async function settle(entry: ChangedRoot, use: ProviderUse): Promise<string | null | ProviderMisfit['why']> {
    const locked = use.lockEntry?.version;
    if (locked !== undefined && satisfies(termsOf(use.constraints), locked)) return locked;
    const isNew = useOf(entry.root, use.source) === undefined;
    if (locked !== undefined && !isNew) return null;
    const [now] = await candidatesOf(use.source, [{ ...entry, root: entry.after }]);
    if (!now || !satisfies(termsOf(use.constraints), now.current)) return isNew ? { kind: 'none' } : null;
    // With no lock, the provider floats within whatever the modules allow.
    const [was] = isNew || entry.library ? [] : await candidatesOf(use.source, [entry]);
    if (was && compareVersions(now.current, was.current) < 0) return { kind: 'downgrade' };
    return was && crossesMajor(was.current, now.current) ? null : now.current;
  }

  return async (changed, versions, isFix) => {
    const moves: Move[] = [];
    const relocks: Relock[] = [];
    for (const provider of sortedUnique(changed.flatMap(({ after }) => after.providers.map(({ source }) => source)))) {
      const misfit = ({ root, after }: ChangedRoot, why: ProviderMisfit['why']): ProviderMisfit => {
        const remote = useOf(after, provider)?.constraints.filter(({ via }) => via && versions.has(callId(via))) ?? [];
        return { kind: 'provider', dir: root.dir, provider, needs: canonicalConstraint(termsOf(remote)), why };
      };
      const needy: ChangedRoot[] = [];
      const settled: Relock[] = [];
      for (const entry of changed) {
        const use = useOf(entry.after, provider);
        if (!use || isUnused(use) || recordOf(use) === recordOf(useOf(entry.root, provider))) continue;
        const version = await settle(entry, use);
        if (version === null) needy.push(entry);
        else if (typeof version !== 'string') return misfit(entry, version);
        else if (entry.root.lock) settled.push({ entry, use, version });
      }
      const along = needy[0]
        ? await moveAlong(provider, needy as NonEmpty<ChangedRoot>, changed, { versions, isFix })
        : [];
      if ('kind' in along) return misfit(needy[0] as ChangedRoot, along);
      const moved = new Set(along.flatMap(({ updates }) => updates.map(({ root }) => root.dir)));
      moves.push(...along);
      relocks.push(...settled.filter(({ entry }) => !moved.has(entry.root.dir)));
    }
    const tidied = tidyLocks(changed, editable);
    if ('kind' in tidied)
      return { kind: 'provider', dir: tidied.dir, provider: tidied.provider, needs: '', why: tidied };
    return { moves, relocks, dropped: [...tidied, ...moves.flatMap(({ dropped }) => dropped)] };
  };
}

export async function editFollowers(
  { moves, relocks, dropped }: Followers,
  context: UpgradeContext,
): Promise<ChangeEdits> {
  const all: ChangeEdits[] = [];
  for (const move of moves) all.push(await editMove(move, context));
  const edits = new Map(
    moves.flatMap(({ upgradedRoots, to }) => [
      ...constraintEdits(
        upgradedRoots.map(({ candidate }) => candidate),
        to,
      ),
    ]),
  );
  for (const { entry, use, version } of relocks) {
    const settings = upgradeSettings(context, entry.root.dir, { kind: 'provider', name: use.source });
    const locked = { root: entry.after, use, settings, realPath: entry.realPath, unseenTerms: [] };
    all.push(await editLock(locked, version, recordAfter(locked, edits), context));
  }
  return withoutEntries(joinEdits(all), dropped, context.repoFiles);
}
