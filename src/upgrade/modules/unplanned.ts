// Finds what a module's new release changes and no plan shows, such as a provisioner or the script that it runs.

import { posix } from 'node:path';
import type { Inspection } from '../../scan/check.ts';
import type { GraphNode } from '../../scan/module-graph.ts';
import { isWithin } from '../../terraform/file-names.ts';
import { callId } from '../../terraform/module/types.ts';
import { groupBy, once, remember, sortedUnique } from '../../util/collections.ts';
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
  /** How many more values and files may be looked at. */
  steps: number;
}

/** Modules that call one another twice double at each level, a cycle has no end, and each setting may read every value. */
const LIMITS = { places: 5000, depth: 50, definitions: 300_000, steps: 500_000 };

function nameOf({ node, prefix }: Place): string {
  return prefix.slice(0, -1) || node.module.dir;
}

/** The whole root is read, since its own provisioner may run what a module outputs. */
async function readRoot({ nodes }: Inspection, bumped: ReadonlySet<string>): Promise<RootCode> {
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
    const found = settings.length + values.length < LIMITS.definitions ? await readSettings(node) : null;
    if (!found) {
      unread.add(nameOf(place));
      continue;
    }
    for (const each of found.settings) settings.push({ ...each, address: prefix + each.address, place });
    for (const each of found.values) values.push({ ...each, address: prefix + each.address, place });
    for (const call of node.module.calls) {
      const address = `${prefix}module.${call.name}`;
      const callee = callees.get(node)?.get(call.name);
      const isBumped = place.isBumped || (!node.via && bumped.has(callId(call)));
      const hasRoom = places.length < LIMITS.places && prefix.split('.').length < 2 * LIMITS.depth;
      if (callee && hasRoom) places.push({ node: callee, prefix: `${address}.`, isBumped });
      else if (callee || isBumped) unread.add(address);
    }
  }
  return { settings, values: groupBy(values, ({ address }) => address), unread, steps: LIMITS.steps };
}

