/** Plays a script out on paper. A program may succeed or fail, so both paths are followed, and it prints nothing known. */
import type * as sh from 'unbash';
import { DECLARES, runAssignment, runBuiltin, runDeclaration } from './builtins';
import { UNKNOWN, type Word } from './commands';
import { any, beginTest, isEqual, join, not, test, type Truth } from './conditions';
import { calculate, expand, fieldsOf, operandOf, runApart, truthOf } from './expand';
import { runLoop, type Loop, type Rounds } from './loops';
import { forget, jumped, merge, settle, where, type Environment, type Shell, type State } from './state';
import { nodesIn, type Node } from './tree';

export interface Start {
  command: sh.Command;
  /** With its `NAME=value` words first. */
  words: Word[];
  inLoop: boolean;
  /** Its loop may well have ended before this round. */
  isRepeat: boolean;
  /** A variable that its words take to be unset. */
  unset?: string;
  /** What the program inherits. */
  environment: () => Environment;
}

export interface Observer {
  /** The rounds of a loop are not played out unless its text passes this. */
  mayWait: (text: string) => boolean;
  /** Says how long the program sleeps (NaN if that is not known) and how long it is allowed, in milliseconds. */
  onStart: (start: Start) => { sleeps: number; allowed: number };
  onLoop: (loop: Loop, rounds: Rounds, unset: string | undefined) => void;
}

interface Simulation extends Shell {
  observer: Observer;
  functions: Map<string, sh.Function>;
  called: Set<sh.Function>;
  /** The functions that are running, each with its local variables. */
  frames: Map<sh.Function, string[]>;
  exported: Set<string>;
  reports: Map<Node, boolean>;
}

export function simulate(
  script: sh.Script,
  given: Pick<Shell, 'text' | 'parse' | 'env' | 'isBash' | 'effort'> & Pick<State, 'args'>,
  observer: Observer,
): void {
  const shell: Simulation = {
    ...given,
    observer,
    run: (nodes, state) => runList(shell, nodes, state),
    depth: 0,
    repeats: 0,
    volatile: new Set(),
    timed: new Set(),
    margins: [],
    count: { clockReads: 0, clockTests: 0, junctions: 0, unevenSteps: 0, unknownSleeps: 0, choices: 0, bashisms: 0 },
    functions: new Map(),
    called: new Set(),
    frames: new Map(),
    exported: new Set(),
    reports: new Map(),
    unset: [],
    assumed: new Map(),
  };
  const start: State = { variables: new Map(), args: given.args, clock: 0, allowed: 0 };
  shell.run(script.commands, { ...start });
  // A trap or `xargs` may call the others. One whose name stands only once is never called.
  for (const [name, definition] of shell.functions)
    if (!shell.called.has(definition) && given.text.split(name).length > 2)
      call(shell, definition, { ...start, isLost: true }, undefined);
}

const AWAITS = /^wait( "?\$\{?!\}?"?)?[\s;]*$/;

function runList(shell: Simulation, nodes: readonly Node[], start: State): State[] {
  let states = [start];
  for (const [index, written] of nodes.entries()) {
    // `sleep 5 & wait $!` is a pause that a signal can end.
    const next = nodes[index + 1];
    const isAwaited =
      written.type === 'Statement' &&
      written.background &&
      written.command.type === 'Command' &&
      written.command.name?.text === 'sleep' &&
      next &&
      AWAITS.test(shell.text.slice(next.pos, next.end));
    const node = isAwaited ? written.command : written;
    for (const state of states) if (!state.jump) state.status = undefined;
    states = settle(shell, states).flatMap((state) => (state.jump ? state : runNode(shell, node, state)));
  }
  return settle(shell, states);
}

/** It may change `state`. With no steps left there are no paths. */
function runNode(shell: Simulation, node: Node, state: State): State[] {
  if (shell.effort.left-- < 0) return [];
  const decide = (find: () => Truth): State[] => {
    const status = beginTest(shell)(find());
    return [{ ...state, status }];
  };
  switch (node.type) {
    case 'Statement':
      return node.background || (shell.depth && onlyReports(shell, node))
        ? [state]
        : runNode(shell, node.command, state);
    case 'Redirected':
      return runNode(shell, node.command, state);
    case 'BraceGroup':
      return runNode(shell, node.body, state);
    case 'CompoundList':
      return runList(shell, node.commands, state);
    case 'Command':
      return runCommand(shell, node, state);
    case 'Subshell':
      runApart(shell, state, [node.body]);
      return [state];
    case 'Pipeline':
      return runPipeline(shell, node, state);
    case 'AndOr':
      return node.operators.reduce(
        (states, operator, index) =>
          settle(shell, [
            ...jumped(states),
            ...where(states, operator !== '&&'),
            ...where(states, operator === '&&').flatMap((next) => shell.run([node.commands[index + 1]!], next)),
          ]),
        runNode(shell, node.commands[0]!, state),
      );
    case 'If':
      return runIf(shell, node, state);
    case 'Case':
      return runCase(shell, node, state);
    case 'TestCommand':
      return decide(() => testOf(shell, state, node.expression));
    case 'ArithmeticCommand':
      return decide(() => truthOf(shell, calculate(shell, state, node.expression)));
    case 'Function':
      shell.functions.set(node.name.value, node);
      return [state];
    case 'Coproc':
      return [state];
    default: {
      const mark = shell.unset.length;
      const { ends, rounds } = runLoop(shell, node, state, mayWaitIn(shell, node));
      if (rounds && shell.effort.left > 0) shell.observer.onLoop(node, rounds, shell.unset[mark]);
      return ends;
    }
  }
}

