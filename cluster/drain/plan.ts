// What a drain will do with each pod, and why. A pure function of a snapshot and the user's choices.
import {
  capitalise,
  compact,
  controllerOf,
  formatElapsed,
  formatList,
  graceOf,
  hasEnded,
  plural,
} from '../../core/base';
import type { Pod } from '../../core/base';
import { anchoredRun, engineOf, purposeOf, runOfPod, serviceOf } from '../../core/engines';
import type { RunRef } from '../../core/run';
import { fullName } from '../kube';
import { foresee, type Refusal } from './disruption-budgets';
import { daemonSetOf, isMirror, isReady, isTerminating, type Node } from './objects';
import type { Consent, DrainOptions } from './options';
import { ifEvicted, ifStopped, isLeftOver, runKey, runName, timeLeft } from './pipeline';
import { hasDataThere, isAwaited, mayStray, planRuns, type PlannedRun } from './run-plan';
import type { NodeSnapshot } from './snapshot';
import { takes, toleratesCordon } from './taints';

export type Action = 'evict' | 'skip' | 'wait' | 'stop' | 'block';

export interface PlannedPod {
  node: string;
  namespace: string;
  name: string;
  uid: string;
  action: Action;
  reasons: string[];
  /** The confirmations that evicting it takes, whether given or not. */
  needs: Consent[];
  /** Its reason is also among `reasons`. */
  refusal?: Refusal;
  /** For a pipeline pod that has not finished. */
  run?: RunRef;
  secondsLeft?: number;
  /** It has outlived its work for that run. */
  leftOver?: boolean;
  /** The `finally` tasks or exit handlers that stopping that run skips. */
  skippedCleanup?: string[];
  /** For a pod of an engine: why it leaves after all the others. Also among `reasons`. */
  last?: string;
  /** It is one, and no other node takes its replacement. */
  stranded?: boolean;
}

export interface Plan {
  node: string;
  pods: PlannedPod[];
  /** The runs that are tied to it. */
  runs: PlannedRun[];
  /** Whether a tie may have been missed, for lack of a right. */
  unsure: boolean;
  /** What holds for the node as a whole. */
  warnings: string[];
}

type Verdict = Pick<PlannedPod, 'action' | 'reasons'> & Partial<PlannedPod>;

const CAUTIOUS = { force: false, deleteEmptyDirData: false, pipelinePods: 'wait' } as const;

const hasRoomIn =
  (elsewhere?: readonly Node[]) =>
  (pod?: Pod): boolean =>
    elsewhere?.some((node) => takes(node, pod)) ?? true;

/** A plan for each node. They are made together, because one budget can cover pods on several. */
export function planDrains(snapshots: NodeSnapshot[], options: DrainOptions): Plan[] {
  const tied = planRuns(snapshots, options);
  const judged = snapshots.map((snapshot) =>
    snapshot.pods.map((pod) => {
      const unseen = options.shown?.has(pod.metadata.uid) === false;
      return { pod, verdict: judge(pod, snapshot, tied, unseen ? { ...options, ...CAUTIOUS } : options) };
    }),
  );
  const leaving = judged.flat().flatMap(({ pod, verdict }) => (/evict|block/.test(verdict.action) ? pod : []));
  const read = snapshots.map(({ facts }) => facts.budgets);
  const budgets = new Map(read.flatMap((one) => one.budgets).map((budget) => [budget.metadata.uid, budget]));
  const refusals = foresee(
    { budgets: [...budgets.values()], members: new Map(read.flatMap(({ members }) => [...members])) },
    { pods: leaving, hasRoom: hasRoomIn(snapshots[0]?.elsewhere) },
  );

  return snapshots.map((snapshot, index) => {
    const node = snapshot.node.metadata.name;
    const pods = judged[index]!.map(({ pod: { metadata }, verdict }): PlannedPod => {
      const { namespace, name, uid } = metadata;
      const refusal = refusals.get(uid);
      const reasons = [...verdict.reasons, ...(refusal ? [refusal.reason] : [])];
      if (verdict.action !== 'skip' && snapshot.facts.denied.has(namespace)) {
        reasons.push(`You may not create pods/eviction in namespace "${namespace}", so it will stay.`);
      }
      return { node, namespace, name, uid, needs: [], ...verdict, reasons, ...(refusal && { refusal }) };
    });
    const runs = tied.filter(({ ties }) => ties.some((tie) => tie.node === node));
    const unsure = !snapshot.elsewhere || !!snapshot.tied?.unlisted.length;
    return { node, pods, runs, unsure, warnings: warningsFor(snapshot, pods, runs, options) };
  });
}

