// Parses untrusted YAML in bounded time and memory.
import { CST, type Document, type ErrorCode, Lexer, LineCounter, Parser, parseDocument, visit } from 'yaml';
import { messageOf } from '../problem.ts';

export const MAX_YAML_BYTES = 256 * 1024;
const MAX_ALIASES = 100;
const MAX_DEPTH = 32;
const MAX_VALUES = 20_000;
/** For one mapping. The library's check for repeated keys takes quadratic time. */
const MAX_KEYS = 3000;

export interface YamlIssue {
  readonly offset?: number;
  readonly message: string;
}

const UNQUOTED_BLOCK = 'YAML reads a value that starts with ">" or "|" as a block of text. Put it in quotes.';
const UNQUOTED_STAR = 'YAML reads a value that starts with "*" as an alias. Put it in quotes.';

/** By the library's error code. */
const REMEDIES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'YAML does not allow tabs for indentation. Use spaces.',
  TAG_RESOLVE_FAILED: 'YAML reads a value that starts with "!" as a tag. Put it in quotes.',
  BAD_ALIAS: UNQUOTED_STAR,
  MULTIPLE_DOCS: 'The file holds more than one YAML document. Remove this "---".',
};

export function describeError(text: string, offset: number, code: ErrorCode, message: string): YamlIssue {
  if (code === 'DUPLICATE_KEY') {
    const key = /^["']?([^"':\n]{0,60})/.exec(text.slice(offset))?.[1];
    return { offset, message: `"${key}" is set twice. Remove one.` };
  }
  const remedy = message.startsWith('Block scalar header') ? UNQUOTED_BLOCK : REMEDIES[code];
  if (remedy) return { offset, message: remedy };
  return { offset, message: `This is not valid YAML: ${message.slice(0, 200)}. Check the indentation and quotes.` };
}

/** Building a document recurses, and on Node 20 a full stack there can abort the process, so this runs first. */
export function checkShape(text: string, lineCounter: LineCounter): YamlIssue | null {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  let aliases = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const { offset, stack } = parser;
    for (const token of parser.next(lexeme)) {
      // Stopping here keeps a file of stray tokens from costing an Error for each.
      if (token.type === 'error') return describeError(text, token.offset, 'UNEXPECTED_TOKEN', token.message);
    }
    const top = stack.at(-1);
    if (stack.length > MAX_DEPTH)
      return { offset, message: `The file is nested over ${MAX_DEPTH} levels deep. Flatten it.` };
    if (CST.isCollection(top) && top.items.length > MAX_KEYS) {
      const isList = top.type === 'block-seq' || (top.type === 'flow-collection' && top.start.source === '[');
      if (!isList) return { offset: top.offset, message: `This mapping has over ${MAX_KEYS} keys. Shorten it.` };
      if (top.items.length > MAX_VALUES)
        return { offset: top.offset, message: `This list has over ${MAX_VALUES} values. Shorten it.` };
    }
    if (CST.tokenType(lexeme) === 'alias' && ++aliases > MAX_ALIASES) {
      return { offset, message: `The file has over ${MAX_ALIASES} aliases. Write the values out.` };
    }
  }
  return null;
}

function hasTooManyValues(data: unknown): boolean {
  const values = [data];
  for (const value of values) {
    if (typeof value !== 'object' || value === null) continue;
    for (const child of Object.values(value)) if (values.push(child) > MAX_VALUES) return true;
  }
  return false;
}

export function expandAliases(document: Document): { data: unknown } | YamlIssue {
  try {
    const data: unknown = document.toJS({ maxAliasCount: MAX_ALIASES + 1 });
    if (!hasTooManyValues(data)) return { data };
    return { message: `The file has over ${MAX_VALUES} values, counting what aliases repeat. Shorten it.` };
  } catch (error) {
    let issue: YamlIssue = { message: `Its aliases cannot be expanded: ${messageOf(error)}. Write the values out.` };
    // The library's error for an alias with no anchor has no position.
    visit(document, {
      Alias(_, alias) {
        if (alias.resolve(document)) return undefined;
        issue = { offset: alias.range?.[0], message: UNQUOTED_STAR };
        return visit.BREAK;
      },
    });
    return issue;
  }
}

/** For a reader that needs to know where each value is written. Null for YAML that is faulty or past a limit. */
export function readYamlDocument(text: string): Document | null {
  if (Buffer.byteLength(text) > MAX_YAML_BYTES || checkShape(text, new LineCounter())) return null;
  const document = parseDocument(text, { schema: 'core', uniqueKeys: false, prettyErrors: false });
  const isSound = document.errors.length + document.warnings.length === 0 && 'data' in expandAliases(document);
  return isSound ? document : null;
}
