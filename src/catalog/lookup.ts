// Finds advisories, written and imported, without reading or expanding more of them than a root needs.
import type { Literal } from '../terraform/hcl/syntax.ts';
import { groupBy, memoised, once, remember } from '../util/collections.ts';
import { isTooShort, meetsCondition, type ReadValue } from './conditions.ts';
import { expandPlace, type LazyAdvisory } from './expand.ts';
import type { Gap, Imported } from './products.ts';
import type { Advisory, Catalog, UsageAdvisory } from './types.ts';

/** The advisories that name one provider's types. */
export interface TypeIndex {
  has(type: string): boolean;
  /** It builds every advisory of the type, so prefer `select` where the block's values are at hand. */
  get(type: string): readonly UsageAdvisory[] | undefined;
  /**
   * Those that a block may match: all but the ones whose first condition fails on a known value. It remembers each
   * value's answer, so a thousand blocks with one runtime cost one pass over that type's advisories.
   */
  select(type: string, read: ReadValue): readonly UsageAdvisory[];
  /** Those whose first condition a known value leaves open: a version that is too short, or a name on no list. */
  selectOpen(type: string, read: ReadValue): readonly UsageAdvisory[];
  gapsOf(type: string): readonly Gap[] | undefined;
}

/** One type's advisories whose first condition is on the same path. */
interface PathGroup {
  readonly path: string | undefined;
  readonly all: () => readonly UsageAdvisory[];
  readonly withValue: (json: string) => readonly UsageAdvisory[];
  readonly openWith: (json: string) => readonly UsageAdvisory[];
}

/** What one file, product or advisory holds on a type. */
type Part = (type: string) => readonly LazyAdvisory[];

/** `providers` are the names under which one provider's advisories may be filed. */
export function indexTypes(
  catalog: Catalog,
  providers: readonly string[],
  written: readonly UsageAdvisory[],
): TypeIndex {
  const parts = new Map<string, Part[]>();
  const add = (types: Iterable<string>, part: Part): void => {
    for (const type of types) remember(parts, type, () => []).push(part);
  };
  const asLazy = (advisory: UsageAdvisory): LazyAdvisory => ({ first: advisory.when?.[0], build: () => [advisory] });
  for (const advisory of written) add(new Set(Object.values(advisory.types ?? {}).flat()), () => [asLazy(advisory)]);
  for (const { provider, paths, read } of catalog.indexed) {
    if (!providers.includes(provider)) continue;
    add(Object.keys(paths), (type) =>
      read()
        .filter(({ types }) => types?.resource?.includes(type) || types?.data?.includes(type))
        .map(asLazy),
    );
  }
  for (const [id, product] of Object.entries(catalog.imported.table.products)) {
    if (!providers.includes(product.provider)) continue;
    for (const place of product.places)
      add(
        place.types,
        once(() => expandPlace(catalog.imported, id, product, place)),
      );
  }
  const gaps = new Map<string, Gap[]>();
  for (const gap of catalog.imported.table.gaps.filter(({ provider }) => providers.includes(provider))) {
    for (const type of gap.types) remember(gaps, type, () => []).push(gap);
    add(gap.types, () => []);
  }

  const writtenById = once(() => new Map(catalog.advisories.map((advisory) => [advisory.id, advisory])));
  const build = (lazy: readonly LazyAdvisory[]): UsageAdvisory[] =>
    lazy
      .flatMap((each) => each.build())
      .filter((advisory) => (writtenById().get(advisory.id) ?? advisory) === advisory);
  const groupByPath = (type: string): PathGroup[] =>
    [
      ...groupBy(
        (parts.get(type) ?? []).flatMap((part) => part(type)),
        ({ first }) => first?.path,
      ),
    ].map(([path, lazy]) => ({
      path,
      all: once(() => build(lazy)),
      withValue: memoised((json) => {
        const value: Literal = JSON.parse(json);
        return build(lazy.filter(({ first }) => first && meetsCondition(first, value)));
      }),
      openWith: memoised((json) => build(findOpen(lazy, JSON.parse(json)))),
    }));
  const groups = new Map<string, PathGroup[]>();
  const groupsOf = (type: string): PathGroup[] => (parts.has(type) ? remember(groups, type, groupByPath) : []);
  const select = (type: string, read: ReadValue): UsageAdvisory[] =>
    groupsOf(type).flatMap(({ path, all, withValue }) => {
      const value = path === undefined ? undefined : read(path);
      return value === undefined ? all() : withValue(JSON.stringify(value));
    });
  return {
    has: (type) => parts.has(type),
    get: (type) => (parts.has(type) ? select(type, () => undefined) : undefined),
    select,
    gapsOf: (type) => gaps.get(type),
    selectOpen: (type, read) =>
      groupsOf(type).flatMap(({ path, openWith }) => {
        const value = path === undefined ? undefined : read(path);
        return value ? openWith(JSON.stringify(value)) : [];
      }),
  };
}

function findOpen(lazy: readonly LazyAdvisory[], value: Literal): LazyAdvisory[] {
  const named = lazy.filter(({ isNamed }) => isNamed);
  if (named.length === 0) return lazy.filter(({ first }) => first && isTooShort(first, value));
  return lazy.some(({ first }) => first && meetsCondition(first, value)) ? [] : named;
}

/** Every advisory. It reads all files and expands the whole snapshot, so it is for `explain` and the like. */
export function listAdvisories({ advisories, indexed, imported }: Catalog): Advisory[] {
  const replaced = new Set(advisories.map(({ id }) => id));
  const others = [...indexed.flatMap(({ read }) => read()), ...listImported(imported)];
  return [...advisories, ...others.filter(({ id }) => !replaced.has(id))];
}

export function listImported(imported: Imported): UsageAdvisory[] {
  return Object.entries(imported.table.products)
    .flatMap(([id, product]) => product.places.flatMap((place) => expandPlace(imported, id, product, place)))
    .flatMap(({ build }) => build());
}
