/** Why a finished run ended. */
import { isActive, type Cause, type RunState, type SharedBudget, type Task } from './state';

export interface Outcome {
  /** The root cause. A run that succeeded has none. */
  cause?: Cause;
  /** The task whose failure that is, unless it is the run's own. */
  culprit?: Task;
  /** The budgets that ran out, in order. */
  spent: SharedBudget[];
  /** The tasks that did the work, and those of them that did not succeed. */
  tasks: Task[];
  failures: Task[];
}

/** Undefined while the run is still going. */
export function outcomeOf(run: RunState): Outcome | undefined {
  if (isActive(run) || run.phase === 'unknown') return undefined;
  const tasks = finalTasks(run.tasks);
  const failures = tasks.filter(({ cause }) => cause);
  const spent = [...new Set([...failures, run].flatMap(({ cutBy }) => cutBy ?? []))];
  // The earliest failure is the likeliest cause of the others.
  const [first] = failures
    .filter(({ tolerated }) => !tolerated)
    .sort((a, b) => (a.end ?? Infinity) - (b.end ?? Infinity));
  const { cause } = run;
  const facts = { spent, tasks, failures };
  const any = (wanted: Cause): boolean => failures.some((task) => task.cause === wanted && !task.cleanup);

  if (!cause || cause === 'stopped' || cause === 'run-timeout' || cause === 'invalid') return { ...facts, cause };
  if (run.stop && any('stopped')) return { ...facts, cause: 'stopped' };
  // Before 1.2, and for `finally` still, Tekton reports a spent budget as a plain failure.
  if (any('run-timeout') || first?.cause === 'run-timeout') return { ...facts, cause: 'run-timeout' };
  return { ...facts, cause: first?.cause ?? cause, culprit: first };
}

/** Those in the last attempt of whatever contains them, and that too where they do not tell why it failed. */
export function finalTasks(tasks: Task[]): Task[] {
  return tasks.flatMap((task) => {
    const inner = finalTasks(task.attempts.at(-1)?.tasks ?? []);
    const isOwn = task.cause === 'step-failed' || task.cause === 'invalid';
    const isUnexplained = isOwn && !inner.some(({ cause, tolerated }) => cause && !tolerated);
    const leaves = inner.map((leaf) => (task.tolerated ? { ...leaf, tolerated: true } : leaf));
    return !inner.length || isUnexplained || task.gaveUp ? [...leaves, task] : leaves;
  });
}
