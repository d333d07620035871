// What an updater is given, and what it gives back.

import type { MigrationRules } from '../catalog/migration-rules.ts';
import type { Catalog } from '../catalog/types.ts';
import type { Config, Dependency, RootSettings, UpdateKind } from '../config/settings.ts';
import { KIND_NAMES, settingsFor } from '../config/settings.ts';
import type { Finding } from '../scan/finding.ts';
import type { RootModule } from '../scan/root.ts';
import type { RepositoryScan } from '../scan/scan.ts';
import { parseConstraint, satisfies } from '../terraform/constraint.ts';
import type { RepoFiles } from '../terraform/files/repo-files.ts';
import { shortName } from '../terraform/provider.ts';
import type { Changelogs, EngineReleases, ModuleFetcher, Registry } from '../terraform/registry/types.ts';
import { majorLine } from '../terraform/version.ts';
import type { NonEmpty } from '../util/collections.ts';
import { compareText } from '../util/collections.ts';
import type { FileEdit, Splice } from '../util/edit.ts';
import type { Location, Problem } from '../util/problem.ts';
import type { ModuleBump } from './modules/pins.ts';
import type { Blocked, Proposal, ProposalMigration, UnplannedChange, VersionEdit } from './proposal.ts';
import type { UpgradeRoots } from './roots.ts';

/** One thing that changes in one root. */
export interface Update extends Dependency {
  readonly root: RootModule;
  /** The releases before and after. They are equal when only a lock or an API version changes. */
  readonly from: string;
  readonly to: string;
  /** The day on which `from` came out, if known. */
  readonly since?: string | null;
  /** Where a module's or the engine's version is written. */
  readonly places?: readonly Location[];
  /** It is made only for the sake of an update of this kind, in whose pull request it is. */
  readonly movesWith?: UpdateKind;
  /** The config does not ask for this kind or this major, so only its box on the dashboard opens it. */
  readonly onRequest?: 'kind' | 'major';
  /** `minimumReleaseAge` applies, but the release's date is not known. It is never merged automatically. */
  readonly undated?: boolean;
  /** `init` cannot install the release that the root is on, such as one that was withdrawn. */
  readonly fixesInit?: boolean;
  /**
   * For a root with no lock, whose `init` takes a major that refuses its code. `capped`: `from` is that release, and
   * a constraint now keeps it at `to`. `migrated`: `from` is the release that the code fitted.
   */
  readonly floating?: 'capped' | 'migrated';
  /** The `broken` and `expiring` findings that it clears, leaves open and brings in. */
  readonly fixes: readonly Finding[];
  readonly leaves: readonly Finding[];
  readonly brings: readonly Finding[];
  /** The warnings that it is made to clear, such as preview API versions. */
  readonly warnings?: readonly Finding[];
}

export function updateId({ kind, movesWith = kind, root, name, to }: Update): string {
  return `${movesWith} ${kind} ${name} ${majorLine(to)} ${root.dir}`;
}

/** As short as tells it apart in a sentence, such as `azurerm`, `acme/net/aws` or `OpenTofu`. */
export function displayName({ kind, name }: Dependency): string {
  if (kind === 'engine') return name === 'tofu' ? 'OpenTofu' : 'Terraform';
  return kind === 'module' ? name : shortName(name);
}

/** One name for google and google-beta, which move together. */
export function withoutBeta(provider: string): string {
  return provider.replace(/^(hashicorp|opentofu)\/google-beta$/, '$1/google');
}

export function compareUpdates(a: Update, b: Update): number {
  return compareText(a.root.dir, b.root.dir) || compareText(a.name, b.name);
}

/** Updates that must be made together, since they edit the same place. */
export interface Change {
  readonly updates: NonEmpty<Update>;
  /** The updates that can open its pull request. The others only move along. */
  readonly triggers: readonly Update[];
  /** Those of its first root. */
  readonly settings: RootSettings;
  /** Changes of one group and topic share a pull request. It is stored, so it must not name a version. */
  readonly topic: string;
  /** The files that it may edit. */
  readonly files: readonly string[];
  /** The module calls that it moves. A plan checks that it ran these releases. */
  readonly bumps?: readonly ModuleBump[];
  /** It changes what its roots require, so any other change to them must be chosen again after it. */
  readonly exclusive?: boolean;
}

/** The highest release that a root may take, whatever the config allows. */
export interface VersionLimit extends Dependency {
  readonly dir: string;
  readonly max: string;
  readonly why:
    | { readonly kind: 'bisect'; readonly bisection: Bisection }
    /** The named group has merged no later release. This limit gives way to a fix that needs one. */
    | { readonly kind: 'stage'; readonly group: string };
}

/** What a bisection found for one root and dependency. */
export interface Bisection extends Dependency {
  readonly dir: string;
  /** The first release whose plan fails or destroys something, and what it does, as a clause. */
  readonly culprit: string;
  readonly harm: string;
  /** False when a release just below it could not be tried. */
  readonly exact: boolean;
  /** The newest release below it, if that was planned, did no harm and clears the same findings. */
  readonly harmless: string | null;
}

/** A clause. */
export function describeCulprit(bisection: Bisection): string {
  const { culprit, harm, exact } = bisection;
  const first = exact ? 'the first release' : 'the first of the releases that could be tried';
  return `${displayName(bisection)} ${culprit} is ${first} that ${harm}`;
}