/** By its own text, or by that of the functions, if it calls one. */
function mayWaitIn({ text, functions, observer }: Simulation, loop: Loop): boolean {
  const own = text.slice(loop.pos, loop.end);
  const callsOne = [...functions.keys()].some((name) => own.includes(name));
  const others = callsOne ? [...functions.values()].map(({ pos, end }) => text.slice(pos, end)) : [];
  return observer.mayWait([own, ...others].join('\n'));
}

/** Such as `((n % 10)) || echo …`, which would make the rounds of a loop look unlike each other. */
function onlyReports({ text, reports }: Simulation, statement: sh.Statement): boolean {
  const find = (): boolean => {
    const names = nodesIn([statement]).flatMap((node) => (node.type === 'Command' ? (node.name?.text ?? '') : []));
    return (
      /^(echo|printf)$/.test(names.at(-1) ?? '') &&
      names.every((name) => /^(echo|printf|test|\[)$/.test(name)) &&
      !/\+\+|--|[^\s=!<>]=|\(\([^)]*\s=\s|printf -v|\$\((?!\(|date )|`|\b(for|while|until) .*\bdo\b/s.test(
        text.slice(statement.pos, statement.end),
      )
    );
  };
  if (!reports.has(statement)) reports.set(statement, /^(If|AndOr|Command)$/.test(statement.command.type) && find());
  return reports.get(statement)!;
}

function runPipeline(shell: Simulation, { commands, prefixes }: sh.Pipeline, state: State): State[] {
  if (commands.length === 1) {
    const ends = runNode(shell, commands[0]!, state);
    const negates = prefixes.filter(({ type }) => type === 'Negation').length % 2;
    return negates ? ends.map((end) => (end.jump ? end : { ...end, status: not(end.status) })) : ends;
  }
  // Some shells keep what the last command sets, and any command may be ended early by the next.
  const end = commands.flatMap((command) => runNode(shell, command, { ...state })).reduce(merge, state);
  return [{ ...end, status: undefined }];
}

function runIf(shell: Simulation, node: sh.If, state: State): State[] {
  const ends: State[] = [];
  let rest = [state];
  for (const { clause, then } of [node, ...node.elif]) {
    const tested = rest.flatMap((start) => runNode(shell, clause, start));
    ends.push(...jumped(tested), ...where(tested, true).flatMap((start) => runNode(shell, then, start)));
    rest = settle(shell, where(tested, false));
  }
  const otherwise = (start: State): State[] =>
    node.else ? runNode(shell, node.else, start) : [{ ...start, status: true }];
  return [...ends, ...rest.flatMap(otherwise)];
}

function runCase(shell: Simulation, { word, items }: sh.Case, state: State): State[] {
  const decide = beginTest(shell);
  const subject = expand(shell, state, word);
  const matches = (pattern: sh.Word): Truth =>
    pattern.text === '*' || decide(isEqual(shell, subject, expand(shell, state, pattern)));
  const ends: State[] = [];
  let fallen: State[] = [];
  let isOpen = true;
  for (const { pattern, body, terminator = ';;' } of items) {
    const match: Truth = isOpen && any(pattern.map(matches));
    const own = [...fallen, ...(match === false ? [] : [state])].flatMap((start) => runNode(shell, body, { ...start }));
    ends.push(...own);
    const open = own.filter(({ jump }) => !jump);
    fallen = terminator === ';;' ? [] : settle(shell, open);
    isOpen &&= !match;
  }
  return isOpen ? [...ends, state] : ends;
}

function testOf(shell: Shell, state: State, node: sh.TestExpression): Truth {
  switch (node.type) {
    case 'TestUnary':
      return test(shell, [node.operator, expand(shell, state, node.operand)]);
    case 'TestBinary': {
      const words = [expand(shell, state, node.left), node.operator, expand(shell, state, node.right)];
      return test(shell, words, (text) => operandOf(shell, state, text));
    }
    case 'TestLogical':
      return join(
        shell,
        node.operator,
        node.operands.map((operand) => testOf(shell, state, operand)),
      );
    case 'TestNot':
      return node.negations.reduce<Truth>(not, testOf(shell, state, node.operand));
    default:
      return testOf(shell, state, node.expression);
  }
}

function runCommand(shell: Simulation, command: sh.Command, state: State): State[] {
  const assignments = command.prefix.filter((part) => part.type === 'Assignment');
  if (!command.name) {
    for (const assignment of assignments) runAssignment(shell, state, assignment);
    return [{ ...state, status: assignments.some(({ text }) => /\$\((?!\()|`/.test(text)) ? undefined : true }];
  }
  if (DECLARES.has(command.name.value)) {
    const names = runDeclaration(shell, state, command);
    if (command.name.value === 'export') for (const name of names) shell.exported.add(name);
    else if (command.name.value !== 'readonly') [...shell.frames.values()].at(-1)?.push(...names);
    return [state];
  }

  const { clockReads } = shell.count;
  const mark = shell.unset.length;
  const isTest = /^(\[|test|let)$/.test(command.name.text);
  const decide = beginTest(shell);
  const words = [command.name, ...command.args].flatMap((word): Word[] => {
    const before = shell.count.clockReads;
    const hasJitter = command.name!.text === 'sleep' && /^[^-/]*RANDOM[^-/]*$/.test(word.text);
    const fields =
      word.type === 'Word'
        ? fieldsOf(shell, hasJitter ? { ...state, isLucky: true } : state, word)
        : [{ text: word.text, pos: word.pos, end: word.end }];
    // Our clock leaves out the time that programs take, so it is good only for telling when a loop ends.
    return isTest || shell.count.clockReads === before ? fields : fields.map((field) => ({ ...field, text: UNKNOWN }));
  });
  if (!isTest) shell.count.clockReads = clockReads;
  state.status = undefined;
  const name = words[0]?.text ?? ':';
  const definition = shell.functions.get(name);
  if (definition) return call(shell, definition, state, words.slice(1), assignments);
  if (name === 'trap')
    noteTrap(
      shell,
      words.slice(1).map(({ text }) => text),
    );
  if (runBuiltin(shell, state, command, /^(command|builtin)$/.test(name) ? words.slice(1) : words))
    return [isTest ? { ...state, status: decide(state.status) } : state];
  // It may be any of the script's functions, and a parameter or a template's tag may stand for any text.
  if (name === UNKNOWN && (command.name.text === UNKNOWN || (shell.functions.size && !shell.frames.size)))
    forget(state);

  const settings = assignments.map(({ name, value, pos, end }) => {
    return { text: `${name}=${value.type === 'Word' ? expand(shell, state, value) : UNKNOWN}`, pos, end };
  });
  const { sleeps, allowed } = shell.observer.onStart({
    command,
    words: [...settings, ...words],
    inLoop: shell.depth > 0,
    isRepeat: shell.repeats > 0,
    unset: shell.unset[mark] ?? inheritedUnset(shell, words),
    environment: () => environmentOf(shell, state),
  });
  if (Number.isNaN(sleeps)) shell.count.unknownSleeps++;
  const jump = name === 'exec' && words.length > 1 ? ({ kind: 'exit', levels: 0, by: command } as const) : undefined;
  const status = sleeps ? true : undefined;
  return [{ ...state, clock: state.clock + (sleeps || 0), allowed: state.allowed + allowed, status, jump }];
}

/** What a trap sets, by itself or in a function, can change at any moment. One on EXIT comes too late for that. */
function noteTrap({ text, functions, volatile }: Simulation, [action = '', ...signals]: string[]): void {
  if (signals.every((signal) => signal === 'EXIT' || signal === '0')) return;
  const bodies = action.split(/[^\w-]+/).flatMap((word) => functions.get(word) ?? []);
  const code = [action, ...bodies.map(({ pos, end }) => text.slice(pos, end))].join(' ');
  for (const [, variable] of code.matchAll(/(?<!\w)(\w+)\+?=/g)) volatile.add(variable!);
}

/** A shell that it starts reads the exported variables for itself. */
const inheritedUnset = ({ assumed }: Shell, words: Word[]): string | undefined =>
  assumed.size
    ? words.flatMap(({ text }) => [...text.matchAll(/\$\{?(\w+)/g)].flatMap(([, name]) => assumed.get(name!) ?? []))[0]
    : undefined;

function environmentOf({ env, exported, timed }: Simulation, { variables, isLost }: State): Environment {
  const values = new Map(isLost ? [] : env.values);
  for (const [name, text] of variables)
    values.set(name, (exported.has(name) || env.values.has(name)) && !timed.has(name) ? text : undefined);
  return { values, open: env.open || Boolean(isLost) };
}

function call(
  shell: Simulation,
  definition: sh.Function,
  caller: State,
  args: Word[] | undefined,
  assignments: sh.Assignment[] = [],
): State[] {
  if (shell.frames.has(definition)) return [{ ...caller, variables: new Map(), isLost: true }];
  const locals = assignments.map(({ name }) => name);
  const state = { ...caller, args };
  for (const assignment of assignments) runAssignment(shell, state, assignment);
  shell.called.add(definition);
  shell.frames.set(definition, locals);
  const ends = runNode(shell, definition.body, state);
  shell.frames.delete(definition);
  return ends.map((end) => {
    const variables = new Map(end.variables);
    for (const name of locals) {
      if (caller.variables.has(name)) variables.set(name, caller.variables.get(name)!);
      else variables.delete(name);
    }
    return { ...end, variables, args: caller.args, jump: end.jump?.kind === 'return' ? undefined : end.jump };
  });
}
