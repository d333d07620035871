import type { ResourceMode } from '../terraform/module/types.ts';
import type { VersionRange } from '../terraform/version.ts';
import { groupBy, once, remember } from '../util/collections.ts';
import { indexTypes, type TypeIndex } from './lookup.ts';
import type { Catalog, NamespaceAdvisory, ProviderData, UsageAdvisory } from './types.ts';

/** The releases that lack a type which earlier ones had. */
export interface Absence extends VersionRange {
  readonly type: string;
  readonly mode: ResourceMode;
  readonly successors: readonly string[];
}

/** One provider's part of the catalog, arranged so that a root pays only for the types that it uses. */
export interface ProviderIndex {
  readonly data: ProviderData | undefined;
  readonly hasRetirements: boolean;
  readonly namespaces: readonly NamespaceAdvisory[];
  readonly forAnyType: readonly UsageAdvisory[];
  readonly byType: TypeIndex;
  /** By type, the names in some advisory's `argument`, where a value in doubt gives a warning. */
  readonly warnedArguments: ReadonlyMap<string, readonly string[]>;
  readonly absences: ReadonlyMap<string, readonly Absence[]>;
}

const indexes = new WeakMap<Catalog, Map<string, () => ProviderIndex>>();
const UNKNOWN_PROVIDER: ProviderIndex = {
  data: undefined,
  hasRetirements: false,
  namespaces: [],
  forAnyType: [],
  byType: { has: () => false, get: () => undefined, select: () => [], selectOpen: () => [], gapsOf: () => undefined },
  warnedArguments: new Map(),
  absences: new Map(),
};

export function indexFor(catalog: Catalog, provider: string): ProviderIndex {
  let known = indexes.get(catalog);
  if (!known) {
    const filed = [...catalog.advisories, ...catalog.indexed, ...Object.values(catalog.imported.table.products)];
    const withRetirements = new Set(filed.map((each) => each.provider));
    const withGaps = new Set(catalog.imported.table.gaps.map((gap) => gap.provider));
    const names = [...catalog.providers.keys(), ...withRetirements, ...withGaps].flatMap((name) => [
      name,
      ...twinsOf(name),
    ]);
    known = new Map(names.map((name) => [name, once(() => buildIndex(catalog, name, withRetirements))]));
    indexes.set(catalog, known);
  }
  return known.get(provider)?.() ?? UNKNOWN_PROVIDER;
}

/** Other addresses with the same code and version numbers: OpenTofu's builds, and Google's beta provider. */
function twinsOf(provider: string): string[] {
  const [namespace, type] = provider.split('/');
  if (namespace !== 'hashicorp') return [];
  return [`opentofu/${type}`, ...(type === 'google' ? ['hashicorp/google-beta', 'opentofu/google-beta'] : [])];
}

/** The names under which the catalog may hold data on a provider, its own first. */
export function providerNames(provider: string): string[] {
  const upstream = provider.replace(/^opentofu\//, 'hashicorp/');
  return [...new Set([provider, upstream, upstream === 'hashicorp/google-beta' ? 'hashicorp/google' : upstream])];
}

function buildIndex(catalog: Catalog, provider: string, withRetirements: ReadonlySet<string>): ProviderIndex {
  const names = providerNames(provider);
  const tables = names.flatMap((name) => catalog.providers.get(name) ?? []);
  const own = catalog.advisories.filter((advisory) => names.includes(advisory.provider));
  const usage = own.filter((advisory) => advisory.kind !== 'namespace');
  const absences = tables.flatMap(({ removedTypes, typeGaps = [] }): Absence[] => [
    ...removedTypes.map(({ type, mode, removedIn, successors }) => ({
      type,
      mode,
      successors,
      from: removedIn,
      to: null,
    })),
    ...typeGaps.map((gap) => ({ ...gap, successors: [] })),
  ]);
  const warnedArguments = new Map<string, string[]>();
  for (const { types, argument } of usage) {
    if (argument)
      for (const type of types?.resource ?? []) remember(warnedArguments, type, () => []).push(argument.name);
  }
  return {
    warnedArguments,
    data: tables[0],
    hasRetirements: names.some((name) => withRetirements.has(name)),
    namespaces: own.filter((advisory) => advisory.kind === 'namespace'),
    forAnyType: usage.filter(({ types }) => !types),
    byType: indexTypes(catalog, names, usage),
    absences: groupBy(absences, ({ type }) => type),
  };
}
