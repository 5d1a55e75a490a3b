import { MINUTE, SECOND, type Nanos } from '../base';

/** A length of time. Unknown never becomes zero. */
export type Amount = Nanos | 'unlimited' | 'unknown';

export const isKnown = (amount: Amount | undefined): amount is Nanos => typeof amount === 'bigint';

const unbounded = (a: Amount, b: Amount): Amount => (a === 'unlimited' || b === 'unlimited' ? 'unlimited' : 'unknown');

export const plus = (a: Amount, b: Amount): Amount => (isKnown(a) && isKnown(b) ? a + b : unbounded(a, b));

export const longer = (a: Amount, b: Amount): Amount => (isKnown(a) && isKnown(b) ? max(a, b) : unbounded(a, b));

/** Of two ceilings on the same work. A known one holds whatever the other turns out to be. */
export function tighter(a: Amount, b: Amount): Amount {
  if (isKnown(a)) return isKnown(b) ? min(a, b) : a;
  return isKnown(b) || a === 'unlimited' ? b : a;
}

export function times(amount: Amount, count: number | 'unknown'): Amount {
  if (count === 0 || amount === 0n) return 0n;
  if (count === 'unknown') return unbounded(amount, 'unknown');
  return isKnown(amount) ? amount * BigInt(count) : amount;
}

export const divide = (amount: Amount, count: number): Amount => (isKnown(amount) ? amount / BigInt(count) : amount);

export const max = (a: Nanos, b: Nanos): Nanos => (a > b ? a : b);

export const min = (a: Nanos, b: Nanos): Nanos => (a < b ? a : b);

export const compare = (a: Nanos, b: Nanos): number => (a < b ? -1 : a > b ? 1 : 0);

/** Adds time for what has no floor, such as starting a pod. */
export const withMargin = (length: Nanos): Nanos => length + max(length / 10n, 30n * SECOND);

/** A limit for work that was seen to take this long: half as much again, and at least a minute more. */
export const withRoom = (length: Nanos): Nanos => length + max(length / 2n, MINUTE);
