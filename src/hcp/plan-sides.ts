import { posix } from 'node:path';
import type { PlanSide, PlanSides } from '../plan/backend.ts';
import { readDelta } from '../plan/compare/difference.ts';
import { baselineRequest, lowestWorkingRequest, type PlanFiles, type PlanJob, upgradedRequest } from '../plan/job.ts';
import { errorsIn } from '../plan/json/diagnostics.ts';
import type { Delta, Plan } from '../plan/json/types.ts';
import { doubtLoggedModules } from '../plan/module-releases.ts';
import type { PlanFailure, Planned, PlanRequest } from '../plan/planner.ts';
import { refusal } from '../plan/planner.ts';
import { redact } from '../plan/redact.ts';
import type { RunLink } from '../plan/result.ts';
import { firstOfNewestLine } from '../scan/engine-pins.ts';
import { lenientTerms } from '../terraform/engine.ts';
import { blocksOf } from '../terraform/hcl/syntax.ts';
import { providerName } from '../terraform/provider.ts';
import { sortedUnique } from '../util/collections.ts';
import { nullIfProblem, problemOf } from '../util/problem.ts';
import { joinSentences } from '../util/words.ts';
import type { Packer } from './api/types.ts';
import { isCredentialError } from './health.ts';
import { isAssessed, versionsInLog } from './observe.ts';
import { findPlanTarget, UNPLANNABLE, type UploadTarget } from './plan-target.ts';
import { pausedSentence } from './recovery.ts';
import { type PlanOnly, parseRunPlan, planOnly, type WaitOptions } from './runs.ts';
import type { HcpRun } from './types.ts';
import { workspaceAddress } from './types.ts';
import type { MappingPorts, OpenWorkspace } from './workspaces.ts';

export interface HcpPlanPorts extends MappingPorts, WaitOptions {
  readonly repoFiles: PlanFiles;
  readonly pack: Packer;
  readonly offersTrust?: boolean;
}

/** One side, with the run that planned it, if one was started. */
interface SideRun {
  readonly side: PlanSide;
  readonly link?: RunLink;
  readonly pauses?: boolean;
  readonly redacted?: boolean;
}

const SKIPPED_BASELINE = {
  status: 'skipped',
  reason: 'The baseline was not planned: a retirement breaks it, and a run that errors pauses health assessments.',
} as const;

const NO_TOFU = 'HCP Terraform runs no OpenTofu, so its plans would say nothing of this upgrade.';

const STOPPED: Readonly<Record<Exclude<PlanOnly['stopped'], 'override' | null>, string>> = {
  superseded: 'The run was no longer wanted, so it was cancelled.',
  timeout: 'The run did not finish in time, so it was cancelled. Plan again when the queue is shorter.',
  unreachable: 'HCP Terraform stopped answering during the run, which it was asked to cancel. Plan again later.',
};

/** A log can hold secrets of the workspace that we cannot know to redact, so only the places of its errors are told. */
function failureIn(log: string, { dir, files }: PlanRequest, engine: string): PlanFailure {
  const errors = errorsIn(log, log);
  const places = errors
    .flatMap(({ place }) => (place ? [posix.join(dir, place)] : []))
    .filter((place) => files.includes(place.replace(/:\d+$/, '')));
  const where = places.length > 0 ? ` at ${sortedUnique(places).slice(0, 5).join(', ')}` : '';
  const cause = errors.some(({ text }) => isCredentialError(text)) ? 'credentials' : 'code';
  const text = `The run errored${where}. Its log has the details.`;
  return { status: 'failed', step: 'plan', cause, engine, errors: [{ place: null, text }] };
}

/** Whether either side may have a `check` block. A file that cannot be read or parsed may. */
export async function mayHaveChecks(files: readonly string[], repoFiles: PlanFiles): Promise<boolean> {
  for (const file of files) {
    const texts = [repoFiles, repoFiles.upgraded].flatMap((side) => side?.peek(file) ?? []);
    if (texts.length === 0) return true;
    for (const text of new Set(texts)) {
      const body = await repoFiles.syntax(file, text).catch(nullIfProblem);
      if (body === null || blocksOf(body, 'check').length > 0) return true;
    }
  }
  return false;
}

/** What a redacted plan leaves out that matters here. */
async function findHidden(plan: Plan, { files }: PlanRequest, repoFiles: PlanFiles): Promise<Planned['hides']> {
  const isMasked = ({ sensitiveFrom, sensitiveTo }: Delta): boolean => sensitiveFrom.length + sensitiveTo.length > 0;
  if ([...plan.objects.keys()].some((key) => isMasked(readDelta(plan, key)))) return 'sensitive-values';
  return (await mayHaveChecks(files, repoFiles)) ? 'checks' : undefined;
}

