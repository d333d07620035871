/** Orders by code unit, so that output is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function sortedUnique(items: Iterable<string>): string[] {
  return [...new Set(items)].sort();
}

/** `flatMap` for code that runs for every root: V8's own is several times slower. */
export function concatMap<T, U>(items: readonly T[], listOf: (item: T) => readonly U[]): U[] {
  const all: U[] = [];
  items.forEach((item) => {
    const list = listOf(item);
    for (let index = 0; index < list.length; index += 1) all.push(list[index] as U);
  });
  return all;
}

/** Keeps the first item of each key. */
export function uniqueBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  return [...groupBy(items, keyOf).values()].map(([first]) => first);
}

export type NonEmpty<T> = [T, ...T[]];

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, NonEmpty<T>> {
  const groups = new Map<K, NonEmpty<T>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The value under `key`, made and stored first if there is none. */
export function remember<K, V>(cache: Store<K, V>, key: K, make: (key: K) => V): V {
  const known = cache.get(key);
  if (known !== undefined || cache.has(key)) return known as V;
  const made = make(key);
  cache.set(key, made);
  return made;
}

/** A Map, a WeakMap or an LRUCache. */
interface Store<K, V> {
  get(key: K): V | undefined;
  has(key: K): boolean;
  set(key: K, value: V): unknown;
}

/** Makes its value on the first call, and gives the same one from then on. */
export function once<V>(make: () => V): () => V {
  let made: { readonly value: V } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

const MAX_MEMOISED = 10_000;

/**
 * For pure functions of text. It starts afresh when full, so a server does not grow. An LRU cache would reorder on
 * every hit, and a large scan has millions.
 */
export function memoised<V>(compute: (key: string) => V): (key: string) => V {
  const known = new Map<string, V>();
  return (key) => {
    const hit = known.get(key);
    if (hit !== undefined) return hit;
    if (known.size >= MAX_MEMOISED) known.clear();
    const value = compute(key);
    known.set(key, value);
    return value;
  };
}
