import { memoised, remember } from '../../util/collections.ts';
import { type Location, nullIfProblem, ProblemError, problemOf } from '../../util/problem.ts';
import { parseConstraint } from '../constraint.ts';
import { findWritten, joinPieces, type Piece } from '../hcl/pieces.ts';
import { type Attribute, type Expression, type Span, stringOf } from '../hcl/syntax.ts';
import { type ProviderSource, parseProviderSource, providerName } from '../provider.ts';
import { locationOf, type Placed } from './overrides.ts';
import type { Constraint, Requirement } from './types.ts';

const ENTRY_KEYS = ['source', 'version', 'configuration_aliases'];

const found = new WeakMap<readonly Piece[], Map<Expression, ReturnType<typeof findVersions>>>();

/** A `version` argument. The engines take a number too, and a heredoc. */
export function readConstraint({ file, node }: Placed<Attribute>, lenient = false): Constraint | null {
  const expression = node.value;
  const location = locationOf({ file, node: expression });
  if (expression.kind === 'literal' && expression.value === null) return null;
  const value = constantText(expression);
  if (value === undefined) {
    throw new ProblemError('constraint', 'A version must be a literal string, such as "~> 3.117".', location);
  }
  try {
    const { start, end, line } = expression;
    const terms = parseConstraint(value, { lenient });
    const { pieces } = file;
    const written =
      pieces &&
      remember(
        remember(found, pieces, () => new Map()),
        expression,
        () => findVersions(pieces, expression, { value, terms }),
      );
    const span = { start, end, line };
    const constraint = {
      value,
      terms,
      span,
      computed: file.origin !== undefined,
      file: location.file,
      line: location.line,
    };
    return written ? Object.assign(constraint, written) : constraint;
  } catch (error) {
    throw new ProblemError('constraint', problemOf(error).message, location);
  }
}

/** Where a constraint in evaluated text is written. Null unless all its versions stand in one file. */
export function findVersions(
  pieces: readonly Piece[],
  { start, end }: Pick<Span, 'start' | 'end'>,
  { value, terms }: Pick<Constraint, 'value' | 'terms'>,
): Pick<Constraint, 'file' | 'line' | 'span' | 'versions' | 'computed'> | null {
  // Blanks keep the digits of an escape from passing for a version.
  const literal = joinPieces(pieces)
    .slice(start, end)
    .replace(/\\u[\da-fA-F]{4}|^<<.*/g, (found) => ' '.repeat(found.length));
  let done = 0;
  const places = terms.flatMap((term) => {
    const version = value.slice(term.start, term.end);
    const at = literal.indexOf(version, done);
    done = at + version.length;
    return at < 0 ? [] : (findWritten(pieces, start + at, start + done) ?? []);
  });
  const [first] = places;
  if (!first || places.length < terms.length || places.some(({ file }) => file !== first.file)) return null;
  const versions = places.map(({ file: _, ...span }) => span);
  // A file can be both a module's own and a copy in a unit, and the two must come to the same edit.
  const whole = /^"[^\n]*"$/.test(literal) ? findWritten(pieces, start, end) : null;
  const { file: _, ...span } = whole ?? first;
  return { file: first.file, line: first.line, span, versions, computed: false };
}

/** A stretch of evaluated text as a constraint on a module or the engine. Null when it is not one. */
export function constraintInPieces(
  pieces: readonly Piece[],
  range: Pick<Span, 'start' | 'end'>,
  { file, line }: Location,
): Constraint | null {
  try {
    const value = joinPieces(pieces).slice(range.start, range.end);
    const terms = parseConstraint(value, { lenient: true });
    const written = findVersions(pieces, range, { value, terms });
    return { value, terms, file, line, span: { start: 0, end: 0, line }, computed: true, ...written };
  } catch (error) {
    return nullIfProblem(error);
  }
}

function constantText(expression: Expression): string | undefined {
  if (expression.kind === 'literal') return String(expression.value);
  const [only, ...rest] = expression.kind === 'template' ? expression.parts : [];
  if (only === undefined || rest.length > 0) return undefined;
  return typeof only === 'string' ? only.trim() : constantText(only);
}

/** The provider that a local name means when nothing declares it. Null for the built-in one. */
export const impliedSource = memoised((name): ProviderSource | null =>
  name === 'terraform' ? null : { host: null, namespace: 'hashicorp', type: name.toLowerCase() },
);

/** One entry of `required_providers`: an object, or the older form that is only a version. */
export function readRequirement(entry: Placed<Attribute>): Requirement | 'built-in' {
  const { file, node } = entry;
  const fields = node.value.kind === 'object' ? node.value.entries : [{ ...node, name: 'version' }];
  const stray = fields.find(({ name }) => !ENTRY_KEYS.includes(name));
  if (stray) {
    const message = `"${stray.name}" is not allowed here. Use ${ENTRY_KEYS.join(', ')}, in lower case.`;
    throw new ProblemError('syntax', message, locationOf({ file, node: stray }));
  }
  const written = fields.find(({ name }) => name === 'source');
  const source = written ? readSource({ file, node: written }) : impliedSource(node.name);
  if (!source || source.namespace === 'builtin') return 'built-in';
  const version = fields.find(({ name }) => name === 'version');
  const at = locationOf(entry);
  return { source, constraint: version ? readConstraint({ file, node: version }) : null, file: at.file, line: at.line };
}

function readSource(attribute: Placed<Attribute>): ProviderSource {
  const source = parseProviderSource(stringOf(attribute.node.value) ?? '');
  if (source) return source;
  const message = 'This is not a provider address. Write a literal string such as "hashicorp/azurerm".';
  throw new ProblemError('syntax', message, locationOf(attribute));
}

/** The provider that an entry of `required_providers` names. Null if that is no address. */
export function readSourceName({ name, value }: Attribute): string | null {
  const written = value.kind === 'object' ? value.entries.find((field) => field.name === 'source') : undefined;
  const source = parseProviderSource(stringOf(written?.value) ?? name);
  return source && providerName(source);
}
