import { describe, expect, test } from 'vitest';
import { describeUnjudged } from '../../src/scan/output/limits.ts';
import type { Files } from '../support/files.ts';
import { calls, requires, resource, root } from '../support/hcl.ts';
import { scanOf } from '../support/scan.ts';

const AWS = `${requires('6.46.0', 'aws')}terraform {\n  backend "s3" {}\n}\n`;
const fn = (runtime: string, ...more: string[]) => resource('aws_lambda_function', `runtime = ${runtime}`, ...more);
const locals = (...lines: string[]) => `locals {\n${lines.join('\n')}\n}\n`;
const variable = (name: string, ...lines: string[]) => `variable "${name}" {\n${lines.join('\n')}\n}\n`;
const main = (...code: string[]): Files => ({ 'versions.tf': AWS, 'main.tf': code.join('') });
const HERE = '# here';
const OLD = `"nodejs14.x" ${HERE}\n`;

/** The lines that are marked, and those that findings point at. */
async function places(files: Files) {
  const { roots, problems } = await scanOf(files);
  expect(problems).toEqual([]);
  const marked = Object.entries(files).flatMap(([file, text]) =>
    String(text)
      .split('\n')
      .flatMap((line, index) => (line.includes(HERE) ? `${file}:${index + 1}` : [])),
  );
  const findings = roots
    .flatMap((each) => each.findings)
    .filter(({ stages, severity }) => stages.length > 0 && severity !== 'info');
  return { marked: marked.sort(), found: findings.map(({ file, line }) => `${file}:${line}`).sort(), findings, roots };
}

