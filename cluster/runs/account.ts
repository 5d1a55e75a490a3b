// Why a finished run ended.
import type { Allowance } from '../../core/protocol';
import { brief } from '../kube/errors';
import { totalAttempts } from './clock';
import { MODE_WORDS } from './modes';
import { allTasks, isActive, type Attempt, type Cause, type RunState, type Task } from './state';
import { attemptWords, enumerate, spell } from './words';

export interface Account {
  ending: 'succeeded' | 'budget' | 'stop' | 'timeout' | 'memory' | 'failed';
  /** A few words, for a list. */
  summary: string;
  /** Sentences: the cause, then each task that did not succeed, then the cleanup. */
  lines: string[];
}

const MOST_TASKS = 8;
/** All that a TaskRun alone can tell. */
const PARENT_BUDGET = "its PipelineRun's budget";

/** Undefined while the run is still going. `allowance` adds Argo's number of attempts. */
export function accountOf(run: RunState, allowance?: Allowance | null): Account | undefined {
  if (isActive(run) || run.phase === 'unknown') return undefined;
  const leaves = finalTasks(run.tasks);
  const failures = leaves.filter(({ cause }) => cause);
  const [ending, summary, headline] = verdict(run, failures);

  const told = [...failures, ...leaves.filter((task) => task.phase === 'succeeded' && task.attempts.length > 1)];
  const unstarted = leaves.filter(({ phase, cleanup }) => phase === 'skipped' && !cleanup).map(({ label }) => label);
  const lines = [
    headline,
    ...told.slice(0, MOST_TASKS).map((task) => taskLine(task, totalAttempts(task, allowance))),
    told.length > MOST_TASKS && `${told.length - MOST_TASKS} more tasks failed or were retried.`,
    unstarted.length > 0 && `${run.cause ? 'Never started' : 'Skipped'}: ${enumerate(unstarted)}.`,
    run.hidden ?? cleanupLine(run),
  ];
  return { ending, summary, lines: lines.filter((line) => typeof line === 'string') };
}

/** The tasks that did the work, in the last attempt of whatever contains them. */
function finalTasks(tasks: Task[]): Task[] {
  return tasks.flatMap((task) => {
    const inner = task.attempts.at(-1)?.tasks ?? [];
    if (!inner.length) return [task];
    return finalTasks(inner).map((leaf) => (task.tolerated ? { ...leaf, tolerated: true } : leaf));
  });
}

type Verdict = [ending: Account['ending'], summary: string, headline: string];

function verdict(run: RunState, failures: Task[]): Verdict {
  const after = run.start && run.end ? ` after ${spell((run.end - run.start) / 1000)}` : '';
  if (!run.cause) {
    const tolerated = failures.length ? `, with ${enumerate(failures.map(({ label }) => label))} allowed to fail` : '';
    return ['succeeded', 'succeeded', `Succeeded${after}${tolerated}.`];
  }
  const any = (cause: Cause): boolean => failures.some((task) => task.cause === cause);
  if (run.cause === 'stop' || (run.stop && run.cause !== 'budget' && any('stop'))) {
    const how = run.stop && run.kind !== 'TaskRun' ? ` (${MODE_WORDS[run.stop].toLowerCase()})` : '';
    return ['stop', 'stopped on request', `Stopped on request${how}, not by a budget.`];
  }
  // Before 1.2, and for `finally` still, Tekton reports a spent budget as a plain failure.
  return run.cause === 'budget' || any('budget') ? outOfTime(run, failures) : failed(run, failures, after);
}

function outOfTime(run: RunState, failures: Task[]): Verdict {
  const spent = [
    ...new Set([...failures.map(({ budget }) => budget), run.budget].filter((words) => words !== undefined)),
  ];
  const [first = PARENT_BUDGET, ...later] = spent;
  const duringCleanup = run.cleanupStart && !failures.length && /^(timeouts\.|the )tasks/.test(first);
  const known = run.tasks.every(({ phase }) => phase !== 'unknown');
  const note = duringCleanup && known ? ' No task was cut: Tekton kept that clock running during cleanup.' : '';
  const then = later.length ? `, and then ${enumerate(later)}` : '';
  return ['budget', `out of time: ${first}`, `Out of time: ${first} ran out${then}.${note}`];
}

const FAILURES: Partial<Record<Cause, [Account['ending'], string]>> = {
  memory: ['memory', 'ran out of memory'],
  timeout: ['timeout', 'timed out'],
  'step-timeout': ['timeout', 'timed out'],
  stop: ['stop', 'was stopped on request'],
};

