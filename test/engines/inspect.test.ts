// Inspection of the pods that real controllers make.
import { afterAll, beforeAll, describe, it, vi, type TestContext } from 'vitest';
import { inspectionView } from '../../cluster/inspect/view';
import { explainText, Inspector, resultOf, RunMonitor, type Inspection } from '../../cluster/inspect';
import { connect, get, list, PODS, resourceOf } from '../../cluster/kube';
import { Run } from '../../cluster/runs/run';
import { RunStore } from '../../cluster/runs/store';
import { WatchedRuns } from '../../cluster/runs/watched';
import type { Pod } from '../../core/base';
import { isFinished, readRun, runOfPod } from '../../core/engines';
import type { RunObject } from '../../core/run';
import { MIB, verdicts } from '../cluster/inspect/support';
import { BUSY } from '../support/inspect-pods';
import { containerSet, HOG, HOG_ALL, shell, step, taskRun, workflow } from '../support/inspect-runs';
import { createNamespace, deleteNamespace, enginesKubeconfig, kubectl } from './cluster';

const EVENTUALLY = { timeout: 200_000, interval: 1000 };
const ABSENT = { image: 'localhost/absent:1' };
const namespace = `inspect-${process.pid}`;
const signal = new AbortController().signal;
const connection = connect(undefined, { KUBECONFIG: enginesKubeconfig() });

beforeAll(() => createNamespace(namespace));
afterAll(() => (connection.close(), deleteNamespace(namespace)));

/** Creates a run, and follows it as the editor does: with a monitor from the start, and a panel on request. */
async function start(object: object, { onTestFinished }: TestContext) {
  const created: RunObject = JSON.parse(await kubectl(['create', '-n', namespace, '-o', 'json', '-f', '-'], object));
  const { name } = created.metadata;
  const runs = new WatchedRuns();
  const monitor = new RunMonitor(runs.add(new RunStore(connection, namespace), new Run(created)), () => undefined);
  onTestFinished(async () => {
    monitor.dispose();
    runs.dispose();
    await kubectl(['delete', created.kind, name, '-n', namespace, '--wait=false']);
  });
  const findPod = async (): Promise<Pod | undefined> =>
    (await list<Pod>(connection, { resource: PODS, namespace })).items.find((pod) => runOfPod(pod)?.name === name);
  const read = (): Promise<RunObject> => get(connection, { resource: resourceOf(created.kind), namespace, name });
  return {
    told: () => monitor.verdicts().map(({ finding }) => finding),
    ended: () => vi.waitUntil(() => read().then((run) => isFinished(run) && readRun(run)), EVENTUALLY),
    log: async (container: string) =>
      kubectl(['logs', '-n', namespace, (await findPod())!.metadata.name, '-c', container]),
    async panel() {
      const inspector = new Inspector(
        connection,
        await vi.waitUntil(findPod, { ...EVENTUALLY, interval: 300 }),
        'measured',
      );
      onTestFinished(inspector.follow());
      const until = (holds: (inspection: Inspection) => unknown): Promise<Inspection> =>
        vi.waitUntil(() => inspector.refresh(signal).then((seen) => !!holds(seen) && seen), EVENTUALLY);
      return { inspector, until };
    },
  };
}

