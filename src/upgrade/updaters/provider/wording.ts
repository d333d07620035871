// Words the reasons behind a choice, as plain text with names in backticks.

import type { ProviderConstraint } from '../../../scan/root.ts';
import { canonicalConstraint } from '../../../terraform/constraint.ts';
import { isLocalSource } from '../../../terraform/module/types.ts';
import { shortName } from '../../../terraform/provider.ts';
import { majorLine } from '../../../terraform/version.ts';
import { sortedUnique } from '../../../util/collections.ts';
import { frozenClause } from '../../blockers.ts';
import { describeCulprit, describeLimit } from '../../updater.ts';
import { describeSplit } from './tidy-locks.ts';
import { type Cap, moduleLabel, type Obstacle, type Reason } from './types.ts';

const MAX_CLAUSES = 3;

function describeConstraint({ file, line, value, via }: ProviderConstraint): string {
  const at = `\`${file}:${line}\``;
  if (!via) return `${at} computes the constraint \`${value}\`, which must be edited by hand`;
  return isLocalSource(via.source)
    ? `${at} requires \`${value}\`, and only the git submodule \`${via.name}\` can change that`
    : `module ${moduleLabel(via)} requires \`${value}\``;
}

/** A clause, such as "module `acme/dns/azurerm` 1.2.0 requires `< 3.50`". */
export function describeCap({ why, terms, blocker }: Cap): string {
  switch (why.kind) {
    case 'constraint':
      return describeConstraint(why.constraint);
    case 'excluded':
      return `\`${why.at.file}:${why.at.line}\` excludes ${why.version}`;
    case 'allowed-versions':
      return `the config allows only \`${why.allowed}\``;
    case 'disabled':
      return `the config sets \`enabled: false\`${why.type ? ` for ${why.type} updates` : ''}`;
    case 'limit':
      return describeLimit(why.limit);
    case 'not-installable':
      return why.taken
        ? `with no lock file, \`init\` would then take ${why.taken}, which ${why.fault}`
        : `it ${why.fault}`;
    case 'generated': {
      const { file, line, value } = why.written;
      return `\`${file}:${line}\` requires \`${value}\`${why.ofModule ? ' of its module' : ''}, and ${blocker?.cause}`;
    }
    case 'frozen':
      return frozenClause(why.file, why.user);
    case 'unread':
      return `${blocker?.cause}, and may limit the version`;
    case 'unread-record':
      return `${blocker?.cause}, and may also require the \`${canonicalConstraint(terms)}\` that the lock records`;
    case 'lock-record':
      return `the lock file records \`${canonicalConstraint(terms)}\`, which must come from a module that could not be read`;
  }
}

/** A clause. */
export function describeObstacle(obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case 'no-packages':
      return 'it has no packages';
    case 'future':
      return `it had not been released by ${obstacle.today}`;
    case 'capped': {
      const clauses = obstacle.caps.map(
        ({ dir, cap }) => `${dir === null ? '' : `for \`${dir}\`, `}${describeCap(cap)}`,
      );
      return sortedUnique(clauses).slice(0, MAX_CLAUSES).join(', and ');
    }
    case 'pre-release':
      return 'it is a pre-release';
    case 'downgrade':
      return `that would be a downgrade from ${obstacle.from}`;
    case 'not-offered':
      return 'the registry does not offer it';
    case 'too-young':
      return `it was released on ${obstacle.released}, and \`minimumReleaseAge\` is ${obstacle.minimumAge}`;
    case 'finding':
      return `it has a finding of its own (${obstacle.finding.summary})`;
    case 'tied':
      return 'a root that shares code with this one cannot take it';
  }
}

