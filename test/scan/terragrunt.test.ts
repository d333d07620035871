import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scanText } from '../../src/scan/output/text.ts';
import { openRepoFiles } from '../../src/terraform/files/open.io.ts';
import { type Files, readFiles, tempDir } from '../support/files.ts';
import { calls, LOCK, lock, provider, requires, resource, root, TSI } from '../support/hcl.ts';
import { scanOf, severityOf, TODAY } from '../support/scan.ts';

const generate = (contents: string, path = 'v.tf') =>
  `generate "v" {\n  path = "${path}"\n  contents = ${contents}\n}\n`;
const heredoc = (text: string) => `<<EOF\n${text}EOF`;
const source = (address: string) => `terraform {\n  source = ${address}\n}\n`;
const INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n';
const PROD = 'get_env("STAGE") == "prod"';
const unitOf = async (files: Files) => (await scanOf(files)).roots.find(({ dir }) => dir === 'u')!;
const constraintsOf = (unit: Awaited<ReturnType<typeof unitOf>>) =>
  unit.providers.flatMap(({ constraints }) => constraints.map(({ file, line, value }) => `${file}:${line} ${value}`));

describe('a value that cannot be known', () => {
  test('is never taken from our own environment', async () => {
    const unit = await unitOf({ 'u/terragrunt.hcl': generate(heredoc(root('${get_env("PATH", "3.71.0")}'))) });
    expect([constraintsOf(unit), severityOf(unit, TSI)]).toEqual([['u/terragrunt.hcl:8 3.71.0'], 'broken']);
    expect(unit.unreadModules).toMatchObject([{ line: 8, reason: 'it depends on get_env("PATH")' }]);
  });

  test.each(['get_env("A")', 'run_cmd("id")', 'dependency.a.outputs.b', 'sops_decrypt_file("a")', 'get_repo_root()'])(
    'does not matter in a setting: %s',
    async (hole) => {
      const code = requires('3.71.0') + provider(`tenant_id = "a-\${${hole}}"`, `ids = [\${${hole}}]`);
      const unit = await unitOf({ 'u/terragrunt.hcl': generate(heredoc(code)) });
      expect([unit.status, severityOf(unit, TSI)]).toEqual(['complete', 'broken']);
    },
  );

  test.each(['local.config.absent', 'file("ignored.pem")'])('is all that is lost where %s fails', async (hole) => {
    const code = requires('3.71.0') + provider(`tenant_id = "\${${hole}}"`, 'skip_provider_registration = var.skip');
    const unit = await unitOf({
      'u/terragrunt.hcl': `locals {\n  config = {}\n}\ninputs = { skip = false, key = ${hole} }\n${generate(heredoc(code))}`,
      'u/main.tf': 'variable "skip" {}\n',
    });
    expect([unit.status, severityOf(unit, TSI)]).toEqual(['complete', 'broken']);
  });

  test('leaves a judged setting in doubt', async () => {
    const code = requires('3.71.0') + provider('skip_provider_registration = "${get_env("SKIP")}"');
    expect(severityOf(await unitOf({ 'u/terragrunt.hcl': generate(heredoc(code)) }), TSI)).toBe('warning');
  });

  test.each([
    ['a whole requirement', 'terraform {\n  required_providers {\n    ${run_cmd("a")}\n  }\n}\n'],
    ['part of one', 'terraform {\n  required_providers {\n    aws = {\n      ${run_cmd("a")}\n    }\n  }\n}\n'],
    ["a provider block's version", 'provider "aws" {\n  version = "${run_cmd("a")}"\n}\n'],
    ["a module's source", calls('m', '${run_cmd("a")}')],
  ])('leaves the unit partial as %s', async (_, code) => {
    const unit = await unitOf({ 'u/terragrunt.hcl': generate(heredoc(code)), [`u/${LOCK}`]: lock('3.71.0') });
    expect(unit.unreadModules[0]).toMatchObject({ source: 'generate.v', reason: 'it depends on run_cmd()' });
  });

  const pinned = { [`u/${LOCK}`]: lock('3.71.0', undefined, '3.71.0') };
  test.each<[string, Files, string, boolean]>([
    ['the requirements are elsewhere', { ...pinned, 'u/main.tf': root('3.71.0') }, 'v.tf', false],
    ['the lock records none', { [`u/${LOCK}`]: lock('3.71.0'), 'u/main.tf': provider() }, 'v.tf', false],
    ['it may override them', { ...pinned, 'u/main.tf': root('3.71.0') }, 'v_override.tf', true],
    ['only it can hold what the lock records', { ...pinned, 'u/main.tf': provider() }, 'v.tf', true],
    ['there is no lock', { 'u/main.tf': root('3.71.0') }, 'v.tf', true],
  ])('as a whole file, where %s', async (_, files, path, blocksUpgrades) => {
    const unit = await unitOf({ ...files, 'u/terragrunt.hcl': generate('jsondecode(run_cmd("a")).code', path) });
    const named = [...unit.unjudged.map(({ address }) => address), ...unit.unreadModules.map(({ source }) => source)];
    expect([unit.status, named, unit.unreadModules.length > 0]).toEqual(['partial', ['generate.v'], blocksUpgrades]);
  });
});

