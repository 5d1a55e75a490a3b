import { timeLeft } from '../clocks';
import { isCurrent, type Situation, type Subject } from '../evidence';
import { known, type Finding } from '../finding';
import { NEAR_LIMIT } from '../guard';
import { hasEnded } from '../pod';
import type { Measures } from '../reading';
import { cores, percent, span } from '../words';

const NOTICEABLE = 0.25;
const SEVERE = 0.8;
const ENOUGH_PERIODS = 10;

export function throttled(container: Subject, { clocks: [clock], now, executor }: Situation): Finding[] {
  const { name, cpuLimit, figures, queued, role } = container;
  const { throttledRatio: ratio = 0, periods = 0, cores: used, cpuPressure } = figures;
  if (queued || !isCurrent(container, figures.ratesAt, now) || ratio < NOTICEABLE || periods < ENOUGH_PERIODS)
    return [];
  // Rare bursts give a high ratio too, but cost little time.
  if (cpuLimit === Infinity || (used !== undefined && used < cpuLimit / 4)) return [];

  const pressing = clock && role !== 'sidecar' && (ratio >= SEVERE || now > (clock.start + clock.end) / 2);
  const field = executor?.engine === 'tekton' ? 'computeResources' : 'resources';
  return [
    {
      id: 'cpu-throttled',
      severity: pressing ? 'warning' : 'info',
      routine: role === 'sidecar',
      container: name,
      message: `\`${name}\` is throttled by its CPU limit of ${cores(cpuLimit)} in ${percent(ratio)} of the periods in which it runs${
        clock ? `, and ${timeLeft(clock, now)}` : ''
      }.`,
      evidence: known(
        `It used up its quota in ${Math.round(ratio * periods)} of ${periods} periods over ${span(figures.windowMs ?? 0)}.`,
        used !== undefined && `It uses ${cores(used)} of ${cores(cpuLimit)}.`,
        cpuPressure && `It waits for a processor ${percent(cpuPressure)} of the time.`,
      ),
      remedy: `Raise or remove \`${field}.limits.cpu\`${clock ? ', or allow it more time' : ''}. If the manifest sets no limit, a LimitRange did.`,
    },
  ];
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
