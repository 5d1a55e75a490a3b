// All that can be said of why a run ended, or of how it stands.
import {
  brief,
  compact,
  formatList,
  formatSeconds,
  timeOf,
  timeOfEvent,
  type KubeEvent,
  type Pod,
} from '../../core/base';
import { engineOf } from '../../core/engines';
import type { RunPart } from '../../core/protocol';
import {
  addPods,
  allTasks,
  blamesOf,
  explainRun,
  formatCleanup,
  cleanupOf,
  formatUnstarted,
  isActive,
  labeller,
  outcomeOf,
  podOfEvent,
  timePending,
  timeSpent,
} from '../../core/run';
import type { Blame, PodEvidence, RunObject, RunReport, RunState } from '../../core/run';
import { findingsOfPod, withoutSecrets } from '../inspect';
import { ownLines } from '../logs/text';
import { Run } from '../runs';
import { adviceFor } from './advice';
import type { EvidenceSource } from './source';

const MOST_CAUSES = 20;
const MOST_PODS_ASKED = 8;
const MOST_EVENTS = 3;
const MOST_LINES = 8;
const LONG_WAIT = 10_000;

/** `part` is what to look for in the repository. */
export async function reportOn(
  source: EvidenceSource,
  object: RunObject,
): Promise<{ report: RunReport; part?: RunPart }> {
  const { now } = source;
  const notes = new Set<string>();
  const note = (why: string): void => void notes.add(why);
  const [children, pods] = await Promise.all([source.children(object, note), source.pods(object, note)]);
  const run = new Run(object, children);
  const { state } = run;
  if (state.phase === 'unknown') throw new Error(`${state.kind} ${state.name} cannot be read. ${state.hidden}`);

  const events = (
    await Promise.all(
      troubledPods(new Run(object, children), pods, now).map((pod) => source.events(state.namespace, pod, note)),
    )
  ).flat();
  addPods(run, pods, events, now);
  const blames = blamesOf(run, now);
  const [root] = blames;
  const outcome = outcomeOf(state);
  // A run that was restored from a backup was created after it ran.
  const created = Math.min(timeOf(object.metadata.creationTimestamp) ?? now, state.start ?? now);
  const labelOf = labeller(state.tasks);
  const report: RunReport = {
    ...(explainRun(run) ?? { ending: 'running', summary: 'still going', lines: blames.map(({ message }) => message) }),
    kind: state.kind,
    namespace: state.namespace,
    name: state.name,
    state: formatState(state, now, source.isSaved),
    causes: blames.slice(0, MOST_CAUSES).map(({ cause, task, step, message }) => ({
      id: cause,
      task: task?.label ?? null,
      step: step?.name ?? null,
      message: task && labelOf(task) !== task.label ? `${message} That is ${labelOf(task)}.` : message,
    })),
    time: timeSpent(run, created, blames, now),
    aftermath: outcome && !state.hidden ? compact(formatUnstarted(outcome), formatCleanup(cleanupOf(state))) : [],
    evidence: (root && (await evidenceFor(source, run, root, pods, events, note))) ?? null,
    advice: (root && adviceFor(run, root)) ?? null,
    location: null,
    notes: compact(...(root ? notes : []), state.hidden, whyUnknown(state, source.isSaved)),
  };

  // The status of a run says only that its child run failed.
  const child = children.find(({ kind, metadata }) => kind === object.kind && metadata.name === root?.task?.id);
  const inner = child && root?.cause !== 'stopped' ? await reportOn(source, child) : undefined;
  if (!inner?.report.causes.length) return { report, part: partOf(object, blames) };
  const { causes, evidence, advice } = inner.report;
  const within = causes.map((cause) => ({
    ...cause,
    task: compact(root!.task!.label, cause.task).join('/'),
    message: `In the child run ${child!.metadata.name}: ${cause.message}`,
  }));
  const merged = {
    causes: [...within, ...report.causes.slice(1)],
    notes: [...new Set([...report.notes, ...inner.report.notes])],
  };
  return { report: { ...report, ...merged, evidence, advice }, part: inner.part };
}

