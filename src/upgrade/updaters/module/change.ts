// Turns the releases that were chosen into changes. Those that share a root and a pull request are tried together.

import type { RootSettings } from '../../../config/settings.ts';
import type { Finding } from '../../../scan/finding.ts';
import { isRemoval, isSameFinding, isUrgent } from '../../../scan/finding.ts';
import { findNew } from '../../../scan/new-findings.ts';
import { connectedGroups } from '../../../scan/ties.ts';
import { crossesMajor, majorLine } from '../../../terraform/version.ts';
import type { NonEmpty } from '../../../util/collections.ts';
import { nullIfProblem } from '../../../util/problem.ts';
import { groupName } from '../../group.ts';
import { releaseDate } from '../../modules/pins.ts';
import type { Change, Update, UpgradeContext } from '../../updater.ts';
import { upgradeSettings } from '../../updater.ts';
import type { Followers } from '../provider/follow.ts';
import type { ChangedRoot } from '../provider/tidy-locks.ts';
import type { Take, Wish } from './choose-release.ts';
import type { Misfit, TrialPorts } from './trial.ts';
import { altersRequirements, findingsInside, fixedInside, tryReleases } from './trial.ts';

export interface ModuleChange extends Change {
  readonly takes: NonEmpty<Take>;
  readonly followers: Followers;
}

function settingsOf({ callers: [{ root, pin }], from, release }: Take, context: UpgradeContext): RootSettings {
  return upgradeSettings(context, root.dir, { ...pin, from: from.version, to: release.version });
}

/** A major needs a review of its own, so only a rule that names a group puts it with other majors. */
function topicOf(take: Take, context: UpgradeContext): string {
  const { group, groupBy } = settingsOf(take, context);
  const { version } = take.release;
  const crosses = crossesMajor(take.from.version, version);
  const isJoined = group !== undefined || (groupBy === 'all' && !crosses);
  return `${isJoined ? 'modules' : `module:${take.callers[0].pin.name}@${majorLine(version)}`}${crosses ? '-major' : ''}`;
}

function isAmong(findings: readonly Finding[], finding: Finding): boolean {
  return findings.some((each) => isSameFinding(each, finding));
}

/** What only the new module releases have. A provider that moves along reports what its version decides. */
function listBrought({ root, after }: ChangedRoot, { moves, relocks }: Followers): Finding[] {
  const moved = moves.flatMap(({ provider, updates }) =>
    updates.some((each) => each.root.dir === root.dir) ? provider : [],
  );
  const locked = [...moved, ...relocks.map(({ use }) => use.source)];
  const isSettled = (finding: Finding): boolean =>
    finding.kind === 'configuration'
      ? locked.includes(finding.provider ?? '')
      : moved.includes(finding.provider ?? '') && (finding.fixedIn !== null || isRemoval(finding));
  const added = findNew(root.findings, after.findings, ({ advisory, subject }) => `${advisory} ${subject}`);
  return added.filter(
    (finding) => (isUrgent(finding) || (isRemoval(finding) && finding.ignored === null)) && !isSettled(finding),
  );
}

