// What a drain will do about each run that is tied to its nodes, and what that run risks.
import { compact, formatElapsed, formatList, groupBy, hasEnded } from '../../core/base';
import { allTasks, deadlinesOf, isActive, secondsLeft, subjectOf, type RunRef } from '../../core/run';
import { isReady, type Node } from './objects';
import type { DrainOptions } from './options';
import { ifStopped, runKey } from './pipeline';
import type { NodeSnapshot } from './snapshot';
import type { TiedRun } from './tied-runs';
import type { Tie, TieKind } from './ties';

export interface PlannedRun extends RunRef {
  /** With `wait` and `stop` the cordon waits for it. With `risk` the drain goes ahead. */
  action: 'wait' | 'stop' | 'risk';
  ties: Tie[];
  reasons: string[];
  /** Of the run's own time limit, if it has one. */
  secondsLeft?: number;
  /** Why waiting alone will not end it. */
  stuck?: string;
  /** The `finally` tasks or exit handlers that stopping it skips. */
  skippedCleanup?: string[];
}

type Harm = 'pending' | 'data' | 'unknown' | 'stalls' | 'returns' | 'moves';

/** The worst first. */
const HARMS: Record<Harm, string> = {
  data: 'A task that starts on another node will not find that data, so expect the run to fail.',
  pending: 'Its later tasks may stay Pending until the node is uncordoned.',
  unknown: 'If that volume cannot follow, its later tasks fail or stay Pending.',
  returns: 'A cordon does not stop that, so its later tasks will come to the drained node.',
  stalls: 'Its tasks on other nodes cannot start until its pods here have ended.',
  moves: 'Its later tasks stay Pending until the assistant has moved, and then follow it.',
};

/** `draws`: the scheduler has to put the run's pods there. */
const TIES: Record<TieKind, { harm: Harm; draws?: boolean; say(name: string, nodes: string): string }> = {
  assistant: {
    harm: 'moves',
    draws: true,
    say: (pod, nodes) => `Its affinity assistant ${pod} keeps its tasks on ${nodes}.`,
  },
  volume: {
    harm: 'pending',
    draws: true,
    say: (claim, nodes) => `Of the nodes open to it, only ${nodes} can mount its claim "${claim}".`,
  },
  'claim-data': { harm: 'data', say: (claim, nodes) => `The data of its claim "${claim}" is in a folder on ${nodes}.` },
  'host-path': { harm: 'data', say: (path, nodes) => `It may have left data in the hostPath ${path} on ${nodes}.` },
  'unknown-claim': {
    harm: 'unknown',
    say: (claim, nodes) => `It has used the claim "${claim}" on ${nodes}, whose volume could not be read.`,
  },
  'read-write-once': {
    harm: 'stalls',
    say: (claim, nodes) => `Its ReadWriteOnce claim "${claim}" is in use on ${nodes}.`,
  },
  'node-name': { harm: 'returns', draws: true, say: (_, nodes) => `It gives its pods the nodeName ${nodes}.` },
  selector: {
    harm: 'pending',
    draws: true,
    say: (_, nodes) => `Of the nodes open to it, only ${nodes} can meet its nodeSelector or node affinity.`,
  },
  'pod-affinity': { harm: 'pending', draws: true, say: (pod, nodes) => `Its pods must be beside ${pod}, on ${nodes}.` },
  'no-room': { harm: 'pending', draws: true, say: () => 'No other node takes its pods.' },
};

/** Whether its pods come to their node even if the scheduler would rather put them elsewhere. */
export const isDrawn = (ties: Tie[]): boolean => ties.some(({ kind }) => TIES[kind].draws);

/** Whether it would, or might, leave data behind if it moved. */
export const hasDataThere = (ties: Tie[]): boolean =>
  ties.some(({ kind }) => TIES[kind].harm === 'data' || TIES[kind].harm === 'unknown');

/** Whether even waiting cannot promise that its pods find their data. */
export const mayStray = (ties: Tie[]): boolean => hasDataThere(ties) && !isDrawn(ties);

export const isAwaited = ({ action }: PlannedRun): boolean => action !== 'risk';

export const formatTies = (ties: Tie[]): string[] =>
  [...groupBy(ties, ({ kind, name }) => `${kind} ${name}`).values()].map((same) =>
    TIES[same[0]!.kind].say(same[0]!.name ?? '', formatList(same.map(({ node }) => node))),
  );

export const harmOf = (ties: Tie[]): string =>
  Object.entries(HARMS).find(([harm]) => ties.some(({ kind }) => TIES[kind].harm === harm))![1];

const isOpen = (node: Node): boolean => !node.spec.unschedulable && isReady(node);

export function planRuns(snapshots: NodeSnapshot[], options: DrainOptions): PlannedRun[] {
  const nodes = snapshots.map(({ node }) => node);
  return snapshots[0]?.tied?.runs.map((tied) => planRun(tied, nodes, options, snapshots[0]!.now)) ?? [];
}

function planRun({ ref, run, pods, ties }: TiedRun, nodes: Node[], options: DrainOptions, now: number): PlannedRun {
  const choice = options.shown?.has(runKey(ref)) === false ? 'wait' : options.pipelinePods;
  const subject = run && subjectOf(run);
  const leftOf = (cleanup: boolean): number | undefined => secondsLeft(deadlinesOf(run, { ...subject, cleanup }), now);
  // A workflow's deadline does not end its exit handler.
  const { cleanup: due, tasks = [] } = run?.state ?? {};
  const isCleaning = subject?.cleanup || allTasks(tasks).some((task) => task.cleanup && isActive(task));
  const whole = leftOf(isCleaning || !!due?.length);
  const left = whole ?? (subject?.cleanup ? undefined : leftOf(false));
  const planned = { ...ref, ties, ...(left !== undefined && { secondsLeft: Math.round(left) }) };
  const about = compact(
    ...formatTies(ties),
    mayStray(ties) && 'Even without a drain, its later pods may start on another node.',
  );
  const own = nodes.filter(({ metadata }) => ties.some(({ node }) => node === metadata.name));

  if (choice === 'evict' || options.waitForRuns === false)
    return { ...planned, action: 'risk', reasons: [...about, harmOf(ties)] };
  if (!own.some(isOpen)) {
    const closed = own.map(({ metadata, spec }) =>
      spec.unschedulable
        ? `${metadata.name} is already cordoned, so waiting cannot help. To let the run finish there, uncordon it first.`
        : `${metadata.name} is not Ready, so waiting cannot help.`,
    );
    return { ...planned, action: 'risk', reasons: [...about, ...closed, harmOf(ties)] };
  }
  // Every run in the cluster can lack another node. That is no reason to stop one that is not working on these.
  const isBystander = pods.every(hasEnded) && ties.every(({ kind }) => kind === 'no-room');
  if (choice === 'stop' && !subject?.cleanup && !isBystander) {
    const { effects, ...lost } = ifStopped(ref, run);
    const stop = 'It is stopped, and the cordon waits until it no longer needs the node.';
    return { ...planned, ...lost, action: 'stop', reasons: [...about, stop, effects] };
  }
  const time =
    left === undefined
      ? ''
      : ` It has at most ${formatElapsed(left)} left${whole === undefined ? ', and then its cleanup' : ''}.`;
  const stuck = run?.state.held === 'suspended' ? 'It is suspended, and cannot end until it is resumed.' : undefined;
  const reasons = compact(...about, `The cordon waits until it no longer needs the node.${time}`, stuck);
  return { ...planned, action: 'wait', reasons, ...(stuck && { stuck }) };
}
