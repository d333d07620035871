// Each test names the values that let something through. Every other published value must not.
import { afterAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { graphqlEnum, restEnum, webhookEnum } from '../fakes/github/enums.ts';
import { startFakeGitHub } from '../fakes/github/index.ts';
import { fillReply, operationNamed } from '../fakes/github/openapi.ts';
import { ReviewRecords } from '../fakes/github/routes/reviews.ts';
import { appClient } from '../support/app.ts';
import { addRun, openPull } from '../support/runners.ts';

vi.mock('node:timers/promises', () => ({ setTimeout: async () => {} }));

const github = await startFakeGitHub();
const repo = github.addRepository('acme/infra', { 'main.tf': '' });
const host = (await appClient(github).open(github.install(repo), repo.fullName))!;
const { head, pull } = openPull(repo, 'tfsunset/a', { 'main.tf': '# new' });
afterAll(() => github.close());
beforeEach(() => {
  github.fault = null;
  repo.records = new ReviewRecords();
  repo.collaborators.maintainer = 'write';
  repo.reopen(pull);
  pull.pull!.mergeableState = 'clean';
});

const CI = '.github/workflows/ci.yml';
const PASSES = ['success', 'neutral', 'skipped'];
const union = (...lists: string[][]) => [...new Set(lists.flat())];
const obstacle = (due: string[] = []) => host.merges.obstacle(pull.number, head, due);
const run = (fields: object) => addRun(repo, head, [], { path: CI, event: 'pull_request', ...fields });
const review = (state: string) =>
  repo.records.reviews.push({ number: pull.number, user: { login: 'maintainer' }, state, commit_id: head });

/** For what the fake cannot bring about. `asPublished` is off for a value that REST sends, and its schema lacks. */
function answer(id: string, own: object, { asPublished = true } = {}) {
  const { body, violation } = fillReply(operationNamed(id), 200, own);
  if (asPublished) expect(violation).toBeNull();
  github.fault = ({ operation }) => (operation === id ? { status: 200, body } : undefined);
}

describe('a check run', () => {
  const conclusions = union(restEnum('check-run', 'conclusion'), graphqlEnum('CheckConclusionState'));
  function check(fields: object) {
    const check_runs = [{ id: 1, name: 'test', app: { slug: github.app.slug }, status: 'completed', ...fields }];
    answer('checks/list-for-ref', { total_count: 1, check_runs }, { asPublished: false });
  }

  test.each(union(restEnum('check-run', 'status'), graphqlEnum('CheckStatusState')))('that is %s', async (status) => {
    check({ status, conclusion: 'success' });
    expect(await obstacle()).toEqual(status === 'completed' ? null : { kind: 'pending', check: 'test' });
  });

  test.each([...conclusions, null])('that ended as %s', async (conclusion) => {
    check({ conclusion });
    expect(await obstacle()).toEqual(PASSES.includes(conclusion!) ? null : { kind: 'not-passed', check: 'test' });
  });

  test.each(conclusions)('of ours that is %s gives a merge group only a verdict that we gave', async (conclusion) => {
    check({ conclusion });
    const isVerdict = [...PASSES, 'failure', 'action_required'].includes(conclusion);
    expect(await host.reviews.checkConclusion(head, 'test')).toBe(isVerdict ? conclusion : null);
  });
});

describe('a workflow run', () => {
  const statuses = union(webhookEnum('workflow_run', 'workflow_run', 'status'), graphqlEnum('CheckStatusState'));
  const conclusions = union(
    webhookEnum('workflow_run', 'workflow_run', 'conclusion'),
    graphqlEnum('CheckConclusionState'),
  );
  const unless = (passes: boolean, kind: string) => (passes ? null : { kind, check: CI });

  test.each([...statuses, null])('that is %s, also when a later one has passed', async (status) => {
    await run({ status, conclusion: 'success' });
    expect(await obstacle([CI])).toEqual(unless(status === 'completed', 'pending'));
    await run({ conclusion: 'success' });
    expect(await obstacle([CI])).toEqual(unless(status === 'completed', 'pending'));
  });

  test.each([...conclusions, null])('that ended as %s', async (conclusion) => {
    await run({ conclusion });
    expect(await obstacle([CI])).toEqual(unless(PASSES.includes(conclusion!), 'not-passed'));
  });

  test.each(conclusions)('that ended as %s after one that never started', async (conclusion) => {
    await run({ conclusion: 'action_required' });
    await run({ conclusion });
    expect(await obstacle([CI])).toEqual(unless(['success', 'neutral'].includes(conclusion), 'not-passed'));
  });

  test.each([
    ['a push', { event: 'push' }],
    ["a fork's pull request", { head_repository: { id: 1 } }],
  ])("for %s neither stands in for the pull request's own, nor replaces it", async (_, fields) => {
    await run({ conclusion: 'success', ...fields });
    expect(await obstacle([CI])).toEqual({ kind: 'not-run', check: CI });
    await run({ conclusion: 'startup_failure' });
    await run({ conclusion: 'success', ...fields });
    expect(await obstacle([CI])).toEqual({ kind: 'not-passed', check: CI });
  });
});

test.each(restEnum('workflow', 'state'))('a due workflow that is %s, and has not run', async (state) => {
  repo.records.workflows.push({ path: CI, state });
  const isOff = ['disabled_manually', 'disabled_inactivity', 'disabled_fork'].includes(state);
  expect(await obstacle([CI])).toEqual(isOff ? null : { kind: 'not-run', check: CI });
});

test.each(union(webhookEnum('status', 'state'), graphqlEnum('StatusState')))(
  'a combined status of %s',
  async (state) => {
    answer('repos/get-combined-status-for-ref', { state, total_count: 1 });
    const kind = state === 'pending' ? 'pending' : 'not-passed';
    expect(await obstacle()).toEqual(state === 'success' ? null : { kind, check: 'commit statuses' });
  },
);

test.each(graphqlEnum('MergeStateStatus'))('a mergeable_state of %s', async (state) => {
  pull.pull!.mergeableState = state;
  const kind = { behind: 'behind', blocked: 'blocked', dirty: 'conflict', draft: 'draft' }[state] ?? 'undecided';
  expect(await obstacle()).toEqual(['clean', 'has_hooks'].includes(state) ? null : { kind });
});

test('a mergeable_state that GitHub is still working out is asked for again', async () => {
  const states = ['unknown', 'unknown', 'clean'];
  github.fault = ({ operation }) => {
    if (operation === 'pulls/get') pull.pull!.mergeableState = states.shift();
    return undefined;
  };
  expect([await obstacle(), states]).toEqual([null, []]);
});

describe.each(graphqlEnum('PullRequestReviewState').map((state) => state.toUpperCase()))(
  'a review that is %s',
  (state) => {
    test.each([null, 'APPROVED', 'CHANGES_REQUESTED'])('after %s', async (earlier) => {
      if (earlier) review(earlier);
      review(state);
      const standing = ['COMMENTED', 'PENDING'].includes(state) ? earlier : state;
      expect(await host.reviews.approvers(pull.number, head)).toEqual(standing === 'APPROVED' ? ['maintainer'] : []);
      expect(await obstacle()).toEqual(standing === 'CHANGES_REQUESTED' ? { kind: 'changes-requested' } : null);
    });
  },
);

// REST gives a collaborator's role as one of these base roles.
test.each(graphqlEnum('DefaultRepositoryPermissionField'))(
  'the approval and the tick of someone with %s',
  async (level) => {
    repo.collaborators.maintainer = level as any;
    review('APPROVED');
    repo.edit(pull, '', 'maintainer');
    const counts = ['write', 'admin'].includes(level);
    expect(await host.reviews.approvers(pull.number, head)).toEqual(counts ? ['maintainer'] : []);
    expect(await host.issues.editorCanWrite(pull.number)).toBe(counts);
    repo.edit(pull, '', 'maintainer[bot]');
    expect(await host.issues.editorCanWrite(pull.number)).toBe(false);
  },
);

test.each(restEnum('pull-request', 'state'))('an issue or pull request that is %s', async (state) => {
  pull.state = state as any;
  const closedAt = state === 'open' ? null : expect.any(String);
  expect([await host.issues.get(pull.number), await host.pulls.get(pull.number)]).toMatchObject([
    { closedAt },
    { closedAt },
  ]);
  expect(await obstacle()).toEqual(state === 'open' ? null : { kind: 'changed' });
});

describe('a comparison', () => {
  async function changed(files: object[]) {
    answer('repos/compare-commits', { merge_base_commit: { sha: head }, files });
    const found = (await host.reviews.diverge('main', head)).files;
    return found && Object.fromEntries(found);
  }

  test.each(restEnum('diff-entry', 'status'))('with a file that is %s', async (status) => {
    const former = ['renamed', 'copied'].includes(status) && { previous_filename: 'old.tf' };
    const expected = { removed: { 'a.tf': null }, renamed: { 'a.tf': 'blob', 'old.tf': null } }[status];
    expect(await changed([{ filename: 'a.tf', sha: 'blob', status, ...former }])).toEqual(
      expected ?? { 'a.tf': 'blob' },
    );
  });

  test('keeps a new file that has the former name of another', async () => {
    const renamed = { filename: 'b.tf', previous_filename: 'a.tf', sha: 'old', status: 'renamed' };
    const added = { filename: 'a.tf', sha: 'new', status: 'added' };
    expect(await changed([added, renamed])).toEqual({ 'a.tf': 'new', 'b.tf': 'old' });
  });

  test('is not known with 300 files, or with a file whose blob GitHub leaves out', async () => {
    const renames = (length: number) =>
      Array.from({ length }, (_, n) => ({
        filename: `b${n}`,
        previous_filename: `a${n}`,
        sha: 'x',
        status: 'renamed',
      }));
    expect(Object.keys((await changed(renames(299)))!)).toHaveLength(598);
    expect(await changed(renames(300))).toBeNull();
    expect(await changed([{ filename: 'a.tf', sha: null, status: 'modified' }])).toBeNull();
  });
});
