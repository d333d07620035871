import { isRemoval, isSameFinding } from '../../../scan/finding.ts';
import { recordedTerms } from '../../../scan/root.ts';
import {
  canonicalConstraint,
  parseConstraint,
  refitConstraint,
  satisfies,
  type Term,
} from '../../../terraform/constraint.ts';
import { type Constraint, callId, type RemoteCall } from '../../../terraform/module/types.ts';
import { compareVersions, crossesMajor, majorOf } from '../../../terraform/version.ts';
import { applySplices } from '../../../util/edit.ts';
import { editPlaces, findSource } from '../../generated.ts';
import type { Update } from '../../updater.ts';
import { withoutBeta } from '../../updater.ts';
import { newestAllowed, whyInitFails } from './installable.ts';
import { capsRefusing, fixesFinding, undatedRelease } from './pick-version.ts';
import { choiceReasons, rootReasons } from './reasons.ts';
import { type Candidate, type Choice, isEditable, type Move, needsMove } from './types.ts';

/** Identifies a constraint, however many roots reach its file through links. */
export function constraintId(constraint: Constraint, { realPath }: Pick<Candidate, 'realPath'>): string {
  const { file, span } = findSource(constraint) ?? constraint;
  return `${realPath(file)}\0${span.start}`;
}

/** By `constraintId`. */
type ConstraintEdits = Map<string, { constraint: Constraint; value: string }>;

/** The constraints of these roots that refuse a version, with the text that would allow it. */
export function constraintEdits(group: readonly Candidate[], to: string): ConstraintEdits {
  const edits: ConstraintEdits = new Map();
  for (const candidate of group) {
    for (const constraint of candidate.use.constraints.filter(isEditable)) {
      const value = refitConstraint(constraint, to);
      if (value !== constraint.value) edits.set(constraintId(constraint, candidate), { constraint, value });
    }
  }
  return edits;
}

type Recorded = Pick<Candidate, 'root' | 'use' | 'realPath' | 'unseenTerms'>;

/** Two constraints can take one written version with different operators. */
function valueAfter({ value, terms, versions }: Constraint, edit: { constraint: Constraint; value: string }): string {
  if (!versions || value === edit.constraint.value) return edit.value;
  const edited = parseConstraint(edit.value);
  const splices = terms.flatMap(({ start, end }, index) => {
    const term = edited[edit.constraint.versions?.findIndex((span) => span.start === versions[index]?.start) ?? -1];
    return term ? { start, end, text: edit.value.slice(term.start, term.end) } : [];
  });
  return applySplices(value, splices);
}

/** All that a root's modules require once the edits are made. */
function termsAfter(candidate: Recorded, edits: ConstraintEdits): Term[] {
  const declared = candidate.use.constraints.flatMap((constraint) => {
    const edit = isEditable(constraint) ? edits.get(constraintId(constraint, candidate)) : undefined;
    return edit ? parseConstraint(valueAfter(constraint, edit)) : constraint.terms;
  });
  return [...declared, ...candidate.unseenTerms];
}

/** The lock entry's `constraints` once the edits are made. */
export function recordAfter(candidate: Recorded, edits: ConstraintEdits): string {
  const { root, use } = candidate;
  const recorded = recordedTerms(use) ?? [];
  const isRecorded = (term: Term): boolean =>
    recorded.some((each) => canonicalConstraint([each]) === canonicalConstraint([term]));
  // OpenTofu's `init` records what tests require and its `providers lock` does not, so the entry keeps to its own way.
  const constraints = use.constraints.filter(
    ({ forTests, terms }) => !forTests || root.engine === 'terraform' || terms.every(isRecorded),
  );
  const declared = termsAfter({ ...candidate, use: { ...use, constraints } }, edits);
  // Any recorded term may be an unread module's, and the record is the only trace of it.
  const hasUnreadCalls = root.unreadModules.some(({ kind }) => kind === 'module');
  return canonicalConstraint(hasUnreadCalls ? [...declared, ...recorded] : declared);
}

/** The constraints, module calls, files and lock that a root's move to a version would edit. */
export function placesChanged(candidate: Candidate, to: string): string[] {
  return [
    ...constraintEdits([candidate], to).keys(),
    ...capsRefusing([candidate], to).flatMap(({ call }) => (call ? callPlace(call, candidate) : [])),
    ...(crossesMajor(candidate.current, to) && candidate.settings.migrate ? filesUsing(candidate) : []),
    ...(needsMove(candidate, to) ? lockPath(candidate) : []),
  ];
}

/** Those that it depends on, whoever edits them. */
export function placesUsed(candidate: Candidate): string[] {
  return [
    ...candidate.use.constraints.filter(isEditable).map((constraint) => constraintId(constraint, candidate)),
    ...candidate.caps.flatMap(({ call }) => (call ? callPlace(call, candidate) : [])),
    ...filesUsing(candidate),
    ...lockPath(candidate),
  ];
}

/** Generated calls may take their version from one place. */
function callPlace(call: RemoteCall, candidate: Candidate): string {
  return call.constraint && (findSource(call.constraint) || call.constraint.versions)
    ? constraintId(call.constraint, candidate)
    : callId(call);
}

/** Roots can share one lock through links. */
function lockPath({ root, realPath }: Candidate): string[] {
  return root.lock ? [realPath(root.lock.file)] : [];
}

/** The repository's files in which a root uses the provider, and which a migration may therefore change. */
export function filesUsing({ use, realPath }: Candidate): string[] {
  const own = [...use.resources, ...use.configurations].filter(({ via }) => !via);
  return [...new Set(own.map(({ file }) => file))].map(realPath);
}

