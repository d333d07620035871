// Evidence and new findings for a pull request that someone else opened, or took over from us.

import type { Config } from '../../config/settings.ts';
import { type CheckRun, GitHubError, type PullRequest } from '../../github/types.ts';
import { planKey } from '../../plan/keys.ts';
import type { Commits, PlanRunners } from '../../plan/runner.ts';
import { compareFindings, type Finding } from '../../scan/finding.ts';
import { findNew } from '../../scan/new-findings.ts';
import type { Scan } from '../../scan/root.ts';
import { once, sortedUnique, uniqueBy } from '../../util/collections.ts';
import { BODY_LIMIT, code, fitLines, oneLine, sentence, withinBytes } from '../../util/markdown.ts';
import { type Problem, problemOf } from '../../util/problem.ts';
import { clip, count, nameList } from '../../util/words.ts';
import { type AssignedTask, assignRunner, byRunner, collectEvidence, skippingRunner } from '../runners/tasks.ts';
import { evidenceText, planCheck, type Shown, type SkipReason, skippedCheck } from '../text/checks.ts';
import {
  type BranchPorts,
  type BranchRequest,
  type BranchSides,
  branchJobs,
  type ConfiguredRequest,
  changesTerraform,
  problemsOfChangedRoots,
  trustedConfig,
  unplannedOnBranch,
  type VersionMove,
  versionMoves,
  withSides,
} from './branch-changes.ts';
import { isTrusted } from './trust.ts';

const COMMENT_MARKER = '<!-- tfsunset:evidence -->';
const NO_LONGER_AN_UPGRADE = 'This pull request no longer moves a version, so tfsunset does not plan it.';

/** GitHub takes no more in one request. */
const MAX_ANNOTATIONS = 50;

function upgradeLead(moves: readonly VersionMove[], base: string, head: string): string {
  const names = moves.map(({ name, from, to }) => (from && to ? `${name} ${from} → ${to}` : name));
  return `Commit ${head.slice(0, 7)} moves ${nameList(sortedUnique(names), code, 10)}. It is compared with ${base.slice(0, 7)}, so the evidence covers all that this pull request changes in its roots.`;
}

export function findingsCheck(findings: readonly Finding[]): CheckRun {
  const lines = findings.map(
    ({ severity, file, line, message }) => `- **${severity}** ${code(`${file}:${line}`)}: ${sentence(message)}`,
  );
  const marked = findings.length > MAX_ANNOTATIONS ? ` The first ${MAX_ANNOTATIONS} are marked in the files.` : '';
  const lead = `The base does not have these findings.${marked} To accept one, add it to \`ignore\` in the default branch's config.`;
  const cutNote = (cut: number): string => `- And ${count(cut, 'more finding')}.`;
  return {
    name: 'tfsunset/findings',
    conclusion: findings.some(({ severity }) => severity === 'broken') ? 'failure' : 'neutral',
    title: count(findings.length, 'new finding'),
    summary: withinBytes(
      BODY_LIMIT - 10,
      (budget) => `${lead}\n\n${fitLines(lines, budget - lead.length, cutNote).join('\n')}`,
    ),
    annotations: findings.slice(0, MAX_ANNOTATIONS).map(({ file, line, severity, advisory, message }) => ({
      file,
      line,
      level: severity === 'broken' ? 'failure' : 'warning',
      title: clip(oneLine(`${severity}: ${advisory}`), 200),
      message: clip(oneLine(message), 4000),
    })),
  };
}

/** What `after` has and `before` does not, the most severe first, and each place once. */
function newFindings(before: Scan, after: Scan): Finding[] {
  const known = new Map([...before.roots, ...before.modules].map(({ dir, findings }) => [dir, findings]));
  const added = [...after.roots, ...after.modules].flatMap(({ dir, findings }) =>
    findNew(known.get(dir) ?? [], findings, ({ advisory, subject }) => `${advisory} ${subject}`),
  );
  const shown = added.filter(({ quiet, severity }) => !quiet && severity !== 'info');
  return uniqueBy(shown.sort(compareFindings), ({ advisory, file, line }) => `${advisory} ${file}:${line}`);
}

