// The editor loads this module in the extension host and calls `run`.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Mocha from 'mocha';
import { reset } from './support';

export async function run(): Promise<void> {
  const mocha = new Mocha({ timeout: 60_000, slow: 10_000, color: false, rootHooks: { afterEach: reset } });
  if (process.env.HEADROOM_TEST_GREP) mocha.grep(process.env.HEADROOM_TEST_GREP);
  for (const file of readdirSync(__dirname).sort()) {
    if (file.endsWith('.test.js')) mocha.addFile(join(__dirname, file));
  }

  const runner = await new Promise<Mocha.Runner>((resolve) => {
    const started: Mocha.Runner = mocha.run(() => resolve(started));
  });
  if (runner.failures) throw new Error(`${runner.failures} failed.`);
  if (!runner.stats?.passes) throw new Error('No test passed.');
  writeFileSync(join(__dirname, 'passed'), '');
}
