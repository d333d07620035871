// Shared by `npm start`, `npm test` and the pre-commit hook. Plain JavaScript, since it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const BUILD_STAMP = join(ROOT, 'dist/.built');

/** @param {string} path @returns {number} */
function modified(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** @param {string} folder @returns {string[]} */
function withContents(folder) {
  const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });
  return ['.', ...names].map((name) => join(ROOT, folder, name));
}

/** Its output goes to standard error, to keep a command's result clean. @param {string} command @returns {void} */
function step(command) {
  console.error(`tfsunset: ${command}`);
  if (spawnSync(command, { cwd: ROOT, shell: true, stdio: ['ignore', 2, 2] }).status === 0) return;
  console.error(`tfsunset: "${command}" failed. Fix the error above and try again.`);
  process.exit(2);
}

/** Installs and builds, each only when its result is missing or out of date. @returns {void} */
export function prepare() {
  const installed = join(ROOT, 'node_modules/.package-lock.json');
  if (modified(installed) < modified(join(ROOT, 'package-lock.json'))) {
    step('npm ci --include=dev --ignore-scripts --loglevel=error');
  }
  const inputs = [installed, ...['src', 'config/advisories'].flatMap(withContents)];
  if (modified(BUILD_STAMP) < Math.max(...inputs.map(modified))) step('npm run --silent build');
}
