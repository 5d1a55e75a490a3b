/** Tekton's entrypoint, which runs a pod's steps one after another. */
import { argvOf, containersOf, releaseOfImage, secondsOf, timeOf, type Container, type Pod } from '../../base';
import { startedAt } from '../../run';
import type { Executor } from '../executor';
import { labelOf } from './objects';

/** A pod gets this much of its TaskRun's timeout as a backstop, and the largest 32-bit number for none. */
const BACKSTOP = 1.5;
const NO_BACKSTOP = 2 ** 31 - 1;

const isEntrypoint = (container: Container): boolean =>
  /^\/tekton\/(bin|tools)\/entrypoint$/.test(argvOf(container)[0] ?? '');
const isStep = (container: Container): boolean =>
  !container.init && (container.name.startsWith('step-') || isEntrypoint(container));

export function executorOf(pod: Pod): Executor | undefined {
  const containers = containersOf(pod);
  const steps = containers.filter(isStep);
  if (!steps.some(isEntrypoint) && !(labelOf(pod, 'taskRun') && steps.length)) return undefined;
  const installer = containers.find(({ init, name }) => init && (name === 'prepare' || name === 'place-tools'));
  const turn = turnOf(pod, steps);
  const { activeDeadlineSeconds: backstop = NO_BACKSTOP } = pod.spec;
  const estimate = backstop < NO_BACKSTOP ? Math.round(backstop / BACKSTOP) : undefined;
  return {
    name: 'tekton-entrypoint',
    title: "Tekton's entrypoint",
    release: releaseOfImage(installer?.spec.image),
    roleOf: (container) => (isStep(container) ? 'main' : 'sidecar'),
    template: labelOf(pod, 'pipelineTask') ?? labelOf(pod, 'taskRun'),
    takesTurns: true,
    turn,
    deadlines: [
      ...startedAt(
        timeOf(pod.metadata.creationTimestamp),
        'timeout',
        "the task's timeout, estimated from the pod",
        estimate,
      ),
      ...startedAt(turn?.since, 'step', "the step's timeout", turn && secondsOf(flagOf(turn.container, '-timeout'))),
    ],
    resourcesKey: 'computeResources',
    ifUnstopped: "Check that Tekton's controller is running.",
  };
}

function turnOf(pod: Pod, steps: Container[]): Executor['turn'] {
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
function flagOf({ spec: { args = [] } }: Container, flag: string): string | undefined {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return own.includes(flag) ? own[own.indexOf(flag) + 1] : undefined;
}
