// The nodes of one cluster and the pods on them, kept current for the Nodes view.
import type { Selection } from '../kube/api';
import type { Connection } from '../kube/connection';
import type { ClusterError } from '../kube/errors';
import { NODES, PODS, type KubeObject } from '../kube/resources';
import { watch } from '../kube/watch';
import { groupBy } from '../runs/group';
import { podsOn, type Node, type Pod } from './objects';

/** Past this many nodes, following every pod costs the editor and the server too much. */
const MOST_NODES_IN_FULL = 50;

/** One watched collection. */
class Mirror<T extends KubeObject> {
  /** Undefined until it has been listed. */
  items?: Map<string, T>;
  fault?: ClusterError;
  private readonly stop = new AbortController();

  constructor(to: Connection, selection: Selection, keep: (item: T) => T, changed: () => void) {
    void watch<T>(to, selection, this.stop.signal, (event) => {
      this.fault = event.type === 'stale' ? event.error : undefined;
      if (event.type === 'listed') this.items = new Map(event.items.map((item) => [item.metadata.uid, keep(item)]));
      if (event.type === 'changed') this.items?.set(event.item.metadata.uid, keep(event.item));
      if (event.type === 'deleted') this.items?.delete(event.item.metadata.uid);
      changed();
    });
  }

  close(): void {
    this.stop.abort();
  }
}

// A pipeline pod carries its scripts in its spec.
const lean = ({ metadata, spec, status }: Pod): Pod => ({
  metadata: { ...metadata, annotations: undefined },
  spec: { nodeName: spec.nodeName },
  status,
});

export class Inventory {
  private readonly nodeMirror: Mirror<Node>;
  private everyPod?: Mirror<Pod>;
  private readonly byNode = new Map<string, Mirror<Pod>>();
  private grouped?: Map<string, Pod[]>;

  constructor(
    readonly to: Connection,
    private readonly listener: () => void,
    private readonly mostInFull = MOST_NODES_IN_FULL,
  ) {
    this.nodeMirror = new Mirror<Node>(to, { resource: NODES }, (node) => node, this.changed);
  }

  /** By name. Undefined until they have been listed. */
  get nodes(): Node[] | undefined {
    const nodes = this.nodeMirror.items && [...this.nodeMirror.items.values()];
    return nodes?.sort((a, b) => a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true }));
  }

  /** Why the nodes are missing or out of date. */
  get fault(): ClusterError | undefined {
    return this.nodeMirror.fault;
  }

  /** `pods` is undefined while they are not known, which is never the same as none. */
  podsOn(node: string): { pods?: Pod[]; fault?: ClusterError } {
    const mirror = this.everyPod ?? this.byNode.get(node);
    if (!mirror?.items) return { fault: mirror?.fault };
    if (mirror !== this.everyPod) return { pods: [...mirror.items.values()], fault: mirror.fault };
    this.grouped ??= groupBy(mirror.items.values(), ({ spec }) => spec.nodeName ?? '');
    return { pods: this.grouped.get(node) ?? [], fault: mirror.fault };
  }

  /** In a large cluster, a node's pods are followed only while it is open. */
  setOpen(node: string, open: boolean): void {
    if (!open) {
      this.byNode.get(node)?.close();
      this.byNode.delete(node);
    } else if (!this.everyPod && !this.byNode.has(node)) {
      this.byNode.set(node, new Mirror(this.to, podsOn(node), lean, this.changed));
    }
  }

  close(): void {
    for (const mirror of [this.nodeMirror, this.everyPod, ...this.byNode.values()]) mirror?.close();
  }

  private readonly changed = (): void => {
    this.grouped = undefined;
    const size = this.nodeMirror.items?.size;
    if (size && size <= this.mostInFull && !this.everyPod && !this.byNode.size) {
      this.everyPod = new Mirror(this.to, { resource: PODS }, lean, this.changed);
    }
    this.listener();
  };
}
