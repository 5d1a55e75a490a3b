import type { Nanos } from '../base';
import { longer, max, plus, type Amount } from './amount';

export interface Ordered<T> {
  /** Each item comes after those it waits for; `after` holds their indexes in this list. */
  ordered: { item: T; after: number[] }[];
  /** The items of one cycle, if there is any. Whatever is in or behind a cycle is left out of `ordered`. */
  cycle: T[];
}

/** Sorts by dependency, keeping the written order where it can. Names that match no item are ignored. */
export function orderByDependencies<T extends { name: string }>(items: T[], needs: (item: T) => string[]): Ordered<T> {
  const byName = new Map(items.map((item) => [item.name, item]));
  const indexes = new Map<T, number>();
  const blocked = new Set<T>();
  const result: Ordered<T> = { ordered: [], cycle: [] };
  const visit = (item: T): { item: T; parents: T[]; next: number } => {
    blocked.add(item);
    return { item, parents: [...new Set(needs(item))].flatMap((name) => byName.get(name) ?? []), next: 0 };
  };

  // A chain may be thousands of tasks long, so the stack is our own.
  for (const first of items) {
    const stack = indexes.has(first) || blocked.has(first) ? [] : [visit(first)];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const parent = top.parents[top.next++];
      if (!parent) {
        stack.pop();
        const after = top.parents.flatMap((item) => indexes.get(item) ?? []);
        if (after.length < top.parents.length) continue;
        blocked.delete(top.item);
        indexes.set(top.item, result.ordered.push({ item: top.item, after }) - 1);
      } else if (!blocked.has(parent)) {
        if (!indexes.has(parent)) stack.push(visit(parent));
      } else if (!result.cycle.length) {
        result.cycle = stack.slice(stack.findIndex(({ item }) => item === parent)).map(({ item }) => item);
      }
    }
  }
  return result;
}

export interface Schedule {
  starts: Nanos[];
  ends: Nanos[];
  length: Nanos;
}

/** Starts each part as soon as those before it have ended. */
export function schedule<T extends { after: number[] }>(
  parts: T[],
  lengthOf: (part: T, index: number) => Nanos,
): Schedule {
  const result: Schedule = { starts: [], ends: [], length: 0n };
  parts.forEach((part, index) => {
    const start = part.after.reduce((latest, earlier) => max(latest, result.ends[earlier]!), 0n);
    const end = start + lengthOf(part, index);
    result.starts.push(start);
    result.ends.push(end);
    result.length = max(result.length, end);
  });
  return result;
}

/** The indexes along the path that decides when part `last` ends, or else when the whole schedule does. */
export function longestPath(parts: { after: number[] }[], { starts, ends, length }: Schedule, last?: number): number[] {
  const path: number[] = [];
  let index: number | undefined = last ?? ends.lastIndexOf(length);
  while (index !== undefined && index >= 0) {
    path.push(index);
    const start: Nanos | undefined = starts[index];
    index = parts[index]!.after.find((earlier) => ends[earlier] === start);
  }
  return path.reverse();
}

/** The length of the longest path, where lengths need not be known. */
export function longestAmount<T extends { after: number[] }>(
  parts: T[],
  lengthOf: (part: T, index: number) => Amount,
): Amount {
  const ends: Amount[] = [];
  parts.forEach((part, index) => {
    ends.push(plus(part.after.map((earlier) => ends[earlier]!).reduce(longer, 0n), lengthOf(part, index)));
  });
  return ends.reduce(longer, 0n);
}
