import { listConditions, listDrifts } from '../../catalog/conditions.ts';
import type { Condition, UsageAdvisory } from '../../catalog/types.ts';
import { type Severity, severityRank } from '../../scan/finding.ts';
import { type ProviderUse, possibleSettings } from '../../scan/root.ts';
import { withoutCredentials } from '../../terraform/module/types.ts';
import { compareVersions, inRanges } from '../../terraform/version.ts';
import { compareText } from '../../util/collections.ts';
import { clip, joinSentences } from '../../util/words.ts';
import {
  findHits,
  groupByPlace,
  type Hit,
  type HitGroup,
  isOfTypes,
  type JudgedBlock,
  readerOf,
  warnsWhenUnknown,
} from './hits.ts';
import { type Match, type Matcher, NO_INSTANCE, retirement, severityByDate, valueIs } from './match.ts';
import { rangeEnds } from './match-namespace.ts';
import { type Clock, type Deadline, describeStages, findDeadline, severityAhead } from './stages.ts';

/** What the matcher needs to know of a provider in a root. */
export interface JudgedUse
  extends Pick<ProviderUse, 'source' | 'location' | 'configurations' | 'assumed' | 'leadDays'> {
  readonly resources: readonly JudgedBlock[];
}

/** One advisory at one version of its provider. */
interface Question extends Clock {
  readonly advisory: UsageAdvisory;
  readonly conditions: readonly Condition[];
  readonly label: string;
  /** Whether every provider block avoids it. Undefined when some block's setting is not known. */
  readonly avoided: boolean | undefined;
  readonly hasFix: boolean;
}

/** One hit's deadline, and why the code may not show what is running. */
interface Verdict extends Deadline {
  readonly hit: Hit | undefined;
  readonly drifts: readonly string[];
}

const MAX_VALUE = 100;

export function dependsOnVersion({ affected, argument, curedBy, fixedIn }: UsageAdvisory): boolean {
  return Boolean(affected ?? argument ?? curedBy ?? fixedIn);
}

/** For retired API versions, services, versions and providers. Null when the root has none of the advisory's types. */
export function usageMatcher(advisory: UsageAdvisory, use: JudgedUse, today: string): Matcher | null {
  const { affected, argument, types } = advisory;
  const blocks = types ? use.resources.filter((block) => isOfTypes(advisory, block)) : [];
  if (types && blocks.length === 0) return null;
  if (advisory.kind === 'provider' && use.assumed) return null;
  const fixedIn = (version: string): string | null =>
    advisory.fixedIn?.find((fix) => compareVersions(fix, version) > 0) ?? null;

  const at = (version: string, label: string): Match[] => {
    if (affected && !inRanges(version, affected)) return [];
    const question: Question = {
      advisory,
      conditions: listConditions(advisory, version),
      label,
      avoided: isAvoided(advisory, use, version),
      hasFix: fixedIn(version) !== null,
      today,
      leadDays: advisory.kind === 'version' ? use.leadDays : Number.POSITIVE_INFINITY,
    };
    if (!types) return toMatch(question, null, false);
    const { certain, unsure } = findHits(advisory, question.conditions, blocks);
    if (certain.length + unsure.length === 0) return [];
    const [groups, isUnsure] = chooseGroups(question, certain, unsure);
    return groups.flatMap((group) => toMatch(question, group, isUnsure));
  };
  // Choosing an upgrade asks about every release.
  let atAny: Match[] | undefined;
  return {
    advisory,
    fixedIn,
    edges: () => [...(affected ?? []), ...(argument?.defaults ?? [])].flatMap(rangeEnds),
    at(version, label): Match[] {
      if (dependsOnVersion(advisory) || advisory.kind === 'api-version') return at(version, label);
      atAny ??= at(version, label);
      return atAny;
    },
  };
}

