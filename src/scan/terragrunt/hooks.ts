// Hooks that bring Terraform code into a unit. Before `generate` existed, that was how units shared their providers.
import { posix } from 'node:path';
import { isConfigFile } from '../../terraform/file-names.ts';
import { attributeOf, type Block, blocksOf, type Expression, stringOf } from '../../terraform/hcl/syntax.ts';
import { asText, FAILS, isList, type Value } from '../../terraform/hcl/value.ts';
import { dirPatterns } from '../../terraform/module/source-patterns.ts';
import { TOP } from '../../terraform/module/terragrunt-paths.ts';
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

const NAMES_CODE = /\.(tf|tofu)\b/;
const WRITES_FILE = /(\b|\\n)(cp|ln|mv|rsync|install|tee|curl|wget)\b|>/;
const REMEDY = 'Commit that code in the unit or its source, or write it with a `generate` block.';

export function readHooks(config: Config): Hooks {
  const [copies, unread, others]: [[string, Setting][], UnreadModule[], UnreadModule[]] = [[], [], []];
  for (const [source, { block, layer }] of listHooks(config)) {
    const execute = attributeOf(block, 'execute')?.value;
    if (!execute || !mayRunBeforePlan(block)) continue;
    const hook = { kind: 'generate', file: layer.file, line: block.line, source, remedy: REMEDY } as const;
    // Evaluating every hook would add branches, and causes of holes, that have nothing to do with the code.
    if (!NAMES_CODE.test(shapeOf(execute)) || !WRITES_FILE.test(shapeOf(execute))) {
      others.push({ ...hook, mayCall: [], reason: 'the unit has no code of its own, so this hook may bring it' });
      continue;
    }
    const command = valueIn(block, 'execute', layer.scope);
    const words = isList(command) ? command : [];
    const copy = readCopy(block, words, layer);
    if (copy) copies.push([source, copy]);
    else {
      const paths = words.flatMap((word) => partialText(word).split(/[\s"']+/)).filter((path) => NAMES_CODE.test(path));
      const dirs = paths.filter((path) => path.includes('/')).map((path) => posix.dirname(path));
      unread.push({ ...hook, mayCall: dirPatterns(dirs, config.run.dir, true), reason: 'it may write Terraform code' });
    }
  }
  return { copies, unread, other: others[0] };
}

/** A unit's hook replaces an included one of the same name. */
function listHooks(config: Config): Map<string, { block: Block; layer: Config }> {
  const hooks = new Map<string, { block: Block; layer: Config }>();
  for (const { config: layer } of listLayers(config)) {
    for (const { blocks } of layer ? blocksOf(layer.body, 'terraform') : []) {
      for (const block of blocks.filter(({ type }) => type.endsWith('_hook')))
        hooks.set(`${block.type}.${block.labels[0]}`, { block, layer: layer as Config });
    }
  }
  return hooks;
}

function listCommands(block: Block): (string | undefined)[] {
  const commands: Expression | undefined = attributeOf(block, 'commands')?.value;
  return commands?.kind === 'tuple' ? commands.items.map(stringOf) : [undefined];
}

function mayRunBeforePlan(block: Block): boolean {
  const early = block.type === 'before_hook' ? /init|read-config|plan|apply/ : /init|read-config/;
  return listCommands(block).some((command) => command === undefined || early.test(command));
}

/** Null unless it always copies one file of the repository into the working directory. */
function readCopy(block: Block, words: readonly Value[], { file, scope }: Config): Setting | null {
  const [program, from = '', to = '', ...more] = words.map(asText).filter((word) => !/^-[fpv]+$/.test(word ?? ''));
  const isCertain =
    !attributeOf(block, 'if') && !attributeOf(block, 'working_dir') && listCommands(block).every(Boolean);
  const name = /^\.\/?$/.test(to) ? posix.basename(from) : to.replace(/^\.\//, '');
  if (program !== 'cp' || more.length > 0 || !isCertain || !from.startsWith(TOP)) return null;
  if (name.includes('/') || !isConfigFile(name)) return null;
  const contents = scope.call?.('file', [from], block);
  if (contents === undefined || contents === FAILS) return null;
  return { file, line: block.line, value: new Map(Object.entries({ path: name, contents })) };
}
