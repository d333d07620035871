// The ways in which a root may be planned: with no flags, with each other variable file, and for each target.

import { posix } from 'node:path';
import { evaluateAssignment } from '../terraform/hcl/evaluate.ts';
import type { Span } from '../terraform/hcl/syntax.ts';
import { type Attempt, FAILS, member, type Value } from '../terraform/hcl/value.ts';
import { locationOf } from '../terraform/module/overrides.ts';
import type { ModuleValues, SourceFile } from '../terraform/module/types.ts';
import { remember } from '../util/collections.ts';
import type { Location } from '../util/problem.ts';
import type { VariableSetRole } from './root.ts';
import { inPrecedence, type LoadedVariables, type OtherValues, type UnitVariables } from './variables.ts';

export interface VariableSet {
  readonly role: VariableSetRole;
  /** It only shows which values of the earlier sets hold whatever a workspace sets. */
  readonly onlyConfirms?: boolean;
  /** Whether it may give one of these variables another value than a plan with no flags does. */
  changes(names: ReadonlySet<string>): boolean;
  /** `FAILS` for a variable that it does not set. */
  get(name: string): Attempt;
}

export interface VariableSources {
  readonly dir: string;
  readonly declared: ModuleValues;
  readonly loaded: LoadedVariables;
  /** Terragrunt's, for each way that its conditions can go. */
  readonly ways: readonly UnitVariables[];
  readonly others: readonly OtherValues[];
  /** Whether an HCP Terraform workspace sets variables too. */
  readonly hasWorkspace: boolean;
}

type Assignments = ReadonlyMap<string, Value>;

/** Not `test`, which often names an environment. */
const SAMPLE = /(?:^|\/)(?:examples?|tests|fixtures)\/|(?:^|[/._-])(?:example|sample|template)(?:[._-][^/]*)?\.tfvars/i;

const assignments = new WeakMap<SourceFile, Assignments>();

/** Later files win. */
function readAssignments(files: readonly SourceFile[]): Assignments {
  const read = (file: SourceFile): Assignments => {
    const locate = (node: Span): Location => locationOf({ file, node });
    return new Map(file.syntax.attributes.map(({ name, value }) => [name, evaluateAssignment(value, locate)]));
  };
  return new Map(files.flatMap((file) => [...remember(assignments, file, read)]));
}

/** The plan with no flags comes first. */
export function listVariableSets(sources: VariableSources): VariableSet[] {
  return sources.ways.flatMap((unit, index) =>
    listSetsWith(unit, sources).map((set) => (index === 0 ? set : { ...set, changes: () => true })),
  );
}

function listSetsWith(unit: UnitVariables, sources: VariableSources): VariableSet[] {
  const { dir, declared, loaded, others } = sources;
  if (loaded.deployments) {
    return loaded.deployments.map((given, _, all) => ({
      role: { kind: 'whole', isDefault: true, total: all.length },
      changes: () => true,
      get: (name) => member(given, name),
    }));
  }
  const automatic = inPrecedence(unit, loaded.files, (file) => readAssignments([file]));
  const byDefault = (name: string): Attempt => (loaded.problems.length > 0 ? undefined : automatic(name));
  const own = others.find(({ owner }) => owner === dir);
  const targets = own?.targets ?? [];
  const taken = new Set([...loaded.files, ...targets.flat()].map(({ path }) => path).concat(unit.files));
  const isSample = (path: string): boolean => SAMPLE.test(posix.relative(`/${dir}`, `/${path}`));
  const free = (files: readonly SourceFile[] = [], samples = false): Assignments[] =>
    files.filter(({ path }) => !taken.has(path) && isSample(path) === samples).map((file) => readAssignments([file]));
  const countDeclared = (given: Assignments): number =>
    [...given.keys()].filter((name) => declared.variables.has(name)).length;

  // Files outside every Terraform directory are matched to a root by the names that they set.
  const outside = others.find(({ owner, sharedBy }) => owner !== dir && sharedBy > 0);
  const fits = (given: Assignments): boolean => 2 * countDeclared(given) > given.size;
  const fitting = free(outside?.files).filter(fits);
  const samples = [...free(own?.files, true), ...free(outside?.files, true).filter(fits)];
  const shared = outside?.sharedBy === 1 ? [] : fitting;
  const files = [...free(own?.files), ...(outside?.sharedBy === 1 ? fitting : [])].filter(({ size }) => size > 0);

  const required = [...declared.variables].filter(
    (name) => !declared.defaults.has(name) && byDefault(name) === FAILS && files.some((given) => given.has(name)),
  );
  const isWhole = (given: Assignments): boolean =>
    targets.length === 0 && required.length > 0 && required.every((name) => given.has(name));
  const otherwise = targets.length > 0 || files.some(isWhole) ? 'part' : 'possible';
  const unparsed = [...(own?.unparsed ?? [])].map((name) => [name, undefined] as const);
  if (own?.unreadable.length) unparsed.push(...[...declared.variables].map((name) => [name, undefined] as const));

  const defaulted = sources.hasWorkspace
    ? [...declared.defaults.keys()].filter((name) => byDefault(name) === FAILS)
    : [];
  const inWorkspace: Assignments = new Map(defaulted.map((name) => [name, undefined]));

  const sets: (readonly [VariableSetRole['kind'], Assignments])[] = [
    [otherwise, new Map()],
    ...targets.map((target) => ['whole', readAssignments(target)] as const),
    ...files.map((given) => [isWhole(given) ? 'whole' : otherwise, given] as const),
    ...[...shared, ...samples].map((given) => ['shared', given] as const),
    ...(unparsed.length > 0 ? [['possible', new Map(unparsed)] as const] : []),
    ...(inWorkspace.size > 0 ? [['part', inWorkspace] as const] : []),
  ];
  return sets.map(([kind, given], index) => ({
    role: { kind, isDefault: index === 0, total: sets.length },
    onlyConfirms: given === inWorkspace,
    changes: (names) => [...given.keys()].some((name) => names.has(name)),
    get: (name) => (given.has(name) ? given.get(name) : byDefault(name)),
  }));
}
