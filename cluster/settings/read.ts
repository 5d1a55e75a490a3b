// Reads from a cluster what linting otherwise has to assume.
import { compact, formatVersion, parseVersion, withoutEmpty, type KubeObject, type Pod } from '../../core/base';
import { core, find, ignoring, list, PODS, type Connection, type Resource, type Selection } from '../kube';

/** The keys are those of `.headroom.yaml`. */
export interface EngineSettings {
  tektonVersion?: string;
  argoVersion?: string;
  defaultTimeout?: string;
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
  const [tekton, argoVersion] = await Promise.all([
    readTekton(connection, namespace, signal),
    readArgo(connection, namespace, signal),
  ]);
  const noArgo = 'No Argo Workflows version: no controller or workflow pod that you may read has a versioned image.';
  return {
    settings: { ...tekton.settings, ...(argoVersion && { argoVersion }) },
    notes: [...tekton.notes, ...(argoVersion ? [] : [noArgo])],
  };
}

function releaseOf(text = ''): string | undefined {
  const version = parseVersion(/^v?\d+\.\d+/.exec(text)?.[0] ?? '');
  return version && formatVersion(version);
}

/** Most people may read only some of the places tried here. */
const forbidden = ignoring('forbidden');

async function readTekton(connection: Connection, own: string, signal?: AbortSignal): Promise<EngineReport> {
  const homes = [...new Set([...TEKTON_HOMES, own])];
  for (const namespace of homes) {
    const read = (name: string): Promise<ConfigMap | undefined> =>
      find<ConfigMap>(connection, { resource: core('configmaps'), namespace, name }, { signal }).catch(forbidden);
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
    return { settings: withoutEmpty({ tektonVersion, defaultTimeout }), notes };
  }
  return {
    settings: {},
    notes: [`No Tekton version: no ConfigMap pipelines-info can be read in ${homes.join(', ')}.`],
  };
}

async function readArgo(connection: Connection, own: string, signal?: AbortSignal): Promise<string | undefined> {
  const places: Selection[] = [
    ...[...new Set([own, 'argo', 'argo-workflows'])].map((namespace) => ({ resource: DEPLOYMENTS, namespace })),
    { resource: DEPLOYMENTS, labelSelector: 'app.kubernetes.io/component=workflow-controller' },
    { resource: DEPLOYMENTS, fieldSelector: 'metadata.name=workflow-controller' },
    // The executor beside each step has the controller's version.
    { resource: PODS, namespace: own, labelSelector: 'workflows.argoproj.io/workflow' },
  ];
  for (const place of places) {
    const { items = [] } = (await list<Workload>(connection, place, { signal }).catch(forbidden)) ?? {};
    const [newest] = items
      .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp))
      .flatMap(({ spec }) => (spec?.template?.spec ?? spec)?.containers ?? [])
      .flatMap(
        ({ image = '' }) => releaseOf(/(?:workflow-controller|argoexec)[\w-]*:([^@/]+)(@|$)/.exec(image)?.[1]) ?? [],
      );
    if (newest) return newest;
  }
  return undefined;
}
