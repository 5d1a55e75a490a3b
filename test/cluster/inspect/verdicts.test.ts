import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { inert, reportOf } from '../../../client/inspect/markdown';
import { inspectionView } from '../../../cluster/inspect/view';
import { parseExecutorLog } from '../../../cluster/inspect/executor-log';
import { resultOf } from '../../../cluster/inspect/result';
import { stopOf } from '../../../cluster/inspect/stop';
import { Run } from '../../../cluster/runs/run';
import type { Pod } from '../../../core/base';
import type { RunObject } from '../../../core/run';
import { run, task, tekton } from '../../support/project';
import {
  ago,
  exited,
  ID,
  inspect,
  MIB,
  NOW,
  OTHER_ID,
  podOf,
  reading,
  running,
  SLICE,
  UID,
  verdicts,
  waitLog,
  type Member,
} from './support';

const resources = { limits: { cpu: '500m', memory: '100Mi' } };
const step = (name: string, more: Partial<Member> = {}): Member => ({
  name: `step-${name}`,
  command: ['/tekton/bin/entrypoint'],
  ...more,
});
const labels = { 'workflows.argoproj.io/workflow': 'flow' };

function argoPod(tag: string, executor: string | undefined, main: Partial<Member> = {}): Pod {
  const env = [{ name: 'ARGO_CONTAINER_RUNTIME_EXECUTOR', value: executor }];
  const wait = { name: 'wait', image: `registry.test:5000/argoexec${tag}`, command: ['argoexec', 'wait'], env };
  return podOf([{ name: 'main', ...main }, wait], { metadata: { labels } });
}

describe('the executor', () => {
  it.each([
    [argoPod(':v2.11.3', 'pns'), 'pns', '2.11.3'],
    [argoPod(':v2.7.5-license-compliance', undefined), 'docker', '2.7.5'],
    [argoPod(':v3.2.0', 'k8sapi'), 'k8sapi', '3.2.0'],
    [argoPod(`:v3.0.0-rc4@sha256:${ID}`, 'kubelet'), 'kubelet', '3.0.0-rc4'],
    [argoPod(':v3.7.1', undefined), 'emissary', '3.7.1'],
    [argoPod(':latest', undefined, { command: ['/argo-bin/bin/argoexec', 'emissary', '--'] }), 'emissary', null],
    [argoPod(`@sha256:${ID}`, undefined), null, null],
    [podOf([{ name: 'main' }, { name: 'wait', image: 'tools:v2.4.3' }]), null, null],
  ])('case %#', (pod, executor, executorVersion) =>
    expect(resultOf(inspect(pod))).toMatchObject({ executor, executorVersion }),
  );

  it("is Tekton's entrypoint, where one step executes and counts its own time", () => {
    const build = step('build', { args: ['-timeout', '2m0s', '--', '-timeout', '9h'] });
    const inspection = inspect(podOf([step('clone', { state: exited(0, 'Completed', 40) }), build, step('push')]));
    expect(resultOf(inspection)).toMatchObject({ executor: 'tekton-entrypoint', executingStep: 'build', findings: [] });
    expect(inspection.deadlines).toEqual([
      { kind: 'step', name: "the step's timeout", start: NOW - 40_000, end: NOW + 80_000 },
    ]);
    expect(inspection.containers.map(({ queued }) => queued)).toEqual([false, false, true]);
  });

  it('executes no step until the sidecars are ready', () => {
    const members = [
      step('test', { args: ['-wait_file', '/tekton/downward/ready'] }),
      { name: 'sidecar-db', ready: false },
    ];
    expect(resultOf(inspect(podOf(members)))).toMatchObject({
      executingStep: null,
      findings: [{ id: 'waiting-for-ready', severity: 'warning', container: 'sidecar-db' }],
    });
    expect(verdicts(inspect(podOf(members, { metadata: { annotations: { 'tekton.dev/ready': 'READY' } } })))).toEqual(
      [],
    );
  });
});

describe("Tekton's controller", () => {
  const first = (seconds: number) =>
    step('test', { args: ['-wait_file', '/tekton/downward/ready'], state: running(seconds) });

  it('is suspected only once it has had time to call the pod ready', () => {
    expect([5, 90].flatMap((seconds) => verdicts(inspect(podOf([first(seconds)]))))).toEqual([
      'waiting-for-ready info',
      'waiting-for-ready warning',
    ]);
  });

  it("is not suspected while another step's image is being pulled", () => {
    const pulling = step('push', { state: { waiting: { reason: 'PodInitializing' } } });
    expect(verdicts(inspect(podOf([first(90), pulling], { status: { phase: 'Pending' } })))).toEqual([
      'still-pending info',
    ]);
  });
});

