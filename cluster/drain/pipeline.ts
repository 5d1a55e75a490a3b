// What a pod's run has to do with a drain.
import type { Pod } from '../../core/base';
import { attemptOfPod, deadlinesOfPod, engineOf, isFinished } from '../../core/engines';
import { formatRetryOutlook, isActive, retryOutlook, secondsLeft, type RunRef } from '../../core/run';
import type { PodRun } from '../runs';

export const runName = ({ kind, name }: Pick<RunRef, 'kind' | 'name'>): string => `${kind} "${name}"`;

export const isAffinityAssistant = ({ metadata }: Pod): boolean =>
  metadata.labels?.['app.kubernetes.io/component'] === 'affinity-assistant';

/** With a limit that is not known, the others still bound it. */
export function timeLeft(pod: Pod, { run, unavailable }: PodRun, now: number): number | 'unlimited' | 'unknown' {
  return (
    secondsLeft(deadlinesOfPod(run, pod), now) ?? (attemptOfPod(run, pod) && !unavailable ? 'unlimited' : 'unknown')
  );
}

/** Ends the sentence "If evicted, it …". */
export function ifEvicted(pod: Pod, { run }: PodRun, now: number): string {
  const task = attemptOfPod(run, pod)?.task;
  return formatRetryOutlook(run && task ? retryOutlook(run, task, now) : { verdict: 'unknown' }, task);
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
