import { readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { MODULE_MANIFEST, readInstalledModules } from '../../terraform/module/installed-modules.ts';
import { providerName } from '../../terraform/provider.ts';
import type { Env } from '../../util/env.ts';
import { errorsIn } from '../json/diagnostics.ts';
import { parsePlan, relocated } from '../json/plan.ts';
import { doubtModules } from '../module-releases.ts';
import { type PlanFailure, type Planned, type PlannerOptions, type PlanRequest, Refused } from '../planner.ts';
import { redact } from '../redact.ts';
import {
  type InstalledModule,
  type InstalledVersions,
  registrationOverride,
  registrationVariables,
} from '../registration-off.ts';
import { readFailure } from './failures.io.ts';
import { readInside } from './files.io.ts';
import { lockedProviders } from './lock.io.ts';
import { installedModules, writeLastOverride } from './modules.io.ts';
import type { Session } from './session.io.ts';

export interface InitResult {
  readonly status: 'initialised';
  readonly modules: readonly InstalledModule[];
  readonly installed: InstalledVersions;
}

/** `init` would want to move it into the backend. */
export async function dropLocalState({ root }: Session): Promise<void> {
  for (const name of ['terraform.tfstate', 'terraform.tfstate.d']) {
    await rm(join(root, name), { recursive: true, force: true });
  }
}

/** Checks the lock and the modules' manifest as they are now, and gives the releases in the lock. */
export async function refuseOtherReleases({ request, copy, root }: Session): Promise<InstalledVersions> {
  const installed = new Map(
    (await lockedProviders(copy, root)).map(({ address, version }) => [providerName(address), version]),
  );
  for (const { address, version } of request.pins) {
    const name = providerName(address);
    const found = installed.get(name);
    if (found !== version) {
      throw new Refused(`\`init\` chose ${found ?? 'no release'} of \`${name}\`, not ${version}. Check the lock file.`);
    }
  }
  if (request.modules) {
    const manifest = readInstalledModules((await readInside(copy, join(root, MODULE_MANIFEST))) ?? '');
    const doubt = doubtModules(request.modules, manifest);
    if (doubt) throw new Refused(doubt);
  }
  return installed;
}

/** Installs exactly the releases under test. Without `-upgrade`, the engine keeps to the lock and checks its hashes. */
export async function initialise(session: Session, args: readonly string[]): Promise<InitResult | PlanFailure> {
  const init = await session.run(['init', '-no-color', '-input=false', ...args]);
  if (!init.ok) return readFailure(session, 'init', init);
  if (/development overrides are in effect/.test(init.stdout + init.stderr)) {
    throw new Refused('The CLI config has `dev_overrides`, so both sides could run one provider build. Remove them.');
  }
  const installed = await refuseOtherReleases(session);
  const { request, copy, root } = session;
  await session.keepProviders();
  return { status: 'initialised', modules: await installedModules(copy, root, request.engine), installed };
}

/** Azure's providers register namespaces when they start, which is a write. A block's own setting beats a variable. */
export async function turnRegistrationOff(session: Session, { modules, installed }: InitResult): Promise<void> {
  session.setVariables(registrationVariables(installed));
  for (const module of modules) {
    const override = registrationOverride(module, installed);
    if (override !== null) await writeLastOverride(module.dir, override);
  }
}

/** An engine ignores what it does not know in a block that has an override, so ours could hide a removed setting. */
async function unsupportedSettings(session: Session, { modules, installed }: InitResult): Promise<PlanFailure | null> {
  const couldHide = modules.some(
    (module) =>
      registrationOverride(module, installed) !== null &&
      module.blocks.some(({ settings }) => [...settings].some((name) => name !== 'features')),
  );
  if (!couldHide) return null;
  const validated = await session.run(['validate', '-json']);
  if (validated.ok) return null;
  // Whatever else is wrong, the plan finds it too, or it lies in a test file and does not stop one.
  const stopsPlan = errorsIn(validated.stdout, validated.stderr).some(
    ({ place, text }) => /^(Unsupported|Extraneous JSON) /.test(text) && !/test\.(hcl|json):/.test(place ?? ''),
  );
  return stopsPlan || validated.exceeded ? readFailure(session, 'validate', validated) : null;
}

/** The caller's own workspace. `workspace select` leaves its choice in the data directory, which is not copied. */
async function selectedWorkspace(env: Env, { boundary, dir }: PlanRequest): Promise<string> {
  const file = resolve(boundary, dir, env.TF_DATA_DIR || '.terraform', 'environment');
  return env.TF_WORKSPACE || (await readFile(file, 'utf8').catch(() => '')).trim();
}

export async function planIn(session: Session, { env, isolation }: PlannerOptions): Promise<Planned | PlanFailure> {
  const { request, planFile, secrets } = session;
  const { name, workspace, varFiles, backendConfig } = request.target;
  const callerChooses = isolation.kind === 'caller' && name === 'default' && workspace === 'default';
  // With the workspace named and no input, `init` stops at one that is missing instead of creating it.
  session.setVariables({ TF_WORKSPACE: (callerChooses && (await selectedWorkspace(env, request))) || workspace });
  // A unit's `remote_state` may name a file here, whatever backend its source has.
  if (request.backend !== null && request.backend !== 'local' && !request.terragrunt) await dropLocalState(session);
  const ready = await initialise(session, ['-lock=false', ...backendConfig.map((item) => `-backend-config=${item}`)]);
  if (ready.status === 'failed') return ready;
  const unsupported = await unsupportedSettings(session, ready);
  if (unsupported) return unsupported;
  await turnRegistrationOff(session, ready);

  const flags = ['-json', '-input=false', '-lock=false', '-detailed-exitcode=false', `-out=${planFile}`];
  const planned = await session.run(['plan', ...flags, ...varFiles.map((file) => `-var-file=${file}`)]);
  if (!planned.ok) return readFailure(session, 'plan', planned);
  const shown = await session.run(['show', '-json', planFile], parsePlan);
  if (!shown.ok || !shown.value) return readFailure(session, 'plan', shown);
  return {
    status: 'planned',
    plan: relocated(shown.value, session.copy, '(repository)'),
    engine: session.engine,
    redact: (text) => redact(text, secrets),
  };
}