describe('a condition that cannot be decided gives the findings of either branch', () => {
  test.each<[string, Files]>([
    ...['fileexists("~/.old")', 'basename(get_repo_root()) == "old"'].map((holds): [string, Files] => [
      holds,
      { 'u/terragrunt.hcl': generate(heredoc(root(`\${${holds} ? "3.71.0" : "3.117.1"}`))) },
    ]),
    ['a version', { 'u/terragrunt.hcl': generate(heredoc(root(`\${${PROD} ? "3.117.1" : "3.71.0"}`))) }],
    ['a key', { 'u/terragrunt.hcl': generate(heredoc(root('${{ a = "3.117.1", b = "3.71.0" }[get_env("STAGE")]}'))) }],
    [
      'a source',
      {
        'u/terragrunt.hcl': source(`${PROD} ? "../a" : "../b"`),
        'a/main.tf': root('3.117.1'),
        'b/main.tf': root('3.71.0'),
      },
    ],
    [
      'an include',
      {
        'u/terragrunt.hcl': `include {\n  path = ${PROD} ? "../a.hcl" : "../b.hcl"\n}\n`,
        'a.hcl': generate(heredoc(root('3.117.1'))),
        'b.hcl': generate(heredoc(root('3.71.0'))),
      },
    ],
  ])('%s', async (_, files) => {
    const { roots } = await scanOf(files);
    expect(roots.map((unit) => [unit.dir, unit.status, severityOf(unit, TSI)])).toEqual([['u', 'complete', 'broken']]);
    expect(severityOf(roots[0], 'constraint-conflict')).toBeNull();
  });

  test('an input', async () => {
    const unit = await unitOf({
      'u/terragrunt.hcl': `inputs = {\n  runtime = (${PROD}\n ? "python3.13"\n : "python3.6")\n}\n`,
      'u/main.tf': `variable "runtime" {}\n${resource('aws_lambda_function', 'runtime = var.runtime')}`,
    });
    const found = unit.findings.filter(({ value }) => value === 'python3.6');
    expect([found, unit.unjudged]).toMatchObject([[{ file: 'u/terragrunt.hcl', line: 4, severity: 'broken' }], []]);
  });

  test('one that is written twice goes the same way', async () => {
    const version = generate(heredoc(`provider "azurerm" {\n  version = "\${${PROD} ? "3.117.1" : "3.71.0"}"\n}\n`));
    const files = { 'a/main.tf': requires('3.117.1'), 'b/main.tf': requires('3.71.0') };
    const unit = await unitOf({ ...files, 'u/terragrunt.hcl': source(`${PROD} ? "../a" : "../b"`) + version });
    expect([severityOf(unit, TSI), severityOf(unit, 'constraint-conflict')]).toEqual(['broken', null]);
  });

  test('with too many to try, the rest stay holes', async () => {
    const parts = Array.from({ length: 12 }, (_, at) => `\${get_env("A${at}") == "" ? "" : "x"}`).join('');
    expect((await unitOf({ 'u/terragrunt.hcl': source(`"../m${parts}"`), 'm/main.tf': '' })).status).toBe('partial');
  });
});

