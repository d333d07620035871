// The lines on what a module's new release changes and no plan shows.

import type { UnplannedChange } from '../../upgrade/proposal.ts';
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

export const UNPLANNED_HEADING = '**What no plan shows**\n\n';

/** A change that several of the `roots` have is listed once. */
export function unplannedLines(unplanned: readonly UnplannedChange[], roots: number): string[] {
  return [...groupBy(unplanned, describe)].map(([text, alike]) => {
    const dirs = sortedUnique(alike.map(({ dir }) => dir));
    return `- ${text}${dirs.length < roots ? ` In ${nameList(dirs, code, 3)}.` : ''}`;
  });
}
