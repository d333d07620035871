import { posix } from 'node:path';
import { satisfies } from '../terraform/constraint.ts';
import { inDirectory } from '../terraform/file-names.ts';
import { evaluate, type Scope } from '../terraform/hcl/evaluate.ts';
import { stringOf } from '../terraform/hcl/syntax.ts';
import type { Value } from '../terraform/hcl/value.ts';
import {
  type ManifestEntry,
  MODULE_MANIFEST,
  readInstalledModules,
  satisfiesCall,
} from '../terraform/module/installed-modules.ts';
import { withRef } from '../terraform/module/module-address.ts';
import { dirPatterns, possibleTexts } from '../terraform/module/source-patterns.ts';
import {
  callId,
  isLocalSource,
  type ModuleCall,
  type RemoteCall,
  type TerraformModule,
  withoutCredentials,
} from '../terraform/module/types.ts';
import type { Engine } from '../terraform/provider.ts';
import type { ModuleFetcher } from '../terraform/registry/types.ts';
import { isOutage, problemOf } from '../util/problem.ts';
import type { ModuleReader } from './module-reader.ts';
import type { UnreadModule } from './root.ts';
import { Scopes } from './scopes.ts';
import type { RootVariables } from './variables.ts';

/** A module as one root uses it. One that is called twice is still one node, so diamonds and cycles stay small. */
export interface GraphNode {
  readonly module: TerraformModule;
  readonly reader: ModuleReader;
  /** The names of the first calls that lead to it. */
  readonly key: string;
  readonly via: RemoteCall | null;
  /** What stands before its paths in output, when it was fetched from outside the boundary. */
  readonly prefix: string;
  /** For a unit's remote source, which no call leads to: its variables, as a map. */
  readonly readInputs?: () => Promise<Value>;
  /** The same for each way that the unit's conditions can go, with the place of each value. */
  readonly possibleInputs?: () => Promise<Value[]>;
  readonly callers: { readonly node: GraphNode; readonly call: ModuleCall }[];
}

export interface GraphStart {
  readonly dir: string;
  readonly engine: Engine;
  readonly node: GraphNode;
  /** The code of a unit's remote source, which is part of the same module as `node`. */
  readonly source?: GraphNode;
  readonly terragrunt: boolean;
  readonly isStack: boolean;
  /** The unit's own directory, whose subdirectories Terragrunt copies over its source. */
  readonly overlay?: string | null;
  readonly variables: RootVariables;
  readonly fetcher: ModuleFetcher | undefined;
  /** Releases, or git refs, to read in place of what some calls ask for, by `callId`. */
  readonly moduleVersions?: ReadonlyMap<string, string>;
}

export interface ModuleGraph {
  /** The root's own module comes first. */
  readonly nodes: readonly GraphNode[];
  readonly unread: readonly UnreadModule[];
  readonly remoteCalls: readonly RemoteCall[];
}

export const NO_GRAPH: ModuleGraph = { nodes: [], unread: [], remoteCalls: [] };

export const MISSING = 'it is missing, or outside the repository';
const MAX_REMOTE_MODULES = 500;

type Found = Pick<GraphNode, 'reader' | 'prefix' | 'via'> & { readonly dir: string };

/** Why a call was not followed. */
type NotFound = Pick<UnreadModule, 'reason' | 'missing' | 'outage'> & Partial<Pick<UnreadModule, 'mayCall'>>;

