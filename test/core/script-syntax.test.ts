import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { argo, lint, pod, tekton, workflow } from '../support/project';

const inStep = (step: object) =>
  lint(tekton('Task', { params: [{ name: 'x' }], steps: [{ image: 'bash', ...step }] })).filter(
    ({ rule }) => rule === 'script-syntax',
  );
const inBash = (script: string) => inStep({ script: `#!/bin/bash\n${script}\n` });
const FIRST_LINE = inBash('fi')[0]!.line;

it.each([
  ['echo "a\necho "b"\necho "c"', 1, 'double quote is never closed'],
  ["echo \"a\nb\"\necho 'c\necho 'd'", 3, 'single quote is never closed'],
  ['a\nb=$(date\nc', 2, '`$(` is never closed'],
  ['echo ${a\nb', 1, '`${` is never closed'],
  ['if a; then\n  if b; then\n    c\nfi', 2, '`if` is never closed with `fi`'],
  ['a\nfor i in 1 2; do\n  b', 2, '`for` is never closed with `done`'],
  ['case $a in\n  b) c;;\nd e', 1, '`case` is never closed with `esac`'],
  ['f() {\n  a\ng() {\n  b\n}', 1, '`{` is never closed with `}`'],
  ['a\nif [ b ] then\n  c\nfi', 2, '`if` has no `then`'],
  ['while a\n  b\ndone', 1, '`while` has no `do`'],
  ['a\nfi', 2, '`fi` is out of place'],
  ['if a; then\n  # b\nfi', 3, 'Nothing follows `then`'],
  ['if a; then\n  cat <<EOF\n  b\n  EOF\nfi', 4, 'does not end the here-document'],
  ['a\nb |', 2, 'Nothing follows `|`'],
  ['a \\ \n  && b', 2, '`&&` is out of place'],
  ['echo (a', 1, '`(` is out of place'],
  ['a\n[[ b == ]]', 2, ''],
  ['a\nb=$(if c; then d)', 2, ''],
  ['rm !(a)', 1, 'shopt -s extglob'],
  ['a || exit 1\nfi', 2, '`fi` is out of place'],
])('tells the fault in %j on its line', (script, line, words) => {
  expect(inBash(script)).toMatchObject([{ line: FIRST_LINE + line - 1, message: expect.stringContaining(words) }]);
});

it.each([
  'exit 0\n)',
  'exec python3 -x "$0"\nprint("a")',
  'cat <<EOF\na\n  EOF',
  'shopt -s extglob\nrm !(a)',
  '[[ a == @(a|b) ]]',
  'echo $(params.x) $(params["x"]) "$(params.x[*])"',
  '[[ a $(params.x) b ]]',
  'case a in\n  $(params.x)\nesac',
  'echo {{ (a | b) }}',
  'echo \'{{\' "}}"',
])('leaves %j alone', (script) => expect(inBash(script)).toEqual([]));

it.each(['[[ -f a ]', 'echo "${a:-don\'t}"', 'a=(1 2)', 'function'])(
  'leaves %j alone under sh, as some sh takes it',
  (script) => expect(inStep({ script })).toEqual([]),
);

it.each(['#!/usr/bin/env python3\nprint("a")', '#!/bin/zsh\nfor a (1 2) b'])(
  'leaves the language of %j alone',
  (script) => expect(inStep({ script })).toEqual([]),
);

it('reads what Kubernetes makes of $$', () => expect(inStep({ command: ['bash', '-c', 'echo $$(date)'] })).toEqual([]));

const container = { name: 'c', image: 'bash', command: ['bash', '-ec'], args: ['fi'] };
it.each([
  tekton('Task', { steps: [container] }),
  tekton('Task', { steps: [{ image: 'a' }], sidecars: [{ name: 'c', image: 'a', script: 'fi' }] }),
  { ...tekton('StepAction', { image: 'a', script: 'fi' }), apiVersion: 'tekton.dev/v1beta1' },
  workflow({}, pod('main', 'fi')),
  workflow({}, pod('main', 'make', { sidecars: [container] })),
  workflow({}, pod('main', 'make', { initContainers: [container] })),
  argo('WorkflowTemplate', { templates: [{ name: 'a', script: { image: 'a', command: ['sh'], source: 'fi' } }] }),
])('finds the script in %j', (resource) =>
  expect(lint(resource)).toMatchObject([{ rule: 'script-syntax', text: 'fi' }]),
);

const SOUND = `set -e
retry() {
  for i in $(seq 1 3); do
    "$@" && return
  done
}
if [ -n "\${A:-}" ]; then
  cat <<EOF | tee 'a b'
name: $A
EOF
elif [[ $B == b* ]]; then
  C="$(echo "c" | tr c d)" || { echo no >&2; false; }
fi
case $A in
  a | b) (cd /; ls) ;;
  *) while read -r a; do echo $((a + 1)); done < list ;;
esac`;

it.skipIf(process.platform !== 'linux')('agrees with bash on a script that has lost any one token', () => {
  const scripts = [...SOUND.matchAll(/\b(if|then|elif|fi|for|while|do|done|case|in|esac|EOF)\b|[^\w\s]/g)].map(
    ({ 0: token, index }) => SOUND.slice(0, index) + SOUND.slice(index + token.length),
  );
  // After a fault in `[[ … ]]`, `bash -n` complains and still exits with 0.
  const check = 'for s; do bash -n -c "$s" 2>&1 | grep -qv warning: && echo refused || echo taken; done';
  const verdicts = execFileSync('bash', ['-c', check, '-', ...scripts], { encoding: 'utf8' }).split('\n');
  const refused = scripts.filter((_, index) => verdicts[index] === 'refused');
  const reported = scripts.filter((script) => inBash(script).length);
  expect(reported.filter((script) => !refused.includes(script))).toEqual([]);
  expect(reported.length / refused.length).toBeGreaterThan(0.95);
});
