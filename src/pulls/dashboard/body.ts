// The dashboard issue. It holds no count of days and no commit, so it changes only when there is something new to say.

import type { DataAge } from '../../catalog/age.ts';
import { isUrgent } from '../../scan/finding.ts';
import { isStale, MAX_DATA_AGE_DAYS } from '../../scan/output/limits.ts';
import { summaryLine } from '../../scan/output/report.ts';
import type { Scan } from '../../scan/root.ts';
import { fitLines } from '../../util/markdown.ts';
import { isOutage } from '../../util/problem.ts';
import { count, digits } from '../../util/words.ts';
import type { ReconcileSummary, Waiting } from '../summary.ts';
import { brokenCountComment, DASHBOARD_MARKER, markDataDate } from './checkboxes.ts';
import { type AgedEngine, engineLines, findingLines, problemLines, unjudgedLines, unreadLines } from './scan.ts';
import { blockedLines, openLines, waitingLines, workspaceLines } from './upgrades.ts';

export const DASHBOARD_TITLE = 'Terraform retirements and upgrades';

export interface DashboardView {
  readonly scan: Scan;
  readonly result: ReconcileSummary;
  readonly engines: readonly AgedEngine[];
  /** Another bot that upgrades providers here while `mode` is `all`. */
  readonly otherBot: string | null;
  /** The lines of ticked boxes that an outage kept from being served. */
  readonly kept?: readonly string[];
  /** How many roots were broken when it was last written. */
  readonly brokenBefore: number;
  /** An outage left a submodule empty, so the scan may lack whole roots. */
  readonly unlisted?: boolean;
  readonly dataAge: DataAge;
}

/** In characters. With fourteen sections, the whole stays under GitHub's limit. */
const SECTION_BUDGET = 4450;
const UPGRADE_HINT = ' `tfsunset upgrade --dry-run` lists them all.';
const MODE_TIP = 'With `mode: retirements` in `.github/tfsunset.yml`, tfsunset leaves routine upgrades to it.';
const ALL_HINT = ' `tfsunset scan --all` lists them all.';
const SCAN_HINT = ' `tfsunset scan` lists them all.';

function fitted(lines: readonly string[], hint: string): string {
  return fitLines(lines, SECTION_BUDGET, (cut) => `- And ${digits(cut)} more.${hint}`).join('\n');
}

function shown(title: string, lines: readonly string[], hint = ''): string[] {
  return lines.length > 0 ? [`## ${title}`, fitted(lines, hint)] : [];
}

function folded(title: string, lines: readonly string[], hint = ''): string[] {
  return lines.length > 0 ? [`<details><summary>${title}</summary>`, fitted(lines, hint), '</details>'] : [];
}

/** A root that an outage hides is taken to be as broken as it was, so that an outage never lowers the count. */
function tally({ scan, brokenBefore, unlisted }: DashboardView): { headline: string; broken: number } {
  const hidden = new Set(scan.problems.filter(isOutage).map(({ dir }) => dir));
  const seen = scan.roots.filter(({ findings }) =>
    findings.some((each) => isUrgent(each) && each.severity === 'broken'),
  );
  if (unlisted) {
    const broken = Math.max(seen.length, brokenBefore);
    const headline = `${count(broken, 'root module')} broken as far as is known. A submodule could not be checked this time.`;
    return { headline, broken };
  }
  const unknown = scan.roots.filter((root) => hidden.has(root.dir) && !seen.includes(root)).length;
  if (unknown === 0) return { headline: summaryLine(scan), broken: seen.length };
  const broken = Math.max(seen.length, Math.min(brokenBefore, seen.length + unknown));
  const headline = `${count(scan.roots.length, 'root module')}: ${digits(broken)} broken as far as is known. ${digits(unknown)} could not be checked this time.`;
  return { headline, broken };
}

/** The date moves with each refresh, and alone is no reason to edit the issue. Data that has grown old is one. */
function dataLine({ oldest, sources }: DataAge): string {
  const stale = sources.some(isStale) ? ` Some of it is over ${MAX_DATA_AGE_DAYS} days old.` : '';
  return `At this issue's last edit, the data was as of ${markDataDate(oldest.asOf)} or later.${stale}`;
}

export function dashboardBody(view: DashboardView): string {
  const { scan, result, engines, otherBot } = view;
  const { headline, broken } = tally(view);
  const { urgent, unsupported, warnings } = findingLines(scan, result.roots);
  const fixes = waitingLines(result.waiting.filter((each) => each.fixes));
  const isOffer = ({ reason }: Waiting): boolean => reason === 'updates' || reason === 'majors';
  const routine = waitingLines(result.waiting.filter((each) => !each.fixes && !isOffer(each)));
  const offers = waitingLines(result.waiting.filter((each) => !each.fixes && isOffer(each)));
  const workspaces = workspaceLines(result.workspaces ?? []);
  const unread = unreadLines(scan);
  const boxes = [...fixes, ...routine, ...offers, ...workspaces].some((line) => line.includes('- [ ] '));
  return [
    `**${headline}**`,
    ...(otherBot ? [`> [!TIP]\n> ${otherBot} upgrades providers here too. ${MODE_TIP}`] : []),
    ...shown('By deadline', urgent, SCAN_HINT),
    ...shown('Out of support', unsupported, SCAN_HINT),
    ...shown('Errors', problemLines(result.problems)),
    ...shown('Open', openLines(result.pulls)),
    ...shown('HCP Terraform', workspaces),
    ...shown('Blocked', blockedLines(result.blocked.filter(({ notice }) => !notice)), UPGRADE_HINT),
    ...shown('Notices', blockedLines(result.blocked.filter(({ notice }) => notice)), UPGRADE_HINT),
    ...shown('Waiting', [...(view.kept ?? []), ...fixes]),
    ...folded(`${count(routine.length, 'routine upgrade')} waiting`, routine),
    ...folded(`${count(offers.length, 'more update')} available, and not scheduled`, offers),
    ...folded(count(warnings.length, 'warning'), warnings, SCAN_HINT),
    ...folded('Roots only partly read, and the modules that they lack', unread, SCAN_HINT),
    ...folded('Providers and values that were not judged', unjudgedLines(scan), ALL_HINT),
    ...folded(`${count(engines.length, 'root')} held on an old engine`, engineLines(engines)),
    '---',
    dataLine(view.dataAge),
    `${boxes ? 'Anyone with write access can tick a box to run it now. ' : ''}Close this issue and tfsunset stops ` +
      'updating it, until you reopen it.',
    `${brokenCountComment(broken)}\n${DASHBOARD_MARKER}`,
  ].join('\n\n');
}
