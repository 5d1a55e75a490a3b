/** The commands with which a script changes its own variables, or its own course. */
import type * as sh from 'unbash';
import { UNKNOWN, type Word } from './commands';
import { test } from './conditions';
import { calculate, expand, fieldsOf, GAP, truthOf } from './expand';
import { assign, forget, integerOf, valueOf, type Shell, type State } from './state';

export function runAssignment(shell: Shell, state: State, { name, value, append, index }: sh.Assignment): void {
  assign(shell, state, name, () => {
    const old = append ? (valueOf(shell, state, name) ?? UNKNOWN) : '';
    if (index) return UNKNOWN;
    if (value.type === 'Word') return old + expand(shell, state, value);
    const elements = value.elements.flatMap((word) => fieldsOf(shell, state, word)).map(({ text }) => text);
    return [...(old ? [old] : []), ...elements].join(GAP);
  });
}

export const DECLARES = new Set(['export', 'local', 'declare', 'typeset', 'readonly']);

export const flagsOf = ({ args }: sh.Command): string =>
  args.flatMap((word) => (word.type === 'Word' && word.value.startsWith('-') ? word.value : [])).join('');

/** Returns the names that it declares. */
export function runDeclaration(shell: Shell, state: State, command: sh.Command): string[] {
  const { name, args } = command;
  const flags = flagsOf(command);
  return args.flatMap((word) => {
    if (word.type === 'Assignment') {
      runAssignment(shell, state, word);
      // One name for another, or a variable whose `+=` adds.
      if (flags.includes('n')) shell.volatile.add(word.name).add(state.variables.get(word.name)!);
      if (flags.includes('i') && shell.text.includes(`${word.name}+=`)) shell.volatile.add(word.name);
      return word.name;
    }
    const text = expand(shell, state, word);
    const [, variable, value] = /^(\w+)(?:=([^]*))?$/.exec(text) ?? [];
    if (!variable && text.includes(UNKNOWN)) forget(state);
    if (variable && (value !== undefined || name?.value === 'local')) assign(shell, state, variable, () => value ?? '');
    return variable ?? [];
  });
}

/** Returns whether it was one. */
export function runBuiltin(shell: Shell, state: State, command: sh.Command, words: Word[]): boolean {
  const [name, ...rest] = words.map(({ text }) => text);
  const lose = (names: string[]): void => {
    for (const variable of names) {
      if (variable === UNKNOWN) forget(state);
      else if (/^\w+$/.test(variable)) assign(shell, state, variable, () => UNKNOWN);
    }
  };
  switch (name) {
    case 'true':
    case ':':
    case 'echo':
    case 'false':
      state.status = name !== 'false';
      return true;
    case 'test':
    case '[':
      state.status = test(shell, name === '[' ? rest.slice(0, -1) : rest);
      return true;
    case 'let':
      for (const text of rest) {
        const sum = shell.parse(`((${text}))`).commands[0]?.command;
        state.status = truthOf(
          shell,
          sum?.type === 'ArithmeticCommand' ? calculate(shell, state, sum.expression) : NaN,
        );
      }
      return true;
    case 'break':
    case 'continue':
      if (shell.depth) state.jump = { kind: name, levels: Math.min(integerOf(rest[0]) || 1, shell.depth), by: command };
      return true;
    case 'return':
    case 'exit':
      state.jump = { kind: name, levels: 0, by: command };
      state.status = integerOf(rest[0]) >= 0 ? rest[0] === '0' : undefined;
      return true;
    case 'kill':
      if (!command.args.some(({ text }) => /^"?\$\$"?$/.test(text)) || /\btrap\b/.test(shell.text)) return false;
      state.jump = { kind: 'exit', levels: 0, by: command };
      return true;
    // These are no programs, but come from a file that the script has read.
    case 'die':
    case 'fatal':
    case 'fail':
    case 'abort':
    case 'bail':
      state.jump = { kind: 'exit', levels: 0, by: command };
      return true;
    case 'shift':
      state.args = integerOf(rest[0] ?? '1') >= 0 ? state.args?.slice(Number(rest[0] ?? 1)) : undefined;
      return true;
    case 'set':
      for (const [index, text] of rest.entries())
        if (/^[-+][a-z]*e/i.test(text) || rest[index + 1] === 'errexit') state.exitsOnError = text.startsWith('-');
      if (
        rest.some((text, index) => text === '--' || !(/^[-+]/.test(text) || /^[-+]\w*o$/.test(rest[index - 1] ?? '')))
      )
        state.args = undefined;
      return true;
    case 'read':
    case 'mapfile':
    case 'readarray':
    case 'getopts':
    case 'unset':
      lose(rest);
      return true;
    case 'trap':
      return true;
    case 'printf':
      lose(rest[0] === '-v' ? rest.slice(1, 2) : []);
      return true;
    case 'source':
    case '.':
    case 'eval':
      forget(state);
      return true;
    default:
      return false;
  }
}
