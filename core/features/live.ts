/** A run from a cluster, set beside its budget and beside the files that define it. */
import { derive, type Work } from '../budget';
import { observerOf } from '../history';
import { historyKey, stateLimit, unquoted, type Resource } from '../model';
import type { Project } from '../project';
import type { ActualAttempt, RunPart, Timeline } from '../protocol';
import { allTasks, workFinder, type RunModel } from '../run';
import type { Span } from '../yaml';
import { timelineOf } from './timeline';
import { budgetsOf } from './uses';

/** `definitions` is what `definitionsOf` gave. */
export function liveTimeline(project: Project, definitions: string, kind: string, home: string): Timeline | undefined {
  const plan = project.planLive(definitions, home);
  return (
    plan &&
    timelineOf({ plan, root: derive(plan.root, observerOf(project.historyFor(home), plan)) }, kind, () => undefined)
  );
}

export function actualAttempts(run: RunModel, now: number): ActualAttempt[] {
  const { start: origin, tasks } = run.state;
  if (origin === undefined) return [];
  const since = (time: number): number => Math.max(0, time - origin) / 1000;
  return allTasks(tasks).flatMap(({ work, label, attempts }) => {
    const row = (run.find(work) ?? work).path.join('/');
    return attempts.flatMap(({ phase, number, start, end }): ActualAttempt[] => {
      if (start === undefined || phase === 'skipped' || phase === 'unknown') return [];
      const outcome = phase === 'pending' ? 'running' : phase;
      return [{ row, label, number, start: since(start), end: since(Math.max(start, end ?? now)), outcome }];
    });
  });
}

/** Asking for a file's budgets may read it again, which gives new objects. */
const isSame = (a: Resource, b: Resource): boolean =>
  a.kind === b.kind && a.title === b.title && a.span.file === b.span.file;

export interface Located {
  span: Span;
  /** What stands there today, which need not be what the run had. */
  what: string;
}

function locateIn(found: Work, { step, limit: wanted }: RunPart): Located {
  const work = found.parts.find((part) => part.work.role === 'step' && part.work.name === step)?.work ?? found;
  const limit = wanted === 'window' ? work.retry?.window : wanted && work.limit;
  const name = work.role === 'step' ? `step ${work.name}` : work.name;
  return { span: limit?.span ?? work.span, what: limit ? unquoted(stateLimit(limit)) : `${name} is defined here` };
}

/** Where the workspace defines a part of a run. `file` is the one that it was started from, if that is known. */
export function locateInWorkspace(project: Project, part: RunPart, file?: string): Located | undefined {
  const { keys, work } = part;
  const score = ({ kind, title, span }: Resource): number => {
    const rank = keys.indexOf(historyKey(kind, title)[0]!);
    return (rank < 0 ? 0 : 1 + 1 / (rank + 1)) + (span.file === file ? 2.5 : 0);
  };
  const candidates = project
    .documents()
    .flatMap(({ resources }) => resources.filter((one) => !one.isRecord && score(one)));
  for (const subject of candidates.sort((a, b) => score(b) - score(a))) {
    const plans = budgetsOf(project, subject.span.file).filter(({ analysis }) => isSame(analysis.subject, subject));
    const found = work && plans.map(({ plan }) => workFinder(plan.root)(work)?.work).find(Boolean);
    if (found) return locateIn(found, part);
    if (work && plans.length) continue;
    const span = project.documentOf(subject.span.file)?.resources.find((other) => isSame(other, subject))?.nameSpan;
    return span && { span, what: `${subject.kind} ${subject.title} is defined here` };
  }
  return undefined;
}
