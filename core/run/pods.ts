/** Adds to a run's attempts what only their pods and events tell: when the work began, and what it waited for. */
import {
  conditionOf,
  containersOf,
  groupBy,
  timeOf,
  timeOfEvent,
  type Container,
  type KubeEvent,
  type Pod,
} from '../base';
import { allTasks, isActive, type Attempt, type RunModel, type Wait } from './state';
import { timePending, waitIn } from './waiting';

/** Tried on a warning's reason, a space and its message. */
const WARNINGS: [RegExp, Wait['on']][] = [
  [/^FailedScheduling (.*)/, 'node'],
  // "Not registered" is what the kubelet says of any Secret once it has given the pod up.
  [/^Failed(?:Mount|AttachVolume) (?!.* not registered$)(.*)/, 'volume'],
  [/^(?:Failed(?= Failed to (?:pull|apply default) image)|InspectFailed|ErrImageNeverPull) (.*)/, 'image'],
  [/^(?:Failed Error:(?! (?:ErrImage|ImagePull|InvalidImage))|FailedCreatePodSandBox) (.*)/, 'other'],
];

export const podOfEvent = ({ involvedObject }: KubeEvent): string | undefined =>
  involvedObject?.kind === 'Pod' ? involvedObject.name : undefined;

/** Changes the state of `run`, which must not be shared. `pods` is undefined if they could not be read. */
export function addPods(run: RunModel, pods: Pod[] | undefined, events: KubeEvent[], now: number): void {
  const byName = new Map(pods?.map((pod) => [pod.metadata.name, pod]));
  // A run with a fixed name gives its pods the names that an earlier one did.
  const recent = events.filter((event) => timeOfEvent(event) >= (run.state.start ?? 0) - 1000);
  const eventsByPod = groupBy(
    recent.toSorted((a, b) => timeOfEvent(a) - timeOfEvent(b)),
    podOfEvent,
  );
  for (const task of allTasks(run.state.tasks)) {
    const { takesLock } = run.find(task.work)?.work ?? {};
    // Argo keeps no trace of a wait for a lock once it has ended the node.
    const podless = task.attempts.length ? task.attempts.filter(({ pod, cutWhile }) => cutWhile && !pod) : [task];
    for (const period of podless)
      if (takesLock && period.phase === 'cut') period.wait ??= { on: 'lock', isGuess: true };
    for (const attempt of task.attempts.filter(({ pod }) => pod)) {
      const [pod, own] = [byName.get(attempt.pod!), eventsByPod.get(attempt.pod) ?? []];
      addStart(attempt, pod, own);
      const wait = waitOf(attempt, pod, own, now) ?? lockOf(attempt, pod, takesLock, now);
      if (wait && (!attempt.wait || attempt.wait.on === 'start' || attempt.wait.on === wait.on)) attempt.wait = wait;
      else attempt.wait ??= guessOf(attempt, pod, takesLock);
      attempt.failedHelper ??= (pod && killedHelperOf(attempt, pod)) ?? unpulledHelperOf(attempt, own);
      addUnready(attempt, pod, own, now);
      const loss = attempt.cause === 'step-failed' && lossOf(attempt, pod, own, pods !== undefined);
      if (!loss) continue;
      attempt.message = loss;
      for (const period of [attempt, ...attempt.steps, ...(attempt === task.attempts.at(-1) ? [task] : [])])
        if (period.cause === 'step-failed') period.cause = 'evicted';
    }
  }
}

const isOwn = ({ steps }: Attempt, container?: string): boolean => steps.some((step) => step.container === container);

const containerOf = ({ involvedObject }: KubeEvent): string | undefined =>
  /\{(.*)\}/.exec(involvedObject.fieldPath ?? '')?.[1];

const isBlocking = ({ reason, message }: KubeEvent): boolean =>
  WARNINGS.some(([pattern]) => pattern.test(`${reason} ${message}`));

