import type { LostUse } from '../../../checks/removals/uses.ts';
import type { RootSettings } from '../../../config/settings.ts';
import type { Finding } from '../../../scan/finding.ts';
import type { ProviderConstraint, ProviderUse } from '../../../scan/root.ts';
import type { Term } from '../../../terraform/constraint.ts';
import type { RemoteCall } from '../../../terraform/module/types.ts';
import { type Constraint, withoutCredentials } from '../../../terraform/module/types.ts';
import type { Release } from '../../../terraform/version.ts';
import type { NonEmpty } from '../../../util/collections.ts';
import type { Location } from '../../../util/problem.ts';
import type { Blocker, Frozen } from '../../blockers.ts';
import type { ModuleBump } from '../../modules/pins.ts';
import type { UpgradeRoot } from '../../roots.ts';
import type { Change, Update, UpgradeContext, VersionLimit } from '../../updater.ts';
import type { DroppedEntry, SplitLock } from './tidy-locks.ts';

/** A limit on the version that an upgrade cannot edit away. */
export interface Cap {
  readonly terms: readonly Term[];
  readonly why: CapReason;
  /** Set when another release of that module might lift it. */
  readonly call?: RemoteCall;
  /** Set when nobody asked for the limit: going past it takes an edit that we cannot make safely. */
  readonly blocker?: Blocker;
  /** It rules out every edit to the root, even one that only corrects its lock. */
  readonly total?: boolean;
}

export type CapReason =
  | { readonly kind: 'constraint'; readonly constraint: ProviderConstraint }
  | { readonly kind: 'excluded'; readonly at: Location; readonly version: string }
  | { readonly kind: 'allowed-versions'; readonly allowed: string }
  | { readonly kind: 'disabled'; readonly type: string | null }
  | { readonly kind: 'limit'; readonly limit: VersionLimit }
  /** `taken` is the release that `init` would take instead, in a root with no lock. */
  | { readonly kind: 'not-installable'; readonly fault: string; readonly taken?: string }
  | { readonly kind: 'generated'; readonly written: Omit<Constraint, 'terms'>; readonly ofModule: boolean }
  | { readonly kind: 'frozen'; readonly file: string; readonly user: Frozen }
  /** Code that was not read may hold any constraint, or those that the lock records. */
  | { readonly kind: 'unread' | 'unread-record' | 'lock-record' };

/** What keeps a group from a version. */
export type Obstacle =
  | { readonly kind: 'no-packages' | 'pre-release' | 'not-offered' | 'tied' }
  | { readonly kind: 'future'; readonly today: string }
  | { readonly kind: 'capped'; readonly caps: readonly { readonly dir: string | null; readonly cap: Cap }[] }
  | { readonly kind: 'downgrade'; readonly from: string }
  | { readonly kind: 'too-young'; readonly released: string; readonly minimumAge: string }
  | { readonly kind: 'finding'; readonly finding: Finding };

/** Why a root gets this version and no other. */
export type Reason =
  | { readonly kind: 'asked-for' | 'needs-major' | 'undated' }
  | { readonly kind: 'limit'; readonly limit: VersionLimit }
  /** `major` is set when it crosses into that one. */
  | { readonly kind: 'newest'; readonly major: string | null; readonly passesOver: boolean; readonly holdsFix: boolean }
  | { readonly kind: 'lowest'; readonly patchOf: string | null; readonly holdsFix: boolean }
  | {
      readonly kind: 'passed-over' | 'young-patch' | 'out-of-reach';
      readonly version: string;
      readonly obstacle: Obstacle;
    }
  | { readonly kind: 'twin'; readonly provider: string }
  | { readonly kind: 'floating'; readonly dir: string; readonly version: string; readonly fits: string }
  | { readonly kind: 'patch-pending'; readonly version: string }
  | { readonly kind: 'library' | 'moves-along' | 'no-lock-entry'; readonly dir: string }
  | { readonly kind: 'lockless' | 'stale-lock'; readonly dir: string; readonly version: string }
  | { readonly kind: 'init-fails'; readonly version: string; readonly fault: string }
  | { readonly kind: 'module-moved' | 'module-could-move'; readonly call: RemoteCall; readonly version: string }
  | ModuleStuck;

