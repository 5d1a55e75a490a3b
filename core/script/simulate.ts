/** Plays a script out on paper. A program may succeed or fail, so both paths are followed, and it prints nothing known. */
import type * as sh from 'unbash';
import { DECLARES, flagsOf, runAssignment, runBuiltin, runDeclaration } from './builtins';
import { UNKNOWN, type Word } from './commands';
import { any, beginTest, isEqual, joinInTurn, not, test, type Truth } from './conditions';
import { calculate, expand, fieldsOf, onlyCommand, operandOf, runApart, truthOf } from './expand';
import { functionsIn } from './flow';
import { feedOf, runLoop, type Feed, type Loop, type Rounds } from './loops';
import {
  asTest,
  createShell,
  forget,
  jumped,
  merge,
  settle,
  where,
  type Environment,
  type Shell,
  type State,
} from './state';
import { nodesIn, type Node } from './tree';

/** A function that is running. It has no `by` if a trap or another program calls it. */
export interface Call {
  definition: sh.Function;
  by?: sh.Command;
}

export interface Start {
  command: sh.Command;
  calls: Call[];
  /** Its here-document. */
  input?: Word;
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
  onLoop: (loop: Loop, rounds: Rounds, unset: string | undefined, calls: Call[]) => void;
}

interface Simulation extends Shell {
  observer: Observer;
  functions: Map<string, sh.Function>;
  /** All that the script defines, sooner or later. */
  definitions: sh.Function[];
  called: Set<sh.Function>;
  calls: Call[];
  /** The words of traps and of programs' arguments, which may name a function. */
  handedOn: Set<string>;
  /** The functions that are running, each with its local variables. */
  frames: Map<sh.Function, string[]>;
  exported: Set<string>;
  reports: Map<Node, boolean>;
}

export function simulate(
  script: sh.Script,
  given: Pick<Shell, 'text' | 'parse' | 'env' | 'isBash' | 'effort'>,
  first: Pick<State, 'args' | 'exitsOnError' | 'variables'>,
  observer: Observer,
): void {
  const shell: Simulation = {
    ...createShell({ ...given, run: (nodes, state) => runList(shell, nodes, state) }),
    observer,
    functions: new Map(),
    definitions: script.commands.flatMap(functionsIn),
    called: new Set(),
    calls: [],
    handedOn: new Set(),
    frames: new Map(),
    exported: new Set(),
    reports: new Map(),
  };
  const start: State = { ...first, clock: 0, allowed: 0 };
  shell.run(script.commands, { ...start });
  // A trap or `xargs` may call the others.
  for (const [name, definition] of shell.functions)
    if (!shell.called.has(definition) && shell.handedOn.has(name))
      call(shell, { definition }, { ...start, isLost: true }, undefined);
}

const namesIn = (code: string): string[] => code.split(/[^\w.:-]+/);

const AWAITS = /^wait( "?\$\{?!\}?"?)?[\s;]*$/;

/** Whether one of the commands after a background job waits for it to end by itself. */
function isWaitedFor({ text }: Shell, later: readonly Node[]): boolean {
  if (!/\bwait\b/.test(text) || /\b(p?kill|killall)\b/.test(text)) return false;
  const texts = later.slice(0, 50).map(({ pos, end }) => text.slice(pos, end));
  const [, variable = '!'] = /^(\w+)="?\$!/.exec(texts[0] ?? '') ?? [];
  const waits = new RegExp(`^wait([\\s;]*$| (?!-)[^;&|\\n]*\\$\\{?${variable}\\b)`);
  return AWAITS.test(texts[0] ?? '') || texts.some((one) => waits.test(one));
}

function runList(shell: Simulation, nodes: readonly Node[], start: State): State[] {
  let states = [start];
  for (const [index, written] of nodes.entries()) {
    const job = written.type === 'Statement' && written.background ? written.command : undefined;
    // `sleep 5 & wait $!` is a pause that a signal can end.
    const next = nodes[index + 1];
    const isPause =
      job?.type === 'Command' &&
      job.name?.text === 'sleep' &&
      next &&
      AWAITS.test(shell.text.slice(next.pos, next.end));
    for (const state of states) if (!state.jump) state.status = undefined;
    states = settle(shell, states);
    if (job && !isPause && isWaitedFor(shell, nodes.slice(index + 1)))
      for (const state of states) if (!state.jump) runNode(shell, job, { ...state });
    states = states.flatMap((state) => (state.jump ? state : runNode(shell, isPause ? job : written, state)));
  }
  return settle(shell, states);
}

/** Under `set -e`, a command that is known to fail ends the script: `[ $n -lt 90 ]` alone bounds a loop. */
const unlessFailed = ({ tests }: Shell, by: Node, ends: State[]): State[] =>
  ends.map((end) =>
    end.status === false && end.exitsOnError && !end.jump && !tests
      ? { ...end, jump: { kind: 'exit', levels: 0, by } }
      : end,
  );

