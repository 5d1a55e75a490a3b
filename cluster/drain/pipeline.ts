// What a pod's run has to do with a drain.
import type { Pod } from '../../core/base';
import { attemptOfPod, deadlinesOfPod, engineOf, isFinished } from '../../core/engines';
import { formatRetryOutlook, isActive, retryOutlook, secondsLeft } from '../../core/run';
import type { RunModel, RunRef, Task } from '../../core/run';
import { formatStopEffects, Run, type PodRun } from '../runs';

export const runName = ({ kind, name }: Pick<RunRef, 'kind' | 'name'>): string => `${kind} "${name}"`;

/** Tells runs apart where a uid may be missing. */
export const runKey = ({ kind, namespace, name }: RunRef): string => `${kind}/${namespace}/${name}`;

/** With a limit that is not known, the others still bound it. */
export function timeLeft(pod: Pod, { run, unavailable }: PodRun, now: number): number | 'unlimited' | 'unknown' {
  return (
    secondsLeft(deadlinesOfPod(run, pod), now) ?? (attemptOfPod(run, pod) && !unavailable ? 'unlimited' : 'unknown')
  );
}

/** What stopping a run does, and the cleanup that it loses by that. */
export function ifStopped(ref: RunRef, run: Run | undefined): { effects: string; skippedCleanup?: string[] } {
  if (!run || run.object.kind !== ref.kind) return { effects: 'What cleanup it will then run is not known.' };
  const doubts = run.state.cleanupDoubts ?? [];
  const skipped = new Set(doubts.flatMap(({ cleanup, why }) => (why === 'result' || why === 'dag' ? cleanup : [])));
  return { effects: formatStopEffects(run.state, 'cleanup'), ...(skipped.size && { skippedCleanup: [...skipped] }) };
}

/** Ends the sentence "If evicted, it …". */
export function ifEvicted(pod: Pod, { run }: PodRun, now: number): string {
  const found = attemptOfPod(run, pod)?.task;
  if (!run || !found) return formatRetryOutlook({ verdict: 'unknown' });
  const { model, task } = covering(run, found);
  return formatRetryOutlook(retryOutlook(model, task, now), task);
}

/** The run and the task, made to know each other even where the run's plan leaves out the task or one around it. */
function covering(run: Run, given: Task): { model: RunModel; task: Task } {
  const outer = given.parent && covering(run, given.parent);
  const model = outer?.model ?? run;
  const alone = run.find(given.work) ? undefined : engineOf(run.object.kind).pods.taskAlone?.(run.object, given);
  const work = alone && new Run(alone.run).find({ ...given.work, path: [] });
  return {
    model: { state: run.state, find: (id) => (work && id === given.work ? work : model.find(id)) },
    task: { ...given, parent: outer?.task, tolerated: alone?.tolerated ?? given.tolerated },
  };
}

/** Whether the engine is done with the pod's work. The pod may still run: a sidecar, or a step that ignored a stop. */
export function isLeftOver(pod: Pod, { run }: PodRun): boolean {
  const attempt = attemptOfPod(run, pod)?.attempt;
  return (!!run && isFinished(run.object)) || (!!attempt && !isActive(attempt));
}

/**
 * Whether the engine still takes a finished pod to be working. If it then finds the pod missing, Tekton runs the task
 * again and Argo fails the step.
 */
export function awaitsResult(pod: Pod, { run }: PodRun): boolean {
  if (!run || isLeftOver(pod, { run })) return false;
  const [attempt, { name }] = [attemptOfPod(run, pod)?.attempt, pod.metadata];
  return !!engineOf(run.object.kind).pods.isUnrecorded?.(pod) || (!!attempt && (attempt.pod ?? name) === name);
}
