// Terraform's functions on text. Those that only cut or join it keep track of where each piece is written.
import { posix } from 'node:path';
import { concatMap } from '../../util/collections.ts';
import { computedPiece, type Piece, slicePieces } from './pieces.ts';
import {
  asNumber,
  asText,
  type BuiltIn,
  derived,
  FAILS,
  hasKnownOrder,
  isList,
  isMap,
  MAX_GROWTH,
  MAX_TEXT,
  sizeOf,
  sortedEntries,
  Traced,
  untraced,
  type Value,
} from './value.ts';

export function piecesOf(value: Value): readonly Piece[] | undefined {
  return value instanceof Traced ? value.pieces : undefined;
}

/** Where some part has pieces, the result has them too, with a hole for each part that is not known. */
export function joinTexts(parts: readonly Value[], separator: Value = ''): Value {
  const all = asText(separator) === '' ? parts : parts.flatMap((part, at) => (at > 0 ? [separator, part] : [part]));
  const texts = all.map(asText);
  if (texts.reduce((sum, text) => sum + (text?.length ?? 0), 0) > MAX_TEXT) return undefined;
  const joined = texts.includes(undefined) ? undefined : derived(texts.join(''), parts);
  const near = [...parts, separator].find(piecesOf);
  if (!(near instanceof Traced) || all.reduce<number>((sum, part) => sum + sizeOf(part), 0) > MAX_TEXT >> 4)
    return joined;
  const pieces = concatMap(
    all,
    (part) => piecesOf(part) ?? [computedPiece(asText(part) ?? null, (part instanceof Traced ? part : near).origin)],
  );
  const isSensitive = parts.some((part) => part instanceof Traced && part.isSensitive);
  return new Traced(asText(joined), (joined instanceof Traced ? joined : near).origin, isSensitive, pieces);
}

/** `whole` is known. */
export function sliceText(whole: Value, from: number, to: number): Value {
  const text = (asText(whole) ?? '').slice(from, to);
  if (!(whole instanceof Traced)) return text;
  const pieces = whole.pieces && slicePieces(whole.pieces, from, to);
  const { file, line } = pieces?.[0] ?? whole.origin;
  return new Traced(text, { file, line }, whole.isSensitive, pieces);
}

function allTexts(operands: readonly Value[]): [string, ...string[]] | undefined {
  const texts = operands.map(asText);
  return texts.length === 0 || texts.includes(undefined) ? undefined : (texts as [string, ...string[]]);
}

/** For a function whose operands are all text. */
function onText(compute: (...texts: string[]) => string | boolean | undefined): BuiltIn {
  return (operands) => {
    const texts = allTexts(operands);
    const result = texts && compute(...texts);
    if (operands.length === 1 && piecesOf(operands[0]) && result === untraced(operands[0])) return operands[0];
    return result === undefined ? undefined : derived(result, operands.slice(0, 1), operands);
  };
}

/** `measure` gives how much goes from the start and from the end. */
function trimming(measure: (text: string, other: string) => [start: number, end: number]): BuiltIn {
  return (operands) => {
    const [text, other = ''] = allTexts(operands) ?? [];
    if (text === undefined) return undefined;
    const [start, end] = measure(text, other);
    return sliceText(operands[0], start, Math.max(start, text.length - end));
  };
}

function countEnds(text: string, characters: string): [start: number, end: number] {
  let [start, end] = [0, 0];
  while (start < text.length && characters.includes(text.charAt(start))) start += 1;
  while (end < text.length && characters.includes(text.charAt(text.length - 1 - end))) end += 1;
  return [start, end];
}

function split(separator: Value, whole: Value): Value[] | undefined {
  const [by, text] = allTexts([separator, whole]) ?? [];
  const texts = by ? text?.split(by, MAX_GROWTH) : undefined;
  if (!by || !texts || texts.length === MAX_GROWTH) return undefined;
  let next = 0;
  return texts.map(({ length }) => {
    next += length + by.length;
    return sliceText(whole, next - by.length - length, next - by.length);
  });
}

/** A pattern between slashes is a regular expression, which JavaScript's engine could run for minutes. */
export function isPattern(text: string | undefined): boolean {
  return /^\/.*\/$/s.test(text ?? '');
}

function replace([text, from, to]: readonly Value[]): Value {
  const parts = isPattern(asText(from)) ? undefined : split(from, text);
  const joined = parts && joinTexts(parts, to);
  return joined instanceof Traced && [from, to].some((each) => each instanceof Traced && each.isSensitive)
    ? new Traced(joined.value, joined.origin, true)
    : joined;
}

/** Only `%s`, `%v`, `%q`, `%d` with no more than a width of zeros, and `%%`. */
function format([pattern, ...operands]: readonly Value[]): Value {
  let [next, end] = [0, 0];
  const parts = asText(pattern)
    ?.split(/(%(?:0\d)?.)/)
    .map((piece): Value => {
      end += piece.length;
      if (piece === '%%') return '%';
      if (!piece.startsWith('%')) return sliceText(pattern, end - piece.length, end);
      const operand = operands[next++];
      const text = asText(operand) ?? '';
      if (/^%[sv]$/.test(piece)) return operand;
      if (piece === '%q') return asText(operand) === undefined ? undefined : jsonEncode(joinTexts([operand]));
      if (!piece.endsWith('d') || !/^(0|[1-9]\d*)$/.test(text)) return undefined;
      return piece === '%d' ? operand : derived(text.padStart(Number(piece.slice(1, -1)), '0'), [operand]);
    });
  return parts && joinTexts(parts.filter((part) => untraced(part) !== ''));
}

