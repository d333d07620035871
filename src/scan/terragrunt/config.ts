// One Terragrunt file, with the files that it includes, as Terragrunt evaluates and merges them.
import { posix } from 'node:path';
import { inDirectory } from '../../terraform/file-names.ts';
import { evaluate, type Scope } from '../../terraform/hcl/evaluate.ts';
import { attributeOf, type Body, blocksOf, type Expression } from '../../terraform/hcl/syntax.ts';
import {
  asBoolean,
  asText,
  isMap,
  knownEntries,
  LazyMap,
  PartialMap,
  untraced,
  type Value,
} from '../../terraform/hcl/value.ts';
import { boundaryPath } from '../../terraform/module/terragrunt-paths.ts';
import { concatMap, once } from '../../util/collections.ts';
import type { Location, Problem } from '../../util/problem.ts';
import { type Run, shapeOf } from './choices.ts';
import { callFunction } from './functions.ts';
import { mergeInputs } from './inputs.ts';

export const VALUES_FILE = 'terragrunt.values.hcl';

export interface Config {
  readonly run: Run;
  /** Where Terragrunt sees it, which for a stack's unit is in the generated directory. */
  readonly path: string;
  /** Where it is in the repository. */
  readonly file: string;
  readonly body: Body;
  /** The file that includes it. Most functions answer as they would there. */
  readonly child: Config | null;
  readonly scope: Scope;
  locals(): ReadonlyMap<string, Value>;
  includes(): readonly Include[];
}

export interface Include extends Location {
  readonly label: string;
  readonly strategy: string | undefined;
  readonly isExposed: boolean;
  /** Null when its path leads to no file, and a problem when that cannot be parsed. */
  readonly config: Config | Problem | null;
}

export interface Opening {
  readonly child?: Config;
  /** What a stack passes to it. */
  readonly values?: Value;
}

export function isConfig(opened: Config | Problem | null): opened is Config {
  return opened !== null && 'scope' in opened;
}

export function openConfig(run: Run, path: string, given: Opening = {}): Config | Problem | null {
  const file = run.files.find(path);
  const parsed = file === null ? undefined : run.files.config(file);
  if (file === null || !parsed) return null;
  run.filesRead.add(file);
  if ('problem' in parsed) return parsed.problem;
  const { child } = given;
  const body = parsed.syntax;
  const locals = once(() =>
    readAttributes(
      concatMap(blocksOf(body, 'locals'), ({ attributes }) => attributes),
      scope,
    ),
  );
  const bound = new LazyMap(['local', 'include', 'feature', 'values'], (name): Value => {
    if (name === 'local') return new PartialMap(locals());
    if (name === 'include') return exposedIncludes(config);
    if (name === 'feature') return readFeatures(config);
    return 'values' in given ? given.values : readValues(config);
  });
  const scope: Scope = {
    locate: ({ line }) => ({ file, line }),
    source: { file },
    budget: run.budget,
    bound,
    isLenient: true,
    lookUp(family) {
      const line = blocksOf(body, 'dependency')[0]?.line ?? 1;
      if (family === 'dependency') run.unknowns.push({ file, line, cause: "a dependency's output", isRunTime: true });
      return undefined;
    },
    call: (name, operands, at) => callFunction(name, operands, { file, line: at.line }, config, readConfig),
    // Conditions that are written alike go the same way, unless a loop gives their names other values.
    choose: (count, question, inner) => run.pick(count, inner.bound === bound ? `${path} ${shapeOf(question)}` : null),
  };
  let includes: readonly Include[] | undefined;
  const config: Config = {
    run,
    path,
    file,
    body,
    scope,
    locals,
    child: child ?? null,
    includes() {
      if (includes) return includes;
      // An include's own path is worked out as if there were none.
      includes = [];
      includes = child ? [] : readIncludes(config);
      return includes;
    },
  };
  return config;
}

export function valueIn(body: Body, name: string, scope: Scope): Value {
  const attribute = attributeOf(body, name);
  return attribute ? evaluate(attribute.value, scope) : null;
}

function readAttributes(attributes: Body['attributes'], scope: Scope): LazyMap {
  const expressions = new Map<string, Expression>();
  for (const { name, value } of attributes) expressions.set(name, value);
  return new LazyMap(expressions.keys(), (name) => evaluate(expressions.get(name) as Expression, scope));
}

function readIncludes(child: Config): Include[] {
  const { run, path, file, body, scope } = child;
  return blocksOf(body, 'include').map((block) => {
    const written = asText(valueIn(block, 'path', scope));
    const strategy = valueIn(block, 'merge_strategy', scope);
    return {
      file,
      line: block.line,
      label: block.labels[0] ?? '',
      strategy: untraced(strategy) === null ? 'shallow' : asText(strategy),
      isExposed: asBoolean(valueIn(block, 'expose', scope)) === true,
      config: written ? openConfig(run, boundaryPath(posix.dirname(path), written), { child }) : null,
    };
  });
}

/** Terragrunt allows one level of includes, so a cycle has one of these too. */
export function findInnerInclude({ file, body }: Config): Location | undefined {
  const [block] = blocksOf(body, 'include');
  return block && { file, line: block.line };
}

function exposedIncludes(config: Config): Value {
  const exposed = config.includes().filter(({ isExposed }) => isExposed);
  const values = exposed.map((each) => [each.label, isConfig(each.config) ? asValue(each.config) : undefined] as const);
  // One include with no label is exposed without one.
  return config.includes().length === 1 && values[0]?.[0] === '' ? values[0][1] : new PartialMap(new Map(values));
}

