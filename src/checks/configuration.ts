import { type Absence, indexFor } from '../catalog/provider-index.ts';
import type { Catalog } from '../catalog/types.ts';
import type { CheckIssue, CheckResult, Inspection } from '../scan/check.ts';
import { termsOf } from '../scan/effective.ts';
import type { ProviderUse, ResourceUse, RootModule } from '../scan/root.ts';
import { sampleAllowed, satisfies, type Term } from '../terraform/constraint.ts';
import { ENGINE_NAMES, isPublicRegistry, PUBLIC_REGISTRIES, shortName } from '../terraform/provider.ts';
import { inRanges, type Release } from '../terraform/version.ts';
import { concatMap, groupBy } from '../util/collections.ts';
import type { Location } from '../util/problem.ts';
import { backticked } from '../util/words.ts';
import { locateInRepo } from './advisories/match.ts';
import { describeResources } from './advisories/match-usage.ts';

// Findings that need no advisory: they follow from the root itself, or from the provider's own history.

export function warning(id: string, provider: string | null, { file, line }: Location, summary: string): CheckIssue {
  return { id, severity: 'warning', provider, summary, file, line };
}

/** The `subject` that identifies the finding about a removed type. */
export function removedTypeSubject({ mode, type }: Pick<ResourceUse, 'mode' | 'type'>): string {
  return `The ${mode === 'data' ? 'data source' : 'resource type'} \`${type}\``;
}

export function checkRemovedTypes({ root, catalog }: Inspection): CheckResult {
  return { issues: concatMap(root.providers, (use) => removedTypeIssues(use, catalog)) };
}

/** With no version known, it tries the lowest that the constraints allow. */
export function removedTypeIssues(
  use: ProviderUse,
  catalog: Catalog,
  known: string | null = use.effective,
): CheckIssue[] {
  const { absences } = indexFor(catalog, use.source);
  if (!use.resources.some(({ type }) => absences.has(type))) return [];
  const version = known ?? sampleAllowed(termsOf(use.constraints), [])[0];
  if (!version) return [];
  const name = shortName(use.source);
  const label = known ? `${name} ${known}` : `Any ${name} that the constraints admit`;
  const gone = (resource: ResourceUse): Absence | undefined =>
    absences.get(resource.type)?.find((absence) => absence.mode === resource.mode && inRanges(version, [absence]));
  const lacking = use.resources.filter(gone);
  return [...groupBy(lacking, gone)].flatMap(([absence, resources]): CheckIssue[] => {
    if (!absence) return [];
    const { from: removedIn } = absence;
    const remedy = remedyFor(absence);
    const message = `${label} no longer has the type of ${describeResources(resources)}, so every plan fails. ${remedy}`;
    const kind = 'removed-type';
    const subject = removedTypeSubject(absence);
    return [
      {
        ...locateInRepo(resources[0]),
        id: kind,
        kind,
        severity: 'broken',
        provider: use.source,
        subject,
        blocks: resources.length,
        message,
        summary: `${subject} was removed in ${removedIn}, so every plan fails. ${remedy}`,
        detail: `${label}, ${describeResources(resources)}`,
      },
    ];
  });
}

function remedyFor({ successors, from, to }: Absence): string {
  if (to !== null) return `Use a release after ${to}, which has it again.`;
  const move =
    successors.length > 0 ? `Move to ${successors.map(backticked).join(' or ')}` : 'It has no successor: remove it';
  return `${move}, or stay below ${from}.`;
}

export function checkConfiguration({ root, catalog }: Inspection): CheckResult {
  const unknown = root.unknownSyntax.slice(0, 1).map((place) => {
    const message =
      'This expression is in syntax that tfsunset does not know, such as that of Terraform 0.11. No version depends on it, so it was passed over.';
    return warning('unknown-syntax', null, place, message);
  });
  const skipped = root.skippedFiles.map(({ file, line, message }) =>
    warning('unreadable-file', null, { file: file ?? root.dir, line: line ?? 1 }, message),
  );
  const versions = concatMap(root.providers, (use) => versionIssues(root, use, catalog));
  return { issues: versions.concat(hostIssues(root), unknown, skipped) };
}

function versionIssues({ lock }: RootModule, use: ProviderUse, catalog: Catalog): CheckIssue[] {
  const { source, lockEntry } = use;
  const terms = termsOf(use.constraints);
  if (lockEntry && satisfies(terms, lockEntry.version)) return [];
  const written = (): string => [...new Set(use.constraints.map(({ value }) => `\`${value}\``))].join(' and ');
  const settled = use.effective !== null && satisfies(terms, use.effective);
  if (!settled && sampleAllowed(terms, []).length === 0) {
    const message = `No version of ${shortName(source)} satisfies ${written()}, so init fails. Make the constraints agree.`;
    return [warning('constraint-conflict', source, use.location, message)];
  }
  if (!settled && fallsBetweenReleases(terms, indexFor(catalog, source).data?.releases ?? [])) {
    const message = `No known release of ${shortName(source)} satisfies ${written()}, so init may fail. Check the constraints.`;
    return [warning('constraint-conflict', source, use.location, message)];
  }
  if (!lock || !lockEntry) return [];
  const judged = use.effective === lockEntry.version ? '' : ', so the constraints were judged instead';
  const message = `The lock holds ${shortName(source)} ${lockEntry.version}, which ${written()} does not admit${judged}. Run init -upgrade.`;
  return [warning('lock-mismatch', source, { file: lock.file, line: lockEntry.versionLine }, message)];
}

/** Beyond either end of the list, a release may well exist that we do not know. */
function fallsBetweenReleases(terms: readonly Term[], releases: readonly Release[]): boolean {
  const [first, last] = [releases[0], releases.at(-1)];
  if (!first || !last || releases.some(({ version }) => satisfies(terms, version))) return false;
  return sampleAllowed(terms, []).every((version) => inRanges(version, [{ from: first.version, to: last.version }]));
}

function hostIssues({ lock, engine, providers }: RootModule): CheckIssue[] {
  const use = providers.find(
    ({ lockEntry, address }) =>
      lockEntry && isPublicRegistry(address.host) && address.host !== PUBLIC_REGISTRIES[engine],
  );
  const agrees = providers.some(({ lockEntry }) => lockEntry?.address.host === PUBLIC_REGISTRIES[engine]);
  if (!lock || !use?.lockEntry || agrees) return [];
  const message = `The lock names ${use.address.host}, but this root runs on ${ENGINE_NAMES[engine]}, which may ignore it and choose other versions. Lock it again with that engine, or set "engine" in the config.`;
  return [warning('lock-host-mismatch', use.source, { file: lock.file, line: use.lockEntry.line }, message)];
}
