// `node scripts/run-ts.mjs test/bench/mutate.ts FOLDER`: damages every YAML file below FOLDER, and runs every feature.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { exercise, mutations } from '../support/mutation';
import { projectOf } from '../support/project';

const [folder, copies = '2'] = process.argv.slice(2);
const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => /\.ya?ml$/.test(name));
let slowest = 0;
for (const name of names) {
  for (const [index, text] of mutations(readFileSync(join(folder, name), 'utf8'), Number(copies)).entries()) {
    const start = performance.now();
    try {
      exercise(projectOf({ 'run.yaml': text }));
    } catch (error) {
      console.error(`Copy ${index} of ${name}:`, error);
      process.exitCode = 1;
    }
    slowest = Math.max(slowest, performance.now() - start);
  }
}
console.log(`${names.length * Number(copies)} damaged copies; the slowest took ${Math.round(slowest)} ms.`);
