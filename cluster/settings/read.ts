// Reads from a cluster what linting otherwise has to assume.
import { compact, formatVersion, parseVersion, withoutEmpty } from '../../core/base';
import type { JsonObject, KubeObject, Pod } from '../../core/base';
import { core, find, ignoring, list, PODS, type Connection, type Resource, type Selection } from '../kube';
import { workflowDefaultsIn } from './workflow-defaults';

/** The keys are those of `.headroom.yaml`. */
export interface EngineSettings {
  tektonVersion?: string;
  argoVersion?: string;
  defaultTimeout?: string;
  defaultWorkspace?: boolean;
  workflowDefaults?: JsonObject;
}

export interface EngineReport {
  settings: EngineSettings;
  /** Why each missing value is missing. */
  notes: string[];
}

type ConfigMap = KubeObject & { data?: Record<string, string> };
type Workload = KubeObject & { spec?: Partial<Pod['spec']> & { template?: Pick<Pod, 'spec'> } };

const DEPLOYMENTS: Resource = { group: 'apps', version: 'v1', plural: 'deployments' };
const TEKTON_HOMES = ['tekton-pipelines', 'openshift-pipelines'];
/** What Tekton uses when `config-defaults` does not say. */
const BUILT_IN_MINUTES = '60';

export async function readEngines(
  connection: Connection,
  namespace: string,
  signal?: AbortSignal,
): Promise<EngineReport> {
  const [tekton, argo] = await Promise.all([
    readTekton(connection, namespace, signal),
    readArgo(connection, namespace, signal),
  ]);
  return { settings: { ...tekton.settings, ...argo.settings }, notes: [...tekton.notes, ...argo.notes] };
}

function releaseOf(text = ''): string | undefined {
  const version = parseVersion(/^v?\d+\.\d+/.exec(text)?.[0] ?? '');
  return version && formatVersion(version);
}

/** Most people may read only some of the places tried here. */
const forbidden = ignoring('forbidden');

const readMap = (
  connection: Connection,
  namespace: string,
  name: string,
  signal?: AbortSignal,
): Promise<ConfigMap | undefined> =>
  find<ConfigMap>(connection, { resource: core('configmaps'), namespace, name }, { signal }).catch(forbidden);

async function readTekton(connection: Connection, own: string, signal?: AbortSignal): Promise<EngineReport> {
  const homes = [...new Set([...TEKTON_HOMES, own])];
  for (const namespace of homes) {
    const read = (name: string): Promise<ConfigMap | undefined> => readMap(connection, namespace, name, signal);
    const info = await read('pipelines-info');
    if (!info) continue;

    const tektonVersion = releaseOf(info.data?.version);
    const defaults = await read('config-defaults');
    const minutes = defaults && (defaults.data?.['default-timeout-minutes'] ?? BUILT_IN_MINUTES).trim();
    const defaultTimeout = /^\d+$/.test(minutes ?? '') ? (Number(minutes) ? `${Number(minutes)}m` : '0') : undefined;
    const cause = defaults ? 'does not give a number of minutes' : 'is missing, or you may not get it';
    const notes = compact(
      !tektonVersion && `No Tekton version: the ConfigMap ${namespace}/pipelines-info does not name a release.`,
      !defaultTimeout && `No default timeout: the ConfigMap ${namespace}/config-defaults ${cause}.`,
    );
    const workspace = defaults && { defaultWorkspace: Boolean(defaults.data?.['default-task-run-workspace-binding']) };
    return { settings: { ...withoutEmpty({ tektonVersion, defaultTimeout }), ...workspace }, notes };
  }
  return {
    settings: {},
    notes: [`No Tekton version: no ConfigMap pipelines-info can be read in ${homes.join(', ')}.`],
  };
}

async function readArgo(connection: Connection, own: string, signal?: AbortSignal): Promise<EngineReport> {
  const { argoVersion, map } = await findArgo(connection, own, signal);
  const noVersion = 'No Argo Workflows version: no controller or workflow pod that you may read has a versioned image.';
  if (!argoVersion && !map) return { settings: {}, notes: [noVersion] };

  const found = map && (await readMap(connection, map.namespace, map.name, signal));
  const workflowDefaults = found && workflowDefaultsIn(found.data);
  const cause = !map
    ? "you may not read the controller's Deployment, which names their ConfigMap"
    : `the ConfigMap ${map.namespace}/${map.name} ${found ? 'does not give them as a mapping' : 'is missing, or you may not get it'}`;
  return {
    settings: { ...(argoVersion && { argoVersion }), ...(workflowDefaults && { workflowDefaults }) },
    notes: compact(!argoVersion && noVersion, !workflowDefaults && `No workflowDefaults: ${cause}.`),
  };
}

interface ArgoFound {
  argoVersion?: string;
  /** Where the controller's configuration is. */
  map?: { namespace: string; name: string };
}

function configMapOf({ command = [], args = [] }: { command?: string[]; args?: string[] }): string {
  return /--configmap[= ](\S+)/.exec([...command, ...args].join(' '))?.[1] ?? 'workflow-controller-configmap';
}

async function findArgo(connection: Connection, own: string, signal?: AbortSignal): Promise<ArgoFound> {
  const places: Selection[] = [
    ...[...new Set([own, 'argo', 'argo-workflows'])].map((namespace) => ({ resource: DEPLOYMENTS, namespace })),
    { resource: DEPLOYMENTS, labelSelector: 'app.kubernetes.io/component=workflow-controller' },
    { resource: DEPLOYMENTS, fieldSelector: 'metadata.name=workflow-controller' },
    // The executor beside each step has the controller's version.
    { resource: PODS, namespace: own, labelSelector: 'workflows.argoproj.io/workflow' },
  ];
  let map: ArgoFound['map'];
  for (const place of places) {
    const { items = [] } = (await list<Workload>(connection, place, { signal }).catch(forbidden)) ?? {};
    items.sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
    for (const { metadata, spec } of items)
      for (const container of (spec?.template?.spec ?? spec)?.containers ?? []) {
        const { image = '' } = container;
        const argoVersion = releaseOf(/(?:workflow-controller|argoexec)[\w-]*:([^@/]+)(@|$)/.exec(image)?.[1]);
        // One whose image has no version still names its ConfigMap.
        if (spec?.template && image.includes('workflow-controller') && (argoVersion || !map))
          map = { namespace: metadata.namespace ?? own, name: configMapOf(container) };
        if (argoVersion) return { argoVersion, map };
      }
  }
  return { map };
}
