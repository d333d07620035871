import { afterAll, describe, expect, test } from 'vitest';
import { reasonForReview } from '../../src/pulls/automerge.ts';
import { blockedLines } from '../../src/pulls/dashboard/upgrades.ts';
import { renderProposal } from '../../src/pulls/text/proposal.ts';
import { startRegistry } from '../fakes/registry.ts';
import type { Files } from '../support/files.ts';
import { crlf, LOCK, lock, provider, requires, root, TSI } from '../support/hcl.ts';
import { scanOf, severityOf } from '../support/scan.ts';
import { registriesOf, upgradeOf } from '../support/upgrade.ts';

const registry = await startRegistry({
  providers: {
    azurerm: ['3.70.0', '3.71.0', '3.117.1', '4.1.0'],
    google: ['6.0.0', '6.1.0'],
    'google-beta': ['6.0.0', '6.1.0'],
    random: ['3.71.0', '3.72.0'],
  },
  modules: {
    'acme/dns/azurerm': { '1.0.0': { 'main.tf': root('< 3.80') }, '1.1.0': { 'main.tf': root('>= 3.0') } },
    'acme/api/azurerm': {
      '1.0.0': { 'main.tf': 'variable "old" {}\nvariable "spare" {}\noutput "id" {\n  value = 1\n}\n' },
      '1.2.0': { 'main.tf': 'variable "size" {}\n' },
    },
    'acme/net/azurerm': { '1.0.0': { 'main.tf': '' }, '1.1.0': { 'main.tf': '' } },
    'acme/bare/azurerm': {
      '1.0.0': {
        'main.tf': `${requires('>= 3.0') + provider('skip_provider_registration = var.skip')}variable "skip" {}\n`,
      },
    },
  },
});
afterAll(registry.close);

const generate = (contents: string, path = 'v.tf') =>
  `generate "${path}" {\n  path = "${path}"\n  contents = ${contents}\n}\n`;
const heredoc = (text: string) => `<<EOF\n${text}EOF`;
const source = (address: string) => `terraform {\n  source = "${address}"\n}\n`;
const INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n';
const pinned = (expression: string) => generate(heredoc(root(`\${${expression}}`)));
const units = (text = INCLUDE): Files =>
  Object.fromEntries(
    ['a', 'b'].flatMap((dir) => [
      [`${dir}/terragrunt.hcl`, text],
      [`${dir}/${LOCK}`, lock('3.71.0')],
    ]),
  );

