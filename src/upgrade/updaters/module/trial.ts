// Tries module releases on the roots that call them: whether each root still initialises, and how its findings change.

import type { Finding } from '../../../scan/finding.ts';
import { isSameFinding, isUrgent } from '../../../scan/finding.ts';
import type { RootModule } from '../../../scan/root.ts';
import { withRef } from '../../../terraform/module/module-address.ts';
import { callId, type RemoteCall } from '../../../terraform/module/types.ts';
import { sortedUnique, uniqueBy } from '../../../util/collections.ts';
import type { Location } from '../../../util/problem.ts';
import { ProblemError } from '../../../util/problem.ts';
import { unmetEngineNeed } from '../../modules/engine-need.ts';
import type { ModulePin, ModuleRelease } from '../../modules/pins.ts';
import { bumpedVersions } from '../../modules/pins.ts';
import type { UpgradeRoot, UpgradeRoots } from '../../roots.ts';
import type { Follow, Followers, ProviderMisfit } from '../provider/follow.ts';
import type { ChangedRoot } from '../provider/tidy-locks.ts';

/** One root's call. Roots that share the file that holds it must take one release. */
export interface Caller extends UpgradeRoot {
  readonly pin: ModulePin;
}

export type Misfit =
  | ProviderMisfit
  | { readonly kind: 'unreadable'; readonly reason: string }
  | { readonly kind: 'engine'; readonly root: RootModule; readonly needs: string };

/** The roots as they would be. `outcome` is what their providers then need, or why that cannot be had. */
export interface Trial {
  readonly changed: readonly ChangedRoot[];
  /** The releases that were tried, by `callId`. */
  readonly versions: ReadonlyMap<string, string>;
  readonly outcome: Followers | Misfit;
}

export interface TrialPorts extends Pick<UpgradeRoots, 'withModuleVersions'> {
  readonly follow: Follow;
}

function isAt({ file, line }: Location, call: Location): boolean {
  return file === call.file && line === call.line;
}

/** What retires inside the module, and no provider release fixes. The scan puts it at the call. */
export function findingsInside({ root, pin }: Caller): Finding[] {
  return root.findings.filter((finding) => isUrgent(finding) && finding.fixedIn === null && isAt(finding, pin.call));
}

export function fixedInside(caller: Caller, { changed, versions }: Omit<Trial, 'outcome'>): Finding[] {
  const { root, pin } = caller;
  const open = findingsInside(caller);
  const after = open.length > 0 && changed.find((each) => each.root.dir === root.dir)?.after;
  const unknown = ({ unjudged, unreadModules }: RootModule): number =>
    [...unjudged, ...unreadModules].filter((each) => isAt(each, pin.call)).length;
  // A value that can no longer be judged may be the same one.
  if (!after || unknown(after) > unknown(root)) return [];
  const releaseOf = (call: RemoteCall): string => {
    const ref = versions.get(callId(call));
    return `${ref === undefined ? call.source : withRef(call.source, ref)} ${call.version}`;
  };
  // Code that several calls reach is reported at the first, so a finding that has only gone to another call is still there.
  const own = after.remoteCalls.filter((call) => isAt(call, pin.call)).map(releaseOf);
  const places = [pin.call, ...after.remoteCalls.filter((call) => own.includes(releaseOf(call)))];
  const isOwn = (finding: Finding): boolean =>
    places.some((call) => isAt(finding, call)) ||
    !root.findings.some((each) => isSameFinding(each, finding) && isAt(each, finding));
  return open.filter((finding) => !after.findings.some((each) => isSameFinding(each, finding) && isOwn(each)));
}

function findFault({ root, after }: ChangedRoot): Misfit | undefined {
  const known = new Set(
    root.unreadModules.map(({ file, line, source }) => `${file}:${line} ${source.replace(/\?.*/, '')}`),
  );
  const unread = after.unreadModules.find(
    ({ file, line, source }) => !known.has(`${file}:${line} ${source.replace(/\?.*/, '')}`),
  );
  if (unread) return { kind: 'unreadable', reason: unread.reason };
  const provider = after.testProviders.find(
    (each) => !root.testProviders.includes(each) && !after.providers.some(({ source }) => source === each),
  );
  if (provider && root.lock) return { kind: 'provider', dir: root.dir, provider, needs: '', why: { kind: 'tests' } };
  const needs = unmetEngineNeed(root, after);
  return needs === undefined ? undefined : { kind: 'engine', root, needs };
}

/** Throws in an outage, since a release that could not be fetched must not pass for one that does not fit. */
export async function tryReleases(
  takes: readonly { readonly callers: readonly Caller[]; readonly release: ModuleRelease }[],
  { withModuleVersions, follow }: TrialPorts,
): Promise<Trial> {
  const versions = bumpedVersions(
    takes.flatMap(({ callers, release }) => callers.map(({ pin }) => ({ pin, release }))),
  );
  const callers = takes.flatMap((take) => take.callers);
  const changed: ChangedRoot[] = [];
  for (const caller of uniqueBy(callers, ({ root }) => root.dir)) {
    const after = await withModuleVersions(caller.root.dir, versions);
    const outage = after.unreadModules.find((each) => each.outage)?.outage;
    if (outage) throw new ProblemError(outage.code, outage.message);
    changed.push({ ...caller, after });
  }
  const isFix = callers.some((caller) => fixedInside(caller, { changed, versions }).length > 0);
  return {
    changed,
    versions,
    outcome: changed.map(findFault).find(Boolean) ?? (await follow(changed, versions, isFix)),
  };
}

/** Whether the root asks anything else of its providers or its engine than before. */
export function altersRequirements({ root, after }: ChangedRoot): boolean {
  const signature = ({ providers, requiredVersions }: RootModule): string =>
    JSON.stringify([
      requiredVersions,
      providers.map(({ source, onlyLocked, constraints, resources }) => [
        source,
        onlyLocked,
        constraints.map(({ value }) => value),
        sortedUnique(resources.map(({ via }) => via?.name ?? '')),
      ]),
    ]);
  return signature(root) !== signature(after);
}
