/** What all of Kubernetes' objects share. */
import type { CoreV1Event, V1Condition, V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';

/** One of the client library's types as JSON carries it: times are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Wire<V1ObjectMeta> & Record<'name' | 'uid' | 'resourceVersion' | 'creationTimestamp', string>;
}

export type KubeEvent = Wire<CoreV1Event> & KubeObject;

export type Condition = Partial<Wire<V1Condition>>;

export const conditionOf = (status: { conditions?: Condition[] } | undefined, type: string): Condition | undefined =>
  Array.isArray(status?.conditions) ? status.conditions.find((condition) => condition?.type === type) : undefined;

export const controllerOf = ({ metadata }: KubeObject): V1OwnerReference | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

/** Milliseconds since the epoch. */
export const timeOf = (text?: string | null): number | undefined => (text && Date.parse(text)) || undefined;

/** When an event last happened. */
export const timeOfEvent = ({ series, lastTimestamp, eventTime, metadata }: KubeEvent): number =>
  timeOf(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp) ?? 0;