describe.concurrent('on Tekton', () => {
  it('a step after one that was killed whole never executes, and the controller is not blamed', async (test) => {
    const run = await start(taskRun('stranded', [step('hog', HOG_ALL), step('report', 'echo began')]), test);
    const { until } = await run.panel();
    const seen = await until(({ stop, now }) => stop && now - stop.since > 45_000);
    test.expect(resultOf(seen).executingStep).toBeNull();
    test.expect(verdicts(seen)).toEqual(['oom-killed error', 'step-never-starts warning']);
    test.expect(JSON.stringify(inspectionView(seen))).not.toContain('controller');
    test.expect([seen.pod.status?.phase, await run.log('step-report')]).toEqual(['Running', '']);
  });

  it('a step that does execute after a kill is said to', async (test) => {
    const hog = step('hog', `${HOG}; true`, { onError: 'continue' });
    const run = await start(taskRun('carries-on', [hog, step('publish', 'echo began; sleep 300')]), test);
    const seen = await (await run.panel()).until(({ stop }) => stop);
    test.expect(resultOf(seen).executingStep).toBe('publish');
    test.expect(verdicts(seen).sort()).toEqual(['oom-killed warning', 'running-after-stop warning']);
    await test.expect.poll(() => run.log('step-publish'), EVENTUALLY).toBe('began\n');
    test.expect(verdicts(explainText(await run.log('step-hog')))).toEqual(['process-killed warning']);
  });

  it('a step that cannot be started strands the next, and the task goes on waiting', async (test) => {
    const steps = [step('first', 'true', { workingDir: '/bin/sh' }), step('second', 'true')];
    const seen = await (
      await (await start(taskRun('start-error', steps), test)).panel()
    ).until(({ executor }) => executor?.strandedBy);
    test.expect(verdicts(seen)).toEqual(['container-cannot-start error', 'step-never-starts warning']);
    test.expect(isFinished(seen.run!.object)).toBe(false);
  });

  const secret = { env: [{ name: 'KEY', valueFrom: { secretKeyRef: { name: 'absent', key: 'key' } } }] };
  it.for<[string, object, string]>([
    ['absent-image', ABSENT, 'image-pull-failed'],
    ['invalid-image', { image: 'localhost/Not:A:Name' }, 'image-pull-failed'],
    ['absent-secret', secret, 'container-cannot-start'],
  ])('%s gets no promise of time, and keeps its verdict when Tekton gives up', async ([name, fault, id], test) => {
    const run = await start(taskRun(name, [step('compile', 'true', fault)]), test);
    // As in a hidden panel, no sample is taken while the pod is in trouble.
    const { inspector } = await run.panel();
    test.expect((await run.ended()).phase).toBe('failed');
    const kept = [{ id, message: test.expect.not.stringContaining('is left') }];
    await test.expect.poll(run.told, EVENTUALLY).toMatchObject(kept);
    await new Promise((wake) => setTimeout(wake, 8000));
    test.expect(run.told()).toMatchObject(kept);
    test.expect((await inspector.refresh(signal)).findings).toMatchObject(kept);
  });

  it('an image that may not be pulled does wait for the timeout', async (test) => {
    const steps = [step('compile', 'true', { ...ABSENT, imagePullPolicy: 'Never' })];
    const run = await start(taskRun('never-pulled', steps, { timeout: '60s' }), test);
    await test.expect.poll(() => run.told()[0]?.message, EVENTUALLY).toContain('is left of the timeout');
    const { cause, message } = await run.ended();
    test.expect([cause, verdicts(explainText(message!))]).toEqual(['task-timeout', ['task-timeout error']]);
  });
});

describe.concurrent('on Argo', () => {
  it('measures a throttled pod, and counts its deadline', async (test) => {
    const resources = { requests: { cpu: '100m' }, limits: { cpu: '100m', memory: '128Mi' } };
    const run = await start(workflow('busy', { container: shell(BUSY, { resources }), timeout: '20m' }), test);
    const { until } = await run.panel();
    const result = resultOf(
      await until(({ containers, findings }) => containers.some(({ direct }) => direct) && findings.length),
    );
    test.expect(result).toMatchObject({ executor: 'emissary', executorVersion: test.expect.any(String) });
    test
      .expect(result.findings)
      .toMatchObject([{ id: 'cpu-throttled', container: 'main', message: test.expect.stringMatching(/1\dm is left/) }]);
    const main = result.containers.find(({ name }) => name === 'main')!;
    test.expect(main).toMatchObject({ source: 'exec', memoryLimitBytes: 128 * MIB, cpuLimitCores: 0.1 });
    test.expect(main.memoryPeakBytes).toBeGreaterThanOrEqual(main.workingSetBytes!);
  });

  it('a member of a container set waits for its turn, which a kill never gives it', async (test) => {
    const run = await start(workflow('set', containerSet(`sleep 10; ${HOG_ALL}`)), test);
    const { until } = await run.panel();
    const { containers } = await until((seen) => seen.containers.every(({ init, state }) => init || state.running));
    test.expect(containers.filter(({ queued }) => queued).map(({ name }) => name)).toEqual(['second']);
    const { message } = await run.ended();
    test.expect(verdicts(await until(({ pod }) => pod.status?.phase === 'Failed'))).toEqual(['oom-killed error']);
    test
      .expect(verdicts(explainText(`${message}\n${await run.log('wait')}`)))
      .toEqual(['oom-killed error', 'executor-missed-end info']);
  });

  it('a pod that succeeds has no verdict, and nor has its log', async (test) => {
    const run = await start(workflow('fine', { container: shell('sleep 2') }), test);
    test.expect((await run.ended()).phase).toBe('succeeded');
    test.expect(run.told()).toEqual([]);
    test.expect(explainText(await run.log('wait'))).toMatchObject({ executor: 'emissary', findings: [] });
  });

  it('an absent image waits for the deadline, and its verdict outlasts that', async (test) => {
    const run = await start(
      workflow('no-image', { container: shell('true', ABSENT), activeDeadlineSeconds: 60 }),
      test,
    );
    await test.expect.poll(() => run.told()[0]?.message, EVENTUALLY).toMatch(/cannot be pulled.*is left of/);
    await run.ended();
    await test.expect
      .poll(
        () =>
          run
            .told()
            .map(({ id }) => id)
            .sort(),
        EVENTUALLY,
      )
      .toEqual(['deadline-exceeded', 'image-pull-failed']);
  });
});
