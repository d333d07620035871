import { indexFor } from '../../catalog/provider-index.ts';
import type { Advisory, Catalog, UsageAdvisory } from '../../catalog/types.ts';
import {
  asWarning,
  type CheckIssue,
  type CheckResult,
  type FindingContext,
  type Inspection,
  toFinding,
} from '../../scan/check.ts';
import { termsOf } from '../../scan/effective.ts';
import { compareFindings, type Finding, isUrgent } from '../../scan/finding.ts';
import type { KnownCall, ProviderUse } from '../../scan/root.ts';
import { sampleAllowed } from '../../terraform/constraint.ts';
import { isPublicRegistry, shortName } from '../../terraform/provider.ts';
import { compareVersions, majorOf } from '../../terraform/version.ts';
import { concatMap, groupBy } from '../../util/collections.ts';
import { removedTypeIssues, warning } from '../configuration.ts';
import { type Matched, withoutDuplicates } from './duplicates.ts';
import { findUnjudged, type JudgedBlock, mayBeUnjudged, selectAdvisories } from './hits.ts';
import type { Match, Matcher } from './match.ts';
import { namespaceMatchers } from './match-namespace.ts';
import { dependsOnVersion, type JudgedUse, usageMatcher } from './match-usage.ts';

const ANY_VERSION = '0.0.0';
const NO_FACTS: Pick<UsageAdvisory, 'successor' | 'dataAsOf'> = {};
const NO_LOCK = 'No lock file says which version is in use.';

export function checkAdvisories(inspection: Inspection): CheckResult {
  const { root, catalog, knownCalls, today } = inspection;
  const called = knownCalls.length > 0 ? toUses(knownCalls, root.dir) : [];
  const matched = concatMap(root.providers, (use) => matchUse(use, inspection)).concat(
    // Neither the provider's version nor the rest of the resource is known, so only its values are judged.
    concatMap(called, (use) =>
      matchAt(
        ANY_VERSION,
        use,
        usageMatchers(use, catalog, today, (each) => each.when !== undefined && !dependsOnVersion(each)),
      ),
    ),
  );
  const unjudged = concatMap(
    inspection.library ? [] : (root.providers as readonly JudgedUse[]).concat(called),
    ({ source, resources }) => {
      const { byType } = indexFor(catalog, source);
      const open = resources.filter((block) => mayBeUnjudged(block, byType));
      return concatMap(open, (block) => findUnjudged(block, byType));
    },
  );
  const copies = concatMap(root.providers, (use) => copyIssues(use, inspection));
  return { issues: withoutDuplicates(matched).concat(copies), unjudged };
}

function toUses(calls: Inspection['knownCalls'], dir: string): JudgedUse[] {
  return [...groupBy(calls, ({ module }) => module.provider)].map(([source, alike]) => {
    const [{ leadDays }] = alike;
    const resources = alike.map(toBlock);
    return { source, resources, leadDays, location: { file: dir, line: 1 }, configurations: [], assumed: false };
  });
}

function toBlock({ module: { type }, readings }: KnownCall): JudgedBlock {
  const { file = '', line = 1 } = readings[0]?.place ?? {};
  const disabled = readings.every((each) => each.disabled);
  return { mode: 'resource', type, name: '', file, line, via: null, disabled, readings, inDoubt: null };
}

/** What a scan would find for this provider at any one version. The config's ignores are not yet applied. */
export function findingsByVersion(use: ProviderUse, context: FindingContext): (version: string) => Finding[] {
  const matchers = matchersFor(use, context);
  return (version) =>
    [...withoutDuplicates(matchAt(version, use, matchers)), ...removedTypeIssues(use, context.catalog, version)].map(
      toFinding,
    );
}

function matchUse(use: ProviderUse, context: FindingContext): Matched[] {
  const matchers = matchersFor(use, context);
  return use.effective === null ? matchByConstraints(use, matchers) : matchAt(use.effective, use, matchers);
}

/** A private registry may serve HashiCorp's own builds under its host, or something else of the same name. */
function copyIssues(use: ProviderUse, context: FindingContext): CheckIssue[] {
  const { host, namespace, type } = use.address;
  if (namespace !== 'hashicorp' || isPublicRegistry(host)) return [];
  const original = { ...use, source: `${namespace}/${type}` };
  const [worst] = [...withoutDuplicates(matchUse(original, context)), ...removedTypeIssues(original, context.catalog)]
    .map(toFinding)
    .filter(isUrgent)
    .sort(compareFindings);
  if (!worst) return [];
  const summary = `If \`${use.source}\` is a copy of ${original.source}, this holds: ${worst.message}`;
  return [warning('provider-copy', use.source, worst, summary)];
}

