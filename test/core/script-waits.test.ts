// Loops, variables and tools in scripts, as findings, hovers, hints and the timeline show them.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import * as core from '../../core';
import { TOOLS } from '../../core/script/tools';
import {
  argo,
  call,
  FILE,
  lint,
  offsetOf,
  pod,
  projectOf,
  run,
  task,
  tekton,
  verdicts,
  workflow,
} from '../support/project';

const BASH = '#!/bin/bash\n';
const taskRun = (step: object, timeout = '10m', spec: object = {}, taskSpec: object = {}) =>
  tekton('TaskRun', { timeout, ...spec, taskSpec: { ...taskSpec, steps: [{ image: 'busybox', ...step }] } });
const inArgo = (source: string, seconds: number, more: object = {}) =>
  workflow(
    {},
    { name: 'main', activeDeadlineSeconds: seconds, script: { image: 'bash', command: ['bash'], source, ...more } },
  );

/** What both engines say of a bash script, which has to be the same. */
function judge(script: string, minutes = 10, more: object = {}, settings?: core.Settings): string[] {
  const found = verdicts(lint(taskRun({ script: BASH + script, ...more }, `${minutes}m`), settings));
  expect(verdicts(lint(inArgo(script, minutes * 60, more), settings))).toEqual(found);
  return found;
}

const [WARNING, INFO, ERROR] = [['warning unreachable-timeout'], ['info unreachable-timeout'], ['error cannot-finish']];
const POLL = 'for n in $(seq 1 90); do\n  ready && exit 0\n  sleep 20\ndone\nexit 1';

