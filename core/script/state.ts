/** What is known at one point on one path through a script. Times are in milliseconds. */
import type * as sh from 'unbash';
import { groupBy } from '../base';
import { UNKNOWN, type Word } from './commands';
import type { Node } from './tree';

export interface Environment {
  /** Undefined for a value that comes from elsewhere, such as a Secret. */
  values: ReadonlyMap<string, string | undefined>;
  /** Others may be set too. */
  open: boolean;
}

export interface State {
  /** Those that the script has set. Paths share the map, so it is replaced and never changed. */
  variables: ReadonlyMap<string, string>;
  /** `source` or `eval` may have set any variable. */
  isLost?: boolean;
  /** RANDOM gives zero, for the least length of a pause with jitter. */
  isLucky?: boolean;
  /** `set -e` may be in force. */
  exitsOnError?: boolean;
  /** `$1` and on. */
  args?: Word[];
  /** The time slept, and the time that commands were allowed by their own timeouts. */
  clock: number;
  allowed: number;
  /** Whether the last command succeeded, if that is known. */
  status?: boolean;
  jump?: { kind: 'break' | 'continue' | 'return' | 'exit'; levels: number; by: Node };
}

/** All that the paths of one script share. */
export interface Shell {
  text: string;
  parse: (text: string) => sh.ParsedScript;
  env: Environment;
  isBash: boolean;
  run: (nodes: readonly Node[], state: State) => State[];
  /** How many loops are around the command that is running. */
  depth: number;
  /** How many of those are past their first round, with no list that says how far they go. */
  repeats: number;
  /** How many tests, such as that of an `if`, are around it. There a failure does not end the script. */
  tests: number;
  /** Variables that can change behind the script's back. */
  volatile: Set<string>;
  /** Variables whose value comes from the clock. */
  timed: Set<string>;
  /** Each use of a `${NAME:-default}` that takes NAME to be unset, and the variables whose value comes from one. */
  unset: string[];
  assumed: Map<string, string>;
  /** Shared with the shells inside it, so that no script is dear to read. */
  effort: { left: number };
  /** Each comparison of two numbers that was made in a loop, as their difference. */
  margins: number[];
  /** How often each has happened. A loop compares them before and after. */
  count: Record<
    | 'clockReads'
    | 'clockTests'
    | 'openDeadlines'
    | 'junctions'
    | 'unevenSteps'
    | 'unknownSleeps'
    | 'choices'
    | 'bashisms',
    number
  >;
  /** The last test whose outcome was known looked at the clock, and at nothing else that is known. */
  isClockLast?: boolean;
}

export const createShell = (given: Pick<Shell, 'text' | 'parse' | 'env' | 'isBash' | 'effort' | 'run'>): Shell => ({
  ...given,
  depth: 0,
  repeats: 0,
  tests: 0,
  volatile: new Set(),
  timed: new Set(),
  margins: [],
  count: {
    clockReads: 0,
    clockTests: 0,
    openDeadlines: 0,
    junctions: 0,
    unevenSteps: 0,
    unknownSleeps: 0,
    choices: 0,
    bashisms: 0,
  },
  unset: [],
  assumed: new Map(),
});

/** Runs commands whose failure only decides what comes next. */
export function asTest(shell: Shell, run: () => State[]): State[] {
  shell.tests++;
  const ends = run();
  shell.tests--;
  return ends;
}

/** Any moment would do, as only differences count. */
const EPOCH = 2e9;

export function readClock(shell: Shell, { clock }: State, from = EPOCH): string {
  shell.count.clockReads++;
  return Number.isNaN(from) ? UNKNOWN : String(from + Math.floor(clock / 1000));
}

/** Undefined for a variable that nothing in the files sets. */
export function valueOf(shell: Shell, state: State, name: string): string | undefined {
  if (/^[1-9]\d*$/.test(name)) return state.args ? state.args[Number(name) - 1]?.text : UNKNOWN;
  if (name === '#' && state.args?.every(({ text }) => !text.includes(UNKNOWN))) return String(state.args.length);
  if (name === 'EPOCHSECONDS') return readClock(shell, state);
  if (name === 'SECONDS') return readClock(shell, state, Number(state.variables.get(name) ?? 0));
  if (name === 'RANDOM') return state.isLucky ? '0' : UNKNOWN;
  if (!/^[a-z_]/i.test(name) || shell.volatile.has(name)) return UNKNOWN;
  if (shell.timed.has(name)) shell.count.clockReads++;
  if (shell.assumed.has(name)) shell.unset.push(shell.assumed.get(name)!);
  const { values, open } = shell.env;
  const own = state.variables.get(name);
  if (own !== undefined || state.isLost) return own ?? UNKNOWN;
  return values.get(name) ?? (open || values.has(name) ? UNKNOWN : undefined);
}