export async function walkModules(start: GraphStart, home: ModuleReader): Promise<ModuleGraph> {
  const tops = start.source ? [start.node, start.source] : [start.node];
  const nodes = new Map(tops.map((node) => [node.module, node]));
  const unread: UnreadModule[] = [];
  const computed: { caller: GraphNode; call: ModuleCall }[] = [];
  let installed: ManifestEntry[] | undefined;
  const ownCalls: RemoteCall[] = [];
  let remoteCalls = 0;

  async function find(caller: GraphNode, call: ModuleCall, source: string, key: string): Promise<Found | NotFound> {
    if (isLocalSource(source)) {
      const copied = tops.includes(caller) ? findCopied(home, start.overlay, source) : null;
      if (copied !== null) return { reader: home, prefix: '', via: null, dir: copied };
      const from = caller === start.node && start.source ? start.source : caller;
      const dir = from.reader.resolve(from.module.dir, source, call.keyword === 'stack');
      if (dir !== null) return { reader: from.reader, prefix: from.prefix, via: from.via, dir };
      if (caller.via) return { reason: MISSING };
      // Terragrunt runs a unit's files in a copy of its source, so their paths may start elsewhere.
      const mayCall = start.terragrunt ? dirPatterns([source], null, false) : [];
      return { reason: MISSING, missing: posix.join(caller.module.dir, source.replaceAll('\\', '/')), mayCall };
    }
    if (isPathWithoutDot(caller, source)) return { reason: `a local source must start with ./, as in "./${source}"` };
    if (call.keyword === 'stack') return { reason: 'it is a remote Stack, which tfsunset does not fetch' };
    if (start.isStack && !start.fetcher)
      return { reason: "it is remote, and a Stack's modules are fetched only for an upgrade" };
    if (++remoteCalls > MAX_REMOTE_MODULES) return { reason: `the limit is ${MAX_REMOTE_MODULES} remote calls a root` };
    const remote = toRemoteCall(call, source);
    const forced = caller.via ? undefined : start.moduleVersions?.get(callId(call));
    installed ??= readInstalledModules(home.repoFiles.peek(inDirectory(start.dir, MODULE_MANIFEST)) ?? '');
    // Where `init` replaces a module, it replaces all that the module calls.
    const isFresh = forced !== undefined || caller.reader !== home;
    const record = isFresh
      ? undefined
      : installed.find((module) => module.key === key && satisfiesCall(module, remote));
    const dir = record && home.resolve(start.dir, record.dir);
    if (record && dir)
      return { reader: home, prefix: '', dir, via: caller.via ?? { ...remote, version: record.version } };
    if (call.pinnedByExpression) return { reason: 'its version is an expression, and it is not installed' };
    const found = await fetchModule(remote, forced, start, home);
    return 'reason' in found ? found : { ...found, prefix: `module.${key}/`, via: caller.via ?? found.via };
  }

  for (const caller of nodes.values()) {
    let scope: Scope | undefined;
    for (const call of caller.module.calls) {
      let source: Value = stringOf(call.source);
      if (source === undefined) {
        scope ??= await new Scopes(start.variables).of(caller);
        source = evaluate(call.source, scope);
        computed.push({ caller, call });
      }
      if (typeof source !== 'string') continue;
      const key = keyOf(caller, call);
      const found = await find(caller, call, source, key);
      if (!caller.via && !isLocalSource(source))
        ownCalls.push(('via' in found && found.via) || { ...toRemoteCall(call, source), version: null });
      if ('reason' in found) {
        const { file, line } = caller.via ?? call;
        unread.push({ kind: 'module', file, line, source: withoutCredentials(source), mayCall: [], ...found });
        continue;
      }
      const { reader, prefix, via } = found;
      const module = await (call.keyword === 'stack'
        ? reader.stack(found.dir)
        : reader.module(found.dir, start.engine));
      const node = nodes.get(module) ?? { module, reader, prefix, via, key, callers: [] };
      if (!tops.includes(node)) node.callers.push({ node: caller, call });
      nodes.set(module, node);
    }
  }
  if (computed.length > 0) unread.push(...(await unsettledCalls(computed, start)));
  return { nodes: [...nodes.values()], unread, remoteCalls: ownCalls };
}

function toRemoteCall(
  { file, line, name, constraint, sourceAt, pinnedByExpression }: ModuleCall,
  source: string,
): Omit<RemoteCall, 'version'> {
  return {
    file,
    line,
    name,
    source,
    constraint,
    ...(sourceAt && { sourceAt }),
    ...(pinnedByExpression && { pinnedByExpression }),
  };
}

/** The module that a local source means, if that is in a subdirectory of a Terragrunt unit. */
export function findCopied(reader: ModuleReader, overlay: string | null | undefined, source: string): string | null {
  const dir = typeof overlay === 'string' && !source.includes('..') ? reader.resolve(overlay, source) : null;
  return dir === overlay ? null : dir;
}

function keyOf(caller: GraphNode, call: ModuleCall): string {
  return caller.key ? `${caller.key}.${call.name}` : call.name;
}

/** The calls whose source has no one value, now that every caller is known and other variable files count. */
async function unsettledCalls(
  calls: readonly { caller: GraphNode; call: ModuleCall }[],
  { variables, terragrunt }: GraphStart,
): Promise<UnreadModule[]> {
  const scopes = new Scopes(variables, await variables.others());
  const unread: UnreadModule[] = [];
  for (const { caller, call } of calls) {
    const scope = await scopes.of(caller);
    if (typeof evaluate(call.source, scope) === 'string') continue;
    const { locals } = await caller.reader.valuesOf(caller.module);
    const sources = caller.via ? [] : possibleTexts(call.source, { scope, locals });
    const mayCall = dirPatterns(sources, terragrunt ? null : caller.module.dir, false);
    const { file, line } = caller.via ?? call;
    const source = `module.${keyOf(caller, call)}`;
    unread.push({ kind: 'module', file, line, source, reason: 'its source is an expression', mayCall });
  }
  return unread;
}

/** Three names would be a registry address, whatever directory shares them. */
function isPathWithoutDot({ reader, module }: GraphNode, source: string): boolean {
  return /^[\w-]+(\/[\w-]+)?$/.test(source) && reader.resolve(module.dir, source) !== null;
}

/** Fetches the release that `init` would choose. */
export async function fetchModule(
  call: Omit<RemoteCall, 'version'>,
  forced: string | undefined,
  { engine, fetcher }: Pick<GraphStart, 'engine' | 'fetcher'>,
  home: ModuleReader,
): Promise<Omit<Found, 'prefix'> | NotFound> {
  if (!fetcher) return { reason: 'it is remote, and not installed' };
  try {
    const versions = await fetcher.versions(call.source, engine);
    const version =
      versions && (forced ?? versions.findLast((v) => satisfies(call.constraint?.terms ?? [], v)) ?? null);
    const source = forced && !versions ? withRef(call.source, forced) : call.source;
    if (versions !== null && version === null)
      return { reason: 'its registry has no release that the constraint admits' };
    const { packageRoot, subdir } = await fetcher.fetch(source, version, engine);
    const reader = home.forPackage(packageRoot);
    const dir = reader.resolve('.', subdir);
    return dir === null ? { reason: 'it holds no Terraform files' } : { reader, dir, via: { ...call, version } };
  } catch (error) {
    const failure = problemOf(error);
    return { reason: failure.message, outage: isOutage(failure) ? failure : undefined };
  }
}
