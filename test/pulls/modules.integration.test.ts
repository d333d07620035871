// What the App does with module updates, and with the updates that the config does not ask for.

import { expect, test } from 'vitest';
import { after, CONFIG, FRIDAY, healthyRoot, MONDAY, markerIn, startWorld, tickBox } from '../support/app.ts';
import { tempDir } from '../support/files.ts';
import { calls, provider, requires } from '../support/hcl.ts';
import { checkOn, EAGER, openPull } from '../support/runners.ts';

const releases = (...versions: string[]) =>
  Object.fromEntries(versions.map((version) => [version, { 'main.tf': `# ${version}\n` }]));
const call = (version: string) => calls('net', 'acme/net/x', `version = "${version}"`);
const app = (dir: string, version = '1.0.0') => ({ ...healthyRoot(dir, '3.6.0'), [`${dir}/net.tf`]: call(version) });
const NO_PLANS = 'plan: { runner: none }\n';
const MODULES = `${NO_PLANS}updates: [providers, modules]\n`;
const open = (repo) =>
  repo.pulls.filter(({ state }) => state === 'open').map(({ title }) => title.replace('chore(deps): Upgrade ', ''));

async function start(files: Record<string, string>, random = ['3.6.0']) {
  const modules = { 'acme/net/x': releases('1.0.0', '1.2.0', '2.0.0') };
  const world = await startWorld({ modules, providers: { random } });
  return { ...world, modules, repo: world.install(files) };
}

test('with no config, each update is only offered, and its box opens it for as long as it is open', async () => {
  const { repo, pass } = await start({ ...app('a'), [CONFIG]: `${NO_PLANS}dashboard: true` }, ['3.6.0', '4.0.0']);
  await pass(repo, { now: MONDAY });
  expect(repo.pulls).toEqual([]);
  expect(repo.issues[0]?.body.match(/(?<=- \[ \] ).*(?= <!--)/g)).toEqual([
    'module acme/net/x to 1.2.0 in `a`.',
    'module acme/net/x to 2.0.0, a major, in `a`.',
    'random to 4.0.0, a major, in `a`.',
  ]);

  tickBox(repo, 'to 2.0.0');
  await pass(repo);
  expect(open(repo)).toEqual(['module acme/net/x to 2.0.0 in a (major)']);
  tickBox(repo, 'to 1.2.0');
  tickBox(repo, 'random');
  await pass(repo);
  expect(open(repo)).toHaveLength(3);
  expect((await pass(repo, { now: MONDAY })).writes).toEqual([]);

  repo.close(repo.pulls[0]!);
  const { waiting } = await pass(repo, { now: MONDAY });
  expect([open(repo).length, waiting]).toMatchObject([
    2,
    [{ kind: 'module', from: '1.0.0', to: '2.0.0', reason: 'majors' }],
  ]);
});

test('a scheduled one waits for its window and for upgradeAfter, follows new releases, and stays closed', async () => {
  const { repo, pass, modules } = await start({ ...app('a'), ...app('b'), [CONFIG]: MODULES });
  repo.commit({ 'b/net.tf': call('= 1.0.0') }, { date: FRIDAY });
  expect((await pass(repo)).waiting.filter(({ to }) => to === '1.2.0')).toMatchObject([
    { reason: 'schedule' },
    { reason: 'schedule' },
  ]);
  expect((await pass(repo, { now: MONDAY })).waiting).toContainEqual(
    expect.objectContaining({ dir: 'b', reason: 'upgradeAfter' }),
  );
  Object.assign(modules['acme/net/x'], releases('1.3.0'));
  await pass(repo, { now: after(MONDAY, { days: 3 }) });
  expect(repo.pulls.map(({ body }) => markerIn(body))).toMatchObject([{ roots: ['a'], to: { 'acme/net/x': '1.3.0' } }]);
  repo.close(repo.pulls[0]!);
  expect((await pass(repo, { now: after(MONDAY, { days: 7 }) })).waiting).toContainEqual(
    expect.objectContaining({ dir: 'a', reason: 'declined' }),
  );
});

