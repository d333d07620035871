import { copyFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { settingsFor } from '../../src/config/settings.ts';
import { reasonForReview } from '../../src/pulls/automerge.ts';
import { renderProposal } from '../../src/pulls/text/proposal.ts';
import { chooseWithRequests } from '../../src/upgrade/on-request.ts';
import { moduleUpdater } from '../../src/upgrade/updaters/module/updater.ts';
import { startRegistry } from '../fakes/registry.ts';
import { tempDir } from '../support/files.ts';
import { calls, crlf, LOCK, lock, requires, resource } from '../support/hcl.ts';
import { registriesOf, type UpgradeOptions, upgradeContext, upgradeOf } from '../support/upgrade.ts';

const CONFIG = '.github/tfsunset.yml';
const WIDGET = 'registry.terraform.io/hashicorp/widget';
const widget = (constraint: string) => requires(constraint, 'widget');
const needs = (constraint: string, more = '') => ({ 'main.tf': widget(constraint) + more });
const engine = (constraint: string) => `terraform {\n  required_version = "${constraint}"\n}\n`;
const variable = (name: string, body = 'default = null') => `variable "${name}" {\n  ${body}\n}\n`;
const output = (name: string) => `output "${name}" {\n  value = 1\n}\n`;
const lambda = (runtime: string, more = '') => ({
  'main.tf': resource('aws_lambda_function', `runtime = ${runtime}`) + more,
});
const OWN_PROVIDER = 'provider "widget" {\n  region = "a"\n}\n';
const DEFAULTS = {
  spaced: ['"a b"', '"ab"'],
  ports: ['"80,443"', '"8044,3"'],
  colour: ['"x #111"', '"x #222"'],
  list: ['[1, 23]', '[12, 3]'],
  script: ['<<E\n#!/bin/sh\nE', '<<E\n#!/bin/bash\nE'],
  same: ['{ a = [1, 2] }', '{\r\n  a = [ # one\r\n    1, /* two */ 2,\r\n  ]\r\n}'],
};
const defaults = (release: number) => ({
  'main.tf': Object.entries(DEFAULTS)
    .map(([name, values]) => variable(name, `default = ${values[release]}`))
    .join(''),
});
const plain = (...versions: string[]) => Object.fromEntries(versions.map((version) => [version, needs('>= 1.0')]));

const registry = await startRegistry({
  providers: { widget: ['1.0.0', '1.5.0', '1.9.0', '2.0.0', '2.1.0'], gadget: ['0.9.0', '1.0.0'], aws: ['5.100.0'] },
  modules: {
    'acme/net/x': plain('1.0.0', '1.0.1', '1.3.0', '1.4.0', '1.5.0-rc1', '2.0.0', '2.1.0'),
    'acme/dns/x': plain('1.0.0', '1.2.0'),
    'acme/zero/x': plain('0.3.0', '0.3.2', '0.4.0'),
    'acme/newer/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': needs('>= 1.0, < 3.0'),
      '1.2.0': needs('>= 1.5'),
      '1.3.0': needs('>= 2.0'),
    },
    'acme/capped/x': { '1.0.0': needs('>= 1.0'), '1.1.0': needs('< 1.5') },
    'acme/engine/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': needs('>= 1.0', engine('>= 1.5')),
      '1.2.0': needs('>= 1.0', engine('>= 1.9')),
    },
    'acme/ceiling/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': needs('>= 1.0', engine('~> 1.3')),
      '1.2.0': needs('>= 1.0', engine('<= 1.5.7')),
    },
    'acme/swap/x': { '1.0.0': { 'main.tf': requires('>= 1.0', 'gadget') }, '1.1.0': needs('>= 1.0') },
    'acme/shed/x': { '1.0.0': needs('< 1.5', resource('gadget_thing')), '1.1.0': needs('>= 1.0') },
    'acme/more/x': { '1.0.0': needs('>= 1.0'), '1.1.0': needs('>= 1.0', resource('gadget_thing')) },
    'acme/back/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': { 'main.tf': resource('aws_vpc') + resource('gadget_thing') },
    },
    'acme/torn/x': { ...plain('1.0.0', '1.1.0'), '1.2.0': { 'main.tf': 'resource "a" {' } },
    'acme/api/x': {
      '1.0.0': needs(
        '>= 1.0',
        variable('cidr') + variable('spare') + variable('size', 'default = 1') + output('id') + output('arn'),
      ),
      '2.0.0': needs('>= 1.0', variable('space', 'type = string') + variable('size', 'default = 2') + output('name')),
    },
    'acme/usual/x': { '1.0.0': defaults(0), '1.1.0': defaults(1) },
    'acme/retyped/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': { 'main.tf': widget('>= 1.0').replace('hashicorp/widget', 'hashicorp/gadget') },
    },
    'acme/aliased/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': { 'main.tf': widget('>= 1.0').replace('version', 'configuration_aliases = [widget.b]\nversion') },
    },
    'acme/own/x': { '1.0.0': needs('>= 1.0', 'provider "widget" {}\n'), '1.1.0': needs('>= 1.0', OWN_PROVIDER) },
    'acme/deep/x': {
      '1.0.0': needs('>= 1.0'),
      '1.1.0': { ...needs('>= 1.0', calls('inner', './inner')), 'inner/main.tf': OWN_PROVIDER },
    },
    'acme/fn/x': {
      '1.0.0': lambda('"nodejs14.x"'),
      '1.1.0': lambda('"nodejs24.x"'),
      '1.2.0': lambda('"nodejs24.x"'),
      '2.0.0': lambda('"nodejs24.x"'),
    },
    'acme/late/x': {
      '1.0.0': lambda('"nodejs14.x"'),
      '1.1.0': lambda('"nodejs14.x"'),
      '2.0.0': lambda('"nodejs24.x"'),
      '3.0.0': lambda('"nodejs24.x"'),
    },
    'acme/vague/x': { '1.0.0': lambda('"nodejs14.x"'), '1.1.0': lambda('data.aws_ssm_parameter.r.value') },
    'acme/worse/x': { '1.0.0': lambda('"nodejs24.x"'), '1.1.0': lambda('"nodejs14.x"') },
    'acme/never/x': { '1.0.0': lambda('"nodejs14.x"'), '1.1.0': lambda('"nodejs14.x"') },
    'acme/strict/x': { '1.0.0': needs('1.0.0'), '1.1.0': needs('1.5.0') },
    'acme/twin/x': { '1.0.0': needs('1.0.0'), '1.1.0': needs('1.5.0') },
    'acme/leap/x': { '1.0.0': needs('>= 1.0'), '1.1.0': needs('>= 1.0'), '1.2.0': needs('>= 2.1') },
    'acme/outer/x': {
      '1.0.0': { 'main.tf': calls('inner', 'acme/newer/x', 'version = "< 1.3"') },
      '1.1.0': { 'main.tf': calls('inner', 'acme/newer/x', 'version = "< 1.3.0"') },
    },
    'acme/dated/x': plain('1.0.0', '1.1.0', '1.2.0', '1.2.1'),
    'acme/flaky/x': plain('1.0.0', '1.1.0'),
  },
});
afterAll(registry.close);

