/** The rules that follow from the derivation alone, whichever engine it came from. */
import { placeAll, type Derived } from '../budget';
import type { Finding, Plan } from '../model';
import { cannotFinish } from './cannot-finish';
import { nestedRetries } from './nested-retries';
import { noRoomForRetry } from './no-room-for-retry';
import { pathOverrun } from './path-overrun';
import { retriesOverrun } from './retries-overrun';
import { retriesWithoutTimeout } from './retries-without-timeout';
import type { Subject } from './subject';
import { tightTimeout } from './tight-timeout';
import { unboundedRetries } from './unbounded-retries';
import { unreachableTimeout } from './unreachable-timeout';

const IN_ORDER = [
  cannotFinish,
  unreachableTimeout,
  retriesOverrun,
  pathOverrun,
  retriesWithoutTimeout,
  unboundedRetries,
  nestedRetries,
  tightTimeout,
  noRoomForRetry,
];

export function judge(plan: Plan, root: Derived): Finding[] {
  const subject: Subject = { plan, root, placements: placeAll(root), explained: new Set() };
  return [...IN_ORDER.flatMap((rule) => rule(subject)), ...(plan.review?.(root) ?? [])];
}
