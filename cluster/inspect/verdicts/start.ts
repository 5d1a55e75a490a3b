// Why a pod's work has not begun.
import { compact, formatElapsed, hasEnded, quoted, timeOf, type Pod } from '../../../core/base';
import { podDeadline } from '../../../core/engines';
import { formatDeadline } from '../../../core/run';
import type { Situation, Subject } from '../evidence';
import type { Finding } from '../finding';
import { withoutSecrets } from '../secrets';
import { remedyFor } from './remedies';

const PULL = /^(ErrImagePull|ImagePullBackOff|RegistryUnavailable|SignatureValidationFailed|ImageInspectError)$/;
const NEVER_PULLED = /^(InvalidImageName|ErrImageNeverPull)$/;
const NOT_CREATED = /^(CreateContainer(Config)?Error|RunContainerError|StartError)$/;
/** Pulling an image or attaching a volume often takes this long. */
const PATIENCE = 60_000;

const ageOf = ({ pod, now }: Situation): number => now - Date.parse(pod.metadata.creationTimestamp);

const namesOf = (containers: Subject[]): string => quoted(containers.map(({ name }) => name));
const sentence = (text: string): string => text.replace(/\.?$/, '.');

const meanwhile = ({ deadlines: [deadline], now }: Situation): string =>
  deadline ? ` The clock runs meanwhile: ${formatDeadline(deadline, now)}.` : '';

export const isOver = (pod: Pod): boolean => hasEnded(pod) || !!pod.metadata.deletionTimestamp;

export function notStarted(situation: Situation): Finding[] {
  const { pod } = situation;
  // The engine may have deleted the pod for this very reason.
  if (isOver(pod)) return cannotCreate(situation);
  const causes = [unschedulable, cannotCreate, stranded].flatMap((cause) => cause(situation) ?? []);
  return causes.length ? causes : [slowStart, awaitsSidecars].flatMap((wait) => wait(situation) ?? []);
}

function unschedulable(situation: Situation): Finding | undefined {
  const { pod } = situation;
  const refusal = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (!refusal) return undefined;
  const said = withoutSecrets(pod, refusal.message ?? '');
  const gated = refusal.reason === 'SchedulingGated';
  return {
    id: 'unschedulable',
    severity: gated && !situation.deadlines.length ? 'info' : 'warning',
    message: `The pod has been Pending for ${formatElapsed(ageOf(situation) / 1000)}, because ${
      gated ? 'a scheduling gate holds it' : 'it is unschedulable: no node can take it'
    }.${meanwhile(situation)}`,
    evidence: compact(said && `The scheduler says: ${said}`),
    remedy: gated
      ? 'Look at the queue or controller that owns the gate in `spec.schedulingGates`.'
      : `${remedyFor(said) ?? 'Change what the scheduler objects to, or add a node.'} An autoscaler may be adding a node.`,
  };
}

function cannotCreate(situation: Situation): Finding[] {
  const { pod, containers, executor } = situation;
  const seen = new Set<string>();
  return containers.flatMap((container): Finding[] => {
    const { name, spec, state } = container;
    const { reason = '', message = '' } = state.waiting ?? state.terminated ?? {};
    const pull = PULL.test(reason) || NEVER_PULLED.test(reason);
    // Steps often share an image, and one cause is told once.
    const cause = (pull ? spec.image : message) || name;
    if ((!pull && !NOT_CREATED.test(reason)) || seen.has(cause)) return [];
    seen.add(cause);
    const said = withoutSecrets(pod, message);
    const why = pull
      ? `its image ${spec.image} cannot be pulled.`
      : `the kubelet cannot create it${said ? `: ${sentence(said)}` : '.'}`;
    const givesUp = executor?.givesUpOn?.(container);
    const outlook = isOver(pod) || state.terminated ? '' : givesUp ? ` ${givesUp}` : meanwhile(situation);
    return [
      {
        id: pull ? 'image-pull-failed' : 'container-cannot-start',
        severity: NEVER_PULLED.test(reason) || state.terminated || isOver(pod) ? 'error' : 'warning',
        container: name,
        message: `\`${name}\` has not started, because ${why}${outlook}`,
        evidence: [`Its status has reason ${reason}${pull && said ? `: ${said}` : '.'}`],
        remedy: pull
          ? "Check the image's name and tag, the service account's `imagePullSecrets`, and that the node can reach the registry."
          : (remedyFor(said) ?? `Correct the command, the mounts or the security context of \`${name}\`.`),
      },
    ];
  });
}

