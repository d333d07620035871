// The two halves of an upgrade: choosing what to change, and making the edits. Neither writes anything.

import { compareFindings, severityRank } from '../scan/finding.ts';
import { compareVersions } from '../terraform/version.ts';
import { compareText, groupBy, type NonEmpty, uniqueBy } from '../util/collections.ts';
import { daysBetween } from '../util/dates.ts';
import { type FileEdit, mergeEdits } from '../util/edit.ts';
import { compareProblems, problemOf } from '../util/problem.ts';
import { editChange, editTogether, findUpdater } from './edit.ts';
import { type ExistingBatches, groupChanges, MAX_FILES, parseKey } from './group.ts';
import type { Proposal, Proposals } from './proposal.ts';
import { listUpgradeRoots } from './roots.ts';
import {
  type Change,
  compareUpdates,
  joinOffers,
  type Offer,
  type Update,
  type UpgradeContext,
  updateId,
  type VersionLimit,
} from './updater.ts';

export interface Proposed extends Proposals {
  /** Each proposal starts from the base. These are the edits of them all, for one working tree. */
  combinedEdits(): Promise<FileEdit[]>;
}

export async function chooseChanges(context: UpgradeContext, limits: readonly VersionLimit[] = []): Promise<Offer> {
  const roots = await listUpgradeRoots(context.scan, context.repoFiles);
  const offers: Offer[] = [];
  for (const updater of context.updaters) offers.push(await updater.choose(roots, limits, context));
  const offer = joinOffers(offers);
  const blocked = offer.blocked.toSorted((a, b) => compareText(a.dir, b.dir) || compareText(a.name, b.name));
  return { ...offer, blocked, changes: context.select?.(offer.changes) ?? offer.changes };
}

/** As many of the changes as can be made to one working tree at once. */
export function compatibleChanges(changes: readonly Change[]): Change[] {
  const claimed = new Set<string>();
  const dirsOf = ({ updates }: Change): string[] => updates.map(({ root }) => root.dir);
  const isFree = (change: Change): boolean => dirsOf(change).every((dir) => !claimed.has(dir));
  const first: Change[] = [];
  for (const change of changes.filter(({ exclusive }) => exclusive)) {
    if (!isFree(change)) continue;
    first.push(change);
    for (const dir of dirsOf(change)) claimed.add(dir);
  }
  return [...first, ...changes.filter((change) => !change.exclusive && isFree(change))];
}

/** Groups the changes into pull requests, and makes their edits. A change that fails costs only its own roots. */
export async function propose(offer: Offer, context: UpgradeContext, existing?: ExistingBatches): Promise<Proposed> {
  const problems = [...offer.problems];
  const fail = ({ updates }: Change, error: unknown): void =>
    void problems.push(...updates.map(({ root, name }) => ({ ...problemOf(error), dir: root.dir, provider: name })));
  const proposals: Proposal[] = [];
  const proposed: Change[] = [];

  for (const batch of groupChanges(offer.changes, existing)) {
    const editable: Change[] = [];
    for (const change of batch.changes) {
      await context.repoFiles.pace();
      await editChange(change, context).then(
        () => editable.push(change),
        (error) => fail(change, error),
      );
    }
    if (editable.length === 0) continue;
    try {
      proposals.push(await buildProposal(batch.key, editable as NonEmpty<Change>, context));
      proposed.push(...editable);
    } catch (error) {
      for (const change of editable) fail(change, error);
    }
  }
  const lag = (proposal: Proposal): number => daysBehind(proposal, context.today);
  const distinct = uniqueBy(problems, ({ dir, provider, message }) => `${dir} ${provider} ${message}`);
  return {
    proposals: proposals.sort(
      (a, b) => compareText(urgency(a), urgency(b)) || lag(b) - lag(a) || compareText(a.key, b.key),
    ),
    blocked: offer.blocked,
    problems: [...context.scan.problems, ...distinct].sort(compareProblems),
    async combinedEdits() {
      const { versions, migrations } = await editTogether(proposed, context);
      return mergeEdits([...versions, ...migrations.flatMap(({ edits }) => edits)]);
    },
  };
}

async function buildProposal(key: string, changes: NonEmpty<Change>, context: UpgradeContext): Promise<Proposal> {
  const { edits, versions, migrations } = await editTogether(changes, context);
  const upgrades = joinUpdates(changes);
  const text = await findUpdater(changes[0].updates[0], context).describe(changes, upgrades, context);
  const commits = [{ message: text.title, edits: versions }, ...migrations].filter(({ edits }) => edits.length > 0);
  const files = new Set(commits.flatMap(({ edits }) => edits.map(({ path }) => path))).size;
  const tooMany = `This changes ${files} files, because shared code ties its roots together. At ${MAX_FILES} or more, HCP Terraform runs every workspace of the repository on merge.`;
  const notes = [
    ...(parseKey(key).apart ? [APART_NOTE] : []),
    ...[...migrations, ...edits, text].flatMap((each) => each.notes),
    ...(files >= MAX_FILES ? [tooMany] : []),
  ];
  const rows = edits.flatMap((each) => each.rows);
  return {
    ...text,
    key,
    upgrades,
    commits,
    versionEdits: uniqueBy(rows, ({ file, line, to }) => `${file}:${line}:${to}`),
    bumps: changes.flatMap(({ bumps = [] }) => bumps),
    migration: migrations[0]?.report ?? null,
    unplanned: migrations.flatMap(({ unplanned = [] }) => unplanned),
    notes: [...new Set(notes)],
  };
}

const APART_NOTE =
  'These roots have a pull request of their own because their plans differed or failed, so that they do not hold up the rest.';

/** One update for each root and dependency. */
function joinUpdates(changes: readonly Change[]): Update[] {
  const all = changes.flatMap(({ updates }) => updates);
  const join = (alike: NonEmpty<Update>): Update => {
    if (alike.length === 1) return alike[0];
    const [lowest] = alike.toSorted((a, b) => compareVersions(a.from, b.from)) as NonEmpty<Update>;
    return {
      ...lowest,
      places: alike.flatMap(({ places = [] }) => places),
      ...(alike.some(({ undated }) => undated) && { undated: true }),
      warnings: alike.flatMap(({ warnings = [] }) => warnings),
      fixes: alike.flatMap(({ fixes }) => fixes).sort(compareFindings),
      ...(lowest.kind === 'module' && { leaves: alike.flatMap(({ leaves }) => leaves) }),
    };
  };
  return [...groupBy(all, updateId).values()].map(join).sort(compareUpdates);
}

/** Sorts as text: by the worst finding that it fixes, then by that finding's date. */
function urgency({ upgrades }: Proposal): string {
  const fixed = upgrades.flatMap(({ fixes }) =>
    fixes.map(({ severity, date }) => `${severityRank(severity)} ${date ?? ''}`),
  );
  return fixed.sort(compareText)[0] ?? 'routine';
}

const DAYS_IF_UNDATED = 365;

/** Summed over its roots, so that what is oldest and most widely used gets the routine slots first. */
function daysBehind({ upgrades }: Proposal, today: string): number {
  const routine = upgrades.filter(({ fixes, movesWith }) => fixes.length === 0 && !movesWith);
  return routine.reduce(
    (sum, { since }) => sum + (since ? daysBetween(since.slice(0, 10), today) : DAYS_IF_UNDATED),
    0,
  );
}
