import { closest, distance } from 'fastest-levenshtein';
import { loadCatalog, readCachedData } from '../catalog/load.io.ts';
import { listAdvisories } from '../catalog/lookup.ts';
import { indexFor } from '../catalog/provider-index.ts';
import { withStoredData } from '../catalog/refreshed.ts';
import type {
  Advisory,
  Catalog,
  Condition,
  NamespaceAdvisory,
  Outcome,
  Stage,
  UsageAdvisory,
} from '../catalog/types.ts';
import { namespaceMatchers } from '../checks/advisories/match-namespace.ts';
import { describeCheckId, SCAN_CHECKS } from '../features/checks.ts';
import type { Severity } from '../scan/finding.ts';
import type { VersionRange } from '../terraform/version.ts';
import { groupBy } from '../util/collections.ts';
import { dayOf, daysBetween } from '../util/dates.ts';
import { oneLine } from '../util/markdown.ts';
import { ProblemError } from '../util/problem.ts';
import { USER_DIRS } from '../util/user-dirs.io.ts';
import { count, digits, joinSentences } from '../util/words.ts';

/** Consecutive releases on which a namespace advisory has one severity, when nothing turns registration off. */
interface SeverityRange extends VersionRange {
  readonly severity: Severity;
  readonly fixedIn: string | null;
}

type Row = readonly [label: string, values: readonly (string | undefined)[]];

const CONFIDENCE: Readonly<Record<Advisory['confidence'], string>> = {
  reported: 'someone saw it fail',
  'read-from-source': "read from the provider's source",
  'announced-only': 'announced by the vendor, with no report of a failure',
};

const STATES: Readonly<Record<NamespaceAdvisory['state'], string>> = {
  absent: 'Azure no longer lists it',
  refused: 'Azure refuses to register it',
  announced: 'only its service has an end date',
};

function range({ from, to }: VersionRange): string {
  return to === null ? `${from} and later` : from === to ? from : `${from} to ${to}`;
}

function namespaceRows({ state }: NamespaceAdvisory, ranges: readonly SeverityRange[]): Row[] {
  const versions = ranges.map((each) => `${range(each)}: ${each.severity}`);
  return [
    ['State', [STATES[state]]],
    ['Versions', versions.length > 0 ? versions : ['none that we know of']],
    ['Fixed in', [...new Set(ranges.flatMap(({ fixedIn }) => fixedIn ?? []))]],
    ['Workaround', ['Turn registration off in every provider block, and register namespaces by other means.']],
  ];
}

const OUTCOME_WORDS: Readonly<Record<Outcome, string>> = {
  'support-ends': 'support ends',
  fees: 'extra fees apply',
  'create-blocked': 'new ones are refused',
  'forced-upgrade': 'the vendor upgrades it',
  'update-blocked': 'updates are refused',
  shutdown: 'it shuts down',
};

function describeCondition({ path, values, versions, set, default: fallback }: Condition): string {
  const note = fallback === undefined ? '' : ` (${fallback} if left out)`;
  if (values) return `${path} is ${values.join(' or ')}${note}`;
  if (!versions) return `${path} is ${set ? 'set' : 'not set'}`;
  const [from, to] = [versions.from, versions.to].map((bound) => bound && (versions.prefix ?? '') + bound);
  return `${path} is ${from ? range({ from, to: to ?? null }) : `${to} or earlier`}${note}`;
}

function describeStage({ date, outcome, when }: Stage): string {
  return `${date}: ${OUTCOME_WORDS[outcome]}${when ? `, if ${when.map(describeCondition).join(' and ')}` : ''}`;
}

function usageRows(advisory: UsageAdvisory): Row[] {
  const { affected, fixedIn, types = {}, argument, when = [], condition, stages = [], drifts = [] } = advisory;
  const typeNames = Object.entries(types).flatMap(([mode, names]) =>
    names.map((name) => (mode === 'resource' ? name : `${mode}.${name}`)),
  );
  const byArgument = argument && `${argument.name} is ${argument.values.join(' or ')}`;
  return [
    ['Stages', stages.map(describeStage)],
    ['Versions', affected?.map(range) ?? ['all']],
    ['Types', typeNames],
    ['Only when', [byArgument, ...when.map(describeCondition), condition]],
    ['Caveats', drifts.map(({ why }) => why)],
    ['Fixed in', fixedIn ?? ['no release: upgrading the provider does not fix it']],
    ['Successor', [advisory.successor]],
    ['Remedy', [advisory.remedy]],
  ];
}

function originRows(advisory: Advisory, { imported, updated }: Catalog, today: string): Row[] {
  const { importedFrom, dataAsOf }: Partial<UsageAdvisory> =
    advisory.kind === 'namespace' ? { dataAsOf: updated } : advisory;
  const source = Object.entries(imported.sources()).find(([id]) => id === importedFrom)?.[1];
  return [
    [
      'Data from',
      [source ? `${source.name} (licence: ${source.licence})` : 'an advisory file, curated from the sources below'],
    ],
    ['Data as of', [dataAsOf && `${dataAsOf} (${count(Math.max(0, daysBetween(dataAsOf, today)), 'day')} old)`]],
  ];
}

