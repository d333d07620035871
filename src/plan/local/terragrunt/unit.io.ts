import { isWithin } from '../../../terraform/file-names.ts';
import { DiskTree } from '../../../terraform/files/disk-tree.io.ts';
import { objectOf, textOf } from '../../../util/json.ts';
import { withPrivateDir } from '../../../util/scratch.io.ts';
import { relocated } from '../../json/plan.ts';
import { doubtUnitSource } from '../../module-releases.ts';
import {
  type Limits,
  type PlanFailure,
  type Planned,
  type PlannerOptions,
  type PlanRequest,
  Refused,
  type ValidatedRoot,
} from '../../planner.ts';
import { unitPaths } from '../../unit-paths.ts';
import { SCRATCH_PREFIX } from '../copy.io.ts';
import { type EngineBinary, openTools } from '../engines.io.ts';
import { readFailure } from '../failures.io.ts';
import { inspectIn } from '../inspect.io.ts';
import { planIn, refuseOtherReleases } from '../plan.io.ts';
import { withSession } from '../session.io.ts';
import { allowMocksEverywhere, dependsOnMocks, type UnitFiles } from './mocks.io.ts';
import { UnitSession } from './unit-session.io.ts';
import { pinnedTerragrunt, statedConstraint } from './versions.ts';
import { dropConstraints, installGuard, markAsRepository, terragruntFilesIn } from './workplace.io.ts';

/** Their results are secrets that we learn only as far as they reach the engine. */
const FETCHES_SECRETS = /\b(sops_decrypt_file|run_cmd)\s*\(/;
/** The parts of Terragrunt's errors that quote no value. */
const PLAIN_PARTS = /[\w./-]+\.hcl(\.json)?:\d+[\d,-]*: [A-Z][a-z ]+(?=;)|exec: "[\w.-]+": executable file not found/g;

export interface UnitPlanner {
  plan(request: PlanRequest): Promise<Planned | PlanFailure>;
  inspect(request: PlanRequest, types: readonly string[]): Promise<ValidatedRoot | PlanFailure>;
}

function withheld(failure: PlanFailure): PlanFailure {
  const parts = new Set(failure.errors.flatMap(({ text }) => text.match(PLAIN_PARTS) ?? []));
  const rest = "Terragrunt's errors are withheld, since they could quote what `run_cmd` or `sops_decrypt_file` gave.";
  return { ...failure, errors: [...parts, rest].map((text) => ({ place: null, text })) };
}

async function refuseOtherSource(unit: UnitSession): Promise<void> {
  const { modules = [] } = unit.request;
  if (!modules.some(({ call }) => call === null)) return;
  const rendered = await unit.render();
  const doubt =
    rendered === undefined
      ? '`terragrunt render` fails, so nothing shows that the new release of the source ran. Run it in the unit to see why.'
      : doubtUnitSource(modules, textOf(objectOf(objectOf(rendered).terraform).source) ?? '');
  if (doubt) throw new Refused(doubt);
}

async function planUnit(unit: UnitSession, files: UnitFiles, options: PlannerOptions): Promise<Planned | PlanFailure> {
  const planned = await planIn(unit, options);
  if (planned.status === 'failed') return planned;
  // Terragrunt copies the lock again for each command, and hooks run in between.
  await refuseOtherReleases(unit);
  await refuseOtherSource(unit);
  const restsOnMocks = unit.warnedOfMocks || (await dependsOnMocks(unit.copy, files, () => unit.render()));
  const source = unit.sourceDir.replace(unit.copy, '(repository)');
  return { ...planned, plan: relocated(planned.plan, source, '(source)'), restsOnMocks };
}

async function inspectUnit(unit: UnitSession, types: readonly string[]): Promise<ValidatedRoot | PlanFailure> {
  const laidOut = await unit.layOutOffline();
  return laidOut.ok ? inspectIn(unit, types) : readFailure(unit, 'init', laidOut);
}

/** Plans Terragrunt units as `planIn` and `inspectIn` plan any root, in a copy of the whole repository. */
export function openUnitPlanner(
  options: PlannerOptions,
  limits: Limits,
  engineFor: (request: PlanRequest) => Promise<EngineBinary>,
): UnitPlanner {
  const toolFor = openTools(options);

  async function withUnit<T extends { status: string }>(
    request: PlanRequest,
    use: (unit: UnitSession, files: UnitFiles) => Promise<T | PlanFailure>,
  ): Promise<T | PlanFailure> {
    if (process.platform === 'win32')
      throw new Refused('Terragrunt units are not planned on Windows. Run tfsunset under WSL.');
    const { dir, overlay, requiredVersions } = request;
    const tree = new DiskTree(request.boundary);
    const files = { read: (path: string) => overlay.find((each) => each.path === path)?.text ?? tree.read(path) };
    const paths = unitPaths(request, tree);
    const wanted = statedConstraint('terragrunt', paths, files);
    const terragrunt = await toolFor('terragrunt', [...pinnedTerragrunt(dir, files), ...wanted], dir);
    const stated = statedConstraint('terraform', paths, files);
    const engine = await engineFor({ ...request, requiredVersions: [...requiredVersions, ...stated] });

    return withPrivateDir(SCRATCH_PREFIX, async (home) => {
      const guard = await installGuard(home, terragrunt.path);
      const [binary, readable] = [{ ...engine, path: guard }, [home, engine.path, terragrunt.path]];
      return withSession({ options, limits, request, binary, readable, whole: true }, async (session) => {
        await markAsRepository(session.copy);
        if (wanted.length > 0) await dropConstraints(session.copy, paths);
        const unit = new UnitSession(session, { home, guard, engine, terragrunt, paths });
        const [stackFile] = request.stackFiles ?? [];
        const generated = stackFile === undefined ? null : await unit.generateFrom(stackFile);
        const own = generated ? unitPaths(request, new DiskTree(session.copy)) : paths;
        const all = await terragruntFilesIn(session.copy);
        const named = [...all.keys()].filter((file) => own.some((path) => isWithin(path, file)));
        await allowMocksEverywhere(session.copy, { all, named });
        const result =
          generated?.ok === false ? await readFailure(unit, 'init', generated) : await use(unit, { all, named });
        const hasSecrets = named.some((file) => FETCHES_SECRETS.test(all.get(file) ?? ''));
        return 'errors' in result && unit.failedAround && hasSecrets ? withheld(result) : result;
      });
    });
  }

  return {
    plan: (request) => withUnit(request, (unit, files) => planUnit(unit, files, options)),
    inspect: (request, types) => withUnit(request, (unit) => inspectUnit(unit, types)),
  };
}
