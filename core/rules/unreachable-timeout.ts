import { isKnownLimit, lineage, tightest, timeLeft } from '../budget';
import type { Clock, KnownLimit, Limit, Placement } from '../budget';
import { capitalise, finding, stateLimit, time, type Finding } from '../model';
import { raiseClocks, shorten } from './remedies';
import type { Subject } from './subject';

export function unreachableTimeout({ plan, placements, explained }: Subject): Finding[] {
  const reported = new Set<Limit>();
  return placements.flatMap((placement) => {
    const { work, floor } = placement.node;
    const { limit } = work;
    if (!isKnownLimit(limit) || limit.origin !== 'written' || !limit.span) return [];
    // A phase may have the whole of its run's budget.
    if (work.role === 'phase' && placement.clocks.every((clock) => clock.limit.amount >= limit.amount)) return [];

    // Inside a timeout that is itself out of reach, the limits further out have been reported once already.
    const nearest = Math.max(
      0,
      placement.clocks.findLastIndex((clock) => reported.has(clock.limit)),
    );
    const clock = tightest(placement.clocks.slice(nearest).filter((outer) => comesFirst(outer, limit)));
    if (!clock) return [];
    reported.add(limit);
    const inside = lineage(placement).slice(
      0,
      lineage(placement).findIndex(({ node }) => node === clock.holder),
    );
    for (const { node } of inside) explained.add(node.work);

    const most = timeLeft(tightest(placement.clocks) ?? clock);
    return finding('unreachable-timeout', limit.span, message(inside, limit, clock), {
      work,
      limit: clock.limit,
      excess: limit.amount - timeLeft(clock),
      fixes: () => [
        ...raiseClocks(plan, placement.clocks, limit.amount),
        ...shorten(plan, limit, clock.preceded ? (most * 9n) / 10n : most, floor),
      ],
    });
  });
}

function comesFirst(clock: Clock, { amount }: KnownLimit): boolean {
  if (amount > clock.limit.amount) return true;
  // Where the floors alone pass the limit, `cannot-finish` gives the cause.
  return (
    timeLeft(clock) > 0n &&
    clock.holder.floor <= clock.limit.amount &&
    (amount > timeLeft(clock) || (amount === timeLeft(clock) && clock.preceded))
  );
}

function message(inside: Placement[], limit: KnownLimit, clock: Clock): string {
  const start =
    limit.amount > clock.limit.amount
      ? ''
      : clock.spent
        ? ` and at least ${time(clock.spent)} of that is gone when it starts`
        : ' and other work runs first';
  const retries = inside.some(({ node }) => node.work.retry && node.work.retry.count !== 'unknown')
    ? ', and no retry follows'
    : '';
  return `${capitalise(stateLimit(limit))}, but ${stateLimit(clock.limit)}${start}: the outer limit always ends it first${retries}.`;
}
