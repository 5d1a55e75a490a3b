// The injections, on top of the editor's own YAML grammar.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import oniguruma from 'vscode-oniguruma';
import textmate from 'vscode-textmate';
import { beforeAll, describe, expect, it } from 'vitest';
import { findCodeServer } from '../editor/harness/code-server';
import { toolsFor } from '../support/tools';

const editor = toolsFor('the grammar tests', findCodeServer);

async function tokenizer(injected: boolean) {
  const folder = join(editor!, 'share/code-server/lib/vscode/extensions/yaml/syntaxes');
  const ours = JSON.parse(readFileSync('package.json', 'utf8')).contributes.grammars;
  const grammars = [...readdirSync(folder).map((name) => join(folder, name)), ...ours.map(({ path }) => path)].map(
    (path) => JSON.parse(readFileSync(path, 'utf8')),
  );
  const registry = new textmate.Registry({
    onigLib: Promise.resolve({
      createOnigScanner: oniguruma.createOnigScanner,
      createOnigString: oniguruma.createOnigString,
    }),
    loadGrammar: async (scope) => grammars.find(({ scopeName }) => scopeName === scope),
    getInjections: (scope) => (injected && scope === 'source.yaml' ? ours.map(({ scopeName }) => scopeName) : []),
  });
  const grammar = (await registry.loadGrammar('source.yaml'))!;
  return (text: string) => {
    let state = textmate.INITIAL;
    return text.split('\n').flatMap((line) => {
      const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
      state = ruleStack;
      return tokens.map(({ startIndex, endIndex, scopes }) => ({
        text: line.slice(startIndex, endIndex),
        scope: scopes.at(-1)!,
      }));
    });
  };
}

describe.skipIf(!editor)('the grammar', () => {
  let [plain, ours] = [] as Awaited<ReturnType<typeof tokenizer>>[];
  beforeAll(async () => {
    await oniguruma.loadWASM(readFileSync('node_modules/vscode-oniguruma/release/onig.wasm'));
    [plain, ours] = [await tokenizer(false), await tokenizer(true)];
  });

  it.each([
    ['a: x $(params.url) y', 'params.url'],
    ['a: $(params.url)', 'params.url'],
    ['a: "$(tasks.build.results.list[*])"', 'tasks.build.results.list[*]'],
    ['script: |\n  cd $(workspaces.source.path)', 'workspaces.source.path'],
    ['a: "{{inputs.parameters.x}}"', 'inputs.parameters.x'],
    ["a: '{{=asInt(retries) + 1}}'", '=asInt(retries) + 1'],
    ['timeout: 1h30m # why', '1h30m'],
    ['spec:\n  - timeout: "1.5h"', '1.5h'],
    ['backoff: {duration: 10s, factor: 2}', '10s'],
  ])('marks %j, and leaves what follows alone', (text, marked) => {
    const rest = '\nnext: [value, 1]';
    expect(
      ours(text)
        .filter(({ scope }) => /^variable\.other\.(tekton|argo)|duration/.test(scope))
        .map((token) => token.text),
    ).toEqual([marked]);
    expect(ours(text + rest).slice(-8)).toEqual(plain(text + rest).slice(-8));
  });

  it.each([
    'run: echo $(date) $(git rev-parse HEAD)',
    'if: ${{ steps.a.outputs.b }}',
    'image: "{{ .Values.image }}"',
    'cpu: 100m',
    'timeout: 1d',
    'timeout: 5m or so',
    '# timeout: 5m $(params.x)',
    'text: |\n  timeout: 5m',
  ])('leaves %j as it was', (text) => expect(ours(text)).toEqual(plain(text)));
});