test('an outage leaves its pull request as it is, and the same edit on the default branch closes it', async () => {
  const { repo, pass, registry } = await start({ ...app('a'), [CONFIG]: MODULES });
  await pass(repo, { now: MONDAY });
  registry.inject(/net\/x\/1\.2\.0$/, { status: 503, headers: { 'retry-after': '0' }, json: {} });
  expect(await pass(repo)).toMatchObject({ writes: [], incomplete: true, pulls: [{ action: 'held' }] });
  repo.commit({ 'a/net.tf': call('1.2.0') });
  await pass(repo);
  expect(open(repo)).toEqual([]);
});

test('an outage of what is only on offer holds up nothing, and is named', async () => {
  const { repo, pass, registry } = await start({ ...app('a'), [CONFIG]: NO_PLANS }, ['3.6.0', '3.7.0']);
  registry.inject(/net\/x\/(1\.2|2\.0)\.0/, { status: 503, headers: { 'retry-after': '0' }, json: {} });
  expect(await pass(repo, { now: MONDAY })).toMatchObject({
    problems: [],
    blocked: [{ name: 'acme/net/x', notice: true }],
  });
  expect(open(repo)).toEqual(['random to 3.7.0 in a']);
});

test.each([
  ['the release', /net\/x\/1\.2\.0/],
  ['the whole module', /net\/x/],
])('a tick is kept while %s is down, unless an outsider edits it', async (_, down) => {
  const { repo, pass, registry, machine } = await start({ ...app('a'), [CONFIG]: `${NO_PLANS}dashboard: true` });
  await pass(repo);
  let isDown = false;
  registry.inject(down, (reply) => (isDown ? { status: 503, headers: { 'retry-after': '600' } } : reply));
  const passInOutage = async () => {
    machine.cacheDir = tempDir();
    isDown = true;
    const result = await pass(repo);
    isDown = false;
    return result;
  };
  const ticks = () => repo.issues[0]!.body.match(/- \[x\] .*/g) ?? [];
  tickBox(repo, 'to 1.2.0');
  expect(await passInOutage()).toMatchObject({ incomplete: true, pulls: [] });
  expect(ticks()).toEqual([expect.stringMatching(/to 1\.2\.0 in `a`\. \*\*Kept until/)]);
  expect(await passInOutage()).toMatchObject({ incomplete: true, writes: [] });
  await pass(repo);
  expect([open(repo), ticks()]).toEqual([['module acme/net/x to 1.2.0 in a'], []]);

  const forged = (line: string) =>
    line.replace('[ ]', '[x]').replace(' <!--', ' **Kept until a host that is down answers again.**$&');
  repo.edit(repo.issues[0]!, repo.issues[0]!.body.replace(/- \[ \] .*2\.0\.0.*/, forged), 'outsider');
  expect(ticks()).toHaveLength(1);
  await passInOutage();
  expect(ticks()).toEqual([]);
});

test('a tick that is taken back during a pass in an outage is not put back', async () => {
  const { repo, pass, registry, machine } = await start({ ...app('a'), [CONFIG]: `${NO_PLANS}dashboard: true` });
  await pass(repo);
  const issue = repo.issues[0]!;
  tickBox(repo, 'to 1.2.0');
  machine.cacheDir = tempDir();
  registry.inject(/net\/x\/1\.2\.0/, () => {
    issue.body = issue.body.replace('[x]', '[ ]');
    return { status: 503, headers: { 'retry-after': '600' } };
  });
  await pass(repo);
  expect(issue.body).not.toContain('[x]');
});

test('production takes only the release that development has merged', async () => {
  const rules = 'rules: [{ paths: [dev], group: dev }, { paths: [prod], group: prod, after: dev }]';
  const { repo, pass, modules } = await start({ ...app('dev'), ...app('prod'), [CONFIG]: MODULES + rules });
  expect((await pass(repo, { now: MONDAY })).waiting).toContainEqual(
    expect.objectContaining({ dir: 'prod', reason: 'after' }),
  );
  repo.commit({ 'dev/net.tf': call('1.2.0') }, { date: MONDAY });
  Object.assign(modules['acme/net/x'], releases('1.3.0'));
  await pass(repo, { now: MONDAY });
  expect(open(repo)).toEqual(['module acme/net/x to 1.3.0 in dev', 'module acme/net/x to 1.2.0 in prod']);
});

