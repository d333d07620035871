import { MARKER_OPENING } from '../../github/types.ts';
import { digest } from '../../util/digest.ts';
import type { Waiting } from '../summary.ts';

export const DASHBOARD_MARKER = `${MARKER_OPENING}{"issue":"dashboard"} -->`;
/** On one that we closed, so that it is not taken for one that a person closed. */
export const WITHDRAWN_DASHBOARD_MARKER = `${MARKER_OPENING}{"issue":"dashboard","state":"withdrawn"} -->`;

// A checkbox's id hashes its action, so a stale checkbox triggers nothing. What is hashed is a stored format.

export function upgradeBox({ kind, name, to, group, fixes }: Omit<Waiting, 'reason'>): string {
  return digest(['upgrade', name, kind === 'azapi' ? 'api' : to, group ?? '', fixes ?? false], 12);
}

export function recoveryPlanBox(workspace: string): string {
  return digest(['plan', workspace], 12);
}

/** Confirms one plan, and no later one. */
export function recoveryApplyBox(workspace: string, runId: string): string {
  return digest(['apply', workspace, runId], 12);
}

export function boxLine(id: string, label: string): string {
  return `- [ ] ${label} <!-- tfsunset:box ${id} -->`;
}

export function checkedBoxes(body: string): string[] {
  return [...body.matchAll(/^ *- \[[xX]\] .* <!-- tfsunset:box (\w+) -->$/gm)].map(([, id = '']) => id);
}

const KEPT = ' **Kept until a host that is down answers again.**';

/** The ticked upgrades, each with the line that keeps its tick. A recovery's boxes are indented. */
export function tickedUpgrades(body: string): { box: string; line: string; wasKept: boolean }[] {
  return [...body.matchAll(/^- \[[xX]\] (.*) <!-- tfsunset:box (\w+) -->$/gm)].map(([, label = '', box = '']) => {
    const wasKept = label.endsWith(KEPT);
    return { box, wasKept, line: boxLine(box, wasKept ? label : label + KEPT).replace('[ ]', '[x]') };
  });
}

export function brokenCountComment(count: number): string {
  return `<!-- tfsunset:broken ${count} -->`;
}

export function brokenCountIn(body: string): number {
  return Number(/^<!-- tfsunset:broken (\d+) -->$/m.exec(body)?.[1] ?? 0);
}

/** Marks the data's date, so that two bodies can be compared without it. */
export function markDataDate(day: string): string {
  return `${day}<!-- tfsunset:data -->`;
}

export function withoutDataDate(body: string): string {
  return body.replace(/\d{4}-\d\d-\d\d(?=<!-- tfsunset:data -->)/, '');
}