function failed(run: RunState, failures: Task[], after: string): Verdict {
  // The earliest failure is the likeliest cause of the others.
  const [first] = failures
    .filter(({ tolerated }) => !tolerated)
    .sort((a, b) => (a.end ?? Infinity) - (b.end ?? Infinity));
  // Any other reason is the PipelineRun's own, such as a missing Task.
  if (!first?.cause || (run.kind === 'PipelineRun' && run.reason !== 'Failed')) {
    const reason = run.reason && run.reason !== 'Failed' ? ` (${run.reason})` : '';
    return [
      'failed',
      `failed${reason}`,
      `Failed${after}${reason}: ${brief(run.message ?? 'no reason was given', 400)}`,
    ];
  }
  const [ending, what] = FAILURES[first.cause] ?? ['failed', 'failed'];
  return [ending, `${first.label} ${what}`, `Failed${after}, because ${first.label} ${what}.`];
}

function taskLine(task: Task, total?: number): string {
  const last = task.attempts.at(-1);
  if (!last) return `${task.label} failed: ${brief(task.message ?? 'no reason was given', 200)}.`;
  const attempt = task.attempts.length > 1 || (total ?? 1) > 1 ? `${attemptWords(last.number, total)} ` : '';
  const subject = attempt ? `${task.label}: ${attempt}` : `${task.label} `;
  if (task.phase === 'succeeded') return `${subject}succeeded.`;

  const unused = total && total > last.number ? range(last.number + 1, total) : undefined;
  const gaveUp = task.message !== last.message && task.message && !task.message.startsWith('No more retries');
  const between = task.cause !== last.cause && task.budget ? ` Then ${task.budget} ran out.` : '';
  const why =
    between ||
    (gaveUp && task.cause !== 'stop' && task.cause !== 'budget' ? ` Argo gave up: ${brief(task.message!, 200)}.` : '');
  return `${subject}${fate(task, last)}${unused ? `, and ${unused} never started` : ''}.${why}${orphanNote(last)}`;
}

const range = (from: number, to: number): string =>
  from === to ? `attempt ${from}` : `attempts ${from} ${to === from + 1 ? 'and' : 'to'} ${to}`;

function fate(task: Task, attempt: Attempt): string {
  const { start, end, cause, steps, message = '' } = attempt;
  const after = start && end ? ` after ${spell((end - start) / 1000)}` : '';
  const step = steps.find((candidate) => candidate.cause === cause);
  const where = step && (steps.length > 1 || task.retries !== undefined) ? ` in step ${step.name}` : '';
  const pending = /Previous status: \[Pending\]/.test(message) ? ' while its pod was still pending' : '';
  switch (cause) {
    case 'budget':
      return `was cut${after} by ${task.budget ?? PARENT_BUDGET}${pending}`;
    case 'stop':
      return `was stopped${after}`;
    case 'timeout':
      return `reached its timeout${task.timeout ? ` of ${spell(task.timeout)}` : after}${pending}`;
    case 'step-timeout':
      return `reached the timeout of step ${step?.name}`;
    case 'memory':
      return `ran out of memory${where}`;
    default:
      return `failed${where}${after} (${brief(step?.message ?? (message || 'no reason was given'), 200)})`;
  }
}

/** Tekton may already have made the retry's pod, and then never deletes it. */
const orphanNote = ({ number, pod, phase, message = '' }: Attempt): string =>
  number > 1 && !pod && phase === 'cut' && message.includes('[ToBeRetried]')
    ? ' It was cut between attempts, so a pod may have been left behind.'
    : '';

function cleanupLine(run: RunState): string | undefined {
  const tasks = finalTasks(allTasks(run.tasks).filter(({ cleanup }) => cleanup));
  const names = (...phases: string[]): string =>
    enumerate([...new Set(tasks.filter(({ phase }) => phases.includes(phase)).map(({ label }) => label))]);
  if (!tasks.length) return run.cleanup?.length ? `Cleanup did not run: ${enumerate(run.cleanup)}.` : undefined;
  const parts: [string, string][] = [
    ['Cleanup ran', names('succeeded')],
    ['Cleanup did not succeed', names('failed', 'cut')],
    ['Cleanup was still going when the run ended', names('running', 'pending')],
    [run.kind === 'Workflow' || run.cleanupStart ? 'Cleanup was skipped' : 'Cleanup did not run', names('skipped')],
    ['Cleanup started, but its result is not known', names('unknown')],
  ];
  return parts.flatMap(([words, which]) => (which ? `${words}: ${which}.` : [])).join(' ');
}
