import { groupBy } from '../../core/base';
import type { PastPod, PodUsage } from '../../core/history';
import { readMeasured, usageOf } from '../runs';

/** What this user's Headroom measured while it watched or inspected the pods. The others are absent. */
export async function usageFromWatching(pods: PastPod[]): Promise<Map<PastPod, PodUsage>> {
  const runs = groupBy(pods, ({ run }) => run);
  const found = new Map<PastPod, PodUsage>();
  for (const [run, measured] of await readMeasured(runs.keys())) {
    const named = groupBy(measured, ({ pod }) => pod);
    for (const pod of runs.get(run)!) {
      const usage = usageOf(
        named.get(pod.name)?.filter(({ created, seen }) => created <= pod.end && seen >= pod.start),
      );
      if (usage) found.set(pod, usage);
    }
  }
  return found;
}
