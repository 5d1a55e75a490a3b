/** How long each piece of work is drawn. */
import { MINUTE, SECOND, type Nanos } from '../base';
import { hasBudget, isKnown, lengthOfSeries, max, min, schedule, seriesOf, wavesOf } from '../budget';
import type { Derived, Schedule, Series } from '../budget';
import type { Chart } from '../protocol';

export type Basis = Chart['basis'];

export interface Shape {
  /** Its attempts. Where their number is not known, the first. */
  series: Series;
  length: Nanos;
  /** Its parts, within the first attempt. */
  inner: Schedule;
  /** It may go on past its length. */
  isOpen: boolean;
  /** The most pieces of unknown length on one path through it. */
  unknowns: bigint;
}

export const isGroup = ({ work }: Derived): boolean => hasBudget(work) || work.role === 'group';

/** The length of one attempt, and whether that is all of it. */
function attemptOf(node: Derived, basis: Basis): [length: Nanos, isOpen: boolean] {
  if (basis === 'observed') return [node.observedAttempt, node.observed?.usual === undefined && node.work.rest !== 0n];
  if (basis === 'ceilings' && isKnown(node.attemptCeiling)) return [node.attemptCeiling, false];
  return [node.writtenAttempt, !node.isTimed];
}

/**
 * Work of unknown length gets `padding`, so that its order shows. A default that is longer than the whole `budget`
 * only means that the work may use all of it, and is drawn no longer than that.
 */
function shaper(basis: Basis, padding: Nanos, budget: Nanos | undefined): (node: Derived) => Shape {
  const shapes = new Map<Derived, Shape>();
  const shapeOf = (node: Derived): Shape => {
    const known = shapes.get(node);
    if (known) return known;
    const { work, parts } = node;
    const inner = schedule(parts, (part) => shapeOf(part.node).length * BigInt(wavesOf(part)));
    const holdsWork = isGroup(node) && (parts.length > 0 || work.rest === 0n);
    const [own, isOpen] = holdsWork ? [max(inner.length, node.floor), work.rest !== 0n] : attemptOf(node, basis);
    const isImplied = basis === 'ceilings' && !holdsWork && !node.isTimed && budget !== undefined;
    const wanted = (isImplied ? min(own, max(budget, node.floor)) : own) + (isOpen && !holdsWork ? padding : 0n);
    if (basis === 'observed' && !holdsWork)
      return { series: { retries: 0, attempt: wanted }, length: wanted, inner, isOpen, unknowns: BigInt(isOpen) };
    // A phase waits for a child run, whatever its budget.
    const attempt =
      isKnown(work.limit?.amount) && !parts.some((part) => part.work.isOwnRun)
        ? min(wanted, work.limit.amount)
        : wanted;

    const series = seriesOf(basis === 'observed' ? undefined : work.retry, attempt) ?? { retries: 0, attempt };
    const window = work.retry?.window?.amount;
    const all = lengthOfSeries(series);
    const length = isKnown(window) ? min(all, work.retry?.windowCuts ? max(attempt, window) : attempt + window) : all;
    const unknowns = holdsWork
      ? schedule(parts, (part) => shapeOf(part.node).unknowns * BigInt(wavesOf(part))).length
      : BigInt(isOpen);
    const shape = {
      series,
      length,
      inner,
      isOpen: isOpen || typeof work.retry?.count === 'string',
      unknowns: unknowns * BigInt(series.retries + 1),
    };
    shapes.set(node, shape);
    return shape;
  };
  return shapeOf;
}

export interface Layout {
  shapeOf: (node: Derived) => Shape;
  isToScale: boolean;
}

/** Enough to put work after what it waits for, and to push nothing else past a limit. */
const LEAST_PADDING = SECOND / 1000n;
const MOST_HALVINGS = 6n;

/**
 * The padding never causes a cut: one in the picture is always real. Where a budget has room to spare, it takes half of
 * that at most. Where the timeouts fill one, it is the longest that has the same `cutsOf` as next to none.
 */
export function layOut(root: Derived, basis: Basis, cutsOf: (layout: Layout) => string): Layout {
  const holders = [root, ...root.parts.map(({ node }) => node).filter(({ work }) => work.role === 'phase')];
  const budget = isGroup(root) ? holders.map(({ work }) => work.limit?.amount).find(isKnown) : undefined;
  const bare = shaper(basis, 0n, budget);
  const rooms = holders.flatMap((holder) => {
    const limit = holder.work.limit?.amount;
    const { inner, unknowns } = bare(holder);
    return isKnown(limit) && unknowns ? max(0n, limit - inner.length) / (2n * unknowns) : [];
  });
  const { length, unknowns } = bare(root);
  const isToScale = length > 0n || holders.some(({ work }) => isKnown(work.limit?.amount));
  const padded = (padding: Nanos): Layout => ({ shapeOf: shaper(basis, padding, budget), isToScale });

  const spare = rooms.filter((room) => room > 0n);
  const usual = length ? max(length, (budget ?? 0n) / 4n) / max(unknowns, 4n) : (spare[0] ?? MINUTE);
  if (spare.length === rooms.length) return padded(spare.reduce(min, usual));

  const [least, most] = [padded(LEAST_PADDING), spare.reduce(min, usual / 2n)];
  const real = cutsOf(least);
  for (let halvings = 0n; halvings <= MOST_HALVINGS && most >> halvings > LEAST_PADDING; halvings++) {
    const layout = padded(most >> halvings);
    if (cutsOf(layout) === real) return layout;
  }
  return least;
}
