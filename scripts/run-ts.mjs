// `node scripts/run-ts.mjs FILE.ts [ARG…]`: runs TypeScript from the project's root, which Node 20 cannot do itself.
import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const entry = resolve(process.argv.splice(2, 1)[0]);
process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// Inside the project, so that the bundle finds node_modules wherever FILE is.
const outfile = join('out', `run-${process.pid}.mjs`);
await build({
  entryPoints: [entry],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  sourcemap: 'inline',
});
process.on('exit', () => rmSync(outfile, { force: true }));
process.setSourceMapsEnabled(true);
await import(pathToFileURL(outfile).href);
