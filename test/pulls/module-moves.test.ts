// Which module calls someone else's branch is taken to move.

import { expect, test } from 'vitest';
import { unplanned } from '../../src/plan/result.ts';
import { unplannedOnBranch, versionMoves } from '../../src/pulls/review/branch-changes.ts';
import { planCheck } from '../../src/pulls/text/checks.ts';
import { tempDir } from '../support/files.ts';
import { calls } from '../support/hcl.ts';
import { scanOf } from '../support/scan.ts';

async function side(versions: Record<string, string>, modules?: any) {
  const blocks = Object.entries(versions).map(([name, version]) => calls(name, 'acme/net/x', `version = "${version}"`));
  const { request, ...scan } = await scanOf({ 'main.tf': `provider "terraform" {}\n${blocks.join('')}` }, { modules });
  return { scan, repoFiles: request.repoFiles };
}

test.each<[string, Record<string, string>, string[]]>([
  ['adds a call', { c: '3.0.0', a: '1.0.0', b: '2.0.0' }, []],
  ['removes a call', { b: '2.0.0' }, []],
  ['reorders them', { b: '2.0.0', a: '1.0.0' }, []],
  ['renames one', { b: '2.0.0', c: '1.0.0' }, []],
  ['moves one', { b: '2.1.0', a: '1.0.0' }, ['2.0.0 2.1.0']],
  ['moves and renames one', { c: '1.1.0', b: '2.0.0' }, ['1.0.0 1.1.0']],
])('a branch that %s', async (_, head, expected) => {
  const sides = { base: await side({ a: '1.0.0', b: '2.0.0' }), head: await side(head) };
  expect(versionMoves(sides as any).map(({ from, to }) => `${from} ${to}`)).toEqual(expected);
});

test('the check on a branch lists what no plan shows, and is then no success', async () => {
  const guarded = 'resource "terraform_data" "a" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n';
  const releases = { '1.0.0': guarded, '1.0.1': guarded, '1.1.0': guarded.replace('true', 'false') };
  const modules = {
    versions: async () => Object.keys(releases),
    fetch: async (_: string, at: '1.0.0') => ({ packageRoot: tempDir({ 'main.tf': releases[at] }), subdir: '.' }),
  };
  const same = {
    ...unplanned({ dir: '.', target: { name: null } } as any, ''),
    verdict: 'same',
    evidence: 'plan',
  } as const;
  const checkFor = async (version: string) => {
    const sides = { base: await side({ a: '1.0.0' }, modules), head: await side({ a: version }, modules) };
    return planCheck({
      plans: [same],
      pending: false,
      base: undefined,
      unplanned: await unplannedOnBranch(sides as any),
    });
  };
  expect(await checkFor('1.0.1')).toMatchObject({ conclusion: 'success', title: 'Plan: same' });
  expect(await checkFor('1.1.0')).toMatchObject({
    conclusion: 'neutral',
    title: 'Plan: same, with 1 point that no plan shows',
    summary: expect.stringContaining('- `module.a.terraform_data.a`: `lifecycle.prevent_destroy` is removed.'),
  });
});
