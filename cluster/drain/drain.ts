// Drains nodes in turn: plan them all, cordon them all, then empty each.
import { compact, formatElapsed, formatList, messageOf, plural } from '../../core/base';
import { ClusterError, deadline, fullName, type Connection } from '../kube';
import { NodeDrain, untouched, type Ending } from './node-drain';
import { planDrains, type DrainOptions, type Plan } from './plan';
import type { PodReport } from './pod-eviction';
import { snapshotNodes } from './snapshot';
import { cordon } from './update';

export interface DrainState {
  /** The node whose turn it is. */
  node?: string;
  pods: PodReport[];
  /** Why this may be out of date. */
  stale?: string;
}

export interface DrainResult {
  drained: boolean;
  ending: Ending | 'timeout' | 'cancelled' | 'failed';
  pods: PodReport[];
  /** The nodes that are, or after a failed request may be, cordoned now. */
  cordoned: string[];
  /** The nodes that were emptied. */
  emptied: string[];
  /** What happened, what remains and what is still cordoned. */
  summary: string;
}

export interface DrainHooks {
  signal?: AbortSignal;
  onProgress?: (state: DrainState) => void;
}

const PROGRESS_INTERVAL = 400;

/**
 * Rejects only while nothing has been changed. After that it resolves whatever happens, because the caller must learn
 * what state the nodes are in.
 */
export async function drain(
  connection: Connection,
  nodes: string[],
  options: DrainOptions,
  { signal, onProgress }: DrainHooks = {},
): Promise<DrainResult> {
  const cordoned = new Set<string>();
  const emptied: string[] = [];
  const turns: NodeDrain[] = [];
  let plans: Plan[] = [];
  let doubtful: string | undefined;
  let limit = deadline(options.timeoutSeconds * 1000, signal);

  const state = (): DrainState => ({
    node: nodes[turns.length - 1],
    pods: plans.flatMap((plan, index) => turns[index]?.reports() ?? untouched(plan)),
    stale: turns.at(-1)?.stale,
  });
  const result = (ending: DrainResult['ending'], cause = state().stale): DrainResult => {
    const facts = { drained: ending === 'drained', ending, pods: state().pods, cordoned: [...cordoned], emptied };
    const summary = summarise(facts, nodes, options, cause);
    if (!doubtful) return { ...facts, summary };
    return { ...facts, cordoned: [...cordoned, doubtful], summary: `${summary} ${doubtful} may be cordoned.` };
  };
  const ticker = onProgress && setInterval(() => onProgress(state()), PROGRESS_INTERVAL);

  try {
    const snapshots = await snapshotNodes({ connection, signal: limit.signal }, nodes, options.podSelector);
    plans = planDrains(snapshots, options);
    for (const { node } of snapshots) if (node.spec.unschedulable) cordoned.add(node.metadata.name);
    if (plans.some(({ pods }) => pods.some(({ action }) => action === 'block'))) return result('blocked');

    // All of them first, so that no pod is moved to a node that it must leave again.
    for (const node of nodes) {
      await cordon(connection, node, limit.signal).catch((error: unknown) => {
        // Only a refusal shows that nothing was written. A server's error may come after the write.
        const refused = error instanceof ClusterError && (error.status ?? 500) < 500;
        if (!cordoned.has(node) && !refused) doubtful = node;
        throw new Error(`Could not cordon ${node}, so nothing was evicted. ${messageOf(error)}`, { cause: error });
      });
      cordoned.add(node);
    }
    for (const [index, node] of nodes.entries()) {
      if (index) {
        limit.end();
        limit = deadline(options.timeoutSeconds * 1000, signal);
      }
      const turn = new NodeDrain({ connection, signal: limit.signal }, snapshots[index]!, plans[index]!, options);
      turns.push(turn);
      const ending = await turn.run();
      if (ending === 'uncordoned') cordoned.delete(node);
      // Going on would take more capacity from a cluster that could not absorb this node.
      if (ending !== 'drained') return result(ending);
      emptied.push(node);
    }
    const unselected = snapshots.flatMap((snapshot) => snapshot.unselected).length;
    // "Drained" alone would pass for "safe to switch off", even after a selector that matched nothing.
    return result('drained', unselected ? `The selector left ${plural(unselected, 'other pod')} in place.` : undefined);
  } catch (error) {
    if (limit.signal.aborted) return result(limit.expired() ? 'timeout' : 'cancelled');
    if (!cordoned.size && !doubtful) throw error;
    return result('failed', messageOf(error));
  } finally {
    clearInterval(ticker);
    limit.end();
  }
}

function summarise(
  { ending, pods, cordoned, emptied }: Omit<DrainResult, 'summary'>,
  nodes: string[],
  { timeoutSeconds }: DrainOptions,
  cause?: string,
): string {
  const named = (wanted: (pod: PodReport) => boolean): string[] => pods.filter(wanted).map(fullName);
  const evicted = named(({ outcome }) => outcome === 'evicted');
  const remaining = named(({ outcome }) => outcome === 'remaining');
  const unfinished = formatList(nodes.filter((node) => !emptied.includes(node)));
  const headline = {
    drained: `Drained ${formatList(nodes)}: ${plural(evicted.length, 'pod')} evicted, ${pods.length - evicted.length} skipped.`,
    blocked: `The drain of ${unfinished} did not start: it is blocked by ${formatList(named(({ stuck }) => stuck))}.`,
    held: `The drain of ${unfinished} could not finish.`,
    uncordoned: `The drain of ${unfinished} stopped, because ${nodes[emptied.length]} was uncordoned.`,
    timeout: `The drain of ${unfinished} reached its time limit of ${formatElapsed(timeoutSeconds)}.`,
    cancelled: `The drain of ${unfinished} was cancelled.`,
    failed: `The drain of ${unfinished} failed.`,
  }[ending];
  const lists = remaining.length > 0 && ending !== 'blocked';
  return compact(
    headline,
    cause,
    lists &&
      `${plural(remaining.length, 'pod')} ${remaining.length > 1 ? 'remain' : 'remains'}: ${formatList(remaining)}.`,
    cordoned.length
      ? `${formatList(cordoned)} ${cordoned.length > 1 ? 'are' : 'is'} still cordoned.`
      : ending === 'blocked' && 'Nothing was changed.',
  ).join(' ');
}
