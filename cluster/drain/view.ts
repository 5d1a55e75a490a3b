// Turns a plan, a drain under way or its result into what a page or a terminal draws.
import { compact, formatList, plural } from '../../core/base';
import type { DrainState } from './drain';
import type { DrainPage, Group, Row, Tone } from './page';
import { runName } from './pipeline';
import { podsOf, runsIn, type Action, type Plan, type PlannedPod } from './plan';
import type { PodReport, Stage } from './pod-eviction';
import type { PlannedRun } from './run-plan';
import type { RunReport } from './run-wait';
import { formatCordoned, type DrainResult } from './summary';

export interface Subject {
  context: string;
  nodes: string[];
  /** A taint's plan has a tab of its own, so that it cannot take the place of a drain's. */
  verb?: 'Drain' | 'Taint';
}

type Headings<Key extends string> = Record<Key, [title: string, tone: Tone]>;

const MOST_ROWS = 300;

const PLANNED: Headings<Action | 'stuck' | 'opens' | 'last'> = {
  block: ['Blocking the drain', 'bad'],
  stuck: ['Refused until something changes', 'bad'],
  opens: ['Refused at first', 'warning'],
  stop: ['Their runs will be stopped', 'warning'],
  wait: ['Will be waited for', 'busy'],
  evict: ['Will be evicted', 'good'],
  last: ['Will be evicted last', 'good'],
  skip: ['Will be skipped', 'plain'],
};

const STAGES: Headings<Stage> = {
  held: ['Staying', 'bad'],
  refused: ['Refused', 'warning'],
  stopping: ['Stopping their runs', 'busy'],
  waiting: ['Still working', 'busy'],
  evicting: ['Being evicted', 'busy'],
  terminating: ['Terminating', 'busy'],
  queued: ['Not yet evicted', 'plain'],
  gone: ['Gone', 'good'],
  skipped: ['Skipped', 'plain'],
};

const PLANNED_RUNS: Headings<`run-${PlannedRun['action']}`> = {
  'run-risk': ['Runs that need the node, and are not waited for', 'bad'],
  'run-stop': ['Runs that will be stopped before the cordon', 'warning'],
  'run-wait': ['Runs that will be waited for before the cordon', 'busy'],
};

const RUN_STAGES: Headings<`run-${RunReport['stage']}`> = {
  'run-held': ['Runs that could not be stopped', 'bad'],
  'run-at-risk': ['Runs that need the node, and are not waited for', 'bad'],
  'run-stopping': ['Runs that are stopping', 'busy'],
  'run-waiting': ['Runs that still need the node', 'busy'],
  'run-released': ['Runs that no longer need the node', 'good'],
};

function groupsOf<Key extends string, Item>(
  headings: Partial<Headings<Key>>,
  items: Item[],
  keyOf: (item: Item) => Key,
  rowOf: (item: Item) => Row,
): Group[] {
  return (Object.entries(headings) as [Key, [string, Tone]][]).flatMap(([id, [title, tone]]) => {
    const members = items.filter((item) => keyOf(item) === id);
    return members.length
      ? { id, title, tone, size: members.length, rows: members.slice(0, MOST_ROWS).map(rowOf) }
      : [];
  });
}

const grouped = <Key extends string, Pod extends PlannedPod | PodReport>(
  { nodes }: Subject,
  headings: Partial<Headings<Key>>,
  pods: Pod[],
  keyOf: (pod: Pod) => Key,
  linesOf: (pod: Pod) => Row['lines'],
): Group[] =>
  groupsOf(headings, pods, keyOf, (pod) => ({
    name: pod.name,
    place: nodes.length > 1 ? `${pod.namespace} on ${pod.node}` : pod.namespace,
    lines: linesOf(pod),
  }));