export const planDrain = (snapshot: NodeSnapshot, options: DrainOptions): Plan => planDrains([snapshot], options)[0]!;

export const podsOf = (plans: Plan[]): PlannedPod[] => plans.flatMap(({ pods }) => pods);

/** A drain that has one changes nothing. */
export const blockersOf = (plans: Plan[]): PlannedPod[] => podsOf(plans).filter(({ action }) => action === 'block');

/** Each once, though it be tied to several nodes. */
export const runsIn = (plans: Plan[]): PlannedRun[] => [...new Set(plans.flatMap(({ runs }) => runs))];

export const shownIn = (plans: Plan[]): Set<string> =>
  new Set([...plans.flatMap(({ pods }) => pods.map(({ uid }) => uid)), ...runsIn(plans).map(runKey)]);

/** Whether these plans are known to cost no run any of its work. */
export const losesNoWork = (plans: Plan[]): boolean =>
  plans.every(
    ({ pods, runs, unsure }) =>
      !unsure &&
      runs.every(({ action, ties }) => action === 'wait' && !mayStray(ties)) &&
      pods.every(({ action, run, leftOver, stranded }) => !stranded && (!run || leftOver || action === 'wait')),
  );

/** Follows kubectl's filters in their order, but goes on past one that blocks, so as to give every reason. */
function judge(pod: Pod, snapshot: NodeSnapshot, tied: PlannedRun[], options: DrainOptions): Verdict {
  if (isOverdue(pod, options, snapshot.now)) return { action: 'skip', reasons: [overdueReason(options)] };

  const daemonSet = hasEnded(pod) ? undefined : daemonSetOf(pod);
  if (daemonSet) {
    const exists = snapshot.facts.daemonSets.get(fullName({ ...pod.metadata, name: daemonSet.name }));
    const named = `DaemonSet "${daemonSet.name}"`;
    if (exists === true) return { action: 'skip', reasons: [`${named} would put it straight back.`] };
    if (exists) return { action: 'block', reasons: [`Whether ${named} still exists cannot be checked. ${exists}`] };
  }
  if (isMirror(pod) && (!daemonSet || options.force)) {
    return { action: 'skip', reasons: ["It is the mirror of a static pod, which only the node's kubelet can remove."] };
  }
  if (hasEnded(pod)) return { action: 'evict', reasons: ['It has finished. Evicting it deletes its logs.'] };

  const run = runOfPod(pod);
  const plannedFor = (ref: RunRef): PlannedRun | undefined => tied.find((one) => runKey(one) === runKey(ref));
  if (run) return judgePipelinePod(pod, run, plannedFor(run)?.action === 'risk', snapshot, options);
  const verdict = judgeOrdinaryPod(pod, snapshot, options);
  const anchored = anchoredRun(pod);
  return anchored
    ? judgeAssistant(anchored, plannedFor(anchored), verdict, options)
    : withService(pod, snapshot, verdict);
}

function judgeAssistant(
  run: RunRef,
  planned: PlannedRun | undefined,
  ordinary: Verdict,
  options: DrainOptions,
): Verdict {
  const about = `It keeps the tasks of ${runName(run)} on its node`;
  if (planned && isAwaited(planned)) return { action: 'wait', reasons: [`${about}, and goes when that run ends.`] };
  // A run that is Pending can still be saved by an uncordon, and one that has moved without its data cannot.
  if (planned && hasDataThere(planned.ties) && options.pipelinePods !== 'evict' && options.waitForRuns !== false) {
    const remedy = 'Uncordon the node to let the run finish, or choose to wait only for pods.';
    return {
      action: 'wait',
      reasons: [`${about}, and stays so that the run does not move without its data. ${remedy}`],
    };
  }
  return { ...ordinary, reasons: [`${about}, so they move with it.`, ...ordinary.reasons] };
}

/** One that is not Ready records nothing by staying. */
function withService(pod: Pod, { elsewhere }: NodeSnapshot, ordinary: Verdict): Verdict {
  const service = serviceOf(pod);
  if (!service || !isReady(pod) || isTerminating(pod)) return ordinary;
  const last = `It is ${service.name}. It leaves last, once the runs have recorded the results of their pods here.`;
  const stranded = !controllerOf(pod) || !hasRoomIn(elsewhere)(pod);
  return { ...ordinary, last, ...(stranded && { stranded }), reasons: [last, ...ordinary.reasons] };
}

