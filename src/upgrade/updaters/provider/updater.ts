import type { FindingContext } from '../../../scan/check.ts';
import { groupBy, sortedUnique } from '../../../util/collections.ts';
import {
  isWanted,
  joinOffers,
  type Offer,
  type Updater,
  type UpgradeContext,
  upgradeSettings,
  withoutBeta,
} from '../../updater.ts';
import { candidateAt, listCandidates } from './candidates.ts';
import { describeMoves } from './describe.ts';
import { editMove } from './edit.ts';
import { type CapChange, capRoots, describeCaps, type Floating, findFloating } from './floating.ts';
import { migrateMoves } from './migration.ts';
import { keepVersionsTogether } from './shared-versions.ts';
import { chooseMoves } from './solve.ts';
import { withoutEntries } from './tidy-locks.ts';
import { alignTwins } from './twins.ts';
import type { Candidate, Move } from './types.ts';

type ProviderChange = Move | CapChange;

function isCap(change: ProviderChange): change is CapChange {
  return 'edits' in change;
}

function listMoves(changes: readonly ProviderChange[]): Move[] {
  return changes.flatMap((change) => (isCap(change) ? [] : change));
}

/** With `--major`, or `--to` a later major, a floating root moves from the release that its code fits. */
function startWhereCodeFits({ candidate, fits }: Floating, context: UpgradeContext & FindingContext): Candidate {
  const { major, to } = context;
  const isAskedFor = major === true || to !== undefined;
  if (!isAskedFor || !candidate.settings.migrate) return { ...candidate, asked: false };
  return { ...candidateAt(candidate, fits, context), floatsTo: candidate.current };
}

export const providerUpdater: Updater<ProviderChange> = {
  kind: 'provider',

  inUse: ({ providers }) =>
    providers.map(({ source, effective, constraints }) => ({
      kind: 'provider',
      name: source,
      version: effective,
      wanted: sortedUnique(constraints.map(({ value }) => value)).join(),
    })),

  async releases({ root, name }, { registry }) {
    const use = root.providers.find(({ source }) => source === name);
    return use ? (await registry.releases(use.address, root.engine)).map(({ version }) => version) : [];
  },
  async choose(roots, limits, upgrade): Promise<Offer<ProviderChange>> {
    const { editable, frozen, blocked, withModuleVersions } = roots;
    const context = { ...upgrade, ignore: upgrade.config.ignore, editable, withModuleVersions };
    const isChosen = (dir: string, name: string): boolean =>
      isWanted({ kind: 'provider', name }, upgradeSettings(context, dir, { kind: 'provider', name }), context);
    const used = editable.flatMap(({ root, asked }) =>
      root.providers.flatMap(({ source }) => (asked && isChosen(root.dir, source) ? source : [])),
    );
    const offers: Partial<Offer<ProviderChange>>[] = [
      { blocked: blocked.filter(({ dir, name }) => isChosen(dir, name)) },
    ];
    const toCap: Floating[] = [];
    const moves: Move[] = [];
    for (const twins of groupBy(sortedUnique(used), withoutBeta).values()) {
      const lists = [];
      for (const provider of twins) {
        const listed = await listCandidates(provider, editable, limits, context);
        const floating = new Map(listed.candidates.map((each) => [each, findFloating(each, context)]));
        const candidates = [...floating].map(([each, found]) => (found ? startWhereCodeFits(found, context) : each));
        lists.push({ provider, listed, candidates, floating: [...floating.values()].flatMap((each) => each ?? []) });
      }
      const align = alignTwins(twins.length > 1 ? lists.flatMap(({ candidates }) => candidates) : [], context);
      for (const { provider, listed, candidates, floating } of lists) {
        const solved = await chooseMoves(candidates.map(align), { ...context, frozen: [...frozen, ...listed.frozen] });
        const changes = solved.changes.filter(({ triggers }) => triggers.length > 0);
        moves.push(...changes);
        offers.push(listed, {
          blocked: solved.blocked,
          problems: solved.problems.map((each) => ({ ...each, provider })),
        });
        const moved = new Set(changes.flatMap(({ updates }) => updates.map(({ root }) => root.dir)));
        if (context.to === undefined) toCap.push(...floating.filter(({ candidate }) => !moved.has(candidate.root.dir)));
      }
    }
    return joinOffers([
      ...offers,
      keepVersionsTogether(moves, editable),
      ...(await capRoots(toCap, roots, context.repoFiles)),
    ]);
  },
  edit: async (change, context) =>
    isCap(change) ? change.edits : withoutEntries(await editMove(change, context), change.dropped, context.repoFiles),
  migrate: (changes, earlier, context) => migrateMoves(listMoves(changes), earlier, context),
  // Caps have a topic of their own, so a pull request holds only caps or only moves.
  describe: async (changes, updates, context) =>
    isCap(changes[0]) ? describeCaps(updates) : describeMoves(listMoves(changes), updates, context),
};