describe("a variable is judged where Terragrunt's plan takes it from", () => {
  const MODULE = 'variable "v" {\n  default = "1.36"\n}\nresource "aws_eks_cluster" "a" {\n  version = var.v\n}\n';
  const OLD = 'v = "1.24"\n';
  const extra = (line: string, commands = 'get_terraform_commands_that_need_vars()') =>
    `terraform {\n  extra_arguments "a" {\n    ${line}\n    commands = ${commands}\n  }\n}\n`;
  const judged = async (root: string, files: Files = {}, inputs = '{ v = "1.25" }') => {
    const own = `${INCLUDE}${source('"../m"')}inputs = ${inputs}\n`;
    const { findings, unjudged } = await unitOf({
      'root.hcl': root,
      'm/main.tf': MODULE,
      'u/terragrunt.hcl': own,
      ...files,
    });
    return [...findings.map(({ value, file, line }) => `${value} ${file}:${line}`), ...unjudged.map(() => '?')];
  };
  const INPUT = '1.25 u/terragrunt.hcl:7';
  const AUTO = { 'u/b.auto.tfvars': 'v = "1.26"\n' };

  test.each<[string, Files, string[]]>([
    ['required_var_files = [find_in_parent_folders("a.tfvars")]', { 'a.tfvars': OLD }, ['1.24 a.tfvars:1']],
    ['optional_var_files = ["no.tfvars", "../a.json"]', { 'a.json': '{"v":"1.24"}', ...AUTO }, ['1.24 a.json:1']],
    ['arguments = ["-var-file", "env/a.hcl"]', { 'm/env/a.hcl': OLD }, ['1.24 m/env/a.hcl:1']],
    [
      'required_var_files = ["a.tfvars", "b.tfvars"]',
      { 'u/a.tfvars': 'v = "1.23"', 'u/b.tfvars': OLD },
      ['1.24 u/b.tfvars:1'],
    ],
    ['arguments = concat(["-lock=${run_cmd("a")}"], ["-var=v=1.24"])', AUTO, ['1.24 root.hcl:3']],
    ['env_vars = { for k, x in { v = "1.24" } : "TF_VAR_${k}" => x }', {}, ['1.24 root.hcl:3']],
    ['env_vars = { TF_VAR_v = "1.24" }', AUTO, ['1.26 u/b.auto.tfvars:1']],
    ['env_vars = jsondecode(run_cmd("login"))', {}, [INPUT]],
    ['required_var_files = ["secret.tfvars"]', {}, [INPUT, '?']],
    ['optional_var_files = ["${get_env("E", "a")}.vars"]', { 'u/a.vars': OLD }, ['1.24 u/a.vars:1', '?']],
    ['arguments = split(" ", run_cmd("a"))', {}, [INPUT, '?']],
    ['required_var_files = ["a.vars"]', { 'u/a.vars': 'v = {' }, ['?']],
  ])('%s', async (line, files, expected) => {
    expect(await judged(extra(line), files)).toEqual(expected);
  });

  test('not from the arguments of other commands', async () => {
    expect(await judged(extra('arguments = ["-var=v=1.24"]', '["import"]'))).toEqual([INPUT]);
  });

  test.each<[string, string, Files, string[]]>([
    ['c.auto.tfvars', heredoc(OLD), AUTO, ['1.24 root.hcl:4']],
    ['a.auto.tfvars', heredoc(OLD), AUTO, ['1.26 u/b.auto.tfvars:1']],
    ['terraform.tfvars.json', 'jsonencode({ v = "1.24", w = run_cmd("a") })', {}, ['1.24 root.hcl:3']],
    ['terraform.tfvars', heredoc('w = "${run_cmd("a")}"\n'), {}, [INPUT]],
    ['c.auto.tfvars', 'run_cmd("a")', AUTO, ['?']],
    ['../terraform.tfvars', heredoc(OLD), {}, [INPUT]],
  ])('a generated %s of %j', async (path, contents, files, expected) => {
    expect(await judged(generate(contents, path), files)).toEqual(expected);
  });

  test('generated code points at the value that is put into it', async () => {
    const code = generate(heredoc('resource "aws_eks_cluster" "b" {\n  version = "${local.v}"\n}\n'));
    expect(await judged(`locals {\n  ${OLD}}\n${code}`)).toEqual(expect.arrayContaining(['1.24 root.hcl:2']));
  });

  test('text that the engine may parse as a collection is unknown', async () => {
    const files = { 'm/main.tf': MODULE.replace('var.v', 'try(var.v.a, "1.36")') };
    expect(await judged('', files, '{ v = jsonencode({ a = "1.24" }) }')).toEqual(['?']);
  });
});

