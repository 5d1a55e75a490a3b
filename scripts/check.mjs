// `npm run check`: types and format beside the lint rules, which take as long as those together.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const LANES = ['eslint .', 'tsc -p . && tsc -p client/tsconfig.pages.json && prettier --check --log-level warn .'];

const ends = await Promise.all(
  LANES.map((command) => once(spawn(command, { shell: true, stdio: 'inherit' }), 'close')),
);
if (ends.some(([code]) => code !== 0)) process.exitCode = 1;
