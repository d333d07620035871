// The words of a module update's pull request, and of the reasons why a release was not taken.

import { engineInUse } from '../../../scan/engine-pins.ts';
import { isEndOfLife } from '../../../scan/finding.ts';
import { satisfies } from '../../../terraform/constraint.ts';
import { parseRegistryModule } from '../../../terraform/module/module-address.ts';
import { ENGINE_NAMES, shortName } from '../../../terraform/provider.ts';
import { crossesMajor, majorLine } from '../../../terraform/version.ts';
import { groupBy, sortedUnique } from '../../../util/collections.ts';
import { code, plain } from '../../../util/markdown.ts';
import { backticked, clip, count, joinFirst, joinSentences, joinWords } from '../../../util/words.ts';
import { canMeet, pinnedEngines } from '../../modules/engine-need.ts';
import { groupFindings, isMajor, rootDirs, rootsPhrase } from '../../proposal.ts';
import type { ProposalText, Update, UpgradeContext } from '../../updater.ts';
import { describeLimit, displayName, upgradeSettings } from '../../updater.ts';
import {
  cautions,
  clearedPhrase,
  describeMoves,
  formatSubject,
  leftOpen,
  sourceLink,
  titlePlace,
  versionsPhrase,
} from '../provider/describe.ts';
import type { ProviderMisfit } from '../provider/follow.ts';
import { describeSplit } from '../provider/tidy-locks.ts';
import type { Move } from '../provider/types.ts';
import type { ModuleChange } from './change.ts';
import type { ModuleObstacle, Take } from './choose-release.ts';
import { fixedInside } from './trial.ts';

function describeProvider({ provider, needs, why }: ProviderMisfit): string {
  if (why.kind === 'shared-lock') return describeSplit(why);
  const needed = `it needs ${shortName(provider)}${needs && ` \`${needs}\``}`;
  if (why.kind === 'blocked') return `${needed}. ${why.reason.replace(/\.$/, '')}`;
  return `${needed}, ${
    {
      stays: 'and providers are not being updated here',
      major: 'which is a major upgrade of the provider',
      none: 'and no release that the root can take meets that',
      tests: 'which would have to be locked by hand for a root whose tests call the module',
      downgrade: 'which is below the release in use',
    }[why.kind]
  }`;
}

/** A clause. */
export function describeModuleObstacle(obstacle: ModuleObstacle, { major, today }: UpgradeContext): string {
  switch (obstacle.kind) {
    case 'provider':
      return describeProvider(obstacle);
    case 'engine': {
      const { root, needs } = obstacle;
      const held = [...root.requiredVersions, ...pinnedEngines(root)];
      const clash = canMeet([...held, needs])
        ? `which rules out the newest release that \`${root.dir}\` may run today`
        : `while \`${root.dir}\` is held to ${joinWords(held.map(backticked)) || 'none'}`;
      return `it needs ${ENGINE_NAMES[engineInUse(root)]} \`${needs}\`, ${clash}`;
    }
    case 'unreadable':
      return `it could not be read (${clip(obstacle.reason.replace(/\.$/, ''), 300)})`;
    case 'config':
      return "the config's `allowedVersions` or `enabled` rules it out";
    case 'limit':
      return describeLimit(obstacle.limit);
    case 'too-young':
      return `it was released on ${obstacle.released}, and \`minimumReleaseAge\` is ${obstacle.minimumAge}`;
    case 'young-patch':
      return 'its later patch is still too young';
    case 'future':
      return `it had not been released by ${today}`;
    case 'major':
      return `it is a major upgrade, ${major === false ? 'which is written only with --major' : 'and the config says `majors: never`'}`;
  }
}

