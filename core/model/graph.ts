import { code, compact } from '../base';
import type { Span } from '../yaml';
import { finding, type Finding } from './finding';
import { unknownWord, type Mention } from './names';

export function cycleFinding(engine: string, cycle: { name: string; nameSpan: Span }[]): Finding[] {
  const [first] = cycle;
  if (!first) return [];
  const names = compact(...cycle.slice(0, 8).map(({ name }) => code(name)), cycle.length > 8 && '…', code(first.name));
  const message = `These tasks wait for each other, so ${engine} refuses them: ${names.join(' → ')}.`;
  return [finding('invalid-graph', first.nameSpan, message)];
}

export const danglingFindings = (engine: string, task: string, needs: Mention[], names: Set<string>): Finding[] =>
  needs
    .filter(({ name }) => !names.has(name))
    .map((earlier) =>
      unknownWord(
        'invalid-graph',
        earlier,
        [...names].filter((name) => name !== task),
        `${code(task)} waits for ${code(earlier.name)}, but no such task runs before it, so ${engine} refuses it.`,
      ),
    );
