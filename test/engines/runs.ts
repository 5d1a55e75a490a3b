// Starts a few objects in a namespace of their own, and waits for what becomes of them.
import { randomBytes } from 'node:crypto';
import { expect, vi } from 'vitest';
import { createNamespace, deleteNamespace, kubectl } from './cluster';

const [stem, namespaces] = [`headroom-${randomBytes(3).toString('hex')}`, [] as string[]];

export const deleteNamespaces = () => Promise.all(namespaces.splice(0).map(deleteNamespace));

export async function newNamespace(): Promise<string> {
  const namespace = `${stem}-${randomBytes(2).toString('hex')}`;
  namespaces.push(namespace);
  await createNamespace(namespace);
  return namespace;
}

export async function start(documents: object[], given?: string): Promise<string> {
  const namespace = given ?? (await newNamespace());
  for (const document of documents) await kubectl(['create', '-n', namespace, '-f', '-'], document);
  return namespace;
}

/** The objects of a kind, oldest first, once they pass the test. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export const until = (namespace: string, kind: string, isSo: (items: any[]) => unknown) =>
  vi.waitFor(
    async () => {
      const { items } = JSON.parse(await kubectl(['get', kind, '-n', namespace, '-o', 'json']));
      items.sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp));
      expect(items.length && isSo(items), JSON.stringify(items.map(({ status }) => status))).toBeTruthy();
      return items;
    },
    { timeout: 280_000, interval: 3000 },
  );

export const hasEnded = ({ status }): boolean => Boolean(status?.finishedAt ?? status?.completionTime);

export const ended = async (namespace: string, kind = 'workflows') =>
  (await until(namespace, kind, ([first]) => hasEnded(first)))[0];

export const podsOf = ({ status }) =>
  Object.values<{ type: string; phase: string; templateName: string }>(status.nodes).filter(
    ({ type }) => type === 'Pod',
  );

export const step = (script: string) => ({
  name: 'work',
  image: 'localhost/busybox:test',
  imagePullPolicy: 'IfNotPresent',
  script,
});
