import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { upgradedRequest } from '../../../src/plan/job.ts';
import { planJobs } from '../../../src/plan/jobs.ts';
import { openLocalPlanner } from '../../../src/plan/local/index.io.ts';
import { startGitHost } from '../../fakes/registry/git-host.ts';
import { startRegistry } from '../../fakes/registry.ts';
import { TERRAGRUNT } from '../../support/estate.ts';
import { type Files, tempDir } from '../../support/files.ts';
import { calls } from '../../support/hcl.ts';
import { describeLab, labEnv } from '../../support/lab.ts';
import { upgradeOf } from '../../support/upgrade.ts';

const CODE = { 'main.tf': 'output "a" {\n  value = 1\n}\n' };
const hook = (command: string, script: string) =>
  `before_hook "undo" {\n  commands = ["${command}"]\n  execute = ["sh", "-c", ${JSON.stringify(script)}]\n}\n`;

/** Proposes the one module update that these files have, and plans its upgraded side. */
async function planUpdate(files: Files, engine: 'terraform' | 'tofu' = 'terraform') {
  const registry = await startRegistry({ modules: { 'acme/net/x': { '1.0.0': CODE, '2.0.0': CODE, '2.1.0': CODE } } });
  onTestFinished(registry.close);
  const overrides = { updates: ['modules'], minimumReleaseAge: '0d' } as const;
  const today = new Date().toISOString().slice(0, 10);
  const { proposals, context } = await upgradeOf(registry, files, { engine, major: true, today, overrides });
  const [job] = planJobs({ ...context, proposal: proposals[0] });
  const lab = labEnv({ registry });
  const env = { ...lab, TF_DATA_DIR: 'elsewhere', PATH: [lab.PATH, join(TERRAGRUNT.dir, 'bin')].join(delimiter) };
  const planner = openLocalPlanner({ env, cacheDir: tempDir(), isolation: { kind: 'caller' } });
  return planner.plan(upgradedRequest(job, context.repoFiles));
}

const refused = (reason: RegExp) => ({ status: 'refused', reason: expect.stringMatching(reason) });

describeLab('the module release under test', () => {
  test('is found for a range in a local module', async () => {
    const files = {
      'main.tf': `terraform {\n  backend "local" {}\n}\n${calls('app', './app')}`,
      'app/main.tf': calls('m', 'acme/net/x', 'version = "~> 1.0"'),
    };
    expect(await planUpdate(files, 'tofu')).toMatchObject({ status: 'planned' });
  });

  test('is missed when a hook installs the old one between init and plan', async () => {
    const files = {
      'terragrunt.hcl': `terraform {\n${hook('plan', 'sed -i s/2.1.0/1.0.0/ main.tf && terraform init')}}\n`,
      'main.tf': calls('m', 'acme/net/x', 'version = "1.0.0"'),
    };
    expect(await planUpdate(files)).toMatchObject(refused(/^`init` chose 1\.0\.0 of `acme\/net\/x`.* not 2\.1\.0/));
  });

  test("is found in a unit's source, unless a hook puts the old ref back", async () => {
    const host = await startGitHost();
    onTestFinished(host.close);
    host.commit('net', CODE);
    for (const tag of ['v1.0.0', 'v1.1.0']) host.git('net', 'tag', tag);
    const unit = (more: string) => ({
      'terragrunt.hcl': `terraform {\n  source = "git::${host.url}/net//.?ref=v1.0.0"\n${more}}\n`,
    });
    const undo = hook('init', 'sed -i /source/s/v1.1/v1.0/ "${get_terragrunt_dir()}/terragrunt.hcl"');
    expect(await Promise.all([planUpdate(unit('')), planUpdate(unit(undo))])).toMatchObject([
      { status: 'planned' },
      refused(/^Terragrunt chose v1\.0\.0 .* not v1\.1\.0/),
    ]);
  });
});
