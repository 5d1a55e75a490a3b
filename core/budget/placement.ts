/** Where each piece of work stands in its run: under which limits, and how much of each is gone when it starts. */
import type { Nanos } from '../base';
import { compare } from './amount';
import type { Derived, DerivedPart } from './derive';
import { isKnownLimit, isOptional, outlastsLimits, type KnownLimit } from './work';

export interface Clock {
  limit: KnownLimit;
  holder: Derived;
  /** The time that has provably passed on this clock. */
  spent: Nanos;
  /** Other work has to run first, so some time has passed even if `spent` is zero. */
  preceded: boolean;
}

export interface Placement {
  node: Derived;
  /** The limits around it, outermost first. Its own is not among them. */
  clocks: Clock[];
  /** It, or something around it, may be skipped or fail in a run that succeeds. */
  optional: boolean;
  parent?: Placement;
  /** The name of this use, when the work has another. */
  name?: string;
}

/** It and everything around it, innermost first. */
export function lineage(placement: Placement | undefined): Placement[] {
  const all: Placement[] = [];
  for (let next = placement; next; next = next.parent) all.push(next);
  return all;
}

export const timeLeft = ({ limit, spent }: Clock): Nanos => limit.amount - spent;

/** The clock that runs out first. Of equals, one that rests on no assumption, and then the outer one. */
export function tightest(clocks: Clock[]): Clock | undefined {
  const isAssumed = (clock: Clock): number => Number(clock.limit.assumption !== undefined);
  return clocks.toSorted((a, b) => compare(timeLeft(a), timeLeft(b)) || isAssumed(a) - isAssumed(b))[0];
}

/** The clocks that run on the inside of some work: those around it and its own. */
export function clocksInside({ node, clocks }: Placement): Clock[] {
  const { limit } = node.work;
  return isKnownLimit(limit) ? [...clocks, { limit, holder: node, spent: 0n, preceded: false }] : clocks;
}

/** The placement of each part of `parent`. */
export function placeParts(parent: Placement): Placement[] {
  const { parts, earliest } = parent.node;
  const inside = clocksInside(parent);
  const preceded: boolean[] = [];
  return parts.map((part, index) => {
    preceded.push(part.after.some((earlier) => preceded[earlier] || alwaysRuns(parts[earlier]!)));
    const advance = (clock: Clock): Clock => ({
      limit: clock.limit,
      holder: clock.holder,
      spent: clock.spent + earliest.starts[index]!,
      preceded: clock.preceded || preceded[index]!,
    });
    return {
      node: part.node,
      clocks: outlastsLimits(part) ? [] : inside.map(advance),
      optional: parent.optional || isOptional(part),
      parent,
      name: part.name,
    };
  });
}

const alwaysRuns = ({ guarded, copies, work }: DerivedPart): boolean =>
  !guarded && copies !== 0 && copies !== 'unknown' && (work.role !== 'phase' || work.parts.length > 0);

/**
 * Every placement, parents first. Work that is used many times under the same limits is placed once, at its earliest:
 * what does not fit there fits nowhere, and a graph of calls that doubles at each level stays linear.
 */
export function placeAll(root: Derived): Placement[] {
  const found = new Map<Derived, Placement[]>([[root, [{ node: root, clocks: [], optional: false }]]]);
  return parentsFirst(root).flatMap((node) => {
    const placements = found.get(node) ?? [];
    for (const placement of placements.flatMap(placeParts)) {
      const known = found.get(placement.node) ?? [];
      const twin = known.findIndex((other) => isAlike(other, placement));
      if (twin < 0) known.push(placement);
      else if (isEarlier(placement, known[twin]!)) known[twin] = placement;
      found.set(placement.node, known);
    }
    return placements;
  });
}

const isAlike = (a: Placement, b: Placement): boolean =>
  a.optional === b.optional &&
  a.clocks.length === b.clocks.length &&
  a.clocks.every(({ limit }, index) => limit === b.clocks[index]!.limit);

function isEarlier({ clocks: [a] }: Placement, { clocks: [b] }: Placement): boolean {
  return (
    a !== undefined && b !== undefined && (a.spent < b.spent || (a.spent === b.spent && !a.preceded && b.preceded))
  );
}

function parentsFirst(root: Derived): Derived[] {
  const seen = new Set<Derived>();
  const childrenFirst: Derived[] = [];
  const visit = (node: Derived): void => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const part of node.parts.toReversed()) visit(part.node);
    childrenFirst.push(node);
  };
  visit(root);
  return childrenFirst.reverse();
}
