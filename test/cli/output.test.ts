import { afterEach, expect, it, vi } from 'vitest';
import { paragraph, progress } from '../../cli/cluster/output';

const restores: (() => unknown)[] = [];
afterEach(() => {
  for (const restore of restores.splice(0)) restore();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

function asTerminal(stream: NodeJS.WriteStream, columns: number): void {
  const before = { isTTY: stream.isTTY, columns: stream.columns };
  restores.push(() => Object.assign(stream, before));
  Object.assign(stream, { isTTY: true, columns });
  vi.stubEnv('TERM', 'xterm');
}

it('does not wrap a CI command to the start of a line', () => {
  asTerminal(process.stdout, 30);
  expect(paragraph(`${'a'.repeat(26)} ::error::b`).split('\n')).toEqual([`  ${'a'.repeat(26)}`, '  ./::error::b']);
});

it('leaves room after the live line for the echo of Ctrl+C', () => {
  asTerminal(process.stderr, 20);
  const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  progress('a'.repeat(50));
  progress('');
  expect(written.mock.calls[0]![0]).toBe(`\r\x1b[K${'a'.repeat(16)}…`);
});