async function toChange(takes: NonEmpty<Take>, trial: Take['trial'], context: UpgradeContext): Promise<ModuleChange> {
  const { changed, outcome: followers } = trial;
  const brought = new Map(changed.map((each) => [each.root.dir, listBrought(each, followers)]));
  const own: { update: Update; asked: boolean }[] = [];
  for (const { callers, from, release, undated } of takes) {
    const [lead] = callers;
    const since = await releaseDate(lead.pin, from, lead.root.engine, context.modules).catch(nullIfProblem);
    for (const caller of callers) {
      const { root, pin, asked } = caller;
      const fixes = fixedInside(caller, trial);
      const update: Update = {
        ...{ kind: 'module', name: pin.name, root, from: from.version, to: release.version, since, undated },
        places: [{ file: pin.file, line: pin.line }],
        fixes,
        leaves: findingsInside(caller).filter((finding) => !fixes.includes(finding)),
        brings: brought.get(root.dir) ?? [],
      };
      own.push({ update, asked });
    }
  }
  const bases = new Map(changed.map(({ root }) => [root.dir, root]));
  // The provider's move was worked out on the new modules' code, in which some findings are not the base's.
  const along = followers.moves
    .flatMap(({ updates }) => updates)
    .map((update): Update => {
      const root = bases.get(update.root.dir) ?? update.root;
      const isOld = (finding: Finding): boolean => isAmong(root.findings, finding);
      const isNew = (finding: Finding): boolean => !isOld(finding) && !isAmong(brought.get(root.dir) ?? [], finding);
      const { fixes, leaves, brings } = update;
      return {
        ...update,
        root,
        movesWith: 'module',
        fixes: fixes.filter(isOld),
        leaves: leaves.filter(isOld),
        brings: [...brings, ...leaves.filter(isNew)],
      };
    });
  const places = takes.flatMap(({ callers }) => callers.map(({ pin }) => pin.file));
  return {
    takes,
    followers,
    updates: [...own.map(({ update }) => update), ...along] as NonEmpty<Update>,
    triggers: own.flatMap(({ update, asked }) => (asked ? update : [])),
    settings: settingsOf(takes[0], context),
    topic: topicOf(takes[0], context),
    files: [
      ...places,
      ...changed.flatMap(({ root }) => root.lock?.file ?? []),
      ...followers.moves.flatMap(({ files }) => files),
    ],
    bumps: [
      ...takes.flatMap(({ callers, release }) => callers.map(({ pin }) => ({ pin, release }))),
      ...followers.moves.flatMap(({ bumps }) => bumps),
    ],
    exclusive: changed.some(altersRequirements),
  };
}

/** Those that land in one pull request and share a root. */
export function groupTakes(takes: readonly Take[], context: UpgradeContext): NonEmpty<Take>[] {
  return connectedGroups(takes, (take) => {
    const pull = `${groupName(settingsOf(take, context), take.callers[0].root.dir)} ${topicOf(take, context)}`;
    const roots = [...take.callers, ...take.trial.outcome.moves.flatMap(({ updates }) => updates)];
    return roots.map(({ root }) => `${pull} ${root.dir}`);
  });
}

/** Each release fits on its own. One that does not fit beside the others is left out, with the reason. */
export async function combineTakes(
  [first, ...others]: NonEmpty<Take>,
  ports: TrialPorts,
  context: UpgradeContext,
): Promise<{ change: ModuleChange; left: { take: Take; misfit: Misfit }[] }> {
  const left: { take: Take; misfit: Misfit }[] = [];
  let [takes, trial]: [NonEmpty<Take>, Take['trial']] = [[first], first.trial];
  const add = async (more: readonly Take[]): Promise<Misfit | undefined> => {
    const { outcome, ...tried } = await tryReleases([...takes, ...more], ports);
    if ('kind' in outcome) return outcome;
    [takes, trial] = [[...takes, ...more], { ...tried, outcome }];
  };
  for (const take of others.length > 0 && (await add(others)) ? others : []) {
    const misfit = await add([take]);
    if (misfit) left.push({ take, misfit });
  }
  return { change: await toChange(takes, trial, context), left };
}

/** Modules that each pin a provider hold one another back, and can only move at once. Null if that fails too. */
export async function takeTogether(
  wishes: NonEmpty<Wish>,
  ports: TrialPorts,
  context: UpgradeContext,
): Promise<ModuleChange | null> {
  const { outcome, ...tried } = await tryReleases(wishes, ports);
  if ('kind' in outcome) return null;
  const trial = { ...tried, outcome };
  return toChange(wishes.map((wish) => ({ ...wish, trial })) as NonEmpty<Take>, trial, context);
}