function isAvoided({ curedBy }: UsageAdvisory, { configurations }: JudgedUse, version: string): boolean | undefined {
  if (!curedBy || !inRanges(version, curedBy.versions) || configurations.length === 0) return false;
  const { argument: name, value } = curedBy;
  const answers = configurations
    .flatMap(possibleSettings)
    .map((settings) => settings.has(name) && valueIs(settings.get(name), value));
  return answers.includes(false) ? false : !answers.includes(undefined) || undefined;
}

/** A finding for each place to edit, or one for all blocks where an upgrade is the edit or only their type matters. */
function chooseGroups(
  { advisory, conditions }: Question,
  certain: Hit[],
  unsure: Hit[],
): [groups: HitGroup[], isUnsure: boolean] {
  const isOn = ({ disabled }: Hit): boolean => !disabled;
  const isUnsure = certain.length === 0 || (!certain.some(isOn) && unsure.some(isOn));
  const hits = isUnsure ? unsure : certain;
  const groups = groupByPlace(hits, conditions.length > 0 && !warnsWhenUnknown(advisory));
  if (!isUnsure && !advisory.fixedIn && (conditions.length > 0 || advisory.stages)) return [groups, false];
  const enabled = groups.filter((group) => group.hits.some(isOn));
  const joined = enabled.length > 0 ? enabled : groups;
  const [first, ...rest] = joined.flatMap((group) => group.hits);
  const doubt = joined.some((group) => group.doubt === null) ? null : (joined[0]?.doubt ?? null);
  return [first ? [{ hits: [first, ...rest], doubt }] : [], isUnsure];
}

function judge(question: Question, hit: Hit | undefined, doubt: string | null): Verdict[] {
  const { advisory, conditions, today } = question;
  const { stages, date } = advisory;
  const read = hit ? readerOf(hit.reading) : () => undefined;
  const byDate = date !== null && date > today ? severityAhead(date, question) : severityByDate(date, today);
  const deadline = stages
    ? findDeadline(stages, read, question)
    : { severity: byDate, date, stages: [], dependsOn: [] };
  if (!deadline) return [];
  const path = warnsWhenUnknown(advisory) ? undefined : conditions[0]?.path;
  const isIgnored =
    path !== undefined && hit?.reading.ignored.some((each) => each === '*' || `${path}.`.startsWith(`${each}.`));
  const drifts = [
    // A module that has no input for a setting does not set it.
    ...listDrifts(advisory, (each) => (hit?.reading.settings.has(each) ? read(each) : null)),
    isIgnored && `With \`ignore_changes\` on \`${path}\`, what is running may differ from the code.`,
    ...deadline.dependsOn.map((each) => `\`${each}\` is not known, so these are the mildest dates that it allows.`),
    doubt,
  ].filter((why) => typeof why === 'string');
  if (deadline.severity !== 'broken' || drifts.length === 0) return [{ ...deadline, hit, drifts }];
  return [{ ...deadline, severity: 'unsupported', date: deadline.stages[0]?.date ?? date, hit, drifts }];
}

