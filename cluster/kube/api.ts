import type { KubeObject } from '../../core/base';
import type { CallOptions, Connection } from './connection';
import { ClusterError, hasStatus, ignoring, orWhyNot } from './errors';
import type { Target } from './target';

export interface Selection extends Target {
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

interface Page<T> {
  apiVersion: string;
  kind: string;
  metadata: { resourceVersion: string; continue?: string };
  items: T[] | null;
}

const PAGE_SIZE = 500;

/** Drops `managedFields`, which is a third of an object and which nothing here reads. */
export function slim<T extends KubeObject>(object: T): T {
  delete object.metadata.managedFields;
  return object;
}

export const get = async <T extends KubeObject>(
  connection: Connection,
  target: Target,
  options?: CallOptions,
): Promise<T> => slim(await connection.json<T>(target, options));

/** Like `get`, but undefined when there is no such object. */
export const find = <T extends KubeObject>(...args: Parameters<typeof get>): Promise<T | undefined> =>
  get<T>(...args).catch(ignoring('not-found'));

/** Every page. The time limit is for each one. `keep` gives the part of an item to hold on to. */
export async function list<T extends KubeObject>(
  connection: Connection,
  selection: Selection,
  {
    onPage,
    keep = slim,
    ...options
  }: CallOptions & { onPage?: (itemsSoFar: number) => void; keep?: (item: T) => T } = {},
): Promise<Listing<T>> {
  const { labelSelector, fieldSelector } = selection;
  const pages = async (limit?: number): Promise<Listing<T>> => {
    const items: T[] = [];
    for (let next: string | undefined; ;) {
      const query = { labelSelector, fieldSelector, limit, continue: next, ...options.query };
      const page: Page<T> = await connection.json(selection, { ...options, query });
      // Items of built-in kinds come without these two.
      const type = { apiVersion: page.apiVersion, kind: page.kind.replace(/List$/, '') };
      for (const item of page.items ?? []) items.push(keep({ ...type, ...item }));
      onPage?.(items.length);
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  };
  try {
    return await pages(PAGE_SIZE);
  } catch (error) {
    // The snapshot expired between two pages. One request for everything cannot meet that again.
    if (hasStatus(error, 410)) return pages();
    throw error;
  }
}

export const create = <T>(connection: Connection, target: Target, body: unknown, options?: CallOptions): Promise<T> =>
  connection.json(target, { ...options, method: 'POST', body });

/** An array is sent as a JSON Patch, and an object as a merge patch. */
export function patch<T>(connection: Connection, target: Target, body: object, options?: CallOptions): Promise<T> {
  const headers = { 'content-type': `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` };
  return connection.json(target, { ...options, method: 'PATCH', body, headers });
}

/** Asks whether the user has a right, without using it. Undefined when the cluster will not say. */
export async function isAllowed(
  connection: Connection,
  right: object,
  options: CallOptions,
): Promise<boolean | undefined> {
  const resource = { group: 'authorization.k8s.io', version: 'v1', plural: 'selfsubjectaccessreviews' };
  const body = { spec: { resourceAttributes: right } };
  const review = await orWhyNot(create<{ status?: { allowed?: boolean } }>(connection, { resource }, body, options));
  return review instanceof ClusterError ? undefined : review.status?.allowed;
}
