import { cpSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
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
      .line(/pipeline:\s1h17m/)
      .waitFor();
    await row('deploy, 4 × 15m = 1h, on the longest path').waitFor();
    await expect.poll(() => editor().squiggles('warning').count()).toBe(0);
    await editor().command('File: Revert File');
  });

  it('offers each run of a pipeline, and goes to the source by keyboard', async () => {
    await editor().open('tekton/ship-pipeline.yaml');
    await editor().command('Headroom: Show Budget Timeline');
    // It opens on the run that the findings name.
    await row('soak, 40m, never starts').waitFor();
    await inBothThemes('timeline-ship');
    await editor()
      .webview.getByLabel('Run', { exact: true })
      .selectOption({ label: 'PipelineRun ship-main- in ship-runs.yaml' });
    await row('soak, 40m, on the longest path').waitFor();

    const { page } = editor();
    await editor().webview.getByRole('listbox').focus();
    for (const key of ['Home', 'ArrowDown', 'Space']) await page.keyboard.press(key);
    await page.locator('.view-overlays .selected-text').first().waitFor();
    for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    await page.locator('.statusbar-item', { hasText: /Ln 16, Col \d+ \(4 selected\)/ }).waitFor();

    // A redraw leaves the keyboard in the editor.
    for (const key of ['ArrowDown', 'ArrowDown', 'End', 'ArrowLeft']) await page.keyboard.press(key);
    for (const timeout of ['51m', '8h31m']) {
      await page.keyboard.type('1');
      await row(`scan, ${timeout}`).waitFor();
    }
    await editor().command('File: Revert File');
  });

  it('keeps its run through a half-written key, a move and a reload', async () => {
    const { page, folder } = editor();
    const title = () => editor().webview.getByRole('heading', { name: 'PipelineRun ship-pull-request-' });
    await editor().open('tekton/ship-runs.yaml', 19);
    await editor().command('Headroom: Show Budget Timeline');
    await title().waitFor();
    await page.keyboard.press('End');
    await page.keyboard.type('\nfin');
    await editor().webview.getByText('This is how it last stood').waitFor();
    await editor().command('File: Revert File');
    await editor().webview.locator('.notice').waitFor({ state: 'hidden' });
    await title().waitFor();

    renameSync(join(folder, 'tekton/ship-runs.yaml'), join(folder, 'runs.yaml'));
    onTestFinished(() => renameSync(join(folder, 'runs.yaml'), join(folder, 'tekton/ship-runs.yaml')));
    // It knows a moved file by its text, so the edit waits until a click leads there. One more would take the focus later.
    const target = async () => {
      const shown = await page
        .locator('.editor-group-container')
        .first()
        .locator('.tab.active .label-name')
        .innerText();
      if (shown !== 'runs.yaml') await editor().webview.getByRole('button', { name: 'tasks 25m' }).click();
      return shown;
    };
    await expect.poll(target, { interval: 1500 }).toBe('runs.yaml');
    await page.locator('.statusbar-item', { hasText: /Ln 19, Col \d+ \(3 selected\)/ }).waitFor();
    await page.locator('.monaco-editor.focused[data-uri$="/runs.yaml"]').waitFor();
    await page.keyboard.insertText('27m');
    await editor().webview.getByRole('button', { name: 'tasks 27m' }).waitFor();
    await editor().command('File: Revert File');
    await editor().webview.getByRole('button', { name: 'tasks 25m' }).waitFor();

    await Promise.all([page.waitForEvent('load'), editor().command('Developer: Reload Window')]);
    await title().waitFor({ timeout: 60_000 });
  });

  it('waits for its run when a reload finds it half typed, and shows one that outgrows its own timeout', async () => {
    const { page } = editor();
    const runOf = (name: string) => run({ pipeline: '15m' }, [task(name, 'sleep 1200', { timeout: '10m' })]);
    const text = toYaml([{ ...runOf('soak'), metadata: { name: 'first' } }, runOf('other')]);
    write('two.yaml', text);
    await editor().open('two.yaml');
    await editor().command('Headroom: Show Budget Timeline');
    const lost = () => row('soak, 10m, cannot finish within its own timeout');
    await lost().locator('.bar.cut').waitFor();
    await inBothThemes('timeline-own-timeout');

    write('two.yaml', text.replace('15m', '15m\n    fin'));
    await editor().webview.getByText('This is how it last stood').waitFor();
    await Promise.all([page.waitForEvent('load'), editor().command('Developer: Reload Window')]);
    await editor().webview.getByText('The run cannot be read at the moment').waitFor({ timeout: 60_000 });
    write('two.yaml', text);
    await lost().waitFor();
  });

  it('shows every name of a real pipeline in full, and its tasks in sequence', async () => {
    cpSync('test/fixtures/mostly-untimed-run.yaml', join(editor().folder, 'untimed.yaml'));
    await editor().open('untimed.yaml');
    await editor().command('Headroom: Show Budget Timeline');
    await row('comment-on-the-merge-request, up to 1h (default), never starts in the worst case').waitFor();
    const isCut = (names: Element[]) => names.filter((name) => name.scrollWidth > name.clientWidth).length;
    expect(await editor().webview.locator('.row .name').evaluateAll(isCut)).toBe(0);
    const bar = async (name: string) => (await row(name).locator('.bar').first().boundingBox())!;
    const [first, second] = [await bar('fetch-the-sources'), await bar('find-changed-services')];
    expect(first.width).toBeGreaterThan(20);
    expect(second.x).toBeCloseTo(first.x + first.width, 0);
    await inBothThemes('timeline-untimed');
  });

  it('previews a fix that edits another file', async () => {
    const { page } = editor();
    const runOf = (name: string) =>
      tekton('PipelineRun', { timeouts: { pipeline: '20m' }, pipelineRef: { name: 'ci' } }, { name });
    write('ci.yaml', tekton('Pipeline', { tasks: [task('a', 'make', { timeout: '30m' })] }, { name: 'ci' }));
    write('ci-runs.yaml', [runOf('first'), runOf('second')]);
    await editor().open('ci-runs.yaml', 7);
    await editor().squiggles('warning').first().waitFor();
    const fix = page.locator('.action-widget .monaco-list-row', { hasText: '(in ci.yaml, for both runs)' });
    await page.keyboard.press('End');
    const offered = async () => {
      if (!(await fix.count())) await page.keyboard.press('Control+.');
      return fix.count();
    };
    await expect.poll(offered, { interval: 1500 }).toBe(1);
    await editor().screenshot('quick-fixes-shared');
    // The list ignores the mouse until that has moved.
    await fix.hover({ force: true });
    await fix.click({ force: true });
    const preview = page.locator('.bulk-edit-panel');
    await preview.getByText('ci.yaml').waitFor();
    await editor().screenshot('quick-fix-preview');
    await preview.getByRole('button', { name: 'Discard' }).click();
    expect(await page.locator('.tab.dirty').count()).toBe(0);
  });

  it('moves through the timeouts snippet with Tab', async () => {
    const { page } = editor();
    write('snippet.yaml', toYaml(run(undefined, [task('a')])).replace('spec:\n', 'spec:\n  tim\n'));
    await editor().open('snippet.yaml', 6);
    await page.keyboard.press('End');
    await page.keyboard.press('Control+Space');
    await page.locator('.suggest-widget .monaco-list-row.focused', { hasText: 'timeouts' }).waitFor();
    await page.keyboard.press('Enter');
    for (const value of ['30m', '15m', '10m']) {
      // Slowly, so that suggestions have the time to open.
      await page.keyboard.type(value, { delay: 200 });
      await page.keyboard.press('Tab');
    }
    const lines = await editor()
      .line(/(pipeline|tasks|finally):\s\d/)
      .allInnerTexts();
    expect(lines.map((line) => /\w+:\s[\dhm]+/.exec(line)![0].replace(/\s/, ' ')).sort()).toEqual([
      'finally: 10m',
      'pipeline: 30m',
      'tasks: 15m',
    ]);
    await editor().command('File: Revert File');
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
    // A line that is drawn anew has no colour for a moment.
    await vi.waitFor(async () => {
      const duration = await colour(/timeout:\s15m/, '15m');
      expect(duration).toBe(await colour(/retries:\s3/, '3'));
      expect([duration, '']).not.toContain(await colour(/name:\sdeploy/, 'deploy'));
    }, 30_000);
  });
});
