import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { matchesInOrder } from '../config/globs.ts';
import type { Config } from '../config/settings.ts';
import { settingsFor } from '../config/settings.ts';
import { inDirectory, isAutoLoadedVariables, isVariablesFile } from '../terraform/file-names.ts';
import type { RepoListing } from '../terraform/files/repo-files.ts';
import { evaluateAssignment, evaluateNamed, NO_SCOPE } from '../terraform/hcl/evaluate.ts';
import { type Attempt, FAILS, LazyMap, member, type Value } from '../terraform/hcl/value.ts';
import type { SourceFile } from '../terraform/module/types.ts';
import { compareText, groupBy, once, remember } from '../util/collections.ts';
import type { Problem } from '../util/problem.ts';
import type { TerraformDirectory } from './directories.ts';
import type { ModuleReader } from './module-reader.ts';

/** The values that a plan with no flags gives a root's variables. */
export interface LoadedVariables {
  /** Later ones win. */
  readonly files: readonly SourceFile[];
  readonly problems: readonly Problem[];
  /** For a Terraform Stack: the inputs of each deployment, which are the only ways in which it is planned. */
  readonly deployments?: readonly Value[];
  get(name: string, fallback: Value): Value;
}

/** Where one root's variables come from. Each file is read at most once, and only when a value is needed. */
export interface RootVariables {
  loaded(): Promise<LoadedVariables>;
  others(): Promise<readonly OtherValues[]>;
  /** Other variable files that could not be read and have left some value in doubt, by path. */
  readonly skipped: Map<Problem['file'], Problem>;
}

/** What Terragrunt sets, from weakest to strongest. Each value is a map of variables. */
export interface UnitVariables {
  readonly inputs: Value;
  readonly generated: readonly GeneratedVariables[];
  /** From `-var` and `-var-file`, which win over the files that load by themselves. */
  readonly flags: Value;
  /** The paths that went into `flags`. */
  readonly files: readonly string[];
}

/** A generated file that loads by itself. */
export interface GeneratedVariables {
  readonly name: string;
  readonly overwrites: boolean;
  readonly values: Value;
}

export const NO_UNIT: UnitVariables = { inputs: new Map(), generated: [], flags: new Map(), files: [] };

/** Later files win: terraform.tfvars, its JSON twin, then the `.auto` files by name. */
function compareLoadOrder(a: string, b: string): number {
  return Number(a.includes('.auto.')) - Number(b.includes('.auto.')) || compareText(a, b);
}

/** What a plan with no flags of the user's gives each variable, or `FAILS`. `read` gives the map of one of `files`. */
export function inPrecedence(
  unit: UnitVariables,
  files: readonly SourceFile[],
  read: (file: SourceFile) => Value,
): (name: string) => Attempt {
  const byName = new Map(files.map((file) => [file.name, read(file)]));
  for (const { name, overwrites, values } of unit.generated)
    if (overwrites || !byName.has(name)) byName.set(name, values);
  const loaded = [...byName].sort(([a], [b]) => compareLoadOrder(b, a)).map(([, values]) => values);
  const strongestFirst = [unit.flags, ...loaded, unit.inputs];
  return (name) => {
    for (const values of strongestFirst) {
      const value = member(values, name);
      if (value !== FAILS) return value;
    }
    return FAILS;
  };
}

type ReadUnit = () => Promise<UnitVariables>;

/** Of `dirs`, later ones hide the files of earlier ones, as when Terragrunt copies a unit over its source. */
export function rootVariables(
  reader: ModuleReader,
  dirs: readonly string[],
  unit: ReadUnit,
  others: RootVariables['others'],
): RootVariables {
  return { loaded: once(() => load(reader, dirs, unit)), others: once(others), skipped: new Map() };
}

/** For when values are set where the repository does not show them. */
export function withUnknownValues(variables: RootVariables): RootVariables {
  return { ...variables, loaded: async () => ({ files: [], problems: [], get: () => undefined }) };
}

async function load(reader: ModuleReader, dirs: readonly string[], readUnit: ReadUnit): Promise<LoadedVariables> {
  const unit = await readUnit();
  const paths = new Map<string, string>();
  for (const dir of dirs) {
    for (const name of reader.namesIn(dir).filter(isAutoLoadedVariables)) paths.set(name, inDirectory(dir, name));
  }
  const inOrder = [...paths].sort(([a], [b]) => compareLoadOrder(a, b));
  const { files, problems } = await reader.read(
    inOrder.map(([, path]) => path),
    null,
  );
  const given = inPrecedence(unit, files, ({ syntax }) => {
    const tfvars = new Map(syntax.attributes.map(({ name, value }) => [name, value]));
    return new LazyMap(tfvars.keys(), (name) => evaluateNamed(tfvars, name, NO_SCOPE));
  });
  return {
    files,
    problems,
    get(name, fallback) {
      if (problems.length > 0) return undefined;
      const value = given(name);
      return value === FAILS ? fallback : value;
    },
  };
}