/** What is wrong comes last among a run's reasons. */
const runRow = ({ kind, namespace, name, reasons }: PlannedRun | RunReport, isBad: boolean): Row => ({
  name,
  place: `${kind} in ${namespace}`,
  lines: reasons.map((text, index) => ({ text, tone: isBad && index === reasons.length - 1 ? 'bad' : 'plain' })),
});

const reportedGroups = (subject: Subject, { runs, pods }: Pick<DrainState, 'runs' | 'pods'>): Group[] => [
  ...groupsOf(
    RUN_STAGES,
    runs,
    ({ stage }) => `run-${stage}` as const,
    (run) => runRow(run, run.stuck || run.stage === 'at-risk'),
  ),
  ...grouped(subject, STAGES, pods, ({ stage }) => stage, reportedLines),
];

const plannedLines = ({ reasons, refusal }: PlannedPod): Row['lines'] =>
  reasons.map((text) => ({
    text,
    tone: text !== refusal?.reason ? 'plain' : refusal.outlook === 'stuck' ? 'bad' : 'warning',
  }));

function reportedLines({ stage, reasons, blocker, stuck }: PodReport): Row['lines'] {
  // The plan's reasons speak of what was to come.
  const lines = stage === 'gone' ? [] : blocker ? [blocker] : reasons;
  return lines.map((text) => ({ text, tone: text === blocker && stuck ? 'bad' : 'plain' }));
}

/** One that holds for every node is given once, and the others name their node. */
export function warningsOf(plans: Plan[]): string[] {
  const isCommon = (text: string): boolean => plans.every(({ warnings }) => warnings.includes(text));
  const all = plans.flatMap(({ node, warnings }) =>
    warnings.map((text) => (isCommon(text) ? text : `${node}: ${text}`)),
  );
  return [...new Set(all)];
}

/** A plan, for programs. */
export const planResultOf = (plans: Plan[]): Pick<Plan, 'pods' | 'runs' | 'warnings'> => ({
  pods: podsOf(plans),
  runs: runsIn(plans),
  warnings: warningsOf(plans),
});

function noticesOf(plans: Plan[], empty: string): DrainPage['notices'] {
  const notices = warningsOf(plans).map((text) => ({ text, tone: 'warning' as const }));
  return plans.some(({ pods, runs }) => pods.length + runs.length)
    ? notices
    : [{ text: empty, tone: 'good' }, ...notices];
}

export function planPage(subject: Subject, plans: Plan[]): DrainPage {
  const pods = podsOf(plans);
  const keyOf = ({ action, refusal, last }: PlannedPod): keyof typeof PLANNED =>
    action === 'evict' ? (refusal?.outlook ?? (last ? 'last' : action)) : action;
  return {
    title: `Plan to drain ${formatList(subject.nodes)}`,
    subtitle: `Context ${subject.context}, as of ${new Date().toLocaleTimeString()}. Nothing has been changed.`,
    notices: noticesOf(plans, 'There are no pods to move.'),
    buttons: [
      { id: 'drain', label: 'Drain…' },
      { id: 'replan', label: 'Plan Again' },
    ],
    groups: [
      ...groupsOf(
        PLANNED_RUNS,
        runsIn(plans),
        ({ action }) => `run-${action}` as const,
        (run) => runRow(run, run.action === 'risk' || !!run.stuck),
      ),
      ...grouped(subject, PLANNED, pods, keyOf, plannedLines),
    ],
  };
}

export function taintPage(subject: Subject, taint: string, plan: Plan): DrainPage {
  return {
    title: `Plan to taint ${plan.node} with ${taint}`,
    subtitle: `Context ${subject.context}, as of ${new Date().toLocaleTimeString()}.`,
    notices: noticesOf([plan], 'Every pod tolerates it.'),
    buttons: [],
    groups: grouped(subject, { evict: ['Will be deleted', 'bad'] }, plan.pods, () => 'evict', plannedLines),
  };
}