describe('a verdict about a pod that does not start', () => {
  const pending = { status: { phase: 'Pending' } };

  it.each([
    ['secret "db" not found', 'Create the Secret `db`'],
    ["couldn't find key url in ConfigMap ci/settings", 'Add the key `url` to the ConfigMap `settings`'],
    ['container has runAsNonRoot and image will run as root', '`runAsUser`'],
    ['something new', 'security context of `main`'],
  ])('names the cause in: %s', (message, remedy) => {
    const state = { waiting: { reason: 'CreateContainerConfigError', message } };
    expect(inspect(podOf([{ name: 'main', state }], pending)).findings).toMatchObject([
      { message: expect.stringContaining(message), remedy: expect.stringContaining(remedy) },
    ]);
  });

  it('names the volume that will not mount', () => {
    const warning = 'MountVolume.SetUp failed for volume "keys" : configmap "keys" not found';
    const pod = podOf([{ name: 'main', state: { waiting: { reason: 'ContainerCreating' } } }], pending);
    expect(inspect(pod, {}, { warning }).findings).toMatchObject([
      {
        severity: 'warning',
        message: expect.stringContaining(warning),
        remedy: expect.stringContaining('ConfigMap `keys`'),
      },
    ]);
  });

  it('names the request that no node can meet, and not the taints of the others', () => {
    const message = '0/3 nodes are available: 1 node(s) had untolerated taint {gpu: }, 2 Insufficient memory.';
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }];
    const { findings } = inspect(podOf([{ name: 'main', state: {} }], { status: { phase: 'Pending', conditions } }));
    expect(findings[0]!.remedy).toContain('request for `memory`');
  });
});

describe('a pns executor, from pod data', () => {
  const colon = `${SLICE}:cri-containerd:${ID}`;
  const cgroupText = `12:rdma:/\n4:memory:/system.slice/containerd.service/${colon}\n`;
  const hostPath = `/kubepods.slice/${SLICE}/crio-${ID}.scope`;
  const misread = (...given: Parameters<typeof inspect>) =>
    inspect(...given).findings.find(({ id }) => id === 'executor-misreads-cgroup');

  it('misreads containerd until 2.12.0, and CRI-O until 2.5.0', () => {
    expect(misread(argoPod(':v2.11.3', 'pns'), { cgroupText })).toMatchObject({
      readId: colon,
      trueId: ID,
      fixedIn: '2.12.0',
    });
    expect(misread(argoPod(':v2.4.3', 'pns'), { cgroupText: '0::/', hostPath })).toMatchObject({
      readId: `crio-${ID}.scope`,
      fixedIn: '2.5.0',
    });
  });

  it('is found out after the container has gone, by the log, a neighbour or the runtime', () => {
    const state = exited(0, 'Completed');
    const log = parseExecutorLog(waitLog('v2.11.3', [colon]));
    expect(misread(argoPod(`@sha256:${ID}`, 'pns', { state }), {}, { log })).toMatchObject({ fixedIn: '2.12.0' });
    const containers = new Map([['wait', { id: OTHER_ID, history: [], cgroupText: cgroupText.replace(ID, OTHER_ID) }]]);
    expect(misread(argoPod(':v2.11.3', 'pns', { state }), {}, { containers })).toMatchObject({ readId: colon });
    expect(misread(argoPod(':v2.4.3', 'pns', { state, containerID: `cri-o://${ID}` }))).toMatchObject({
      fixedIn: '2.5.0',
    });
  });

  it.each<[string, Parameters<typeof inspect>]>([
    ['2.12.0 on containerd', [argoPod(':v2.12.0', 'pns'), { cgroupText }]],
    ['2.5.0 on CRI-O', [argoPod(':v2.5.0', 'pns', { containerID: `cri-o://${ID}` }), { hostPath }]],
    ['3.0.0, on any shape', [argoPod(':v3.0.0', 'pns'), { hostPath: `${hostPath}/container` }]],
    ['a bare id', [argoPod(':v2.4.3', 'pns'), { cgroupText: `4:memory:/kubepods/pod${UID}/${ID}` }]],
    ['a namespace that hides the path', [argoPod(':v2.11.3', 'pns'), { cgroupText: '0::/' }]],
    ['an unknown version', [argoPod(':stable', 'pns'), { cgroupText }]],
    ['the docker executor', [argoPod(':v2.11.3', undefined), { cgroupText }]],
    [
      'a patched build',
      [argoPod(':v2.11.3', 'pns'), { cgroupText }, { log: parseExecutorLog(waitLog('v2.11.3', [ID], false)) }],
    ],
    [
      'a quick exit',
      [
        argoPod(':v2.11.3', 'pns', { state: exited(0, 'Completed') }),
        {},
        { log: parseExecutorLog(waitLog('v2.11.3', [])) },
      ],
    ],
  ])('is not blamed for %s', (_, given) => expect(misread(...given)).toBeUndefined());
});

