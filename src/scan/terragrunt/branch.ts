// The code that a unit plans when its unknown conditions go one way: its source, and the files that it generates.
import { posix } from 'node:path';
import { isConfigFile } from '../../terraform/file-names.ts';
import { MAX_STEPS } from '../../terraform/hcl/evaluate.ts';
import { computedPiece, HOLE, joinPieces, type Piece, slicePieces } from '../../terraform/hcl/pieces.ts';
import type { Block, Body } from '../../terraform/hcl/syntax.ts';
import { piecesOf } from '../../terraform/hcl/text-functions.ts';
import { asBoolean, asText, FAILS, member, untraced, type Value } from '../../terraform/hcl/value.ts';
import { dirPatterns, moduleSourcesInText, UNKNOWN_TEXT } from '../../terraform/module/source-patterns.ts';
import { boundaryPath, isLocalUnitSource } from '../../terraform/module/terragrunt-paths.ts';
import { type DirPattern, type SourceFile, withoutCredentials } from '../../terraform/module/types.ts';
import { concatMap, uniqueBy } from '../../util/collections.ts';
import type { Location } from '../../util/problem.ts';
import { digits } from '../../util/words.ts';
import type { ModuleReader } from '../module-reader.ts';
import type { UnreadModule } from '../root.ts';
import type { Run } from './choices.ts';
import { type Config, findInnerInclude, findSetting, isConfig, listGenerateBlocks, type Setting } from './config.ts';
import { partialText } from './functions.ts';
import { type Gap, hideTop, mayHoldSecret, parseGenerated } from './generated.ts';
import { readHooks } from './hooks.ts';

export interface UnitSource extends Location {
  readonly local: boolean;
  /** A local one is relative to the boundary. */
  readonly address: string;
  /** Where each stretch of a remote address is written. */
  readonly pieces: readonly Piece[];
}

export interface GeneratedFile extends SourceFile {
  readonly pieces: readonly Piece[];
  readonly overwrites: boolean;
}

/** Generated text that is not known, and that can only be ruled out once the unit's other code has been read. */
export interface OpaqueText {
  readonly unread: UnreadModule;
  readonly name: string;
  /** It stands inside a block, so it holds no constraint. */
  readonly isSettings: boolean;
}

export interface Branch {
  readonly source: UnitSource | null;
  /** The directory of a local source. */
  readonly sourceDir: string | null;
  readonly generated: readonly GeneratedFile[];
  /** The name of the file that `remote_state` writes over. */
  readonly backendFile?: string;
  /** Counts as unread if the unit turns out to have nothing to plan. */
  readonly hook?: UnreadModule;
  readonly opaque: readonly OpaqueText[];
  readonly unread: readonly UnreadModule[];
}

const MISSING_INCLUDE = {
  reason: 'its path cannot be resolved to a file in the repository',
  remedy: 'Commit that file, or give `path` as a literal.',
};

const NESTED_INCLUDE = {
  reason: 'it is in a file that is itself included, which Terragrunt refuses',
  remedy: 'Include each file from the unit itself.',
};

/** Evaluates now. What it gives parses the generated text, so a wait for the parser repeats no evaluation. */
export function readBranch(config: Config): () => Branch {
  const { source, unread } = readSource(config);
  const { blocks, unknown } = listGenerateBlocks(config);
  const texts = [...blocks].map(([label, block]) => readGenerated(`generate.${label}`, block, config.run));
  const hooks = readHooks(config, () =>
    [...blocks.values()].map(({ value }) => posix.basename(partialText(readArgument(value, 'path')))),
  );
  for (const [name, block] of hooks.copies) texts.push(readGenerated(name, block, config.run));
  const mayCall = dirPatterns(source || unread.length > 0 ? [] : [UNKNOWN_TEXT], config.run.dir, true);
  const includes = config
    .includes()
    .filter((each) => each.strategy === undefined || (each.strategy !== 'no_merge' && each.config === null))
    .map(
      ({ file, line }): UnreadModule => ({
        kind: 'include',
        file,
        line,
        source: 'include',
        mayCall,
        ...MISSING_INCLUDE,
      }),
    );
  const nested = config.includes().flatMap(({ config: parent }): UnreadModule[] => {
    const inner = isConfig(parent) && findInnerInclude(parent);
    return inner ? [{ kind: 'include', source: 'include', mayCall, ...inner, ...NESTED_INCLUDE }] : [];
  });
  // This form takes its blocks from another Terragrunt file, as an include does.
  const attributes = unknown.map(
    (at): UnreadModule => ({
      kind: 'include',
      source: 'generate',
      mayCall: [],
      ...explainHole(undefined, at, config.run),
    }),
  );
  const backendFile = findBackendFile(config);
  return () => {
    const made = texts.map((each) => (typeof each === 'function' ? each() : each));
    return {
      source,
      sourceDir: findSourceDir(config.run.files.reader, source),
      backendFile,
      hook: hooks.other,
      generated: concatMap(made, (each) => each.generated ?? []),
      opaque: concatMap(made, (each) => each.opaque ?? []),
      unread: includes.concat(
        nested,
        attributes,
        unread,
        hooks.unread,
        concatMap(made, (each) => each.unread ?? []),
      ),
    };
  };
}