describe('a module that units call is neither a root nor a library', () => {
  const main = root('3.71.0');
  test.each<[string, Files]>([
    [
      'with a backend to fill in',
      { 'u/terragrunt.hcl': source('"../m"'), 'm/b.tf': 'terraform {\n  backend "s3" {}\n}\n' },
    ],
    ['by a generated call', { 'u/terragrunt.hcl': generate(heredoc(calls('m', '../m'))) }],
    ['by a copy of its file', { 'u/terragrunt.hcl': generate('file("../m/main.tf")') }],
    ["from the repository's top", { 'u/terragrunt.hcl': source('"../"'), 'u/main.tf': calls('m', './m') }],
    [
      'through a stack',
      {
        'terragrunt.stack.hcl': 'unit "a" {\n  source = "./catalog"\n  path = "a"\n  values = { name = "m" }\n}\n',
        'catalog/terragrunt.hcl': source('"${get_repo_root()}/${values.name}"'),
      },
    ],
  ])('%s', async (_, files) => {
    const { roots, modules } = await scanOf({ ...files, 'm/main.tf': main });
    expect(roots.map((unit) => [unit.status, severityOf(unit, TSI)])).toEqual([['complete', 'broken']]);
    expect(modules.map(({ dir, called }) => [dir, called])).toEqual([['m', true]]);
  });
});

test.each([
  ['variable "a" {}\n', ['live/u']],
  [resource('azurerm_resource_group'), ['live', 'live/u']],
])('an included terragrunt.hcl with a lock is a unit only if it has something to plan: %s', async (code, dirs) => {
  const { roots } = await scanOf({
    'live/terragrunt.hcl': generate(heredoc(root('3.71.0'))),
    [`live/${LOCK}`]: lock('2.99.0'),
    'live/main.tf': code,
    'live/u/terragrunt.hcl': 'include {\n  path = find_in_parent_folders()\n}\n',
  });
  expect(roots.map(({ dir }) => dir)).toEqual(dirs);
});

test.each([
  [provider(), ['u']],
  [resource('azurerm_resource_group'), ['u', 'w']],
])('a terragrunt.hcl that another reads is a unit if it generates something to plan: %s', async (code, dirs) => {
  const { roots } = await scanOf({
    'w/terragrunt.hcl': generate(heredoc(code)),
    'u/terragrunt.hcl': 'generate = read_terragrunt_config("../w").generate\n',
  });
  expect(roots.map(({ dir }) => dir)).toEqual(dirs);
});

test.each<Files>([
  { 'u/terragrunt.hcl': 'include {\n  path = "../w/terragrunt.hcl"\n}\n' },
  { 'terragrunt.stack.hcl': 'unit "a" {\n  source = "./w"\n  path = "a"\n}\n' },
])('a unit that is included or copied is a root too if the config names it: %#', async (user) => {
  const files = { ...user, 'w/terragrunt.hcl': source('"${get_repo_root()}/m"'), 'm/main.tf': root('3.71.0') };
  const isRoot = async (more: Files) => (await scanOf({ ...files, ...more })).roots.some(({ dir }) => dir === 'w');
  expect([await isRoot({}), await isRoot({ '.github/tfsunset.yml': 'roots: [w]' })]).toEqual([false, true]);
});

test.each<[string, Files]>([
  ['terragrunt.hcl', {}],
  ['../w/terragrunt.hcl', { 'w/terragrunt.hcl': 'include {\n  path = "../u/terragrunt.hcl"\n}\n' }],
  ['../a.hcl', { 'a.hcl': 'include {\n  path = "b.hcl"\n}\n', 'b.hcl': '' }],
])('an include in the included %s leaves the unit partial', async (path, files) => {
  const unit = await unitOf({ ...files, 'u/terragrunt.hcl': `include {\n  path = "${path}"\n}\n` });
  expect(unit.unreadModules).toMatchObject([{ reason: expect.stringContaining('Terragrunt refuses') }]);
});

