// Works out, for each block of a root that an advisory has conditions on, every set of values that it may have.

import {
  findInput,
  isTurnedOff,
  listRegistryModules,
  type RegistryModule,
  readThroughModule,
} from '../catalog/registry-modules.ts';
import type { Catalog } from '../catalog/types.ts';
import { evaluate, MAX_ROOT_STEPS, type Scope } from '../terraform/hcl/evaluate.ts';
import { stringOf } from '../terraform/hcl/syntax.ts';
import { type Attempt, FAILS, listEntries, member, untraced } from '../terraform/hcl/value.ts';
import { attributeIn } from '../terraform/module/overrides.ts';
import {
  isLocalSource,
  type ModuleCall,
  type ModuleValues,
  type ResourceBlock,
  type TerraformModule,
} from '../terraform/module/types.ts';
import { remember } from '../util/collections.ts';
import { type PathTree, readIgnoredPaths, readSettings, toSetting } from './block-settings.ts';
import type { GraphNode } from './module-graph.ts';
import { type Instance, ModuleInstances, modulePrefix, type Repetition, scopeIn } from './module-instances.ts';
import { type BlockReading, type KnownCall, type Setting, usesHcp, type VariableSetRole } from './root.ts';
import type { UnitSource } from './terragrunt/branch.ts';
import type { Unit } from './terragrunt/unit.ts';
import { listVariableSets } from './variable-sets.ts';
import { NO_UNIT, type OtherValues, type RootVariables } from './variables.ts';

export interface RootToRead {
  readonly dir: string;
  /** Its own module first. */
  readonly nodes: readonly GraphNode[];
  readonly unit: Unit | null;
  readonly unitSource: UnitSource | null;
  /** Null for a module whose callers are judged in its place, where only literals are read. */
  readonly variables: (Pick<RootVariables, 'loaded'> & { others(): Promise<readonly OtherValues[]> }) | null;
  /** Whether its calls were followed, so that one with no module behind it is unread. */
  readonly isRoot: boolean;
}

export interface RootReadings {
  readonly resources: ReadonlyMap<ResourceBlock, readonly BlockReading[]>;
  readonly calls: readonly KnownCall[];
}

/** A block that depends on variables or locals. `readings` is filled in for each set of variables. */
interface Pending {
  readonly node: GraphNode;
  readonly readings: BlockReading[];
  read(modules: ModuleInstances, variable: (name: string) => Attempt): BlockReading[];
}

const NAMED_VALUES = ['var', 'local', 'each', 'count'];
const MAX_ITEMS = 100;

/** `pathsOf` gives the arguments that advisories ask of a type. */
export function rootReader(
  catalog: Catalog,
  pathsOf: (type: string) => readonly PathTree[],
): (root: RootToRead) => Promise<RootReadings> {
  const shared = new WeakMap<TerraformModule, LiteralReading[]>();
  return async (root) => {
    const resources = new Map<ResourceBlock, readonly BlockReading[]>();
    const pending: Pending[] = [];
    for (const node of root.nodes) {
      // With several callers, it is not known which of them has an instance of a block.
      const prefix = node.callers.length > 1 ? '' : modulePrefix(node);
      const isShared = node.callers.length > 0 && !node.via;
      const readOwn = (): LiteralReading[] => readAskedBlocks(node, pathsOf);
      const literals = isShared ? remember(shared, node.module, readOwn) : readOwn();
      for (const { block, trees, readings, isComplete } of literals) {
        if (isComplete || !root.variables) {
          resources.set(
            block,
            prefix ? readings.map((each) => ({ ...each, address: prefix + each.address })) : readings,
          );
          continue;
        }
        const read: Pending['read'] = (modules) =>
          modules
            .ofBlock(node, (outer) => readRepetition(block, outer))
            .flatMap((each) => readBlock(block, trees, each));
        const entry: Pending = { node, readings: [], read };
        pending.push(entry);
        resources.set(block, entry.readings);
      }
    }
    const calls = root.isRoot ? findKnownCalls(root, catalog) : [];
    if (pending.length + calls.length > 0) await readPending(root, [...pending, ...calls]);
    return {
      resources,
      calls: calls.flatMap(({ module, readings }) => (readings.length > 0 ? { module, readings } : [])),
    };
  };
}