describe('a finding points at the literal', () => {
  const m = { 'm/main.tf': fn('var.r') + variable('r') };
  test.each<[string, Files]>([
    ['in place', main(fn(OLD))],
    ['a local in another file', { ...main(fn('local.r')), 'locals.tf': locals(`r = ${OLD}`) }],
    [
      'an index',
      main(fn('local.m[var.e][0]'), locals(`m = { a = ["x"], b = [${OLD}] }`), variable('e', 'default = "b"')),
    ],
    ["lookup's default", main(fn(`lookup(local.m, "b",\n${OLD})`), locals('m = { a = "x" }'))],
    ['try, past a missing key', main(fn(`try(local.m.b.c,\n${OLD})`), locals('m = { a = "x" }'))],
    ['coalesce', main(fn(`coalesce(var.r, "",\n${OLD})`), variable('r', 'default = null'))],
    ['merge', main(fn('merge(local.a, local.b).r'), locals('a = { r = "nodejs16.x" }', `b = { r = ${OLD} }`))],
    ['merge over what is unknown', main(fn('local.b.r'), locals(`b = merge(data.x.y.z, { r = ${OLD} })`))],
    ['merge of a list', main(fn('local.b.r'), locals(`b = merge([{}, { r = ${OLD} }]...)`))],
    ['format', main(fn('format("nodejs%d.x", local.n)'), locals(`n = 14 ${HERE}`))],
    ['a template', main(fn('"${local.l}${local.n}.x"'), locals('l = "nodejs"', `n = "14" ${HERE}`))],
    ['join and split', main(fn('join(".", slice(split(".", local.v), 0, 2))'), locals(`v = "python3.8.12" ${HERE}`))],
    ['a chain of conditionals', main(fn('true ? local.r : false ? "a" : true ? "b" : "c"'), locals(`r = ${OLD}`))],
    ['the end of such a chain', main(fn('false ? "a" : 1 > 2 ? "b" : local.r'), locals(`r = ${OLD}`))],
    ['a computed key', main(fn('{ (local.k) = local.r }["a"]'), locals('k = "a"', `r = ${OLD}`))],
    ['a splat', main(fn('one(local.l[*].r)'), locals(`l = [{ r = ${OLD} }]`))],
    [
      'the default of an optional attribute',
      main(
        fn('each.value.r', 'for_each = var.f'),
        variable('f', `type = map(object({ r = optional(string, ${OLD}) }))`, 'default = { a = {}, b = { r = null } }'),
      ),
    ],
    [
      'each of for_each',
      main(fn('each.value', 'for_each = local.f'), locals(`f = { a = ${OLD} b = "nodejs24.x"\n c = ${OLD} }`)),
    ],
    ['a set', main(fn('each.key', `for_each = toset(["nodejs24.x",\n${OLD}])`))],
    ['count', main(fn('local.l[count.index]', 'count = length(local.l)'), locals(`l = ["nodejs24.x",\n${OLD}]`))],
    [
      'for, with a filter',
      main(
        fn('each.value.r', 'for_each = { for f in flatten([for g in local.g : g.f]) : f.n => f if f.on }'),
        locals(`g = [{ f = [{ n = "a", on = false, r = "nodejs14.x" },\n{ n = "b", on = true, r = ${OLD} }] }]`),
      ),
    ],
    [
      'terraform.tfvars',
      { ...main(fn('var.r'), variable('r', 'default = "nodejs16.x"')), 'terraform.tfvars': `r = ${OLD}` },
    ],
    [
      'each variable file',
      {
        ...main(fn('var.r'), variable('r')),
        'a.tfvars': `r = ${OLD}`,
        'b.tfvars': 'r = "nodejs24.x"',
        'envs/c.tfvars': `r = ${OLD}`,
      },
    ],
    [
      'a map that a variable file chooses from',
      {
        ...main(fn('local.m[var.e]'), variable('e'), locals(`m = { dev = "nodejs16.x"\nprod = ${OLD} }`)),
        'p.tfvars': 'e = "prod"',
      },
    ],
    [
      "a target's last file, and not the default that it replaces",
      {
        ...main(fn('var.r'), variable('r', 'default = "nodejs16.x"')),
        'a.vars': 'r = "nodejs12.x"',
        'b.vars': `r = ${OLD}`,
        '.github/tfsunset.yml': 'plan: { targets: [{ name: p, varFiles: [a.vars, b.vars] }] }',
      },
    ],
    [
      'a file outside the only root',
      { 'infra/main.tf': AWS + fn('var.r') + variable('r'), 'envs/p.tfvars': `r = ${OLD}` },
    ],
    [
      'each caller',
      {
        ...main(
          calls('a', './m', `r = ${OLD}`),
          calls('b', './m', 'r = "nodejs24.x"'),
          calls('c', './m', `r = ${OLD}`),
        ),
        ...m,
      },
    ],
    [
      'a default that two callers share',
      { ...main(calls('a', './m'), calls('b', './m')), 'm/main.tf': fn('var.r') + variable('r', `default = ${OLD}`) },
    ],
    [
      'for_each on a module, two calls deep',
      {
        ...main(calls('n', './n', `for_each = { a = ${OLD} b = "nodejs24.x" }`, 'x = each.value')),
        'n/main.tf': calls('m', '../m', 'r = var.x') + variable('x'),
        ...m,
      },
    ],
    [
      'only the caller that is on',
      { ...main(calls('a', './m', 'count = 0', 'r = "nodejs14.x"'), calls('b', './m', `r = ${OLD}`)), ...m },
    ],
    ['an override file', { ...main(fn('"nodejs16.x"')), 'override.tf': fn(OLD) }],
    [
      "Terragrunt's inputs, in a parent",
      {
        'root.hcl': `${locals(`r = ${OLD}`)}inputs = { r = local.r }\n`,
        'live/terragrunt.hcl':
          'include {\n  path = find_in_parent_folders("root.hcl")\n}\nterraform {\n  source = "../m"\n}\n',
        ...m,
      },
    ],
    [
      'a unit whose source is a well-known module',
      {
        'live/terragrunt.hcl': `terraform {\n  source = "tfr:///terraform-aws-modules/lambda/aws?version=7.0.0"\n}\ninputs = merge(local.x.y, {\n runtime = ${OLD} })\n`,
      },
    ],
    [
      'a well-known module that is not installed',
      main(calls('eks', 'terraform-aws-modules/eks/aws', `cluster_version = "1.27" ${HERE}`)),
    ],
    [
      "the call, for a remote module's own default",
      {
        ...main(`module "a" {\n  source = "acme/fn/aws" ${HERE}\n}\n`),
        '.terraform/modules/modules.json': JSON.stringify({
          Modules: [
            { Key: 'a', Source: 'registry.terraform.io/acme/fn/aws', Version: '1.0.0', Dir: '.terraform/modules/a' },
          ],
        }),
        '.terraform/modules/a/main.tf': fn('var.r') + variable('r', 'default = "nodejs14.x"'),
      },
    ],
  ])('%s', async (_, files) => {
    const { marked, found } = await places(files);
    expect(marked).not.toEqual([]);
    expect(found).toEqual(marked);
  });
});