test('a major that someone asked for lets no other release past its stage', async () => {
  const rules = 'dashboard: true\nrules: [{ paths: [dev], group: dev }, { paths: [prod], group: prod, after: dev }]';
  const { repo, pass } = await start({ ...app('dev'), ...app('prod'), [CONFIG]: MODULES + rules });
  await pass(repo, { now: MONDAY });
  tickBox(repo, 'a major, in `prod`');
  await pass(repo, { now: MONDAY });
  await pass(repo, { now: MONDAY });
  expect(open(repo)).toEqual(['module acme/net/x to 1.2.0 in dev', 'module acme/net/x to 2.0.0 in prod (major)']);
});

test('a root that calls a module at two majors can decline one update and keep the other', async () => {
  const second = { 'a/new.tf': calls('new', 'acme/net/x', 'version = "2.0.0"') };
  const { repo, pass, modules } = await start({ ...app('a'), ...second, [CONFIG]: MODULES });
  Object.assign(modules['acme/net/x'], releases('2.1.0'));
  await pass(repo, { now: MONDAY });
  repo.close(repo.pulls.find(({ title }) => title.includes('2.1.0'))!);
  await pass(repo, { now: MONDAY });
  expect([repo.pulls.length, open(repo)]).toEqual([2, ['module acme/net/x to 1.2.0 in a']]);
});

test('a group that someone asked for keeps its root on the lower major', async () => {
  const config = `${NO_PLANS}dashboard: true\nrules: [{ kinds: [modules], group: all, majors: never }]`;
  const { repo, pass, modules } = await start({ ...app('a'), ...app('b', '2.0.0'), [CONFIG]: config });
  Object.assign(modules['acme/net/x'], releases('2.1.0'));
  await pass(repo);
  for (const version of ['1.2.0', '2.1.0']) tickBox(repo, version);
  await pass(repo);
  await pass(repo);
  expect(repo.pulls.map(({ body }) => markerIn(body).roots)).toEqual([['a', 'b']]);
});

test("defers to Renovate's pull request for the same module and major", async () => {
  const { repo, pass } = await start({ ...app('a'), ...app('b'), [CONFIG]: MODULES });
  for (const [dir, to] of [
    ['a', '1.2.0'],
    ['b', '2.0.0'],
  ]) {
    openPull(repo, `renovate/net-${to}`, { [`${dir}/net.tf`]: call(to!) });
    repo.pulls.at(-1)!.title = `Update Terraform acme/net/x to v${to}`;
  }
  const { waiting, pulls } = await pass(repo, { now: MONDAY });
  expect(waiting).toContainEqual(expect.objectContaining({ dir: 'a', reason: 'otherBot' }));
  expect(pulls).toMatchObject([{ roots: ['b'] }]);
});

test('one that a person took over starves neither a later fix, nor a module that a root calls later', async () => {
  const pinning = (version: string) => ({ 'main.tf': requires(version) });
  const net: Record<string, Record<string, string>> = { '5.0.0': pinning('3.71.0'), '5.1.0': pinning('3.71.0') };
  const { install, pass } = await startWorld({
    modules: { 'acme/net/x': net, 'acme/db/x': releases('1.0.0', '1.1.0') },
  });
  const db = calls('db', 'acme/db/x', 'version = "1.0.0"');
  const repo = install({
    'a/main.tf': provider() + call('5.0.0'),
    ...healthyRoot('b'),
    'b/db.tf': db,
    [CONFIG]: `${NO_PLANS}${EAGER}updates: [modules]\ngroupBy: all`,
  });
  await pass(repo);
  repo.commit({ 'notes.md': '' }, { branch: repo.pulls[0]!.pull.head });
  net['5.2.0'] = pinning('3.116.0');
  repo.commit({ 'a/db.tf': db });
  await pass(repo);
  expect(repo.pulls.map(({ body }) => markerIn(body))).toMatchObject([
    { state: 'edited' },
    { roots: ['a'], to: { 'acme/net/x': '5.2.0', 'acme/db/x': '1.1.0' } },
  ]);
});

