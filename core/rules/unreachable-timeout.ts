import type { Nanos } from '../base';
import { clocksInside, isKnownLimit, lineage, tightest, timeLeft } from '../budget';
import type { Clock, Derived, KnownLimit, Limit, Placement } from '../budget';
import { capitalise, finding, stateLimit, time, type Finding } from '../model';
import { raiseClocks, roomUnder, shorten } from './remedies';
import type { Subject } from './subject';

export const unreachableTimeout = (subject: Subject): Finding[] => [
  ...ofLimits(subject),
  ...subject.placements.flatMap((placement) => ofTold(subject, placement)),
];

function ofLimits({ plan, placements, explained }: Subject): Finding[] {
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
    const isFirm = limit.firm === undefined || comesFirst(clock, { ...limit, amount: limit.firm });
    if (limit.firm !== 0n) for (const { node } of inside) explained.add(node.work);

    const isReachedAtTimes = !placement.clocks.some((outer) => comesFirst(atLongest(outer), limit));
    const first = tightest(placement.clocks) ?? clock;
    const most = roomUnder(placement, first.limit, timeLeft(first));
    return finding('unreachable-timeout', limit.span, message(inside, limit, clock, isFirm), {
      severity: isFirm && !isReachedAtTimes ? 'warning' : 'info',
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

function ofTold({ plan, explained }: Subject, placement: Placement): Finding[] {
  const { node } = placement;
  const { work } = node;
  const clock = work.told?.length ? tightest(clocksInside(placement)) : undefined;
  // Its own timeout is out of reach too, and that is the cause.
  if (!clock || explained.has(work)) return [];
  return work
    .told!.filter(({ amount }) => amount > clock.limit.amount && !holds(node, amount))
    .map((limit) =>
      finding('unreachable-timeout', limit.span!, message([], limit, clock, false), {
        severity: 'info',
        work,
        limit: clock.limit,
        excess: limit.amount - timeLeft(clock),
        fixes: () => raiseClocks(plan, clocksInside(placement), limit.amount),
      }),
    );
}

/** Something inside has this very length, and is judged for itself. */
const holds = ({ parts }: Derived, amount: Nanos): boolean =>
  parts.some(({ node }) => {
    const { limit, wait, told = [] } = node.work;
    return [limit?.amount, wait, ...told.map((one) => one.amount)].includes(amount) || holds(node, amount);
  });

/** A limit that differs from run to run, as in the runs that get the most. */
const atLongest = (clock: Clock): Clock => ({
  ...clock,
  limit: { ...clock.limit, amount: clock.limit.atMost ?? clock.limit.amount },
});

function comesFirst(clock: Clock, { amount }: KnownLimit): boolean {
  if (amount > clock.limit.amount) return true;
  // Where the floors alone pass the limit, `cannot-finish` gives the cause.
  return (
    timeLeft(clock) > 0n &&
    clock.holder.floor <= clock.limit.amount &&
    (amount > timeLeft(clock) || (amount === timeLeft(clock) && clock.preceded))
  );
}

function message(inside: Placement[], limit: KnownLimit, clock: Clock, isFirm: boolean): string {
  const start =
    limit.amount > clock.limit.amount
      ? ''
      : clock.spent
        ? ` and at least ${time(clock.spent)} of that is gone when it starts`
        : ' and other work runs first';
  const retries = inside.some(({ node }) => node.work.retry && node.work.retry.count !== 'unknown')
    ? ', and no retry follows'
    : '';
  const outcome = isFirm ? 'the outer limit always ends it first' : 'a wait of that length would be cut off';
  return `${capitalise(stateLimit(limit))}, but ${stateLimit(clock.limit)}${start}: ${outcome}${retries}.`;
}
