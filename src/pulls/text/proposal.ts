import { removedTypeSubject } from '../../checks/configuration.ts';
import { lossSubject } from '../../checks/removals/check.ts';
import { touchedHazards } from '../../plan/compare/hazards.ts';
import { errorLine } from '../../plan/json/diagnostics.ts';
import type { PlanResult } from '../../plan/result.ts';
import { renderEvidence } from '../../plan/text/evidence.ts';
import { renderVerdict } from '../../plan/text/verdict.ts';
import type { Finding } from '../../scan/finding.ts';
import { isRemoval, refusesCode } from '../../scan/finding.ts';
import { shortName } from '../../terraform/provider.ts';
import type { MigrationItem } from '../../upgrade/migrate/report.ts';
import {
  groupFindings,
  MAX_NAMED,
  type Proposal,
  type ReleaseNote,
  rootDirs,
  type UpdateFinding,
  type VersionEdit,
} from '../../upgrade/proposal.ts';
import type { Update } from '../../upgrade/updater.ts';
import { groupBy, type NonEmpty, sortedUnique, uniqueBy } from '../../util/collections.ts';
import { cell, code, fitLines, oneLine, plain, sentence } from '../../util/markdown.ts';
import { count, joinWords } from '../../util/words.ts';
import { failureLine } from '../post-upgrade/text.ts';
import { findingLine, placesPhrase, stillOpenLines } from './findings.ts';
import { describeCodeChange, describeMigrationTask, hazardLines, itemLines, MAX_LINE } from './items.ts';
import { UNPLANNED_HEADING, unplannedLines } from './unplanned.ts';

interface Steps {
  /** What the new version refuses, one line for each. */
  readonly refused: readonly string[];
  readonly others: readonly string[];
}

/** Whether a checklist item is already about the type or argument of a finding. */
function covers(item: MigrationItem, { file, subject }: Finding): boolean {
  if (item.file !== file) return false;
  if ('removed' in item) return item.removed.some((type) => removedTypeSubject(type) === subject);
  const paths = 'names' in item ? [item.argument, ...item.names] : [item.argument];
  return paths.some((path) => item.target !== undefined && lossSubject(item.target, path) === subject);
}

/** The findings that the new version brings, but for the removals that the checklist has. */
function listBrought({ upgrades, migration }: Proposal): NonEmpty<UpdateFinding>[] {
  const items = groupBy(migration?.checklist ?? [], ({ file }) => file);
  const isListed = ({ finding }: UpdateFinding): boolean =>
    isRemoval(finding) && (items.get(finding.file) ?? []).some((item) => covers(item, finding));
  return groupFindings(upgrades, 'brings').filter((hits) => !hits.every(isListed));
}

function listSteps(proposal: Proposal, plans: readonly PlanResult[]): Steps {
  const { checklist = [], refused: known } = proposal.migration ?? {};
  const certain = proposal.upgrades.flatMap(({ brings }) => brings.filter(refusesCode));
  const byFile = groupBy(certain, ({ file }) => file);
  const marked = new Set(known);
  const refused = new Set(
    checklist.filter((item) => marked.has(item) || byFile.get(item.file)?.some((finding) => covers(item, finding))),
  );
  const others = checklist.filter((item) => !refused.has(item));
  const found = listBrought(proposal)
    .filter((hits) => hits.some(({ finding }) => refusesCode(finding)))
    .map((hits) => `${placesPhrase(hits)}: ${sentence(hits[0].finding.summary)}`);
  const listed = new Set([...refused].map(({ file, line }) => `${file}:${line}`));
  const errors = uniqueBy(
    plans.flatMap((plan) => plan.refusals ?? []),
    errorLine,
  )
    .filter(({ place }) => !listed.has(place))
    .map(({ place, text }) => `${code(place)}: ${plain(oneLine(text).slice(0, MAX_LINE))}`);
  return {
    refused: [...itemLines([...refused], describeMigrationTask), ...found, ...errors],
    others: [...itemLines(others, describeMigrationTask), ...(proposal.steps ?? []).map(sentence)],
  };
}

/** It follows the verdict, since a plan that did not run or is the same would otherwise invite a merge. */
function readiness({ refused, others }: Steps, warnings: number): string {
  const read = warnings > 0 ? ` Read the ${count(warnings, 'warning')} there too.` : '';
  if (refused.length === 0)
    return others.length > 0 ? `**Before merging:** ${count(others.length, 'step')} to do by hand, below.${read}` : '';
  const more =
    others.length > 0
      ? ` There ${others.length === 1 ? 'is' : 'are'} ${count(others.length, 'more step')} to do by hand.`
      : '';
  return `**Do not merge yet:** the new version refuses the code, which needs ${count(refused.length, 'change')} by hand, below.${more}${read}`;
}