describe('an edit goes where the version is written, and all units move in one pull request', () => {
  const json = '{ terraform = { required_providers = { azurerm = { version = "< ${local.cap}, 3.71.0" } } } }';
  test.each<[string, string, Record<string, string>]>([
    [
      'the block',
      'root.hcl',
      { 'root.hcl': generate(heredoc(`${requires('3.71.0')}%{ if true }\n${provider()}%{ endif }\n`)) },
    ],
    [
      'an indented block with CRLF',
      'root.hcl',
      { 'root.hcl': crlf(generate(`<<-EOF\n${root('= 3.71.0').replace(/^/gm, '  ')}EOF`)) },
    ],
    [
      'a file that a hook copies in',
      'common/v.tf',
      {
        'root.hcl': `terraform {\n  before_hook "v" {\n    commands = ["init"]\n    execute = ["cp", "\${get_repo_root()}/common/v.tf", "."]\n  }\n}\n`,
        'common/v.tf': root('3.71.0'),
        'a/main.tf': 'resource "azurerm_subnet" "a" {}\n',
        'b/main.tf': 'resource "azurerm_subnet" "b" {}\n',
      },
    ],
    ['a quoted string', 'root.hcl', { 'root.hcl': generate(JSON.stringify(root('3.71.0'))) }],
    ['a local', 'root.hcl', { 'root.hcl': `locals {\n  v = "v3.71.0"\n}\n${pinned('trimprefix(local.v, "v")')}` }],
    [
      'generated JSON',
      'root.hcl',
      { 'root.hcl': `locals {\n  cap = "9"\n}\n${generate(`jsonencode(${json})`, 'v.tf.json')}` },
    ],
    [
      'another file',
      'p.hcl',
      { 'root.hcl': pinned('read_terragrunt_config("../p.hcl").locals.v'), 'p.hcl': 'locals {\n  v = "3.71.0"\n}\n' },
    ],
    [
      'YAML',
      'c/p.yml',
      { 'root.hcl': pinned('yamldecode(file("c/p.yml")).b'), 'c/p.yml': "\ufeff# é\r\na: &v '3.71.0'\r\nb: *v\r\n" },
    ],
    ['JSON', 'p.json', { 'root.hcl': pinned('jsondecode(file("p.json")).v'), 'p.json': '{ "v": "\\u003c= 3.71.0" }' }],
    [
      'a variable file',
      'p.tfvars',
      { 'root.hcl': pinned('jsondecode(read_tfvars_file("../p.tfvars")).v'), 'p.tfvars': 'v = "<= 3.71.0"\n' },
    ],
    ['a text file', '.pin', { 'root.hcl': pinned('trimspace(file(".pin"))'), '.pin': '3.71.0\n' }],
    [
      'a template',
      't/v.tf',
      {
        'root.hcl': generate('templatefile("t/v.tf", { id = 1 })'),
        't/v.tf': requires('3.71.0') + provider('id = ${id}'),
      },
    ],
    ['a copied file', 't/v.tf', { 'root.hcl': generate('file("t/v.tf")'), 't/v.tf': root('3.71.0') }],
  ])('%s', async (_, path, files) => {
    const { after, proposals, blocked, problems } = await upgradeOf(registry, { ...files, ...units() });
    expect([proposals.length, blocked, problems]).toEqual([1, [], []]);
    expect(Object.keys(after).sort()).toEqual([`a/${LOCK}`, `b/${LOCK}`, path].sort());
    expect(after[path]).toBe(files[path]?.replace('3.71.0', '3.117.1'));
  });

  test("a stack's values, and the lock that it copies", async () => {
    const unit = (name: string) =>
      `unit "${name}" {\n  source = "../unit"\n  path = "${name}"\n  values = { v = local.v }\n}\n`;
    const stack = `locals {\n  v = "3.71.0"\n}\n${unit('a')}${unit('b')}`;
    const files = {
      'live/terragrunt.stack.hcl': stack,
      'unit/terragrunt.hcl': pinned('values.v'),
      [`unit/${LOCK}`]: lock('3.71.0'),
    };
    const { after, moves } = await upgradeOf(registry, files);
    expect(moves).toEqual(['a', 'b'].map((name) => `live/.terragrunt-stack/${name} 3.71.0 3.117.1`));
    expect(after).toEqual({
      'live/terragrunt.stack.hcl': stack.replace('3.71.0', '3.117.1'),
      [`unit/${LOCK}`]: expect.stringContaining('3.117.1'),
    });
  });

  test('both branches of a condition', async () => {
    const either = (a: string, b: string) => pinned(`get_env("STAGE") == "prod" ? "${a}" : "${b}"`);
    const { after } = await upgradeOf(registry, { 'root.hcl': either('3.70.0', '3.71.0'), ...units() });
    expect(after['root.hcl']).toBe(either('3.117.1', '3.117.1'));
    const apart = await upgradeOf(registry, { 'root.hcl': either('4.1.0', '3.71.0'), ...units() });
    expect([apart.after, apart.blocked[0]?.reason]).toEqual([{}, expect.stringContaining('3.71.0 or 4.1.0')]);
  });
});

