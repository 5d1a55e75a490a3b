// A container's figures, in words and as plots.
import { compact, formatBytes, formatCores, formatElapsed, formatPercent, type Pod } from '../../core/base';
import type { Subject } from './evidence';
import type { Inspection } from './inspector';
import { inherits, type Resource } from './limits';
import type { Gauge, Plot } from './page';
import { pointsOf, type Point } from './reading';
import { oomKills } from './verdicts/memory';

interface Measure {
  label: string;
  value: number | undefined;
  format: (value: number) => string;
  limit?: number;
  /** The top of the plot, where it is not the limit. */
  top?: number;
  detail?: string;
  /** Said in place of a value that there is not. */
  absent?: string | false;
  verdict?: string;
  plotted?: keyof Point;
}

const SHORTEST_PLOT = 30_000;
const LONGEST_PLOT = 600_000;

function measuresOf(container: Subject, pod: Pod): Measure[] {
  const { figures, memoryLimit, cpuLimit, state, direct } = container;
  const { memoryPeak, periods, windowMs, cpuPressure, memoryPressure, ioPressure } = figures;
  const ofPod = (resource: Resource): string | false => inherits(pod, container, resource) && "the pod's limit";
  const awaited = !!state.running && !windowMs && (direct || figures.sources.includes('cadvisor')) && 'measuring…';
  return [
    {
      label: 'Memory',
      value: figures.workingSet,
      format: formatBytes,
      limit: memoryLimit,
      detail: compact(
        figures.workingSet && 'working set',
        memoryPeak && `peak ${formatBytes(memoryPeak)}`,
        ofPod('memory'),
      ).join(', '),
      verdict: 'near-memory-limit',
      plotted: 'workingSet',
    },
    {
      label: 'CPU',
      value: figures.cores,
      format: formatCores,
      limit: cpuLimit,
      detail: ofPod('cpu') || '',
      absent: awaited,
      plotted: 'cores',
    },
    {
      label: 'Throttled',
      value: cpuLimit < Infinity ? figures.throttledRatio : undefined,
      format: formatPercent,
      top: 1,
      detail:
        periods && figures.throttledRatio !== undefined
          ? `of ${periods} periods in ${formatElapsed((windowMs ?? 0) / 1000)}`
          : '',
      absent: cpuLimit === Infinity ? 'no CPU limit' : periods === undefined ? awaited : 'idle',
      verdict: 'cpu-throttled',
      plotted: 'throttledRatio',
    },
    {
      label: 'Processes',
      value: figures.tasks,
      format: String,
      limit: figures.taskLimit === Infinity ? undefined : figures.taskLimit,
      detail: figures.tasks === undefined ? '' : 'threads included',
      verdict: 'near-process-limit',
      plotted: 'tasks',
    },
    {
      label: 'Pressure',
      value: cpuPressure,
      format: (share) => `CPU ${formatPercent(share)}`,
      top: 1,
      detail:
        container.cgroup.version === 'v1' || (cpuPressure === undefined && container.cgroup.version === 'hybrid')
          ? 'needs cgroup v2'
          : compact(
              memoryPressure !== undefined && `memory ${formatPercent(memoryPressure)}`,
              ioPressure !== undefined && `I/O ${formatPercent(ioPressure)}`,
            ).join(', '),
      plotted: 'cpuPressure',
    },
    { label: 'OOM kills', value: oomKills(container), format: String, verdict: 'oom-killed' },
  ];
}

export function gaugesOf(container: Subject, { pod, findings, now }: Inspection): Gauge[] {
  const points = pointsOf(container.history);
  // The plots of a container that has died stop where it did.
  const end = container.state.running ? now : (points.at(-1)?.at ?? now);
  return measuresOf(container, pod).map((measure) => {
    const { label, value, format, limit, detail, absent, verdict } = measure;
    const limited = limit !== undefined && limit < Infinity;
    const aboutLimit = limit === Infinity ? 'no limit' : limited && value === undefined && `limit ${format(limit)}`;
    return {
      label,
      value: value === undefined ? absent || 'unavailable' : format(value) + (limited ? ` of ${format(limit)}` : ''),
      detail: compact(detail, aboutLimit).join(', '),
      available: value !== undefined,
      alarm: findings.some((found) => found.id === verdict && found.container === container.name && !found.routine),
      plot: plotOf(measure, points, end),
    };
  });
}

function plotOf(
  { label, plotted, format, limit = Infinity, top }: Measure,
  all: Point[],
  to: number,
): Plot | undefined {
  const recent = all.filter(({ at }) => to - at <= LONGEST_PLOT);
  const points = recent.flatMap((point): [number, number][] => {
    const value = plotted && point[plotted];
    return value === undefined ? [] : [[point.at, value]];
  });
  if (!points.length) return undefined;
  const values = points.map(([, value]) => value);
  const [lowest, highest] = [Math.min(...values), Math.max(...values)];
  const from = Math.min(recent[0]!.at, to - SHORTEST_PLOT);
  return {
    points,
    from,
    to,
    top: top ?? (limit < Infinity ? Math.max(limit, highest) : highest * 1.25 || 1),
    limit: limit < Infinity ? limit : undefined,
    span: formatElapsed((to - from) / 1000),
    description: `${label} over ${formatElapsed((to - from) / 1000)}: between ${format(lowest)} and ${format(highest)}`,
  };
}
