import type { PlanTarget } from '../config/settings.ts';
import type { GitToken } from '../git/types.ts';
import type { Engine, ProviderAddress } from '../terraform/provider.ts';
import type { Env } from '../util/env.ts';
import type { Location, Problem } from '../util/problem.ts';
import type { Denial } from './denials.ts';
import type { Diagnostic } from './json/diagnostics.ts';
import type { Schemas } from './json/provider-schemas.ts';
import type { Plan } from './json/types.ts';
import type { ExpectedModule } from './module-releases.ts';

export interface GitServer {
  readonly origin: string;
  readonly token: GitToken;
}

/** What the operator allows one repository's code. */
export interface Grant {
  /** The variables, with their values. */
  readonly env: Readonly<Record<string, string>>;
  /** `host` or `host:port`. These may be reached although they are loopback, private or link-local. */
  readonly hosts: readonly string[];
  readonly managedIdentity?: boolean;
  /** The code may fetch what this token reads, but is never given it. */
  readonly sharedModules?: GitServer;
}

/**
 * With `caller`, the user trusts the code, and it runs in their whole environment. The other two pass only the grant.
 * `none` is the operator's `sandbox: none`.
 */
export type Isolation = { readonly kind: 'caller' } | { readonly kind: 'bubblewrap' | 'none'; readonly grant: Grant };

export interface Limits {
  /** For all the commands of one side of one comparison. */
  readonly seconds: number;
  /** For each process. It does not hold for `caller`. */
  readonly memoryBytes: number;
  /** For what one command prints, apart from plans and schemas, which have the limit of the JSON reader. */
  readonly outputBytes: number;
  /** Processes and threads at once in one sandbox. */
  readonly processes: number;
  /** For all the files of one sandbox, the copy of the root and its downloads included. */
  readonly diskBytes: number;
  /** How many sides run at once. */
  readonly parallel: number;
}

export interface PlannerOptions {
  /** The process's own environment. With a grant, only PATH, the CLI config and CA and proxy settings are used. */
  readonly env: Env;
  readonly cacheDir: string;
  readonly isolation: Isolation;
  readonly limits?: Partial<Limits>;
  /** The command has `--trust`, so remedies name it. */
  readonly offersTrust?: boolean;
  /** Told of slow steps, such as a download. Never given anything that the repository's code printed. */
  readonly log?: (message: string) => void;
  /** Told when a run needs a file that the root does not name, so that it could have read any. */
  readonly onWholeCopy?: () => void;
}

export interface Pin {
  readonly address: ProviderAddress;
  readonly version: string;
  /** Otherwise a lock that names another release makes the run be refused. */
  readonly overrulesLock: boolean;
}

/** One side of a comparison: a root, in one target, with some files replaced. */
export interface PlanRequest {
  /** The absolute path of the boundary. Nothing in it is written. */
  readonly boundary: string;
  readonly dir: string;
  /** The root's configuration files and those of its local modules. */
  readonly files: readonly string[];
  readonly engine: Engine;
  readonly requiredVersions: readonly string[];
  /** When the engine itself is under test, the only constraints that choose its release. */
  readonly engineRelease?: readonly string[];
  readonly backend: string | null;
  /** It is a unit, which Terragrunt plans. */
  readonly terragrunt?: boolean;
  /** As in its job. */
  readonly copiedLock?: string;
  readonly stackFiles?: readonly string[];
  readonly target: PlanTarget;
  /** The text that these files have on this side. */
  readonly overlay: readonly { readonly path: string; readonly text: string }[];
  /** The releases that this side must run, whatever else its constraints allow. */
  readonly pins: readonly Pin[];
  /** The run is refused unless it installs these. */
  readonly modules?: readonly ExpectedModule[];
}

/** Where a plan's credentials come from. `grant-or-trust` is a grant, under a command that also has `--trust`. */
export type CredentialSource = 'environment' | 'grant' | 'grant-or-trust';

export interface PlanFailure {
  readonly status: 'failed';
  readonly step: 'init' | 'validate' | 'plan' | 'test';
  /** `code` is any failure that is not known to lie outside the code. */
  readonly cause: 'code' | 'credentials' | 'variables' | 'network' | 'state' | 'limit';
  /** For `credentials`, where they are known. */
  readonly denial?: Denial;
  readonly source?: CredentialSource;
  /** What the engine said: redacted, and the same on every run. Places are relative to the boundary. */
  readonly errors: readonly Diagnostic[];
  readonly engine: string;
}

/** The run was not made, or would prove nothing. */
export interface Refusal {
  readonly status: 'refused';
  /** Cause and remedy. */
  readonly reason: string;
  /** Set when it is the machine that lacks something. */
  readonly problem?: Problem;
  /** The checks that need no credentials are still worth running. */
  readonly inspect?: boolean;
}

export function refusal(reason: string, more: Pick<Refusal, 'problem' | 'inspect'> = {}): Refusal {
  return { status: 'refused', reason, ...more };
}

/** Thrown to end a run that must not be made, or would prove nothing. */
export class Refused extends Error {
  readonly refusal: Refusal;

  constructor(reason: string, more: Pick<Refusal, 'problem'> = {}) {
    super(reason);
    this.refusal = refusal(reason, more);
  }
}

export interface Planned {
  readonly status: 'planned';
  readonly plan: Plan;
  /** Such as `OpenTofu 1.11.5`. */
  readonly engine: string;
  /** Removes the credentials that the plan ran with from a text. */
  redact(text: string): string;
  /** The plan finished, and then a policy or a run task failed. */
  readonly failsPolicy?: boolean;
  /** Some input came from a dependency's `mock_outputs`, or that could not be ruled out. */
  readonly restsOnMocks?: boolean;
  /** What the backend left out of this plan, so that agreeing with another proves less. */
  readonly hides?: 'sensitive-values' | 'checks';
}

/** What can be learnt with no credentials, backend or state, once `validate` has passed. */
export interface ValidatedRoot {
  readonly status: 'valid';
  readonly engine: string;
  /** Of the resource types asked for. Null when the engine could not print them. */
  readonly schemas: Schemas | null;
  /** Every name that the root's configuration holds. */
  readonly words: ReadonlySet<string>;
  /** `none`: the root has no test file that mocks every provider and only plans. */
  readonly tests: 'none' | 'passed' | PlanFailure;
}

export interface LintIssue extends Location {
  readonly rule: string;
  /** Redacted. It is someone else's text. */
  readonly message: string;
}

export type LintResult =
  | { readonly status: 'linted'; readonly issues: readonly LintIssue[] }
  | { readonly status: 'failed'; readonly error: string };

/** No call takes a lock, changes state or registers a namespace. Calls beyond the planner's cap wait their turn. */
export interface Planner {
  plan(request: PlanRequest): Promise<Planned | PlanFailure | Refusal>;
  inspect(request: PlanRequest, types: readonly string[]): Promise<ValidatedRoot | PlanFailure | Refusal>;
  /** Runs the repository's tflint. Null when it has no config for one, or there is none to run. */
  lint?(request: PlanRequest): Promise<LintResult | Refusal | null>;
}
