// Changes to a node. Each is made against the version last read, and counts only once it has been read back.
import type { TaintChange } from '../../core/base';
import { ClusterError, get, hasStatus, patch, sleep, type Connection } from '../kube';
import { nodeTarget, type Node } from './objects';
import { applyChanges, holds } from './taints';

const MOST_CONFLICTS = 40;
const MOST_WRITES = 3;

/** `edit` gives the part of the spec to write, or nothing once the node is as it should be. */
async function settle(
  connection: Connection,
  name: string,
  what: string,
  edit: (node: Node) => object | undefined,
  signal?: AbortSignal,
): Promise<Node> {
  for (let [writes, conflicts] = [0, 0]; ;) {
    const node = await get<Node>(connection, nodeTarget(name), { signal });
    const spec = edit(node);
    if (!spec) return node;
    if (writes === MOST_WRITES || conflicts === MOST_CONFLICTS) {
      const cause = writes === MOST_WRITES ? 'undoes the change' : 'keeps changing the node';
      const message = `Could not ${what} node "${name}" on context "${connection.context}": something else ${cause}.`;
      throw new ClusterError('refused', message);
    }
    try {
      // The list of taints is replaced whole, so without the version this would erase another writer's change.
      const metadata = { resourceVersion: node.metadata.resourceVersion };
      await patch(connection, nodeTarget(name), { metadata, spec }, { signal });
      writes++;
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      await sleep(Math.random() * 20 * ++conflicts, signal);
    }
  }
}

const cordoning = (node: Node, cordoned: boolean): object | undefined =>
  !!node.spec.unschedulable === cordoned ? undefined : { unschedulable: cordoned || null };

function tainting({ spec: { taints = [] } }: Node, changes: readonly TaintChange[]): object | undefined {
  return changes.every((change) => holds(taints, change)) ? undefined : { taints: applyChanges(taints, changes) };
}

type Update<Args extends unknown[] = []> = (
  connection: Connection,
  name: string,
  ...rest: [...Args, signal?: AbortSignal]
) => Promise<Node>;

export const cordon: Update = (connection, name, signal) =>
  settle(connection, name, 'cordon', (node) => cordoning(node, true), signal);

export const uncordon: Update = (connection, name, signal) =>
  settle(connection, name, 'uncordon', (node) => cordoning(node, false), signal);

export const taint: Update<[TaintChange[]]> = (connection, name, changes, signal) =>
  settle(connection, name, 'change the taints of', (node) => tainting(node, changes), signal);

/** The cordon is lifted only from a version of the node that was read with the taints on it. */
export const taintAndUncordon: typeof taint = async (connection, name, changes, signal) => {
  await taint(connection, name, changes, signal);
  const edit = (node: Node): object | undefined => tainting(node, changes) ?? cordoning(node, false);
  return settle(connection, name, 'taint and uncordon', edit, signal);
};
