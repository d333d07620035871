// Finds a repository's Terramate stacks, and the configuration files that each one inherits and imports.
import { posix } from 'node:path';
import { inDirectory, isTerramateFile, listParents } from '../../terraform/file-names.ts';
import type { RepoFiles, RepoListing } from '../../terraform/files/repo-files.ts';
import { attributeOf, type Block, type Body, blocksOf, stringOf } from '../../terraform/hcl/syntax.ts';
import { groupBy, memoised } from '../../util/collections.ts';
import { type Problem, problem } from '../../util/problem.ts';

export interface ConfigFile {
  readonly path: string;
  readonly text: string;
  readonly syntax: Body;
}

/** The files of one directory, after those that they import. Later ones win. */
export interface Layer {
  readonly dir: string;
  readonly files: readonly ConfigFile[];
}

export interface Stack {
  readonly dir: string;
  readonly block: Block;
  /** From the top of the repository down to the stack. */
  readonly layers: readonly Layer[];
}

export interface Project {
  readonly stacks: ReadonlyMap<string, Stack>;
  /** The files that blocks with `context = root` write. */
  readonly outsideStacks: ReadonlySet<string>;
  readonly problems: readonly Problem[];
}

const TEMPLATE = '.tmgen';

/** Such a block belongs to no stack, and sees no globals. */
export function isForRoot(block: Block): boolean {
  const context = attributeOf(block, 'context')?.value;
  return (context?.kind === 'reference' ? context.path.join() : stringOf(context)) === 'root';
}

/** A `.tmgen` file is the content of a `generate_hcl` block that is not inherited. */
export function toConfigFile(path: string, text: string, body: Body): ConfigFile {
  if (!path.endsWith(TEMPLATE)) return { path, text, syntax: body };
  const span = { start: 0, end: text.length, line: 1, open: 0 };
  const block: Block = {
    ...span,
    type: 'generate_hcl',
    labels: [posix.basename(path, TEMPLATE)],
    attributes: [{ ...span, name: 'inherit', value: { ...span, kind: 'literal', value: false } }],
    blocks: [{ ...body, ...span, type: 'content', labels: [] }],
  };
  return { path, text, syntax: { attributes: [], blocks: [block] } };
}

export async function readProject(repoFiles: RepoFiles, { companions }: RepoListing): Promise<Project> {
  const isSkipped = memoised(
    (dir) => /(^|\/)\.[^/]/.test(dir) || repoFiles.realPath(inDirectory(dir, '.tmskip')) !== null,
  );
  const listed = companions.filter(isTerramateFile);
  const byDir = groupBy(
    listed.filter((path) => !listParents(posix.dirname(path)).some(isSkipped)),
    (path) => posix.dirname(path),
  );
  const problems: Problem[] = [];
  const files = new Map<string, ConfigFile>();
  const imports = new Map<string, string[]>();
  for (let paths = [...byDir.values()].flat(); paths.length > 0; ) {
    for (const [path, parsed] of await repoFiles.parse(paths, null)) {
      imports.set(path, []);
      if ('problem' in parsed) problems.push(parsed.problem);
      else files.set(path, toConfigFile(path, repoFiles.peek(path) ?? '', parsed.syntax));
      for (const block of 'syntax' in parsed ? blocksOf(parsed.syntax, 'import') : []) {
        const found = findImported(path, stringOf(attributeOf(block, 'source')?.value) ?? '', repoFiles, listed);
        const place = { file: path, line: block.line };
        if (found.length === 0) problems.push(problem('unreadable', 'This import matches no file.', place));
        imports.get(path)?.push(...found);
      }
    }
    paths = [...new Set(paths.flatMap((path) => imports.get(path) ?? []))].filter((path) => !imports.has(path));
  }

  const layerOf = memoised((dir): Layer => {
    const own = byDir.get(dir) ?? [];
    const seen = new Set<string>(own);
    const importedBy = (path: string): string[] =>
      (imports.get(path) ?? []).flatMap((each) => (seen.size < seen.add(each).size ? [...importedBy(each), each] : []));
    return { dir, files: [...own.flatMap(importedBy), ...own].flatMap((path) => files.get(path) ?? []) };
  });
  const stacks = new Map<string, Stack>();
  for (const [dir, paths] of byDir) {
    const [block] = paths.flatMap(
      (path) => files.get(path)?.syntax.blocks.filter(({ type }) => type === 'stack') ?? [],
    );
    if (block) stacks.set(dir, { dir, block, layers: listParents(dir).map(layerOf) });
  }
  const forRoot = [...files.values()].flatMap(({ syntax }) => blocksOf(syntax, 'generate_file').filter(isForRoot));
  return { stacks, outsideStacks: new Set(forRoot.map(({ labels }) => posix.join('.', ...labels))), problems };
}

/** A source that starts with a slash starts at the top of the repository. */
function findImported(from: string, source: string, repoFiles: RepoFiles, listed: readonly string[]): string[] {
  const pattern = posix.join(source.startsWith('/') ? '.' : posix.dirname(from), source);
  const dir = posix.dirname(pattern);
  const paths = /[*?]/.test(dir) ? listed : repoFiles.fileNames(dir).map((name) => inDirectory(dir, name));
  return paths.filter((path) => matchesGlob(pattern.replace(/\*+/g, '*'), path));
}

/** `**` crosses slashes wherever it stands, unlike in the config's globs. Brackets stand for themselves. */
export function matchesGlob(pattern: string, path: string): boolean {
  // Whether the pattern so far can end at each offset.
  let ends = Array.from({ length: path.length + 1 }, (_, at) => at === 0);
  for (const token of pattern.match(/\*\*|./gs) ?? []) {
    const next: boolean[] = [];
    for (const [at, stays] of ends.entries()) {
      const last = path[at - 1];
      const fits = token === '**' || token === last || ('*?'.includes(token) && last !== '/');
      next.push(token.startsWith('*') ? stays || (fits && next[at - 1] === true) : fits && ends[at - 1] === true);
    }
    ends = next;
  }
  return ends[path.length] === true;
}
