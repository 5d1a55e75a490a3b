import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { momentsOf } from '../../cluster/inspect/recordings';
import { BUSY, createAll, removeAll, TASK_RUN, taskPod } from '../../support/inspect-pods';
import { describeEditorOnCluster } from './cluster';

const viewport = { width: 1440, height: 1100 };

describeEditorOnCluster('the inspection panel', { nodes: 'shared', viewport }, (editor, cluster) => {
  let namespace: string;
  const text = (selector: string) =>
    expect.poll(
      () =>
        editor()
          .webview.locator(selector)
          .allInnerTexts()
          .then((all) => all.join('\n')),
      { timeout: 60_000 },
    );
  const compile = 'details[data-key="step-compile"]';

  beforeAll(async () => {
    namespace = await cluster().namespace('panel');
    await createAll(cluster(), namespace, [taskPod(BUSY, { cpu: '100m', memory: '64Mi' })]);
    await cluster().kubectl(['create', '-n', namespace, '-f', '-'], TASK_RUN);
    const conditions = [{ type: 'Succeeded', status: 'Unknown', reason: 'Running' }];
    const status = JSON.stringify({
      status: { conditions, podName: 'release-pod', startTime: new Date().toISOString() },
    });
    await cluster().kubectl([
      'patch',
      '-n',
      namespace,
      'taskrun/release',
      '--subresource=status',
      '--type=merge',
      '-p',
      status,
    ]);
    writeFileSync(join(editor().folder, 'release.yaml'), TASK_RUN);
    await editor().showView('Headroom');
    await editor().page.locator('.statusbar-item', { hasText: '/ default' }).click();
    await editor().pick('Select Namespace');
    await editor().input.fill(namespace);
    await editor().pick(namespace);
  });
  afterAll(() => removeAll(cluster(), namespace));

  it('opens from the palette, with verdicts above live figures', async () => {
    await editor().command('Headroom: Inspect Pod');
    await editor().page.locator('.quick-input-title', { hasText: 'Pod in' }).waitFor();
    // The list outlives a loss of focus, such as to a panel that was in front.
    await editor().page.locator('.part.editor').click();
    await editor().pick('release-pod');
    await text(compile).toMatch(/Source: exec[^]*of 64 MiB[^]*of 100m[^]*the same in its cgroup/);
    await text('.verdict').toMatch(
      /exited with code 0[^]*throttled by its CPU limit of 100m.*the timeout of release \(20m\)/,
    );
    await text('details[data-key="step-publish"] summary').toContain('waiting for its turn');
    await editor().screenshot('inspect-dark');
    await editor().theme('light');
    await editor().screenshot('inspect-light');
  });

  it('keeps the focus and what the reader opened while samples arrive, and copies a report', async () => {
    const { webview, page } = editor();
    await webview.locator('details[data-key="step-publish"] summary').press('Enter');
    const trace = () => webview.locator(`${compile} .trace`).first().getAttribute('d');
    const before = await trace();
    await expect.poll(trace).not.toBe(before);
    expect(await webview.locator('details[open] summary:focus').innerText()).toContain('step-publish');

    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await webview.getByRole('button', { name: 'Copy report' }).press('Enter');
    await expect
      .poll(() => page.evaluate('navigator.clipboard.readText()'))
      .toMatch(/^## Headroom: release-pod[^]*`cpu-throttled`[^]*\| Throttled \| \d+%/);
  });

  it("shows a watched run's verdicts in its file, and leads back from the hover", async () => {
    await editor()
      .treeItem(/^release/)
      .first()
      .click();
    await editor().open('release.yaml');
    await expect
      .poll(() => editor().page.locator('.squiggly-warning, .squiggly-info').count(), { timeout: 60_000 })
      .toBe(2);
    const hover = await editor().hover(editor().line('compile').getByText('compile'));
    await expect.poll(() => hover.innerText()).toMatch(/Throttled \d+%.*Source: cAdvisor/);
    await editor().screenshot('inspect-hover');
    await hover.getByText('Inspect pod').click();
    await text('h1').toBe('release-pod');
  });

  it("is reached from a node's pod, without a second panel", async () => {
    await editor().open('release.yaml');
    const row = editor()
      .treeItem(/^release-pod/)
      .first();
    await row.hover();
    await row.getByRole('button', { name: 'Inspect Pod' }).click();
    await text('h1').toBe('release-pod');
    expect(await editor().page.getByRole('tab', { name: 'Inspect release-pod' }).count()).toBe(1);
  });

  it('keeps the last readings when the pod is deleted', async () => {
    await text(compile).toContain('Source: exec');
    await cluster().kubectl(['delete', 'pod', '-n', namespace, 'release-pod']);
    await text('.banner').toContain('The pod has been deleted');
    await text(compile).toMatch(/iB of 64 MiB/);
    await text('.verdict').toContain('throttled');
    await editor().screenshot('inspect-deleted');
  });

  it('explains the clipboard', async () => {
    const log = `Executor (version: v2.4.3, <b>\ncontainerID crio-${'d4'.repeat(32)}.scope mapped to pid 34`;
    await editor().open('release.yaml');
    await editor().page.evaluate(`navigator.clipboard.writeText(${JSON.stringify(log)})`);
    await editor().command('Headroom: Explain Cgroup or Executor Log');
    await text('.verdict.error').toContain('Fixed in 2.5.0');
    await editor().screenshot('inspect-explain');
  });

  it("explains a run's message and the log of an emissary", async () => {
    const pasted = `main: OOMKilled (exit code 137)\n${momentsOf('argo-oom')[0]!.log}`;
    await editor().open('release.yaml');
    await editor().page.evaluate(`navigator.clipboard.writeText(${JSON.stringify(pasted)})`);
    await editor().command('Headroom: Explain Cgroup or Executor Log');
    await text('.verdict').toMatch(/main was killed for memory[^]*never sees main end/);
    await text('dl').not.toContain('Container id');
    await editor().screenshot('inspect-explain-kill');
  });
});
