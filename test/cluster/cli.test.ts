// The cluster commands of the built command line, with no terminal.
import { afterEach, expect, it, type TestContext } from 'vitest';
import { nodeTarget, uncordon, type Node } from '../../cluster/drain';
import { get } from '../../cluster/kube';
import { start } from '../support/cli';
import { describeCluster } from '../support/cluster-vitest';
import { Fixture, until } from './fixture';

describeCluster('the command line', { nodes: 'exclusive' }, (cluster) => {
  const isCordoned = async () => !!(await get<Node>(cluster().connect(), nodeTarget('node-1'))).spec.unschedulable;
  afterEach(() => uncordon(cluster().connect(), 'node-1'));

  async function open({ onTestFinished }: TestContext) {
    const fixture = await Fixture.open(cluster(), cluster().connect());
    onTestFinished(() => fixture.close());
    const headroom = (...args: string[]) => start('.', [...args, '--kubeconfig', cluster().kubeconfig]);
    const drain = (...args: string[]) => headroom('drain', 'node-1', '--pod-selector', fixture.selector, ...args);
    return { fixture, headroom, drain };
  }

  it('drains only when told to, and with the consent that each pod needs', { timeout: 200_000 }, async (context) => {
    const { fixture, drain } = await open(context);
    await fixture.pod('bare', { owner: null });

    const plan = await drain('--dry-run', '--format', 'json').ended;
    expect([plan.status, JSON.parse(plan.stdout).pods]).toMatchObject([0, [{ name: 'bare', action: 'block' }]]);
    expect(await drain('--yes').ended).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/Needs confirmation \(--force\)[^]*pass --force/),
    });
    expect(await drain('--force').ended).toMatchObject({ status: 2, stderr: expect.stringContaining('Pass --yes') });
    expect(await isCordoned()).toBe(false);

    const { status, stdout } = await drain('--force', '--yes', '--format', 'json').ended;
    expect([status, JSON.parse(stdout)]).toMatchObject([0, { drained: true, pods: [{ outcome: 'evicted' }] }]);
    expect(await isCordoned()).toBe(true);
  });

  it('lists what remains after Ctrl+C', { timeout: 200_000 }, async (context) => {
    const { fixture, headroom, drain } = await open(context);
    await fixture.pipeline('busy');
    const draining = drain('--yes', '--no-wait-for-runs');
    await until('the wait', () => draining.output().includes('0 of 1 pod gone'));
    await until('the cordon', isCordoned);
    draining.interrupt();
    const { status, stdout } = await draining.ended;
    expect(status).toBe(1);
    expect(stdout).toMatch(/was cancelled\. 1 pod remains: \S+\/busy-build-pod\. node-1 is still cordoned\./);

    const inspected = await headroom('inspect', 'pod/absent', '-n', fixture.namespace).ended;
    expect(inspected).toMatchObject({ status: 2, stderr: expect.stringContaining('"absent"') });
  });
});
