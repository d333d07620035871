// Builds dist/. Node.js takes about a millisecond to load each module, so all that a scan needs goes into one chunk.
// Every other command loads its own chunks, and its dependencies, when it runs.
import { chmodSync, cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { build } from 'rolldown';
import { tsImport } from 'tsx/esm/api';
import { precompile } from './precompile.mjs';
import { BUILD_STAMP, ROOT } from './prepare.mjs';

const dist = join(ROOT, 'dist');
/** The libraries that scans load, some of which are dozens of files. They stay in `dependencies`, where `npm audit` looks. */
const INLINED = ['commander', 'env-paths', 'is-safe-filename', 'picocolors', 'semver', 'yaml', 'zod'];
/** Its package has a native install step, so it is needed only at build time, and the grammar is copied. */
const GRAMMAR = '@tree-sitter-grammars/tree-sitter-hcl';

/** @param {string} id @returns {boolean} */
function isExternal(id) {
  return !id.startsWith('.') && !isAbsolute(id) && !INLINED.includes(id.split('/')[0] ?? '');
}

/** Entry points share no chunk, since each runs in a process or thread of its own.
 * @param {string} source @returns {import('rolldown').BuildOptions} */
function bundleOf(source) {
  const input = join(ROOT, source);
  return {
    input,
    cwd: ROOT,
    platform: 'node',
    transform: { target: 'node20' },
    external: isExternal,
    // What one entry point loads on demand, another may need from the start.
    checks: { ineffectiveDynamicImport: false },
    output: {
      dir: dist,
      comments: false,
      charset: 'ascii',
      // The entry point stays apart: a chunk that imported from it would wait for ever on its top-level await.
      codeSplitting: { groups: [{ name: 'start', tags: ['$initial'], test: (id) => id !== input }] },
    },
  };
}

rmSync(dist, { recursive: true, force: true });
const cli = await build(bundleOf('src/cli.ts'));
for (const chunk of cli.output) if (chunk.type === 'chunk' && chunk.name === 'start') await precompile(dist, chunk);
await build(['src/action.ts', 'src/terraform/files/syntax.io.ts'].map(bundleOf));
// These run alone inside the sandbox, so each must be one file.
await build({ ...bundleOf('src/plan/local/forwarder.io.ts'), output: { file: join(dist, 'forwarder.js') } });
await build({ ...bundleOf('src/plan/local/terragrunt/guard.io.ts'), output: { file: join(dist, 'guard.js') } });

cpSync(join(ROOT, 'node_modules', GRAMMAR, 'tree-sitter-hcl.wasm'), join(dist, 'tree-sitter-hcl.wasm'));
for (const name of [...INLINED, GRAMMAR]) {
  const folder = join(ROOT, 'node_modules', name);
  const licence = readdirSync(folder).find((file) => /^license(\.md)?$/i.test(file)) ?? 'LICENSE';
  cpSync(join(folder, licence), join(dist, 'licences', basename(name)));
}
await tsImport('./advisory-index.ts', import.meta.url);
chmodSync(join(dist, 'cli.js'), 0o755);
writeFileSync(BUILD_STAMP, '');