async function readRun(
  { hcp, workspace }: OpenWorkspace,
  run: HcpRun,
  request: PlanRequest,
  repoFiles: PlanFiles,
): Promise<SideRun> {
  const engine = `Terraform ${(request.engineRelease && run.terraformVersion) || workspace.terraformVersion} in HCP Terraform`;
  const plan = await hcp.plan(run);
  const log = await plan.log();
  if (!plan.finished) {
    if (run.status === 'errored') return { side: failureIn(log, request, engine) };
    return { side: refusal(`The run ended as \`${run.status}\`, with no plan. Plan again.`) };
  }
  const installed = versionsInLog(log);
  for (const { address, version } of request.pins) {
    const name = providerName(address);
    const found = installed.get(name) ?? version;
    if (found !== version)
      return { side: refusal(`The run used \`${name}\` ${found}, not ${version}. Check the lock file.`) };
  }
  const doubt = request.modules && doubtLoggedModules(request.modules, log);
  if (doubt) return { side: refusal(doubt) };
  const json = await plan.json();
  if (!json)
    return { side: refusal('The token may read neither form of the plan. Give it admin rights on the workspace.') };
  const parsed = await parseRunPlan(json, run.id);
  const side: Planned = {
    status: 'planned',
    // A redacted plan does not say.
    plan: { ...parsed, engineVersion: parsed.engineVersion ?? run.terraformVersion },
    engine,
    redact: (text) => redact(text, []),
    failsPolicy: run.status !== 'planned_and_finished',
    hides: json.redacted ? await findHidden(parsed, request, repoFiles) : undefined,
  };
  return { side, redacted: json.redacted };
}

/** A run takes one release and no constraint. With none, it has the workspace's. */
function releaseToAskFor({ engineRelease = [] }: PlanRequest): string | undefined {
  return firstOfNewestLine(lenientTerms(engineRelease)) ?? undefined;
}

/** Uploads one side and plans it, in a run that cannot apply. */
async function planSide(
  mapped: UploadTarget,
  request: PlanRequest,
  label: string,
  ports: HcpPlanPorts,
): Promise<SideRun> {
  const superseded = { side: refusal('The plan was no longer wanted.') };
  let made: Omit<SideRun, 'side'> = {};
  try {
    if (ports.signal?.aborted) return superseded;
    const configurationId = await mapped.hcp.uploadSpeculative(mapped.workspace, await ports.pack(request, mapped.top));
    if (ports.signal?.aborted) return superseded;
    const engine = releaseToAskFor(request);
    const providers = request.pins.map(({ address, version }) => `${address.type} ${version}`);
    const message = `tfsunset: ${label} (${[...providers, ...(engine ? [`Terraform ${engine}`] : [])].join(', ')})`;
    const { run, stopped, pauses } = await planOnly(mapped, configurationId, message, ports, engine);
    made = { link: { label, url: run.url, status: run.status }, pauses };
    if (stopped && stopped !== 'override') return { ...made, side: refusal(STOPPED[stopped]) };
    return { ...made, ...(await readRun(mapped, run, request, ports.repoFiles)) };
  } catch (error) {
    const problem = problemOf(error, { dir: request.dir });
    return { ...made, side: { ...refusal(problem.message), ...(problem.code !== 'hcp-upload' && { problem }) } };
  }
}

function refuseJob({ dir }: PlanJob, error: unknown, offersTrust = false): PlanSides {
  const found = problemOf(error, { dir });
  const trust = offersTrust && found.code === 'hcp-not-granted' && 'Or pass `--trust`, to plan with your own token.';
  const problem = { ...found, message: joinSentences(found.message, trust) };
  return {
    baseline: refusal(problem.message, { inspect: true, ...(problem.code !== UNPLANNABLE && { problem }) }),
    lacksToken: problem.code === 'hcp-no-token',
  };
}

/** Makes at most two runs. The upgraded plan is the last, since the latest run decides whether assessments go on. */
export async function planInHcp(job: PlanJob, ports: HcpPlanPorts): Promise<PlanSides> {
  const { repoFiles } = ports;
  if (job.engineMove && job.engine === 'tofu') return { baseline: refusal(NO_TOFU, { inspect: true }) };
  let target: UploadTarget;
  let assessed: boolean;
  try {
    target = await findPlanTarget(job, ports);
    assessed = await isAssessed(target);
  } catch (error) {
    return refuseJob(job, error, ports.offersTrust);
  }

  const first = job.baselineFails ? lowestWorkingRequest(job, repoFiles) : baselineRequest(job, repoFiles);
  const before = first && (await planSide(target, first, 'baseline', ports));
  const after: SideRun =
    before?.side.status === 'refused'
      ? { side: before.side }
      : await planSide(target, upgradedRequest(job, repoFiles), 'upgrade', ports);

  const started = [before, after].filter((each) => each?.link);
  const notes = [
    job.engineMove &&
      `The workspace \`${target.workspace.name}\` is set to Terraform \`${target.workspace.terraformVersion}\`, and a merge does not change that.`,
    after.redacted && 'The token may read only the redacted plans, which hide sensitive values and checks.',
    after.side.status === 'planned' && after.side.failsPolicy && 'A policy or a run task fails on the upgraded plan.',
    job.mayRegister &&
      after.link &&
      'A remote module configures its own provider, so these runs may have registered namespaces.',
  ];
  return {
    ...(before && !job.baselineFails
      ? { baseline: before.side }
      : { baseline: SKIPPED_BASELINE, lowestWorking: before?.side }),
    upgraded: after.side,
    runs: started.flatMap((each) => each?.link ?? []),
    notes: notes.flatMap((note) => note || []),
    warning: assessed && started.at(-1)?.pauses ? pausedSentence(workspaceAddress(target.workspace)) : undefined,
  };
}
