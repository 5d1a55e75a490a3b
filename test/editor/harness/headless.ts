// Runs the suite in code-server, with Chromium as its window.
import { format } from 'node:util';
import { launchBrowser } from './browser';
import { startCodeServer } from './code-server';

/** The workbench logs these through the same channel as Mocha. */
const noise =
  /additional builtin extensions|connection token|Creating a socket|reconnection-grace-time|Service Worker|workbench contribution/;

export async function runHeadless(suite: string, env: Record<string, string>): Promise<void> {
  const server = await startCodeServer({ env });
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await page.exposeFunction('codeAutomationLog', (_level: string, args: unknown[]) => {
      const line = format(...args);
      if (!noise.test(line)) console.log(line);
    });
    await new Promise<void>((resolve, reject) => {
      const exit = (code: number): void => (code ? reject(new Error(`The editor exited with ${code}.`)) : resolve());
      setTimeout(() => reject(new Error('The suite did not finish within five minutes.')), 300_000).unref();
      page.on('crash', () => reject(new Error('The browser crashed.')));
      page
        .exposeFunction('codeAutomationExit', exit)
        .then(() => page.goto(server.url({ extensionDevelopmentPath: process.cwd(), extensionTestsPath: suite })))
        .catch(reject);
    });
  } finally {
    await browser.close();
    await server.stop();
  }
}
