// Reads each Terragrunt unit: those in directories of their own, and those that a stack file would generate.
import { posix } from 'node:path';
import {
  inDirectory,
  isConfigFile,
  isWithin,
  TERRAGRUNT_FILES,
  TERRAGRUNT_STACK_FILE,
} from '../../terraform/file-names.ts';
import type { RepoListing } from '../../terraform/files/repo-files.ts';
import { joinPieces, type Piece, slicePieces } from '../../terraform/hcl/pieces.ts';
import { attributeOf, type Block } from '../../terraform/hcl/syntax.ts';
import { piecesOf } from '../../terraform/hcl/text-functions.ts';
import { asText } from '../../terraform/hcl/value.ts';
import { constraintInPieces } from '../../terraform/module/requirements.ts';
import type { Constraint } from '../../terraform/module/types.ts';
import type { Engine } from '../../terraform/provider.ts';
import { concatMap, groupBy, type NonEmpty, sortedUnique, uniqueBy } from '../../util/collections.ts';
import type { FileEdit } from '../../util/edit.ts';
import type { Location, Problem } from '../../util/problem.ts';
import type { ModuleReader } from '../module-reader.ts';
import type { UnitVariables } from '../variables.ts';
import { type Branch, type GeneratedFile, holdsOnlyBackend, readBranch } from './branch.ts';
import { type Run, runEachWay, startRun } from './choices.ts';
import { type Config, findInnerInclude, findSetting, isConfig, openConfig } from './config.ts';
import { TerragruntFiles } from './files.ts';
import { type CodeStart, readUnitCode, type UnitCode } from './modules.ts';
import { describeSideEffect, type Invariants, readInvariants } from './side-effects.ts';
import { expandStacks, type StackUnit } from './stacks.ts';
import { readUnitVariables, UNKNOWN_VARIABLES } from './variables.ts';

/** What a `terragrunt.hcl`, and all that it reads, say about the code that is planned there. */
export interface Unit {
  /** Where its own files are. A stack copies them from there. Null when they are remote, or were not found. */
  readonly filesDir: string | null;
  /** The stack file that generates it. */
  readonly stack: string | null;
  readonly includes: readonly string[];
  /** Every file that went into its branches. */
  readonly filesRead: readonly string[];
  /** One, unless a condition that cannot be known changes its source or what it requires. */
  readonly branches: Readonly<NonEmpty<Branch>>;
  /** Its `terraform_version_constraint`. Where that goes several ways, none of them is edited. */
  readonly engineConstraints: readonly Constraint[];
  /** Where that is set to something that cannot be known. */
  readonly unknownConstraint: Location | undefined;
  /** The one that `terraform_binary` names. */
  readonly engine: Engine | null;
  readonly problems: readonly Problem[];
  /** The code that it plans in one branch. */
  readCode(branch: Branch, start: CodeStart): Promise<UnitCode>;
  /** As far as they are certain. */
  variables(): Promise<UnitVariables>;
  /** The same for each way that its conditions can go, with the place of each value. */
  possibleVariables(): Promise<UnitVariables[]>;
  /** What these edits would change in it besides versions, as a clause. */
  findSideEffect(edits: readonly FileEdit[]): Promise<string | null>;
}

const NO_CODE: Branch = { source: null, sourceDir: null, generated: [], opaque: [], unread: [] };
const MAX_BRANCHES = 16;

export interface Units {
  /** By directory. */
  readonly units: ReadonlyMap<string, Unit>;
  /** The directories that are not planned where they stand: stacks copy them, or they only hold a parent. */
  readonly patterns: ReadonlySet<string>;
}

/** The directories in `named` are planned, whatever else uses them. */
export async function readUnits(
  reader: ModuleReader,
  { directories, companions }: RepoListing,
  hasCode: (dir: string) => boolean,
  named: readonly string[] = [],
): Promise<Units> {
  const paths = [...directories].flatMap(([dir, names]) => {
    const name = TERRAGRUNT_FILES.findLast((candidate) => names.includes(candidate));
    return name ? inDirectory(dir, name) : [];
  });
  const stackFiles = companions.filter((path) => posix.basename(path) === TERRAGRUNT_STACK_FILE);
  const files = new TerragruntFiles(reader);
  if (paths.length > 0) await files.preload(paths);
  const stackUnits = await expandStacks(files, stackFiles);
  const units = new Map<string, Unit>();
  const patterns = new Set([...files.mounts.values()].filter((dir) => !named.includes(dir)));
  for (const path of paths.filter((each) => files.unmounted(each) === each && !patterns.has(posix.dirname(each)))) {
    await reader.repoFiles.pace();
    units.set(posix.dirname(path), await readUnit(files, path));
  }
  for (const unit of stackUnits) {
    await reader.repoFiles.pace();
    // One that was generated from a remote source, and is at hand, is read as it is.
    if (unit.filesDir !== null || ![...units.keys()].some((dir) => isWithin(unit.dir, dir)))
      units.set(unit.dir, await readUnit(files, inDirectory(unit.dir, 'terragrunt.hcl'), unit));
  }
  // A terragrunt.hcl that units include, or read for its settings, is not planned itself.
  const included = new Set([...units.values()].flatMap((unit) => unit.includes));
  const read = new Set(
    [...units].flatMap(([dir, unit]) => unit.filesRead.filter((file) => posix.dirname(file) !== dir)),
  );
  for (const path of paths) {
    const dir = posix.dirname(path);
    if (named.includes(dir) || (!included.has(path) && !read.has(path))) continue;
    const branches = units.get(dir)?.branches ?? [];
    const hasSource = branches.some(({ source, unread }) => source || unread.length > 0);
    if (included.has(path) && !hasCode(dir)) units.delete(dir);
    else if ((included.has(path) || !hasCode(dir)) && !hasSource && (await plansNothing(reader, dir, branches))) {
      units.delete(dir);
      patterns.add(dir);
    }
  }
  return { units, patterns };
}

