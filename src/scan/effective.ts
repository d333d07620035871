import { posix } from 'node:path';
import { NO_CEILING, pessimisticLimit, satisfies, type Term } from '../terraform/constraint.ts';
import { compareVersions, isOutBy, type Release } from '../terraform/version.ts';
import { concatMap } from '../util/collections.ts';
import type { Location } from '../util/problem.ts';
import type { ProviderConstraint } from './root.ts';

export function termsOf(constraints: readonly Pick<ProviderConstraint, 'terms'>[]): Term[] {
  return concatMap(constraints, ({ terms }) => terms);
}

/**
 * The locked version if the constraints admit it, else what `init` would choose, else null. What only tests require
 * can narrow that choice, but it never hides the version that the root itself has settled on.
 */
export function effectiveVersion(
  constraints: readonly ProviderConstraint[],
  locked: string | null,
  releases: readonly Release[],
  today: string,
): string | null {
  const own = termsOf(constraints.filter(({ forTests }) => !forTests));
  if (locked !== null && satisfies(own, locked)) return locked;
  return chosenByInit(termsOf(constraints), releases, today) ?? chosenByInit(own, releases, today);
}

function chosenByInit(terms: readonly Term[], releases: readonly Release[], today: string): string | null {
  const pin = terms.find(({ operator }) => operator === '=')?.version;
  if (pin !== undefined) return satisfies(terms, pin) ? pin : null;
  return releases.findLast((release) => isOutBy(release, today) && satisfies(terms, release.version))?.version ?? null;
}

/** Where a person would go to change the version. A constraint in a remote module points at the call. */
export function versionLocation(
  dir: string,
  constraints: readonly ProviderConstraint[],
  lock: Location | null,
): Location | null {
  const place = lock
    ? (constraints.find(({ file, via }) => !via && posix.dirname(file) === dir) ?? lock)
    : tightestPlace(constraints);
  return place ? { file: place.file, line: place.line } : null;
}

function tightestPlace(constraints: readonly ProviderConstraint[]): Location | undefined {
  const [tightest] = constraints.toSorted((a, b) => compareVersions(ceiling(a), ceiling(b)));
  return tightest?.via ?? tightest;
}

function ceiling({ terms }: ProviderConstraint): string {
  const limits = terms.map((term) => {
    if (term.operator === '~>') return pessimisticLimit(term);
    return ['=', '<', '<='].includes(term.operator) ? term.version : NO_CEILING;
  });
  return limits.sort(compareVersions)[0] ?? NO_CEILING;
}
