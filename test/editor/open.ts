// `npm run editor`: opens examples/ in a real editor that has the extension.
import { execSync } from 'node:child_process';
import { findOnPath, Unavailable } from '../support/tools';
import { packagedExtension, startCodeServer } from './harness/code-server';
import { createProfile } from './harness/profile';

const options = { folder: 'examples' };

if (findOnPath('code')) {
  const profile = createProfile(options);
  process.on('exit', profile.remove).on('SIGINT', () => process.exit(130));
  // Through a shell, because on Windows `code` is a batch file.
  const code = (...args: string[]): void => {
    const command = ['code', ...[...profile.args, ...args].map((arg) => `"${arg}"`)].join(' ');
    execSync(command, { env: { ...process.env, ...profile.env }, stdio: 'inherit' });
  };
  code('--install-extension', packagedExtension());
  console.log('Close the window to stop.');
  code('--new-window', '--wait', profile.folder);
} else {
  try {
    const server = await startCodeServer({ ...options, vsix: packagedExtension() });
    console.log(`\nOpen this in a browser, and press Ctrl+C here to stop:\n\n  ${server.url()}\n`);
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    console.error(`No editor: "code" is not on PATH, and ${error.message}`);
    process.exitCode = 1;
  }
}
