// Hooks that bring Terraform code into a unit. Before `generate` existed, that was how units shared their providers.
import { posix } from 'node:path';
import { isConfigFile } from '../../terraform/file-names.ts';
import { attributeOf, type Block, blocksOf, type Expression, stringOf } from '../../terraform/hcl/syntax.ts';
import { asText, FAILS, isList, type Value } from '../../terraform/hcl/value.ts';
import { dirPatterns, UNKNOWN_TEXT } from '../../terraform/module/source-patterns.ts';
import { boundaryPath, TOP } from '../../terraform/module/terragrunt-paths.ts';
import type { UnreadModule } from '../root.ts';
import { shapeOf } from './choices.ts';
import { type Config, listLayers, type Setting, valueIn } from './config.ts';
import { partialText } from './functions.ts';

export interface Hooks {
  /** Each plain `cp` of one file, by the hook's name, as the `generate` block that would do the same. */
  readonly copies: readonly (readonly [name: string, block: Setting])[];
  readonly unread: readonly UnreadModule[];
  /** Any other hook that runs before a plan. It matters only to a unit with no code of its own. */
  readonly other: UnreadModule | undefined;
}

interface Hook {
  /** Such as `after_hook.providers`. */
  readonly source: string;
  readonly block: Block;
  readonly layer: Config;
}

const NAMES_CODE = /\.(tf|tofu)(\.json)?(?![\w-])/;
const WRITER = /(?<![\w.-])(cp|ln|mv|rsync|install|tee|curl|wget|sed|perl|patch|hcledit|tfupdate)(?![\w.-])/;
/** Output that is thrown away, or joined with other output. */
const HARMLESS_REDIRECT = />+\s*(\/dev\/\w+|&\d)/g;
/** Each of these lists has `plan`. */
const PLAN_COMMANDS = /^get_terraform_commands_that_need_(vars|locking|parallelism)$/;
const REMEDY = 'Commit that code in the unit or its source, or write it with a `generate` block.';

