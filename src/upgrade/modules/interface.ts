// Compares the variables and outputs of two releases of a module, and finds what that means for the caller.

import type { Inspection } from '../../scan/check.ts';
import type { GraphNode } from '../../scan/module-graph.ts';
import type { RepositoryScan } from '../../scan/scan.ts';
import type { Expression } from '../../terraform/hcl/syntax.ts';
import { blocksOf, stringOf } from '../../terraform/hcl/syntax.ts';
import { isList, isMap, Traced, type Value } from '../../terraform/hcl/value.ts';
import type { MergedBlock } from '../../terraform/module/overrides.ts';
import { attributeIn, inLoadOrder, mergeBlocks } from '../../terraform/module/overrides.ts';
import type { Arguments, RemoteCall, TerraformModule } from '../../terraform/module/types.ts';
import { ALL_INPUTS, callId } from '../../terraform/module/types.ts';
import { groupBy, remember, sortedUnique, uniqueBy } from '../../util/collections.ts';
import type { Location } from '../../util/problem.ts';
import { ProblemError } from '../../util/problem.ts';
import { backticked, nameList } from '../../util/words.ts';
import { traversalsInJson } from '../migrate/find-references.ts';
import type { MigrationItem, ModuleTask } from '../migrate/report.ts';
import type { UnplannedChange } from '../proposal.ts';
import type { MigrationCommit } from '../updater.ts';
import { checkCall } from './call-providers.ts';
import type { ModuleBump } from './pins.ts';
import { bumpedVersions } from './pins.ts';
import { spell } from './spelling.ts';
import { findUnplanned } from './unplanned.ts';

/** Texts are without their layout and comments, so that two releases can be compared. */
interface ModuleInterface {
  readonly variables: ReadonlyMap<string, { readonly type: string | null; readonly default: string | null }>;
  readonly outputs: ReadonlySet<string>;
  /** The provider configurations that a caller must pass, such as `aws.replica`. */
  readonly aliases: readonly string[];
}

const interfaces = new WeakMap<TerraformModule, Promise<ModuleInterface>>();

function readInterface({ module, reader }: GraphNode): Promise<ModuleInterface> {
  return remember(interfaces, module, async () => {
    const { files, problems } = await reader.read(
      module.sources.map(({ path }) => path),
      null,
    );
    if (problems[0])
      throw new ProblemError(problems[0].code, `A module's ${problems[0].file} cannot be read: ${problems[0].message}`);
    const blocks = groupBy(mergeBlocks(inLoadOrder(files)), ({ node }) => node.type);
    const named = (type: string): [string, MergedBlock][] =>
      (blocks.get(type) ?? []).map((block) => [block.node.labels[0] ?? '', block]);
    const argument = (block: MergedBlock, name: string): string | null => {
      const found = attributeIn(block, name);
      return found ? spell(found.node.value, reader.repoFiles.peek(found.file.path) ?? '') : null;
    };
    const aliases = named('terraform').flatMap(([, { node }]) =>
      blocksOf(node, 'required_providers')
        .flatMap(({ attributes }) => attributes.flatMap(({ value }) => (value.kind === 'object' ? value.entries : [])))
        .flatMap(({ name, value }) => (name === 'configuration_aliases' && value.kind === 'tuple' ? value.items : []))
        .flatMap((item) => (item.kind === 'reference' ? item.path.join('.') : (stringOf(item) ?? []))),
    );
    return {
      variables: new Map(
        named('variable').map(([name, block]) => [
          name,
          { type: argument(block, 'type'), default: argument(block, 'default') },
        ]),
      ),
      outputs: new Set(named('output').map(([name]) => name)),
      aliases: aliases.filter((alias) => alias.includes('.')),
    };
  });
}

function findCallee(
  { nodes }: Inspection,
  call: RemoteCall,
): { callee: GraphNode; caller: GraphNode; keyword: string } | undefined {
  for (const callee of nodes) {
    if (callee.readInputs && callee.via && callId(callee.via) === callId(call))
      return { callee, caller: callee, keyword: 'terraform' };
    const found = callee.callers.find((each) => !each.node.via && callId(each.call) === callId(call));
    if (found) return { callee, caller: found.node, keyword: found.call.keyword ?? 'module' };
  }
}

