// Reads what a plan needs. It changes nothing, and a right that is missing leaves a gap in place of an error.
import type { Allowance, JsonObject } from '../../core/protocol';
import { create, find, get, list } from '../kube/api';
import type { Connection } from '../kube/connection';
import { ClusterError, hasStatus, isProblem } from '../kube/errors';
import { NODES, PODS, type Resource } from '../kube/resources';
import { abortable, deadline } from '../kube/time';
import { groupBy } from '../runs/group';
import type { RunRef } from '../runs/kinds';
import type { RunObject, TaskRun } from '../runs/objects';
import { getRun } from '../runs/stop';
import { budgetsOf, lacksHealthyPods, type BudgetFacts } from './budgets';
import {
  BUDGETS,
  DAEMON_SETS,
  daemonSetOf,
  isFinished,
  nodeTarget,
  podsOn,
  type Budget,
  type Node,
  type Pod,
} from './objects';
import { runOf, taskRunOf, type RunFacts } from './pipeline';
import { selectorText } from './selector';
import { fullName } from './words';

/** One operation's way to its cluster. */
export interface Reach {
  to: Connection;
  signal: AbortSignal;
  /** What a run's budgets allow. Without it, a pipeline pod's time left counts only the pod's own limits. */
  allowance?: (objects: JsonObject[]) => Promise<Allowance | null>;
}

export interface Residents {
  /** The pods that the selector matches. */
  pods: Pod[];
  unselected: Pod[];
}

export interface PodFacts {
  /** By `namespace/name`: whether it exists, or why that could not be read. */
  daemonSets: Map<string, boolean | string>;
  /** By the uid of each pipeline pod that has not finished. */
  runs: Map<string, RunFacts>;
  budgets: BudgetFacts & { unreadable: string[] };
  /** The namespaces in which the user may not evict. */
  denied: Set<string>;
}

export interface Survey extends Residents {
  node: Node;
  /** The nodes that are not being drained. Undefined if they may not be listed. */
  elsewhere?: Node[];
  facts: PodFacts;
  now: number;
}

const ACCESS_REVIEWS: Resource = { group: 'authorization.k8s.io', version: 'v1', plural: 'selfsubjectaccessreviews' };
const ALLOWANCE_LIMIT = 5000;

/** Resolves to the server's refusal, such as when an engine's webhook is down. No answer at all is still a failure. */
const orWhyNot = <T>(read: Promise<T>): Promise<T | ClusterError> =>
  read.catch((error) => {
    if (isProblem(error, 'forbidden', 'not-installed', 'not-found', 'refused')) return error;
    throw error;
  });

export async function surveyNodes(reach: Reach, names: string[], podSelector?: string): Promise<Survey[]> {
  const { to, signal } = reach;
  const [all, ...surveys] = await Promise.all([
    orWhyNot(list<Node>(to, { resource: NODES }, { signal })),
    ...names.map(async (name) => {
      const node = await get<Node>(to, nodeTarget(name), { signal });
      const residents = await readResidents(reach, name, podSelector);
      return { node, ...residents, facts: await readFacts(reach, residents.pods) };
    }),
  ]);
  const elsewhere = all instanceof ClusterError ? undefined : all.items.filter((n) => !names.includes(n.metadata.name));
  return surveys.map((survey) => ({ ...survey, elsewhere, now: Date.now() }));
}

export async function readResidents({ to, signal }: Reach, node: string, podSelector?: string): Promise<Residents> {
  const { items: all } = await list<Pod>(to, podsOn(node), { signal });
  if (!podSelector) return { pods: all, unselected: [] };
  // Second, so that a pod that arrives in between is never taken for one that the selector leaves out.
  const { items: pods } = await list<Pod>(to, podsOn(node, podSelector), { signal }).catch((error) => {
    if (!hasStatus(error, 400)) throw error;
    throw new Error(`"podSelector" is not a label selector: ${error.body?.message ?? podSelector}`, { cause: error });
  });
  const selected = new Set(pods.map(({ metadata }) => metadata.uid));
  return { pods, unselected: all.filter(({ metadata }) => !selected.has(metadata.uid)) };
}

export async function readFacts(reach: Reach, pods: Pod[]): Promise<PodFacts> {
  const live = pods.filter((pod) => !isFinished(pod));
  const [daemonSets, runs, budgets, denied] = await Promise.all([
    readDaemonSets(reach, live),
    readRuns(reach, live),
    readBudgets(reach, live),
    readDenied(reach, pods),
  ]);
  return { daemonSets, runs, budgets, denied };
}