test.each([
  'try(file("../out/v"), "3.117.1")',
  'templatefile("../out/v", {})',
  'read_terragrunt_config("../out/v", { v = "3.117.1" }).v',
  'try(file(find_in_parent_folders("out/v")), "3.117.1")',
])('a file behind a link that leaves the repository is unknown, not missing: %s', async (version) => {
  const dir = tempDir({ 'u/terragrunt.hcl': generate(heredoc(root(`\${${version}}`))) });
  symlinkSync(tempDir({ v: '3.71.0' }), join(dir, 'out'));
  const [unit] = (await scanOf(dir)).roots;
  expect(unit?.unreadModules).toMatchObject([{ reason: 'it depends on a file outside the repository' }]);
});

test('what a unit reads from another file is neither quoted nor cached', async () => {
  const cacheDir = tempDir();
  const dir = tempDir({
    token: 'canary',
    'a/terragrunt.hcl': generate(heredoc(root('${file("../token")}'))),
    'b/terragrunt.hcl': generate(heredoc(provider('client_secret = "${file("../token")}"'))),
    'c/terragrunt.hcl': generate(heredoc(root('${"3.71"}.0'))),
  });
  const scan = async () => (await scanOf(dir, { repoFiles: openRepoFiles(dir, { cacheDir }) })).roots;
  const [cold, warm] = [await scan(), await scan()];
  expect(cold[0]?.unreadModules).toMatchObject([{ reason: 'the code that it gives is faulty' }]);
  expect(warm.map(constraintsOf)).toEqual([[], [], ['c/terragrunt.hcl:8 3.71.0']]);
  const stored = JSON.stringify(readFiles(cacheDir));
  expect([stored.includes('3.71.0'), stored.includes('canary')]).toEqual([true, false]);
});

test.each(['canary', 'can/ary'])('a password in a source is not shown: %s', async (token) => {
  const address = '"git::https://me:${file("token")}@git.test:8443/a?ref=v1"';
  const unit = await unitOf({ 'u/terragrunt.hcl': source(address), 'u/token': token });
  expect(unit.unreadModules).toMatchObject([{ source: 'git::https://git.test:8443/a?ref=v1' }]);
});

describe('evaluation is bounded', () => {
  const doubling = Array.from(
    { length: 40 },
    (_, at) => `  a${at + 1} = [for x in range(999) : [for y in range(999) : local.a${at}][0]][0]\n`,
  );
  test.each<[string, Files, RegExp]>([
    [
      'in steps',
      { 'u/terragrunt.hcl': `locals {\n  a0 = "x"\n${doubling.join('')}}\n${source('local.a40')}` },
      /500,000 steps/,
    ],
    [
      'in a file that reads itself',
      {
        'u/terragrunt.hcl': source('read_terragrunt_config("a.hcl").locals.a'),
        'u/a.hcl': 'locals {\n  a = read_terragrunt_config("a.hcl").locals.a\n}\n',
      },
      /cannot be resolved/,
    ],
    [
      'in a template that renders itself',
      { 'u/terragrunt.hcl': source('templatefile("t", {})'), 'u/t': '${templatefile("t", {})}' },
      /./,
    ],
    ['by the repository', { 'u/terragrunt.hcl': source('file("../../a")') }, /outside the repository/],
    ['by its top', { 'u/terragrunt.hcl': source('file("/etc/hostname")') }, /outside the repository/],
  ])('%s', async (_, files, reason) => {
    expect((await unitOf(files)).unreadModules).toMatchObject([{ reason: expect.stringMatching(reason) }]);
  });

  test('in a pattern that backtracks elsewhere', async () => {
    const name = `try(regex("^(a+)+$", "${'a'.repeat(60)}b")[0], "m")`;
    expect((await unitOf({ 'u/terragrunt.hcl': source(`"../\${${name}}"`), 'm/main.tf': '' })).status).toBe('complete');
  });

  test('in a stack that includes itself', async () => {
    const stack = 'stack "s" {\n  source = "${get_repo_root()}/s"\n  path = "s"\n}\n';
    const { problems } = await scanOf({ 's/terragrunt.stack.hcl': stack });
    expect(problems).toMatchObject([{ code: 'limit', file: 's/terragrunt.stack.hcl' }]);
  });
});