function tally(pods: PodReport[]): { gone: number; all: number } {
  const leaving = pods.filter(({ outcome }) => outcome !== 'skipped');
  return { gone: leaving.filter(({ outcome }) => outcome === 'evicted').length, all: leaving.length };
}

function waitingLine(runs: RunReport[]): string {
  const awaited = runs.filter(({ stage }) => stage === 'waiting' || stage === 'stopping');
  return awaited.length ? `Waiting for ${formatList(awaited.map(runName), 3)} before the cordon.` : 'Cordoning.';
}

/** One line: how far it has come, and what is most in the way. */
export function progressLine({ pods, runs, beforeCordon, stale }: DrainState): string {
  if (beforeCordon) return stale ?? waitingLine(runs);
  const { gone, all } = tally(pods);
  const blocked = pods.filter(({ outcome, blocker }) => outcome === 'remaining' && blocker);
  const worst = blocked.find(({ stuck }) => stuck) ?? blocked.find(({ stage }) => stage !== 'terminating');
  return `${gone} of ${plural(all, 'pod')} gone. ${stale ?? (worst ? `${worst.name}: ${worst.blocker}` : '')}`.trim();
}

export function progressPage(subject: Subject, { node, pods, runs, beforeCordon, stale }: DrainState): DrainPage {
  const { gone, all } = tally(pods);
  const turn = node && subject.nodes.length > 1 ? ` Now draining ${node}.` : '';
  return {
    title: `Draining ${formatList(subject.nodes)}`,
    subtitle: `Context ${subject.context}. ${beforeCordon ? waitingLine(runs) : `${gone} of ${plural(all, 'pod')} gone.${turn}`}`,
    notices: stale ? [{ text: `This is out of date, and the drain keeps trying. ${stale}`, tone: 'bad' }] : [],
    progress: all ? gone / all : 0,
    buttons: [{ id: 'cancel', label: 'Cancel' }],
    groups: reportedGroups(subject, { runs, pods }),
  };
}

/** Which of the nodes that a drain left cordoned are so now, or why that could not be read. */
export type Cordons = { cordoned: string[] } | { fault: string };

function summaryAt({ summary, account, cordoned }: DrainResult, now?: Cordons): string {
  if (!now) return summary;
  if ('fault' in now)
    return `${account} Whether the cordon on ${formatList(cordoned)} remains is not known. ${now.fault}`;
  const lifted = cordoned.filter((node) => !now.cordoned.includes(node));
  const since = lifted.length && `${formatList(lifted)} ${lifted.length > 1 ? 'are' : 'is'} no longer cordoned.`;
  return compact(account, since, formatCordoned(now.cordoned)).join(' ');
}

export function resultPage(subject: Subject, result: DrainResult, endedAt: Date, now?: Cordons): DrainPage {
  const { drained } = result;
  const { cordoned } = now && 'cordoned' in now ? now : result;
  return {
    title: `${drained ? 'Drained' : 'Unfinished drain of'} ${formatList(subject.nodes)}`,
    subtitle: `Context ${subject.context}, ended at ${endedAt.toLocaleTimeString()}.`,
    notices: [
      {
        text: summaryAt(result, now),
        tone: drained && result.runs.every(({ stage }) => stage !== 'at-risk') ? 'good' : 'warning',
      },
    ],
    buttons: [
      ...(drained ? [] : [{ id: 'drain', label: 'Drain Again…' } as const]),
      ...(cordoned.length ? [{ id: 'uncordon', label: 'Uncordon…' } as const] : []),
    ],
    groups: reportedGroups(subject, result),
  };
}

/** For a drain that ended before it could say anything about its pods. */
export const failurePage = (subject: Subject, message: string): DrainPage => ({
  title: `Could not drain ${formatList(subject.nodes)}`,
  subtitle: `Context ${subject.context}. Nothing has been changed.`,
  notices: [{ text: message, tone: 'bad' }],
  buttons: [{ id: 'drain', label: 'Drain Again…' }],
  groups: [],
});
