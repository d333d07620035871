import { posix } from 'node:path';
import type { DataAge } from '../../catalog/age.ts';
import { compareVersions } from '../../terraform/version.ts';
import { compareText, concatMap, groupBy, type NonEmpty } from '../../util/collections.ts';
import { daysBetween } from '../../util/dates.ts';
import { oneLine } from '../../util/markdown.ts';
import { count, digits, nameList } from '../../util/words.ts';
import { compareFindings, type Finding, type Severity, severityRank } from '../finding.ts';
import type { RootModule, Scan } from '../root.ts';

// What the text, Markdown and SARIF forms of a scan have in common.

export interface ScanView {
  /** The directory that was asked for, relative to the boundary. Paths in output are relative to it. */
  readonly within: string;
  readonly today: string;
  /** Also show `info`, announced namespaces and ignored findings. */
  readonly all: boolean;
  readonly notices: readonly string[];
  /** Left out when nothing could be scanned. */
  readonly dataAge?: DataAge;
  /** With a baseline, the findings that it lacks. */
  readonly added?: ReadonlySet<Finding>;
}

/** The findings of one directory that share a fix, told through the one that matters most. */
export interface Entry {
  readonly dir: string;
  readonly lead: Finding;
  readonly others: readonly Finding[];
}

export function relativeTo(within: string, path: string): string {
  return within === '.' ? path : posix.relative(`/${within}`, `/${path}`) || '.';
}

