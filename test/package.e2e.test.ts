import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { extract } from 'tar';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../src/package-root.io.ts';
import { run } from './support/cli.ts';
import { readFiles, tempDir, writeFiles } from './support/files.ts';
import { root } from './support/hcl.ts';
import { describeWith, labPackage } from './support/lab.ts';

test('the packed files scan outside the checkout, with only the runtime dependencies that they declare', async () => {
  const dir = tempDir({ 'infra/main.tf': root('3.71.0') });
  // From a copy with no scripts, since some releases of npm would build again, under the other tests.
  const copy = tempDir();
  cpSync(packagePath('.'), copy, { recursive: true, filter: (path) => !/^(node_modules|\.git)$/.test(basename(path)) });
  await run('npm', ['pkg', 'delete', 'scripts'], { cwd: copy });
  const packed = await run('npm', ['pack', '--json', `--pack-destination=${dir}`], { cwd: copy });
  await extract({ file: join(dir, JSON.parse(packed.stdout)[0].filename), cwd: dir });
  const files = readFiles(join(dir, 'package'));
  const { bin, dependencies } = JSON.parse(files['package.json']!);
  for (const name of Object.keys(dependencies)) {
    mkdirSync(join(dir, 'node_modules', name, '..'), { recursive: true });
    symlinkSync(packagePath(`node_modules/${name}`), join(dir, 'node_modules', name));
  }

  const { code, stdout } = await run(join(dir, 'package', bin.tfsunset), ['scan', 'infra'], { cwd: dir });
  expect([code, stdout]).toEqual([1, expect.stringContaining('1 root module: 1 broken')]);
  // An indexed file of advisories that is edited after the build is read in full.
  const tls = join(dir, 'package/config/advisories/azure-tls.json');
  const text = readFileSync(tls, 'utf8');
  writeFileSync(tls, text.replace('"azurerm_redis_cache"', '"azurerm_added"'));
  writeFiles(dir, { 'other/main.tf': 'resource "azurerm_added" "a" {\n  minimum_tls_version = "1.0"\n}\n' });
  const edited = await run(join(dir, 'package', bin.tfsunset), ['scan', 'other'], { cwd: dir });
  expect(edited.stdout).toContain('[azure-tls-redis]');
  // These only save time. The data scripts run with no build, and so with no index.
  for (const name of ['advisory-index.json', 'start.bytecode']) rmSync(join(dir, 'package/dist', name));
  expect(await run(join(dir, 'package', bin.tfsunset), ['scan', 'infra'], { cwd: dir })).toMatchObject({
    code,
    stdout,
  });
  const scripts = Object.entries(files)
    .filter(([path]) => path.endsWith('.js'))
    .map(([, text]) => text)
    .join('\n');
  const imported = [...scripts.matchAll(/(?:^import .*from |^import |\bimport\()"((?:@[\w-]+\/)?\w[\w.-]*)[/"]/gm)].map(
    ([, name]) => name!,
  );
  expect(imported).toContain('probot');
  expect(imported.filter((name) => !(name in dependencies))).toEqual([]);
});

test('the pre-commit hook scans where it is run, with the arguments that it is given', async () => {
  const [hook] = parse(readFileSync(packagePath('.pre-commit-hooks.yaml'), 'utf8'));
  const exitCode = async (version: string, ...args: string[]) =>
    (await run(packagePath(hook.entry), args, { cwd: tempDir({ 'main.tf': root(version) }) })).code;
  expect(hook.language).toBe('script');
  expect(await exitCode('3.71.0')).toBe(1);
  expect(await exitCode('3.46.0')).toBe(0);
  expect(await exitCode('3.46.0', '--fail-on', 'warning')).toBe(1);
});

const actionlint = labPackage('actionlint');
describeWith([actionlint], 'the workflows', () => {
  test('pass actionlint', async () => {
    const files = ['.github/workflows', 'examples/workflows'].flatMap((dir) =>
      Object.keys(readFiles(packagePath(dir))).map((name) => packagePath(`${dir}/${name}`)),
    );
    expect(await run(actionlint.bin('actionlint'), files)).toMatchObject({ code: 0, stdout: '' });
  });
});
