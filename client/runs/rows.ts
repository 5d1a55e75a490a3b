// The rows of one run, as plain data.
import { accountOf } from '../../cluster/runs/account';
import { attemptLeft, retryWarning, runLeft, secondsUsed, totalAttempts, type Moment } from '../../cluster/runs/clock';
import type { RunRef } from '../../cluster/runs/kinds';
import {
  allTasks,
  isActive,
  type Attempt,
  type Cause,
  type Phase,
  type Span,
  type Step,
  type Task,
} from '../../cluster/runs/state';
import { attemptWords, spell } from '../../cluster/runs/words';

export type Icon = Phase | 'warning' | 'note' | 'action';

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

export interface Subject extends Moment {
  context: string;
  watched: boolean;
  stale?: string;
  /** Its context and namespace, when they are not the view's. */
  elsewhere?: string;
}

const CAUSE_WORDS: Record<Cause, string> = {
  budget: 'cut by the budget',
  timeout: 'timed out',
  'step-timeout': 'step timed out',
  stop: 'stopped',
  memory: 'out of memory',
  error: 'failed',
};

const join = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');
const lines = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n');

/** Seconds are noise beside many minutes, and would redraw the row every second. */
const rough = (seconds: number): string => spell(seconds >= 600 ? Math.floor(seconds / 60) * 60 : seconds);

function times(span: Span, now: number, left?: number): string | undefined {
  const active = isActive(span);
  const used = active || span.end ? secondsUsed(span, now) : undefined;
  if (used === undefined) return undefined;
  if (!active) return spell(used);
  return left === undefined ? `${rough(used)} used` : `${rough(used)} used, ${rough(left)} left`;
}

const stateWords = ({ phase, cause }: Span): string | undefined =>
  cause ? CAUSE_WORDS[cause] : phase === 'pending' || phase === 'skipped' ? phase : undefined;

export function runRow(subject: Subject): Row {
  const { run, allowance, now, context, stale, elsewhere } = subject;
  const { kind, namespace, name, uid } = run;
  const account = accountOf(run, allowance);
  const warning = allTasks(run.tasks).flatMap((task) => retryWarning(subject, task) ?? [])[0];
  const state = run.stop ? 'stopping' : run.suspended ? 'suspended' : stateWords(run);
  const summary = account ? account.ending !== 'succeeded' && account.summary : state;
  const ref = { kind, namespace, name, uid };
  const notes = (): Row[] =>
    (account?.lines ?? (run.hidden ? [run.hidden] : [])).map((label, index) => ({
      ...note(`${uid}/note/${index}`, label, 'note'),
      ...(account && { command: 'headroom.explainRun', context, run: ref }),
    }));

  return {
    id: uid,
    label: name,
    description: join(stale && 'stale', summary, times(run, now, runLeft(subject)), elsewhere),
    tooltip: lines(`${kind} ${namespace}/${name} on ${context}`, stale, warning, ...(account?.lines ?? [run.message])),
    icon: stale && !account ? 'unknown' : warning ? 'warning' : run.phase,
    tags: ['run', account ? 'finished' : 'active', ...(subject.watched ? ['watched'] : [])],
    children: () => [...notes(), ...run.tasks.map((task) => taskRow(subject, ref, task))],
    context,
    run: ref,
  };
}

const note = (id: string, label: string, icon: Icon): Row => ({ id, label, tooltip: label, icon });

function taskRow(subject: Subject, ref: Required<RunRef>, task: Task): Row {
  const id = `${ref.uid}/task/${task.id}`;
  const last = task.attempts.at(-1);
  const total = totalAttempts(task, subject.allowance);
  const label = task.label;
  const role = task.cleanup && 'cleanup';
  if (!last) {
    const why = task.message ?? stateWords(task);
    return { id, label, description: join(role, task.phase === 'pending' ? 'not started' : why), icon: task.phase };
  }

  const current = attemptRow(subject, ref, task, last, id);
  const retried = task.attempts.length > 1 || (total ?? 1) > 1;
  const warning = retryWarning(subject, task);
  const waiting = isActive(task) && !isActive(last);
  const description = join(
    role,
    retried && attemptWords(last.number, total),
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
    description: join(stateWords(step), times(step, subject.now)),
    tooltip: step.message,
    icon: step.phase,
    container: step.container,
    command: 'headroom.showLogs',
  });
  // Argo's only container is its attempt, and needs no row of its own.
  const lone = ref.kind === 'Workflow' && steps.length === 1 ? steps[0] : undefined;
  const children = (): Row[] => [...tasks.map((inner) => taskRow(subject, ref, inner)), ...steps.map(stepRow)];

  return {
    ...place,
    id,
    label: attemptWords(attempt.number, totalAttempts(task, subject.allowance)),
    description: join(stateWords(attempt), times(attempt, subject.now, attemptLeft(subject, task, attempt))),
    tooltip: lines(pod && `Pod ${pod.name}`, attempt.message) || undefined,
    icon: attempt.phase,
    expanded: tasks.length > 0 && attempt.phase !== 'succeeded',
    ...(lone && { container: lone.container, command: 'headroom.showLogs' }),
    ...(!lone && tasks.length + steps.length > 0 && { children }),
  };
}