/** `generated` gives the names of the files that `generate` blocks write. */
export function readHooks(config: Config, generated: () => readonly string[]): Hooks {
  const [copies, unread, others]: [[string, Setting][], UnreadModule[], UnreadModule[]] = [[], [], []];
  const copied: string[] = [];
  const { unknowns } = config.run;
  const known = unknowns.length;
  for (const { source, block, layer } of listHooks(config)) {
    const execute = attributeOf(block, 'execute')?.value;
    if (!execute || !mayRunBeforePlan(block)) continue;
    const hook = { kind: 'generate', file: layer.file, line: block.line, source, remedy: REMEDY } as const;
    // Evaluating every hook would add branches that have nothing to do with the code.
    const command = mayWrite(execute) ? valueIn(block, 'execute', layer.scope) : [];
    const words = isList(command) ? command : [];
    const text = words.map(partialText).join(' ');
    // What is written counts too, since a call that cannot be evaluated loses its operands.
    const all = `${text} ${shapeOf(execute)}`;
    if (!(NAMES_CODE.test(all) && hasWriter(all)) && !text.split(/[;&|\n]/).some(copiesUnnamed)) {
      others.push({ ...hook, mayCall: [], reason: 'the unit has no code of its own, so this hook may bring it' });
      continue;
    }
    const copy = readCopy(block, words, layer);
    // Which of two files with one name is planned depends on what has run before.
    if (copy && !copied.includes(copy.path) && !generated().includes(copy.path)) {
      copied.push(copy.path);
      copies.push([source, { file: layer.file, line: block.line, value: new Map(Object.entries(copy)) }]);
    } else {
      const paths = text.split(/[\s"']+/).filter((path) => NAMES_CODE.test(path) && path.includes('/'));
      const mayCall = dirPatterns(paths.map(posix.dirname), config.run.dir, true);
      unread.push({ ...hook, mayCall, reason: 'it may write Terraform code' });
    }
  }
  // What a hook does not know is no cause of a hole in generated code.
  unknowns.length = known;
  return { copies, unread, other: others[0] };
}

/** It has a program that writes, or takes its program or its script from elsewhere. */
function mayWrite(execute: Expression): boolean {
  if (execute.kind !== 'tuple' || hasWriter(shapeOf(execute))) return true;
  const { items } = execute;
  return items.some(
    ({ kind }, at) => kind !== 'literal' && (at === 0 || /^-\w*c$/.test(stringOf(items[at - 1]) ?? '')),
  );
}

function hasWriter(text: string): boolean {
  return WRITER.test(text.replace(/\\[nt]/g, ' ')) || text.replace(HARMLESS_REDIRECT, '').includes('>');
}

/** Whether a command copies all that a directory holds, or something unknown, into the working directory. */
function copiesUnnamed(command: string): boolean {
  const words = command.replace(HARMLESS_REDIRECT, ' ').split(/[\s"']+/);
  const program = words.findIndex((word) => /^(\/.*\/)?(cp|rsync|ln)$/.test(word));
  const paths = words.slice(program + 1).filter((word) => !/^(-|\d?$)/.test(word));
  const isUnnamed = (path: string): boolean => /(\/\.?|\*)$/.test(path) || path.endsWith(UNKNOWN_TEXT);
  return program >= 0 && /^\.\/?$/.test(paths.pop() ?? '') && paths.some(isUnnamed);
}

/** A unit's hook replaces an included one of the same name. Two of one name in one file both run. */
function listHooks(config: Config): Hook[] {
  const hooks: Hook[] = [];
  for (const { config: layer } of listLayers(config)) {
    for (const { blocks } of layer ? blocksOf(layer.body, 'terraform') : []) {
      for (const block of blocks.filter(({ type }) => type.endsWith('_hook'))) {
        const hook = { source: `${block.type}.${block.labels[0]}`, block, layer: layer as Config };
        const at = hooks.findIndex((each) => each.source === hook.source && each.layer !== layer);
        hooks[at < 0 ? hooks.length : at] = hook;
      }
    }
  }
  return hooks;
}

function listCommands(block: Block): (string | undefined)[] {
  const commands: Expression | undefined = attributeOf(block, 'commands')?.value;
  if (commands?.kind === 'call' && PLAN_COMMANDS.test(commands.name)) return ['plan'];
  return commands?.kind === 'tuple' ? commands.items.map(stringOf) : [undefined];
}

function mayRunBeforePlan(block: Block): boolean {
  const early = block.type === 'before_hook' ? /init|read-config|plan|apply/ : /init|read-config/;
  return listCommands(block).some((command) => command === undefined || early.test(command));
}

/** What it leaves in the unit's own directory is then copied, with the unit's other files, to where the plan runs. */
function runsBeforeDownload(block: Block): boolean {
  const early = block.type === 'before_hook' ? /^init-from-module$/ : /read-config$/;
  return listCommands(block).some((command) => early.test(command ?? ''));
}

/** Null unless it always copies one file of the repository into the working directory. */
function readCopy(block: Block, words: readonly Value[], layer: Config): { path: string; contents: Value } | null {
  const [program, from = '', to = '', ...more] = words.map(asText).filter((word) => !/^-[fpv]+$/.test(word ?? ''));
  const isCertain =
    !attributeOf(block, 'if') && !attributeOf(block, 'working_dir') && listCommands(block).every(Boolean);
  if (program !== 'cp' || more.length > 0 || !isCertain || !from.startsWith(TOP)) return null;
  const isEarly = to.startsWith(TOP) && runsBeforeDownload(block);
  const target = isEarly ? posix.relative(`/${layer.run.dir}`, `/${boundaryPath('.', to)}`) || '.' : to;
  const path = /^\.\/?$/.test(target) ? posix.basename(from) : target.replace(/^\.\//, '');
  if (path.includes('/') || !isConfigFile(path)) return null;
  const contents = layer.scope.call?.('file', [from], block);
  return contents === undefined || contents === FAILS ? null : { path, contents };
}