describe('a loop', () => {
  it.each([
    POLL,
    'for n in {1..90}; do ready && break; sleep 20; done',
    'n=0; until ready; do n=$(expr $n + 1); [ $n -ge 90 ] && exit 1; sleep 20; done',
    'end=$(date -d "+30 minutes" +%s); while [ "$(date +%s)" -lt $end ]; do ready && break; sleep $PAUSE; done',
    'SECONDS=0; until ready; do if ((SECONDS > 1800)); then exit 1; fi; sleep 0.5; done',
    'ok=false; n=0; while [ $ok = false ] && [ $n -lt 90 ]; do ready && ok=true; n=$((n+1)); sleep 20; done',
    'retry() { local n=$1; shift; until "$@"; do ((--n)) || return 1; sleep 20; done; }\nretry 90 make',
    'for n in $(seq 90); do case $(state) in Done) break;; Failed) exit 1;; esac; sleep 20; done',
    'd=1; for n in $(seq 12); do push && break; sleep $d; d=$((d * 2)); done',
    "timeout 20m sh -c 'until ready; do sleep 5; done'",
    "export N=90; bash -c 'for n in $(seq $N); do ready && break; sleep 20; done'",
    'for n in $(seq 90); do ready && break; sleep $((20 + RANDOM % 5)); done',
    'for n in $(seq 90); do ready && break; sleep 20 & wait $!; done',
    'end=$(date -ud "30 minute" +%s); until ready; do [ $(date +%s) -gt $end ] && exit 1; done',
    'for n in $(seq 1800); do s=$(state); [[ $s == Run* ]] && break; ((n % 60)) || echo "$((n / 60))m"; sleep 1; done',
    'curl --retry 90 --retry-delay 20 x',
    'pause() { sleep 20; }; again() { pause; }; for n in $(seq 90); do ready && break; again; done',
    'for n in $(seq 999999999); do ready && break; sleep 1; done',
  ])('is a ceiling in %j', (script) => expect(judge(script)).toEqual(WARNING));

  it.each([
    'for n in $(seq 20); do ready && break; sleep 20; done',
    'until ready; do sleep 20; done',
    'for n in $(seq $TRIES); do ready && break; sleep 20; done',
    'for n in $(list); do ready && break; sleep 900; done',
    'while read -r line; do sleep 900; done < list',
    'for n in $(seq 90); do ready && break; sleep 20; done &',
    'for n in $(seq 90); do sleep 20 & done',
    'for n in $(seq 90); do sleep 20; [ $n -eq 3 ] && break; done',
    'n=0; while [ $n -lt 90 ]; do n=$(count); sleep 20; done',
    'n=0; while [ $n -lt 90 ]; do alive && n=0; n=$((n+1)); sleep 20; done',
    'for n in $(seq 90); do sleep 20; break; done',
    'for n in $(seq 90); do sleep 20; [ $SECONDS -gt 100 ] && break; done',
    'for n in $(seq 90); do sleep 20; [ try$n = try9 ] && break; done',
    'n=0; while ((n++ < 3000 && SECONDS < 9000)); do ready && break; sleep 0.1; done',
    'd=60; for x in $LIST; do timeout $d make; d=$((d * 4)); done',
    'curl --retry 90 --retry-delay 20 --retry-max-time 60 x',
    'sleep() { :; }; for n in $(seq 90); do ready && break; sleep 20; done',
  ])('is not reported in %j', (script) => expect(judge(script)).toEqual([]));

  it('that nothing leaves is a floor', () => {
    expect(judge('for n in $(seq 90); do work; sleep 20; done')).toEqual(ERROR);
    expect(judge('if x; then for n in $(seq 90); do sleep 20; done; fi')).toEqual([]);
  });

  it('is only an info where ceilings inside it add up, or it rests on `sh` being bash', () => {
    expect(judge('for n in 1 2 3; do timeout 5m push && break; sleep 5; done')).toEqual(INFO);
    expect(judge('for n in $(seq 90); do push $n || sleep 20; done')).toEqual(INFO);
    expect(judge('for s in a b c; do for n in $(seq 15); do up $s && break; sleep 20; done; done')).toEqual(INFO);
    expect(verdicts(lint(taskRun({ script: 'for n in {1..90}; do sleep 20; done' })))).toEqual(INFO);
  });

  it('shows in the finding, the hint, the hover and the timeline', () => {
    const content = run({ pipeline: '1h' }, [task('await', POLL, { timeout: '10m' })]);
    const project = projectOf({ 'run.yaml': content });
    const sum = 'longest wait of the `for` loop is 30m (90 × 20s)';
    expect(lint(content)).toMatchObject([{ text: 'for n in $(seq 1 90)', message: expect.stringContaining(sum) }]);
    expect(core.hintsOf(project, FILE).map(({ label }) => label)).toContain('30m');
    expect(JSON.stringify(core.hoverAt(project, FILE, offsetOf(project, 'for n')))).toContain(sum);
    expect(JSON.stringify(core.timelineOf(core.choicesOf(project, FILE)[0], 'Run', () => undefined))).toContain(sum);
  });

  it('that is huge or deeply nested is given up, and what came before still counts', () => {
    const uneven = (v: string) => `for ${v} in $(seq 99999); do x && break; export T=$((${v} % 7)); sleep $T;`;
    const nested = `${[...'abcdef'].map(uneven).join(' ')} sh -c '${uneven('g')} done'; ${'done; '.repeat(6)}`;
    expect(judge(`timeout 20m make\n${nested}`)).toContain(WARNING[0]);
  });
});

