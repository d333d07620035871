// The part of the refreshable data that one repository's scan depends on, so that a changed date rescans few.
import { listImported } from '../catalog/lookup.ts';
import { indexFor } from '../catalog/provider-index.ts';
import { listRegistryModules } from '../catalog/registry-modules.ts';
import type { Catalog, UsageAdvisory } from '../catalog/types.ts';
import { termsOf } from '../scan/effective.ts';
import type { ProviderUse, RootModule } from '../scan/root.ts';
import { remember, sortedUnique } from '../util/collections.ts';
import { digest } from '../util/digest.ts';

export interface WatchedData {
  /** Resource types that a data set can name. */
  readonly types: readonly string[];
  /** Providers whose version in some root comes from the release list. */
  readonly providers: readonly string[];
  readonly digest: string;
}

const digests = new WeakMap<Catalog['imported'], ReadonlyMap<string, string>>();

/** For each type, a hash of its imported advisories. The day on which they were last seen is no change. */
function digestsByType(catalog: Catalog): ReadonlyMap<string, string> {
  return remember(digests, catalog.imported, () => {
    const places = Object.values(catalog.imported.table.products).flatMap((product) => product.places);
    const byType = new Map(places.flatMap(({ types }) => types).map((type): [string, UsageAdvisory[]] => [type, []]));
    for (const advisory of listImported(catalog.imported)) {
      for (const type of advisory.types?.resource ?? []) byType.get(type)?.push({ ...advisory, dataAsOf: undefined });
    }
    return new Map([...byType].map(([type, advisories]) => [type, digest(advisories)]));
  });
}

function digestData({ types, providers }: Omit<WatchedData, 'digest'>, catalog: Catalog): string {
  return digest([
    types.map((type) => digestsByType(catalog).get(type)),
    providers.map((provider) => indexFor(catalog, provider).data?.releases.map(({ version }) => version)),
  ]);
}

function followsReleases({ effective, lockEntry, constraints }: ProviderUse): boolean {
  return effective !== lockEntry?.version && !termsOf(constraints).some(({ operator }) => operator === '=');
}

export function watchData(roots: readonly RootModule[], catalog: Catalog): WatchedData {
  const uses = roots.flatMap((root) => root.providers);
  // A well-known module is judged by its inputs when its code is not at hand.
  const inModules = sortedUnique(roots.flatMap((root) => root.unreadModules.map(({ source }) => source))).flatMap(
    (source) => listRegistryModules(catalog.registryModules(), source).map(({ type }) => type),
  );
  const used = [...uses.flatMap(({ resources }) => resources.map(({ type }) => type)), ...inModules];
  const watched = {
    types: sortedUnique(used).filter((type) => digestsByType(catalog).has(type)),
    providers: sortedUnique(uses.filter(followsReleases).map(({ source }) => source)),
  };
  return { ...watched, digest: digestData(watched, catalog) };
}

export function hasDataChanged(watched: WatchedData | undefined, catalog: Catalog): boolean {
  return watched !== undefined && digestData(watched, catalog) !== watched.digest;
}
