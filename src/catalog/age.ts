// How old each part of the catalog is.
import { shortName } from '../terraform/provider.ts';
import { compareText } from '../util/collections.ts';
import { daysBetween } from '../util/dates.ts';
import type { SourceId } from './products.ts';
import { providerNames } from './provider-index.ts';
import type { Catalog } from './types.ts';

export interface SourceAge {
  /** `advisories`, a data set's id, a provider for its release list, or a provider and `/registrations`. */
  readonly id: string;
  readonly name: string;
  readonly kind: 'advisories' | 'retirements' | 'releases' | 'registrations';
  readonly asOf: string;
  readonly days: number;
  /** How many advisories, retirements, releases or namespaces it holds. */
  readonly entries: number;
  readonly origin: 'bundled' | 'refreshed';
  /** Whether `data update` fetches it. The others change only with a release of tfsunset. */
  readonly refreshable: boolean;
}

export interface DataAge {
  readonly oldest: SourceAge;
  readonly sources: readonly SourceAge[];
}

type Described = Omit<SourceAge, 'days' | 'origin'>;

function describeDataSets({ imported }: Catalog, isUsed: (provider: string) => boolean): Described[] {
  const products = Object.values(imported.table.products).filter(({ provider }) => isUsed(provider));
  const ids = [...new Set(products.flatMap(({ from }) => Object.keys(from) as SourceId[]))].sort();
  return ids.flatMap((id): Described[] => {
    const [data, { name, refreshable }] = [imported.snapshot()[id], imported.sources()[id]];
    return data ? [{ id, name, kind: 'retirements', asOf: data.asOf, entries: data.entries.length, refreshable }] : [];
  });
}

function describeProviders({ providers }: Catalog, isUsed: (provider: string) => boolean): Described[] {
  return [...providers.values()]
    .filter(({ provider, releases }) => releases.length > 0 && isUsed(provider))
    .flatMap(({ provider, updated, releases, registrations, registrationsAsOf = updated }): Described[] => {
      const list: Described = {
        id: provider,
        name: `the ${shortName(provider)} release list`,
        kind: 'releases',
        asOf: updated,
        entries: releases.length,
        refreshable: true,
      };
      if (!registrations) return [list];
      const tables: Described = {
        id: `${provider}/registrations`,
        name: `the table of what ${shortName(provider)} registers`,
        kind: 'registrations',
        asOf: registrationsAsOf,
        entries: Object.keys(registrations.namespaces).length,
        refreshable: false,
      };
      return [list, tables];
    });
}

/** Of all the data, or only of what bears on `providers`. A provider with no release list has no entry. */
export function measureDataAge(catalog: Catalog, today: string, providers?: Iterable<string>): DataAge {
  const used = providers && new Set([...new Set(providers)].flatMap(providerNames));
  const isUsed = (provider: string): boolean => used?.has(provider) ?? true;
  const withAge = (source: Described): SourceAge => ({
    ...source,
    days: Math.max(0, daysBetween(source.asOf, today)),
    origin: catalog.refreshed?.get(source.id) === source.asOf ? 'refreshed' : 'bundled',
  });
  const curated = withAge({
    id: 'advisories',
    name: 'the curated advisories',
    kind: 'advisories',
    asOf: catalog.updated,
    entries: catalog.indexed.reduce((sum, { size }) => sum + size, catalog.advisories.length),
    refreshable: false,
  });
  const others = [...describeDataSets(catalog, isUsed), ...describeProviders(catalog, isUsed)].map(withAge);
  const sources = [curated, ...others];
  const [oldest = curated] = sources.toSorted((a, b) => compareText(a.asOf, b.asOf));
  return { oldest, sources };
}
