import { withoutCredentials } from '../terraform/module/types.ts';
import { concatMap, type NonEmpty, sortedUnique } from '../util/collections.ts';
import type { Inspection } from './check.ts';
import type { TerraformDirectory } from './directories.ts';
import { type FoundPins, type PinFinder, pinnedReleases } from './engine-pins.ts';
import type { Generators } from './generators.ts';
import { type GraphNode, type GraphStart, type ModuleGraph, NO_GRAPH, walkModules } from './module-graph.ts';
import type { ModuleReader } from './module-reader.ts';
import type { OutageFinder } from './outages.ts';
import { providersOf, providerUses, seenFrom, type UseContext } from './provider-uses.ts';
import type { RootReadings, RootToRead } from './readings.ts';
import type { RootModule, UnreadModule } from './root.ts';
import { usesHcp } from './root.ts';
import { Instances, Scopes } from './scopes.ts';
import { stackVariables } from './stacks/deployments.ts';
import type { Branch } from './terragrunt/branch.ts';
import type { UnitCode } from './terragrunt/modules.ts';
import type { Unit } from './terragrunt/unit.ts';
import type { OtherValues, RootVariables, UnitVariables } from './variables.ts';
import { NO_UNIT, rootVariables, withUnknownValues } from './variables.ts';

export interface ResolvedDirectory extends Pick<Inspection, 'nodes' | 'scopes' | 'instances' | 'knownCalls'> {
  /** With no findings yet. */
  readonly root: RootModule;
  /** For a Terragrunt unit whose code depends on a condition: each way that it can go, to be checked by itself. */
  readonly branches?: readonly ResolvedDirectory[];
}

export interface Resolver extends Pick<GraphStart, 'fetcher'>, UseContext {
  readonly reader: ModuleReader;
  readonly generators: Generators;
  readonly outages: OutageFinder;
  readBlocks(root: RootToRead): Promise<RootReadings>;
  otherVariables(dir: string): Promise<OtherValues[]>;
  /** Those and more, since it takes proof to call a block unused. */
  possibleVariables(dir: string): Promise<OtherValues[]>;
  walkTests(start: GraphStart): Promise<ModuleGraph>;
  readonly findPins: PinFinder;
  mayBeUnitSource(directory: TerraformDirectory): boolean;
}

/** Joins a root with the modules that it calls. Any other directory stands alone, and its lock file is ignored. */
export async function resolveDirectory(
  directory: TerraformDirectory,
  resolver: Resolver,
  moduleVersions?: GraphStart['moduleVersions'],
): Promise<ResolvedDirectory> {
  const ways = (directory.role === 'root' && directory.unit?.branches) || [null];
  const branches: ResolvedDirectory[] = [];
  for (const way of ways) branches.push(await resolveBranch(directory, way, resolver, moduleVersions));
  const first = branches[0] as ResolvedDirectory;
  if (branches.length === 1) return first;
  const { joinRoots } = await import('./terragrunt/join-roots.ts');
  const root = joinRoots(branches.map((each) => each.root) as NonEmpty<RootModule>);
  return { ...first, root, branches, nodes: branches.flatMap(({ nodes }) => nodes) };
}

async function resolveBranch(
  directory: TerraformDirectory,
  branch: Branch | null,
  resolver: Resolver,
  moduleVersions: GraphStart['moduleVersions'],
): Promise<ResolvedDirectory> {
  const { dir, engine, isStack } = directory;
  const { reader, fetcher } = resolver;
  const isRoot = directory.role === 'root';
  const unit = isRoot ? directory.unit : null;
  const lock = isRoot ? directory.lock : null;
  const code = unit && branch && (await unit.readCode(branch, { dir, engine, fetcher, moduleVersions, lock }));
  const node = code?.tops[0] ?? { module: directory.module, reader, key: '', via: null, prefix: '', callers: [] };
  const given = unit?.variables ?? (async (): Promise<UnitVariables> => NO_UNIT);
  const overlay = unit?.filesDir;
  const variables = isStack
    ? stackVariables(reader, dir)
    : rootVariables(reader, [node.module.dir, overlay ?? dir], given, () => resolver.otherVariables(dir));
  const [source, terragrunt] = [code?.tops[1], unit !== null];
  const start = { node, source, overlay, terragrunt, isStack, variables, dir, engine, fetcher, moduleVersions };
  // A library's calls are followed only to try other releases of them.
  const graph = isRoot || moduleVersions ? await walkModules(start, reader) : { ...NO_GRAPH, nodes: [node] };
  const tests = isRoot ? await resolver.walkTests(start) : NO_GRAPH;
  const { nodes } = graph;

  const scopes = new Scopes(variables);
  const possibleVariables = async (): Promise<OtherValues[]> =>
    isRoot && !isStack ? resolver.possibleVariables(dir) : [];
  const instances = new Instances(async () =>
    // A module's callers set its variables, and so does an HCP Terraform workspace.
    isRoot && !usesHcp(node.module.backend)
      ? new Scopes(variables, await possibleVariables())
      : new Scopes(withUnknownValues(variables)),
  );
  const readings = await resolver.readBlocks({
    dir,
    nodes,
    unit,
    unitSource: branch?.source ?? null,
    isRoot,
    variables: directory.role === 'module' ? null : { loaded: variables.loaded, others: possibleVariables },
  });
  const knownCalls = readings.calls.map((call) => ({
    ...call,
    leadDays: resolver.leadDays(dir, call.module.provider),
  }));
  const requiredVersions = listRequiredVersions(nodes, unit);
  const mayGainRequirements = code ? code.mayGainRequirements : resolver.mayBeUnitSource(directory);
  const providers = await providerUses(
    { dir, engine, lock, requiredVersions },
    { nodes, testNodes: tests.nodes, scopes, instances, readings: readings.resources, mayGainRequirements },
    resolver,
  );
  const pinned = await resolver.findPins(dir, engine, directory.assumesEngine);
  const parts = { unit, lock, code, graph, tests, scopes, variables, pinned, requiredVersions, providers };
  return { root: toRoot(directory, parts, resolver), nodes, scopes, instances, knownCalls };
}

