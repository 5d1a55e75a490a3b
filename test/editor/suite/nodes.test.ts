import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { IMAGE, reserveNodes } from '../../support/cluster';
import { describeCluster } from './cluster';

interface Result {
  drained: boolean;
  pods: { namespace: string; name: string; action: string; outcome: string; reasons: string[] }[];
  taints: { key: string; value?: string; effect: string }[];
}

const node = 'node-2';
const call = async (command: string, args: object = {}): Promise<Result> =>
  vscode.commands.executeCommand<Result>(`headroom.${command}`, { confirm: false, node, ...args });

describeCluster('the node commands, with no prompts', { nodes: true }, (cluster) => {
  let release: () => void;
  const cordoned = () => cluster().kubectl(['get', 'node', node, '-o', 'jsonpath={.spec.unschedulable}']);
  before(async () => void (release = await reserveNodes(true)));
  after(() => cluster().kubectl(['uncordon', node]).finally(release));

  it('cordons, taints and uncordons', async () => {
    const own = ({ taints }: Result) => taints.filter(({ key }) => key === 'team');
    await call('cordon');
    await assert.rejects(call('taintAndUncordon', { taint: 'team=a' }), /needs an effect/);
    for (const taint of ['team-', 'node.kubernetes.io/unschedulable:NoSchedule'])
      await assert.rejects(call('taintAndUncordon', { taint }), /adds no taint that stays/);
    assert.equal(await cordoned(), 'true');

    const taint = 'team=a:PreferNoSchedule';
    assert.deepEqual(own(await call('taint', { taint })), [{ key: 'team', value: 'a', effect: 'PreferNoSchedule' }]);
    await call('taintAndUncordon', { taint });
    assert.equal(await cordoned(), '');
    assert.deepEqual(own(await call('removeTaint', { taint })), []);
    assert.deepEqual(own(await call('taint', { taint: 'team-' })), []);
    await assert.rejects(
      call('cordon', { node: [node, 'nowhere'] }),
      /Cordoned node-2, then stopped at nowhere. .*not found/,
    );
    await call('uncordon');
  });

  it('rejects a bad argument by its name', async () => {
    const bad = { node: undefined, force: 'false', pipelinePods: 'kill', timeoutSeconds: 0, gracePeriodSeconds: 1.5 };
    for (const [key, value] of Object.entries(bad))
      await assert.rejects(call('drain', { [key]: value }), RegExp(`"${key}"`));
    for (const key of ['dryRun', 'dry-run', 'selector', 'podselector', 'gracePeriod', 'timeout'])
      await assert.rejects(call('drain', { [key]: 1 }), RegExp(`no argument "${key}". Use `));
    await assert.rejects(call('drain', { node: 'nowhere' }), /"nowhere" not found/);
    await assert.rejects(call('drain', { podSelector: '=' }), /"podSelector" is not a label selector/);
    assert.equal(await cordoned(), '');
  });

  it("plans with the run's own budget, is blocked without a yes, and drains with one", async () => {
    const namespace = await cluster().namespace('commands');
    const podSelector = `test=${namespace}`;
    const pod = (name: string, labels = {}) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, labels: { test: namespace, ...labels } },
      spec: { nodeName: node, containers: [{ name: 'main', image: IMAGE }] },
    });
    const workflow = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Workflow',
      metadata: { name: 'train' },
      spec: {
        entrypoint: 'fit',
        activeDeadlineSeconds: 3600,
        templates: [{ name: 'fit', container: { image: IMAGE } }],
      },
      status: {
        phase: 'Running',
        startedAt: new Date(Date.now() - 20 * 60_000).toISOString(),
        nodes: { train: { id: 'train', name: 'train', type: 'Pod', phase: 'Running', templateName: 'fit' } },
      },
    };
    const items = [workflow, pod('bare'), pod('train', { 'workflows.argoproj.io/workflow': 'train' })];
    await cluster().kubectl(['create', '-n', namespace, '-f', '-'], { apiVersion: 'v1', kind: 'List', items });

    const { pods } = await call('planDrain', { podSelector });
    assert.deepEqual(
      pods.map((one) => [one.namespace, one.name, one.action]),
      [
        [namespace, 'bare', 'block'],
        [namespace, 'train', 'wait'],
      ],
    );
    assert.match(
      pods[1]!.reasons.join(' '),
      /Workflow "train", and has at most (39|40)m left. If evicted, it is not retried/,
    );
    assert.equal((await call('drain', { podSelector })).drained, false);
    assert.equal(await cordoned(), '');

    const result = await call('drain', { podSelector, force: true, pipelinePods: 'evict', gracePeriodSeconds: 0 });
    assert.deepEqual([result.drained, ...result.pods.map(({ outcome }) => outcome)], [true, 'evicted', 'evicted']);
    assert.deepEqual(JSON.parse(JSON.stringify(result)), result);
    assert.equal(await cordoned(), 'true');
  });
});
