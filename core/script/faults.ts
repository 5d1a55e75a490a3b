/** The first place at which bash gives up on a script: what the tolerant parser reports, and what it lets pass. */
import type * as sh from 'unbash';
import { code } from '../base';
import type { ParseShell } from './shells';
import { nodesIn, operandsOf, partsIn, scriptsIn, wordsIn, type Node } from './tree';

export interface Fault {
  /** Where the shell stops. */
  pos: number;
  reason: string;
  /** The parser's words, if it is the one that found this. */
  error?: string;
}

export interface Reading {
  statements: readonly sh.Statement[];
  /** With those in `$(…)`. */
  nodes: Node[];
  fault?: Fault;
}

export function readFault(parse: ParseShell, text: string, hasExtglob: boolean): Reading {
  const root = parse(text);
  const nodes: Node[] = [];
  const faults: Fault[] = [];
  const scripts = [root];
  for (const script of scripts) {
    for (const { pos, message } of script.errors ?? []) faults.push({ pos, reason: reasonOf(message), error: message });
    for (const node of nodesIn(script.commands)) {
      const words = wordsIn(node).filter((word) => word.text.includes('('));
      const fault = overlooked(node, text) ?? (hasExtglob ? undefined : extendedGlob(node, words));
      if (fault) faults.push(fault);
      nodes.push(node);
      for (const word of words) scripts.push(...scriptsIn(word));
    }
  }
  // Past the parser's own limits, its errors say nothing about the script.
  const isSound = !faults.some(({ error }) => error?.startsWith('maximum'));
  return { statements: root.commands, nodes, fault: isSound ? faults.sort((a, b) => a.pos - b.pos)[0] : undefined };
}

const OPENERS: Record<string, string> = {
  'command substitution': '$(',
  'process substitution': '<(',
  'parameter expansion': '${',
  'arithmetic expansion': '$((',
  'arithmetic command': '((',
  'arithmetic for header': '((',
  'array subscript': '[',
  'extended glob': '(',
};

function reasonOf(error: string): string {
  const open = /^unterminated (.*)/.exec(error)?.[1];
  if (open) return `This ${OPENERS[open] ? code(OPENERS[open]) : open} is never closed`;
  const token = /^unexpected (?:token |argument )?'([^]+)'/.exec(error)?.[1];
  if (token) return token === 'newline' ? 'This line ends too soon' : `${code(token)} is out of place here`;
  const keyword = /^expected (?:command|word) after '(.+)'/.exec(error)?.[1];
  if (keyword) return `Nothing follows ${code(keyword)}`;
  const missing = /^expected '(.+?)'/.exec(error)?.[1];
  if (missing) return `${code(missing)} is missing here`;
  if (error.startsWith('expected command in')) return 'This block has no command';
  if (error === 'expected redirect target') return 'This redirection names no file';
  return error.replace(/^expected/, 'This needs:');
}

function follows(pattern: RegExp, text: string, from: number): number | undefined {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex - 1 : undefined;
}

const PARENTHESIS = /[ \t]*\(/y;
const SECOND_SEPARATOR = /[ \t]*(?:;[ \t\n]|\n)\s*;(?![;&])/y;

function overlooked(node: Node, text: string): Fault | undefined {
  const at = (pos: number | undefined, reason: string): Fault | undefined =>
    pos === undefined ? undefined : { pos, reason };
  for (const redirect of 'redirects' in node ? node.redirects : []) {
    const word = redirect.type === 'HereDoc' ? redirect.delimiter : undefined;
    if (word && /^('[^']*|"[^"]*)$/.test(word.text)) return at(word.pos, 'This quote is never closed');
  }
  switch (node.type) {
    case 'Command':
      return at(node.name && follows(PARENTHESIS, text, node.name.end), '`(` is out of place here');
    case 'CompoundList':
      return at(node.commands.length ? follows(SECOND_SEPARATOR, text, node.end) : undefined, '`;` ends no command');
    case 'TestCommand':
      return at(operandsOf(node.expression).find((word) => word.text === ']]')?.pos, 'This test lacks an operand');
    default:
      return undefined;
  }
}

function extendedGlob(node: Node, words: sh.Word[]): Fault | undefined {
  if (node.type === 'TestCommand') return undefined;
  const glob = words.flatMap(partsIn).find(({ type }) => type === 'ExtendedGlob');
  // As a command, `!(…)` negates a subshell, and `name@()` defines a function.
  if (!glob || (node.type === 'Command' && node.name && glob.pos >= node.name.pos && glob.pos < node.name.end))
    return undefined;
  return { pos: glob.pos, reason: `${code(glob.text)} needs quotes, or \`shopt -s extglob\` on an earlier line` };
}
