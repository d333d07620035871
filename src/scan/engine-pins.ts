// What holds a root on a release of its engine: version files, and `required_version`.

import { NO_CEILING, parseConstraint, sampleAllowed, satisfies, type Term } from '../terraform/constraint.ts';
import { VERSION_FILES } from '../terraform/engine.ts';
import { inDirectory, listParents } from '../terraform/file-names.ts';
import type { RepoFiles, RepoListing } from '../terraform/files/repo-files.ts';
import type { Engine } from '../terraform/provider.ts';
import { compareVersions, majorOf, minorLine } from '../terraform/version.ts';
import { isVersionFilePath, readVersionFile, VERSION_FILE_PATHS } from '../terraform/version-files.ts';
import { remember } from '../util/collections.ts';
import { type Problem, ProblemError, problemOf } from '../util/problem.ts';
import type { EnginePin, RootModule } from './root.ts';

export interface FoundPins {
  readonly pins: readonly EnginePin[];
  readonly problems: readonly Problem[];
}

/** `isAssumed`: nothing else tells the engine, so a file that pins only the other one does. */
export type PinFinder = (dir: string, engine: Engine, isAssumed: boolean) => Promise<FoundPins>;

const UNPINNED: FoundPins = { pins: [], problems: [] };
const UNREADABLE =
  'This file is not readable UTF-8 text, so the engine release that it pins is not known. Save it as UTF-8.';

/** Every constraint on a root's engine: its `required_version`s, and the release that its version file names. */
export function enginePins({ requiredVersions, pinnedEngine }: RootModule): string[] {
  return pinnedEngine === null ? [...requiredVersions] : [...requiredVersions, pinnedEngine];
}

/** Ascending. */
export function pinnedReleases(pins: readonly EnginePin[]): string[] {
  return pins.flatMap(({ kind, value }) => (kind === 'release' ? value : [])).sort(compareVersions);
}

/** A release or a prefix, as a constraint. */
export function pinConstraint({ kind, value }: EnginePin): string[] {
  return kind === 'release' ? [value] : kind === 'prefix' ? [`~> ${value}.0`] : [];
}

export function pinTerms(pin: EnginePin): Term[] {
  return pinConstraint(pin).flatMap((text) => parseConstraint(text));
}

/** Whether they let in every later 1.x release, as `>= 1.3` and `~> 1.3` do. */
export function isOpenEnded(terms: readonly Term[]): boolean {
  return ['1.9999.0', NO_CEILING].some((version) => satisfies(terms, version));
}

/** The first release that they allow in the newest minor that they allow. Null if there is no such minor. */
export function firstOfNewestLine(terms: readonly Term[]): string | null {
  const newest = isOpenEnded(terms) ? undefined : sampleAllowed(terms, []).at(-1);
  if (newest === undefined) return null;
  // Terraform 0.15 was the last before 1.0.
  const line = majorOf(newest) === 0 && compareVersions(newest, '0.16.0') > 0 ? '0.15' : minorLine(newest);
  return sampleAllowed(terms, [`${line}.0`]).find((version) => minorLine(version) === line) ?? null;
}

/** The engine that a root's version files name, or else the one that the scan found. */
export function engineInUse({ engine, versionPins }: RootModule): Engine {
  return versionPins[0]?.engine ?? engine;
}

/** All that a root asks of its engine. */
export function engineTerms({ engineConstraints, versionPins }: RootModule): Term[] {
  return [...engineConstraints.flatMap(({ terms }) => terms), ...versionPins.flatMap(pinTerms)];
}

/**
 * The nearest directory that names the engine decides. Each tool reads only its own files, so one further up counts
 * too where it names the same release, and its tool has none nearer.
 */
function inEffect(levels: readonly (readonly EnginePin[])[], engine: Engine): EnginePin[] {
  const toolOf = ({ file }: EnginePin): string | undefined => /\.[\w-]+$/.exec(file)?.[0];
  const [nearest = [], ...above] = levels
    .map((pins) => pins.filter((pin) => pin.engine === engine))
    .filter((pins) => pins.length > 0);
  const others = above.flat();
  const agreeing = others.filter(
    (pin) =>
      nearest.some(({ value }) => value === pin.value) &&
      [...nearest, ...others].find((each) => toolOf(each) === toolOf(pin)) === pin,
  );
  return [...nearest, ...agreeing];
}

/** Reads the version files that speak for a directory, in it or above it. */
export function versionFileFinder(repoFiles: RepoFiles, listing: RepoListing): PinFinder {
  const files = new Set(listing.companions.filter(isVersionFilePath));
  const known = new Map<string, Promise<EnginePin[]>>();

  async function read(file: string, dir: string): Promise<EnginePin[]> {
    try {
      const text = repoFiles.peek(file);
      if (text === null) throw new ProblemError('encoding', UNREADABLE, { file });
      return (await readVersionFile(file, text)).map((entry) => ({ ...entry, file, line: entry.span.line, dir }));
    } catch (error) {
      const problem = problemOf(error);
      const span = { start: 0, end: 0, line: problem.line ?? 1 };
      const all = ['terraform', 'tofu'] as const;
      const own = all.filter((engine) => file.endsWith(VERSION_FILES[engine]));
      const pin = { kind: 'unknown', value: '', span, file, line: span.line, dir, problem } as const;
      return (own.length > 0 ? own : all).map((engine) => ({ ...pin, engine }));
    }
  }

  async function readAll(dir: string): Promise<EnginePin[]> {
    const present = VERSION_FILE_PATHS.map((path) => inDirectory(dir, path)).filter((file) => files.has(file));
    return (await Promise.all(present.map((file) => read(file, dir)))).flat();
  }

  return async (dir, engine, isAssumed) => {
    if (files.size === 0) return UNPINNED;
    const levels = await Promise.all(
      listParents(dir)
        .reverse()
        .map((each) => remember(known, each, readAll)),
    );
    const nearest = levels.find((pins) => pins.length > 0) ?? [];
    const named = isAssumed && !nearest.some((pin) => pin.engine === engine) ? nearest[0]?.engine : undefined;
    const pins = inEffect(levels, named ?? engine);
    return { pins, problems: pins.flatMap(({ problem }) => problem ?? []) };
  };
}
