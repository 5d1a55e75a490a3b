import { expect, it } from 'vitest';
import { describeEditor } from './support';

describeEditor('the packaged extension', {}, (editor) => {
  it('underlines the retries that overrun, and explains them in a hover', async () => {
    await editor().open('tekton/retries-overrun.yaml');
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
});
