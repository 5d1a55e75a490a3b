// Where the evidence about a run comes from: a cluster, or what someone saved from one.
import { isObject, nameOf, type Json, type KubeEvent, type Pod } from '../../core/base';
import { parentOf, RUN_KINDS, runKindOf, worksFor } from '../../core/engines';
import { podOfEvent, refOf, type RunObject } from '../../core/run';
import { ClusterError, core, list, orWhyNot, PODS, type Connection } from '../kube';
import { withChildren } from '../runs';

/** `note` is told why something could not be read. */
export interface EvidenceSource {
  isSaved: boolean;
  now: number;
  children(run: RunObject, note: (why: string) => void): Promise<RunObject[]>;
  pods(run: RunObject, note: (why: string) => void): Promise<Pod[] | undefined>;
  events(namespace: string, pod: string, note: (why: string) => void): Promise<KubeEvent[]>;
  lastLines(pod: Pod, container: string, note: (why: string) => void): Promise<string | undefined>;
}

const NO_PODS = 'The file holds no pods or events, which can tell a wait or an eviction from slow or failed work.';
/** More than are shown, because some may be the executor's. */
const LOG_LINES = 16;
const LOG_BYTES = 2 ** 16;

export function clusterSource(connection: Connection, signal?: AbortSignal): EvidenceSource {
  async function noting<T>(read: Promise<T>, note: (why: string) => void): Promise<T | undefined> {
    const answer = await orWhyNot(read);
    return answer instanceof ClusterError ? void note(answer.message) : answer;
  }
  return {
    isSaved: false,
    now: Date.now(),
    children: async (run, note) =>
      (await withChildren(connection, run, signal, ({ message }) => note(message))).children,
    async pods(run, note) {
      const ref = refOf(run);
      const selection = {
        resource: PODS,
        namespace: ref.namespace,
        labelSelector: `${runKindOf(ref.kind).podLabel}=${ref.name}`,
      };
      return (await noting(list<Pod>(connection, selection, { signal }), note))?.items.filter((pod) =>
        worksFor(pod, ref),
      );
    },
    async events(namespace, pod, note) {
      const selection = { resource: core('events'), namespace, fieldSelector: `involvedObject.name=${pod}` };
      return (await noting(list<KubeEvent>(connection, selection, { signal }), note))?.items ?? [];
    },
    lastLines({ metadata: { namespace, name } }, container, note) {
      const query = { container, tailLines: LOG_LINES, limitBytes: LOG_BYTES };
      return noting(connection.text({ resource: PODS, namespace, name, subresource: 'log' }, { signal, query }), note);
    },
  };
}

/** `objects` are whatever the file held. Its `now` is the latest time in them, when they were about to be saved. */
export function savedSource(objects: Json[]): EvidenceSource & { runs: RunObject[] } {
  const named = latestOfEach(
    objects.filter((object) => isObject(object) && nameOf(object)).map(withoutNulls) as unknown as RunObject[],
  );
  const ofKind = <T>(kind: string): T[] => named.filter((object) => object.kind === kind) as T[];
  const runs = named.filter(({ kind }) => RUN_KINDS.includes(kind));
  const [pods, events] = [ofKind<Pod>('Pod').filter(({ spec }) => spec?.containers), ofKind<KubeEvent>('Event')];
  const isIn = (namespace: string | undefined) => (object: RunObject | Pod | KubeEvent) =>
    object.metadata.namespace === namespace;
  return {
    runs,
    isSaved: true,
    now: latestTimeIn(named),
    children: (run) => Promise.resolve(runs.filter((child) => isChildOf(run, child))),
    pods(run, note) {
      const own = pods.filter(isIn(run.metadata.namespace)).filter((pod) => worksFor(pod, refOf(run)));
      return Promise.resolve(pods.length || events.length ? own : void note(NO_PODS));
    },
    events: (namespace, pod) =>
      Promise.resolve(events.filter(isIn(namespace)).filter((event) => podOfEvent(event) === pod)),
    lastLines: () => Promise.resolve(undefined),
  };
}

/** To Kubernetes a null is an absent field. jq and the Python client write them. */
function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutNulls(item)]));
}

/** Files that were saved one after another may each hold the same object. */
function latestOfEach(objects: RunObject[]): RunObject[] {
  const latest = new Map<string, RunObject>();
  const versionOf = (object?: RunObject): number => Number(object?.metadata.resourceVersion) || 0;
  for (const object of objects) {
    const { namespace, name, uid } = object.metadata;
    const key = [object.kind, namespace, name, uid].join('/');
    if (versionOf(object) >= versionOf(latest.get(key))) latest.set(key, object);
  }
  return [...latest.values()];
}

/** By name too, because a person may have cut the uids out. */
function isChildOf({ kind, metadata: { name, namespace = '', uid } }: RunObject, child: RunObject): boolean {
  const parent = parentOf(child);
  return parent?.kind === kind && parent.name === name && parent.namespace === namespace && (parent.uid ?? uid) === uid;
}

/** Not `deletionTimestamp`, which lies ahead, nor a time that is part of a definition. */
const PAST = /^(creationTimestamp|last\w*Time(stamp)?|(start|completion)Time|(start|finish)edAt)$/;

function latestTimeIn(value: unknown, key = ''): number {
  if (typeof value === 'string') return (PAST.test(key) && Date.parse(value)) || 0;
  if (typeof value !== 'object' || !value || key === 'spec') return 0;
  return Object.entries(value).reduce((latest, [inner, item]) => Math.max(latest, latestTimeIn(item, inner)), 0);
}
