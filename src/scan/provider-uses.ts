import { isAzapi } from '../catalog/azure.ts';
import { indexFor } from '../catalog/provider-index.ts';
import type { Catalog } from '../catalog/types.ts';
import { predatesProtocol5 } from '../terraform/engine.ts';
import { type Constraint, REPETITION, type Requirement, type ResourceBlock } from '../terraform/module/types.ts';
import { isPublicRegistry, type ProviderSource, PUBLIC_REGISTRIES, providerName } from '../terraform/provider.ts';
import { compareText, sortedUnique } from '../util/collections.ts';
import type { Location } from '../util/problem.ts';
import { effectiveVersion, versionLocation } from './effective.ts';
import type { GraphNode } from './module-graph.ts';
import type { RootReadings } from './readings.ts';
import type { ProviderConfiguration, ProviderConstraint, ProviderUse, ResourceUse, RootModule } from './root.ts';
import { type BlockReading, COVERAGE, type Coverage } from './root.ts';
import type { Instances, Scopes } from './scopes.ts';

interface Collected {
  readonly written: ProviderSource;
  readonly first: Location;
  readonly constraints: ProviderConstraint[];
  readonly configurations: ProviderConfiguration[];
  readonly resources: ResourceUse[];
  /** Some module names it, and not only the lock. */
  isDeclared: boolean;
}

export interface UseContext {
  readonly catalog: Catalog;
  readonly today: string;
  leadDays(dir: string, provider: string): number;
  coverageOf(provider: string): readonly Coverage[];
}

const NO_READINGS: readonly BlockReading[] = [];

export interface RootCode {
  readonly nodes: readonly GraphNode[];
  /** The tests first, then the modules that they call. */
  readonly testNodes: readonly GraphNode[];
  readonly scopes: Scopes;
  readonly instances: Instances;
  readonly readings: RootReadings['resources'];
  /** Terragrunt may add a `required_providers` to its first module, which was not read. */
  readonly mayGainRequirements: boolean;
}

type Root = Pick<RootModule, 'dir' | 'engine' | 'lock' | 'requiredVersions'>;

/** What is known of each provider so far, by its name. */
class Providers extends Map<string, Collected> {
  entryFor(written: ProviderSource, place: Location): Collected {
    const name = providerName(written);
    const known = this.get(name);
    if (known) return known;
    const first = { file: place.file, line: place.line };
    const entry = { written, first, constraints: [], configurations: [], resources: [], isDeclared: false };
    this.set(name, entry);
    return entry;
  }
}

/** Gathers what every module of a root, and its lock file, says about each provider. */
export async function providerUses(root: Root, code: RootCode, context: UseContext): Promise<ProviderUse[]> {
  const { nodes, scopes } = code;
  const providers = new Providers();
  const isAnyCallRepeated = nodes.some(({ callers }) => callers.some(({ call }) => isRepeated(call)));
  for (const node of nodes) {
    const { module, via, prefix } = node;
    addConstraints(providers, node, module.requirements);
    addConstraints(providers, node, module.providerBlocks);
    for (const block of module.providerBlocks) {
      const { name, alias, line } = block;
      // An empty block in a called module only receives its caller's configuration.
      if (block.empty && node.callers.length > 0) continue;
      const { settings, inDoubt } = await scopes.evaluateArguments(node, block.arguments);
      const configuration = { name, alias, file: prefix + block.file, line, via, settings, inDoubt };
      providers.entryFor(block.source, block).configurations.push(configuration);
    }
    const mayBeOff = isAnyCallRepeated && node.callers.length > 0;
    for (const evaluate of addResources(providers, node, mayBeOff, code, context.catalog)) await evaluate();
  }
  for (const entry of providers.values()) entry.isDeclared = true;
  const { lock } = root;
  if (lock)
    for (const entry of lock.entries) providers.entryFor(entry.address, { file: lock.file, line: entry.versionLine });
  addTestConstraints(providers, code);
  return Array.from(providers.values(), (entry) => toUse(entry, root, code, context)).sort((a, b) =>
    compareText(a.source, b.source),
  );
}

function isRepeated({ arguments: written }: Pick<ResourceBlock, 'arguments'>): boolean {
  return REPETITION.some((name) => written.has(name));
}

function addConstraints(providers: Providers, node: GraphNode, declarations: readonly Requirement[]): void {
  for (const declaration of declarations) {
    const { constraints } = providers.entryFor(declaration.source, node.via ?? declaration);
    if (declaration.constraint) constraints.push(seenFrom(node, declaration.constraint));
  }
}

/** A module's constraint as a root has it. The fields are named, since a spread here slows a large scan. */
export function seenFrom({ via, prefix }: GraphNode, constraint: Constraint): ProviderConstraint {
  const { value, terms, span, versions, computed, file, line } = constraint;
  return { via, value, terms, span, versions, computed, file: prefix + file, line };
}