export function addStart(attempt: Attempt, pod: Pod | undefined, events: KubeEvent[]): void {
  const containers = pod ? containersOf(pod).filter(({ name }) => isOwn(attempt, name)) : [];
  const about = events.filter((event) => isOwn(attempt, containerOf(event)));
  const starts = [
    ...containers.flatMap(({ state }) => timeOf((state.running ?? state.terminated)?.startedAt) ?? []),
    ...about.filter(({ reason }) => reason === 'Started').map(timeOfEvent),
  ];
  if (starts.length) attempt.workStart ??= Math.min(...starts);
  // Events expire one by one, so the lack of one proves nothing unless the last word is still a refusal.
  const isRefused = events.some(isBlocking) && !about.some(({ reason }) => reason === 'Killing');
  const hasRun =
    starts.length > 0 ||
    containers.some(({ status }) => status?.imageID) ||
    attempt.steps.some(({ phase }) => phase === 'succeeded');
  if (attempt.phase === 'cut' && !hasRun && (containers.length || isRefused)) attempt.cutWhile ??= 'pending';
}

/** Argo reports only the main container's end, whatever befell the others first. */
function killedHelperOf(attempt: Attempt, pod: Pod): Attempt['failedHelper'] {
  const containers = containersOf(pod);
  const endOf = ({ state }: Container): number => timeOf(state.terminated?.finishedAt) ?? Infinity;
  const end = Math.min(
    ...containers.filter(({ name, state }) => isOwn(attempt, name) && state.terminated?.exitCode).map(endOf),
  );
  const killed = containers.find(
    (one) => !isOwn(attempt, one.name) && one.state.terminated?.reason === 'OOMKilled' && endOf(one) <= end,
  );
  if (!killed || attempt.phase === 'succeeded') return undefined;
  const role = killed.init && !killed.spec.restartPolicy ? 'init container' : 'sidecar';
  return { title: `${role} ${killed.name}`, container: killed.name, cause: 'oom-killed' };
}

/** Argo's main container runs without such a sidecar, but its pod stays Pending and cannot end. */
function unpulledHelperOf(attempt: Attempt, events: KubeEvent[]): Attempt['failedHelper'] {
  if (attempt.phase !== 'cut' || attempt.cutWhile) return undefined;
  const pulled = events.filter(({ reason = '' }) => /^(Pulled|Created|Started|Killing)$/.test(reason)).map(containerOf);
  const container = events
    .filter(({ reason, message }) => waitIn(`${reason} ${message}`, WARNINGS).on === 'image')
    .map(containerOf)
    .find((name) => !isOwn(attempt, name) && !pulled.includes(name));
  return container ? { title: `sidecar ${container}`, container, cause: 'image-pull-failed' } : undefined;
}

/** A probe that fails for less than this belongs to an ordinary start. One is reported about as often. */
const PROBE_TIME = 30_000;

/** A step's container runs while it waits for a sidecar to be ready, and so looks like slow work. */
function addUnready(attempt: Attempt, pod: Pod | undefined, events: KubeEvent[], now: number): void {
  const { awaits = [], workStart, end = now } = attempt;
  if (!workStart || end - workStart < PROBE_TIME) return;
  const probes = events.filter(
    ({ reason, message }) => reason === 'Unhealthy' && /^(Readiness|Startup)/.test(message ?? ''),
  );
  const ready = conditionOf(pod?.status, 'ContainersReady');
  const neverReady = ready?.status === 'False' && (timeOf(ready.lastTransitionTime) ?? Infinity) <= workStart;
  const unready = awaits.find(({ container }) => {
    if (pod) return neverReady && !containersOf(pod).find(({ name }) => name === container)?.status?.ready;
    const own = probes.filter((event) => containerOf(event) === container);
    const first = Math.min(...own.map((event) => timeOf(event.metadata.creationTimestamp) ?? Infinity));
    return first - workStart <= PROBE_TIME && own.some((event) => end - timeOfEvent(event) <= PROBE_TIME);
  });
  if (!unready) return;
  attempt.wait = { on: 'sidecar', detail: `${unready.title} fails its probe`, isGuess: !pod };
  if (isActive(attempt)) Object.assign(attempt, { phase: 'pending', steps: [] });
  else attempt.cutWhile = 'pending';
}

