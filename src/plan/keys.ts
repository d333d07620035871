// The released forms of a plan job: in its key, and in a stored order. Seals hash the keys, so a change to a name, to
// their order or to a sentence here replans every open pull request. That is why no sentence is shared with other code.

import { z } from 'zod';
import type { PlanTarget } from '../config/settings.ts';
import { usesHcp } from '../scan/root.ts';
import type { ProviderAddress } from '../terraform/provider.ts';
import { type Codec, listCodec } from '../util/codec.ts';
import { digest } from '../util/digest.ts';
import type { PlanSkip } from './backend.ts';
import { type EngineMove, type Hint, type JobUpgrade, type PlanJob, releaseNoteHint } from './job.ts';
import type { ExpectedModule } from './module-releases.ts';
import type { Commits, RootIsolation, RunnerInputs } from './runner.ts';

const text = z.string();
const texts = listCodec(text);

// Parsing with these gives the fields in the order that they have here.
export const providerAddressCodec: Codec<ProviderAddress> = z.object({ host: text, namespace: text, type: text });
const targetCodec: Codec<PlanTarget> = z.object({ name: text, workspace: text, varFiles: texts, backendConfig: texts });
const upgradesCodec = listCodec<JobUpgrade>(
  z.object({
    provider: text,
    address: providerAddressCodec,
    from: text,
    to: text,
    locked: z.boolean(),
    lowestWorking: text.nullable(),
    loosen: listCodec(z.object({ file: text, start: z.int(), end: z.int(), text })),
  }),
);

const modulesCodec = listCodec<ExpectedModule>(
  z.object({
    call: text.nullable(),
    name: text,
    ref: text.nullable(),
    constraint: text.nullable(),
    lowest: text.nullable(),
    moves: z.boolean(),
  }),
);

const engineMoveCodec: Codec<EngineMove> = z.object({ from: texts, to: texts, anyPatch: z.boolean() });

function encodeSkip(skip: PlanSkip): string {
  const own = 'Plan the base and this change yourself, and give both to `tfsunset compare`.';
  switch (skip.kind) {
    case 'runner-none':
      return 'The config sets `plan.runner: none`. Remove it to get a plan.';
    case 'terragrunt':
      return `This is a Terragrunt unit, which only Terragrunt can plan. ${own}`;
    case 'remote-backend':
      return `Its \`${skip.backend}\` backend would start a remote run, and may create a workspace. ${own}`;
    case 'needs-app':
      return `The \`${skip.runner}\` runner needs the App. Install it, or set \`plan.runner\` to \`local\`.`;
    default:
      return skip.kind;
  }
}

function encodeJobSkip({ runner, terragrunt, backend }: PlanJob): object | null {
  if (runner === 'none') return { reason: encodeSkip({ kind: 'runner-none' }), inspect: false };
  if (terragrunt) return { reason: encodeSkip({ kind: 'terragrunt' }), inspect: false };
  return backend && usesHcp(backend)
    ? { reason: encodeSkip({ kind: 'remote-backend', backend }), inspect: true }
    : null;
}

function encodeHint(hint: Hint): object {
  return hint.kind === 'changed-default'
    ? { type: hint.type, attribute: hint.attribute, text: hint.text }
    : { type: hint.type, attribute: null, text: `The notes of ${hint.version} say: ${hint.text}` };
}

function encodeJob(job: PlanJob): Record<string, unknown> {
  const { runner } = job;
  const isInHcp = job.upgrades.length > 0 && (runner === 'hcp' || (runner === 'auto' && usesHcp(job.backend)));
  return {
    dir: job.dir,
    engine: job.engine,
    requiredVersions: job.requiredVersions,
    ...(job.engineMove && { engineMove: engineMoveCodec.parse(job.engineMove) }),
    ...(job.copiedLock && { copiedLock: job.copiedLock }),
    ...(job.stackFiles && { stackFiles: job.stackFiles }),
    backend: job.backend,
    declaresResources: job.declaresResources,
    files: job.files,
    edits: job.edits.map((edit) => ({ path: edit.path, before: edit.before, after: edit.after })),
    upgrades: upgradesCodec.parse(job.upgrades),
    ...(job.modules && { modules: modulesCodec.parse(job.modules) }),
    types: job.types,
    ...(job.upgrades.length > 0 && { showValues: job.showValues }),
    hints: job.hints.map(encodeHint),
    knowsDefaults: job.knowsDefaults,
    registers: job.registers,
    ...(job.upgrades.length === 0 && { showValues: job.showValues }),
    skip: encodeJobSkip(job),
    target: targetCodec.parse(job.target),
    ...(isInHcp && { baselineFails: job.baselineFails, mayRegister: job.mayRegister }),
  };
}

/** The names of a grant's variables but no values, since keys are hashed into pull requests. */
function encodeIsolation(isolation: RootIsolation): object {
  if (isolation.kind === 'caller') return { kind: 'caller' };
  const { env, hosts, managedIdentity, hcpOrganizations } = isolation.grant;
  return { kind: isolation.kind, grant: { env: Object.keys(env).sort(), hosts, managedIdentity, hcpOrganizations } };
}

function encodeRunner(inputs: RunnerInputs): unknown {
  switch (inputs.kind) {
    case 'skipped':
      return encodeSkip(inputs.skip);
    case 'inline':
      return encodeIsolation(inputs.isolation);
    case 'queued':
      return [encodeIsolation(inputs.isolation), inputs.allowedHosts ?? false, ...(inputs.sharedModules ?? [])];
    case 'actions':
      return ['actions', digest(inputs.workflow)];
    case 'external':
      return 'external';
  }
}

/** `files` is a hash of what the plan can read, or a commit. For someone else's branch it is the two commits. */
export function planKey(job: PlanJob, files: string | Commits, runner: RunnerInputs): string {
  // Release notes come and go with their host, and change no plan.
  const hints = job.hints.filter(({ kind }) => kind !== 'release-note');
  const read = typeof files === 'string' ? files : { base: files.base, head: files.head };
  return digest([encodeJob({ ...job, hints }), read, encodeRunner(runner)]);
}

/** Leaves out the edits, whose text may hold secrets. */
export function encodeStoredJob(job: Omit<PlanJob, 'edits'>): object {
  const { terragrunt, baselineFails, mayRegister } = job;
  return { ...encodeJob({ ...job, edits: [] }), edits: undefined, terragrunt, baselineFails, mayRegister };
}

const storedHint = z.object({ type: text, attribute: text.nullable(), text }).transform((hint): Hint => {
  if (hint.attribute !== null)
    return { kind: 'changed-default', type: hint.type, attribute: hint.attribute, text: hint.text };
  const [, version = '', note = hint.text] = /^The notes of (\S+) say: (.*)$/s.exec(hint.text) ?? [];
  return releaseNoteHint(hint.type, version, note);
});

/** The order names the runner. */
export const storedJob: z.ZodType<Omit<PlanJob, 'edits' | 'runner'>> = z.object({
  dir: text,
  target: targetCodec,
  engine: z.enum(['terraform', 'tofu']),
  requiredVersions: texts,
  engineMove: engineMoveCodec.optional(),
  backend: text.nullable(),
  declaresResources: z.boolean(),
  files: texts,
  upgrades: upgradesCodec,
  modules: modulesCodec.optional(),
  types: texts,
  showValues: z.boolean(),
  hints: z.array(storedHint),
  knowsDefaults: z.boolean(),
  registers: texts,
  terragrunt: z.boolean().default(false),
  copiedLock: text.optional(),
  stackFiles: texts.optional(),
  baselineFails: z.boolean().default(false),
  mayRegister: z.boolean().default(false),
});