export function isOverdue({ metadata }: Pod, { skipWaitForDeleteSeconds }: DrainOptions, now: number): boolean {
  const late = (now - Date.parse(metadata.deletionTimestamp ?? '')) / 1000;
  return !!skipWaitForDeleteSeconds && late > skipWaitForDeleteSeconds;
}

export const overdueReason = ({ skipWaitForDeleteSeconds = 0 }: DrainOptions): string =>
  `It should have been gone over ${formatElapsed(skipWaitForDeleteSeconds)} ago, and is not waited for.`;

function judgeOrdinaryPod(pod: Pod, snapshot: NodeSnapshot, options: DrainOptions): Verdict {
  const owner = controllerOf(pod);
  const scratch = (pod.spec.volumes ?? []).filter(({ emptyDir }) => emptyDir).map(({ name }) => `"${name}"`);
  const losses = new Map<Consent, string>();
  if (daemonSetOf(pod)) losses.set('force', `its DaemonSet "${owner?.name}" is gone, so nothing will replace it`);
  if (scratch.length) losses.set('deleteEmptyDirData', `the data in its emptyDir ${formatList(scratch)} will be lost`);
  if (!owner) losses.set('force', UNMANAGED);

  const verdict = withConsent(losses, options);
  const hasRoom = hasRoomIn(snapshot.elsewhere);
  if (!losses.has('force')) {
    // With no room for any pod, the node's warning says so once.
    const fate =
      hasRoom(pod) || !hasRoom() ? '' : ', but no other node suits its nodeSelector, node affinity and tolerations';
    verdict.reasons.push(`It is managed by ${owner?.kind} "${owner?.name}"${fate}.`);
    if (toleratesCordon(pod)) verdict.reasons.push('It tolerates the cordon, so its replacement may come back here.');
  }
  return { ...verdict, reasons: [...verdict.reasons, ...lingering(pod)] };
}

const UNMANAGED = 'it has no controller, so nothing will replace it';

function withConsent(losses: Map<Consent, string>, options: DrainOptions): Verdict {
  const needs = [...losses.keys()];
  return {
    action: needs.every((consent) => options[consent]) ? 'evict' : 'block',
    reasons: [...losses].map(([consent, loss]) =>
      options[consent] ? `${capitalise(loss)}.` : `Needs confirmation (${consent}): ${loss}.`,
    ),
    needs,
  };
}

function lingering(pod: Pod): string[] {
  const { finalizers = [] } = pod.metadata;
  return compact(
    isTerminating(pod) && 'It is already terminating.',
    finalizers.length && `It stays until its finalizer ${formatList(finalizers)} is removed.`,
  );
}

// The choice for pipeline pods covers their emptyDirs, which every one of them has.
function judgePipelinePod(
  pod: Pod,
  run: RunRef,
  isAtRisk: boolean,
  { facts, now }: NodeSnapshot,
  options: DrainOptions,
): Verdict {
  const known = facts.runs.get(pod.metadata.uid) ?? {};
  if (isLeftOver(pod, known)) return judgeLeftOver(pod, run, options);
  const left = timeLeft(pod, known, now);
  const words = { unlimited: 'has no time limit', unknown: 'its time left is not known' };
  const time = typeof left === 'number' ? `has at most ${formatElapsed(left)} left` : words[left];
  const isCleanup = purposeOf(pod) === 'cleanup';
  const about = [
    `It ${isCleanup ? 'cleans up after' : 'works for'} ${runName(run)}, and ${time}.`,
    `If evicted, it ${ifEvicted(pod, known, now)}.`,
    ...(known.unavailable ? [known.unavailable.message] : []),
  ];
  const verdict = { run, ...(typeof left === 'number' && { secondsLeft: Math.round(left) }) };

  if (options.pipelinePods === 'evict') {
    const { action, reasons, needs } = withOwnerOrConsent(pod, options);
    const loss = 'Evicting it loses its work so far and its emptyDir data.';
    const vanishes = (options.gracePeriodSeconds ?? graceOf(pod)) === 0 && engineOf(run.kind).pods.remakesMissing;
    const rerun =
      vanishes &&
      'With no grace period, its controller may not see it end, and then starts it again although it has no retries.';
    return { ...verdict, action, needs, reasons: compact(...about, rerun, loss, ...reasons, ...lingering(pod)) };
  }
  if (options.pipelinePods === 'stop' && !isCleanup && !isTerminating(pod)) {
    const { effects, ...lost } = ifStopped(run, known.run);
    const risk = isAtRisk && known.run?.state.cleanup?.length !== 0 && 'Cleanup that needs this node may not run.';
    const reasons = compact(...about, 'The whole run is stopped, on every node.', effects, risk);
    return { ...verdict, ...lost, action: 'stop', reasons };
  }
  const fate = isTerminating(pod) ? lingering(pod) : ['It is left to finish, then removed with its logs.'];
  return { ...verdict, action: 'wait', reasons: [...about, ...fate] };
}

