// Finds the blocks that meet an advisory's conditions, and the values that leave it open.

import { listConditions, meetsCondition, type ReadValue, selectStages } from '../../catalog/conditions.ts';
import type { TypeIndex } from '../../catalog/lookup.ts';
import type { Gap } from '../../catalog/products.ts';
import type { Condition, UsageAdvisory } from '../../catalog/types.ts';
import type { BlockReading, ResourceUse, UnjudgedValue, VariableSetRole } from '../../scan/root.ts';
import { groupBy, type NonEmpty, remember } from '../../util/collections.ts';
import type { Location } from '../../util/problem.ts';
import { locateInRepo } from './match.ts';

/** A block as the matcher needs it. A call to a well-known module stands for the resource in it. */
export type JudgedBlock = Pick<
  ResourceUse,
  'mode' | 'type' | 'name' | 'file' | 'line' | 'via' | 'disabled' | 'readings' | 'inDoubt'
>;

export interface Hit {
  readonly block: JudgedBlock;
  readonly reading: BlockReading;
  /** What a person must edit. */
  readonly place: Location;
  readonly disabled: boolean;
}

/** The hits that one edit would clear. */
export interface HitGroup {
  readonly hits: NonEmpty<Hit>;
  /** Why the root may never be planned with this value. */
  readonly doubt: string | null;
}

const ENGINE = 'engine';
const OVERRIDDEN = 'A variable file or a remote workspace may set another value, so this one may not be in use.';
const SHARED = 'The variable file is a sample or is outside the root, so the root may never be planned with it.';

export function readerOf({ settings }: BlockReading): ReadValue {
  return (path) => settings.get(path)?.value;
}

/** Undefined when none fails and some value is not known. */
export function holdsFor(conditions: readonly Condition[], { settings }: BlockReading): boolean | undefined {
  let answer: true | undefined = true;
  for (const condition of conditions) {
    const setting = settings.get(condition.path);
    const value = condition.set !== undefined && setting?.isSet ? true : setting?.value;
    if (value === undefined) answer = undefined;
    else if (!meetsCondition(condition, value)) return false;
  }
  return answer;
}

const candidates = new WeakMap<TypeIndex, WeakMap<BlockReading['settings'], readonly UsageAdvisory[]>>();

/** The advisories that a reading may meet. Many blocks share their settings, such as those of one module. */
export function selectAdvisories(index: TypeIndex, type: string, reading: BlockReading): readonly UsageAdvisory[] {
  const known = remember(candidates, index, () => new WeakMap());
  return remember(known, reading.settings, () => index.select(type, readerOf(reading)));
}

/** An advisory with only `argument` goes by a plan with no flags, and warns where that is not known or disputed. */
export function warnsWhenUnknown({ argument, when, stages }: UsageAdvisory): boolean {
  return argument !== undefined && !when && !stages;
}

export function isOfTypes({ types, argument }: UsageAdvisory, { mode, type }: JudgedBlock): boolean {
  return (types?.[mode]?.includes(type) ?? false) && (!argument || mode === 'resource');
}

/** A block of a type that no condition asks about has one reading, with no values. */
export function readingsOf(block: JudgedBlock): readonly BlockReading[] {
  if (block.readings.length > 0) return block.readings;
  const address = `${block.mode === 'resource' ? '' : `${block.mode}.`}${block.type}.${block.name}`;
  return [{ address, place: locateInRepo(block), settings: new Map(), ignored: [], disabled: false, sets: null }];
}

/** That every known instance is off proves nothing, since variables can be set where the repository does not show. */
function disabledTest(block: JudgedBlock): (reading: BlockReading) => boolean {
  const someIsOn = block.readings.some(({ disabled }) => !disabled);
  return ({ disabled }) => block.disabled || (disabled && someIsOn);
}

export function findHits(
  advisory: UsageAdvisory,
  conditions: readonly Condition[],
  blocks: readonly JudgedBlock[],
): { certain: Hit[]; unsure: Hit[] } {
  const [certain, unsure]: [Hit[], Hit[]] = [[], []];
  const warns = warnsWhenUnknown(advisory);
  const path = conditions[0]?.path ?? '';
  for (const block of blocks) {
    const isDisabled = warns || conditions.length === 0 ? () => block.disabled : disabledTest(block);
    const isDisputed = block.inDoubt?.has(path) && block.inDoubt.get(path) === undefined;
    for (const reading of readingsOf(block)) {
      if (warns && reading.sets?.every(({ isDefault }) => !isDefault)) continue;
      const holds = holdsFor(conditions, reading);
      if (!holds && !(warns && (holds === undefined || isDisputed))) continue;
      const setting = reading.settings.get(path);
      // An argument that must not be there at all is removed where it stands.
      const toEdit = conditions[0]?.set ? setting?.written : setting?.origin;
      const place = (holds && setting?.isSet && toEdit) || reading.place;
      (holds ? certain : unsure).push({ block, reading, place, disabled: isDisabled(reading) });
    }
  }
  return { certain, unsure };
}

function isPlanned({ kind }: VariableSetRole): boolean {
  return kind === 'whole' || kind === 'possible';
}

