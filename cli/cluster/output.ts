/** Results go to standard output. Progress and questions go to standard error, so that a pipe gets the result alone. */
import { createInterface } from 'node:readline/promises';
import wrapAnsi from 'wrap-ansi';
import { inert } from '../terminal';

export const isTerminal = ({ isTTY }: NodeJS.WriteStream): boolean => isTTY && process.env.TERM !== 'dumb';

export const terminalWidth = (): number => (process.stdout.isTTY && process.stdout.columns) || Infinity;

/** Wrapped on a terminal, with its later lines below its first word. In a pipe it is one line. */
export function paragraph(text: string, prefix = '  ', paint = (line: string): string => line): string {
  // Twice, because wrapping can bring a command to the start of a line, and some CI jobs have a terminal.
  const wrapped = inert(wrapAnsi(inert(text), Math.max(24, terminalWidth() - prefix.length)), '\n');
  return (
    prefix +
    wrapped
      .split('\n')
      .map(paint)
      .join(`\n${' '.repeat(prefix.length)}`)
  );
}

const CLEAR_LINE = '\r\x1b[K';
let status = '';
let lastKey = '';
let held: (() => void)[] | undefined;

function drawStatus(): void {
  // With room for the ^C that the terminal echoes. A line that has wrapped cannot be cleared.
  const width = (process.stderr.columns || 80) - 3;
  process.stderr.write(CLEAR_LINE + (status.length > width ? `${status.slice(0, width - 1)}…` : status));
}

/** Keeps the status line below it, and holds it back while a question waits for its answer. */
export function write(stream: NodeJS.WriteStream, text: string): void {
  if (held) return void held.push(() => write(stream, text));
  if (status) process.stderr.write(CLEAR_LINE);
  stream.write(text);
  if (status) drawStatus();
}

export const say = (text: string): void => write(process.stderr, `${paragraph(text, '')}\n`);

/** One line that is redrawn. With no terminal it is printed anew, but only when `key` changes. */
export function progress(text: string, key = text): void {
  if (!isTerminal(process.stderr)) {
    if (text && key !== lastKey) say(text);
    lastKey = key;
    return;
  }
  const wasShown = status !== '';
  status = inert(text);
  if (!held && (status || wasShown)) drawStatus();
}

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Undefined after Ctrl+C or Ctrl+D, or when the signal fires. */
export async function ask(question: string, signal?: AbortSignal): Promise<string | undefined> {
  progress('');
  held = [];
  const reader = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => reader.once('close', () => resolve(undefined)));
  const answer = await Promise.race([
    reader.question(inert(question, '\n'), { signal }).catch(() => undefined),
    closed,
  ]);
  reader.close();
  if (answer === undefined) process.stderr.write('\n');
  const waiting = held;
  held = undefined;
  for (const release of waiting) release();
  return answer?.trim();
}

export const agrees = async (question: string, signal?: AbortSignal): Promise<boolean> =>
  /^y(es)?$/i.test((await ask(`${question} [y/N] `, signal)) ?? '');
