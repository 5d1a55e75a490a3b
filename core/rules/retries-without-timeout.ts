import { isKnown, roomPerAttempt, seriesOf, tightest, timeLeft } from '../budget';
import { code, finding, stateLimit, time, type Finding, type Fix } from '../model';
import { shorten } from './remedies';
import type { Subject } from './subject';

export function retriesWithoutTimeout({ plan, placements, explained }: Subject): Finding[] {
  return placements.flatMap(({ node, clocks }) => {
    const { work, attemptCeiling } = node;
    const { retry, limit } = work;
    const clock = tightest(clocks);
    if (
      !retry?.afterTimeout ||
      !clock ||
      !work.isPod ||
      node.isTimed ||
      explained.has(work) ||
      limit?.amount === 'unknown'
    )
      return [];
    if (retry.count === 'unknown' || (isKnown(attemptCeiling) && attemptCeiling < timeLeft(clock))) return [];

    const fixes = (): Fix[] => {
      const series = seriesOf(retry, 0n);
      if (!series) return [];
      return shorten(plan, limit, roomPerAttempt(series, timeLeft(clock)), node.floor);
    };
    const gets = isKnown(attemptCeiling) ? `, so each attempt gets ${time(attemptCeiling)} (${limit?.detail})` : '';
    const message = `${code(work.name)} has retries but no timeout${gets}, and ${stateLimit(clock.limit)}: one hung attempt uses all of it, and no retry follows.`;
    return finding('retries-without-timeout', retry.span, message, {
      work,
      limit: clock.limit,
      excess: -timeLeft(clock),
      fixes,
    });
  });
}
