import { posix } from 'node:path';
import { listPaths } from '../catalog/paths.ts';
import type { Catalog } from '../catalog/types.ts';
import { matchesPath } from '../config/globs.ts';
import { type Config, providerSettings } from '../config/settings.ts';
import { isMiscased, isWithin } from '../terraform/file-names.ts';
import type { RepoFiles } from '../terraform/files/repo-files.ts';
import type { DirPattern } from '../terraform/module/types.ts';
import type { Engine } from '../terraform/provider.ts';
import type { ModuleFetcher } from '../terraform/registry/types.ts';
import { compareText, concatMap, memoised, once, uniqueBy } from '../util/collections.ts';
import { daysIn } from '../util/dates.ts';
import type { FileEdit } from '../util/edit.ts';
import { compareProblems, isOutage, type Problem, problem, UNREACHABLE } from '../util/problem.ts';
import { toPathTrees } from './block-settings.ts';
import { buildFindings, type CheckResult, type Inspection, type RunCheck } from './check.ts';
import { readDirectories, type TerraformDirectory } from './directories.ts';
import { versionFileFinder } from './engine-pins.ts';
import { findGenerators, type Generators } from './generators.ts';
import { ModuleReader } from './module-reader.ts';
import { outageFinder } from './outages.ts';
import { findCoverage } from './provider-uses.ts';
import { rootReader } from './readings.ts';
import { type ResolvedDirectory, type Resolver, resolveDirectory } from './resolve-root.ts';
import type { RootModule, Scan, UnreadCaller } from './root.ts';
import { outlineSelection } from './selection.ts';
import { testModuleWalker } from './test-modules.ts';
import { connectedGroups, filesBehind, linksThroughGlobals } from './ties.ts';
import { findUnreadCallers, mayBeCalled } from './unread-callers.ts';
import { otherVariablesFinder, usesVariables } from './variables.ts';

export interface ScanRequest {
  readonly repoFiles: RepoFiles;
  readonly catalog: Catalog;
  readonly config: Config;
  readonly today: string;
  /** Only directories in this one are reported. */
  readonly within?: string;
  readonly engine?: Engine;
  /** Without it, remote modules are read only where `init` has installed them. */
  readonly modules?: ModuleFetcher;
  /** Directories that are empty because a host gave no answer, such as a submodule's, with the cause. */
  readonly unreachable?: ReadonlyMap<string, Problem>;
  /** From `startChecks`. */
  readonly checks: readonly RunCheck[];
}

/** A scan that can also answer what an upgrade needs to know. */
export interface RepositoryScan extends Scan {
  /** Files such as `MAIN.TF`, which are not read. */
  readonly miscased: readonly string[];
  readonly generators: Generators;
  /** Code anywhere in the boundary that was not read, and may use the files of other directories. */
  unreadCallers(): Promise<readonly UnreadCaller[]>;
  /** Roots that were not asked for, but are linked by shared files to one that was. An upgrade may have to move them. */
  neighbours(): Promise<readonly RootModule[]>;
  /** Likewise, by the files that hold the engine's version. */
  engineNeighbours(): Promise<readonly RootModule[]>;
  /** A root as it would be with other releases of some remote modules, by `callId`. */
  withModuleVersions(dir: string, versions: ReadonlyMap<string, string>): Promise<RootModule>;
  /** What these edits would change in a Terragrunt unit besides versions, as a clause. */
  findSideEffect(dir: string, edits: readonly FileEdit[]): Promise<string | null>;
  /** Opens a directory of this scan again, to read more of it. */
  inspect(dir: string, moduleVersions?: ReadonlyMap<string, string>): Promise<Inspection>;
}