function toMatch(question: Question, group: HitGroup | null, isUnsure: boolean): Match[] {
  const { advisory, conditions, today } = question;
  const hits = group?.hits ?? [];
  const mayDiffer = advisory.stages ?? advisory.when ?? advisory.drifts;
  const [verdict] = (mayDiffer && group ? hits : [hits[0]])
    .flatMap((each) => judge(question, each, group?.doubt ?? null))
    .sort((a, b) => severityRank(a.severity) - severityRank(b.severity) || compareText(a.date ?? '', b.date ?? ''));
  if (!verdict) return [];
  const { hit, date, stages, drifts } = verdict;
  const avoided = hit?.disabled || question.avoided;
  const conditional =
    isUnsure || avoided === undefined || advisory.effect === 'warns' || advisory.condition !== undefined;
  const severity: Severity = avoided
    ? 'info'
    : conditional && verdict.severity !== 'info'
      ? 'warning'
      : verdict.severity;

  const { subject, successor } = advisory;
  const opening = advisory.stages ? describeStages(subject, stages, today) : `${subject} ${retirement(date, today)}.`;
  const rest = avoided
    ? [hit?.disabled ? NO_INSTANCE : `Every provider block avoids it with \`${advisory.curedBy?.argument}\`.`]
    : [
        isUnsure &&
          `Whether it is used depends on a \`${advisory.argument?.name}\` that cannot be resolved from the repository.`,
        conditional ? advisory.condition : (advisory.outcome ?? (!advisory.stages && outcome(advisory, today))),
        ...drifts,
        !question.hasFix && !advisory.stages && 'No provider upgrade fixes this.',
        successor && `Move to ${successor.includes(' ') ? successor : `\`${successor}\``}.`,
        advisory.remedy,
      ];
  const value = hit && !isUnsure ? shownValue(conditions[0], hit) : null;
  const detail = hit || advisory.kind === 'api-version' ? describeUse(question, hit ? [hit, ...hits] : [], value) : '';
  return [
    {
      severity,
      locationIn: (use) => hit?.place ?? use.location,
      message: joinSentences(opening, detail && `${detail}.`, ...rest),
      summary: joinSentences(opening, ...rest),
      detail,
      date,
      value,
      stages,
      disabled: hit?.disabled,
      blocks: hits.map(({ block }) => block),
    },
  ];
}

/** A sensitive value is never shown, nor is one that only has to be set, since it could be a secret. */
function shownValue(condition: Condition | undefined, { reading }: Hit): string | null {
  if (!condition || condition.set !== undefined) return null;
  const setting = reading.settings.get(condition.path);
  const value = setting?.value ?? condition.default;
  return value === undefined || setting?.isSensitive ? null : clip(String(value).replace(/[\p{C}`]/gu, ' '), MAX_VALUE);
}

/** `azurerm_lb.main`, with the module that holds it and how many more there are. */
export function describeResources([first, ...rest]: readonly JudgedBlock[]): string {
  if (!first) return '';
  const address = `\`${first.mode === 'resource' ? '' : `${first.mode}.`}${first.type}.${first.name}\``;
  const inModule = first.via ? ` in module \`${withoutCredentials(first.via.source)}\`` : '';
  return `${address}${inModule}${andMore(rest.length)}`;
}

function andMore(size: number): string {
  return size > 0 ? ` (and ${size} more)` : '';
}

function describeUse(
  { advisory, conditions: [condition], label }: Question,
  hits: readonly Hit[],
  value: string | null,
): string {
  const resources = describeResources([...new Set(hits.map(({ block }) => block))]);
  if (advisory.kind === 'api-version') return `${label} calls it${resources && ` for ${resources}`}`;
  const reading = hits[0]?.reading;
  const setting = condition && reading?.settings.get(condition.path);
  if (!reading || !condition || !setting) return `See ${resources}`;
  if (warnsWhenUnknown(advisory))
    return `See ${resources}${setting.value === null ? `, which takes the default \`${condition.path}\` of ${label}` : ''}`;
  const name = `\`${setting.input ?? condition.path}\``;
  const how =
    value === null
      ? `which ${setting.isSet ? 'sets' : 'leaves out'} ${name}`
      : `whose ${name} is \`${value}\`${setting.value === null ? ' by default' : ''}`;
  return `See \`${reading.address}\`${andMore(new Set(hits.map((hit) => hit.reading.address)).size - 1)}, ${how}`;
}

/** Says whether the failure is known, or only what the vendor announced. */
function outcome({ effect, date }: UsageAdvisory, today: string): string {
  const passed = severityByDate(date, today) === 'broken';
  if (effect === 'breaks') return passed ? 'That makes plans or applies fail.' : 'Plans or applies will then fail.';
  return passed
    ? 'The vendor announced that it would stop working; we know of no report of it failing.'
    : 'The vendor says that it will then stop working.';
}
