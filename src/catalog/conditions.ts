// Judges the conditions and stages of an advisory, given the values that a block has.

import type { Literal } from '../terraform/hcl/syntax.ts';
import { asBoolean } from '../terraform/hcl/value.ts';
import { inRanges } from '../terraform/version.ts';
import { compareText, memoised } from '../util/collections.ts';
import { type Condition, OUTCOMES, type Outcome, type Stage, type UsageAdvisory, type VersionMatch } from './types.ts';

/** A block's value at a path: null when left out, true for a nested block that is there, undefined when not known. */
export type ReadValue = (path: string) => Literal | undefined;

/** `when` and `argument` as one list. The provider's version chooses the default of `argument`. */
export function listConditions({ when = [], argument }: UsageAdvisory, version: string | null): readonly Condition[] {
  if (!argument) return when;
  const fallback = argument.defaults?.find((range) => version !== null && inRanges(version, [range]));
  return [...when, { path: argument.name, values: argument.values, ...(fallback && { default: fallback.value }) }];
}

/** Whether a known value meets a condition. Null is an argument that is left out. */
export function meetsCondition(condition: Condition, written: Literal): boolean {
  const value = written ?? condition.default ?? null;
  if (condition.set !== undefined) return condition.set === (value !== null);
  if (value === null) return false;
  const text = String(value).toLowerCase();
  if (condition.versions) return isInVersions(text, condition.versions);
  // An unquoted `8.0` in Terraform is the number 8.
  const decimal = Number.isInteger(value) ? `${text}.0` : undefined;
  return (condition.values ?? []).some((wanted) =>
    typeof wanted === 'boolean'
      ? asBoolean(value) === wanted
      : wanted === decimal || matchesPattern(text, String(wanted).toLowerCase()),
  );
}

/** Undefined when none fails and some value is not known. */
export function meetsAll(conditions: readonly Condition[], read: ReadValue): boolean | undefined {
  let answer: true | undefined = true;
  for (const condition of conditions) {
    const value = read(condition.path);
    if (value === undefined) answer = undefined;
    else if (!meetsCondition(condition, value)) return false;
  }
  return answer;
}

export interface SelectedStages {
  readonly certain: readonly Stage[];
  /** Those that depend on a value which is not known. */
  readonly possible: readonly Stage[];
}

/** The stages that apply to one block, by date, and the worst last within a day. */
export function selectStages(stages: readonly Stage[], read: ReadValue): SelectedStages {
  const judged = stages.toSorted(compareStages).map((stage) => ({ stage, holds: meetsAll(stage.when ?? [], read) }));
  const answering = (answer: true | undefined): Stage[] =>
    judged.filter(({ holds }) => holds === answer).map(({ stage }) => stage);
  return { certain: answering(true), possible: answering(undefined) };
}

/** Why the code may not show a block's running version. A drift that depends on an unknown value counts. */
export function listDrifts({ drifts = [] }: UsageAdvisory, read: ReadValue): string[] {
  return drifts.filter(({ when = [] }) => meetsAll(when, read) !== false).map(({ why }) => why);
}

export function compareStages(a: Stage, b: Stage): number {
  return compareText(a.date, b.date) || OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome);
}

/** Whether an outcome makes a root `broken`. The others make it `unsupported`. */
export function isBreaking(outcome: Outcome): boolean {
  return outcome === 'update-blocked' || outcome === 'shutdown';
}

/** No regular expression, since a pattern with many stars could make one run for minutes. */
function matchesPattern(text: string, pattern: string): boolean {
  if (!pattern.includes('*')) return text === pattern;
  const [head = '', ...parts] = pattern.split('*');
  const tail = parts.pop() ?? '';
  if (!text.startsWith(head)) return false;
  let at = head.length;
  for (const part of parts) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.length - tail.length >= at && text.endsWith(tail);
}

/** The numbers of a version in lower case, up to an `x`. Empty unless it starts with one, or with `v` and one. */
export const parseNumbers = memoised((text): readonly number[] => {
  if (!/^v?\d/.test(text)) return [];
  const [fixed = ''] = text.split(/\.x\b/);
  return (fixed.match(/\d+/g) ?? []).map(Number);
});

/** Empty unless the text, in lower case, starts with the prefix. */
function numbersAfter(prefix: string, text: string): readonly number[] {
  return text.startsWith(prefix.toLowerCase()) ? parseNumbers(text.slice(prefix.length)) : [];
}

/** A short version stands for all below it, so `8.0` is in a range only if every 8.0.x is. */
function isInVersions(text: string, { prefix = '', from = '0', to }: VersionMatch): boolean {
  const numbers = numbersAfter(prefix, text);
  if (numbers.length === 0 || compareNumbers(numbers, parseNumbers(from), 0) < 0) return false;
  return to === undefined || compareNumbers(numbers, parseNumbers(to), Infinity) <= 0;
}

/** Whether a version is too short to be in a range or out of it, as `8` is for 8.0. */
export function isTooShort({ versions }: Condition, value: Literal): boolean {
  if (!versions) return false;
  const numbers = numbersAfter(versions.prefix ?? '', String(value).toLowerCase());
  const isStartOf = (bound: readonly number[]): boolean =>
    numbers.length < bound.length && compareNumbers(bound, numbers, 0) === 0;
  return numbers.length > 0 && [versions.from, versions.to].some((bound = '') => isStartOf(parseNumbers(bound)));
}

/** Compares as far as `bound` goes. `missing` stands in where `numbers` is shorter. */
export function compareNumbers(numbers: readonly number[], bound: readonly number[], missing: number): number {
  for (const [index, limit] of bound.entries()) {
    const number = numbers[index] ?? missing;
    if (number !== limit) return number < limit ? -1 : 1;
  }
  return 0;
}

export function isBackwards({ from, to }: VersionMatch): boolean {
  return from !== undefined && to !== undefined && compareNumbers(parseNumbers(from), parseNumbers(to), 0) > 0;
}
