import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { listBundled, packagePath, readBundled, readBundledFolder } from '../package-root.io.ts';
import { memoised, once } from '../util/collections.ts';
import { type AdvisoryIndex, type BundledFile, INDEX_FILE } from './advisory-index.ts';
import type { ApiIndex } from './azure.ts';
import { mergeDerivedRules } from './derived-rules.ts';
import { type MajorTable, resolveTwin } from './majors.ts';
import { usageAdvisories, withAdvisories } from './merge.ts';
import type { MigrationRules, RuleSet } from './migration-rules.ts';
import type { Imported } from './products.ts';
import { decodeData, type StoredData, unusableData } from './refreshed.ts';
import type { RegistryModule } from './registry-modules.ts';
import type { AdvisoryFile, Catalog, IndexedFile, ProviderData } from './types.ts';

/** Read on first use, so that only a root with AzAPI blocks pays for it. */
export const loadApiIndex = once((): ApiIndex => readBundled('config/azure/api-index.json'));

export const loadImported = once(
  (): Imported => ({
    table: readBundled('config/retirements/products.json'),
    sources: once(() => readBundled('config/retirements/sources.json')),
    snapshot: once(() => readBundled('config/retirements/snapshot.json')),
  }),
);

const registryModules = once((): RegistryModule[] => readBundled('config/retirements/modules.json'));

const listMajorFiles = once((): string[] => readdirSync(packagePath('config/majors')));

export const loadMajors = memoised((provider): readonly MajorTable[] => {
  const upstream = resolveTwin(provider);
  return listMajorFiles()
    .filter((name) => name.replace(/-\d+\.json$/, '') === upstream.split('/').at(-1))
    .map((name) => readBundled<MajorTable>(`config/majors/${name}`))
    .filter((table) => table.provider === upstream)
    .sort((a, b) => a.major - b.major);
});

/** The files are named after the provider's type, so a scan reads one at most. */
const hasMajorRules = memoised((provider): boolean => {
  const upstream = resolveTwin(provider);
  const start = `${upstream.slice(upstream.lastIndexOf('/') + 1)}-`;
  const name = readdirSync(packagePath('config/migrations')).find((each) => each.startsWith(start));
  return name !== undefined && readBundled<RuleSet>(`config/migrations/${name}`).provider === upstream;
});

export function dataCacheFile(cacheDir: string): string {
  return join(cacheDir, 'data.jsonl');
}

/** What `data update` or `run` left in the cache. It never throws. */
export function readCachedData(cacheDir: string): StoredData {
  const file = dataCacheFile(cacheDir);
  if (!existsSync(file)) return {};
  try {
    return decodeData(readFileSync(file, 'utf8'));
  } catch {
    return unusableData('cannot be read');
  }
}

async function readUserFile(file: string): Promise<AdvisoryFile> {
  const [{ readYamlFile }, { parseAdvisories }, { valueOrThrow }] = await Promise.all([
    import('../util/yaml/file.io.ts'),
    import('./advisory-schema.ts'),
    import('../util/yaml/yaml.ts'),
  ]);
  return valueOrThrow(parseAdvisories(await readYamlFile(file), file));
}

/** The bundled data, then the advisories in `extraFiles` (YAML or JSON), which replace those with the same id. */
export async function loadCatalog(extraFiles: readonly string[] = []): Promise<Catalog> {
  // The data scripts run without a build. With no index, every file is read.
  const index = existsSync(packagePath(INDEX_FILE)) ? readBundled<AdvisoryIndex>(INDEX_FILE) : {};
  const indexed: IndexedFile[] = [];
  const bundled: BundledFile[] = [];
  for (const path of listBundled('config/advisories')) {
    const entry = index[path];
    // So is one that has been edited since.
    if (entry?.bytes !== statSync(packagePath(path)).size) bundled.push(readBundled(path));
    else indexed.push({ ...entry, read: once(() => usageAdvisories(readBundled(path))) });
  }
  const providers = new Map(readBundledFolder<ProviderData>('config/providers').map((data) => [data.provider, data]));
  const [updated = ''] = [...bundled, ...indexed].map((file) => file.updated).sort();
  const extra: AdvisoryFile[] = [];
  for (const file of extraFiles) extra.push(await readUserFile(file));
  const catalog = {
    indexed,
    providers,
    updated,
    apiIndex: loadApiIndex,
    imported: loadImported(),
    hasMajorRules,
    majors: loadMajors,
    registryModules,
  };
  return withAdvisories({ ...catalog, advisories: [] }, [...bundled, ...extra]);
}

/** The written rules, and under them a checklist rule for each derived change that they leave out. */
export const loadMigrationRules = once(
  (): MigrationRules =>
    mergeDerivedRules(readBundledFolder<RuleSet>('config/migrations'), readBundledFolder<MajorTable>('config/majors')),
);