/** Leaves out a default that every way of planning the root replaces. */
export function groupByPlace(hits: readonly Hit[], weighsVariables: boolean): HitGroup[] {
  return [...groupBy(hits, ({ place }) => `${place.file}:${place.line}`).values()].flatMap((all): HitGroup[] => {
    const enabled = all.filter(({ disabled }) => !disabled);
    const alike = enabled.length > 0 ? (enabled as NonEmpty<Hit>) : all;
    if (!weighsVariables || alike.some(({ reading }) => reading.sets === null)) return [{ hits: alike, doubt: null }];
    const sets = [...new Set(alike.flatMap(({ reading }) => reading.sets ?? []))];
    if (sets.some(({ kind }) => kind === 'whole')) return [{ hits: alike, doubt: null }];
    if (!sets.some(({ isDefault }) => isDefault))
      return [{ hits: alike, doubt: sets.every(({ kind }) => kind === 'shared') ? SHARED : null }];
    return sets.some(isPlanned)
      ? [{ hits: alike, doubt: sets.length < (sets[0]?.total ?? 0) ? OVERRIDDEN : null }]
      : [];
  });
}

/** The values that leave some advisory neither found nor ruled out, or its date not told. */
export function findUnjudged(block: JudgedBlock, index: TypeIndex): UnjudgedValue[] {
  const found = new Map<string, UnjudgedValue>();
  for (const reading of block.readings) {
    if (disabledTest(block)(reading) || reading.sets?.some(isPlanned) === false) continue;
    if (lacksEngine(reading) && selectAdvisories(index, block.type, reading).some(asksForEngine)) {
      const { address, place } = reading;
      found.set(`${address} ${ENGINE}`, { ...place, address, path: ENGINE, product: block.type });
    }
    const open = [
      ...selectAdvisories(index, block.type, reading)
        .filter((advisory) => isOfTypes(advisory, block) && !warnsWhenUnknown(advisory))
        .map((advisory) => ({ product: productOf(advisory), paths: openPaths(advisory, reading) })),
      ...selectUndecided(index, block.type, reading)
        .filter((advisory) => isOfTypes(advisory, block))
        .map((advisory) => ({ product: productOf(advisory), paths: [firstPath(advisory)] })),
      ...selectGaps(index, block, reading).map((gap) => ({ product: gap.product, paths: [firstPath(gap)] })),
    ];
    for (const [path, { written, input }] of reading.settings) {
      const asking = open.filter(({ paths }) => paths.includes(path));
      const [only, ...more] = new Set(asking.map(({ product }) => product));
      if (only === undefined) continue;
      const product = more.length === 0 ? only : block.type;
      const { address } = reading;
      found.set(`${address} ${path}`, {
        file: written.file,
        line: written.line,
        address,
        path: input ?? path,
        product,
      });
    }
  }
  return [...found.values()];
}

/** A quick test that spares most blocks `findUnjudged`. */
export function mayBeUnjudged({ type, readings }: JudgedBlock, index: TypeIndex): boolean {
  if (readings.length === 0) return false;
  if (index.gapsOf(type)) return true;
  for (const { settings } of readings) for (const { value } of settings.values()) if (value === undefined) return true;
  return readings.some((reading) => lacksEngine(reading) || selectUndecided(index, type, reading).length > 0);
}

const undecided: typeof candidates = new WeakMap();

/** The advisories that a known value neither meets nor rules out, unless another one has judged that value. */
function selectUndecided(index: TypeIndex, type: string, reading: BlockReading): readonly UsageAdvisory[] {
  const known = remember(undecided, index, () => new WeakMap());
  return remember(known, reading.settings, () =>
    index
      .selectOpen(type, readerOf(reading))
      .filter(
        (advisory) =>
          holdsFor(advisory.when?.slice(1) ?? [], reading) !== false &&
          !isJudged(firstPath(advisory), index, type, reading),
      ),
  );
}

function selectGaps(index: TypeIndex, { mode, type }: JudgedBlock, reading: BlockReading): readonly Gap[] {
  return (index.gapsOf(type) ?? []).filter(
    (gap) =>
      mode === 'resource' &&
      holdsFor(gap.when, reading) !== false &&
      holdsFor(gap.when.slice(1), reading) &&
      !isJudged(firstPath(gap), index, type, reading),
  );
}

function isJudged(path: string, index: TypeIndex, type: string, reading: BlockReading): boolean {
  return selectAdvisories(index, type, reading).some(
    (advisory) => firstPath(advisory) === path && holdsFor(advisory.when ?? [], reading) === true,
  );
}

function productOf({ product, subject }: UsageAdvisory): string {
  return product ?? subject;
}

function firstPath({ when }: Pick<UsageAdvisory, 'when'>): string {
  return when?.[0]?.path ?? '';
}

/** A replica, or a database restored from a snapshot, takes its engine from its source. */
function lacksEngine({ settings }: BlockReading): boolean {
  return (
    Boolean(settings.get('engine_version')?.value) &&
    (settings.get(ENGINE)?.value ?? null) === null &&
    !settings.get(ENGINE)?.isSet
  );
}

function asksForEngine({ when = [] }: UsageAdvisory): boolean {
  return when.some((condition) => condition.path === ENGINE && condition.default === undefined);
}

function openPaths(advisory: UsageAdvisory, reading: BlockReading): string[] {
  const conditions = listConditions(advisory, null);
  const holds = holdsFor(conditions, reading);
  if (holds === false) return [];
  const open = holds
    ? selectStages(advisory.stages ?? [], readerOf(reading)).possible.flatMap(({ when = [] }) => when)
    : conditions.filter((condition) => holdsFor([condition], reading) === undefined).slice(0, 1);
  return open.map(({ path }) => path);
}
