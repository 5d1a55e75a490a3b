// What is worth pointing out about a node and its pods.
import { formatList, hasEnded, plural, statusesOf, type ContainerStatus, type Pod } from '../../core/base';
import type { Node } from './objects';
import { isManaged } from './taints';

export interface NodeFinding {
  id: 'control-plane-takes-pods' | 'restart-loop' | 'dead-pods';
  severity: 'info' | 'warning';
  title: string;
  message: string;
  pod?: Pod;
}

const ROLE = /^node-role\.kubernetes\.io\/(control-plane|controlplane|master)$/;
const LOOP_RESTARTS = 3;
/** The kubelet forgets its backoff once a container has run for this long. */
const LOOP_WINDOW = 10 * 60_000;
// Pipelines leave finished pods behind as a matter of course, so it takes more of those than of failed ones.
const PILE = { failed: 20, finished: 100 };

export function isControlPlane({ metadata: { labels = {} } }: Node): boolean {
  return Object.keys(labels).some((key) => ROLE.test(key)) || labels['kubernetes.io/role'] === 'master';
}

/** A role label repels nothing, and the taints that mirror a node's state come and go. */
export const isOpenControlPlane = (node: Node): boolean =>
  isControlPlane(node) && !node.spec.taints?.some((taint) => taint.effect !== 'PreferNoSchedule' && !isManaged(taint));

export const pressuresOf = ({ status }: Node): string[] =>
  (status?.conditions ?? []).flatMap(({ type, status }) =>
    status === 'True' && /Pressure$|^NetworkUnavailable$/.test(type) ? type : [],
  );

export function findingsFor(node: Node, nodeCount: number, pods: readonly Pod[] = [], now = Date.now()): NodeFinding[] {
  const findings = pods.flatMap((pod) => restartLoop(pod, now) ?? []);
  const dead = pods.filter(hasEnded);
  const failed = dead.filter(({ status }) => status?.phase === 'Failed').length;
  if (failed >= PILE.failed || dead.length >= PILE.finished) {
    findings.push({
      id: 'dead-pods',
      severity: 'warning',
      title: `${plural(dead.length, 'dead pod')}, ${failed} failed`,
      message:
        'The kubelet keeps the containers and logs of each finished pod, which costs it CPU and disk. Find what leaves them behind, then delete them.',
    });
  }
  if (nodeCount > 1 && isOpenControlPlane(node)) {
    const when = node.spec.unschedulable ? ' once uncordoned' : '';
    findings.push({
      id: 'control-plane-takes-pods',
      severity: 'info',
      title: `Control plane takes ordinary pods${when}`,
      message: `No taint keeps workloads off this control-plane node${when}. Unless that is intended, add ${CONTROL_PLANE_TAINT}.`,
    });
  }
  return findings;
}

export const CONTROL_PLANE_TAINT = 'node-role.kubernetes.io/control-plane:NoSchedule';

/** Also between two backoffs, when the container is running or has just ended. */
export function isLooping({ state, lastState, restartCount }: ContainerStatus, now: number): boolean {
  if (state?.waiting?.reason === 'CrashLoopBackOff') return true;
  if (state?.terminated) return state.terminated.exitCode !== 0 && restartCount > 0;
  return restartCount >= LOOP_RESTARTS && now - Date.parse(lastState?.terminated?.finishedAt ?? '') < LOOP_WINDOW;
}

function restartLoop(pod: Pod, now: number): NodeFinding | undefined {
  if (hasEnded(pod)) return undefined;
  const looping = statusesOf(pod).filter((container) => isLooping(container, now));
  if (!looping.length) return undefined;
  const described = looping.map(({ name, restartCount, state, lastState }) => {
    // Just after a crash the latest end is the current state, and the kubelet may have dropped the one before.
    const { reason = 'Error', exitCode } = state?.terminated ?? lastState?.terminated ?? {};
    const last = exitCode === undefined ? '' : `, last with ${reason} and exit code ${exitCode}`;
    return `"${name}" has restarted ${plural(restartCount, 'time')}${last}`;
  });
  const message = `Container ${formatList(described)}.`;
  return { id: 'restart-loop', severity: 'warning', title: `Restart loop: ${pod.metadata.name}`, message, pod };
}
