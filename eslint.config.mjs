import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const SOURCE = '{core,cluster,server,cli,client}/**/*.ts';

const ENGINE_OR_KIND = '/^([Tt]ekton|[Aa]rgo|(Cluster|Cron)?(Pipeline|Task|Workflow|StepAction)(Run|Template)?)$/';

const up = String.raw`(\.\./)+`;
const local = String.raw`\./.*`;
const folders = (...names) => `${up}(${names.join('|')})(/.*)?`;
/** What the core shows to the other layers. An engine's own folder is not among it. */
const core = `${up}core(/(arguments|base|engines|history|protocol|run))?`;
const shared = ['base', 'yaml', 'budget', 'script', 'model', 'protocol'];

/** Files matching `glob` may import what `allowed` matches, and nothing else. */
const mayImport = (glob, ...allowed) => ({
  files: [glob],
  rules: {
    'no-restricted-imports': [
      'error',
      { patterns: [{ regex: `^(?!(${[local, ...allowed].join('|')})$)`, message: 'See docs/architecture.md.' }] },
    ],
  },
});

export default defineConfig(
  { ignores: ['dist/', 'out/', '.vscode-test/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.ts'], extends: [tseslint.configs.recommended] },
  {
    files: [SOURCE],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: ['tsconfig.json', 'client/tsconfig.pages.json'] } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    files: ['core/**/*.ts'],
    rules: {
      'no-restricted-globals': ['error', 'process', 'console', 'fetch', 'performance', 'setTimeout', 'setInterval'],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now' },
        { object: 'Math', property: 'random' },
      ],
    },
  },
  {
    files: [SOURCE],
    // In a shell script, a Pipeline is commands joined by `|`.
    ignores: ['core/engines/**', 'core/script/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: `:matches(BinaryExpression, SwitchCase) > Literal[value=${ENGINE_OR_KIND}]`,
          message: 'Ask the engine: see core/engines/engine.ts.',
        },
      ],
    },
  },
  {
    files: ['client/**/*.ts'],
    ignores: ['client/shared/notify.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['Information', 'Warning', 'Error'].map((kind) => ({
          property: `show${kind}Message`,
          message: 'Use notify.ts, which escapes.',
        })),
      ],
    },
  },
  mayImport('core/*.ts'),
  mayImport('core/base/**', '@kubernetes/client-node', 'fastest-levenshtein'),
  mayImport('core/yaml/**', 'yaml', 'js-yaml'),
  mayImport('core/budget/**', folders('base', 'yaml')),
  mayImport('core/script/**', folders('base', 'budget', 'yaml', 'model/words', 'model/finding'), 'unbash'),
  mayImport('core/{model,run}/**', folders(...shared), `${up}rules/list`),
  mayImport(
    'core/engines/**',
    folders(...shared, 'run'),
    String.raw`\.\./(engine|executor|metadata|resolved|submitter)`,
    'node:zlib',
    'croner',
    'fzstd',
  ),
  mayImport('core/engines/*/check/**', folders(...shared), String.raw`\.\./[\w-]+`, `${up}check-(metadata|reference)`),
  mayImport(
    'core/{history,project,rules,features}/**',
    folders(...shared, 'run', 'project', 'history'),
    `${up}engines`,
  ),
  mayImport('core/features/suggest/**', folders(...shared, 'project', 'fixes', 'uses')),
  mayImport(
    'cluster/**',
    core,
    folders('kube', 'runs'),
    'node:.*',
    '@kubernetes/client-node',
    'env-paths',
    'socks',
    'undici',
    'unbash',
    'write-file-atomic',
    'ws',
    'yaml',
  ),
  mayImport('cluster/why/**', core, folders('inspect', 'kube', 'logs', 'runs')),
  mayImport('cluster/inspect/verdicts/**', core, String.raw`\.\./[\w-]+`),
  mayImport('server/workspace/**', core, 'node:.*', '@exodus/bytes/.*', 'ignore', 'unbash', 'write-file-atomic'),
  mayImport('server/lsp/**', core, folders('workspace'), 'node:.*', 'vscode-(languageserver|uri).*'),
  mayImport(
    'cli/**',
    core,
    folders('server'),
    `${up}(package.json|docs/rules.md)`,
    '@exodus/bytes/.*',
    'node:.*',
    'commander',
    'diff',
    'js-yaml',
    'picocolors',
  ),
  mayImport(
    'cli/cluster/**',
    core,
    folders('cluster', 'server/workspace'),
    String.raw`\.\./[\w-]+`,
    'node:.*',
    'js-yaml',
    'picocolors',
    'wrap-ansi',
  ),
  mayImport(
    'client/**',
    core,
    folders('cluster', 'shared'),
    `${up}(host|lazy)`,
    'node:.*',
    'vscode(-languageclient/node)?',
  ),
  mayImport('client/*/page/**', `${up}core/(base|protocol|run)`, `${up}cluster/\\w+/page`, `${up}shared/dom`),
);
