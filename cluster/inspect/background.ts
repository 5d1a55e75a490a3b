// Verdicts and peaks for every pod of a watched run. Nobody is looking at these pods, so there is never an exec.
import { hasEnded, type Pod } from '../../core/base';
import { attemptOfPod, engineOf, runKindOf, worksFor } from '../../core/engines';
import type { RunPart } from '../../core/protocol';
import { PODS, watch, type WatchEvent } from '../kube';
import { SETTLING, type WatchedRun } from '../runs';
import type { Subject } from './evidence';
import type { Finding } from './finding';
import { Inspector, type Inspection } from './inspector';
import { stepName } from './result';
import { outlastsPod } from './verdicts';

export interface Verdict {
  finding: Finding;
  inspection: Inspection;
  part: RunPart;
}

interface Followed {
  pod: Pod;
  inspector: Inspector;
  inspection?: Inspection;
  /** When to look again although the pod has not changed. */
  due: number;
}

/** The kubelet has nothing newer sooner, and each look fetches a whole node's figures. */
const INTERVAL = 15_000;
const GATHER = 500;
const AT_ONCE = 8;

export class RunMonitor {
  private readonly pods = new Map<string, Followed>();
  private readonly deleted: Verdict[] = [];
  private readonly stopped = new AbortController();
  private stale?: string;
  private timer?: NodeJS.Timeout;
  private listed = false;
  private gathering = false;
  private busy = false;

  constructor(
    private readonly watched: WatchedRun,
    /** Without it there are no verdicts, and the pods are only measured. */
    private readonly onChange?: () => void,
  ) {
    const { store, run } = watched;
    const labelSelector = `${runKindOf(run.object.kind).podLabel}=${run.object.metadata.name}`;
    const selection = { resource: PODS, namespace: store.namespace, labelSelector };
    void watch<Pod>(store.connection, selection, this.stopped.signal, (event) => this.apply(event));
  }

  verdicts(): Verdict[] {
    const { stale } = this;
    const live = [...this.pods.values()].flatMap(({ inspection }) =>
      inspection ? this.told({ ...inspection, stale }) : [],
    );
    return [...this.deleted, ...live];
  }

  /** The run has changed in a way that its pods do not show. */
  recheck(): void {
    this.wake(GATHER);
  }

  dispose(): void {
    this.stopped.abort();
    clearTimeout(this.timer);
  }

  private told(inspection: Inspection): Verdict[] {
    return inspection.findings
      .filter(({ routine }) => !routine)
      .map((finding) => ({ finding, inspection, part: partOf(this.watched, inspection, finding) }));
  }

  private apply(event: WatchEvent<Pod>): void {
    if (event.type === 'stale') this.stale = event.error.message;
    else if (event.type === 'listed') {
      [this.stale, this.listed] = [undefined, true];
      const present = new Set(event.items.map(({ metadata }) => metadata.uid));
      for (const [uid, { pod }] of this.pods) if (!present.has(uid)) this.remove(pod);
      for (const pod of event.items) this.put(pod);
    } else {
      this.put(event.item);
      if (event.type === 'deleted') this.remove(event.item);
    }
    this.wake(GATHER);
  }

  private put(pod: Pod): void {
    if (!worksFor(pod, this.watched.run.state)) return;
    const { store, run } = this.watched;
    const followed = this.pods.get(pod.metadata.uid) ?? { inspector: new Inspector(store.connection, pod, 'never') };
    this.pods.set(pod.metadata.uid, Object.assign(followed, { pod, due: 0 }));
    followed.inspector.see(pod, run);
  }

  private remove(pod: Pod): void {
    const last = this.pods.get(pod.metadata.uid)?.inspector.deleted(pod);
    this.pods.delete(pod.metadata.uid);
    if (last) this.deleted.push(...this.told(last).filter(({ finding }) => outlastsPod(finding)));
  }

  private wake(ms: number): void {
    if (this.busy || this.stopped.signal.aborted || (this.timer && this.gathering)) return;
    clearTimeout(this.timer);
    this.gathering = ms <= GATHER;
    this.timer = setTimeout(() => void this.look().catch(() => undefined), ms);
  }

  private async look(): Promise<void> {
    [this.busy, this.timer] = [true, undefined];
    const began = Date.now();
    // In order of node, and all with one time for their next look, so that neighbours share the kubelet's page.
    const queue = [...this.pods.values()]
      .filter(({ due }) => due <= began && !this.stale)
      .sort((a, b) => (a.pod.spec.nodeName ?? '').localeCompare(b.pod.spec.nodeName ?? ''));
    const next = (Math.floor(began / INTERVAL) + 1) * INTERVAL;
    const work = async (): Promise<void> => {
      for (let followed = queue.shift(); followed; followed = queue.shift()) {
        const { pod, inspector } = followed;
        followed.due = hasEnded(pod) ? Infinity : next;
        const asked = [pod, this.watched.run, this.stopped.signal] as const;
        const { containers } = this.onChange
          ? (followed.inspection = await inspector.observe(...asked))
          : await inspector.measure(...asked);
        followed.due = Math.min(followed.due, ...containers.map((container) => firstLookAt(container, began)));
      }
    };
    try {
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      if (!this.stopped.signal.aborted) this.onChange?.();
    } finally {
      this.busy = false;
      const due = [...this.pods.values()].reduce((soonest, { due }) => Math.min(soonest, due), Infinity);
      if (due < Infinity && !this.stale) this.wake(Math.max(GATHER, due - Date.now()));
      // Nothing is left to happen, so the watch can go. The verdicts stay.
      else if (due === Infinity && this.listed && this.watched.settled) this.dispose();
    }
  }
}

/** Soon after its work has begun, or a step that ends between two looks would have no peak. */
function firstLookAt({ queued, since = 0 }: Subject, after: number): number {
  // The kubelet's times are rounded down to a second.
  const due = since + SETTLING + 1000;
  return !queued && due > after ? due : Infinity;
}

const partOf = ({ run }: WatchedRun, { pod, turn, executor }: Inspection, finding: Finding): RunPart => ({
  keys: engineOf(run.object.kind).runs.historyKeys(run.object),
  work: attemptOfPod(run, pod)?.task.work ?? { path: [], template: executor?.template },
  step: stepName(finding.container ?? turn?.container.name ?? ''),
});
