import { stripVTControlCharacters } from 'node:util';
import { engineOf } from '../../core/engines';
import { MAX_EARLIER_LINES, MAX_LOG_CHARACTERS, type Log, type LogState } from './log';

/** Without colours. A progress bar redraws its line, and only the last version is of use. */
export const linesOfLog = (text: string): string[] =>
  stripVTControlCharacters(text)
    .split('\n')
    .map((line) => line.replace(/\r$/, ''))
    .map((line) => line.slice(line.lastIndexOf('\r') + 1));

/** The lines that the user's own program wrote, in a run of that kind. */
export const ownLines = (kind: string, text: string): string[] =>
  linesOfLog(text.replace(/\n$/, '')).filter((line) => !engineOf(kind).pods.chatter?.test(line));

/** A log as a document, with a line of our own wherever it is not whole or not current. */
export function logText({ buffer, state, problem, beganLate }: Log): string {
  const output = linesOfLog(buffer.text).join('\n');
  const endings: Record<LogState, string | undefined> = {
    unmade: 'Waiting for its pod to be created.',
    waiting: output ? undefined : 'Waiting for the container to start.',
    following: output ? undefined : 'No output yet.',
    interrupted: `Stale, reconnecting. ${problem}`,
    complete: output ? undefined : 'The container ended with no output.',
    gone: output
      ? 'The pod has been deleted. This is what was read before it went.'
      : 'The pod has been deleted or was never created, and nothing of its log was kept. Logs are kept for runs started or opened here while they are going.',
    refused: problem,
  };
  const start = buffer.truncated
    ? `Only the last ${MAX_LOG_CHARACTERS / 2 ** 20} MiB are kept.`
    : beganLate && `Reading began ${MAX_EARLIER_LINES} lines from the end.`;
  const aside = (text?: string | false): string => (text ? `[Headroom] ${text}\n` : '');
  const ending = aside(endings[state]);
  return aside(start) + output + (ending && output && !output.endsWith('\n') ? '\n' : '') + ending;
}
