import type { ProviderIndex } from '../../catalog/provider-index.ts';
import type { NamespaceAdvisory, ProviderData, Registrations } from '../../catalog/types.ts';
import type { Severity } from '../../scan/finding.ts';
import { type ArgumentValues, type ProviderUse, possibleSettings } from '../../scan/root.ts';
import { EXTRA_NAMESPACES } from '../../scan/selection.ts';
import type { Value } from '../../terraform/hcl/value.ts';
import { shortName } from '../../terraform/provider.ts';
import { compareVersions, inRanges, type VersionRange } from '../../terraform/version.ts';
import { concatMap, remember } from '../../util/collections.ts';
import { locateInRepo, type Match, type Matcher, retirement, severityByDate, valueIs } from './match.ts';

// A namespace advisory names no versions. They follow from what each release registers, and how it takes a failure.

type Sets = Registrations['namespaces'][string];
/** `fatal`: start-up fails. `possible`: it fails only in a subscription that lists the namespace but refuses it. */
type Exposure = 'fatal' | 'possible';

const NO_SETTINGS: ArgumentValues = new Map();
const NO_MATCH: readonly Match[] = [];

const MAX_SHARED = 1_000;
const shared = new WeakMap<ProviderIndex, Map<string, Matcher[]>>();

/** Only the settings of a root's provider blocks matter, and a fleet has few variants, so roots share the answers. */
export function namespaceMatchers(
  use: Pick<ProviderUse, 'configurations'>,
  index: ProviderIndex,
  today: string,
): readonly Matcher[] {
  const { data, namespaces } = index;
  const registrations = data?.registrations;
  if (!registrations) return [];
  const blocks = use.configurations.length > 0 ? concatMap(use.configurations, possibleSettings) : [NO_SETTINGS];
  const key = today + blocks.map(settingsKey).join();
  const known = remember(shared, index, () => new Map());
  if (known.size > MAX_SHARED) known.clear();
  return remember(known, key, () =>
    namespaces.map((advisory) => namespaceMatcher(advisory, blocks, data, registrations, today)),
  );
}

function settingsKey(settings: ArgumentValues): string {
  const unknown = (_: string, value: unknown): unknown => (value === undefined ? {} : value);
  let key = '';
  settings.forEach((value, name) => {
    key += `${name}=${typeof value === 'object' ? JSON.stringify(value, unknown) : JSON.stringify(value)};`;
  });
  return key;
}

function namespaceMatcher(
  advisory: NamespaceAdvisory,
  blocks: readonly ArgumentValues[],
  data: ProviderData,
  registrations: Registrations,
  today: string,
): Matcher {
  const sets = setsHolding(advisory, registrations);
  const registersAt = (version: string, settings: ArgumentValues): boolean | undefined =>
    registers(advisory.namespace, sets, registrations, version, settings);
  const isHit = (version: string): boolean =>
    exposure(advisory, registrations, version) !== null &&
    [NO_SETTINGS, ...blocks].some((settings) => registersAt(version, settings) === true);

  function matchAt(version: string, label: string): Match {
    const answers = blocks.map((settings) => registersAt(version, settings));
    const registered = answers.includes(true) || (answers.includes(undefined) ? undefined : false);
    const [severity, text] = judge(advisory, registrations, version, registered, today);
    return {
      severity,
      message: `${label} ${text}`,
      summary: `The ${shortName(data.provider)} in use ${text}`,
      detail: label,
      quiet: advisory.state === 'announced',
      locationIn(use) {
        const isUnknown = (settings: ArgumentValues): boolean => registersAt(version, settings) === undefined;
        const unknown =
          registered === undefined && use.configurations.find((each) => possibleSettings(each).some(isUnknown));
        return unknown ? locateInRepo(unknown) : use.location;
      },
    };
  }

  const hits = new Map<string, boolean>();
  const matches = new Map<string, Map<string, Match[]>>();
  const fixes = new Map<string, string | null>();
  return {
    advisory,
    edges: () => [...Object.values(sets).flat(), ...registrations.behaviour].flatMap(rangeEnds),
    fixedIn: (version) =>
      remember(
        fixes,
        version,
        () => laterReleases(data, version).find((later) => !remember(hits, later, isHit)) ?? null,
      ),
    at(version, label): readonly Match[] {
      if (!remember(hits, version, isHit)) return NO_MATCH;
      const byLabel = remember(matches, version, () => new Map<string, Match[]>());
      return remember(byLabel, label, () => [matchAt(version, label)]);
    },
  };
}

