// The files that Terragrunt's functions read. Evaluation is synchronous and parsing is not, so an evaluation that
// needs something unparsed takes it for unknown, and runs again once it is there.
import { posix } from 'node:path';
import { TERRAGRUNT_FILES } from '../../terraform/file-names.ts';
import type { ParsedFile } from '../../terraform/files/repo-files.ts';
import { areSamePieces, joinPieces, type Piece, type TextSource } from '../../terraform/hcl/pieces.ts';
import type { Body, Expression } from '../../terraform/hcl/syntax.ts';
import { isOutside } from '../../terraform/module/terragrunt-paths.ts';
import { remember } from '../../util/collections.ts';
import type { FileEdit } from '../../util/edit.ts';
import { nullIfProblem, problemOf } from '../../util/problem.ts';
import { ModuleReader } from '../module-reader.ts';
import { TERRAGRUNT_SELECTION } from '../selection.ts';

/** How long a chain of files that name each other may be. */
const MAX_ROUNDS = 40;
const TEMPLATE_START = 'x = <<TFSUNSET_TEMPLATE\n';
/** A heredoc ends in a line break. The letter keeps a closing `~}` from stripping it. */
export const TEMPLATE_END = 'x\n';
export const TEMPLATE_SHIFT: TextSource['shift'] = { start: TEMPLATE_START.length, line: 1 };

export class TerragruntFiles {
  readonly reader: ModuleReader;
  /** The directories that `terragrunt stack generate` would make, and those that it would copy there. */
  readonly mounts = new Map<string, string>();
  private readonly realPaths = new Map<string, string | null>();
  private readonly nearest = new Map<string, string | null>();
  private readonly texts = new Map<string, string | null>();
  private readonly loaded = new Map<string, unknown>();
  private readonly generated = new Map<string, readonly Piece[]>();
  private readonly edited = new WeakMap<readonly FileEdit[], TerragruntFiles>();
  private wanted = new Map<string, () => Promise<unknown>>();

  constructor(reader: ModuleReader) {
    this.reader = reader;
  }

  /** The same files as they would be after these edits. The units of one upgrade share them. */
  withEdits(edits: readonly FileEdit[]): TerragruntFiles {
    return remember(this.edited, edits, () => {
      const files = new TerragruntFiles(new ModuleReader(this.reader.repoFiles.withEdits(edits), {}));
      for (const [dir, from] of this.mounts) files.mounts.set(dir, from);
      return files;
    });
  }

  /** Parses many files in one go. */
  async preload(paths: readonly string[]): Promise<void> {
    for (const [path, parsed] of await this.reader.repoFiles.parse(paths, TERRAGRUNT_SELECTION)) {
      this.loaded.set(`config ${path}`, parsed);
      if ('syntax' in parsed) this.realPaths.set(path, path);
    }
  }

  /** `run` must leave no value lazy in its result. */
  async settle<T>(run: () => T): Promise<T> {
    for (let round = 0; ; round += 1) {
      this.wanted = new Map();
      const [result, wanted] = [run(), this.wanted];
      if (wanted.size === 0 || round === MAX_ROUNDS) return result;
      for (const [key, load] of wanted) {
        this.loaded.set(key, await load());
        await this.reader.repoFiles.pace();
      }
    }
  }

  /** Undefined until the next round. */
  later<T>(key: string, load: () => Promise<T>): T | undefined {
    const value = this.loaded.get(key);
    if (value === undefined && !this.loaded.has(key)) this.wanted.set(key, load);
    return value as T | undefined;
  }

  /** Many units generate one text from the same places. They share its pieces, and what is worked out from those. */
  share(pieces: readonly Piece[]): readonly Piece[] {
    const text = joinPieces(pieces);
    const known = this.generated.get(text);
    if (known && areSamePieces(known, pieces)) return known;
    this.generated.set(text, pieces);
    return pieces;
  }

  /** Where the file or directory at a path is in the repository. Null when it is missing or outside. */
  find(path: string): string | null {
    return remember(this.realPaths, this.unmounted(path), (real) => {
      try {
        return this.reader.repoFiles.realPath(real);
      } catch (error) {
        return nullIfProblem(error);
      }
    });
  }

  /** For a path that `find` does not give. What is outside the repository, as through a link, may well be there. */
  leadsOutside(path: string): boolean {
    try {
      if (!isOutside(path)) this.reader.repoFiles.read(this.unmounted(path));
      return isOutside(path);
    } catch (error) {
      return problemOf(error).code === 'boundary';
    }
  }

  /** The nearest path of this name, from `dir` up. With no name, the nearest unit's file. */
  findAbove(dir: string, name: string): string | null {
    return remember(this.nearest, `${dir}\0${name}`, () => {
      const paths = (name ? [name] : TERRAGRUNT_FILES.toReversed()).map((each) => posix.join(dir, each));
      const own = paths.find((path) => this.find(path) !== null || (!isOutside(path) && this.leadsOutside(path)));
      return own ?? (dir === '.' ? null : this.findAbove(posix.dirname(dir), name));
    });
  }

  unmounted(path: string): string {
    for (let dir = path; this.mounts.size > 0 && dir !== '.' && dir !== '/'; dir = posix.dirname(dir)) {
      const from = this.mounts.get(dir);
      if (from !== undefined) return posix.join(from, path.slice(dir.length));
    }
    return path;
  }

  /** Like the rest below, for a path that `find` gave. */
  text(path: string): string | null {
    return remember(this.texts, path, () => this.reader.repoFiles.peek(path));
  }

  config(path: string): ParsedFile | undefined {
    return this.later(`config ${path}`, async () =>
      (await this.reader.repoFiles.parse([path], TERRAGRUNT_SELECTION)).get(path),
    );
  }

  variables(path: string): ParsedFile | undefined {
    return this.later(`variables ${path}`, async () => (await this.reader.repoFiles.parse([path], null)).get(path));
  }

  template(path: string): Expression | undefined {
    const text = `${TEMPLATE_START}${this.text(path)}${TEMPLATE_END}TFSUNSET_TEMPLATE\n`;
    const parse = (): Promise<Body | null> => this.reader.repoFiles.syntax('template', text).catch(nullIfProblem);
    return this.later(`template ${path}`, parse)?.attributes[0]?.value;
  }
}
