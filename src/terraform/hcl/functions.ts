// Terraform's functions, as far as settings are built with them. Each answers unknown where it is not sure.

import { compareText } from '../../util/collections.ts';
import { MAX_NESTING } from './syntax.ts';
import { TEXT_FUNCTIONS } from './text-functions.ts';
import {
  type Attempt,
  areEqual,
  asBoolean,
  asNumber,
  asText,
  type BuiltIn,
  derived,
  FAILS,
  hasKnownOrder,
  isList,
  isMap,
  knownEntries,
  MAX_GROWTH,
  markSensitive,
  member,
  PartialMap,
  sortedEntries,
  toSet,
  untraced,
  type Value,
} from './value.ts';

function onList(compute: (list: readonly Value[], second: Value, third: Value) => Attempt): BuiltIn {
  return ([list, second, third]) => (isList(list) && hasKnownOrder(list) ? compute(list, second, third) : undefined);
}

function onNumbers(compute: (a: number, b: number) => number): BuiltIn {
  return (operands) => {
    const numbers = operands.map(asNumber);
    const isKnown = numbers.length > 0 && numbers.every((number) => number !== undefined);
    return isKnown ? numbers.reduce((a, b) => compute(a, b)) : undefined;
  };
}

/** The first operand that is not empty. One that is unknown may be it. */
function firstUnless(isEmpty: (value: Value) => boolean): BuiltIn {
  return (operands) => {
    const index = operands.findIndex((operand) => !isEmpty(untraced(operand)));
    return index < 0 ? FAILS : operands[index];
  };
}

export function mergeMaps(operands: readonly Value[]): Value {
  let merged = new Map<string, Value>();
  let isWhole = true;
  for (const operand of operands.map(untraced)) {
    if (operand === null) continue;
    // What is not known may replace any earlier key.
    if (!isMap(operand)) [merged, isWhole] = [new Map(), false];
    for (const [key, value] of knownEntries(operand) ?? []) merged.set(key, value);
  }
  if (isWhole) return merged;
  return merged.size > 0 ? new PartialMap(merged) : undefined;
}

/** An unknown item may be a list of any length. */
function flatten(list: readonly Value[], depth = 0): Value[] | undefined {
  if (depth > MAX_NESTING) return undefined;
  const parts = list.map((item) => (isList(item) ? flatten(item, depth + 1) : item === undefined ? undefined : [item]));
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}

function contains([list, wanted]: readonly Value[]): Value {
  if (!isList(list)) return undefined;
  const answers = list.map((item) => areEqual(item, wanted));
  return answers.includes(true) || (answers.includes(undefined) ? undefined : false);
}

function length([given]: readonly Value[]): Value {
  const value = untraced(given);
  if (isMap(value)) return value.size;
  if (isList(value)) return hasKnownOrder(value) || value.length < 2 ? value.length : undefined;
  // Terraform counts grapheme clusters.
  return typeof value === 'string' && /^[ -~]*$/.test(value) ? value.length : undefined;
}

function lookup(operands: readonly Value[]): Attempt {
  const [map, key, fallback] = operands;
  if (!isMap(map) && !(map instanceof PartialMap)) return undefined;
  const found = member(map, key);
  return found === FAILS && operands.length > 2 ? fallback : found;
}

function setProduct(operands: readonly Value[]): Value {
  if (!operands.every(isList)) return undefined;
  if (operands.reduce((size, list) => size * Math.max(list.length, 1), operands.length) > MAX_GROWTH) return undefined;
  return toSet(
    operands.reduce<Value[][]>((rows, list) => rows.flatMap((row) => list.map((item) => [...row, item])), [[]]),
  );
}

function range(operands: readonly Value[]): Value {
  const [from, to] = (operands.length === 1 ? [0, ...operands] : operands).map(asNumber);
  if (operands.length > 2 || from === undefined || to === undefined || to < from || to - from > 1024) return undefined;
  return Array.from({ length: Math.ceil(to - from) }, (_, index) => from + index);
}

function convert(compute: (value: Value) => string | number | boolean | undefined): BuiltIn {
  return ([value]) => {
    if (isMap(value) || isList(value)) return FAILS;
    const result = untraced(value) === null ? null : compute(value);
    return result === undefined ? undefined : derived(result, [value]);
  };
}

const same: BuiltIn = ([value]) => value;
const allKnown = (list: readonly Value[]): boolean => list.every((item) => untraced(item) !== undefined);

