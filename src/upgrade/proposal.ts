import type { Dependency } from '../config/settings.ts';
import { compareFindings, type Finding } from '../scan/finding.ts';
import { compareVersions, crossesMajor } from '../terraform/version.ts';
import { groupBy, type NonEmpty, sortedUnique } from '../util/collections.ts';
import { type FileEdit, mergeEdits } from '../util/edit.ts';
import { code } from '../util/markdown.ts';
import type { Location, Problem } from '../util/problem.ts';
import { count } from '../util/words.ts';
import type { Blocker } from './blockers.ts';
import type { MigrationItem, MigrationReport } from './migrate/report.ts';
import type { ModuleBump } from './modules/pins.ts';
import type { PostUpgrade } from './post-upgrade.ts';
import type { Update } from './updater.ts';

export interface UpdateFinding {
  readonly finding: Finding;
  readonly upgrade: Update;
}

/** One group for each retirement, the most pressing first. */
export function groupFindings(
  upgrades: readonly Update[],
  list: 'fixes' | 'leaves' | 'brings',
): NonEmpty<UpdateFinding>[] {
  const listed = (name: typeof list): UpdateFinding[] =>
    upgrades.flatMap((upgrade) => upgrade[name].map((finding) => ({ finding, upgrade })));
  const id = ({ upgrade, finding: { advisory, subject, file, line } }: UpdateFinding): string =>
    `${upgrade.root.dir} ${advisory} ${subject} ${file}:${line}`;
  // What a module's update leaves, the provider that moves with it may fix.
  const fixed = new Set(list === 'leaves' ? listed('fixes').map(id) : []);
  const hits = listed(list).filter((hit) => !fixed.has(id(hit)));
  hits.sort((a, b) => compareFindings(a.finding, b.finding));
  return [...groupBy(hits, ({ finding }) => `${finding.advisory} ${finding.subject}`).values()];
}

export function rootsPhrase(upgrades: readonly Update[]): string {
  const dirs = rootDirs(upgrades);
  if (dirs.length === 1 && dirs[0] === '.') return 'this root';
  return dirs.length > MAX_NAMED ? count(dirs.length, 'root') : dirs.map(code).join(', ');
}

export const MAX_NAMED = 3;

export function rootDirs(upgrades: readonly Update[]): string[] {
  return sortedUnique(upgrades.map(({ root }) => root.dir));
}

/** A row of the pull request's table. */
export interface VersionEdit extends Location {
  readonly kind: 'constraint' | 'lock' | 'module' | 'engine';
  readonly from: string;
  readonly to: string;
}

interface Commit {
  /** Without the configured prefix. */
  readonly message: string;
  /** On top of the commit before. */
  readonly edits: readonly FileEdit[];
}

export interface ProposalMigration extends MigrationReport {
  /** The items of the checklist without which the new release refuses the code. */
  readonly refused: readonly MigrationItem[];
}

export interface Guide {
  readonly provider: string;
  readonly major: string;
  readonly url: string;
  /** No guide is known, so the link is to the release's documentation. */
  readonly isFallback: boolean;
  /** The vendor's own migration tool. */
  readonly tool?: string;
}

/** What a module's new release changes in a root, and no plan shows. Its names are someone else's text. */
export type UnplannedChange = {
  readonly dir: string;
  /** Of a block or, for what was not read, of a module or its file. */
  readonly address: string;
  /** Such as `lifecycle.prevent_destroy`. Null for the whole block. */
  readonly setting: string | null;
} & (
  | { readonly kind: 'added' | 'removed' | 'changed' | 'unread' }
  /** Its own text is the same, but these values or files that it reads are not. */
  | { readonly kind: 'input-changed'; readonly inputs: readonly string[] }
);

/** Everything needed to open one pull request. */
export interface Proposal {
  /** Its group, provider and target major, but never the version, so that it outlives new releases. */
  readonly key: string;
  /** Without the configured prefix. */
  readonly title: string;
  readonly upgrades: readonly Update[];
  readonly versionEdits: readonly VersionEdit[];
  /** The module calls that it moves, also for a provider's sake. */
  readonly bumps?: readonly ModuleBump[];
  /** The version change, then the migration if there is one. */
  readonly commits: readonly Commit[];
  readonly migration: ProposalMigration | null;
  /** Set once its `postUpgrade` commands have run. */
  readonly postUpgrade?: PostUpgrade;
  /** One for each major that is crossed. */
  readonly guides: readonly Guide[];
  /** Harm that a plan does not show, in its roots. The body names only those that the upgrade touches. */
  readonly hazards: readonly Finding[];
  readonly unplanned?: readonly UnplannedChange[];
  /** Why a person must merge it whatever its plans say, as a clause. */
  readonly needsReview?: string;
  /** What to do by hand before merging, beyond a migration's checklist. Plain sentences, with names in backticks. */
  readonly steps?: readonly string[];
  /** The opening of the body, in Markdown. */
  readonly headline: string;
  /** Why each new version, such as `3.117.1`, was chosen. Plain sentences, with names in backticks. */
  readonly why: readonly { readonly target: string; readonly reasons: readonly string[] }[];
  readonly releaseNotes: readonly ProposalNote[];
  /** Anything else a reviewer should know, as plain sentences with names in backticks. */
  readonly notes: readonly string[];
}

export interface Blocked extends Dependency {
  readonly dir: string;
  readonly reason: string;
  /** Set when unread code is all that holds it, so that a list can say that once. */
  readonly blocker?: Blocker;
  /** The findings whose fix the reason is about, where it is about some and not all. */
  readonly findings?: readonly Finding[];
  /** Only something to know, such as a registry's warning. It holds up no fix, and changes no exit code. */
  readonly notice?: boolean;
}

export interface Proposals {
  /** The most urgent first. */
  readonly proposals: readonly Proposal[];
  readonly blocked: readonly Blocked[];
  readonly problems: readonly Problem[];
}

export function proposalEdits(proposal: Proposal): FileEdit[] {
  return mergeEdits(proposal.commits.flatMap((commit) => commit.edits));
}

export function isMajor(upgrades: readonly Update[]): boolean {
  return upgrades.some((upgrade) => isLaterMajor(upgrade, upgrade.to));
}

/** A lock that lags behind its constraints is not what a plan uses, so catching it up crosses no major. */
export function isLaterMajor({ root, name, from, floating }: Update, version: string): boolean {
  const effective = (!floating && root.providers.find(({ source }) => source === name)?.effective) || from;
  return [from, effective].every((start) => compareVersions(start, version) < 0 && crossesMajor(start, version));
}

/** One line of a provider's changelog. It is someone else's text. */
export interface ReleaseNote {
  readonly version: string;
  readonly breaking: boolean;
  /** The resource types that it names. */
  readonly types: readonly string[];
  readonly text: string;
}

/** A note on a type in use. */
export interface ProposalNote extends ReleaseNote {
  /** False if it is only about arguments that no root sets. It can still explain a plan. */
  readonly shown: boolean;
  /** The address of the whole changelog. */
  readonly changelog: string;
}
