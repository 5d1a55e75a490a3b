import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { create, patch, resourceOf } from '../../../cluster/kube';
import { replayInto } from '../../support/cluster-runs';
import { recordedRepository, recordedRuns, tektonHistory, times } from '../../support/history';
import { run, task, toYaml } from '../../support/project';
import { describeEditorOnCluster } from './cluster';

describeEditorOnCluster(
  'getting started, and budgets from past runs',
  { viewport: { width: 1500, height: 900 } },
  (editor, cluster) => {
    it('opens a working example from the walkthrough', async () => {
      const { page } = editor();
      await editor().command('Welcome: Open Walkthrough');
      await editor().pick('Get started with Headroom');
      const button = page.getByRole('button', { name: 'Open an Example', exact: true });
      await button.waitFor();
      await editor().webview.getByText('A timeout is a ceiling').waitFor();
      await editor().screenshot('walkthrough');
      await button.click();
      await editor().squiggles('warning').waitFor();
      await editor().command('View: Revert and Close Editor');
      await editor().command('View: Close All Editors');
    });

    it('loads history when asked, warns of a tight timeout, and applies the suggestion after a preview', async () => {
      const { page } = editor();
      const connection = cluster().connect();
      for (const object of times(20, (index) =>
        tektonHistory('sample', index, { compile: 41 + (index % 10), docs: 9 }),
      ) as { kind: string; metadata: { name: string }; status: object }[]) {
        const target = { resource: resourceOf(object.kind), namespace: 'default' };
        await create(connection, target, object);
        await patch(
          connection,
          { ...target, name: object.metadata.name, subresource: 'status' },
          { status: object.status },
        );
      }
      const tasks = [
        task('compile', 'make', { timeout: '45m' }),
        task('docs', 'make', { timeout: '30m', runAfter: ['compile'] }),
      ];
      writeFileSync(join(editor().folder, 'nightly.yaml'), toYaml(run({ pipeline: '80m' }, tasks)));
      await editor().open('nightly.yaml');
      await page.locator('.codelens-decoration a', { hasText: 'Worst' }).click();
      await editor().webview.getByRole('option', { name: 'compile' }).waitFor();
      expect(await editor().squiggles('warning').count()).toBe(0);

      await editor().command('Headroom: Load Run History');
      await editor()
        .line(/compile.*p95\s50m\sin\s20\ssamples/)
        .waitFor();
      await editor().webview.getByText('past runs: median to 95th percentile').waitFor();
      const hover = await editor().hoverSquiggle('warning');
      await expect.poll(() => hover.innerText()).toContain('it would have cut 10 of 20 past runs');
      await editor().screenshot('history');

      await editor().command('Headroom: Suggest Timeouts');
      const preview = page.locator('.bulk-edit-panel');
      await editor().toast('2 timeouts and 1 budget from past runs').waitFor();
      await preview.locator('input.edit-checkbox').first().click();
      await editor().screenshot('suggestion');
      await preview.getByRole('button', { name: 'Apply' }).click();
      await editor().open('nightly.yaml');
      await editor()
        .line(/timeout:\s1h15m/)
        .waitFor();
      await expect.poll(() => editor().squiggles('warning').count()).toBe(0);
    });

    it('saves runs to the repository, and shows their OOM kills once nothing is loaded', async () => {
      const { page, folder } = editor();
      for (const [name, text] of Object.entries(recordedRepository('tekton'))) writeFileSync(join(folder, name), text);
      await editor().command('View: Revert and Close Editor');
      await editor().command('View: Close All Editors');
      await editor().open('task.yaml');
      await editor().command('Headroom: Save Run History to Repository');
      await editor().toast('Found no finished run of this file in namespace default').waitFor();

      const replay = replayInto(cluster().connect(), 'default');
      for (const object of recordedRuns('tekton').filter(({ kind }) => kind !== 'Pod')) await replay(object);
      // The editor shows no more than three notifications within 800 ms.
      await page.waitForTimeout(1000);
      await editor().command('Headroom: Save Run History to Repository');
      await editor()
        .toast(/Found 6 finished runs in namespace default.*Added 6 to \.headroom-history\.json/)
        .waitFor();
      expect(readFileSync(join(folder, '.headroom-history.json'), 'utf8')).toContain('"oomKilled":true');
      await editor().command('Headroom: Forget Run History');
      await editor()
        .line(/64Mi.*6\sOOM\skills/)
        .waitFor();
      const hover = await editor().hoverSquiggle('warning');
      await expect.poll(() => hover.innerText()).toMatch(/OOM-killed in 6 past runs[^]*the newest .* ago/);
      await editor().screenshot('history-memory');

      await editor().command('Headroom: Suggest Timeouts and Memory Limits');
      await editor().toast('1 memory limit from past runs').getByRole('button', { name: 'Show Evidence' }).click();
      await editor()
        .line(/OOM-killed\sat\s64\sMiB\sin\s6\sruns/)
        .waitFor();
      await page.locator('.bulk-edit-panel').getByText('128Mi').waitFor();
      await editor().screenshot('suggestion-memory');
    });
  },
);
