// Follows a constraint in a generated file back to where Terramate's configuration spells it out, and makes sure that
// an edit there changes that constraint, in each stack that it reaches, and nothing else.

import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readSubmodulePaths, SUBMODULES_FILE } from '../../git/gitmodules.ts';
import { isWithin, listParents } from '../../terraform/file-names.ts';
import type { RepoFiles } from '../../terraform/files/repo-files.ts';
import { joinPieces, type Place } from '../../terraform/hcl/pieces.ts';
import { type Attribute, attributeOf, type Body, blocksOf, type Span, stringOf } from '../../terraform/hcl/syntax.ts';
import { piecesOf } from '../../terraform/hcl/text-functions.ts';
import { asText, untraced } from '../../terraform/hcl/value.ts';
import { findVersions } from '../../terraform/module/requirements.ts';
import type { Constraint, ConstraintSource, NoSource } from '../../terraform/module/types.ts';
import { parseProviderSource, providerName } from '../../terraform/provider.ts';
import { memoised, remember } from '../../util/collections.ts';
import { applySplices } from '../../util/edit.ts';
import type { Location } from '../../util/problem.ts';
import { listOutputs, type Output } from './outputs.ts';
import { type Project, type Stack, toConfigFile } from './project.ts';
import { EDITED, isSettled } from './values.ts';

/** A version constraint in a generated file. */
interface Slot extends Place {
  readonly path: string;
  /** What it is the version of. */
  readonly subject: string;
  readonly value: string | undefined;
}

type Written = Omit<ConstraintSource, 'copies'>;

/** Unlike any real version, so that a condition on the present one comes out otherwise. */
const TRIAL_VERSION = '987.65';

export class Tracer {
  private readonly project: Project;
  private readonly repoFiles: RepoFiles;
  private readonly outputs = new Map<Stack, readonly Output[]>();
  private readonly traced = new Map<string, Promise<ConstraintSource | NoSource>>();
  private readonly slotsIn = memoised(async (file): Promise<Slot[]> => {
    const parsed = (
      await this.repoFiles.parse([file], { terraform: true, provider: ['version'], module: ['source', 'version'] })
    ).get(file);
    return parsed && 'syntax' in parsed ? listSlots(file, parsed.syntax) : [];
  });

  constructor(project: Project, repoFiles: RepoFiles) {
    this.project = project;
    this.repoFiles = repoFiles;
  }

  async trace(constraint: Constraint): Promise<ConstraintSource | NoSource> {
    const [fault] = this.project.problems;
    if (fault) return { kind: 'unreadable', file: fault.file ?? '.', line: fault.line ?? 1 };
    const file = this.repoFiles.canonicalPath(constraint.file);
    const stack = listParents(posix.dirname(file))
      .flatMap((dir) => this.project.stacks.get(dir) ?? [])
      .at(-1);
    const slot = (await this.slotsIn(file)).find(({ start }) => start === constraint.span.start);
    if (!stack || !slot) return { kind: 'no-block', file, line: constraint.line };
    const written = this.findWritten(stack, slot, constraint);
    if ('kind' in written) return written;
    const key = JSON.stringify([written, slot.subject, slot.value]);
    return remember(this.traced, key, () => this.findCopies(written, slot, constraint));
  }

  private findWritten(stack: Stack, slot: Slot, constraint: Constraint): Written | NoSource {
    const all = remember(this.outputs, stack, listOutputs).filter(({ target }) => target === slot.file);
    const [found, other] = all.filter(({ path }) => path?.join('\0') === slot.path);
    if (!found) {
      const unknown = all.find(
        ({ path, value }) => untraced(value) === undefined && slot.path.startsWith(path?.join('\0') ?? ''),
      );
      return unknown ? noSource('unknown', unknown) : noSource('no-block', slot);
    }
    const pieces = piecesOf(found.value);
    if (other || asText(found.value) === undefined) return noSource('unknown', found);
    if (asText(found.value) !== slot.value) return noSource('stale', slot);
    const written = pieces && findVersions(pieces, { start: 0, end: joinPieces(pieces).length }, constraint);
    if (!written?.versions) return noSource('computed', found);
    return { file: written.file, line: written.line, span: written.span, versions: written.versions };
  }

