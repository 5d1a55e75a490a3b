import { compact, formatBytes, formatPercent, hasEnded, plural, timeOf, type Termination } from '../../../core/base';
import { isCurrent, type Situation, type Subject } from '../evidence';
import type { Finding } from '../finding';
import { NEAR_LIMIT } from '../guard';
import { heaviest, inherits } from '../limits';
import { FRESH, type Figures } from '../reading';
import { ownSetting, podSetting, resizeEvidence } from './limit-words';

/** Above this share of the limit in memory that cannot be dropped, little cache is left to give way. */
const MOSTLY = 0.75;
/** The kernel charges in batches, so a peak can stop just short of the limit. */
const REACHED = 0.99;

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

const raise = (setting: string): string =>
  `Raise ${setting}, or lower the tool's heap size or parallelism. Files on a memory-backed volume count too.`;

/** Which limit a kill is down to, and what to do about it. */
function limitReached(container: Subject, situation: Situation, end?: Termination): [limit: string, remedy: string] {
  const { pod, containers, shared, podHistory } = situation;
  const { memoryLimit, figures } = container;
  if (memoryLimit === Infinity) {
    const remedy = 'Give it a memory request that covers its use, so that it gets a node with room.';
    return ['It has no limit, so the node itself ran out.', remedy];
  }
  const [own, ofPod] = [ownSetting(container, situation, 'memory'), podSetting(situation, 'memory')];
  const [its, theirs] = [`Its limit is ${formatBytes(memoryLimit)}`, formatBytes(shared.memoryLimit)];
  if (inherits(pod, container, 'memory'))
    return [`It has no limit of its own, and the pod's containers share ${theirs}.`, raise(ofPod)];

  const together = containers.filter(({ init, spec }) => !init || spec.restartPolicy);
  const fit = together.reduce((sum, other) => sum + other.memoryLimit, 0) <= shared.memoryLimit;
  const podPeak = shared.figures.memoryPeak;
  const podReached = (podPeak ?? 0) >= shared.memoryLimit * REACHED;
  const podSpared = podPeak && !podReached && podHistory!.at(-1)!.at > (timeOf(end?.finishedAt) ?? Infinity) + 1000;
  if (fit || podSpared || (figures.memoryPeak ?? 0) >= memoryLimit * REACHED) return [`${its}.`, raise(own)];
  return podReached
    ? [`${its}, but the pod reached the ${theirs} that its containers share.`, raise(ofPod)]
    : [`${its}, and the pod's containers share ${theirs}. Either may have been reached.`, raise(`${own} and ${ofPod}`)];
}

export function killed(container: Subject, situation: Situation): Finding | undefined {
  if (!oomKills(container)) return undefined;
  const { name, state, status, figures } = container;
  const { now, before } = deaths(container);
  const end = now ?? (figures.oomKills && !state.waiting ? undefined : before);
  const [limit, remedy] = limitReached(container, situation, end);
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
    message: `${what} ${limit}`,
    evidence: compact(
      end && `The pod's status has reason OOMKilled and exit code ${end.exitCode}.`,
      figures.oomKills && `The kernel counts ${plural(figures.oomKills, 'kill')} in its cgroup.`,
      figures.memoryPeak && `The highest use seen was ${formatBytes(figures.memoryPeak)}, file cache included.`,
      status?.restartCount && `It has restarted ${plural(status.restartCount, 'time')}.`,
      resizeEvidence(container, situation, 'memory'),
    ),
    remedy,
  };
}

export function nearMemoryLimit(container: Subject, situation: Situation): Finding | undefined {
  const { name, memoryLimit, figures } = container;
  if (!isCurrent(container, figures.memoryAt, situation.now) || inherits(situation.pod, container, 'memory'))
    return undefined;
  const use = (share: string): string => `\`${name}\` is at ${share} of its memory limit`;
  const found = nearLimit(figures, memoryLimit, use, 'is killed', ownSetting(container, situation, 'memory'));
  const resize = resizeEvidence(container, situation, 'memory');
  return found && { ...found, container: name, evidence: compact(...found.evidence, resize) };
}

export function podNearMemoryLimit(situation: Situation): Finding | undefined {
  const { pod, shared, containers, now } = situation;
  const largest = heaviest(containers, 'workingSet');
  if (hasEnded(pod) || now - (shared.figures.memoryAt ?? 0) > FRESH) return undefined;
  const use = (share: string): string => `The pod is at ${share} of the memory limit that its containers share`;
  const found = nearLimit(
    shared.figures,
    shared.memoryLimit,
    use,
    'loses one of them',
    podSetting(situation, 'memory'),
  );
  const most =
    largest?.figures.workingSet && `\`${largest.name}\` uses most: ${formatBytes(largest.figures.workingSet)}.`;
  return found && { ...found, container: largest?.name, evidence: compact(...found.evidence, most) };
}

function nearLimit(
  { workingSet = 0, activeFile, anonymous, memoryPressure }: Figures,
  limit: number,
  use: (share: string) => string,
  fate: string,
  setting: string,
): Finding | undefined {
  if (workingSet < limit * NEAR_LIMIT) return undefined;
  // A build that reads its files twice fills the working set with cache, and is in no danger.
  const full = (activeFile === undefined ? (anonymous ?? 0) : workingSet - activeFile) >= limit * MOSTLY;
  const [consequence, remedy] = full
    ? [`and ${fate} if it needs more than ${formatBytes(limit)}`, raise(setting)]
    : activeFile === undefined
      ? [
          'but this source does not tell how much of that is file cache, which the kernel drops before it kills',
          'Nothing, unless it gets killed. A reading by exec, or from a kubelet of 1.32 or later, tells cache apart.',
        ]
      : [
          'but much of that is file cache, which the kernel drops before it kills',
          'Nothing, unless it is slow: more memory would save it from reading files again.',
        ];
  return {
    id: 'near-memory-limit',
    severity: full ? 'warning' : 'info',
    routine: !full,
    message: `${use(formatPercent(workingSet / limit))}, ${consequence}.`,
    evidence: compact(
      `Its working set is ${formatBytes(workingSet)} of ${formatBytes(limit)}.`,
      activeFile === undefined
        ? anonymous !== undefined && `${formatBytes(anonymous)} of that is its processes' own memory.`
        : activeFile >= 2 ** 20 && `${formatBytes(activeFile)} of that is file cache in active use.`,
      memoryPressure && memoryPressure >= 0.01 && `It waits for memory ${formatPercent(memoryPressure)} of the time.`,
    ),
    remedy,
  };
}
