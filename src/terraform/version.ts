import type SemVer from 'semver/classes/semver.js';
// The single function loads several times faster than the whole package.
import parse from 'semver/functions/parse.js';
import { memoised } from '../util/collections.ts';

const parseVersion = memoised((version) => (/^\d[\w.+-]*$/.test(version) ? parse(version, { loose: true }) : null));

function required(version: string): SemVer {
  const result = parseVersion(version);
  if (!result) throw new TypeError(`not a version: ${version}`);
  return result;
}

/** Three numbers, with an optional pre-release and build. The other functions here take only such text. */
export function isVersion(text: string): boolean {
  return parseVersion(text) !== null;
}

export function compareVersions(a: string, b: string): number {
  if (a === b) return 0;
  const x = required(a);
  const y = required(b);
  return Math.sign(x.major - y.major || x.minor - y.minor || x.patch - y.patch) || x.comparePre(y);
}

export function majorOf(version: string): number {
  return required(version).major;
}

/** The releases that promise to stay compatible: `3`, or `0.87`, since below 1.0 a minor may break anything. */
export function majorLine(version: string): string {
  const { major, minor } = required(version);
  return major === 0 ? `0.${minor}` : String(major);
}

export function crossesMajor(from: string, to: string): boolean {
  return majorLine(from) !== majorLine(to);
}

export const UPDATE_TYPES = ['major', 'minor', 'patch'] as const;

export function updateType(from: string, to: string): (typeof UPDATE_TYPES)[number] {
  if (crossesMajor(from, to)) return 'major';
  return minorLine(from) === minorLine(to) ? 'patch' : 'minor';
}

export function minorLine(version: string): string {
  const { major, minor } = required(version);
  return `${major}.${minor}`;
}

export function isPrerelease(version: string): boolean {
  return required(version).prerelease.length > 0;
}

/** Both ends are included. A `to` of null is open. */
export interface VersionRange {
  readonly from: string;
  readonly to: string | null;
}

export function inRanges(version: string, ranges: readonly VersionRange[]): boolean {
  return ranges.some(
    ({ from, to }) => compareVersions(version, from) >= 0 && (to === null || compareVersions(version, to) <= 0),
  );
}

export interface Release {
  readonly version: string;
  /** An ISO date, or null when it is not known. */
  readonly date: string | null;
  /** Why the date could not be looked up. Left out where the host has no dates. */
  readonly dateFailure?: string;
  /** It came out after the day that is taken for today, as with `--as-of`. */
  readonly future?: boolean;
  /** The major versions of the plugin protocol that it speaks, where the registry says. */
  readonly protocols?: readonly number[];
  /** False for one that was pulled but is still listed. A network mirror's index does not say. */
  readonly hasPackages?: boolean;
}

/** Under `--as-of`, a later release does not exist yet. */
export function isOutBy({ date }: Release, today: string): boolean {
  return date === null || date.slice(0, 10) <= today;
}
