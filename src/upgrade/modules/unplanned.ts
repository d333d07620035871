// Finds what a module's new release changes and no plan shows, such as a provisioner or the script that it runs.

import { posix } from 'node:path';
import type { Inspection } from '../../scan/check.ts';
import type { GraphNode } from '../../scan/module-graph.ts';
import { isWithin } from '../../terraform/file-names.ts';
import { callId } from '../../terraform/module/types.ts';
import { groupBy, remember, sortedUnique } from '../../util/collections.ts';
import { digest } from '../../util/digest.ts';
import { nullIfProblem } from '../../util/problem.ts';
import type { UnplannedChange } from '../proposal.ts';
import type { Definition, Setting } from './unplanned-settings.ts';
import { readSettings } from './unplanned-settings.ts';

/** A module, under one of the addresses at which a root has it. */
interface Place {
  readonly node: GraphNode;
  /** Such as `module.net.`. */
  readonly prefix: string;
  /** It is in a release that changes, or below one. */
  readonly isBumped: boolean;
}

type Placed<T> = T & { readonly place: Place };

/** A root's code, by full address. */
interface RootCode {
  readonly settings: Placed<Setting>[];
  readonly values: ReadonlyMap<string, readonly Placed<Definition>[]>;
  readonly unread: Set<string>;
}

/** Modules that call one another twice double at each level, and a cycle has no end. */
const LIMITS = { places: 5000, depth: 50 };

/** The whole root is read, since its own provisioner may run what a module outputs. */
async function readRoot({ nodes }: Inspection, bumped: ReadonlyMap<string, string>): Promise<RootCode> {
  const callees = new Map<GraphNode, Map<string, GraphNode>>();
  for (const callee of nodes)
    for (const { node, call } of callee.callers) remember(callees, node, () => new Map()).set(call.name, callee);
  const places = nodes
    .filter(({ callers }) => callers.length === 0)
    .map((node): Place => ({ node, prefix: '', isBumped: node.via !== null && bumped.has(callId(node.via)) }));
  const settings: Placed<Setting>[] = [];
  const values: Placed<Definition>[] = [];
  const unread = new Set<string>();
  // The list grows while it is walked.
  for (const place of places) {
    const { node, prefix } = place;
    const found = await readSettings(node);
    if (!found) unread.add(prefix.slice(0, -1) || node.module.dir);
    for (const each of found?.settings ?? []) settings.push({ ...each, address: prefix + each.address, place });
    for (const each of found?.values ?? []) values.push({ ...each, address: prefix + each.address, place });
    for (const call of node.module.calls) {
      const address = `${prefix}module.${call.name}`;
      const callee = callees.get(node)?.get(call.name);
      const isBumped = place.isBumped || (!node.via && bumped.has(callId(call)));
      const hasRoom = places.length < LIMITS.places && prefix.split('.').length < 2 * LIMITS.depth;
      if (callee && hasRoom) places.push({ node: callee, prefix: `${address}.`, isBumped });
      else if (callee || isBumped) unread.add(address);
    }
  }
  return { settings, values: groupBy(values, ({ address }) => address), unread };
}