const withOwnerOrConsent = (pod: Pod, options: DrainOptions): Verdict =>
  withConsent(new Map(controllerOf(pod) ? [] : [['force', UNMANAGED]]), options);

// A stop would not move this pod, and would cost its run the tasks that are still working.
function judgeLeftOver(pod: Pod, run: RunRef, options: DrainOptions): Verdict {
  const about = `Its work for ${runName(run)} is over, but the pod has not ended.`;
  if (options.pipelinePods === 'wait') {
    return { run, leftOver: true, action: 'wait', reasons: [about, 'If it lingers, choose to evict pipeline pods.'] };
  }
  const { action, reasons, needs } = withOwnerOrConsent(pod, options);
  const loss = 'Evicting it deletes its logs and its emptyDir data.';
  return { run, leftOver: true, action, needs, reasons: [about, loss, ...reasons, ...lingering(pod)] };
}

function warningsFor(
  { node, elsewhere, unselected, facts, tied, pods: objects }: NodeSnapshot,
  pods: PlannedPod[],
  runs: PlannedRun[],
  options: DrainOptions,
): string[] {
  const stuck = pods.filter(({ refusal }) => refusal?.outlook === 'stuck').map(fullName);
  const isSlow = ({ action, secondsLeft = Infinity }: PlannedPod | PlannedRun): boolean =>
    action === 'wait' && secondsLeft > options.timeoutSeconds;
  const [slow, slowRuns] = [pods.filter((pod) => pod.run && isSlow(pod)), runs.filter(isSlow)];
  const limit = (): string => `the time limit of ${formatElapsed(options.timeoutSeconds)}`;
  const stranded = objects.flatMap((pod, index) => (pods[index]!.stranded ? serviceOf(pod)!.name : []));
  const denied = pods.filter(({ action, namespace }) => action !== 'skip' && facts.denied.has(namespace)).length;
  const skips = [...runs.map((run) => ({ ...run, run })), ...pods].flatMap(({ run, skippedCleanup }) =>
    run && skippedCleanup ? `${formatList(skippedCleanup)} of ${runName(run)}` : [],
  );
  return compact(
    skips.length && `Stopping skips some cleanup: ${formatList([...new Set(skips)])}.`,
    !hasRoomIn(elsewhere)() && 'No other node is schedulable, so replacement pods will stay Pending.',
    !isReady(node) && 'The node is not Ready. Evicted pods stay Terminating until its kubelet returns.',
    denied && `You may not evict ${plural(denied, 'pod')}, so the drain cannot finish.`,
    stuck.length && `Disruption budgets will hold ${formatList(stuck)} until something changes.`,
    stranded.length &&
      `Nothing can replace ${formatList([...new Set(stranded)])} elsewhere, so runs on every node will stall.`,
    slowRuns.length && `${plural(slowRuns.length, 'run')} may outlast ${limit()}, and then nothing is cordoned.`,
    slow.length && `${plural(slow.length, 'pipeline pod')} may outlast ${limit()}.`,
    unselected.length && `The selector leaves ${plural(unselected.length, 'other pod')} on the node.`,
    !elsewhere && 'Whether another node is schedulable is not known: you may not list nodes.',
    tied?.unlisted.length &&
      `A run that is tied to the node may have been missed: ${formatList(tied.unlisted.toSorted(), 5)} could not be listed.`,
    facts.budgets.unreadable.length &&
      `Disruption budgets are not known in ${formatList(facts.budgets.unreadable)}: they could not be listed.`,
  );
}