/** A stray lock or a file of variables does not make a unit of a parent. */
async function plansNothing(reader: ModuleReader, dir: string, branches: readonly Branch[]): Promise<boolean> {
  const names = reader.namesIn(dir).filter(isConfigFile);
  const { files, problems } = await reader.read(
    names.map((name) => inDirectory(dir, name)),
    null,
  );
  const blocks = [...files, ...branches.flatMap(({ generated }) => generated)].flatMap(({ syntax }) => syntax.blocks);
  const isRead = problems.length === 0 && branches.every(({ opaque }) => opaque.every(({ isSettings }) => isSettings));
  return isRead && blocks.every(({ type }) => /^(terraform|provider|variable|locals)$/.test(type));
}

type OpenUnit = (run: Run) => Config | Problem | null;

async function readUnit(files: TerragruntFiles, path: string, generated?: StackUnit): Promise<Unit> {
  const dir = posix.dirname(path);
  const open: OpenUnit = (run) => {
    if (!generated) return openConfig(run, path);
    return generated.filesDir === null ? null : openConfig(run, path, { values: generated.readValues(run) });
  };
  const readVariables = (run: Run, isTraced: boolean): UnitVariables => {
    const config = open(run);
    return isConfig(config) ? readUnitVariables(config, isTraced) : UNKNOWN_VARIABLES;
  };
  const read = await readEachWay(files, path, open);
  const unit: Unit = {
    filesDir: generated ? generated.filesDir : dir,
    stack: generated?.stack ?? null,
    includes: read.includes,
    filesRead: sortedUnique(read.filesRead.concat(generated?.filesRead ?? [])),
    branches: generated?.filesDir === null ? [{ ...NO_CODE, unread: generated.unread }] : read.branches,
    engineConstraints: read.engineConstraints,
    unknownConstraint: read.unknownConstraint,
    engine: read.engine,
    problems: uniqueBy((generated?.problems ?? []).concat(read.problems), (each) => `${each.file}`),
    readCode: (branch, start) => readUnitCode(unit, branch, start, files.reader),
    variables: () => files.settle(() => readVariables(startRun(files, dir), false)),
    possibleVariables: () => files.settle(() => runEachWay(files, dir, (run) => readVariables(run, true))),
    async findSideEffect(edits) {
      const read = (from: TerragruntFiles): Promise<Invariants> =>
        from.settle(() => readInvariants(open(startRun(from, dir))));
      return describeSideEffect(await read(files), await read(files.withEdits(edits)));
    },
  };
  return unit;
}

type Evaluated = Pick<
  Unit,
  'includes' | 'filesRead' | 'branches' | 'engineConstraints' | 'unknownConstraint' | 'engine' | 'problems'
>;

/** Apart from `readUnit`, whose closures would keep every evaluated value alive. */
async function readEachWay(files: TerragruntFiles, path: string, open: OpenUnit): Promise<Evaluated> {
  const ways = await files.settle(() => runEachWay(files, posix.dirname(path), (run) => readWay(open(run), run)));
  const [binary, otherBinary] = new Set(ways.map((way) => posix.basename(way.binary ?? '')));
  const required = uniqueBy(
    ways.flatMap((way) => way.required ?? []),
    ({ file, span, value }) => `${file} ${span.start} ${value}`,
  );
  const branches = (await files.settle(() => ways.map(({ finish }) => finish()))) as NonEmpty<Branch>;
  return {
    includes: sortedUnique(concatMap(ways, (way) => way.includes)),
    filesRead: concatMap(ways, (way) => way.filesRead),
    branches: joinBranches(branches, files.unmounted(path)),
    engineConstraints: required.map((each) => (required.length > 1 ? { ...each, computed: true } : each)),
    unknownConstraint: ways.find((way) => way.unknownConstraint)?.unknownConstraint,
    engine: otherBinary === undefined && (binary === 'tofu' || binary === 'terraform') ? binary : null,
    problems: concatMap(ways, (way) => way.problems),
  };
}