/** A resource is not followed, since the plan shows its changes. */
const REFERENCE = /(?<![\w.])(var|local|data|module)\.([\p{L}\p{N}_-]+)(?:\.([\p{L}\p{N}_-]+))?/gu;
const OWN_PATH = /path\.module(?:\s*\}([^\s"'$\\]*))?/g;
const NEVER_RUN = /(^|\/)(\.|(docs|examples?|tests?)\/|LICENSE)|\.(md|png|jpe?g|gif|svg|tftest\.hcl)$/i;

type Files = ReadonlyMap<string, string | null>;
const knownFiles = new WeakMap<GraphNode['module'], Map<string, Promise<Files>>>();

/** A script may run its neighbours, so its whole directory counts. Gives hashes, and null for what is not text. */
function readFilesNear({ module, reader: { repoFiles } }: GraphNode, written: string): Promise<Files> {
  const dir = posix.join('.', written.endsWith('..') ? written : written.replace(/[^/]*$/, ''), '.');
  const named = posix.join('.', written, '.');
  const read = async (): Promise<Files> => {
    const real = repoFiles.realPath(posix.join(module.dir, dir));
    if (real === null) return new Map();
    const files = repoFiles.open(posix.join(repoFiles.root, real));
    const listing = await files.list(/./s).catch(nullIfProblem);
    if (!listing || listing.problems.length > 0) return new Map([[dir, null]]);
    const isNamed = (path: string): boolean => named !== dir && isWithin(named, posix.join(dir, path));
    return new Map(
      listing.companions
        .filter((path) => isNamed(path) || !NEVER_RUN.test(path))
        .map((path) => {
          const text = repoFiles.peek(posix.join(real, path));
          return [posix.join(dir, path), text === null || text.includes('\ufffd') ? null : digest(text)];
        }),
    );
  };
  const ofModule = remember(knownFiles, module, () => new Map<string, Promise<Files>>());
  return remember(ofModule, written, read);
}

function joinTexts(definitions: readonly Definition[] = []): string {
  return JSON.stringify(definitions.map(({ text }) => text));
}

/** The texts of all the values and files that these settings read, however indirectly. */
async function findInputs(settings: readonly Placed<Setting>[], code: RootCode): Promise<Map<string, string>> {
  const inputs = new Map<string, string>();
  const pending: Placed<Definition>[] = settings.filter(({ kind }) => kind === 'behaviour');
  const follow = (address: string): void => {
    const definitions = code.values.get(address);
    if (!definitions || inputs.has(address)) return;
    inputs.set(address, joinTexts(definitions));
    for (const each of definitions) pending.push(each);
  };
  for (const { text, place } of pending) {
    const { node, prefix, isBumped } = place;
    // The call's `count` or `for_each` decides whether it runs, and with which values.
    follow(prefix.slice(0, -1));
    for (const [, kind, name, next] of text.matchAll(REFERENCE)) {
      const address = `${prefix}${kind}.${name}`;
      if (kind === 'module')
        follow(code.values.has(`${address}.output.${next}`) ? `${address}.output.${next}` : `${address}.output`);
      else follow(kind === 'data' ? `${address}.${next}` : address);
    }
    for (const [, written = ''] of isBumped ? text.matchAll(OWN_PATH) : []) {
      for (const [path, hash] of await readFilesNear(node, written)) {
        const name = `${prefix.slice(0, -1) || 'source'}/${path}`;
        if (hash === null) code.unread.add(name);
        else inputs.set(name, hash);
      }
    }
  }
  return inputs;
}

/** `bumped` holds the calls that take another release, by `callId`. */
export async function findUnplanned(
  before: Inspection,
  after: Inspection,
  bumped: ReadonlyMap<string, string>,
): Promise<UnplannedChange[]> {
  const [was, now] = [await readRoot(before, bumped), await readRoot(after, bumped)];
  const { dir } = before.root;
  const changes: UnplannedChange[] = [];
  const idOf = ({ address, name }: Setting): string => `${address} ${name}`;
  const [earlier, later] = [groupBy(was.settings, idOf), groupBy(now.settings, idOf)];
  for (const [id, [{ address, name: setting, kind }]] of new Map([...earlier, ...later])) {
    const [old, next] = [earlier.get(id), later.get(id)];
    const subject = { dir, address, setting };
    if (!old) {
      if (kind !== 'secret') changes.push({ ...subject, kind: 'added' });
    } else if (!next) {
      if (kind !== 'secret' || now.values.has(address)) changes.push({ ...subject, kind: 'removed' });
    } else if (joinTexts(old) !== joinTexts(next)) changes.push({ ...subject, kind: 'changed' });
    else {
      const [from, to] = [await findInputs(old, was), await findInputs(next, now)];
      const inputs = sortedUnique([...from.keys(), ...to.keys()]).filter((name) => from.get(name) !== to.get(name));
      if (inputs.length > 0) changes.push({ ...subject, kind: 'input-changed', inputs });
    }
  }
  const unread = sortedUnique([...was.unread, ...now.unread]);
  return [...unread.map((address): UnplannedChange => ({ dir, address, setting: null, kind: 'unread' })), ...changes];
}
