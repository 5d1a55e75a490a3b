// The plain data that `headroom.inspectPod` resolves to. Null is unavailable, or for a limit, none.
import { compact, quoted } from '../../core/base';
import type { Subject } from './evidence';
import type { Finding } from './finding';
import type { Inspection } from './inspector';
import type { Source } from './reading';
import { withoutSecrets } from './secrets';
import { oomKills } from './verdicts/memory';

export interface ContainerResult {
  name: string;
  init: boolean;
  containerId: string | null;
  runtime: string | null;
  source: Source;
  cgroupVersion: string | null;
  cgroupDriver: string | null;
  memoryLimitBytes: number | null;
  workingSetBytes: number | null;
  memoryPeakBytes: number | null;
  cpuLimitCores: number | null;
  cpuCores: number | null;
  throttledRatio: number | null;
  oomKills: number | null;
  processes: number | null;
  processLimit: number | null;
}

export interface InspectionResult {
  namespace: string;
  name: string;
  qos: string | null;
  executor: string | null;
  executorVersion: string | null;
  executingStep: string | null;
  findings: Finding[];
  containers: ContainerResult[];
  /** Why there is less detail than there could be, with any missing right. */
  notes: string[];
}

const figure = (value: number | undefined): number | null => (Number.isFinite(value) ? value! : null);

export const stepName = (container: string): string => container.replace(/^step-/, '');

export function resultOf(inspection: Inspection): InspectionResult {
  const { pod, executor, turn, findings, containers, gone, stale } = inspection;
  return {
    namespace: pod.metadata.namespace ?? '',
    name: pod.metadata.name,
    qos: pod.status?.qosClass ?? null,
    executor: executor?.name ?? null,
    executorVersion: executor?.release?.text ?? null,
    executingStep: turn?.since ? stepName(turn.container.name) : null,
    findings,
    containers: containers.map(containerResult),
    notes: compact(
      gone && 'The pod has been deleted. This is how it was last seen.',
      stale && `Not current: ${stale}`,
      ...notesOf(inspection),
    ),
  };
}

function containerResult(container: Subject): ContainerResult {
  const { name, init, id, runtime, cgroup, figures, memoryLimit, cpuLimit } = container;
  return {
    name,
    init,
    containerId: id ?? null,
    runtime: runtime ?? null,
    source: figures.sources[0] ?? 'status',
    cgroupVersion: cgroup.version,
    cgroupDriver: cgroup.driver,
    memoryLimitBytes: figure(memoryLimit),
    workingSetBytes: figure(figures.workingSet),
    memoryPeakBytes: figure(figures.memoryPeak),
    cpuLimitCores: figure(cpuLimit),
    cpuCores: figure(figures.cores),
    throttledRatio: figure(figures.throttledRatio),
    oomKills: figure(oomKills(container)),
    processes: figure(figures.tasks),
    processLimit: figure(figures.taskLimit),
  };
}

export function notesOf({ pod, containers, gaps, executor }: Inspection): string[] {
  const byReason = new Map<string, string[]>();
  for (const { name, state, hold, execFailure } of containers) {
    const reason = state.running && (hold?.reason ?? (execFailure && withoutSecrets(pod, execFailure)));
    if (reason) byReason.set(reason, [...(byReason.get(reason) ?? []), name]);
  }
  return compact(
    ...[...byReason].map(([reason, names]) => `No exec in ${quoted(names)}: ${reason}.`),
    ...gaps,
    executor?.name === 'pns' &&
      !executor.release &&
      "Neither the image's tag nor the log gives the executor's version, so Headroom cannot tell whether it reads the cgroup correctly.",
  );
}
