// Drives the packaged extension in a real editor, the way a user would. UI tests use it, and so can a script:
//
//     const editor = await Editor.start();
//     await editor.open('tekton/retries-overrun.yaml');
//     await editor.hoverSquiggle('warning');
//     await editor.screenshot('look');
//     await editor.close();
//
// Run the script with `npm run package && node scripts/run-ts.mjs SCRIPT.ts`.
import { resolve } from 'node:path';
import type { Browser, FrameLocator, Locator, Page, PageScreenshotOptions } from 'playwright-core';
import { launchBrowser } from './browser';
import { packagedExtension, startCodeServer, type CodeServer } from './code-server';
import type { ProfileOptions } from './profile';

type Text = string | RegExp;
type Severity = 'error' | 'warning' | 'info';

export interface EditorOptions extends ProfileOptions {
  viewport?: { width: number; height: number };
  /** Device pixels per CSS pixel; 2 gives sharp screenshots. */
  scale?: number;
}

const themeSettings = {
  'window.autoDetectColorScheme': true,
  'workbench.preferredLightColorTheme': 'Light Modern',
  'workbench.preferredDarkColorTheme': 'Dark Modern',
};

export class Editor {
  private constructor(
    readonly page: Page,
    private readonly browser: Browser,
    private readonly server: CodeServer,
  ) {}

  static async start({ viewport = { width: 1280, height: 800 }, scale, ...profile }: EditorOptions = {}) {
    const settings = { ...themeSettings, ...profile.settings };
    const server = await startCodeServer({ ...profile, settings, vsix: packagedExtension() });
    let browser: Browser | undefined;
    try {
      browser = await launchBrowser();
      const page = await browser.newPage({ viewport, deviceScaleFactor: scale, colorScheme: 'dark' });
      await page.goto(server.url());
      await page.locator('.explorer-folders-view').waitFor({ timeout: 90_000 });
      return new Editor(page, browser, server);
    } catch (error) {
      await browser?.close();
      await server.stop();
      throw error;
    }
  }

  /** The workspace folder on disk. */
  get folder(): string {
    return this.server.folder;
  }

  /** Opens a file, given relative to the workspace folder, and puts the cursor on `line`. */
  async open(path: string, line = 1): Promise<void> {
    const file = resolve(this.folder, path);
    await this.fromPalette(`${file}:${line}`, file.slice(file.lastIndexOf('/') + 1));
    await this.page
      .locator(`.monaco-editor[data-uri$="${encodeURI(file)}"] .view-line`)
      .first()
      .waitFor();
  }

  /** Runs a command by its title in the palette. */
  command(title: string): Promise<void> {
    return this.fromPalette(`>${title}`, title);
  }

  /** The palette lists only what was enabled when it opened, and closes when a page that is loading takes the focus. */
  private async fromPalette(query: string, text: string): Promise<void> {
    const row = this.page.locator('.quick-input-list .monaco-list-row', { hasText: text }).first();
    for (let tries = 1; ; tries++) {
      try {
        await this.page.keyboard.press('F1');
        await this.input.fill(query, { timeout: 2000 });
        await row.waitFor({ timeout: 4000 });
        break;
      } catch (error) {
        if (tries > 8) throw error;
      }
      await this.page.keyboard.press('Escape');
    }
    await row.click();
  }

  /** Clicks a row of the open quick pick. */
  async pick(text: Text): Promise<void> {
    await this.page.locator('.quick-input-list .monaco-list-row', { hasText: text }).first().click();
  }

  /** The text field of the open quick pick or input box. */
  get input(): Locator {
    return this.page.locator('.quick-input-box input');
  }

  /** Lines of the active editor. Only those in view exist. */
  line(text: Text): Locator {
    return this.page.locator('.editor-group-container.active .view-line', { hasText: text });
  }

  squiggles(severity: Severity): Locator {
    return this.page.locator(`.editor-group-container.active .squiggly-${severity}`);
  }

  /** Returns the hover of the first squiggle in view. */
  hoverSquiggle(severity: Severity): Promise<Locator> {
    return this.hover(this.squiggles(severity).first());
  }

  /** Rests the mouse on `target`, such as `line('timeout').getByText('15m')`, and returns the hover. */
  async hover(target: Locator): Promise<Locator> {
    const hover = this.page.locator('.monaco-editor .monaco-hover:visible');
    await this.page.mouse.move(0, 0);
    await hover.waitFor({ state: 'hidden' });
    await target.waitFor();
    // Squiggles lie under the text, so Playwright's own hover() would wait for ever for them to be uncovered.
    let box = await target.boundingBox();
    // Code lenses and inlay hints arrive later than squiggles, and move the text.
    for (let before; JSON.stringify(box) !== JSON.stringify(before); box = await target.boundingBox()) {
      before = box;
      await this.page.waitForTimeout(1000);
    }
    if (!box) throw new Error(`${target} is not in view.`);
    await this.page.mouse.move(box.x + box.width / 2, box.y + box.height / 2, { steps: 5 });
    await hover.waitFor();
    return hover;
  }

  toast(text: Text): Locator {
    return this.page.locator('.notification-toast', { hasText: text });
  }

  /** Shows a view container of the activity bar. */
  async showView(title: string): Promise<void> {
    const tab = this.page.locator('.activitybar').getByRole('tab', { name: title });
    // Clicking the selected one would hide it.
    if ((await tab.getAttribute('aria-selected')) !== 'true') await tab.click();
  }

  treeItem(name: Text): Locator {
    return this.page.getByRole('treeitem', { name });
  }

  /** The content of the webview in view. */
  get webview(): FrameLocator {
    return this.page.frameLocator('iframe.webview.ready:visible').frameLocator('#active-frame');
  }

  async theme(colorScheme: 'light' | 'dark'): Promise<void> {
    await this.page.emulateMedia({ colorScheme });
    await this.page.locator(`.monaco-workbench.${colorScheme === 'dark' ? 'vs-dark' : 'vs'}`).waitFor();
  }

  /** Writes out/screenshots/NAME.png and returns its path. */
  async screenshot(name: string, clip?: PageScreenshotOptions['clip']): Promise<string> {
    const path = resolve('out/screenshots', `${name}.png`);
    await this.page.screenshot({ path, clip, animations: 'disabled' });
    return path;
  }

  async close(): Promise<void> {
    try {
      await this.browser.close();
    } finally {
      await this.server.stop();
    }
  }
}