interface LiteralReading {
  readonly block: ResourceBlock;
  readonly trees: readonly PathTree[];
  readonly readings: readonly BlockReading[];
  /** It refers to no variable or local, which is the usual case, so no more files need be read. */
  readonly isComplete: boolean;
}

function readAskedBlocks(node: GraphNode, pathsOf: (type: string) => readonly PathTree[]): LiteralReading[] {
  const asked = node.module.resources.filter(({ type }) => pathsOf(type).length > 0);
  return asked.map((block) => readLiterals(node, block, pathsOf(block.type)));
}

function readLiterals({ via }: GraphNode, block: ResourceBlock, trees: readonly PathTree[]): LiteralReading {
  let isComplete = true;
  const lookUp: Scope['lookUp'] = (family) => {
    if (NAMED_VALUES.includes(family)) isComplete = false;
    return undefined;
  };
  const call = via && { file: via.file, line: via.line };
  const scope = { lookUp, budget: { steps: MAX_ROOT_STEPS / 100 } };
  const readings = readBlock(block, trees, { prefix: '', call, disabled: false, scope });
  return { block, trees, readings, isComplete };
}

function readRepetition({ syntax }: ResourceBlock, outer: Instance): Repetition {
  return (name) => {
    const attribute = attributeIn(syntax, name);
    return attribute && { value: evaluate(attribute.node.value, scopeIn(outer, attribute.file)) };
  };
}

function readBlock(block: ResourceBlock, trees: readonly PathTree[], instance: Instance): BlockReading[] {
  const { mode, type, name, file, line, syntax } = block;
  const { prefix, call, disabled } = instance;
  const address = `${prefix}${mode === 'resource' ? '' : `${mode}.`}${type}.${name}`;
  const place = call ?? { file, line };
  const ignored = readIgnoredPaths(syntax);
  return readSettings(syntax, trees, instance).map((settings) => ({
    address,
    place,
    settings,
    ignored,
    disabled,
    sets: null,
  }));
}

/** The calls to well-known modules whose code is not at hand, and a Terragrunt unit whose source is one. */
function findKnownCalls({ nodes, unitSource }: RootToRead, catalog: Catalog): (Pending & KnownCall)[] {
  const found: (Pending & KnownCall)[] = [];
  const add = (node: GraphNode, source: string, read: (module: RegistryModule) => Pending['read']): void => {
    for (const module of listRegistryModules(catalog.registryModules(), source))
      found.push({ node, module, readings: [], read: read(module) });
  };
  const isFollowed = (call: ModuleCall): boolean =>
    nodes.some(({ callers }) => callers.some((each) => each.call === call));
  for (const node of nodes) {
    for (const call of node.module.calls) {
      const source = stringOf(call.source);
      if (source === undefined || isLocalSource(source) || isFollowed(call)) continue;
      add(
        node,
        source,
        (module) => (modules) =>
          modules.ofCall(node, call).flatMap((each) => {
            const place = each.call ?? { file: call.file, line: call.line };
            return readCall(module, each.input, {
              address: each.prefix.slice(0, -1),
              place,
              disabled: each.disabled,
            });
          }),
      );
    }
  }
  if (nodes[0] && unitSource && !unitSource.local && !nodes.some(({ via, callers }) => via && callers.length === 0)) {
    const { file, line, address } = unitSource;
    const block = { address: 'inputs', place: { file, line }, disabled: false };
    add(nodes[0], address, (module) => (_, variable) => readCall(module, variable, block));
  }
  return found;
}

type CallSite = Pick<BlockReading, 'address' | 'place' | 'disabled'>;

