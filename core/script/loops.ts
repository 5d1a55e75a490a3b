/** How long a loop sleeps if what it waits for never comes. Its rounds are played out, and skipped once they are alike. */
import type * as sh from 'unbash';
import { UNKNOWN } from './commands';
import { beginTest } from './conditions';
import { calculate, fieldsOf, onlyCommand, textsOf, truthOf } from './expand';
import {
  assign,
  asTest,
  hasSameValues,
  integerOf,
  jumped,
  merge,
  settle,
  textOf,
  where,
  type Shell,
  type State,
} from './state';
import { argumentsOf, type Node } from './tree';

export type Loop = sh.For | sh.Select | sh.ArithmeticFor | sh.While;

/** A loop that ends by itself. Times are in milliseconds. */
export interface Rounds {
  count: number;
  slept: number;
  /** What its commands' own timeouts allow besides. */
  allowed: number;
  /** The length of a round, if all are alike. */
  each?: number;
  /** It ends at a time on the clock. */
  hasDeadline: boolean;
  /** Its sleeps depend on what its programs do. */
  varies: boolean;
  /** A round can end it before its bound does. */
  hasWayOut: boolean;
  /** Short of `exit`, it always sleeps that long. */
  isFixed: boolean;
  /** It also looks at the clock, for a deadline that is not known. */
  hasOpenDeadline: boolean;
  /** It counts with `{1..n}`, under an `sh` that may take that for one word. */
  needsBash: boolean;
}

/** `while read NAME`, with the output of `seq` for its input. */
export interface Feed {
  name: string;
  seq: sh.Command;
}

export function feedOf(loop: Node, source: sh.Command | undefined): Feed | undefined {
  if (loop.type !== 'While' || loop.kind !== 'while' || source?.name?.value !== 'seq') return undefined;
  const [read, more] = loop.clause.commands.map(({ command }) => command);
  const [, name] =
    (read?.type === 'Command' && read.name?.value === 'read' && !more && !read.redirects.length
      ? /^(?:-r )?(\w+)$/.exec(argumentsOf(read).join(' '))
      : undefined) ?? [];
  return name ? { name, seq: source } : undefined;
}

interface Items {
  count: number;
  at: (index: number) => string;
  isRange?: boolean;
  /** The variable that `read` puts each in. */
  readInto?: string;
}

const range = (first: number, step: number, last: number): Items | undefined =>
  step && !Number.isNaN(first + last)
    ? {
        count: Math.max(0, Math.floor((last - first) / step) + 1),
        isRange: true,
        at: (index) => String(first + index * step),
      }
    : undefined;

function sequenceOf(shell: Shell, state: State, seq: sh.Command): Items | undefined {
  const numbers = textsOf(shell, state, seq).flatMap((text) => (text === '-w' ? [] : integerOf(text)));
  if (numbers.length > 3) return undefined;
  return range(numbers.length > 1 ? numbers[0]! : 1, numbers.length > 2 ? numbers[1]! : 1, numbers.at(-1) ?? NaN);
}

