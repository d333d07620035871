import { closeSync, openSync, readdirSync, readSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { compareText } from '../../util/collections.ts';
import type { FileEdit } from '../../util/edit.ts';
import { messageOf, ProblemError } from '../../util/problem.ts';
import { removeAbandonedDrafts, replaceFiles } from '../../util/replace-files.io.ts';
import type { Tree } from './repo-files.ts';

const MIB = 1024 * 1024;
/** JSON is generated more often, and takes far less memory to parse. */
const MAX_MIB = { json: 16, other: 4 };

export class DiskTree implements Tree {
  readonly root: string;

  constructor(root: string) {
    this.root = realpathSync.native(root);
  }

  realPath(path: string): string | null {
    const real = this.resolve(path);
    return real === 'missing' || real === 'outside' ? null : real.path;
  }

  fileNames(dir: string): string[] {
    const real = this.realPath(dir);
    if (real === null || !statSync(join(this.root, real)).isDirectory()) return [];
    return readdirSync(join(this.root, real), { withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .map((entry) => entry.name)
      .sort(compareText);
  }

  read(path: string): string | null {
    const bytes = this.readBytes(path);
    try {
      // Replacing stray bytes, or dropping a byte order mark, would damage the file when an edit is written back.
      return bytes && new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch {
      throw new ProblemError('encoding', 'This file is not UTF-8. Save it as UTF-8.', { file: path });
    }
  }

  /**
   * The result is overwritten by the next read.
   * `plain` promises an ordinary file with no link in its path, which saves asking.
   */
  protected readBytes(path: string, plain = false): Buffer | null {
    const real = plain ? { path } : this.resolve(path);
    if (real === 'missing') return null;
    if (real === 'outside') {
      const message = 'This link leads outside the repository, so it was not read. Replace it with the file itself.';
      throw new ProblemError('boundary', message, { file: path });
    }
    const absolute = `${this.root}/${real.path}`;
    const limit = path.endsWith('.json') ? MAX_MIB.json : MAX_MIB.other;
    try {
      if (!plain && !statSync(absolute).isFile()) return null;
      const bytes = readStart(absolute, limit * MIB + 1);
      if (bytes.length <= limit * MIB) return bytes;
    } catch (error) {
      throw unreadable(path, error);
    }
    throw new ProblemError('limit', `This file is over the limit of ${limit} MiB. Split it.`, { file: path });
  }

  write(edits: readonly FileEdit[]): void {
    removeAbandonedDrafts(this.root);
    replaceFiles(edits.map((edit) => ({ ...edit, target: this.checkedTarget(edit) })));
  }

  private checkedTarget({ path, before }: FileEdit): string {
    if (this.read(path) === before) return join(this.root, this.realPath(path) ?? path);
    const message = 'This file changed while the upgrade was prepared, so no file was changed. Run it again.';
    throw new ProblemError('write', message, { file: path });
  }

  private resolve(path: string): { path: string } | 'missing' | 'outside' {
    let real: string;
    try {
      real = relative(this.root, realpathSync.native(join(this.root, path)));
    } catch (error) {
      if (/^(ENOENT|ENOTDIR|ELOOP|ENAMETOOLONG|ERR_INVALID_ARG_VALUE)$/.test(errorCode(error))) return 'missing';
      throw unreadable(path, error);
    }
    const parts = real.split(sep);
    // Git's own files hold credentials, and are no part of the repository's content.
    if (parts[0] === '..' || isAbsolute(real) || parts.includes('.git')) return 'outside';
    return { path: parts.join('/') || '.' };
  }
}

let scratch = Buffer.allocUnsafeSlow(64 * 1024);

/** `readFileSync` has no limit, and allocates for each file, which takes a third longer over thousands. */
function readStart(file: string, most: number): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    for (let size = 0; ; ) {
      if (size === scratch.length && size < most) scratch = Buffer.concat([scratch], 2 * size);
      const more = readSync(descriptor, scratch, size, Math.min(most, scratch.length) - size, null);
      if (more === 0) return scratch.subarray(0, size);
      size += more;
    }
  } finally {
    closeSync(descriptor);
  }
}

/** The code alone, since Node's messages hold absolute paths. */
export function errorCode(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? messageOf(error);
}

function unreadable(file: string, error: unknown): ProblemError {
  const message = `Could not read this file: ${errorCode(error)}. Check its permissions.`;
  return new ProblemError('unreadable', message, { file });
}
