/** `test`, `[` and the comparisons of `[[` and `((`. Undefined means that it may go either way. */
import { UNKNOWN } from './commands';
import { ifReached, integerOf, type Shell, type State } from './state';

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
  const [{ clockReads, junctions }, mark] = [shell.count, shell.unset.length];
  return (truth) => {
    const readsClock = shell.count.clockReads > clockReads;
    if (truth === undefined) {
      if (readsClock) shell.count.openDeadlines++;
      return undefined;
    }
    if (readsClock) shell.count.clockTests++;
    shell.isClockLast = readsClock && shell.count.junctions === junctions;
    // A loop says that it rests on the clock or on an unset variable. What follows a mere branch could not.
    return shell.depth || !(readsClock || shell.unset.length > mark) ? truth : undefined;
  };
}

export const not = (truth: Truth): Truth => (truth === undefined ? undefined : !truth);

const all = (truths: Truth[]): Truth =>
  truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;

export const any = (truths: Truth[]): Truth => not(all(truths.map(not)));

/** Evaluates the operands of `&&` or `||` in turn, each only as surely as those before it let it be. */
export function joinInTurn<T>(
  shell: Shell,
  state: State,
  operator: string,
  operands: readonly T[],
  truthOf: (state: State, operand: T) => Truth,
): Truth {
  const truths: Truth[] = [];
  for (const operand of operands) {
    const isReached = operator === '&&' ? all(truths) : not(any(truths));
    truths.push(ifReached(state, isReached, (own) => truthOf(own, operand)));
  }
  return join(shell, operator, truths);
}

function join(shell: Shell, operator: string, truths: Truth[]): Truth {
  if (truths.filter((truth) => truth !== undefined).length > 1) shell.count.junctions++;
  return (operator === '&&' || operator === '-a' ? all : any)(truths);
}

export function isEqual(shell: Shell, left: string, right: string): Truth {
  // In `case` and `[[`, the right side is a pattern.
  if ((left + right).includes(UNKNOWN) || /[*?[]/.test(right)) return undefined;
  const asNumbers = compare(shell, integerOf(left), 'eq', integerOf(right));
  // A counter inside a text has no margin that says when it will match.
  if (asNumbers === undefined && /\d/.test(left) && /\d/.test(right)) shell.count.unevenSteps++;
  return asNumbers ?? left === right;
}

/** `numberOf` reads an operand of `-lt` and the like. */
export function test(shell: Shell, words: string[], numberOf: (text: string) => number = integerOf): Truth {
  for (const joint of ['-o', '-a']) {
    const at = words.indexOf(joint, 1);
    if (at > 0)
      return join(
        shell,
        joint,
        [words.slice(0, at), words.slice(at + 1)].map((side) => test(shell, side)),
      );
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
