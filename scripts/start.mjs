// `npm start [-- PATH…]`: build, lint, package, and say how to install.
import { execSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
const given = process.argv.slice(2);

execSync('npm run -s package', { stdio: ['ignore', 'ignore', 'inherit'] });

const lint = spawnSync(
  process.execPath,
  [resolve('dist/headroom.js'), 'lint', ...(given.length ? given : ['examples'])],
  {
    // npm runs scripts in the project's root; the user's paths are relative to where they typed the command.
    cwd: given.length ? process.env.INIT_CWD : undefined,
    stdio: 'inherit',
  },
);

console.log(`\nInstall the extension:\n\n  code --install-extension ${resolve(`${name}-${version}.vsix`)}\n`);

// Findings are what this command is there to show, so only a lint that could not run fails it.
process.exitCode = lint.status === 1 ? 0 : (lint.status ?? 3);