describe('the course of a script', () => {
  it.each([
    'settle() { sleep 900; }\nsettle',
    'nap() { sleep "$1"; }\nmain() { deploy || exit 1; nap 900; }\nmain "$@"',
    'soak() { for n in $(seq 90); do probe; sleep 20; done; }\nsoak',
    "bash <<'END'\nsleep 900\nEND",
    'T=900\nsh -es <<END\nU=$T\nsleep \\$U\nEND',
    'nice -n 5 busybox sleep 900',
  ])('has a floor in %j', (script) => expect(judge(script)).toEqual(ERROR));

  it.each([
    'nice -n 10 timeout 30m make',
    'sudo -u ci stdbuf -oL env -i A=b timeout 30m make',
    '/usr/bin/time -v go test -timeout 30m ./...',
    'seq 90 | while read -r n; do ready && break; sleep 20; done',
    'while read n; do ready && break; sleep 20; done < <(seq 1 90)',
    'set -e; n=0; until ready; do n=$((n + 1)); [ $n -lt 90 ]; sleep 20; done',
    'set -e; set +e; for n in $(seq 90); do ready && break; [ $n -lt 3 ]; sleep 20; done',
    'set -e; late() { [ $n -gt 80 ]; }; for n in $(seq 90); do ready && break; if late; then warn; fi; sleep 20; done',
    'kubectl wait --timeout=30m a &\nkubectl wait --timeout=1m b &\nwait',
    'timeout 30m make &\njob=$!\nlint\nwait "$job"',
    'tidy() { timeout 30m destroy; }\ntrap tidy EXIT',
    'kubectl -n prod rollout status deploy/web --timeout 30m',
    'kubectl $FLAGS delete ns test --timeout 30m',
  ])('has a ceiling in %j', (script) => expect(judge(script)).toEqual(WARNING));

  it.each([
    'nap() { sleep "$1"; }\nnap 5\nif slow; then nap 900; fi',
    'settle() { ready && return; sleep 900; }\nsettle',
    'settle() { ready || return 1; sleep 900; }\nsettle || true',
    'settle() { needed || exit 1; sleep 900; }\n(settle)\nmake',
    'settle() { sleep 900; }\nready && exit 0\nsettle',
    'settle() { sleep 900; }\ntrap settle ERR\nmake',
    'serve() { timeout 2h server; }\nserve &\nmake',
    'timeout 2h server &\nmake &\njob=$!\nwait $job',
    'timeout 2h server &\njob=$!\nmake\nkill $job\nwait',
    '# slow is no longer used\nslow() { timeout 2h make; }\necho "not slow"',
    'T=900\ntrap hurry USR1\nhurry() { shorten; }\nshorten() { ((T /= 100)); }\nwarm\nsleep $T',
    'T=900; f() { declare -g T=5; }; f; sleep $T',
    "export T=900; export -n T; sh -c 'sleep ${T:-5}'",
    "export T=900; env -u T sh -c 'sleep ${T:-5}'",
    'T=5; ((T > 10 && (T = 900))); sleep $T',
    'T=5; ((X ? (T = 1) : (T = 900))); sleep $T',
    'd=1; for n in $(seq 15); do ready && break; sleep $d; [[ $d -lt 30 && $((d *= 2)) -gt 0 ]]; done',
    'set -euo pipefail; for n in $(seq 600); do sleep 2; test $n -le 100; done',
    'stop() { kill $$; }; for n in $(seq 600); do ready && break; [ $n -ge 100 ] && stop; sleep 2; done',
    '. ./lib.sh; for n in $(seq 600); do ready && break; [ $n -ge 100 ] && die late; sleep 2; done',
    'IFS=,; for n in $(seq 100); do sleep 10; done',
    'zsh -c \'L="1 2 3"; for n in $L; do sleep 300; done\'',
    "sh -n -c 'sleep 900'",
    'bash deploy.sh <<END\nsleep 900\nEND',
    'sudo -b sleep 900',
    'curl --data -m 1800 x',
    'curl -m 1800 --max-time 60 x',
    'oc -n prod set probe deploy/web --timeout=30m',
    'kubectl apply -f . --timeout=30m',
    'kubectl delete ns test --wait=false --timeout=30m',
    'helm upgrade web . --dry-run --timeout 30m',
    'go test -c -timeout 30m ./e2e',
  ])('has neither in %j', (script) => expect(judge(script)).toEqual([]));

  it('is only an info for a count that backs up a deadline which is not known', () => {
    const script = 'for n in $(seq 9999); do ready && break; [ $SECONDS -ge $(cat limit) ] && exit 1; sleep 2; done';
    expect(judge(script)).toEqual(INFO);
  });
});