function waitOf(attempt: Attempt, pod: Pod | undefined, events: KubeEvent[], now: number): Wait | undefined {
  const placement = conditionOf(pod?.status, 'PodScheduled');
  const scheduling = events.find(({ reason }) => reason === 'Scheduled');
  const scheduled =
    placement?.status === 'True' ? timeOf(placement.lastTransitionTime) : scheduling && timeOfEvent(scheduling);
  const created = timeOf(pod?.metadata.creationTimestamp) ?? attempt.start ?? 0;
  // What is still Pending is asked what it waits for now.
  const isMostlyForNode =
    !scheduled || (attempt.phase !== 'pending' && (scheduled - created) * 2 > timePending(attempt, now));
  const isMounted =
    attempt.phase === 'pending' && events.some(({ reason }) => reason === 'Pulling' || reason === 'Pulled');
  const warning = events
    .filter(({ reason = '' }) => !(isMounted && /^Failed(Mount|AttachVolume)$/.test(reason)))
    .findLast((event) => isBlocking(event) && (event.reason === 'FailedScheduling') === isMostlyForNode);
  if (warning) return waitIn(`${warning.reason} ${warning.message}`, WARNINGS);
  if (placement?.status === 'False') return { on: 'node', detail: placement.message };
  return scheduled && isMostlyForNode ? { on: 'node' } : undefined;
}

function lockOf(attempt: Attempt, pod: Pod | undefined, takesLock: boolean | undefined, now: number): Wait | undefined {
  const beforePod = (timeOf(pod?.metadata.creationTimestamp) ?? 0) - (attempt.start ?? Infinity);
  return takesLock && beforePod * 2 > timePending(attempt, now) ? { on: 'lock' } : undefined;
}

/** The kubelet forgets why a container waited once it ends the pod. If the others ran, the fault is that container's. */
function guessOf(attempt: Attempt, pod: Pod | undefined, takesLock: boolean | undefined): Wait | undefined {
  if (!attempt.cutWhile) return undefined;
  if (!pod) return takesLock ? { on: 'lock', isGuess: true } : undefined;
  const ran = containersOf(pod).some(({ init, state }) => !init && (state.running ?? state.terminated)?.startedAt);
  const image = pod.spec.containers.find(({ name }) => isOwn(attempt, name))?.image;
  const detail = `${image}; no event is left to rule out a slow pull or a missing Secret`;
  return ran ? { on: 'image', detail, isGuess: true } : { on: 'start' };
}

/** Tekton reports a step whose pod was taken away as a step that failed. Gives what shows the loss. */
function lossOf(
  { steps, end = 0 }: Attempt,
  pod: Pod | undefined,
  events: KubeEvent[],
  arePodsKnown: boolean,
): string | undefined {
  const failed = steps.find(({ cause }) => cause);
  // The kubelet stops a container only while it runs, so this is not the later deletion of a pod that had failed.
  const isKilling = (event: KubeEvent): boolean =>
    event.reason === 'Killing' && containerOf(event) === failed?.container && timeOfEvent(event) <= end + 1000;
  const disruption = conditionOf(pod?.status, 'DisruptionTarget');
  if (pod?.status?.reason === 'Evicted') return pod.status.message ?? pod.status.reason;
  if (disruption?.status === 'True') return disruption.message ?? disruption.reason;
  if (events.some(isKilling)) return 'it was evicted or deleted while the step ran';
  const isGone = arePodsKnown && !pod && !events.length;
  return isGone && failed?.mayBeKilled
    ? `most likely: the pod is gone, and a killed step gives ${failed.message}`
    : undefined;
}
