import { expect, onTestFinished, test } from 'vitest';
import { planJobs } from '../../src/plan/jobs.ts';
import { encodeStoredJob, storedJob } from '../../src/plan/keys.ts';
import { doubtLoggedModules, doubtModules, doubtUnitSource, expectedOnBranch } from '../../src/plan/module-releases.ts';
import type { RemoteCall } from '../../src/terraform/module/types.ts';
import { ORDER } from '../fakes/planner.ts';
import { startRegistry } from '../fakes/registry.ts';
import { calls, requires, root } from '../support/hcl.ts';
import { upgradeOf } from '../support/upgrade.ts';

const call = (source: string, value?: string, more: Partial<RemoteCall> = {}) =>
  ({
    file: 'main.tf',
    line: 1,
    name: 'm',
    source,
    constraint: value && { value },
    version: null,
    ...more,
  }) as RemoteCall;
const entry = (key: string, source: string, version: string | null = null) => ({ key, source, version });
const NET = 'registry.terraform.io/acme/net/aws';
const LOCAL = entry('app', './app');
const RANGE = expectedOnBranch(
  [call('acme/net/aws', '>= 4.0, < 5.0')],
  [call('acme/net/aws', '>= 4.0, < 6.0', { version: '5.1.0' })],
);

test.each([
  ['the chosen release', [entry('m', NET, '5.1.0')], null],
  ['a later one in the range', [entry('m', 'registry.opentofu.org/acme/net/aws//sub', '5.2.0')], null],
  ['it in a local module', [LOCAL, entry('app.m', NET, '5.1.0')], null],
  ["a remote module's own older call", [entry('m', NET, '5.1.0'), entry('m.m', NET, '3.0.0')], null],
  ['the old one, which the range allows too', [entry('m', NET, '4.9.0')], '4.9.0'],
  ['one beyond the range', [entry('m', NET, '6.0.0')], '6.0.0'],
  ['the old one for one of two callers', [entry('m', NET, '5.1.0'), LOCAL, entry('app.m', NET, '4.9.0')], '4.9.0'],
  ['it only for another call', [entry('m', './vendored'), entry('other', NET, '5.1.0')], 'no release'],
  ['another module', [entry('m', 'registry.terraform.io/fork/net/aws', '5.1.0')], 'no release'],
  ['nothing', [], 'no release'],
])('a manifest with %s', (_, manifest, chosen) => {
  const reason = `\`init\` chose ${chosen} of \`acme/net/aws\` for the call \`m\`, not 5.1.0`;
  expect(doubtModules(RANGE, manifest)).toEqual(chosen && expect.stringContaining(reason));
});

test('a call of the same name may stay behind, but cannot stand in for the one that moves', () => {
  const stays = call('acme/net/aws', '1.0.0', { file: 'app/main.tf' });
  const expected = expectedOnBranch([call('acme/net/aws', '1.0.0'), stays], [call('acme/net/aws', '2.0.0'), stays]);
  const manifest = (version: string) => [entry('m', NET, version), LOCAL, entry('app.m', NET, '1.0.0')];
  expect(doubtModules(expected, manifest('2.0.0'))).toBeNull();
  expect(doubtModules(expected, manifest('1.0.0'))).toContain('chose 1.0.0');
  expect(expectedOnBranch([stays], [stays])).toEqual([]);
});

test.each([
  ['github.com/acme/m//sub?ref=', 'git::https://github.com/acme/m.git//sub?ref='],
  ['git@github.com:acme/m.git//sub?depth=1&ref=', 'git::ssh://git@github.com/acme/m.git//sub?depth=1&ref='],
  ['git::https://me:hunter2@host.test/My Project/m?ref=tags/', 'git::https://host.test/My%20Project/m?ref=tags%2F'],
])('%s is known in its long form, and survives the queue', (written, long) => {
  const modules = expectedOnBranch([call(`${written}v1.0.0`)], [call(`${written}v1.1.0`)]);
  const stored = JSON.stringify(encodeStoredJob({ ...ORDER.job, modules }));
  expect(stored).not.toContain('hunter2');
  const expected = storedJob.parse(JSON.parse(stored)).modules ?? [];
  expect(doubtModules(expected, [entry('m', `${long}v1.1.0`)])).toBeNull();
  expect(doubtModules(expected, [entry('m', `${long}v1.0.0`)])).toMatch(/chose v1\.0\.0 .* not v1\.1\.0/);
  expect(doubtModules(expected, [entry('m', `${long}hunter2`)])).toContain('chose another release');
});

test("a unit's source in a registry", () => {
  const source = (version: string) => call('acme/net/aws', version, { name: 'source', variant: version });
  const expected = expectedOnBranch([source('1.0.0')], [source('1.1.0')]);
  expect(doubtModules(expected, [])).toBeNull();
  expect(doubtUnitSource(expected, 'tfr:///acme/net/aws//.?version=1.1.0')).toBeNull();
  expect(doubtUnitSource(expected, 'tfr:///acme/net/aws?version=1.0.0')).toContain('Terragrunt chose 1.0.0');
  expect(doubtUnitSource(expected, '../vendored')).toContain('no release');
});

test("a remote run's log counts where it names the download", () => {
  const log = (version: string) =>
    `- app in app\nDownloading ${NET} ${version} for app.m...\n- app.m in .terraform/modules/app.m\n`;
  expect(doubtLoggedModules(RANGE, log('5.1.0'))).toBeNull();
  expect(doubtLoggedModules(RANGE, log('4.9.0'))).toContain('chose 4.9.0');
  expect(doubtLoggedModules(RANGE, 'Terraform v1.15.5\n')).toBeNull();
});

test("a module that moves for a provider's sake is under test too", async () => {
  const releases = { '1.0.0': { 'main.tf': requires('< 3.80') }, '1.1.0': { 'main.tf': requires('>= 3.0') } };
  const providers = { azurerm: ['3.71.0', '3.117.1'] };
  const registry = await startRegistry({ providers, modules: { 'acme/net/x': releases } });
  onTestFinished(registry.close);
  const files = { 'main.tf': root('3.71.0', calls('m', 'acme/net/x', 'version = "1.0.0"')) };
  const { proposals, context } = await upgradeOf(registry, files);
  expect(planJobs({ ...context, proposal: proposals[0] })).toMatchObject([
    { upgrades: [{ to: '3.117.1' }], modules: [{ call: 'm', name: 'acme/net/x', lowest: '1.1.0', moves: true }] },
  ]);
});
