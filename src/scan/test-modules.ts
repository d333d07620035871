import { posix } from 'node:path';
import { testsInEffect } from '../terraform/engine.ts';
import { inDirectory, isTestFile } from '../terraform/file-names.ts';
import type { RepoListing } from '../terraform/files/repo-files.ts';
import { blocksOf } from '../terraform/hcl/syntax.ts';
import { readModule } from '../terraform/module/module.ts';
import { dirPatterns, moduleSourcesInText } from '../terraform/module/source-patterns.ts';
import type { SourceFile } from '../terraform/module/types.ts';
import type { Engine } from '../terraform/provider.ts';
import { groupBy } from '../util/collections.ts';
import { type GraphStart, type ModuleGraph, NO_GRAPH, walkModules } from './module-graph.ts';
import type { ModuleReader } from './module-reader.ts';
import type { UnreadModule } from './root.ts';

/** Walks the modules that a root's tests call, since `init` obeys their constraints. The tests are the first node. */
export function testModuleWalker(
  reader: ModuleReader,
  listing: RepoListing,
): (start: GraphStart) => Promise<ModuleGraph> {
  const testsIn = groupBy(listing.companions.filter(isTestFile), posix.dirname);
  return async (start) => {
    if (testsIn.size === 0) return NO_GRAPH;
    const base = start.node.module.dir;
    const dirs = [...new Set([base, start.dir])].flatMap((dir) => [dir, inDirectory(dir, 'tests')]);
    const paths = testsInEffect(
      dirs.flatMap((dir) => testsIn.get(dir) ?? []),
      start.engine,
    );
    if (paths.length === 0) return NO_GRAPH;
    // Whole files are never cached, and the variables in a test may be secrets.
    const { files, problems } = await reader.read(paths, null);
    const module = readModule(
      base,
      files.map((file) => asModuleFile(file, base, start.engine)),
      problems,
    );
    const { nodes, unread, remoteCalls } = await walkModules(
      { ...start, source: undefined, node: { ...start.node, module, callers: [] } },
      reader,
    );
    const unreadable = nodes.flatMap(({ module: { dir, problems }, via }) =>
      problems.slice(0, 1).map(({ file, line, message }): UnreadModule => {
        const source = file ?? dir;
        const mayCall = via ? [] : dirPatterns(moduleSourcesInText(reader.repoFiles.peek(source)), dir, false);
        const place = via ? { file: via.file, line: via.line } : { file: source, line: line ?? 1 };
        return { kind: 'test', ...place, source, reason: `tests use it, and it cannot be read: ${message}`, mayCall };
      }),
    );
    return {
      nodes,
      remoteCalls,
      unread: [...unread.map((each) => ({ ...each, kind: 'test' as const })), ...unreadable],
    };
  };
}

/** Each call is named as `init` names it among the installed modules. Only OpenTofu takes a provider's version here. */
function asModuleFile(file: SourceFile, base: string, engine: Engine): SourceFile {
  const key = `test.${posix.relative(base, file.path)}`.replace(/\.tftest\.hcl$/, '').replaceAll('/', '.');
  const calls = blocksOf(file.syntax, 'run').flatMap((run) =>
    blocksOf(run, 'module').map((call) => ({ ...call, labels: [`${key}.${run.labels[0]}`] })),
  );
  const providers = engine === 'tofu' ? blocksOf(file.syntax, 'provider') : [];
  return { ...file, syntax: { generator: file.syntax.generator, attributes: [], blocks: [...calls, ...providers] } };
}
