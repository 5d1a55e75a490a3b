import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import type { Connection } from '../../../cluster/kube';
import { getRun, listRuns } from '../../../cluster/runs/lookup';
import { refOf, type RunObject } from '../../../core/run';
import { finalObjects, markRunning, markStopped, replayInto, startPod, startRun } from '../../support/cluster-runs';
import { describeEditorOnCluster } from './cluster';

const PIPELINE = `apiVersion: tekton.dev/v1
kind: Pipeline
metadata: { name: greet }
spec:
  params: [{ name: target }, { name: api-token }]
  workspaces: [{ name: scratch }]
  tasks: [{ name: hello, taskRef: { name: remote } }]
  finally: [{ name: release-lock, taskRef: { name: remote } }]
`;

describeEditorOnCluster('runs', { settings: { 'headroom.stopWaitSeconds': 5 } }, (editor, cluster) => {
  let connection: Connection;
  let namespace: string;
  beforeAll(async () => {
    [connection, namespace] = [cluster().connect(), await cluster().namespace('ui')];
    writeFileSync(join(editor().folder, 'greet.yaml'), PIPELINE);
  });

  const prompt = (text: string) => editor().page.locator('.quick-input-widget', { hasText: text });
  async function type(asked: string, text: string): Promise<void> {
    await prompt(asked).waitFor();
    await editor().input.fill(text);
    await editor().input.press('Enter');
  }
  async function pressRun(): Promise<RunObject> {
    const known = (await listRuns(connection, namespace)).map(({ metadata }) => metadata.uid);
    const started = async () =>
      (await listRuns(connection, namespace)).find(({ metadata }) => !known.includes(metadata.uid));
    await editor().input.press('Enter');
    await expect.poll(started).toBeDefined();
    return markRunning(connection, (await started())!);
  }
  async function stopFromPalette({ metadata }: RunObject, mode: string): Promise<void> {
    await editor().command('Headroom: Stop Run');
    await editor().pick(metadata.name);
    await prompt('release-lock').waitFor();
    await editor().screenshot('stop-modes');
    await editor().pick(mode);
  }
  async function confirm(text: string, button: string): Promise<void> {
    const dialog = editor().page.locator('.monaco-dialog-box', { hasText: text });
    await dialog.getByRole('button', { name: button }).click();
  }
  const specOf = (run: RunObject) => expect.poll(async () => (await getRun(connection, refOf(run))).spec);

  it('chooses a namespace, and shows it in the status bar', async () => {
    await editor().showView('Headroom');
    await editor()
      .page.locator('.pane-header', { hasText: `${cluster().context} / default` })
      .waitFor();
    await editor().command('Headroom: Select Namespace');
    await editor().pick(namespace);
    await editor()
      .page.locator('.statusbar-item', { hasText: `${cluster().context} / ${namespace}` })
      .waitFor();
    await editor().page.getByText('There are no runs in this namespace').waitFor();
  });

  it('runs from the palette, then from the lens with all answers but the secret remembered', async () => {
    await editor().open('greet.yaml');
    await editor().page.keyboard.press('F1');
    await editor().input.fill('>Headroom: Run');
    await editor().pick(/^Headroom: Run(?! Again)/);
    await type('Parameter target', 'prod');
    await type('Parameter api-token', 'hunter2');
    await editor().pick('An empty folder');
    await prompt('••••••').waitFor();
    const first = await pressRun();
    expect(first.spec).toMatchObject({
      params: [{ value: 'prod' }, { value: 'hunter2' }],
      workspaces: [{ name: 'scratch', emptyDir: {} }],
    });
    await editor()
      .treeItem(new RegExp(`^${first.metadata.name}, .* used, .* left`))
      .waitFor();

    await editor().page.locator('.codelens-decoration a', { hasText: 'Run' }).first().click();
    await type('Parameter api-token', 'other');
    await prompt('prod (as last time)').waitFor();
    await editor().screenshot('run-review');
    expect((await pressRun()).spec).toMatchObject({ params: [{ value: 'prod' }, { value: 'other' }] });
  });

  it.each([
    ['PipelineRun', 'Let running tasks end, then clean up', { status: 'StoppedRunFinally' }],
    ['PipelineRun', 'Stop now, then clean up', { status: 'CancelledRunFinally' }],
    ['PipelineRun', 'Stop now, skip cleanup', { status: 'Cancelled' }],
    ['Workflow', 'Stop now, then clean up', { shutdown: 'Stop' }],
    ['Workflow', 'Stop now, skip cleanup', { shutdown: 'Terminate' }],
  ] as const)('stops a %s from the palette: %s', async (kind, mode, change) => {
    const run = await startRun(connection, namespace, kind);
    await stopFromPalette(run, mode);
    // Its account is too long for the list.
    if (mode.startsWith('Let')) await confirm('Running ones finish, with their retries.', mode);
    await specOf(run).toMatchObject(change);
    await markStopped(connection, run);
    const toast = editor().toast(`${run.metadata.name} has stopped, and no pod`);
    await toast.waitFor();
    // No controller ran the cleanup. The button shows that the warning is open at its full height.
    if (mode.endsWith('clean up')) await toast.getByRole('button', { name: 'Show Run' }).waitFor();
    await editor().command('Notifications: Clear All Notifications');
  });

  it('tells the end once, when a pod outlives its run', async () => {
    const run = await startRun(connection, namespace, 'Workflow');
    const pod = await startPod(connection, run);
    await stopFromPalette(run, 'Stop now, skip cleanup');
    await specOf(run).toMatchObject({ shutdown: 'Terminate' });
    await markStopped(connection, run);
    await editor().toast(`says that it has ended, but after 5s its pod ${pod} is still alive`).waitFor();
    expect(await editor().toast('has now ended').count()).toBe(0);
    await editor().command('Notifications: Clear All Notifications');
  });

  it('says when a stop did nothing, and offers the next mode', async () => {
    const run = await startRun(connection, namespace, 'Workflow');
    const pod = await startPod(connection, run);
    await stopFromPalette(run, 'Stop now, then clean up');

    const warning = editor().toast(`has not stopped after 5s: its pod ${pod} is still alive`);
    await warning.getByRole('button', { name: 'Inspect Pod' }).waitFor();
    await editor().screenshot('stop-ignored');
    await warning.getByRole('button', { name: 'Stop now, skip cleanup' }).click();
    await confirm('Skips the exit handler release-lock', 'Stop now, skip cleanup');
    await specOf(run).toMatchObject({ shutdown: 'Terminate' });
  });

  it('shows why a recorded run ended, and draws it over its budget', async () => {
    const replay = replayInto(connection, namespace);
    for (const object of finalObjects('retries-overrun')) await replay(object);
    await editor().command('Notifications: Clear All Notifications');
    await editor().page.locator('.pane-header', { hasText: 'Nodes' }).click();
    await editor()
      .treeItem(/^retries-overrun, out of time: timeouts.tasks \(38s\)/)
      .click();
    await editor().treeItem('attempt 3 of 4, cut by the budget · 8s').waitFor();
    await editor().command('Headroom: Show Timeline of Run');
    await editor().pick('retries-overrun');
    await editor().webview.getByText('hang').first().waitFor();
    await editor().screenshot('runs-view');

    await editor()
      .treeItem(/^Out of time/)
      .click();
    await editor().page.locator('.tab.active', { hasText: 'Why: retries-overrun' }).waitFor();
    await editor().command('View: Close Editors in Other Groups');
    await editor().command('View: Close Other Editors in Group');
    await expect
      .poll(() => editor().webview.locator('body').innerText())
      .toMatch(/attempt 3 of 4 was cut after 8s by timeouts\.tasks[^]*9s Pending, 29s at work[^]*Cleanup ran: cleanup/);
    await editor().screenshot('run-why');
  });
});
