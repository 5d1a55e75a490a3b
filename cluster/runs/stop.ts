import { messageOf, type Pod } from '../../core/base';
import { isFinished, purposeOf, requestedMode, runKindOf, stopModes, stopPatch, worksFor } from '../../core/engines';
import { refOf, type RunObject, type RunRef, type StopMode } from '../../core/run';
import { deadline, find, isProblem, list, patch, PODS, sleep, targetOf, type Connection } from '../kube';
import { getRun } from './lookup';

export interface StopOptions {
  mode: StopMode;
  /** How long to wait for the run and its pods to end. With 0 they are looked at once. */
  timeoutSeconds: number;
  signal?: AbortSignal;
  /** Awaited just before the run is changed: the last chance to read its logs. */
  beforeStop?: (run: RunObject) => Promise<void>;
  onProgress?: (remains: Remains) => void;
}

export interface Remains {
  /** Whether the run's own status says that it is over, or the run is gone. */
  runEnded: boolean;
  /** Its pods that have not ended. */
  pods: string[];
  /** Why the last look was incomplete. */
  unverified?: string;
}

export interface StopResult extends Remains {
  /** The run has ended, and no pod of it is known to be alive. */
  stopped: boolean;
  alreadyFinished: boolean;
  /** The mode in force, which is stronger than the one asked for if someone had asked for more. */
  mode: StopMode;
}

/** Asks a run to stop, then waits to see that it did. */
export async function stopRun(connection: Connection, ref: RunRef, options: StopOptions): Promise<StopResult> {
  const run = await requestStop(connection, ref, options);
  const remains = await awaitEnd(connection, refOf(run), options);
  return {
    ...remains,
    stopped: hasEnded(remains),
    alreadyFinished: isFinished(run),
    mode: requestedMode(run) ?? options.mode,
  };
}

/** Asks a run to stop, without waiting, and returns it. A finished run is left as it is. */
export async function requestStop(
  connection: Connection,
  ref: RunRef,
  { mode, signal, beforeStop }: Pick<StopOptions, 'mode' | 'signal' | 'beforeStop'>,
): Promise<RunObject> {
  if (!stopModes(ref.kind).includes(mode)) {
    throw new Error(`A ${ref.kind} cannot be stopped in mode "${mode}". Use ${stopModes(ref.kind).join(' or ')}.`);
  }
  let run = await getRun(connection, ref, signal);
  if (beforeStop && !isFinished(run)) {
    await beforeStop(run);
    run = await getRun(connection, refOf(run), signal);
  }
  const change = isFinished(run) ? undefined : stopPatch(run, mode);
  if (!change) return run;
  try {
    return await patch<RunObject>(connection, targetOf(ref), change, { signal });
  } catch (error) {
    // Tekton refuses the patch if the run has finished in the meantime.
    const latest = isProblem(error, 'refused') ? await getRun(connection, refOf(run), signal) : undefined;
    if (latest && isFinished(latest)) return latest;
    throw error;
  }
}

const hasEnded = ({ runEnded, pods }: Remains): boolean => runEnded && !pods.length;

// Polls, because the wait is short and should need no right to watch.
async function awaitEnd(connection: Connection, ref: Required<RunRef>, options: StopOptions): Promise<Remains> {
  const end = Date.now() + options.timeoutSeconds * 1000;
  let remains: Remains = { runEnded: false, pods: [] };
  for (let pause = 100; ; pause = Math.min(pause * 2, 1000)) {
    const limit = deadline(Math.max(end - Date.now(), 2000), options.signal);
    try {
      remains = await look(connection, ref, limit.signal);
      if (hasEnded(remains)) return remains;
    } catch (error) {
      options.signal?.throwIfAborted();
      const unverified = limit.expired() ? `Context "${connection.context}" did not answer in time.` : messageOf(error);
      remains = { ...remains, unverified };
    } finally {
      limit.end();
    }
    if (Date.now() >= end) return remains;
    options.onProgress?.(remains);
    await sleep(Math.min(pause, end - Date.now()), options.signal);
  }
}

async function look(connection: Connection, ref: Required<RunRef>, signal: AbortSignal): Promise<Remains> {
  // The run first: once it has ended, it makes no pod that the list could miss.
  const run = await find<RunObject>(connection, targetOf(ref), { signal });
  const runEnded = run?.metadata.uid !== ref.uid || isFinished(run);
  try {
    const labelSelector = `${runKindOf(ref.kind).podLabel}=${ref.name}`;
    const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
    const selection = { resource: PODS, namespace: ref.namespace, labelSelector, fieldSelector };
    const { items } = await list<Pod>(connection, selection, { signal });
    const alive = items.filter((pod) => worksFor(pod, ref) && purposeOf(pod) !== 'housekeeping');
    return { runEnded, pods: alive.map(({ metadata }) => metadata.name) };
  } catch (error) {
    if (isProblem(error, 'forbidden')) return { runEnded, pods: [], unverified: error.message };
    throw error;
  }
}