function describeReason(reason: Reason): string {
  switch (reason.kind) {
    case 'asked-for':
      return 'It is the release that was asked for.';
    case 'limit': {
      const { why } = reason.limit;
      return why.kind === 'stage'
        ? `It is the release that the group \`${why.group}\` has merged.`
        : `It is the newest release that does no harm here: ${describeCulprit(why.bisection)}.`;
    }
    case 'newest': {
      const among = reason.major === null ? 'on your major version' : `of ${reason.major}.x`;
      return `It is the newest ${reason.passesOver ? 'usable ' : ''}release ${among}${reason.holdsFix ? ', and holds the fix' : ''}.`;
    }
    case 'lowest': {
      const which = reason.patchOf ? `newest usable patch of ${reason.patchOf}, the lowest minor` : 'lowest release';
      return `It is the ${which} that ${reason.holdsFix ? 'holds the fix' : 'can be installed'}.`;
    }
    case 'twin':
      return `It is the release that ${shortName(reason.provider)} takes, and the two belong on one version.`;
    case 'floating':
      return `With no lock file, \`${reason.dir}\` already takes ${reason.version}, which refuses its code. The code fits ${majorLine(reason.fits)}.x, so it is migrated from there.`;
    case 'needs-major':
      return 'No release on offer in your major version holds it.';
    case 'library':
      return `Every release that the module \`${reason.dir}\` allows is hit by a retirement.`;
    case 'passed-over':
      return `${reason.version} was passed over: ${describeObstacle(reason.obstacle)}.`;
    case 'patch-pending':
      return `${reason.version} was passed over too, since its later patch is still too young.`;
    case 'young-patch':
      return `Its patch ${reason.version} is out, and may correct a fault of this release, but ${describeObstacle(reason.obstacle)}.`;
    case 'out-of-reach':
      return `${reason.version} is out of reach: ${describeObstacle(reason.obstacle)}.`;
    case 'moves-along':
      return `\`${reason.dir}\` moves too, since it shares code that this changes.`;
    case 'lockless':
      return `With no lock file, \`${reason.dir}\` takes ${reason.version}, the newest that its constraints then allow.`;
    case 'stale-lock':
      return `The lock of \`${reason.dir}\` holds ${reason.version}, which its constraints refuse. If that is what was last applied, review the step from there.`;
    case 'no-lock-entry':
      return `The lock of \`${reason.dir}\` has no entry for it, so one is added.`;
    case 'init-fails':
      return `The release in use, ${reason.version}, ${reason.fault}.`;
    case 'undated':
      return 'Its release date is not known, so `minimumReleaseAge` could not be checked.';
    case 'module-moved':
      return `Module ${moduleLabel(reason.call)} does not allow it, so this also moves that module to ${reason.version}.`;
    case 'module-could-move':
      return `Moving module ${moduleLabel(reason.call)} to ${reason.version} would lift its cap.`;
    case 'module-not-pinned':
      return `Module ${moduleLabel(reason.call)} has no version or tag that can be edited, so its other releases were not searched.`;
    case 'module-is-newest':
      return `Module ${moduleLabel(reason.call)} has no newer release.`;
    case 'module-not-searched':
      return `Module ${moduleLabel(reason.call)} could not be searched for a newer release: ${reason.error}`;
    case 'module-never-fits':
      return `Module ${moduleLabel(reason.call)} has no newer release that allows ${reason.version} and needs no other change.`;
    case 'module-splits-lock':
      return `Module ${moduleLabel(reason.call)} would have to move to ${reason.version}, but then ${describeSplit(reason.split)}.`;
  }
}

/** Each sentence once. Where some roots get a fix and others only the same release, the fix is what is said. */
export function describeReasons(all: readonly Reason[]): string[] {
  const reasons = [...new Set(all)];
  const fixing = reasons.flatMap((each) => (each.kind === 'newest' && each.holdsFix ? each : []));
  const isImplied = (reason: Reason): boolean =>
    reason.kind === 'newest' &&
    !reason.holdsFix &&
    fixing.some(({ major, passesOver }) => major === reason.major && passesOver === reason.passesOver);
  return [...new Set(reasons.filter((reason) => !isImplied(reason)).map(describeReason))];
}
