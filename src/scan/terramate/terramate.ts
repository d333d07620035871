// What a scan asks about a repository that uses Terramate. Others never load this folder.
import { posix } from 'node:path';
import { isConfigFile, listParents } from '../../terraform/file-names.ts';
import type { RepoFiles, RepoListing } from '../../terraform/files/repo-files.ts';
import type { Block } from '../../terraform/hcl/syntax.ts';
import { dirPatterns, moduleSourcesInText } from '../../terraform/module/source-patterns.ts';
import { memoised, once } from '../../util/collections.ts';
import type { UnreadModule } from '../root.ts';
import { type Generation, listGenerations, readGeneration } from './outputs.ts';
import { type Project, readProject } from './project.ts';
import { Tracer } from './trace.ts';

export async function openTerramate(repoFiles: RepoFiles, listing: RepoListing): Promise<Terramate> {
  return new Terramate(repoFiles, await readProject(repoFiles, listing));
}

export class Terramate {
  readonly tracer: Tracer;
  private readonly repoFiles: RepoFiles;
  private readonly project: Project;
  /** What `generate_file` blocks write for the stack in a directory. It has no header to tell it by. */
  private readonly writtenAsText = memoised((dir): string[] => {
    const stack = this.project.stacks.get(dir);
    return stack ? listGenerations(stack, (_, { type }) => type === 'generate_file').map(({ target }) => target) : [];
  });

  constructor(repoFiles: RepoFiles, project: Project) {
    this.repoFiles = repoFiles;
    this.project = project;
    this.tracer = new Tracer(project, repoFiles);
  }

  isWrittenAsText(path: string): boolean {
    if (this.project.outsideStacks.has(path)) return true;
    return this.project.stacks.size > 0 && listParents(posix.dirname(path)).flatMap(this.writtenAsText).includes(path);
  }

  /** Terramate's blocks that write a Terraform file for the stack in a directory. */
  private listTerraform(dir: string, isWanted: (target: string, block: Block) => boolean): Generation[] {
    const stack = this.project.stacks.get(dir);
    return stack
      ? listGenerations(stack, (path, block) => isConfigFile(posix.basename(path)) && isWanted(path, block))
      : [];
  }

  /** Code that Terramate adds before a plan, where a team does not commit what it generates. */
  findMissing(dir: string): UnreadModule[] {
    const isThere = (path: string): boolean => this.repoFiles.realPath(path) !== null;
    // Where some of it is committed, a condition that is not known must be what keeps a file away.
    const isCommitted = once(() => this.listTerraform(dir, isThere).length > 0);
    return this.listTerraform(dir, (path) => posix.dirname(path) === dir && !isThere(path))
      .filter((each) => each.block.type === 'generate_file' || readGeneration(each).some(({ path }) => path))
      .filter(({ condition }) => condition === true || !isCommitted())
      .map(({ target, file, block }) => ({
        kind: 'terramate',
        file: file.path,
        line: block.line,
        source: `${block.type}.${posix.basename(target)}`,
        reason: 'the file that it generates is not in the repository',
        mayCall: dirPatterns(moduleSourcesInText(file.text.slice(block.start, block.end)), dir, false),
      }));
  }
}
