// What a scan could not judge, and how old its data is. Every output says both, so that silence is not read as safety.

import { type DataAge, measureDataAge, type SourceAge } from '../../catalog/age.ts';
import type { Catalog } from '../../catalog/types.ts';
import { compareText, concatMap, groupBy, sortedUnique } from '../../util/collections.ts';
import { count, joinWords } from '../../util/words.ts';
import type { ProviderUse, Scan, UnjudgedValue } from '../root.ts';

export const MAX_DATA_AGE_DAYS = 90;

/** One line of code whose value is not known, with every root that runs it. */
export interface UnjudgedPlace extends UnjudgedValue {
  readonly dirs: readonly string[];
}

export interface Unjudged {
  /** Those on which the catalog holds no retirements. */
  readonly providers: readonly string[];
  readonly values: readonly UnjudgedPlace[];
}

/** A summary that an earlier release stored has no `coverage`. */
export function listUncovered(
  providers: readonly (Pick<ProviderUse, 'source'> & Partial<Pick<ProviderUse, 'coverage'>>)[],
): string[] {
  return sortedUnique(
    providers.filter(({ coverage }) => coverage?.includes('retirements') === false).map(({ source }) => source),
  );
}

export function listUnjudged({ roots, modules }: Scan): Unjudged {
  const dirs = [...roots, ...modules.filter(({ called }) => !called)];
  const uses = concatMap(dirs, ({ dir, unjudged }) => unjudged.map((value) => ({ dir, value })));
  const places = groupBy(uses, ({ value: { file, line, path } }) => `${file}:${line} ${path}`);
  return {
    providers: listUncovered(concatMap(dirs, ({ providers }) => providers)),
    values: [...places.values()]
      .map((same) => ({ ...same[0].value, dirs: sortedUnique(same.map(({ dir }) => dir)) }))
      .sort((a, b) => compareText(a.file, b.file) || a.line - b.line),
  };
}

export function describeUnjudged({ address, path, product }: UnjudgedValue): string {
  // Where a value may name several products, `product` is the resource's type.
  const note = address.split('.').includes(product) ? '' : ` (${product.replace(/^The /, '')})`;
  return `\`${path}\` of \`${address}\`${note}`;
}

/** The age of the data that bears on a scan. */
export function measureScanData(catalog: Catalog, { roots, modules }: Scan, today: string): DataAge {
  // A module that is judged by its inputs alone adds no provider to its root.
  const used = new Set<string>();
  for (const { providers, findings } of [...roots, ...modules]) {
    for (const { source } of providers) used.add(source);
    for (const { provider } of findings) if (provider) used.add(provider);
  }
  return measureDataAge(catalog, today, used);
}

export function describeDataAge({ oldest: { name, asOf, days } }: DataAge): string {
  return `The data is at most ${count(days, 'day')} old (oldest: ${name}, as of ${asOf}).`;
}

/** A data set that only a release brings can be old at its source, where no step of the user's would help. */
export function isStale({ days, refreshable, kind }: SourceAge): boolean {
  return days > MAX_DATA_AGE_DAYS && (refreshable || kind === 'advisories');
}

/** Sentences on data that was not used, or is old enough to have missed something that this scan depends on. */
export function stalenessNotices({ dataFault }: Catalog, age: DataAge): string[] {
  const old = age.sources.filter(isStale);
  const notice = (sources: readonly SourceAge[], remedy: string): string[] => {
    const names = joinWords(sources.map(({ name, asOf }) => `${name} (${asOf})`));
    return sources.length > 0 ? [`Some data is over ${MAX_DATA_AGE_DAYS} days old: ${names}. ${remedy}`] : [];
  };
  const update = 'Run `tfsunset data update`.';
  const refreshable = old.filter((source) => source.refreshable);
  const curated = old.filter(({ kind }) => kind === 'advisories');
  return [
    ...(dataFault ? [`${dataFault} ${update}`] : []),
    ...notice(curated, 'Update tfsunset, or add newer retirements with --advisories.'),
    ...notice(refreshable, update),
  ];
}
