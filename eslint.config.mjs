import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const up = String.raw`(\.\./)+`;
const local = String.raw`\./.*`;
const common = `${up}common/.*`;
const protocol = `${up}(server/src/)?protocol`;
const coreApi = `${up}core`;
const core = (...folders) => `(${up}|\\./)(${folders.join('|')})(/.*)?`;
const coreBase = ['budget', 'yaml', 'script', 'model'];

/** Files matching `glob` may import what `allowed` matches, and nothing else. */
const mayImport = (glob, ...allowed) => ({
  files: [glob],
  rules: {
    'no-restricted-imports': [
      'error',
      { patterns: [{ regex: `^(?!(${allowed.join('|')})$)`, message: 'See "Imports" in docs/architecture.md.' }] },
    ],
  },
});

export default defineConfig(
  { ignores: ['dist/', 'out/', '.vscode-test/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.ts'], extends: [tseslint.configs.recommended] },
  {
    files: ['{client,server}/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  mayImport('server/src/protocol.ts'),
  mayImport('server/src/common/**', local),
  mayImport('server/src/core/*.ts', local, common, protocol),
  mayImport('server/src/core/yaml/**', local, 'yaml', 'js-yaml'),
  mayImport('server/src/core/budget/**', local, common, core('yaml')),
  mayImport(
    'server/src/core/script/**',
    local,
    common,
    core('budget', 'yaml', 'model/words', 'model/finding'),
    'unbash',
  ),
  mayImport('server/src/core/model/**', local, common, core(...coreBase)),
  mayImport('server/src/core/{tekton,argo}/**', local, common, core(...coreBase)),
  mayImport('server/src/core/history/**', local, common, protocol, core(...coreBase)),
  mayImport('server/src/core/project/**', local, common, core(...coreBase, 'tekton', 'argo', 'history')),
  mayImport('server/src/core/{rules,features}/**', local, common, protocol, core(...coreBase, 'project', 'history')),
  mayImport('server/src/workspace/**', local, common, coreApi, 'node:.*', 'ignore', 'unbash'),
  mayImport(
    'server/src/lsp/**',
    local,
    common,
    coreApi,
    protocol,
    `${up}workspace/.*`,
    'node:.*',
    'vscode-(languageserver|uri).*',
  ),
  mayImport(
    'server/src/cli/**',
    local,
    common,
    coreApi,
    protocol,
    `${up}(workspace|lsp)/.*`,
    `${up}package.json`,
    'node:.*',
    'commander',
    'picocolors',
  ),
  mayImport(
    'client/src/**',
    local,
    `${up}(commands|views|webview|cluster)/.*`,
    `${up}host`,
    String.raw`\.\./[\w-]+(/[\w-]+)?`,
    `${up}server/src/common/.*`,
    protocol,
    'node:.*',
    'vscode',
    'vscode-languageclient/node',
  ),
  mayImport(
    'client/src/cluster/**',
    local,
    String.raw`\.\./(?!commands|views|host)[\w-]+(/[\w-]+)?`,
    `${up}server/src/common/.*`,
    protocol,
    'node:.*',
    '@kubernetes/client-node',
    'undici',
    `${up}server/src/workspace/compressed-nodes`,
    'yaml',
  ),
  mayImport('client/webview/**', local, String.raw`\.\./[\w-]+`, protocol, `${up}server/src/common/.*`),
);
