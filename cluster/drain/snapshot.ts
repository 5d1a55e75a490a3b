// Reads what a plan needs. It changes nothing, and a right that is missing leaves a gap in place of an error.
import { groupBy, hasEnded, type Pod } from '../../core/base';
import { ClusterError, find, fullName, get, hasStatus, isAllowed, list, NODES, orWhyNot, PODS } from '../kube';
import { getRun, readRunsOfPods, Run, withChildren, type PodRun } from '../runs';
import { budgetsOf, lacksHealthyPods, type BudgetFacts } from './disruption-budgets';
import { DAEMON_SETS, daemonSetOf, DISRUPTION_BUDGETS, nodeTarget, podsOn } from './objects';
import type { DisruptionBudget, Node, SelectedPods } from './objects';
import type { Operation } from './operation';
import { selectorText } from './selector';
import { readTiedRuns, type TiedRuns } from './tied-runs';

export interface PodFacts {
  /** By `namespace/name`: whether it exists, or why that could not be read. */
  daemonSets: Map<string, boolean | string>;
  /** By the uid of each pipeline pod that has not finished. */
  runs: Map<string, PodRun>;
  budgets: BudgetFacts & { unreadable: string[] };
  /** The namespaces in which the user may not evict. */
  denied: Set<string>;
}

export interface NodeSnapshot extends SelectedPods {
  node: Node;
  /** The nodes that are not being drained. Undefined if they may not be listed. */
  elsewhere?: Node[];
  /** For all the nodes of the drain together. */
  tied?: TiedRuns;
  facts: PodFacts;
  now: number;
}

export async function snapshotNodes(
  operation: Operation,
  names: string[],
  podSelector?: string,
): Promise<NodeSnapshot[]> {
  const { connection, signal } = operation;
  const [all, ...snapshots] = await Promise.all([
    orWhyNot(list<Node>(connection, { resource: NODES }, { signal })),
    ...names.map(async (name) => {
      const node = await get<Node>(connection, nodeTarget(name), { signal });
      const selected = await listNodePods(operation, name, podSelector);
      return { node, ...selected, facts: await readFacts(operation, selected.pods) };
    }),
  ]);
  const elsewhere = all instanceof ClusterError ? undefined : all.items.filter((n) => !names.includes(n.metadata.name));
  const tied = await readTiedRuns(operation, snapshots, elsewhere);
  return snapshots.map((snapshot) => ({ ...snapshot, elsewhere, tied, now: Date.now() }));
}

export async function listNodePods(
  { connection, signal }: Operation,
  node: string,
  podSelector?: string,
): Promise<SelectedPods> {
  const { items: all } = await list<Pod>(connection, podsOn(node), { signal });
  if (!podSelector) return { pods: all, unselected: [] };
  // Second, so that a pod that arrives in between is never taken for one that the selector leaves out.
  const { items: pods } = await list<Pod>(connection, podsOn(node, podSelector), { signal }).catch((error) => {
    if (!hasStatus(error, 400)) throw error;
    throw new Error(`"podSelector" is not a label selector: ${error.body?.message ?? podSelector}`, { cause: error });
  });
  const selected = new Set(pods.map(({ metadata }) => metadata.uid));
  return { pods, unselected: all.filter(({ metadata }) => !selected.has(metadata.uid)), narrowed: true };
}

export async function readFacts(operation: Operation, pods: Pod[]): Promise<PodFacts> {
  const live = pods.filter((pod) => !hasEnded(pod));
  const [daemonSets, runs, budgets, denied] = await Promise.all([
    readDaemonSets(operation, live),
    readRuns(operation, live).then((runs) => withOtherTasks(operation, runs)),
    readBudgets(operation, live),
    readDenied(operation, pods),
  ]);
  return { daemonSets, runs, budgets, denied };
}

/** Whether a stop skips cleanup can depend on the results of tasks that have no pod here. */
async function withOtherTasks({ connection, signal }: Operation, runs: PodFacts['runs']): Promise<PodFacts['runs']> {
  const owing = new Set([...runs.values()].flatMap(({ run }) => (run?.state.cleanup?.length ? run : [])));
  const reads = [...owing].map(async (run) => {
    const { children } = await withChildren(connection, run.object, signal);
    const all = new Map([...run.children, ...children].map((child) => [child.metadata.uid, child]));
    return [run, new Run(run.object, [...all.values()], run)] as const;
  });
  const whole = new Map<Run | undefined, Run>(await Promise.all(reads));
  return new Map([...runs].map(([uid, known]) => [uid, { ...known, run: whole.get(known.run) ?? known.run }]));
}

const namespacesOf = (pods: readonly Pod[]): string[] => [...new Set(pods.map(({ metadata }) => metadata.namespace))];

async function readDaemonSets({ connection, signal }: Operation, pods: Pod[]): Promise<PodFacts['daemonSets']> {
  const owners = pods.flatMap((pod) => {
    const name = daemonSetOf(pod)?.name;
    return name ? { resource: DAEMON_SETS, namespace: pod.metadata.namespace, name } : [];
  });
  const reads = [...groupBy(owners, fullName)].map(async ([key, [target]]) => {
    const exists = await orWhyNot(find(connection, target!, { signal }).then(Boolean));
    return [key, exists instanceof ClusterError ? exists.message : exists] as const;
  });
  return new Map(await Promise.all(reads));
}

/** `known` spares listing the pods of each budget again. */
export async function readBudgets(
  { connection, signal }: Operation,
  pods: readonly Pod[],
  known?: BudgetFacts['members'],
): Promise<PodFacts['budgets']> {
  const reads = await Promise.all(
    namespacesOf(pods).map(async (namespace) => ({
      namespace,
      found: await orWhyNot(
        list<DisruptionBudget>(connection, { resource: DISRUPTION_BUDGETS, namespace }, { signal }),
      ),
    })),
  );
  const budgets = reads.flatMap(({ found }) => (found instanceof ClusterError ? [] : found.items));
  const unreadable = reads.flatMap(({ namespace, found }) => (found instanceof ClusterError ? namespace : []));

  const short = new Set(pods.flatMap((pod) => budgetsOf(pod, budgets)).filter(lacksHealthyPods));
  const members = [...short].map(async ({ metadata: { uid, namespace }, spec }) => {
    const selection = { resource: PODS, namespace, labelSelector: selectorText(spec.selector) };
    return [uid, known?.get(uid) ?? (await list<Pod>(connection, selection, { signal })).items] as const;
  });
  return { budgets, unreadable, members: new Map(await Promise.all(members)) };
}

async function readDenied({ connection, signal }: Operation, pods: Pod[]): Promise<Set<string>> {
  const right = { verb: 'create', resource: 'pods', subresource: 'eviction' };
  const allows = async (namespace?: string): Promise<boolean> =>
    (await isAllowed(connection, { ...right, namespace }, { signal })) ?? true;
  if (!pods.length || (await allows())) return new Set();
  const namespaces = namespacesOf(pods);
  const allowed = await Promise.all(namespaces.map(allows));
  return new Set(namespaces.filter((_, index) => !allowed[index]));
}

export const readRuns = ({ connection, signal }: Operation, pods: Pod[]): Promise<Map<string, PodRun>> =>
  readRunsOfPods(pods, (ref) => getRun(connection, ref, signal));
