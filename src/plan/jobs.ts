import { posix } from 'node:path';
import { changedDefaults, type MigrationRules, migrationSteps } from '../catalog/migration-rules.ts';
import { indexFor } from '../catalog/provider-index.ts';
import type { Catalog, Registrations } from '../catalog/types.ts';
import type { Config } from '../config/settings.ts';
import { KIND_NAMES, settingsFor } from '../config/settings.ts';
import { engineInUse, pinnedReleases } from '../scan/engine-pins.ts';
import type { ProviderUse, RootModule } from '../scan/root.ts';
import { filesBehind } from '../scan/ties.ts';
import { satisfies } from '../terraform/constraint.ts';
import type { Value } from '../terraform/hcl/value.ts';
import { callId } from '../terraform/module/types.ts';
import { compareVersions, inRanges } from '../terraform/version.ts';
import { changedCode } from '../upgrade/post-upgrade.ts';
import { type Proposal, proposalEdits } from '../upgrade/proposal.ts';
import type { Update } from '../upgrade/updater.ts';
import { compareText, groupBy, sortedUnique, uniqueBy } from '../util/collections.ts';
import { type EngineMove, type Hint, type JobUpgrade, type PlanJob, releaseNoteHint } from './job.ts';
import { expectedAfterBumps } from './module-releases.ts';
import { moduleDirs } from './named-paths.ts';
import { directoriesUpFrom } from './unit-paths.ts';

function registeredBy(data: Registrations, settings: ReadonlyMap<string, Value>, version: string): string[] {
  const chosen = settings.get('resource_provider_registrations');
  const set = typeof chosen === 'string' ? chosen : data.defaultSet.find((range) => inRanges(version, [range]))?.set;
  return Object.entries(data.namespaces).flatMap(([name, sets]) =>
    inRanges(version, sets[set ?? ''] ?? []) ? [name] : [],
  );
}

/** The namespaces that some configuration of a provider registers at `to`, and none did at `from`. */
function newNamespaces(data: Registrations, use: ProviderUse, from: string, to: string): string[] {
  const all = use.configurations.length > 0 ? use.configurations.map(({ settings }) => settings) : [new Map()];
  // A switch that is off today stays off: a migration carries it over to the new release's argument.
  const active = all.filter((settings) =>
    data.switches.every(
      ({ argument, off, versions }) => !inRanges(from, versions) || String(settings.get(argument)) !== String(off),
    ),
  );
  const old = new Set(
    active.flatMap((settings) => registeredBy(data, settings, from)).map((name) => name.toLowerCase()),
  );
  const now = active.flatMap((settings) => registeredBy(data, settings, to));
  return sortedUnique(now.filter((name) => !old.has(name.toLowerCase())));
}

export interface JobSettings {
  readonly config: Config;
  readonly catalog: Catalog;
  /** From `loadMigrationRules()`. They explain changes that come from a changed default. */
  readonly rules: MigrationRules;
}

export interface EvidenceInput extends JobSettings {
  readonly proposal: Proposal;
}

export type RootUpgrade = Pick<Update, 'kind' | 'root' | 'name' | 'from' | 'to' | 'fixes'>;
type UsedUpgrade = RootUpgrade & { readonly provider: string; readonly use: ProviderUse };

function jobUpgrade({ provider, from, to, fixes, use }: UsedUpgrade): JobUpgrade {
  // A withdrawn namespace needs no other release, since registration is off in both plans.
  const releases = fixes.flatMap(
    ({ severity, kind, fixedIn }) => (severity === 'broken' && kind !== 'namespace' && fixedIn) || [],
  );
  const lowest = releases.sort(compareVersions).at(-1);
  const lowestWorking = lowest && compareVersions(lowest, to) < 0 ? lowest : null;
  const refusing = use.constraints.filter(
    ({ via, terms }) => lowestWorking && !via && !satisfies(terms, lowestWorking),
  );
  const places = uniqueBy(refusing, ({ file, span }) => `${file} ${span.start}`);
  const loosen = places.map(({ file, span: { start, end } }) => ({ file, start, end, text: `"${lowestWorking}"` }));
  const locked =
    use.lockEntry !== null || use.constraints.some(({ terms }) => terms.some(({ operator }) => operator === '='));
  return { provider, address: use.address, from, to, locked, lowestWorking, loosen };
}

function hintsFor(upgrade: UsedUpgrade, rules: MigrationRules, releaseNotes: Proposal['releaseNotes']): Hint[] {
  const { provider, from, to, use } = upgrade;
  const groups = migrationSteps(rules, upgrade).flatMap((step) => step.groups);
  return sortedUnique(use.resources.flatMap(({ mode, type }) => (mode === 'resource' ? [type] : []))).flatMap(
    (type) => {
      const paths = groups.flatMap((group) => (group.on.includes(type) ? group.rules : [])).map(({ path }) => path);
      const defaults = sortedUnique(paths.map((path) => path.replace(/\..*/, ''))).flatMap((attribute) =>
        changedDefaults(rules, { provider, from, to, type, attribute }).map(
          ({ text }): Hint => ({ kind: 'changed-default', type, attribute, text }),
        ),
      );
      const notes = releaseNotes
        .filter(({ types, version }) => types.includes(type) && compareVersions(version, from) > 0)
        .map(({ version, text }) => releaseNoteHint(type, version, text));
      return [...defaults, ...notes];
    },
  );
}

