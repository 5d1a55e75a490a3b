import type { Pod } from '../../../core/base';
import type { Situation } from '../evidence';
import { worstFirst, type Finding } from '../finding';
import { endedFromOutside, outlivesMain, survivesStop } from './end';
import { executorMisreads, idMismatch, mixedDrivers } from './identity';
import { nearProcessLimit, podNearProcessLimit, throttled } from './load';
import { killed, nearMemoryLimit, podNearMemoryLimit } from './memory';
import { notStarted } from './start';

export { isOver } from './start';

const OF_POD = [
  executorMisreads,
  endedFromOutside,
  notStarted,
  survivesStop,
  outlivesMain,
  podNearMemoryLimit,
  podNearProcessLimit,
];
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
const ENDED_BY_DELETION = /^(running-after-stop|step-never-starts|(sidecar|executor)-still-running)$/;

export const outlastsPod = ({ id, routine }: Finding): boolean => !routine && !ENDED_BY_DELETION.test(id);

/** Why a pod never began, which the kubelet wipes from the status when it ends the pod. */
const OF_START = /^(image-pull-failed|container-cannot-start|unschedulable|still-pending)$/;

/** Those that still hold for a pod that has ended and was not deleted first. */
export const outlastingEnd = (findings: Finding[], { status }: Pod): Finding[] =>
  findings.filter(({ id }) => status?.phase === 'Failed' && OF_START.test(id));

/** Tekton deletes a pod that times out or cannot start, and the reason must not go with it. */
export function carriedOver(earlier: Finding[], present: Finding[], pod: Pod): Finding[] {
  const when = `Before the pod ${pod.metadata.deletionTimestamp ? 'was deleted' : 'ended'}`;
  return earlier
    .filter(
      (old) => outlastsPod(old) && !present.some(({ id, container }) => id === old.id && container === old.container),
    )
    .map((old) => ({ ...old, message: `${when}: ${old.message}` }));
}