export async function scanRepository(request: ScanRequest): Promise<RepositoryScan> {
  const { repoFiles, catalog, config, today, within = '.' } = request;
  const paths = listPaths(catalog);
  const reader = new ModuleReader(repoFiles, outlineSelection(catalog, paths));
  const listing = await repoFiles.list();
  const directories = await readDirectories(reader, listing, config, request.engine);
  directories.sort((a, b) => compareText(a.dir, b.dir));
  const isAskedFor = (dir: string): boolean =>
    isWithin(within, dir) && matchesPath(config.include, dir) && !matchesPath(config.exclude, dir);

  const byDir = new Map(directories.map((directory) => [directory.dir, directory]));

  const unreachable = request.unreachable ?? new Map<string, Problem>();
  const unitSources = uniqueBy(concatMap(directories, sourcePatterns), ({ start, end }) => `${start}\0${end}`);
  const generators = await findGenerators(repoFiles, listing);
  const resolver: Resolver = {
    generators,
    reader,
    catalog,
    today,
    fetcher: request.modules,
    readBlocks: rootReader(
      catalog,
      memoised((type) => toPathTrees(paths.get(type) ?? [])),
    ),
    leadDays: (dir, provider) => daysIn(providerSettings(config, dir, provider).leadTime),
    coverageOf: memoised((provider) => findCoverage(catalog, provider)),
    outages: outageFinder(repoFiles, unreachable),
    walkTests: testModuleWalker(reader, listing),
    findPins: versionFileFinder(repoFiles, listing),
    mayBeUnitSource: (directory) => unitSources.some((pattern) => mayBeCalled(pattern, directory)),
    otherVariables: otherVariablesFinder(reader, listing, directories, config),
    possibleVariables: otherVariablesFinder(reader, listing, directories.filter(usesVariables), config),
  };

  const open = async (
    dir: string,
    moduleVersions?: ReadonlyMap<string, string>,
  ): Promise<Inspection & ResolvedDirectory> => {
    await repoFiles.pace();
    const directory = byDir.get(dir) as TerraformDirectory;
    const { root, nodes, scopes, instances, knownCalls, branches } = await resolveDirectory(
      directory,
      resolver,
      moduleVersions,
    );
    const library = directory.role === 'library';
    return { catalog, today, ignore: config.ignore, library, root, nodes, scopes, instances, knownCalls, branches };
  };
  const resolve = async (
    dir: string,
    moduleVersions?: ReadonlyMap<string, string>,
  ): Promise<{ root: RootModule; problems: Problem[] }> => {
    const inspection = await open(dir, moduleVersions);
    const { root } = inspection;
    // What a called module does is reported for the roots that call it, whose versions decide.
    const called = byDir.get(dir)?.role === 'module';
    const branches = inspection.branches?.map((branch) => ({ ...inspection, ...branch })) ?? [inspection];
    const results: CheckResult[] = [];
    for (const branch of called ? [] : branches) {
      for (const run of request.checks) {
        const result = run(branch);
        results.push(result instanceof Promise ? await result : result);
      }
    }
    const issues = concatMap(results, (result) => result.issues);
    const findings = buildFindings(
      branches.length > 1
        ? uniqueBy(issues, ({ id, file, line, summary }) => `${id} ${file}:${line} ${summary}`)
        : issues,
      dir,
      inspection,
    );
    const problems = root.problems.concat(concatMap(results, (result) => result.problems ?? []));
    const values = root.unjudged.concat(concatMap(results, (result) => result.unjudged ?? []));
    const unjudged = branches.length > 1 ? uniqueBy(values, (value) => JSON.stringify(value)) : values;
    return { root: { ...root, findings, unjudged }, problems: problems.map((each) => ({ ...each, dir })) };
  };

  const roots: RootModule[] = [];
  const modules: Scan['modules'][number][] = [];
  const problems: Problem[] = listing.problems.filter(({ dir }) => isAskedFor(dir ?? '.'));
  for (const directory of directories.filter(({ dir }) => isAskedFor(dir))) {
    const resolved = await resolve(directory.dir);
    problems.push(...resolved.problems);
    if (directory.role === 'root') roots.push(resolved.root);
    else modules.push({ ...resolved.root, called: directory.role === 'module' });
  }
  repoFiles.saveCache();
  // The roots inside such a directory cannot even be listed.
  for (const [dir, { message }] of problems.some(isOutage) ? [] : unreachable) {
    if (isAskedFor(dir)) problems.push(problem(UNREACHABLE, message, { dir }));
  }
  if (roots.length + modules.length === 0 && !problems.some(isOutage)) {
    problems.push(
      nothingFound(
        within,
        directories.some(({ dir }) => isWithin(within, dir)),
      ),
    );
  }

  // Remote modules are fetched only for the few other roots that turn out to be linked.
  const asRoot = async (directory: TerraformDirectory): Promise<RootModule> =>
    (await resolveDirectory({ ...directory, role: 'root' }, { ...resolver, fetcher: undefined })).root;
  const otherRoots = once(async () => {
    const others: RootModule[] = [];
    for (const each of directories) if (each.role === 'root' && !isAskedFor(each.dir)) others.push(await asRoot(each));
    return others;
  });
  const linkedBy = async (keysOf: (root: RootModule) => readonly string[]): Promise<RootModule[]> => {
    const others = new Set(await otherRoots());
    if (others.size === 0) return [];
    const all = [...roots, ...modules.filter(({ called }) => !called), ...others];
    const linked = connectedGroups(all, keysOf)
      .filter((group) => group.some((root) => !others.has(root)))
      .flatMap((group) => group.filter((root) => others.has(root)));
    return Promise.all(linked.map(async ({ dir }) => (await resolve(dir)).root));
  };

  return {
    roots,
    modules,
    generators,
    miscased: listing.companions.filter((path) => isMiscased(posix.basename(path)) && isAskedFor(posix.dirname(path))),
    // A fault in a shared file is said once, but each root needs to show that it is waiting for a host.
    problems: uniqueBy(problems, (p) => `${isOutage(p) && p.dir}:${p.file ?? p.dir}:${p.line}:${p.message}`)
      .map((each): Problem => ({ ...each, fromScan: true }))
      .sort(compareProblems),
    unreadCallers: once(async () =>
      findUnreadCallers([...roots, ...(await otherRoots())], { repoFiles, directories, asRoot }),
    ),
    neighbours: once(() =>
      linkedBy((root) => [...filesBehind(root).map(repoFiles.canonicalPath), ...linksThroughGlobals(root)]),
    ),
    engineNeighbours: once(() =>
      linkedBy((root) => [
        ...[...root.versionPins, ...root.engineConstraints].map(({ file }) => repoFiles.canonicalPath(file)),
        ...linksThroughGlobals(root),
      ]),
    ),
    withModuleVersions: async (dir, versions) => (await resolve(dir, versions)).root,
    findSideEffect: async (dir, edits) => byDir.get(dir)?.unit?.findSideEffect(edits) ?? null,
    inspect: open,
  };
}

function sourcePatterns({ unit }: TerraformDirectory): DirPattern[] {
  return (unit?.branches ?? []).flatMap(({ source, unread }) => [
    ...(source?.local ? [{ start: source.address, end: null, ofUnit: true }] : []),
    ...unread.flatMap(({ kind, mayCall }) => (kind === 'source' ? mayCall : [])),
  ]);
}

function nothingFound(dir: string, filteredOut: boolean): Problem {
  const message = filteredOut
    ? 'The config\'s "include" and "exclude" leave no Terraform directory here. Widen them, or scan another directory.'
    : 'No Terraform files were found. Give a directory that holds .tf or .tofu files, or one above it.';
  return problem('no-files', message, { dir });
}