describe('a value', () => {
  it.each([
    'T=900; sleep $T',
    'readonly M=15; S=$((M * 60)); sleep "${S}s"',
    'T=5; T=900; sleep $T',
    'T=900; (T=5); sleep $T',
    'T=""; if [ -z "$T" ]; then T=900; fi; sleep $T',
    'M=slow; case $M in fast) T=5;; slow) T=900;; esac; sleep $T',
    'sh -c "sleep 900"',
    `T=900 bash -c 'sh -c "sleep $T"'`,
  ])('is followed in %j', (script) => expect(judge(script)).toEqual(ERROR));

  it.each([
    'T=900; if x; then T=5; fi; sleep $T',
    'T=900; x && T=5; timeout $T make',
    'T=900; read -r T < file; sleep $T',
    'T=900; T=$(cat file); sleep $T',
    'T=900; . ./settings; timeout $T make',
    'T=900; eval "$X"; timeout $T make',
    'T=900; f() { T=5; }; f; timeout $T make',
    'T=900; for x in $LIST; do T=5; done; timeout $T make',
    'T=900; unset T; timeout $T make',
    'f() { T=5; }; trap f USR1; T=900; make; sleep $T',
    'T=5; [ "${MODE:-slow}" = slow ] && T=900; sleep $T',
    'T=5; [ $SECONDS -lt 60 ] && T=900; sleep $T',
    'T=900; if [ $T -le 600 ]; then timeout $T make; fi',
    'T=900; : $((T = 5)); timeout $T make',
    'T=900; printf -v T %s 5; timeout $T make',
    "T=900; sh -c 'sleep $T'",
  ])('is not 900 in %j', (script) => expect(judge(script)).toEqual([]));

  it('comes from `env`, before a default', () => {
    const script = 'timeout "${T:-30m}" make';
    expect(judge(script)).toEqual(WARNING);
    expect(judge(script, 10, { env: [{ name: 'T', value: '5m' }] })).toEqual([]);
    expect(judge(script, 10, { env: [{ name: 'T', valueFrom: { secretKeyRef: { name: 'a', key: 'b' } } }] })).toEqual(
      [],
    );
    expect(judge(script, 10, { envFrom: [{ configMapRef: { name: 'a' } }] })).toEqual([]);
    expect(judge('sleep $T', 10, { env: [{ name: 'T', value: '900' }] })).toEqual(ERROR);
    expect(lint(taskRun({ command: ['sleep', '$(T)'], env: [{ name: 'T', value: '900' }] }))).toHaveLength(1);
  });

  it('from a default proves nothing, as the image may set the variable', () => {
    for (const script of ['sleep ${T:-900}', ': ${T:=90}; for n in $(seq $T); do sleep 20; done'])
      expect(lint(taskRun({ script }))).toMatchObject([
        { severity: 'warning', message: expect.stringContaining('nor the cluster sets `T`') },
      ]);
  });

  it('comes from the last layer that sets it', () => {
    const env = (value: string) => ({ env: [{ name: 'T', value }] });
    const step = { script: 'sleep $T' };
    expect(lint(taskRun(step, '10m', {}, { stepTemplate: env('900') }))).toHaveLength(1);
    expect(lint(taskRun({ ...step, ...env('5') }, '10m', {}, { stepTemplate: env('900') }))).toEqual([]);
    expect(lint(taskRun({ ...step, ...env('900') }, '10m', { podTemplate: env('5') }))).toEqual([]);
    const main = {
      name: 'main',
      activeDeadlineSeconds: 600,
      container: { image: 'a', command: ['sh', '-c', 'sleep $T'], ...env('900') },
    };
    const podSpecPatch = JSON.stringify({ containers: [{ name: 'main', ...env('5') }] });
    expect(lint(workflow({}, main))).toHaveLength(1);
    expect(lint(workflow({ podSpecPatch }, main))).toEqual([]);
  });

  it('goes from a parameter through `env` or `args` into a loop', () => {
    const script = 'for n in $(seq $N); do ready && break; sleep "$1"; done';
    const step = { script, args: ['20'], env: [{ name: 'N', value: '$(params.n)' }] };
    const given = (value: string) => lint(taskRun(step, '10m', { params: [{ name: 'n', value }] }));
    expect([given('90'), given('9')].map(verdicts)).toEqual([WARNING, []]);
  });

  it('does not come from an item or a combination that a `when` may leave out', () => {
    const passed = { arguments: { parameters: [{ name: 'n', value: '{{item}}' }] }, withItems: [5, 900] };
    const container = { image: 'a', command: ['sleep', '{{inputs.parameters.n}}'] };
    const nap = { name: 'nap', activeDeadlineSeconds: 60, inputs: { parameters: [{ name: 'n' }] }, container };
    const under = (when: string) =>
      verdicts(lint(workflow({}, { name: 'main', steps: [[call('each', 'nap', { ...passed, when })]] }, nap)));
    expect(['{{item}} < 30', '{{workflow.name}} == a'].map(under)).toEqual([[], ['warning cannot-finish']]);

    const when = [{ input: '$(params.n)', operator: 'in', values: ['5'] }];
    const taskSpec = { params: [{ name: 'n' }], steps: [{ image: 'a', when, script: 'sleep $(params.n)' }] };
    const matrix = { params: [{ name: 'n', value: ['5', '900'] }] };
    expect(lint(run(undefined, [{ name: 'each', timeout: '1m', matrix, taskSpec }]))).toEqual([]);
  });

  it('comes from the array that a run gives to a matrix', () => {
    const taskSpec = { params: [{ name: 'n' }], steps: [{ name: 'nap', image: 'a', script: 'sleep $(params.n)' }] };
    const given = (value: unknown, passed?: string[]) => {
      const tasks = [{ name: 'each', timeout: '10m', matrix: { params: [{ name: 'n', value }] }, taskSpec }];
      const pipelineSpec = { params: [{ name: 'naps', type: 'array', default: ['5', '900'] }], tasks };
      const params = passed && [{ name: 'naps', value: passed }];
      return verdicts(lint(tekton('PipelineRun', { params, pipelineSpec })));
    };
    expect(given('$(params.naps[*])')).toEqual(ERROR);
    expect(given(['7', '$(params.naps[*])'], ['901'])).toEqual(ERROR);
    expect(given('$(params.naps[*])', ['5', '7'])).toEqual([]);
    expect(given('$(params.naps[*])', [])).toEqual([]);
  });

  it('comes from the longest combination of a matrix, whose steps are not mixed', () => {
    const steps = ['a', 'b'].map((name) => ({ name, image: 'a', script: `sleep $(params.${name})` }));
    const taskSpec = {
      params: [
        { name: 'a', default: '1' },
        { name: 'b', default: '1' },
      ],
      steps,
    };
    const under = (matrix: object) =>
      verdicts(lint(run(undefined, [{ name: 'each', timeout: '10m', matrix, taskSpec }])));
    const pair = (a: string, b: string) => ({
      name: `p${a}`,
      params: [
        { name: 'a', value: a },
        { name: 'b', value: b },
      ],
    });
    expect(under({ params: [{ name: 'a', value: ['5', '900', '7'] }] })).toEqual(ERROR);
    expect(under({ params: ['a', 'b'].map((name) => ({ name, value: ['5', '400'] })) })).toEqual(ERROR);
    expect(under({ include: [pair('400', '5'), pair('5', '400')] })).toEqual([]);
    expect(under({ params: [{ name: 'a', value: ['400', '5'] }], include: [pair('5', '400')] })).toEqual([]);
    expect(under({ params: [{ name: 'a', value: ['400', '5'] }], include: [pair('400', '400')] })).toEqual(ERROR);
  });

  const looped = (loop: object, script: string, more: object = {}, spec: object = {}) => {
    const step = call('each', 'work', { ...loop, arguments: { parameters: [{ name: 'n', value: '{{item}}' }] } });
    const work = pod('work', script, { inputs: { parameters: [{ name: 'n' }] }, ...more });
    return verdicts(lint(workflow(spec, { name: 'main', steps: [[step]] }, work)));
  };

  it.each([
    [{ start: '9', end: '11' }, ERROR],
    [{ start: '11', end: '9' }, ERROR],
    [{ count: '500' }, ERROR],
    [{ count: '3', format: '%d0' }, ERROR],
    [{ count: '10' }, []],
    [{ count: '12', format: '%x' }, []],
  ])('comes from withSequence %j', (withSequence, expected) =>
    expect(looped({ withSequence }, 'sleep {{inputs.parameters.n}}m', { activeDeadlineSeconds: 600 })).toEqual(
      expected,
    ),
  );

  it('that has no bearing on time leaves the items in waves', () => {
    const spec = { activeDeadlineSeconds: 100, parallelism: 2 };
    expect(looped({ withItems: ['a', 'b', 'c'] }, 'fetch {{inputs.parameters.n}}; sleep 60', {}, spec)).toEqual(ERROR);
  });
});