function guideLines({ guides }: Proposal): string[] {
  return guides.map(({ provider, major, url, isFallback, tool }) => {
    const name = `${plain(shortName(provider))} ${major}`;
    if (isFallback) return `- Look for the upgrade guide in the [documentation of ${name}](${url}).`;
    return `- Read the [upgrade guide for ${name}](${url}).${tool ? ` Its vendor has a [migration tool](${tool}).` : ''}`;
  });
}

interface ProposalView {
  readonly plans: readonly PlanResult[];
  /** Some plans have yet to finish. */
  readonly pending?: boolean;
  /** The commit that both plans were made from. */
  readonly base?: string;
  /** The most characters that the body may have. */
  readonly budget: number;
}

/** A part of the body that can be cut to fit. */
type Section = (budget: number) => string;

const MAX_OPEN_ROWS = 10;

/** The body of a pull request: the deadline, the verdict and what is left to do first. Equal input gives equal bytes. */
export function renderProposal(proposal: Proposal, { plans, pending, base, budget }: ProposalView): string {
  const { upgrades, migration } = proposal;
  const steps = listSteps(proposal, plans);
  const failure = proposal.postUpgrade?.record.failure;
  const warnings = [
    ...hazardLines(touchedHazards(proposal, plans)),
    ...itemLines(migration?.warnings ?? [], describeMigrationTask),
  ].map((line) => `> - ${line}`);
  const unplanned = unplannedLines(proposal.unplanned ?? [], rootDirs(upgrades).length);
  const lead = [
    proposal.headline,
    renderVerdict(plans, { pending }),
    readiness(steps, warnings.length),
    unplanned.length > 0
      ? `**No plan covers all of this:** review ${count(unplanned.length, 'point')} in the module's code, below.`
      : '',
    failure ? failureLine(failure) : '',
  ];
  const brought = listBrought(proposal)
    .filter((hits) => !hits.some(({ finding }) => refusesCode(finding)))
    .map((hits) => findingLine('New with this version', hits));
  const boxes = (lines: readonly string[]): string[] => lines.map((line) => `- [ ] ${line}`);
  const changes = itemLines(migration?.changed ?? [], describeCodeChange).map((line) => `- ${line}`);
  // What a reviewer must do or weigh comes before what was edited.
  const sections: Section[] = [
    list(boxes(steps.refused), '**Do not merge yet**\n\n'),
    list(boxes(steps.others), '**To do by hand before merging**\n\n'),
    list(unplanned, UNPLANNED_HEADING),
    list(warnings, '> [!WARNING]\n'),
    list([...guideLines(proposal), ...brought, ...stillOpenLines(upgrades)]),
    (room) => renderEvidence(plans, { base, budget: room }),
    ...whySections(proposal),
    fixedRoots(upgrades),
    table(proposal),
    list(proposal.notes.map((note) => `- ${sentence(note)}`)),
    folded(`Migration: ${count(migration?.changed.length ?? 0, 'change')}, in a commit of its own`, changes),
    releaseNotesSection(proposal),
  ];
  const room = budget - lead.reduce((total, part) => total + part.length + 2, 1);
  return `${[...lead, ...share(sections, room)].filter(Boolean).join('\n\n')}\n`;
}

/** Short sections stay whole, and the long ones share what is left equally. */
function share(sections: readonly Section[], room: number): string[] {
  const texts = sections.map((section) => section(room));
  const bySize = [...texts.keys()].sort((a, b) => (texts[a]?.length ?? 0) - (texts[b]?.length ?? 0));
  let left = room;
  for (const [position, index] of bySize.entries()) {
    const allowance = Math.floor(left / (bySize.length - position)) - 2;
    if ((texts[index]?.length ?? 0) > allowance) texts[index] = sections[index]?.(allowance) ?? '';
    left -= (texts[index]?.length ?? 0) + 2;
  }
  return texts;
}

function list(lines: readonly string[], opening = '', closing = ''): Section {
  const cutNote = (cut: number): string =>
    `\n_${count(cut, 'more line')} cut to fit. \`tfsunset upgrade --dry-run\` on fewer roots shows them._`;
  return (budget) =>
    lines.length === 0
      ? ''
      : opening + fitLines(lines, budget - opening.length - closing.length, cutNote).join('\n') + closing;
}

function folded(summary: string, lines: readonly string[], header = ''): Section {
  return list(lines, `<details><summary>${summary}</summary>\n\n${header}`, '\n</details>');
}

