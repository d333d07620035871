// Updates the references to an argument that a rule changes, and its entries in `ignore_changes`.

import type { MigrationRule, RuleOfKind } from '../../catalog/migration-rules.ts';
import { attributeOf, blocksOf, type Expression } from '../../terraform/hcl/syntax.ts';
import type { Splice } from '../../util/edit.ts';
import { argumentAt, findNestedBlocks, type ModuleBlocks, type RuleSite, spanText } from './blocks.ts';
import {
  type ArgumentReference,
  findPassedToModules,
  findPossibleReferences,
  findReferences,
  type ReferenceQuery,
} from './find-references.ts';
import { insertAt, lineStart, matchAt, replaceSpan } from './layout.ts';
import { editResult, type RuleResult } from './report.ts';
import { hclLiteral } from './values.ts';

/** The paths whose references a rule can break. */
export function affectedPaths(rule: MigrationRule): string[] {
  if (['default', 'computed', 'require', 'case', 'copy', 'review'].includes(rule.kind)) return [];
  const keepsName = !('to' in rule) || rule.path.split('.').at(-1) === rule.to;
  const keepsShape = rule.kind === 'blocks' || rule.kind === 'id' || (rule.kind === 'value' && rule.form === 'list');
  if (keepsName && keepsShape) return [];
  if (rule.kind === 'manual' && rule.values) return [];
  if (rule.kind === 'lift') return [rule.path.slice(0, rule.path.lastIndexOf('.'))];
  return rule.kind === 'id' ? [rule.path, ...rule.scope] : [rule.path];
}

/** What to use in place of a removed argument: its successor, or else the rule's note. */
function advice(rule: MigrationRule): { to?: string; note?: string } {
  if (rule.kind === 'nest') return { to: `${rule.block}.${rule.to}` };
  return 'to' in rule ? { to: rule.to } : { note: rule.note };
}

function renameReference(rule: RuleOfKind<'rename'>, { text, traversal, step, splat }: ArgumentReference): RuleResult {
  const { convert, to } = rule;
  const at = traversal.start;
  if (convert === 'split' || convert === 'seconds' || (convert && splat))
    return { at, task: { kind: 'reads-converted', to } };
  const name = replaceSpan(step, step.name === null ? `["${to}"]` : to);
  const change = { kind: 'rename-reference', to, convert } as const;
  const wrap = (before: string, after: string): RuleResult => {
    // Parentheses are needless only around a whole value.
    const whole = /[^=!<>]= *$/.test(text.slice(lineStart(text, at), at)) && matchAt(/ *\r?\n/y, text, step.end);
    const [open, close] = whole || convert === 'list' ? ['', ''] : ['(', ')'];
    return editResult(at, change, [insertAt(at, open + before), name, insertAt(step.end, after + close)]);
  };
  if (!convert) return editResult(at, change, [name]);
  if (convert === 'invert') return wrap('!', '');
  return convert === 'list' ? wrap('one(', ')') : wrap('', ` == ${hclLiteral(convert.true)}`);
}