describe('a tool', () => {
  it.each([
    'curl --max-time 1800 x',
    'curl -fsS -m 1800 x',
    'curl -fsSm1800 x',
    'ginkgo run --timeout=30m ./e2e',
    'argo wait x --request-timeout 30m',
    'argocd app wait x --timeout 1800',
    'flux reconcile kustomization x --timeout 30m',
    'kubectl -n x rollout status deploy/x --timeout=30m',
    'golangci-lint run --timeout 30m',
    'trivy image --timeout 30m x',
    'cosign sign -t 30m x',
    'skopeo --command-timeout 30m copy a b',
    'kind create cluster --wait 30m',
    'kn service create x --wait-timeout 1800',
    'docker compose -f x up -d --wait --wait-timeout 1800',
    'python3 -m pytest --timeout=1800',
    'curl --retry 9 --retry-max-time 1800 x',
    'go run github.com/onsi/ginkgo/v2/ginkgo@latest --timeout 30m',
    './wait-for-it.sh db:5432 -t 1800',
    'ARGS=(--timeout 30m); helm upgrade x y "${ARGS[@]}"',
  ])('is known in %j', (script) => expect(judge(script)).toEqual(WARNING));

  it.each([
    'tkn pipeline start x --pipeline-timeout 5h --showlog',
    'acme --wait-timeout=30m',
    'E2E_TIMEOUT=2h ./run',
    'make e2e TIMEOUT=2h',
  ])('only seems to wait in %j', (script) => expect(judge(script)).toEqual(INFO));

  it.each([
    'tkn pipeline start x --pipeline-timeout 5h',
    'acme --timeout 1800',
    'acme --idle-timeout 2h',
    'acme --timeout 2h --detach',
    'echo acme --timeout 2h',
    'git config http.timeout 2h',
    'kubectl create job x --image=y -- acme --timeout=2h',
    'helm template x y --timeout 2h',
    'flux create helmrelease x --timeout 2h --export',
    'kubectl wait x --timeout=2h --timeout=1m',
  ])('does not wait in %j', (script) => expect(judge(script)).toEqual([]));

  it.each([
    'go test ./...',
    'go test $(go list ./... | grep -v x)',
    'make\nginkgo -r',
    'kubectl apply -f x; kubectl wait x --for=y',
    'helm upgrade x y --wait',
  ])('stops at its own default in %j', (script) =>
    expect(judge(script, 180)).toEqual(['info default-timeout-applies']),
  );

  it.each([
    'go test -timeout 0 ./...',
    'go test $FLAGS ./...',
    'export GOFLAGS=-timeout=2h; go test ./...',
    'go test -c ./e2e',
    'ginkgo version',
    'ginkgo -r -- -ginkgo.timeout=2h',
    'ginkgo a; ginkgo b',
    'go test ./...; timeout 2h make',
    'kubectl wait x --for=y; make',
    'helm upgrade x y',
  ])('has no default that matters in %j', (script) => expect(judge(script, 180)).toEqual([]));

  it('has no default that matters under a timeout that is near it, or not written', () => {
    expect(judge('go test ./...', 15)).toEqual([]);
    expect(judge('helm upgrade x y --wait', 10)).toEqual([]);
    expect(lint(run(undefined, [task('a', 'go test ./...')]))).toEqual([]);
  });

  it('from the table is seen with each of its flags, and stands in the manual', () => {
    const manual = readFileSync('docs/scripts.md', 'utf8');
    for (const { command, flags, needs = [] } of TOOLS.filter((tool) => tool.flags.length)) {
      expect(manual).toContain(`\`${command.split(/ |-compose/)[0]}`);
      for (const flag of flags) {
        const script = [command, flag, '30m', ...needs].join(' ');
        expect(lint(taskRun({ script })), script).toMatchObject([{ rule: 'unreachable-timeout' }]);
      }
    }
  });

  it("of the team's own is read from the configuration", () => {
    const { settings, errors } = core.readConfig(
      '/repo/.headroom.yaml',
      'tools:\n- {command: acme ship, flags: [-w], unit: m, default: 20m}\n- {command: trivy, flags: []}',
    );
    expect(errors).toEqual([]);
    expect(judge('./bin/acme ship -w 30', 10, {}, settings)).toEqual(WARNING);
    expect(judge('acme ship', 60, {}, settings)).toEqual(['info default-timeout-applies']);
    expect(judge('acme list -w 30; trivy fs --timeout 2h .', 10, {}, settings)).toEqual([]);
  });

  it.each([
    ['acme', '`tools` must be a list'],
    ['[acme]', 'A tool is a mapping'],
    ['[{flags: [-w]}]', '`command` must be'],
    ['[{command: a, flag: [-w]}]', 'Did you mean `flags`?'],
    ['[{command: a, flags: [wait]}]', '`flags` must be'],
    ['[{command: a, flags: [], default: 5m}]', '`flags` must be'],
    ['[{command: a, flags: [-w], unit: days}]', '`unit` must be'],
    ['[{command: a, flags: [-w], default: 10}]', '`default` must be'],
  ])('is refused as %s', (tools, message) =>
    expect(core.readConfig('/repo/.headroom.yaml', `tools: ${tools}`).errors).toMatchObject([
      { message: expect.stringContaining(message) },
    ]),
  );
});

