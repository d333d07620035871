import type { CheckRun } from '../../github/types.ts';
import { isDestructive, type PlanResult } from '../../plan/result.ts';
import { renderEvidence } from '../../plan/text/evidence.ts';
import { renderVerdict, VERDICT_NAMES, worstFirst } from '../../plan/text/verdict.ts';
import { BODY_LIMIT, code, fitLines, withinBytes } from '../../util/markdown.ts';
import { count, nameList } from '../../util/words.ts';
import { UNPLANNED_HEADING } from './unplanned.ts';

export interface Shown {
  readonly plans: readonly PlanResult[];
  readonly pending: boolean;
  readonly base: string | undefined;
  /** A root that is set up for plans got none. */
  readonly missing?: boolean;
  /** Lines on what no plan shows, for a pull request whose body we do not write. */
  readonly unplanned?: readonly string[];
}

export const PLAN_CHECK = 'tfsunset/plan';
/** Leaves room for a comment's marker, and for the slightly lower limit of a check. */
const BUDGET = BODY_LIMIT - 200;

/** The verdict and the evidence under `lead`. While plans are to come it stays the same, so it is written once. */
export function evidenceText({ plans, pending, base, unplanned = [] }: Shown, lead = ''): string {
  // A character takes up to three bytes, and the evidence needs room too.
  const lines = fitLines(unplanned, BUDGET / 6, (cut) => `- And ${cut} more.`).join('\n');
  const top = [lead, renderVerdict(pending ? [] : plans, { pending }), lines && UNPLANNED_HEADING + lines]
    .filter(Boolean)
    .join('\n\n');
  if (pending) return top;
  return withinBytes(BUDGET, (budget) =>
    `${top}\n\n${renderEvidence(plans, { base, budget: budget - top.length })}`.trimEnd(),
  );
}

function checkConclusion({ plans, missing, unplanned = [] }: Shown): CheckRun['conclusion'] {
  const harms = ({ verdict, changes }: PlanResult): boolean =>
    verdict === 'differs' || verdict === 'failed' || changes.some(isDestructive);
  if (plans.some(harms)) return 'failure';
  if (missing) return 'action_required';
  const same = plans.length > 0 && plans.every(({ verdict, evidence }) => verdict === 'same' && evidence === 'plan');
  return same && unplanned.length === 0 ? 'success' : 'neutral';
}

export function planCheck(shown: Shown, lead = ''): CheckRun {
  const { plans, pending, unplanned = [] } = shown;
  const summary = evidenceText(shown, lead);
  if (pending) return { name: PLAN_CHECK, conclusion: null, title: 'Plan: pending', summary };
  const verdict = worstFirst(plans)[0]?.verdict ?? 'not-run';
  const alike = plans.filter((plan) => plan.verdict === verdict).length;
  const share = plans.length > 1 ? ` in ${alike} of ${count(plans.length, 'comparison')}` : '';
  const beyond = unplanned.length > 0 ? `, with ${count(unplanned.length, 'point')} that no plan shows` : '';
  return {
    name: PLAN_CHECK,
    conclusion: checkConclusion(shown),
    title: `Plan: ${VERDICT_NAMES[verdict]}${share}${beyond}`,
    summary,
  };
}

export function automergeNote(obstacle: string | null): string {
  return obstacle === null
    ? 'tfsunset merges this once every other check has passed and no review or rule holds it back.'
    : `This is not merged automatically, since ${obstacle}.`;
}

export function updateRefusedCheck(notice: string): CheckRun {
  return { name: PLAN_CHECK, conclusion: 'action_required', title: 'The branch could not be updated', summary: notice };
}

const SKIPPED = {
  'no-upgrade': 'This moves no provider, module or engine in a root, so tfsunset does not plan it.',
  unreadable: 'A root that this changes could not be read, so it is untested. `tfsunset scan` shows the fault.',
  'no-runner': 'The config sets `plan.runner: none` for these roots, so this upgrade is untested.',
};

export type SkipReason = keyof typeof SKIPPED;

export function skippedCheck(why: SkipReason): CheckRun {
  return { name: PLAN_CHECK, conclusion: 'skipped', title: 'Not planned', summary: SKIPPED[why] };
}

/** For the commit that a merge queue would merge. `changed` are the roots whose plans no longer hold there. */
export function mergeGroupCheck(
  number: number,
  conclusion: CheckRun['conclusion'],
  changed: readonly string[],
): CheckRun {
  if (changed.length > 0) {
    const summary = `The base, or a pull request ahead in the queue, has changed ${nameList(changed, code, 10)} since the plans of #${number} were made. Update its branch, and queue it again.`;
    return { name: PLAN_CHECK, conclusion: 'action_required', title: 'The plans are out of date', summary };
  }
  if (conclusion === null) {
    const summary = `#${number} has no finished plan check. Queue it again once it has.`;
    return { name: PLAN_CHECK, conclusion: 'action_required', title: 'The plans are not made', summary };
  }
  const summary = `Nothing that the plans of #${number} read has changed, so its check holds here too.`;
  return { name: PLAN_CHECK, conclusion, title: `As on #${number}`, summary };
}
