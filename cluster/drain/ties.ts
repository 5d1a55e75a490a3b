// What ties a run to the nodes of a drain: why pods that it has yet to start could not do their work elsewhere.
import { containersOf, hasEnded, type Pod } from '../../core/base';
import { anchoredRun, engineOf, executorOf, roleOf, type Placement, type PodPlacement } from '../../core/engines';
import { allTasks, isActive, retriesOf, type RunRef, type Task } from '../../core/run';
import { fullName } from '../kube';
import type { Run } from '../runs';
import { isTerminating, type Claim, type Node, type PersistentVolume } from './objects';
import { selects, selectsNode } from './selector';
import { asksFor, isManaged, takes } from './taints';

export type TieKind =
  | 'assistant'
  /** A claim whose volume no other node can mount. */
  | 'volume'
  /** A claim that any node can mount, and would find empty. */
  | 'claim-data'
  | 'host-path'
  | 'unknown-claim'
  | 'read-write-once'
  | 'node-name'
  | 'selector'
  | 'pod-affinity'
  | 'no-room';

export interface Tie {
  kind: TieKind;
  node: string;
  /** Of the pod, claim or path. */
  name?: string;
}

/** The nodes of one drain, and what is around them. */
export interface Surroundings {
  nodes: Node[];
  /** Undefined if they may not be listed. */
  elsewhere?: Node[];
  /** All that are on `nodes`. */
  pods: Pod[];
  /** Claims by namespace, and volumes by name. Null where they may not be listed. */
  claims: Map<string, Claim[] | null>;
  volumes: Map<string, PersistentVolume> | null;
}

/** A run that has not finished, as far as it could be read. */
export interface Candidate {
  ref: RunRef;
  run?: Run;
  /** Its pods on the nodes, finished ones and assistants too. */
  pods: Pod[];
}

type Volume = NonNullable<PodPlacement['volumes']>[number];

const isLive = (pod: Pod): boolean => !hasEnded(pod) && !isTerminating(pod);
const claimsIn = (volumes: Volume[] = []): string[] =>
  volumes.flatMap((one) => one.persistentVolumeClaim?.claimName ?? []);

/** `roughly` saves the cost of asking which tasks are over, and so may give more ties. */
export function tiesOf(candidate: Candidate, around: Surroundings, roughly = false): Tie[] {
  const { run, pods } = candidate;
  const all = run ? engineOf(run.object.kind).pods.placementsOf(run.object) : [{ spec: {}, partial: true }];
  // A default of the cluster's may add tolerations, which only the pods show.
  const shown = pods.flatMap(({ spec }) => spec.tolerations ?? []);
  const later = all
    .filter((placement) => !run || roughly || !isSpent(run, placement))
    .map((one) => ({ ...one, spec: { ...one.spec, tolerations: [...(one.spec.tolerations ?? []), ...shown] } }));

  const ties = around.nodes.flatMap((node) => {
    const { name } = node.metadata;
    const here = pods.filter(({ spec }) => spec.nodeName === name);
    const elsewhere = around.elsewhere ?? [twinOf(node)];
    const site = { ...around, node, elsewhere, here, all };
    const assistants = here.filter((pod) => anchoredRun(pod) && isLive(pod));
    const found: Omit<Tie, 'node'>[] = [
      ...assistants.map(({ metadata }) => ({ kind: 'assistant', name: metadata.name }) as const),
      ...later.flatMap((placement) => volumeTies(candidate.ref, placement, site)),
      ...later.flatMap(({ spec }) => schedulingTie(candidate.ref, spec, site) ?? []),
    ];
    return found.map((tie) => ({ ...tie, node: name }));
  });
  return [...new Map(ties.map((tie) => [JSON.stringify([tie.kind, tie.node, tie.name]), tie])).values()];
}

/** Whether it will start no more pods. */
function isSpent(run: Run, { template }: Placement): boolean {
  const isLast = (task: Task): boolean => {
    const retries = retriesOf(run, task);
    return task.attempts.at(-1)?.phase === 'running' && typeof retries === 'number' && task.attempts.length > retries;
  };
  const tasks = template ? allTasks(run.state.tasks).filter(({ work }) => work.template === template) : [];
  return tasks.length > 0 && tasks.every((task) => (isActive(task) ? isLast(task) : task.phase !== 'unknown'));
}

/** Stands in for nodes that may not be listed: like this one in all but its name. */
function twinOf({ metadata }: Node): Node {
  const labels = Object.entries(metadata.labels ?? {}).filter(
    ([key, value]) => key !== 'kubernetes.io/hostname' && value !== metadata.name,
  );
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  return { metadata: { ...metadata, name: '', labels: Object.fromEntries(labels) }, spec: {}, status };
}

interface Site extends Surroundings {
  node: Node;
  elsewhere: Node[];
  /** The run's pods on `node`, and all of the run's placements. */
  here: Pod[];
  all: Placement[];
}

