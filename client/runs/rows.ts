// The rows of one run, as plain data.
import { compact, formatElapsed, formatSeconds, type Pod } from '../../core/base';
import { deadlinesOnPod } from '../../core/engines';
import {
  allTasks,
  CAUSES,
  deadlinesOf,
  explainRun,
  formatAttempt,
  formatPredecessors,
  formatWait,
  isActive,
  mainContainerOf,
  retriesOf,
  retryWarning,
  secondsLeft,
  secondsUsed,
  subjectOf,
  type Attempt,
  type DeadlineSubject,
  type Period,
  type Phase,
  type RunModel,
  type RunRef,
  type Step,
  type Task,
} from '../../core/run';

export type Icon = Phase | 'warning' | 'note' | 'heading' | 'action';

/** A row is also the argument of the commands in its menu. */
export interface Row {
  id: string;
  label: string;
  description?: string;
  tooltip?: string;
  icon: Icon;
  /** The words of its `contextValue`. */
  tags?: string[];
  children?: () => Row[];
  expanded?: boolean;
  /** Run on a click, with the row as its argument. */
  command?: string;
  context?: string;
  run?: Required<RunRef>;
  pod?: { namespace: string; name: string };
  container?: string;
}

export interface Subject {
  run: RunModel;
  podOf: (name: string) => Pod | undefined;
  now: number;
  context: string;
  watched: boolean;
  stale?: string;
  /** Its context and namespace, when they are not the view's. */
  elsewhere?: string;
}

const join = (...parts: Parameters<typeof compact>): string => compact(...parts).join(' · ');
const lines = (...parts: Parameters<typeof compact>): string => compact(...parts).join('\n');

function times({ run, podOf, now }: Subject, period: Period, about?: DeadlineSubject): string | undefined {
  const active = isActive(period);
  const used = active || period.end ? secondsUsed(period, now) : undefined;
  if (used === undefined || !active) return used === undefined ? undefined : formatSeconds(used);
  const pod = about?.attempt?.pod && podOf(about.attempt.pod);
  const left = about && secondsLeft(deadlinesOf(run, { ...about, onPod: pod ? deadlinesOnPod(pod) : undefined }), now);
  return `${formatElapsed(used)} used${left === undefined ? '' : `, ${formatElapsed(left)} left`}`;
}

const stateOf = ({ phase, cause }: Period): string | undefined =>
  cause ? CAUSES[cause][2] : phase === 'pending' || phase === 'skipped' || phase === 'failed' ? phase : undefined;

const whyPending = ({ wait }: Period): string | undefined => wait && formatWait(wait);

const HELD = { pending: 'held until it is let start', suspended: 'suspended', queued: 'queued' };

export function runRow(subject: Subject): Row {
  const { now, context, stale, elsewhere } = subject;
  const run = subject.run.state;
  const { kind, namespace, name, uid } = run;
  const explanation = explainRun(subject.run);
  const warning = allTasks(run.tasks).flatMap((task) => retryWarning(subject.run, task, now) ?? [])[0];
  const state = run.stop ? 'stopping' : run.held ? HELD[run.held] : stateOf(run);
  const summary = explanation ? explanation.ending !== 'succeeded' && explanation.summary : state;
  const ref = { kind, namespace, name, uid };
  const notes = (): Row[] =>
    (explanation?.lines ?? (run.hidden ? [run.hidden] : [])).map((label, index) => ({
      ...note(`${uid}/note/${index}`, label, 'note'),
      ...(explanation && { command: 'headroom.explainRun', context, run: ref }),
    }));

  return {
    id: uid,
    label: name,
    description: join(
      elsewhere,
      stale && 'stale',
      summary,
      times(subject, run, subjectOf(subject.run)),
      run.held !== 'pending' && whyPending(run),
    ),
    tooltip: lines(
      `${kind} ${namespace}/${name} on ${context}`,
      stale,
      warning,
      ...(explanation?.lines ?? [run.message]),
    ),
    icon: stale && !explanation ? 'unknown' : warning ? 'warning' : run.phase,
    tags: ['run', explanation ? 'finished' : 'active', ...(subject.watched ? ['watched'] : [])],
    children: () => [...notes(), ...run.tasks.map((task) => taskRow(subject, ref, task))],
    context,
    run: ref,
  };
}

const note = (id: string, label: string, icon: Icon): Row => ({ id, label, tooltip: label, icon });

function taskRow(subject: Subject, ref: Required<RunRef>, task: Task): Row {
  const id = `${ref.uid}/task/${task.id}`;
  const last = task.attempts.at(-1);
  const label = task.label;
  const role = task.cleanup && 'cleanup';
  if (!last) {
    const why = task.message ?? stateOf(task);
    const unstarted = task.phase === 'pending' && join('not started', formatPredecessors(subject.run, task));
    const description = join(role, unstarted || why);
    // A side bar of the usual width cuts the reason off.
    return { id, label, description, tooltip: lines(label, description), icon: task.phase };
  }

  const current = attemptRow(subject, ref, task, last, id);
  const retries = retriesOf(subject.run, task);
  const retried = task.attempts.length > 1 || (typeof retries === 'number' && retries > 0);
  const warning = retryWarning(subject.run, task, subject.now);
  const waiting = isActive(task) && !isActive(last);
  const description = join(
    role,
    retried && formatAttempt(subject.run, task, last.number),
    waiting ? task.message : current.description,
  );
  const row: Row = { ...current, label, description, icon: warning ? 'warning' : task.phase };
  if (!retried && !warning) return row;

  const attempts = (): Row[] =>
    task.attempts.map((attempt) => attemptRow(subject, ref, task, attempt, `${id}/${attempt.number}`));
  return {
    ...row,
    tooltip: lines(warning, task.message),
    command: undefined,
    expanded: task.phase !== 'succeeded',
    children: () => [...(warning ? [note(`${id}/warning`, warning, 'warning')] : []), ...attempts()],
  };
}

function attemptRow(subject: Subject, ref: Required<RunRef>, task: Task, attempt: Attempt, id: string): Row {
  const { steps, tasks } = attempt;
  const pod = attempt.pod ? { namespace: ref.namespace, name: attempt.pod } : undefined;
  const place = pod && { context: subject.context, run: ref, pod, tags: ['pod'] };
  const stepRow = (step: Step): Row => ({
    ...place,
    id: `${id}/step/${step.container}`,
    label: step.name,
    description: join(stateOf(step), times(subject, step)),
    tooltip: step.message,
    icon: step.phase,
    container: step.container,
    command: 'headroom.showLogs',
  });
  const lone = mainContainerOf(attempt);
  const children = (): Row[] => [...tasks.map((inner) => taskRow(subject, ref, inner)), ...steps.map(stepRow)];

  return {
    ...place,
    id,
    label: formatAttempt(subject.run, task, attempt.number),
    description: join(stateOf(attempt), times(subject, attempt, { task, attempt }), whyPending(attempt)),
    tooltip: lines(pod && `Pod ${pod.name}`, attempt.message ?? whyPending(attempt)) || undefined,
    icon: attempt.phase,
    expanded: tasks.length > 0 && attempt.phase !== 'succeeded',
    ...(lone && { container: lone.container, command: 'headroom.showLogs' }),
    ...(!lone && tasks.length + steps.length > 0 && { children }),
  };
}