describe('a value that is not known is listed, with no finding', () => {
  test.each<[string, Files]>([
    ['a variable with no value', main(fn('var.r'), variable('r'))],
    ['a condition that is not known', main(fn('terraform.workspace == "a" ? "nodejs14.x" : "nodejs24.x"'))],
    ['try of what is not known', main(fn('try(data.x.y.z, "nodejs14.x")'))],
    ['merge with something unknown last', main(fn('merge({ r = "nodejs14.x" }, data.x.y.z).r'))],
    ['a missing key beside unknown ones', main(fn('lookup(merge(data.x.y.z, { a = 1 }), "r", "nodejs14.x")'))],
    ['for_each over what is not known', main(fn('each.value', 'for_each = data.x.y.z'))],
    [
      'a terraform.tfvars that cannot be read',
      { ...main(fn('var.r'), variable('r', 'default = "nodejs14.x"')), 'terraform.tfvars': 'r = #{R}#' },
    ],
    ['loops that would take years', main(fn(`${'[for a in range(1000) : '.repeat(6)}1${']'.repeat(6)}[0]`))],
    [
      'lists that double',
      main(
        fn('local.l0[0]'),
        locals(
          ...Array.from({ length: 60 }, (_, n) => `l${n} = concat(local.l${n + 1}, local.l${n + 1})`),
          'l60 = ["nodejs14.x"]',
        ),
      ),
    ],
  ])('%s', async (_, files) => {
    const { found, roots } = await places(files);
    expect(found).toEqual([]);
    expect(roots[0]?.unjudged).toEqual([
      {
        file: 'main.tf',
        line: 2,
        address: 'aws_lambda_function.main',
        path: 'runtime',
        product: 'The AWS Lambda runtime',
      },
    ]);
  });

  test('unless another value rules every advisory out', async () => {
    const { roots } = await places(main(resource('aws_db_instance', 'engine = "other"', 'engine_version = var.v')));
    expect(roots[0]?.unjudged).toEqual([]);
  });

  test('modules that multiply, and call themselves, end in unknown values', async () => {
    const level = (n: number) =>
      ['a', 'b'].map((name) => calls(name, `../m${(n + 1) % 30}`, 'count = 50', 'r = var.r')).join('');
    const modules = Array.from({ length: 30 }, (_, n) => [
      `m${n}/main.tf`,
      level(n) + variable('r') + (n === 29 ? fn('var.r') : ''),
    ]);
    const { roots } = await places({ ...main(calls('a', './m0', 'r = "nodejs24.x"')), ...Object.fromEntries(modules) });
    expect(roots[0]?.unjudged[0]).toMatchObject({ file: 'm29/main.tf', path: 'runtime' });
  });
});

describe('a default that variable files replace', () => {
  const code = main(
    resource('google_cloudfunctions_function', 'runtime = var.r'),
    variable('r', 'default = "nodejs6"'),
    variable('name'),
  );
  test.each<[string, Files, string[]]>([
    ['in every whole file is not reported', { 'a.tfvars': 'name = "a"\nr = "nodejs22"' }, []],
    ['in only one is broken', { 'a.tfvars': 'name = "a"\nr = "nodejs22"', 'b.tfvars': 'name = "b"' }, ['broken']],
    ['in a file that may be one of several is at most unsupported', { 'a.tfvars': 'r = "nodejs22"' }, ['unsupported']],
  ])('%s', async (_, files, severities) => {
    const { findings } = await places({ ...code, ...files });
    expect(findings.filter(({ value }) => value === 'nodejs6').map(({ severity }) => severity)).toEqual(severities);
  });
});

