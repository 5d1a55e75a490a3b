// Reads files inside a container, with one short-lived process.
import { brief, messageOf } from '../../core/base';
import { ClusterError, deadline, hasStatus, PODS, type Connection, type Status } from '../kube';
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

const PROTOCOLS = ['v5.channel.k8s.io', 'v4.channel.k8s.io'];
/** The first byte of each message names its stream. */
const CHANNEL = { output: 1, status: 3 };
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
  const streams = { output: '', errors: '' };
  try {
    const messages = await connection.websocket(
      { resource: PODS, namespace, name: pod, subresource: 'exec' },
      PROTOCOLS,
      { signal: limit.signal, query: { container, command, stdout: true, stderr: true } },
    );
    for await (const message of messages) {
      const [channel, data] = [message[0], message.subarray(1)];
      if (channel === CHANNEL.status && data.length) {
        const { message: why = '' } = JSON.parse(data.toString()) as Status;
        return { output: streams.output, complaint: `${why} ${streams.errors}`.trim() };
      }
      const name = channel === CHANNEL.output ? 'output' : 'errors';
      if ((streams[name] += data.toString('latin1')).length > LONGEST_OUTPUT) throw new Error('it printed too much');
    }
    throw new Error('the connection was cut');
  } catch (error) {
    outer.throwIfAborted();
    // An admission policy's refusal lasts just as a missing right does.
    if (hasStatus(error, 403)) throw new ClusterError('forbidden', error.message, 403);
    throw new Error(limit.expired() ? `no answer came in ${TIME_LIMIT / 1000}s` : brief(messageOf(error), 200), {
      cause: error,
    });
  } finally {
    limit.end();
  }
}