const call = (name: string, version: string, ...inputs: string[]) =>
  calls(name, `acme/${name}/x`, `version = "${version}"`, ...inputs);
const callAs = (label: string, name: string, version: string) =>
  calls(label, `acme/${name}/x`, `version = "${version}"`);
const locked = (main: string, constraint = '~> 1.0') => ({
  'main.tf': main,
  'versions.tf': widget(constraint),
  [LOCK]: lock('1.0.0', WIDGET, `>= 1.0.0, ${constraint}`),
});
const upgrade = (files: Record<string, string> | string, options: UpgradeOptions = {}, updates = ['modules']) =>
  upgradeOf(registry, files, { ...options, overrides: { updates: updates as any, ...options.overrides } });
const body = ({ proposals }: any) => renderProposal(proposals[0], { plans: [], budget: 60_000 });
const BACKEND = 'terraform {\n  backend "local" {}\n}\n';
const BOTH = ['providers', 'modules'];
const modulesOnly = { due: ({ kind }: any) => kind === 'module' };

describe('the version', () => {
  test.each([
    ['1.0.0', '1.4.0', false],
    ['= v1.0.0', '= v1.4.0', false],
    ['~> 1.0.0', '~> 1.4.0', false],
    ['>= 1.0, < 1.2', '>= 1.0, < 1.5', false],
    ['1.0.0', '2.1.0', true],
    ['~> 1.0', '~> 2.1', true],
  ])('%s becomes %s (major: %s), and nothing else changes', async (from, to, major) => {
    const { after } = await upgrade(locked(crlf(call('net', from))), { major });
    expect(after).toEqual({ 'main.tf': crlf(call('net', to)) });
  });

  test.each([call('net', '~> 1.0'), call('net', '>= 1.0'), calls('net', 'acme/net/x')])(
    'stays where it floats: %s',
    async (main) => {
      expect(await upgrade(locked(main))).toMatchObject({ proposals: [], blocked: [], problems: [] });
    },
  );

  test('a minor below 1.0 is a major', async () => {
    expect((await upgrade(locked(call('zero', '0.3.0')))).moves).toEqual(['. 0.3.0 0.3.2']);
  });

  test('nothing moves, and no other release is fetched, unless modules are asked for', async () => {
    registry.requests.length = 0;
    expect((await upgrade(locked(call('dns', '1.0.0')), modulesOnly, ['providers'])).proposals).toEqual([]);
    expect(registry.requests.filter(({ path }) => path.includes('dns/x/1.2.0'))).toEqual([]);
  });

  test('roots that share the call move in one change, and a library moves too', async () => {
    const user = widget('~> 1.0') + calls('shared', '../shared') + BACKEND;
    const files = { 'a/main.tf': user, 'b/main.tf': user, 'shared/main.tf': call('net', '1.0.0') };
    expect((await upgrade(files, { within: 'a' })).moves).toEqual(['a 1.0.0 1.4.0', 'b 1.0.0 1.4.0']);
    const library = { [CONFIG]: 'modules: [lib]', 'lib/main.tf': call('net', '1.0.0') + variable('name') };
    expect((await upgrade(library)).after).toEqual({ 'lib/main.tf': call('net', '1.4.0') + variable('name') });
  });

  test('a call that an unreadable root shares, or that a tool writes, is blocked', async () => {
    const user = widget('~> 1.0') + calls('shared', '../shared') + BACKEND;
    const shared = await upgrade({
      'a/main.tf': user,
      'b/main.tf': user,
      'b/bad.tf': '{',
      'shared/main.tf': call('net', '1.0.0'),
    });
    expect(shared).toMatchObject({
      proposals: [],
      blocked: [{ kind: 'module', dir: 'a', reason: expect.stringContaining('b/bad.tf') }],
    });
    const generated = await upgrade(locked(`# Code generated by a script. DO NOT EDIT.\n${call('net', '1.0.0')}`));
    expect(generated).toMatchObject({
      proposals: [],
      blocked: [{ name: 'acme/net/x', reason: expect.stringContaining('main.tf:4') }],
    });
  });
});