/** It may change `state`. With no steps left there are no paths. */
function runNode(shell: Simulation, node: Node, state: State): State[] {
  if (shell.effort.left-- < 0) return [];
  const decide = (find: () => Truth): State[] => {
    const status = beginTest(shell)(find());
    return unlessFailed(shell, node, [{ ...state, status }]);
  };
  switch (node.type) {
    case 'Statement':
      return node.background || (shell.depth && onlyReports(shell, node))
        ? [state]
        : runNode(shell, node.command, state);
    case 'Redirected': {
      const [input] = node.redirects.flatMap(
        (one) => (one.type === 'Redirect' && one.operator === '<' && one.target?.parts) || [],
      );
      const source = input?.type === 'ProcessSubstitution' ? onlyCommand(input.script, ['seq']) : undefined;
      return runFed(shell, source, node.command, state);
    }
    case 'BraceGroup':
      return runNode(shell, node.body, state);
    case 'CompoundList':
      return runList(shell, node.commands, state);
    case 'Command':
      return unlessFailed(shell, node, runCommand(shell, node, state));
    case 'Subshell':
      runApart(shell, state, [node.body]);
      return [state];
    case 'Pipeline':
      return runPipeline(shell, node, state);
    case 'AndOr':
      return runAndOr(shell, node, state);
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
    default:
      return observeLoop(shell, node, state);
  }
}

function observeLoop(shell: Simulation, loop: Loop, state: State, feed?: Feed): State[] {
  const mark = shell.unset.length;
  const { ends, rounds } = runLoop(shell, loop, state, mayWaitIn(shell, loop), feed);
  if (rounds && shell.effort.left > 0) shell.observer.onLoop(loop, rounds, shell.unset[mark], shell.calls);
  return ends;
}

/** With the output of `source` for its input. */
function runFed(shell: Simulation, source: Node | undefined, node: Node, state: State): State[] {
  const feed = source?.type === 'Command' ? feedOf(node, source) : undefined;
  return feed && node.type === 'While' ? observeLoop(shell, node, state, feed) : runNode(shell, node, state);
}

function runAndOr(shell: Simulation, { commands, operators }: sh.AndOr, state: State): State[] {
  return operators.reduce(
    (states, operator, index) => {
      const run = (): State[] =>
        where(states, operator === '&&').flatMap((next) => shell.run([commands[index + 1]!], next));
      const ends = index === operators.length - 1 ? run() : asTest(shell, run);
      return settle(shell, [...jumped(states), ...where(states, operator !== '&&'), ...ends]);
    },
    asTest(shell, () => runNode(shell, commands[0]!, state)),
  );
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
    const run = (): State[] => runNode(shell, commands[0]!, state);
    const negates = prefixes.filter(({ type }) => type === 'Negation').length % 2;
    return negates ? asTest(shell, run).map((end) => (end.jump ? end : { ...end, status: not(end.status) })) : run();
  }
  // Some shells keep what the last command sets, and any command may be ended early by the next.
  const end = commands
    .flatMap((command, index) => runFed(shell, commands[index - 1], command, { ...state }))
    .reduce(merge, state);
  return [{ ...end, status: undefined }];
}

function runIf(shell: Simulation, node: sh.If, state: State): State[] {
  const ends: State[] = [];
  let rest = [state];
  for (const { clause, then } of [node, ...node.elif]) {
    const tested = asTest(shell, () => rest.flatMap((start) => runNode(shell, clause, start)));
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
      return joinInTurn(shell, state, node.operator, node.operands, (own, operand) => testOf(shell, own, operand));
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
    const flags = flagsOf(command);
    if (command.name.value === 'export')
      for (const name of names) shell.exported[flags.includes('n') ? 'delete' : 'add'](name);
    else if (command.name.value !== 'readonly' && !flags.includes('g'))
      [...shell.frames.values()].at(-1)?.push(...names);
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
  if (definition) return call(shell, { definition, by: command }, state, words.slice(1), assignments);
  if (shell.definitions.length && !/^(echo|printf)$/.test(name))
    for (const word of words.flatMap(({ text }) => namesIn(text))) shell.handedOn.add(word);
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
    calls: shell.calls,
    input: inputOf(shell, state, command),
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

function inputOf(shell: Simulation, state: State, { redirects }: sh.Command): Word | undefined {
  const document = redirects.findLast((one) => one.type === 'HereDoc');
  if (!document || document.descriptor || !shell.observer.mayWait(document.body.text)) return undefined;
  const { text, parts, pos, end } = document.body;
  const value = document.delimiter?.quoted ? text : text.replace(/\\([$`\\])/g, '$1');
  return { text: expand(shell, { ...state }, { parts, value }), pos, end };
}

const CHANGES = /(?<!\w)(\w+)(?= ?[-+*/]?=|\+\+|--)|(?<=\+\+|--|\b(?:read(?: -r)?|unset) )(\w+)/g;

/** What a trap sets, by itself or through functions, can change at any moment. One on EXIT comes too late for that. */
function noteTrap({ text, definitions, volatile }: Simulation, [action = '', ...signals]: string[]): void {
  if (signals.every((signal) => signal === 'EXIT' || signal === '0')) return;
  const codes = new Set([action]);
  for (const code of codes) {
    const names = new Set(namesIn(code));
    for (const { name, pos, end } of definitions) if (names.has(name.value)) codes.add(text.slice(pos, end));
    for (const [variable] of code.matchAll(CHANGES)) volatile.add(variable);
  }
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
  called: Call,
  caller: State,
  args: Word[] | undefined,
  assignments: sh.Assignment[] = [],
): State[] {
  const { definition } = called;
  if (shell.frames.has(definition)) return [{ ...caller, variables: new Map(), isLost: true }];
  const locals = assignments.map(({ name }) => name);
  const state = { ...caller, args };
  for (const assignment of assignments) runAssignment(shell, state, assignment);
  shell.called.add(definition);
  shell.frames.set(definition, locals);
  shell.calls.push(called);
  const ends = runNode(shell, definition.body, state);
  shell.calls.pop();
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