/** A value that doubles at each line would otherwise grow without end. */
const LONGEST = 2000;

export function assign(shell: Shell, state: State, name: string, compute: () => string): string {
  const { clockReads } = shell.count;
  const mark = shell.unset.length;
  const value = compute();
  if (shell.unset.length > mark) shell.assumed.set(name, shell.unset[mark]!);
  shell.effort.left -= state.variables.size / 20;
  if (shell.count.clockReads > clockReads) shell.timed.add(name);
  const kept = name === 'SECONDS' ? textOf(integerOf(value) - Math.floor(state.clock / 1000)) : value;
  if (state.variables.get(name) !== kept)
    state.variables = new Map(state.variables).set(name, kept.length > LONGEST ? UNKNOWN : kept);
  return value;
}

export function forget(state: State): void {
  state.variables = new Map();
  state.isLost = true;
}

/** NaN for anything else. A leading zero means octal in some places, and not in others. */
export const integerOf = (text: string | undefined): number =>
  /^\s*-?(0|[1-9]\d{0,14})\s*$/.test(text ?? '') ? Number(text) : NaN;

export const textOf = (value: number): string => (Number.isSafeInteger(value) ? String(value) : UNKNOWN);

export const hasSameValues = (a: State, b: State): boolean =>
  a.args === b.args &&
  a.isLost === b.isLost &&
  (a.variables === b.variables ||
    (a.variables.size === b.variables.size &&
      [...a.variables].every(([name, text]) => b.variables.get(name) === text)));

/** What holds on both paths. */
export function merge(a: State, b: State): State {
  const names = a.variables === b.variables ? undefined : [...a.variables.keys(), ...b.variables.keys()];
  const common = (name: string): string =>
    a.variables.get(name) === b.variables.get(name) ? a.variables.get(name)! : UNKNOWN;
  return {
    ...a,
    variables: names ? new Map(names.map((name) => [name, common(name)])) : a.variables,
    isLost: a.isLost || b.isLost,
    exitsOnError: a.exitsOnError || b.exitsOnError,
    args: a.args === b.args ? a.args : undefined,
    clock: Math.min(a.clock, b.clock),
    allowed: Math.max(a.allowed, b.allowed),
    status: a.status === b.status ? a.status : undefined,
  };
}

/** For an operand that the shell may skip, as after `&&`: what it assigns holds only as surely as it is reached. */
export function ifReached<T>(state: State, isReached: boolean | undefined, evaluate: (state: State) => T): T {
  if (isReached) return evaluate(state);
  const copy = { ...state };
  const value = evaluate(copy);
  if (isReached === undefined) state.variables = merge(state, copy).variables;
  return value;
}

const MOST_PATHS = 12;

/** Joins paths that go on alike. In a loop a few are kept apart, since a flag that one sets may be what ends it. */
export function settle({ depth }: Shell, states: State[]): State[] {
  if (states.length < 2) return states;
  const groups = groupBy(states, ({ status, jump }) =>
    jump ? `${jump.kind} ${jump.levels} ${status} ${depth && jump.by.pos}` : status,
  );
  return [...groups.values()].flatMap((group) => {
    const distinct = group.filter(
      (state, index) =>
        group.findIndex((other) => other.clock === state.clock && hasSameValues(other, state)) === index,
    );
    return depth && distinct.length <= MOST_PATHS ? distinct : group.reduce(merge);
  });
}

/** The paths on which the last command had this outcome. */
export const where = (states: State[], status: boolean): State[] =>
  states.filter((state) => !state.jump && state.status !== !status).map((state) => ({ ...state, status }));

export const jumped = (states: State[]): State[] => states.filter(({ jump }) => jump);
