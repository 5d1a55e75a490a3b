// `npm run check`: types and format beside the lint rules, which take as long as those together.
// A command that is given runs beside them. It comes first, and they use the time in which it waits.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';

const LANES = ['eslint .', 'tsc -p . && tsc -p client/tsconfig.pages.json && prettier --check --log-level warn .'];

async function run(command) {
  const [code] = await once(spawn(command, { shell: true, stdio: 'inherit' }), 'close');
  return code === 0 ? [] : command;
}

const given = process.argv.slice(2).map(run);
if (given.length) setPriority(constants.priority.PRIORITY_LOW);
const failed = (await Promise.all([...given, ...LANES.map(run)])).flat();
for (const command of failed) console.error(`Failed: ${command}`);
if (failed.length) process.exitCode = 1;
