// The time limits that are running down on a pod.
import type { Seconds } from '../../core/protocol';
import { timeOf } from '../runs/state';
import { secondsOf } from '../runs/words';
import { argoTemplate, flagOf, type Executor, type Turn } from './executor';
import { isCleanup, type Owner } from './owner';
import { envOf, hasEnded, type Pod } from './pod';
import { span } from './words';

export interface Clock {
  /** Such as "the step's timeout". */
  name: string;
  start: number;
  end: number;
}

/** Tekton gives a pod this much of its TaskRun's timeout as a backstop, and the largest 32-bit number for none. */
const BACKSTOP = 1.5;
const NO_BACKSTOP = 2 ** 31 - 1;

const clock = (name: string, start: number | undefined, seconds: Seconds | undefined): Clock[] =>
  start && typeof seconds === 'number' && seconds > 0 ? [{ name, start, end: start + seconds * 1000 }] : [];

/** The one that ends first comes first. */
export function clocksOf(pod: Pod, executor: Executor | undefined, owner: Owner, turn: Turn | undefined): Clock[] {
  if (hasEnded(pod)) return [];
  const own = clock("the pod's activeDeadlineSeconds", timeOf(pod.status?.startTime), pod.spec.activeDeadlineSeconds);
  const clocks =
    executor?.engine === 'tekton'
      ? tektonClocks(pod, owner, turn)
      : [...(executor ? argoClocks(pod, owner) : []), ...own];
  return clocks.sort((a, b) => a.end - b.end);
}

function tektonClocks(pod: Pod, { run, taskRun, allowance }: Owner, turn: Turn | undefined): Clock[] {
  const { activeDeadlineSeconds: backstop = NO_BACKSTOP } = pod.spec;
  const estimate = backstop < NO_BACKSTOP ? Math.round(backstop / BACKSTOP) : undefined;
  const status = run?.kind === 'PipelineRun' ? run.status : undefined;
  const start = timeOf(status?.startTime);
  return [
    ...clock("the step's timeout", turn?.since, turn && secondsOf(flagOf(turn.container, '-timeout'))),
    ...(taskRun?.spec?.timeout && taskRun.status?.startTime
      ? clock("the task's timeout", timeOf(taskRun.status.startTime), secondsOf(taskRun.spec.timeout))
      : clock("the task's timeout, estimated from the pod", timeOf(pod.metadata.creationTimestamp), estimate)),
    ...(isCleanup(pod)
      ? clock("the run's `finally` budget", timeOf(status?.finallyStartTime), allowance?.phases.finally)
      : clock("the run's `tasks` budget", start, allowance?.phases.tasks)),
    ...clock("the run's `pipeline` budget", start, allowance?.run),
  ];
}

function argoClocks(pod: Pod, { run, allowance }: Owner): Clock[] {
  const created = timeOf(pod.metadata.creationTimestamp) ?? 0;
  const started = run?.kind === 'Workflow' && !isCleanup(pod) ? timeOf(run.status?.startedAt) : undefined;
  const workflow = clock("the workflow's activeDeadlineSeconds", started, allowance?.run);
  // The earlier of the workflow's deadline and the end of a retry's maxDuration, or else the year 1.
  const given = timeOf(envOf(pod, 'ARGO_DEADLINE')) ?? 0;
  const differs = !workflow.some(({ end }) => Math.abs(end - given) <= 1000);
  // Once the pod has started, the timeout is its activeDeadlineSeconds. Before that, a retry's attempt escapes it.
  const attempt = /\(\d+\)$/.test(pod.metadata.annotations?.['workflows.argoproj.io/node-name'] ?? '');
  const pending = pod.status?.phase === 'Pending' && !attempt;
  return [
    ...workflow,
    ...(differs ? clock('the deadline that Argo gave the pod', created, (given - created) / 1000) : []),
    ...(pending ? clock("the template's timeout", created, secondsOf(argoTemplate(pod).timeout)) : []),
  ];
}

/** Such as "4m10s is left of the task's timeout (15m)". */
export function timeLeft({ name, start, end }: Clock, now: number): string {
  const limit = `${name} (${span(end - start)})`;
  return end > now
    ? `${span(end - now)} is left of ${limit}`
    : `${span(now - end)} has passed since the end of ${limit}`;
}