function formatList([pattern, ...operands]: readonly Value[]): Value {
  const lists = operands.filter(isList);
  const size = lists[0]?.length ?? 1;
  const isSure = lists.every((list) => list.length === size && hasKnownOrder(list));
  if (!isSure || operands.includes(undefined) || size * sizeOf(pattern) > MAX_GROWTH) return undefined;
  return Array.from({ length: size }, (_, at) => format([pattern, ...operands.map((v) => (isList(v) ? v[at] : v))]));
}

const PLAIN = /^[ -~]*$/;

/** Terraform counts grapheme clusters. The result is never edited, since an edit would move the cut. */
function substr(text: string, offset = '', length = ''): string | undefined {
  const [from, size] = [asNumber(offset), asNumber(length)];
  if (from === undefined || size === undefined || !PLAIN.test(text)) return undefined;
  return text.slice(from).slice(0, size < 0 ? undefined : size);
}

const JSON_ESCAPED = /["\\<>&\u2028\u2029]|[^ -\uffff]/g;

/** A value that is not known becomes a string with a hole, so that the rest can still be parsed. */
export function jsonEncode(whole: Value): Value {
  const parts: Value[] = [];
  const addText = (value: Value, text: string): void => {
    let done = 0;
    for (const { 0: found, index } of text.matchAll(JSON_ESCAPED)) {
      const short = JSON.stringify(found).slice(1, -1);
      const code = `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`;
      // A NUL marks the top of the repository in a path, and must stay visible.
      parts.push(sliceText(value, done, index), found === '\0' ? found : short === found ? code : short);
      done = index + 1;
    }
    parts.push(sliceText(value, done, text.length));
  };
  const add = (given: Value, depth: number): void => {
    const value = untraced(given);
    if (parts.length > 4 * MAX_GROWTH || depth > 100) parts.push(undefined);
    else if (isMap(value) || (isList(value) && hasKnownOrder(value))) {
      parts.push(isMap(value) ? '{' : '[');
      for (const [at, [key, item]] of (isMap(value) ? sortedEntries(value) : [...value.entries()]).entries()) {
        if (at > 0) parts.push(',');
        if (typeof key === 'string') {
          add(key, depth);
          parts.push(':');
        }
        add(item, depth + 1);
      }
      parts.push(isMap(value) ? '}' : ']');
    } else if (value === null || typeof value === 'number' || typeof value === 'boolean') {
      parts.push(derived(String(value), [given]));
    } else {
      parts.push('"');
      if (typeof value === 'string') addText(given, value);
      else parts.push(given instanceof Traced ? new Traced(undefined, given.origin) : undefined);
      parts.push('"');
    }
  };
  add(whole, 0);
  return joinTexts(parts);
}

export const TEXT_FUNCTIONS: Readonly<Record<string, BuiltIn>> = {
  base64decode: onText((text) => {
    const decoded = Buffer.from(text, 'base64').toString();
    return Buffer.from(decoded).toString('base64') === text ? decoded : undefined;
  }),
  base64encode: onText((text) => (text.includes('\0') ? undefined : Buffer.from(text).toString('base64'))),
  basename: onText((path) => {
    const name = posix.basename(path) || (path ? '/' : '.');
    // That marks the top of the repository, whose name depends on the checkout.
    return name === '\0' ? undefined : name;
  }),
  chomp: trimming((text) => [0, countEnds(text, '\r\n')[1]]),
  dirname: onText((path) => posix.dirname(posix.join(path.slice(0, path.lastIndexOf('/') + 1), 'x'))),
  endswith: onText((text, end = '') => text.endsWith(end)),
  format,
  formatlist: formatList,
  indent: ([width, text]) => {
    const [size, lines] = [asNumber(width), split('\n', text)];
    if (size === undefined || !lines || size > 1000) return undefined;
    return size < 0 ? FAILS : joinTexts(lines, `\n${' '.repeat(size)}`);
  },
  join: ([separator, list, ...more]) =>
    asText(separator) !== undefined && isList(list) && hasKnownOrder(list) && more.length === 0
      ? joinTexts(list, separator)
      : undefined,
  jsonencode: ([value]) => jsonEncode(value),
  lower: onText((text) => text.toLowerCase()),
  replace,
  split: ([separator, text]) => split(separator, text),
  startswith: onText((text, start = '') => text.startsWith(start)),
  strcontains: onText((text, part = '') => text.includes(part)),
  substr: onText(substr),
  title: onText((text) => (PLAIN.test(text) ? text.replace(/\b[a-z]/g, (first) => first.toUpperCase()) : undefined)),
  trim: trimming(countEnds),
  trimprefix: trimming((text, start) => [text.startsWith(start) ? start.length : 0, 0]),
  trimspace: trimming((text) => [text.length - text.trimStart().length, text.length - text.trimEnd().length]),
  trimsuffix: trimming((text, end) => [0, text.endsWith(end) ? end.length : 0]),
  upper: onText((text) => text.toUpperCase()),
};
