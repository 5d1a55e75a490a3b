/**
 * Parses the YAML that nearly all files keep to, several times faster than the library and into a tree of the same shape.
 * It gives up on anchors, tags, directives, odd white space and every mistake: the library has the last word on those.
 */
import { CST, type ParsedNode, type Scalar } from 'yaml';

export interface ParsedDocument {
  range: [start: number, ...ends: number[]];
  contents: ParsedNode | null;
  errors: { message: string; pos: [number, number] }[];
}

interface Cursor {
  text: string;
  at: number;
  /** The column of `at`, once it is on a new line. -1 at the end of a document. */
  indent: number;
  depth: number;
}

const UNUSUAL = new Error('This is left to the library.');
const MOST_DEPTH = 64;
/** YAML's own limit is 1024. */
const LONGEST_KEY = 1000;

const sticky = (...parts: string[]): RegExp => new RegExp(parts.join(''), 'y');
const BLANK = String.raw` \t\r\n`;
const ENDS = `(?![^${BLANK}])`;
const GAP = ' *(?![ \\t])';
const first = (stops: string): string => `(?:[^${BLANK}\\-?:,[\\]{}#&*!|>'"%@\`]|[-?:](?=[^${BLANK}${stops}]))`;
const rest = (stops: string): string => `(?:[ \\t]*(?:[^${BLANK}:#${stops}]|:(?=[^${BLANK}${stops}]))|#)*`;