function matchAt(version: string, use: JudgedUse, matchers: readonly Matcher[]): Matched[] {
  const label = `${shortName(use.source)}${version === ANY_VERSION ? '' : ` ${version}`}`;
  return concatMap(matchers, (matcher) =>
    matcher.at(version, label).map((match) => {
      const { advisory } = matcher;
      return { advisory, match, issue: toIssue(use, advisory, match, matcher.fixedIn(version)) };
    }),
  );
}

/** With no version known, an advisory applies in full if it covers every admitted one, and as a warning if some. */
function matchByConstraints(use: ProviderUse, matchers: readonly Matcher[]): Matched[] {
  const terms = termsOf(use.constraints);
  const name = shortName(use.source);
  return matchers.flatMap((matcher) => {
    const { advisory } = matcher;
    if (advisory.kind !== 'namespace' && (advisory.stages ?? advisory.when) && !dependsOnVersion(advisory))
      return matchAt(ANY_VERSION, use, [matcher]);
    const versions = sampleAllowed(terms, matcher.edges()).filter((version) => mayExist(advisory, version));
    const hits = versions.map((version) => ({ version, matches: matcher.at(version, name) }));
    const newest = hits.findLast(({ matches }) => matches.length > 0)?.version;
    if (!newest) return [];
    const all = hits.every(({ matches }) => matches.length > 0);
    const label = `${all ? 'Every' : 'Some'} version of ${name} that the constraints admit`;
    // Where a default differs between versions, one block can be hit by all of them and another by only some.
    const isHitByAll = ({ blocks = [] }: Match): boolean =>
      all &&
      (blocks.length === 0 ||
        hits.every(({ matches }) => matches.some((each) => each.blocks?.some((block) => blocks.includes(block)))));
    return matcher.at(newest, label).map((match) => {
      const issue = toIssue(use, advisory, match, matcher.fixedIn(newest));
      return { advisory, match, issue: isHitByAll(match) ? issue : asWarning(issue, NO_LOCK) };
    });
  });
}

/** An advisory that ends with a major's last release, or starts with the first ever, leaves no version beyond. */
function mayExist(advisory: Advisory, version: string): boolean {
  if (advisory.kind === 'namespace' || !advisory.affected) return true;
  const beforeFirst = advisory.affected.some(({ from }) => majorOf(from) === 0 && compareVersions(version, from) < 0);
  const fixedByNextMajor = advisory.fixedIn?.includes(`${majorOf(version) + 1}.0.0`) ?? false;
  const afterLast = advisory.affected.some(
    ({ to }) => to !== null && majorOf(to) === majorOf(version) && compareVersions(version, to) > 0,
  );
  return !beforeFirst && !(fixedByNextMajor && afterLast);
}

function matchersFor(use: ProviderUse, { catalog, today }: FindingContext): Matcher[] {
  return namespaceMatchers(use, indexFor(catalog, use.source), today).concat(usageMatchers(use, catalog, today));
}

function usageMatchers(
  use: JudgedUse,
  catalog: Catalog,
  today: string,
  isWanted: (advisory: UsageAdvisory) => boolean = () => true,
): Matcher[] {
  const { forAnyType, byType } = indexFor(catalog, use.source);
  if (forAnyType.length + use.resources.length === 0) return [];
  const advisories = new Set(forAnyType);
  for (const { type, readings } of use.resources) {
    if (!byType.has(type)) continue;
    if (readings.length === 0) for (const advisory of byType.get(type) ?? []) advisories.add(advisory);
    for (const reading of readings)
      for (const advisory of selectAdvisories(byType, type, reading)) advisories.add(advisory);
  }
  const matchers: Matcher[] = [];
  for (const advisory of advisories) {
    const matcher = isWanted(advisory) && usageMatcher(advisory, use, today);
    if (matcher) matchers.push(matcher);
  }
  return matchers;
}

function toIssue(use: JudgedUse, advisory: Advisory, match: Match, fixedIn: string | null): CheckIssue {
  const { id, kind, confidence, sources } = advisory;
  const { severity, message, summary, detail, quiet, value, stages, date = advisory.date } = match;
  const { successor, dataAsOf } = advisory.kind === 'namespace' ? NO_FACTS : advisory;
  const { file, line } = match.locationIn(use);
  const subject = advisory.kind === 'namespace' ? advisory.namespace : advisory.subject;
  const provider = use.source;
  // On Node 20, each object that starts with a spread gets its own hidden class, which slows a large scan.
  return {
    id,
    kind,
    severity,
    provider,
    date,
    value,
    successor,
    stages,
    blocks: (match.blocks && new Set(match.blocks).size) || 1,
    dataAsOf,
    fixedIn,
    message,
    summary,
    detail,
    file,
    line,
    subject,
    confidence,
    sources,
    quiet,
  };
}
