import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { core, create, find, get, list, patch, resourceOf, watch, type WatchEvent } from '../../cluster/kube';
import type { KubeObject } from '../../core/base';
import { startRelay } from '../support/cluster-relay';
import { describeCluster } from '../support/cluster-vitest';

type ConfigMap = KubeObject & { data?: Record<string, string> };
const resource = core('configmaps');

describeCluster('the API client', {}, (cluster) => {
  let namespace: string;
  beforeAll(async () => {
    namespace = await cluster().namespace('api');
  });

  it('creates, patches and finds an object', async () => {
    const connection = cluster().connect();
    const target = { resource, namespace, name: 'one' };
    expect(await find(connection, target)).toBeUndefined();
    await create(connection, { resource, namespace }, { metadata: { name: 'one' }, data: { a: '1' } });
    await patch(connection, target, { data: { b: '2' } });
    await patch(connection, target, [{ op: 'remove', path: '/data/a' }]);
    expect((await get<ConfigMap>(connection, target)).data).toEqual({ b: '2' });
  });

  it('reads every page over one connection', async () => {
    const admin = cluster().connect();
    const metadata = { generateName: 'page-', labels: { paged: 'yes' } };
    await Promise.all(Array.from({ length: 7 }, () => create(admin, { resource, namespace }, { metadata })));
    const relay = await startRelay(cluster().port);
    onTestFinished(relay.close);
    const connection = cluster().connect(cluster().through(relay.server));
    const { items } = await list(connection, { resource, namespace, labelSelector: 'paged' }, { query: { limit: 1 } });
    expect(items.map(({ kind }) => kind)).toEqual(Array(7).fill('ConfigMap'));
    expect(relay.counts().made).toBeLessThanOrEqual(2);
  });

  it('names the verb and resource of a missing right', async () => {
    const connection = cluster().connect(await cluster().user(namespace, []));
    await expect(list(connection, { resource: resourceOf('Workflow'), namespace })).rejects.toMatchObject({
      problem: 'forbidden',
      status: 403,
      message: expect.stringContaining(`You may not list workflows.argoproj.io in namespace "${namespace}"`),
    });
  });

  it('reports a missing CRD as such, also to someone who would have no right to it', async () => {
    for (const kubeconfig of [undefined, await cluster().user(namespace, [])]) {
      for (const missing of [
        { ...resourceOf('Task'), plural: 'customruns' },
        { ...resourceOf('PipelineRun'), version: 'v9', older: undefined },
      ]) {
        await expect(find(cluster().connect(kubeconfig), { resource: missing, namespace, name: 'x' })).rejects.toThrow(
          /does not serve \w+ in tekton.dev\/v\d\. Install or upgrade Tekton Pipelines/,
        );
      }
    }
  });

  it('reads and patches in v1beta1 where Tekton does not serve v1', async () => {
    // The only resource that the test cluster serves in v1beta1 alone.
    const [connection, actions] = [cluster().connect(), { resource: resourceOf('StepAction'), namespace }];
    const action = { apiVersion: 'tekton.dev/v1beta1', kind: 'StepAction', metadata: { name: 'old' } };
    await expect(create(connection, actions, action)).rejects.toThrow('does not serve stepactions in tekton.dev/v1.');
    await create(connection, { resource: resourceOf('StepAction', 'tekton.dev/v1beta1'), namespace }, action);
    await patch(connection, { ...actions, name: 'old' }, { spec: { image: 'new' } });
    expect((await list(connection, actions)).items).toMatchObject([{ ...action, spec: { image: 'new' } }]);
  });

  it('refuses a name that would address something else', async () => {
    for (const name of ['', '..', 'a/b']) {
      await expect(get(cluster().connect(), { resource, namespace, name })).rejects.toThrow('not a valid name');
    }
  });

  it('says when a watch is stale, and catches up after a cut', async () => {
    const relay = await startRelay(cluster().port);
    const stop = new AbortController();
    onTestFinished(() => (stop.abort(), relay.close()));
    const add = (name: string) =>
      create(cluster().connect(), { resource, namespace }, { metadata: { name, labels: { watched: 'yes' } } });
    const events: WatchEvent<ConfigMap>[] = [];
    const last = () => expect.poll(() => events.at(-1), { timeout: 20_000 });
    const connection = cluster().connect(cluster().through(relay.server));
    void watch<ConfigMap>(connection, { resource, namespace, labelSelector: 'watched' }, stop.signal, (e) =>
      events.push(e),
    );

    await last().toEqual({ type: 'listed', items: [] });
    await add('before');
    await last().toMatchObject({ type: 'changed', item: { metadata: { name: 'before' } } });
    relay.cut();
    await last().toMatchObject({ type: 'stale', error: { problem: 'interrupted' } });
    await add('during');
    relay.restore();
    await last().toMatchObject({ items: [{ metadata: { name: 'before' } }, { metadata: { name: 'during' } }] });
  });
});
