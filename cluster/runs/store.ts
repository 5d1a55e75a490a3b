// Every run of one namespace, kept current over a few watches however many runs there are.
import type { Pod } from '../../core/base';
import { childKindsOf, engineOf, isTaskOf, parentOf, RUN_KINDS } from '../../core/engines';
import type { RunObject } from '../../core/run';
import { fullName, Informer, PODS, resourceOf, watch } from '../kube';
import type { ClusterError, Connection, WatchEvent } from '../kube';
import { whyNoNamespace } from './lookup';
import { Run } from './run';

const NAMESPACE_CHECK_MS = 10_000;

export class RunStore {
  private readonly objects = new Map<string, RunObject>();
  private readonly children = new Map<string, Map<string, RunObject>>();
  private readonly snapshots = new Map<string, Run>();
  private readonly outdated = new Set<string>();
  /** By selector: the pods that hold deadlines which their run's status does not. */
  private readonly pods = new Map<string, Informer<Pod>>();
  private readonly health = new Map<string, ClusterError | 'live'>();
  private readonly faultSince = new Map<string, number>();
  private namespaceCheck?: { at: number; missing?: ClusterError };
  private readonly listeners = new Set<() => void>();
  private watching?: AbortController;
  private pending?: NodeJS.Immediate;

  constructor(
    readonly connection: Connection,
    readonly namespace: string,
  ) {}

  /** The watches run while anyone listens. Returns the way to stop listening. */
  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    if (!this.watching) this.restart();
    return () => {
      this.listeners.delete(listener);
      if (this.listeners.size) return;
      this.watching?.abort();
      this.watching = undefined;
      for (const held of [
        this.objects,
        this.children,
        this.snapshots,
        this.outdated,
        this.pods,
        this.health,
        this.faultSince,
      ])
        held.clear();
    };
  }

  /** Lists again now, without waiting out a backoff. */
  restart(): void {
    if (!this.listeners.size) return;
    this.watching?.abort();
    const { signal } = (this.watching = new AbortController());
    this.pods.clear();
    this.namespaceCheck = undefined;
    for (const kind of RUN_KINDS) {
      const selection = { resource: resourceOf(kind), namespace: this.namespace };
      void watch<RunObject>(this.connection, selection, signal, (event) => this.apply(kind, event));
    }
  }

  /** Whether every kind has been listed, or has failed to be. */
  get loaded(): boolean {
    return this.health.size === RUN_KINDS.length;
  }

  /** Why runs of a kind are not current. */
  fault(kind: string): ClusterError | undefined {
    const health = this.health.get(kind);
    return health === 'live' ? undefined : health;
  }

  /** Like `fault`, but a run is also out of date when its children are. */
  staleness(run: RunObject): ClusterError | undefined {
    return [run.kind, ...childKindsOf(run)].map((kind) => this.fault(kind)).find(Boolean);
  }

  /** When a run that is stale was last known to be current. */
  staleSince(run: RunObject): number | undefined {
    const times = [run.kind, ...childKindsOf(run)].flatMap((kind) => this.faultSince.get(kind) ?? []);
    return times.length ? Math.min(...times) : undefined;
  }

  /** Set if the namespace does not exist. Asking looks again now and then, while there are no runs. */
  missingNamespace(): ClusterError | undefined {
    const { watching, namespaceCheck: last } = this;
    if (!watching || this.objects.size || ![...this.health.values()].includes('live')) return undefined;
    if (last && Date.now() - last.at < NAMESPACE_CHECK_MS) return last.missing;
    const check = (this.namespaceCheck = { at: Date.now(), missing: last?.missing });
    void whyNoNamespace(this.connection, this.namespace, watching.signal).then(
      (missing) => (check.missing = missing),
      () => undefined,
    );
    return check.missing;
  }

  /** The runs that are not part of another one. */
  roots(): RunObject[] {
    return [...this.objects.values()].filter((object) => !isTaskOf(object, this.objects));
  }

  get(uid: string): Run | undefined {
    const object = this.objects.get(uid);
    if (!object) return undefined;
    const earlier = this.snapshots.get(uid);
    if (earlier && !this.outdated.delete(uid)) return earlier;
    const run = new Run(object, [...(this.children.get(uid)?.values() ?? [])], earlier);
    this.snapshots.set(uid, run);
    return run;
  }

  /** Asking starts a watch if the engine needs one. With no right to it, there is never a pod. */
  podOf(kind: string, name: string): Pod | undefined {
    const labelSelector = engineOf(kind).pods.deadlineSelector;
    if (!labelSelector || !this.watching) return undefined;
    const selection = { resource: PODS, namespace: this.namespace, labelSelector };
    const pods = this.pods.get(labelSelector) ?? new Informer<Pod>(this.connection, selection);
    if (!this.pods.has(labelSelector)) this.watching.signal.addEventListener('abort', () => pods.close());
    this.pods.set(labelSelector, pods);
    return pods.items?.get(fullName({ namespace: this.namespace, name }));
  }

  private apply(kind: string, event: WatchEvent<RunObject>): void {
    if (event.type !== 'stale') this.faultSince.delete(kind);
    else if (!this.faultSince.has(kind)) this.faultSince.set(kind, Date.now());
    if (event.type === 'stale') this.health.set(kind, event.error);
    else if (event.type === 'listed') this.replace(kind, event.items);
    else this.put(event.item, event.type === 'changed');

    // A burst of events is announced once.
    this.pending ??= setImmediate(() => {
      this.pending = undefined;
      for (const listener of [...this.listeners]) listener();
    });
  }

  private replace(kind: string, items: RunObject[]): void {
    this.health.set(kind, 'live');
    const present = new Set(items.map(({ metadata }) => metadata.uid));
    for (const [uid, object] of this.objects) {
      if (object.kind === kind && !present.has(uid)) this.put(object, false);
    }
    for (const item of items) {
      const known = this.objects.get(item.metadata.uid);
      if (known?.metadata.resourceVersion !== item.metadata.resourceVersion) this.put(item, true);
    }
  }

  private put(object: RunObject, exists: boolean): void {
    const { uid } = object.metadata;
    const before = this.objects.get(uid);
    if (before) this.link(before, false);
    if (exists) this.link(object, true);
    if (exists) this.objects.set(uid, object);
    else this.objects.delete(uid);
    if (exists) this.outdate(uid);
    else this.snapshots.delete(uid);
  }

  private outdate(uid: string): void {
    if (this.snapshots.has(uid)) this.outdated.add(uid);
  }

  private link(child: RunObject, exists: boolean): void {
    const parent = parentOf(child)?.uid;
    if (!parent) return;
    const siblings = this.children.get(parent) ?? new Map<string, RunObject>();
    if (exists) siblings.set(child.metadata.uid, child);
    else siblings.delete(child.metadata.uid);
    if (siblings.size) this.children.set(parent, siblings);
    else this.children.delete(parent);
    this.outdate(parent);
  }
}

/** Gives everyone who asks about a namespace the same store, and so the same watches. */
export function sharedStores(): (connection: Connection, namespace: string) => RunStore {
  const stores = new WeakMap<Connection, Map<string, RunStore>>();
  return (connection, namespace) => {
    const byNamespace = stores.get(connection) ?? new Map<string, RunStore>();
    const store = byNamespace.get(namespace) ?? new RunStore(connection, namespace);
    stores.set(connection, byNamespace.set(namespace, store));
    return store;
  };
}
