import { clocksInside, hasBudget, isKnownLimit, longestPath, waitBefore, withMargin, type Derived } from '../budget';
import { code, finding, stateLimit, time, type Finding } from '../model';
import { raiseClocks } from './remedies';
import type { Subject } from './subject';

export function noRoomForRetry({ plan, placements }: Subject): Finding[] {
  return placements.flatMap((holder) => {
    const { asObserved } = holder.node;
    const { limit } = holder.node.work;
    if (!isKnownLimit(limit) || !hasBudget(holder.node.work)) return [];

    return [...onLongestPath(holder.node, new Set())].flatMap(({ work, observed }) => {
      const { retry } = work;
      if (!retry || retry.count === 'unknown' || observed?.usual === undefined) return [];
      const wait = waitBefore(retry.backoff, 1);
      const need = asObserved.length + wait + observed.usual;
      if (need <= limit.amount) return [];
      const sum = `${time(asObserved.length)} + ${wait ? `${time(wait)} of backoff + ` : ''}${time(observed.usual)} = ${time(need)}`;
      const message = `At observed times, the longest path with one retry of ${code(work.name)} takes ${sum}, but ${stateLimit(limit)}: after a late failure, a retry cannot fit.`;
      return finding('no-room-for-retry', retry.span, message, {
        work,
        limit,
        excess: need - limit.amount,
        fixes: () => raiseClocks(plan, clocksInside(holder), withMargin(need)),
      });
    });
  });
}

function onLongestPath({ parts, asObserved }: Derived, found: Set<Derived>): Set<Derived> {
  for (const index of longestPath(parts, asObserved)) {
    const { node, exempt } = parts[index]!;
    if (!exempt && !found.has(node)) onLongestPath(node, found.add(node));
  }
  return found;
}
