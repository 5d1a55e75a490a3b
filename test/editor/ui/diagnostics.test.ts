import { expect, it } from 'vitest';
import { describeEditor } from './support';

// As a new user meets it: in a folder that is not yet trusted.
describeEditor('the packaged extension', { isRestricted: true }, (editor) => {
  it('underlines the retries that overrun, and explains them in a hover', async () => {
    await editor().open('tekton/retries-overrun.yaml');
    await editor().page.locator('.codelens-decoration', { hasText: 'Worst' }).waitFor();
    const hover = await editor().hoverSquiggle('warning');

    await expect.poll(() => hover.innerText()).toContain('4 × 15m = 1h');
    expect(await hover.innerText()).toContain('retries-overrun');
    const squiggle = await editor().squiggles('warning').boundingBox();
    const line = await editor().line('retries: 3').boundingBox();
    expect(squiggle?.y).toBeCloseTo(line!.y, -1);
    await editor().screenshot('hover');
  });

  it('underlines an impossible budget as an error', async () => {
    await editor().open('tekton/impossible-budget.yaml');
    const hover = await editor().hoverSquiggle('error');

    await expect.poll(() => hover.innerText()).toContain('impossible-budget');
  });

  it('offers Run only once the folder is trusted', async () => {
    const { page } = editor();
    const lens = (text: RegExp) => page.locator('.codelens-decoration a', { hasText: text });
    await editor().open('tekton/retries-overrun.yaml');
    await lens(/Worst\scase:\stasks\s1h/).click();
    await editor().webview.getByRole('option', { name: 'deploy' }).waitFor();
    expect(await lens(/^Run$/).count()).toBe(0);
    await editor().showView('Headroom');
    await page.getByText('contacts no cluster from an untrusted workspace').waitFor();
    await editor().screenshot('restricted');

    await editor().command('Workspaces: Manage Workspace Trust');
    await page
      .getByRole('button', { name: /^Trust/ })
      .first()
      .click();
    await page.locator('.statusbar-item', { hasText: 'Restricted Mode' }).waitFor({ state: 'hidden' });
    await page.keyboard.press('Escape');
    await editor().open('tekton/retries-overrun.yaml');
    await lens(/^Run$/).waitFor();
    await editor().command('View: Close All Editors');
  });

  it('ticks a step of the walkthrough only when it has worked', async () => {
    const { page } = editor();
    const step = (id: string) => page.locator(`.getting-started-step[data-step-id$="#${id}"]`);
    const ticked = page.locator('.getting-started-step:has(.codicon.complete)');
    await editor().command('Welcome: Open Walkthrough');
    await editor().pick('Get started with Headroom');

    // There is no cluster, so each of these fails.
    for (const [id, button] of [
      ['run', 'Show Runs'],
      ['configure', 'Read from Cluster'],
      ['drain', 'Plan Drain'],
    ]) {
      await step(id).click();
      await step(id).getByRole('button', { name: button }).click();
      if (id === 'run') continue;
      const toast = editor().toast('No kubeconfig');
      await toast.hover();
      await toast.getByRole('button', { name: 'Clear Notification' }).click();
      await toast.waitFor({ state: 'detached' });
    }
    await step('find').click();
    await step('find').getByRole('button', { name: 'Open an Example' }).click();
    await editor().squiggles('warning').waitFor();
    await page.locator('.tab', { hasText: /Welcome|Walkthrough/ }).click();
    await expect.poll(() => ticked.allInnerTexts()).toEqual([expect.stringContaining('Find and mend')]);
    await editor().screenshot('walkthrough');
  });
});
