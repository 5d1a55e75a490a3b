import { afterAll, afterEach, beforeAll, describe } from 'vitest';
import { toolsFor } from '../../support/tools';
import { findChromium } from '../harness/browser';
import { findCodeServer } from '../harness/code-server';
import { Editor, type EditorOptions } from '../harness/driver';

/** A `describe` whose tests share one editor. A test that fails leaves a screenshot in out/screenshots/. */
export function describeEditor(title: string, options: EditorOptions, tests: (editor: () => Editor) => void): void {
  const tools = toolsFor(`the UI tests of ${title}`, () => [findChromium(), findCodeServer()]);

  describe.skipIf(!tools)(title, () => {
    let editor: Editor;
    beforeAll(async () => {
      editor = await Editor.start(options);
    });
    afterEach(async ({ task }) => {
      if (task.result?.state !== 'fail') return;
      await editor.screenshot(`failed-${task.name.replace(/\W+/g, '-')}`);
      // An edit that it left unsaved would fail the next tests too.
      if (await editor.page.locator('.tab.active.dirty').count()) await editor.command('File: Revert File');
    });
    afterAll(() => editor?.close());
    tests(() => editor);
  });
}
