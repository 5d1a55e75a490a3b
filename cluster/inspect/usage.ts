// Keeps what the readings of a run's pod add to its history.
import { timeOf } from '../../core/base';
import { parentOf, runOfPod } from '../../core/engines';
import { mergeTallies, saveTallies, withoutCache, type Tally } from '../runs';
import type { Situation, Subject } from './evidence';
import { NEAR_LIMIT, SETTLING } from './guard';
import { EXEC_CPU_SECONDS, type Reading } from './reading';

/** Undefined until it has been seen at work: a step that waits for its turn, or has just begun, uses next to nothing. */
export function tallyOf({ id, state, queued, since = 0, history, memoryLimit }: Subject): Tally | undefined {
  const life = history.filter(({ containerId }) => containerId === id);
  if (!state.running || queued || !life.some(({ at }) => at >= since + SETTLING)) return undefined;
  const execSeconds = life.filter(({ source }) => source === 'exec').length * EXEC_CPU_SECONDS;
  const tally = (reading: Reading): Tally => {
    const { workingSet = 0, activeFile, anonymous, cpuSeconds = Infinity, periods, throttledPeriods } = reading;
    // The metrics API cannot tell a container that is about to be killed from one that is full of cache.
    const doubtful = (activeFile ?? anonymous) === undefined && workingSet >= memoryLimit * NEAR_LIMIT;
    // Under a small quota our own execs are throttled.
    const counters = cpuSeconds > 2 * execSeconds && { periods, throttledPeriods };
    return { peak: doubtful ? undefined : withoutCache(reading), ...counters };
  };
  return life.reduce((all: Tally, reading) => mergeTallies(all, tally(reading)), {});
}

export class UsageKeeper {
  private readonly containers = new Map<string, Tally>();
  private saved = '[]';

  keep({ pod, run, containers }: Situation): void {
    for (const container of containers) {
      const tally = tallyOf(container);
      if (tally) this.containers.set(container.name, mergeTallies(this.containers.get(container.name), tally));
    }
    const outermost = run ? (parentOf(run.object) ?? run.object.metadata).uid : runOfPod(pod)?.uid;
    const text = JSON.stringify([...this.containers]);
    if (!outermost || text === this.saved) return;
    const created = timeOf(pod.metadata.creationTimestamp) ?? 0;
    void saveTallies(outermost, pod.metadata.name, { created, containers: this.containers }).then((done) => {
      if (done) this.saved = text;
    });
  }
}