describe('nested blocks', () => {
  const setting = (...lines: string[]) => ({
    'main.tf': root('3.117.1', resource('azurerm_monitor_diagnostic_setting', ...lines)),
  });
  const log = (enabled: string, days: string) =>
    `enabled_log {\nretention_policy {\nenabled = ${enabled}\ndays = ${days}\n}\n}`;
  const dynamic = (forEach: string, days: string) =>
    `dynamic "enabled_log" {\nfor_each = ${forEach}\niterator = it\ncontent {\nretention_policy {\nenabled = true\ndays = ${days}\n}\n}\n}`;
  test.each<[string, Files]>([
    ['each is judged by itself', setting(log('false', '30'), log('true', '0'), log('true', `7 ${HERE}`))],
    ['dynamic ones too', setting(dynamic(`[0,\n7 ${HERE}\n]`, 'it.value'))],
    ['a dynamic one with no items is not there', setting(dynamic('[]', '7'))],
    ['nor is one that may have none', setting(dynamic('data.x.y.z', '7'))],
    [
      'an override replaces all of a type',
      {
        ...setting(log('true', '7')),
        'override.tf': resource('azurerm_monitor_diagnostic_setting', log('true', `9 ${HERE}`)),
      },
    ],
  ])('%s', async (_, files) => {
    const { marked, found } = await places(files);
    expect(found).toEqual(marked);
  });

  test('in JSON', async () => {
    const policy = (days: unknown) => ({ retention_policy: [{ enabled: true, days }] });
    const blocks = {
      a: { enabled_log: [policy(7)] },
      b: { dynamic: { metric: { for_each: [9], content: policy('${metric.value}') } } },
    };
    const json = JSON.stringify({ resource: { azurerm_monitor_diagnostic_setting: blocks } }, null, 1);
    const { findings } = await places({ 'main.tf': root('3.117.1'), 'x.tf.json': json });
    expect(findings.map(({ value, line }) => [value, json.split('\n')[line - 1]?.trim()])).toEqual([
      ['7', '"days": 7'],
      ['9', '9'],
    ]);
  });
});