describe('memory', () => {
  it("names the step and the limit in a real Tekton pod's death", () => {
    const pod = JSON.parse(readFileSync('test/fixtures/inspect/tekton-oom-pod.json', 'utf8')) as Pod;
    const result = resultOf(inspect(pod));
    expect(result.executorVersion).toBe('1.13.1');
    expect(result.findings).toMatchObject([
      { id: 'oom-killed', message: '`step-run` was killed for memory. Its limit is 64 MiB.' },
    ]);
    expect(result.containers[0]).toMatchObject({
      oomKills: 1,
      source: 'status',
      throttledRatio: null,
      cpuLimitCores: null,
    });
  });

  it.each<[string, Partial<Member>, string[], number | null]>([
    ['any SIGKILL', { state: exited(137, 'Error') }, [], null],
    ['a child killed', { state: exited(0, 'OOMKilled') }, ['oom-killed warning'], 1],
    ['a restart since', { lastState: exited(137, 'OOMKilled') }, ['oom-killed warning'], 1],
    [
      'a second try that succeeded',
      { state: exited(0, 'Completed'), lastState: exited(137, 'OOMKilled') },
      ['oom-killed warning'],
      1,
    ],
    [
      'a restart loop',
      { state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: exited(137, 'OOMKilled') },
      ['oom-killed error'],
      1,
    ],
  ])('after %s', (_, member, expected, kills) => {
    const inspection = inspect(podOf([{ name: 'main', resources, ...member }]));
    expect([verdicts(inspection), resultOf(inspection).containers[0]!.oomKills]).toEqual([expected, kills]);
  });

  it.each([
    [5, 89, 0, []],
    [5, 95, 1, ['near-memory-limit warning']],
    [5, 95, 60, ['near-memory-limit info']],
    [200, 95, 0, []],
  ])('%is ago at %i MiB, of which %i are cache', (secondsAgo, used, cache, expected) => {
    const history = [reading('cadvisor', secondsAgo, { workingSet: used * MIB, activeFile: cache * MIB })];
    expect(verdicts(inspect(podOf([{ name: 'main', resources }]), { history }))).toEqual(expected);
  });
});

it('gives no warning on the word of the metrics API, which cannot tell cache from heap', () => {
  const history = [reading('metrics', 5, { workingSet: 99 * MIB })];
  expect(inspect(podOf([{ name: 'main', resources }]), { history }).findings).toMatchObject([
    { severity: 'info', routine: true, message: expect.stringContaining('does not tell') },
  ]);
});

