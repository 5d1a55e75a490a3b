import type { V1Container, V1ContainerStatus, V1PodSpec, V1PodStatus } from '@kubernetes/client-node';
import type { KubeObject, Wire } from './kube';
import { parseQuantity } from './quantity';

export interface Pod extends KubeObject {
  metadata: KubeObject['metadata'] & { namespace: string };
  spec: Wire<V1PodSpec>;
  status?: Wire<V1PodStatus>;
}

export type ContainerSpec = Wire<V1Container>;
export type ContainerStatus = Wire<V1ContainerStatus>;
type ContainerState = NonNullable<ContainerStatus['state']>;
export type Termination = NonNullable<ContainerState['terminated']>;

/** A container's spec and status together. */
export interface Container {
  name: string;
  init: boolean;
  spec: ContainerSpec;
  status?: ContainerStatus;
  state: ContainerState;
  id?: string;
  runtime?: string;
  /** Infinity when there is none. */
  memoryLimit: number;
  cpuLimit: number;
}

/** The ordinary containers first, then the init containers. */
export function containersOf({ spec: podSpec, status: podStatus }: Pod): Container[] {
  const join = (init: boolean, specs: ContainerSpec[] = [], statuses: ContainerStatus[] = []): Container[] =>
    specs.map((spec) => {
      const status = statuses.find(({ name }) => name === spec.name);
      const [, runtime, id] = /^(.+):\/\/(.+)$/.exec(status?.containerID ?? '') ?? [];
      // During a resize, the status has what is in force.
      const limit = (name: string): number =>
        [status?.resources, spec.resources, podSpec.resources]
          .map((resources) => parseQuantity(resources?.limits?.[name]))
          .find(Boolean) ?? Infinity;
      const limits = { memoryLimit: limit('memory'), cpuLimit: limit('cpu') };
      return { name: spec.name, init, spec, status, state: status?.state ?? {}, id, runtime, ...limits };
    });
  return [
    ...join(false, podSpec.containers, podStatus?.containerStatuses),
    ...join(true, podSpec.initContainers, podStatus?.initContainerStatuses),
  ];
}

export const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const statusesOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

export const graceOf = ({ spec }: Pod): number => (spec.terminationGracePeriodSeconds ?? 30) * 1000;

/** The id in the pod's cgroup path, which for a static pod is not that of its mirror on the API server. */
export const cgroupUid = ({ metadata }: Pod): string =>
  metadata.annotations?.['kubernetes.io/config.hash'] ?? metadata.uid;

export const envOf = (pod: Pod, name: string): string | undefined =>
  containersOf(pod)
    .flatMap(({ spec }) => spec.env ?? [])
    .find((variable) => variable.name === name && variable.value)?.value;

export const argvOf = ({ spec }: Container): string[] => [...(spec.command ?? []), ...(spec.args ?? [])];
