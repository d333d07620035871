import type { Catalog } from '../catalog/types.ts';
import { withoutCredentials } from '../terraform/module/types.ts';
import { type NonEmpty, sortedUnique } from '../util/collections.ts';
import type { Inspection } from './check.ts';
import type { TerraformDirectory } from './directories.ts';
import { type PinFinder, pinnedReleases } from './engine-pins.ts';
import type { Generators } from './generators.ts';
import { type GraphNode, type GraphStart, type ModuleGraph, walkModules } from './module-graph.ts';
import type { ModuleReader } from './module-reader.ts';
import type { OutageFinder } from './outages.ts';
import { providersOf, providerUses } from './provider-uses.ts';
import type { RootReadings, RootToRead } from './readings.ts';
import type { RootModule, UnreadModule } from './root.ts';
import { usesHcp } from './root.ts';
import { Instances, Scopes } from './scopes.ts';
import { stackVariables } from './stacks/deployments.ts';
import type { Branch } from './terragrunt/branch.ts';
import type { OtherValues, UnitVariables } from './variables.ts';
import { NO_UNIT, rootVariables, withUnknownValues } from './variables.ts';

export interface ResolvedDirectory extends Pick<Inspection, 'nodes' | 'scopes' | 'instances' | 'knownCalls'> {
  /** With no findings yet. */
  readonly root: RootModule;
  /** For a Terragrunt unit whose code depends on a condition: each way that it can go, to be checked by itself. */
  readonly branches?: readonly ResolvedDirectory[];
}

export interface Resolver extends Pick<GraphStart, 'fetcher'> {
  readonly reader: ModuleReader;
  readonly catalog: Catalog;
  readonly today: string;
  readonly generators: Generators;
  readonly outages: OutageFinder;
  readBlocks(root: RootToRead): Promise<RootReadings>;
  leadDays(dir: string, provider: string): number;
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
  const [first, ...others] = branches as NonEmpty<ResolvedDirectory>;
  if (others.length === 0) return first;
  const { joinRoots } = await import('./terragrunt/join-roots.ts');
  const root = joinRoots([first.root, ...others.map((each) => each.root)]);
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
  const place = { dir, engine, fetcher, moduleVersions };
  const alone: GraphNode = { module: directory.module, reader, key: '', via: null, prefix: '', callers: [] };
  const first = unit && branch ? await unit.readCode(branch, { ...place, lock }) : null;
  const [node, source] = first?.tops ?? [alone];
  const { backend } = node.module;
  const given = unit?.variables ?? (async (): Promise<UnitVariables> => NO_UNIT);
  const overlay = unit?.filesDir;
  const variables = isStack
    ? stackVariables(reader, dir)
    : rootVariables(reader, [node.module.dir, overlay ?? dir], given, () => resolver.otherVariables(dir));
  const start: GraphStart = { node, source, overlay, terragrunt: unit !== null, isStack, variables, ...place };
  // A library's calls are followed only to try other releases of them.
  const { nodes, unread, remoteCalls } =
    isRoot || moduleVersions ? await walkModules(start, reader) : { nodes: [node], unread: [], remoteCalls: [] };
  const tests = isRoot ? await resolver.walkTests(start) : { nodes: [], unread: [], remoteCalls: [] };

