// Most curated advisories are about a few types of block. The build lists those by file, so that a scan reads a file
// only when a root has one of its types, and starts as quickly however many are added.

import { sortedUnique } from '../util/collections.ts';
import { usageAdvisories } from './merge.ts';
import { listAskedPaths } from './paths.ts';
import type { AdvisoryFile, IndexedFile, UsageAdvisory } from './types.ts';

export const INDEX_FILE = 'dist/advisory-index.json';

/** The form of that file, by path. */
export type AdvisoryIndex = Readonly<Record<string, Omit<IndexedFile, 'read'> & { readonly bytes: number }>>;

export type BundledFile = AdvisoryFile & { readonly updated: string };

/** The others are also looked up by something else, such as a provider's setting or an Azure type. */
function isFoundByType({ kind, types, argument, curedBy, armTypes }: UsageAdvisory): boolean {
  return types !== undefined && !types.ephemeral && kind !== 'api-version' && !(argument ?? curedBy ?? armTypes);
}

/** From each file's text. It leaves out the files that every scan must read. */
export function indexAdvisoryFiles(texts: ReadonlyMap<string, string>): AdvisoryIndex {
  const index: Record<string, AdvisoryIndex[string]> = {};
  for (const [path, text] of texts) {
    const file: BundledFile = JSON.parse(text);
    const advisories = usageAdvisories(file);
    const [provider, ...others] = new Set(advisories.map((advisory) => advisory.provider));
    if (!provider || others.length > 0 || file.namespaces || !advisories.every(isFoundByType)) continue;
    const paths = Object.fromEntries([...listAskedPaths(advisories)].map(([type, asked]) => [type, [...asked]]));
    const dataTypes = sortedUnique(advisories.flatMap(({ types }) => types?.data ?? []));
    const bytes = Buffer.byteLength(text);
    index[path] = { provider, updated: file.updated, size: advisories.length, paths, dataTypes, bytes };
  }
  return index;
}
