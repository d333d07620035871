import { concatMap, memoised } from '../../util/collections.ts';
import { type Problem, problem, problemOf } from '../../util/problem.ts';
import { isOverrideFile } from '../file-names.ts';
import { type Attribute, type Block, blocksOf, type Expression, type Span, stringOf } from '../hcl/syntax.ts';
import type { ProviderSource } from '../provider.ts';
import {
  argumentsOf,
  attributeIn,
  inLoadOrder,
  locationOf,
  type MergedBlock,
  mergeBlocks,
  type Placed,
} from './overrides.ts';
import { impliedSource, readConstraint, readRequirement } from './requirements.ts';
import type {
  Arguments,
  Constraint,
  DeclaredProvider,
  ModuleCall,
  ModuleValues,
  Requirement,
  ResourceBlock,
  ResourceMode,
  SourceFile,
  TerraformModule,
} from './types.ts';

const LABELS: Readonly<Record<string, number>> = { terraform: 0, provider: 1, module: 1, resource: 2, data: 2 };
const REQUIREMENTS = 'required_providers';
const NEARLY_REQUIREMENTS = /^required?[_-]?providers?$/i;

type Fault = readonly [at: Span, message: string];

/** Mistakes that would otherwise hide a block from the scan, and make its directory look clean. */
function headerProblems({ file, node }: MergedBlock): Problem[] {
  const fault = caseFault(node) ?? (node.type === 'terraform' ? settingsFault(node) : null) ?? placeFault(node);
  return fault ? [problem('syntax', fault[1], locationOf({ file, node: fault[0] }))] : [];
}

function caseFault(block: Block): Fault | null {
  if (block.type === block.type.toLowerCase()) return null;
  return [block, `Terraform has no "${block.type}" block. Write it in lower case.`];
}

function settingsFault({ attributes, blocks }: Block): Fault | null {
  const assigned = attributes.find(({ name }) => NEARLY_REQUIREMENTS.test(name));
  if (assigned) return [assigned, `"${REQUIREMENTS}" is a block. Write it so, with no "=".`];
  for (const block of blocks) {
    const miscased = caseFault(block);
    if (miscased) return miscased;
    if (!NEARLY_REQUIREMENTS.test(block.type)) continue;
    if (block.type !== REQUIREMENTS) return [block, `Terraform has no "${block.type}" block. Write "${REQUIREMENTS}".`];
    const [entry] = block.blocks;
    if (entry) return [entry, `Add "=" after "${entry.type}": a requirement is not a block.`];
  }
  return null;
}

function placeFault(block: Block): Fault | null {
  const { type, labels } = block;
  if (type === REQUIREMENTS) return [block, `Move "${REQUIREMENTS}" into a "terraform" block.`];
  const wanted = LABELS[type];
  if (wanted === undefined || wanted === labels.length) return null;
  return [block, `A "${type}" block takes ${wanted} names, and this one has ${labels.length}.`];
}

const MODES: readonly string[] = ['resource', 'data', 'ephemeral'];

/** Reads what a directory's files declare. What is wrong in them comes back in `problems`. */
export function readModule(
  dir: string,
  files: readonly SourceFile[],
  unreadable: readonly Problem[] = [],
): TerraformModule {
  const sources = inLoadOrder(files);
  const blocks = mergeBlocks(sources);
  const problems = unreadable.concat(concatMap(blocks, headerProblems));
  const attempt = <T>(read: () => T): T | null => {
    try {
      return read();
    } catch (error) {
      problems.push(problemOf(error));
      return null;
    }
  };
  const others = blocks.filter(({ node }) => node.type !== 'resource');
  const ofType = (type: string): MergedBlock[] => others.filter(({ node }) => node.type === type);
  const versionOf = (block: MergedBlock, lenient: boolean): Constraint | null => {
    const version = attributeIn(block, 'version');
    return version ? attempt(() => readConstraint(version, lenient)) : null;
  };

  const settings = ofType('terraform');
  const requirements = new Map<string, Requirement>();
  const builtIn = new Set<string>();
  for (const entry of requirementEntries(settings)) {
    const requirement = attempt(() => readRequirement(entry));
    if (requirement === 'built-in') builtIn.add(entry.node.name);
    else if (requirement && !requirements.has(entry.node.name)) requirements.set(entry.node.name, requirement);
    // 0.12 allowed a provider to be required twice, and applied both constraints.
    else if (requirement) requirements.set(`${entry.node.name}#${requirements.size}`, requirement);
  }
  const sourceOf = (name: string): ProviderSource | null =>
    builtIn.has(name) ? null : (requirements.get(name)?.source ?? impliedSource(name));

  const providerBlocks = concatMap(ofType('provider'), (block): DeclaredProvider[] => {
    const [name = ''] = block.node.labels;
    const source = sourceOf(name);
    if (!source) return [];
    const alias = stringOf(attributeIn(block, 'alias')?.node.value) ?? null;
    const constraint = versionOf(block, false);
    const empty = block.node.empty === true && !sources.some((file) => isOverrideFile(file.name));
    const { file, line } = locationOf(block);
    return [{ name, alias, empty, source, constraint, arguments: argumentsOf(block.attributes), file, line }];
  });

  const resources = blocks
    .concat(concatMap(ofType('check'), scopedData))
    .filter(({ node }) => MODES.includes(node.type))
    .map((block): ResourceBlock => {
      const type = block.node.labels[0] ?? '';
      const name = block.node.labels[1] ?? '';
      const all = argumentsOf(block.attributes);
      const source = sourceOf(localNameIn(all.get('provider')) ?? prefixOf(type));
      const { file, line } = locationOf(block);
      return { file, line, mode: block.node.type as ResourceMode, type, name, source, arguments: all, syntax: block };
    });

  const calls = concatMap(ofType('module'), (block): ModuleCall[] => {
    const source = attributeIn(block, 'source');
    if (!source) {
      problems.push(problem('syntax', 'This module call has no "source". Add one, in lower case.', locationOf(block)));
      return [];
    }
    // OpenTofu lets a module's version be an expression, which leaves its release unknown.
    const constraint = attributeIn(block, 'version')?.node.value.kind === 'literal' ? versionOf(block, true) : null;
    const pinnedByExpression = constraint === null && attributeIn(block, 'version') !== undefined;
    const [name = ''] = block.node.labels;
    const all = argumentsOf(block.attributes);
    const { kind, start, end, line } = source.node.value;
    const sourceAt =
      kind === 'literal' && !source.file.origin ? { file: source.file.path, line, start, end } : undefined;
    const at = locationOf(source);
    return [
      {
        name,
        source: source.node.value,
        sourceAt,
        constraint,
        pinnedByExpression,
        arguments: all,
        file: at.file,
        line: at.line,
      },
    ];
  });

  const required = afterOverrides(
    settings.map((block) => attributeIn(block, 'required_version')).filter((each) => each !== undefined),
  );
  const backend = concatMap(settings, ({ node }) => node.blocks).findLast(
    ({ type }) => type === 'backend' || type === 'cloud',
  );
  return {
    dir,
    sources,
    requirements: Array.from(requirements.values()),
    providerBlocks,
    resources,
    calls,
    backend: backend ? (backend.labels[0] ?? backend.type) : null,
    requiredVersions: required.map(({ node }) => stringOf(node.value)).filter((each) => each !== undefined),
    engineConstraints: concatMap(required, readEngineConstraint),
    problems,
  };
}

