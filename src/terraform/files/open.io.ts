import { hash } from 'node:crypto';
import { memoised, once } from '../../util/collections.ts';
import type { FileEdit } from '../../util/edit.ts';
import { pacer } from '../../util/pacer.ts';
import { type Problem, ProblemError, problem, problemOf } from '../../util/problem.ts';
import type { Body, OutlineSelection, Traversal } from '../hcl/syntax.ts';
import { DiskTree } from './disk-tree.io.ts';
import { listDirectories } from './listing.io.ts';
import { ParseCache } from './parse-cache.io.ts';
import { hasThreads, PARSE_THREADS, runTask } from './parse-pool.io.ts';
import type { ParsedFile, RepoFiles, RepoListing } from './repo-files.ts';
import type { SourceText } from './syntax.io.ts';

interface RepoFilesOptions {
  /** Null keeps no cache between runs. */
  readonly cacheDir: string | null;
  /** Never parse on the calling thread. Otherwise threads are started only when there is enough work for them. */
  readonly offThread?: boolean;
  /** The process ends with this job, so a quick start matters more than speed later on. */
  readonly shortLived?: boolean;
}

/** Replaces stray bytes, so that a Latin-1 comment passes. It keeps a byte order mark, so that spans fit `read`. */
const LENIENT_UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });
const BATCH_BYTES = 256 * 1024;
const MANY_DIRECTORIES = 100;
/** Up to here, a cached scan takes about a second. */
const SHORT_SCAN_DIRECTORIES = 2_000;

// V8 optimises for programs that run for long. These settings suit a command that ends within seconds.

async function setFlags(flags: string): Promise<void> {
  (await import('node:v8')).setFlagsFromString(flags);
}

/** Optimising the parser takes as long as parsing a megabyte, and a process waits for that before it ends. */
const leaveParserUnoptimised = once(() => setFlags('--no-wasm-dynamic-tiering --no-wasm-tier-up'));

/** With inlining, the compiler takes as much processor time as a large scan, and its work comes too late. */
const optimiseQuickly = once(() => setFlags('--no-turbo-inlining'));

/** Most functions of a short scan would be optimised just as it ends. Later releases of V8 have no such flag. */
const optimiseLess = once(async () => process.version.startsWith('v20.') && setFlags('--interrupt-budget=400000'));

/** One content to parse, and every path that has it. */
interface Job extends SourceText {
  readonly key: string;
  readonly paths: string[];
}

class DiskRepoFiles extends DiskTree implements RepoFiles {
  readonly pace = pacer();
  readonly canonicalPath = memoised((path) => this.realPath(path) ?? path);
  private readonly options: RepoFilesOptions;
  private readonly cache: ParseCache;
  private plainFiles: ReadonlySet<string> = new Set();
  private edited: ReadonlyMap<string, Buffer> | undefined;

  constructor(root: string, options: RepoFilesOptions) {
    super(root);
    this.options = options;
    this.cache = new ParseCache(options.cacheDir, this.root);
  }

  open(root: string): RepoFiles {
    return new DiskRepoFiles(root, { ...this.options, cacheDir: null });
  }

  withEdits(edits: readonly FileEdit[]): RepoFiles {
    const files = new DiskRepoFiles(this.root, { ...this.options, cacheDir: null });
    files.edited = new Map(edits.map(({ path, after }) => [this.canonicalPath(path), Buffer.from(after)]));
    return files;
  }

  peek(path: string): string | null {
    const bytes = this.bytesOrProblem(path);
    return Buffer.isBuffer(bytes) && !bytes.includes(0) ? LENIENT_UTF8.decode(bytes) : null;
  }

  async list(alsoWanted?: RegExp): Promise<RepoListing> {
    const listing = await listDirectories(this.root, undefined, alsoWanted);
    this.plainFiles = listing.plainFiles;
    const { size } = listing.directories;
    if (this.options.shortLived && size > MANY_DIRECTORIES) {
      await optimiseQuickly();
      if (size <= SHORT_SCAN_DIRECTORIES) await optimiseLess();
    }
    return listing;
  }

