/** What a run has done so far, in the same terms for both engines. Times are milliseconds since the epoch. */
import { groupBy, type KubeObject } from '../base';
import type { StopMode } from './stop';
import type { FoundWork, WorkId } from './work';

/** A run as a cluster returns it. Only its engine looks inside. */
export type RunObject = KubeObject & { kind: string; spec?: object; status?: object };

export interface RunRef {
  kind: string;
  namespace: string;
  name: string;
  /** Tells a run from a later one with the same name. */
  uid?: string;
}

/** `cut` is an end imposed from outside: by a time limit or a stop. */
export type Phase = 'pending' | 'running' | 'succeeded' | 'failed' | 'cut' | 'skipped' | 'unknown';

const IMPOSED = ['run-timeout', 'task-timeout', 'step-timeout', 'never-started', 'stopped'] as const;

/** Why something did not succeed. `run-timeout` is a budget that it shares, and `task-timeout` its own. */
export type Cause =
  (typeof IMPOSED)[number] | 'oom-killed' | 'image-pull-failed' | 'evicted' | 'step-failed' | 'invalid';

/** What keeps something Pending. `turn` is a limit on parallelism, and `start` the ordinary start of a pod. */
export interface Wait {
  on:
    | 'controller'
    | 'definition'
    | 'lock'
    | 'turn'
    | 'quota'
    | 'node'
    | 'volume'
    | 'image'
    | 'sidecar'
    | 'start'
    | 'other';
  /** The engine's or the scheduler's own words. */
  detail?: string;
  /** What proved it is gone. */
  isGuess?: boolean;
}

export interface Period {
  phase: Phase;
  start?: number;
  end?: number;
  cause?: Cause;
  /** The engine's own words. */
  message?: string;
  /** While it is Pending, or else for most of the time that it was, where that is known. */
  wait?: Wait;
}

/** A step that failed with no cause was allowed to. */
export interface Step extends Period {
  name: string;
  container: string;
  /** Its exit code is also the one that its engine gives a step that was killed. */
  mayBeKilled?: boolean;
}

/** A container of an attempt's pod that is none of its steps. */
export interface Helper {
  /** Such as "sidecar db". */
  title: string;
  container: string;
}

export interface Attempt extends Period {
  /** From 1. */
  number: number;
  /** What its pod names it by, for when the status does not yet name the pod. */
  id?: string;
  pod?: string;
  /** It ran a pod or a request itself, so its length says how long the work takes. */
  didWork?: boolean;
  /** When it stopped being Pending, where the engine records that. */
  workStart?: number;
  /** When it was due, if that was well before `start`. That wait counts against no timeout of its own. */
  queuedSince?: number;
  /** Set if it ended before its work began. */
  cutWhile?: 'pending' | 'retrying';
  /** It does no work, and only waits for a time or to be resumed. */
  isSuspension?: boolean;
  /** The helper that failed, which the steps may have outlived. */
  failedHelper?: Helper & { cause: Cause };
  /** Those that its first step waits for, for as long as that step has not ended. */
  awaits?: Helper[];
  steps: Step[];
  /** What an Argo steps or DAG template ran. */
  tasks: Task[];
}

export interface Task extends Period {
  /** Unique in its run. */
  id: string;
  /** Its name, told apart from the other members of a matrix or loop. */
  label: string;
  work: WorkId;
  /** The definition that it borrows, whose history it adds to. */
  historyKey?: string;
  parent?: Task;
  cleanup: boolean;
  /** Its failure does not fail the run. */
  tolerated?: boolean;
  /** Why it was skipped: its own condition was false, or a result that it takes is missing. */
  skippedBy?: 'condition' | 'result';
  /** It has been asked to stop, which forfeits its retries. */
  stopping?: boolean;
  attempts: Attempt[];
  /** What the controller gave it, which can differ from what was written. `timeout` is in seconds. */
  retries?: number;
  timeout?: number;
  cutBy?: SharedBudget;
  /** The engine's reason for leaving retries unused. */
  gaveUp?: string;
}

/** The time that a run, or one of its phases, has spent. Its limit is that of the work at `path`. */
export interface SharedBudget extends Period {
  path: string[];
  /** The tasks that it ends. */
  over: ('main' | 'cleanup')[];
  /** Once it has run out nothing is retried, not even what it does not end. */
  endsRetries?: boolean;
}

/** Why a `finally` task or an exit handler may not do its work. */
export type CleanupDoubt = { cleanup: string } & (
  | { why: 'condition' }
  /** It is skipped unless `task` gives that result. */
  | { why: 'result'; result: string; task: string }
  /** It runs although that output has not been set. */
  | { why: 'output'; output: string }
  /** A stop ends a DAG at once, before any handler in it can start. */
  | { why: 'dag' }
);

export interface RunStatus extends Period {
  /** The engine's word for its state. */
  reason?: string;
  budgets: SharedBudget[];
  cutBy?: SharedBudget;
  stop?: StopMode;
  /** `pending` has not been let start. `suspended` was paused, and cannot end until it is resumed. `queued` waits for a
   * lock or its turn, and until then heeds only a stop that skips cleanup. */
  held?: 'pending' | 'suspended' | 'queued';
  /** The `finally` tasks or exit handlers that are due and have not started. Undefined while they are not known. */
  cleanup?: string[];
  /** Only for a run that is going or was stopped. */
  cleanupDoubts?: CleanupDoubt[];
  /** The runs that it has started and that its controller does not stop with it. */
  childRuns?: (RunRef & { cleanup: boolean })[];
  /** Its controller says that it has failed to end it. */
  isStuck?: boolean;
  cleanupStart?: number;
  tasks: Task[];
  /** Why its tasks cannot be shown. */
  hidden?: string;
}

export interface RunState extends RunStatus, Required<RunRef> {
  /** What its engine calls its parts. A run that is a single task has none. */
  terms?: { work: string; cleanup: string };
}

/** What a run has done, and the way to what its definition allows. */
export interface RunModel {
  state: RunState;
  find(id: WorkId): FoundWork | undefined;
}

export const refOf = ({ kind, metadata: { namespace = '', name, uid } }: RunObject): Required<RunRef> => ({
  kind,
  namespace,
  name,
  uid,
});

export const isActive = ({ phase }: Period): boolean => phase === 'pending' || phase === 'running';

export const failedBy = (cause: Cause): Period => ({
  phase: IMPOSED.some((imposed) => imposed === cause) ? 'cut' : 'failed',
  cause,
});

export const secondsUsed = ({ start, end }: Period, now: number): number | undefined =>
  start === undefined ? undefined : Math.max(0, (end ?? now) - start) / 1000;

/** Every task, at any depth and in every attempt. */
export const allTasks = (tasks: Task[]): Task[] =>
  tasks.flatMap((task) => [task, ...task.attempts.flatMap((attempt) => allTasks(attempt.tasks))]);

/** Gives a task's label, after that of what holds it if a task in another place has the same. */
export function labeller(tasks: Task[]): (task: Task) => string {
  const byLabel = groupBy(allTasks(tasks), ({ label }) => label);
  const labelOf = ({ label, parent }: Task): string =>
    parent && byLabel.get(label)?.some((other) => other.parent?.id !== parent.id)
      ? `${labelOf(parent)}/${label}`
      : label;
  return labelOf;
}

/** A pod's only container, when it is no step of the author's. */
export const mainContainerOf = ({ steps: [first, other] }: Attempt): Step | undefined =>
  first?.container === 'main' && !other ? first : undefined;