/** A local source needs no code of its own, since the unit's may call into it. */
function findSourceDir(reader: ModuleReader, source: UnitSource | null): string | null {
  if (!source?.local) return null;
  const real = reader.resolve('.', source.address) ?? reader.repoFiles.realPath(source.address);
  return real !== null && (reader.resolve('.', real) !== null || reader.repoFiles.peek(real) === null) ? real : null;
}

function findBackendFile(config: Config): string | undefined {
  const generate = findSetting(config, 'generate', 'remote_state')?.value ?? null;
  const path = asText(readArgument(generate, 'path'));
  return path && asText(readArgument(generate, 'if_exists')) === 'overwrite' ? posix.normalize(path) : undefined;
}

/** Points at the expression that is not known, which many units may share. */
export function explainHole(
  hole: Piece | undefined,
  around: Location,
  run: Run,
): Pick<UnreadModule, 'file' | 'line' | 'reason' | 'remedy' | 'mayUseUnitFiles'> {
  const { file, line } = hole ?? around;
  if (run.budget.steps <= 0) {
    const reason = `working it out takes over ${digits(MAX_STEPS)} steps, which is the limit`;
    return { file, line, mayUseUnitFiles: true, reason, remedy: 'Simplify the expressions that it depends on.' };
  }
  // A value that is taken out of an unknown one has lost its cause, which is certain only where there is just one.
  const [only, other] = uniqueBy(run.unknowns, ({ cause }) => cause);
  const cause = hole?.cause ?? (other ? undefined : only?.cause);
  const reason = cause ? `it depends on ${cause}` : 'it is an expression that cannot be resolved';
  const remedy = 'Write that value in the repository: as a literal, or in a local, YAML or JSON file.';
  const isOverridable = cause !== undefined && /^(get_env|the feature flag)/.test(cause);
  return {
    file,
    line,
    mayUseUnitFiles: true,
    reason,
    remedy: isOverridable ? `${remedy} A default is not enough, since a run can override it.` : remedy,
  };
}

function findHole(pieces: readonly Piece[] | undefined): Piece | undefined {
  return pieces?.find(({ text }) => text === null);
}

export function readSource(config: Config): Pick<Branch, 'source' | 'unread'> {
  const setting = findSetting(config, 'source', 'terraform');
  if (!setting || asText(setting.value) === '') return { source: null, unread: [] };
  const source = toSource(setting, 'terraform.source', config.run);
  return 'kind' in source ? { source: null, unread: [source] } : { source, unread: [] };
}

