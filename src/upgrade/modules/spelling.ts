// One spelling for code that differs only in comments and layout, so that two releases can be compared.

import type { Attribute, Body, Expression, Step } from '../../terraform/hcl/syntax.ts';
import type { HclToken } from '../../terraform/hcl/tokens.ts';
import { tokenize } from '../../terraform/hcl/tokens.ts';
import { compareText } from '../../util/collections.ts';

/** What looks like an interpolation must not pass for one. */
function escaped(literal: string): string {
  return JSON.stringify(literal).slice(1, -1).replaceAll('${', '\\u0024{');
}

/** For what the parser did not take apart. A template in JSON is one string, and stays as it is written. */
function spellTokens(written: string): string {
  const spellAll = (tokens: readonly HclToken[]): string =>
    tokens
      .filter(({ kind }) => kind !== 'newline')
      .map(({ kind, text, inner, start, end }) =>
        kind === 'group' ? `${text}${spellAll(inner)})` : written.slice(start, end),
      )
      .join(' ')
      .replaceAll(' . ', '.');
  return written.startsWith('"') ? written : spellAll(tokenize(written));
}

function spellAttributes(attributes: readonly Attribute[], text: string): string[] {
  return attributes
    .toSorted((a, b) => compareText(a.name, b.name))
    .map(({ name, value }) => `"${escaped(name)}"=${spell(value, text)}`);
}

/** `text` is that of the file. References keep their usual form, such as `var.name`. */
export function spell(node: Expression, text: string): string {
  const all = (nodes: readonly Expression[]): string => nodes.map((each) => spell(each, text)).join(',');
  const written = (): string => text.slice(node.start, node.end);
  switch (node.kind) {
    case 'literal':
      // A long number has lost digits.
      if (typeof node.value === 'number' && !Number.isSafeInteger(node.value)) return written();
      return typeof node.value === 'string' ? `"${escaped(node.value)}"` : String(node.value);
    case 'reference':
      return node.path.join('.');
    case 'template':
      return `"${node.parts.map((part) => (typeof part === 'string' ? escaped(part) : `\${${spell(part, text)}}`)).join('')}"`;
    case 'tuple':
      return `[${all(node.items)}]`;
    case 'object':
      return `{${spellAttributes(node.entries, text)}}`;
    case 'call':
      // The parser puts `_()` in place of syntax that it does not know.
      return node.name === '_' ? spellTokens(written()) : `${node.name}(${all(node.operands)})`;
    case 'operation':
      return `(${node.operator} ${all(node.operands)})`;
  }
  const { form } = node;
  const spellStep = (step: Step): string => (typeof step === 'string' ? `.${step}` : `[${spell(step, text)}]`);
  switch (form?.type) {
    case 'index':
    case 'splat':
      return `${spell(form.target, text)}${form.type === 'splat' ? '[*]' : ''}${form.steps.map(spellStep).join('')}`;
    case 'spread':
      return `${form.name}(${all(form.operands)}...)`;
    case 'object':
      return `{(${all(form.keysAndValues)})}`;
    case 'for': {
      const { keyName = '', valueName, collection, results, condition, grouped } = form;
      const end = `${grouped ? '...' : ''}${condition ? ` if ${spell(condition, text)}` : ''}`;
      return `[for ${keyName},${valueName} in ${spell(collection, text)}:${all(results)}${end}]`;
    }
    default:
      return spellTokens(written());
  }
}

export function spellBody({ attributes, blocks }: Body, text: string): string {
  const nested = blocks.map((block) => `${JSON.stringify([block.type, ...block.labels])}${spellBody(block, text)}`);
  return `{${[...spellAttributes(attributes, text), ...nested]}}`;
}
