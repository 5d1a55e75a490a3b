import { compact, formatCores, formatElapsed, formatPercent, hasEnded } from '../../../core/base';
import { formatDeadline } from '../../../core/run';
import { isCurrent, type Situation, type Subject } from '../evidence';
import type { Finding } from '../finding';
import { NEAR_LIMIT } from '../guard';
import type { Measures } from '../reading';

const NOTICEABLE = 0.25;
const SEVERE = 0.8;
const ENOUGH_PERIODS = 10;

export function throttled(
  container: Subject,
  { deadlines: [deadline], now, executor }: Situation,
): Finding | undefined {
  const { name, cpuLimit, figures, queued, role } = container;
  const { throttledRatio: ratio = 0, periods = 0, cores: used, cpuPressure } = figures;
  if (queued || !isCurrent(container, figures.ratesAt, now) || ratio < NOTICEABLE || periods < ENOUGH_PERIODS)
    return undefined;
  // Rare bursts give a high ratio too, but cost little time.
  if (cpuLimit === Infinity || (used !== undefined && used < cpuLimit / 4)) return undefined;

  const pressing = deadline && role !== 'sidecar' && (ratio >= SEVERE || now > (deadline.start + deadline.end) / 2);
  const field = executor?.resourcesKey ?? 'resources';
  return {
    id: 'cpu-throttled',
    severity: pressing ? 'warning' : 'info',
    routine: role === 'sidecar',
    container: name,
    message: `\`${name}\` is throttled by its CPU limit of ${formatCores(cpuLimit)} in ${formatPercent(ratio)} of the periods in which it runs${
      deadline ? `, and ${formatDeadline(deadline, now)}` : ''
    }.`,
    evidence: compact(
      `It used up its quota in ${Math.round(ratio * periods)} of ${periods} periods over ${formatElapsed((figures.windowMs ?? 0) / 1000)}.`,
      used !== undefined && `It uses ${formatCores(used)} of ${formatCores(cpuLimit)}.`,
      cpuPressure && `It waits for a processor ${formatPercent(cpuPressure)} of the time.`,
    ),
    remedy: `Raise or remove \`${field}.limits.cpu\`${deadline ? ', or allow it more time' : ''}. If the manifest sets no limit, a LimitRange did.`,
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