function listReasons({ callers, from, release, trial, undated, passedOver }: Take, context: UpgradeContext): string[] {
  const { version, named } = release;
  const [{ root, pin }] = callers;
  const isMinimal = upgradeSettings(context, root.dir, pin).strategy === 'minimal';
  const isFix = callers.some((caller) => fixedInside(caller, trial).length > 0);
  const among = crossesMajor(from.version, version) ? `of ${majorLine(version)}.x` : 'on your major version';
  const needs = trial.changed.flatMap(({ root, after }) =>
    after.requiredVersions.filter((each) => !root.requiredVersions.includes(each)),
  );
  return [
    isMinimal
      ? 'It is the lowest release that holds the fix.'
      : `It is the newest ${passedOver ? 'usable ' : ''}release ${among}${isFix ? ', and holds the fix' : ''}.`,
    passedOver && `${passedOver.version} was passed over: ${describeModuleObstacle(passedOver.obstacle, context)}.`,
    named !== version && `The constraint names ${named}, and lets \`init\` take ${version}.`,
    needs.length > 0 &&
      `It needs ${ENGINE_NAMES[engineInUse(root)]} ${joinWords(sortedUnique(needs).map(backticked))}.`,
    undated && 'Its release date is not known, so `minimumReleaseAge` could not be checked.',
    ...callers.map(({ asked, root }) => !asked && `\`${root.dir}\` moves too, since it shares the call.`),
  ].flatMap((reason) => reason || []);
}

function describeSteps(updates: readonly Update[]): string {
  const steps = [...groupBy(updates, ({ name }) => name).values()].map((alike) => {
    const name = alike[0].kind === 'module' ? code(alike[0].name) : plain(displayName(alike[0]));
    return `${name} from ${versionsPhrase(alike.map(({ from }) => from))} to ${versionsPhrase(alike.map(({ to }) => to))}`;
  });
  return joinFirst(steps, String, 6);
}

function writeHeadline(modules: readonly Update[], providers: readonly Update[]): string {
  const all = [...modules, ...providers];
  const [worst, ...lesser] = groupFindings(all, 'fixes');
  const along =
    providers.length > 0 &&
    `To suit ${new Set(modules.map(({ name }) => name)).size > 1 ? 'them' : 'it'}, it also moves ${describeSteps(providers)}.`;
  const moves = `moves ${describeSteps(modules)} in ${rootsPhrase(modules)}`;
  if (!worst)
    return joinSentences(
      `**${isMajor(all) ? 'Major' : 'Routine'} module update.**`,
      `It ${moves}, and clears no known retirement.`,
      along,
      leftOpen(all),
    );
  const { finding } = worst[0];
  const { severity, date } = finding;
  const hit = worst.map(({ upgrade }) => upgrade);
  const isEverywhere = rootDirs(hit).length === rootDirs(all).length;
  const [past, future] = isEndOfLife(finding) ? ['lost its support', 'loses its support'] : ['retired', 'retires'];
  const when =
    date === null
      ? 'is broken'
      : `${severity === 'expiring' ? future : severity === 'broken' ? 'retired' : past} on ${date}`;
  const text = joinSentences(
    `**${formatSubject(finding)} ${when}.**`,
    `This ${moves}, which clears it${isEverywhere ? '' : ` in ${rootsPhrase(hit)}`}.`,
    isMajor(all) && 'It is a major upgrade.',
    lesser.length > 0 && `It also clears ${lesser.map((alike) => clearedPhrase(alike, hit)).join(', ')}.`,
    along,
  );
  return text + sourceLink(finding);
}

/** A title becomes a commit message too, so a name with live characters is left out. */
const PLAIN_NAME = /^[\w./:-]{1,100}$/;

function writeTitle(modules: readonly Update[], all: readonly Update[]): string {
  const [name = '', ...others] = sortedUnique(modules.map((update) => update.name));
  const [to, ...more] = sortedUnique(modules.map((update) => update.to));
  const what =
    others.length === 0 && PLAIN_NAME.test(name)
      ? `module ${name}${more.length === 0 ? ` to ${to}` : ''}`
      : count(others.length + 1, 'module');
  return `Upgrade ${what}${titlePlace(all)}${isMajor(all) ? ' (major)' : ''}`;
}

