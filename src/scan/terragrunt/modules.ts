// Terragrunt plans its source with the unit's own files copied over it, and the generated ones added.
import { posix } from 'node:path';
import { isOverrideFile } from '../../terraform/file-names.ts';
import { blocksOf } from '../../terraform/hcl/syntax.ts';
import type { LockFile } from '../../terraform/lock.ts';
import { readModule } from '../../terraform/module/module.ts';
import { dirPatterns } from '../../terraform/module/source-patterns.ts';
import {
  callId,
  type RemoteCall,
  type SourceFile,
  type TerraformModule,
  withoutCredentials,
} from '../../terraform/module/types.ts';
import { concatMap, groupBy, type NonEmpty } from '../../util/collections.ts';
import { fetchModule, type GraphNode, type GraphStart, MISSING } from '../module-graph.ts';
import type { ModuleReader, ReadFiles } from '../module-reader.ts';
import type { UnjudgedValue, UnreadModule } from '../root.ts';
import { type Branch, holdsOnlyBackend } from './branch.ts';
import { toRemoteCall } from './remote-call.ts';
import type { Unit } from './unit.ts';

const NO_FILES: ReadFiles = { files: [], problems: [] };
const NOT_FETCHED = {
  reason: 'it is a remote Terragrunt source',
  remedy: '`scan` stays offline. `upgrade --dry-run` and the App fetch it.',
};

export interface CodeStart extends Pick<GraphStart, 'dir' | 'engine' | 'fetcher' | 'moduleVersions'> {
  readonly lock: LockFile | null;
}

export interface UnitCode {
  /** The unit's own code comes first. The code of a remote source is a second node, which gets the same variables. */
  readonly tops: NonEmpty<GraphNode>;
  readonly calls: readonly RemoteCall[];
  readonly unread: readonly UnreadModule[];
  /** Generated blocks that only a run can give, and that cannot change a version. */
  readonly opaque: readonly UnreadModule[];
  readonly unjudged: readonly UnjudgedValue[];
  /** What was not read may hold its `required_providers`. */
  readonly mayGainRequirements: boolean;
}

export async function readUnitCode(
  unit: Unit,
  branch: Branch,
  start: CodeStart,
  reader: ModuleReader,
): Promise<UnitCode> {
  const { tops, calls, unread } = await readUnitModules(unit, branch, start, reader);
  const isEmpty = tops.every(({ module }) => module.resources.length + module.calls.length === 0);
  if (branch.hook && isEmpty && unread.length === 0) unread.push(branch.hook);
  const judged = judgeOpaqueText(branch, tops, start.lock);
  const mayGainRequirements =
    unread.length > 0 || (branch.opaque.some(({ isSettings }) => !isSettings) && !hasRequirements(tops));
  const { blocks: opaque, unjudged } = judged;
  return { tops, calls, unread: [...unread, ...judged.unread], opaque, unjudged, mayGainRequirements };
}