function explainAdvisory(advisory: Advisory, catalog: Catalog): string {
  const isNamespace = advisory.kind === 'namespace';
  const rows: Row[] = [
    ['Provider', [advisory.provider]],
    ['Retirement', [advisory.date ?? 'past, on a day that is not known']],
    ...(isNamespace ? namespaceRows(advisory, severityRanges(advisory, catalog)) : usageRows(advisory)),
    ['Confidence', [CONFIDENCE[advisory.confidence]]],
    ['Note', [advisory.note]],
    ...originRows(advisory, catalog, dayOf(new Date())),
    ['Sources', advisory.sources],
  ];
  const lines = rows.flatMap(([label, values]) =>
    values
      .filter((value) => value !== undefined)
      .map((value, index) => `  ${(index === 0 ? label : '').padEnd(12)}${value}`),
  );
  return `${[`${advisory.id}: ${isNamespace ? advisory.namespace : advisory.subject}`, ...lines].map(oneLine).join('\n')}\n`;
}

const MAX_TYPOS = 3;

/** With no id, it gives an overview of them. */
export async function runExplain(id: string | undefined, options: { advisories?: readonly string[] }): Promise<void> {
  const catalog = withStoredData(
    await loadCatalog(options.advisories),
    readCachedData(USER_DIRS.cache),
    dayOf(new Date()),
  );
  const advisories = listAdvisories(catalog);
  process.stdout.write(id === undefined ? overview(advisories) : explain(id, advisories, catalog));
}

function listCheckIds(): string[] {
  return SCAN_CHECKS.flatMap((check) => Object.keys(check.ids));
}

/** There are hundreds of advisories with stages, so those are counted by the first word of their ids. */
function overview(advisories: readonly Advisory[]): string {
  const hasStages = (advisory: Advisory): boolean => advisory.kind !== 'namespace' && advisory.stages !== undefined;
  const ids = [...advisories.filter((each) => !hasStages(each)).map(({ id }) => id), ...listCheckIds()];
  const families = [...groupBy(advisories.filter(hasStages), ({ id }) => id.split('-')[0])].map(
    ([family, { length }]) => `${family}-*  (${digits(length)} more)`,
  );
  const hint = 'Give the start of an id to list those that have it, as in `tfsunset explain aws-lambda`.';
  return `${[...ids.sort(), '', ...families.sort(), hint].join('\n')}\n`;
}

function explain(id: string, advisories: readonly Advisory[], catalog: Catalog): string {
  const wanted = id.toLowerCase();
  const advisory = advisories.find((each) => each.id === wanted);
  if (advisory) return explainAdvisory(advisory, catalog);
  const ids = [...advisories.map((each) => each.id), ...listCheckIds()];
  const start = `${wanted.replace(/-?\*?$/, '')}-`;
  const family = ids.includes(wanted) ? [] : ids.filter((each) => each.startsWith(start));
  if (family.length > 0) return `${family.sort().join('\n')}\n`;
  const guess = closestId(wanted.slice(0, 100), ids);
  const suggestion = guess && `Did you mean ${guess}?`;
  const description = describeCheckId(wanted);
  if (description) {
    // An id that only a pattern covers may be a misspelled advisory.
    const isPattern = !ids.includes(wanted) && !guess?.endsWith('*');
    return `${oneLine(wanted)}: ${joinSentences(description, isPattern && suggestion)}\n`;
  }
  const advice = suggestion ?? 'Give the id that a scan prints in brackets. `tfsunset explain` gives an overview.';
  throw new ProblemError('usage', `There is no advisory or check "${id}". ${advice}`);
}

/** An id that holds these letters, or is a few typing errors away. */
function closestId(wanted: string, ids: readonly string[]): string | undefined {
  const letters = wanted.replace(/\W/g, '');
  const holding = ids.find((each) => each.replaceAll('-', '').includes(letters));
  if (letters && holding) return holding;
  const nearest = closest(wanted, ids);
  return distance(wanted, nearest) <= MAX_TYPOS ? nearest : undefined;
}

/** Asks about each known release in turn, as a scan would. */
function severityRanges(advisory: Advisory, catalog: Catalog): SeverityRange[] {
  const index = indexFor(catalog, advisory.provider);
  const matchers = namespaceMatchers({ configurations: [] }, index, dayOf(new Date()));
  const matcher = matchers.find((each) => each.advisory === advisory);
  if (!matcher) return [];
  const ranges: SeverityRange[] = [];
  let previous: Severity | undefined;
  for (const { version } of index.data?.releases ?? []) {
    const severity = matcher.at(version, version)[0]?.severity;
    const from = severity === previous && severity ? ranges.pop()?.from : undefined;
    if (severity) ranges.push({ from: from ?? version, to: version, severity, fixedIn: matcher.fixedIn(version) });
    previous = severity;
  }
  return ranges;
}