/** For a unit's `source`, or one in a stack file. `name` stands for it in output, unless it is plainly remote. */
export function toSource({ value, file, line }: Setting, name: string, run: Run): UnitSource | UnreadModule {
  const written = partialText(value).replace(/^file:\/\//, '');
  const local = isLocalUnitSource(written.split(UNKNOWN_TEXT)[0] ?? '');
  if (asText(value) === undefined) {
    const source = local ? name : withoutCredentials(written.replaceAll(UNKNOWN_TEXT, '…'));
    const mayCall = dirPatterns([written], run.dir, true);
    return { kind: 'source', source, mayCall, ...explainHole(findHole(piecesOf(value)), { file, line }, run) };
  }
  const address = local ? boundaryPath(run.dir, written.replace(/\?.*/, '')) : written;
  return { file, line, local, address, pieces: piecesOf(value) ?? [computedPiece(written, { file, line })] };
}

export function readArgument(block: Value, name: string): Value {
  const value = member(block, name);
  return value === FAILS ? null : value;
}

/** For a `generate` block. An unknown `disable` goes each way, and is undefined in a run that picks none. */
export function isDisabled(block: Setting, run: Run): boolean | undefined {
  const disable = readArgument(block.value, 'disable');
  const known = untraced(disable) === null ? false : asBoolean(disable);
  if (known !== undefined) return known;
  const way = run.pick(2, null);
  return way === undefined ? undefined : way === 1;
}

export function readContents(block: Setting): readonly Piece[] {
  const contents = readArgument(block.value, 'contents');
  return hideTop(piecesOf(contents) ?? [computedPiece(asText(contents) ?? null, block)]);
}

type Made = Partial<Omit<Branch, 'source'>>;

function readGenerated(source: string, block: Setting, run: Run): Made | (() => Made) {
  const at = { file: block.file, line: block.line };
  const argument = (name: string): Value => readArgument(block.value, name);
  const path = partialText(argument('path'));
  const name = posix.basename(path).replaceAll(UNKNOWN_TEXT, HOLE);
  if (!isConfigFile(name) && !path.endsWith(UNKNOWN_TEXT)) return {};
  const disabled = isDisabled(block, run);
  const origin = { start: 0, end: 0, line: block.line };
  const toFile = (syntax: Body, pieces: readonly Piece[], overwrites: boolean): GeneratedFile => {
    return { path: block.file, name, origin, syntax, pieces, overwrites };
  };
  if (disabled) {
    const nothing = toFile({ attributes: [], blocks: [] }, [], true);
    return asText(argument('if_disabled')) === 'remove' ? { generated: [nothing] } : {};
  }

  const pieces = run.files.share(readContents(block));
  const text = joinPieces(pieces);
  const unreadAt = (hole: Piece | undefined): UnreadModule => ({
    kind: 'generate',
    source,
    mayCall: listPossibleCalls(text, run),
    ...explainHole(hole, at, run),
  });
  if (path.endsWith(UNKNOWN_TEXT) || disabled === undefined) return { unread: [unreadAt(undefined)] };
  if (path.includes('/') && boundaryPath(run.dir, posix.dirname(path)) !== run.dir) {
    const reason = "it writes Terraform code outside the unit's own directory";
    const mayConstrain = new RegExp(`\\b(version|module)\\b|${HOLE}`).test(text);
    return mayConstrain ? { unread: [{ ...unreadAt(undefined), reason, remedy: 'Commit that code as a file.' }] } : {};
  }
  const overwrites = asText(argument('if_exists')) !== 'skip';
  return () => {
    const parsed = parseGenerated(run.files, name, pieces);
    if (parsed && 'syntax' in parsed)
      return sortGaps(toFile(parsed.syntax, pieces, overwrites), parsed.gaps, unreadAt, run);
    const hole = findHole(pieces);
    const fault = mayHoldSecret(pieces)
      ? {
          reason: 'the code that it gives is faulty',
          remedy: 'Correct that code: `terragrunt validate` shows the fault.',
        }
      : { reason: `the code that it gives is faulty: ${parsed?.fault}`, remedy: 'Correct that code.' };
    return { unread: [{ ...unreadAt(hole), ...(parsed && !hole && fault) }] };
  };
}

function sortGaps(
  file: GeneratedFile,
  found: readonly Gap[],
  unreadAt: (hole: Piece | undefined) => UnreadModule,
  run: Run,
): Made {
  if (found.length === 0) return { generated: [file] };
  const { name, pieces } = file;
  const { unknowns, unknownPaths } = run;
  const isRunTime = unknownPaths.length === 0 && unknowns.length > 0 && unknowns.every((each) => each.isRunTime);
  const gaps = found.map(({ kind, offset }) => ({
    // Blocks that the repository should show, and does not, may require anything.
    kind: kind === 'blocks' && !isRunTime ? 'version' : kind,
    unread: unreadAt(slicePieces(pieces, offset, offset + 1)[0]),
  }));
  return {
    generated: [file],
    unread: gaps.flatMap(({ kind, unread }) => (kind === 'version' ? unread : [])),
    opaque: gaps.flatMap(({ kind, unread }) =>
      kind === 'version' ? [] : { unread, name, isSettings: kind === 'settings' },
    ),
  };
}

const FILE_NAME = new RegExp(`(?<![^/${UNKNOWN_TEXT}])[^/${UNKNOWN_TEXT}]*$`);

/** The modules that unread text may call, and those of which it may copy a file. */
function listPossibleCalls(text: string, { unknownPaths }: Run): DirPattern[] {
  const copied = unknownPaths.filter(([path]) => path.endsWith(UNKNOWN_TEXT) || isConfigFile(posix.basename(path)));
  return [
    ...dirPatterns(moduleSourcesInText(text.replaceAll(HOLE, '$')), null, false),
    ...copied.flatMap(([path, from]) => dirPatterns([path.replace(FILE_NAME, '')], from, true)),
  ];
}

export function holdsOnlyBackend({ type, attributes, blocks }: Block): boolean {
  return type === 'terraform' && attributes.length === 0 && blocks.every((inner) => inner.type === 'backend');
}