async function readUnitModules(
  unit: Unit,
  branch: Branch,
  start: CodeStart,
  reader: ModuleReader,
): Promise<{ tops: NonEmpty<GraphNode>; unread: UnreadModule[]; calls: RemoteCall[] }> {
  const { dir, engine, fetcher, moduleVersions } = start;
  const { source, sourceDir: base } = branch;
  const call = source && !source.local ? toRemoteCall(source) : null;
  const fetched = call && fetcher && (await fetchModule(call, moduleVersions?.get(callId(call)), start, reader));
  const remote = fetched && 'reader' in fetched ? fetched : null;
  const theirs = remote ? await remote.reader.filesOf(remote.dir, engine) : NO_FILES;
  const dirs = [...new Set([base, unit.filesDir])].filter((each) => each !== null);
  const layers = await Promise.all(dirs.map((each) => reader.filesOf(each, engine)));
  const byName = new Map<string, readonly SourceFile[]>();
  for (const file of concatMap([theirs, ...layers], ({ files }) => files)) byName.set(file.name, [file]);
  for (const [name, files] of groupBy(branch.generated, (file) => file.name))
    if (files[0].overwrites || !byName.has(name)) byName.set(name, files);
  // One that holds only a backend stays, since it tells the kind of that.
  const { backendFile = '' } = branch;
  if (!byName.get(backendFile)?.every(({ syntax }) => syntax.blocks.every(holdsOnlyBackend)))
    byName.delete(backendFile);
  const problems = concatMap(layers, (layer) => layer.problems);
  const module = readModule(
    base ?? unit.filesDir ?? dir,
    concatMap([...byName.values()], (files) => files),
    problems,
  );
  const own: GraphNode = { module, reader, key: '', via: null, prefix: '', callers: [] };
  const unread = [...branch.unread];
  const calls = call ? [remote?.via ?? { ...call, version: null }] : [];
  if (remote) {
    const paths = new Set(theirs.files.filter((file) => module.sources.includes(file)).map(({ path }) => path));
    const part = selectFiles(module, (file) => paths.has(file));
    const inPackage = { ...part, dir: remote.dir, problems: [...theirs.problems, ...part.problems] };
    const other: GraphNode = {
      ...own,
      module: inPackage,
      reader: remote.reader,
      via: remote.via,
      prefix: 'source/',
      readInputs: async () => (await unit.variables()).inputs,
      possibleInputs: async () => (await unit.possibleVariables()).map(({ inputs }) => inputs),
    };
    return { tops: [{ ...own, module: selectFiles(module, (file) => !paths.has(file)) }, other], unread, calls };
  }
  if (!source || (base !== null && module.sources.length + problems.length > 0)) return { tops: [own], unread, calls };

  const { file, line, address, local } = source;
  const missing = local ? address : undefined;
  // A unit in a catalog is copied elsewhere, and its path starts from there.
  const mayCall = dirPatterns(local && base === null ? [posix.relative(dir, address)] : [], null, true);
  const why = fetched && 'reason' in fetched ? fetched : local ? { reason: MISSING } : NOT_FETCHED;
  unread.push({ kind: 'source', file, line, source: withoutCredentials(address), mayCall, missing, ...why });
  return { tops: [own], unread, calls };
}

function selectFiles(module: TerraformModule, isKept: (file: string) => boolean): TerraformModule {
  const keep = <T extends { readonly file: string | null }>(all: readonly T[]): T[] =>
    all.filter(({ file }) => isKept(file ?? ''));
  const { requirements, providerBlocks, resources, calls, problems, sources } = module;
  return {
    ...module,
    ...{ requirements: keep(requirements), providerBlocks: keep(providerBlocks), resources: keep(resources) },
    ...{ calls: keep(calls), problems: keep(problems), sources: sources.filter(({ path }) => isKept(path)) },
  };
}

/**
 * Text that only a run can give may hold anything, but with a lock the versions in use are known. It is taken to
 * require nothing where the lock records nothing, or another file has the one `required_providers` that a module may have.
 */
function judgeOpaqueText(
  { opaque }: Branch,
  tops: readonly GraphNode[],
  lock: LockFile | null,
): { unread: UnreadModule[]; unjudged: UnjudgedValue[]; blocks: UnreadModule[] } {
  const entries = lock?.entries ?? [];
  const isRuledOut = (name: string): boolean =>
    entries.length > 0 &&
    (entries.every(({ constraints }) => !constraints) || (hasRequirements(tops) && !isOverrideFile(name)));
  const harmless = opaque.filter(({ name, isSettings }) => isSettings || isRuledOut(name));
  return {
    blocks: harmless.flatMap(({ isSettings, unread }) => (isSettings ? [] : unread)),
    unread: opaque.filter((each) => !harmless.includes(each)).map(({ unread }) => unread),
    unjudged: harmless.map(({ unread: { file, line, source } }) => ({
      ...{ file, line, address: source, path: 'contents' },
      product: 'code that only a run of Terragrunt gives',
    })),
  };
}

function hasRequirements(tops: readonly GraphNode[]): boolean {
  return tops
    .flatMap(({ module }) => module.sources.filter(({ name }) => !isOverrideFile(name)))
    .flatMap(({ syntax }) => blocksOf(syntax, 'terraform'))
    .some((block) => blocksOf(block, 'required_providers').length > 0);
}