function schedulingTie({ namespace }: RunRef, spec: PodPlacement, site: Site): Omit<Tie, 'node'> | undefined {
  const { node, elsewhere, here, all, pods } = site;
  if (spec.nodeName) return spec.nodeName === node.metadata.name ? { kind: 'node-name' } : undefined;
  if (!asksFor(spec, node)) return undefined;
  const hasRoom = (wanted: PodPlacement): boolean => elsewhere.some((other) => takes(other, { spec: wanted }));
  const isConfined = (wanted: PodPlacement): boolean =>
    asksFor(wanted, node) && !hasRoom({ ...wanted, tolerations: spec.tolerations });
  // Where the run does not account for what its pods ask for, a default does, and that holds for the later ones too.
  const inherited = all.some((one) => isConfined(one.spec)) ? [] : here.map((pod) => pod.spec);
  if ([spec, ...inherited].some(isConfined)) {
    if (hasRoom({ tolerations: spec.tolerations })) return { kind: 'selector' };
    const uncordoned = { ...node, spec: { taints: node.spec.taints?.filter((taint) => !isManaged(taint)) } };
    return takes(uncordoned, { spec }) ? { kind: 'no-room' } : undefined;
  }

  for (const term of spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []) {
    const zoneOf = ({ metadata }: Node): string | undefined => metadata.labels?.[term.topologyKey];
    const peer = pods.find(
      (pod) =>
        pod.spec.nodeName === node.metadata.name &&
        isLive(pod) &&
        (term.namespaces ?? [namespace]).includes(pod.metadata.namespace) &&
        selects(term.labelSelector, pod.metadata.labels),
    );
    if (peer && !elsewhere.some((other) => zoneOf(other) === zoneOf(node) && takes(other, { spec })))
      return { kind: 'pod-affinity', name: fullName(peer.metadata) };
  }
  return undefined;
}

/** An executor mounts a step's volumes again, and never as read-only. */
function workOf(pod: Pod): PodPlacement {
  const executor = executorOf(pod);
  const own = containersOf(pod).filter((container) => roleOf(pod, container, executor) !== 'executor');
  return { volumes: pod.spec.volumes, containers: own.map(({ spec }) => spec) };
}

const writtenBy = ({ volumes = [], containers = [] }: PodPlacement): Volume[] =>
  volumes.filter(({ name }) =>
    containers.some(({ volumeMounts }) => volumeMounts?.some((mount) => mount.name === name && !mount.readOnly)),
  );

/** Sockets and devices hold nothing that a run could have left there. */
const pathsIn = (volumes: Volume[] = []): string[] =>
  volumes.flatMap(({ hostPath }) =>
    hostPath && !/Socket|Device/.test(hostPath.type ?? '') && !/^\/(dev|proc|sys)(\/|$)|\.sock$/.test(hostPath.path)
      ? hostPath.path
      : [],
  );

function volumeTies({ namespace, uid }: RunRef, { spec, partial }: Placement, site: Site): Omit<Tie, 'node'>[] {
  const { node, elsewhere, here, all, volumes } = site;
  const past = [
    ...here.map(workOf),
    ...all.flatMap((one) => (one.ranOn?.includes(node.metadata.name) ? one.spec : [])),
  ];
  const [mounted, written] = [past.flatMap((one) => one.volumes ?? []), past.flatMap(writtenBy)];
  const wanted = [...(spec.volumes ?? []), ...(partial ? mounted : [])];
  const claims = site.claims.get(namespace);
  const made = partial ? claims?.filter(({ metadata }) => metadata.ownerReferences?.some((by) => by.uid === uid)) : [];

  const tieOf = (name: string): TieKind | undefined => {
    const claim = claims?.find(({ metadata }) => metadata.name === name);
    const { volumeName, accessModes = [] } = claim?.spec ?? {};
    if (!claims || (volumeName && !volumes)) return claimsIn(mounted).includes(name) ? 'unknown-claim' : undefined;
    const volume = volumes?.get(volumeName ?? '')?.spec;
    const chosen = claim?.metadata.annotations?.['volume.kubernetes.io/selected-node'];
    if (!volume) return chosen === node.metadata.name ? 'volume' : undefined;

    const reaches = (other: Node): boolean => selectsNode(volume.nodeAffinity?.required, other);
    if (volume.nodeAffinity && reaches(node) && !elsewhere.some((other) => reaches(other) && takes(other, { spec })))
      return 'volume';
    if (volume.hostPath ?? volume.local) return claimsIn(written).includes(name) ? 'claim-data' : undefined;
    const isHeld = here.some((pod) => isLive(pod) && claimsIn(pod.spec.volumes).includes(name));
    return isHeld && accessModes.every((mode) => mode === 'ReadWriteOnce') ? 'read-write-once' : undefined;
  };
  return [
    ...[...claimsIn(wanted), ...(made ?? []).map(({ metadata }) => metadata.name)].flatMap((name) => {
      const kind = tieOf(name);
      return kind ? { kind, name } : [];
    }),
    ...pathsIn(written)
      .filter((path) =>
        pathsIn(wanted).some((other) => `${other}/`.startsWith(`${path}/`) || path.startsWith(`${other}/`)),
      )
      .map((name) => ({ kind: 'host-path', name }) as const),
  ];
}
