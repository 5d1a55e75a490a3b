// What becomes of each case of requests and limits, and whether its pod has the limits that we worked out.
import { randomBytes } from 'node:crypto';
import { afterAll, expect, it, vi } from 'vitest';
import { containersOf } from '../../core/base';
import { placeAll } from '../../core/budget';
import { FILE, projectOf } from '../support/project';
import { RESOURCE_CASES, type ResourceCase } from '../support/resource-cases';
import { createNamespace, deleteNamespace, kubectl } from './cluster';

const stem = `headroom-${randomBytes(3).toString('hex')}`;
const namespaces: string[] = [];
afterAll(() => Promise.all(namespaces.map(deleteNamespace)), 120_000);

const ABOUT_RESOURCES = /quantit|resource|memory|cpu|limit/i;

async function observe(namespace: string, kind: string) {
  const { items } = JSON.parse(await kubectl(['get', `${kind},pods`, '-n', namespace, '-o', 'json']));
  const [{ status = {} }, pod] = [items[0], items.find((item) => item.kind === 'Pod')];
  const verdict = kind === 'Workflow' ? status.phase : status.conditions?.[0].status;
  const said = JSON.stringify([
    status.message,
    status.conditions,
    Object.values(status.nodes ?? {}).map(({ message }: never) => message),
  ]);
  const hasFailed = ['False', 'Failed', 'Error'].includes(verdict);
  const ofPod = JSON.stringify(pod?.status ?? {});

  let outcome: ResourceCase['outcome'] | undefined;
  if (['True', 'Succeeded'].includes(verdict)) outcome = 'succeeds';
  else if (/OOMKilled|"exitCode":137/.test(ofPod)) outcome = 'killed';
  else if (pod && (hasFailed || /Insufficient cpu|ContainerError|StartError/.test(ofPod))) outcome = 'fails';
  else if (!pod && (hasFailed || said.includes('forbidden'))) outcome = 'refused';
  return { outcome, pod, said };
}

it.concurrent.each(Object.entries(RESOURCE_CASES))(
  '%s',
  async (_, { documents, outcome }) => {
    const namespace = `${stem}-${namespaces.length}`;
    namespaces.push(namespace);
    await createNamespace(namespace);
    for (const document of documents) {
      const refusal = await kubectl(['create', '-n', namespace, '-f', '-'], document).then(
        () => undefined,
        ({ stderr }) => stderr as string,
      );
      if (refusal) return expect(['refused', refusal]).toEqual([outcome, expect.stringMatching(ABOUT_RESOURCES)]);
    }

    const { kind } = documents.at(-1) as { kind: string };
    const seen = await vi.waitFor(
      async () => {
        const now = await observe(namespace, kind);
        expect(now.outcome, now.said + JSON.stringify(now.pod?.status)).toBeDefined();
        return now;
      },
      { timeout: 150_000, interval: 3000 },
    );
    // A limit of a few bytes may get the container killed as it starts.
    const killedEarly = outcome === 'fails' && seen.outcome === 'killed';
    expect(killedEarly ? 'fails' : seen.outcome, seen.said).toBe(outcome);
    if (outcome !== 'succeeds') return;

    const { root } = projectOf({ 'run.yaml': documents }).analysesOf(FILE).at(-1)!.budgets[0];
    const ours = placeAll(root).flatMap(({ node }) => node.work.containers ?? []);
    const real = new Map(containersOf(seen.pod).map(({ name, memoryLimit }) => [name, memoryLimit]));
    expect(ours.length).toBeGreaterThan(0);
    expect(ours.map(({ name, memoryLimit: { amount } }) => [name, amount === 'unlimited' ? Infinity : amount])).toEqual(
      ours.map(({ name }) => [name, real.get(name)]),
    );
  },
  240_000,
);
