import { findNodeAtLocation, type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { generatorIn } from './generator.ts';
import {
  type Attribute,
  type Block,
  type Body,
  type Expression,
  type Generator,
  MAX_NESTING,
  type OutlineSelection,
  type Span,
  type SyntaxFile,
  selected,
} from './syntax.ts';
import { nestingError, syntaxError } from './tokens.ts';

type Labels = Readonly<Record<string, number>>;

/** JSON cannot tell a block from an object. These are the blocks that we read, with their number of labels. */
const TOP_LEVEL: Labels = {
  ...{ terraform: 0, locals: 0, import: 0, moved: 0, removed: 0, resource: 2, data: 2, ephemeral: 2 },
  ...{ provider: 1, module: 1, variable: 1, output: 1, check: 1, include: 0, generate: 1, remote_state: 0, run: 1 },
};
const IN_STACK: Labels = {
  ...{ required_providers: 0, locals: 0, removed: 0, provider: 2 },
  ...{ component: 1, stack: 1, variable: 1, deployment: 1 },
};
const NESTED: Readonly<Record<string, Labels>> = {
  terraform: { required_providers: 0, backend: 1, cloud: 0, extra_arguments: 1, before_hook: 1, after_hook: 1 },
  backend: { workspaces: 0 },
  cloud: { workspaces: 0 },
  check: { data: 2 },
  run: { module: 0 },
};
const STRICT = { disallowComments: true };

/** Reads Terraform's JSON syntax into the same tree as native syntax. A variables file has no blocks. */
export function parseJsonConfig(
  text: string,
  selection: OutlineSelection | null,
  hasBlocks: boolean,
  isStack = false,
): SyntaxFile {
  const source = text.replace(/^\ufeff/, ' ');
  const lines = linesOfValues(source);
  const spanOf = (node: Node): Span => {
    return { start: node.offset, end: node.offset + node.length, line: lines.get(node.offset) ?? 1 };
  };

  /** An array of objects counts as one object, as in Terraform. */
  function objectsIn(node: Node): Node[] {
    if (node.type === 'array') return (node.children ?? []).flatMap(objectsIn);
    if (node.type === 'object') return [node];
    if (node.type === 'null') return [];
    throw syntaxError(spanOf(node).line, 'A block must be a JSON object, or an array of objects.');
  }

  function readValue(node: Node): Expression {
    const span = spanOf(node);
    if (node.type === 'array') return { kind: 'tuple', items: (node.children ?? []).map(readValue), ...span };
    if (node.type === 'object') return { kind: 'object', entries: propertiesOf(node).map(readAttribute), ...span };
    if (!hasBlocks || node.type !== 'string' || !/[$%]\{/.test(node.value)) {
      return { kind: 'literal', value: node.value, ...span };
    }
    const inner = /^\$\{\s*([\w.-]+)\s*\}$/.exec(node.value)?.[1];
    if (inner === 'true' || inner === 'false') return { kind: 'literal', value: inner === 'true', ...span };
    return inner ? { kind: 'reference', path: inner.split('.'), ...span } : { kind: 'other', ...span };
  }

  function readAttribute({ name, node, value }: Property): Attribute {
    return { name, value: readValue(value), ...spanOf(node) };
  }

  function readBlocks(
    type: string,
    node: Node,
    labels: string[],
    missing: number,
    pick: OutlineSelection | null,
  ): Block[] {
    return objectsIn(node).flatMap((object) => {
      // Terragrunt's `include` may have a label or none.
      const isLabelled = type === 'include' && labels.length === 0 && !findNodeAtLocation(object, ['path']);
      if (missing > 0 || isLabelled) {
        return propertiesOf(object).flatMap((p) =>
          readBlocks(type, p.value, [...labels, p.name], Math.max(0, missing - 1), pick),
        );
      }
      const body = readBody([object], NESTED[type] ?? {}, selected(pick, type, labels[0]) ?? [], null);
      return [{ type, labels, open: object.offset, ...spanOf(object), ...body }];
    });
  }

  function readBody(
    objects: Node[],
    labels: Labels,
    keep: true | readonly string[],
    pick: OutlineSelection | null,
  ): Body {
    const properties = objects
      .flatMap(propertiesOf)
      .filter(
        ({ name, value }) =>
          keep === true ||
          keep.includes(name) ||
          (name === 'dynamic' && propertiesOf(value).some((made) => keep.includes(made.name))),
      );
    return {
      attributes: properties.filter(({ name }) => !Object.hasOwn(labels, name)).map(readAttribute),
      blocks: properties
        .filter(({ name }) => Object.hasOwn(labels, name) && selected(pick, name))
        .flatMap(({ name, value }) => readBlocks(name, value, [], labels[name] ?? 0, pick)),
    };
  }

  const root = parseTree(source);
  const body = readBody(root ? objectsIn(root) : [], isStack ? IN_STACK : hasBlocks ? TOP_LEVEL : {}, true, selection);
  const generator = root && generatorOf(root, source);
  return generator ? { generator, ...body } : body;
}

/** CDK for Terraform keeps its metadata in the file's comment. */
function generatorOf(root: Node, source: string): Generator | undefined {
  const comment = findNodeAtLocation(root, ['//']);
  if (!comment) return undefined;
  if (findNodeAtLocation(comment, ['metadata', 'stackName'])) return 'cdktf';
  return generatorIn(source.slice(comment.offset, comment.offset + comment.length));
}

interface Property {
  readonly name: string;
  readonly node: Node;
  readonly value: Node;
}

/** A property named `//` is a comment. */
function propertiesOf(object: Node): Property[] {
  return (object.children ?? []).flatMap((node) => {
    const [key, value] = node.children ?? [];
    return key && value && key.value !== '//' ? [{ name: key.value, node, value }] : [];
  });
}

/** The line at which each key and value starts. This pass also refuses what is not JSON, or is too deep. */
function linesOfValues(source: string): Map<number, number> {
  const lines = new Map<number, number>();
  let depth = 0;
  const note = (_: unknown, offset: number, _length: number, line: number): void => void lines.set(offset, line + 1);
  const enter = (offset: number, length: number, line: number): void => {
    if (++depth > MAX_NESTING) throw nestingError(line + 1);
    note(null, offset, length, line);
  };
  const leave = (): void => void depth--;
  const onError = (code: number, _offset: number, _length: number, line: number): never => {
    const cause = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
    throw syntaxError(
      line + 1,
      `This is not valid JSON: ${cause.toLowerCase()}. Correct it, or generate the file again.`,
    );
  };
  const containers = { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave };
  visit(source, { ...containers, onObjectProperty: note, onLiteralValue: note, onError }, STRICT);
  return lines;
}