test('a unit in JSON may label its includes, which may have any name', async () => {
  const extra_arguments = { a: { commands: ['plan'], arguments: ['-var=skip=false'] } };
  const unit = await unitOf({
    'u/terragrunt.hcl.json': JSON.stringify({ include: { root: { path: '../root.json' } } }),
    'root.json': JSON.stringify({ terraform: { source: '../m', extra_arguments } }),
    'm/main.tf': `variable "skip" {}\n${requires('3.71.0')}${provider('skip_provider_registration = var.skip')}`,
  });
  expect([unit.status, severityOf(unit, TSI)]).toEqual(['complete', 'broken']);
});

test.each([
  ['overwrite', []],
  ['skip', ['m/terraform.tf:5 3.117.1']],
])('a constraint in the file that remote_state generates, with if_exists = %s', async (mode, expected) => {
  const state = `remote_state {\n  generate = { path = "terraform.tf", if_exists = "${mode}" }\n}\n`;
  const files = { 'm/main.tf': provider(), 'm/terraform.tf': requires('3.117.1') };
  expect(constraintsOf(await unitOf({ ...files, 'u/terragrunt.hcl': source('"../m"') + state }))).toEqual(expected);
});

test('a unit gives its engine and the constraint on it', async () => {
  const files = {
    'root.hcl': 'terraform_binary = "tofu"\nterraform_version_constraint = "~> 1.8"\n',
    'u/terragrunt.hcl': INCLUDE,
  };
  expect(await unitOf(files)).toMatchObject({
    engine: 'tofu',
    requiredVersions: ['~> 1.8'],
    engineConstraints: [{ file: 'root.hcl', line: 2, computed: false }],
  });
});

test('a remote unit of a stack is a root that was not read', async () => {
  const stack = 'unit "a" {\n  source = "git::https://git.test/c.git//a?ref=v1"\n  path = "a"\n}\n';
  const { roots } = await scanOf({ 'terragrunt.stack.hcl': stack });
  expect(roots).toMatchObject([{ dir: '.terragrunt-stack/a', status: 'partial', unreadModules: [{ line: 2 }] }]);
});

test('the output has one line for an expression that many units share', async () => {
  const units = Array.from({ length: 30 }, (_, at) => [
    `u${at}/terragrunt.hcl`,
    INCLUDE + source(`"../\${get_env("M")}/${at}"`),
  ]);
  const scan = await scanOf({
    ...Object.fromEntries(units),
    'root.hcl': generate(heredoc(requires('${get_env("V")}'))),
  });
  const view = { within: '.', today: TODAY, all: false, notices: [] };
  const lines = scanText(scan, view, { colour: false, program: 'tfsunset', typedDir: '.' }).split('\n');
  expect(lines.filter((line) => line.startsWith('  '))).toEqual([
    '  u0/terragrunt.hcl:5  (30 roots)  terraform.source: it depends on get_env("M") (and 29 more places)',
    '  root.hcl:8  (30 roots)  generate.v: it depends on get_env("V")',
    '  Write that value in the repository: as a literal, or in a local, YAML or JSON file. A default is not enough, since a run can override it.',
  ]);
});

