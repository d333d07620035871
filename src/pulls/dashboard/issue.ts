// Reads the dashboard's checkboxes before a reconcile, and brings the issue up to date after it.

import type { Issue, Issues } from '../../github/types.ts';
import { enginePins } from '../../scan/engine-pins.ts';
import { measureScanData } from '../../scan/output/limits.ts';
import type { Scan } from '../../scan/root.ts';
import { lineHeldAt, NEWEST_MINOR } from '../../terraform/engine.ts';
import { remember } from '../../util/collections.ts';
import { dayOf } from '../../util/dates.ts';
import type { Log } from '../../util/log.ts';
import { isOutage } from '../../util/problem.ts';
import { isCheckedByWriter, optional, type ReconcileContext } from '../context.ts';
import { announceDeadlines } from './announce.ts';
import { DASHBOARD_TITLE, type DashboardView, dashboardBody } from './body.ts';
import {
  brokenCountIn,
  checkedBoxes,
  DASHBOARD_MARKER,
  tickedUpgrades,
  WITHDRAWN_DASHBOARD_MARKER,
  withoutDataDate,
} from './checkboxes.ts';
import type { AgedEngine } from './scan.ts';

export interface Dashboard {
  /** False when the token does not reach issues, which is a way to do without a dashboard. */
  readonly available: boolean;
  readonly issue: Issue | null;
  /** The boxes that someone with write access has checked. */
  readonly asked: ReadonlySet<string>;
}

export const NO_DASHBOARD: Dashboard = { available: false, issue: null, asked: new Set() };

const PAUSED = '> [!WARNING]\n> **Paused, since the config has an error.** What follows is out of date.\n\n';
const SKIPPED = 'the dashboard, which `dashboard: false` turns off';

function isDashboard({ body }: Issue): boolean {
  return body.includes(DASHBOARD_MARKER);
}

export async function readDashboard(issues: Issues, log: Log): Promise<Dashboard> {
  const open = await optional(SKIPPED, issues.listOurs('open'), log);
  if (!open) return NO_DASHBOARD;
  // A person may have emptied the body, or changed the title, but hardly both.
  const issue = open.find((each) => isDashboard(each) || each.title === DASHBOARD_TITLE) ?? null;
  const checked = checkedBoxes(issue?.body ?? '');
  const allowed = issue !== null && checked.length > 0 && (await isCheckedByWriter(issues, issue.number, log));
  if (allowed || !issue) return { available: true, issue, asked: new Set(checked) };
  // Keeping a writer's tick has made us the last editor.
  const kept = tickedUpgrades(issue.body).flatMap(({ box, wasKept }) => (wasKept ? box : []));
  const isOurs = kept.length > 0 && (await optional('the kept ticks', issues.editorIsAuthor(issue.number), log));
  return { available: true, issue, asked: new Set(isOurs ? kept : []) };
}

export async function closeDashboard({ issue }: Dashboard, issues: Issues, reason: string): Promise<void> {
  const body = `**Closed by tfsunset.** ${reason}\n\n${WITHDRAWN_DASHBOARD_MARKER}`;
  if (issue) await issues.update(issue.number, { state: 'closed', body });
}

export async function pauseDashboard({ issue }: Dashboard, issues: Issues): Promise<void> {
  if (!issue || issue.body.startsWith(PAUSED)) return;
  await issues.update(issue.number, { body: PAUSED + issue.body.replace(/- \[x\] /gi, '- [ ] ') });
}

function agedEngines({ roots }: Scan): AgedEngine[] {
  const lines = new Map<string, string | null>();
  return roots.flatMap((root) => {
    const { dir, engine } = root;
    const constraints = enginePins(root);
    const line = remember(lines, `${engine} ${constraints}`, () => lineHeldAt(engine, constraints));
    return line ? { dir, engine, line, newest: `1.${NEWEST_MINOR[engine]}` } : [];
  });
}

/** Gives the issue, or null if a person has closed it. */
async function write({ issue }: Dashboard, body: string, issues: Issues): Promise<Issue | null> {
  if (!issue)
    return (await issues.listOurs('all')).some(isDashboard) ? null : issues.create({ title: DASHBOARD_TITLE, body });
  if (withoutDataDate(issue.body.trim()) === withoutDataDate(body)) return issue;
  // A box that was checked, or a kept one that was cleared, during the reconcile is left for the next one. A close is final.
  const current = await issues.get(issue.number);
  if (current.closedAt !== null) return null;
  const [seen, ticked] = [checkedBoxes(issue.body), checkedBoxes(current.body)];
  if (ticked.every((box) => seen.includes(box)) && checkedBoxes(body).every((box) => ticked.includes(box)))
    await issues.update(issue.number, { body });
  return issue;
}

export async function updateDashboard(
  dashboard: Dashboard,
  view: Pick<DashboardView, 'result' | 'otherBot' | 'kept'>,
  context: ReconcileContext,
): Promise<void> {
  const {
    scan,
    config,
    catalog,
    now,
    host: { issues },
    log,
  } = context;
  if (!config.dashboard) return closeDashboard(dashboard, issues, 'The config sets `dashboard: false`.');
  // Code that could not be listed, as in a submodule whose host is down, has not gone.
  const mayHaveCode = dashboard.issue !== null && scan.problems.some(({ code }) => code !== 'no-files');
  if (scan.roots.length + scan.modules.length === 0 && !mayHaveCode)
    return closeDashboard(dashboard, issues, 'The default branch has no Terraform code to look at.');
  if (!dashboard.available) return;
  const brokenBefore = brokenCountIn(dashboard.issue?.body ?? '');
  const dataAge = measureScanData(catalog, scan, dayOf(now));
  const unlisted = context.checkout.unreachable.size > 0 && scan.problems.some(isOutage);
  const body = dashboardBody({ ...view, scan, brokenBefore, unlisted, dataAge, engines: agedEngines(scan) });
  const issue = await optional(SKIPPED, write(dashboard, body, issues), log);
  if (issue) await optional('the comment on deadlines', announceDeadlines(issue.number, context), log);
}
