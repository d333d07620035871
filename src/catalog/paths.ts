// The arguments that advisories ask about, by type. A scan reads no others from a block.
import type { Place } from './products.ts';
import type { Advisory, Catalog, Condition } from './types.ts';

export type PathsByType = Map<string, Set<string>>;

/** It reads no indexed file, and not the snapshot. */
export function listPaths({ advisories, indexed, imported }: Catalog): PathsByType {
  const byType = listAskedPaths(advisories);
  for (const { paths } of indexed) for (const type in paths) add(byType, type, paths[type] ?? []);
  for (const { places } of Object.values(imported.table.products)) {
    for (const place of places) {
      const paths = pathsOfPlace(place);
      for (const type of place.types) add(byType, type, paths);
    }
  }
  for (const gap of imported.table.gaps) for (const type of gap.types) add(byType, type, pathsIn([gap]));
  return byType;
}

export function listAskedPaths(advisories: readonly Advisory[]): PathsByType {
  const byType: PathsByType = new Map();
  for (const advisory of advisories) {
    if (advisory.kind === 'namespace') continue;
    const { types = {}, argument, stages = [], drifts = [] } = advisory;
    const paths = [argument?.name, ...pathsIn([advisory, ...stages, ...drifts])];
    for (const type of Object.values(types).flat()) add(byType, type, paths);
  }
  return byType;
}

function pathsOfPlace(place: Place): (string | undefined)[] {
  return [place.path, place.longTerm?.path, ...pathsIn([place, ...(place.drifts ?? [])])];
}

function pathsIn(parts: readonly { readonly when?: readonly Condition[] }[]): string[] {
  return parts.flatMap(({ when = [] }) => when.map(({ path }) => path));
}

function add(byType: PathsByType, type: string, paths: readonly (string | undefined)[]): void {
  const known = byType.get(type) ?? new Set();
  for (const path of paths) if (path !== undefined) known.add(path);
  byType.set(type, known);
}
