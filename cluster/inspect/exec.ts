// Reads files inside a container, with one short-lived process.
import { Writable } from 'node:stream';
import { Exec } from '@kubernetes/client-node';
import { brief } from '../../core/base';
import { abortable, ClusterError, deadline, type Connection } from '../kube';
import { TIME_LIMIT } from './kubelet-stats';

export interface ExecTarget {
  namespace: string;
  pod: string;
  container: string;
}

/** In the order to try them. */
export const TOOLS = ['cat', 'sh'] as const;
export type Tool = (typeof TOOLS)[number];

export class MissingTool extends Error {}

interface Outcome {
  output: string;
  /** Why it failed, if it did. */
  complaint: string;
}

const LONGEST_OUTPUT = 2 ** 21;
/** `cat` marks no boundaries, so this file of one line goes before each of the others. */
const DIVIDER = '/proc/version';
/** Built-ins only, so that nothing is forked. */
const SHELL_CAT = 'for f; do while IFS= read -r l; do printf "%s\\n" "$l"; done <"$f"; done';

/** A container that has just gone is also "not found". */
export const lacksProgram = (said: string): boolean =>
  /executable (file )?(\S+ )?(not found|in PATH)|exit code:? 12[67]\b/i.test(said);

/** The text of each file that could be read, under the same key as its path. */
export async function readFiles(
  connection: Connection,
  target: ExecTarget,
  tool: Tool,
  paths: Record<string, string>,
  signal: AbortSignal,
): Promise<Record<string, string | undefined>> {
  const files = Object.values(paths).flatMap((path) => [DIVIDER, path]);
  const command = tool === 'cat' ? ['cat', ...files] : ['sh', '-c', SHELL_CAT, 'sh', ...files];
  const { output, complaint } = await run(connection, target, command, signal);
  const parts = output.split(output.slice(0, output.indexOf('\n') + 1)).slice(1);
  if (!output.includes('\n') || parts.length * 2 !== files.length) {
    // Each runtime says it in its own words, and on a stream of its own choice.
    if (lacksProgram(`${complaint} ${output}`)) throw new MissingTool();
    throw new Error(brief(complaint || 'its output was not that of cat', 200));
  }
  return Object.fromEntries(Object.keys(paths).map((key, index) => [key, parts[index] || undefined]));
}

async function run(
  connection: Connection,
  { namespace, pod, container }: ExecTarget,
  command: string[],
  outer: AbortSignal,
): Promise<Outcome> {
  outer.throwIfAborted();
  const limit = deadline(TIME_LIMIT, outer);
  const finished = new Promise<Outcome>((resolve, reject) => {
    const streams = { output: '', errors: '' };
    const into = (name: keyof typeof streams): Writable =>
      new Writable({
        write(chunk: Buffer, _encoding, done): void {
          streams[name] += chunk.toString('latin1');
          done(streams[name].length > LONGEST_OUTPUT ? new Error('it printed too much') : undefined);
        },
      }).on('error', reject);
    const ended = ({ message = '' }): void =>
      resolve({ output: streams.output, complaint: `${message} ${streams.errors}`.trim() });
    new Exec(connection.kubeConfig())
      .exec(namespace, pod, container, command, into('output'), into('errors'), null, false, ended)
      .then((opened: unknown) => {
        const socket = opened as { terminate(): void; on(event: 'close', listener: () => void): void };
        socket.on('close', () => reject(new Error('the connection was cut')));
        if (limit.signal.aborted) socket.terminate();
        else limit.signal.addEventListener('abort', () => socket.terminate());
      }, reject);
  });
  try {
    return await abortable(finished, limit.signal);
  } catch (error) {
    outer.throwIfAborted();
    // A refused handshake comes as an event, not as an Error.
    const { message = 'no reason was given' } = error as { message?: string };
    if (/response: 403/.test(message)) throw new ClusterError('forbidden', message, 403);
    throw new Error(limit.expired() ? `no answer came in ${TIME_LIMIT / 1000}s` : brief(message, 200), {
      cause: error,
    });
  } finally {
    limit.end();
  }
}
