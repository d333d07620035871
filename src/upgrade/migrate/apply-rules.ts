// Runs the rules over the files of one module.

import type { MigrationRule, RuleGroup, RuleOfKind } from '../../catalog/migration-rules.ts';
import type { RemovedType } from '../../catalog/types.ts';
import type { Traversal } from '../../terraform/hcl/syntax.ts';
import { groupBy, type NonEmpty } from '../../util/collections.ts';
import {
  copyArgument,
  decodeArgument,
  dropArgument,
  fixCase,
  flagComputed,
  flagForReview,
  flagManual,
  flagMissing,
  nameToId,
  pinDefault,
  renameItem,
} from './arguments.ts';
import {
  findRuleSites,
  findTargetBlocks,
  indexModule,
  joinAddress,
  type ModuleBlocks,
  type ParsedSource,
  type RuleSite,
  type TargetBlock,
} from './blocks.ts';
import type { MigratingFile } from './file.ts';
import {
  followHolders,
  type Holder,
  type Holders,
  type ReferenceQuery,
  type SourceTraversals,
} from './find-references.ts';
import { liftArgument, nestArgument, removeSwitch } from './nesting.ts';
import { affectedPaths, checksCalls, migrateIgnored, migrateReferences } from './references.ts';
import { byHand, type RuleResult } from './report.ts';
import { blocksToValue, unwrapBlock, valueToBlocks } from './reshape.ts';
import { findRetypable, keepSet, retypeInFile } from './retype.ts';

type Rewriter<Rule> = (rule: Rule, site: RuleSite, traversals: readonly Traversal[]) => RuleResult[];

/** What each kind of rule does inside a block. references.ts handles the code that reads the block. */
const REWRITERS: { readonly [Kind in MigrationRule['kind']]: Rewriter<RuleOfKind<Kind>> } = {
  rename: renameItem,
  copy: copyArgument,
  value: blocksToValue,
  blocks: valueToBlocks,
  unwrap: (_, site, traversals) => unwrapBlock(site, traversals),
  review: flagForReview,
  case: fixCase,
  id: nameToId,
  nest: nestArgument,
  lift: liftArgument,
  switch: removeSwitch,
  default: pinDefault,
  require: flagMissing,
  computed: flagComputed,
  drop: dropArgument,
  manual: flagManual,
  json: (_, site) => decodeArgument(site),
  set: () => [],
  index: () => [],
  repoint: () => [],
};

export interface Directory {
  readonly files: readonly MigratingFile[];
  /** The addresses in it that belong to the provider. */
  readonly owned: ReadonlySet<string>;
  /** The directories that call it as a module, with the names of their calls. */
  callers(): Promise<readonly { readonly directory: Directory; readonly names: readonly string[] }[]>;
}

export async function migrateDirectory(
  directory: Directory,
  groups: readonly RuleGroup[],
  removed: readonly RemovedType[],
): Promise<void> {
  const before = new Map(directory.files.map((file) => [file, file.source]));
  const present = new Set(index(directory).declarations.map(({ target }) => target));
  for (const { on, rules, becomes } of groups.filter(({ on }) => on.some((target) => present.has(target)))) {
    // One rule at a time, so that each sees what the last one wrote.
    for (const rule of rules) await applyRule(rule, on, directory);
    if (becomes) await retype(directory, on, becomes);
  }
  for (const type of removed) {
    const task = { kind: 'removed-type', removed: [type] } as const;
    const target = joinAddress(type.mode, [type.type]);
    if (!present.has(target)) continue;
    await inBlocks(directory, [target], undefined, ({ block, override }) =>
      override ? [] : [{ at: block.start, task }],
    );
  }
  for (const [file, source] of before) await file.restoreAlignment(source);
}

function index({ files, owned }: Directory): ModuleBlocks {
  const sources = files.map(({ source }) => source);
  return indexModule(sources, owned);
}

async function retype(
  directory: Directory,
  targets: readonly string[],
  successor: NonNullable<RuleGroup['becomes']>,
): Promise<void> {
  const found = findRetypable(index(directory), targets, successor);
  if (found.length === 0) return;
  for (const path of successor.sets ?? []) {
    const query = { module: index(directory), path, holders: toHolders(found) };
    await migrateReaders((here) => keepSet(here, successor), query, [directory]);
  }
  // Those edits have moved the blocks.
  const declarations = findRetypable(index(directory), targets, successor);
  for (const file of directory.files) {
    await file.apply(retypeInFile(file.source, await file.traversals(), declarations, successor));
  }
}