const PLAIN = sticky(first(''), rest(''));
const PLAIN_IN_FLOW = sticky(first(',[\\]{}'), rest(',[\\]{}'));
const PLAIN_CONTINUED = sticky(`(?![#\\t])`, rest(''));
const QUOTED = /"[^"\\]*(?:\\[^][^"\\]*)*"|'[^']*(?:''[^']*)*'(?!')/y;
const COLON = sticky(':', ENDS, GAP);
const DASH = sticky('-', ENDS, GAP);
const MARKER = sticky(String.raw`(?:---|\.\.\.)`, ENDS);
const LINE_END = /[ \t]*(?:(?<![^ \t\n])#[^\n]*)?(?:\r?\n|$)/y;
const EMPTY_LINES = /(?: *(?:#[^\n]*)?(?:\r?\n|$))* */y;
const SPACE = /(?: |\r?\n)*/y;
const BLOCK_HEADER = /[|>]-?/y;
/** A byte-order mark, and the characters by which the library's lexer talks to its parser. */
// eslint-disable-next-line no-control-regex
const SPECIAL = /[\ufeff\x02\x18\x1f]/;

/** Moves past `pattern`, if that is what comes next. */
function take(cursor: Cursor, pattern: RegExp): boolean {
  pattern.lastIndex = cursor.at;
  if (!pattern.test(cursor.text)) return false;
  cursor.at = pattern.lastIndex;
  return true;
}

function sees({ text, at }: Cursor, pattern: RegExp): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function expect(isUsual: boolean): asserts isUsual {
  if (!isUsual) throw UNUSUAL;
}

const columnOf = ({ text, at }: Cursor): number => (at ? at - text.lastIndexOf('\n', at - 1) - 1 : 0);

/** From the start of a line to the next thing that is not a comment. */
function skipEmptyLines(cursor: Cursor): void {
  take(cursor, EMPTY_LINES);
  const column = columnOf(cursor);
  cursor.indent = cursor.at === cursor.text.length || (column === 0 && sees(cursor, MARKER)) ? -1 : column;
}

function finishLine(cursor: Cursor): void {
  expect(take(cursor, LINE_END));
  skipEmptyLines(cursor);
}

// The library's own classes are slow to make, so these have only the fields that `convertDocument` reads.
const scalar = (source: string, type: Scalar.Type, start: number, end: number): ParsedNode =>
  ({ range: [start, end], source, type }) as unknown as ParsedNode;

const collection = (items: object[], isMap: boolean, flow: boolean, start: number, end: number): ParsedNode =>
  ({ range: [start, end], items, isMap, flow }) as unknown as ParsedNode;

/** Escapes and folded lines are left to the library. */
const resolved = (token: CST.FlowScalar | CST.BlockScalar): string =>
  CST.resolveAsScalar(token, true, () => expect(false)).value;

/** A scalar that is quoted, or one line of a plain one. `parent` is the column of the collection that it is in. */
function flowScalar(cursor: Cursor, parent: number, plain: RegExp): ParsedNode {
  const { text, at: start } = cursor;
  if (take(cursor, plain)) return scalar(text.slice(start, cursor.at), 'PLAIN', start, cursor.at);
  expect(take(cursor, QUOTED));
  const source = text.slice(start, cursor.at);
  const isDouble = source[0] === '"';
  let value = source.slice(1, -1);
  if (/[\\\n']/.test(value)) {
    for (const [, spaces] of source.matchAll(/\n( *)[^ \r\n]/g)) expect(spaces!.length > Math.max(0, parent));
    value = resolved({
      type: isDouble ? 'double-quoted-scalar' : 'single-quoted-scalar',
      source,
      offset: 0,
      indent: 0,
    });
  }
  return scalar(value, isDouble ? 'QUOTE_DOUBLE' : 'QUOTE_SINGLE', start, cursor.at);
}

function flowCollection(cursor: Cursor, parent: number, isOutermost: boolean): ParsedNode {
  const { text, at: start } = cursor;
  const close = text[cursor.at++] === '{' ? '}' : ']';
  const items: object[] = [];
  expect(++cursor.depth < MOST_DEPTH);
  const skipSpace = (): void => {
    const from = cursor.at;
    take(cursor, SPACE);
    if (!text.slice(from, cursor.at).includes('\n')) return;
    const least = isOutermost && text[cursor.at] === close ? parent : parent + 1;
    expect(columnOf(cursor) >= least && !sees(cursor, MARKER));
  };
  const item = (): ParsedNode =>
    text[cursor.at] === '{' || text[cursor.at] === '['
      ? flowCollection(cursor, parent, false)
      : flowScalar(cursor, parent, PLAIN_IN_FLOW);

  for (skipSpace(); text[cursor.at] !== close; skipSpace()) {
    if (close === '}') {
      const key = flowScalar(cursor, Infinity, PLAIN_IN_FLOW);
      expect(text[cursor.at++] === ':');
      skipSpace();
      items.push({ key, value: item() });
    } else items.push(item());
    skipSpace();
    if (text[cursor.at] !== close) expect(text[cursor.at++] === ',');
  }
  cursor.depth--;
  return collection(items, close === '}', true, start, ++cursor.at);
}

/** For each indentation: the lines that have it or are empty, and the indentation itself. */
const BLOCKS = Array.from({ length: MOST_DEPTH }, (_, indent) => ({
  lines: new RegExp(`(?: {${indent}}[^\\n]*(?:\\n|$)| *\\r?\\n)*`, 'y'),
  margin: new RegExp(`\\r?\\n {0,${indent}}`, 'g'),
}));

function blockScalar(cursor: Cursor, parent: number, start: number): ParsedNode {
  const { text } = cursor;
  const header = text.slice(start, cursor.at);
  expect(take(cursor, LINE_END));
  const from = cursor.at;
  take(cursor, SPACE);
  const indent = columnOf(cursor);
  const block = BLOCKS[indent];
  expect(block !== undefined && indent > parent && cursor.at < text.length && text[cursor.at] !== '\t');
  const leading = text.slice(from, cursor.at - indent);
  cursor.at = from;
  take(cursor, block.lines);

  const source = text.slice(from, cursor.at);
  const lastLineEnd = source.indexOf('\n', source.trimEnd().length);
  const body = lastLineEnd < 0 ? source : source.slice(0, lastLineEnd + 1);
  // Lines of spaces at either end may or may not be part of it.
  const around = leading + source.slice(body.length);
  expect(!/[^ \r\n]/.test(around) && !around.includes(' '.repeat(indent + 1)) && /\S/.test(body));
  const props = [{ type: 'block-scalar-header', source: header, offset: 0, indent: 0 } as const];
  const lines =
    header[0] === '>'
      ? resolved({ type: 'block-scalar', props, source: body, offset: 0, indent: parent })
      : `\n${body}`.replace(block.margin, '\n').slice(1);
  const value = (lines.endsWith('\n') ? lines.slice(0, -1) : lines) + (header[1] ? '' : '\n');
  skipEmptyLines(cursor);
  return scalar(value, header[0] === '>' ? 'BLOCK_FOLDED' : 'BLOCK_LITERAL', start, from + body.length);
}

/** Ends the line of a scalar. A plain one goes on in the lines below that are indented further than its parent. */
function finishScalar(cursor: Cursor, parent: number, node: ParsedNode): ParsedNode {
  const [start] = node.range;
  let end = cursor.at;
  for (finishLine(cursor); cursor.indent > parent; finishLine(cursor)) {
    expect((node as Scalar).type === 'PLAIN' && !cursor.text.slice(end, cursor.at).includes('#'));
    expect(take(cursor, PLAIN_CONTINUED));
    end = cursor.at;
  }
  if (end === node.range[1]) return node;
  const source = cursor.text.slice(start, end);
  return scalar(resolved({ type: 'scalar', source, offset: 0, indent: 0 }), 'PLAIN', start, end);
}

/** Any node. One that shares its line with its key cannot be a block collection. */
function value(cursor: Cursor, parent: number, isAfterKey: boolean): ParsedNode {
  const { text, at: start } = cursor;
  if (text[start] === '{' || text[start] === '[') {
    const node = flowCollection(cursor, parent, true);
    finishLine(cursor);
    return node;
  }
  if (take(cursor, BLOCK_HEADER)) {
    expect(parent >= 0);
    return blockScalar(cursor, parent, start);
  }
  if (isAfterKey) return finishScalar(cursor, parent, flowScalar(cursor, parent, PLAIN));
  const column = columnOf(cursor);
  if (sees(cursor, DASH)) return sequence(cursor, column);
  const node = flowScalar(cursor, parent, PLAIN);
  if (text[cursor.at] !== ':') {
    expect(parent >= 0);
    return finishScalar(cursor, parent, node);
  }
  cursor.at = start;
  return mapping(cursor, column);
}

/** What follows a colon or a dash, on its line or below. A list may be as far left as its key. */
function valueAfter(cursor: Cursor, parent: number, isAfterKey: boolean): ParsedNode {
  const { at } = cursor;
  if (!take(cursor, LINE_END)) return value(cursor, parent, isAfterKey);
  skipEmptyLines(cursor);
  if (cursor.indent > parent) return value(cursor, parent, false);
  return isAfterKey && cursor.indent === parent && sees(cursor, DASH)
    ? sequence(cursor, parent)
    : scalar('', 'PLAIN', at, at);
}

function sequence(cursor: Cursor, column: number): ParsedNode {
  const start = cursor.at;
  const items: object[] = [];
  expect(++cursor.depth < MOST_DEPTH);
  for (cursor.indent = column; cursor.indent === column && take(cursor, DASH);)
    items.push(valueAfter(cursor, column, false));
  cursor.depth--;
  return collection(items, false, false, start, cursor.at);
}

function mapping(cursor: Cursor, column: number): ParsedNode {
  const start = cursor.at;
  const items: object[] = [];
  expect(++cursor.depth < MOST_DEPTH);
  do {
    const key = flowScalar(cursor, Infinity, PLAIN);
    expect(cursor.at - key.range[0] < LONGEST_KEY && take(cursor, COLON));
    items.push({ key, value: valueAfter(cursor, column, true) });
  } while (cursor.indent === column);
  cursor.depth--;
  return collection(items, true, false, start, cursor.at);
}

/** Undefined if the text needs the library. */
export function parseQuickly(text: string): ParsedDocument[] | undefined {
  const cursor: Cursor = { text, at: 0, indent: 0, depth: 0 };
  const documents: ParsedDocument[] = [];
  try {
    expect(!SPECIAL.test(text));
    for (skipEmptyLines(cursor); cursor.at < text.length;) {
      const start = cursor.at;
      if (cursor.indent < 0) expect(take(cursor, /---[ \t]*/y) && sees(cursor, LINE_END));
      const contents = cursor.indent < 0 ? valueAfter(cursor, -1, false) : value(cursor, -1, false);
      expect(cursor.indent < 0);
      documents.push({ range: [start], contents, errors: [] });
    }
    return documents;
  } catch (error) {
    // A regular expression runs out of stack on a scalar of millions of characters.
    if (error === UNUSUAL || error instanceof RangeError) return undefined;
    throw error;
  }
}