function mayRegister({ providers }: RootModule): boolean {
  return providers.some(
    ({ address, configurations }) => /^az(urerm|api)$/.test(address.type) && configurations.some(({ via }) => via),
  );
}

/** Registration is off in every plan, so a withdrawn namespace breaks no baseline. A mere announcement may not either. */
function breaksBaseline({ root, fixes }: RootUpgrade): boolean {
  return fixes.some(
    ({ severity, kind, confidence }) =>
      severity === 'broken' && confidence !== 'announced-only' && (kind !== 'namespace' || mayRegister(root)),
  );
}

function exactEngineMove(upgrades: readonly RootUpgrade[]): EngineMove | undefined {
  const move = upgrades.find(({ kind }) => kind === 'engine');
  return move && { from: [move.from], to: [move.to], anyPatch: pinnedReleases(move.root.versionPins).length === 0 };
}

type JobExtras = Partial<Pick<PlanJob, 'edits' | 'engineMove' | 'modules'> & Pick<Proposal, 'releaseNotes'>>;

/** One job for each target of a root. `upgrades` may be empty, as for a branch that changes only its code. */
export function rootJobs(
  root: RootModule,
  all: readonly RootUpgrade[],
  { config, catalog, rules }: JobSettings,
  { edits = [], releaseNotes = [], modules = [], engineMove = exactEngineMove(all) }: JobExtras = {},
): PlanJob[] {
  const { dir, engine, requiredVersions, backend, declaresResources, files, lock } = root;
  const upgrades = all.flatMap((upgrade) => {
    const use = root.providers.find(({ source }) => source === upgrade.name);
    return use && KIND_NAMES[upgrade.kind] === 'providers' ? [{ ...upgrade, provider: upgrade.name, use }] : [];
  });
  const first = settingsFor(config, dir, all[0]).plan;
  const settings = [first, ...all.slice(1).map((update) => settingsFor(config, dir, update).plan)];
  const resources = upgrades.flatMap(({ use }) => use.resources).filter(({ mode }) => mode !== 'ephemeral');
  const shared: Omit<PlanJob, 'target'> = {
    ...{ dir, engine, requiredVersions, backend, declaresResources, files, edits },
    ...(engineMove && { engine: engineInUse(root), engineMove }),
    upgrades: upgrades.map(jobUpgrade),
    ...(modules.length > 0 && { modules }),
    types: sortedUnique(resources.map(({ mode, type }) => (mode === 'data' ? `data.${type}` : type))),
    showValues: settings.every(({ showValues }) => showValues),
    hints: upgrades.flatMap((upgrade) => hintsFor(upgrade, rules, releaseNotes)),
    knowsDefaults: upgrades
      .flatMap((upgrade) => migrationSteps(rules, upgrade).flatMap(({ groups }) => groups))
      .some((group) => group.rules.some(({ kind }) => kind === 'default')),
    registers: upgrades.flatMap(({ provider, use, from, to }) => {
      const data = indexFor(catalog, provider).data?.registrations;
      return data ? newNamespaces(data, use, from, to) : [];
    }),
    // A plan runs all of a root's providers, so a rule that forbids it for one forbids it for all.
    runner: settings.some(({ runner }) => runner === 'none') ? 'none' : first.runner,
    terragrunt: Boolean(root.terragrunt),
    ...(root.isStack && { isStack: true }),
    ...(root.terragrunt && lock && posix.dirname(lock.file) !== dir && { copiedLock: lock.file }),
    ...(root.unitStack && { stackFiles: [...new Set([root.unitStack, ...root.unitFiles])] }),
    baselineFails: all.some(breaksBaseline),
    mayRegister: mayRegister(root),
  };
  const targets = settings.flatMap((plan) => plan.targets);
  return uniqueBy(targets, ({ name }) => name).map((target) => ({ ...shared, target }));
}

/** One job for each root and target of a proposal, in order. Equal input gives equal jobs, so a hash can key them. */
export function planJobs({ proposal, ...settings }: EvidenceInput): PlanJob[] {
  const editsByDir = groupBy(proposalEdits(proposal), ({ path }) => posix.dirname(path));
  const used = proposal.upgrades.filter(
    ({ kind, root, name }) => KIND_NAMES[kind] !== 'providers' || root.providers.some(({ source }) => source === name),
  );
  const roots = [...groupBy(used, ({ root }) => root.dir)].sort(([a], [b]) => compareText(a, b));
  // A linked file is edited where it really is, which may be in no root's own directories.
  const claimed = new Set(used.flatMap(({ root }) => moduleDirs(root)));
  const elsewhere = [...editsByDir.keys()].filter((dir) => !claimed.has(dir));
  // What a command wrote in one root's directory, another root may read.
  const written = changedCode(proposal.postUpgrade).map((path) => posix.dirname(path));
  const bumps = new Map(proposal.bumps?.map((bump) => [callId(bump.pin.call), bump]));
  return roots.flatMap(([, upgrades]) => {
    const [{ root }] = upgrades;
    const above = root.terragrunt ? [...directoriesUpFrom(root.dir), ...filesBehind(root).map(posix.dirname)] : [];
    const edits = [...new Set([...moduleDirs(root), ...above, ...elsewhere, ...written])].flatMap(
      (dir) => editsByDir.get(dir) ?? [],
    );
    const modules = expectedAfterBumps(root.remoteCalls, bumps);
    return rootJobs(root, upgrades, settings, { edits, modules, releaseNotes: proposal.releaseNotes });
  });
}