const FUNCTIONS: Readonly<Record<string, BuiltIn>> = {
  ...TEXT_FUNCTIONS,
  alltrue: ([list]) => (isList(list) ? list.reduce((all, item) => operate('&&', [all, item]), true) : undefined),
  anytrue: ([list]) => (isList(list) ? list.reduce((any, item) => operate('||', [any, item]), false) : undefined),
  coalesce: firstUnless((value) => value === null || value === ''),
  coalescelist: firstUnless((value) => isList(value) && value.length === 0),
  compact: onList((list) => (allKnown(list) ? list.filter((item) => asText(item)) : undefined)),
  concat: (operands) =>
    operands.every(isList) && operands.reduce((sum, list) => sum + list.length, 0) <= MAX_GROWTH
      ? operands.flat()
      : undefined,
  contains,
  distinct: onList((list) => {
    const firsts = new Map(list.toReversed().map((item) => [asText(item), item]));
    return firsts.has(undefined) ? undefined : [...new Set(list.map((item) => firsts.get(asText(item))))];
  }),
  element: onList((list, index) => {
    const at = asNumber(index);
    return at === undefined || at < 0 ? undefined : member(list, at % list.length);
  }),
  flatten: ([list]) => (isList(list) ? flatten(list) : undefined),
  index: onList((list, wanted) => {
    const at = list.findIndex((item) => areEqual(item, wanted) !== false);
    return at < 0 ? FAILS : areEqual(list[at], wanted) && at;
  }),
  keys: ([map]) => (isMap(map) ? sortedEntries(map).map(([key]) => key) : undefined),
  length,
  lookup,
  max: onNumbers(Math.max),
  merge: mergeMaps,
  min: onNumbers(Math.min),
  nonsensitive: same,
  one: onList((list) => (list.length > 1 ? FAILS : list.length === 0 ? null : list[0])),
  range,
  reverse: onList((list) => list.toReversed()),
  sensitive: ([value]) => markSensitive(value),
  setproduct: setProduct,
  setunion: (operands) => (operands.every(isList) ? toSet(operands.flat()) : undefined),
  slice: onList((list, start, end) => {
    const [from, to] = [asNumber(start), asNumber(end)];
    if (from === undefined || to === undefined) return undefined;
    return from < 0 || from > to || to > list.length ? FAILS : list.slice(from, to);
  }),
  sort: onList((list) =>
    list.every((item) => typeof untraced(item) === 'string')
      ? list.toSorted((a, b) => compareText(asText(a) ?? '', asText(b) ?? ''))
      : undefined,
  ),
  tobool: convert(asBoolean),
  tolist: ([list]) => (isList(list) && hasKnownOrder(list) ? [...list] : undefined),
  tomap: same,
  tonumber: convert(asNumber),
  toset: ([list]) => (isList(list) ? toSet(list) : undefined),
  tostring: ([value]) => (typeof untraced(value) === 'string' ? value : convert(asText)([value])),
  values: ([map]) => (isMap(map) ? sortedEntries(map).map(([, value]) => value) : undefined),
  zipmap: onList((keys, values) => {
    const names = keys.map(asText);
    if (!isList(values) || values.length !== keys.length || !names.every((name) => name !== undefined))
      return undefined;
    return new Map(names.map((name, index) => [name, values[index]]));
  }),
};

export function findBuiltIn(name: string): BuiltIn | undefined {
  return Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
}

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number | boolean>> = {
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

/** Every operator but the conditional. */
export function operate(operator: string, operands: readonly Value[]): Value {
  const [a, b] = operator === '-' && operands.length === 1 ? [0, ...operands] : operands;
  const [left, right] = [asBoolean(a), asBoolean(b)];
  switch (operator) {
    case '!':
      return left === undefined ? undefined : !left;
    case '&&':
      return left === false || right === false ? false : left && right;
    case '||':
      return left || right ? true : left === undefined ? undefined : right;
    case '==':
    case '!=': {
      const equal = areEqual(a, b);
      return equal === undefined ? undefined : equal === (operator === '==');
    }
    default: {
      const [x, y] = [asNumber(a), asNumber(b)];
      const result = x === undefined || y === undefined ? undefined : ARITHMETIC[operator]?.(x, y);
      // Terraform's fractions are more exact than JavaScript's.
      return typeof result === 'number' && !Number.isSafeInteger(result) ? undefined : result;
    }
  }
}
