// The limits that are not simply a container's own: those that a pod's containers share, and those being resized.
import { parseQuantity, type Container, type Pod } from '../../core/base';
import { figuresOf, FRESH, type Figures, type Reading } from './reading';

export type Resource = 'memory' | 'cpu';

/** The pod's own cgroup. A limit is Infinity unless the pod sets one, since the sum of its containers' adds nothing. */
export interface Shared {
  memoryLimit: number;
  cpuLimit: number;
  figures: Figures;
}

type Measured = Container & { figures: Figures };

const podLimit = ({ spec }: Pod, resource: Resource): number =>
  parseQuantity(spec.resources?.limits?.[resource]) || Infinity;

/** The kubelet gives a container with no limit of its own the whole of the pod's. */
export const inherits = (pod: Pod, { spec }: Container, resource: Resource): boolean =>
  podLimit(pod, resource) < Infinity && !spec.resources?.limits?.[resource];

export function sharedOf(pod: Pod, history: Reading[], containers: Measured[], now: number): Shared {
  const own = figuresOf(history);
  const isFresh = ({ memoryAt }: Figures): boolean => memoryAt !== undefined && now - memoryAt <= FRESH;
  const parts = containers.flatMap(({ state, figures }) => (state.running && isFresh(figures) ? figures : []));
  const sum = (measure: 'workingSet' | 'activeFile' | 'anonymous'): number | undefined =>
    parts.every((part) => part[measure] !== undefined)
      ? parts.reduce((all, part) => all + part[measure]!, 0)
      : undefined;
  // No container can see the pod's cgroup. Their sum is the least that it holds, and is often newer than the kubelet's word.
  const summed = parts.length > 0 && (!isFresh(own) || sum('workingSet')! > own.workingSet!);
  const memory = summed && {
    workingSet: sum('workingSet'),
    activeFile: sum('activeFile'),
    anonymous: sum('anonymous'),
    memoryAt: Math.min(...parts.map(({ memoryAt }) => memoryAt!)),
  };
  return { memoryLimit: podLimit(pod, 'memory'), cpuLimit: podLimit(pod, 'cpu'), figures: { ...own, ...memory } };
}

/** The container that uses most, where a verdict about the pod is shown. */
export const heaviest = <T extends Measured>(containers: T[], measure: 'workingSet' | 'cores'): T | undefined =>
  containers
    .filter(({ state }) => state.running)
    .sort((a, b) => (b.figures[measure] ?? 0) - (a.figures[measure] ?? 0))[0];

/** A new limit in the spec that the kubelet has not put in force, and its reason if it gives one. */
export function pendingResize(
  pod: Pod,
  { spec, status }: Container,
  resource: Resource,
): { limit: number; reason?: string } | undefined {
  const [limit, inForce] = [spec, status].map((part) => parseQuantity(part?.resources?.limits?.[resource]));
  if (!limit || !inForce || limit === inForce) return undefined;
  const condition = pod.status?.conditions?.find(({ type }) => /^PodResize(Pending|InProgress)$/.test(type));
  return { limit, reason: condition?.message ?? condition?.reason };
}
