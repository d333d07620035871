// Modules have no lock, and a hook or a generated override can undo an edit. So what `init` installed is checked.

import { satisfies } from '../terraform/constraint.ts';
import { lenientTerms } from '../terraform/engine.ts';
import type { ManifestEntry } from '../terraform/module/installed-modules.ts';
import { moduleName } from '../terraform/module/module-address.ts';
import { callId, isLocalSource, type RemoteCall, withoutCredentials } from '../terraform/module/types.ts';
import { compareVersions, isVersion } from '../terraform/version.ts';
import type { ModuleBump } from '../upgrade/modules/pins.ts';

/** What one call must install after the upgrade. It holds no source, which may have a password. */
export interface ExpectedModule {
  /** The label of its block. Null for a unit's own `terraform.source`. */
  readonly call: string | null;
  readonly name: string;
  readonly ref: string | null;
  readonly constraint: string | null;
  /** A range may allow the old release too, and may take one that came out after this one was chosen. */
  readonly lowest: string | null;
  /** False for a call that stays, but that a manifest cannot tell from one that moves. */
  readonly moves: boolean;
}

export type InstalledRelease = Omit<ManifestEntry, 'dir'>;

/** The engine escapes a space, and drops the default port. */
function nameOf(source: string): string {
  return moduleName(withoutCredentials(source)).replaceAll('%20', ' ').replace(':443/', '/');
}

function parameterOf(source: string, name: string): string | null {
  return new URLSearchParams(/\?(.*)/s.exec(source)?.[1]).get(name);
}

function refOf(source: string): string | null {
  return parameterOf(source, 'ref')?.replace(/^(refs\/)?tags\//, '') ?? null;
}

function asWritten({ name, variant, source, constraint }: RemoteCall): ExpectedModule {
  const call = variant === undefined ? name : null;
  const release = { ref: refOf(source), constraint: constraint?.value ?? null, lowest: null };
  return { call, name: nameOf(source), ...release, moves: false };
}

function isAlike(a: ExpectedModule, b: ExpectedModule): boolean {
  return a.call === b.call && a.name === b.name;
}

function aroundMoves(all: readonly ExpectedModule[]): ExpectedModule[] {
  const moved = all.filter(({ moves }) => moves);
  return all.filter((each) => moved.some((other) => isAlike(each, other)));
}

/** For a root's calls in a proposal, whose bumps are by `callId`. */
export function expectedAfterBumps(
  calls: readonly RemoteCall[],
  bumps: ReadonlyMap<string, ModuleBump>,
): ExpectedModule[] {
  const expect = (call: RemoteCall): ExpectedModule => {
    const bump = bumps.get(callId(call));
    if (!bump) return asWritten(call);
    const { ref, written, version } = bump.release;
    return { ...asWritten(call), ...(bump.pin.git ? { ref } : { constraint: written, lowest: version }), moves: true };
  };
  return bumps.size > 0 ? aroundMoves(calls.map(expect)) : [];
}

/** For a root's calls on the two sides of a branch. */
export function expectedOnBranch(base: readonly RemoteCall[], head: readonly RemoteCall[]): ExpectedModule[] {
  const before = base.map((call) => ({ ...asWritten(call), file: call.file }));
  const expect = (call: RemoteCall): ExpectedModule => {
    const now = asWritten(call);
    const earlier = before.filter(({ name }) => name === now.name);
    const stays = earlier.some(
      (was) => was.file === call.file && isAlike(was, now) && was.ref === now.ref && was.constraint === now.constraint,
    );
    return earlier.length === 0 || stays ? now : { ...now, lowest: call.version, moves: true };
  };
  return aroundMoves(head.map(expect));
}

function fits({ ref, constraint, lowest }: ExpectedModule, { source, version }: InstalledRelease): boolean {
  if (refOf(source) !== ref) return false;
  // A unit's source gives its version as it is written.
  if (constraint === null || version === constraint) return true;
  if (version === null || !isVersion(version) || !satisfies(lenientTerms([constraint]), version)) return false;
  return lowest === null || compareVersions(version, lowest) >= 0;
}

function findDoubt(
  expected: readonly ExpectedModule[],
  installedFor: (call: string | null) => readonly InstalledRelease[],
): string | null {
  for (const wanted of expected.filter(({ moves }) => moves)) {
    const { call, name, ref, lowest, constraint } = wanted;
    const found = installedFor(call).filter(({ source }) => nameOf(source) === name);
    const stray = found.find((each) => !expected.some((other) => isAlike(other, wanted) && fits(other, each)));
    if (!stray && found.some((each) => fits(wanted, each))) continue;
    const other = stray ?? found[0];
    const release = other && (other.version ?? refOf(other.source) ?? '');
    // Anything but a version could be a secret that a hook put there.
    const chosen = /^[\w/-]*\d\.\d[\w.+-]*$/.test(release ?? '') ? release : other ? 'another release' : 'no release';
    const [chooser, place] = call === null ? ['Terragrunt', "the unit's `source`"] : ['`init`', `the call \`${call}\``];
    return `${chooser} chose ${chosen} of \`${name}\` for ${place}, not ${ref ?? lowest ?? constraint ?? 'the new one'}, so this upgrade is untested. Check for a hook, a \`generate\` block, an override file or a variable that sets its source or version.`;
  }
  return null;
}

/** Why a manifest does not show the releases under test, or null if it does. */
export function doubtModules(
  expected: readonly ExpectedModule[],
  manifest: readonly InstalledRelease[],
): string | null {
  const local = new Set(manifest.flatMap(({ key, source }) => (isLocalSource(source) ? key : [])));
  // A remote module may make a call of the same name, to any release.
  const isOwn = (steps: readonly string[]): boolean =>
    steps.every((_, depth) => depth === 0 || local.has(steps.slice(0, depth).join('.')));
  return findDoubt(
    expected.filter(({ call }) => call !== null),
    (call) => manifest.filter(({ key }) => key.split('.').at(-1) === call && isOwn(key.split('.'))),
  );
}

/** The same for a unit's `terraform.source`, which is in no manifest. */
export function doubtUnitSource(expected: readonly ExpectedModule[], source: string): string | null {
  const path = /^tfr:\/\/\/?([^?]*)/.exec(source)?.[1]?.replace(/\/+(\.\/?)?$/, '');
  const version = path === undefined ? null : parameterOf(source, 'version');
  return findDoubt(
    expected.filter(({ call }) => call === null),
    () => [{ key: '', source: path ?? source, version }],
  );
}

/** The same for the log of a remote run. It need not hold what `init` said, so only the calls that it names count. */
export function doubtLoggedModules(expected: readonly ExpectedModule[], log: string): string | null {
  const downloads = [...log.matchAll(/\bDownloading (\S+)(?: (\S+))? for (\S+)\.\.\./g)].map(
    ([, source = '', version = null, key = '']) => ({ key, source, version }),
  );
  const local = [...log.matchAll(/- (\S+) in \S/g)].flatMap(([, key = '']) =>
    downloads.some((each) => each.key === key) ? [] : { key, source: './', version: null },
  );
  const named = expected.filter(({ call }) => downloads.some(({ key }) => key.split('.').at(-1) === call));
  return doubtModules(named, [...downloads, ...local]);
}