/** Leaves out the sections that have no lines. */
export function paragraphs(sections: readonly (readonly string[])[]): string {
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

export function unreadFileNotices({ miscased }: { readonly miscased: readonly string[] }, within: string): string[] {
  const text =
    'Terraform finds its files by names in lower case, so these were not read. Rename any that it should use';
  return miscased.length > 0 ? [`${text}: ${nameList(miscased, (file) => oneLine(relativeTo(within, file)), 3)}.`] : [];
}

function foldFindings(dir: string, findings: readonly Finding[]): Entry[] {
  // The release that stops insisting on one namespace also fixes those that were fixed before it.
  const namespaceFixes = findings
    .filter(({ kind, fixedIn }) => kind === 'namespace' && fixedIn !== null)
    .sort((a, b) => compareVersions(b.fixedIn as string, a.fixedIn as string));
  const fixOf = ({ kind, severity, fixedIn }: Finding): string | null =>
    kind === 'namespace' && fixedIn !== null
      ? (namespaceFixes.find((other) => severityRank(other.severity) <= severityRank(severity))?.fixedIn ?? fixedIn)
      : fixedIn;
  const groups = groupBy(findings.toSorted(compareFindings), (finding) =>
    finding.fixedIn === null ? finding : `${finding.provider} ${fixOf(finding)} ${finding.ignored}`,
  );
  return [...groups.values()].map((group) => {
    const lead = group.find((finding) => finding.fixedIn === fixOf(finding)) ?? group[0];
    return { dir, lead, others: group.filter((finding) => finding !== lead) };
  });
}

/** Ordered by deadline: what is broken, then what expires soonest, then warnings. */
export function listEntries({ roots, modules }: Scan, all: boolean): Entry[] {
  const affected = [...roots, ...modules].filter(({ findings }) => findings.length > 0);
  return concatMap(affected, ({ dir, findings }) => foldFindings(dir, all ? findings : findings.filter(isShown))).sort(
    ({ lead: a }, { lead: b }) =>
      severityRank(a.severity) - severityRank(b.severity) || compareText(a.date ?? '9', b.date ?? '9'),
  );
}

/** One deadline, or one other cause, with every entry that has it. */
export interface Cause {
  readonly lead: Finding;
  readonly entries: NonEmpty<Entry>;
  /** The same entries, split where their wording or their fix differs. */
  readonly variants: readonly NonEmpty<Entry>[];
}

/** Hundreds of roots often share one retirement, so lists say it once, with its places. The order is kept. */
export function foldByCause(entries: readonly Entry[]): Cause[] {
  const groups = groupBy(entries, ({ lead: { advisory, subject, severity, date, ignored, confidence, summary } }) =>
    // A check's own findings share an id, whatever their cause.
    JSON.stringify([advisory, subject, severity, date, ignored, confidence === null && summary]),
  );
  return [...groups.values()].map((alike) => ({
    lead: alike[0].lead,
    entries: alike,
    variants: [...groupBy(alike, ({ lead }) => `${lead.fixedIn} ${lead.summary}`).values()],
  }));
}

/** What holds for all of a variant's entries. */
export function variantMessage(variant: NonEmpty<Entry>): string {
  return entryMessage({ ...variant[0], others: variant.flatMap(({ others }) => others) }, variant[0].lead.summary);
}

export function isNew({ lead, others }: Entry, { added }: Pick<ScanView, 'added'>): boolean {
  return added !== undefined && [lead, ...others].some((finding) => added.has(finding));
}

/** Each line of code once, with the entries that point at it. New ones lead, so that a cut list still shows them. */
export function groupByLine(entries: readonly Entry[], view: ScanView): NonEmpty<Entry>[] {
  const newFirst = entries.toSorted((a, b) => Number(isNew(b, view)) - Number(isNew(a, view)));
  const keyOf = (entry: Entry): string =>
    [entry.lead.file, entry.lead.line, entry.lead.detail, isNew(entry, view)].join();
  return [...groupBy(newFirst, keyOf).values()];
}

/** How many of the listed entries the baseline lacks. Empty without a baseline. */
export function baselineLines(entries: readonly Entry[], view: ScanView): string[] {
  if (!view.added) return [];
  const listed = entries.filter((entry) => isNew(entry, view));
  const shown = new Set(entries.flatMap(({ lead, others }) => [lead, ...others]));
  const hidden = [...view.added].filter((finding) => !shown.has(finding)).length;
  const more = hidden > 0 ? `, and ${digits(hidden)} that only --all shows` : '';
  return [`Since the baseline: ${count(listed.length, 'new finding')}${more}.`];
}

function isShown({ quiet, ignored }: Finding): boolean {
  return !quiet && ignored === null;
}

/** The lead's message, and what else the same release fixes. */
export function entryMessage({ lead, others }: Entry, message = lead.message): string {
  const also = others.map(({ subject, date }) => (date === null ? subject : `${subject} (${date})`));
  const ignored = lead.ignored === null ? '' : ` Ignored: ${lead.ignored}`;
  return `${message}${also.length > 0 ? ` The same fix covers ${[...new Set(also)].join(', ')}.` : ''}${ignored}`;
}

export function deadline({ severity, date }: Finding, today: string): string {
  if (date === null || date <= today) return severity;
  return `${severity}, in ${count(daysBetween(today, date), 'day')}`;
}

type RootVerdict = Exclude<Severity, 'info'> | 'unreadable' | 'partial' | 'ignored' | 'unaffected';

/** Each root counts once, under the worst thing that is true of it. */
function judgeRoot({ status, findings }: RootModule): RootVerdict {
  const worst = findings.filter(isShown).sort(compareFindings)[0]?.severity;
  if (worst === 'broken' || worst === 'unsupported' || worst === 'expiring') return worst;
  if (status === 'unreadable') return status;
  if (worst === 'warning') return worst;
  if (status === 'partial') return status;
  return findings.some(({ ignored, quiet }) => ignored !== null && !quiet) ? 'ignored' : 'unaffected';
}

const VERDICT_WORDS: Readonly<Record<RootVerdict, string>> = {
  broken: 'broken',
  unsupported: 'unsupported',
  expiring: 'expiring',
  warning: 'with warnings',
  unreadable: 'unreadable',
  partial: 'only partly read',
  ignored: 'ignored',
  unaffected: 'with no known retirement',
};

export function summaryLine({ roots, modules, problems }: Scan): string {
  if (roots.length === 0) {
    const advice = modules.some(({ called }) => called)
      ? ' Scan the roots that call them: those decide the versions.'
      : '';
    return `No root modules, and ${count(modules.length, 'other module')}.${advice}`;
  }
  const groups = groupBy(roots, judgeRoot);
  const parts = Object.entries(VERDICT_WORDS).flatMap(([verdict, words]) => {
    const size = groups.get(verdict as RootVerdict)?.length ?? 0;
    return size > 0 || verdict === 'broken' ? [`${digits(size)} ${words}`] : [];
  });
  const caveat = problems.length > 0 ? ` Incomplete: ${count(problems.length, 'error')}.` : '';
  return `${count(roots.length, 'root module')}: ${parts.join(', ')}.${caveat}`;
}
