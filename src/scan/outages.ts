import { posix } from 'node:path';
import { isWithin } from '../terraform/file-names.ts';
import type { Tree } from '../terraform/files/repo-files.ts';
import { concatMap } from '../util/collections.ts';
import { type Problem, problem, UNREACHABLE } from '../util/problem.ts';
import type { UnreadModule } from './root.ts';

/** Gives a problem for each part of a root that is unread or unreadable only because a host gave no answer. */
export type OutageFinder = (unread: readonly UnreadModule[], problems: readonly Problem[]) => Problem[];

/** `unreachable` holds the directories that are empty for that reason. */
export function outageFinder(tree: Tree, unreachable: ReadonlyMap<string, Problem>): OutageFinder {
  const [anyOutage] = unreachable.values();
  const outageAt = (path: string | null | undefined): Problem | undefined => {
    if (!anyOutage || !path) return undefined;
    let [dir, next] = [path, ''];
    while (dir !== '.' && tree.realPath(dir) === null) [dir, next] = [posix.dirname(dir), posix.basename(dir)];
    const real = tree.realPath(dir) ?? dir;
    // A link to nothing may lead into any of them.
    if (tree.fileNames(real).includes(next)) return anyOutage;
    return [...unreachable].find(([empty]) => isWithin(empty, posix.join(real, next)))?.[1];
  };
  return (unread, problems) =>
    concatMap(unread, ({ kind, source, file, line, missing, outage }) => {
      const cause = outage ?? (kind === 'include' ? anyOutage : outageAt(missing));
      return cause ? [problem(UNREACHABLE, `${source} could not be fetched. ${cause.message}`, { file, line })] : [];
    }).concat(
      concatMap(problems, ({ file }) => {
        const cause = outageAt(file);
        return cause ? [problem(UNREACHABLE, `This file could not be fetched. ${cause.message}`, { file })] : [];
      }),
    );
}
