import { firstFrom } from './template';

/** A line and a column, both from 0. Columns are UTF-16 units, as in LSP and SARIF. */
export interface Position {
  line: number;
  character: number;
}

export interface Lines {
  count: number;
  positionAt(offset: number): Position;
  offsetAt(position: Position): number;
  /** The line's text, without its line end. */
  textOf(line: number): string;
}

/** A lone CR ends a line too. Every offset stays as it is. */
export const withLineFeeds = (text: string): string => (text.includes('\r') ? text.replace(/\r(?!\n)/g, '\n') : text);

export function indexLines(text: string): Lines {
  const starts = [0];
  const uniform = withLineFeeds(text);
  for (let start; (start = uniform.indexOf('\n', starts.at(-1)) + 1);) starts.push(start);
  const startOf = (line: number): number => starts[line] ?? text.length;
  const textOf = (line: number): string => text.slice(startOf(line), startOf(line + 1)).replace(/\r?\n?$/, '');

  return {
    count: starts.length,
    positionAt(offset) {
      const line = Math.max(0, firstFrom(starts, offset + 1, (start) => start) - 1);
      return { line, character: offset - startOf(line) };
    },
    offsetAt: ({ line, character }) => startOf(line) + Math.min(character, textOf(line).length),
    textOf,
  };
}
