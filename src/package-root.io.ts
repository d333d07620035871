// The data that ships with the package. Tests hold it to its schemas, so that a scan need not load a validator.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

export function readBundled<T>(file: string): T {
  return JSON.parse(readFileSync(packagePath(file), 'utf8'));
}

/** The paths of a folder's JSON files, sorted. */
export function listBundled(folder: string): string[] {
  const names = readdirSync(packagePath(folder)).filter((name) => name.endsWith('.json'));
  return names.sort().map((name) => `${folder}/${name}`);
}

export function readBundledFolder<T>(folder: string): T[] {
  return listBundled(folder).map((path) => readBundled(path));
}

/** The absolute path of a file that ships with the package, such as `config/defaults.json`. */
export function packagePath(relative: string): string {
  return join(ROOT, relative);
}

export function packageVersion(): string {
  return JSON.parse(readFileSync(packagePath('package.json'), 'utf8')).version;
}
