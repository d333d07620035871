import type { Literal } from '../terraform/hcl/syntax.ts';
import type { ResourceMode } from '../terraform/module/types.ts';
import type { Release, VersionRange } from '../terraform/version.ts';
import type { ApiIndex, AzureListing } from './azure.ts';
import type { MajorTable } from './majors.ts';
import type { Imported } from './products.ts';
import type { RegistryModule } from './registry-modules.ts';

export type Confidence = 'reported' | 'read-from-source' | 'announced-only';
interface Retirement {
  readonly id: string;
  /** A provider name, such as `hashicorp/azurerm`. */
  readonly provider: string;
  /** Null: it has happened, on a day that is not known. */
  readonly date: string | null;
  readonly confidence: Confidence;
  readonly note?: string;
  readonly sources: readonly string[];
}

/** Which releases it hits is not stated: that follows from what each one registers. */
export interface NamespaceAdvisory extends Retirement {
  readonly kind: 'namespace';
  readonly namespace: string;
  /** Azure no longer lists it, lists it but refuses to register it, or has only announced its service's end. */
  readonly state: 'absent' | 'refused' | 'announced';
}

/** Narrows an advisory to resources whose top-level argument has one of these values, in any letter case. */
export interface ArgumentMatch {
  readonly name: string;
  readonly values: readonly Literal[];
  /** What the provider uses when the argument is left out. */
  readonly defaults?: readonly (VersionRange & { readonly value: Literal })[];
}

/** The versions of a product, by the numbers that follow `prefix`. Both ends are included, with all below them. */
export interface VersionMatch {
  readonly prefix?: string;
  readonly from?: string;
  readonly to?: string;
}

/** A test of one argument or nested block. It has exactly one of `values`, `versions` and `set`. */
export interface Condition {
  /** With dots, through nested blocks. */
  readonly path: string;
  /** In any letter case, with `*` for any text. */
  readonly values?: readonly Literal[];
  readonly versions?: VersionMatch;
  readonly set?: boolean;
  /** The value when the argument is left out. */
  readonly default?: Literal;
}

/** From the mildest to the worst. */
export const OUTCOMES = [
  'support-ends',
  'fees',
  'create-blocked',
  'forced-upgrade',
  'update-blocked',
  'shutdown',
] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Stage {
  readonly date: string;
  readonly outcome: Outcome;
  /** Narrows the stage to some of the advisory's blocks, such as those with long-term support. */
  readonly when?: readonly Condition[];
}

/** A reason why the code need not show the version that is running. */
export interface Drift {
  /** Left out: always. */
  readonly when?: readonly Condition[];
  readonly why: string;
}

export interface UsageAdvisory extends Retirement {
  /** `version` is the ordinary end of life of a runtime, a database or Kubernetes. */
  readonly kind: 'api-version' | 'service' | 'provider' | 'version';
  /** A noun phrase that fits in "X retired on DATE", such as "Azure Front Door (classic)". */
  readonly subject: string;
  readonly effect: 'breaks' | 'announced' | 'warns';
  /** Left out: every version. */
  readonly affected?: readonly VersionRange[];
  /** The releases that fix it, ascending. Left out: no upgrade does. */
  readonly fixedIn?: readonly string[];
  /** Left out: it applies wherever the provider is used. */
  readonly types?: Readonly<Partial<Record<ResourceMode, readonly string[]>>>;
  readonly argument?: ArgumentMatch;
  /** All must hold for one block of `types`. A finding shows the value and the line of the first. */
  readonly when?: readonly Condition[];
  /** Where it has stages, they decide the severity, and `date` and `effect` only sum them up. */
  readonly stages?: readonly Stage[];
  /** Where one applies, a finding is at most `unsupported`, and says why. */
  readonly drifts?: readonly Drift[];
  /** What to move to, as a value or a name. */
  readonly successor?: string;
  /** The day on which its dates were last seen in their source. */
  readonly dataAsOf?: string;
  /** Its subject without the version, such as "Kubernetes on Amazon EKS". */
  readonly product?: string;
  /** The id of the data set that it came from. Left out: it is curated. */
  readonly importedFrom?: string;
  /** Azure's namespaces or types, each with all below it, for matching AzAPI blocks. */
  readonly armTypes?: readonly string[];
  /** These narrow `armTypes` to some API versions, or to those dated before one. */
  readonly apiVersions?: readonly string[];
  readonly apiVersionsBefore?: string;
  /** A sentence on what else must hold that a repository does not show. It makes the finding a warning. */
  readonly condition?: string;
  /** A provider block setting that avoids it. */
  readonly curedBy?: { readonly argument: string; readonly value: Literal; readonly versions: readonly VersionRange[] };
  /** What fails, in place of the general sentence that `effect` gives. */
  readonly outcome?: string;
  /** A sentence on what to do besides upgrading, with the successor if there is one. */
  readonly remedy?: string;
}

