import type { Pod } from '../../core/base';
import { engineOf } from '../../core/engines';
import type { RunRef } from '../../core/run';
import { ClusterError } from './errors';
import type { Resource, Target } from './target';

export const core = (plural: string): Resource => ({ group: '', version: 'v1', plural });

/** A kind of either engine. An object that is written for the older version is sent in that one. */
export function resourceOf(kind: string, apiVersion?: unknown): Resource {
  const { api } = engineOf(kind);
  const isOlder = apiVersion === `${api.group}/${api.older}`;
  return { ...api, ...(isOlder && { version: api.older, older: undefined }), plural: `${kind.toLowerCase()}s` };
}

export const targetOf = ({ kind, namespace, name }: RunRef): Target => ({
  resource: resourceOf(kind),
  namespace,
  name,
});

export const PODS = core('pods');
export const NODES = core('nodes');

export const podTarget = ({ metadata: { namespace, name } }: Pod): Target => ({ resource: PODS, namespace, name });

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

export const fullName = ({ namespace, name }: { namespace?: string; name: string }): string => `${namespace}/${name}`;