/** Only where all calls make one step, on a host whose pages we know. */
function linkChanges(takes: readonly Take[]): string | undefined {
  const links = takes.map(({ callers: [{ pin, root }], from, release }) => {
    const [host, owner, repository] = pin.name.split('/');
    const tags = [from, release].map(({ written }) => encodeURIComponent(written)).join('...');
    if (pin.git)
      return host === 'github.com' ? `[Changes](https://github.com/${owner}/${repository}/compare/${tags})` : '';
    if (parseRegistryModule(pin.call.source)?.host) return '';
    const page =
      root.engine === 'tofu'
        ? `search.opentofu.org/module/${pin.name}/v`
        : `registry.terraform.io/modules/${pin.name}/`;
    return `[Documentation](https://${page}${encodeURIComponent(release.version)})`;
  });
  return new Set(links).size === 1 && takes.every(({ callers }) => PLAIN_NAME.test(callers[0].pin.name))
    ? links[0]
    : undefined;
}

function explainProviders(moves: readonly Move[]): ProposalText['why'] {
  return [...groupBy(moves, ({ provider, to }) => `${shortName(provider)} ${to}`)].map(([target, alike]) => {
    const needs = alike
      .flatMap(({ upgradedRoots }) => upgradedRoots)
      .flatMap(({ candidate: { use, current } }) =>
        use.constraints.filter(({ via, terms }) => via && !satisfies(terms, current)),
      );
    const written = joinWords(sortedUnique(needs.map(({ value }) => value)).map(backticked));
    return {
      target,
      reasons: [written ? `The module's new release needs ${written}.` : "The module's new release no longer caps it."],
    };
  });
}

export async function describeModules(
  changes: readonly ModuleChange[],
  updates: readonly Update[],
  context: UpgradeContext,
): Promise<ProposalText> {
  const [modules, providers] = [
    updates.filter(({ movesWith }) => !movesWith),
    updates.filter(({ movesWith }) => movesWith),
  ];
  const takes = changes.flatMap((change) => change.takes);
  const moves = changes.flatMap(({ followers }) => followers.moves);
  const { hazards, releaseNotes, guides } = await describeMoves(moves, providers, context);
  const several = new Set(updates.map(({ name }) => name)).size > 1;
  const targets = groupBy(
    takes,
    ({ callers, release }) => `${several ? `${callers[0].pin.name} ` : ''}${release.version}`,
  );
  const changed = takes.flatMap(({ trial }) => trial.changed);
  const added = sortedUnique(
    changed.flatMap(({ root, after }) =>
      after.providers
        .filter(({ onlyLocked }) => !onlyLocked)
        .flatMap(({ source }) =>
          root.providers.some((each) => each.source === source && !each.onlyLocked) ? [] : source,
        ),
    ),
  );
  const isRanged = takes.some(({ release }) => release.named !== release.version);
  const needsReview =
    (added.length > 0 && 'it brings in a new provider') ||
    (isRanged && 'its constraint lets `init` take a later release than the one chosen') ||
    (changed.some(({ root, after }) => after.unjudged.length > root.unjudged.length) &&
      'it brings in a value that could not be judged');
  return {
    title: writeTitle(modules, updates),
    headline: joinSentences(writeHeadline(modules, providers), linkChanges(takes)),
    why: [
      ...[...targets].map(([target, alike]) => ({
        target,
        reasons: [...new Set(alike.flatMap((take) => listReasons(take, context)))],
      })),
      ...explainProviders(moves),
    ],
    ...{ hazards, releaseNotes, guides },
    notes: [...added.map((source) => `The new release brings in the provider \`${source}\`.`), ...cautions(modules)],
    ...(needsReview && { needsReview }),
  };
}