/** A flag can be set on the command line, so its default is one possible value. */
function readFeatures({ run, file, body, scope }: Config): Value {
  const flags = blocksOf(body, 'feature').map((block) => {
    const [name = ''] = block.labels;
    const read = (): Value => {
      if (run.pick(2, 'defaults') === 0) return valueIn(block, 'default', scope);
      run.unknowns.push({ file, line: block.line, cause: `the feature flag "${name}"` });
      return undefined;
    };
    return [name, new LazyMap(['value'], read)] as const;
  });
  return new PartialMap(new Map(flags));
}

/** Each file has those beside it. With none, a stack elsewhere may still give a unit any. */
function readValues({ run, path, file }: Config): Value {
  if (posix.basename(path) === VALUES_FILE) return undefined;
  const values = openConfig(run, inDirectory(posix.dirname(path), VALUES_FILE));
  if (isConfig(values)) return readAttributes(values.body.attributes, values.scope);
  if (posix.dirname(path) !== run.dir) return new Map();
  run.unknowns.push({ file, line: 1, cause: 'the `values` of a stack' });
  return undefined;
}

/** For `read_terragrunt_config`. A file that reads itself is unknown. */
function readConfig(run: Run, path: string): Value {
  const key = `config ${path}`;
  if (!run.memo.has(key)) {
    const config = openConfig(run, path);
    run.memo.set(key, undefined);
    const isValues = isConfig(config) && path.endsWith(VALUES_FILE);
    if (isValues) run.memo.set(key, readAttributes(config.body.attributes, config.scope));
    else if (isConfig(config) && !path.endsWith('.stack.hcl')) run.memo.set(key, asValue(config));
    else if (isConfig(config)) run.memo.set(key, new PartialMap(new Map([['local', config.locals()]])));
  }
  return run.memo.get(key) as Value;
}

/** A file whose settings count for a unit. With no `config`, it was not read, and may set anything. */
export interface Layer {
  readonly config: Config | null;
  readonly isDeep: boolean;
}

/** Later layers win, so the file itself comes last. */
export function listLayers(config: Config): Layer[] {
  const merged = config.includes().filter(({ strategy }) => strategy !== 'no_merge');
  const parents = merged.map((each) => ({
    config: isConfig(each.config) && each.strategy !== undefined ? each.config : null,
    isDeep: each.strategy === 'deep',
  }));
  return parents.concat({ config, isDeep: false });
}

export interface Setting extends Location {
  readonly value: Value;
}

/** An attribute at the top of a file, or in its `block`. Null if no layer sets it, and undefined if an unread one may. */
export function findSetting(config: Config, name: string, block?: string): Setting | null | undefined {
  for (const { config: layer } of listLayers(config).toReversed()) {
    if (!layer) return undefined;
    const body = block ? blocksOf(layer.body, block).at(-1) : layer.body;
    const attribute = body && attributeOf(body, name);
    const value = attribute ? evaluate(attribute.value, layer.scope) : null;
    if (attribute && untraced(value) !== null) return { file: layer.file, line: attribute.line, value };
  }
  return null;
}

/** By label, each as a map of its arguments. `unknown` holds the attributes that may give any more of them. */
export function listGenerateBlocks(config: Config): { blocks: Map<string, Setting>; unknown: Location[] } {
  const blocks = new Map<string, Setting>();
  const unknown: Location[] = [];
  for (const { file, body, scope } of concatMap(listLayers(config), (layer) => (layer.config ? [layer.config] : []))) {
    for (const { labels, line, attributes } of blocksOf(body, 'generate'))
      blocks.set(labels[0] ?? '', { file, line, value: readAttributes(attributes, scope) });
    const [line = 1, all] = [attributeOf(body, 'generate')?.line, untraced(valueIn(body, 'generate', scope))];
    for (const [label, value] of knownEntries(all) ?? []) blocks.set(label, { file, line, value });
    if (all !== null && !isMap(all)) unknown.push({ file, line });
  }
  return { blocks, unknown };
}

export function readInputs(config: Config): Value {
  return mergeInputs(
    listLayers(config).map(({ config: layer, isDeep }) => {
      const value = layer ? valueIn(layer.body, 'inputs', layer.scope) : undefined;
      return { isDeep, value: untraced(value) === null ? new Map() : value };
    }),
  );
}

const UNREAD_BLOCKS = ['dependency', 'dependencies', 'feature', 'exclude', 'errors', 'engine', 'catalog'];

/** What `read_terragrunt_config` and an exposed include give. */
function asValue(config: Config): Value {
  const layers = listLayers(config);
  const isSet = (name: string): boolean => layers.some((each) => !each.config || attributeOf(each.config.body, name));
  const names = concatMap(layers, (each) => each.config?.body.attributes.map(({ name }) => name) ?? []);
  const keys = ['generate', 'terraform', 'remote_state', ...UNREAD_BLOCKS, ...names];
  if (isSet('inputs')) keys.push('inputs');
  if (config.locals().size > 0) keys.push('locals');
  const partly = (block: string, known: readonly string[]): Value =>
    new PartialMap(new LazyMap(known, (name) => findSetting(config, name, block)?.value));
  return new LazyMap(keys, (key) => {
    if (key === 'locals') return config.locals();
    if (key === 'inputs') return readInputs(config);
    if (key === 'terraform') return partly(key, ['source']);
    if (key === 'remote_state') return partly(key, ['backend', 'config']);
    if (key !== 'generate') return UNREAD_BLOCKS.includes(key) ? undefined : findSetting(config, key)?.value;
    const { blocks, unknown } = listGenerateBlocks(config);
    const known = new Map([...blocks].map(([label, { value }]) => [label, value]));
    return unknown.length > 0 || layers.some((each) => !each.config) ? new PartialMap(known) : known;
  });
}