/** Only where the headline counts them, and others move beside them. */
function fixedRoots(upgrades: readonly Update[]): Section {
  const fixed = rootDirs(upgrades.filter(({ fixes }) => fixes.length > 0));
  const others = rootDirs(upgrades).length - fixed.length;
  return folded(
    `The ${count(fixed.length, 'root')} that this fixes`,
    fixed.length > MAX_NAMED && others > 0 ? fixed.map((dir) => `- ${code(dir)}`) : [],
  );
}

/** Names the provider that each row moves, where there are several. One lock file then has a row for each. */
function providerLabels(upgrades: readonly Update[]): (edit: VersionEdit) => string {
  const labels = new Map<string, string>();
  const isSeveral = new Set(upgrades.map(({ name }) => name)).size > 1;
  for (const { root, name: provider } of isSeveral ? upgrades : []) {
    const use = root.providers.find(({ source }) => source === provider);
    const label = ` (${plain(shortName(provider))})`;
    for (const { file, line, value } of use?.constraints ?? []) labels.set(`${file}:${line}:${value}`, label);
    if (use?.lockEntry) labels.set(`${root.lock?.file}:${use.lockEntry.versionLine}:${use.lockEntry.version}`, label);
  }
  return ({ kind, file, line, from }) =>
    kind === 'module' ? ' (module)' : (labels.get(`${file}:${line}:${from}`) ?? '');
}

function table({ versionEdits: edits, upgrades }: Proposal): Section {
  const label = providerLabels(upgrades);
  const header = '| Where | From | To |\n|---|---|---|\n';
  const rows = edits
    .toSorted((a, b) => Number(a.kind === 'lock') - Number(b.kind === 'lock'))
    .map((edit) => {
      const { kind, file, line, from, to } = edit;
      const cells =
        kind === 'lock'
          ? [code(file) + label(edit), plain(from), plain(to)]
          : [code(`${file}:${line}`) + label(edit), code(from), code(to)];
      return `| ${cells.map(cell).join(' | ')} |`;
    });
  return rows.length > MAX_OPEN_ROWS
    ? folded(`${count(rows.length, 'version edit')}`, rows, header)
    : list(rows, header);
}

/** In characters. Each of many roots can have a reason of its own. */
const MAX_OPEN_REASONS = 600;

function whySections({ why }: Proposal): Section[] {
  const more: string[] = [];
  const lines = why.map(({ target, reasons }) => {
    const all = reasons.map((reason) => sentence(reason.slice(0, MAX_LINE)));
    let shown = 1;
    while (shown < all.length && all.slice(0, shown + 1).join(' ').length <= MAX_OPEN_REASONS) shown += 1;
    more.push(...all.slice(shown).map((reason) => `- ${why.length > 1 ? `${plain(target)}: ` : ''}${reason}`));
    return `${why.length > 1 ? '- ' : ''}**Why ${plain(target)}:** ${all.slice(0, shown).join(' ')}`;
  });
  return [list(lines), folded(count(more.length, 'more reason'), more)];
}

/** More than a reviewer would read. Breaking changes are never cut for it. */
const MAX_OTHER_NOTES = 20;

function releaseNotesSection({ releaseNotes }: Proposal): Section {
  // Twins publish the same notes.
  const noteId = ({ version, text }: ReleaseNote): string => `${version} ${text}`;
  const relevant = uniqueBy(
    releaseNotes.filter(({ shown }) => shown),
    noteId,
  );
  const breaking = relevant.filter((note) => note.breaking);
  const shown = [...breaking, ...relevant.filter((note) => !note.breaking).slice(0, MAX_OTHER_NOTES)];
  const line = ({ version, breaking, text }: ReleaseNote): string =>
    `- ${breaking ? '**Breaking** ' : ''}${plain(version)}: ${sentence(text.slice(0, MAX_LINE))}`;
  const links = joinWords(sortedUnique(releaseNotes.map(({ changelog }) => `[the changelog](${changelog})`)));
  const left = uniqueBy(releaseNotes, noteId).length - shown.length;
  const more = `${left > 0 ? `${count(left, 'more note')} on these types, and all others,` : 'All other notes'} are in ${links}.`;
  if (shown.length === 0) return list(links ? [`No release note concerns the arguments in use. See ${links}.`] : []);
  const summary = `Release notes for the code in use: ${shown.length}, of which ${breaking.length} breaking`;
  return list(shown.map(line), `<details><summary>${summary}</summary>\n\n`, `\n\n${more}\n</details>`);
}
