import { messageOf, type Pod } from '../../core/base';
import {
  isFinished,
  purposeOf,
  parentOf,
  readRun,
  requestedMode,
  runKindOf,
  stopModes,
  stopPatch,
  worksFor,
} from '../../core/engines';
import {
  cleanupOf,
  refOf,
  type CleanupOutcome,
  type RunObject,
  type RunRef,
  type RunState,
  type StopMode,
} from '../../core/run';
import { deadline, find, isProblem, list, patch, PODS, sleep, targetOf, type Connection } from '../kube';
import { getRun, withChildren } from './lookup';

export const STOP_WAIT_SECONDS = 60;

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
  /** Its pods and its child runs that have not ended, at any depth. */
  pods: string[];
  childRuns: string[];
  /** Its controller will not end it in this mode, however long one waits. */
  stuck?: boolean;
  /** Why the last look was incomplete. */
  unverified?: string;
}

export interface StopResult extends Remains {
  /** The run has ended, and no pod or child run of it is known to be alive. */
  stopped: boolean;
  alreadyFinished: boolean;
  /** The mode in force, which is stronger than the one asked for if someone had asked for more. */
  mode: StopMode;
  /** Given once the run has ended, unless it has been deleted or its tasks cannot be read. */
  cleanup?: CleanupOutcome;
}

/** Asks a run to stop, then waits to see that it did. */
export async function stopRun(connection: Connection, ref: RunRef, options: StopOptions): Promise<StopResult> {
  const run = await requestStop(connection, ref, options);
  const remains = await awaitEnd(connection, refOf(run), options);
  const latest = remains.runEnded ? await readEnded(connection, refOf(run), options.signal) : undefined;
  return {
    ...remains,
    cleanup: latest && !latest.hidden ? cleanupOf(latest) : undefined,
    stopped: hasEnded(remains),
    alreadyFinished: isFinished(run),
    mode: requestedMode(run) ?? options.mode,
  };
}

const readEnded = (connection: Connection, ref: RunRef, signal?: AbortSignal): Promise<RunState | undefined> =>
  getRun(connection, ref, signal)
    .then(async (run) => (await withChildren(connection, run, signal)).state)
    .catch(() => void signal?.throwIfAborted());

/** Asks a run and its child runs to stop, without waiting, and returns it. A finished run is left as it is. */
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
  // The run first, so that it starts nothing new.
  run = await patchRun(connection, run, mode, signal);
  await stopChildren(connection, run, signal);
  return run;
}

async function patchRun(
  connection: Connection,
  run: RunObject,
  mode: StopMode,
  signal?: AbortSignal,
): Promise<RunObject> {
  const change = isFinished(run) ? undefined : stopPatch(run, mode);
  if (!change) return run;
  try {
    return await patch<RunObject>(connection, targetOf(refOf(run)), change, { signal });
  } catch (error) {
    // Tekton refuses the patch if the run has finished in the meantime.
    const latest = isProblem(error, 'refused') ? await getRun(connection, refOf(run), signal) : undefined;
    if (latest && isFinished(latest)) return latest;
    throw error;
  }
}

/** Passes on the stop that a run has been given, and returns its child runs. */
async function stopChildren(connection: Connection, run: RunObject, signal?: AbortSignal): Promise<RunObject[]> {
  const mode = requestedMode(run);
  const children = (readRun(run).childRuns ?? []).map(async ({ cleanup, ...ref }) => {
    const child = await find<RunObject>(connection, targetOf(ref), { signal });
    if (!child || parentOf(child)?.uid !== run.metadata.uid) return [];
    const isEnded = mode === 'now' || (mode === 'cleanup' && !cleanup);
    return isEnded ? requestStop(connection, refOf(child), { mode, signal }) : child;
  });
  return (await Promise.all(children)).flat();
}

const hasEnded = ({ runEnded, pods, childRuns }: Remains): boolean => runEnded && !pods.length && !childRuns.length;

// Polls, because the wait is short and should need no right to watch.
async function awaitEnd(connection: Connection, ref: Required<RunRef>, options: StopOptions): Promise<Remains> {
  const end = Date.now() + options.timeoutSeconds * 1000;
  let remains: Remains = { runEnded: false, pods: [], childRuns: [] };
  for (let pause = 100; ; pause = Math.min(pause * 2, 1000)) {
    const limit = deadline(Math.max(end - Date.now(), 2000), options.signal);
    try {
      remains = await look(connection, ref, limit.signal);
      if (hasEnded(remains) || remains.stuck) return remains;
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
  const found = await find<RunObject>(connection, targetOf(ref), { signal });
  const run = found?.metadata.uid === ref.uid ? found : undefined;
  const runEnded = !run || isFinished(run);
  // A child may have been made just before the stop, and named in the status only since.
  const children = run ? await stopChildren(connection, run, signal) : [];
  const below = await Promise.all(children.map((child) => look(connection, refOf(child), signal)));
  const own = await livePods(connection, ref, signal);
  const pods = [...own.pods, ...below.flatMap((child) => child.pods)];
  const childRuns = below.flatMap(({ runEnded, stuck, childRuns }, index) =>
    runEnded || stuck ? childRuns : [children[index]!.metadata.name, ...childRuns],
  );
  // Tekton fails to cancel a run that has had a child run. With cleanup it ends all the same, once they have.
  const isIdle = !pods.length && !childRuns.length;
  const stuck = run && children.length > 0 && isIdle && requestedMode(run) === 'now' && readRun(run).isStuck;
  return { ...own, runEnded, pods, childRuns, ...(stuck && { stuck }) };
}

async function livePods(
  connection: Connection,
  ref: RunRef,
  signal: AbortSignal,
): Promise<Pick<Remains, 'pods' | 'unverified'>> {
  try {
    const labelSelector = `${runKindOf(ref.kind).podLabel}=${ref.name}`;
    const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
    const selection = { resource: PODS, namespace: ref.namespace, labelSelector, fieldSelector };
    const { items } = await list<Pod>(connection, selection, { signal });
    const alive = items.filter((pod) => worksFor(pod, ref) && purposeOf(pod) !== 'housekeeping');
    return { pods: alive.map(({ metadata }) => metadata.name) };
  } catch (error) {
    if (isProblem(error, 'forbidden')) return { pods: [], unverified: error.message };
    throw error;
  }
}
