// Where each stretch of an evaluated text is written, so that an edit can go there.
import { remember } from '../../util/collections.ts';
import type { Location } from '../../util/problem.ts';
import type { Mark, Span } from './syntax.ts';

/** `line` is that of its first character. */
export interface Piece extends Location {
  /** Null for a hole: a part that is not known. */
  readonly text: string | null;
  /** The offset in the file at which it stands, character for character. Null if it was computed. */
  readonly start: number | null;
  /** What a hole comes from, such as `get_env("REGION")`. */
  readonly cause?: string;
}

export type Place = Location & Span;

/** Stands for a hole in text that must be parsed. It is a name, so it parses both inside and outside of quotes. */
export const HOLE = '__unknown__';

function textOf({ text }: Piece): string {
  return text ?? HOLE;
}

const joined = new WeakMap<readonly Piece[], string>();

/** With `HOLE` for each hole. All offsets in this file index that text. */
export function joinPieces(pieces: readonly Piece[]): string {
  return remember(joined, pieces, () => pieces.map(textOf).join(''));
}

export function areSamePieces(left: readonly Piece[], right: readonly Piece[]): boolean {
  const isSame = (a: Piece, b: Piece | undefined): boolean =>
    a.text === b?.text && a.file === b.file && a.line === b.line && a.start === b.start && a.cause === b.cause;
  return left.length === right.length && left.every((piece, at) => isSame(piece, right[at]));
}

export function computedPiece(text: string | null, { file, line }: Location): Piece {
  return { text, file, line, start: null };
}

/** The file that expressions stand in. `shift` is for one that was parsed behind a prefix. */
export interface TextSource {
  readonly file: string;
  readonly shift?: { readonly start: number; readonly line: number };
}

const ofLongText = new WeakMap<readonly Mark[], readonly Piece[]>();

/** Many units evaluate one heredoc. They share its pieces, so that its lines are found once. */
export function markedPieces(text: string, marks: readonly Mark[], { file, shift }: TextSource): readonly Piece[] {
  const isLong = text.includes('\n');
  const known = isLong ? ofLongText.get(marks) : undefined;
  if (known?.[0]?.file === file) return known;
  const pieces = marks.map((mark, at) => ({
    text: text.slice(mark[0], marks[at + 1]?.[0]),
    file,
    line: mark[2] - (shift?.line ?? 0),
    start: mark[1] === null ? null : mark[1] - (shift?.start ?? 0),
  }));
  if (isLong) ofLongText.set(marks, pieces);
  return pieces;
}

const offsets = new WeakMap<readonly Piece[], number[]>();

/** The index of the piece that holds an offset, and where that piece begins. */
function findPiece(pieces: readonly Piece[], offset: number): [index: number, begins: number] {
  let begins = offsets.get(pieces);
  if (!begins) {
    let next = 0;
    begins = pieces.map((piece) => {
      next += textOf(piece).length;
      return next - textOf(piece).length;
    });
    offsets.set(pieces, begins);
  }
  const index = lastAtOrBefore(begins, offset);
  return [index, begins[index] ?? 0];
}

function lastAtOrBefore(sorted: readonly number[], wanted: number): number {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((sorted[middle] as number) <= wanted) low = middle;
    else high = middle - 1;
  }
  return low;
}

const lineStarts = new WeakMap<Piece, number[]>();

function lineIn(piece: Piece, offset: number): number {
  if (piece.start === null || offset === 0) return piece.line;
  let starts = lineStarts.get(piece);
  if (!starts) {
    starts = [0, ...[...textOf(piece).matchAll(/\n/g)].map(({ index }) => index + 1)];
    lineStarts.set(piece, starts);
  }
  return piece.line + lastAtOrBefore(starts, offset);
}

export function locateOffset(pieces: readonly Piece[], offset: number): Location | undefined {
  const [index, begins] = findPiece(pieces, offset);
  const piece = pieces[index];
  return piece && { file: piece.file, line: lineIn(piece, offset - begins) };
}

/** Where the first digit of a stretch is written, since a quote around it may come from another line or file. */
export function locateVersion(pieces: readonly Piece[], { start, end }: Span): Location | undefined {
  return locateOffset(pieces, start + Math.max(0, joinPieces(pieces).slice(start, end).search(/\d/)));
}

/** Whether a cut at this offset goes through a number or a version. */
function cutsVersion(text: string, offset: number): boolean {
  return offset > 0 && /^(\d[\d.]|\.\d)/.test(text.slice(offset - 1, offset + 1));
}

/** A piece that is cut inside a version counts as computed, since an edit there would change more than it shows. */
export function slicePieces(pieces: readonly Piece[], from: number, to: number): Piece[] {
  const slice: Piece[] = [];
  let [index, begins] = findPiece(pieces, from);
  for (let piece = pieces[index]; piece && begins < to && from < to; piece = pieces[++index]) {
    const text = textOf(piece);
    const [first, last] = [Math.max(0, from - begins), Math.min(text.length, to - begins)];
    begins += text.length;
    if (piece.text === null || last - first === text.length) slice.push(piece);
    else if (first < last) {
      const start = piece.start === null || cutsVersion(text, first) || cutsVersion(text, last) ? null : piece.start;
      const line = lineIn(piece, first);
      slice.push({
        text: text.slice(first, last),
        file: piece.file,
        line,
        start: start === null ? null : start + first,
      });
    }
  }
  return slice;
}

/** Where a stretch of the text is written. Null unless it stands in one place, character for character. */
export function findWritten(pieces: readonly Piece[], from: number, to: number): Place | null {
  const [only, ...more] = slicePieces(pieces, from, to);
  if (!only || more.length > 0 || only.start === null) return null;
  return { file: only.file, line: only.line, start: only.start, end: only.start + to - from };
}
