/** Walking the tree of a shell script. The parser's own walker would load the parser with the core. */
import type * as sh from 'unbash';

export type Node = sh.Statement | sh.Statement['command'] | sh.CompoundList;

export function childrenOf(node: Node): readonly Node[] {
  switch (node.type) {
    case 'Statement':
    case 'Redirected':
      return [node.command];
    case 'CompoundList':
    case 'AndOr':
    case 'Pipeline':
      return node.commands;
    case 'If':
      return [
        node.clause,
        node.then,
        ...node.elif.flatMap(({ clause, then }) => [clause, then]),
        ...(node.else ? [node.else] : []),
      ];
    case 'While':
      return [node.clause, node.body];
    case 'Case':
      return node.items.map(({ body }) => body);
    default:
      return 'body' in node && typeof node.body !== 'string' ? [node.body] : [];
  }
}

/** These nodes and all below them, in the order written, without the scripts in their words. */
export function nodesIn(nodes: readonly Node[], all: Node[] = []): Node[] {
  for (const node of nodes) {
    all.push(node);
    nodesIn(childrenOf(node), all);
  }
  return all;
}

export function operandsOf(test: sh.TestExpression): sh.Word[] {
  switch (test.type) {
    case 'TestUnary':
      return [test.operand];
    case 'TestBinary':
      return [test.left, test.right];
    case 'TestLogical':
      return test.operands.flatMap(operandsOf);
    default:
      return operandsOf(test.type === 'TestNot' ? test.operand : test.expression);
  }
}

function wordsOfPart(part: sh.CommandArgument | sh.Redirection): readonly sh.Word[] {
  if (part.type === 'Word') return [part];
  if (part.type === 'Assignment') return part.value.type === 'Word' ? [part.value] : part.value.elements;
  return part.type !== 'HereDoc' && part.target ? [part.target] : [];
}

/** The words that the node itself expands. */
export function wordsIn(node: Node): readonly sh.Word[] {
  switch (node.type) {
    case 'Command':
      return [...node.prefix, ...(node.name ? [node.name] : []), ...node.suffix].flatMap(wordsOfPart);
    case 'Redirected':
      return node.redirects.flatMap(wordsOfPart);
    case 'For':
    case 'Select':
      return node.wordlist ?? [];
    case 'Case':
      return [node.word, ...node.items.flatMap(({ pattern }) => pattern)];
    case 'TestCommand':
      return operandsOf(node.expression);
    default:
      return [];
  }
}

/** The parts of a word, with those between double quotes. */
export const partsIn = ({ parts = [] }: Pick<sh.Word, 'parts'>): sh.WordPart[] =>
  parts.flatMap((part) => (part.type === 'DoubleQuoted' ? part.parts : part));

/** The scripts in a word's `$(…)` and `<(…)`. The shell reads those between backticks only when it gets to them. */
export const scriptsIn = (word: sh.Word): sh.ParsedScript[] =>
  word.text.includes('(')
    ? partsIn(word).flatMap((part) => ('script' in part && part.text[1] === '(' ? (part.script ?? []) : []))
    : [];

export const argumentsOf = (command: sh.Command): string[] =>
  command.args.map((word) => (word.type === 'Word' ? word.value : word.text));
