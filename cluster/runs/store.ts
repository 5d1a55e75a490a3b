// Every run of one namespace, kept current over three watches however many runs there are.
import type { Connection } from '../kube/connection';
import { messageOf, type ClusterError } from '../kube/errors';
import { watch, type WatchEvent } from '../kube/watch';
import { readWorkflow } from './argo';
import { parentOf, refOf, RUN_KINDS, RUN_RESOURCES, type RunKind } from './kinds';
import type { RunObject, TaskRun } from './objects';
import type { RunState } from './state';
import { readPipelineRun, readTaskRun } from './tekton';

/** A run as of one moment. A change makes a new one, so identity tells whether anything happened. */
export class Run {
  private known?: RunState;

  constructor(
    readonly object: RunObject,
    /** The TaskRuns of a PipelineRun. */
    readonly children: TaskRun[] = [],
  ) {}

  /** Read on first use, because most runs of a busy namespace are never looked at. */
  get state(): RunState {
    return (this.known ??= read(this.object, this.children));
  }
}

function read(object: RunObject, children: TaskRun[]): RunState {
  try {
    if (object.kind === 'Workflow') return readWorkflow(object);
    return object.kind === 'TaskRun' ? readTaskRun(object) : readPipelineRun(object, children);
  } catch (error) {
    // Minimal CRDs let anyone store anything, and one malformed run must not take the others down with it.
    const hidden = `It is not shaped like a ${object.kind}: ${messageOf(error)}`;
    return { ...refOf(object), phase: 'unknown', suspended: false, tasks: [], hidden };
  }
}

export class RunStore {
  private readonly objects = new Map<string, RunObject>();
  private readonly children = new Map<string, Map<string, TaskRun>>();
  private readonly snapshots = new Map<string, Run>();
  private readonly health = new Map<RunKind, ClusterError | 'live'>();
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
      for (const held of [this.objects, this.children, this.snapshots, this.health]) held.clear();
    };
  }

  /** Lists again now, without waiting out a backoff. */
  restart(): void {
    if (!this.listeners.size) return;
    this.watching?.abort();
    const { signal } = (this.watching = new AbortController());
    for (const kind of RUN_KINDS) {
      const selection = { resource: RUN_RESOURCES[kind], namespace: this.namespace };
      void watch<RunObject>(this.connection, selection, signal, (event) => this.apply(kind, event));
    }
  }

  /** Whether every kind has been listed, or has failed to be. */
  get loaded(): boolean {
    return this.health.size === RUN_KINDS.length;
  }

  /** Why runs of a kind are not current. */
  fault(kind: RunKind): ClusterError | undefined {
    const health = this.health.get(kind);
    return health === 'live' ? undefined : health;
  }

  /** Like `fault`, but a PipelineRun is also out of date when its TaskRuns are. */
  staleness(kind: RunKind): ClusterError | undefined {
    return this.fault(kind) ?? (kind === 'PipelineRun' ? this.fault('TaskRun') : undefined);
  }

  /** The runs that are not part of another one. */
  roots(): RunObject[] {
    return [...this.objects.values()].filter((object) => !this.objects.has(parentOf(object) ?? ''));
  }

  get(uid: string): Run | undefined {
    const object = this.objects.get(uid);
    if (!object) return undefined;
    const run = this.snapshots.get(uid) ?? new Run(object, [...(this.children.get(uid)?.values() ?? [])]);
    this.snapshots.set(uid, run);
    return run;
  }

  private apply(kind: RunKind, event: WatchEvent<RunObject>): void {
    if (event.type === 'stale') this.health.set(kind, event.error);
    else if (event.type === 'listed') this.replace(kind, event.items);
    else this.put(event.item, event.type === 'changed');

    // A burst of events is announced once.
    this.pending ??= setImmediate(() => {
      this.pending = undefined;
      for (const listener of [...this.listeners]) listener();
    });
  }

  private replace(kind: RunKind, items: RunObject[]): void {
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
    this.snapshots.delete(uid);
  }

  private link(child: RunObject, exists: boolean): void {
    const parent = parentOf(child);
    if (!parent) return;
    const siblings = this.children.get(parent) ?? new Map<string, TaskRun>();
    if (exists) siblings.set(child.metadata.uid, child as TaskRun);
    else siblings.delete(child.metadata.uid);
    if (siblings.size) this.children.set(parent, siblings);
    else this.children.delete(parent);
    this.snapshots.delete(parent);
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