function itemsOf(shell: Shell, state: State, words: readonly sh.Word[] | undefined): Items | undefined {
  const only = words?.length === 1 ? words[0] : undefined;
  const [, first, last, step = '1'] = /^\{(\d+)\.\.(\d+)(?:\.\.(\d+))?\}$/.exec(only?.text ?? '') ?? [];
  if (first && last) {
    if (!shell.isBash) shell.count.bashisms++;
    return range(Number(first), Number(step) * (Number(last) < Number(first) ? -1 : 1), Number(last));
  }
  const part = only?.parts?.length === 1 ? only.parts[0] : undefined;
  const seq = part?.type === 'CommandExpansion' && onlyCommand(part.script, ['seq']);
  // The script's own `IFS` may leave the lines as one word.
  if (seq) return (state.variables.get('IFS') ?? '\n').includes('\n') ? sequenceOf(shell, state, seq) : undefined;
  const texts = words?.flatMap((word) => fieldsOf(shell, state, word)).map(({ text }) => text);
  return texts?.every((text) => !text.includes(UNKNOWN) && !/[*?{]/.test(text))
    ? { count: texts.length, at: (index) => texts[index]! }
    : undefined;
}

/** One round from one state. A path that the loop's own condition ends comes back as a `break`. */
function playRound(shell: Shell, loop: Loop, state: State, item: string, readInto?: string): State[] {
  let tested = [{ ...state, status: undefined } as State];
  if (loop.type === 'While' && !readInto) tested = asTest(shell, () => shell.run([loop.clause], tested[0]!));
  else if (loop.type === 'ArithmeticFor')
    tested[0]!.status = !loop.test || beginTest(shell)(truthOf(shell, calculate(shell, tested[0]!, loop.test)));
  else {
    assign(shell, tested[0]!, loop.type === 'While' ? readInto! : loop.name.value, () => item);
    tested[0]!.status = item === UNKNOWN ? undefined : true;
  }
  const goesOn = loop.type !== 'While' || loop.kind === 'while';
  const jump = { kind: 'break', levels: 1, by: loop } as const;
  const ends = [
    ...jumped(tested),
    ...where(tested, !goesOn).map((end) => ({ ...end, jump })),
    ...settle(shell, where(tested, goesOn)).flatMap((start) => shell.run([loop.body], start)),
  ];
  return ends.map((end) => {
    if (end.jump && (end.jump.kind !== 'continue' || end.jump.levels > 1)) return end;
    const next = { ...end, jump: undefined, status: undefined };
    if (loop.type === 'ArithmeticFor') calculate(shell, next, loop.update);
    return next;
  });
}

/** Of paths that differ only in their sleeps, the shortest that sleeps at all. */
function waiting(shell: Shell, states: State[], start: number): State[] {
  const order = ({ clock }: State): number => (clock > start ? clock : Number.MAX_VALUE);
  const sorted = states.toSorted((a, b) => order(a) - order(b));
  const kept = sorted.filter((state, index) => sorted.findIndex((other) => hasSameValues(other, state)) === index);
  if (states.some(({ clock }) => clock !== states[0]!.clock)) shell.count.choices++;
  return settle(shell, kept);
}

/** The paths after a round, and the comparisons on the way there. */
interface Sample {
  states: State[];
  margins: number[];
}

const numbersOf = ({ states, margins }: Sample): number[] => [
  ...margins,
  ...states.flatMap(({ clock, allowed, variables }) => [
    clock,
    allowed,
    ...[...variables.values()].map((text) => integerOf(text) || 0),
  ]),
];

/** How many more rounds go as the last three did: every number moves in even steps, until a comparison turns. */
function roundsAlike(samples: Sample[]): number {
  const [a, b, c] = samples.slice(-3).map(numbersOf);
  if (!a || !b || !c || a.length !== b.length || b.length !== c.length) return 0;
  if (c.some((value, index) => value - b[index]! !== b[index]! - a[index]!)) return 0;
  return samples.at(-1)!.margins.reduce((least, margin, index) => {
    const step = margin - b[index]!;
    if (Math.sign(margin) !== Math.sign(a[index]!)) return 0;
    return margin * step < 0 ? Math.min(least, Math.ceil(-margin / step) - 1) : least;
  }, Infinity);
}

function skipAhead(before: State, now: State, rounds: number): State {
  const ahead = (from: number, to: number): number => to + (to - from) * rounds;
  const variables = [...now.variables].map(([name, text]): [string, string] => {
    const earlier = before.variables.get(name);
    return [name, earlier === text ? text : textOf(ahead(integerOf(earlier), integerOf(text)))];
  });
  const [clock, allowed] = [ahead(before.clock, now.clock), ahead(before.allowed, now.allowed)];
  return { ...now, variables: new Map(variables), clock, allowed };
}

/** Rounds that are not alike are played one by one, up to this many. */
const MOST_ROUNDS = 1000;

const clockOf = (states: State[]): number => Math.min(...states.map(({ clock }) => clock));
const totalOf = (states: State[]): number => Math.min(...states.map(({ clock, allowed }) => clock + allowed));

/** What came of playing a loop for as long as any path stayed in it. */
interface Course {
  count: number;
  /** The paths that are still in it, and those that left in a round after which none was. */
  states: State[];
  last: State[];
  /** The paths that left before that, by the command that they left with. */
  exits: Map<Node, State>;
  lengths: Set<number>;
  /** Time was added to its rounds, to bring them to whole seconds. */
  isPadded: boolean;
}

const leave = ({ exits }: Course, end: State): void =>
  void exits.set(end.jump!.by, merge(exits.get(end.jump!.by) ?? end, end));

function play(shell: Shell, loop: Loop, entry: State, items: Items | undefined, most: number): Course {
  const course: Course = { count: 0, states: [entry], last: [], exits: new Map(), lengths: new Set(), isPadded: false };
  const { repeats, effort } = shell;
  // One loop must not use up the steps that the rest of the script needs.
  const spare = effort.left / 3;
  let samples: Sample[] = [];
  for (
    let played = 0;
    course.states.length && course.count !== items?.count && played < most && effort.left > spare;
    played++
  ) {
    const { states } = course;
    const [mark, { unevenSteps, clockTests }] = [shell.margins.length, shell.count];
    shell.repeats = repeats + Number(played > 0 && !items);
    const ends = states.flatMap((state) =>
      playRound(shell, loop, state, items?.at(course.count) ?? UNKNOWN, items?.readInto),
    );
    const staying = ends.filter(({ jump }) => !jump);
    course.states = waiting(shell, staying, clockOf(states));
    if (!staying.length) {
      course.last = ends;
      break;
    }
    for (const end of jumped(ends)) leave(course, end);
    course.count++;

    const readsClock = shell.count.clockTests > clockTests;
    const slept = clockOf(course.states) - clockOf(states);
    // Time passes even in a loop that does not sleep, and the clock is read in whole seconds.
    const padding = readsClock && !items ? Math.max(1, Math.ceil(slept / 1000)) * 1000 - slept : 0;
    course.states = course.states.map((state) => ({ ...state, clock: state.clock + padding }));
    course.isPadded ||= padding > 0;
    if (totalOf(course.states) > totalOf(states)) course.lengths.add(totalOf(course.states) - totalOf(states));

    const margins = shell.margins.slice(mark);
    const isUneven = shell.count.unevenSteps > unevenSteps || (readsClock && (slept + padding) % 1000 > 0);
    samples = isUneven ? [] : [...samples.slice(-2), { states: course.states, margins }];
    const left = (items?.count ?? Infinity) - course.count;
    const skipped = !items || items.isRange ? Math.min(roundsAlike(samples), left) : 0;
    if (skipped === Infinity || (!items && !margins.length && played > 2)) break;
    if (!skipped) continue;
    course.states = course.states.map((state, index) => skipAhead(samples[1]!.states[index] ?? state, state, skipped));
    course.count += skipped;
    samples = [];
  }
  shell.repeats = repeats;
  return course;
}

/** The path on which it gives up: out of items, or by a way that no earlier round took. */
function givingUp({ states, last, exits }: Course): State | undefined {
  const byClock = (list: State[]): State[] => list.toSorted((a, b) => a.clock - b.clock);
  return byClock(states)[0] ?? byClock(last).find(({ jump }) => !exits.has(jump!.by)) ?? byClock(last).at(-1);
}

/** The paths that leave the loop, and its rounds if it ends by itself. */
export function runLoop(
  shell: Shell,
  loop: Loop,
  entry: State,
  mayWait: boolean,
  feed?: Feed,
): { ends: State[]; rounds?: Rounds } {
  const before = { ...shell.count };
  const has = (what: keyof Shell['count']): boolean => shell.count[what] > before[what];
  if (loop.type === 'ArithmeticFor') calculate(shell, entry, loop.initialize);
  const lines = feed && sequenceOf(shell, entry, feed.seq);
  const items = loop.type === 'For' ? itemsOf(shell, entry, loop.wordlist) : lines && { ...lines, readInto: feed.name };
  shell.depth++;
  const course = play(shell, loop, entry, items, mayWait ? MOST_ROUNDS : 0);
  const { count, last, exits, lengths } = course;

  const isBounded = !course.states.length || count === items?.count;
  const end = isBounded ? givingUp(course) : undefined;
  const early = [...exits.values(), ...last.filter(({ clock }) => clock !== end?.clock)];
  const hasDeadline = has('clockTests') && last.length > 0 && Boolean(shell.isClockLast);
  const varies = has('clockTests') || has('choices');
  const rounds: Rounds | undefined =
    end && count && (hasDeadline || !(has('unknownSleeps') || course.isPadded))
      ? {
          count,
          slept: end.clock - entry.clock,
          allowed: hasDeadline ? 0 : end.allowed - entry.allowed,
          each: lengths.size === 1 ? [...lengths][0] : undefined,
          hasDeadline,
          varies,
          hasWayOut: early.length > 0 || hasDeadline,
          isFixed: early.every(({ jump }) => jump?.kind === 'exit') && !varies,
          hasOpenDeadline: has('openDeadlines'),
          needsBash: has('bashisms'),
        }
      : undefined;
  // To a loop around this one, these were no tests of its own deadline.
  shell.count.clockTests = before.clockTests;
  shell.count.openDeadlines = before.openDeadlines;
  if (varies || early.some(({ jump }) => jump?.kind !== 'exit')) shell.count.choices++;
  if (!rounds && clockOf(course.states) > entry.clock && count) shell.count.unknownSleeps++;

  for (const state of last) leave(course, state);
  const states = isBounded ? course.states : [widen(shell, loop, course.states.reduce(merge, entry), course)];
  shell.depth--;
  if (!shell.depth) shell.margins.length = 0;
  const ends = [...exits.values(), ...(isBounded || !exits.size ? states : [])].map((state) => {
    const { jump, clock } = state;
    const isInner = jump?.kind === 'break' || jump?.kind === 'continue';
    return {
      // How many rounds there were is not known, and so neither is what they changed.
      ...merge(state, entry),
      clock,
      // To a loop around it, the rest of its rounds are like the timeout of a command.
      allowed: rounds ? Math.max(state.allowed, end!.allowed + end!.clock - clock) : state.allowed,
      status: isInner ? undefined : state.status,
      jump: isInner ? (jump.levels > 1 ? { ...jump, levels: jump.levels - 1 } : undefined) : jump,
    };
  });
  return { ends: settle(shell, ends), rounds };
}

/** For a loop with no known end: forgets what any round may change. */
function widen(shell: Shell, loop: Loop, start: State, course: Course): State {
  const ends = playRound(shell, loop, start, UNKNOWN);
  for (const end of jumped(ends)) leave(course, end);
  const next = ends.filter(({ jump }) => !jump).reduce(merge, start);
  return hasSameValues(next, start) ? start : widen(shell, loop, next, course);
}
