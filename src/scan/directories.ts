import { posix } from 'node:path';
import { matchesPathExactly } from '../config/globs.ts';
import type { Config } from '../config/settings.ts';
import { settingsFor } from '../config/settings.ts';
import { detectEngine, needsTofu } from '../terraform/engine.ts';
import {
  isComponentFile,
  isConfigFile,
  isDeploymentFile,
  TERRAGRUNT_FILES,
  TERRAGRUNT_STACK_FILE,
} from '../terraform/file-names.ts';
import type { RepoListing } from '../terraform/files/repo-files.ts';
import { attributeOf, blocksOf, stringOf } from '../terraform/hcl/syntax.ts';
import { LOCK_FILE, type LockFile } from '../terraform/lock.ts';
import { isLocalSource, type TerraformModule } from '../terraform/module/types.ts';
import type { Engine } from '../terraform/provider.ts';
import { concatMap, groupBy } from '../util/collections.ts';
import type { Problem } from '../util/problem.ts';
import { findCopied } from './module-graph.ts';
import type { ModuleReader } from './module-reader.ts';
import type { Unit, Units } from './terragrunt/unit.ts';

interface DirectoryLinks {
  readonly dir: string;
  /** It has a backend or cloud block, or is a Terragrunt unit or a Stack with deployments. */
  readonly planned: boolean;
  /** It has a lock file or a provider block, or a file that could not be read and might hold one. */
  readonly configured: boolean;
  /** The directories that it calls. */
  readonly calls: readonly string[];
}

/** A `library` is a module that no root reaches. */
type Role = 'root' | 'module' | 'library';

function classify(
  directories: readonly DirectoryLinks[],
  config: Pick<Config, 'roots' | 'modules'>,
): Map<string, Role> {
  const callsOf = new Map(directories.map(({ dir, calls }) => [dir, calls]));
  const called = new Set(concatMap(directories, ({ dir, calls }) => calls.filter((callee) => callee !== dir)));
  const reachedFrom = (starts: readonly string[]): Set<string> => {
    const reached = new Set(starts);
    for (const dir of reached) for (const callee of callsOf.get(dir) ?? []) reached.add(callee);
    return reached;
  };
  const entered = reachedFrom(directories.filter((d) => d.planned || !called.has(d.dir)).map(({ dir }) => dir));

  const isRoot = ({ dir, planned, configured }: DirectoryLinks): boolean => {
    if (matchesPathExactly(config.roots, dir)) return true;
    if (matchesPathExactly(config.modules, dir)) return false;
    if (planned || directories.length === 1) return true;
    // In a cycle that nothing enters, every directory is called, and yet none may go unreported.
    return configured && !(called.has(dir) && entered.has(dir));
  };
  const roots = new Set(directories.filter(isRoot).map(({ dir }) => dir));
  const inUse = reachedFrom([...roots]);
  return new Map(directories.map(({ dir }) => [dir, roots.has(dir) ? 'root' : inUse.has(dir) ? 'module' : 'library']));
}

/** The chosen directories, and all that call one of them, however indirectly. */
function withCallers(
  directories: readonly DirectoryLinks[],
  isChosen: (directory: DirectoryLinks) => boolean,
): Set<string> {
  const found = new Set(directories.filter(isChosen).map(({ dir }) => dir));
  if (found.size === 0) return found;
  const links = directories.flatMap(({ dir, calls }) => calls.map((callee) => ({ dir, callee })));
  const linksTo = groupBy(links, ({ callee }) => callee);
  for (const callee of found) for (const { dir } of linksTo.get(callee) ?? []) found.add(dir);
  return found;
}

export interface TerraformDirectory {
  readonly dir: string;
  readonly role: Role;
  readonly engine: Engine;
  /** Neither the config, nor a lock, nor a `.tofu` file tells the engine. */
  readonly assumesEngine: boolean;
  readonly module: TerraformModule;
  readonly lock: LockFile | null;
  readonly lockProblems: readonly Problem[];
  readonly unit: Unit | null;
  /** It holds a Terraform Stack, which `module` stands for. */
  readonly isStack: boolean;
}

