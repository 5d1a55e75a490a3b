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
    ...OF_POD.flatMap((verdict) => verdict(situation) ?? []),
    ...containers.flatMap((container) => OF_CONTAINER.flatMap((verdict) => verdict(container, situation) ?? [])),
    ...mixedDrivers(containers.find(({ cgroup }) => cgroup.driver)?.cgroup.driver ?? null),
  ]);
}

/** What a deletion ends, as against what may have led to it. */
const ENDED_BY_DELETION = /^(running-after-stop|(sidecar|executor)-still-running)$/;

export const outlastsPod = ({ id, routine }: Finding): boolean => !routine && !ENDED_BY_DELETION.test(id);

/** Tekton deletes a pod that times out, and the reason why it was slow must not go with it. */
export const carriedOver = (earlier: Finding[], present: Finding[]): Finding[] =>
  earlier
    .filter(
      (old) => outlastsPod(old) && !present.some(({ id, container }) => id === old.id && container === old.container),
    )
    .map((old) => ({ ...old, message: `Before the pod was deleted: ${old.message}` }));