export function lowestCurrent(roots: readonly Move['upgradedRoots'][number][]): string {
  return roots.map(({ candidate }) => candidate.current).sort(compareVersions)[0] as string;
}

/**
 * What it takes to carry out a choice, or why it cannot be. Null when there is nothing to do.
 * The roots `apart` share a module with the group, and must keep their version.
 */
export function moveFor(choice: Choice, apart: readonly Candidate[]): Move | string | null {
  const { group, to, bumps, dropped } = choice;
  const ahead = group.find(({ from }) => compareVersions(from, to) > 0);
  if (ahead) {
    return `The lock of \`${ahead.root.dir}\` holds ${ahead.from}, above what its constraints allow. Make the two agree.`;
  }
  if (!group.some((member) => needsMove(member, to)) || capsRefusing(group, to).length > 0) return null;
  if (group.some(({ caps }) => caps.some(({ total }) => total))) return null;
  const split = group.find(({ use }) => use.highest !== undefined && compareVersions(use.highest, to) > 0);
  if (split) {
    return `A condition that only Terragrunt can decide puts \`${split.root.dir}\` on ${split.current} or ${split.use.highest}, and ${to} would take one of them back. Bring the two to one version first.`;
  }

  const edits = constraintEdits(group, to);
  /** With no lock, `init` takes the newest release that the edited constraints allow, whatever we chose. */
  const landsOn = (member: Candidate, locked: string): string | undefined => {
    const terms = termsAfter(member, edits);
    return member.root.lock ? (satisfies(terms, locked) ? locked : undefined) : newestAllowed(terms, member.releases);
  };
  const displaced = apart.find((member) => landsOn(member, member.current) !== member.current || bumps.length > 0);
  if (displaced) {
    return `It shares code with \`${displaced.root.dir}\`, which is on ${displaced.current} and would be changed too. Bring the two to one version first.`;
  }

  const shared = choiceReasons(choice);
  const landings = group.map((candidate) => ({ candidate, lands: landsOn(candidate, to) ?? to }));
  const [first, ...rest] = landings
    .filter(({ candidate, lands }) => needsMove(candidate, lands))
    .map(({ candidate, lands }) => ({
      candidate,
      upgrade: toUpdate(candidate, lands),
      reasons: rootReasons(candidate, lands, choice, shared),
    }));
  if (!first) return null;
  const staying = landings.filter(({ candidate, lands }) => !needsMove(candidate, lands));
  const lockOnlyRoots = [...staying.map(({ candidate }) => candidate), ...apart];
  const upgradedRoots: Move['upgradedRoots'] = [first, ...rest];
  const candidates = upgradedRoots.map(({ candidate }) => candidate);
  const provider = first.upgrade.name;
  const settings = first.candidate.settingsFor(first.candidate.current, to);
  const crosses = candidates.some(({ current }) => crossesMajor(current, to));
  // A major needs a review of its own, so only a rule that names a group puts it with other majors.
  const mayJoin = settings.group !== undefined || (settings.groupBy === 'all' && !crosses);
  // Another upgrade may edit the entry that this one takes out of the lock.
  const exclusive = dropped.length > 0;
  const isJoined = mayJoin && !exclusive;
  return {
    ...{ provider, to, upgradedRoots, lockOnlyRoots, bumps, dropped, exclusive, settings },
    updates: [first.upgrade, ...rest.map(({ upgrade }) => upgrade)],
    triggers: upgradedRoots.flatMap(({ candidate, upgrade }) => (candidate.asked ? upgrade : [])),
    topic: `${isJoined ? 'all' : `${withoutBeta(provider)}@${majorOf(to)}`}${crosses ? '-major' : ''}`,
    files: [...candidates, ...lockOnlyRoots].flatMap((candidate) => filesAtStake(candidate, to)),
  };
}

function filesAtStake({ root, use, current }: Candidate, to: string): string[] {
  const constraints = use.constraints.filter((each) => isEditable(each) && refitConstraint(each, to) !== each.value);
  const migrated = crossesMajor(current, to) ? [...use.resources, ...use.configurations].filter(({ via }) => !via) : [];
  return [...(root.lock ? [root.lock] : []), ...constraints.flatMap(editPlaces), ...migrated].map(({ file }) => file);
}

function toUpdate(candidate: Candidate, to: string): Update {
  const { root, use, from, current, library } = candidate;
  // In a library module they are only warnings, since its callers choose the version.
  const [before, after] = library ? [[], []] : [candidate.findingsAt(current), candidate.findingsAt(to)];
  return {
    kind: 'provider',
    root,
    name: use.source,
    // A lock that is ahead of its constraints is not what a plan would use.
    from: from === to ? current : from,
    to,
    since: candidate.releases.find(({ version }) => version === current)?.date,
    undated: undatedRelease(candidate, to) !== undefined,
    ...(candidate.floatsTo && { floating: 'migrated' }),
    fixesInit: to !== current && whyInitFails(candidate) !== null,
    fixes: before.filter((finding) => fixesFinding(candidate, finding, to)),
    // A retiring default seems to go with the release that changes it, but the migration pins the old one.
    leaves: before.filter(
      (finding) =>
        after.some((open) => isSameFinding(open, finding)) || (finding.fixedIn === null && !isRemoval(finding)),
    ),
    brings: after.filter((finding) => !before.some((open) => isSameFinding(open, finding))),
  };
}