export type Advisory = NamespaceAdvisory | UsageAdvisory;

type Optional<T, K extends keyof T> = Omit<T, K> & Partial<Pick<T, K>>;

/** The form of config/advisories/*.json, and of the files that users add. */
export interface AdvisoryFile {
  readonly schemaVersion: 1;
  /** The day it was last checked against its sources. */
  readonly updated?: string;
  /** The id is `azure-namespace-` and the name after `Microsoft.`, in lower case. The state defaults to `absent`. */
  readonly namespaces?: readonly Optional<
    Omit<NamespaceAdvisory, 'id' | 'kind' | 'provider'>,
    'state' | 'confidence'
  >[];
  readonly advisories?: readonly WrittenAdvisory[];
}

/** One with `stages` may leave out `date` and `effect`. */
export type WrittenAdvisory = Optional<UsageAdvisory, 'date' | 'effect'>;

export type Reaction = 'error' | 'ignored' | 'logged';

/** What each release of azurerm registers at start-up, and how it takes a failure. */
export interface Registrations {
  readonly behaviour: readonly (VersionRange & { readonly absent: Reaction; readonly refused: Reaction })[];
  /** The set that is registered when the provider block chooses none. */
  readonly defaultSet: readonly (VersionRange & { readonly set: string })[];
  /** Provider arguments that turn registration off, and the releases in which they do. */
  readonly switches: readonly {
    readonly argument: string;
    readonly env: string;
    readonly off: Literal;
    readonly versions: readonly VersionRange[];
  }[];
  /** Namespace, then set, then the releases in which the set holds it. */
  readonly namespaces: Readonly<Record<string, Readonly<Record<string, readonly VersionRange[]>>>>;
}

export interface RemovedType {
  readonly type: string;
  readonly mode: ResourceMode;
  readonly removedIn: string;
  readonly successors: readonly string[];
}

/** Releases that lack a type which both earlier and later ones have, as after a backport. */
export interface TypeGap extends VersionRange {
  readonly type: string;
  readonly mode: ResourceMode;
}

/** The form of config/providers/*.json. */
export interface ProviderData {
  readonly provider: string;
  /** The day up to which the release list is complete. */
  readonly updated: string;
  /** Ascending. Empty when the list is not bundled. */
  readonly releases: readonly Release[];
  readonly removedTypes: readonly RemovedType[];
  readonly typeGaps?: readonly TypeGap[];
  readonly registrations?: Registrations;
  /** The day on which `registrations` was derived, once the release list has been refreshed. */
  readonly registrationsAsOf?: string;
}

/** A file of curated advisories that matter only to blocks of some types. */
export interface IndexedFile {
  readonly provider: string;
  readonly updated: string;
  /** How many it holds. */
  readonly size: number;
  /** Each of those types, with the paths that the advisories ask about. */
  readonly paths: Readonly<Record<string, readonly string[]>>;
  /** Those of the types that name a data source. */
  readonly dataTypes: readonly string[];
  /** It reads the file on the first call. */
  readonly read: () => readonly UsageAdvisory[];
}

/** All that a scan knows without the network. */
export interface Catalog {
  /** The user's, and the curated ones that are not indexed. They replace any other with the same id. */
  readonly advisories: readonly Advisory[];
  readonly indexed: readonly IndexedFile[];
  readonly imported: Imported;
  /** It is read on the first call. */
  readonly registryModules: () => readonly RegistryModule[];
  readonly providers: ReadonlyMap<string, ProviderData>;
  /** Whether rules are bundled for some major upgrade of this provider. */
  readonly hasMajorRules: (provider: string) => boolean;
  /** What each major of a provider changes, ascending. A provider's tables are read on the first call for it. */
  readonly majors: (provider: string) => readonly MajorTable[];
  /** The day on which the bundled advisories were last checked. */
  readonly updated: string;
  /** The day of each refreshed copy, by data set or provider. */
  readonly refreshed?: ReadonlyMap<string, string>;
  /** A sentence on why refreshed copies exist and were not used. */
  readonly dataFault?: string;
  /** Azure's stable API versions. It is read on the first call. */
  readonly apiIndex: () => ApiIndex;
  /** What a subscription lists, after a live check. */
  readonly azureListing?: AzureListing;
}
