// Terragrunt's own functions, and those of Terraform that read a file. None of them looks at our environment.
import { posix } from 'node:path';
import { evaluate, isGuarded, type Scope } from '../../terraform/hcl/evaluate.ts';
import { computedPiece, joinPieces, slicePieces } from '../../terraform/hcl/pieces.ts';
import { jsonEncode, piecesOf } from '../../terraform/hcl/text-functions.ts';
import {
  type Attempt,
  asText,
  FAILS,
  knownEntries,
  MAX_TEXT,
  PartialMap,
  Traced,
  type Value,
} from '../../terraform/hcl/value.ts';
import { UNKNOWN_TEXT } from '../../terraform/module/source-patterns.ts';
import { boundaryPath, isOutside, TOP } from '../../terraform/module/terragrunt-paths.ts';
import { memoised, remember } from '../../util/collections.ts';
import type { Location } from '../../util/problem.ts';
import { clip } from '../../util/words.ts';
import type { Run } from './choices.ts';
import type { Config } from './config.ts';
import { TEMPLATE_END, TEMPLATE_SHIFT } from './files.ts';

/** With `UNKNOWN_TEXT` for each hole. */
export function partialText(value: Value): string {
  return (
    asText(value) ??
    piecesOf(value)
      ?.map(({ text }) => text ?? UNKNOWN_TEXT)
      .join('') ??
    UNKNOWN_TEXT
  );
}

/** These give text, which is never null. */
const RUN_TIME_TEXT = /^(get_env|run_cmd|sops_decrypt_file|get_aws_\w+|get_platform|get_terraform_command)$/;

export function callFunction(
  name: string,
  operands: readonly Value[],
  at: Location,
  config: Config,
  readConfig: (run: Run, path: string) => Value,
): Attempt {
  const { run } = config;
  const [first, second] = operands;
  const unitDir = posix.dirname((config.child ?? config).path);
  /** Undefined where it cannot be told whether the file is there. */
  const open = (from: string, read: (path: string, file: string) => Attempt, missing: Attempt = FAILS): Attempt => {
    const written = asText(first);
    if (written === undefined) return void run.unknownPaths.push([partialText(first), from]);
    // These functions expand `~` to the home directory.
    const path = /^~(\/|$)/.test(written) ? '..' : boundaryPath(from, written);
    const file = isOutside(path) ? null : run.files.find(path);
    if (file === null && run.files.leadsOutside(path))
      return void run.unknowns.push({ ...at, cause: 'a file outside the repository' });
    if (file !== null) run.filesRead.add(file);
    else if (missing === FAILS && !isGuarded())
      run.unknowns.push({ ...at, cause: `${clip(path, 200)}, which is missing` });
    return file === null ? missing : read(path, file);
  };
  // Terraform's functions start from the file that calls them, and Terragrunt's from the unit.
  const ownDir = posix.dirname(config.path);
  switch (name) {
    case 'file':
      return open(ownDir, (_, file) => readText(file, run));
    case 'fileexists':
      return open(ownDir, () => true, false);
    case 'templatefile':
      return open(ownDir, (_, file) => renderTemplate(file, second, config));
    case 'read_tfvars_file':
      return open(unitDir, (_, file) => readVariables(file, run));
    case 'read_terragrunt_config': {
      const inDirectory = (path: string): string => posix.join(path, 'terragrunt.hcl');
      const read = (path: string, file: string): Value =>
        readConfig(run, run.files.text(file) === null ? inDirectory(path) : path);
      // A fallback that is itself unknown must not fail.
      return open(unitDir, read, operands.length > 1 ? (second ?? new PartialMap(new Map())) : FAILS);
    }
    case 'find_in_parent_folders':
      return findInParents(operands, unitDir, run);
    case 'mark_as_read':
      return first;
    case 'jsondecode':
    case 'yamldecode':
      return decode(name, first, at, run);
    case 'regex':
    case 'regexall':
    case 'replace':
      return run.files
        .later('patterns', () => import('../../terraform/hcl/patterns.ts'))
        ?.callPattern(name, operands, run.budget);
  }
  if (name === 'get_env' && operands.length > 1 && run.pick(2, 'defaults') === 0) return second;
  const path = callPathFunction(name, asText(first), unitDir, config);
  if (path !== undefined) return new Traced(path, at, false, [computedPiece(path, at)]);
  const cause = name === 'get_env' ? `get_env("${clip(asText(first) ?? '…', 80)}")` : `${clip(name, 80)}()`;
  run.unknowns.push({ file: at.file, line: at.line, cause, isRunTime: RUN_TIME_TEXT.test(name) });
  return RUN_TIME_TEXT.test(name)
    ? new Traced(undefined, at, false, [{ text: null, file: at.file, line: at.line, start: null, cause }])
    : undefined;
}

