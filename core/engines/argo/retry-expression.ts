/** A retry needs both its policy and its expression. This finds what the expression asks for and the policy rules out. */

interface Failure {
  status: string;
  exitCode: number;
}

/** Undefined where it depends on anything but the status and the exit code. */
type Test = (failure: Failure) => boolean | undefined;

const TOKEN = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|&&|\|\||[=!<>]=|[\w.]+|\S/g;
const COMPARISON =
  /^(?:lastRetry\.(status|exitCode)|(?:asInt|int) \( lastRetry\.exitCode \)) (==|!=|[<>]=?|(?:not )?in) (.*)$/;
const LONGEST = 500;

/** Splits at the operators that no bracket encloses. */
function split(tokens: string[], ...operators: string[]): string[][] {
  const pieces: string[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += Number('([{'.includes(token)) - Number(')]}'.includes(token));
    if (!depth && operators.includes(token)) pieces.push([]);
    else pieces.at(-1)!.push(token);
  }
  return pieces;
}

/** What stands between the parentheses, if one pair encloses it all. */
const unwrap = (tokens: string[]): string[] | undefined =>
  tokens[0] === '(' && tokens.at(-1) === ')' && split(tokens, ')').length === 2 ? tokens.slice(1, -1) : undefined;

/** The ways in which it can be true. */
function alternativesOf(tokens: string[]): string[][] {
  const [inner, pieces] = [unwrap(tokens), split(tokens, '||', 'or')];
  if (split(tokens, '?', '|', ';').length > 1) return [tokens];
  return inner ? alternativesOf(inner) : pieces.length > 1 ? pieces.flatMap(alternativesOf) : pieces;
}

/** An expression with more ways than this is taken as it is written. */
const MOST_WAYS = 64;

/** The same, with the alternatives inside an `&&` multiplied out, and a way for each value in a list. */
function waysOf(tokens: string[]): string[][] {
  return alternativesOf(tokens).flatMap((way) => {
    const factors = split(way, '&&', 'and');
    if (split(way, '?', '|', ';').length > 1) return [way];
    if (factors.length === 1) return eachListed(way);
    const choices = factors.map(waysOf);
    if (choices.reduce((count, { length }) => count * length, 1) > MOST_WAYS) return [way];
    return choices
      .map((ways) => ways.map((one) => ['(', ...one, ')']))
      .reduce((so, next) => so.flatMap((left) => next.map((right) => [...left, '&&', ...right])));
  });
}

function eachListed(tokens: string[]): string[][] {
  const [subject = [], list = []] = split(tokens, 'in');
  const isList = COMPARISON.exec(tokens.join(' '))?.[2] === 'in' && list[0] === '[' && list.at(-1) === ']';
  return isList ? split(list.slice(1, -1), ',').map((value) => [...subject, '==', ...value]) : [tokens];
}

/** `decisive` is the value that one operand is enough for. */
function combine(operands: string[][], decisive: boolean): Test {
  const tests = operands.map(testOf);
  return (failure) => {
    const values = tests.map((test) => test(failure));
    return values.includes(decisive) ? decisive : values.includes(undefined) ? undefined : !decisive;
  };
}

function testOf(tokens: string[]): Test {
  const [any, all] = [alternativesOf(tokens), split(tokens, '&&', 'and')];
  if (split(tokens, '?', '|', ';').length > 1) return () => undefined;
  if (any.length > 1 || unwrap(tokens)) return combine(any, true);
  if (all.length > 1) return combine(all, false);
  if (!['!', 'not'].includes(tokens[0] ?? '') || !unwrap(tokens.slice(1))) return comparisonOf(tokens);
  const negated = testOf(tokens.slice(1));
  return (failure) => (negated(failure) === undefined ? undefined : !negated(failure));
}

function comparisonOf(tokens: string[]): Test {
  const isReversed = tokens.length === 3 && /^[=!]=$/.test(tokens[1]!) && tokens[2]!.startsWith('lastRetry.');
  const [, text, operator = '', right = ''] =
    COMPARISON.exec((isReversed ? tokens.toReversed() : tokens).join(' ')) ?? [];
  const words = (operator.endsWith('in') ? (/^\[ (.*) \]$/.exec(right)?.[1]?.split(' , ') ?? ['']) : [right]).map(
    (word) => (text ? /^["']([\w-]*)["']$/ : /^((?:- )?\d+)$/).exec(word)?.[1]?.replace(' ', ''),
  );
  if (words.includes(undefined) || (text && /[<>]/.test(operator))) return () => undefined;
  return ({ status, exitCode }) => {
    const order = Math.sign(exitCode - Number(words[0]));
    if (/[<>]/.test(operator)) return order ? order > 0 === operator.startsWith('>') : operator.endsWith('=');
    return words.includes(text === 'status' ? status : String(exitCode)) === (operator === '==' || operator === 'in');
  };
}

/** A main container that exits by itself has Failed. The executor's own codes and those of signals can come with Error. */
const mayBeError = (exitCode: number): boolean => exitCode <= 0 || exitCode === 64 || exitCode === 65 || exitCode > 128;

function failuresOf(status: string, hasOneMain: boolean): Failure[] {
  return Array.from({ length: 257 }, (_, index) => ({ status, exitCode: index - 1 })).filter(
    ({ exitCode }) => status !== 'Error' || !hasOneMain || mayBeError(exitCode),
  );
}

export interface Exclusion {
  /** The status that the expression asks for, and that the policy does not retry. */
  status: string;
  /** No failure passes both. Otherwise only one of the expression's alternatives is lost. */
  isTotal: boolean;
}

export function exclusionOf(policy: string, expression: string, hasOneMain: boolean): Exclusion | undefined {
  if ((policy !== 'OnError' && policy !== 'OnFailure') || expression.length > LONGEST) return undefined;
  const [retried, status] = policy === 'OnError' ? ['Error', 'Failed'] : ['Failed', 'Error'];
  const tests = waysOf(expression.match(TOKEN) ?? []).map(testOf);
  const canHold = (test: Test, wanted: string): boolean =>
    failuresOf(wanted, hasOneMain).some((failure) => test(failure) !== false);
  const lost = tests.filter((test) => !canHold(test, retried));
  return lost.some((test) => canHold(test, status)) ? { status, isTotal: lost.length === tests.length } : undefined;
}
