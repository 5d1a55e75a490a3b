/** Which of Argo's executors runs a pod. */
import {
  argvOf,
  containersOf,
  envOf,
  isBefore,
  ofArgo,
  releaseOfImage,
  secondsOf,
  timeOf,
  type Container,
  type Pod,
} from '../../base';
import { startedAt } from '../../run';
import type { Engine } from '../engine';
import { podDeadline, startAfter, type Executor } from '../executor';
import { labelOf, PREFIX } from './objects';

interface Member {
  name?: string;
  dependencies?: string[];
}

interface PodTemplate {
  name?: string;
  timeout?: string;
  containerSet?: { containers?: Member[] };
}

const EXECUTORS = ['emissary', 'pns', 'docker', 'kubelet', 'k8sapi'];
const isArgoexec = (container: Container): boolean => /(^|\/)argoexec$/.test(argvOf(container)[0] ?? '');
const isEmissary = (container: Container): boolean => isArgoexec(container) && argvOf(container)[1] === 'emissary';

export const executorOf: Engine['pods']['executorOf'] = (pod, logged) => {
  const containers = containersOf(pod);
  const wait = containers.find(({ name }) => name === 'wait' || name === 'supervisor');
  const configured = envOf(pod, 'ARGO_CONTAINER_RUNTIME_EXECUTOR');
  const own = wait ?? containers.find((container) => isArgoexec(container) && !isEmissary(container));
  const marked = labelOf(pod, 'workflow') ?? configured;
  if (!marked && !containers.some(isArgoexec) && !wait?.spec.image?.includes('argoexec')) return undefined;

  const release = logged?.release ?? ofArgo(releaseOfImage(own?.spec.image));
  const usual = release && (isBefore(release, '3.3.0-rc1') ? 'docker' : 'emissary');
  const name = containers.some(isEmissary)
    ? 'emissary'
    : (EXECUTORS.find((known) => known === configured) ?? logged?.executor ?? usual);
  const template = templateOf(pod);
  const set = template.containerSet?.containers;
  const memberOf = ({ name }: Container): Member | undefined =>
    Array.isArray(set) ? set.find((member) => member?.name === name) : undefined;
  return {
    name,
    title: `Argo's ${name ?? 'executor, kind unknown'}`,
    release,
    roleOf(container) {
      if (/^(wait|supervisor|artifact-plugin-.*)$/.test(container.name)) return 'executor';
      return memberOf(container) ? 'main' : Array.isArray(set) ? 'sidecar' : undefined;
    },
    startOf(container) {
      const names = [memberOf(container)?.dependencies].flat();
      const awaited = containers.filter(({ name }) => names.includes(name));
      return awaited.every(({ state }) => state.terminated?.exitCode === 0)
        ? startAfter(container, awaited)
        : undefined;
    },
    template: template.name,
    logContainer: wait,
    deadlines: deadlinesOn(pod, template),
    resourcesKey: 'resources',
    podResources: '`podResources` or `podSpecPatch`',
    ifUnstopped: "Read the executor's log, and check that Argo's controller is running and may exec in pods.",
  };
};

function deadlinesOn(pod: Pod, { timeout }: PodTemplate): Executor['deadlines'] {
  const created = timeOf(pod.metadata.creationTimestamp) ?? 0;
  // The earlier of the workflow's deadline and the end of a retry's maxDuration, or else the year 1.
  const given = timeOf(envOf(pod, 'ARGO_DEADLINE')) ?? 0;
  // Once the pod has started, the timeout is its activeDeadlineSeconds. Before that, a retry's attempt escapes it.
  const isRetried = /\(\d+\)$/.test(pod.metadata.annotations?.[`${PREFIX}/node-name`] ?? '');
  const isPending = pod.status?.phase === 'Pending' && !isRetried;
  return [
    ...startedAt(created, 'window', 'the deadline that Argo gave the pod', (given - created) / 1000),
    ...podDeadline(pod),
    ...(isPending ? startedAt(created, 'pending', "the template's timeout", secondsOf(timeout)) : []),
  ];
}

function templateOf(pod: Pod): PodTemplate {
  const text = envOf(pod, 'ARGO_TEMPLATE') ?? pod.metadata.annotations?.['workflows.argoproj.io/template'];
  try {
    return (JSON.parse(text ?? '') as PodTemplate | null) ?? {};
  } catch {
    // A large template is kept in a ConfigMap instead.
    return {};
  }
}
