import { compareVersions } from '../terraform/version.ts';
import { compareText, once, uniqueBy } from '../util/collections.ts';
import { AZURERM } from './azure.ts';
import { entryKey, type Snapshot, type SourceData, type SourceId } from './products.ts';
import type {
  Advisory,
  AdvisoryFile,
  Catalog,
  NamespaceAdvisory,
  ProviderData,
  UsageAdvisory,
  WrittenAdvisory,
} from './types.ts';

export function namespaceAdvisories({ namespaces = [] }: AdvisoryFile): NamespaceAdvisory[] {
  return namespaces.map((entry) => {
    const name = entry.namespace.toLowerCase().replace(/^microsoft\./, '');
    const id = `azure-namespace-${name}`;
    return {
      id,
      kind: 'namespace',
      provider: AZURERM,
      state: 'absent',
      confidence: 'announced-only',
      ...entry,
    };
  });
}

/** Fills in what an entry may leave to its stages or its file. */
function completeAdvisory(written: WrittenAdvisory, updated?: string): UsageAdvisory {
  let date: string | null = null;
  for (const stage of written.stages ?? []) if (date === null || stage.date < date) date = stage.date;
  // Several times faster than a spread, in code that runs once for hundreds of advisories.
  return Object.assign({ date, effect: 'announced', dataAsOf: updated }, written);
}

export function usageAdvisories({ advisories = [], updated }: AdvisoryFile): UsageAdvisory[] {
  return advisories.map((written) => completeAdvisory(written, updated));
}

/** An advisory replaces an earlier one with the same id. */
export function withAdvisories(catalog: Catalog, files: readonly AdvisoryFile[]): Catalog {
  const added = files.flatMap((file): Advisory[] => [...namespaceAdvisories(file), ...usageAdvisories(file)]);
  const byId = new Map([...catalog.advisories, ...added].map((advisory) => [advisory.id, advisory]));
  return { ...catalog, advisories: [...byId.values()] };
}

/** Two copies of one source. The newer one's dates win, and an entry that it has dropped is kept. */
export function mergeSource(known: SourceData | undefined, copy: SourceData): SourceData {
  if (!known) return copy;
  const [newer, older] = copy.asOf >= known.asOf ? [copy, known] : [known, copy];
  const dropped = older.entries.map((entry) => ({ ...entry, lastSeen: entry.lastSeen ?? older.asOf }));
  const entries = uniqueBy([...newer.entries, ...dropped], entryKey);
  return { asOf: newer.asOf, entries: entries.sort((a, b) => compareText(entryKey(a), entryKey(b))) };
}

/** The catalog with refreshed copies of some sources. They are merged only if a scan needs the snapshot. */
export function withSources(catalog: Catalog, copies: Snapshot): Catalog {
  const snapshot = once((): Snapshot => {
    const known = catalog.imported.snapshot();
    const merged = Object.entries(copies).map(([id, copy]) => [id, mergeSource(known[id as SourceId], copy)]);
    return { ...known, ...Object.fromEntries(merged) };
  });
  return { ...catalog, imported: { ...catalog.imported, snapshot } };
}

export type ReleaseList = Pick<ProviderData, 'provider' | 'updated' | 'releases'>;

/** Adds a list's releases. A date that is already known stays, since a release is made only once. */
export function mergeReleases(
  known: ProviderData | undefined,
  { provider, updated, releases }: ReleaseList,
): ProviderData {
  const all = [...(known?.releases ?? []), ...releases];
  const merged = uniqueBy([...all.filter(({ date }) => date !== null), ...all], ({ version }) => version);
  const isKnownNewer = known !== undefined && known.releases.length > 0 && known.updated > updated;
  return {
    ...(known ?? { provider, updated, releases, removedTypes: [] }),
    updated: isKnownNewer ? known.updated : updated,
    releases: merged.sort((a, b) => compareVersions(a.version, b.version)),
  };
}
