// What a branch changes, read from its two commits alone, whoever made it.

import type { MigrationRules } from '../../catalog/migration-rules.ts';
import type { Catalog } from '../../catalog/types.ts';
import { parseConfig } from '../../config/schema.ts';
import type { Dependency } from '../../config/settings.ts';
import { CONFIG_PATH, type Config, type ConfigFile, settingsFor } from '../../config/settings.ts';
import { startChecks } from '../../features/checks.ts';
import { UPDATERS } from '../../features/updaters.ts';
import type { RepositoryHost } from '../../github/types.ts';
import { engineMoveBetween } from '../../plan/engine-move.ts';
import type { PlanJob } from '../../plan/job.ts';
import { type JobSettings, rootJobs } from '../../plan/jobs.ts';
import { expectedOnBranch } from '../../plan/module-releases.ts';
import type { PlanResult } from '../../plan/result.ts';
import { unplanned } from '../../plan/result.ts';
import type { Commits } from '../../plan/runner.ts';
import { isEndOfLife, isUrgent } from '../../scan/finding.ts';
import type { RootModule } from '../../scan/root.ts';
import { type RepositoryScan, scanRepository } from '../../scan/scan.ts';
import type { Tree } from '../../terraform/files/repo-files.ts';
import { callId, type RemoteCall } from '../../terraform/module/types.ts';
import type { ModuleFetcher } from '../../terraform/registry/types.ts';
import { isVersionFilePath } from '../../terraform/version-files.ts';
import { findUnplanned } from '../../upgrade/modules/unplanned.ts';
import type { UnplannedChange } from '../../upgrade/proposal.ts';
import type { InUse } from '../../upgrade/updater.ts';
import { groupBy, sortedUnique } from '../../util/collections.ts';
import type { Problem } from '../../util/problem.ts';
import { isOutage, ProblemError } from '../../util/problem.ts';
import { valueOrThrow } from '../../util/yaml/yaml.ts';
import type { Base } from '../context.ts';
import { branchInputHashes } from '../runners/plan-inputs.ts';
import { unplannedLines } from '../text/unplanned.ts';

export interface BranchRequest {
  readonly catalog: Catalog;
  readonly rules: MigrationRules;
  readonly today: string;
}

export interface BranchPorts {
  readonly host: RepositoryHost;
  withCommit<T>(commit: string, use: (base: Base) => Promise<T>): Promise<T>;
  loadConfig(tree: Pick<Tree, 'read'>, organisation: ConfigFile): Promise<Config>;
  readonly modules: ModuleFetcher | undefined;
}

export type BranchSides = Readonly<Record<keyof Commits, Base & { readonly scan: RepositoryScan }>>;

/** A dependency whose version or constraints differ. A version is null when only `init` can tell it. */
export interface VersionMove extends Dependency {
  readonly from: string | null;
  readonly to: string | null;
}

export type ConfiguredRequest = BranchRequest & { readonly config: Config };

/** Whether any of these files can change a version or a finding. */
export function changesTerraform(files: ReadonlyMap<string, unknown>): boolean {
  return [...files.keys()].some((path) => /\.(tf|tofu|tfvars|hcl)(\.json)?$/.test(path) || isVersionFilePath(path));
}

/** From the default branch, so that no branch chooses how it is judged. */
export async function trustedConfig({ host, loadConfig }: BranchPorts): Promise<Config> {
  const text = await host.reviews.file(CONFIG_PATH, host.repository.defaultBranch);
  const shared = `${host.repository.owner}/.github`;
  const inherited = host.repository.fullName === shared ? null : await host.organisationFile(CONFIG_PATH);
  const organisation = valueOrThrow(parseConfig(inherited ?? '', `${shared}/${CONFIG_PATH}`));
  return loadConfig({ read: (path) => (path === CONFIG_PATH ? text : null) }, organisation);
}

export function withSides<T>(
  commits: Commits,
  { catalog, config, today }: ConfiguredRequest,
  { withCommit, modules }: BranchPorts,
  use: (sides: BranchSides) => Promise<T>,
): Promise<T> {
  const open = (commit: string, then: (side: BranchSides['base']) => Promise<T>): Promise<T> =>
    withCommit(commit, async (side) => {
      const { repoFiles, checkout } = side;
      const request = { repoFiles, catalog, config, today, modules, unreachable: checkout.unreachable };
      return then({ ...side, scan: await scanRepository({ ...request, checks: startChecks() }) });
    });
  return open(commits.base, (base) =>
    open(commits.head, async (head) => {
      // Nothing can be said of the branch until it is over, so the job is tried again.
      const outage = (await problemsOfChangedRoots({ base, head })).find(isOutage);
      if (outage) throw new ProblemError(outage.code, outage.message, outage);
      return use({ base, head });
    }),
  );
}

/** What could not be read, on either side, of the roots whose files the branch changes. */
export async function problemsOfChangedRoots({ base, head }: BranchSides): Promise<Problem[]> {
  const problems = groupBy([...base.scan.problems, ...head.scan.problems], ({ dir }) => dir);
  const found: Problem[] = [];
  for (const { dir, files, lock } of [...base.scan.roots, ...head.scan.roots].filter(({ dir }) => problems.has(dir))) {
    const paths = [dir, ...files, ...(lock ? [lock.file] : [])].map(head.repoFiles.canonicalPath);
    const [before, after] = [await base.checkout.entries(paths), await head.checkout.entries(paths)];
    if (paths.some((path) => before.get(path)?.sha !== after.get(path)?.sha)) found.push(...(problems.get(dir) ?? []));
  }
  return found;
}