  async syntax(path: string, text: string, isCached = false): Promise<Body> {
    const key = isCached && cacheKey('whole', path, text);
    const known = key && this.cache.get(key);
    if (known) return known;
    if (this.options.shortLived && !hasThreads()) await leaveParserUnoptimised();
    const [parsed] = await runTask('parseBatch', { files: [{ path, text }], selection: null }, this.options.offThread);
    const { syntax } = orThrow(parsed as ParsedFile);
    if (key) this.cache.set(key, syntax);
    return syntax;
  }

  async references(path: string, text: string): Promise<Traversal[]> {
    return orThrow(await runTask('findTraversals', { path, text }, this.options.offThread)).traversals;
  }

  async parse(paths: readonly string[], selection: OutlineSelection | null): Promise<Map<string, ParsedFile>> {
    const results = new Map<string, ParsedFile>();
    const running = new Set<Promise<void>>();
    const waiting = new Map<string, Job>();
    const finish = ({ key, paths }: Job, parsed: ParsedFile): void => {
      waiting.delete(key);
      // Whole files are never stored: they are the tfvars, which hold secrets.
      if ('syntax' in parsed && selection) this.cache.set(key, parsed.syntax);
      for (const file of paths)
        results.set(file, 'syntax' in parsed ? parsed : { problem: { ...parsed.problem, file } });
    };
    const start = (jobs: readonly Job[], offThread: boolean): void => {
      const files = jobs.map(({ path, text }) => ({ path, text }));
      const run = runTask('parseBatch', { files, selection }, offThread).then((all) => {
        for (const [index, job] of jobs.entries()) finish(job, all[index] as ParsedFile);
        running.delete(run);
      });
      running.add(run);
      // A failure is raised where the run is awaited, which may be later than it happens.
      run.catch(() => undefined);
    };

    const variant = hash('sha256', JSON.stringify(selection), 'base64url').slice(0, 8);
    let batch: Job[] = [];
    let batchBytes = 0;
    for (const path of paths) {
      const pause = this.pace();
      if (pause) await pause;
      const bytes = this.bytesOrProblem(path);
      if (!Buffer.isBuffer(bytes)) {
        results.set(path, { problem: bytes });
        continue;
      }
      const key = cacheKey(variant, path, bytes);
      const syntax = this.cache.get(key);
      if (syntax) results.set(path, { syntax });
      else if (waiting.has(key)) waiting.get(key)?.paths.push(path);
      else {
        const job = { key, path, paths: [path], text: LENIENT_UTF8.decode(bytes) };
        waiting.set(key, job);
        batch.push(job);
        batchBytes += bytes.length;
      }
      if (batchBytes < BATCH_BYTES) continue;
      start(batch, true);
      [batch, batchBytes] = [[], 0];
      // Reading is much faster than parsing, and would otherwise hold the whole repository in memory.
      while (running.size > 2 * PARSE_THREADS) await Promise.race(running);
    }
    if (batch.length > 0) {
      if (this.options.shortLived && !hasThreads()) await leaveParserUnoptimised();
      start(batch, this.options.offThread || running.size > 0);
    }
    await Promise.all(running);
    return results;
  }

  saveCache(): void {
    this.cache.save();
  }

  private bytesOrProblem(file: string): Buffer | Problem {
    try {
      const edited = this.edited?.get(this.canonicalPath(file));
      if (edited) return edited;
      const message = 'This is a link to nothing, or not a file. Fix or remove it.';
      return this.readBytes(file, this.plainFiles.has(file)) ?? problem('unreadable', message, { file });
    } catch (error) {
      return problemOf(error);
    }
  }
}

function cacheKey(variant: string, path: string, content: string | Buffer): string {
  return `${variant}${path.endsWith('.json') ? 'j' : 'h'}${hash('sha256', content, 'base64url')}`;
}

function orThrow<T extends object>(result: T): Exclude<T, { problem: Problem }> {
  const { problem } = result as { problem?: Problem };
  if (problem) throw new ProblemError(problem.code, problem.message, problem);
  return result as Exclude<T, { problem: Problem }>;
}

export function openRepoFiles(root: string, options: RepoFilesOptions): RepoFiles {
  return new DiskRepoFiles(root, options);
}
