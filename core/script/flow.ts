/** Which commands of a shell script are sure to run, and to be waited for, whenever the script succeeds. */
import type * as sh from 'unbash';
import { isLiteral, programOf } from './commands';
import { argumentsOf, childrenOf, scriptsIn, wordsIn, type Node } from './tree';

/** How sure a command is to run: whatever happens, in every run of the script that succeeds, or neither. */
export type Certainty = 'always' | 'on-success' | 'maybe';

export const weakest = (all: Certainty[]): Certainty =>
  all.includes('maybe') ? 'maybe' : all.includes('on-success') ? 'on-success' : 'always';

export interface ReachedCommand {
  command: sh.Command;
  certainty: Certainty;
}

/** Commands that neither fail nor end the script. */
const HARMLESS = new Set(['echo', 'printf', 'set', 'true', ':', 'date', 'sleep', 'export', 'pwd']);
/** Commands that can end the script, or a sleep, in ways that we cannot follow. */
const OPAQUE = new Set(['eval', 'source', '.', 'kill', 'pkill', 'killall', 'alias', 'enable', 'builtin', 'logout']);

/** The scripts in `$(…)`, as in `out=$(timeout 30m make)`. */
const substitutionsIn = (command: sh.Command): sh.Script[] =>
  wordsIn(command)
    .flatMap(scriptsIn)
    .filter(({ errors }) => !errors?.length);

export const functionsIn = (node: Node): sh.Function[] => [
  ...(node.type === 'Function' ? [node] : []),
  ...childrenOf(node).flatMap(functionsIn),
];

/** Whether the command can end the script with success, or make a later failure a success. */
function mayEndWell(command: sh.Command, exiting: Set<string>, inFunction: boolean): boolean {
  const words = argumentsOf(command);
  const name = command.name?.value;
  if (name === undefined) return false;
  if (name === 'exit' || (name === 'return' && !inFunction))
    return !/^[1-9]\d*$/.test(words[0] ?? '') || Number(words[0]) % 256 === 0;
  if (name === 'exec') return words.length > 0;
  if (name === 'trap') return (words[0] ?? '').split(/[^\w.:-]+/).some((word) => word === 'exit' || exiting.has(word));
  return (
    !isLiteral(name) ||
    OPAQUE.has(programOf(name)) ||
    exiting.has(name) ||
    (name === 'command' && OPAQUE.has(words[0] ?? ''))
  );
}

/** The functions that can end the script with success, by themselves or through others. */
function exitingFunctions(functions: sh.Function[]): Set<string> {
  const exiting = new Set<string>();
  const exits = (node: Node): boolean =>
    node.type === 'Command' ? mayEndWell(node, exiting, true) : childrenOf(node).some(exits);
  for (let known = -1; known < exiting.size;) {
    known = exiting.size;
    for (const { name, body } of functions) if (exits(body)) exiting.add(name.value);
  }
  return exiting;
}

interface Context {
  /** Reaching the parent means reaching this. */
  sure: boolean;
  /** Its exit status is the script's. */
  last: boolean;
  inFunction: boolean;
  /** In a subshell, where `exit` ends no more than that. */
  isApart?: boolean;
}

export interface Reach {
  /** Every simple command, in the order written. */
  commands: ReachedCommand[];
  /** How sure each call of one of the script's functions is. */
  calls: Map<sh.Command, Certainty>;
  /** How sure each loop is to start, and not to end the script from within. */
  loops: Map<Node, { start: Certainty; end: Certainty }>;
}

/** `exitsOnError` says whether the shell starts with `set -e`. With `within`, it is for one call of that function. */
export function reachCommands(script: sh.Script, text: string, exitsOnError: boolean, within?: sh.Function): Reach {
  const calls: Reach['calls'] = new Map();
  const loops: Reach['loops'] = new Map();
  const reached: ReachedCommand[] = [];
  const functions = script.commands.flatMap(functionsIn);
  const defined = new Set(functions.map(({ name }) => name.value));
  const exiting = exitingFunctions(functions);
  let errexit = exitsOnError;
  let ahead: Certainty = 'always';
  const lower = (to: Certainty): void => {
    if (ahead !== 'maybe') ahead = to;
  };

  const cannotFail = (node: Node): boolean =>
    node.type === 'Command' &&
    !node.redirects.length &&
    (node.name
      ? HARMLESS.has(node.name.value) && !defined.has(node.name.value)
      : node.prefix.every((part) => 'text' in part && isLiteral(part.text)));

  function visitCommand(command: sh.Command, { sure, inFunction, isApart }: Context): void {
    const name = command.name?.value ?? '';
    if (!defined.has(name)) reached.push({ command, certainty: sure ? ahead : 'maybe' });
    else if (sure && !isApart) calls.set(command, ahead);
    for (const inner of substitutionsIn(command))
      visitList(inner.commands, { sure: false, last: false, inFunction: true });
    if (inFunction) return;
    if (name === 'set' && argumentsOf(command).some((word) => /^-[a-z]*[eu]|^(errexit|nounset)$/.test(word)))
      errexit = true;
    if (mayEndWell(command, exiting, false) || (name === 'exit' && sure) || (within && name === 'return'))
      lower('maybe');
    else if (name === 'exit' || defined.has(name) || (errexit && !cannotFail(command))) lower('on-success');
  }

  function visitList(nodes: readonly Node[], context: Context): void {
    nodes.forEach((node, index) => visit(node, { ...context, last: context.last && index === nodes.length - 1 }));
  }

  function visit(node: Node, context: Context): void {
    const unsure = { ...context, sure: false, last: false };
    switch (node.type) {
      case 'Command':
        return visitCommand(node, context);
      case 'Statement':
        return visit(node.command, node.background ? unsure : context);
      case 'CompoundList':
      case 'BraceGroup':
      case 'Redirected':
        return visitList(childrenOf(node), context);
      case 'Subshell':
        // Where its status is not the script's, a failure inside it may only skip the rest of it.
        return visit(
          node.body,
          context.last || node.body.commands.length === 1 ? { ...context, isApart: !context.last } : unsure,
        );
      case 'Pipeline':
        // In a longer pipeline, another command may end this one early.
        return visitList(
          node.commands,
          node.commands.length === 1 && node.prefixes.every(({ type }) => type === 'Time') ? context : unsure,
        );
      case 'AndOr': {
        // What follows a command that can fail is guarded by it.
        let sure = context.sure;
        return node.commands.forEach((command, index) => {
          visit(command, { ...unsure, sure });
          sure &&= node.operators[index] === '&&' && cannotFail(command);
        });
      }
      case 'Function':
        // A function whose name stands only once is never called.
        return text.split(node.name.value).length > 2 ? visit(node.body, { ...unsure, inFunction: true }) : undefined;
      default: {
        const start = ahead;
        if (!context.inFunction && errexit) lower('on-success');
        visitList(childrenOf(node), unsure);
        if (context.sure) loops.set(node, { start, end: ahead });
      }
    }
  }

  visitList(within ? [within.body] : script.commands, { sure: true, last: !within, inFunction: false });
  return { commands: reached, calls, loops };
}
