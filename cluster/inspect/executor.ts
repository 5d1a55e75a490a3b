// Which executor runs a pod, and what part each container plays.
import { timeOf } from '../runs/state';
import type { ArgoExecutor, ExecutorLog } from './executor-log';
import { containersOf, envOf, type Container, type Pod } from './pod';
import { isBefore, ofArgo, releaseOfImage, type Release } from './release';

export interface Executor {
  engine: 'tekton' | 'argo';
  /** Undefined for an Argo pod that does not show which. */
  name?: 'tekton-entrypoint' | ArgoExecutor;
  release?: Release;
}

export type Role = 'main' | 'executor' | 'sidecar' | 'init';

export interface ArgoTemplate {
  name?: string;
  timeout?: string;
  containerSet?: { containers?: { name?: string }[] };
}

/** The Tekton step whose turn it is. All step containers run from the start, and the later ones only wait. */
export interface Turn {
  container: Container;
  /** Undefined while the first step still waits for the controller to call the pod ready. */
  since?: number;
}

const ARGO_EXECUTORS: ArgoExecutor[] = ['emissary', 'pns', 'docker', 'kubelet', 'k8sapi'];
const words = ({ spec }: Container): string[] => [...(spec.command ?? []), ...(spec.args ?? [])];
const isEntrypoint = (container: Container): boolean =>
  /^\/tekton\/(bin|tools)\/entrypoint$/.test(words(container)[0] ?? '');
const isArgoexec = (container: Container): boolean => /(^|\/)argoexec$/.test(words(container)[0] ?? '');
const isEmissary = (container: Container): boolean => isArgoexec(container) && words(container)[1] === 'emissary';

/** The container whose log is the executor's. */
export const waitContainer = (pod: Pod): Container | undefined =>
  containersOf(pod).find(({ name }) => name === 'wait' || name === 'supervisor');

export function executorOf(pod: Pod, log?: ExecutorLog): Executor | undefined {
  const containers = containersOf(pod);
  const labels = pod.metadata.labels ?? {};
  if (containers.some(isEntrypoint) || (labels['tekton.dev/taskRun'] && containers.some(isStep))) {
    const installer = containers.find(({ init, name }) => init && (name === 'prepare' || name === 'place-tools'));
    return { engine: 'tekton', name: 'tekton-entrypoint', release: releaseOfImage(installer?.spec.image) };
  }

  const wait = waitContainer(pod);
  const configured = envOf(pod, 'ARGO_CONTAINER_RUNTIME_EXECUTOR');
  const own = wait ?? containers.find((container) => isArgoexec(container) && !isEmissary(container));
  const marked = labels['workflows.argoproj.io/workflow'] ?? configured;
  if (!marked && !containers.some(isArgoexec) && !wait?.spec.image?.includes('argoexec')) return undefined;

  const release = log?.release ?? ofArgo(releaseOfImage(own?.spec.image));
  const name = containers.some(isEmissary)
    ? 'emissary'
    : (ARGO_EXECUTORS.find((executor) => executor === configured) ?? log?.executor ?? defaultOf(release));
  return { engine: 'argo', name, release };
}

const defaultOf = (release?: Release): ArgoExecutor | undefined =>
  release && (isBefore(release, '3.3.0-rc1') ? 'docker' : 'emissary');

const isStep = ({ init, name }: Container): boolean => !init && name.startsWith('step-');

export function argoTemplate(pod: Pod): ArgoTemplate {
  const text = envOf(pod, 'ARGO_TEMPLATE') ?? pod.metadata.annotations?.['workflows.argoproj.io/template'];
  try {
    return (JSON.parse(text ?? '') as ArgoTemplate | null) ?? {};
  } catch {
    // A large template is kept in a ConfigMap instead.
    return {};
  }
}

export function roleOf(pod: Pod, container: Container, executor: Executor | undefined): Role {
  const { name } = container;
  if (container.init) return 'init';
  if (executor?.engine === 'tekton') return isStep(container) || isEntrypoint(container) ? 'main' : 'sidecar';
  if (executor && /^(wait|supervisor|artifact-plugin-.*)$/.test(name)) return 'executor';

  const set = executor && argoTemplate(pod).containerSet?.containers;
  const mains = Array.isArray(set)
    ? set.map((member) => member?.name)
    : [pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'] ?? 'main'];
  const named = pod.spec.containers.some((spec) => mains.includes(spec.name));
  return !named || mains.includes(name) ? 'main' : 'sidecar';
}

export function turnOf(pod: Pod, executor: Executor | undefined): Turn | undefined {
  if (executor?.engine !== 'tekton') return undefined;
  const steps = containersOf(pod).filter((container) => roleOf(pod, container, executor) === 'main');
  const index = steps.findIndex(({ state }) => !state.terminated);
  const container = steps[index];
  if (!container?.state.running) return undefined;
  if (flagOf(container, '-wait_file')?.endsWith('/ready') && !pod.metadata.annotations?.['tekton.dev/ready']) {
    return { container };
  }
  const times = [container.state.running.startedAt, steps[index - 1]?.state.terminated?.finishedAt];
  return { container, since: Math.max(...times.map((time) => timeOf(time) ?? 0)) || undefined };
}

/** The value of one of the entrypoint's own flags. What follows `--` is the step's. */
export function flagOf({ spec: { args = [] } }: Container, flag: string): string | undefined {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return own.includes(flag) ? own[own.indexOf(flag) + 1] : undefined;
}
