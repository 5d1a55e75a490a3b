// Why a finished run ended.
import type { Allowance } from '../../../../server/src/protocol';
import { brief } from '../errors';
import { totalAttempts } from './clock';
import { MODE_WORDS } from './modes';
import { allTasks, isActive, type Attempt, type RunState, type Task } from './state';
import { attemptWords, enumerate, spell } from './words';

export interface Account {
  ending: 'succeeded' | 'budget' | 'stop' | 'timeout' | 'memory' | 'failed';
  /** A few words, for a list. */
  summary: string;
  /** Sentences: the cause, then each task that did not succeed, then the cleanup. */
  lines: string[];
}

const MOST_TASKS = 8;

/** Undefined while the run is still going. `allowance` adds Argo's number of attempts. */
export function accountOf(run: RunState, allowance?: Allowance | null): Account | undefined {
  if (isActive(run)) return undefined;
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
    return inner.length ? finalTasks(inner) : [task];
  });
}

function verdict(run: RunState, failures: Task[]): [Account['ending'], string, string] {
  const after = run.start && run.end ? ` after ${spell((run.end - run.start) / 1000)}` : '';
  if (!run.cause) {
    const tolerated = failures.length ? `, with ${enumerate(failures.map(({ label }) => label))} allowed to fail` : '';
    return ['succeeded', 'succeeded', `Succeeded${after}${tolerated}.`];
  }

  const cut = failures.find(({ cause }) => cause === 'budget');
  const budget = run.budget ?? cut?.budget;
  if (run.stop && run.cause !== 'budget' && (run.cause === 'stop' || failures.some(({ cause }) => cause === 'stop'))) {
    const how = run.kind === 'TaskRun' ? '' : ` (${MODE_WORDS[run.stop].toLowerCase()})`;
    return ['stop', 'stopped on request', `Stopped on request${how}, not by a budget.`];
  }
  if (run.cause === 'stop') return ['stop', 'stopped on request', 'Stopped on request, not by a budget.'];
  if (run.cause === 'budget' || cut) {
    const name = budget ?? "its PipelineRun's budget";
    const summary = budget?.startsWith('the time') ? 'out of time' : `out of time: ${name}`;
    const harmless = run.kind === 'PipelineRun' && run.tasks.length && run.tasks.every((t) => t.phase !== 'cut');
    const inCleanup =
      harmless && run.cleanupStart && !failures.length && budget && !budget.startsWith('timeouts.pipeline');
    const note = inCleanup ? ' No task was cut: Tekton kept that clock running during cleanup.' : '';
    return ['budget', summary, `Out of time: ${name} ran out.${note}`];
  }

  // The earliest failure is the likeliest cause of the others.
  const first = failures.toSorted((a, b) => (a.end ?? Infinity) - (b.end ?? Infinity))[0];
  if (!first) {
    const said = brief(run.message ?? 'no reason was given', 400);
    return ['failed', `failed: ${run.reason}`, `Failed${after} (${run.reason}): ${said}`];
  }
  const [ending, what] =
    first.cause === 'memory'
      ? (['memory', 'ran out of memory'] as const)
      : first.cause === 'timeout' || first.cause === 'step-timeout'
        ? (['timeout', 'timed out'] as const)
        : (['failed', first.cause === 'stop' ? 'was stopped on request' : 'failed'] as const);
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
  const why = between || (gaveUp && task.phase === 'failed' ? ` Argo gave up: ${brief(task.message!, 200)}.` : '');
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
      return `was cut${after} by ${task.budget ?? "its PipelineRun's budget"}${pending}`;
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
    ['Cleanup did not run', names('skipped')],
    ['Cleanup started, but its result is not known', names('unknown')],
  ];
  return parts.flatMap(([words, which]) => (which ? `${words}: ${which}.` : [])).join(' ');
}
