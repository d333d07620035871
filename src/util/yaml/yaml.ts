// Untrusted YAML to data that a schema accepts, or to problems with their lines.
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import type { z } from 'zod';
import type { NonEmpty } from '../collections.ts';
import { type Problem, ProblemError, problem } from '../problem.ts';
import { checkShape, describeError, expandAliases, MAX_YAML_BYTES, type YamlIssue } from './document.ts';
import { explainIssue } from './schema-issues.ts';

const MAX_PROBLEMS = 100;

export type YamlResult<T> =
  { readonly ok: true; readonly value: T } | { readonly ok: false; readonly problems: Readonly<NonEmpty<Problem>> };

/** Reads YAML or JSON. An empty file counts as an empty mapping. Problems come in line order, with `code`. */
export function parseYaml<T>(
  text: string,
  schema: z.ZodType<T>,
  origin: { file: string; code: string },
): YamlResult<T> {
  const lineCounter = new LineCounter();
  const result = read(text, schema, lineCounter);
  if (!Array.isArray(result)) return { ok: true, ...result };
  const problems = result
    .sort((a, b) => (a.offset ?? 0) - (b.offset ?? 0))
    .slice(0, MAX_PROBLEMS)
    .map(({ offset, message }) => {
      const line = offset === undefined ? null : lineCounter.linePos(offset).line;
      return problem(origin.code, message, { file: origin.file, line });
    });
  return { ok: false, problems: problems as NonEmpty<Problem> };
}

/** The value, or a ProblemError for the first problem that says how many more there are. */
export function valueOrThrow<T>(parsed: YamlResult<T>): T {
  if (parsed.ok) return parsed.value;
  const [first, ...others] = parsed.problems;
  const lines = [...new Set(others.map(({ line }) => line))];
  const where = `line${lines.length > 1 ? 's' : ''} ${lines.slice(0, 10).join(', ')}${lines.length > 10 ? ', …' : ''}`;
  const more = others.length > 0 ? ` (${others.length} more to fix, on ${where}.)` : '';
  throw new ProblemError(first.code, first.message + more, first);
}

function read<T>(source: string, schema: z.ZodType<T>, lineCounter: LineCounter): { value: T } | YamlIssue[] {
  if (Buffer.byteLength(source) > MAX_YAML_BYTES) {
    return [{ message: `The file is over the limit of ${MAX_YAML_BYTES / 1024} KiB. Shorten it.` }];
  }
  if (source.includes('\0'))
    return [{ message: 'The file holds a NUL character, which YAML forbids. Save it as UTF-8.' }];
  // The library does not end a line at a lone CR, so one comment would swallow such a file.
  const text = source.replace(/\r\n?/g, '\n');
  const tooLarge = checkShape(text, lineCounter);
  if (tooLarge) return [tooLarge];
  const document = parseDocument(text, { schema: 'core', merge: true, stringKeys: true, prettyErrors: false });
  // Errors after the first mostly follow from it.
  const error = document.errors[0] ?? document.warnings[0];
  if (error) return [describeError(text, error.pos[0], error.code, error.message)];
  const expanded = expandAliases(document);
  if (!('data' in expanded)) return [expanded];
  const result = schema.safeParse(expanded.data ?? {}, { reportInput: true, error: () => '' });
  if (result.success) return { value: result.data };
  return result.error.issues.slice(0, MAX_PROBLEMS).flatMap((issue) =>
    explainIssue(issue, schema, locate(document, issue.path).written, MAX_PROBLEMS).map(({ path, message }) => ({
      offset: locate(document, path).offset,
      message,
    })),
  );
}

/** Where the deepest part of `path` that the document spells out starts, and a scalar there as it was written. */
function locate(document: Document, path: readonly PropertyKey[]): { offset: number; written?: string } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const start = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(start)) return { offset };
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return { offset, written: isScalar(node) ? node.source : undefined };
}