describe('time', () => {
  const history = (periods: number, throttledPeriods: number, cpuSeconds: number) => [
    reading('cadvisor', 12, { periods: 0, throttledPeriods: 0, cpuSeconds: 0 }),
    reading('cadvisor', 2, { periods, throttledPeriods, cpuSeconds }),
  ];

  it.each([
    ['hard, on a clock', 3600, history(100, 95, 5), ['cpu-throttled warning']],
    ['somewhat, early', 3600, history(100, 40, 4), ['cpu-throttled info']],
    ['somewhat, late', 400, history(100, 40, 4), ['cpu-throttled warning']],
    ['hard, with no clock', undefined, history(100, 95, 5), ['cpu-throttled info']],
    ['in rare bursts', 400, history(12, 10, 0.5), []],
    ['hardly', 400, history(100, 10, 4), []],
  ])('throttled %s', (_, activeDeadlineSeconds, history, expected) => {
    expect(
      verdicts(inspect(podOf([{ name: 'main', resources }], { spec: { activeDeadlineSeconds } }), { history })),
    ).toEqual(expected);
  });

  it("counts a Tekton task's timeout and its run's budgets, not the pod's backstop", () => {
    const pod = podOf([step('build')], { spec: { activeDeadlineSeconds: 900 } });
    const left = (run?: Run) => inspect(pod, {}, { run }).deadlines.map(({ end }) => (end - NOW) / 1000);
    expect(left()).toEqual([290]);
    const conditions = [{ type: 'Succeeded', status: 'Unknown', reason: 'Running' }];
    const taskRun = {
      ...tekton('TaskRun', { timeout: '10m0s' }),
      status: { conditions, podName: 'work', startTime: ago(320) },
    };
    const written = run({ pipeline: '1h', tasks: '1100s', finally: '1m' }, [task('sample')]);
    expect(left(new Run({ ...written, status: { conditions, startTime: ago(1000) } }, [taskRun]))).toEqual([
      100, 280, 2600,
    ]);
  });

  it("counts an Argo template's timeout while Pending, and not Go's zero time", () => {
    const env = [
      { name: 'ARGO_TEMPLATE', value: '{"name":"train","timeout":"10m"}' },
      { name: 'ARGO_DEADLINE', value: '0001-01-01T00:00:00Z' },
    ];
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/2 nodes' }];
    const status = { phase: 'Pending', startTime: undefined, containerStatuses: [], conditions };
    const { findings, deadlines } = inspect(
      podOf([{ name: 'main', env }], { metadata: { labels }, spec: { activeDeadlineSeconds: 5 }, status }),
    );
    expect(deadlines).toHaveLength(1);
    expect(findings).toMatchObject([
      { id: 'unschedulable', message: expect.stringContaining("4m50s is left of the template's timeout") },
    ]);
  });
});

describe('a Pending pod', () => {
  it.each<[string, Partial<Member>, string]>([
    ['is running', { state: running() }, '`setup` is still running'],
    ['keeps failing', { state: { waiting: { reason: 'CrashLoopBackOff' } } }, '`setup` has failed'],
    ['is a sidecar that has started', { state: running(), restartPolicy: 'Always', started: true }, 'still preparing'],
  ])('whose init container %s', (_, member, words) => {
    const inits = [{ name: 'setup', ...member }];
    const pod = podOf([{ name: 'main', state: { waiting: { reason: 'PodInitializing' } } }], {
      spec: { initContainers: inits },
      status: { phase: 'Pending', initContainerStatuses: inits },
    });
    expect(inspect(pod).findings).toMatchObject([{ id: 'still-pending', message: expect.stringContaining(words) }]);
  });
});

it('says in the result that a pod was deleted, or could not be read again', () => {
  const notes = (change: object): string => resultOf({ ...inspect(podOf([{ name: 'main' }])), ...change }).notes.join();
  expect([notes({}), notes({ gone: true }), notes({ stale: 'No answer.' })]).toEqual([
    '',
    expect.stringContaining('deleted'),
    'Not current: No answer.',
  ]);
});

