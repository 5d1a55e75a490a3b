import { ClusterError } from './errors';

export interface Resource {
  /** Empty for the core group. */
  group: string;
  version: string;
  plural: string;
  /** What installs it, for a custom resource. */
  product?: string;
  /** The version to read and patch in where `version` is not served. */
  older?: string;
}

/** A collection, or with `name` one object. No `namespace` means a cluster-scoped resource, or all namespaces. */
export interface Target {
  resource: Resource;
  namespace?: string;
  name?: string;
  /** Such as `log`, `eviction` or `proxy/stats/summary`. */
  subresource?: string;
}

export interface Metadata {
  name: string;
  namespace?: string;
  generateName?: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
}

/** An object as JSON carries it: unlike in the client library's types, times are strings. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export const core = (plural: string): Resource => ({ group: '', version: 'v1', plural });

export const tekton = (plural: string, version = 'v1'): Resource => ({
  group: 'tekton.dev',
  version,
  plural,
  product: 'Tekton Pipelines',
  older: version === 'v1' ? 'v1beta1' : undefined,
});

export const argo = (plural: string): Resource => ({
  group: 'argoproj.io',
  version: 'v1alpha1',
  plural,
  product: 'Argo Workflows',
});

export const PODS = core('pods');
export const NODES = core('nodes');
export const PIPELINE_RUNS = tekton('pipelineruns');
export const TASK_RUNS = tekton('taskruns');
export const WORKFLOWS = argo('workflows');

export const groupPath = ({ group, version }: Resource): string =>
  group ? `/apis/${group}/${version}` : `/api/${version}`;

export function pathOf({ resource, namespace, name, subresource }: Target): string {
  const parts = [
    groupPath(resource),
    namespace === undefined ? undefined : `namespaces/${segment(namespace, 'namespace')}`,
    resource.plural,
    name === undefined ? undefined : segment(name, 'name'),
    subresource,
  ];
  return parts.filter((part) => part !== undefined).join('/');
}

// An empty or dotted segment would silently address the whole collection, or another one.
function segment(text: string, role: string): string {
  if (/^\.{0,2}$|[/%]/.test(text)) throw new ClusterError('refused', `"${text}" is not a valid ${role} in Kubernetes.`);
  return encodeURIComponent(text);
}
