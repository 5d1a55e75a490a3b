// Keeps what the readings of a run's pod add to its history.
import { timeOf } from '../../core/base';
import { parentOf, runOfPod } from '../../core/engines';
import { mergeTallies, saveMeasured, SETTLING, tellsCache, withoutCache, type Measured, type Tally } from '../runs';
import type { Situation, Subject } from './evidence';
import { NEAR_LIMIT } from './guard';
import { EXEC_CPU_SECONDS, type Reading } from './reading';

/** Empty until a container has been seen at work: a step that waits its turn, or has just begun, uses next to nothing. */
export function measuredIn({ pod, containers }: Situation): Measured[] {
  const created = timeOf(pod.metadata.creationTimestamp) ?? 0;
  return containers.flatMap((container) => {
    const { id, state, queued, since = 0, history } = container;
    const life = history.filter(({ containerId }) => containerId === id);
    if (!state.running || queued || !life.some(({ at }) => at >= since + SETTLING)) return [];
    // Only the kubelet's readings are on the cluster's clock.
    const seen = Math.max(since + SETTLING, ...life.flatMap(({ source, clock }) => (source === 'exec' ? [] : clock)));
    return { pod: pod.metadata.name, created, seen, ...tallyOf(container, life) };
  });
}

function tallyOf({ name, memoryLimit }: Subject, life: Reading[]): Tally {
  const execSeconds = life.filter(({ source }) => source === 'exec').length * EXEC_CPU_SECONDS;
  const tallies = life.map((reading): Tally => {
    const { workingSet = 0, cpuSeconds = Infinity, periods, throttledPeriods } = reading;
    const doubted = (!tellsCache(reading) && workingSet >= memoryLimit * NEAR_LIMIT) || undefined;
    // Under a small quota our own execs are throttled.
    const counters = cpuSeconds > 2 * execSeconds && { periods, throttledPeriods };
    return { container: name, peak: withoutCache(reading), doubted, ...counters };
  });
  return tallies.reduce(mergeTallies);
}

export class UsageKeeper {
  private saved?: string;

  keep(situation: Situation): void {
    const { pod, run } = situation;
    const outermost = (run && (parentOf(run.object) ?? run.object.metadata).uid) ?? runOfPod(pod)?.uid;
    const measured = measuredIn(situation);
    const text = JSON.stringify(measured);
    if (!outermost || !measured.length || text === this.saved) return;
    void saveMeasured(outermost, measured).then((done) => {
      if (done) this.saved = text;
    });
  }
}
