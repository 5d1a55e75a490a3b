// Changes to a node. Each is made against the version last read, and counts only once it has been read back.
import type { TaintChange } from '../../core/base/taint';
import { get, patch } from '../kube/api';
import type { Connection } from '../kube/connection';
import { ClusterError, hasStatus } from '../kube/errors';
import { sleep } from '../kube/time';
import { nodeTarget, type Node } from './objects';
import { applyChanges, holds } from './taints';

const MOST_CONFLICTS = 40;
const MOST_WRITES = 3;

/** `edit` gives the part of the spec to write, or nothing once the node is as it should be. */
async function settle(
  to: Connection,
  name: string,
  what: string,
  edit: (node: Node) => object | undefined,
  signal?: AbortSignal,
): Promise<Node> {
  for (let [writes, conflicts] = [0, 0]; ;) {
    const node = await get<Node>(to, nodeTarget(name), { signal });
    const spec = edit(node);
    if (!spec) return node;
    if (writes === MOST_WRITES || conflicts === MOST_CONFLICTS) {
      const cause = writes === MOST_WRITES ? 'undoes the change' : 'keeps changing the node';
      const message = `Could not ${what} node "${name}" on context "${to.context}": something else ${cause}.`;
      throw new ClusterError('refused', message);
    }
    try {
      // The list of taints is replaced whole, so without the version this would erase another writer's change.
      const metadata = { resourceVersion: node.metadata.resourceVersion };
      await patch(to, nodeTarget(name), { metadata, spec }, { signal });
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

export const cordon = (to: Connection, name: string, signal?: AbortSignal): Promise<Node> =>
  settle(to, name, 'cordon', (node) => cordoning(node, true), signal);

export const uncordon = (to: Connection, name: string, signal?: AbortSignal): Promise<Node> =>
  settle(to, name, 'uncordon', (node) => cordoning(node, false), signal);

export const taint = (to: Connection, name: string, changes: TaintChange[], signal?: AbortSignal): Promise<Node> =>
  settle(to, name, 'change the taints of', (node) => tainting(node, changes), signal);

/** The cordon is lifted only from a version of the node that was read with the taints on it. */
export async function taintAndUncordon(
  to: Connection,
  name: string,
  changes: TaintChange[],
  signal?: AbortSignal,
): Promise<Node> {
  await taint(to, name, changes, signal);
  return settle(to, name, 'taint and uncordon', (node) => tainting(node, changes) ?? cordoning(node, false), signal);
}
