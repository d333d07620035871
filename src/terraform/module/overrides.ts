import type { Location } from '../../util/problem.ts';
import { isOverrideFile } from '../file-names.ts';
import { locateOffset } from '../hcl/pieces.ts';
import { type Attribute, attributeOf, type Block, type Span, stringOf } from '../hcl/syntax.ts';
import type { Arguments, SourceFile } from './types.ts';

export interface Placed<T> {
  readonly file: SourceFile;
  readonly node: T;
}

/** A block with the arguments that override files give it. */
export interface MergedBlock extends Placed<Block> {
  readonly attributes: readonly Placed<Attribute>[];
  readonly overrides?: readonly Placed<Block>[];
}

export function locationOf({ file, node }: Placed<Span>): Location {
  const written = file.pieces && locateOffset(file.pieces, node.start);
  return written ?? { file: file.path, line: (file.origin ?? node).line };
}

/** Ordinary files first, then override files, as the engines apply them. */
export function inLoadOrder(files: readonly SourceFile[]): readonly SourceFile[] {
  const overrides = files.filter(({ name }) => isOverrideFile(name));
  return overrides.length === 0 ? files : [...files.filter((file) => !overrides.includes(file)), ...overrides];
}

function identity(block: Block): string {
  const alias = block.type === 'provider' ? stringOf(attributeOf(block, 'alias')?.value) : undefined;
  return `${block.type}\0${block.labels.join('\0')}\0${alias ?? ''}`;
}

const NO_ATTRIBUTES: MergedBlock['attributes'] = [];

/** The top-level blocks of files that are in load order, with those of override files merged in. */
export function mergeBlocks(files: readonly SourceFile[]): MergedBlock[] {
  const blocks: MergedBlock[] = [];
  let positions: Map<string, number> | undefined;
  for (const file of files) {
    if (isOverrideFile(file.name)) positions ??= new Map(blocks.map(({ node }, index) => [identity(node), index]));
    for (const node of file.syntax.blocks) {
      const attributes =
        node.attributes.length === 0 ? NO_ATTRIBUTES : node.attributes.map((each) => ({ file, node: each }));
      const position = node.labels.length > 0 ? positions?.get(identity(node)) : undefined;
      const base = position === undefined ? undefined : blocks[position];
      if (position !== undefined && base)
        blocks[position] = {
          ...base,
          attributes: [...base.attributes, ...attributes],
          overrides: [...(base.overrides ?? []), { file, node }],
        };
      else blocks.push({ file, node, attributes });
    }
  }
  return blocks;
}

export function attributeIn(block: MergedBlock, name: string): Placed<Attribute> | undefined {
  return block.attributes.findLast(({ node }) => node.name === name);
}

const NONE: Arguments = new Map();

export function argumentsOf(attributes: readonly Placed<Attribute>[]): Arguments {
  return attributes.length === 0 ? NONE : new Map(attributes.map(({ node }) => [node.name, node.value]));
}