const fromTop = memoised((dir) => posix.join(TOP, dir));

function callPathFunction(
  name: string,
  label: string | undefined,
  unitDir: string,
  config: Config,
): string | undefined {
  const unit = fromTop(unitDir);
  switch (name) {
    case 'get_repo_root':
      return TOP;
    case 'get_terragrunt_dir':
      return unit;
    case 'get_original_terragrunt_dir':
      return fromTop(config.run.dir);
    case 'get_path_to_repo_root':
      return posix.relative(unit, TOP) || '.';
    case 'get_path_from_repo_root':
      return unitDir;
    case 'get_parent_terragrunt_dir':
    case 'path_relative_to_include':
    case 'path_relative_from_include': {
      const includes = config.includes();
      const chosen = includes.length === 1 ? includes[0] : includes.find((each) => each.label === label);
      const included = includes.length === 0 ? config : chosen?.config;
      if (!included || !('path' in included)) return undefined;
      const parent = fromTop(posix.dirname(included.path));
      if (name === 'get_parent_terragrunt_dir') return parent;
      return (name === 'path_relative_to_include' ? posix.relative(parent, unit) : posix.relative(unit, parent)) || '.';
    }
    case 'abspath':
      return label?.startsWith(TOP) ? posix.resolve(label) : undefined;
    default:
      return undefined;
  }
}

function findInParents(operands: readonly Value[], unitDir: string, { files }: Run): Attempt {
  const name = operands.length === 0 ? '' : asText(operands[0]);
  if (name === undefined) return undefined;
  const found = unitDir === '.' ? null : files.findAbove(posix.dirname(unitDir), name);
  return found !== null ? `${TOP}/${found}` : operands.length > 1 ? operands[1] : FAILS;
}

const wholeFiles = new WeakMap<Run['files'], Map<string, Value>>();

/** The same value for every unit, so that it is decoded once. */
function readText(file: string, { files }: Run): Value {
  const known = remember(wholeFiles, files, () => new Map<string, Value>());
  return remember(known, file, () => {
    const text = files.text(file);
    if (text === null || text.length > MAX_TEXT) return undefined;
    return new Traced(text, { file, line: 1 }, false, [{ text, file, line: 1, start: 0 }]);
  });
}

const decoded = new WeakMap<Traced, Map<string, Attempt>>();
/** Decoding a character costs about this much of a step. */
const DECODING_COST = 0.25;

function decode(name: string, given: Value, at: Location, { files, budget }: Run): Attempt {
  const text = asText(given);
  const plain = text === undefined ? undefined : new Traced(text, at, false, [computedPiece(text, at)]);
  const source = given instanceof Traced && given.pieces ? given : plain;
  if (!source?.pieces?.some((piece) => piece.text !== null)) return undefined;
  const library = files.later('decode', () => import('../../terraform/hcl/decode.ts'));
  if (!library) return undefined;
  const known = remember(decoded, source, () => new Map<string, Attempt>());
  return remember(known, name, () => {
    budget.steps -= DECODING_COST * joinPieces(source.pieces ?? []).length;
    return name === 'jsondecode' ? library.decodeJson(source) : library.decodeYaml(source);
  });
}

function renderTemplate(file: string, variables: Value, { run, scope }: Config): Value {
  const template = run.files.text(file) === null ? undefined : run.files.template(file);
  const text =
    template &&
    evaluate(template, {
      lookUp: () => undefined,
      budget: run.budget,
      locate: ({ line }) => ({ file, line: Math.max(1, line - (TEMPLATE_SHIFT?.line ?? 0)) }),
      source: { file, shift: TEMPLATE_SHIFT },
      bound: knownEntries(variables),
      isLenient: true,
      call: scope.call,
      choose: (count) => run.pick(count, null),
    });
  if (!(text instanceof Traced) || !text.pieces) return undefined;
  const end = joinPieces(text.pieces).length - TEMPLATE_END.length;
  return new Traced(asText(text)?.slice(0, end), text.origin, text.isSensitive, slicePieces(text.pieces, 0, end));
}

function readVariables(file: string, run: Run): Value {
  if (file.endsWith('json')) return readText(file, run);
  const parsed = run.files.variables(file);
  if (!parsed || 'problem' in parsed) return undefined;
  const scope: Scope = {
    lookUp: () => undefined,
    locate: ({ line }) => ({ file, line }),
    source: { file },
    budget: run.budget,
  };
  return jsonEncode(new Map(parsed.syntax.attributes.map(({ name, value }) => [name, evaluate(value, scope)])));
}
