// What a module's new release changes and no plan shows.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL templates

import { describe, expect, test } from 'vitest';
import { upgradeMarkdown, upgradeText } from '../../src/cli/upgrade-report.ts';
import { reasonForReview } from '../../src/pulls/automerge.ts';
import { unplannedLines } from '../../src/pulls/text/unplanned.ts';
import type { ModuleFetcher } from '../../src/terraform/registry/types.ts';
import { moduleUpdater } from '../../src/upgrade/updaters/module/updater.ts';
import { tempDir } from '../support/files.ts';
import { calls } from '../support/hcl.ts';
import { proposeFor, type UpgradeOptions } from '../support/upgrade.ts';

type Release = string | Record<string, string>;

const CALL = calls('m', 'acme/m/x', 'version = "1.0.0"');
const block = (header: string, ...lines: string[]) => `${header} {\n${lines.join('\n')}\n}\n`;
const thing = (...lines: string[]) => block('resource "terraform_data" "a"', ...lines);
const exec = (command: string) => block('provisioner "local-exec"', `command = ${command}`);
const runs = (command: string) => thing(exec(command));
const lifecycle = (...lines: string[]) => thing(block('lifecycle', ...lines));
const removed = (...lines: string[]) => block('removed', 'from = terraform_data.a', ...lines);
const json = (body: object) => ({ 'main.tf.json': JSON.stringify({ resource: { terraform_data: { a: body } } }) });
const A = 'module.m.terraform_data.a';
const EXEC = `${A}: provisioner "local-exec"`;

async function compare(old: Release, next: Release, root: Release = CALL, options: UpgradeOptions = {}) {
  const dirOf = (files: Release) => tempDir(typeof files === 'string' ? { 'main.tf': files } : files);
  const dirs = { '1.0.0': dirOf(old), '1.1.0': dirOf(next) };
  const modules: ModuleFetcher = {
    versions: async () => Object.keys(dirs),
    tags: async () => [],
    releaseDate: async () => '2020-01-01',
    fetch: async (_, version) => ({ packageRoot: dirs[version as '1.0.0'], subdir: '.' }),
  };
  const only = { updaters: [moduleUpdater as any], overrides: { updates: ['modules' as const] } };
  const { proposals, problems } = await proposeFor(dirOf(root), { modules, ...only, ...options });
  expect([proposals.length, problems]).toEqual([1, []]);
  const proposal = proposals[0]!;
  const lines = unplannedLines(proposal.unplanned ?? [], 1).map((line) => line.slice(2, -1).replaceAll('`', ''));
  return { proposal, lines, held: reasonForReview(proposal) };
}

