import { readdirSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { afterAll, beforeAll, it, vi } from 'vitest';
import { inspectionView } from '../../../cluster/inspect/view';
import { RunMonitor } from '../../../cluster/inspect/background';
import { Inspector, type Inspection } from '../../../cluster/inspect/inspector';
import { resultOf } from '../../../cluster/inspect/result';
import type { ExecPolicy } from '../../../cluster/inspect/sampler';
import { get, PODS, resourceOf, type Connection, type Target } from '../../../cluster/kube';
import { Run } from '../../../cluster/runs/run';
import { RunStore } from '../../../cluster/runs/store';
import { WatchedRuns } from '../../../cluster/runs/watched';
import type { Pod } from '../../../core/base';
import type { RunObject } from '../../../core/run';
import { startRelay } from '../../support/cluster-relay';
import { describeCluster } from '../../support/cluster-vitest';
import {
  bare,
  BUSY,
  container,
  createAll,
  holding,
  IDLE,
  OVERFLOW,
  pod,
  reach,
  removeAll,
} from '../../support/inspect-pods';
import { ID, MIB, verdicts, waitLog } from './support';

vi.setConfig({ maxConcurrency: 30, testTimeout: 180_000 });

const LIMITS = { cpu: '100m', memory: '64Mi' };
const EVENTUALLY = { timeout: 120_000, interval: 1000 };
const signal = new AbortController().signal;
const rule = (...resources: string[]) => ({ apiGroups: [''], resources, verbs: ['get'] });
const inFlow = { 'workflows.argoproj.io/workflow': 'flow' };
const template = (name: string) => ({ env: [{ name: 'ARGO_TEMPLATE', value: JSON.stringify({ name }) }] });
const pnsWait = container(
  `echo "$LOG"; ${IDLE}`,
  {},
  {
    name: 'wait',
    env: [
      { name: 'ARGO_CONTAINER_RUNTIME_EXECUTOR', value: 'pns' },
      { name: 'LOG', value: waitLog('v2.4.3', [`crio-${ID}.scope`]) },
    ],
  },
);

const RUNNING = {
  throttled: pod('throttled', [container(BUSY, LIMITS, template('crunch'))], { activeDeadlineSeconds: 3600 }, inFlow),
  idle: pod('idle', [container(IDLE, { ...LIMITS, cpu: '20m' })]),
  full: pod('full', [container(holding(120), { memory: '128Mi' })]),
  bereaved: pod('bereaved', [container(`sleep 2; ${OVERFLOW}; ${IDLE}`, { memory: '32Mi' })]),
  shared: pod('shared', [container(IDLE, { memory: '48Mi' }), container(IDLE, { memory: '80Mi' }, { name: 'other' })], {
    shareProcessNamespace: true,
  }),
  privileged: pod('privileged', [container(IDLE, LIMITS, { securityContext: { privileged: true } })]),
  empty: bare('empty', []),
  cat: bare('cat', ['cat']),
  sh: bare('sh', ['sh']),
  crowded: pod('crowded', [container('for n in $(seq 27); do sleep 9999 & done; wait')]),
  mortal: pod('mortal', [container(IDLE)]),
  restarting: pod('restarting', [container('until [ -e /tmp/end ]; do sleep 1; done; exit 1')], {
    restartPolicy: 'OnFailure',
  }),
  pns: pod(
    'pns',
    [container(IDLE), pnsWait],
    { shareProcessNamespace: true },
    { 'workflows.argoproj.io/workflow': 'stopped' },
  ),
};
const OTHERS = [
  pod('killed', [container(`sleep 1; exec ${OVERFLOW}`, { memory: '32Mi' }, template('hog'))], {}, inFlow),
  pod('orphaned', [container(`sleep 1; ${OVERFLOW}; sleep 1`, { memory: '32Mi' })]),
  pod('unplaced', [container(IDLE)], { nodeSelector: { absent: 'yes' } }),
  pod('waiting', [container(IDLE, {}, template('queue'))], { nodeSelector: { absent: 'yes' } }, inFlow),
  pod('imageless', [container(IDLE, {}, { image: 'localhost/absent:1', imagePullPolicy: 'Never' })]),
  pod('unmounted', [container(IDLE, {}, { volumeMounts: [{ name: 'keys', mountPath: '/keys' }] })], {
    volumes: [{ name: 'keys', secret: { secretName: 'absent' } }],
  }),
  ...['flow', 'stopped'].map((name) => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name },
    spec: {},
  })),
];