/** Few blocks need their variables read. For those, it gives the steps that fill in the rest. */
function addResources(
  providers: Providers,
  node: GraphNode,
  mayBeOff: boolean,
  { scopes, instances, readings }: RootCode,
  catalog: Catalog,
): (() => Promise<void>)[] {
  const { module, via, prefix } = node;
  const steps: (() => Promise<void>)[] = [];
  for (const block of module.resources) {
    const { source, mode, type, name, line } = block;
    if (!source) continue;
    const resource: { -readonly [Key in keyof ResourceUse]: ResourceUse[Key] } = {
      mode,
      type,
      name,
      file: prefix + block.file,
      line,
      readings: readings.get(block) ?? NO_READINGS,
      inDoubt: null,
      via,
      disabled: false,
    };
    providers.entryFor(source, via ?? block).resources.push(resource);
    if (!mayBeOff && block.arguments.size === 0) continue;
    const { byType, warnedArguments } = indexFor(catalog, providerName(source));
    if (!byType.has(type)) continue;
    steps.push(async () => {
      const warned = warnedArguments.get(type);
      const asked = warned && new Map([...block.arguments].filter(([argument]) => warned.includes(argument)));
      if (asked) resource.inDoubt = (await scopes.evaluateArguments(node, asked)).inDoubt;
      if (mayBeOff || isRepeated(block)) resource.disabled = await instances.hasNone(node, block.arguments);
    });
  }
  return steps;
}

function addTestConstraints(providers: Providers, { nodes, testNodes }: RootCode): void {
  for (const node of testNodes.filter(({ module }) => !nodes.some((own) => own.module === module))) {
    for (const { source, constraint } of [...node.module.requirements, ...node.module.providerBlocks]) {
      // A test's own provider blocks go by the root's local names.
      const named =
        node === testNodes[0] && nodes[0]?.module.requirements.find((each) => each.source.type === source.type);
      const known = providers.get(providerName(named ? named.source : source))?.constraints;
      if (constraint) known?.push({ forTests: true, ...seenFrom(node, constraint) });
    }
  }
}

function toUse(
  { written, first, constraints, configurations, resources, isDeclared }: Collected,
  { dir, engine, lock, requiredVersions }: Root,
  { nodes, mayGainRequirements }: RootCode,
  { catalog, today, leadDays, coverageOf }: UseContext,
): ProviderUse {
  const source = providerName(written);
  const host = written.host ?? PUBLIC_REGISTRIES[engine];
  const entries = lock?.entries.filter(({ address }) => providerName(address) === source) ?? [];
  const lockEntry = entries.find(({ address }) => address.host === host) ?? entries[0] ?? null;
  const index = indexFor(catalog, source);
  const releases = predatesProtocol5(requiredVersions) ? [] : (index.data?.releases ?? []);
  const effective = effectiveVersion(constraints, lockEntry?.version ?? null, releases, today);
  const locked = lock && lockEntry?.version === effective ? { file: lock.file, line: lockEntry.versionLine } : null;
  const { namespace, type } = written;
  return {
    coverage: coverageOf(source),
    onlyLocked: !isDeclared,
    leadDays: leadDays(dir, source),
    source,
    address: lockEntry?.address ?? { host: written.host ?? chooseHost(lock, engine), namespace, type },
    lockEntry,
    effective,
    location: versionLocation(dir, constraints, locked) ?? first,
    constraints,
    configurations,
    resources,
    assumed: mayGainRequirements && lockEntry === null && constraints.length === 0 && isOnlyImplied(source, nodes),
  };
}

/** A new entry joins the others on their host, even where that is not the engine's. */
function chooseHost(lock: Root['lock'], engine: Root['engine']): string {
  const hosts = lock?.entries.map(({ address }) => address.host) ?? [];
  const own = PUBLIC_REGISTRIES[engine];
  return hosts.includes(own) ? own : (hosts.find(isPublicRegistry) ?? own);
}

/** The names of the providers that these modules declare or imply. */
export function providersOf(nodes: readonly GraphNode[]): string[] {
  const blocks = nodes.flatMap(({ module }) => [...module.requirements, ...module.providerBlocks, ...module.resources]);
  return sortedUnique(blocks.flatMap(({ source }) => (source ? providerName(source) : [])));
}

export function findCoverage(catalog: Catalog, provider: string): Coverage[] {
  const { data, hasRetirements } = indexFor(catalog, provider);
  const held: Record<Coverage, boolean> = {
    releases: (data?.releases.length ?? 0) > 0,
    // AzAPI's blocks are judged by their Azure types, whose advisories are filed under azurerm.
    retirements: hasRetirements || isAzapi(provider),
    majors: catalog.hasMajorRules(provider),
  };
  return COVERAGE.filter((kind) => held[kind]);
}

/** A called module inherits no source from its caller, so what it implies is certain. */
function isOnlyImplied(provider: string, nodes: readonly GraphNode[]): boolean {
  return nodes
    .flatMap(
      ({ module: { requirements, providerBlocks, resources } }, index): readonly Pick<ResourceBlock, 'source'>[] =>
        index === 0 ? requirements : [...requirements, ...providerBlocks, ...resources],
    )
    .every(({ source }) => !source || providerName(source) !== provider);
}
