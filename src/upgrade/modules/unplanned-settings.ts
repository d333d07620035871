// What one module holds that no plan shows, and the values that it may read.

import type { GraphNode } from '../../scan/module-graph.ts';
import { isOverrideFile } from '../../terraform/file-names.ts';
import type { Body, Expression } from '../../terraform/hcl/syntax.ts';
import { blocksOf, stringOf } from '../../terraform/hcl/syntax.ts';
import { inLoadOrder } from '../../terraform/module/overrides.ts';
import type { SourceFile, TerraformModule } from '../../terraform/module/types.ts';
import { REPETITION } from '../../terraform/module/types.ts';
import { remember } from '../../util/collections.ts';
import { nullIfProblem } from '../../util/problem.ts';
import { spell, spellBody } from './spelling.ts';

/** The address is within the module, and the text is without layout and comments. */
export interface Definition {
  readonly address: string;
  readonly text: string;
}

export interface Setting extends Definition {
  /** Such as `lifecycle.prevent_destroy`. Null for the whole block. */
  readonly name: string | null;
  /** A `condition` is compared by its own text alone, and a `secret` only when it is taken away. */
  readonly kind: 'behaviour' | 'condition' | 'secret';
}

export interface ModuleSettings {
  readonly settings: Setting[];
  /** `module.x.var.y` is an argument of a call, `module.x` its repetition, and `output` each of the outputs. */
  readonly values: Definition[];
}

/** A plan reads these and does not report it, though they run a program or send a request. */
const ACTING_DATA = new Set(['external', 'http', 'local_command', 'shell_script', 'aws_lambda_invocation']);

interface Labelled extends Body {
  readonly labels: readonly string[];
}

/** JSON writes a block as an object for each label, and may put a list at any level. */
function blocksInJson(value: Expression, missing: number, labels: readonly string[] = []): Labelled[] {
  if (value.kind === 'tuple') return value.items.flatMap((item) => blocksInJson(item, missing, labels));
  if (value.kind !== 'object') return [];
  if (missing === 0) return [{ labels, attributes: value.entries, blocks: [] }];
  return value.entries.flatMap((entry) => blocksInJson(entry.value, missing - 1, [...labels, entry.name]));
}

function nested(body: Body, type: string, labels = 0): Labelled[] {
  const inJson = body.attributes.flatMap(({ name, value }) => (name === type ? blocksInJson(value, labels) : []));
  return [...blocksOf(body, type), ...inJson];
}

