import { compact, formatCores, formatElapsed, formatPercent, hasEnded } from '../../../core/base';
import { formatDeadline } from '../../../core/run';
import { isCurrent, type Situation, type Subject } from '../evidence';
import type { Finding } from '../finding';
import { NEAR_LIMIT } from '../guard';
import { heaviest, inherits } from '../limits';
import type { Figures, Measures } from '../reading';
import { ownSetting, podSetting, resizeEvidence } from './limit-words';

const NOTICEABLE = 0.25;
const SEVERE = 0.8;
const ENOUGH_PERIODS = 10;

function isThrottled({ throttledRatio = 0, periods = 0, cores }: Figures, limit: number): boolean {
  // Rare bursts give a high ratio too, but cost little time.
  const bursts = cores !== undefined && cores < limit / 4;
  return limit < Infinity && throttledRatio >= NOTICEABLE && periods >= ENOUGH_PERIODS && !bursts;
}

export function throttled(container: Subject, situation: Situation): Finding | undefined {
  const { pod, containers, shared, deadlines, now } = situation;
  const { name, queued, role } = container;
  // Containers that together use up the pod's quota count no throttling in their own cgroups.
  const quota = [container, ...(heaviest(containers, 'cores') === container ? [shared] : [])].find(
    ({ figures, cpuLimit }) => isCurrent(container, figures.ratesAt, now) && isThrottled(figures, cpuLimit),
  );
  if (queued || !quota) return undefined;

  const { cpuLimit, figures } = quota;
  const { throttledRatio: ratio = 0, periods = 0, cores: used, cpuPressure } = figures;
  const [deadline] = deadlines;
  const pressing = deadline && role !== 'sidecar' && (ratio >= SEVERE || now > (deadline.start + deadline.end) / 2);
  const byPod = quota === shared || inherits(pod, container, 'cpu');
  const who = quota === shared ? 'The pod' : 'It';
  const setting = byPod ? podSetting(situation, 'cpu') : ownSetting(container, situation, 'cpu');
  return {
    id: 'cpu-throttled',
    severity: pressing ? 'warning' : 'info',
    routine: role === 'sidecar',
    container: name,
    message: `\`${name}\` is throttled by ${byPod ? "the pod's" : 'its'} CPU limit of ${formatCores(cpuLimit)} in ${formatPercent(ratio)} of the periods in which it runs${
      deadline ? `, and ${formatDeadline(deadline, now)}` : ''
    }.`,
    evidence: compact(
      `${who} used up its quota in ${Math.round(ratio * periods)} of ${periods} periods over ${formatElapsed((figures.windowMs ?? 0) / 1000)}.`,
      used !== undefined && `${who} uses ${formatCores(used)} of ${formatCores(cpuLimit)}.`,
      cpuPressure && `${who} waits for a processor ${formatPercent(cpuPressure)} of the time.`,
      resizeEvidence(container, situation, 'cpu'),
    ),
    remedy: `Raise or remove ${setting}${deadline ? ', or allow it more time' : ''}.${
      byPod ? '' : ' If the manifest sets no limit, a LimitRange did.'
    }`,
  };
}

function crowded(who: string, { tasks = 0, taskLimit = Infinity }: Measures, setting: string): Finding[] {
  if (tasks < taskLimit * NEAR_LIMIT) return [];
  return [
    {
      id: 'near-process-limit',
      severity: 'warning',
      message: `${who} has ${tasks} of the ${taskLimit} processes and threads that it may have. At the limit, starting another fails.`,
      evidence: [`Its cgroup has pids.current ${tasks} and pids.max ${taskLimit}. Threads and zombies count.`],
      remedy: `Lower the tool's parallelism, see that dead children are reaped, or have ${setting} raised.`,
    },
  ];
}

export function nearProcessLimit(container: Subject, { now }: Situation): Finding[] {
  const { name, figures } = container;
  if (!isCurrent(container, figures.memoryAt, now)) return [];
  return crowded(`\`${name}\``, figures, "the runtime's process limit").map((found) => ({ ...found, container: name }));
}

export const podNearProcessLimit = ({ pod, podCgroup }: Situation): Finding[] =>
  podCgroup && !hasEnded(pod) ? crowded('The pod', podCgroup, "the kubelet's `podPidsLimit`") : [];