  /** Every generated constraint that the written versions reach. All must be the same as `own`. */
  private async findCopies(written: Written, own: Slot, constraint: Constraint): Promise<ConstraintSource | NoSource> {
    const text = this.repoFiles.peek(written.file) ?? '';
    const withVersions = async (version: string): Promise<(stack: Stack) => Output[]> => {
      const edited = applySplices(
        text,
        written.versions.map((span) => ({ ...span, text: version })),
      );
      const file = toConfigFile(written.file, edited, await this.repoFiles.syntax(written.file, edited));
      return (stack) =>
        listOutputs({
          ...stack,
          layers: stack.layers.map(({ dir, files }) => ({
            dir,
            files: files.map((each) =>
              isEdited(each.path) ? (each.path === file.path ? file : { ...file, path: each.path }) : each,
            ),
          })),
        });
    };
    const isEdited = (path: string): boolean =>
      this.repoFiles.canonicalPath(path) === this.repoFiles.canonicalPath(written.file);
    const [unknown, tried] = [await withVersions(`\${${EDITED}}`), await withVersions(TRIAL_VERSION)];
    const expected = applySplices(
      constraint.value,
      constraint.terms.map((term) => ({ ...term, text: TRIAL_VERSION })),
    );
    const copies: Place[] = [];
    for (const stack of this.project.stacks.values()) {
      if (!stack.layers.some(({ files }) => files.some(({ path }) => isEdited(path)))) continue;
      await this.repoFiles.pace();
      const changed = unknown(stack).filter(({ value }) => !isSettled(value));
      const after = changed.length > 0 ? tried(stack) : [];
      for (const output of changed) {
        const { target, path, isAssertion } = output;
        const outcomes = after.filter((each) =>
          isDeepStrictEqual({ ...each, value: null }, { ...output, value: null }),
        );
        const gives = (value: unknown): boolean =>
          outcomes.length > 0 && outcomes.every((each) => untraced(each.value) === value);
        if (isAssertion && gives(true)) continue;
        // A condition that the edit does not touch has kept that file away so far.
        if (target && !output.isWritten && this.repoFiles.realPath(target) === null) continue;
        if (!target || !path || !mayBeSlot(path)) return noSource('other-use', output);
        const slot = (await this.slotsIn(target)).find((each) => each.path === path.join('\0'));
        if (!slot) return noSource('stale', { file: target, line: 1 });
        const its = slot.value === own.value ? this.findWritten(stack, slot, constraint) : null;
        if (its && 'kind' in its) return its;
        if (!its && gives(expected) && slot.subject === own.subject) return noSource('stale', slot);
        const isAlike = slot.subject === own.subject && isDeepStrictEqual(its?.versions, written.versions);
        if (!isAlike || !gives(expected)) return noSource('other-use', output);
        copies.push({ file: slot.file, line: slot.line, start: slot.start, end: slot.end });
      }
    }
    const submodules = readSubmodulePaths(this.repoFiles.peek(SUBMODULES_FILE) ?? '');
    const foreign = [written, ...copies].find(({ file }) =>
      submodules.some((dir) => isWithin(dir, this.repoFiles.canonicalPath(file))),
    );
    if (foreign) return noSource('submodule', foreign);
    return copies.some(({ file }) => file === own.file) ? { ...written, copies } : noSource('unknown', written);
  }
}

function noSource(kind: NoSource['kind'], { file, line }: Location): NoSource {
  return { kind, file, line };
}

function mayBeSlot(path: readonly string[]): boolean {
  return /^(terraform (required_version|required_providers \S+( version)?)|(provider|module) \S+ version)$/.test(
    path.join(' '),
  );
}

function listSlots(file: string, body: Body): Slot[] {
  const slot = (path: readonly string[], subject: string, attribute: Attribute | undefined): Slot[] => {
    if (!attribute) return [];
    const { start, end, line }: Span = attribute.value;
    return [{ file, start, end, line, path: path.join('\0'), subject, value: stringOf(attribute.value) }];
  };
  const provider = (source: string): string => {
    const parsed = parseProviderSource(source);
    return `provider ${parsed ? providerName(parsed) : source}`;
  };
  const requirement = (entry: Attribute): Slot[] => {
    const path = ['terraform', 'required_providers', entry.name];
    if (entry.value.kind !== 'object') return slot(path, provider(entry.name), entry);
    const fields = { attributes: entry.value.entries, blocks: [] };
    const source = stringOf(attributeOf(fields, 'source')?.value) ?? entry.name;
    return slot([...path, 'version'], provider(source), attributeOf(fields, 'version'));
  };
  return body.blocks.flatMap((block) => {
    const { type, labels } = block;
    if (type === 'terraform') {
      const entries = blocksOf(block, 'required_providers').flatMap(({ attributes }) => attributes);
      return [
        ...slot([type, 'required_version'], 'engine', attributeOf(block, 'required_version')),
        ...entries.flatMap(requirement),
      ];
    }
    const subject =
      type === 'module' ? `module ${stringOf(attributeOf(block, 'source')?.value)}` : provider(labels[0] ?? '');
    return slot([type, ...labels, 'version'], subject, attributeOf(block, 'version'));
  });
}