const namespacesOf = (pods: readonly Pod[]): string[] => [...new Set(pods.map(({ metadata }) => metadata.namespace))];

async function readDaemonSets({ to, signal }: Reach, pods: Pod[]): Promise<PodFacts['daemonSets']> {
  const owners = pods.flatMap((pod) => {
    const name = daemonSetOf(pod)?.name;
    return name ? { resource: DAEMON_SETS, namespace: pod.metadata.namespace, name } : [];
  });
  const reads = [...groupBy(owners, fullName)].map(async ([key, [target]]) => {
    const exists = await orWhyNot(find(to, target!, { signal }).then(Boolean));
    return [key, exists instanceof ClusterError ? exists.message : exists] as const;
  });
  return new Map(await Promise.all(reads));
}

/** `known` spares listing the pods of each budget again. */
export async function readBudgets(
  { to, signal }: Reach,
  pods: readonly Pod[],
  known?: BudgetFacts['members'],
): Promise<PodFacts['budgets']> {
  const reads = await Promise.all(
    namespacesOf(pods).map(async (namespace) => ({
      namespace,
      found: await orWhyNot(list<Budget>(to, { resource: BUDGETS, namespace }, { signal })),
    })),
  );
  const budgets = reads.flatMap(({ found }) => (found instanceof ClusterError ? [] : found.items));
  const unreadable = reads.flatMap(({ namespace, found }) => (found instanceof ClusterError ? namespace : []));

  const short = new Set(pods.flatMap((pod) => budgetsOf(pod, budgets)).filter(lacksHealthyPods));
  const members = [...short].map(async ({ metadata: { uid, namespace }, spec }) => {
    const selection = { resource: PODS, namespace, labelSelector: selectorText(spec.selector) };
    return [uid, known?.get(uid) ?? (await list<Pod>(to, selection, { signal })).items] as const;
  });
  return { budgets, unreadable, members: new Map(await Promise.all(members)) };
}

async function readDenied({ to, signal }: Reach, pods: Pod[]): Promise<Set<string>> {
  const allows = async (namespace?: string): Promise<boolean> => {
    const spec = { resourceAttributes: { verb: 'create', resource: 'pods', subresource: 'eviction', namespace } };
    const review = create<{ status: { allowed: boolean } }>(to, { resource: ACCESS_REVIEWS }, { spec }, { signal });
    const answer = await orWhyNot(review);
    return answer instanceof ClusterError || answer.status.allowed;
  };
  if (!pods.length || (await allows())) return new Set();
  const namespaces = namespacesOf(pods);
  const allowed = await Promise.all(namespaces.map(allows));
  return new Set(namespaces.filter((_, index) => !allowed[index]));
}

/** By pod uid. Each run is read once, however many of the pods are its own. */
export async function readRuns(reach: Reach, pods: Pod[]): Promise<Map<string, RunFacts>> {
  const read = (ref: RunRef): Promise<RunObject | ClusterError> => orWhyNot(getRun(reach.to, ref, reach.signal));
  const byRun = groupBy(pods.filter(runOf), (pod) => JSON.stringify(runOf(pod)));
  const reads = [...byRun.values()].map(async (members) => {
    const run = await read(runOf(members[0]!)!);
    const shared =
      run instanceof ClusterError ? { unavailable: run } : { run, allowance: await allowanceOf(reach, run) };
    return Promise.all(
      members.map(async (pod): Promise<[string, RunFacts]> => {
        const own = taskRunOf(pod);
        const taskRun = runOf(pod)?.kind === 'TaskRun' ? run : own && (await read(own));
        const part = taskRun instanceof ClusterError ? { unavailable: taskRun } : { taskRun: taskRun as TaskRun };
        return [pod.metadata.uid, { ...part, ...shared }];
      }),
    );
  });
  return new Map((await Promise.all(reads)).flat());
}

// A drain must not depend on the language server being well.
async function allowanceOf({ allowance, signal }: Reach, run: RunObject): Promise<Allowance | null> {
  if (!allowance) return null;
  const limit = deadline(ALLOWANCE_LIMIT, signal);
  try {
    return await abortable(allowance([run as unknown as JsonObject]), limit.signal);
  } catch {
    signal.throwIfAborted();
    return null;
  } finally {
    limit.end();
  }
}
