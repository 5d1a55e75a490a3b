/** The values of words and of arithmetic. What is not known is `UNKNOWN` in a text, and NaN as a number. */
import type * as sh from 'unbash';
import { programOf, UNKNOWN, type Word } from './commands';
import { compare, joinInTurn, not, type Truth } from './conditions';
import { assign, createShell, ifReached, integerOf, readClock, textOf, valueOf, type Shell, type State } from './state';

/** Stands between the elements of an array, and where the shell splits a word. */
export const GAP = '\0';

export const expand = (shell: Shell, state: State, word: Pick<sh.Word, 'parts' | 'value'>): string =>
  word.parts ? expandParts(shell, state, word.parts, true).replaceAll(GAP, ' ') : word.value;

/** The words that a command gets. Those of `"$@"` keep the places where they were written. */
export function fieldsOf(shell: Shell, state: State, word: sh.Word): Word[] {
  const { parts, value, pos, end } = word;
  if (!parts) return [{ text: value, pos, end }];
  if (state.args && /^"?\$\{?@\}?"?$/.test(word.text)) return state.args;
  const texts = expandParts(shell, state, parts, false).split(GAP);
  const keepsEmpty = texts.length === 1 && /^["']/.test(word.text) && !word.text.includes('[@]');
  return texts
    .filter((text) => text || keepsEmpty)
    .map((text) => ({ text, pos, end, isFilled: word.text.includes('$') }));
}

function expandParts(shell: Shell, state: State, parts: readonly sh.WordPart[], isQuoted: boolean): string {
  const split = (text: string): string =>
    isQuoted || !/\s/.test(text) ? text : state.variables.has('IFS') ? UNKNOWN : text.replace(/\s+/g, GAP);
  const expandPart = (part: sh.WordPart): string => {
    switch (part.type) {
      case 'Literal':
      case 'SingleQuoted':
      case 'AnsiCQuoted':
        return part.value;
      case 'DoubleQuoted':
        return expandParts(shell, state, part.parts, true);
      case 'SimpleExpansion':
        return split(valueOf(shell, state, part.text.slice(1))?.split(GAP)[0] ?? UNKNOWN);
      case 'ParameterExpansion':
        return split(expandParameter(shell, state, part));
      case 'ArithmeticExpansion':
        return textOf(calculate(shell, state, part.expression));
      case 'CommandExpansion':
        return split(outputOf(shell, state, part.script));
      default:
        return UNKNOWN;
    }
  };
  return parts.map(expandPart).join('');
}

function expandParameter(shell: Shell, state: State, part: sh.ParameterExpansionPart): string {
  const { parameter, prefix, index, operation } = part;
  const value = valueOf(shell, state, parameter);
  if (prefix || (index && (index.text !== '@' || operation))) return UNKNOWN;
  if (!operation) return (index ? value : value?.split(GAP)[0]) ?? UNKNOWN;
  if (operation.type === 'Remove' && operation.operator[0] === '%' && /^[a-z]$/.test(operation.operand.text))
    return value?.endsWith(operation.operand.text) ? value.slice(0, -1) : (value ?? UNKNOWN);
  if (operation.type !== 'Default' || operation.operator.endsWith('+')) return UNKNOWN;

  const { operator, operand } = operation;
  if (value || (value === '' && operator[0] !== ':')) return value;
  // `${A:-}` is how a script asks for what may come from outside.
  if (operator.endsWith('?') || (value === undefined && !operand.text)) return UNKNOWN;
  const fallback = (): string => {
    if (value === undefined && !/^\d/.test(parameter)) shell.unset.push(parameter);
    return expand(shell, state, operand);
  };
  return operator.endsWith('=') ? assign(shell, state, parameter, fallback) : fallback();
}

/** The one command of a substitution, if it is one of these programs. */
export function onlyCommand(script: sh.ParsedScript | undefined, programs: string[]): sh.Command | undefined {
  const command = script?.commands.length === 1 && !script.errors ? script.commands[0]!.command : undefined;
  return command?.type === 'Command' && !command.redirects.length && programs.includes(programOf(command.name?.value))
    ? command
    : undefined;
}

export const textsOf = (shell: Shell, state: State, { args }: sh.Command): string[] =>
  args.flatMap((word) => (word.type === 'Word' ? fieldsOf(shell, state, word).map(({ text }) => text) : UNKNOWN));

const DATE = /^(?:(?:-u?d |--date[= ])(?:now )?\+? ?(\d+) ?(sec|min|hour)(?:ond|ute)?s? )?$/;
const SECONDS_IN: Record<string, number> = { sec: 1, min: 60, hour: 3600 };

function outputOf(shell: Shell, state: State, script: sh.ParsedScript | undefined): string {
  const command = onlyCommand(script, ['date', 'expr']);
  if (!command) {
    // Escaped backticks have positions of their own.
    if (script && !script.errors && script.source === undefined) runApart(shell, state, script.commands);
    // These are packages, and so no flags.
    return script && /^\s*go list /.test(shell.text.slice(script.pos, script.end)) ? `./${UNKNOWN}` : UNKNOWN;
  }
  const words = textsOf(shell, state, command);
  if (programOf(command.name?.value) === 'expr') {
    const [left, operator = '', right] = words;
    return words.length === 3 ? textOf(operate(shell, integerOf(left), operator, integerOf(right))) : UNKNOWN;
  }
  const options = words.filter((word) => word !== '+%s' && word !== '-u').map((word) => `${word} `);
  const [match, count = 0, unit = 'sec'] = DATE.exec(options.join('')) ?? [];
  if (match === undefined || !words.includes('+%s')) return UNKNOWN;
  return textOf(Number(readClock(shell, state)) + Number(count) * SECONDS_IN[unit]!);
}

/** In a subshell, of which only the time and the status come back. */
export function runApart(shell: Shell, state: State, nodes: Parameters<Shell['run']>[0]): void {
  const ends = shell.run(nodes, { ...state });
  if (!ends.length) return;
  state.clock = Math.min(...ends.map(({ clock }) => clock));
  state.allowed = Math.max(...ends.map(({ allowed }) => allowed));
  state.status = undefined;
}

const ORDERS: Record<string, string> = { '<': 'lt', '<=': 'le', '>': 'gt', '>=': 'ge', '==': 'eq', '!=': 'ne' };

const numberOf = (truth: Truth): number => (truth === undefined ? NaN : Number(truth));

export const truthOf = (shell: Shell, value: number): Truth => compare(shell, value, 'ne', 0);

function operate(shell: Shell, left: number, operator: string, right: number): number {
  if (ORDERS[operator]) return numberOf(compare(shell, left, ORDERS[operator], right));
  if (operator === ',') return right;
  if ((operator === '/' || operator === '%') && !Number.isNaN(left + right)) shell.count.unevenSteps++;
  const value = {
    '+': left + right,
    '-': left - right,
    '*': left * right,
    '/': Math.trunc(left / right),
    '%': left % right,
    '**': left ** right,
    '<<': left * 2 ** right,
  }[operator];
  return Number.isSafeInteger(value) && !Number.isNaN(left) ? value! : NaN;
}

/** A name or a number in arithmetic. A counter that the script never starts begins at zero. */
export function operandOf(shell: Shell, state: State, text: string): number {
  const [, name] = /^\$\{?(\w+)\}?$/.exec(text) ?? /^([a-z_]\w*)$/i.exec(text) ?? [];
  if (!name) return integerOf(text);
  const value = valueOf(shell, state, name);
  const isCounter = (): boolean =>
    new RegExp(`\\b${name} ?(\\+\\+|\\+=|=\\$\\(\\( ?\\$?${name}\\b)|\\+\\+${name}\\b`).test(shell.text);
  return value === undefined && isCounter() ? 0 : integerOf(value);
}

export function calculate(shell: Shell, state: State, node: sh.ArithmeticExpression | undefined): number {
  const of = (inner: sh.ArithmeticExpression): number => calculate(shell, state, inner);
  const set = (target: sh.ArithmeticExpression, compute: () => number): number => {
    const name = target.type === 'ArithmeticWord' ? /^\$?(\w+)/.exec(target.value)?.[1] : undefined;
    return name ? integerOf(assign(shell, state, name, () => textOf(compute()))) : NaN;
  };
  switch (node?.type) {
    case 'ArithmeticWord':
      return operandOf(shell, state, /^\$?\w+$/.test(node.value) ? node.value : expand(shell, state, node));
    case 'ArithmeticCommandExpansion':
      return integerOf(outputOf(shell, state, node.script));
    case 'ArithmeticGroup':
      return of(node.expression);
    case 'ArithmeticTernary': {
      const truth = truthOf(shell, of(node.test));
      if (truth !== undefined) return of(truth ? node.consequent : node.alternate);
      for (const side of [node.consequent, node.alternate])
        ifReached(state, undefined, (own) => calculate(shell, own, side));
      return NaN;
    }
    case 'ArithmeticUnary': {
      const { operator, operand, prefix } = node;
      const step = { '++': 1, '--': -1 }[operator];
      if (step) return set(operand, () => of(operand) + step) - (prefix ? 0 : step);
      const value = of(operand);
      return operator === '!' ? numberOf(not(truthOf(shell, value))) : operate(shell, 0, operator, value);
    }
    case 'ArithmeticBinary': {
      const { operator, left, right } = node;
      if (operator === '&&' || operator === '||')
        return numberOf(
          joinInTurn(shell, state, operator, [left, right], (own, side) => truthOf(shell, calculate(shell, own, side))),
        );
      if (operator === '=') return set(left, () => of(right));
      if (operator.endsWith('=') && !ORDERS[operator])
        return set(left, () => operate(shell, of(left), operator.slice(0, -1), of(right)));
      return operate(shell, of(left), operator, of(right));
    }
    default:
      return NaN;
  }
}

/** The value of arithmetic that is the same in any script, such as `10 * 60`. */
export function constantOf(node: sh.ArithmeticExpression | undefined, parse: Shell['parse']): number {
  const env = { values: new Map(), open: true };
  const shell = createShell({ text: '', parse, env, isBash: false, effort: { left: 0 }, run: () => [] });
  const value = calculate(shell, { variables: new Map(), clock: 0, allowed: 0 }, node);
  return shell.count.clockReads ? NaN : value;
}
