// What a run has done so far, in the same terms for both engines. Times are milliseconds since the epoch.
import type { RunRef } from './kinds';
import type { StopMode } from './modes';

/** `cut` is an end imposed from outside: by a time limit or a stop. */
export type Phase = 'pending' | 'running' | 'succeeded' | 'failed' | 'cut' | 'skipped' | 'unknown';

/** Why something did not succeed. `timeout` is its own limit, and `budget` one that it shares with the rest. */
export type Cause = 'budget' | 'timeout' | 'step-timeout' | 'stop' | 'memory' | 'error';

export interface Span {
  phase: Phase;
  start?: number;
  end?: number;
  cause?: Cause;
  /** The engine's own words. */
  message?: string;
}

export interface Step extends Span {
  name: string;
  container: string;
}

export interface Attempt extends Span {
  /** From 1. */
  number: number;
  pod?: string;
  steps: Step[];
  /** What an Argo steps or DAG template ran. */
  tasks: Task[];
}

export interface Task extends Span {
  /** Unique in its run. */
  id: string;
  /** The pipeline task, or the Argo step or DAG task. */
  name: string;
  /** The name, told apart from the other members of a matrix or loop. */
  label: string;
  /** Its key in an `Allowance`: the pipeline task or the Argo template. */
  work: string;
  cleanup: boolean;
  /** Its failure does not fail the run. */
  tolerated?: boolean;
  attempts: Attempt[];
  /** What Tekton gave the TaskRun, which can differ from what was written. `timeout` is in seconds. */
  retries?: number;
  timeout?: number;
  /** The budget that cut it, in words. */
  budget?: string;
}

export interface RunState extends Span, Required<RunRef> {
  /** The engine's word for its state. */
  reason?: string;
  /** The budget that the engine blames, in words. */
  budget?: string;
  stop?: StopMode;
  /** Held by `PipelineRunPending` or `spec.suspend`. */
  suspended: boolean;
  /** The `finally` tasks or exit handlers that it has. Undefined while its definition is not known. */
  cleanup?: string[];
  cleanupStart?: number;
  tasks: Task[];
  /** Why its tasks cannot be shown. */
  hidden?: string;
}

export const isActive = ({ phase }: Span): boolean => phase === 'pending' || phase === 'running';

export const timeOf = (text?: string | null): number | undefined => (text && Date.parse(text)) || undefined;

export const phaseAfter = (cause: Cause): Phase => (cause === 'error' || cause === 'memory' ? 'failed' : 'cut');

/** Every task, at any depth and in every attempt. */
export const allTasks = (tasks: Task[]): Task[] =>
  tasks.flatMap((task) => [task, ...task.attempts.flatMap((attempt) => allTasks(attempt.tasks))]);
