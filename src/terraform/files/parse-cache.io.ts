import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../package-root.io.ts';
import type { SyntaxFile } from '../hcl/syntax.ts';

/**
 * What was read from one boundary's files, by the hash of their content. It holds only what the latest run used,
 * so it does not grow. It is an optimisation: a cache that cannot be read or written changes no result.
 */
export class ParseCache {
  private readonly file: string | null;
  private stored: Map<string, string> | undefined;
  private readonly used = new Map<string, SyntaxFile>();
  private changed = false;

  constructor(cacheDir: string | null, root: string) {
    this.file = cacheDir === null ? null : join(cacheDir, 'scans', `${hash('sha256', root)}.txt`);
  }

  get(key: string): SyntaxFile | undefined {
    const known = this.used.get(key);
    if (known) return known;
    this.stored ??= this.load();
    const json = this.stored.get(key);
    if (json === undefined) return undefined;
    const syntax: SyntaxFile = JSON.parse(json);
    this.used.set(key, syntax);
    return syntax;
  }

  set(key: string, syntax: SyntaxFile): void {
    this.used.set(key, syntax);
    this.changed = true;
  }

  save(): void {
    if (this.file === null || !this.changed) return;
    const lines = [...this.used].map(([key, syntax]) => `${key} ${this.stored?.get(key) ?? JSON.stringify(syntax)}`);
    const content = Buffer.from(lines.join('\n'));
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      // Replacing a file makes ext4 flush it first. The seal tells a reader when it is only half written.
      rmSync(this.file, { force: true });
      writeFileSync(this.file, Buffer.concat([Buffer.from(`${seal(content)}\n`), content]), {
        mode: 0o600,
        flag: 'wx',
      });
      this.changed = false;
    } catch {
      // A read-only home directory is ordinary in CI.
    }
  }

  private load(): Map<string, string> {
    const stored = new Map<string, string>();
    try {
      const bytes = this.file === null ? Buffer.alloc(0) : readFileSync(this.file);
      const start = bytes.indexOf('\n') + 1;
      if (bytes.toString('utf8', 0, start) !== `${seal(bytes.subarray(start))}\n`) return stored;
      for (const line of bytes.toString('utf8', start).split('\n')) {
        const space = line.indexOf(' ');
        stored.set(line.slice(0, space), line.slice(space + 1));
      }
    } catch {
      // There is none yet.
    }
    return stored;
  }
}

/** Fails to match after damage to the file, or when another build of the parser wrote it. */
function seal(content: Buffer): string {
  const { ctimeMs } = statSync(packagePath('dist/cli.js'));
  return `${ctimeMs}:${hash('sha256', content)}`;
}
