import type { Situation } from '../evidence';
import { worstFirst, type Finding } from '../finding';
import { endedFromOutside, outlivesMain, survivesStop } from './end';
import { executorMisreads, idMismatch, mixedDrivers } from './identity';
import { nearProcessLimit, podNearProcessLimit, throttled } from './load';
import { killed, nearMemoryLimit } from './memory';
import { notStarted } from './start';

const OF_POD = [executorMisreads, endedFromOutside, notStarted, survivesStop, outlivesMain, podNearProcessLimit];
const OF_CONTAINER = [killed, nearMemoryLimit, throttled, nearProcessLimit, idMismatch];

export function judge(situation: Situation): Finding[] {
  const { containers } = situation;
  return worstFirst([
    ...OF_POD.flatMap((verdict) => verdict(situation)),
    ...containers.flatMap((container) => OF_CONTAINER.flatMap((verdict) => verdict(container, situation))),
    ...mixedDrivers(containers.find(({ cgroup }) => cgroup.driver)?.cgroup.driver ?? null),
  ]);
}
