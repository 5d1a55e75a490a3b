// Whether the runs have recorded the end of pods that are gone. Until then, their engine's own pods have to stay.
import type { Pod } from '../../core/base';
import { attemptOfPod } from '../../core/engines';
import { find, ignoring, isProblem, podTarget, sleep } from '../kube';
import { evictionErrorOf } from './eviction';
import type { Operation } from './operation';
import { awaitsResult } from './pipeline';
import { RESULT_LIMIT } from './pod-eviction';
import { readRuns } from './snapshot';

export interface GonePod {
  pod: Pod;
  goneAt: number;
}

/** Several times what a controller at work needs. */
const LIMIT = 60_000;

/** Resolves to the pods whose end has still not been recorded at the limit. */
export async function awaitResults(
  operation: Operation,
  gone: GonePod[],
  onWait: (pods: Pod[]) => void,
): Promise<Pod[]> {
  const end = Date.now() + LIMIT;
  for (let [open, tries] = [gone, 0]; ; tries++) {
    const answer = await unrecorded(operation, open).catch(evictionErrorOf);
    if (Array.isArray(answer)) open = answer;
    const pods = open.map(({ pod }) => pod);
    if (!pods.length || Date.now() > end) return pods;
    onWait(pods);
    await sleep(Math.min(250 * 2 ** tries, 2000), operation.signal);
  }
}

async function unrecorded(operation: Operation, gone: GonePod[]): Promise<GonePod[]> {
  const { connection, signal } = operation;
  const runs = await readRuns(
    operation,
    gone.map(({ pod }) => pod),
  );
  const checks = gone.map(async ({ pod, goneAt }): Promise<boolean> => {
    const facts = runs.get(pod.metadata.uid) ?? {};
    if (isProblem(facts.unavailable, 'refused')) return true;
    if (!facts.run && !isProblem(facts.unavailable, 'forbidden')) return false;
    if (facts.run && !facts.unavailable && !awaitsResult(pod, facts)) return false;
    // Where the run does not show the attempt, time is all there is to go by.
    if (!attemptOfPod(facts.run, pod)) return Date.now() < goneAt + RESULT_LIMIT;
    if (!awaitsResult(pod, facts)) return false;
    // A pod that had not started is simply made again, under its old name.
    const successor = await find<Pod>(connection, podTarget(pod), { signal }).catch(ignoring('forbidden'));
    return !successor || successor.metadata.uid === pod.metadata.uid;
  });
  const open = await Promise.all(checks);
  return gone.filter((_, index) => open[index]);
}
