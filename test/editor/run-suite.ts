// `node scripts/run-ts.mjs test/editor/run-suite.ts [PATTERN]`: runs suite/ in an extension host, on the built dist/.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { toolsFor } from '../support/tools';
import { findChromium } from './harness/browser';
import { findCodeServer } from './harness/code-server';
import { findDesktop, runOnDesktop } from './harness/desktop';
import { runHeadless } from './harness/headless';

const desktop = findDesktop();

if (desktop ?? toolsFor('the extension host tests', () => [findChromium(), findCodeServer()])) {
  // Inside the extension's folder, so that the tests get the extension's own `vscode` module.
  mkdirSync('out', { recursive: true });
  const outdir = mkdtempSync(resolve('out/suite-'));
  process.on('exit', () => rmSync(outdir, { recursive: true, force: true }));

  await build({
    entryPoints: ['test/editor/suite/index.ts', 'test/editor/suite/*.test.ts'],
    outdir,
    bundle: true,
    packages: 'external',
    platform: 'node',
  });

  const suite = join(outdir, 'index.js');
  const env = { HEADROOM_TEST_GREP: process.argv[2] ?? '' };
  try {
    await (desktop ? runOnDesktop(desktop, suite, env) : runHeadless(suite, env));
    // The workbench also reports success when the extension host dies.
    if (!existsSync(join(outdir, 'passed'))) throw new Error('The extension host ended before the suite did.');
  } catch (error) {
    console.error(String(error));
    process.exit(1);
  }
}