/** The pods whose events may say something: the latest that failed or were slow to start. */
function troubledPods(run: Run, pods: Pod[] | undefined, now: number): string[] {
  addPods(run, pods, [], now);
  const attempts = allTasks(run.state.tasks).flatMap((task) => task.attempts);
  const troubled = attempts.filter(
    (one) => one.cause ?? (one.phase === 'pending' || timePending(one, now) > LONG_WAIT),
  );
  const blamed = blamesOf(run, now).map(({ attempt }) => attempt?.pod);
  return [...new Set(compact(...blamed, ...troubled.reverse().map(({ pod }) => pod)))].slice(0, MOST_PODS_ASKED);
}

function formatState(state: RunState, now: number, isSaved: boolean): string {
  const length = state.start ? formatSeconds(Math.round(((state.end ?? now) - state.start) / 1000)) : undefined;
  if (isActive(state)) {
    if (isSaved)
      return length ? `had been going for at least ${length} when it was saved` : 'had not started when it was saved';
    return length ? `has been going for ${length}` : 'has not started';
  }
  const ending =
    state.phase === 'succeeded' ? 'succeeded' : outcomeOf(state)?.cause === 'stopped' ? 'was stopped' : 'failed';
  return length ? `${ending} after ${length}` : ending;
}

function whyUnknown({ tasks }: RunState, isSaved: boolean): string | undefined {
  const labels = tasks.filter(({ phase }) => phase === 'unknown').map(({ label }) => label);
  const why = isSaved ? 'are not in the file. Save the TaskRuns with it' : 'have been pruned or cannot be read';
  return labels.length ? `Nothing is known of ${formatList(labels)}: the runs that did that work ${why}.` : undefined;
}

async function evidenceFor(
  source: EvidenceSource,
  run: Run,
  { cause, attempt, step }: Blame,
  pods: Pod[] | undefined,
  events: KubeEvent[],
  note: (why: string) => void,
): Promise<PodEvidence | undefined> {
  if (!attempt?.pod) return undefined;
  const pod = pods?.find(({ metadata }) => metadata.name === attempt.pod);
  const hasRun = !attempt.cutWhile && attempt.phase !== 'pending' && attempt.steps.some(({ start }) => start);
  if (pods && !pod && hasRun)
    note(
      source.isSaved
        ? `Pod ${attempt.pod} is not in the file.`
        : `Pod ${attempt.pod} has been deleted, and its log with it.`,
    );

  const helper = attempt.failedHelper?.cause === cause ? attempt.failedHelper : undefined;
  const own = hasRun ? (step ?? attempt.steps.find((one) => one.cause)) : undefined;
  const container = (helper && cause !== 'image-pull-failed' && !attempt.cutWhile ? helper : own)?.container;
  const log = pod && container ? await source.lastLines(pod, container, note) : undefined;
  const warnings = events
    .filter((event) => podOfEvent(event) === attempt.pod && (event.type === 'Warning' || event.reason === 'Preempted'))
    .sort((a, b) => timeOfEvent(a) - timeOfEvent(b));
  const distinct = new Map(warnings.map((event) => [event.message, event]));
  return {
    pod: attempt.pod,
    exists: pod !== undefined,
    findings: pod ? findingsOfPod(pod, run, source.now) : [],
    events: [...distinct.values()].slice(-MOST_EVENTS).map(({ reason = '', message = '', count, series }) => ({
      reason,
      message: brief(pod ? withoutSecrets(pod, message) : message, 300),
      count: series?.count ?? count ?? 1,
    })),
    container: container ?? null,
    log: log ? ownLines(run.state.kind, log).slice(-MOST_LINES) : [],
  };
}

/** A wait or an image is no part of a file, so the limit that it led to stands for it. */
function partOf(object: RunObject, blames: Blame[]): RunPart | undefined {
  const [root, next] = blames;
  const isWait = root?.cause === 'never-started' && (next?.cause === 'run-timeout' || next?.cause === 'task-timeout');
  const { cause, budget, task, step } = (isWait ? next : root) ?? {};
  if (!cause || cause === 'stopped') return undefined;
  const keys = engineOf(object.kind).runs.historyKeys(object);
  if (cause === 'run-timeout') return { keys, work: budget && { path: budget.path }, limit: 'limit' };
  if (cause === 'task-timeout') return { keys, work: task?.work, limit: task?.gaveUp ? 'window' : 'limit' };
  return { keys, work: task?.work, step: step?.name, limit: cause === 'step-timeout' ? 'limit' : undefined };
}
