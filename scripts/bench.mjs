// `npm run bench -- [CATALOG [ARGO]] [PART[:CASE]…]`: the benchmarks of docs/benchmarks.md, one after another.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

const LINTER = ['lint', 'edit', 'scale'];
const PARTS = [...LINTER, 'history', 'runs', 'drain'];
const given = process.argv.slice(2);
const chosen = given.filter((argument) => PARTS.includes(argument.split(':')[0]));
const [catalog = '../shared/public/tektoncd--catalog', argo = '../shared/public/argoproj--argo-workflows'] = given
  .filter((argument) => !chosen.includes(argument))
  .map((path) => resolve(process.env.INIT_CWD ?? '.', path));

for (const choice of chosen.length ? chosen : PARTS) {
  console.log(`\n${choice}`);
  const [part, ...cases] = choice.split(':');
  if (LINTER.includes(part) && !(existsSync(join(catalog, 'task')) && existsSync(join(argo, 'examples')))) {
    console.error(
      'Skipped: give checkouts of tektoncd/catalog and argoproj/argo-workflows, as in `npm run bench -- CATALOG ARGO`.',
    );
    process.exitCode = 1;
    continue;
  }
  const inputs = LINTER.includes(part) ? [catalog, argo, ...cases] : [];
  const args = ['scripts/run-ts.mjs', `test/bench/${part}.ts`, ...inputs];
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
