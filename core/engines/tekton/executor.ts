/** Tekton's entrypoint, which runs a pod's steps one after another. */
import { argvOf, containersOf, releaseOfImage, secondsOf, timeOf, type Container, type Pod } from '../../base';
import { startedAt } from '../../run';
import { startAfter, type Executor } from '../executor';
import { labelOf } from './objects';

/** A pod gets this much of its TaskRun's timeout as a backstop, and the largest 32-bit number for none. */
const BACKSTOP = 1.5;
const NO_BACKSTOP = 2 ** 31 - 1;

const ABANDONED = 'Tekton fails a task as soon as one of its steps reports an OOM kill, and leaves the pod as it is.';
const AT_ONCE = 'Tekton fails this attempt at once.';
const AT_BACK_OFF =
  "Tekton fails this attempt within seconds, at the kubelet's first back-off, unless `default-imagepullbackoff-timeout` allows longer.";
/** By the reason for which a step or a declared sidecar waits. For any other, the task runs into its timeout. */
const GIVES_UP = new Map<string | undefined, string>([
  ['ErrImagePull', AT_BACK_OFF],
  ['ImagePullBackOff', AT_BACK_OFF],
  ['RegistryUnavailable', AT_BACK_OFF],
  ['SignatureValidationFailed', AT_BACK_OFF],
  ['InvalidImageName', AT_ONCE],
  ['CreateContainerConfigError', AT_ONCE],
  ['CreateContainerError', 'Recent releases of Tekton fail this attempt at once.'],
]);

const isEntrypoint = (container: Container): boolean =>
  /^\/tekton\/(bin|tools)\/entrypoint$/.test(argvOf(container)[0] ?? '');
const isStep = (container: Container): boolean =>
  !container.init && (container.name.startsWith('step-') || isEntrypoint(container));

export function executorOf(pod: Pod): Executor | undefined {
  const containers = containersOf(pod);
  const steps = containers.filter(isStep);
  if (!steps.some(isEntrypoint) && !(labelOf(pod, 'taskRun') && steps.length)) return undefined;
  const installer = containers.find(({ init, name }) => init && (name === 'prepare' || name === 'place-tools'));
  const { turn, strandedBy } = progressOf(pod, steps);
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
    startOf: ({ name }) => (name === turn?.container.name ? turn.since : undefined),
    strandedBy,
    wasSkipped: ({ state }) => state.terminated?.message?.includes('"key":"Reason","value":"Skipped"') ?? false,
    abandoned: steps.some(({ state }) => state.terminated?.reason === 'OOMKilled') ? ABANDONED : undefined,
    givesUpOn: (container) =>
      isStep(container) || container.name.startsWith('sidecar-')
        ? GIVES_UP.get(container.state.waiting?.reason)
        : undefined,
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

function progressOf(pod: Pod, steps: Container[]): Pick<Executor, 'turn' | 'strandedBy'> {
  const index = steps.findIndex(({ state }) => !state.terminated);
  const [before, container] = [steps[index - 1], steps[index]];
  if (!container?.state.running) return {};
  if (flagOf(container, '-wait_file')?.endsWith('/ready') && !pod.metadata.annotations?.['tekton.dev/ready']) {
    return { turn: { container } };
  }
  // With `onError: continue` the entrypoint exits with 0. If it lives to see its step fail, it leaves a message.
  const { exitCode, message } = before?.state.terminated ?? {};
  if (exitCode && !message?.includes('"StartedAt"')) return { strandedBy: before };
  // The step is about to be skipped.
  if (exitCode && !argvOf(container).includes('-breakpoint_on_failure')) return {};
  return { turn: { container, since: startAfter(container, before ? [before] : []) || undefined } };
}

/** The value of one of the entrypoint's own flags. What follows `--` is the step's. */
function flagOf({ spec: { args = [] } }: Container, flag: string): string | undefined {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return own.includes(flag) ? own[own.indexOf(flag) + 1] : undefined;
}
