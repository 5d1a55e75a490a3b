// Why a pod has not ended when it should have, or was ended from outside.
import {
  compact,
  formatBytes,
  formatCores,
  formatElapsed,
  formatPercent,
  graceOf,
  hasEnded,
  quoted,
} from '../../../core/base';
import type { Situation, Subject } from '../evidence';
import type { Finding } from '../finding';
import { withoutSecrets } from '../secrets';

/** For a controller to notice, and for the kubelet to report. */
const LAG = 10_000;
/** The executor may well be uploading artifacts. */
const UPLOAD = 300_000;

export function outlivesMain({ pod, containers, executor, log, now }: Situation): Finding | undefined {
  const mains = containers.filter(({ role }) => role === 'main');
  const restarts = pod.spec.restartPolicy ?? 'Always';
  const over = mains.every(({ state }) => state.terminated && (restarts === 'Never' || !state.terminated.exitCode));
  const left = containers.filter(({ role, state }) => state.running && (role === 'executor' || role === 'sidecar'));
  if (!mains.length || !over || !left.length || restarts === 'Always' || hasEnded(pod)) return undefined;

  const waited = now - (Math.max(...mains.map(({ state }) => Date.parse(state.terminated?.finishedAt ?? ''))) || now);
  const sidecars = left.filter(({ role }) => role === 'sidecar');
  const blamed = sidecars.length ? sidecars : left;
  const unaware = !sidecars.length && log?.mainEnd === 'awaited';
  const late = waited > (sidecars.length || unaware ? graceOf(pod) + LAG : UPLOAD);
  const work = executor?.takesTurns ? 'The last step' : quoted(mains.map(({ name }) => name));
  return {
    id: sidecars.length ? 'sidecar-still-running' : 'executor-still-running',
    severity: late ? 'warning' : 'info',
    routine: !late,
    container: blamed[0]!.name,
    message: `${work} finished ${formatElapsed(waited / 1000)} ago, but ${quoted(blamed.map(({ name }) => name))} ${
      blamed.length > 1 ? 'are' : 'is'
    } still running, so the pod cannot end.`,
    evidence: compact(
      ...mains
        .filter((main) => !executor?.wasSkipped?.(main))
        .slice(-3)
        .map(({ name, state }) => `\`${name}\` exited with code ${state.terminated?.exitCode}.`),
      unaware &&
        "The executor's log shows that it has not seen that end. When all the processes of a container are killed at once, none is left to report it.",
    ),
    remedy: sidecars.length
      ? 'Make the sidecar exit on SIGTERM, turn off its injection for these pods, or run it as a native sidecar: an init container with `restartPolicy: Always`.'
      : unaware
        ? "Argo's controller should end it. Check that it is running and may exec in pods."
        : `Read the log of \`${blamed[0]!.name}\`: it may be saving large artifacts, or be unable to reach their store or the API server.`,
  };
}

export function survivesStop({ pod, containers, stop, executor, now }: Situation): Finding | undefined {
  // What outlives the main containers has its own verdict, unless the whole pod is being deleted.
  const deleted = Date.parse(pod.metadata.deletionTimestamp ?? '');
  const alive = containers.filter(({ role, state }) => state.running && (deleted || role === 'main'));
  if (!alive.length || hasEnded(pod)) return undefined;
  if (!deleted && executor?.abandoned) return stop && abandonedAtWork(alive, executor.abandoned);
  if (!(stop || deleted)) return undefined;

  // A deletion's timestamp is the end of its grace period.
  const due = deleted || Math.max(stop!.since, Date.parse(pod.metadata.creationTimestamp)) + graceOf(pod);
  const late = now > due + LAG;
  const cause = stop ? `${stop.what} ${formatElapsed((now - stop.since) / 1000)} ago` : 'The pod is being deleted';
  const remedy = !late
    ? 'Wait. A process that handles SIGTERM would end sooner; PID 1 ignores it unless it has a handler.'
    : deleted
      ? `Check that node ${pod.spec.nodeName} is Ready and its kubelet answers. A process stuck on a dead mount cannot be killed.`
      : compact(executor?.ifUnstopped, 'Deleting the pod ends it.').join(' ');
  return {
    id: 'running-after-stop',
    severity: late ? 'warning' : 'info',
    routine: !late,
    container: alive[0]!.name,
    message: `${cause}, but ${quoted(alive.map(({ name }) => name))} ${alive.length > 1 ? 'are' : 'is'} still running.`,
    evidence: [
      due > now
        ? `${formatElapsed((due - now) / 1000)} of its grace period is left.`
        : `Its grace period ended ${formatElapsed((now - due) / 1000)} ago.`,
    ],
    remedy,
  };
}

/** No controller will end it, so there is no grace period to wait for. */
function abandonedAtWork(alive: Subject[], why: string): Finding | undefined {
  const working = alive.find(({ queued }) => !queued);
  return (
    working && {
      id: 'running-after-stop',
      severity: 'warning',
      container: working.name,
      message: `\`${working.name}\` is executing, although an earlier step's OOM kill fails its task.`,
      evidence: [why],
      remedy: 'Delete the pod, unless the remaining steps should do their work all the same.',
    }
  );
}

export function endedFromOutside({ pod, containers }: Situation): Finding | undefined {
  const { reason, message, conditions } = pod.status ?? {};
  const disruption = conditions?.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  if (reason === 'DeadlineExceeded') {
    const evidence = containers.flatMap(({ name, cpuLimit, figures: { throttledRatio } }) =>
      compact(
        throttledRatio &&
          `At the last reading, \`${name}\` was throttled at ${formatCores(cpuLimit)} in ${formatPercent(throttledRatio)} of its periods.`,
      ),
    );
    return {
      id: 'deadline-exceeded',
      severity: 'error',
      message: `The kubelet ended the pod at its activeDeadlineSeconds (${formatElapsed(pod.spec.activeDeadlineSeconds ?? 0)}).`,
      evidence: ["The pod's status has reason DeadlineExceeded.", ...evidence],
      remedy: 'Allow it more time, or find what made it slow. Pulling images and init containers count.',
    };
  }
  if (pod.status?.phase === 'Succeeded' || (reason !== 'Evicted' && !disruption)) return undefined;
  const said = message ?? disruption?.message;
  return {
    id: 'evicted',
    severity: hasEnded(pod) ? 'error' : 'warning',
    message: `The pod ${hasEnded(pod) ? 'was' : 'is being'} evicted (${disruption?.reason ?? reason}).`,
    evidence: compact(
      said && `The cluster says: ${withoutSecrets(pod, said)}`,
      ...containers.map(
        ({ name, figures }) => figures.workingSet && `\`${name}\` last used ${formatBytes(figures.workingSet)}.`,
      ),
    ),
    remedy:
      'If the node ran short, request what the work really uses. For drains and preemption, give the work a retry.',
  };
}
