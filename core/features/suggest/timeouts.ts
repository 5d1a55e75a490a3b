/** The timeouts of tasks and steps, from their past attempts. */
import { roundUp, type Nanos } from '../../base';
import { ENOUGH_SAMPLES, hasBudget, isKnown, max, placeAll, slotKey, withMargin, withRoom } from '../../budget';
import type { Derived, Limit, Observed, Slot, Work } from '../../budget';
import { compact, figure, inNamespace, number, plural, time } from '../../model';
import type { Owned } from '../uses';

export interface Timeout {
  slot: Slot;
  amount: Nanos;
  node: Derived;
  /** Absent if it stays as it is. */
  evidence?: string;
}

/** By `slotKey`. */
export type Timeouts = Map<string, Timeout>;

/** With fewer runs, the 95th percentile is simply the longest so far. */
const ENOUGH_TO_LOWER = 20;

/** The items of a loop are many samples of one day's luck. */
const finishedRuns = (observed?: Observed): number =>
  new Set(observed?.samples.filter(({ isCut }) => !isCut).map(({ run }) => run)).size;

export const isEnoughToLower = (observed?: Observed): boolean => finishedRuns(observed) >= ENOUGH_TO_LOWER;

export const isWritten = (limit?: Limit): boolean => limit?.origin === 'written' && limit.span !== undefined;

export const ownSlot = ({ role, limit }: Work): Slot | undefined =>
  role === 'task' || role === 'step' ? (limit?.ownSlot ?? limit?.slot) : undefined;

/** "6 samples in namespace `ci`, 6 cut off. 95th percentile: at least 8s running, 2s Pending." A whole run's waits are not kept apart. */
export function evidenceOf({ work, observed: seen }: Derived): string {
  const observed = seen!;
  const { samples, apart } = observed;
  const cut = samples.filter(({ isCut }) => isCut).length;
  const parts = compact(
    figure(apart!.running) + (hasBudget(work) ? '' : ' running'),
    apart!.pending > 0n && `${time(apart!.pending)} Pending`,
  );
  return `${plural(samples.length, 'sample')}${inNamespace(observed)}${cut ? `, ${number(cut)} cut off` : ''}. 95th percentile: ${parts.join(', ')}.`;
}

/** `inside` is the time that its own steps and commands are allowed. */
function decide({ work: { role, limit }, observed }: Derived, inside: Nanos): [Nanos, margin: string] | undefined {
  const { usual, apart, figures } = observed ?? {};
  if (!limit || usual === undefined || !apart || !figures) return undefined;
  const [current, running, { pending }] = [limit.amount, apart.running.amount, apart];
  const largestOf = (...reasons: [Nanos, string][]): [Nanos, string] => {
    const [amount, margin] = reasons.reduce((most, next) => (next[0] > most[0] ? next : most));
    return [roundUp(amount), margin];
  };
  const room = withRoom(running) * 2n > running * 3n + 1n ? 'a minute' : 'half as much again';
  const wanted = largestOf(
    [withRoom(running) + pending, `${room} on the running time${pending ? ', plus the time Pending' : ''}`],
    [usual + usual / 4n, 'a quarter on the whole'],
    [inside && withMargin(inside), `10% or 30s on the ${time(inside)} that it allows inside`],
  );

  const enough = max(running + running / 3n + pending, usual + usual / 5n);
  if (isKnown(current) && (current < enough || current < inside)) return wanted;
  // From here on it gets less than it has now.
  const mayLower = isWritten(limit)
    ? current !== 'unknown' && isEnoughToLower(observed)
    : finishedRuns(observed) >= ENOUGH_SAMPLES;
  if (!mayLower || role === 'step' || figures.p95.isLowerBound) return undefined;
  const { amount: longest } = figures.longest;
  const lower = largestOf(wanted, [withMargin(longest), `10% or 30s on the longest, ${time(longest)}`]);
  return isWritten(limit) && isKnown(current) && lower[0] * 10n > current * 9n ? undefined : lower;
}

/** `isOwn` says whether a value may be changed. Where uses share one, the most demanding decides. */
export function timeoutsOf(budgets: Owned[], isOwn: (slot: Slot) => boolean): Timeouts {
  const all: Timeouts = new Map();
  const nodes = budgets.flatMap(({ root }) => placeAll(root).map(({ node }) => node));
  const growthOf = ({ work }: Derived): Nanos => {
    const [slot, now] = [ownSlot(work), work.limit?.amount];
    return slot && isKnown(now) ? (all.get(slotKey(slot))?.amount ?? now) - now : 0n;
  };

  // Steps first, since a task must hold its own.
  for (const node of ['step', 'task'].flatMap((role) => nodes.filter(({ work }) => work.role === role))) {
    const { limit } = node.work;
    const slot = ownSlot(node.work);
    if (!slot || !isOwn(slot)) continue;
    const steps = node.parts.reduce((sum, part) => sum + growthOf(part.node), node.asWritten.length);
    const [decided, margin] = decide(node, max(steps, limit?.atLeast ?? 0n)) ?? [];
    const kept = isWritten(limit) && isKnown(limit?.amount) ? limit.amount : undefined;
    const amount = decided ?? kept;
    if (amount === undefined || amount <= (all.get(slotKey(slot))?.amount ?? 0n)) continue;
    const evidence = amount === kept ? undefined : `${evidenceOf(node)} Margin: ${margin}.`;
    all.set(slotKey(slot), { slot, amount, node, evidence });
  }
  return new Map([...all].filter(([, { evidence }]) => evidence));
}
