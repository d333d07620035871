// Takes out of a lock the providers that new module releases no longer need, since a read-only `init` refuses them.

import type { ProviderUse, RootModule } from '../../../scan/root.ts';
import type { RepoFiles } from '../../../terraform/files/repo-files.ts';
import type { LockEntry } from '../../../terraform/lock.ts';
import { providerName, shortName } from '../../../terraform/provider.ts';
import { groupBy, remember, sortedUnique } from '../../../util/collections.ts';
import { lineEndingOf } from '../../../util/edit.ts';
import { backticked, nameList } from '../../../util/words.ts';
import type { UpgradeRoot } from '../../roots.ts';
import type { ChangeEdits } from '../../updater.ts';

/** A root as it is, and as it would be with the new module releases. */
export interface ChangedRoot extends UpgradeRoot {
  readonly after: RootModule;
}

export interface DroppedEntry {
  /** The real path of the lock. */
  readonly lock: string;
  readonly entry: LockEntry;
}

/** The lock would hold the provider for other roots, and a read-only `init` refuses that in the `idle` ones. */
export interface SplitLock {
  readonly kind: 'shared-lock';
  readonly dir: string;
  readonly provider: string;
  readonly lock: string;
  readonly idle: readonly string[];
}

export function useOf({ providers }: RootModule, provider: string): ProviderUse | undefined {
  return providers.find(({ source }) => source === provider);
}

export function isUnused(use: ProviderUse | undefined): boolean {
  return !use || (use.onlyLocked && use.constraints.length === 0);
}

function isNeeded(root: RootModule, provider: string): boolean {
  return !isUnused(useOf(root, provider)) || root.testProviders.includes(provider);
}

const byLock = new WeakMap<readonly UpgradeRoot[], ReadonlyMap<string | null, readonly UpgradeRoot[]>>();

/** The entries that leave a lock. One that is a link cannot serve its roots once only some of them need an entry. */
export function tidyLocks(changed: readonly ChangedRoot[], all: readonly UpgradeRoot[]): DroppedEntry[] | SplitLock {
  const sharing = remember(byLock, all, () =>
    groupBy(all, ({ root, realPath }) => root.lock && realPath(root.lock.file)),
  );
  const afters = new Map(changed.map(({ root, after }) => [root.dir, after]));
  const dropped = new Map<string, DroppedEntry>();
  for (const { root, after, realPath } of changed) {
    if (!root.lock || after.status !== 'complete') continue;
    const lock = realPath(root.lock.file);
    for (const provider of sortedUnique([...root.providers, ...after.providers].map(({ source }) => source))) {
      const entry = useOf(root, provider)?.lockEntry;
      const isGone = entry && isNeeded(root, provider) && !isNeeded(after, provider);
      if (!isGone && (useOf(root, provider) || !isNeeded(after, provider))) continue;
      const users = (sharing.get(lock) ?? []).map((user) => afters.get(user.root.dir) ?? user.root);
      const idle = users.flatMap((user) => (user.status === 'complete' && !isNeeded(user, provider) ? user.dir : []));
      if (isGone && idle.length === users.length) dropped.set(`${lock} ${provider}`, { lock, entry });
      else if (idle.length > 0) return { kind: 'shared-lock', dir: root.dir, provider, lock, idle };
    }
  }
  return [...dropped.values()];
}

export function describeSplit({ lock, provider, idle }: SplitLock): string {
  return `only some of the roots that share \`${lock}\` would need ${shortName(provider)}, so a read-only \`init\` would fail in ${nameList(idle, backticked, 3)}. Replace each link to that lock with a copy of it`;
}

export function withoutEntries(
  edits: ChangeEdits,
  dropped: readonly DroppedEntry[],
  repoFiles: RepoFiles,
): ChangeEdits {
  return dropped.reduce((left, each) => withoutEntry(left, each, repoFiles), edits);
}

function withoutEntry(edits: ChangeEdits, { lock: path, entry }: DroppedEntry, repoFiles: RepoFiles): ChangeEdits {
  const lock = repoFiles.read(path) ?? '';
  // The blank line before an entry goes with it, so that an entry added next to it stands apart.
  const gap = /(\r?\n){0,2}$/.exec(lock.slice(Math.max(0, entry.start - 4), entry.start))?.[0] ?? '';
  const start = entry.start - gap.length;
  // A new entry that sorts just before this one would land inside what is removed.
  const others = edits.splices.map((splice) =>
    splice.path === path && splice.start === entry.start && splice.end === entry.start
      ? { path, start, end: start, text: (gap || lineEndingOf(lock)) + splice.text.trimEnd() }
      : splice,
  );
  const row = { kind: 'lock', file: path, line: entry.versionLine, from: entry.version, to: 'not locked' } as const;
  const note = `Nothing requires \`${providerName(entry.address)}\` any more, so it leaves the lock. While the state holds its resources, \`init\` adds it again.`;
  return {
    splices: [...others, { path, start, end: entry.end, text: '' }],
    rows: [...edits.rows, row],
    notes: [...edits.notes, note],
  };
}
