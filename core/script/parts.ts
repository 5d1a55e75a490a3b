import { code, MAX_DURATION, type Nanos } from '../base';
import { min, type Part, type Work } from '../budget';
import { parseCommandDuration, type TimedCommand } from './commands';
import type { Script } from './read';

/**
 * A script's timed commands as work. `substitute` fills in the parameters that are known.
 * Where `failureIsIgnored`, a sleep that an earlier failure would skip proves nothing.
 */
export function scriptParts(script: Script, substitute: (text: string) => string, failureIsIgnored = false): Part[] {
  const parts: Part[] = [];
  let after: number[] = [];
  for (const command of script.commands) {
    const work = workOf(command, substitute);
    if (!work) continue;
    const guarded = command.certainty === 'maybe' || (failureIsIgnored && command.certainty !== 'always');
    const index = parts.push({ work, after, guarded }) - 1;
    // Guarded commands may be each other's alternatives, so they do not add up.
    if (command.certainty !== 'maybe') after = [index];
  }
  return parts;
}

function workOf(command: TimedCommand, substitute: (text: string) => string): Work | undefined {
  const { span } = command;
  if (command.kind === 'sleep') {
    const texts = command.durations.map(substitute);
    const durations = texts.map((text) => parseCommandDuration(text, 'coreutils'));
    if (durations.includes(undefined)) return undefined;
    const wait = min(
      (durations as Nanos[]).reduce((sum, duration) => sum + duration),
      MAX_DURATION,
    );
    return { role: 'wait', name: `sleep ${texts.join(' ')}`, span, fields: [span], parts: [], wait, rest: 0n };
  }

  const amount = parseCommandDuration(substitute(command.duration), command.units);
  // Zero and negative values mean "no limit" or "do not wait", depending on the program.
  if (amount === undefined || amount <= 0n || amount >= MAX_DURATION) return undefined;
  const label = command.name === 'timeout' ? `the limit of ${code('timeout')}` : `the timeout of ${code(command.name)}`;
  return {
    role: 'command',
    name: command.name,
    span,
    fields: [span],
    parts: [],
    rest: 'unlimited',
    limit: { amount, origin: 'written', label, span },
  };
}
