// Finds the runs that are tied to the nodes of a drain. A run may be so with no pod there, so every namespace is read.
import { groupBy, hasEnded, type KubeObject, type Pod } from '../../core/base';
import { anchoredRun, engineOf, isFinished, RUN_KINDS, runOfPod } from '../../core/engines';
import { refOf, type RunObject, type RunRef } from '../../core/run';
import { ClusterError, isProblem, list, orWhyNot, resourceOf, type Selection } from '../kube';
import { getRun, Run, withChildren } from '../runs';
import { CLAIMS, VOLUMES, type Claim, type Node, type PersistentVolume, type SelectedPods } from './objects';
import type { Operation } from './operation';
import { runKey } from './pipeline';
import { tiesOf, type Candidate, type Surroundings, type Tie } from './ties';
import { pacer } from './waiting';

export interface TiedRun extends Candidate {
  ties: Tie[];
}

export interface TiedRuns {
  runs: TiedRun[];
  /** What could not be listed, so that a tie may have been missed. */
  unlisted: string[];
}

export async function readTiedRuns(
  operation: Operation,
  drained: (SelectedPods & { node: Node })[],
  elsewhere: Node[] | undefined,
): Promise<TiedRuns> {
  const { connection, signal } = operation;
  const pace = pacer(24, 1000);
  const unlisted = new Set<string>();
  const read = async <T extends KubeObject>(selection: Selection): Promise<T[] | null> => {
    const found = await orWhyNot(pace(() => list<T>(connection, selection, { signal })));
    if (!(found instanceof ClusterError)) return found.items;
    return isProblem(found, 'not-installed') ? [] : (unlisted.add(selection.resource.plural), null);
  };

  const pods = drained.flatMap((one) => [...one.pods, ...one.unselected]);
  const owned = groupBy(pods.filter(ownerOf), (pod) => runKey(ownerOf(pod)!));
  const lists = RUN_KINDS.map(async (kind): Promise<Candidate[]> => {
    const labelSelector = engineOf(kind).pods.runSelectors[kind];
    const listed = await read<RunObject>({ resource: resourceOf(kind), labelSelector });
    if (listed) return listed.flatMap((object) => candidateOf(object, owned));
    const named = [...owned.values()].filter(([pod]) => ownerOf(pod!)!.kind === kind);
    return (await Promise.all(named.map((own) => pace(() => readOwner(operation, own, owned))))).flat();
  });
  const candidates = (await Promise.all(lists)).flat();
  if (!candidates.length) return { runs: [], unlisted: [...unlisted] };

  const namespaces = [...new Set(candidates.map(({ ref }) => ref.namespace))];
  const claims = await Promise.all(namespaces.map((namespace) => read<Claim>({ resource: CLAIMS, namespace })));
  const volumes = claims.some((some) => some?.length) ? await read<PersistentVolume>({ resource: VOLUMES }) : [];
  const around: Surroundings = {
    ...{ nodes: drained.map(({ node }) => node), elsewhere, pods },
    claims: new Map(namespaces.map((namespace, index) => [namespace, claims[index]!])),
    volumes: volumes && new Map(volumes.map((volume) => [volume.metadata.name, volume])),
  };
  // With no node to go to, every run in the cluster is tied. A selector says which of them the drain is about.
  const selected = new Set(drained.flatMap((one) => one.pods));
  const isAbout = (own: Pod[]): boolean =>
    !drained.some(({ narrowed }) => narrowed) || own.some((pod) => selected.has(pod));
  const judge = (candidate: Candidate, roughly = false): Tie[] =>
    tiesOfAny(candidate, around, roughly).filter(({ kind }) => kind !== 'no-room' || isAbout(candidate.pods));

  // Only its children show which of a run's tasks are over, and they are read for no more runs than need it.
  const runs = candidates
    .filter((candidate) => judge(candidate, true).length)
    .map(async ({ ref, run: bare, pods }): Promise<TiedRun> => {
      const run = bare && (await pace(() => withChildren(connection, bare.object, signal)));
      return { ref, run, pods, ties: judge({ ref, run, pods }) };
    });
  return { runs: (await Promise.all(runs)).filter(({ ties }) => ties.length), unlisted: [...unlisted] };
}

const ownerOf = (pod: Pod): RunRef | undefined => runOfPod(pod) ?? anchoredRun(pod);

/** A run that has not been let start has no work to lose. */
function candidateOf(object: RunObject, owned: Map<string, Pod[]>): Candidate[] {
  if (isFinished(object)) return [];
  const [ref, run] = [refOf(object), new Run(object)];
  const pods = (owned.get(runKey(ref)) ?? []).filter((pod) => (ownerOf(pod)!.uid ?? ref.uid) === ref.uid);
  return run.state.held === 'pending' ? [] : [{ ref, run, pods }];
}

/** Of a run that may not be read, only a pod that is alive shows that it goes on. */
async function readOwner(
  { connection, signal }: Operation,
  pods: Pod[],
  owned: Map<string, Pod[]>,
): Promise<Candidate[]> {
  const ref = { ...ownerOf(pods[0]!)!, uid: undefined };
  const object = await orWhyNot(getRun(connection, ref, signal));
  if (!(object instanceof ClusterError)) return candidateOf(object, owned);
  return isProblem(object, 'not-found', 'not-installed') || pods.every(hasEnded) ? [] : [{ ref, pods }];
}

/** Minimal CRDs let anyone store anything. A malformed run is judged by its pods, and must not fail every drain. */
function tiesOfAny(candidate: Candidate, around: Surroundings, roughly: boolean): Tie[] {
  try {
    return tiesOf(candidate, around, roughly);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    return candidate.pods.length ? tiesOf({ ...candidate, run: undefined }, around) : [];
  }
}
