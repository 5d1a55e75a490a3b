// Why a pod's work has not begun.
import { compact, formatElapsed, hasEnded, quoted } from '../../../core/base';
import { formatDeadline } from '../../../core/run';
import type { Situation } from '../evidence';
import type { Finding } from '../finding';
import { withoutSecrets } from '../secrets';

const PULL = /^(ErrImagePull|ImagePullBackOff|RegistryUnavailable|SignatureValidationFailed|ImageInspectError)$/;
const NEVER_PULLED = /^(InvalidImageName|ErrImageNeverPull)$/;
const NOT_CREATED = /^(CreateContainer(Config)?Error|RunContainerError)$/;
/** Pulling an image or attaching a volume often takes this long. */
const PATIENCE = 60_000;

const ageOf = ({ pod, now }: Situation): number => now - Date.parse(pod.metadata.creationTimestamp);

const meanwhile = ({ deadlines: [deadline], now }: Situation): string =>
  deadline ? ` The clock runs meanwhile: ${formatDeadline(deadline, now)}.` : '';

export function notStarted(situation: Situation): Finding[] {
  const { pod } = situation;
  if (hasEnded(pod) || pod.metadata.deletionTimestamp) return [];
  const causes = [unschedulable, cannotCreate].flatMap((cause) => cause(situation) ?? []);
  return causes.length ? causes : [slowStart, awaitsSidecars].flatMap((wait) => wait(situation) ?? []);
}

function unschedulable(situation: Situation): Finding | undefined {
  const { pod } = situation;
  const refusal = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (!refusal) return undefined;
  const gated = refusal.reason === 'SchedulingGated';
  return {
    id: 'unschedulable',
    severity: gated && !situation.deadlines.length ? 'info' : 'warning',
    message: `The pod has been Pending for ${formatElapsed(ageOf(situation) / 1000)}, because ${
      gated ? 'a scheduling gate holds it' : 'it is unschedulable: no node can take it'
    }.${meanwhile(situation)}`,
    evidence: compact(refusal.message && `The scheduler says: ${withoutSecrets(pod, refusal.message)}`),
    remedy: gated
      ? 'Look at the queue or controller that owns the gate in `spec.schedulingGates`.'
      : 'Lower its requests, correct its node selector, tolerations or volumes, or add a node. An autoscaler may be adding one.',
  };
}

function cannotCreate(situation: Situation): Finding[] {
  const { pod, containers } = situation;
  const seen = new Set<string>();
  return containers.flatMap(({ name, spec, state }): Finding[] => {
    const { reason = '', message } = state.waiting ?? {};
    const pull = PULL.test(reason) || NEVER_PULLED.test(reason);
    // Steps often share an image, and one cause is told once.
    const cause = (pull ? spec.image : message) ?? name;
    if ((!pull && !NOT_CREATED.test(reason)) || seen.has(cause)) return [];
    seen.add(cause);
    const why = pull ? `its image ${spec.image} cannot be pulled` : 'the kubelet cannot create it';
    return [
      {
        id: pull ? 'image-pull-failed' : 'container-cannot-start',
        severity: NEVER_PULLED.test(reason) ? 'error' : 'warning',
        container: name,
        message: `\`${name}\` has not started, because ${why}.${meanwhile(situation)}`,
        evidence: [`It is waiting with reason ${reason}${message ? `: ${withoutSecrets(pod, message)}` : '.'}`],
        remedy: pull
          ? "Check the image's name and tag, the service account's `imagePullSecrets`, and that the node can reach the registry."
          : "Create the Secret or ConfigMap that it names, or correct the container's command or security context.",
      },
    ];
  });
}

function slowStart(situation: Situation): Finding | undefined {
  const { pod, containers, warning } = situation;
  if (pod.status?.phase !== 'Pending') return undefined;
  // A native sidecar that has started holds nothing up.
  const inits = containers.filter(({ init, spec, status }) => init && !(spec.restartPolicy && status?.started));
  const init = inits.find(({ state }) => state.running);
  const failing = inits.find(({ state }) => state.waiting?.reason === 'CrashLoopBackOff' || state.terminated?.exitCode);
  const where = !pod.spec.nodeName
    ? 'no scheduler has placed it'
    : failing
      ? `init container \`${failing.name}\` has failed, and is to be tried again`
      : init && !warning
        ? `init container \`${init.name}\` is still running`
        : 'the node is still preparing its volumes, network or images';
  const slow = ageOf(situation) > PATIENCE;
  return {
    id: 'still-pending',
    severity: slow && (warning || failing) ? 'warning' : 'info',
    routine: !slow,
    message: `The pod has been Pending for ${formatElapsed(ageOf(situation) / 1000)}: ${where}.${meanwhile(situation)}`,
    evidence: compact(warning && `The latest warning about it: ${withoutSecrets(pod, warning)}`),
    remedy: failing
      ? `Read the log of \`${failing.name}\`.`
      : warning
        ? `Resolve this warning: ${withoutSecrets(pod, warning)}`
        : "If it stays so, read the pod's events and the log of any init container.",
  };
}

function awaitsSidecars(situation: Situation): Finding | undefined {
  const { turn, containers } = situation;
  if (!turn || turn.since !== undefined) return undefined;
  const unready = containers.filter(
    ({ role, status, state }) => role === 'sidecar' && !status?.ready && !state.terminated,
  );
  const slow = ageOf(situation) > PATIENCE;
  const awaited = unready.length ? `${quoted(unready.map(({ name }) => name))} to be ready` : "Tekton's controller";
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