interface Way extends Pick<Unit, 'includes' | 'filesRead' | 'problems'> {
  readonly finish: () => Branch;
  readonly required?: Constraint | null;
  readonly unknownConstraint?: Location;
  readonly binary?: string;
}

function readWay(config: Config | Problem | null, run: Run): Way {
  if (!isConfig(config))
    return { finish: () => NO_CODE, includes: [], filesRead: [], problems: config ? [config] : [] };
  const parents = config
    .includes()
    .map((each) => each.config)
    .filter((each) => each !== null);
  const finish = readBranch(config);
  const setting = findSetting(config, 'terraform_version_constraint');
  const [pieces, end] = [piecesOf(setting?.value), asText(setting?.value)?.length];
  const required = setting && pieces && end ? constraintInPieces(pieces, { start: 0, end }, setting) : null;
  const binary = asText(findSetting(config, 'terraform_binary')?.value);
  return {
    finish,
    required,
    unknownConstraint: setting && end === undefined ? { file: setting.file, line: setting.line } : undefined,
    binary,
    filesRead: [...run.filesRead],
    includes: concatMap(parents, (each) =>
      !each.file || (isConfig(each) && findInnerInclude(each)) ? [] : [each.file],
    ),
    problems: parents.filter((each): each is Problem => !isConfig(each)),
  };
}

/** Its text, and where that is written: two branches may spell one version in two places. */
function identify(pieces: readonly Piece[]): string {
  return pieces.map(({ file, line, start, text }) => `${file}:${line}:${start}:${text}`).join('\0');
}

function identifyBlock({ pieces }: GeneratedFile, { start, end }: Block): string {
  return identify(slicePieces(pieces, start, end));
}

/** Such blocks from different branches can stand side by side in one module. */
function isIndependent(block: Block): boolean {
  return /^(resource|data|output)$/.test(block.type) || (block.type === 'provider' && !attributeOf(block, 'version'));
}

/** Branches that differ only in independent blocks become one, which has all of those. */
function joinBranches(all: NonEmpty<Branch>, file: string): NonEmpty<Branch> {
  if (all.length === 1) return all;
  const isCommon = ({ name, pieces }: GeneratedFile): boolean =>
    all.every(({ generated }) => generated.some((each) => each.pieces === pieces && each.name === name));
  const keyed = all.map((branch) => ({
    branch,
    source: branch.source ? identify(branch.source.pieces) : '',
    code: branch.generated
      .map((each) => {
        const blocks = isCommon(each) ? [] : each.syntax.blocks.filter((block) => !holdsOnlyBackend(block));
        const keys = blocks.filter((block) => !isIndependent(block)).map((block) => identifyBlock(each, block));
        return [each.name, each.overwrites, ...keys].join('\0');
      })
      .join('\0'),
    lacks: (kind: string): boolean => branch.unread.some((each) => each.kind === kind),
  }));
  // A branch with a hole where another has the code adds nothing but that hole.
  const kept = keyed.filter(
    (way) =>
      !keyed.some(
        (other) =>
          (way.lacks('source') && !other.lacks('source') && other.code === way.code) ||
          (way.lacks('generate') && !other.lacks('generate') && other.source === way.source),
      ),
  );
  const groups = [...groupBy(kept.length > 0 ? kept : keyed, ({ source, code }) => `${source}\0${code}`).values()];
  const unread = uniqueBy(
    all.flatMap((branch) => branch.unread),
    ({ file, line, source }) => `${file}:${line} ${source}`,
  );
  if (groups.length > MAX_BRANCHES) {
    const reason = `its conditions give it over ${MAX_BRANCHES} different sources and requirements, which is the limit`;
    const remedy = 'Make fewer of them depend on the environment.';
    const mayCall = all.flatMap(({ source }) =>
      source?.local ? { start: source.address, end: null, ofUnit: true } : [],
    );
    unread.push({ kind: 'include', file, line: 1, source: 'terragrunt.hcl', reason, remedy, mayCall });
  }
  return groups.slice(0, MAX_BRANCHES).map((group): Branch => {
    const seen = new Set<string>();
    const generated = group.flatMap(({ branch }, index) =>
      branch.generated.flatMap((each) => {
        if (isCommon(each)) return index === 0 ? each : [];
        const keys = each.syntax.blocks.map(({ start, end }) => each.name + joinPieces(each.pieces).slice(start, end));
        const blocks = each.syntax.blocks.filter(
          (block, at) => index === 0 || (isIndependent(block) && !seen.has(keys[at] ?? '')),
        );
        for (const key of keys) seen.add(key);
        return index === 0 ? each : blocks.length > 0 ? { ...each, syntax: { attributes: [], blocks } } : [];
      }),
    );
    const opaque = uniqueBy(
      all.flatMap((branch) => branch.opaque),
      ({ unread: { file, line } }) => `${file}:${line}`,
    );
    return { ...group[0].branch, generated, opaque, unread };
  }) as NonEmpty<Branch>;
}