describe('providers and the engine', () => {
  test('takes the newest release that the lock fits, and records its constraint', async () => {
    const { after, moves, reasons } = await upgrade(locked(call('newer', '1.0.0')));
    expect(moves).toEqual(['. 1.0.0 1.1.0']);
    expect(after[LOCK]).toMatch(/version\s+= "1.0.0"\s+constraints = ">= 1.0.0, ~> 1.0, < 3.0.0"/);
    expect(reasons).toContain('1.3.0 was passed over: it needs widget `>= 2.0.0`, and providers are not being updated');
  });

  test('moves the provider and the lock along, within its major', async () => {
    const result = await upgrade(locked(call('newer', '1.0.0'), '~> 1.0.0'), modulesOnly, BOTH);
    expect(result.proposals.map(({ title }) => title)).toEqual(['Upgrade module acme/newer/x to 1.2.0']);
    expect(result.after['versions.tf']).toBe(widget('~> 1.9.0'));
    expect(result.after[LOCK]).toMatch(/version\s+= "1.9.0"\s+constraints = ">= 1.5.0, ~> 1.9.0"/);
    expect(body(result)).toContain('To suit it, it also moves widget from 1.0.0 to 1.9.0.');
    expect(body(result)).toContain("**Why widget 1.9.0:** The module's new release needs `>= 1.5`.");
    expect(body(result)).toContain('(https://registry.terraform.io/modules/acme/newer/x/1.2.0)');
  });

  test("crosses a provider's major only where majors are allowed", async () => {
    const { moves, proposals } = await upgrade(locked(call('newer', '1.0.0')), { ...modulesOnly, major: true }, BOTH);
    expect(moves).toEqual(['. 1.0.0 1.3.0', '. 1.0.0 2.1.0']);
    expect(reasonForReview(proposals[0]!)).toBe('it is a major upgrade');
  });

  test("a shared constraint that must move takes the other root's lock along", async () => {
    const user = (more = '') => calls('shared', '../shared') + more;
    const own = lock('1.0.0', WIDGET, '1.0.0');
    const files = {
      'a/main.tf': user(call('newer', '1.0.0')),
      'b/main.tf': user(),
      'shared/main.tf': widget('1.0.0'),
      [`a/${LOCK}`]: own,
      [`b/${LOCK}`]: own,
    };
    const { after } = await upgrade(files, modulesOnly, BOTH);
    expect([after['shared/main.tf'], after[`a/${LOCK}`], after[`b/${LOCK}`]]).toEqual(
      Array(3).fill(expect.stringContaining('"1.9.0"')),
    );
  });

  test('never takes a provider down, with a lock or without', async () => {
    const main = call('capped', '1.0.0') + widget('~> 1.0') + BACKEND;
    for (const files of [{ 'main.tf': main }, { 'main.tf': main, [LOCK]: lock('1.9.0', WIDGET) }]) {
      const { proposals, blocked } = await upgrade(files, modulesOnly, BOTH);
      expect(proposals).toEqual([]);
      expect(blocked).toMatchObject([
        { notice: true, reason: expect.stringContaining('1.1.0 is out, but it needs widget `< 1.5.0`') },
      ]);
    }
  });

  test('locks a provider that is new, and drops one that is gone', async () => {
    const files = { 'main.tf': call('swap', '1.0.0'), [LOCK]: lock('1.0.0', 'registry.terraform.io/hashicorp/gadget') };
    const { after, proposals } = await upgrade(files);
    expect(after[LOCK]?.match(/^provider .*/gm)).toEqual([`provider "${WIDGET}" {`]);
    expect(reasonForReview(proposals[0]!)).toBe('it brings in a new provider');
  });

  describe('a lock that two roots link to', () => {
    const GADGET = lock('1.0.0', 'registry.terraform.io/hashicorp/gadget');
    const linked = (a: string, b: string, text: string, place: (from: string, to: string) => void = symlinkSync) => {
      const dir = tempDir({
        'a/main.tf': BACKEND + a,
        'b/main.tf': BACKEND + b,
        ...(a.includes('../m') && { 'm/main.tf': call('swap', '1.0.0') }),
        'lock.hcl': text,
      });
      for (const root of ['a', 'b']) place(join(dir, 'lock.hcl'), join(dir, root, LOCK));
      return dir;
    };

    describe("where a module moves for a provider's sake, and needs one provider fewer", () => {
      const [shed, both] = [call('shed', '1.0.0'), `${GADGET}\n${lock('1.0.0', WIDGET)}`];
      const lift = (dir: string) =>
        upgrade(
          dir,
          { only: { kind: 'provider', name: 'hashicorp/widget' }, to: '2.1.0', overrides: { groupBy: 'all' } },
          ['providers'],
        );

      test.each([symlinkSync, copyFileSync])('loses the entry (%#)', async (place) => {
        const { after, moves } = await lift(linked(shed, shed, both, place));
        expect(moves).toEqual(['a 1.0.0 2.1.0', 'b 1.0.0 2.1.0']);
        expect((after['lock.hcl'] ?? after[`a/${LOCK}`])?.match(/\w+(?=" \{)/g)).toEqual(['widget']);
      });

      test('stays while another root needs it', async () => {
        const { moves, blocked } = await lift(linked(shed, widget('>= 1.0') + resource('gadget_thing'), both));
        expect(moves).toEqual([]);
        expect(blocked[0]?.reason).toContain('would have to move to 1.1.0, but then only some of the roots');
      });
    });

    test.each([calls('m', '../m'), call('swap', '1.0.0')])('changes once both agree: %j', async (other) => {
      const { after, proposals, blocked } = await upgrade(linked(calls('m', '../m'), other, GADGET));
      expect([after['lock.hcl']?.match(/\w+(?=" \{)/g), proposals.length, blocked]).toEqual([['widget'], 1, []]);
    });

    test.each([
      [calls('m', '../m'), resource('gadget_thing'), GADGET, 'gadget', 'a'],
      [call('more', '1.0.0'), widget('>= 1.0'), lock('1.0.0', WIDGET), 'gadget', 'b'],
    ])('blocks an update after which only one needs a provider: %j', async (a, b, text, provider, idle) => {
      const { proposals, blocked } = await upgrade(linked(a, b, text));
      const reason = `share \`lock.hcl\` would need ${provider}, so a read-only \`init\` would fail in \`${idle}\`. Replace each link`;
      expect([proposals, blocked]).toEqual([
        [],
        [{ kind: 'module', name: expect.any(String), dir: 'a', reason: expect.stringContaining(reason) }],
      ]);
      const remedied = await upgrade(linked(a, b, text, copyFileSync));
      expect([remedied.moves, remedied.blocked]).toEqual([['a 1.0.0 1.1.0'], []]);
    });
  });

  test.each(['# Header\n\n', ''])('new providers take the place of one that is gone, after %j', async (header) => {
    const entry = lock('1.0.0', WIDGET).replace(/^[\s\S]*?(?=^provider)/m, '');
    const { after } = await upgrade({ 'main.tf': call('back', '1.0.0'), [LOCK]: crlf(header + entry) });
    expect(after[LOCK]?.match(/(?<=\r\nprovider ".*\/)\w+(?=")/g)).toEqual(['aws', 'gadget']);
    expect(after[LOCK]).not.toMatch(/(\r\n){3}|[^\r]\n/);
  });

  test.each([
    [{ 'engine.tf': engine('~> 1.5.0') }, '1.1.0'],
    [{ '.terraform-version': '1.6.2\n' }, '1.1.0'],
    [{ 'mise.toml': '[tools]\nterraform = "1.5"\n' }, '1.1.0'],
    [{ '.terraform-version': '1.9.8\n', '.tool-versions': 'terraform 1.6\n' }, '1.1.0'],
    [{ '.terraform-version': 'min-required\n', 'engine.tf': engine('>= 1.6') }, '1.1.0'],
    [{ '.terraform-version': '1.2.9\n', 'engine.tf': engine('>= 1.3') }, '1.2.0'],
    [{ 'engine.tf': engine('>= 1.3') }, '1.2.0'],
  ])('with the engine held by %o, takes %s', async (pin, to) => {
    expect((await upgrade({ ...locked(call('engine', '1.0.0')), ...pin })).moves).toEqual([`. 1.0.0 ${to}`]);
  });

  test('never takes the engine down a minor', async () => {
    const files = locked(call('ceiling', '1.0.0'));
    const { moves, reasons } = await upgrade(files);
    expect(moves).toEqual(['. 1.0.0 1.1.0']);
    expect(reasons).toContain('`<= 1.5.7`, which rules out the newest release that `.` may run today');
    expect((await upgrade({ ...files, 'engine.tf': engine('~> 1.5.0') })).moves).toEqual(['. 1.0.0 1.2.0']);
  });

  test("OpenTofu's version file holds a root that has no lock to name its engine", async () => {
    const { moves, reasons } = await upgrade({
      'main.tf': BACKEND + call('engine', '1.0.0'),
      '.opentofu-version': '1.6.2',
    });
    expect(moves).toEqual(['. 1.0.0 1.1.0']);
    expect(reasons).toContain('it needs OpenTofu `>= 1.9`, while `.` is held to `1.6.2`');
  });

  test('passes over a release that cannot be read', async () => {
    expect((await upgrade(locked(call('torn', '1.0.0')))).moves).toEqual(['. 1.0.0 1.1.0']);
  });

  test('two calls of one release move together, where each alone would conflict with the other', async () => {
    const main = (version: string) => callAs('a', 'strict', version) + callAs('b', 'strict', version);
    const { after } = await upgrade(locked(main('1.0.0')), modulesOnly, BOTH);
    expect(after).toEqual({ 'main.tf': main('1.1.0'), [LOCK]: expect.stringMatching(/version\s+= "1.5.0"/) });
  });

  test('what a new release calls is not read from the installed modules', async () => {
    const Modules = [
      { Key: 'outer', Source: 'registry.terraform.io/acme/outer/x', Version: '1.0.0' },
      { Key: 'outer.inner', Source: 'registry.terraform.io/acme/newer/x', Version: '1.0.0' },
    ].map((each) => ({ ...each, Dir: `.terraform/modules/${each.Key}` }));
    const installed = {
      '.terraform/modules/modules.json': JSON.stringify({ Modules }),
      '.terraform/modules/outer/main.tf': calls('inner', 'acme/newer/x', 'version = "< 1.3"'),
      '.terraform/modules/outer.inner/main.tf': widget('>= 1.0'),
    };
    const { moves } = await upgrade({ ...locked(call('outer', '1.0.0')), ...installed }, modulesOnly, BOTH);
    expect(moves).toEqual(['. 1.0.0 1.1.0', '. 1.0.0 1.9.0']);
  });

  describe('and tests', () => {
    const GADGET = lock('1.0.0', 'registry.terraform.io/hashicorp/gadget');
    const runs = (source: string) => `run "setup" {\n  module {\n    source = "${source}"\n  }\n}\n`;
    const shared = (name: string, own: string, locks: string) => ({
      'a/main.tf': BACKEND + calls('shared', '../shared'),
      'b/main.tf': BACKEND + own,
      'b/main.tftest.hcl': runs('../shared'),
      'shared/main.tf': call(name, '1.0.0'),
      [`a/${LOCK}`]: locks,
      [`b/${LOCK}`]: locks,
    });

    test('a root whose tests reach the call has its lock moved too', async () => {
      const files = shared('strict', widget('>= 1.0'), lock('1.0.0', WIDGET));
      const { after } = await upgrade(files, { ...modulesOnly, within: 'a' }, BOTH);
      expect(after[`b/${LOCK}`]).toMatch(/version\s+= "1.5.0"/);
    });

    test('a release waits that would need a new provider for them', async () => {
      const { proposals, blocked } = await upgrade(shared('swap', '', GADGET));
      expect([proposals, blocked]).toMatchObject([[], [{ dir: 'a', reason: expect.stringContaining('whose tests') }]]);
    });

    test('a provider that they still use stays in the lock', async () => {
      const { after } = await upgrade({
        'main.tf': call('swap', '1.0.0'),
        'main.tftest.hcl': runs('./tests/setup'),
        'tests/setup/main.tf': resource('gadget_thing'),
        [LOCK]: GADGET + lock('1.0.0', WIDGET),
      });
      expect(after['main.tf']).toBe(call('swap', '1.1.0'));
      expect(after[LOCK] ?? GADGET).toContain('gadget');
    });
  });

  test('modules of one group are solved together', async () => {
    const config = { [CONFIG]: 'rules: [{ kinds: [modules], group: all }]' };
    const joined = await upgrade(
      { ...locked(call('net', '1.0.0') + call('newer', '1.0.0')), ...config },
      modulesOnly,
      BOTH,
    );
    expect(joined.proposals.map(({ title }) => title)).toEqual(['Upgrade 2 modules']);
    const clash = await upgrade(
      { ...locked(call('newer', '1.0.0') + call('capped', '1.0.0')), ...config },
      modulesOnly,
      BOTH,
    );
    expect(clash.after['main.tf']).toBe(call('newer', '1.2.0') + call('capped', '1.0.0'));
    expect(clash.blocked).toMatchObject([{ name: 'acme/capped/x', notice: true }]);
  });
});

describe('modules that each pin the provider', () => {
  const files = (other: string) => locked(call('strict', '1.0.0') + call(other, '1.0.0'));

  test('move in one pull request, since neither can alone', async () => {
    const { proposals, after, blocked } = await upgrade(files('twin'), {}, BOTH);
    expect([proposals.map(({ title }) => title), blocked]).toEqual([['Upgrade 2 modules'], []]);
    expect(after['main.tf']).toBe(call('strict', '1.1.0') + call('twin', '1.1.0'));
    expect(after[LOCK]).toMatch(/version += "1\.5\.0"/);
  });

  test('stay where providers may not move', async () => {
    const { proposals, blocked } = await upgrade(files('twin'));
    expect([proposals, blocked.map(({ name }) => name).sort()]).toEqual([[], ['acme/strict/x', 'acme/twin/x']]);
  });
});

test("a shared call does not take one root across a provider's major because another is already there", async () => {
  const root = (dir: string, version: string) => ({
    [`${dir}/main.tf`]: BACKEND + widget(`~> ${version}`) + calls('m', '../m'),
    [`${dir}/${LOCK}`]: lock(`${version}.0`, WIDGET),
  });
  const files = { ...root('a', '1.9'), ...root('b', '2.0'), 'm/main.tf': call('leap', '1.0.0') };
  const { after } = await upgrade(files, modulesOnly, BOTH);
  expect([after['m/main.tf'], after['a/main.tf']]).toEqual([call('leap', '1.1.0'), undefined]);
  expect((await upgrade(files, { ...modulesOnly, major: true }, BOTH)).after['a/main.tf']).toContain('~> 2.1');
});

test("lists each removed or newly required input and output at the caller's line", async () => {
  const outputs = '\noutput "id" {\n  value = module.api[0].id\n}\n';
  const result = await upgrade(
    { ...locked(call('api', '1.0.0', 'count = 1', 'cidr = "10.0.0.0/16"')), 'outputs.tf': outputs },
    { major: true },
  );
  const [, refused] = body(result).split('**Do not merge yet**\n\n');
  expect(refused?.split('\n\n')[0]?.trim().split('\n')).toEqual([
    '- [ ] `main.tf:5`: `module.api`: the new release has no input `cidr`. Remove it, or set what replaces it.',
    '- [ ] `main.tf:2`: `module.api`: the new release requires the input `space`. Set it.',
    '- [ ] `outputs.tf:3`: `module.api`: the new release has no output `id`. Read what replaces it.',
  ]);
  expect(result.proposals[0]?.notes.join('\n')).toMatch(
    /does not set: `spare`.*by name: `arn`.*default changes: `size`/s,
  );
});

test.each([
  ['value = [for each in module.api : each.id]', [3]],
  ['value = values(module.api)[*]["id"]', [3]],
  ['value = [for each in module.api : each.name]', []],
  ['depends_on = [module.api]\n  value = local.other.id', []],
])('a removed output that is read through the whole call is a step to check: %s', async (value, lines) => {
  const main = call('api', '1.0.0', 'for_each = {}', 'space = "a"');
  const { proposals } = await upgrade(
    { ...locked(main), 'outputs.tf': `\noutput "o" {\n  ${value}\n}\n` },
    { major: true },
  );
  expect(proposals[0]?.migration?.checklist ?? []).toMatchObject(
    lines.map((line) => ({ kind: 'removed-output', argument: 'id', file: 'outputs.tf', line })),
  );
});

test.each([
  ['own', 'count = 1', '', ['m/main.tf:4 count']],
  ['deep', 'depends_on = [local.a]', 'for_each = {}', ['m/main.tf:4 depends_on', 'main.tf:3 for_each']],
  ['own', 'providers = { widget = widget }', '', ['m/main.tf:4 providers']],
  ['own', 'providers = { widget.b = widget }', '', []],
  ['deep', 'providers = { widget = widget }', '', []],
  ['retyped', 'providers = { widget = widget.a }', '', ['m/main.tf:4 providers']],
  ['retyped', '', '', []],
  ['aliased', 'providers = { widget = widget }', '', ['m/main.tf:2 widget.b']],
  ['aliased', 'providers = { widget.b = widget }', '', []],
])(
  'what init refuses about the providers of the next release of %s is listed: %s',
  async (name, inner, outer, places) => {
    const files = { ...locked(calls('m', './m', outer)), 'm/main.tf': call(name, '1.0.0', inner) };
    const result = await upgrade(files);
    const refused = result.proposals[0]?.migration?.refused ?? [];
    expect(refused.map(({ file, line, argument }) => `${file}:${line} ${argument}`)).toEqual(places);
    expect(/Do not merge yet.*: (in )?the new release/s.test(body(result))).toBe(places.length > 0);
  },
);

test('a default changes with any character of a string, and not with its layout', async () => {
  const { proposals } = await upgrade(locked(call('usual', '1.0.0')));
  const [, names] = proposals[0]!.notes.join().split('whose default changes: ');
  expect(names?.match(/(?<=`)\w+(?=`)/g)?.sort()).toEqual(['colour', 'list', 'ports', 'script', 'spaced']);
});

test('a version that an expression gives is reported, and not passed over', async () => {
  const main = `${calls('net', 'acme/net/x', 'version = local.net')}locals {\n  net = "1.0.0"\n}\n`;
  const { proposals, blocked } = await upgrade(locked(main));
  expect([proposals, blocked]).toMatchObject([
    [],
    [{ name: 'acme/net/x', reason: expect.stringContaining('computed') }],
  ]);
});

describe('a retirement inside a module', () => {
  const root = (name: string) => ({
    'main.tf': `${requires('5.100.0', 'aws')}provider "aws" {}\n${call(name, '1.0.0')}`,
  });
  const byDefault = (name: string, options: UpgradeOptions = {}) => upgrade(root(name), options, ['providers']);

  test('opens the upgrade that fixes it, though modules are not asked for', async () => {
    const result = await byDefault('fn');
    expect(result.moves).toEqual(['. 1.0.0 1.2.0']);
    expect(result.proposals[0]?.upgrades[0]?.fixes).toMatchObject([{ value: 'nodejs14.x' }]);
    expect((await byDefault('fn', { overrides: { strategy: 'minimal' } })).moves).toEqual(['. 1.0.0 1.1.0']);
  });

  test('takes the nearest major that fixes it, or says that it needs one', async () => {
    expect((await byDefault('late', { major: undefined })).moves).toEqual(['. 1.0.0 2.0.0']);
    const { proposals, blocked } = await byDefault('late');
    expect(proposals).toEqual([]);
    expect(blocked).toMatchObject([
      { reason: expect.stringMatching(/nodejs14.x.*`acme\/late\/x` 2.0.0, but .* --major/) },
    ]);
  });

  test('is fixed in every call of that release, and not by going to another call', async () => {
    const two = (name: string, a: string, b: string) => ({
      'main.tf': `${requires('5.100.0', 'aws')}provider "aws" {}\n${callAs('a', name, a)}${callAs('b', name, b)}`,
    });
    const fix = (files: Record<string, string>) => upgrade(files, {}, ['providers']);
    expect((await fix(two('fn', '1.0.0', '1.0.0'))).after).toEqual(two('fn', '1.2.0', '1.2.0'));
    expect((await fix(two('fn', '1.0.0', '= 1.0.0'))).proposals).toEqual([]);
    expect((await fix(two('never', '1.1.0', '1.0.0'))).proposals).toEqual([]);
  });

  test('is not fixed by a release that hides the value', async () => {
    expect((await byDefault('vague')).proposals).toEqual([]);
  });

  test('that a release brings is shown, and holds automerge', async () => {
    const result = await upgrade(root('worse'), { overrides: { minimumReleaseAge: '0d' } });
    expect(body(result)).toMatch(/New with this version.*nodejs14\.x/);
    expect(reasonForReview(result.proposals[0]!)).toBe('it brings in a new finding');
  });
});

describe('release age', () => {
  const published = (version: string, day: string) =>
    registry.inject(new RegExp(`dated/x/${version}$`), { json: { published_at: `${day}T10:00:00.5Z` } });

  test('passes over a young release, and the one that it patches', async () => {
    for (const version of ['1.1.0', '1.2.0']) published(version, '2026-01-01');
    published('1.2.1', '2026-12-24');
    const { moves, proposals } = await upgrade(locked(call('dated', '1.0.0')), { today: '2026-12-25' });
    expect(moves).toEqual(['. 1.0.0 1.1.0']);
    expect(reasonForReview(proposals[0]!)).toBeNull();
  });

  test('an unknown one holds automerge, and a failed look-up is an outage', async () => {
    expect(reasonForReview((await upgrade(locked(call('dns', '1.0.0')))).proposals[0]!)).toBe(
      "the release's age is not known",
    );
    registry.inject(/flaky\/x\/1.1.0$/, { status: 503, headers: { 'retry-after': '0' }, json: {} });
    const { moves, problems } = await upgrade(locked(call('flaky', '1.0.0')));
    expect({ moves, problems }).toMatchObject({
      moves: [],
      problems: [{ code: 'unreachable', provider: 'acme/flaky/x' }],
    });
  });
});

describe('rules', () => {
  test.each([
    ['{ moduleSources: ["acme/n*"], enabled: false }', ['acme/dns/x 1.2.0']],
    [
      '{ moduleSources: ["registry.terraform.io/ACME/net/x"], allowedVersions: "< 1.4" }',
      ['acme/dns/x 1.2.0', 'acme/net/x 1.3.0'],
    ],
    ['{ updateTypes: [minor], enabled: false }', ['acme/net/x 1.0.1']],
    ['{ providers: ["hashicorp/*"], updateTypes: [minor], enabled: false }', ['acme/dns/x 1.2.0', 'acme/net/x 1.4.0']],
  ])('%s', async (rule, expected) => {
    const files = {
      ...locked(call('net', '1.0.0') + call('dns', '1.0.0')),
      [CONFIG]: `updates: [modules, providers]\nrules: [${rule}]`,
    };
    const { proposals } = await upgradeOf(registry, files);
    const moved = proposals.flatMap(({ upgrades }) => upgrades.map(({ name, to }) => `${name} ${to}`)).sort();
    expect(moved).toEqual([...expected, ...(rule.includes('updateTypes') ? [] : ['hashicorp/widget 1.9.0'])]);
  });

  test.each([
    ['github.com/acme/modules/vpc', [true, false]],
    ['github.com/acme/modules/vpc?ref=v1.0.0', [true, true]],
    ['git::https://github.com/acme/modules.git//vpc?ref=v1.0.0', [true, true]],
  ])('%s is a name, or a source that stands for its package', async (glob, expected) => {
    const rules = `rules: [{ moduleSources: ["${glob}"], draft: true }]`;
    const { config } = await upgradeContext({ 'main.tf': BACKEND, [CONFIG]: rules }, {});
    const settings = ['vpc', 'db'].map((tag) =>
      settingsFor(config, '.', { kind: 'module', name: `github.com/acme/modules/${tag}` }),
    );
    expect(settings.map(({ draft }) => draft)).toEqual(expected);
  });

  test('what the config does not ask for is offered on request', async () => {
    const context = await upgradeContext(locked(call('net', '1.0.0')), { ...registriesOf(registry), major: undefined });
    const { changes } = await chooseWithRequests(context, []);
    expect(changes.map(({ updates: [{ name, to, onRequest }] }) => `${name} ${to} ${onRequest}`)).toEqual([
      'hashicorp/widget 1.9.0 undefined',
      'acme/net/x 1.4.0 kind',
      'hashicorp/widget 2.1.0 major',
      'acme/net/x 2.1.0 major',
    ]);
  });

  test('what is most widely used comes first', async () => {
    const one = (dir: string, main: string) => ({
      [`${dir}/main.tf`]: main,
      [`${dir}/${LOCK}`]: lock('1.0.0', WIDGET),
    });
    const { proposals } = await upgrade({
      ...one('a', call('dns', '1.0.0') + call('net', '1.0.0')),
      ...one('b', call('net', '1.0.0')),
    });
    expect(proposals.map(({ key }) => key)).toEqual(['|module:acme/net/x@1', '|module:acme/dns/x@1']);
  });
});

test('the releases of a module include those that its range floats past', async () => {
  const call = 'module "m" {\n  source = "acme/net/azurerm"\n  version = "~> 0.1"\n}\n';
  const releases = Object.fromEntries(['0.1.0', '1.0.0', '1.1.0'].map((version) => [version, { 'main.tf': '' }]));
  const own = await startRegistry({ modules: { 'acme/net/azurerm': releases } });
  onTestFinished(own.close);
  const { proposals, context } = await upgradeOf(
    own,
    { 'main.tf': call },
    { overrides: { updates: ['modules'] }, major: true },
  );
  expect(await moduleUpdater.releases(proposals[0]!.upgrades[0]!, context)).toEqual(['1.0.0', '1.1.0']);
});
