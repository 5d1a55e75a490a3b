/** The rules that follow from the derivation alone, whichever engine it came from. */
import { placeAll, type Derived } from '../budget';
import type { Finding, Plan } from '../model';
import { cannotFinish } from './cannot-finish';
import { cronOverlap } from './cron-overlap';
import { defaultTimeoutApplies } from './default-timeout-applies';
import { invalidResources } from './invalid-resources';
import { RULES, type RuleId } from './list';
import { memoryOverrun } from './memory-overrun';
import { nestedRetries } from './nested-retries';
import { noRoomForRetry } from './no-room-for-retry';
import { pathOverrun } from './path-overrun';
import { retriesOverrun } from './retries-overrun';
import { retriesWithoutTimeout } from './retries-without-timeout';
import type { Subject } from './subject';
import { tightMemory } from './tight-memory';
import { tightTimeout } from './tight-timeout';
import { unboundedRetries } from './unbounded-retries';
import { unreachableTimeout } from './unreachable-timeout';

/** The other rules of the list are found by an engine, as it reads or plans. */
const CHECKS: Partial<Record<string, (subject: Subject) => Finding[]>> = {
  'cannot-finish': cannotFinish,
  'unreachable-timeout': unreachableTimeout,
  'retries-overrun': retriesOverrun,
  'path-overrun': pathOverrun,
  'cron-overlap': cronOverlap,
  'default-timeout-applies': defaultTimeoutApplies,
  'retries-without-timeout': retriesWithoutTimeout,
  'unbounded-retries': unboundedRetries,
  'nested-retries': nestedRetries,
  'invalid-resources': invalidResources,
  'memory-overrun': memoryOverrun,
  'tight-timeout': tightTimeout,
  'no-room-for-retry': noRoomForRetry,
  'tight-memory': tightMemory,
} satisfies Partial<Record<RuleId, unknown>>;

export function judge(plan: Plan, root: Derived): Finding[] {
  const subject: Subject = { plan, root, placements: placeAll(root), explained: new Set() };
  return [...Object.keys(RULES).flatMap((id) => CHECKS[id]?.(subject) ?? []), ...(plan.review?.(root) ?? [])];
}