describe('is named, and holds automerge', () => {
  const both = (make: (value: string) => Release): [Release, Release] => [make('"a"'), make('"b"')];
  const inner = (text: string, input = '') => ({ 'main.tf': calls('in', './in', input), 'in/main.tf': text });
  const script = (value: string) => ({
    'main.tf': runs('"sh ${path.module}/bin/run.sh"'),
    'bin/run.sh': '. lib.sh',
    'bin/lib.sh': value,
    'bin/README.md': value,
    'other.sh': value,
  });
  test.each<[string, Release, Release]>([
    [`${EXEC} is added`, thing(), runs('"a"')],
    [`${EXEC} is removed`, runs('"a"'), thing()],
    [`${EXEC} is changed`, runs('"a b"'), runs('"a  b"')],
    [`${EXEC} is changed`, ...both((value) => runs(`"\${join(" # ", [${value}])}"`))],
    [`${EXEC} is changed`, ...both((value) => runs(`<<E\n# ${value}\nE`))],
    [`${EXEC} is changed`, ...both((value) => runs(`"%{ for x in [1] }\${${value}}%{ endfor }"`))],
    [`${EXEC} is changed`, runs('provider::x::a(1)'), runs('provider::x::b(1)')],
    [`${EXEC} is changed`, runs('"$${var.a}"'), runs('"${var.a}"')],
    [`${EXEC} is changed`, thing(exec('"a"'), exec('"b"')), thing(exec('"b"'), exec('"a"'))],
    [`${EXEC} is changed`, ...both((value) => ({ 'main.tf': runs('"x"'), 'override.tf': runs(value) }))],
    [`${EXEC} is changed`, ...both((command) => json({ provisioner: [{ 'local-exec': { command } }] }))],
    [`${A}: connection is changed`, ...both((value) => thing(block('connection', `host = ${value}`)))],
    [`${A}: removed.provisioner "local-exec" is added`, removed(), removed(exec('"a"'))],
    [`${A}: lifecycle.prevent_destroy is removed`, lifecycle('prevent_destroy = true'), thing()],
    [`${A}: lifecycle.prevent_destroy is removed`, json({ lifecycle: { prevent_destroy: true } }), json({})],
    [`${A}: lifecycle.ignore_changes is added`, thing(), lifecycle('ignore_changes = all')],
    [`${A}: postcondition is removed`, lifecycle(block('postcondition', 'condition = self.id != ""')), thing()],
    [`${A}: password_wo is changed`, ...both((value) => thing(`password_wo = ${value}`))],
    ['module.m.action.x_run.a is added', thing(), { 'a.tf.json': '{"action": {"x_run": {"a": {}}}}' }],
    ['module.m.output.o: sensitive is removed', block('output "o"', 'sensitive = true'), block('output "o"')],
    ['module.m.module.in.terraform_data.a: provisioner "local-exec" is added', inner(thing()), inner(runs('"a"'))],
    [
      `${EXEC} depends on module.m.var.v, which changed`,
      ...both((value) => runs('local.l') + block('locals', 'l = var.v') + block('variable "v"', `default = ${value}`)),
    ],
    [
      'module.m.module.in.terraform_data.a: provisioner "local-exec" depends on module.m.module.in.var.v, which changed',
      ...both((value) => inner(runs('var.v') + block('variable "v"'), `v = ${value}`)),
    ],
    [`${EXEC} depends on module.m/bin/lib.sh, which changed`, ...both(script)],
    [
      `${EXEC} depends on module.m/sub/main.tf, which changed`,
      ...both((value) => ({ 'main.tf': runs('"tofu -chdir=${path.module}/sub apply"'), 'sub/main.tf': runs(value) })),
    ],
    [
      `${EXEC} depends on module.m/.ci/run.sh, which changed`,
      ...both((value) => ({
        'main.tf': runs('"${local.d}/.ci/run.sh"') + block('locals', 'd = path.module', `other = ${value}`),
        '.ci/run.sh': value,
        '.ci/lint.sh': value,
      })),
    ],
    [
      `${EXEC} depends on ${A}.for_each, which changed`,
      ...both((value) => thing(`for_each = { k = ${value} }`, exec('each.value'))),
    ],
    [`${EXEC} is changed`, runs('12345678901234567890'), runs('12345678901234567891')],
    ['module.m/bin/lib.sh could not be read, so it was not compared', script('\0a'), script('\0b')],
  ])('%s (%#)', async (line, old, next) => {
    const { lines, held } = await compare(old, next);
    expect(lines).toEqual([line]);
    expect(held).toMatch(/no plan shows|could not be compared/);
  });

  test('as not compared, where the calls have no end', async () => {
    const { lines } = await compare(thing(), calls('self', './'));
    expect(lines).toEqual([expect.stringMatching(/^module\.m\.module\.self.* could not be read/)]);
  });

  test('as not compared, where many settings read a long text', async () => {
    const many = Array.from({ length: 260 }, (_, index) => runs('local.l').replace('"a"', `"a${index}"`)).join('');
    const release = many + block('locals', `l = "${'x'.repeat(100_000)}"`);
    expect((await compare(release, release)).lines).toEqual(['module.m could not be read, so it was not compared']);
  });

  test("in OpenTofu's files", async () => {
    const { lines } = await compare(thing(), { 'main.tf': thing(), 'main.tofu': runs('"a"') }, CALL, {
      engine: 'tofu',
    });
    expect(lines).toEqual([`${EXEC} is added`]);
  });

  test("in a Terragrunt unit's source", async () => {
    const unit = { 'terragrunt.hcl': block('terraform', 'source = "tfr:///acme/m/x?version=1.0.0"') };
    expect((await compare(...both(script), unit)).lines).toEqual([
      'terraform_data.a: provisioner "local-exec" depends on source/bin/lib.sh, which changed',
    ]);
  });

  test("in the root's own provisioner, which runs an output", async () => {
    const { lines } = await compare(...both((v) => block('output "o"', `value = ${v}`)), CALL + runs('module.m.o'));
    expect(lines).toEqual(['terraform_data.a: provisioner "local-exec" depends on module.m.output.o, which changed']);
  });
});

test.each<[string, Release, Release]>([
  [
    'comments and spacing',
    runs('"x ${f(1,2)}"'),
    runs('/* why */ "x ${ f( 1, 2 ) }" # so').replaceAll('\n', '\r\n\r\n'),
  ],
  ["a heredoc's indentation", runs('<<-E\n  a\n   b\n  E'), runs('<<-F\n    a\n     b\n    F')],
  [
    'the order of arguments',
    thing(exec('"a"\nwhen = destroy')),
    thing(block('provisioner "local-exec"', 'when = destroy', 'command = "a"')),
  ],
  ['a move to JSON', runs('"a"'), json({ provisioner: { 'local-exec': { '//': 'why', command: 'a' } } })],
  ['a default that is spelt out', thing(), lifecycle('prevent_destroy = false')],
  ['what a plan shows', thing('input = 1', exec('"a"')), thing('input = 2', exec('"a"'))],
  ['a module that is not called', thing(), { 'main.tf': thing(), 'examples/a/main.tf': runs('"a"') }],
])('%s is no such change', async (_, old, next) => {
  expect(await compare(old, next)).toMatchObject({ lines: [], held: null });
});

test("the CLI's report names it, and the module's text stays text", async () => {
  const { proposal } = await compare(thing(), thing(block('provisioner "`@a\\n<!-- b"')));
  const report = { within: '.', proposals: [{ proposal, plans: [] }], blocked: [], problems: [], written: null };
  for (const text of [upgradeText(report), upgradeMarkdown(report)]) {
    expect(text).toContain('**No plan covers all of this:** review 1 point');
    expect(text).toContain(
      `**What no plan shows**\n\n- \`${A}\`: \`\` provisioner "\`@a <\u200b!-- b" \`\` is added.\n`,
    );
  }
});