function readFile({ name: file, syntax }: SourceFile, source: string, { settings, values }: ModuleSettings): void {
  // An override replaces what it would otherwise add to.
  const mark = isOverrideFile(file) ? 'override ' : '';
  const set = (address: string, name: string | null, text: string, kind: Setting['kind'] = 'behaviour'): void =>
    void settings.push({ address, name, kind, text: mark + text });
  const define = (address: string, text: string): void => void values.push({ address, text: mark + text });
  const pick = ({ attributes }: Body, ...names: readonly string[]): string =>
    spellBody({ attributes: attributes.filter(({ name }) => names.includes(name)), blocks: [] }, source);
  // In an override, `false` undoes a `true`.
  const isOff = (value: Expression): boolean => !mark && /^"?false"?$/.test(spell(value, source));

  function readConditions(address: string, body: Body, types: readonly string[]): void {
    for (const type of types)
      for (const block of nested(body, type)) set(address, type, pick(block, 'condition'), 'condition');
  }

  function readResource(address: string, block: Body, within = ''): void {
    const add = (name: string, text: string): void => set(address, within + name, text);
    if (block.attributes.some(({ name }) => name === 'for_each'))
      define(`${address}.for_each`, pick(block, 'for_each'));
    // They run in order.
    for (const [index, each] of nested(block, 'provisioner', 1).entries())
      add(`provisioner "${each.labels[0]}"`, `${index} ${spellBody(each, source)}`);
    for (const each of nested(block, 'connection')) add('connection', spellBody(each, source));
    for (const lifecycle of nested(block, 'lifecycle')) {
      readConditions(address, lifecycle, ['precondition', 'postcondition']);
      for (const each of nested(lifecycle, 'action_trigger')) add('lifecycle.action_trigger', spellBody(each, source));
      for (const { name, value } of lifecycle.attributes) {
        const isDefault = /^(prevent_destroy|create_before_destroy)$/.test(name) && isOff(value);
        if (!isDefault && !/condition$|^action_trigger$/.test(name)) add(`lifecycle.${name}`, spell(value, source));
      }
    }
    // A write-only argument is in neither the plan nor the state.
    const parts = [
      ...block.attributes.map((each) => ({
        name: each.name,
        text: spellBody({ attributes: [each], blocks: [] }, source),
      })),
      ...block.blocks.map((each) => ({ name: each.labels[0] ?? each.type, text: spellBody(each, source) })),
    ];
    for (const { name, text } of parts) if (text.includes('_wo"=')) add(name, text);
  }

  function readSecrecy(address: string, { attributes }: Body): void {
    for (const { name, value } of attributes)
      if (/^(sensitive|ephemeral)$/.test(name) && !isOff(value)) set(address, name, spell(value, source), 'secret');
  }

  for (const block of nested(syntax, 'action', 2))
    set(`action.${block.labels.join('.')}`, null, spellBody(block, source));
  for (const block of syntax.blocks) {
    const { type, labels, attributes } = block;
    const name = labels.join('.');
    const address = `${type === 'variable' ? 'var' : type}.${name}`;
    const argument = (wanted: string): string | undefined => {
      const value = attributes.find((each) => each.name === wanted)?.value;
      return value && (stringOf(value) ?? spell(value, source));
    };
    if (type === 'resource') readResource(name, block);
    else if (type === 'removed') readResource(argument('from') ?? type, block, 'removed.');
    else if (type === 'ephemeral' || type === 'check') set(address, null, spellBody(block, source));
    else if (type === 'provider' && !block.empty)
      set([address, argument('alias')].filter(Boolean).join('.'), null, spellBody(block, source));
    else if (type === 'data') {
      define(address, spellBody(block, source));
      if (ACTING_DATA.has(labels[0] ?? '')) set(address, null, spellBody(block, source));
      else readResource(address, block);
    } else if (type === 'locals') {
      for (const each of attributes) define(`local.${each.name}`, spell(each.value, source));
    } else if (type === 'variable') {
      define(address, pick(block, 'default', 'type', 'nullable'));
      readSecrecy(address, block);
    } else if (type === 'output') {
      for (const each of [address, 'output']) define(each, `${name} ${pick(block, 'value')}`);
      readSecrecy(address, block);
      readConditions(address, block, ['precondition']);
    } else if (type === 'module') {
      define(address, pick(block, ...REPETITION));
      for (const each of attributes) define(`${address}.var.${each.name}`, spell(each.value, source));
    }
  }
}

const known = new WeakMap<TerraformModule, Promise<ModuleSettings | null>>();

/** Parses the whole files, of which a scan has only an outline. Null when one cannot be read. */
export function readSettings({ module, reader }: GraphNode): Promise<ModuleSettings | null> {
  const read = async (): Promise<ModuleSettings | null> => {
    const paths = module.sources.flatMap(({ path, origin }) => (origin ? [] : path));
    const { files, problems } = await reader.read(paths, null);
    if (problems.length + module.problems.length > 0) return null;
    const found: ModuleSettings = { settings: [], values: [] };
    for (const file of inLoadOrder(files)) {
      const source = reader.repoFiles.peek(file.path);
      if (source === null) return null;
      readFile(file, source, found);
    }
    return found;
  };
  return remember(known, module, () => read().catch(nullIfProblem));
}