describe('a hook', () => {
  const hook = (execute: string, more = 'commands = ["init-from-module"]', type = 'after') =>
    `terraform {\n  ${type}_hook "h" {\n    execute = ${execute}\n    ${more}\n  }\n}\n`;
  const COMMON = '"${get_repo_root()}/common/versions.tf"';
  const FILES = { 'common/versions.tf': root('3.71.0'), 'u/main.tf': resource('azurerm_subnet') };

  test.each([
    ['u/terragrunt.hcl', hook(`["cp", ${COMMON}, "."]`)],
    ['u/terragrunt.hcl', hook(`["cp", "-f", ${COMMON}, "./shared.tf"]`, 'commands = ["plan"]', 'before')],
    ['root.hcl', hook('["cp", "${get_parent_terragrunt_dir()}/common/versions.tf", "./"]')],
    ['root.hcl', hook(`["cp", ${COMMON}, get_terragrunt_dir()]`, undefined, 'before')],
    ['root.hcl', hook(`["cp", ${COMMON}, "."]`, 'commands = get_terraform_commands_that_need_vars()', 'before')],
    ['root.hcl', `locals {\n  a = ${COMMON}\n}\n${hook('["cp", local.a, "."]')}`],
    ['root.hcl', `locals {\n  a = ["cp", ${COMMON}, "."]\n}\n${hook('local.a')}`],
    ['root.hcl', hook(`["cp", ${COMMON}, "."]`) + hook('["tflint"]')],
  ])('that copies one file counts as that file, in %s: %s', async (file, text) => {
    const { roots } = await scanOf({ ...FILES, 'u/terragrunt.hcl': INCLUDE, [file]: text });
    expect(roots.map((unit) => [unit.dir, unit.status, severityOf(unit, TSI)])).toEqual([['u', 'complete', 'broken']]);
    expect(constraintsOf(roots[0]!)).toEqual(['common/versions.tf:5 3.71.0']);
  });

  test.each([
    hook(`["sh", "-c", "cp \${get_repo_root()}/common/*.tf ."]`),
    hook(`["cp", ${COMMON}, "."]`, 'commands = ["init"]\nif = get_env("A") == "b"'),
    hook(`["cp", ${COMMON}, "."]`, 'commands = ["init"]\nworking_dir = ".."'),
    hook(`["ln", "-s", ${COMMON}, "."]`),
    hook('["cp", "${get_repo_root()}/common/absent.tf", "."]'),
  ])('that writes code in another way leaves the unit partial: %s', async (text) => {
    const unit = await unitOf({ ...FILES, 'u/terragrunt.hcl': text });
    expect([unit.status, unit.unreadModules]).toMatchObject([
      'partial',
      [{ line: 2, source: 'after_hook.h', mayCall: [{ start: 'common' }] }],
    ]);
  });

  test.each([
    hook('["cp", "-r", "${get_repo_root()}/common/.", "."]'),
    hook('["sh", "-c", "cp ../common/* ./ 2>/dev/null && echo done"]'),
    hook('["cp", get_env("PROVIDERS"), "."]'),
    hook('["sed", "-i", "s/3.46.0/3.71.0/", "main.tf"]'),
    hook(`["cp", ${COMMON}, get_terragrunt_dir()]`),
    hook(`["cp", ${COMMON}, "v.tf"]`) + generate('""'),
    hook(`["cp", ${COMMON}, "."]`) + hook('["cp", "${get_repo_root()}/u/main.tf", "versions.tf"]'),
    `locals {\n  a = "cat ../a > a.tf"\n}\n${hook('["bash", "-c", local.a]')}`,
  ])('that may change code leaves the unit partial: %s', async (text) => {
    expect((await unitOf({ ...FILES, 'u/terragrunt.hcl': text })).status).toBe('partial');
  });

  test.each([
    hook('["tflint"]'),
    hook('["sh", "-c", "terraform fmt -check main.tf >/dev/null 2>&1"]'),
    hook('["sh", "-c", "cp ${get_terragrunt_dir()}/../eks/kubeconfig ."]'),
    hook('["cp", "-r", "../src/.", "build"]'),
    hook('["bash", "-c", get_env("LOGIN")]'),
    hook('["rm", "backend.tf"]'),
    hook('["cp", "a.tfvars", "b.auto.tfvars"]'),
    hook(`["cp", ${COMMON}, "."]`, 'commands = ["plan", "apply"]'),
  ])('that brings no code to a plan changes nothing: %s', async (text) => {
    const unit = await unitOf({ ...FILES, 'u/terragrunt.hcl': text });
    expect([unit.status, constraintsOf(unit)]).toEqual(['complete', []]);
  });

  test('of any kind may bring the code of a unit that has none', async () => {
    const json = { terraform: { before_hook: { h: { commands: ['plan'], execute: ['./fetch.sh'] } } } };
    for (const files of [
      { 'u/terragrunt.hcl': hook('["./fetch.sh"]') },
      { 'u/terragrunt.hcl.json': JSON.stringify(json) },
    ])
      expect((await unitOf(files)).unreadModules).toMatchObject([
        { reason: expect.stringContaining('no code of its own') },
      ]);
  });
});