function isIndexed({ text, step }: ArgumentReference): boolean {
  return matchAt(/\[(?!\*)|\.\d/y, text, step.end) !== '';
}

/** A set sorts its items, so an index means what it did only when there is just one. */
function indexSet(rule: MigrationRule, reference: ArgumentReference, module: ModuleBlocks): RuleResult[] {
  const { text, traversal, step, splat, declaration } = reference;
  const at = traversal.start;
  const indexed = isIndexed(reference);
  if (!indexed && !/\b(?:element|concat|slice|index)\(\s*$/.test(text.slice(Math.max(0, at - 40), at))) return [];
  if (splat) return [{ at, task: { kind: 'set-splat' } }];
  const single = module.byAddress.get(declaration.address)?.every(({ block }) => {
    const value = attributeOf(block, rule.path)?.value;
    if (value) return value.kind === 'tuple' && value.items.length === 1;
    const nested = findNestedBlocks(block, rule.path);
    return nested.length === 1 && nested[0]?.form === 'static';
  });
  const result = editResult(at, { kind: 'wrap-tolist' }, [insertAt(at, 'tolist('), insertAt(step.end, ')')]);
  return [single ? result : { ...result, task: { kind: 'set-order' } }];
}

/** Keeps the value of a reference to a list of one that is now an object (`value`), or the reverse (`index`). */
function reshapeReference(kind: 'value' | 'index', { text, traversal, step, splat }: ArgumentReference): RuleResult[] {
  const at = traversal.start;
  const next = traversal.steps[traversal.steps.indexOf(step) + 1];
  const reshape = (...splices: Splice[]): RuleResult[] => [editResult(at, { kind: 'reshape-reference' }, splices)];
  const unsure: RuleResult[] = [{ at, task: { kind: 'reads-reshaped' } }];
  // After the old `.*` splat, an index in brackets applies to the whole result.
  if (/\.\s*\*/.test(text.slice(at, step.start))) return unsure;
  const index = next?.name === null ? spanText(text, next) : '';
  if (kind === 'index') {
    if (next?.name || index.startsWith('["')) return reshape(insertAt(step.end, '[0]'));
    if (next || text.slice(0, at).endsWith('one(')) return [];
    return splat ? unsure : reshape(insertAt(at, 'one('), insertAt(step.end, ')'));
  }
  // A splat makes a list of one from an object, and an empty one from null.
  if (!next) return reshape(insertAt(step.end, '[*]'));
  if (next.name !== null || /^(\[\s*\*|\.\s*\*|\[")/.test(index)) return [];
  if (!/^(\[\s*0\s*\]|\.0)$/.test(index)) return unsure;
  return reshape(replaceSpan(next, ''));
}

function repointReference(rule: RuleOfKind<'repoint'>, { traversal, step, block }: ArgumentReference): RuleResult[] {
  const argument = block?.attributes.find(({ start, end }) => start <= traversal.start && traversal.end <= end);
  if (block?.type === 'resource' && rule.except?.includes(`${block.labels[0]}.${argument?.name}`)) return [];
  const splice = replaceSpan(step, step.name === null ? `["${rule.to}"]` : rule.to);
  return [editResult(traversal.start, { kind: 'repoint', to: rule.to }, [splice])];
}

/** No error shows a module that it now reads another value under the same name, so calls that pass the resource count. */
export function checksCalls(rule: MigrationRule): boolean {
  return rule.kind === 'repoint';
}

export function migrateReferences(rule: MigrationRule, query: ReferenceQuery): RuleResult[] {
  const certain = findReferences(query);
  const passed = checksCalls(rule) ? findPassedToModules(query) : [];
  const possible = new Set([...findPossibleReferences(query), ...passed]);
  const migrate = (reference: ArgumentReference): RuleResult[] => {
    const at = reference.traversal.start;
    if (rule.kind === 'index' || (rule.kind === 'value' && rule.form === 'object')) {
      return possible.has(reference)
        ? [{ at, task: { kind: 'reads-reshaped' } }]
        : reshapeReference(rule.kind, reference);
    }
    if (rule.kind === 'set' && possible.has(reference)) {
      const note = 'If this reads it, wrap it in `tolist`: it is now a set, which has no indexes.';
      return isIndexed(reference) ? [{ at, task: { kind: 'review', note } }] : [];
    }
    if (possible.has(reference)) return [{ at, task: { kind: 'may-read-removed', ...advice(rule) } }];
    if (rule.kind === 'rename') return [renameReference(rule, reference)];
    if (rule.kind === 'repoint') return repointReference(rule, reference);
    if (rule.kind === 'json') return decodeReference(reference);
    if (rule.kind === 'set') return indexSet(rule, reference, query.module);
    return [{ at, task: { kind: 'reads-removed', ...advice(rule) } }];
  };
  return [...certain, ...possible].flatMap((reference) => {
    const { address, target } = reference.declaration;
    return migrate(reference).map((result) => ({ ...result, subject: { address, target, argument: query.path } }));
  });
}

function decodeReference({ text, traversal, step }: ArgumentReference): RuleResult[] {
  // A reference that reads inside the argument already treats it as a value.
  if (step !== traversal.steps.at(-1)) return [];
  const at = traversal.start;
  const open = /(?<![\w.:-])jsondecode\(\s*$/.exec(text.slice(Math.max(0, at - 200), at))?.[0];
  const close = matchAt(/\s*,?\s*\)/y, text, traversal.end);
  if (!open || !close) return [{ at, task: { kind: 'reads-json-text' } }];
  const splices = [
    replaceSpan({ start: at - open.length, end: at }, ''),
    replaceSpan({ start: traversal.end, end: traversal.end + close.length }, ''),
  ];
  return [editResult(at, { kind: 'remove-jsondecode' }, splices)];
}

/** Takes an item out of a list, with its comma, and its line if it is alone there. */
function removeFromList(text: string, item: Expression): Splice {
  const after = matchAt(/[ \t]*,?[ \t]*/y, text, item.end);
  const end = item.end + after.length;
  const before = text.slice(lineStart(text, item.start), item.start);
  const lineBreak = matchAt(/\r?\n/y, text, end);
  if (before.trim() === '' && lineBreak)
    return replaceSpan({ start: item.start - before.length, end: end + lineBreak.length }, '');
  const comma = after.includes(',') ? '' : (/,[ \t]*$/.exec(before)?.[0] ?? '');
  return replaceSpan({ start: item.start - comma.length, end }, '');
}

function migrateEntry(rule: MigrationRule, path: string, site: RuleSite, item: Expression): RuleResult[] {
  const { text } = site;
  const last = path.slice(path.lastIndexOf('.') + 1);
  // Old code quotes these names, and JSON always does.
  const pattern = path.split('.').join(String.raw`(?:\[[^\]]*\]|\.\d+)?\.`);
  const match = new RegExp(String.raw`^"?${pattern}(?![\w-])`).exec(spanText(text, item))?.[0];
  if (match && rule.kind === 'set' && matchAt(/\[|\.\d/y, text, item.start + match.length)) {
    const note = 'It is now a set, whose items `ignore_changes` cannot name. Ignore all of it, or remove the entry.';
    return [{ at: item.start, task: { kind: 'review', refused: true, note } }];
  }
  if (!match || ['set', 'json', 'repoint'].includes(rule.kind) || (rule.kind === 'rename' && rule.to === last))
    return [];
  const end = item.start + match.length;
  const name = { start: end - last.length, end };
  const becomes = (to: string, span = name): RuleResult[] => [
    editResult(item.start, { kind: 'replace-ignored', to }, [replaceSpan(span, to)]),
  ];
  if (rule.kind === 'index' || (rule.kind === 'value' && !rule.to)) {
    const index = matchAt(/\[0\]|\.0/y, text, end);
    const isStale = rule.kind === 'index' ? !index && text[end] === '.' : index !== '';
    return isStale ? becomes(rule.kind === 'index' ? `${last}[0]` : last, { ...name, end: end + index.length }) : [];
  }
  if (rule.kind === 'rename' || (rule.kind === 'id' && path === rule.path)) return becomes(rule.to);
  if (rule.kind === 'blocks' && rule.to && item.end - end <= 1) return becomes(rule.to);
  if (rule.kind === 'nest') {
    // Ignoring one argument of a block that is left out would not stop the block's removal.
    const hasBlock = !rule.each && blocksOf(site.declaration.block, rule.block).length > 0;
    return becomes(hasBlock ? `${rule.block}[0].${rule.to}` : rule.block);
  }
  if (rule.kind === 'lift') return becomes(rule.to, { start: name.start, end: item.end - Number(match[0] === '"') });
  if (rule.kind === 'drop') return [editResult(item.start, { kind: 'remove-ignored' }, [removeFromList(text, item)])];
  return [{ at: item.start, task: { kind: 'ignores-removed', ...advice(rule) } }];
}

/** `site` is a `lifecycle` block. */
export function migrateIgnored(rule: MigrationRule, path: string, site: RuleSite): RuleResult[] {
  const list = argumentAt(site)?.value;
  return list?.kind === 'tuple' ? list.items.flatMap((item) => migrateEntry(rule, path, site, item)) : [];
}