test('an update of a module or the engine whose body was replaced is still known: open, taken over or closed', async () => {
  const modules = { 'acme/net/x': releases('1.0.0', '1.2.0') };
  const engines = { terraform: ['1.5.7', '1.15.5'] };
  const { install, pass } = await startWorld({ modules, engines, providers: { random: ['3.6.0'] } });
  const config = `${NO_PLANS}${EAGER}dashboard: true\n`;
  const repo = install({ ...app('a'), '.terraform-version': '1.5.7\n', [CONFIG]: config });
  await pass(repo);
  for (const version of ['1.2.0', '1.15.5']) tickBox(repo, version);
  await pass(repo);
  const afterEach = async (act: (pull: (typeof repo.pulls)[number]) => unknown) => {
    for (const pull of repo.pulls) {
      repo.edit(pull, 'In my own words.', 'maintainer');
      act(pull);
    }
    await pass(repo);
    return repo.pulls.map(({ state }) => state);
  };
  expect(await afterEach(() => {})).toEqual(['open', 'open']);
  expect(repo.pulls.map(({ body }) => markerIn(body).requested)).toEqual([true, true]);
  repo.commit({ [CONFIG]: `${config}updates: [modules, engine]` });
  expect(await afterEach(({ pull }) => repo.commit({ 'a.md': '' }, { branch: pull.head }))).toEqual(['open', 'open']);
  expect(await afterEach((pull) => repo.close(pull))).toEqual(['closed', 'closed']);
});

test('one whose roots are regrouped says so as it closes', async () => {
  const { repo, pass } = await start({ ...app('a'), [CONFIG]: MODULES });
  await pass(repo, { now: MONDAY });
  repo.commit({ [CONFIG]: `${MODULES}groupBy: root` });
  await pass(repo);
  expect(repo.pulls).toMatchObject([
    { state: 'closed', body: expect.stringContaining('now belong to another pull request') },
    { state: 'open' },
  ]);
});

const STAGES = 'rules: [{ paths: [dev], group: dev }, { paths: [prod], group: prod, after: dev }]\n';

test('production does not merge by itself a release that development has taken back', async () => {
  const config = `${EAGER}updates: [modules]\nautomerge: same-plan\n${STAGES}`;
  const { repo, pass, runner } = await start({ ...app('dev', '1.2.0'), ...app('prod'), [CONFIG]: config });
  expect((await pass(repo)).pulls).toMatchObject([{ roots: ['prod'], automerge: true }]);
  const base = repo.commit({ ...app('dev'), [CONFIG]: config.replace('group: dev', 'group: dev, automerge: never') });
  await pass(repo);
  runner.finishAll(base);
  await pass(repo);
  expect(repo.resolve('main')).toBe(base);
  expect(checkOn(repo, repo.pulls[0]!.pull.head).output.summary).toContain('`dev` is not on this release');
});

test.each(['an outage', 'a broken lock'])('production does not pass development that %s hides', async (cause) => {
  const modules = { 'acme/net/x': { '1.0.0': { 'main.tf': requires('3.6.0', 'random') } } };
  const providers = { random: ['3.5.1', '3.6.0', '4.0.0'] };
  const { install, pass, registry, machine } = await startWorld({ modules, providers });
  const repo = install({
    'dev/main.tf': `terraform {\n  backend "local" {}\n}\n${call('1.0.0')}`,
    ...healthyRoot('prod'),
    [CONFIG]: `${NO_PLANS}${EAGER}${STAGES}majors: always`,
  });
  await pass(repo);
  expect(open(repo)).toEqual(['random to 3.6.0 in prod']);
  machine.cacheDir = tempDir();
  if (cause === 'an outage') registry.inject(/net\/x/, { status: 503, headers: { 'retry-after': '600' } });
  else repo.commit({ 'dev/.terraform.lock.hcl': '{{' });
  expect(await pass(repo)).toMatchObject({ writes: [], pulls: [{ action: 'held' }] });
  repo.close(repo.pulls[0]!);
  await pass(repo);
  expect(open(repo)).toEqual([]);
});