export interface OtherValues {
  /** The directory that the files belong to. */
  readonly owner: string;
  /** How many roots may use them, if that is no Terraform directory. Otherwise 0. */
  readonly sharedBy: number;
  readonly files: readonly SourceFile[];
  /** The files of each of the config's targets, if any target names some. */
  readonly targets: readonly (readonly SourceFile[])[];
  /** The variables that files which do not parse seem to set. */
  readonly unparsed: ReadonlySet<string>;
  /** The value that some files give each variable. It is unknown where they disagree. */
  readonly values: ReadonlyMap<string, Value>;
  /** Files that may set any variable. */
  readonly unreadable: readonly Problem[];
}

const NAME = /(?<![\w-])[\w-]+(?="?[ \t]*[=:])/g;

/**
 * Reads the variable files that a root may be planned with, beyond those that load by themselves: the config's, and
 * every other that does not belong to one of `owners` beside or below it.
 */
export function otherVariablesFinder(
  reader: ModuleReader,
  listing: RepoListing,
  owners: readonly TerraformDirectory[],
  config: Config,
): (dir: string) => Promise<OtherValues[]> {
  const directories = new Set(owners.map(({ dir }) => dir));
  const ownerOf = (path: string): string => {
    const dir = posix.dirname(path);
    return dir === '.' || directories.has(dir) ? dir : ownerOf(dir);
  };
  const ownersOf = (dir: string): string[] => (dir === '.' ? [dir] : [dir, ...ownersOf(ownerOf(dir))]);
  const owned = once(() => {
    const unowned = [...listing.directories].flatMap(([dir, names]) =>
      directories.has(dir) ? [] : names.map((name) => inDirectory(dir, name)),
    );
    return groupBy([...listing.companions, ...unowned].filter(isVariablesFile), ownerOf);
  });

  const known = new Map<string, Promise<OtherValues>>();
  const read = async (owner: string): Promise<OtherValues> => {
    const forProviders = config.rules.filter(
      ({ providers, moduleSources, kinds, updateTypes, paths }) =>
        (providers || moduleSources || kinds || updateTypes) && (!paths || matchesInOrder(paths, owner)),
    );
    const named = [settingsFor(config, owner), ...forProviders]
      .flatMap(({ plan }) => plan?.targets ?? [])
      // A target names its files for many directories, and not each has them.
      .map(({ varFiles }) =>
        varFiles.map((file) => posix.join(owner, file)).filter((path) => reader.repoFiles.realPath(path) !== null),
      );
    const found = await valuesIn(reader, [...new Set([...(owned().get(owner) ?? []), ...named.flat()])]);
    const targets = named.map((paths) => paths.flatMap((path) => found.files.find((file) => file.path === path) ?? []));
    const sharedBy = directories.has(owner) ? 0 : owners.filter(({ role }) => role === 'root').length;
    return { ...found, owner, sharedBy, targets: targets.flat().length > 0 ? targets : [] };
  };
  return async (dir) => {
    const all = await Promise.all(ownersOf(dir).map((owner) => remember(known, owner, read)));
    return all.filter(({ values, unreadable }) => values.size + unreadable.length > 0);
  };
}

/** A directory with only a backend or a stub holds variable files for a root elsewhere. */
export function usesVariables({ module, unit }: TerraformDirectory): boolean {
  return unit !== null || module.resources.length + module.calls.length + module.problems.length > 0;
}

async function valuesIn(
  reader: ModuleReader,
  paths: readonly string[],
): Promise<Omit<OtherValues, 'owner' | 'sharedBy' | 'targets'>> {
  const { files, problems } = await reader.read(paths, null);
  const values = new Map<string, Value>();
  for (const { name, value: expression } of files.flatMap(({ syntax }) => syntax.attributes)) {
    const value = evaluateAssignment(expression);
    values.set(name, !values.has(name) || isDeepStrictEqual(values.get(name), value) ? value : undefined);
  }
  const unreadable: Problem[] = [];
  const unparsed = new Set<string>();
  for (const problem of problems) {
    // Text that does not parse may hold placeholders, which a pipeline fills in before the plan.
    const text = reader.repoFiles.peek(problem.file ?? '');
    for (const name of text?.match(NAME) ?? []) unparsed.add(name);
    const message = `This variable file could not be read, so the variables that it may set count as unknown. ${problem.message}`;
    if (text === null) unreadable.push({ ...problem, message });
  }
  for (const name of unparsed) values.set(name, undefined);
  return { files, values, unparsed, unreadable };
}
