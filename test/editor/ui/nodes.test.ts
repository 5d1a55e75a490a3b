import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { DISRUPTION_BUDGETS, nodeTarget, type Node } from '../../../cluster/drain/objects';
import { taintText } from '../../../cluster/drain/taints';
import { uncordon } from '../../../cluster/drain/update';
import { create, get, NODES, patch, type Connection } from '../../../cluster/kube';
import { CRASHING, Fixture, SCRATCH, until } from '../../cluster/fixture';
import { describeEditorOnCluster } from './cluster';

const NODE = 'node-2';
const ROLE = 'node-role.kubernetes.io/control-plane';

describeEditorOnCluster('nodes', { nodes: 'exclusive' }, (editor, cluster) => {
  let admin: Connection;
  let fixture: Fixture;
  const spec = async () => (await get<Node>(admin, nodeTarget(NODE))).spec;
  const dialog = (text: string | RegExp) => editor().page.locator('.monaco-dialog-box', { hasText: text });
  const press = (text: string | RegExp, name: string) =>
    dialog(text).getByRole('button', { name, exact: true }).click();
  const row = (group: string, text: string | RegExp) => editor().webview.locator(`#${group} .pod`, { hasText: text });

  async function begin(command: string, choice = NODE): Promise<void> {
    await editor().command(`Headroom: ${command}`);
    await editor()
      .page.locator('.quick-input-title', { hasText: ` on ${cluster().context}` })
      .waitFor();
    await editor().pick(choice);
  }

  beforeAll(async () => {
    admin = cluster().connect();
    fixture = await Fixture.open(cluster(), admin, NODE, 'shop');
    await patch(admin, nodeTarget(NODE), { metadata: { labels: { [ROLE]: '' } } });
    await Promise.all([
      fixture.workload('deployments', 'web', 2),
      fixture.workload('statefulsets', 'postgres', 1),
      fixture.workload('deployments', 'cache', 1, { spec: SCRATCH }),
      fixture.workload('daemonsets', 'logs'),
      fixture.pod('debug', { owner: null }),
      fixture.pod('importer', CRASHING),
      fixture.pipeline('release'),
    ]);
    await fixture.started(8);
    await Promise.all([
      fixture.budget('web', 'web', { maxUnavailable: 1 }),
      fixture.budget('postgres', 'postgres', { minAvailable: 1 }),
    ]);
  });

  afterAll(async () => {
    await patch(admin, nodeTarget(NODE), {
      metadata: { labels: { [ROLE]: null } },
      spec: { taints: null, unschedulable: null },
    });
    await fixture.close();
  });

  it('shows each node with its pipeline pods and what is wrong with it', async () => {
    await editor().showView('Headroom');
    await editor()
      .treeItem(/^node-1/)
      .waitFor();
    // The list draws only the rows that are in view.
    await editor()
      .treeItem(/^node-1/)
      .click();
    for (const name of [
      /Restart loop: importer/,
      /Control plane takes ordinary pods/,
      /release-build-pod/,
      /containerd/,
    ]) {
      await editor().treeItem(name).first().waitFor();
    }
    expect(
      await editor()
        .treeItem(/^node-2/)
        .innerText(),
    ).toMatch(/Ready · \d+ pipeline pod/);
  });

  it('shows a node whose kubelet has never reported', async () => {
    await create(admin, { resource: NODES }, { metadata: { name: 'new' } });
    onTestFinished(() => admin.json<void>(nodeTarget('new'), { method: 'DELETE' }));
    await editor()
      .treeItem(/^new, Unknown/)
      .waitFor();
    await editor().treeItem('Runtime not reported').waitFor();
  });

  it('plans a drain, and changes nothing', async () => {
    await begin('Plan Drain');
    await row('block', /debug.*no controller/).waitFor();
    await row('block', /cache.*emptyDir "scratch"/).waitFor();
    await row('stuck', /"postgres" will not open until something changes.*Scale/).waitFor();
    await row('opens', '"web" will open as pods move').first().waitFor();
    await row('wait', /PipelineRun "release", and has at most \d+m left.*is retried/).waitFor();
    await row('skip', 'DaemonSet "logs"').waitFor();
    await editor().screenshot('drain-plan');

    await editor().webview.getByRole('button', { name: 'Drain…' }).click();
    await editor().pick('Wait for them');
    await press(/nothing will replace.*Gone for good/s, 'Evict Anyway');
    await press('emptyDir data lost', 'Cancel');
    expect((await spec()).unschedulable).toBeUndefined();
    const staying = (await fixture.pods()).filter(
      (pod) => pod.spec.nodeName === NODE && !pod.metadata.deletionTimestamp,
    );
    expect(staying).toHaveLength(8);
  });

  it('drains with live blockers, is cancelled, and finishes when run again', async () => {
    await begin('Drain Node');
    await editor().pick('Wait for them');
    await press('nothing will replace', 'Evict Anyway');
    await press('emptyDir data', 'Delete the Data');
    await dialog(`Drain node-2 on context "${cluster().context}"?`).waitFor();
    await editor().screenshot('drain-confirm');
    await press(/Gone for good: .*emptyDir data lost: .*Waited for: /s, 'Drain');

    await row('refused', /postgres-0.*will not open/).waitFor();
    await row('waiting', 'still working for PipelineRun "release"').waitFor();
    await expect.poll(() => row('gone', 'web-').count()).toBe(2);
    // A drain from the palette also takes what earlier test files left on the node.
    await editor().webview.locator('#terminating').waitFor({ state: 'detached', timeout: 60_000 });
    await editor().screenshot('drain-progress');
    for (const reopen of [
      () => editor().page.locator('.statusbar-item', { hasText: 'Draining node-2' }).click(),
      () => begin('Drain Node'),
    ]) {
      await editor().page.getByRole('tab', { name: 'Drain node-2' }).click({ button: 'middle' });
      await editor().page.getByRole('tab', { name: 'Drain node-2' }).waitFor({ state: 'detached' });
      await reopen();
      await row('refused', /postgres-0.*will not open/).waitFor();
    }
    await editor()
      .toast(/Draining node-2.*postgres-0/)
      .getByRole('button', { name: 'Cancel' })
      .click();

    const unfinished = editor().toast(/was cancelled.*remain.*node-2 is still cordoned/);
    await unfinished.getByRole('button', { name: 'Uncordon' }).waitFor();
    await editor().screenshot('drain-unfinished');
    await fixture.remove(DISRUPTION_BUDGETS, 'postgres');
    await unfinished.getByRole('button', { name: 'Drain Again' }).click();
    await editor().pick('Evict them');
    await press('Pipeline work lost: ', 'Drain');
    await editor().webview.getByRole('heading', { name: 'Drained node-2' }).waitFor({ timeout: 60_000 });
    const left = (await fixture.pods()).filter((pod) => pod.spec.nodeName === NODE);
    expect(left.map(({ metadata }) => metadata.labels?.app)).toEqual(['logs']);
  });

  it('checks a taint as it is typed, and sets it before it uncordons', async () => {
    await begin('Uncordon Node');
    await press('No taint keeps ordinary pods off', 'Taint First…');
    await expect.poll(() => editor().input.inputValue()).toBe(`${ROLE}:NoSchedule`);
    await editor().input.fill('role=master');
    await editor().page.locator('.quick-input-message', { hasText: 'needs an effect' }).waitFor();
    await editor().screenshot('taint-invalid');
    await editor().input.fill('role=master:NoSchedule');
    await editor().page.keyboard.press('Enter');
    await press('Adds role=master:NoSchedule', 'Taint and Uncordon');
    await editor().toast('node-2 has the taint role=master:NoSchedule, and is not cordoned').waitFor();
    await editor().webview.getByText('node-2 is no longer cordoned.').waitFor();
    expect(await editor().webview.getByRole('button').count()).toBe(0);
    await editor()
      .treeItem(/role=master:NoSchedule/)
      .waitFor();
  });

  it('shows what a NoExecute taint would delete, removes a taint, and cordons', async () => {
    await begin('Taint Node');
    await editor().page.locator('.quick-input-title', { hasText: 'Taint node-2' }).waitFor();
    await editor().input.fill('repair:NoExecute');
    await editor().page.keyboard.press('Enter');
    await row('evict', 'DaemonSet "logs" will not put it back').waitFor();
    await editor().screenshot('taint-confirm');
    await press(/will be deleted: .*logs/s, 'Cancel');

    await begin('Remove Taint');
    await editor().pick('role=master:NoSchedule');
    await press('Removes role=master:NoSchedule', 'Remove Taint');
    await expect.poll(async () => (await spec()).taints?.map(taintText)).toBeUndefined();

    await begin('Cordon Node');
    await press('Cordon node-2', 'Cordon');
    await expect
      .poll(() =>
        editor()
          .treeItem(/^node-2/)
          .innerText(),
      )
      .toContain('cordoned');
  });

  it('asks once for a double click, and waits for a tied run before the cordon', async () => {
    await uncordon(admin, NODE);
    await fixture.assistant('release');
    await until('the assistant', async () => (await fixture.names()).includes('assistant-release-0'));
    const node = editor().treeItem(/^node-2/);
    await node.hover();
    await node.getByRole('button', { name: 'Plan Drain' }).click();
    await row('run-wait', /release.*affinity assistant assistant-release-0 keeps its tasks on node-2/).waitFor();
    // Two clicks, as a page that is slow to answer gets them.
    for (let clicks = 0; clicks < 2; clicks++)
      await editor().webview.getByRole('button', { name: 'Drain…' }).dispatchEvent('click');
    await editor().pick(/Wait for them.*The cordon waits for the runs/);
    await press(/This waits for 1 run.*Waited for: PipelineRun "release"/s, 'Drain');
    await row('run-waiting', 'release').waitFor();
    await editor().screenshot('drain-waiting');
    expect(await editor().page.locator('.monaco-dialog-box, .quick-input-widget:visible').count()).toBe(0);
    await editor().webview.getByRole('button', { name: 'Cancel' }).click();
    await editor().webview.getByText('Nothing was cordoned or evicted.').waitFor();
    expect((await spec()).unschedulable).toBeUndefined();
  });

  it('plans for several nodes at once', async () => {
    await begin('Plan Drain', 'Several nodes…');
    await editor().page.getByRole('checkbox', { name: 'Toggle all checkboxes' }).click();
    await editor().page.getByRole('button', { name: 'OK', exact: true }).click();
    await editor().webview.getByText('No other node is schedulable').waitFor();
    await row('skip', `${fixture.namespace} on node-2`).waitFor();
    await editor().theme('light');
    await editor().screenshot('drain-several');
  });
});