describe('a parameter that is named like a timeout', () => {
  it.each([
    ['TIMEOUT', '2h', INFO],
    ['max-wait', '7200s', INFO],
    ['TIMEOUT', '7200', []],
    ['TIMEOUT', '5m', []],
    ['tokenTimeout', '2h', []],
    ['expires-after', '2h', []],
  ])('%s: %s', (name, value, expected) => {
    const params = [{ name, value }];
    const templateRef = { name: 'remote', template: 'a' };
    const steps = [[{ name: 'a', templateRef, arguments: { parameters: params } }]];
    for (const content of [
      run(undefined, [{ name: 'a', timeout: '40m', params, taskRef: { name: 'remote' } }]),
      tekton('TaskRun', { timeout: '40m', params, taskRef: { name: 'remote' } }),
      tekton('PipelineRun', { timeouts: { pipeline: '40m' }, params, pipelineRef: { name: 'remote' } }),
      taskRun({ command: ['check'] }, '40m', {}, { params: [{ name, default: value }] }),
      taskRun({ command: ['check'], env: params.map((one) => ({ ...one, name: name.replace('-', '_') })) }, '40m'),
      workflow({ activeDeadlineSeconds: 2400 }, { name: 'main', steps }),
      workflow(
        { arguments: { parameters: params } },
        pod('main', 'check', { activeDeadlineSeconds: 2400, inputs: { parameters: [{ name }] } }),
      ),
      argo('Workflow', {
        activeDeadlineSeconds: 2400,
        arguments: { parameters: params },
        workflowTemplateRef: { name: 'remote' },
      }),
    ])
      expect(lint(content).map(({ severity, rule, text }) => `${severity} ${rule} ${text}`)).toEqual(
        expected.map((verdict) => `${verdict} ${value}`),
      );
  });

  it('is reported once, where a script shows what it does', () => {
    const params = [{ name: 'timeout', value: '2h' }];
    expect(verdicts(lint(taskRun({ script: 'timeout $(params.timeout) make' }, '10m', { params })))).toEqual(WARNING);
  });
});