describe('a version that the unit also uses for something else', () => {
  const using = (text: string) =>
    upgradeOf(registry, {
      'root.hcl': `locals {\n  v = "3.71.0"\n}\n${pinned('local.v')}${text}`,
      'm/3.71.0/main.tf': '',
      'a/3.71.0.txt': '',
      'b/3.71.0.txt': '',
      ...units(),
    });
  const state = (config: string) => `remote_state {\n  backend = "s3"\n  config = { ${config} }\n}\n`;
  const backend = heredoc('terraform {\n  backend "s3" {\n    key = "${local.v}"\n  }\n}\n');

  test.each([
    ['its source', source('../m/${local.v}'), 'the path of its source'],
    ['a state key', state('key = "s-${split(".", local.v)[1]}"'), 'the place of its state'],
    ['a generated backend', generate(backend, 'backend.tf'), 'the place of its state'],
    ['a file name', generate('file("${get_terragrunt_dir()}/${local.v}.txt")', 'p.tf'), 'a file or key'],
    ['a key', 'inputs = { size = { "3.71.0" = 1 }[local.v] }\n', 'a file or key'],
  ])('is not edited when it is in %s', async (_, text, effect) => {
    const { after, problems } = await using(text);
    expect(after).toEqual({});
    const expected = { file: 'root.hcl', line: 2, message: expect.stringContaining(effect) };
    expect(problems).toMatchObject(['a', 'b'].map((dir) => ({ dir, ...expected })));
  });

  test('is edited when it is only in an input or a tag', async () => {
    const { after } = await using(`inputs = { v = local.v }\n${state('key = "k", s3_bucket_tags = { v = local.v }')}`);
    expect(after['root.hcl']).toContain('v = "3.117.1"');
  });
});

describe('no edit is made', () => {
  test('to the copy that a stack made of a remote unit', async () => {
    const { after, blocked } = await upgradeOf(
      registry,
      {
        'terragrunt.stack.hcl': 'unit "a" {\n  source = "git::https://git.test/u.git//a?ref=v1.0.0"\n  path = "a"\n}\n',
        '.terragrunt-stack/a/terragrunt.hcl': source('tfr:///acme/net/azurerm?version=1.0.0'),
      },
      { overrides: { updates: ['modules'] } },
    );
    expect([after, blocked.map(({ reason }) => reason)]).toEqual([{}, [expect.stringContaining('Terragrunt')]]);
  });

  test.each([
    ['in pieces', 'locals {\n  minor = "71"\n}\n', '3.${local.minor}.0'],
    ['cut from a longer one', 'locals {\n  v = "3.71.0.5"\n}\n', '${trimsuffix(local.v, ".5")}'],
  ])('to a version that is written %s', async (_, locals, version) => {
    const { after, blocked } = await upgradeOf(registry, {
      'root.hcl': locals + generate(heredoc(root(version))),
      ...units(),
    });
    expect([after, blocked[0]?.reason]).toEqual([{}, expect.stringContaining('Terragrunt computes that text')]);
  });

  test('to a file that a unit with unread code reads too', async () => {
    const pin = 'trimspace(file("../pin"))';
    const files = { ...units(pinned(pin)), 'c/terragrunt.hcl': generate(`unknown(${pin})`), pin: '3.71.0' };
    const { after, blocked } = await upgradeOf(registry, { ...files, 'c/main.tf': provider() });
    expect([after, blocked[0]?.reason]).toEqual([{}, expect.stringMatching(/`pin`, which `c` may use/)]);
  });

  const shared = (names: string[], version: string): Files => {
    const entries = `%{ for name in local.names }\n    \${name} = { version = "${version}" }\n%{ endfor }`;
    const code = `terraform {\n  required_providers {\n${entries}\n  }\n}\n`;
    return { 'terragrunt.hcl': `locals {\n  names = ${JSON.stringify(names)}\n}\n${generate(heredoc(code))}` };
  };
  test('to a version that another provider takes too, unless both move', async () => {
    const { after, blocked } = await upgradeOf(registry, shared(['azurerm', 'random'], '3.71.0'));
    expect([after, blocked[0]?.reason]).toEqual([{}, expect.stringContaining('is also that of random')]);
    const twins = ['google', 'google-beta'];
    expect((await upgradeOf(registry, shared(twins, '6.0.0'))).after).toEqual(shared(twins, '6.1.0'));
    const only = { kind: 'provider', name: 'hashicorp/google' } as const;
    expect((await upgradeOf(registry, shared(twins, '6.0.0'), { only })).after).toEqual({});
  });

  test('past a term that only the lock shows of code that a command generates', async () => {
    const files = { 'terragrunt.hcl': generate('run_cmd("a")'), 'main.tf': root('~> 3.0') };
    const { after } = await upgradeOf(registry, { ...files, [LOCK]: lock('3.70.0', undefined, '~> 3.0, < 3.80.0') });
    expect(after[LOCK]).toMatch(/"3\.71\.0"\n.*"~> 3\.0, < 3\.80\.0"/);
    expect(
      (await upgradeOf(registry, { ...files, [LOCK]: lock('3.70.0', undefined, '~> 3.0, 3.70.0') })).after,
    ).toEqual({});
  });
});