  const scopes = new Scopes(variables);
  const possibleVariables = async (): Promise<OtherValues[]> =>
    isRoot && !isStack ? resolver.possibleVariables(dir) : [];
  const instances = new Instances(async () =>
    // A module's callers set its variables, and so does an HCP Terraform workspace.
    isRoot && !usesHcp(backend)
      ? new Scopes(variables, await possibleVariables())
      : new Scopes(withUnknownValues(variables)),
  );
  const requiredVersions = sortedUnique([
    ...nodes.flatMap(({ module }) => module.requiredVersions),
    ...(unit?.engineConstraints.length === 1 ? unit.engineConstraints.map(({ value }) => value) : []),
  ]);
  const mayGainRequirements = first ? first.mayGainRequirements : resolver.mayBeUnitSource(directory);
  const toRead = { loaded: variables.loaded, others: possibleVariables };
  const readings = await resolver.readBlocks({
    dir,
    nodes,
    unit,
    unitSource: branch?.source ?? null,
    isRoot,
    variables: directory.role === 'module' ? null : toRead,
  });
  const knownCalls = readings.calls.map((call) => ({
    ...call,
    leadDays: resolver.leadDays(dir, call.module.provider),
  }));
  const providers = await providerUses(
    { dir, engine, lock, requiredVersions },
    { nodes, testNodes: tests.nodes, scopes, instances, readings: readings.resources, mayGainRequirements },
    resolver,
  );
  const local = nodes.filter(({ via }) => via === null).map(({ module }) => module);
  const faults = [
    ...local.flatMap((module) => module.problems),
    ...(isRoot ? directory.lockProblems : []),
    ...(unit?.problems ?? []),
    ...scopes.problems,
  ];
  const unreadModules = [
    ...(first?.unread ?? []),
    ...resolver.generators.findMissing(dir),
    ...unread,
    ...nodes.flatMap(faultyRemote),
    ...tests.unread,
  ];
  const problems = [...resolver.outages(unreadModules, faults), ...faults].map((each) => ({ ...each, dir }));
  const sources = local.flatMap((module) => module.sources);
  const engineConstraints = [...nodes, ...tests.nodes].flatMap(({ module, via, prefix }) =>
    module.engineConstraints.map((constraint) => ({ via, ...constraint, file: prefix + constraint.file })),
  );
  const pinned = await resolver.findPins(dir, engine, directory.assumesEngine);
  const root: RootModule = {
    dir,
    engine,
    status:
      problems.length > 0 ? 'unreadable' : unreadModules.length > 0 || first?.opaque.length ? 'partial' : 'complete',
    terragrunt: unit !== null,
    unitFiles: unit?.filesRead ?? [],
    opaqueCode: first?.opaque ?? [],
    unknownEngineConstraint: unit?.unknownConstraint,
    unitStack: unit?.stack ?? null,
    isStack,
    backend,
    files: sortedUnique(sources.map(({ path }) => path)),
    generated: resolver.generators.findGenerated(
      [...sources, ...tests.nodes.flatMap(({ module, via }) => (via ? [] : module.sources))],
      pinned.pins,
      unit?.filesRead ?? [],
    ),
    remoteCalls: [...(first?.calls ?? []), ...remoteCalls],
    testCalls: tests.remoteCalls,
    testProviders: providersOf(tests.nodes.slice(1)),
    unreadModules,
    problems,
    skippedFiles: isRoot ? [...variables.skipped.values(), ...pinned.problems] : [],
    unknownSyntax: sources.flatMap(
      ({ path, syntax }) => syntax.unknownSyntax?.map((line) => ({ file: path, line })) ?? [],
    ),
    lock,
    requiredVersions,
    engineConstraints: [
      ...engineConstraints,
      ...(unit?.engineConstraints ?? []).map((each) => ({ ...each, via: null })),
    ],
    versionPins: pinned.pins,
    pinnedEngine: pinnedReleases(pinned.pins.filter((pin) => pin.engine === engine))[0] ?? null,
    declaresResources: nodes.some(({ module }) => module.resources.some(({ mode }) => mode === 'resource')),
    providers,
    findings: [],
    unjudged: first?.unjudged ?? [],
  };
  return { root, nodes, scopes, instances, knownCalls };
}

/** A fault in someone else's module is nothing that the user can fix, so it leaves the root partial. */
function faultyRemote({ module, via }: GraphNode): UnreadModule[] {
  const [fault] = module.problems;
  if (!via || !fault) return [];
  const source = withoutCredentials(via.source);
  const reason = `its ${fault.file} cannot be read: ${fault.message}`;
  return [{ kind: 'module', file: via.file, line: via.line, source, reason, mayCall: [] }];
}
