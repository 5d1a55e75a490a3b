// The parts of a pod that an inspection reads.
import type { KubeObject } from '../kube/resources';

interface Resources {
  limits?: Record<string, string>;
  requests?: Record<string, string>;
}

export interface ContainerSpec {
  name: string;
  image?: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string }[];
  resources?: Resources;
  /** `Always` makes an init container a sidecar. */
  restartPolicy?: string;
}

export interface Termination {
  exitCode: number;
  reason?: string;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  containerID?: string;
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: string };
  terminated?: Termination;
}

export interface ContainerStatus {
  name: string;
  containerID?: string;
  started?: boolean;
  ready?: boolean;
  restartCount?: number;
  state?: ContainerState;
  lastState?: ContainerState;
  resources?: Resources;
}

export interface Pod extends KubeObject {
  spec: {
    containers: ContainerSpec[];
    initContainers?: ContainerSpec[];
    nodeName?: string;
    restartPolicy?: string;
    runtimeClassName?: string;
    activeDeadlineSeconds?: number;
    terminationGracePeriodSeconds?: number;
    resources?: Resources;
  };
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    qosClass?: string;
    startTime?: string;
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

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

const SCALES: Record<string, number> = { n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };

/** A Kubernetes quantity, such as `250m`, `64Mi` or `1e9`. */
export function parseQuantity(text: string | undefined): number | undefined {
  const [, number, binary, decimal] =
    /^(\+?[\d.]+(?:[eE][-+]?\d+)?)(?:([KMGTPE])i|([numkMGTPE]))?$/.exec(text ?? '') ?? [];
  const scale = binary ? 1024 ** ('KMGTPE'.indexOf(binary) + 1) : decimal ? SCALES[decimal]! : 1;
  // Dividing keeps 700m at exactly 0.7.
  const value = scale < 1 ? Number(number) / Math.round(1 / scale) : Number(number) * scale;
  return Number.isFinite(value) ? value : undefined;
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

export const graceOf = ({ spec }: Pod): number => (spec.terminationGracePeriodSeconds ?? 30) * 1000;

/** The id in the pod's cgroup path, which for a static pod is not that of its mirror on the API server. */
export const cgroupUid = ({ metadata }: Pod): string =>
  metadata.annotations?.['kubernetes.io/config.hash'] ?? metadata.uid;

export const envOf = (pod: Pod, name: string): string | undefined =>
  containersOf(pod)
    .flatMap(({ spec }) => spec.env ?? [])
    .find((variable) => variable.name === name && variable.value)?.value;
