// The nodes of one cluster and the pods on them, kept current for the Nodes view.
import { groupBy, type Pod } from '../../core/base';
import { Informer, NODES, PODS, type ClusterError, type Connection } from '../kube';
import { podsOn, type Node } from './objects';

/** Past this many nodes, following every pod costs the editor and the server too much. */
const MOST_NODES_IN_FULL = 50;

// A pipeline pod carries its scripts in its spec.
const lean = ({ metadata, spec, status }: Pod): Pod => ({
  metadata: { ...metadata, annotations: undefined },
  spec: { nodeName: spec.nodeName, containers: [] },
  status,
});

export class Inventory {
  private readonly nodeInformer: Informer<Node>;
  private everyPod?: Informer<Pod>;
  private readonly byNode = new Map<string, Informer<Pod>>();
  private grouped?: Map<string, Pod[]>;

  constructor(
    readonly connection: Connection,
    private readonly listener: () => void,
    private readonly mostInFull = MOST_NODES_IN_FULL,
  ) {
    this.nodeInformer = new Informer<Node>(connection, { resource: NODES }, this.changed);
  }

  /** By name. Undefined until they have been listed. */
  get nodes(): Node[] | undefined {
    const nodes = this.nodeInformer.items && [...this.nodeInformer.items.values()];
    return nodes?.sort((a, b) => a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true }));
  }

  /** Why the nodes are missing or out of date. */
  get fault(): ClusterError | undefined {
    return this.nodeInformer.fault;
  }

  /** `pods` is undefined while they are not known, which is never the same as none. */
  podsOn(node: string): { pods?: Pod[]; fault?: ClusterError } {
    const informer = this.everyPod ?? this.byNode.get(node);
    if (!informer?.items) return { fault: informer?.fault };
    if (informer !== this.everyPod) return { pods: [...informer.items.values()], fault: informer.fault };
    this.grouped ??= groupBy(informer.items.values(), ({ spec }) => spec.nodeName ?? '');
    return { pods: this.grouped.get(node) ?? [], fault: informer.fault };
  }

  /** In a large cluster, a node's pods are followed only while it is open. */
  setOpen(node: string, open: boolean): void {
    if (!open) {
      this.byNode.get(node)?.close();
      this.byNode.delete(node);
    } else if (!this.everyPod && !this.byNode.has(node)) {
      this.byNode.set(node, new Informer(this.connection, podsOn(node), this.changed, lean));
    }
  }

  close(): void {
    for (const informer of [this.nodeInformer, this.everyPod, ...this.byNode.values()]) informer?.close();
  }

  private readonly changed = (): void => {
    this.grouped = undefined;
    const size = this.nodeInformer.items?.size;
    if (size && size <= this.mostInFull && !this.everyPod && !this.byNode.size) {
      this.everyPod = new Informer(this.connection, { resource: PODS }, this.changed, lean);
    }
    this.listener();
  };
}
