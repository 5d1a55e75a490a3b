import colors from 'picocolors';
import { formatStopEffects, formatStopResult, getRun, isStopClean, stopRun, withChildren } from '../../cluster/runs';
import { STOP_WAIT_SECONDS, strongerMode, type Run, type StopResult } from '../../cluster/runs';
import { compact, formatList } from '../../core/base';
import { isFinished, stopModes } from '../../core/engines';
import type { StopMode } from '../../core/run';
import { EXIT } from '../exit';
import type { Invocation } from './invocation';
import { paragraph, progress, say } from './output';

export async function stop(invocation: Invocation, [name = '']: string[]): Promise<number> {
  const { mode = 'cleanup', timeoutSeconds = STOP_WAIT_SECONDS } = invocation.argumentsOf('stop');
  const run = await withChildren(invocation.connection, await invocation.findRun(name), invocation.signal);
  const { result, message } = await stopAndWait(invocation, run, mode, timeoutSeconds);
  invocation.print(result, () => `${message}\n`);
  return result.stopped ? EXIT.clean : EXIT.findings;
}

export async function stopAndWait(
  invocation: Invocation,
  { object, state }: Run,
  mode: StopMode,
  timeoutSeconds: number,
): Promise<{ result: StopResult; message: string }> {
  const { connection, signal } = invocation;
  if (!isFinished(object) && stopModes(state.kind).includes(mode))
    say(
      `Stopping ${state.kind} ${state.name} on ${connection.context} / ${state.namespace}. ${formatStopEffects(state, mode)}`,
    );
  let isRequested = false;
  const result = await stopRun(connection, state, {
    mode,
    timeoutSeconds,
    signal,
    onProgress({ runEnded, pods, childRuns }) {
      isRequested = true;
      progress(`Waiting for ${runEnded ? formatList([...childRuns, ...pods]) : state.name} to end.`);
    },
  }).catch((error) => {
    if (signal.aborted) say(isRequested ? 'The wait has ended, but the stop stands.' : 'The stop may have been sent.');
    throw error;
  });
  progress('');

  const latest = result.stopped
    ? undefined
    : await getRun(connection, state, signal)
        .then((run) => withChildren(connection, run, signal))
        .catch(() => undefined);
  const next = strongerMode(latest?.state ?? state, result);
  const [pod] = result.pods;
  const text = compact(
    formatStopResult(latest?.state ?? state, result, timeoutSeconds),
    next && `To do more, use --mode ${next}.`,
  ).join(' ');
  const message = compact(
    paragraph(text, '', isStopClean(result) ? undefined : colors.yellow),
    pod && `To see why:\n  headroom inspect -n ${state.namespace} ${pod}`,
  ).join('\n');
  return { result, message };
}
