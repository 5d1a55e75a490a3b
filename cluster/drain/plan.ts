// What a drain will do with each pod, and why. A pure function of a snapshot and the user's choices.
import { capitalise, compact, controllerOf, formatElapsed, formatList, hasEnded, plural } from '../../core/base';
import type { Pod } from '../../core/base';
import { purposeOf, runKindOf, runOfPod } from '../../core/engines';
import type { RunRef } from '../../core/run';
import { fullName } from '../kube';
import { foresee, type Refusal } from './disruption-budgets';
import { daemonSetOf, isMirror, isReady, isTerminating, type Node } from './objects';
import { ifEvicted, isAffinityAssistant, isLeftOver, runName, timeLeft } from './pipeline';
import type { NodeSnapshot } from './snapshot';
import { takes, toleratesCordon } from './taints';

export const PIPELINE_CHOICES = ['wait', 'stop', 'evict'] as const;
export type PipelineChoice = (typeof PIPELINE_CHOICES)[number];

export type Consent = 'force' | 'deleteEmptyDirData';

export interface DrainOptions extends Record<Consent, boolean> {
  pipelinePods: PipelineChoice;
  /** For each node. */
  timeoutSeconds: number;
  /** In place of each pod's own. */
  gracePeriodSeconds?: number;
  podSelector?: string;
  /** A pod that should have been gone for longer than this is left behind. */
  skipWaitForDeleteSeconds?: number;
  /** The uids of the pods that the user saw. If given, the first three choices hold for these pods alone. */
  shown?: ReadonlySet<string>;
}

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
}

export interface Plan {
  node: string;
  pods: PlannedPod[];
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
  const judged = snapshots.map((snapshot) =>
    snapshot.pods.map((pod) => {
      const unseen = options.shown?.has(pod.metadata.uid) === false;
      return { pod, verdict: judge(pod, snapshot, unseen ? { ...options, ...CAUTIOUS } : options) };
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
    return { node, pods, warnings: warningsFor(snapshot, pods, options) };
  });
}

export const planDrain = (snapshot: NodeSnapshot, options: DrainOptions): Plan => planDrains([snapshot], options)[0]!;

/** Follows kubectl's filters in their order, but goes on past one that blocks, so as to give every reason. */
function judge(pod: Pod, snapshot: NodeSnapshot, options: DrainOptions): Verdict {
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
  return run ? judgePipelinePod(pod, run, snapshot, options) : judgeOrdinaryPod(pod, snapshot, options);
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
  if (isAffinityAssistant(pod)) verdict.reasons.push(ASSISTANT);
  const hasRoom = hasRoomIn(snapshot.elsewhere);
  if (!losses.has('force')) {
    // With no room for any pod, the node's warning says so once.
    const fate = hasRoom(pod) || !hasRoom() ? '' : ', but no other node suits its nodeSelector and tolerations';
    verdict.reasons.push(`It is managed by ${owner?.kind} "${owner?.name}"${fate}.`);
    if (toleratesCordon(pod)) verdict.reasons.push('It tolerates the cordon, so its replacement may come back here.');
  }
  return { ...verdict, reasons: [...verdict.reasons, ...lingering(pod)] };
}

const UNMANAGED = 'it has no controller, so nothing will replace it';
export const ASSISTANT =
  "It ties a PipelineRun's tasks to this node. A cordon alone makes Tekton move it, and later tasks stay Pending if their volume cannot follow.";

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
function judgePipelinePod(pod: Pod, run: RunRef, { facts, now }: NodeSnapshot, options: DrainOptions): Verdict {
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
    return { ...verdict, action, needs, reasons: [...about, loss, ...reasons, ...lingering(pod)] };
  }
  if (options.pipelinePods === 'stop' && !isCleanup && !isTerminating(pod)) {
    const loss = `The whole run is stopped, on every node${runKindOf(run.kind).terms ? ', and its cleanup runs' : ''}.`;
    return { ...verdict, action: 'stop', reasons: [...about, loss] };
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
  { node, elsewhere, unselected, facts }: NodeSnapshot,
  pods: PlannedPod[],
  options: DrainOptions,
): string[] {
  const stuck = pods.filter(({ refusal }) => refusal?.outlook === 'stuck').map(fullName);
  const slow = pods.filter(
    ({ action, secondsLeft = Infinity }) => action === 'wait' && secondsLeft > options.timeoutSeconds,
  );
  const denied = pods.filter(({ action, namespace }) => action !== 'skip' && facts.denied.has(namespace)).length;
  return compact(
    !hasRoomIn(elsewhere)() && 'No other node is schedulable, so replacement pods will stay Pending.',
    !isReady(node) && 'The node is not Ready. Evicted pods stay Terminating until its kubelet returns.',
    denied && `You may not evict ${plural(denied, 'pod')}, so the drain cannot finish.`,
    stuck.length && `Disruption budgets will hold ${formatList(stuck)} until something changes.`,
    slow.length &&
      `${plural(slow.length, 'pipeline pod')} may outlast the time limit of ${formatElapsed(options.timeoutSeconds)}.`,
    unselected.length && `The selector leaves ${plural(unselected.length, 'other pod')} on the node.`,
    !elsewhere && 'Whether another node is schedulable is not known: you may not list nodes.',
    facts.budgets.unreadable.length &&
      `Disruption budgets are not known in ${formatList(facts.budgets.unreadable)}: they could not be listed.`,
  );
}
