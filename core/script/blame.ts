/** A shell stops where it can read no further, which is often far below the mistake. This finds the mistake. */
import type * as sh from 'unbash';
import { code } from '../base';
import type { Fault, Reading } from './faults';
import type { Node } from './tree';

export function blame(text: string, reading: Reading, fault: Fault, parses: (text: string) => boolean): Fault {
  const nodes = reading.nodes.filter(({ pos }) => pos <= fault.pos);
  return (
    openQuote(text, nodes, fault, parses) ??
    openHereDocument(text, nodes, fault) ??
    missingKeyword(text, nodes, fault) ??
    openBlock(text, nodes, fault) ??
    fault
  );
}

const lineStart = (text: string, pos: number): number => (pos ? text.lastIndexOf('\n', pos - 1) + 1 : 0);

function lineEnd(text: string, pos: number): number {
  const end = text.indexOf('\n', pos);
  return end < 0 ? text.length : end;
}

const indentAt = (text: string, pos: number): number => text.slice(lineStart(text, pos), pos + 1).search(/\S/);

const hereDocumentsIn = (nodes: Node[]): sh.HereDoc[] =>
  nodes.flatMap((node) => ('redirects' in node ? node.redirects.filter((one) => one.type === 'HereDoc') : []));

/** Escapes, comments and strings that end on their line, and then a quote that does not. */
const QUOTING = /\\[^]|(?<=^|\s)#.*|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|(["'])/g;
/** Each costs two more parses. */
const MOST_SUSPECTS = 5;

/** A quote that is left open pairs with the next string's first, and so on down the script. */
function openQuote(text: string, nodes: Node[], fault: Fault, parses: (text: string) => boolean): Fault | undefined {
  const bodies = hereDocumentsIn(nodes).map(({ body }) => body);
  const quoting = new RegExp(QUOTING);
  let suspects = 0;
  for (let match; (match = quoting.exec(text)) && match.index <= lineEnd(text, fault.pos);) {
    const { 1: quote, index: pos } = match;
    if (!quote || bodies.some((body) => body.pos <= pos && pos < body.end)) continue;
    const next = text.indexOf(quote, pos + 1);
    // A string that is meant to have several lines ends as a word does.
    if (next > 0 && !/[\w$/{%*.-]/.test(text[next + 1] ?? '') && !/\S[ =]$/.test(text.slice(next - 2, next))) {
      quoting.lastIndex = next + 1;
      continue;
    }
    if (++suspects > MOST_SUSPECTS) break;
    const end = lineEnd(text, pos);
    const mended = [text.slice(0, end) + quote + text.slice(end), text.slice(0, pos) + text.slice(pos + 1)];
    if (mended.some(parses))
      return { pos, reason: `This ${quote === '"' ? 'double' : 'single'} quote is never closed` };
  }
  return undefined;
}

function openHereDocument(text: string, nodes: Node[], fault: Fault): Fault | undefined {
  const open = hereDocumentsIn(nodes).find(({ closing, delimiter }) => delimiter && !closing);
  if (!open?.delimiter || !(fault.pos >= open.body.end || fault.error?.startsWith('unterminated command')))
    return undefined;
  const { value } = open.delimiter;
  const meant = [...text.slice(open.body.pos).matchAll(/\S.*/g)].find(([line]) => line.trimEnd() === value);
  return meant
    ? {
        pos: open.body.pos + meant.index,
        reason: `This ${code(value)} has spaces around it and does not end the here-document, which takes in all that follows`,
      }
    : { pos: open.pos, reason: `No line ${code(value)} ends this here-document, which takes in all that follows` };
}

function missingKeyword(text: string, nodes: Node[], { error, pos }: Fault): Fault | undefined {
  const keyword = /^expected '(then|do)'/.exec(error ?? '')?.[1];
  if (!keyword) return undefined;
  const lacks = ({ clause, end }: sh.While | sh.If | sh.Elif): boolean =>
    !new RegExp(`^(?:[\\s;]|#.*\\n)*${keyword}\\b`).test(text.slice(clause.end)) && Math.min(clause.end, end) <= pos;
  const heads = nodes.flatMap((node): { pos: number }[] => {
    if (keyword === 'then') return node.type === 'If' ? [node, ...node.elif].filter(lacks) : [];
    return (node.type === 'While' ? lacks(node) : /For$|Select/.test(node.type) && !hasDo(text, node)) ? [node] : [];
  });
  const head = heads.at(-1);
  if (!head) return undefined;
  const opener = /^[a-z]+/.exec(text.slice(head.pos, head.pos + 6))?.[0] ?? '';
  return { pos: head.pos, reason: `This ${code(opener)} has no ${code(keyword)} after a \`;\` or a line break` };
}

const hasDo = (text: string, node: Node): boolean =>
  'body' in node && typeof node.body === 'object' && /[;\n)]\s*do\s/.test(text.slice(node.pos, node.body.pos));

const CLOSERS: Partial<Record<Node['type'], string>> = {
  If: 'fi',
  For: 'done',
  ArithmeticFor: 'done',
  Select: 'done',
  While: 'done',
  Case: 'esac',
  BraceGroup: '}',
  Subshell: ')',
  TestCommand: ']]',
};

function openBlock(text: string, nodes: Node[], { error }: Fault): Fault | undefined {
  // With no `esac`, what follows a `case` is read as its patterns.
  const lacksEsac = nodes.some(({ type, pos }) => type === 'Case' && !text.includes('esac', pos));
  const closer = lacksEsac ? 'esac' : /^expected '(.+?)' to close/.exec(error ?? '')?.[1];
  const blocks = nodes.filter(({ type }) => closer && CLOSERS[type] === closer);
  const isClosed = ({ pos, end }: Node): boolean => end > pos && text.endsWith(closer!, end);
  const open = blocks.findLast((block) => !isClosed(block));
  if (!open) return undefined;
  // An inner block has taken the outer one's closer, if that is indented less than the block itself.
  const thief = blocks.findLast(
    (block) => block.pos > open.pos && isClosed(block) && indentAt(text, block.end - 1) < indentAt(text, block.pos),
  );
  const { pos } = thief ?? open;
  const opener = /^([a-z]+|\[\[|.)/.exec(text.slice(pos, pos + 6))![0];
  return { pos, reason: `This ${code(opener)} is never closed with ${code(closer!)}` };
}
