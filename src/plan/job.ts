import type { PlanSettings, PlanTarget } from '../config/settings.ts';
import type { RepoFiles } from '../terraform/files/repo-files.ts';
import type { Engine, ProviderAddress } from '../terraform/provider.ts';
import { groupBy } from '../util/collections.ts';
import { applySplices, type FileEdit, type Splice } from '../util/edit.ts';
import type { ExpectedModule } from './module-releases.ts';
import type { PlanRequest } from './planner.ts';

/** A checkout of the base. */
export interface PlanFiles extends Pick<RepoFiles, 'root' | 'read' | 'peek' | 'syntax'> {
  /** The upgraded side, when that is a tree of its own and not the base with edits. */
  readonly upgraded?: Pick<RepoFiles, 'root' | 'peek'>;
}

export function bothTrees(base: RepoFiles, head: RepoFiles): PlanFiles {
  const [read, peek] = [base.read.bind(base), base.peek.bind(base)];
  return { root: base.root, read, peek, syntax: base.syntax.bind(base), upgraded: head };
}

function common(job: PlanJob, checkout: PlanFiles): Omit<PlanRequest, 'overlay' | 'pins'> {
  const { dir, files, engine, requiredVersions, backend, terragrunt, copiedLock, stackFiles, target } = job;
  const unit = { terragrunt, copiedLock, stackFiles };
  return { boundary: checkout.root, dir, files, engine, requiredVersions, backend, target, ...unit };
}

/** Without the files that a command adds, which the base must not have even as empty ones. */
function editsOfBase({ edits }: PlanJob, checkout: PlanFiles): FileEdit[] {
  return edits.filter(({ path, before }) => before !== '' || checkout.peek(path) !== null);
}

/** It spells out the text of the edited files, so it holds whether or not the edits have been written. */
export function baselineRequest(job: PlanJob, checkout: PlanFiles): PlanRequest {
  return {
    ...common(job, checkout),
    engineRelease: job.engineMove?.from,
    overlay: editsOfBase(job, checkout).map(({ path, before }) => ({ path, text: before })),
    pins: job.upgrades.map(({ address, from }) => ({ address, version: from, overrulesLock: true })),
  };
}

export function upgradedRequest(job: PlanJob, checkout: PlanFiles): PlanRequest {
  return {
    ...common(job, checkout),
    boundary: checkout.upgraded?.root ?? checkout.root,
    engineRelease: job.engineMove?.to,
    overlay: job.edits.map(({ path, after }) => ({ path, text: after })),
    pins: job.upgrades.map(({ address, to }) => ({ address, version: to, overrulesLock: false })),
    modules: job.modules,
  };
}

/** The base on the lowest releases that still work, or null when there are none short of the upgrade. */
export function lowestWorkingRequest(job: PlanJob, checkout: PlanFiles): PlanRequest | null {
  if (!job.upgrades.some(({ lowestWorking }) => lowestWorking)) return null;
  const texts = new Map(editsOfBase(job, checkout).map(({ path, before }) => [path, before]));
  const loosened = job.upgrades.flatMap(({ loosen }) => loosen);
  for (const [file, splices] of groupBy(loosened, ({ file }) => file)) {
    texts.set(file, applySplices(texts.get(file) ?? checkout.read(file) ?? '', splices));
  }
  return {
    ...common(job, checkout),
    engineRelease: job.engineMove?.from,
    overlay: [...texts].map(([path, text]) => ({ path, text })),
    pins: job.upgrades.map(({ address, from, lowestWorking }) => ({
      address,
      version: lowestWorking ?? from,
      overrulesLock: true,
    })),
  };
}

export interface JobUpgrade {
  readonly provider: string;
  readonly address: ProviderAddress;
  readonly from: string;
  readonly to: string;
  /** Whether a lock or an exact constraint holds the root at `to`. */
  readonly locked: boolean;
  /** The lowest release that still works, when a retired API breaks `from` and that is not `to` itself. */
  readonly lowestWorking: string | null;
  /** The edits that make the base's constraints allow it. */
  readonly loosen: readonly (Splice & { readonly file: string })[];
}

/** The constraints on the engine of each plan. Where the release is known, that is all they hold. */
export interface EngineMove {
  readonly from: readonly string[];
  readonly to: readonly string[];
  /** No file names these very releases, so a CI that reads the files may run others of the same minors. */
  readonly anyPatch: boolean;
}

/** Something known about one resource type, which may explain a change to it. */
export type Hint = { readonly type: string; readonly text: string } & (
  | { readonly kind: 'changed-default'; readonly attribute: string }
  | { readonly kind: 'release-note'; readonly version: string; readonly mentions: readonly string[] }
);

/** `text` is the provider's own, so any word of it may be the name of an attribute. */
export function releaseNoteHint(type: string, version: string, text: string): Hint {
  return { kind: 'release-note', type, version, text, mentions: text.match(/\w+/g) ?? [] };
}

/** All that it takes to gather the evidence for one root and target, given a checkout of the base. Plain JSON. */
export interface PlanJob {
  readonly dir: string;
  readonly target: PlanTarget;
  readonly engine: Engine;
  readonly requiredVersions: readonly string[];
  readonly engineMove?: EngineMove;
  readonly backend: string | null;
  readonly declaresResources: boolean;
  readonly files: readonly string[];
  /** The edits of the proposal that this root can see. */
  readonly edits: readonly FileEdit[];
  readonly upgrades: readonly JobUpgrade[];
  /** Left out when no module moves. */
  readonly modules?: readonly ExpectedModule[];
  /** The types of the upgraded providers that it uses, with `data.` before that of a data source. */
  readonly types: readonly string[];
  readonly showValues: boolean;
  readonly hints: readonly Hint[];
  /** Whether our data on changed defaults covers this upgrade. */
  readonly knowsDefaults: boolean;
  readonly registers: readonly string[];
  /** `plan.runner`, as configured. `runnerFor` resolves `auto`. */
  readonly runner: PlanSettings['runner'];
  readonly terragrunt: boolean;
  /** A Terraform Stack. It is never queued, so this is not stored. */
  readonly isStack?: true;
  /** The lock that Terragrunt copies in, for a unit whose directory has none. */
  readonly copiedLock?: string;
  /** For a unit that a stack generates: that `terragrunt.stack.hcl`, and then the other files that make the unit. */
  readonly stackFiles?: readonly string[];
  /** A retirement is known to break the plan of the base. */
  readonly baselineFails: boolean;
  /** A remote module has an Azure provider block, which only a backend that runs `init` can stop from registering. */
  readonly mayRegister: boolean;
}
