import type { RegistryModule } from '../catalog/registry-modules.ts';
import { parseConstraint, type Term } from '../terraform/constraint.ts';
import type { Generator, Literal } from '../terraform/hcl/syntax.ts';
import type { Value } from '../terraform/hcl/value.ts';
import type { LockEntry, LockFile } from '../terraform/lock.ts';
import type { Constraint, DirPattern, RemoteCall, ResourceMode } from '../terraform/module/types.ts';
import type { Engine, ProviderAddress } from '../terraform/provider.ts';
import type { VersionEntry } from '../terraform/version-files.ts';
import type { Location, Problem } from '../util/problem.ts';
import { problemOf } from '../util/problem.ts';
import type { Finding } from './finding.ts';

export interface ProviderConstraint extends Constraint {
  /** Set when a remote module declares it, so that we cannot edit it: the call that brings that module in. */
  readonly via: RemoteCall | null;
  /** Declared by a module that only tests call. `init` obeys it, but OpenTofu's `providers lock` leaves it out. */
  readonly forTests?: true;
}

export type EngineConstraint = Omit<ProviderConstraint, 'forTests'>;

/** An entry of `.terraform-version`, `.opentofu-version`, `.tool-versions` or mise's config. */
export interface EnginePin extends VersionEntry, Location {
  /** The directory that its file speaks for. */
  readonly dir: string;
  /** Set when the file could not be read. */
  readonly problem?: Problem;
}

/** The top-level arguments of a block that some advisory asks about. One that is left out has no key. */
export type ArgumentValues = ReadonlyMap<string, Value>;

export interface EvaluatedArguments {
  readonly settings: ArgumentValues;
  /** The same, but unknown wherever a variable file that is not loaded by itself disagrees. Null if none does. */
  readonly inDoubt: ArgumentValues | null;
}

export function possibleSettings({ settings, inDoubt }: EvaluatedArguments): ArgumentValues[] {
  return inDoubt ? [settings, inDoubt] : [settings];
}

/** A `provider` block, merged with its overrides. */
export interface ProviderConfiguration extends Location, EvaluatedArguments {
  /** The local name that labels the block. */
  readonly name: string;
  readonly alias: string | null;
  readonly via: RemoteCall | null;
}

/** One argument or nested block. One that is left out is null, and a nested block or a collection is `true`. */
export interface Setting {
  readonly value: Literal | undefined;
  /** It is not null. That can be certain of an unknown value, such as another resource's `id`. */
  readonly isSet: boolean;
  /** Where the value is spelt out, and where the argument stands. In a remote module, both are its call. */
  readonly origin: Location;
  readonly written: Location;
  readonly isSensitive?: boolean;
  /** The input that sets it, where only a module's call was read. */
  readonly input?: string;
}

/** One way to give a root its variables: no flags, a variable file, or a target's files. */
export interface VariableSetRole {
  /**
   * `whole`: the root is planned so. `possible`: it may be. `part`: it needs other files beside it, so it shows only
   * what it changes. `shared`: the same, and it may be meant for another root.
   */
  readonly kind: 'whole' | 'possible' | 'part' | 'shared';
  readonly isDefault: boolean;
  /** How many sets the root has. */
  readonly total: number;
}

/** The values that some instances of a block have, at the paths that advisories ask about. */
export interface BlockReading {
  readonly address: string;
  /** The block, or the call of the remote module that holds it. */
  readonly place: Location;
  readonly settings: ReadonlyMap<string, Setting>;
  /** The paths under `ignore_changes`, or `*`. */
  readonly ignored: readonly string[];
  readonly disabled: boolean;
  /** The sets of variables that give these values. Null when it depends on none. */
  readonly sets: readonly VariableSetRole[] | null;
}

/** A call to a well-known module whose code was not read, with the values that its inputs give its resource. */
export interface KnownCall {
  readonly module: RegistryModule;
  readonly readings: readonly BlockReading[];
}

export interface ResourceUse extends Location, Pick<EvaluatedArguments, 'inDoubt'> {
  /** Empty unless some advisory has a condition on its type. */
  readonly readings: readonly BlockReading[];
  readonly mode: ResourceMode;
  readonly type: string;
  readonly name: string;
  readonly via: RemoteCall | null;
  /** It provably has no instance. Worked out only for the types that some advisory names. */
  readonly disabled: boolean;
}

/** The kinds of data that the catalog can hold on a provider. `majors` are the rules for its major upgrades. */
export const COVERAGE = ['releases', 'retirements', 'majors'] as const;
export type Coverage = (typeof COVERAGE)[number];

/** An argument that some advisory asks about, whose value the repository does not show. */
export interface UnjudgedValue extends Location {
  /** Such as `module.app.aws_lambda_function.main`, or a module's own where only its inputs were read. */
  readonly address: string;
  /** The argument, with dots through nested blocks. */
  readonly path: string;
  /** What the value would name, such as `AWS Lambda runtime`. */
  readonly product: string;
}

