import { posix } from 'node:path';
import { filesInEffect } from '../terraform/engine.ts';
import { inDirectory, isComponentFile, isConfigFile, isTofuFile } from '../terraform/file-names.ts';
import type { ParsedFile, RepoFiles, RepoListing } from '../terraform/files/repo-files.ts';
import { type OutlineSelection, stringOf } from '../terraform/hcl/syntax.ts';
import { LOCK_FILE, type LockFile, parseLockFile } from '../terraform/lock.ts';
import { readModule, readModuleValues } from '../terraform/module/module.ts';
import { isLocalSource, type ModuleValues, type SourceFile, type TerraformModule } from '../terraform/module/types.ts';
import type { Engine } from '../terraform/provider.ts';
import { concatMap, remember } from '../util/collections.ts';
import { type Problem, problemOf } from '../util/problem.ts';
import { VALUES_SELECTION } from './selection.ts';
import { readStack } from './stacks/components.ts';

export interface ReadFiles {
  readonly files: SourceFile[];
  readonly problems: Problem[];
}

/** The modules inside one boundary, each read once however many roots call it. */
export class ModuleReader {
  readonly repoFiles: RepoFiles;
  private readonly outline: OutlineSelection;
  private readonly names = new Map<string, readonly string[]>();
  private readonly resolved = new Map<string, string | null>();
  private readonly modules = new Map<string, Promise<TerraformModule>>();
  private readonly values = new Map<TerraformModule, Promise<ModuleValues>>();
  private readonly packages = new Map<string, ModuleReader>();
  private listed: RepoListing['directories'] = new Map();
  private preloaded: ReadonlyMap<string, ParsedFile> = new Map();

  constructor(repoFiles: RepoFiles, outline: OutlineSelection) {
    this.repoFiles = repoFiles;
    this.outline = outline;
  }

  /** Parses every listed file in one go, which lets the workspace use all cores. */
  async preload(directories: RepoListing['directories']): Promise<void> {
    this.listed = directories;
    const paths = concatMap([...directories], ([dir, names]) =>
      names.filter((name) => isConfigFile(name) || name === LOCK_FILE).map((name) => inDirectory(dir, name)),
    );
    this.preloaded = await this.repoFiles.parse(paths, this.outline);
  }

  /** The reader of a fetched module's package. */
  forPackage(root: string): ModuleReader {
    return remember(this.packages, root, () => new ModuleReader(this.repoFiles.open(root), this.outline));
  }

  namesIn(dir: string): readonly string[] {
    return this.listed.get(dir) ?? remember(this.names, dir, () => this.repoFiles.fileNames(dir));
  }

  /** The directory that a local source means, or null when it is missing, empty or outside the boundary. */
  resolve(from: string, source: string, isStack = false): string | null {
    // Roots that stand side by side share the answer.
    const start = source.startsWith('../') && from !== '.' ? `${posix.dirname(from)}/` : from;
    return remember(this.resolved, `${start}\0${source}\0${isStack}`, () => {
      const path = posix.join(from, source.replaceAll('\\', '/'), '.');
      const dir = this.listed.has(path) ? path : this.repoFiles.realPath(path);
      return dir !== null && this.namesIn(dir).some(isStack ? isComponentFile : isConfigFile) ? dir : null;
    });
  }

  module(dir: string, engine: Engine): Promise<TerraformModule> {
    const key = this.namesIn(dir).some(isTofuFile) ? `${engine}:${dir}` : `:${dir}`;
    return remember(this.modules, key, async () => {
      const { files, problems } = await this.filesOf(dir, engine);
      return readModule(dir, files, problems);
    });
  }

  /** The Terraform Stack in a directory. Terraform files beside it count too, unless it calls them as a component. */
  stack(dir: string): Promise<TerraformModule> {
    return remember(this.modules, `stack:${dir}`, async () => {
      const names = this.namesIn(dir).filter(isComponentFile);
      const own = await this.read(
        names.map((name) => inDirectory(dir, name)),
        null,
      );
      const alone = readStack(dir, own.files, [], own.problems);
      const sources = alone.calls.map(({ source }) => stringOf(source) ?? '').filter(isLocalSource);
      if (sources.some((source) => this.resolve(dir, source) === dir)) return alone;
      const { files, problems } = await this.filesOf(dir, 'terraform');
      return readStack(dir, own.files, files, [...own.problems, ...problems]);
    });
  }

  async filesOf(dir: string, engine: Engine): Promise<ReadFiles> {
    const paths = filesInEffect(this.namesIn(dir), engine).map((name) => inDirectory(dir, name));
    return this.listed.has(dir) ? collect(paths, this.preloaded) : this.read(paths, this.outline);
  }

  async read(paths: readonly string[], selection: OutlineSelection | null): Promise<ReadFiles> {
    return collect(paths, await this.repoFiles.parse(paths, selection));
  }

  valuesOf(module: TerraformModule): Promise<ModuleValues> {
    return remember(this.values, module, async () => {
      const onDisk = module.sources.filter(({ path }) => isConfigFile(posix.basename(path)));
      const { files, problems } = await this.read(
        onDisk.map(({ path }) => path),
        VALUES_SELECTION,
      );
      if (problems.length > 0) return readModuleValues([]);
      return readModuleValues([...files, ...module.sources.filter((source) => !onDisk.includes(source))]);
    });
  }

  lock(dir: string): { lock: LockFile | null; problems: Problem[] } {
    const { files, problems } = collect([inDirectory(dir, LOCK_FILE)], this.preloaded);
    try {
      return { lock: files[0] ? parseLockFile(files[0].path, files[0].syntax) : null, problems };
    } catch (error) {
      return { lock: null, problems: [problemOf(error)] };
    }
  }
}

function collect(paths: readonly string[], parsed: ReadonlyMap<string, ParsedFile>): ReadFiles {
  const result: ReadFiles = { files: [], problems: [] };
  for (const path of paths) {
    const entry = parsed.get(path);
    if (!entry) continue;
    if ('problem' in entry) result.problems.push(entry.problem);
    else result.files.push({ path, name: path.slice(path.lastIndexOf('/') + 1), syntax: entry.syntax });
  }
  return result;
}