test('an upgrade beside code that a command generates warns of it, and waits for a person', async () => {
  const files = { 'terragrunt.hcl': generate('run_cmd("a")'), 'main.tf': provider(), [LOCK]: lock('3.70.0') };
  const [proposal] = (await upgradeOf(registry, files)).proposals;
  expect(renderProposal(proposal!, { plans: [], budget: 60_000 })).toMatch(
    /not read.*run_cmd.*`terragrunt init` fails/,
  );
  expect(reasonForReview(proposal!)).not.toBeNull();
});

describe('an engine update', () => {
  const engines = { versions: async () => ['1.9.7', '1.9.8'], date: async () => '2025-01-01' };
  const update = (files: Files) =>
    upgradeOf(
      registry,
      { ...files, ...units(), '.terraform-version': '1.9.7\n' },
      { overrides: { updates: ['engine'] }, engines },
    );
  const needs = (value: string) => `terraform_version_constraint = ${value}\n${generate(heredoc(root('3.71.0')))}`;

  test.each<[string, Record<string, string>]>([
    ['root.hcl', { 'root.hcl': `\ufeff${crlf(needs('"= 1.9.7" # why'))}` }],
    ['v.yaml', { 'root.hcl': needs('"= ${yamldecode(file("v.yaml")).tf}"'), 'v.yaml': 'tf: 1.9.7\n' }],
    ['.terraform-version', { 'root.hcl': needs('"= ${trimspace(file(".terraform-version"))}"') }],
  ])('moves a terraform_version_constraint that is written in %s', async (path, files) => {
    const { after, blocked } = await update(files);
    expect([after, blocked]).toEqual([
      { [path]: files[path]?.replace('1.9.7', '1.9.8'), '.terraform-version': '1.9.8\n' },
      [],
    ]);
  });

  test('is blocked by one that is computed, and warns of one that cannot be known', async () => {
    const { after, blocked } = await update({ 'root.hcl': needs('"= 1.9.${3 + 4}"') });
    expect([after, blocked[0]?.reason]).toEqual([{}, expect.stringContaining('Terragrunt computes that text')]);
    const { proposals } = await update({ 'root.hcl': needs('get_env("TF", ">= 1.9")') });
    expect(proposals[0]?.notes).toEqual([expect.stringMatching(/`root\.hcl:1` is known only in a run/)]);
  });
});

describe('a remote source', () => {
  test("is read with the unit's inputs and overrides", async () => {
    const override = generate(heredoc(requires('3.71.0')), 'v_override.tf');
    const read = async (skip: boolean) => {
      const text = `${source('tfr:///acme/bare/azurerm?version=1.0.0')}${override}inputs = { skip = ${skip} }\n`;
      return (await scanOf({ 'terragrunt.hcl': text }, { modules: registriesOf(registry).modules })).roots[0];
    };
    const [on, off] = [await read(false), await read(true)];
    expect([on?.status, severityOf(on, TSI), severityOf(off, TSI)]).toEqual(['complete', 'broken', 'info']);
    expect(on?.providers).toMatchObject([
      {
        constraints: [{ value: '3.71.0', via: null }],
        configurations: [{ via: { source: 'acme/bare/azurerm', version: '1.0.0' } }],
      },
    ]);
  });

  test('in one branch blocks an upgrade until its version is written in the repository', async () => {
    const upgrade = (version: string) => {
      const either = `\${get_env("STAGE") == "prod" ? "tfr:///acme/net/azurerm?version=\${${version}}" : "../m"}`;
      const files = { 'root.hcl': pinned('"3.71.0"'), 'm/main.tf': 'variable "a" {}\n', release: '1.0.0\n' };
      return upgradeOf(registry, { ...files, ...units(INCLUDE + source(either)) });
    };
    const { after, blocked } = await upgrade('get_env("RELEASE", "1.0.0")');
    expect([after, blocked[0]?.reason]).toEqual([{}, expect.stringContaining('A default is not enough')]);
    expect((await upgrade('trimspace(file("../release"))')).moves).toEqual(['a 3.71.0 3.117.1', 'b 3.71.0 3.117.1']);
  });

  test('moves to the release that a fix needs', async () => {
    const text = (version: string) => source(`tfr:///acme/dns/azurerm//.?version=${version}`);
    const { after, moves } = await upgradeOf(registry, { 'root.hcl': text('1.0.0'), ...units() });
    expect([after['root.hcl'], moves]).toEqual([text('1.1.0'), ['a 3.71.0 3.117.1', 'b 3.71.0 3.117.1']]);
  });
});

