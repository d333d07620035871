// Works out the wanted pull requests from the default branch, and makes GitHub match.

import { startChecks } from '../features/checks.ts';
import type { PullRequest } from '../github/types.ts';
import { scanRepository } from '../scan/scan.ts';
import type { ModuleFetcher } from '../terraform/registry/types.ts';
import { uniqueBy } from '../util/collections.ts';
import { DAY_MS, dayOf } from '../util/dates.ts';
import type { Log } from '../util/log.ts';
import { isOutage, problem } from '../util/problem.ts';
import { listSchedules, nextWindow } from './cadence.ts';
import { chooseProposals } from './choose.ts';
import { loadAndReportConfig } from './config.ts';
import type { ContextBeforeScan, ReconcileContext, ReconcilePorts, ReconcileRequest } from './context.ts';
import { tickedUpgrades } from './dashboard/checkboxes.ts';
import {
  closeDashboard,
  type Dashboard,
  NO_DASHBOARD,
  pauseDashboard,
  readDashboard,
  updateDashboard,
} from './dashboard/issue.ts';
import { readExisting } from './existing.ts';
import type { ReconcileFingerprint } from './fingerprint.ts';
import { idleFingerprint, takeFingerprint } from './fingerprint.ts';
import { trackFindings, trackWithoutPulls } from './fix-status.ts';
import { type WatchResult, watchWorkspaces } from './hcp-watch.ts';
import { lagFinder } from './lags.ts';
import { parseMarker } from './marker.ts';
import { rerunNote } from './notes.ts';
import { otherBotName } from './other-bots.ts';
import { reconcilePulls } from './pulls.ts';
import { toWaiting, unservedBoxes } from './schedule.ts';
import { notScanned, type ReconcileSummary, summarizeRoot, type Waiting } from './summary.ts';

const SILENT: Log = { info() {}, warn() {} };

const NO_PULL_REQUESTS = problem(
  'github',
  'Pull requests are turned off in this repository. Turn them on in its settings, or set `mode: report`.',
);

/** A head that others have pushed is planned again by its review. */
async function rerunsAsked(open: readonly PullRequest[], { background }: ReconcilePorts): Promise<Set<string>> {
  const reruns = new Set<string>();
  for (const { ours, head, body } of open) {
    const isSealed = ours && parseMarker(body)?.state !== 'edited';
    if (isSealed && (await background?.notes.get(rerunNote(head)))) reruns.add(head);
  }
  return reruns;
}

async function openPulls(
  open: readonly PullRequest[],
  context: ReconcileContext,
): Promise<Omit<ReconcileSummary, 'status' | 'commit'> & { unserved: readonly string[] }> {
  const { changes, unlistedIn, outages, proposed, waiting, existing } = await chooseProposals(
    await readExisting(open, context),
    context,
  );
  const { pulls, capped, problems, incomplete } = await reconcilePulls(proposed, existing, context);
  for (const head of context.reruns) await context.background?.notes.set(rerunNote(head), null);
  const overCap = capped.flatMap(({ upgrades }) => upgrades).map((update) => toWaiting(update, context));
  const outcome = {
    pulls,
    waiting: [...overCap.map((each): Waiting => ({ ...each, reason: 'maxOpenPullRequests' })), ...waiting],
    blocked: proposed.blocked,
    problems: [...proposed.problems, ...uniqueBy(problems, ({ file, message }) => `${file} ${message}`)],
    incomplete: incomplete || proposed.problems.some((item) => !item.fromScan),
    nextWindow: nextWindow(listSchedules(context), context.now)?.toISOString() ?? null,
  };
  const { scan, catalog, config, now } = context;
  const markers = new Map(existing.ours.map(({ pull, marker }) => [pull.number, marker]));
  const attempted = { changes, proposals: proposed.proposals, markers };
  const track = trackFindings(outcome, attempted, { catalog, today: dayOf(now), ignore: config.ignore });
  const lagsOf = lagFinder(changes, catalog, dayOf(now));
  const roots = scan.roots.map((root) => ({
    ...summarizeRoot(root, track(root)),
    behind: lagsOf(root),
    compared: root.status === 'complete' && !unlistedIn.has(root.dir) && !unlistedIn.has(null),
  }));
  return { ...outcome, roots, unserved: unservedBoxes(proposed, outages, context) };
}

function rootsWithoutPulls({ scan, config, catalog, now }: ReconcileContext): ReconcileSummary['roots'] {
  const track = trackWithoutPulls(config.mode === 'report' ? 'report' : 'pulls-off');
  const lagsOf = lagFinder([], catalog, dayOf(now));
  return scan.roots.map((root) => ({ ...summarizeRoot(root, track(root)), behind: lagsOf(root) }));
}

