// The roles of docs/rbac.yaml, each used through the built command by a user who has no other rights.
import { expect, it, type TestContext } from 'vitest';
import { uncordon } from '../../cluster/drain';
import { start } from '../support/cli';
import { describeCluster } from '../support/cluster-vitest';
import { temporaryFolder } from '../support/folder';
import { task, tekton } from '../support/project';
import { Fixture } from './fixture';

describeCluster('the ready-made roles', { nodes: 'exclusive' }, (cluster) => {
  async function open({ onTestFinished }: TestContext) {
    await cluster().kubectl(['apply', '-f', 'docs/rbac.yaml']);
    const fixture = await Fixture.open(cluster(), cluster().connect());
    onTestFinished(() => fixture.close());
    const folder = temporaryFolder({ 'ci.yaml': tekton('Pipeline', { tasks: [task('build')] }, { name: 'ci' }) });
    async function as(...roles: string[]) {
      const kubeconfig = await cluster().user(fixture.namespace, [], [], roles);
      return async (...args: string[]) => {
        const { status, stdout, stderr } = await start(folder, [...args, '--kubeconfig', kubeconfig]).ended;
        return { status, refusals: (stdout + stderr).match(/.*may not.*/g) ?? [], stdout };
      };
    }
    return { fixture, as };
  }
  const done = { status: 0, refusals: [] };
  const refused = { status: 2, refusals: [expect.any(String)] };

  it('let a viewer look, and only a runner start and stop', async (context) => {
    const { fixture, as } = await open(context);
    await fixture.pipeline('busy');
    await fixture.started(1);
    const [viewer, runner] = [await as('headroom-view'), await as('headroom-view', 'headroom-run', 'headroom-exec')];

    expect(await viewer('why', 'busy')).toMatchObject(done);
    expect(await viewer('history')).toMatchObject(done);
    expect(await viewer('run', 'ci.yaml')).toMatchObject(refused);
    expect(await viewer('stop', 'busy')).toMatchObject(refused);
    expect(await viewer('drain', 'node-1', '--dry-run')).toMatchObject(refused);

    const inspected = await runner('inspect', 'busy-build-pod', '-o', 'json');
    expect(JSON.parse(inspected.stdout).containers).toMatchObject([{ source: 'exec' }]);
    expect(await runner('run', 'ci.yaml')).toMatchObject(done);
    // No controller is there to end it.
    expect(await runner('stop', 'busy', '--timeout', '1s')).toMatchObject({ ...done, status: 1 });
    const status = ['get', 'pipelinerun/busy', '-n', fixture.namespace, '-o', 'jsonpath={.spec.status}'];
    expect(await cluster().kubectl(status)).toBe('CancelledRunFinally');
  });

  it('let an operator plan a drain with nothing unknown, and carry it out', async (context) => {
    const { fixture, as } = await open(context);
    context.onTestFinished(() => uncordon(cluster().connect(), 'node-1'));
    await Promise.all([fixture.pipeline('busy'), fixture.workload('daemonsets', 'agent')]);
    await fixture.started(2);
    const operator = await as('headroom-drain');
    const drain = ['drain', 'node-1', '--pod-selector', fixture.selector, '--pipeline-pods', 'evict'];

    expect(await operator(...drain, '--dry-run')).toMatchObject(done);
    expect(await operator(...drain, '--yes')).toMatchObject(done);
    expect(await fixture.names()).not.toContain('busy-build-pod');
    expect(await operator('run', 'ci.yaml')).toMatchObject(refused);
  });
});