/** Reads every directory in the boundary, since only its callers tell whether one is a root. */
export async function readDirectories(
  reader: ModuleReader,
  listing: RepoListing,
  config: Config,
  chosenEngine: Engine | undefined,
): Promise<TerraformDirectory[]> {
  await reader.preload(listing.directories);
  const { units, patterns } = await findUnits(reader, listing, config);
  const unitFiles = new Set([...units.values()].flatMap(({ filesRead }) => filesRead));
  const unitSources = new Set([...units.values()].flatMap(listSourceDirs));
  const read: (Omit<TerraformDirectory, 'role' | 'engine' | 'assumesEngine'> &
    DirectoryLinks & { engine: Engine | null })[] = [];
  for (const dir of new Set([...listing.directories.keys(), ...units.keys()])) {
    await reader.repoFiles.pace();
    const [unit, names] = [units.get(dir) ?? null, listing.directories.get(dir) ?? []];
    if (!unit && (!hasCode(names) || patterns.has(dir))) continue;
    const { lock, problems: lockProblems } = unit ? findUnitLock(reader, dir, unit) : reader.lock(dir);
    const isStack = !unit && names.some(isComponentFile);
    // OpenTofu has no Stacks.
    const setting = isStack ? 'terraform' : (chosenEngine ?? settingsFor(config, dir).engine);
    const engine = setting === 'auto' ? (unit?.engine ?? detectEngine(lock, names)) : setting;
    const module = await (isStack ? reader.stack(dir) : reader.module(dir, engine ?? 'terraform'));
    // A template may be named as Terraform code, and need not parse as that.
    const isTemplates = module.problems.length > 0 && module.problems.every(({ file }) => unitFiles.has(file ?? ''));
    if (isTemplates && !unit && !lock && !unitSources.has(dir)) continue;
    const hasState = module.backend !== null && !(unitSources.has(dir) && leavesBackendOpen(module));
    const planned = hasState || unit !== null || (isStack && names.some(isDeploymentFile));
    const configured =
      isStack || lock !== null || module.providerBlocks.length + module.problems.length + lockProblems.length > 0;
    const calls = unit ? await listUnitCallees(reader, unit, engine ?? 'terraform') : localCallees(reader, module);
    read.push({ dir, engine, module, lock, lockProblems, unit, isStack, planned, configured, calls });
  }

  const roles = classify(read, config);
  const onTofu = withCallers(read, ({ dir }) => needsTofu(reader.namesIn(dir)));
  return read.map(({ dir, engine, module, lock, lockProblems, unit, isStack }) => ({
    dir,
    role: roles.get(dir) ?? 'library',
    engine: engine ?? (onTofu.has(dir) ? 'tofu' : 'terraform'),
    assumesEngine: engine === null && !onTofu.has(dir),
    module,
    lock,
    lockProblems,
    unit,
    isStack,
  }));
}

/** Terragrunt's evaluator is loaded only for a repository that needs it. */
async function findUnits(reader: ModuleReader, listing: RepoListing, { roots }: Config): Promise<Units> {
  const hasUnit = [...listing.directories.values()].some((names) =>
    TERRAGRUNT_FILES.some((name) => names.includes(name)),
  );
  if (!hasUnit && !listing.companions.some((path) => path.endsWith(TERRAGRUNT_STACK_FILE)))
    return { units: new Map(), patterns: new Set() };
  const { readUnits } = await import('./terragrunt/unit.ts');
  return readUnits(reader, listing, (dir) => hasCode(reader.namesIn(dir)), roots);
}

function hasCode(names: readonly string[]): boolean {
  return names.some((name) => isConfigFile(name) || name === LOCK_FILE || isComponentFile(name));
}

function localCallees(reader: ModuleReader, module: TerraformModule): string[] {
  const dirs = module.calls.map(({ source, keyword }) => {
    const path = stringOf(source) ?? '';
    return isLocalSource(path) ? reader.resolve(module.dir, path, keyword === 'stack') : null;
  });
  return dirs.filter((dir) => dir !== null);
}

/** Its sources, what its own and its generated code call, and the directories of the files that it copies. */
async function listUnitCallees(reader: ModuleReader, unit: Unit, engine: Engine): Promise<string[]> {
  const own =
    unit.filesDir === null ? [] : (await reader.module(unit.filesDir, engine)).calls.map((call) => call.source);
  const callees = unit.branches.flatMap(({ sourceDir: base, generated }) => {
    const made = generated.flatMap(({ syntax }) =>
      blocksOf(syntax, 'module').map((block) => attributeOf(block, 'source')?.value),
    );
    const paths = [...own, ...made].map((each) => stringOf(each) ?? '').filter(isLocalSource);
    const from = base ?? unit.filesDir ?? '.';
    return [base, ...paths.map((path) => findCopied(reader, unit.filesDir, path) ?? reader.resolve(from, path))];
  });
  return [...callees, ...unit.filesRead.filter(isConfigFile).map(posix.dirname)].filter((dir) => dir !== null);
}

function listSourceDirs({ branches }: Unit): string[] {
  return branches.flatMap(({ sourceDir }) => sourceDir ?? []);
}

/** Terragrunt plans with its source's lock when the unit has none. */
function findUnitLock(reader: ModuleReader, dir: string, unit: Unit): ReturnType<ModuleReader['lock']> {
  for (const each of [unit.filesDir ?? dir, dir, ...listSourceDirs(unit)]) {
    const found = reader.lock(each);
    if (found.lock || found.problems.length > 0) return found;
  }
  return { lock: null, problems: [] };
}

/** As in `backend "s3" {}`, which a unit's `remote_state` fills in. */
function leavesBackendOpen({ sources }: TerraformModule): boolean {
  const settings = sources.flatMap(({ syntax }) => blocksOf(syntax, 'terraform')).flatMap(({ blocks }) => blocks);
  return settings.every(({ type, attributes }) => type !== 'cloud' && (type !== 'backend' || attributes.length === 0));
}
