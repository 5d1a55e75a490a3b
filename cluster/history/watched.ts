import { groupBy } from '../../core/base';
import type { PastPod, PodUsage } from '../../core/history';
import { readTallies, usageOf } from '../runs';

/** What this user's Headroom measured while it watched or inspected the pods. The others are absent. */
export async function usageFromWatching(pods: PastPod[]): Promise<Map<PastPod, PodUsage>> {
  const found = new Map<PastPod, PodUsage>();
  for (const [run, own] of groupBy(pods, ({ run }) => run)) {
    const saved = await readTallies(run);
    for (const pod of own) {
      const usage = usageOf(saved.get(pod.name)?.containers ?? []);
      if (usage) found.set(pod, usage);
    }
  }
  return found;
}