function withWorkspaces(result: ReconcileSummary, { workspaces, problems }: WatchResult, now: Date): ReconcileSummary {
  // An apply tends to follow within hours of the merge, so the first day gets a look every hour.
  const isFresh = workspaces.some(({ merged }) => merged && now.getTime() - Date.parse(merged.mergedAt) < DAY_MS);
  const soon = isFresh ? new Date(now.getTime() + DAY_MS / 24).toISOString() : null;
  const [nextWindow = null] = [result.nextWindow, soon].filter((time) => time !== null).sort();
  return { ...result, workspaces, nextWindow, problems: [...result.problems, ...problems] };
}

async function scanAndAct(
  { open, dashboard, idle }: { open: readonly PullRequest[]; dashboard: Dashboard; idle: ReconcileFingerprint },
  unscanned: ContextBeforeScan,
): Promise<ReconcileSummary> {
  const { repoFiles, checkout, catalog, config, now, host, registries, background, hcp } = unscanned;
  const watch = hcp && background && watchWorkspaces(hcp, background, unscanned);
  let usesRemoteModules = false;
  const modules: ModuleFetcher = {
    ...registries.modules,
    fetch(...args) {
      usesRemoteModules = true;
      return registries.modules.fetch(...args);
    },
  };
  const scan = await scanRepository({
    repoFiles,
    catalog,
    config,
    today: dayOf(now),
    modules,
    unreachable: checkout.unreachable,
    checks: startChecks({ hcp: watch?.checkOptions }),
  });
  const context = { ...unscanned, scan };
  const scanned = { ...notScanned('scanned', scan.problems), commit: checkout.commit };
  const mayOpen = config.mode !== 'report' && !host.repository.noPullRequests;
  const outcome = mayOpen ? await openPulls(open, context) : { roots: rootsWithoutPulls(context), unserved: [] };
  const { unserved, ...acted } = { ...scanned, ...outcome };
  const kept = tickedUpgrades(dashboard.issue?.body ?? '').filter(({ box }) => unserved.some((each) => each === box));
  const cannotOpen = config.mode !== 'report' && !mayOpen && scan.roots.length > 0 ? [NO_PULL_REQUESTS] : [];
  const problems = [...acted.problems, ...cannotOpen, ...(context.problems ?? [])];
  const incomplete = acted.incomplete || acted.problems.some(isOutage) || kept.length > 0;
  const summary = { ...acted, problems, incomplete };
  const result = watch ? withWorkspaces(summary, await watch.follow(scan), now) : summary;

  const otherBot = config.mode === 'all' ? (open.map(otherBotName).find(Boolean) ?? null) : null;
  await updateDashboard(dashboard, { result, otherBot, kept: kept.map(({ line }) => line) }, context);
  // A workspace changes with no sign in the repository.
  if (watch) return result;
  return { ...result, fingerprint: await takeFingerprint(result, context, { idle, usesRemoteModules }) };
}

export async function reconcile(request: ReconcileRequest, ports: ReconcilePorts): Promise<ReconcileSummary> {
  const { host, log } = ports;
  const { now, dryRun } = request;
  if (host.repository.readOnly) return { ...notScanned('read-only'), fingerprint: idleFingerprint(now) };
  // Listed before the clone. The other way round, one that merged in between would be opened again.
  const open = host.repository.noPullRequests ? [] : await host.pulls.listOpen();
  return ports.withBase(async (base) => {
    if (!base) return { ...notScanned('empty'), fingerprint: idleFingerprint(now) };
    const loaded = await loadAndReportConfig(request, ports, base);
    const idle = idleFingerprint(now, base.checkout.commit, loaded.organisation);
    const isWanted = 'config' in loaded && loaded.config.dashboard && loaded.config.mode !== 'off';
    const dashboard = dryRun ? NO_DASHBOARD : await readDashboard(host.issues, isWanted ? log : SILENT);
    if ('problem' in loaded) {
      await pauseDashboard(dashboard, host.issues);
      return { ...notScanned('paused', [loaded.problem]), fingerprint: idle };
    }
    const { config } = loaded;
    if (config.mode === 'off') {
      await closeDashboard(dashboard, host.issues, 'The config sets `mode: off`.');
      return { ...notScanned('off'), fingerprint: idle };
    }
    const asks = { asked: dashboard.asked, reruns: await rerunsAsked(open, ports) };
    const context = { ...request, ...ports, ...base, ...asks, config, runners: ports.runners(base) };
    return scanAndAct({ open, dashboard, idle }, context);
  });
}
