// Which of a root's files a tool writes, and what they are written from.

import { posix } from 'node:path';
import { inDirectory, isTerramateFile, listParents } from '../terraform/file-names.ts';
import type { RepoFiles, RepoListing } from '../terraform/files/repo-files.ts';
import { generatorOfPath } from '../terraform/hcl/generator.ts';
import type { Generator } from '../terraform/hcl/syntax.ts';
import type { Constraint, NoSource, RemoteCall, SourceFile } from '../terraform/module/types.ts';
import type { Location } from '../util/problem.ts';
import type { ProviderConstraint, RootModule, UnreadModule } from './root.ts';
import type { Terramate } from './terramate/terramate.ts';

/** Where an app of CDK for Terraform names its providers, or the packages of their bindings. */
const CDKTF_MANIFESTS = [
  'cdktf.json',
  'package.json',
  'Pipfile',
  'requirements.txt',
  'pyproject.toml',
  'go.mod',
  'pom.xml',
  'build.gradle',
];

export async function findGenerators(repoFiles: RepoFiles, listing: RepoListing): Promise<Generators> {
  if (!listing.companions.some(isTerramateFile)) return new Generators(repoFiles, null);
  const { openTerramate } = await import('./terramate/terramate.ts');
  return new Generators(repoFiles, await openTerramate(repoFiles, listing));
}

export class Generators {
  private readonly repoFiles: RepoFiles;
  private readonly terramate: Terramate | null;

  constructor(repoFiles: RepoFiles, terramate: Terramate | null) {
    this.repoFiles = repoFiles;
    this.terramate = terramate;
  }

  findGenerated(
    sources: readonly SourceFile[],
    versionFiles: readonly Location[],
    unitFiles: readonly string[],
  ): Map<string, Generator> {
    const generated = new Map<string, Generator>();
    for (const path of unitFiles) if (generatorOfPath(path) === 'terragrunt') generated.set(path, 'terragrunt');
    for (const { file } of versionFiles) if (this.terramate?.isWrittenAsText(file)) generated.set(file, 'terramate');
    for (const { path, syntax } of sources) {
      const generator =
        syntax.generator ?? generatorOfPath(path) ?? (this.terramate?.isWrittenAsText(path) && 'terramate');
      if (generator) generated.set(path, generator);
    }
    return generated;
  }

  /** Code that a tool adds before a plan, where a team does not commit it. */
  findMissing(dir: string): UnreadModule[] {
    return this.terramate?.findMissing(dir) ?? [];
  }

  /** The root, with a `source` on each constraint that is generated. */
  async withSources(root: RootModule): Promise<RootModule> {
    if (root.generated.size === 0) return root;
    const inCall = async (call: RemoteCall): Promise<RemoteCall> => ({
      ...call,
      constraint: call.constraint && (await this.withSource(root, call.constraint, call.source)),
    });
    const follow = async (each: ProviderConstraint, name: string): Promise<ProviderConstraint> =>
      each.via ? { ...each, via: await inCall(each.via) } : this.withSource(root, each, name);
    const providers = [];
    for (const use of root.providers) {
      const constraints = [];
      for (const each of use.constraints) constraints.push(await follow(each, use.address.type));
      providers.push({ ...use, constraints });
    }
    const engineConstraints = [];
    for (const each of root.engineConstraints) {
      const isTraced = !each.via && root.generated.get(each.file) === 'terramate';
      engineConstraints.push(isTraced ? await this.withSource(root, each, root.engine) : each);
    }
    const remoteCalls = [];
    for (const call of root.remoteCalls) remoteCalls.push(await inCall(call));
    return { ...root, providers, engineConstraints, remoteCalls };
  }

  /** `name` is a provider's type, or a module's source. */
  private async withSource<T extends Constraint>({ generated }: RootModule, constraint: T, name: string): Promise<T> {
    const generator = generated.get(constraint.file);
    if (generator === 'terramate') {
      // A file can have Terramate's header where none of Terramate's own files is at hand.
      const noBlock: NoSource = {
        kind: 'no-block',
        file: this.repoFiles.canonicalPath(constraint.file),
        line: constraint.line,
      };
      return { ...constraint, source: (await this.terramate?.tracer.trace(constraint)) ?? noBlock };
    }
    return generator === 'cdktf' ? { ...constraint, source: this.findApp(constraint.file, name) } : constraint;
  }

  private findApp(file: string, name: string): NoSource | undefined {
    const dir = listParents(posix.dirname(file)).findLast((each) =>
      this.repoFiles.realPath(inDirectory(each, 'cdktf.json')),
    );
    if (dir === undefined) return undefined;
    const isNamed = (line: string, manifest: string): boolean =>
      manifest === 'cdktf.json'
        ? ['"', '/'].some((before) => ['@', '"'].some((after) => line.includes(before + name + after)))
        : line.match(/cdkt[fn][/-]provider-[a-z\d]+/)?.[0].endsWith(`provider-${name.replaceAll('-', '')}`) === true;
    for (const manifest of CDKTF_MANIFESTS) {
      const path = inDirectory(dir, manifest);
      const index = (this.repoFiles.peek(path) ?? '').split('\n').findIndex((line) => isNamed(line, manifest));
      if (index >= 0) return { kind: 'binding', file: path, line: index + 1 };
    }
    return { kind: 'app', file: inDirectory(dir, 'cdktf.json'), line: 1 };
  }
}