describe("a source's version is updated where it is written", () => {
  const update = (files: Files) =>
    upgradeOf(registry, files, { overrides: { updates: ['modules'], minimumReleaseAge: '0d' } });
  const tfr = (name: string, version: string) => source(`tfr:///acme/${name}/azurerm?version=${version}`);
  const YAML = '${yamldecode(file(find_in_parent_folders("v.yaml"))).api}';
  const both = (text: string) => ({ 'a/terragrunt.hcl': text, 'b/terragrunt.hcl': text });

  test.each<[string, string, Record<string, string>]>([
    ['a shared include', 'root.hcl', { 'root.hcl': tfr('api', '1.0.0'), ...both(INCLUDE) }],
    ['a YAML file', 'v.yaml', { 'v.yaml': 'api: 1.0.0\n', ...both(tfr('api', YAML)) }],
  ])('%s', async (_, path, files) => {
    const { after, moves, proposals } = await update(files);
    expect([moves, proposals.length]).toEqual([['a 1.0.0 1.2.0', 'b 1.0.0 1.2.0'], 1]);
    expect(after).toEqual({ [path]: files[path]?.replace('1.0.0', '1.2.0') });
  });

  test('each unit takes its own release through one include', async () => {
    const shared = tfr('${basename(get_terragrunt_dir())}', '${trimspace(file("${get_terragrunt_dir()}/v"))}');
    const files = {
      'root.hcl': shared,
      'api/terragrunt.hcl': INCLUDE,
      'api/v': '1.0.0',
      'net/terragrunt.hcl': INCLUDE,
      'net/v': '1.0.0',
    };
    expect((await update(files)).after).toEqual({ 'api/v': '1.2.0', 'net/v': '1.1.0' });
  });

  test('with the inputs and outputs to check', async () => {
    const { proposals } = await update({ 'terragrunt.hcl': `${tfr('api', '1.0.0')}inputs = { old = 1 }\n` });
    expect(proposals[0]?.migration?.checklist).toMatchObject([
      { kind: 'removed-input', argument: 'old', file: 'terragrunt.hcl', line: 4 },
      { kind: 'required-input', argument: 'size' },
      { kind: 'removed-output', argument: 'id' },
    ]);
  });

  test.each([
    ['another module takes it too', tfr('dns', YAML), /is also that of/],
    ['a source that was not read may', tfr('${get_env("NAME")}', YAML), /`v\.yaml`, which `b` may use/],
  ])('but not where %s', async (_, other, reason) => {
    const files = { 'v.yaml': 'api: 1.0.0\n', 'a/terragrunt.hcl': tfr('api', YAML), 'b/terragrunt.hcl': other };
    const { after, blocked } = await update(files);
    expect([after, blocked[0]?.reason]).toEqual([{}, expect.stringMatching(reason)]);
  });
});

test('the dashboard has one line for an expression that blocks many units and providers', async () => {
  const own = `${source('../${get_env("MODULE")}')}${generate(heredoc(`${root('3.71.0')}provider "random" {\n  version = "3.71.0"\n}\n`))}`;
  const { blocked } = await upgradeOf(registry, units(own));
  expect(blocked).toHaveLength(4);
  expect(blockedLines(blocked)).toEqual([
    expect.stringMatching(
      /^- azurerm and random in `a`, `b`: .*a\/terragrunt\.hcl:2.*MODULE.*1 more place.*Write that value/,
    ),
  ]);
});