describe('ending', () => {
  it('allows what outlives the main container some time, and an executor more than a sidecar', () => {
    const after = (seconds: number, name: string) =>
      verdicts(
        inspect(podOf([{ name: 'main', state: exited(0, 'Completed', seconds) }, { name }], { metadata: { labels } })),
      );
    expect([after(5, 'istio-proxy'), after(60, 'istio-proxy'), after(60, 'wait'), after(400, 'wait')].flat()).toEqual([
      'sidecar-still-running info',
      'sidecar-still-running warning',
      'executor-still-running info',
      'executor-still-running warning',
    ]);
  });

  it('does not take the members of a container set for sidecars', () => {
    const env = [{ name: 'ARGO_TEMPLATE', value: '{"containerSet":{"containers":[{"name":"main"},{"name":"b"}]}}' }];
    const members = [
      { name: 'main', env, state: exited(0, 'Completed', 200) },
      { name: 'b', state: running() },
    ];
    expect(verdicts(inspect(podOf(members, { metadata: { labels } })))).toEqual([]);
  });

  it.each([
    ['Workflow', { shutdown: 'Stop' }, {}, true],
    ['Workflow', { shutdown: 'Stop' }, { 'workflows.argoproj.io/on-exit': 'true' }, false],
    ['Workflow', { shutdown: 'Terminate' }, { 'workflows.argoproj.io/on-exit': 'true' }, true],
    ['PipelineRun', { status: 'StoppedRunFinally' }, {}, false],
    ['PipelineRun', { status: 'CancelledRunFinally' }, { 'tekton.dev/memberOf': 'finally' }, false],
    ['PipelineRun', { status: 'CancelledRunFinally' }, { 'tekton.dev/memberOf': 'tasks' }, true],
  ])('a %s with %o and a pod with %o', (kind, spec, labels, stops) => {
    const run = { kind, spec, metadata: { name: 'run' } } as RunObject;
    expect(!!stopOf(podOf([{ name: 'main' }], { metadata: { labels } }), new Run(run))).toBe(stops);
  });

  it('warns of a stop or a deletion only after the grace period', () => {
    const stopped = (seconds: number) =>
      inspect(podOf([{ name: 'main' }]), {}, { stop: { what: 'It was stopped', since: NOW - seconds * 1000 } });
    const deleted = (seconds: number) =>
      inspect(podOf([{ name: 'main' }], { metadata: { deletionTimestamp: ago(seconds) } }));
    const expected = ['running-after-stop info', 'running-after-stop warning'];
    expect([stopped(20), stopped(60), deleted(-10), deleted(30)].flatMap(verdicts)).toEqual([...expected, ...expected]);
  });

  it.each([
    ['Evicted', 'evicted error'],
    ['DeadlineExceeded', 'deadline-exceeded error'],
  ])('names the reason %s', (reason, expected) => {
    expect(
      verdicts(
        inspect(podOf([{ name: 'main', state: exited(137, 'Error') }], { status: { phase: 'Failed', reason } })),
      ),
    ).toEqual([expected]);
  });
});

describe('the report', () => {
  it('has the verdicts and figures, and no value from the environment, arguments, annotations or an address', () => {
    const message =
      'bad variable "TOKEN=hunter2": hunter2-value at https://me:hunter2@registry.test/blob?signature=hunter2';
    const member = {
      name: 'main',
      resources,
      args: ['--password=hunter2'],
      env: [{ name: 'KEY', value: 'hunter2-value' }],
      state: { waiting: { reason: 'CreateContainerError', message } },
    };
    const report = reportOf(
      inspectionView(inspect(podOf([member], { metadata: { annotations: { note: 'hunter2' } } }))),
    );
    expect(report).toContain('**warning** `container-cannot-start`');
    expect(report).toContain('| Memory | unavailable | limit 100 MiB |');
    expect(report).toContain('registry.test/blob');
    expect(report).not.toContain('hunter2');
  });

  it.each([
    ['a command line', 'exec: "mysql -phunter2": executable file not found'],
    ["a Secret's value under a small name", 'invalid environment variable "db_password=hunter2"'],
    ["a Secret's value with quotes in it", 'invalid environment variable "KEY={\\"key\\":\\"hunter2\\"}"'],
    ['a value of several lines', 'bad value "first\\nhunter2"'],
    ['an address at the end of a long message', `${'x'.repeat(578)} https://me:hunter2hunter2@registry.test`],
  ])('does not repeat %s from the runtime', (_, message) => {
    const member = { name: 'main', command: ['mysql -phunter2'], env: [{ name: 'PEM', value: 'first\nhunter2' }] };
    const waiting = { ...member, state: { waiting: { reason: 'RunContainerError', message } } };
    for (const inspection of [inspect(podOf([waiting])), inspect(podOf([member]), { execFailure: message })]) {
      const report = reportOf(inspectionView(inspection));
      expect(report).toContain(message.slice(0, 4));
      expect(report).not.toContain('hunter2');
    }
  });

  it("shows a pod's process count as unavailable when only its limit is known", () => {
    const podCgroup = { path: '/', clock: NOW, taskLimit: 4096 };
    const report = reportOf(inspectionView(inspect(podOf([{ name: 'main' }]), {}, { podCgroup })));
    expect(report).toContain('Pod processes: unavailable, limit 4096');
  });

  it("keeps a cluster's words from becoming links, markup or table cells", () => {
    expect(inert('[a](command:x) <b>\n`ok` `a|b` $(zap)')).toBe('\\[a\\](command:x) \\<b\\> `ok` \\`a\\|b\\` \\$(zap)');
  });
});