/** A resource is not followed, since the plan shows its changes. */
const REFERENCE = /(?<![\w.])(var|local|data|module)\.([\p{L}\p{N}_-]+)(?:\.([\p{L}\p{N}_-]+))?/gu;
const OWN_PATH = /path\.module(?:\s*\}([^\s"'$\\]*))?/g;
/** These count only where the code names them. */
const NEVER_RUN =
  /(^|\/)(\.|(docs|examples?|tests?)\/|LICENSE)|\.(md|png|jpe?g|gif|svg|tftest\.hcl|(tf|tofu)(\.json)?)$/i;

/** The hash is null for what is not text. */
type Files = ReadonlyMap<string, () => string | null>;
const knownFiles = new WeakMap<GraphNode['module'], Map<string, Promise<Files>>>();

/** All the files below a directory, by their path from the module. */
function listFiles({ module, reader: { repoFiles } }: GraphNode, dir: string): Promise<Files> {
  const list = async (): Promise<Files> => {
    const real = repoFiles.realPath(posix.join(module.dir, dir));
    if (real === null) return new Map();
    const listing = await repoFiles.open(posix.join(repoFiles.root, real)).list(/./s).catch(nullIfProblem);
    if (!listing || listing.problems.length > 0) return new Map([[dir, () => null]]);
    const code = [...listing.directories].flatMap(([at, names]) => names.map((name) => posix.join(at, name)));
    const hash = (path: string): string | null => {
      const text = repoFiles.peek(posix.join(real, path));
      return text === null || text.includes('\ufffd') ? null : digest(text);
    };
    return new Map([...listing.companions, ...code].map((path) => [posix.join(dir, path), once(() => hash(path))]));
  };
  const ofModule = remember(knownFiles, module, () => new Map<string, Promise<Files>>());
  return remember(ofModule, dir, list);
}

/** A script may run its neighbours, so its whole directory counts. `words` are those of the code that leads to it. */
async function readFilesNear(
  place: Place,
  written: string,
  words: ReadonlySet<string>,
  code: RootCode,
): Promise<[string, string][]> {
  const dir = posix.join('.', written.endsWith('..') ? written : written.replace(/[^/]*$/, ''), '.');
  const named = posix.join('.', written, '.');
  const files = await listFiles(place.node, dir);
  code.steps -= files.size;
  return [...files].flatMap(([path, hash]): [string, string][] => {
    const isNamed = (/[^./]/.test(named) && isWithin(named, path)) || words.has(posix.basename(path));
    // A directory that could not be listed stands for its files.
    if (!isNamed && path !== dir && NEVER_RUN.test(dir === '.' ? path : path.slice(dir.length))) return [];
    const [name, hashed] = [`${place.prefix.slice(0, -1) || 'source'}/${path}`, hash()];
    if (hashed === null) code.unread.add(name);
    return hashed === null ? [] : [[name, hashed]];
  });
}

function joinTexts(definitions: readonly Definition[] = []): string {
  return JSON.stringify(definitions.map(({ text }) => text));
}

/** The texts of all the values and files that these settings read, however indirectly. Null at the limit. */
async function findInputs(settings: readonly Placed<Setting>[], code: RootCode): Promise<Map<string, string> | null> {
  const paths: [Place, string][] = [];
  const inputs = new Map<string, string>();
  const pending: Placed<Definition>[] = settings.filter(({ kind }) => kind === 'behaviour');
  const follow = (address: string): void => {
    const definitions = code.values.get(address);
    if (!definitions || inputs.has(address)) return;
    inputs.set(address, joinTexts(definitions));
    for (const each of definitions) pending.push(each);
  };
  for (const { address: own, text, place } of pending) {
    const { prefix, isBumped } = place;
    code.steps -= 1 + text.length / 50;
    if (code.steps < 0) return null;
    // The call's `count` or `for_each` decides whether it runs, and with which values.
    follow(prefix.slice(0, -1));
    if (/\beach\./.test(text)) follow(`${own}.for_each`);
    for (const [, kind, name, next] of text.matchAll(REFERENCE)) {
      const address = `${prefix}${kind}.${name}`;
      if (kind === 'module')
        follow(code.values.has(`${address}.output.${next}`) ? `${address}.output.${next}` : `${address}.output`);
      else follow(kind === 'data' ? `${address}.${next}` : address);
    }
    for (const [, written = ''] of isBumped ? text.matchAll(OWN_PATH) : []) paths.push([place, written]);
  }
  const words = new Set(paths.length > 0 ? pending.flatMap(({ text }) => text.split(/\\.|[^\w.-]+/)) : []);
  for (const [place, written] of paths) {
    for (const [name, hash] of await readFilesNear(place, written, words, code)) inputs.set(name, hash);
    if (code.steps < 0) return null;
  }
  return inputs;
}

/** `bumped` holds the calls that take another release, by `callId`. */
export async function findUnplanned(
  before: Inspection,
  after: Inspection,
  bumped: ReadonlySet<string>,
): Promise<UnplannedChange[]> {
  const [was, now] = [await readRoot(before, bumped), await readRoot(after, bumped)];
  const { dir } = before.root;
  const changes: UnplannedChange[] = [];
  const idOf = ({ address, name }: Setting): string => `${address} ${name}`;
  const [earlier, later] = [groupBy(was.settings, idOf), groupBy(now.settings, idOf)];
  for (const [id, [{ address, name: setting, kind, place }]] of new Map([...earlier, ...later])) {
    const [old, next] = [earlier.get(id), later.get(id)];
    const subject = { dir, address, setting };
    if (!old) {
      if (kind !== 'secret') changes.push({ ...subject, kind: 'added' });
    } else if (!next) {
      if (kind !== 'secret' || now.values.has(address)) changes.push({ ...subject, kind: 'removed' });
    } else if (joinTexts(old) !== joinTexts(next)) changes.push({ ...subject, kind: 'changed' });
    else {
      const [from, to] = [await findInputs(old, was), await findInputs(next, now)];
      await place.node.reader.repoFiles.pace();
      if (!from || !to) {
        now.unread.add(nameOf(place));
        continue;
      }
      const inputs = sortedUnique([...from.keys(), ...to.keys()].filter((name) => from.get(name) !== to.get(name)));
      if (inputs.length > 0) changes.push({ ...subject, kind: 'input-changed', inputs });
    }
  }
  const unread = sortedUnique([...was.unread, ...now.unread]);
  return [...unread.map((address): UnplannedChange => ({ dir, address, setting: null, kind: 'unread' })), ...changes];
}
