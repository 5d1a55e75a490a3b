// Whether an exec is safe. It is charged to the container, so near a limit it can be what gets the work killed.
import { formatBytes, formatPercent, type Container } from '../../core/base';
import { SETTLING } from '../runs';
import { EXEC_CPU_SECONDS, FRESH, type Measures, type Reading } from './reading';

export const NEAR_LIMIT = 0.9;

/** The runtime's helper peaks at about 3 MiB, and at a handful of threads, before it becomes `cat`. */
const EXEC_BYTES = 4 * 2 ** 20;
const EXEC_TASKS = 8;
/** For its first minute, the pns executor can take a process that was exec'd for the container's own. */
const PNS_SEARCH = 75_000;
/** How long growth between two readings is taken to have gone on. After that, nothing is known either way. */
const TREND = 15_000;

export interface Hold {
  /** `unmeasured` is the only one that a person can overrule. */
  kind: 'near-limit' | 'unmeasured' | 'starting';
  reason: string;
}

export interface Circumstances {
  container: Container;
  history: Reading[];
  /** When the container's work began. */
  since: number;
  now: number;
  /** The pod's own cgroup, whose limits its containers share. */
  pod?: Measures;
  /** A pns executor may be looking for this container's process. */
  pns: boolean;
}

/** Why there must be no exec now, if there is a reason. */
export function holdOn({ container, history, since, now, pod, pns }: Circumstances): Hold | undefined {
  const life = history.filter(({ containerId }) => containerId === container.id);
  const detailed = life.findLast(({ tasks }) => tasks !== undefined);
  const crowded = [detailed, pod].some(
    ({ tasks = 0, taskLimit = Infinity } = {}) => tasks > Math.min(taskLimit * NEAR_LIMIT, taskLimit - EXEC_TASKS),
  );
  if (crowded) return { kind: 'near-limit', reason: 'it is close to its process limit' };
  if (pns && now - since < PNS_SEARCH) {
    return { kind: 'starting', reason: "the pns executor could still take the new process for the container's own" };
  }

  const limit = container.memoryLimit;
  const podIsFull = (pod?.workingSet ?? 0) > (pod?.memoryLimit ?? Infinity) * NEAR_LIMIT;
  const shared: Hold | undefined = podIsFull
    ? { kind: 'near-limit', reason: 'the pod is close to its memory limit' }
    : undefined;
  if (limit === Infinity) return shared;
  const ceiling = Math.min(limit * NEAR_LIMIT, limit - EXEC_BYTES);
  const measured = life.filter(({ workingSet }) => workingSet !== undefined);
  const last = measured.at(-1);
  if (last && last.workingSet! > ceiling) {
    const use = `${formatPercent(last.workingSet! / limit)} of its ${formatBytes(limit)} memory limit`;
    return { kind: 'near-limit', reason: `it was last seen at ${use}, and an exec could get it killed` };
  }
  if (shared) return shared;
  if (now - since < SETTLING) return { kind: 'starting', reason: 'it has only just started' };
  if (!last || last.at < since + SETTLING || now - last.at > FRESH) {
    return {
      kind: 'unmeasured',
      reason: `nothing shows yet that it is below ${formatPercent(NEAR_LIMIT)} of its memory limit`,
    };
  }

  const before = measured.findLast(({ at }) => at >= since + SETTLING && at <= last.at - 1000);
  const growth = before ? (last.workingSet! - before.workingSet!) / (last.at - before.at) : 0;
  if (last.workingSet! + growth * (now - last.at) <= ceiling) return undefined;
  const kind = now - last.at > TREND ? 'unmeasured' : 'near-limit';
  return { kind, reason: 'at the rate its memory is growing, it may be at its limit by now' };
}

/** Long enough that looking takes no more than a tenth of the container's CPU quota. */
export const execInterval = ({ cpuLimit }: Container): number =>
  Math.min(30_000, Math.max(2000, (EXEC_CPU_SECONDS * 10 * 1000) / cpuLimit));