export interface ReviewPorts extends BranchPorts {
  runners(commits: Commits): Promise<PlanRunners>;
  /** Whether the default branch had roots when it was last scanned. */
  readonly hasRoots: boolean;
}

/** Null when the config wants no plans for it. */
async function gather(
  pull: PullRequest,
  sides: BranchSides,
  request: ConfiguredRequest,
  ports: ReviewPorts,
): Promise<Shown | null> {
  const commits = { base: sides.base.checkout.commit, head: pull.head };
  const { jobs, lone } = await branchJobs(sides, request);
  const runners = await ports.runners(commits);
  if (jobs.every((job) => job.runner === 'none')) return null;
  const trusted = once(() => isTrusted(pull, sides, ports.host));
  const tasks: AssignedTask[] = [];
  for (const job of jobs) {
    const assignment = assignRunner(job, runners);
    let runner = pull.branch === null ? skippingRunner({ kind: 'fork' }) : assignment.runner;
    if (runner.grant && !runner.grant(job.dir)?.trustWriters && !(await trusted()))
      runner = skippingRunner({ kind: 'unapproved' });
    const key = planKey(job, commits, runner.cacheKeyInputs(job.dir));
    tasks.push({ ...assignment, key, job, runner, commits, reviewedHead: pull.head });
  }
  const { plans, pending, missing } = await collectEvidence(tasks);
  for (const [runner, own] of byRunner(pending)) await runner.start?.(own, pull.head);
  // No module is fetched for a fork.
  const unplanned = pull.branch === null ? [] : await unplannedOnBranch(sides);
  // The two plans come from two commits, which the lead names.
  return { plans: [...plans, ...lone], pending: pending.length > 0, missing, unplanned, base: undefined };
}

/** Gives the problem of a broken config, which pauses this too. */
export async function reviewPullRequest(
  pull: PullRequest,
  request: BranchRequest,
  ports: ReviewPorts,
): Promise<Problem | null> {
  const { reviews } = ports.host;
  const { number, head } = pull;
  const retract = (): Promise<void> =>
    reviews.showComment(number, COMMENT_MARKER, NO_LONGER_AN_UPGRADE, { onlyIfThere: true });
  const { mergeBase, files } = await reviews.diverge(pull.base, head);
  const isUnrelated = files !== null && !changesTerraform(files);
  if (isUnrelated && !ports.hasRoots) return retract().then(() => null);

  let config: Config;
  try {
    config = await trustedConfig(ports);
  } catch (error) {
    if (error instanceof GitHubError) throw error;
    return problemOf(error);
  }
  if (config.mode === 'off') return null;
  // As a required check, it would otherwise hold up every pull request that is no upgrade.
  const skip = async (why: SkipReason): Promise<void> => {
    // A check belongs to a commit, so one that aims elsewhere must not cover the verdict for the default branch.
    if (config.mode !== 'report' && pull.base === ports.host.repository.defaultBranch)
      await reviews.showCheck(head, skippedCheck(why));
    if (why === 'no-upgrade') await retract();
  };
  if (isUnrelated) return skip('no-upgrade').then(() => null);
  const configured = { ...request, config };
  // A fork must not choose what is fetched with our credentials.
  const modules = pull.branch === null ? undefined : ports.modules;
  await withSides({ base: mergeBase, head }, configured, { ...ports, modules }, async (sides) => {
    const findings = newFindings(sides.base.scan, sides.head.scan);
    if (findings.length > 0) await reviews.showCheck(head, findingsCheck(findings));
    const moves = versionMoves(sides);
    if (moves.length === 0) return skip((await problemsOfChangedRoots(sides)).length > 0 ? 'unreadable' : 'no-upgrade');
    const shown = config.mode === 'report' ? null : await gather(pull, sides, configured, ports);
    if (!shown) return skip('no-runner');
    const lead = upgradeLead(moves, mergeBase, head);
    await reviews.showCheck(head, planCheck(shown, lead));
    await reviews.showComment(number, COMMENT_MARKER, evidenceText(shown, lead));
  });
  return null;
}