interface Read extends Location {
  /** Null where it takes all outputs as one value, as a `for` over the call's instances does. */
  readonly output: string | null;
  /** For such a read, the attributes and keys that the rest of its block names. */
  readonly later: readonly string[];
}

const NEARBY = 2000;

function namesAfter(text: string, start: number): string[] {
  if (/depends_on"?\s*[=:]\s*\[[^\]]*$/.test(text.slice(Math.max(0, start - NEARBY), start))) return [];
  const [rest = ''] = text.slice(start, start + NEARBY).split('\n}');
  return rest.match(/(?<=[."])[\w-]+/g)?.slice(1) ?? [];
}

/** Each place where the caller reads the call. */
async function findReads({ module, reader }: GraphNode, keyword: string, name: string): Promise<Read[]> {
  const reads: Read[] = [];
  for (const file of sortedUnique(module.sources.flatMap(({ path, origin }) => (origin ? [] : path)))) {
    const text = reader.repoFiles.peek(file) ?? '';
    if (!text.includes(name)) continue;
    const traversals = file.endsWith('.json') ? traversalsInJson(text) : await reader.repoFiles.references(file, text);
    for (const { steps, start, line } of traversals) {
      const [first, second, ...rest] = steps;
      if (first?.name !== keyword || second?.name !== name) continue;
      const output = rest.find((step) => step.name !== null)?.name ?? null;
      const later = output === null ? namesAfter(text, start) : [];
      reads.push({ file, line: line || text.slice(0, start).split('\n').length, output, later });
    }
  }
  return reads;
}

export interface InterfaceChanges {
  /** The new release refuses the caller until these are done. */
  readonly refused: readonly MigrationItem[];
  readonly toCheck: readonly MigrationItem[];
  /** Sentences on the changes that ask nothing of the caller. */
  readonly notes: readonly string[];
  readonly unplanned?: readonly UnplannedChange[];
}

async function compareCall(call: RemoteCall, before: Inspection, after: Inspection): Promise<InterfaceChanges> {
  const [was, now] = [findCallee(before, call), findCallee(after, call)];
  if (!was || !now) return { refused: [], toCheck: [], notes: [] };
  const [old, next] = [await readInterface(was.callee), await readInterface(now.callee)];
  const { caller, keyword } = was;
  const values = await caller.reader.valuesOf(caller.module);
  const inputs = caller.readInputs ? toArguments(await caller.readInputs()) : (values.inputs.get(call.name) ?? NONE);
  const item = (kind: ModuleTask['kind'], argument: string, { file, line }: Location = call): MigrationItem => ({
    ...{ kind, file, line },
    ...{ argument, address: `${keyword}.${call.name}`, target: `${keyword}.${call.name}` },
  });
  const ways = (await caller.possibleInputs?.()) ?? [];
  const placeOf = (name: string, input: Expression): Location => {
    const file = values.files.get(input);
    if (file && !file.origin) return { file: file.path, line: input.line };
    return findOrigin(ways.map((way) => (isMap(way) ? way.get(name) : undefined))) ?? call;
  };

  const gone = [...old.variables.keys()].filter((name) => !next.variables.has(name));
  const lost = [...old.outputs].filter((name) => !next.outputs.has(name));
  const required = [...next.variables].flatMap(([name, variable]) =>
    variable.default === null && old.variables.get(name)?.default !== null && !inputs.has(name) ? name : [],
  );
  const reads = lost.length > 0 && !caller.readInputs ? await findReads(caller, keyword, call.name) : [];
  const made = was.callee.callers.find((each) => each.node === caller && callId(each.call) === callId(call));
  const { refused, passed } = made
    ? await checkCall(made, { inspection: before, callee: was.callee }, { inspection: after, callee: now.callee })
    : { refused: [], passed: [] };
  const given = [...old.aliases, ...passed];
  const newlyNeeded = [
    ...required.map((name) => item('required-input', name)),
    ...next.aliases.filter((alias) => !given.includes(alias)).map((alias) => item('required-provider', alias)),
  ];
  // One expression may give all the inputs, and then it cannot be told which are set.
  const isOpaque = inputs.has(ALL_INPUTS);
  const changed = (field: 'type' | 'default', isSet: boolean): string[] =>
    [...next.variables].flatMap(([name, variable]) => {
      const earlier = old.variables.get(name);
      return earlier && earlier[field] !== variable[field] && inputs.has(name) === isSet && !required.includes(name)
        ? name
        : [];
    });
  const listed = (what: string, names: readonly string[]): string[] =>
    names.length > 0
      ? [`\`${keyword}.${call.name}\` (\`${call.file}:${call.line}\`): ${what}: ${nameList(names, backticked, 30)}.`]
      : [];
  const changes: InterfaceChanges = {
    refused: [
      ...refused,
      ...[...inputs].flatMap(([name, input]) =>
        gone.includes(name) ? item('removed-input', name, placeOf(name, input)) : [],
      ),
      ...(isOpaque ? [] : newlyNeeded),
      ...reads.flatMap((read) =>
        read.output !== null && lost.includes(read.output) ? item('removed-output', read.output, read) : [],
      ),
    ],
    toCheck: [
      ...(isOpaque ? [...gone.map((name) => item('removed-input', name)), ...newlyNeeded] : []),
      ...reads.flatMap((read) =>
        lost.flatMap((name) => (read.later.includes(name) ? item('removed-output', name, read) : [])),
      ),
    ],
    notes: [
      ...listed(
        'inputs that are gone, and that it does not set',
        isOpaque ? [] : gone.filter((name) => !inputs.has(name)),
      ),
      ...listed(
        'outputs that are gone, and that nothing reads by name',
        lost.filter(
          (name) => !caller.readInputs && !reads.some(({ output, later }) => [output, ...later].includes(name)),
        ),
      ),
      ...listed('inputs that it sets, and whose type changes', changed('type', true)),
      ...listed('inputs that it leaves out, and whose default changes', changed('default', false)),
    ],
  };
  if (!caller.readInputs) return changes;
  // Terragrunt passes over an input that is gone, a variable file may set a new one, and any unit may read an output.
  const toCheck = [...changes.refused, ...changes.toCheck, ...lost.map((name) => item('removed-output', name))];
  return { ...changes, refused: [], toCheck };
}

/** Where the first scalar in a value is written. */
function findOrigin(value: Value): Location | undefined {
  if (value instanceof Traced) return value.origin;
  const items = isMap(value) ? [...value.values()] : isList(value) ? value : [];
  return items.map(findOrigin).find(Boolean);
}

const NONE: Arguments = new Map();

/** A Terragrunt unit's inputs, as the arguments of a call. */
function toArguments(inputs: Value): Arguments {
  const names = isMap(inputs) ? [...inputs.keys()] : [ALL_INPUTS];
  return new Map(names.map((name) => [name, { kind: 'other', start: 0, end: 0, line: 1 }]));
}

/** For the calls of one root. */
export async function compareInterfaces(
  dir: string,
  bumps: readonly ModuleBump[],
  scan: RepositoryScan,
): Promise<InterfaceChanges[]> {
  const versions = bumpedVersions(bumps);
  const [before, after] = [await scan.inspect(dir, new Map()), await scan.inspect(dir, versions)];
  const calls = await Promise.all(bumps.map(({ pin }) => compareCall(pin.call, before, after)));
  return [
    ...calls,
    { refused: [], toCheck: [], notes: [], unplanned: await findUnplanned(before, after, new Set(versions.keys())) },
  ];
}

/** Adds them to what a provider's migration reports. */
export function withInterfaceChanges(commit: MigrationCommit, all: readonly InterfaceChanges[]): MigrationCommit {
  const distinct = (items: readonly MigrationItem[]): MigrationItem[] =>
    uniqueBy(items, ({ kind, file, line, argument }) => `${kind} ${argument} ${file}:${line}`);
  const [refused, toCheck] = [
    distinct(all.flatMap((each) => each.refused)),
    distinct(all.flatMap((each) => each.toCheck)),
  ];
  const notes = [...commit.notes, ...all.flatMap((each) => each.notes)];
  const unplanned = [commit, ...all].flatMap((each) => each.unplanned ?? []);
  if (refused.length + toCheck.length === 0) return { ...commit, notes, unplanned };
  const report = commit.report ?? { changed: [], warnings: [], checklist: [], refused: [] };
  return {
    ...commit,
    notes,
    unplanned,
    report: {
      ...report,
      checklist: [...report.checklist, ...refused, ...toCheck],
      refused: [...report.refused, ...refused],
    },
  };
}
