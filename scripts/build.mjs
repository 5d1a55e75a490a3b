import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const shared = { bundle: true, minify: true, metafile: true, outdir: 'dist', logLevel: 'warning' };

const results = await Promise.all([
  build({
    ...shared,
    entryPoints: {
      extension: 'client/extension.ts',
      headroom: 'cli/main.ts',
      'headroom-cluster': 'cli/cluster/index.ts',
      cluster: 'client/cluster.ts',
    },
    platform: 'node',
    target: 'node20',
    external: ['vscode'],
    loader: { '.md': 'text' },
    // The Node build of `yaml` reads process.env once per token; its browser build is the same parser without that.
    alias: { yaml: './node_modules/yaml/browser/index.js' },
  }),
  build({
    ...shared,
    entryPoints: ['client/**/main.ts', 'client/**/style.css'],
    outbase: 'client',
    target: 'es2022',
  }),
]);

// The bundles hold their dependencies, so their licences have to travel with them.
const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((input) => input.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
    '\n\n',
  );
});
writeFileSync('dist/THIRD-PARTY.txt', notices.join(`\n${'-'.repeat(80)}\n`));
