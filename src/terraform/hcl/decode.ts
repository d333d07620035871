// `yamldecode` and `jsondecode`. Each string that they give keeps the place where it is written.
import { type Node, type ParseError, parseTree } from 'jsonc-parser';
import { isAlias, isMap, isScalar, isSeq } from 'yaml';
import { readYamlDocument } from '../../util/yaml/document.ts';
import { computedPiece, HOLE, joinPieces, locateOffset, type Piece, slicePieces } from './pieces.ts';
import { type Literal, MAX_NESTING } from './syntax.ts';
import { type Attempt, FAILS, Traced, type Value } from './value.ts';

/** `from` and `to` enclose its spelling, in which its words are looked for in turn. */
function traceScalar(value: Literal, source: Traced, from: number, to: number): Value {
  const pieces = source.pieces ?? [];
  const origin = locateOffset(pieces, from) ?? source.origin;
  if (typeof value !== 'string') return new Traced(value, origin, source.isSensitive);
  const spelling = joinPieces(pieces).slice(from, to);
  const placed: Piece[] = [];
  let done = 0;
  for (const word of spelling.includes(value) ? [value] : value.split(/([\w.+-]+)/)) {
    const at = word === value || /\w/.test(word) ? spelling.slice(done, done + word.length + 200).indexOf(word) : -1;
    if (at < 0) placed.push(computedPiece(word, origin));
    else {
      placed.push(...slicePieces(pieces, from + done + at, from + done + at + word.length));
      done += at + word.length;
    }
  }
  return new Traced(value.includes(HOLE) ? undefined : value, origin, source.isSensitive, placed);
}

export function decodeJson(source: Traced): Attempt {
  const text = joinPieces(source.pieces ?? []);
  let depth = 0;
  // The parser recurses.
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.)*"?|[[\]{}]/g)) {
    if (token.length === 1) depth += '[{'.includes(token) ? 1 : -1;
    if (depth > MAX_NESTING) return undefined;
  }
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { disallowComments: true });
  if (!root || errors.length > 0) return source.value === undefined ? undefined : FAILS;
  const read = ({ type, value, offset, length, children = [] }: Node): Value => {
    if (type === 'array') return children.map(read);
    if (type !== 'object') {
      // `jsonencode` writes a value of any type that is not known as a string with a hole.
      if (value === HOLE || (type === 'number' && !isExact(value))) return undefined;
      return traceScalar(value, source, offset, offset + length);
    }
    const entries = children.map(({ children: [key, item] = [] }) => [String(key?.value), item && read(item)] as const);
    return entries.some(([key]) => key.includes(HOLE)) ? undefined : new Map(entries);
  };
  return read(root);
}

/** Terraform's numbers have more digits than JavaScript's. */
function isExact(number: number): boolean {
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER;
}

const YAML_TRUE = /^(y|Y|yes|Yes|YES|on|On|ON)$/;
const YAML_FALSE = /^(n|N|no|No|NO|off|Off|OFF)$/;
/** Dates, and numbers with a leading zero or underscores, which YAML's versions read differently. */
const DISPUTED = /^(\d{4}-\d\d?-\d\d?([Tt ].*)?|[-+]?(0[\dbox][\da-fA-F_]*|\d+_[\d_.]*))$/;

export function decodeYaml(source: Traced): Attempt {
  const text = joinPieces(source.pieces ?? []);
  // A hole at the start of a line may hold any keys.
  const document = new RegExp(`^[ \\t-]*${HOLE}`, 'm').test(text) ? null : readYamlDocument(text);
  if (!document) return undefined;
  const read = (node: unknown): Value => {
    if (isAlias(node)) return read(node.resolve(document));
    if (isSeq(node)) return node.items.map(read);
    if (isMap(node)) {
      const map = new Map<string, Value>();
      for (const { key, value } of node.items) {
        const name = isScalar(key) ? String(key.source) : HOLE;
        const item = read(value);
        const isPlain = isScalar(key) && key.type === 'PLAIN';
        if (name.includes(HOLE)) return undefined;
        if (name !== '<<' || !isPlain) map.set(isPlain ? String(readBoolean(name) ?? name) : name, item);
        else if (item instanceof Map) for (const [each, merged] of item) map.set(each, merged);
        else return undefined;
      }
      return map;
    }
    if (!isScalar(node)) return null;
    const [from = 0, to = 0] = node.range ?? [];
    const [value, spelling] = [node.value as Literal, String(node.source)];
    if (node.type !== 'PLAIN') {
      const isBlock = node.type === 'BLOCK_LITERAL' || node.type === 'BLOCK_FOLDED';
      return traceScalar(value, source, isBlock ? text.indexOf('\n', from) + 1 : from, to);
    }
    if (value === HOLE || DISPUTED.test(spelling) || (typeof value === 'number' && !isExact(value))) return undefined;
    return traceScalar(node.tag ? value : (readBoolean(spelling) ?? value), source, from, to);
  };
  return read(document.contents);
}

function readBoolean(spelling: string): boolean | undefined {
  return YAML_TRUE.test(spelling) || (YAML_FALSE.test(spelling) ? false : undefined);
}
