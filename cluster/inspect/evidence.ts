// What has been collected about a pod, and the shape in which the verdicts see it.
import { containersOf, timeOf, type Container, type Pod } from '../../core/base';
import { deadlinesOfPod, executorOf, roleOf, type Executor, type Role } from '../../core/engines';
import type { Deadline } from '../../core/run';
import { Run } from '../runs';
import type { CadvisorSample } from './cadvisor';
import { parseCgroup, parsePath, type CgroupIdentity, type CgroupVersion } from './cgroup';
import type { ExecutorLog } from './executor-log';
import type { Hold } from './guard';
import { sharedOf, type Shared } from './limits';
import { figuresOf, FRESH, type Figures, type Reading } from './reading';
import type { Stop } from './stop';

export interface ContainerEvidence {
  history: Reading[];
  /** The id of the life that the other fields are about. */
  id?: string;
  /** /proc/self/cgroup, read inside. */
  cgroupText?: string;
  /** The cgroup's path on the node, from cAdvisor. */
  hostPath?: string;
  /** Exec is what samples it now. */
  direct?: boolean;
  hold?: Hold;
  execFailure?: string;
}

export interface Evidence {
  pod: Pod;
  /** When the pod was last seen. */
  now: number;
  containers: Map<string, ContainerEvidence>;
  run?: Run;
  stop?: Required<Stop>;
  podCgroup?: CadvisorSample;
  podHistory?: Reading[];
  cgroupVersion?: CgroupVersion | null;
  log?: ExecutorLog;
  /** The kubelet's latest warning about a pod that has not started. */
  warning?: string;
}

export interface Subject extends Container, ContainerEvidence {
  role: Role;
  /** A step, or a member of a container set, that is running only in that it waits for its turn. */
  queued: boolean;
  /** When its work began, if it is running. */
  since?: number;
  cgroup: CgroupIdentity;
  figures: Figures;
}

export interface Situation extends Omit<Evidence, 'containers'> {
  executor?: Executor;
  turn?: Executor['turn'];
  deadlines: Deadline[];
  containers: Subject[];
  shared: Shared;
}

export function situationOf(evidence: Evidence): Situation {
  const { pod, log, run } = evidence;
  const executor = executorOf(pod, log);
  const turn = executor?.turn;
  const containers = containersOf(pod).map((container): Subject => {
    const all = evidence.containers.get(container.name) ?? { history: [] };
    const own: ContainerEvidence = all.id === container.id ? all : { history: all.history };
    const role = roleOf(pod, container, executor);
    const life = own.history.filter(({ containerId }) => containerId === container.id);
    const figures = figuresOf(life, own.direct ? 'exec' : undefined);
    const { running } = container.state;
    const began = executor && role === 'main' && running ? executor.startOf(container) : 0;
    // Only exec is as new as a status that gives the limits in force. The kubelet's readings can be from before a resize.
    const enforced = own.direct || !container.status?.resources ? figures : undefined;
    return {
      ...own,
      ...container,
      // What the kernel enforces, unless only the pod's cgroup has a limit.
      memoryLimit: finite(enforced?.memoryLimit) ?? container.memoryLimit,
      cpuLimit: finite(enforced?.cpuLimit) ?? container.cpuLimit,
      role,
      queued: began === undefined,
      since: began || timeOf(running?.startedAt),
      cgroup: cgroupOf(own, evidence.cgroupVersion),
      figures,
    };
  });
  const shared = sharedOf(pod, evidence.podHistory ?? [], containers, evidence.now);
  return { ...evidence, executor, turn, deadlines: deadlinesOfPod(run, pod), containers, shared };
}

const finite = (limit: number | undefined): number | undefined => (limit === Infinity ? undefined : limit);

/** In a cgroup namespace the container sees only `/`, and the path on the node has the rest. */
function cgroupOf({ cgroupText = '', hostPath }: ContainerEvidence, ofNode?: CgroupVersion | null): CgroupIdentity {
  const inside = parseCgroup(cgroupText);
  return {
    ...(inside.containerId || !hostPath ? inside : parsePath(hostPath)),
    version: inside.version ?? ofNode ?? null,
  };
}

/** Whether a figure taken at `at` still describes the container. */
export const isCurrent = ({ state }: Subject, at: number | undefined, now: number): boolean =>
  !!state.running && at !== undefined && now - at <= FRESH;
