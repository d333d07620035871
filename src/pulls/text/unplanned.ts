// The lines on what a module's new release changes and no plan shows.

import type { Proposal, UnplannedChange } from '../../upgrade/proposal.ts';
import { rootDirs } from '../../upgrade/proposal.ts';
import { groupBy, sortedUnique } from '../../util/collections.ts';
import { code } from '../../util/markdown.ts';
import { clip, nameList } from '../../util/words.ts';

function describe(change: UnplannedChange): string {
  const subject = [change.address, change.setting]
    .flatMap((name) => (name === null ? [] : code(clip(name))))
    .join(': ');
  if (change.kind === 'unread') return `${subject} could not be read, so it was not compared.`;
  if (change.kind === 'input-changed') return `${subject} depends on ${nameList(change.inputs, code)}, which changed.`;
  return `${subject} is ${change.kind}.`;
}

/** A change that several roots have is listed once. */
export function unplannedLines({ unplanned = [], upgrades }: Proposal): string[] {
  const roots = rootDirs(upgrades).length;
  return [...groupBy(unplanned, describe)].map(([text, alike]) => {
    const dirs = sortedUnique(alike.map(({ dir }) => dir));
    return `- ${text}${dirs.length < roots ? ` In ${nameList(dirs, code, 3)}.` : ''}`;
  });
}