function toHolders(declarations: readonly TargetBlock[]): Holders {
  return new Map(declarations.map((declaration) => [declaration.address, { declaration, exact: true }]));
}

async function applyRule(rule: MigrationRule, targets: readonly string[], directory: Directory): Promise<void> {
  // Only these kinds rewrite the iterator of a dynamic block.
  const looping = rule.kind === 'value' || rule.kind === 'unwrap' ? directory.files : [];
  const traversals = new Map<ParsedSource, readonly Traversal[]>();
  for (const file of looping.filter(({ source }) => source.text.includes('dynamic'))) {
    traversals.set(file.source, await file.traversals());
  }
  await inBlocks(directory, targets, rule.path, (declaration, module) =>
    migrateBlock(rule, declaration, module, traversals.get(declaration.source) ?? []),
  );
  for (const path of affectedPaths(rule)) {
    await inBlocks(directory, targets, path, (declaration, module) =>
      findRuleSites(module, declaration, 'lifecycle.ignore_changes').flatMap((site) =>
        migrateIgnored(rule, path, site),
      ),
    );
    const module = index(directory);
    const declarations = module.declarations.filter(({ target }) => target !== 'provider' && targets.includes(target));
    const query = { module, path, holders: toHolders(declarations), inCalls: checksCalls(rule) };
    if (declarations.length > 0) await migrateReaders((here) => migrateReferences(rule, here), query, [directory]);
  }
}

/** Migrates the references in the first directory of `chain`, and then in the callers that its outputs reach. */
async function migrateReaders(
  migrate: (query: ReferenceQuery) => RuleResult[],
  query: Pick<ReferenceQuery, 'module' | 'path' | 'holders'> & { readonly inCalls?: boolean },
  chain: NonEmpty<Directory>,
): Promise<void> {
  const [directory] = chain;
  const named: SourceTraversals[] = [];
  for (const file of directory.files) {
    if (!file.source.body.blocks.some(({ type }) => type === 'locals' || type === 'output')) continue;
    named.push({ source: file.source, traversals: await file.traversals() });
  }
  const { holders, outputs } = followHolders(named, query.holders);
  const name = query.path.slice(query.path.lastIndexOf('.') + 1);
  const readers = directory.files.filter(
    ({ source }) =>
      source.text.includes(name) || (query.inCalls && source.body.blocks.some(({ type }) => type === 'module')),
  );
  const blocks = readers.length > 0 ? directory.files.flatMap(({ source }) => findTargetBlocks(source)) : [];
  const here = { ...query, holders, declared: new Set(blocks.map(({ address }) => address)) };
  for (const file of readers) {
    await file.apply(migrate({ ...here, source: file.source, traversals: await file.traversals() }));
  }
  for (const { directory: caller, names } of outputs.size > 0 ? await directory.callers() : []) {
    if (chain.includes(caller)) continue;
    const passed = names.flatMap((call) =>
      [...outputs].flatMap(([output, holder]): [string, Holder][] => [
        [`module.${call}.${output}`, holder],
        [`module.${call}`, { ...holder, exact: false }],
      ]),
    );
    await migrateReaders(migrate, { ...query, holders: new Map(passed) }, [caller, ...chain]);
  }
}

/** Applies what `visit` finds in each block of these types. */
async function inBlocks(
  directory: Directory,
  targets: readonly string[],
  argument: string | undefined,
  visit: (declaration: TargetBlock, module: ModuleBlocks) => RuleResult[],
): Promise<void> {
  const module = index(directory);
  const matching = module.declarations.filter(({ target }) => targets.includes(target));
  const bySource = groupBy(matching, ({ source }) => source);
  for (const file of directory.files) {
    const results = bySource.get(file.source)?.flatMap((declaration) => {
      const subject = { address: declaration.address, target: declaration.target, argument };
      return visit(declaration, module).map((result) => ({ ...result, subject }));
    });
    await file.apply(results ?? []);
  }
}

function migrateBlock(
  rule: MigrationRule,
  declaration: TargetBlock,
  module: ModuleBlocks,
  traversals: readonly Traversal[],
): RuleResult[] {
  const rewrite = REWRITERS[rule.kind] as Rewriter<MigrationRule>;
  // MigratingFile gives its own reason for not editing JSON.
  const json = declaration.source.path.endsWith('.json');
  return findRuleSites(module, declaration, rule.path).flatMap((site) =>
    rewrite(rule, site, traversals).map((found) => {
      const result: RuleResult =
        found.edit && rule.caveat ? { ...found, task: { kind: 'caveat', note: rule.caveat } } : found;
      return site.editable || json ? result : byHand(result, 'block-as-value');
    }),
  );
}
