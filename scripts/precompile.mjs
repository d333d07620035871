// Compiling the start chunk takes a quarter of a small scan, so the build does it once. V8 can store the bytecode only
// of a script, so the chunk becomes one, behind a module with the same exports.
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'rolldown';

/** Bytecode suits only the Node.js that made it. Any other compiles the script as usual. V8 does not tell two builds of
 * one release apart, and does not check the bytecode itself, so the size of the binary is compared too.
 * @param {readonly string[]} names @returns {string} */
function moduleFor(names) {
  return `const { readFileSync, statSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { Script } = process.getBuiltinModule('node:vm');
const filename = import.meta.dirname + '/start.script.js';
const isSameNode = process.version === '${process.version}' && process.arch === '${process.arch}';
let cachedData;
try {
  if (isSameNode && statSync(process.execPath).size === ${statSync(process.execPath).size})
    cachedData = readFileSync(import.meta.dirname + '/start.bytecode');
} catch {
  // Some packagers drop the files that they do not know.
}
const run = new Script(readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext();
const exported = {};
run(exported, createRequire(import.meta.url), import.meta.url, (id) => import(id));
const { ${names.map((name) => `${name}: _${name}`).join(', ')} } = exported;
export { ${names.map((name) => `_${name} as ${name}`).join(', ')} };
`;
}

/** @param {string} dist @param {import('rolldown').OutputChunk} chunk @returns {Promise<void>} */
export async function precompile(dist, { fileName, exports }) {
  const input = join(dist, fileName);
  const { output } = await build({
    input,
    platform: 'node',
    external: (id) => id !== input && !id.includes('rolldown-runtime'),
    transform: { define: { 'import.meta.url': 'moduleUrl' } },
    output: { format: 'cjs', strict: true, charset: 'ascii' },
    write: false,
  });
  // A script cannot import by itself.
  const body = output[0].code.replaceAll('import("', 'importModule("');
  const source = `(function (exports, require, moduleUrl, importModule) {${body}\n})`;
  // By default, V8 compiles a function only when it is first called.
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename: 'start.script.js' });
  setFlagsFromString('--lazy');
  writeFileSync(join(dist, 'start.script.js'), source);
  writeFileSync(join(dist, 'start.bytecode'), script.createCachedData());
  writeFileSync(input, moduleFor(exports));
}