function pairedRoots({ base, head }: BranchSides): [RootModule, RootModule][] {
  const after = new Map(head.scan.roots.map((root) => [root.dir, root]));
  return base.scan.roots.flatMap((root) => {
    const other = after.get(root.dir);
    return other ? [[root, other]] : [];
  });
}

function movesIn([before, after]: [RootModule, RootModule], { base, head }: BranchSides): VersionMove[] {
  return UPDATERS.flatMap((updater) => {
    const [was, is] = [updater.inUse(before, base.repoFiles), updater.inUse(after, head.repoFiles)];
    const changed = (uses: readonly InUse[], others: readonly InUse[]): Map<string, InUse[]> => {
      const idOf = ({ id, name, version, wanted }: InUse): string => JSON.stringify([id, name, version, wanted]);
      const same = new Set(others.map(idOf));
      return groupBy(
        uses.filter((use) => !same.has(idOf(use))),
        ({ name }) => name,
      );
    };
    const now = changed(is, was);
    // A root can call one module at several versions. The calls that differ pair up by name, or else in their order.
    return [...changed(was, is).values()].flatMap((alike) =>
      alike.flatMap(({ kind, name, id, version: from, wanted }, index) => {
        const next = now.get(name)?.find((each) => each.id === id) ?? now.get(name)?.[index];
        const isMoved =
          next && (from !== null && next.version !== null ? from !== next.version : wanted !== next.wanted);
        return isMoved ? { kind, name, from, to: next.version } : [];
      }),
    );
  });
}

export function versionMoves(sides: BranchSides): VersionMove[] {
  return pairedRoots(sides).flatMap((pair) => movesIn(pair, sides));
}

/** The lines on what no plan shows, in the roots whose remote modules differ. The branch's own edits there count too. */
export async function unplannedOnBranch(sides: BranchSides): Promise<string[]> {
  const releaseOf = (call: RemoteCall): string =>
    `${callId(call)} ${call.source} ${call.version} ${call.constraint?.value}`;
  const without = (own: RootModule, other: RootModule): RemoteCall[] => {
    const same = new Set(other.remoteCalls.map(releaseOf));
    return own.remoteCalls.filter((call) => !same.has(releaseOf(call)));
  };
  const byRoot: UnplannedChange[][] = [];
  for (const [before, after] of pairedRoots(sides)) {
    const [gone, come] = [without(before, after), without(after, before)];
    if (gone.length === 0 || come.length === 0) continue;
    const [was, now] = [await sides.base.scan.inspect(before.dir), await sides.head.scan.inspect(after.dir)];
    byRoot.push(await findUnplanned(was, now, new Set([...gone, ...come].map(callId))));
  }
  return unplannedLines(byRoot.flat(), byRoot.length);
}

function pairJobs(pair: [RootModule, RootModule], sides: BranchSides, settings: JobSettings): PlanJob[] {
  const [before, after] = pair;
  const root = {
    ...before,
    files: sortedUnique([...before.files, ...after.files]),
    declaresResources: before.declaresResources || after.declaresResources,
  };
  const left = new Set(after.findings.map(({ advisory }) => advisory));
  const moves = movesIn(pair, sides);
  const engineMove = moves.some(({ kind }) => kind === 'engine') ? engineMoveBetween(before, after) : undefined;
  const upgrades = moves.flatMap(({ kind, name, from, to }) => {
    const fixes = before.findings.filter(
      (item) => item.provider === name && isUrgent(item) && !isEndOfLife(item) && !left.has(item.advisory),
    );
    return from && to ? [{ kind, root, name, from, to, fixes }] : [];
  });
  const extras = { engineMove, modules: expectedOnBranch(before.remoteCalls, after.remoteCalls) };
  return rootJobs(upgrades.length > 0 ? root : { ...before, files: root.files }, upgrades, settings, extras);
}

/**
 * A job for every root whose inputs differ, whether or not a provider moves in it, since a verdict speaks for the
 * whole branch. Upgraded roots come first. The jobs have no edits: their second side is the head's own tree.
 */
export async function branchJobs(
  sides: BranchSides,
  configured: ConfiguredRequest,
): Promise<{ jobs: PlanJob[]; lone: PlanResult[] }> {
  const pairs = pairedRoots(sides);
  const all = pairs
    .flatMap((pair) => pairJobs(pair, sides, configured))
    .sort((a, b) => Number(b.upgrades.length > 0) - Number(a.upgrades.length > 0));
  const [before, after] = [await branchInputHashes(all, sides.base), await branchInputHashes(all, sides.head)];
  const paired = new Set(pairs.map(([{ dir }]) => dir));
  const lone = [...sides.base.scan.roots, ...sides.head.scan.roots]
    .filter(({ dir }) => !paired.has(dir))
    .flatMap(({ dir }) => settingsFor(configured.config, dir).plan.targets.map((target) => ({ dir, target })))
    .map((job) => unplanned(job, 'This branch adds or removes this root, so it has no two plans to compare.'));
  return { jobs: all.filter(({ engineMove }, index) => engineMove || before[index] !== after[index]), lone };
}
