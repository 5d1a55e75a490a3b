// What is said of a loop, against bash itself. `sleep` only moves a clock, which `date` and SECONDS show.
import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { placeAll } from '../../core/budget';
import { FILE, projectOf, tekton } from '../support/project';

const one = fc.constantFrom;

/** How a loop is written around the lines of a round. `v` names its variable, and `n` bounds it. */
const SHAPES: ((v: string, n: number, step: number, round: string) => string)[] = [
  (v, n, _, round) => `for ${v} in $(seq ${n}); do\n${round}\ndone`,
  (v, n, step, round) => `${v}_max=${n}\nfor ${v} in \`seq 0 ${step} "$${v}_max"\`; do\n${round}\ndone`,
  (v, n, step, round) => `for ${v} in $(seq ${n} -${step} 1); do\n${round}\ndone`,
  (v, n, step, round) => `for ${v} in {1..${n}..${step}}; do\n${round}\ndone`,
  (v, n, step, round) => `for ${v} in ${step} 2 ${n}; do\n${round}\ndone`,
  (v, n, step, round) => `for ((${v} = 0; ${v} <= ${n}; ${v} += ${step})); do\n${round}\ndone`,
  (v, n, _, round) => `for ((${v} = 1; ${v} < ${n}0; ${v} *= 2)); do\n${round}\ndone`,
  (v, n, step, round) => `${v}=0\nwhile [ $${v} -lt ${n} ]; do\n${round}\n${v}=$((${v} + ${step}))\ndone`,
  (v, n, _, round) => `${v}=${n}\nuntil [[ $${v} -eq 0 ]]; do\nlet ${v}-=1\n${round}\ndone`,
  (v, n, _, round) => `${v}=0\nwhile (( ${v}++ < \${UNSET:-${n}} )); do\n${round}\ndone`,
  (v, n, _, round) => `${v}=0\nuntil ready; do\n((++${v}))\nif [ "$${v}" = ${n} ]; then break; fi\n${round}\ndone`,
  (v, n, step, round) => `${v}=0\nwhile true; do\n${round}\n((${v} += ${step}))\ntest $${v} -gt ${n} && break\ndone`,
  (v, n, _, round) => `${v}=${n}\nwhile ! ready && [ $${v} -gt 0 ]; do\n${round}\n${v}=$(($${v} - 1))\ndone`,
  (v, n, step, round) => `while read -r ${v}; do\n${round}\ndone < <(seq 1 ${step} ${n})`,
  (v, n, _, round) => `${v}=1\n${v}_end=$((SECONDS + ${n}0))\nwhile ((SECONDS < ${v}_end)); do\n${round}\ndone`,
  (v, n, _, round) =>
    `${v}=1\n${v}_start=$(date +%s)\nwhile :; do\n[ $(($(date +%s) - ${v}_start)) -ge ${n} ] && break\n${round}\ndone`,
  (v, n, _, round) =>
    `${v}_wait() {\nlocal ${v}=0\nwhile [ $${v} -le "$1" ]; do\nready && return\n${round}\n${v}=$((${v} + 1))\ndone\n}\n${v}_wait ${n}`,
];

const check = one('', 'ready && break', 'if ready; then exit 0; fi', 'ready || echo waiting', '! ready || break');
const pause = (v: string) =>
  fc.oneof(
    one('sleep 1', 'sleep 7', 'sleep 2m', 'sleep "$PAUSE"', 'sleep 3; sleep 4'),
    one(`sleep $((${v} + 1))`, `sleep $((${v} % 3 + 1))`, `sleep 2; if [ $${v} -gt 4 ]; then sleep 9; fi`),
    one(`sleep 6; ((${v} % 4)) || echo "$((${v} / 60))m"`),
  );
const backoff = one('sleep $delay; delay=$((delay * 2)); [ $delay -gt 50 ] && delay=50');
const loop = (v: string, most: number, inner: fc.Arbitrary<string>, shapes = SHAPES) =>
  fc
    .tuple(one(...shapes), fc.integer({ min: 4, max: most }), fc.integer({ min: 1, max: 3 }), check, inner)
    .map(([shape, n, step, first, rest]) => shape(v, n, step, `${first}\n${rest}`));
/** How far a deadline is overshot depends on when an inner loop ends, so there is no one length to compare. */
const COUNTED = SHAPES.filter((shape) => !/SECONDS|date/.test(shape('i', 1, 1, '')));
const inner = loop('j', 6, pause('j')).map((text) => `${text}\nsleep 5`);
const scripts = fc
  .oneof(loop('i', 40, pause('i')), loop('i', 40, fc.oneof(pause('i'), backoff)), loop('i', 6, inner, COUNTED))
  .map((text) => `PAUSE=15\ndelay=1\n${text}`);

/** The seconds that each script sleeps, if `ready` first succeeds at its `readyAt`th call. */
function slept(texts: string[], readyAt: number): number[] {
  const standIns = `unset SECONDS
    sleep() { case $1 in *m) SECONDS=$((SECONDS + \${1%m} * 60));; *) SECONDS=$((SECONDS + $1));; esac; }
    date() { printf %s $((1700000000 + SECONDS)); }
    ready() { ((++calls >= ${readyAt})); }
    echo() { :; }`;
  const each = texts.map((text) => `(SECONDS=0; calls=0; trap 'printf "%s " $SECONDS' EXIT\n${text}\n)`);
  const { stdout, stderr } = spawnSync('bash', { input: [standIns, ...each].join('\n'), encoding: 'utf8' });
  expect(stderr).toBe('');
  return stdout.trim().split(' ').map(Number);
}

function judged(text: string): { floor: number; longest: number } {
  const steps = [{ image: 'bash', script: `#!/bin/bash\n${text}` }];
  const project = projectOf({ 'run.yaml': tekton('TaskRun', { timeout: '0s', taskSpec: { steps } }) });
  const { root } = project.analysesOf(FILE)[0].budgets[0];
  const lengths = placeAll(root).map(
    ({ node: { work } }) => work.wait ?? (work.role === 'command' ? work.limit?.amount : 0),
  );
  return { floor: Number(root.fullFloor) / 1e9, longest: Math.max(...lengths.map(Number)) / 1e9 };
}

it.skipIf(process.platform !== 'linux')('a loop is as long as in bash, and its floor always passes', () => {
  const texts = fc.sample(scripts, {
    seed: Number(process.env.SEED ?? 4071),
    numRuns: Number(process.env.RUNS ?? 200),
  });
  const [never, soon] = [slept(texts, 1e9), slept(texts, 2)];
  const results = texts.map((text, index) => ({ text, ...judged(text), never: never[index], soon: soon[index] }));

  expect(results.filter(({ longest, never }) => longest && longest !== never).slice(0, 3)).toEqual([]);
  expect(results.filter(({ floor, soon }) => floor > soon).slice(0, 3)).toEqual([]);
  expect(results.filter(({ longest }) => !longest).slice(0, 3)).toEqual([]);
  expect(results.filter(({ floor }) => floor).length).toBeGreaterThan(20);
});