/** One that is at fault says nothing about providers, so it does not make the module unreadable. */
function readEngineConstraint(attribute: Placed<Attribute>): Constraint[] {
  try {
    const constraint = readConstraint(attribute, true);
    return constraint ? [constraint] : [];
  } catch (error) {
    problemOf(error);
    return [];
  }
}

export function readModuleValues(files: readonly SourceFile[]): ModuleValues {
  const blocks = mergeBlocks(inLoadOrder(files));
  const named = (type: string): [string, MergedBlock][] =>
    blocks.filter(({ node }) => node.type === type).map((block) => [block.node.labels[0] ?? '', block]);
  const ofVariables = (argument: string): Arguments =>
    new Map(
      named('variable').flatMap(([name, block]): [string, Expression][] => {
        const value = attributeIn(block, argument)?.node.value;
        return value ? [[name, value]] : [];
      }),
    );
  return {
    locals: argumentsOf(named('locals').flatMap(([, block]) => block.attributes)),
    variables: new Set(named('variable').map(([name]) => name)),
    files: new Map(blocks.flatMap(({ attributes }) => attributes.map(({ file, node }) => [node.value, file]))),
    defaults: ofVariables('default'),
    types: ofVariables('type'),
    notNullable: new Set(
      named('variable')
        .filter(([, block]) => isFalse(attributeIn(block, 'nullable')?.node.value))
        .map(([name]) => name),
    ),
    sensitive: new Set([...ofVariables('sensitive')].filter(([, flag]) => !isFalse(flag)).map(([name]) => name)),
    inputs: new Map(named('module').map(([name, block]) => [name, argumentsOf(block.attributes)])),
  };
}

function isFalse(expression: Expression | undefined): boolean {
  return expression?.kind === 'literal' && expression.value === false;
}

function requirementEntries(settings: readonly MergedBlock[]): Placed<Attribute>[] {
  const entries = concatMap(settings, ({ file, node }) =>
    concatMap(blocksOf(node, 'required_providers'), ({ attributes }) =>
      attributes.map((entry) => ({ file, node: entry })),
    ),
  );
  return afterOverrides(entries);
}

/** An attribute in an override file replaces every earlier one of its name. */
function afterOverrides(attributes: Placed<Attribute>[]): Placed<Attribute>[] {
  const overrides = attributes.filter(({ file }) => isOverrideFile(file.name));
  if (overrides.length === 0) return attributes;
  const last = new Map(overrides.map((attribute) => [attribute.node.name, attribute]));
  return attributes.filter((attribute) => (last.get(attribute.node.name) ?? attribute) === attribute);
}

function scopedData({ file, node }: MergedBlock): MergedBlock[] {
  return blocksOf(node, 'data').map((data) => {
    return { file, node: data, attributes: data.attributes.map((attribute) => ({ file, node: attribute })) };
  });
}

const prefixOf = memoised((type) => type.split('_', 1)[0] ?? type);

/** `azurerm.hub`, which 0.11 and JSON write as a string. */
function localNameIn(expression: Expression | undefined): string | undefined {
  if (expression?.kind === 'reference') return expression.path[0];
  return stringOf(expression)?.split('.')[0];
}