function stranded(situation: Situation): Finding | undefined {
  const { pod, containers, executor } = situation;
  const dead = executor?.strandedBy;
  if (!dead) return undefined;
  const left = containers.filter(({ queued }) => queued);
  const [backstop] = podDeadline(pod);
  const held = `The pod holds its requests on the node until it is deleted${backstop ? `; ${formatDeadline(backstop, situation.now)}` : ''}.`;
  return {
    id: 'step-never-starts',
    severity: 'warning',
    container: left[0]?.name,
    message: `${namesOf(left)} will never start: ${executor.title} did not outlive \`${dead.name}\`, and so gave no signal to go on or to skip.${
      executor.abandoned ? '' : meanwhile(situation)
    }`,
    evidence: compact(
      `\`${dead.name}\` ended with code ${dead.state.terminated?.exitCode}, and without the entrypoint's closing message.`,
      executor.abandoned,
      executor.abandoned && held,
    ),
    remedy: executor.abandoned
      ? 'Delete the pod once you have read its logs.'
      : 'Stop the run, which would only time out.',
  };
}

function slowStart(situation: Situation): Finding | undefined {
  const { pod, containers } = situation;
  if (pod.status?.phase !== 'Pending') return undefined;
  const warning = situation.warning && withoutSecrets(pod, situation.warning);
  // A native sidecar that has started holds nothing up.
  const inits = containers.filter(({ init, spec, status }) => init && !(spec.restartPolicy && status?.started));
  const init = inits.find(({ state }) => state.running);
  const failing = inits.find(({ state }) => state.waiting?.reason === 'CrashLoopBackOff' || state.terminated?.exitCode);
  const where = !pod.spec.nodeName
    ? 'no scheduler has placed it'
    : failing
      ? `init container \`${failing.name}\` has failed, and is to be tried again`
      : warning
        ? warning
        : init
          ? `init container \`${init.name}\` is still running`
          : 'the node is still preparing its volumes, network or images';
  const slow = ageOf(situation) > PATIENCE;
  return {
    id: 'still-pending',
    severity: slow && (warning || failing) ? 'warning' : 'info',
    routine: !slow,
    message: `The pod has been Pending for ${formatElapsed(ageOf(situation) / 1000)}: ${sentence(where)}${meanwhile(situation)}`,
    evidence: compact(warning && `The latest warning about it: ${warning}`),
    remedy: failing
      ? `Read the log of \`${failing.name}\`.`
      : (remedyFor(warning ?? '') ?? "If it stays so, read the pod's events and the log of any init container."),
  };
}

function awaitsSidecars(situation: Situation): Finding | undefined {
  const { pod, turn, containers, stop, now } = situation;
  // The controller rightly does nothing while a container has yet to start, or once the run is over.
  if (!turn || turn.since !== undefined || pod.status?.phase === 'Pending' || stop) return undefined;
  const unready = containers.filter(
    ({ role, status, state }) => role === 'sidecar' && !status?.ready && !state.terminated,
  );
  const ready = pod.status?.conditions?.find(({ type, status }) => type === 'ContainersReady' && status === 'True');
  const changes = [
    ready?.lastTransitionTime,
    ...containers.map(({ role, state }) => (role === 'main' ? state.running?.startedAt : undefined)),
  ];
  const slow = now - Math.max(...changes.map((time) => timeOf(time) ?? 0)) > PATIENCE;
  const awaited = unready.length ? `${namesOf(unready)} to be ready` : "Tekton's controller";
  return {
    id: 'waiting-for-ready',
    severity: slow ? 'warning' : 'info',
    routine: !slow,
    container: unready[0]?.name,
    message: `No step is executing: the first one waits for ${awaited}.${meanwhile(situation)}`,
    evidence: ['The pod has no `tekton.dev/ready` annotation, which the controller sets once every sidecar is ready.'],
    remedy: unready.length
      ? "Check the sidecar's log and its readiness probe."
      : 'Check that the controller is running.',
  };
}