function listRequiredVersions(nodes: readonly GraphNode[], unit: Unit | null): string[] {
  const written = concatMap(nodes, ({ module }) => module.requiredVersions);
  if (unit?.engineConstraints.length === 1) written.push(...unit.engineConstraints.map(({ value }) => value));
  return sortedUnique(written);
}

/** All that was read of one directory. Only a root has a unit, a lock and tests. */
interface RootParts extends Pick<RootModule, 'lock' | 'requiredVersions' | 'providers'> {
  readonly unit: Unit | null;
  readonly code: UnitCode | null;
  readonly graph: ModuleGraph;
  readonly tests: ModuleGraph;
  readonly scopes: Scopes;
  readonly variables: RootVariables;
  readonly pinned: FoundPins;
}

function toRoot(directory: TerraformDirectory, parts: RootParts, { generators, outages }: Resolver): RootModule {
  const { dir, engine, isStack } = directory;
  const { unit, code, graph, tests, pinned } = parts;
  const { nodes } = graph;
  const isRoot = directory.role === 'root';
  const local = nodes.filter(({ via }) => via === null);
  const sources = concatMap(local, ({ module }) => module.sources);
  const faults = concatMap(local, ({ module }) => module.problems).concat(
    isRoot ? directory.lockProblems : [],
    unit?.problems ?? [],
    parts.scopes.problems,
  );
  const unreadModules = (code?.unread ?? []).concat(
    generators.findMissing(dir),
    graph.unread,
    concatMap(nodes, faultyRemote),
    tests.unread,
  );
  const problems = outages(unreadModules, faults)
    .concat(faults)
    .map((each) => ({ ...each, dir }));
  const testSources = concatMap(tests.nodes, ({ module, via }) => (via ? [] : module.sources));
  return {
    dir,
    engine,
    status:
      problems.length > 0 ? 'unreadable' : unreadModules.length > 0 || code?.opaque.length ? 'partial' : 'complete',
    terragrunt: unit !== null,
    unitFiles: unit?.filesRead ?? [],
    opaqueCode: code?.opaque ?? [],
    unknownEngineConstraint: unit?.unknownConstraint,
    unitStack: unit?.stack ?? null,
    isStack,
    backend: nodes[0]?.module.backend ?? null,
    files: sortedUnique(sources.map(({ path }) => path)),
    generated: generators.findGenerated(sources.concat(testSources), pinned.pins, unit?.filesRead ?? []),
    remoteCalls: code ? code.calls.concat(graph.remoteCalls) : graph.remoteCalls,
    testCalls: tests.remoteCalls,
    testProviders: tests.nodes.length > 1 ? providersOf(tests.nodes.slice(1)) : [],
    unreadModules,
    problems,
    skippedFiles: isRoot ? [...parts.variables.skipped.values(), ...pinned.problems] : [],
    unknownSyntax: concatMap(
      sources,
      ({ path, syntax }) => syntax.unknownSyntax?.map((line) => ({ file: path, line })) ?? [],
    ),
    lock: parts.lock,
    requiredVersions: parts.requiredVersions,
    engineConstraints: concatMap(nodes.concat(tests.nodes), (node) =>
      node.module.engineConstraints.map((constraint) => seenFrom(node, constraint)),
    ).concat((unit?.engineConstraints ?? []).map((each) => ({ ...each, via: null }))),
    versionPins: pinned.pins,
    pinnedEngine: pinnedReleases(pinned.pins.filter((pin) => pin.engine === engine))[0] ?? null,
    declaresResources: nodes.some(({ module }) => module.resources.some(({ mode }) => mode === 'resource')),
    providers: parts.providers,
    findings: [],
    unjudged: code?.unjudged ?? [],
  };
}

/** A fault in someone else's module is nothing that the user can fix, so it leaves the root partial. */
function faultyRemote({ module, via }: GraphNode): UnreadModule[] {
  const [fault] = module.problems;
  if (!via || !fault) return [];
  const source = withoutCredentials(via.source);
  const reason = `its ${fault.file} cannot be read: ${fault.message}`;
  return [{ kind: 'module', file: via.file, line: via.line, source, reason, mayCall: [] }];
}
