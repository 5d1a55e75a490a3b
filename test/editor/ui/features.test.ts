import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { run, task, tekton, toYaml } from '../../support/project';
import { describeEditor } from './support';

const HOSTILE = ['<img src=x>', '[a](command:x)'];

describeEditor('seeing and mending a budget', { viewport: { width: 1500, height: 800 } }, (editor) => {
  const row = (name: string) => editor().webview.getByRole('option', { name });
  const write = (path: string, content: object | string) => writeFileSync(join(editor().folder, path), toYaml(content));
  const inBothThemes = async (name: string) => {
    for (const theme of ['light', 'dark'] as const) {
      await editor().theme(theme);
      await editor().webview.locator(`body.vscode-${theme}`).waitFor();
      await editor().screenshot(`${name}-${theme}`);
    }
  };

  it('shows hints, and a lens that opens a timeline which follows a quick fix', async () => {
    const { page } = editor();
    await editor().open('tekton/retries-overrun.yaml', 14);
    await editor()
      .line(/retries:\s3.*4\s×\s15m\s=\s1h/)
      .waitFor();
    await editor()
      .line(/tasks:\s38m.*finally\sgets\s12m/)
      .waitFor();
    await page.locator('.codelens-decoration a', { hasText: /Worst\scase:\stasks\s1h,\sbudget\s38m/ }).click();
    await row('deploy, 4 × 15m = 1h, cut off at 38m').waitFor();

    await editor()
      .line('retries')
      .click({ position: { x: 140, y: 8 } });
    // The editor drops a request for fixes when markers change at that moment.
    const offered = async () => {
      const fix = page.locator('.action-widget .monaco-list-row', { hasText: 'Cut the retries to 1' });
      if (!(await fix.count())) await page.keyboard.press('Control+.');
      return fix.count();
    };
    await expect.poll(offered, { interval: 1500 }).toBe(1);
    await editor().screenshot('quick-fixes');
    await page.keyboard.press('Enter');
    await editor()
      .line(/pipeline:\s1h12m/)
      .waitFor();
    await row('deploy, 4 × 15m = 1h, on the longest path').waitFor();
    await expect.poll(() => editor().squiggles('warning').count()).toBe(0);
    await editor().command('File: Revert File');
  });

  it('offers each run of a pipeline, and goes to the source by keyboard', async () => {
    await editor().open('tekton/ship-pipeline.yaml');
    await editor().command('Headroom: Show Budget Timeline');
    await editor()
      .webview.getByLabel('Run')
      .selectOption({ label: 'PipelineRun ship-pull-request- in ship-runs.yaml' });
    await row('soak, 40m, never starts').waitFor();
    await inBothThemes('timeline-ship');

    await editor().webview.getByRole('listbox').focus();
    for (const key of ['Home', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'Enter']) await editor().page.keyboard.press(key);
    await editor()
      .page.locator('.statusbar-item', { hasText: /Ln 16, Col \d+ \(4 selected\)/ })
      .waitFor();
  });

  it.each([
    ['recorded', 'test/fixtures/tekton-runs/retries-overrun/input.yaml', 'hang, 4 × 15s = 1m, cut off at 38s'],
    ['argo', 'examples/argo/backoff-overrun.yaml', 'publish, 6 × 2m + 31m of backoff = 43m, cut off at 30m'],
  ])('draws the %s run', async (name, source, expected) => {
    cpSync(source, join(editor().folder, `${name}.yaml`));
    await editor().open(`${name}.yaml`);
    await editor().command('Headroom: Show Budget Timeline');
    await row(expected).waitFor();
    await inBothThemes(`timeline-${name}`);
  });

  it('draws 200 tasks of very different lengths, and keeps their names as text', async () => {
    const many = Array.from({ length: 198 }, (_, index) =>
      task(`shard-${index}`, 'make', {
        timeout: ['10s', '3m', '10h'][index % 3],
        runAfter: index > 5 ? [`shard-${index % 6}`] : [],
      }),
    );
    write(
      'many.yaml',
      run({ pipeline: '12h' }, [...HOSTILE.map((name) => task(name, 'make', { timeout: '7h', retries: 1 })), ...many]),
    );
    await editor().open('many.yaml');
    const hover = await editor().hoverSquiggle('warning');
    await expect.poll(() => hover.innerText()).toMatch(/<img src=x> in PipelineRun/);
    expect(await hover.locator('img, a[data-href^="command:x"]').count()).toBe(0);

    await editor().command('Headroom: Show Budget Timeline');
    await expect.poll(() => editor().webview.getByRole('listbox').getByRole('option').count()).toBe(200);
    for (const name of HOSTILE) expect(await row(name).locator('.text').innerText()).toBe(name);
    expect(await editor().webview.locator('img, a').count()).toBe(0);
    await editor().screenshot('timeline-many');
  });

  it('completes a field and a value, and goes to a definition', async () => {
    const { page } = editor();
    await editor().open('tekton/ship-runs.yaml', 19);
    await page.keyboard.press('End');
    await page.keyboard.type('\nfin');
    await page.keyboard.press('Control+Space');
    await page.locator('.suggest-widget .monaco-list-row.focused', { hasText: 'finally' }).waitFor();
    await page.keyboard.press('Enter');
    await editor()
      .line(/finally:\s10m/)
      .waitFor();
    await page.keyboard.press('Delete');
    await page.keyboard.press('Control+Space');
    await page.locator('.suggest-widget .monaco-list-row.focused', { hasText: /5m.*The most that fits/ }).waitFor();
    await editor().command('File: Revert File');

    await editor().open('tekton/ship-runs.yaml', 21);
    await page.keyboard.press('End');
    await page.keyboard.press('F12');
    await page.locator('.editor-group-container.active .tab.active', { hasText: 'ship-pipeline.yaml' }).waitFor();
  });

  it('completes and renames a parameter, and opens the page of a finding', async () => {
    const { page } = editor();
    const steps = [{ name: 'build', image: 'busybox', script: 'make $(params.target) $(params.tagret)' }];
    write('names.yaml', tekton('Task', { params: [{ name: 'target' }, { name: 'jobs' }], steps }));
    await editor().open('names.yaml', 12);
    await page.keyboard.press('End');
    await page.keyboard.type(' $(params.j');
    await page.keyboard.press('Control+Space');
    await page.locator('.suggest-widget .monaco-list-row.focused', { hasText: 'jobs' }).waitFor();
    await editor().screenshot('complete-name');
    await page.keyboard.press('Escape');
    await editor().command('File: Revert File');

    await editor().open('names.yaml', 7);
    await page.keyboard.press('End');
    await page.keyboard.press('F2');
    await page.locator('.rename-input').fill('goal');
    await page.keyboard.press('Enter');
    await editor()
      .line(/make\s\$\(params\.goal\)/)
      .waitFor();

    const hover = await editor().hoverSquiggle('error');
    await hover.locator('.code-link').click();
    await expect
      .poll(() => editor().webview.getByRole('heading', { name: 'unknown-reference' }).boundingBox())
      .toMatchObject({ y: expect.toSatisfy((y) => y < 300) });
    await editor().screenshot('rule-page');
    await editor().command('View: Close All Editors');
  });

  it('colours a duration apart from other text', async () => {
    await editor().open('tekton/retries-overrun.yaml');
    const colour = (line: RegExp, text: string) =>
      editor()
        .line(line)
        .first()
        .getByText(text, { exact: true })
        .evaluate((span) => getComputedStyle(span).color);
    await expect.poll(() => colour(/timeout:\s15m/, '15m')).toBe(await colour(/retries:\s3/, '3'));
    expect(await colour(/timeout:\s15m/, '15m')).not.toBe(await colour(/name:\sdeploy/, 'deploy'));
  });
});