/** No newer release of a remote module lifts its cap. */
export type ModuleStuck = { readonly call: RemoteCall } & (
  | { readonly kind: 'module-not-pinned' | 'module-is-newest' }
  | { readonly kind: 'module-not-searched'; readonly error: string }
  | { readonly kind: 'module-never-fits'; readonly version: string }
  | { readonly kind: 'module-splits-lock'; readonly version: string; readonly split: SplitLock }
);

export type Policy = Pick<UpgradeContext, 'today' | 'major' | 'to'>;

/** One provider in one root, with all that it takes to choose its version. */
export interface Candidate extends UpgradeRoot {
  readonly use: ProviderUse;
  readonly settings: RootSettings;
  /** With the rules for that size of update laid over them. */
  settingsFor(from: string, to: string): RootSettings;
  /** Ascending, pre-releases included. */
  readonly releases: readonly Release[];
  /** What a plan would use today. */
  readonly current: string;
  /** The locked version, else `current`. The two differ when the lock is outside the constraints. */
  readonly from: string;
  readonly caps: readonly Cap[];
  /** Terms in the lock's record that no module we could read declares. */
  readonly unseenTerms: readonly Term[];
  /** Where its code has something that a major takes away. */
  readonly lostUses: readonly LostUse[];
  /** Set when `init` takes this later release, which refuses the code. `current` is then the one that the code fits. */
  readonly floatsTo?: string;
  /** The version that it takes to stay with its twin, such as google-beta with google, where it would take another. */
  readonly withTwin?: { readonly provider: string; readonly version: string };
  /**
   * The `broken` and `expiring` findings that it would have at a version, and the removals that are in doubt there.
   * What a migration to that version rewrites is left out.
   */
  findingsAt(version: string): readonly Finding[];
}

/** Roots that move one provider together, because an edit to a module that they share ties them. */
export interface Move extends Change {
  readonly provider: string;
  readonly to: string;
  readonly upgradedRoots: NonEmpty<{
    readonly candidate: Candidate;
    readonly upgrade: Update;
    readonly reasons: readonly Reason[];
  }>;
  /** They call an edited module but keep their version, so only the constraints in their locks change. */
  readonly lockOnlyRoots: readonly Candidate[];
  readonly bumps: readonly ModuleBump[];
  /** What only the old releases of the bumped modules needed. */
  readonly dropped: readonly DroppedEntry[];
}

export type Given = UpgradeRoot &
  Pick<Candidate, 'use' | 'settings' | 'settingsFor' | 'releases' | 'unseenTerms' | 'lostUses'>;

export function moduleLabel({ source, version }: RemoteCall): string {
  return `\`${withoutCredentials(source)}\`${version === null ? '' : ` ${version}`}`;
}

export function isEditable({ via, computed }: ProviderConstraint): boolean {
  return via === null && !computed;
}

export interface Choice extends Pick<Move, 'bumps' | 'dropped'> {
  readonly group: Group;
  readonly policy: Policy;
  readonly to: string;
  /** What was found about newer releases of the remote modules that cap it. */
  readonly moduleReasons: readonly Reason[];
}

/** Roots that must take one version. The first one's settings decide. */
export type Group = NonEmpty<Candidate>;

export function lacksLockEntry({ root, use }: Candidate): boolean {
  return root.lock !== null && use.lockEntry === null;
}

/** Whether its constraints or its lock must change for it to be at a version. */
export function needsMove(candidate: Candidate, to: string): boolean {
  return candidate.from !== to || candidate.current !== to || lacksLockEntry(candidate);
}
