import { expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.io.ts';
import { watchData } from '../../src/pulls/watched-data.ts';
import { DataStore } from '../../src/server/database/data.ts';
import { currentCatalog, refreshDaily } from '../../src/server/jobs/data.ts';
import { startTimers } from '../../src/server/jobs/timers.ts';
import { LATER_RELEASES, startDataMirror } from '../fakes/data-mirror.ts';
import { after, CONFIG, eventually, FRIDAY, healthyRoot } from '../support/app.ts';
import { log, startDaemon, stored } from '../support/daemon.ts';
import { scanOf } from '../support/scan.ts';

const using = (type: string, argument: string) => ({
  [CONFIG]: 'mode: report',
  'main.tf': `terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.900.0" }
  }
}
resource "${type}" "main" {
  ${argument}
}
`,
});

async function setUp() {
  const daemon = await startDaemon({}, { providers: { ...LATER_RELEASES, random: ['3.5.1'] } });
  const mirror = await startDataMirror();
  daemon.services.machine.env = { ...daemon.env, ...mirror.env };
  const warnings: string[] = [];
  const refreshOn = (days: number, services = daemon.services) => {
    daemon.github.now = () => after(FRIDAY, { days });
    return refreshDaily(services, { info() {}, warn: (line) => void warnings.push(line) });
  };
  return { ...daemon, mirror, warnings, refreshOn };
}

test('a moved date rescans only the repositories that use the product', async () => {
  const { install, start, drain, jobs, mirror, warnings, refreshOn, registry } = await setUp();
  install(using('aws_eks_cluster', 'version = "1.33"'), 'acme/cluster');
  install(using('aws_lambda_function', 'runtime = "java21"'), 'acme/function');
  install({ [CONFIG]: 'mode: report', 'main.tf': 'resource "helm_release" "main" {}\n' }, 'acme/unlocked');
  install({ ...healthyRoot('app'), [CONFIG]: 'mode: report' });
  await refreshOn(0);
  expect(await start()).toBe(4);
  const queued = () => jobs.map(([kind, { fullName }]) => `${kind} ${fullName}`);

  await refreshOn(1);
  expect([queued(), warnings]).toEqual([[], []]);

  mirror.dates['aws-eks-1.33'] = '2031-02-03';
  await refreshOn(2);
  expect(queued()).toEqual(['reconcile acme/cluster']);
  await drain();

  registry.offer({ ...LATER_RELEASES, helm: ['3.900.0', '3.901.0'] });
  mirror.replacement = '<html>';
  await refreshOn(3);
  expect([queued(), warnings]).toEqual([['reconcile acme/unlocked'], [expect.stringContaining('refresh aws-eol')]]);
}, 120_000);

test('time alone wakes a repository when an end of life comes within leadTime, and when it falls due', async () => {
  const { install, start, advanceTo, mirror, refreshOn } = await setUp();
  const config = 'mode: report\nleadTime: 5d\nschedule: "0 0 29 2 *"';
  const repo = install({ ...using('aws_eks_cluster', 'version = "1.33"'), [CONFIG]: config });
  mirror.dates['aws-eks-1.33'] = '2027-01-05';
  await refreshOn(0);
  await start();
  const on = async (day: string) => {
    const reconciles = await advanceTo(new Date(day));
    return [reconciles, (await stored.repositories.latest(repo.id))?.summary?.roots[0]?.findings[0]?.severity];
  };
  expect((await on('2026-12-30'))[0]).toBe(0);
  expect(await on('2026-12-31')).toEqual([1, 'expiring']);
  expect(await on('2027-01-04')).toEqual([0, 'expiring']);
  expect(await on('2027-01-05')).toEqual([1, 'unsupported']);
}, 120_000);

test('a well-known module whose code is not at hand is watched for the types inside it', async () => {
  const { roots } = await scanOf({ 'main.tf': 'module "eks" {\n  source = "terraform-aws-modules/eks/aws"\n}\n' });
  expect(watchData(roots, await loadCatalog()).types).toEqual(['aws_eks_cluster', 'aws_eks_node_group']);
});

test('one worker fetches, and all judge by its copy', async () => {
  const { services, mirror, refreshOn } = await setUp();
  const other = { ...services, database: { ...services.database, data: new DataStore((stored.data as any).query) } };
  const snapshots = () =>
    Promise.all([services, other].map(async (each) => (await currentCatalog(each)).imported.snapshot()));
  const [bundled] = await snapshots();
  await Promise.all([refreshOn(0), refreshOn(0, other)]);
  expect(mirror.requests.filter((path) => path.endsWith('.csv'))).toHaveLength(1);
  const [first, second] = await snapshots();
  expect(first).toEqual(second);
  expect(first).not.toEqual(bundled);

  mirror.requests.length = 0;
  await refreshOn(1, { ...services, operator: { ...services.operator, dataUpdates: false } });
  expect(mirror.requests).toEqual([]);
}, 120_000);

test('a start does not wait for the sources', async () => {
  const { services, mirror } = await setUp();
  let open = () => {};
  mirror.gate = new Promise((resolve) => {
    open = resolve;
  });
  const stop = await startTimers(services, async () => false, log);
  await stop();
  expect(await stored.data.read()).toEqual({});
  open();
  await eventually(async () => expect((await stored.data.read()).data?.checkedOn).toBe('2026-12-25'));
}, 120_000);