describeCluster('inspecting a pod', { nodes: 'shared' }, (cluster) => {
  let namespace: string;
  const users: Record<string, string | undefined> = {};

  beforeAll(async () => {
    namespace = await cluster().namespace('inspect');
    await createAll(cluster(), namespace, [...Object.values(RUNNING), ...OTHERS]);
    users.kubelet = await cluster().user(namespace, [rule('pods')], [rule('nodes/proxy')]);
    users.exec = await cluster().user(namespace, [{ ...rule('pods', 'pods/exec'), verbs: ['get', 'create'] }]);
    users.viewer = await cluster().user(namespace, [rule('pods')]);
    await reach(cluster(), namespace, 'Running', ...Object.keys(RUNNING));
  }, 240_000);
  afterAll(() => removeAll(cluster(), namespace));

  /** `execs` counts every attempt, since nothing else asks the connection for its configuration. */
  async function open(
    name: string,
    user = 'admin',
    exec: ExecPolicy = 'measured',
    connection = cluster().connect(users[user]),
  ) {
    const execs = vi.spyOn(connection, 'websocket');
    const found = await get<Pod>(connection, { resource: PODS, namespace, name });
    const inspector = new Inspector(connection, found, exec);
    const until = (holds: (inspection: Inspection) => unknown): Promise<Inspection> =>
      vi.waitUntil(() => inspector.refresh(signal).then((seen) => !!holds(seen) && seen), EVENTUALLY);
    return { inspector, execs, until, id: found.status?.containerStatuses?.[0]?.containerID?.split('//')[1] };
  }
  const settled = async (...given: Parameters<typeof open>) =>
    resultOf(await (await open(...given)).inspector.settle(signal));
  const says = (id: string) => (inspection: Inspection) => inspection.findings.some((finding) => finding.id === id);

  it.concurrent.for([
    ['admin', 'exec', 'hybrid|v1'],
    ['kubelet', 'cadvisor', 'v1'],
  ])('measures throttling as %s, by %s', async ([user, source, version], { expect }) => {
    const { inspector, id } = await open('throttled', user);
    const result = resultOf(await inspector.settle(signal));
    expect(result.containers[0]).toMatchObject({
      ...{ source, containerId: id, runtime: 'containerd', cgroupDriver: 'cgroupfs', processes: 1 },
      ...{ memoryLimitBytes: 64 * MIB, cpuLimitCores: 0.1, cgroupVersion: expect.stringMatching(version!) },
    });
    expect(result.containers[0]!.oomKills).toBe(source === 'exec' ? 0 : null);
    expect(result.containers[0]!.throttledRatio).toBeGreaterThan(0.3);
    expect(result.containers[0]!.cpuCores).toBeLessThan(0.15);
    expect(result.findings).toMatchObject([
      { id: 'cpu-throttled', message: expect.stringContaining('`activeDeadlineSeconds` (1h)') },
    ]);
    expect(result.notes.join().includes('pods/exec')).toBe(user === 'kubelet');
  });

  it.concurrent('raises no alarm about an idle pod, whose quota the exec itself exhausts', async ({ expect }) => {
    expect(await settled('idle')).toMatchObject({ findings: [], containers: [{ source: 'exec' }] });
  });

  it.concurrent('never execs above 90% of the limit', async ({ expect }) => {
    await (await open('full', 'kubelet', 'never')).until(says('near-memory-limit'));
    const { inspector, execs } = await open('full', 'admin', 'unmeasured');
    const result = resultOf(await inspector.settle(signal));
    expect(verdicts(result)).toEqual(['near-memory-limit warning']);
    expect(result.notes.join()).toMatch(/No exec in `main`: it was last seen at 9\d%/);
    expect(execs).not.toHaveBeenCalled();
  });

  it.concurrent(
    'asks before an exec that nothing shows to be safe, and stops at the first high reading',
    async ({ expect }) => {
      await (await open('full', 'kubelet', 'never')).until(says('near-memory-limit'));
      const { inspector, execs, until } = await open('full', 'exec');
      expect(inspectionView(await inspector.settle(signal)).offerExec).toBe(true);
      expect(execs).not.toHaveBeenCalled();
      inspector.exec = 'unmeasured';
      await until(says('near-memory-limit'));
      const held = await until(({ containers }) => containers[0]!.hold);
      expect([held.containers[0]!.history.length, inspectionView(held).offerExec]).toEqual([1, false]);
    },
  );

  it.concurrent('falls back to the status, and names each missing right', async ({ expect }) => {
    const { containers, notes } = await settled('throttled', 'viewer');
    expect(containers[0]).toMatchObject({
      source: 'status',
      memoryLimitBytes: 64 * MIB,
      throttledRatio: null,
      oomKills: null,
    });
    for (const right of ['pods/exec', 'nodes/proxy', 'workflows']) expect(notes.join()).toContain(right);
  });

  it.concurrent('uses the metrics API for figures, and as the leave to exec', async ({ expect }) => {
    // The test cluster has no metrics server.
    const connection = cluster().connect(users.exec);
    const json = connection.json.bind(connection);
    const usage = { containers: [{ name: 'main', usage: { cpu: '98000000n', memory: '2048Ki' } }] };
    connection.json = (async (target: Target | string, call) => {
      if (target === '/apis/metrics.k8s.io') return { preferredVersion: { version: 'v1beta1' } };
      const metrics = typeof target !== 'string' && target.resource.group === 'metrics.k8s.io';
      return metrics ? { ...usage, timestamp: new Date().toISOString() } : json(target, call);
    }) as Connection['json'];
    const { inspector, until } = await open('throttled', 'exec', 'never', connection);
    const [measured] = resultOf(await inspector.refresh(signal)).containers;
    expect(measured).toMatchObject({
      source: 'metrics',
      workingSetBytes: 2 * MIB,
      cpuCores: 0.098,
      throttledRatio: null,
    });
    inspector.exec = 'measured';
    await until(({ containers }) => containers[0]!.direct);
  });

  it.concurrent.for(['admin', 'kubelet', 'viewer'])(
    'explains deaths and a Pending pod to %s',
    async (user, { expect }) => {
      await reach(cluster(), namespace, 'Failed', 'killed');
      await reach(cluster(), namespace, 'Succeeded', 'orphaned');
      expect(await settled('killed', user)).toMatchObject({
        findings: [{ id: 'oom-killed', severity: 'error' }],
        containers: [{ source: 'status', oomKills: 1, memoryLimitBytes: 32 * MIB }],
      });
      expect((await settled('orphaned', user)).findings).toMatchObject([
        { id: 'oom-killed', message: expect.stringContaining('code 0') },
      ]);
      expect(await settled('unplaced', user)).toMatchObject({
        findings: [{ id: 'unschedulable', evidence: [expect.stringContaining('node affinity/selector')] }],
        containers: [{ containerId: null }],
      });
    },
  );

  it.concurrent('sees a killed child in a container that lives on', async ({ expect }) => {
    const inspection = await (
      await open('bereaved')
    ).until((seen) => says('oom-killed')(seen) && seen.containers[0]!.direct);
    expect(resultOf(inspection)).toMatchObject({ findings: [{ severity: 'warning' }], containers: [{ oomKills: 1 }] });
  });

  it.concurrent('never counts zero kills from the kubelet where there was one', async ({ expect }) => {
    await (await open('bereaved')).until(says('oom-killed'));
    const { containers } = await settled('bereaved', 'kubelet');
    expect([1, null]).toContain(containers[0]!.oomKills);
  });

  it.concurrent('names a missing image, and a volume that will not mount', async ({ expect }) => {
    expect(verdicts(await (await open('imageless')).until(says('image-pull-failed')))).toEqual([
      'image-pull-failed error',
    ]);
    const { findings } = await (await open('unmounted')).until(({ warning }) => warning?.includes('absent'));
    expect(findings).toMatchObject([
      { id: 'still-pending', evidence: [expect.stringContaining('secret "absent" not found')] },
    ]);
  });

  it.concurrent.for([
    ['empty', 'admin', /cadvisor|summary/],
    ['empty', 'kubelet', /cadvisor|summary/],
    ['cat', 'admin', /exec/],
    ['sh', 'admin', /exec/],
    ['privileged', 'admin', /exec/],
  ] as const)('reads the container `%s` as %s', async ([name, user, source], { expect }) => {
    const { findings, containers, notes } = await settled(name, user);
    expect(findings).toEqual([]);
    expect(containers[0]).toMatchObject({ source: expect.stringMatching(source), memoryLimitBytes: 64 * MIB });
    expect(containers[0]!.workingSetBytes).toBeLessThan(16 * MIB);
    expect(notes.join().includes('neither `cat` nor a shell')).toBe(name === 'empty' && user === 'admin');
  });

  it.concurrent.for(['admin', 'kubelet'])(
    'tells apart containers that share their processes, as %s',
    async (user, { expect }) => {
      const { containers, findings } = await (await open('shared', user)).inspector.settle(signal);
      expect(findings).toEqual([]);
      expect(containers.map(({ figures }) => figures.memoryLimit)).toEqual([48 * MIB, 80 * MIB]);
      expect(containers.map(({ cgroup }) => cgroup.containerId)).toEqual(containers.map(({ id }) => id));
    },
  );

  it.concurrent("sees the pod's process limit, which its containers cannot", async ({ expect }) => {
    const { containers } = await (
      await open('crowded', 'admin', 'never')
    ).until((seen) => seen.containers[0]!.hostPath);
    // What the kubelet's podPidsLimit would write.
    const folder = `/sys/fs/cgroup/pids${dirname(containers[0]!.hostPath!)}`;
    expect(readdirSync(folder)).toContain(basename(containers[0]!.hostPath!));
    writeFileSync(`${folder}/pids.max`, '31');
    const { findings } = await (await open('crowded', 'kubelet')).until(says('near-process-limit'));
    expect(findings[0]!.message).toContain('29 of the 31');
  });

  it.concurrent('follows a container through a restart', async ({ expect }) => {
    const { until, id } = await open('restarting');
    await until(({ containers }) => containers[0]!.figures.windowMs && containers[0]!.direct);
    await cluster()
      .kubectl(['exec', '-n', namespace, 'restarting', '--', 'touch', '/tmp/end'])
      .catch(() => undefined);
    const { containers, findings } = await until(
      ({ containers: [main] }) => main!.id !== id && main!.direct && main!.figures.windowMs,
    );
    expect(findings).toEqual([]);
    expect(containers[0]!.cgroup.containerId).toBe(containers[0]!.id);
    expect(containers[0]!.figures.cores).toBeGreaterThanOrEqual(0);
  });

  it.concurrent(
    'says when it is stale, recovers, and keeps its readings when the pod is deleted',
    async ({ expect, onTestFinished }) => {
      const relay = await startRelay(cluster().port);
      onTestFinished(relay.close);
      const { until } = await open('mortal', 'admin', 'measured', cluster().connect(cluster().through(relay.server)));
      await until(({ containers }) => containers[0]!.direct);
      relay.cut();
      expect(inspectionView(await until(({ stale }) => stale)).banner).toContain('Not current');
      relay.restore();
      await until(({ stale }) => !stale);
      await cluster().kubectl(['delete', 'pod', '-n', namespace, 'mortal']);
      const { banner, containers } = inspectionView(await until(({ gone }) => gone));
      expect(banner).toContain('deleted');
      expect(containers[0]!.gauges[0]).toMatchObject({ label: 'Memory', available: true });
    },
  );

  it.concurrent("diagnoses a stop that did nothing from the executor's log", async ({ expect }) => {
    await cluster().kubectl([
      'patch',
      'workflow',
      'stopped',
      '-n',
      namespace,
      '--type=merge',
      '-p',
      '{"spec":{"shutdown":"Stop"}}',
    ]);
    const result = resultOf(await (await open('pns')).until(({ findings }) => findings[1]?.severity === 'warning'));
    expect(result).toMatchObject({
      executor: 'pns',
      executorVersion: '2.4.3',
      findings: [{ id: 'executor-misreads-cgroup', fixedIn: '2.5.0' }, { id: 'running-after-stop' }],
    });
  });

  it.concurrent('judges the pods of a watched run with no exec', async ({ expect, onTestFinished }) => {
    const connection = cluster().connect();
    const execs = vi.spyOn(connection, 'websocket');
    const runs = new WatchedRuns();
    const flow = await get<RunObject>(connection, { resource: resourceOf('Workflow'), namespace, name: 'flow' });
    let told: string[] = [];
    const monitor: RunMonitor = new RunMonitor(runs.add(new RunStore(connection, namespace), new Run(flow)), () => {
      told = monitor.verdicts().map(({ finding, part }) => `${part.work?.template}: ${finding.id}`);
    });
    onTestFinished(() => (monitor.dispose(), runs.dispose()));
    await expect
      .poll(() => told.sort(), EVENTUALLY)
      .toEqual(['crunch: cpu-throttled', 'hog: oom-killed', 'queue: unschedulable']);
    expect(execs).not.toHaveBeenCalled();

    await cluster().kubectl(['delete', 'pod', '-n', namespace, 'waiting']);
    const last = () => monitor.verdicts().find(({ inspection }) => inspection.gone)?.finding.message;
    await expect.poll(last, EVENTUALLY).toMatch(/^Before the pod was deleted: .*unschedulable/);
  });
});