/** The severity, and the words that follow the provider's name. */
function judge(
  advisory: NamespaceAdvisory,
  registrations: Registrations,
  version: string,
  registered: boolean | undefined,
  today: string,
): [Severity, string] {
  const announced = advisory.state === 'announced';
  const namespace = `${advisory.namespace}, ${announced ? 'whose service' : 'which'} ${retirement(advisory.date, today)}`;
  if (registered === false) return ['info', `would register ${namespace}, but every provider block turns that off.`];
  if (registered === undefined) {
    return [
      'warning',
      `registers ${namespace}, unless this provider block turns that off. Its setting cannot be resolved from the repository.`,
    ];
  }
  if (announced) return ['warning', `registers ${namespace}. Plans will fail if Azure withdraws the namespace too.`];
  if (exposure(advisory, registrations, version) === 'possible') {
    return [
      'warning',
      `registers ${namespace}. Plans fail only in a subscription that lists it but refuses to register it.`,
    ];
  }
  const severity = severityByDate(advisory.date, today);
  const variable = registrations.switches.find(({ versions }) => inRanges(version, versions))?.env;
  const fails = severity === 'broken' ? 'Every plan fails' : 'From then on every plan will fail';
  const unless = variable ? `, unless ${variable} is set where it runs, which a scan cannot see` : '';
  return [severity, `registers ${namespace}. ${fails}${unless}.`];
}

/** Releases have spelled one namespace in more than one letter case. */
function setsHolding(advisory: NamespaceAdvisory, { namespaces }: Registrations): Sets {
  const sets: Record<string, VersionRange[]> = {};
  const wanted = advisory.namespace.toLowerCase();
  for (const name of Object.keys(namespaces).filter((each) => each.toLowerCase() === wanted)) {
    for (const [set, ranges] of Object.entries(namespaces[name] ?? {})) sets[set] = [...(sets[set] ?? []), ...ranges];
  }
  return sets;
}

function exposure({ state }: NamespaceAdvisory, { behaviour }: Registrations, version: string): Exposure | null {
  const reaction = behaviour.find((range) => inRanges(version, [range]));
  if (!reaction) return null;
  if (state !== 'refused' && reaction.absent === 'error') return 'fatal';
  const refusable = state === 'refused' || (state === 'absent' && reaction.absent === 'ignored');
  return refusable && reaction.refused === 'error' ? 'possible' : null;
}

/** Whether a provider block with these settings registers the namespace. Undefined when that is not known. */
function registers(
  namespace: string,
  sets: Sets,
  registrations: Registrations,
  version: string,
  settings: ArgumentValues,
): boolean | undefined {
  const defaultSet = registrations.defaultSet.find((range) => inRanges(version, [range]))?.set ?? '';
  let set: Value = defaultSet;
  let off: boolean | undefined = false;
  for (const { argument, off: value, versions } of registrations.switches) {
    const setting = settings.get(argument);
    if (!settings.has(argument) || setting === null || !inRanges(version, versions)) continue;
    // A switch that takes a name chooses a set, of which one is empty.
    if (typeof value === 'string') set = setting;
    else if (off !== true) off = valueIs(setting, value) === false ? off : valueIs(setting, value);
  }
  const extra = settings.get(EXTRA_NAMESPACES);
  const named = Array.isArray(extra) ? extra.map((name) => valueIs(name, namespace)) : [];
  if (named.includes(true)) return true;
  const inSet = typeof set === 'string' ? Object.hasOwn(sets, set) && inRanges(version, sets[set] ?? []) : undefined;
  if (off !== true && inSet !== false) return off === false ? inSet : undefined;
  return named.includes(undefined) || (settings.has(EXTRA_NAMESPACES) && extra === undefined) ? undefined : false;
}

export function rangeEnds({ from, to }: VersionRange): string[] {
  return to === null ? [from] : [from, to];
}

function laterReleases({ releases }: ProviderData, version: string): string[] {
  const last = releases.findLastIndex((release) => compareVersions(release.version, version) <= 0);
  return releases.slice(last + 1).map((release) => release.version);
}
