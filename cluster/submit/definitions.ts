// Finds out which of the workspace's definitions the cluster already has. It changes nothing there.
import { isDeepStrictEqual } from 'node:util';
import { nameOf, objectOf, textOf, type JsonObject, type KubeObject } from '../../core/base';
import {
  appliedMarks,
  definitionAt,
  definitionsFrom,
  engineOf,
  isSameSpec,
  markStored,
  mergeMarks,
  referencesIn,
  resolveTo,
  type Difference,
} from '../../core/engines';
import {
  ClusterError,
  core,
  create,
  find,
  ignoring,
  orWhyNot,
  resourceOf,
  type Connection,
  type Target,
} from '../kube';

export interface Destination {
  connection: Connection;
  namespace: string;
  signal?: AbortSignal;
}

function collectionOf({ kind, apiVersion }: JsonObject, namespace: string): Target {
  const isClusterWide = engineOf(kind).clusterKinds.includes(kind as string);
  return { resource: resourceOf(kind as string, apiVersion), namespace: isClusterWide ? undefined : namespace };
}

/** The cluster's copy of a definition. Someone who may only create runs gets undefined, and is not held up. */
export async function lookUp(
  { connection, namespace, signal }: Destination,
  like: JsonObject,
  name?: string,
): Promise<JsonObject | undefined> {
  if (!name) return undefined;
  const target = { ...collectionOf(like, namespace), name };
  return find<KubeObject & JsonObject>(connection, target, { signal }).catch(ignoring('forbidden', 'not-installed'));
}

const namespaceIn = ({ metadata }: JsonObject): string | undefined => textOf(objectOf(metadata).namespace);

/**
 * Unlinks the references of `run` that would not find the workspace's definition even if it were applied, and marks the
 * definitions that need no embedding. `written` is the namespace in the file that is being run.
 */
export async function compareDefinitions(at: Destination, run: JsonObject, written?: string): Promise<Difference[]> {
  const { submit, clusterKinds } = engineOf(run.kind);
  const differences: Difference[] = [];
  const namespaces = new Map<JsonObject, Set<string>>();
  const holders = new Set([run]);
  for (const holder of holders) {
    for (const reference of referencesIn(holder)) {
      const definition = definitionAt(reference)!;
      const [read, home] = [submit.namespaceOf(reference, at.namespace), namespaceIn(definition) ?? at.namespace];
      // A file that is sent to another namespace than its own takes its neighbours along.
      const isMoved = read === at.namespace && home === written;
      if (read !== home && !isMoved && !clusterKinds.includes(definition.kind as string)) {
        if (read !== at.namespace || (await lookUp(at, definition, nameOf(definition)))) {
          resolveTo(reference, undefined);
          continue;
        }
        differences.push({ cause: 'other-namespace', definition, detail: home });
      }
      namespaces.set(definition, (namespaces.get(definition) ?? new Set()).add(read ?? home));
      holders.add(definition);
    }
  }

  const changed = new Set<JsonObject>();
  const comparisons = [...namespaces].flatMap(([definition, all]) =>
    [...all].map(async (namespace) => {
      const { isSame, refusal } = await compare({ ...at, namespace }, definition);
      if (!isSame) changed.add(definition);
      return refusal ? [{ cause: 'refused' as const, definition, detail: refusal }] : [];
    }),
  );
  differences.push(...(await Promise.all(comparisons)).flat());
  for (const definition of namespaces.keys())
    if (![definition, ...definitionsFrom(definition)].some((one) => changed.has(one))) markStored(definition);
  return differences;
}

/** Also gives `local` the labels and annotations that its copy would keep. */
async function compare(at: Destination, local: JsonObject): Promise<{ isSame: boolean; refusal?: string }> {
  const { api, submit } = engineOf(local.kind);
  const stored = await lookUp(at, local, nameOf(local));
  const marks = stored && submit.passesMetadata ? appliedMarks(local, stored) : undefined;
  if (marks) local.metadata = mergeMarks(marks, local.metadata);
  const isSame = (applied: JsonObject): boolean =>
    !!stored &&
    isSameSpec(applied, stored, submit.defaults) &&
    (!marks || isDeepStrictEqual(marks, mergeMarks(stored.metadata, undefined)));
  if (isSame(local)) return { isSame: true };

  // Only the server knows all of its defaults, and whether it would take the file at all.
  const body = { ...local, metadata: { generateName: 'headroom-' }, status: undefined };
  const options = { signal: at.signal, query: { dryRun: 'All', fieldValidation: 'Strict' } };
  const tried = await orWhyNot(create<JsonObject>(at.connection, collectionOf(local, at.namespace), body, options));
  if (!(tried instanceof ClusterError)) return { isSame: isSame(tried) };
  // Another's refusal, such as that of a policy on who may apply, says nothing about the file.
  const [, webhook, refusal] =
    /^admission webhook "(.+?)" denied the request: (.*)/s.exec(tried.body?.message ?? '') ?? [];
  return { isSame: false, refusal: webhook?.endsWith(`.${api.group}`) ? refusal : undefined };
}

/** The controller's setting that forbids what `run` embeds, if the user may read it. */
export async function restrictionOn(
  { connection, namespace: own, signal }: Destination,
  run: JsonObject,
): Promise<string | undefined> {
  const { configMap: name, namespaces, forbids } = engineOf(run.kind).submit.restriction;
  for (const namespace of new Set([...namespaces, own])) {
    const target = { resource: core('configmaps'), namespace, name };
    const found = await find<KubeObject & { data?: Record<string, string> }>(connection, target, { signal }).catch(
      ignoring('forbidden'),
    );
    if (found) return forbids(found.data ?? {}, run);
  }
  return undefined;
}
