/** `test`, `[` and the comparisons of `[[` and `((`. Undefined means that it may go either way. */
import { UNKNOWN } from './commands';
import { integerOf, type Shell } from './state';

export type Truth = boolean | undefined;

const ORDERS: Record<string, (margin: number) => boolean> = {
  lt: (margin) => margin < 0,
  le: (margin) => margin <= 0,
  gt: (margin) => margin > 0,
  ge: (margin) => margin >= 0,
  eq: (margin) => margin === 0,
  ne: (margin) => margin !== 0,
};

export function compare(shell: Shell, left: number, order: string, right: number): Truth {
  if (Number.isNaN(left - right)) return undefined;
  if (shell.depth) shell.margins.push(left - right);
  return ORDERS[order]!(left - right);
}

/** Call it before the words of a test are expanded, and give its outcome to what it returns. */
export function beginTest(shell: Shell): (truth: Truth) => Truth {
  const [{ clockReads }, mark] = [shell.count, shell.unset.length];
  return (truth) => {
    if (truth === undefined) return undefined;
    shell.isClockLast = shell.count.clockReads > clockReads;
    if (shell.isClockLast) shell.count.clockTests++;
    // A loop says that it rests on the clock or on an unset variable. What follows a mere branch could not.
    return shell.depth || !(shell.isClockLast || shell.unset.length > mark) ? truth : undefined;
  };
}

export const not = (truth: Truth): Truth => (truth === undefined ? undefined : !truth);

export const all = (truths: Truth[]): Truth =>
  truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;

export const any = (truths: Truth[]): Truth => not(all(truths.map(not)));

export function isEqual(shell: Shell, left: string, right: string): Truth {
  // In `case` and `[[`, the right side is a pattern.
  if ((left + right).includes(UNKNOWN) || /[*?[]/.test(right)) return undefined;
  return compare(shell, integerOf(left), 'eq', integerOf(right)) ?? left === right;
}

/** `numberOf` reads an operand of `-lt` and the like. */
export function test(shell: Shell, words: string[], numberOf: (text: string) => number = integerOf): Truth {
  for (const [joint, join] of [['-o', any] as const, ['-a', all] as const]) {
    const at = words.indexOf(joint, 1);
    if (at > 0) return join([words.slice(0, at), words.slice(at + 1)].map((side) => test(shell, side)));
  }
  const [left = '', operator = '', right = ''] = words;
  if (left === '!') return not(test(shell, words.slice(1)));
  if (words.length === 2 && /^-[nz]$/.test(left))
    return operator.includes(UNKNOWN) ? undefined : (operator === '') === (left === '-z');
  if (words.length !== 3) return undefined;
  if (/^-(l[te]|g[te]|eq|ne)$/.test(operator))
    return compare(shell, numberOf(left), operator.slice(1), numberOf(right));
  if (operator === '!=') return not(isEqual(shell, left, right));
  return /^==?$/.test(operator) ? isEqual(shell, left, right) : undefined;
}
