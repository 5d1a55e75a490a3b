// `node scripts/run-ts.mjs test/bench/validity.ts FOLDER [SEED] [OBJECTS]`: plants mistakes in the objects below FOLDER,
// and counts how many of those that an engine refuses get an error. docs/validity.md has the method.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { verdictOf } from '../engines/oracles';
import { documentsOf, isArgo, MISTAKE_KINDS, picker, plant, readObject } from '../support/mistakes';
import { findingsIn, projectOf } from '../support/project';
import { peers } from './peers';

const [folder, seed = '1', objects = '300'] = process.argv.slice(2);
const out = resolve('out/validity');
rmSync(out, { recursive: true, force: true });
mkdirSync(join(out, 'peer'), { recursive: true });

function isObject(text: string): boolean {
  try {
    const { apiVersion, kind } = readObject(text);
    return /^tekton\.dev\//.test(apiVersion) || (isArgo(text) && /Workflow(Template)?$/.test(kind));
  } catch {
    return false;
  }
}

const errorsOf = (name: string, text: string) =>
  findingsIn(projectOf({ [name]: text }), `/repo/${name}`).filter(({ severity }) => severity === 'error');

// It reports nothing on a file below its cache.
process.env.TL_CACHE_DIR = join(out, 'peer', 'cache');
const { Config, Linter } = await import(pathToFileURL(join(peers, 'node_modules/@ibm/tekton-lint/dist/index.js')).href);

let files = 0;

/** Its errors and warnings. A crash counts as one. */
async function tektonLint(text: string): Promise<string[]> {
  // It remembers a file's lines by its name.
  const file = join(out, 'peer', `${files++}.yaml`);
  writeFileSync(file, text);
  try {
    const problems = await Linter.run(Object.assign(Config.getDefaultConfig(), { globs: [file] }));
    return problems.map(({ message }) => message);
  } catch (error) {
    return [String(error)];
  }
}

const all = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((name) => /\.ya?ml$/.test(name))
  .sort()
  .flatMap((name) =>
    documentsOf(join(folder, name))
      .filter(isObject)
      .map((text) => ({ name, text })),
  );

const taken: typeof all = [];
for (const object of all) {
  const { refused, refusedByCrd } = await verdictOf(object.text);
  if (refused || refusedByCrd) continue;
  const [error] = errorsOf(object.name, object.text);
  if (error) console.log(`Taken by its engine, yet an error: ${object.name}: ${error.message}`);
  else taken.push(object);
}
console.log(`The engines take ${taken.length} of ${all.length} objects as they are.`);

const pick = picker(Number(seed));
for (const engine of ['Tekton', 'Argo']) {
  const rows = Object.fromEntries(
    [...MISTAKE_KINDS, 'all'].map((kind) => [kind, { refused: 0, headroom: 0, peer: 0 }]),
  );
  const pool = taken.filter(({ text }) => isArgo(text) === (engine === 'Argo'));
  for (let count = 0; count < Number(objects) && pool.length; count++) {
    const [{ name, text }] = pool.splice(pool.indexOf(pick(pool)!), 1);
    const before = engine === 'Tekton' ? await tektonLint(text) : [];
    for (const kind of MISTAKE_KINDS) {
      const planted = plant(text, kind, pick);
      if (!planted) continue;
      const { refused: reason, refusedByCrd } = await verdictOf(planted.text);
      const [error] = errorsOf(name, planted.text);
      // A miss, or an error that only a run could confirm.
      if (!refusedByCrd && !reason !== !error) {
        const file = join(
          out,
          `${reason ? 'missed' : 'admitted'}-${engine}-${count}-${kind.replaceAll(' ', '-')}.yaml`,
        );
        const why = reason ?? `line ${error.line + 2}: ${error.message}`;
        writeFileSync(file, `# ${name}: ${planted.path}\n# ${why.replace(/\s+/g, ' ')}\n${planted.text}`);
      }
      if (!reason) continue;
      const byPeer = engine === 'Argo' || (await tektonLint(planted.text)).some((one) => !before.includes(one));
      for (const row of [rows[kind], rows.all]) {
        row.refused++;
        if (error) row.headroom++;
        if (byPeer) row.peer++;
      }
    }
  }
  console.log(`${engine}, with ${engine === 'Argo' ? 'argo lint' : 'tekton-lint'} as the peer`);
  console.table(rows);
}
console.log(`Each case on which Headroom and an engine differ is in ${out}.`);