/** One reading for each resource that the entry stands for. If its items are not known, one whose item is unknown. */
function readCall(module: RegistryModule, input: (name: string) => Attempt, site: CallSite): BlockReading[] {
  if (!module.each) return [readInputs(module, input, site)];
  const given = input(module.each);
  if (given === FAILS || untraced(given) === null) return [];
  const entries = listEntries(given);
  const items = entries && entries.length <= MAX_ITEMS ? entries.map(([, item]) => item) : [undefined];
  const shared = new Map<string, Attempt>();
  return items.map((item) =>
    readInputs(module, (name) => (name === 'each' ? item : remember(shared, name, input)), site),
  );
}

function readInputs(
  module: RegistryModule,
  input: (name: string) => Attempt,
  { address, place, disabled }: CallSite,
): BlockReading {
  const known = new Map<string, Setting>();
  const settingOf = (path: string): Setting =>
    remember(known, path, () => {
      const [name = '', ...keys] = path.split('.');
      return toSetting(keys.reduce<Attempt>(member, input(name)), place);
    });
  const readInput = (path: string): Setting['value'] => settingOf(path).value;
  const read = readThroughModule(module, readInput);
  const settings = new Map(
    Object.keys(module.inputs).map((path): [string, Setting] => {
      const name = findInput(module, path, readInput);
      return [
        path,
        name === undefined
          ? toSetting(null, place)
          : { ...settingOf(name), value: read(path), input: name.replace(/^each\./, `${module.each}.*.`) },
      ];
    }),
  );
  return { address, place, settings, ignored: [], disabled: disabled || isTurnedOff(module, readInput), sets: null };
}

async function readPending({ dir, nodes, unit, variables }: RootToRead, pending: readonly Pending[]): Promise<void> {
  const [top] = nodes;
  if (!top || !variables) return;
  const values = new Map<GraphNode, ModuleValues>();
  const needed = new Set([top, ...pending.map(({ node }) => node)]);
  for (const node of needed) {
    values.set(node, await node.reader.valuesOf(node.module));
    for (const caller of node.callers) needed.add(caller.node);
  }
  const sets = listVariableSets({
    dir,
    declared: values.get(top) as ModuleValues,
    loaded: await variables.loaded(),
    ways: unit ? await unit.possibleVariables() : [NO_UNIT],
    others: await variables.others(),
    hasWorkspace: usesHcp(top.module.backend),
  });

  const budget = { steps: MAX_ROOT_STEPS };
  const used = new Set<string>();
  const found = pending.map(() => new Map<string, { reading: BlockReading; sets: Set<VariableSetRole> }>());
  const readAll = (rootVariable: (name: string) => Attempt, keepsDisabled: boolean): BlockReading[][] => {
    const modules = new ModuleInstances({ values, rootVariable, budget, keepsDisabled });
    return pending.map((each) => each.read(modules, rootVariable));
  };
  const add = (all: readonly BlockReading[][], role: VariableSetRole, onlyConfirms = false): void => {
    for (const [index, known] of found.entries()) {
      for (const reading of all[index] ?? []) {
        const key = readingKey(reading);
        if (onlyConfirms && !known.has(key)) continue;
        remember(known, key, () => ({ reading, sets: new Set<VariableSetRole>() })).sets.add(role);
      }
    }
  };
  const byDefault = readAll((name) => {
    used.add(name);
    return sets[0]?.get(name);
  }, true);
  for (const [index, { role, changes, get, onlyConfirms }] of sets.entries()) {
    if (budget.steps <= 0 && index > 0) {
      // The remaining files are not read, so whatever depends on a variable is not judged.
      add(
        readAll(() => undefined, false),
        { ...role, kind: 'possible' },
      );
      break;
    }
    // A file that sets nothing which the blocks depend on changes none of them.
    add(changes(used) ? readAll(get, false) : byDefault, role, onlyConfirms);
    budget.steps -= pending.length;
    await top.reader.repoFiles.pace();
  }
  for (const [index, { readings }] of pending.entries()) {
    for (const each of found[index]?.values() ?? []) readings.push({ ...each.reading, sets: [...each.sets] });
  }
}

function readingKey({ address, disabled, settings }: BlockReading): string {
  let key = `${address} ${disabled}`;
  for (const { value, isSet, origin } of settings.values())
    key += `\0${typeof value} ${value} ${isSet} ${origin.file}:${origin.line}`;
  return key;
}