// Without its limit, each of these runs for minutes.
describe('small code that is costly to evaluate is not judged', () => {
  const numbered = (size: number, line: (index: number) => string) => Array.from({ length: size }, (_, at) => line(at));
  const longText = locals(
    'a0 = "1111111111111111"',
    ...numbered(15, (at) => `a${at + 1} = "\${local.a${at}}\${local.a${at}}"`),
  );
  const repeated = (item: string) =>
    fn('local.b[0][0]') + locals(`b = [for i in range(1000) : [for j in range(1000) : ${item}]]`);
  const attributes = numbered(200, (at) => `a${at} = optional(string)`).join(', ');
  const ten = '[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]';
  const loops = `${`[for i in ${ten} : `.repeat(6)}1${']'.repeat(6)}`;
  test.each<[string, Files]>([
    ['arithmetic on long text', main(repeated('local.a15 > 2'), longText)],
    ['long text as a setting', main(fn('local.a15', 'count = 500'), longText)],
    [
      'a loop that stops at its first key',
      main(repeated('[for v in local.m : v if data.a.b.c]'), locals('m = { for i in range(1000) : "k${i}" => i }')),
    ],
    ['a splat that fails', main(repeated('try(local.l[*].a, 1)'), locals('l = concat(range(999), range(999))'))],
    [
      'many optional attributes',
      {
        ...main('module "m" {\nsource = "./m"\ncount = 500\nr = [for i in range(1000) : {}]\n}\n'),
        'm/main.tf': fn('var.r[0].a1') + variable('r', `type = list(object({ ${attributes} }))`),
      },
    ],
    [
      'loops in a variable file',
      {
        ...main(fn('var.r0'), variable('r0')),
        'a.tfvars': numbered(500, (at) => `r${at} = ${loops}`).join('\n'),
      },
    ],
    [
      'many blocks whose count is a loop',
      main(...numbered(500, (at) => fn('data.a.b.c', `count = length(${loops})`).replace(/"\w+" \{/, `"f${at}" {`))),
    ],
  ])('%s', async (_, files) => {
    const { roots } = await places(files);
    expect(roots[0].unjudged[0]).toMatchObject({ path: 'runtime' });
  });
});

test.each<[string, string]>([
  ['a sensitive variable', variable('v', 'sensitive = true', 'default = { a = ["hunter2"] }')],
  ['a call to sensitive', variable('v', 'default = sensitive({ a = ["hunter2"] })')],
])('a value from %s is judged, but not shown', async (_, code) => {
  const cluster = resource('aws_eks_cluster', 'version = replace(local.v, "x", var.v.a[0])');
  const { findings } = await places(main(cluster, locals('v = "1.27-x"'), code));
  expect(findings).toMatchObject([{ severity: 'unsupported', value: null }]);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test('an outcome that a setting brings forward is told once', async () => {
  const cluster = resource('aws_eks_cluster', 'version = "1.27"', 'upgrade_policy {\nsupport_type = "STANDARD"\n}');
  const { findings } = await places(main(cluster));
  expect(findings[0].stages.filter(({ outcome }) => outcome === 'forced-upgrade')).toEqual([
    { date: '2024-07-24', outcome: 'forced-upgrade' },
  ]);
});

test.each([
  ['aws_instance.a', 'aws_instance', '`ami` of `aws_instance.a`'],
  ['module.a', 'aws_instance', '`ami` of `module.a` (aws_instance)'],
  ['aws_instance.a', 'The image', '`ami` of `aws_instance.a` (image)'],
])('a value of %s that is not judged names %s only where that adds something', (address, product, text) => {
  expect(describeUnjudged({ file: 'main.tf', line: 1, path: 'ami', address, product })).toBe(text);
});

describe('a Terragrunt unit', () => {
  const unit = (strategy: string, code: string, parent = `{ c = { r = ${OLD} } }`): Files => ({
    'u/versions.tf': AWS,
    'u/main.tf': fn('try(var.c.r, "python3.6")') + variable('c', 'default = {}'),
    'root.hcl': `inputs = ${parent}\n`,
    'u/terragrunt.hcl': `include "r" {\npath = "../root.hcl"\nmerge_strategy = "${strategy}"\n}\n${code}\n`,
  });
  const judged = async (files: Files) => {
    const { findings, roots } = await places(files);
    return [...findings.map(({ value }) => value), ...roots[0].unjudged.map(({ path }) => `${path}?`)];
  };
  const extra = (line: string) => `terraform {\nextra_arguments "a" {\n${line}\n}\n}`;
  const SIZE = 'inputs = { c = { size = 1 } }';
  const costly = (name: string) =>
    `generate "${name}" {\npath = [for a in range(999) : [for b in range(999) : b]]\ndisable = false\n}\n`;
  test.each<[string, Files, string]>([
    ["keeps its parent's nested keys in a deep merge", unit('deep', SIZE), 'nodejs14.x'],
    ['loses them in a shallow one', unit('shallow', SIZE), 'python3.6'],
    ['wins a deep merge', unit('deep', 'inputs = { c = { r = "nodejs12.x" } }'), 'nodejs12.x'],
    ['may get any key from an unknown parent', unit('deep', SIZE, 'dependency.a.outputs'), 'runtime?'],
    ['may pass -var', unit('shallow', extra('arguments = ["-var", "c=${get_env("C")}"]')), 'runtime?'],
    ['may set TF_VAR', unit('shallow', extra('env_vars = { TF_VAR_c = "{}" }')), 'runtime?'],
    ['keeps its other inputs then', unit('shallow', extra('arguments = ["-var=d=1"]')), 'nodejs14.x'],
    [
      'has one limit for all its expressions',
      unit('shallow', Array.from({ length: 2000 }, (_, at) => costly(`g${at}`)).join('')),
      'runtime?',
    ],
  ])('%s', async (_, files, expected) => {
    expect(await judged(files)).toEqual([expected]);
  });
});

test("a replica's version is not judged, since its engine is its source's", async () => {
  const replica = 'provider "aws" {}\nresource "aws_db_instance" "a" {\n  engine_version = "11.22"\n}\n';
  expect((await scanOf({ 'main.tf': replica })).roots[0]?.unjudged).toMatchObject([{ path: 'engine', line: 2 }]);
});

describe("node pools in a well-known module's inputs", () => {
  const call = (source: string, ...lines: string[]): Files =>
    main(`module "m" {\nsource = "${source}"\n${lines.join('\n')}\n}\n`);
  const eks = (groups: string, defaults = '{}'): Files =>
    call(
      'terraform-aws-modules/eks/aws',
      `eks_managed_node_groups = ${groups}`,
      `eks_managed_node_group_defaults = ${defaults}`,
    );
  const AL2 = '{ ami_type = "AL2_x86_64" }';
  test.each<[string, Files]>([
    ['an EKS group', eks(`{\na = {}\nb = { cluster_version = "1.24" } ${HERE}\n}`)],
    ["EKS's defaults", eks('{ a = {} }', `${AL2} ${HERE}`)],
    ['defaults that every group replaces', eks('{ a = { ami_type = "AL2023_x86_64_STANDARD" } }', AL2)],
    ['a group that is off', eks('{ a = { create = false }, b = { ami_type = "CUSTOM" } }', AL2)],
    ['an AKS pool', call('Azure/aks/azurerm', `node_pools = { a = { vm_size = "Standard_NC6" } } ${HERE}`)],
    [
      'a GKE pool',
      call('terraform-google-modules/kubernetes-engine/google', `node_pools = [{ version = "1.24.1-gke.1" }] ${HERE}`),
    ],
  ])('%s', async (_, files) => {
    const { marked, found, roots } = await places(files);
    expect([found, roots[0].unjudged]).toEqual([marked, []]);
  });

  test.each(['data.a.b.c', '{ a = { ami_type = data.a.b.c } }'])('%s is not judged', async (groups) => {
    const { found, roots } = await places(eks(groups, AL2));
    expect(found).toEqual([]);
    expect(roots[0].unjudged.map(({ path }) => path)).toContain('eks_managed_node_groups.*.ami_type');
  });
});

describe('a value that the root may never be planned with', () => {
  const code = (...lines: string[]): Files => main(fn('var.r'), variable('r', ...lines));
  const hcp = (...more: string[]): Files => ({ ...main(...more), 'versions.tf': 'terraform {\n  cloud {}\n}\n' });
  const SET = 'r = "nodejs12.x"';
  test.each<[string, Files, string[]]>([
    ['a sample is not broken', { ...code(), 'example.tfvars': SET }, ['unsupported', 'runtime']],
    ["nor is a test's file", { ...code(), 'tests/old.tfvars': SET }, ['unsupported', 'runtime']],
    ['an environment called test is', { ...code(), 'test/test.tfvars': SET }, ['broken']],
    ['a sample proves nothing safe', { ...code(), 'prod.sample.tfvars': 'r = "nodejs24.x"' }, ['runtime']],
    ['a default in HCP is not broken', hcp(fn('var.r'), variable('r', 'default = "nodejs12.x"')), ['unsupported']],
    [
      'its terraform.tfvars is',
      { ...hcp(fn('var.r'), variable('r', 'default = null')), 'terraform.tfvars': SET },
      ['broken'],
    ],
    ['so is a local', hcp(fn('local.r', 'count = var.n'), locals(SET), variable('n', 'default = 1')), ['broken']],
  ])('%s', async (_, files, expected) => {
    const { findings, roots } = await places(files);
    expect([...findings.map(({ severity }) => severity), ...roots[0].unjudged.map(({ path }) => path)]).toEqual(
      expected,
    );
  });
});

test.each([
  ['azurerm_app_service', 'site_config {\nlinux_fx_version = "NODE|8.11"\n}', 0, 1],
  ['azurerm_app_service', 'site_config {\nlinux_fx_version = "RUBY|2.7"\n}', 1, 0],
  ['azurerm_function_app', 'version = "~4"\nsite_config {\nlinux_fx_version = "python|3.6"\n}', 0, 1],
  ['aws_kinesisanalyticsv2_application', 'runtime_environment = "FLINK-1_6"', 0, 1],
  [
    'google_container_cluster',
    'node_pool {\nnode_config {\nguest_accelerator {\ntype = "nvidia-tesla-k80"\ncount = 1\n}\n}\n}',
    1,
    0,
  ],
])('%s with %j is not passed over', async (type, body, found, unjudged) => {
  const { findings, roots } = await places(main(resource(type, body)));
  expect([findings.length, roots[0].unjudged.length]).toEqual([found, unjudged]);
});
