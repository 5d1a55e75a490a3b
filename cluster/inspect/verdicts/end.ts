// Why a pod has not ended when it should have, or was ended from outside.
import type { Situation } from '../evidence';
import { known, type Finding } from '../finding';
import { graceOf, hasEnded } from '../pod';
import { withoutSecrets } from '../secrets';
import { bytes, cores, percent, quoted, span } from '../words';

/** For a controller to notice, and for the kubelet to report. */
const LAG = 10_000;
/** The executor may well be uploading artifacts. */
const UPLOAD = 300_000;

export function outlivesMain({ pod, containers, executor, now }: Situation): Finding[] {
  const mains = containers.filter(({ role }) => role === 'main');
  const restarts = pod.spec.restartPolicy ?? 'Always';
  const over = mains.every(({ state }) => state.terminated && (restarts === 'Never' || !state.terminated.exitCode));
  const left = containers.filter(({ role, state }) => state.running && (role === 'executor' || role === 'sidecar'));
  if (!mains.length || !over || !left.length || restarts === 'Always' || hasEnded(pod)) return [];

  const waited = now - (Math.max(...mains.map(({ state }) => Date.parse(state.terminated?.finishedAt ?? ''))) || now);
  const sidecars = left.filter(({ role }) => role === 'sidecar');
  const blamed = sidecars.length ? sidecars : left;
  const late = waited > (sidecars.length ? graceOf(pod) + LAG : UPLOAD);
  const work = executor?.engine === 'tekton' ? 'The last step' : quoted(mains.map(({ name }) => name));
  return [
    {
      id: sidecars.length ? 'sidecar-still-running' : 'executor-still-running',
      severity: late ? 'warning' : 'info',
      routine: !late,
      container: blamed[0]!.name,
      message: `${work} finished ${span(waited)} ago, but ${quoted(blamed.map(({ name }) => name))} ${
        blamed.length > 1 ? 'are' : 'is'
      } still running, so the pod cannot end.`,
      evidence: mains.slice(-3).map(({ name, state }) => `\`${name}\` exited with code ${state.terminated?.exitCode}.`),
      remedy: sidecars.length
        ? 'Make the sidecar exit on SIGTERM, turn off its injection for these pods, or run it as a native sidecar: an init container with `restartPolicy: Always`.'
        : `Read the log of \`${blamed[0]!.name}\`: it may be saving large artifacts, or be unable to reach their store or the API server.`,
    },
  ];
}

export function survivesStop({ pod, containers, stop, executor, now }: Situation): Finding[] {
  // What outlives the main containers has its own verdict, unless the whole pod is being deleted.
  const deleted = Date.parse(pod.metadata.deletionTimestamp ?? '');
  const alive = containers.filter(({ role, state }) => state.running && (deleted || role === 'main'));
  if (!alive.length || hasEnded(pod) || !(stop || deleted)) return [];

  // A deletion's timestamp is the end of its grace period.
  const due = deleted || Math.max(stop!.since, Date.parse(pod.metadata.creationTimestamp)) + graceOf(pod);
  const late = now > due + LAG;
  const cause = stop ? `${stop.what} ${span(now - stop.since)} ago` : 'The pod is being deleted';
  const remedy = !late
    ? 'Wait. A process that handles SIGTERM would end sooner; PID 1 ignores it unless it has a handler.'
    : deleted
      ? `Check that node ${pod.spec.nodeName} is Ready and its kubelet answers. A process stuck on a dead mount cannot be killed.`
      : executor?.engine === 'argo'
        ? "Read the executor's log, and check that Argo's controller is running and may exec in pods. Deleting the pod ends it."
        : "Check that Tekton's controller is running. Deleting the pod ends it.";
  return [
    {
      id: 'running-after-stop',
      severity: late ? 'warning' : 'info',
      routine: !late,
      container: alive[0]!.name,
      message: `${cause}, but ${quoted(alive.map(({ name }) => name))} ${alive.length > 1 ? 'are' : 'is'} still running.`,
      evidence: [
        due > now
          ? `${span(due - now)} of its grace period is left.`
          : `Its grace period ended ${span(now - due)} ago.`,
      ],
      remedy,
    },
  ];
}

export function endedFromOutside({ pod, containers }: Situation): Finding[] {
  const { reason, message, conditions } = pod.status ?? {};
  const disruption = conditions?.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  if (reason === 'DeadlineExceeded') {
    const evidence = containers.flatMap(({ name, cpuLimit, figures: { throttledRatio } }) =>
      known(
        throttledRatio &&
          `At the last reading, \`${name}\` was throttled at ${cores(cpuLimit)} in ${percent(throttledRatio)} of its periods.`,
      ),
    );
    return [
      {
        id: 'deadline-exceeded',
        severity: 'error',
        message: `The kubelet ended the pod at its activeDeadlineSeconds (${span((pod.spec.activeDeadlineSeconds ?? 0) * 1000)}).`,
        evidence: ["The pod's status has reason DeadlineExceeded.", ...evidence],
        remedy: 'Allow it more time, or find what made it slow. Pulling images and init containers count.',
      },
    ];
  }
  if (pod.status?.phase === 'Succeeded' || (reason !== 'Evicted' && !disruption)) return [];
  const said = message ?? disruption?.message;
  return [
    {
      id: 'evicted',
      severity: hasEnded(pod) ? 'error' : 'warning',
      message: `The pod ${hasEnded(pod) ? 'was' : 'is being'} evicted (${disruption?.reason ?? reason}).`,
      evidence: known(
        said && `The cluster says: ${withoutSecrets(pod, said)}`,
        ...containers.map(
          ({ name, figures }) => figures.workingSet && `\`${name}\` last used ${bytes(figures.workingSet)}.`,
        ),
      ),
      remedy:
        'If the node ran short, request what the work really uses. For drains and preemption, give the work a retry.',
    },
  ];
}
