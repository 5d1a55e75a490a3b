import { afterEach, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { findingsFor } from '../../cluster/drain/health';
import { Inventory } from '../../cluster/drain/inventory';
import { nodeTarget, type Node, type Taint } from '../../cluster/drain/objects';
import { snapshotNodes } from '../../cluster/drain/snapshot';
import { planTaint } from '../../cluster/drain/taint-plan';
import { isManaged, parseChanges, taintText } from '../../cluster/drain/taints';
import { cordon, taint, taintAndUncordon, uncordon } from '../../cluster/drain/update';
import { create, get, NODES, patch, type Connection } from '../../cluster/kube';
import type { TaintChange } from '../../core/base';
import { startRelay } from '../support/cluster-relay';
import { describeCluster } from '../support/cluster-vitest';
import { CRASHING, Fixture, intercept, until } from './fixture';

// A node with no kubelet, so that a NoExecute taint can cost no other test its pods.
const NAME = 'spare';
const changes = (text: string) => parseChanges(text) as TaintChange[];
const own = ({ spec }: Node) => (spec.taints ?? []).filter((one) => !isManaged(one)).map(taintText);

describeCluster('cordons and taints', { nodes: 'exclusive' }, (cluster) => {
  let admin: Connection;
  const read = () => get<Node>(admin, nodeTarget(NAME));
  beforeAll(() => void (admin = cluster().connect()));
  beforeEach(() => create(admin, { resource: NODES }, { metadata: { name: NAME } }).then(() => undefined));
  afterEach(() => admin.json(nodeTarget(NAME), { method: 'DELETE' }));

  /** Runs `meddle` before or after each of our writes. */
  const meddled = (when: 'before' | 'after', meddle: (writes: number) => unknown) => {
    let writes = 0;
    return intercept(admin, async (_target, { method }, send) => {
      if (method === 'PATCH' && when === 'before') await meddle(++writes);
      const answer = await send();
      if (method === 'PATCH' && when === 'after') await meddle(++writes);
      return answer;
    });
  };
  const erase = () => patch(admin, nodeTarget(NAME), { spec: { taints: null } });

  it('takes a repeat for a success, and writes nothing for it', async () => {
    const readOnly = meddled('before', () => expect.unreachable());
    for (const [change, holds] of [
      [(connection: Connection) => cordon(connection, NAME), (node: Node) => node.spec.unschedulable],
      [(connection: Connection) => uncordon(connection, NAME), (node: Node) => !('unschedulable' in node.spec)],
      [
        (connection: Connection) => taint(connection, NAME, changes('a=1:NoSchedule')),
        (node: Node) => own(node).length === 1,
      ],
      [(connection: Connection) => taint(connection, NAME, changes('a-')), (node: Node) => own(node).length === 0],
    ] as const) {
      await change(admin);
      expect(holds(await read())).toBe(true);
      await change(readOnly);
    }
  });

  it('edits taints as kubectl does', async () => {
    const steps = [
      'a=1:NoSchedule a:PreferNoSchedule b=:NoSchedule',
      'a=2:NoSchedule',
      'a=other:NoSchedule-',
      'a- c/d:NoSchedule',
    ];
    const run = async (apply: (step: string) => Promise<unknown>) => {
      const states = [];
      for (const step of steps) states.push(await apply(step).then(async () => own(await read()).sort()));
      await erase();
      return states;
    };
    const theirs = await run((step) => cluster().kubectl(['taint', 'node', NAME, '--overwrite', ...step.split(' ')]));
    expect(await run((step) => taint(admin, NAME, changes(step)))).toEqual(theirs);
    expect(theirs.at(-1)).toEqual(['b:NoSchedule', 'c/d:NoSchedule']);
  });

  it('keeps a taint that another writer adds between our read and our write', async () => {
    const theirs: Taint = { key: 'theirs', effect: 'NoExecute', timeAdded: '2020-01-01T00:00:00Z' };
    const connection = meddled(
      'before',
      (writes) => writes === 1 && patch(admin, nodeTarget(NAME), { spec: { taints: [theirs] } }),
    );
    const node = await taint(connection, NAME, changes('ours:NoSchedule'));
    expect(own(node)).toEqual(['theirs:NoExecute', 'ours:NoSchedule']);
    expect(node.spec.taints).toContainEqual(theirs);
  });

  it('loses none of ten taints that are added at once', async () => {
    const taints = Array.from({ length: 10 }, (_, n) => `writer-${n}:NoSchedule`);
    await Promise.all(taints.map((text) => taint(admin, NAME, changes(text))));
    expect(own(await read()).sort()).toEqual(taints);
  });

  it('does not uncordon while something erases the taint', async () => {
    await cordon(admin, NAME);
    await expect(taintAndUncordon(meddled('after', erase), NAME, changes('role:NoSchedule'))).rejects.toThrow(
      'something else undoes the change',
    );
    expect((await read()).spec.unschedulable).toBe(true);
  });

  it('puts back a taint that is erased just before the uncordon', async () => {
    await cordon(admin, NAME);
    let erased = false;
    const connection = intercept(admin, async (_target, { body }, send) => {
      if (!erased && JSON.stringify(body ?? '').includes('"unschedulable":null')) erased = !!(await erase());
      const node = (await send()) as Node;
      if (!node.spec.unschedulable) expect(own(node)).toEqual(['role:NoSchedule']);
      return node;
    });
    expect((await taintAndUncordon(connection, NAME, changes('role:NoSchedule'))).spec.unschedulable).toBeUndefined();
    expect(erased).toBe(true);
  });

  it('names a node that does not exist', async () => {
    await expect(cordon(admin, 'nowhere')).rejects.toThrow('nodes "nowhere" not found');
  });

  it('foresees which pods a NoExecute taint deletes', async () => {
    const fixture = await Fixture.open(cluster(), admin, NAME);
    onTestFinished(() => fixture.close());
    const tolerations = {
      'no-toleration': [],
      'other-value': [{ key: 'repair', value: 'later' }],
      'other-effect': [{ key: 'repair', operator: 'Exists', effect: 'NoSchedule' }],
      briefly: [{ key: 'repair', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 1 }],
      'same-value': [{ key: 'repair', value: 'now' }],
      everything: [{ operator: 'Exists' }],
    };
    for (const [name, list] of Object.entries(tolerations)) await fixture.pod(name, { spec: { tolerations: list } });
    const [snapshot] = await snapshotNodes({ connection: admin, signal: new AbortController().signal }, [NAME]);
    const { pods } = planTaint(snapshot!, changes('repair=now:NoExecute'));
    expect(pods.map(({ name }) => name)).toEqual(['briefly', 'no-toleration', 'other-effect', 'other-value']);
    expect(pods[0]!.reasons[0]).toContain('for 1s');

    await taint(admin, NAME, changes('repair=now:NoExecute'));
    await expect.poll(() => fixture.names(), { timeout: 30_000 }).toEqual(['everything', 'same-value']);
  });

  it('follows nodes and a restart loop, and says when it is out of date', async () => {
    const fixture = await Fixture.open(cluster(), admin);
    const relay = await startRelay(cluster().port);
    const inventory = new Inventory(cluster().connect(cluster().through(relay.server)), () => undefined);
    onTestFinished(() => (inventory.close(), relay.close(), fixture.close()));
    await fixture.pod('flapping', CRASHING);
    const loop = await until('the finding', () =>
      inventory.nodes
        ?.flatMap((node) => findingsFor(node, 3, inventory.podsOn(node.metadata.name).pods))
        .find(({ pod }) => pod?.metadata.namespace === fixture.namespace),
    );
    expect(loop.message).toMatch(/"main" has restarted \d times?, last with Error and exit code 1/);

    relay.cut();
    await until('both faults', () => inventory.fault && inventory.podsOn('node-1').fault);
    expect(inventory.nodes?.map(({ metadata }) => metadata.name)).toEqual(['node-1', 'node-2', NAME]);
    await cordon(admin, NAME);
    relay.restore();
    await until('the cordon', () => !inventory.fault && inventory.nodes?.[2]?.spec.unschedulable);
  });

  it('follows only the pods of open nodes in a large cluster', async () => {
    const inventory = new Inventory(admin, () => undefined, 2);
    onTestFinished(() => inventory.close());
    await until('the nodes', () => inventory.nodes);
    inventory.setOpen(NAME, true);
    await until('the pods', () => inventory.podsOn(NAME).pods);
    expect(inventory.podsOn('node-1').pods).toBeUndefined();
    inventory.setOpen(NAME, false);
    expect(inventory.podsOn(NAME).pods).toBeUndefined();
  });
});