/** A clause. */
export function describeLimit({ max, why }: VersionLimit): string {
  return why.kind === 'stage' ? `the group \`${why.group}\` has merged only ${max}` : describeCulprit(why.bisection);
}

export interface UpgradeContext {
  readonly scan: RepositoryScan;
  readonly config: Config;
  readonly catalog: Catalog;
  readonly rules: MigrationRules;
  readonly updaters: readonly Updater[];
  readonly today: string;
  /** Only this one, whatever `updates` says. */
  readonly only?: Dependency;
  /** Choose the kinds that `updates` leaves out, too. */
  readonly allKinds?: boolean;
  /** Only majors will be used, so an updater need not try other releases. */
  readonly onlyMajors?: boolean;
  /** Narrows what is chosen, as one working tree must. */
  select?(changes: readonly Change[]): Change[];
  /** Exactly this release, whatever its age. */
  readonly to?: string;
  /** True writes a major at once, and false never does. Left out, the config's `majors` decides. */
  readonly major?: boolean;
  /** Flags, which win over the config and its rules. */
  readonly overrides?: Partial<RootSettings>;
  readonly repoFiles: RepoFiles;
  readonly registry: Registry;
  readonly modules: ModuleFetcher;
  readonly changelogs: Changelogs;
  readonly engines: EngineReleases;
}

/** The config's settings under the flags. */
export function upgradeSettings(
  { config, overrides }: Pick<UpgradeContext, 'config' | 'overrides'>,
  dir: string,
  subject: Dependency & Partial<Pick<Update, 'from' | 'to'>>,
): RootSettings {
  return { ...settingsFor(config, dir, subject), ...overrides };
}

export function allowsRelease({ enabled, allowedVersions }: RootSettings, version: string): boolean {
  return enabled && (allowedVersions === undefined || satisfies(parseConstraint(allowedVersions), version));
}

/** Whether this run is to update a dependency that has these settings. */
export function isWanted({ kind, name }: Dependency, { updates }: RootSettings, context: UpgradeContext): boolean {
  const { only, allKinds = false } = context;
  if (only) return KIND_NAMES[only.kind] === KIND_NAMES[kind] && only.name === name;
  return allKinds || updates.includes(KIND_NAMES[kind]);
}

export interface Offer<C extends Change = Change> {
  readonly changes: readonly C[];
  readonly blocked: readonly Blocked[];
  readonly problems: readonly Problem[];
}

export function joinOffers<C extends Change>(offers: readonly Partial<Offer<C>>[]): Offer<C> {
  return {
    changes: offers.flatMap(({ changes = [] }) => changes),
    blocked: offers.flatMap(({ blocked = [] }) => blocked),
    problems: offers.flatMap(({ problems = [] }) => problems),
  };
}

/** The splices of different changes can be applied together. */
export interface ChangeEdits {
  readonly splices: readonly (Splice & { readonly path: string })[];
  readonly rows: readonly VersionEdit[];
  readonly notes: readonly string[];
}

export function joinEdits(all: readonly ChangeEdits[]): ChangeEdits {
  return {
    splices: all.flatMap(({ splices }) => splices),
    rows: all.flatMap(({ rows }) => rows),
    notes: all.flatMap(({ notes }) => notes),
  };
}

/** The code changes that follow from new versions. They get a commit of their own. */
export interface MigrationCommit {
  readonly message: string;
  readonly edits: readonly FileEdit[];
  readonly report: ProposalMigration | null;
  readonly unplanned?: readonly UnplannedChange[];
  readonly notes: readonly string[];
}

export type ProposalText = Pick<
  Proposal,
  'title' | 'headline' | 'why' | 'notes' | 'hazards' | 'releaseNotes' | 'guides' | 'needsReview' | 'steps'
>;

/** A dependency as a root has it. The version is null when only `init` can tell it. */
export interface InUse extends Dependency {
  readonly version: string | null;
  /** What the root asks for, so that a change shows where the version does not. */
  readonly wanted: string;
  /** Tells apart a root's calls of one module. */
  readonly id?: string;
}

/** One kind of update. Schedules, groups, plans and pull requests are the same for all. */
export interface Updater<C extends Change = Change> {
  readonly kind: UpdateKind;
  /** What a root has of this kind. It contacts no host. */
  inUse(root: RootModule, repoFiles: RepoFiles): InUse[];
  /** The releases among which a bisection searches, ascending. */
  releases(update: Update, context: UpgradeContext): Promise<readonly string[]>;
  /** Edits nothing, and downloads no provider. */
  choose(roots: UpgradeRoots, limits: readonly VersionLimit[], context: UpgradeContext): Promise<Offer<C>>;
  edit(change: C, context: UpgradeContext): Promise<ChangeEdits>;
  /** `earlier` are the edits that are not on disk yet. */
  migrate?(changes: readonly C[], earlier: readonly FileEdit[], context: UpgradeContext): Promise<MigrationCommit>;
  /** `updates` are those of the changes, one for each root and dependency. */
  describe(changes: NonEmpty<C>, updates: readonly Update[], context: UpgradeContext): Promise<ProposalText>;
}
