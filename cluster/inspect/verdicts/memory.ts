import { compact, formatBytes, formatPercent, plural, type Termination } from '../../../core/base';
import { isCurrent, type Situation, type Subject } from '../evidence';
import type { Finding } from '../finding';
import { NEAR_LIMIT } from '../guard';

/** Exit code 137 alone proves nothing: any SIGKILL gives it. */
const killedForMemory = (end?: Termination): Termination | undefined => (end?.reason === 'OOMKilled' ? end : undefined);

function deaths({ state, status }: Subject): { now?: Termination; before?: Termination } {
  const [now, before] = [killedForMemory(state.terminated), killedForMemory(status?.lastState?.terminated)];
  return { now, before: now && now.containerID === before?.containerID ? undefined : before };
}

/** The least number of kills that the evidence proves. Undefined when nothing counts them. */
export function oomKills(container: Subject): number | undefined {
  const { now, before } = deaths(container);
  const counted = container.figures.oomKills;
  // Between restarts, the status still has the id of the life that was killed.
  const sameLife = !!before && before.containerID === container.status?.containerID;
  if (counted === undefined && !now && !before) return undefined;
  return Math.max(counted ?? 0, now || sameLife ? 1 : 0) + (before && !sameLife ? 1 : 0);
}

function raiseLimit({ role, memoryLimit }: Subject, { executor }: Situation): string {
  if (memoryLimit === Infinity)
    return 'Give it a memory request that covers its use, so that it gets a node with room.';
  const field =
    role === 'executor'
      ? "`executor.resources` in the controller's ConfigMap, or `podSpecPatch`"
      : `\`${executor?.resourcesKey ?? 'resources'}.limits.memory\``;
  return `Raise ${field}, or lower the tool's heap size or parallelism. Files on a memory-backed volume count too.`;
}

export function killed(container: Subject, situation: Situation): Finding | undefined {
  if (!oomKills(container)) return undefined;
  const { name, state, status, memoryLimit, figures } = container;
  const { now, before } = deaths(container);
  const end = now ?? (figures.oomKills && !state.waiting ? undefined : before);
  const limit =
    memoryLimit < Infinity
      ? ` Its limit is ${formatBytes(memoryLimit)}.`
      : ' It has no limit, so the node itself ran out.';
  const survived = !end || end.exitCode === 0;
  const what = !survived
    ? `\`${name}\` was killed for memory${now ? '' : ' on its last run'}.`
    : end
      ? `A process in \`${name}\` was killed for memory, although the container exited with code 0. Its work may be incomplete.`
      : `A process in \`${name}\` was killed for memory${state.running ? ', and the container carries on without it' : ''}.`;
  return {
    id: 'oom-killed',
    severity: survived || state.running || state.terminated?.exitCode === 0 ? 'warning' : 'error',
    container: name,
    message: what + limit,
    evidence: compact(
      end && `The pod's status has reason OOMKilled and exit code ${end.exitCode}.`,
      figures.oomKills && `The kernel counts ${plural(figures.oomKills, 'kill')} in its cgroup.`,
      figures.memoryPeak && `The highest use seen was ${formatBytes(figures.memoryPeak)}, file cache included.`,
      status?.restartCount && `It has restarted ${plural(status.restartCount, 'time')}.`,
    ),
    remedy: raiseLimit(container, situation),
  };
}

export function nearMemoryLimit(container: Subject, situation: Situation): Finding | undefined {
  const { name, memoryLimit, figures } = container;
  const { workingSet = 0, activeFile = 0, memoryPressure } = figures;
  if (!isCurrent(container, figures.memoryAt, situation.now) || workingSet < memoryLimit * NEAR_LIMIT) return undefined;
  // A build that reads its files twice fills the working set with cache, and is in no danger.
  const cache = workingSet - activeFile < memoryLimit * 0.75;
  const use = `\`${name}\` is at ${formatPercent(workingSet / memoryLimit)} of its memory limit`;
  return {
    id: 'near-memory-limit',
    severity: cache ? 'info' : 'warning',
    routine: cache,
    container: name,
    message: cache
      ? `${use}, but much of that is file cache, which the kernel drops before it kills.`
      : `${use}, and is killed if it needs more than ${formatBytes(memoryLimit)}.`,
    evidence: compact(
      `Its working set is ${formatBytes(workingSet)} of ${formatBytes(memoryLimit)}.`,
      activeFile >= 2 ** 20 && `${formatBytes(activeFile)} of that is file cache in active use.`,
      memoryPressure && memoryPressure >= 0.01 && `It waits for memory ${formatPercent(memoryPressure)} of the time.`,
    ),
    remedy: cache
      ? 'Nothing, unless it is slow: more memory would save it from reading files again.'
      : raiseLimit(container, situation),
  };
}