/** One provider, across a root and every module that it calls. */
export interface ProviderUse {
  /** Its name in output, config and advisories. */
  readonly source: string;
  /** With the host of its lock entry, if it has one. */
  readonly address: ProviderAddress;
  readonly constraints: readonly ProviderConstraint[];
  readonly lockEntry: LockEntry | null;
  /** What a plan would use today, or null if that cannot be known offline. */
  readonly effective: string | null;
  /** Where a Terragrunt unit's branches differ, `effective` is their lowest version and this their highest. */
  readonly highest?: string;
  readonly configurations: readonly ProviderConfiguration[];
  readonly resources: readonly ResourceUse[];
  /** The place that decides its version, for findings to point at. */
  readonly location: Location;
  /** Its lock entry is all that names it, apart from tests. */
  readonly onlyLocked: boolean;
  /** Only a type's prefix implies its source, and code that Terragrunt generates may name another. */
  readonly assumed: boolean;
  /** What the catalog holds on it. Without `retirements`, having no finding says nothing. */
  readonly coverage: readonly Coverage[];
  /** The `leadTime` of the root's settings for it. */
  readonly leadDays: number;
}

/** Code that a root runs, and that was not read. */
export interface UnreadModule extends Location {
  /**
   * `module` is an ordinary call, and `test` one that only tests make. `terramate` is a file that Terramate has yet to
   * generate. The others are Terragrunt's.
   */
  readonly kind: 'module' | 'test' | 'source' | 'include' | 'generate' | 'terramate';
  readonly source: string;
  readonly reason: string;
  /** A sentence on what would get it read, where that goes by the reason. */
  readonly remedy?: string;
  /** It may take a version from any of its unit's files. */
  readonly mayUseUnitFiles?: true;
  /** The repository's own directories that it may lead to. */
  readonly mayCall: readonly DirPattern[];
  /** The path at which nothing was found. */
  readonly missing?: string;
  /** Set when a host gave no answer. */
  readonly outage?: Problem;
}

/** A directory that someone plans, with all that it calls. A library module has the same shape, but stands alone. */
export interface RootModule {
  /** Relative to the boundary, which is itself `.`. */
  readonly dir: string;
  readonly engine: Engine;
  readonly status: 'complete' | 'partial' | 'unreadable';
  readonly terragrunt: boolean;
  /** The files from which Terragrunt takes its source and its generated code. */
  readonly unitFiles: readonly string[];
  /** Generated blocks that only a run can give. They block no upgrade, since the lock records what they require. */
  readonly opaqueCode: readonly UnreadModule[];
  /** A `terraform_version_constraint` that cannot be known. */
  readonly unknownEngineConstraint?: Location;
  /** The `terragrunt.stack.hcl` that would generate its directory, which need not exist. */
  readonly unitStack: string | null;
  /** A Terraform Stack, whose components are the modules that it calls. */
  readonly isStack: boolean;
  /** The type of its backend, `cloud` for a `cloud` block, or null for neither. */
  readonly backend: string | null;
  /** The configuration files in effect, in it and in the local modules that it calls. */
  readonly files: readonly string[];
  /** Those of its files that a tool writes. */
  readonly generated: ReadonlyMap<string, Generator>;
  /** The calls of its own code, and of its local modules, to remote modules. Those of tests are left out. */
  readonly remoteCalls: readonly RemoteCall[];
  /** Those of its tests and their modules, and the providers of those modules, which `init` installs too. */
  readonly testCalls: readonly RemoteCall[];
  readonly testProviders: readonly string[];
  readonly unreadModules: readonly UnreadModule[];
  /** Why it is `unreadable`. */
  readonly problems: readonly Problem[];
  /** Variable and version files that could not be read, and that it can be judged without. */
  readonly skippedFiles: readonly Problem[];
  /** Expressions that the parser does not know, and that were taken as unknown values. */
  readonly unknownSyntax: readonly Location[];
  readonly lock: LockFile | null;
  /** Every `required_version`, as written. */
  readonly requiredVersions: readonly string[];
  /** Those and its tests', with their places. */
  readonly engineConstraints: readonly EngineConstraint[];
  /** The entries of version files that speak for it. All are for one engine. */
  readonly versionPins: readonly EnginePin[];
  /** The lowest release of `engine` that those name, if any. */
  readonly pinnedEngine: string | null;
  /** Whether any module declares a managed resource, of any provider. */
  readonly declaresResources: boolean;
  readonly providers: readonly ProviderUse[];
  readonly findings: readonly Finding[];
  readonly unjudged: readonly UnjudgedValue[];
}

/** Unread code, and the files of other directories that it may use. */
export interface UnreadCaller {
  readonly dir: string;
  readonly root: RootModule;
  readonly cause: UnreadModule | Problem;
  readonly files: readonly string[];
}

export interface Scan {
  readonly roots: readonly RootModule[];
  /** Directories that are not roots, each with only its own declarations. */
  readonly modules: readonly (RootModule & { readonly called: boolean })[];
  readonly problems: readonly Problem[];
}

export function usesHcp(backend: string | null): boolean {
  return backend === 'cloud' || backend === 'remote';
}

/** What all modules required when the lock entry was written. Null when it does not say. */
export function recordedTerms({ lockEntry }: ProviderUse): readonly Term[] | null {
  if (!lockEntry?.constraints) return null;
  try {
    return parseConstraint(lockEntry.constraints);
  } catch (error) {
    problemOf(error);
    return null;
  }
}
