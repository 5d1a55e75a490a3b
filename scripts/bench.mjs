// `npm run bench -- CATALOG [PART…]`: the benchmarks of docs/benchmarks.md, one after another.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

const PARTS = ['lint', 'history', 'runs', 'drain'];
const given = process.argv.slice(2);
const chosen = given.filter((argument) => PARTS.includes(argument));
const path = given.find((argument) => !PARTS.includes(argument));
const catalog = path ? resolve(process.env.INIT_CWD ?? '.', path) : '../shared/public/tektoncd--catalog';

for (const part of chosen.length ? chosen : PARTS) {
  console.log(`\n${part}`);
  if (part === 'lint' && !existsSync(join(catalog, 'task'))) {
    console.error('Skipped: give the path of a checkout of tektoncd/catalog, as in `npm run bench -- PATH`.');
    process.exitCode = 1;
    continue;
  }
  const args = ['scripts/run-ts.mjs', `test/bench/${part}.ts`, ...(part === 'lint' ? [catalog] : [])];
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
