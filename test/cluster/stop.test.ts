import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { targetOf, type Connection } from '../../cluster/kube';
import { formatStopResult } from '../../cluster/runs/format-stop';
import { findByName, getRun } from '../../cluster/runs/lookup';
import { Run } from '../../cluster/runs/run';
import { stopRun, type StopOptions } from '../../cluster/runs/stop';
import { refOf, type RunObject } from '../../core/run';
import { startRelay } from '../support/cluster-relay';
import { deletePod, markStopped, replayInto, startPod, startRun } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';
import { momentsOf, recording } from '../support/recordings';

describeCluster('stopping a run', {}, (cluster) => {
  let connection: Connection;
  let namespace: string;
  beforeAll(async () => {
    [connection, namespace] = [cluster().connect(), await cluster().namespace('stop')];
  });
  const stop = (run: RunObject, options: Partial<StopOptions> = {}, through = connection) =>
    stopRun(through, refOf(run), { mode: 'cleanup', timeoutSeconds: 0, ...options });
  const specOf = async (run: RunObject) => (await getRun(connection, refOf(run))).spec;
  /** Options that wait, and call `react` once the stop has been seen not to have worked yet. */
  const reacting = (react: () => unknown): Partial<StopOptions> => {
    let done: unknown;
    return { timeoutSeconds: 30, onProgress: () => (done ??= react()) };
  };

  it.each([
    ['PipelineRun', 'finish', { status: 'StoppedRunFinally' }],
    ['PipelineRun', 'cleanup', { status: 'CancelledRunFinally' }],
    ['PipelineRun', 'now', { status: 'Cancelled' }],
    ['TaskRun', 'cleanup', { status: 'TaskRunCancelled' }],
    ['Workflow', 'cleanup', { shutdown: 'Stop' }],
    ['Workflow', 'now', { shutdown: 'Terminate' }],
  ] as const)('stops a %s in mode %s, and waits for its pod', async (kind, mode, change) => {
    const run = await startRun(connection, namespace, kind);
    const pod = await startPod(connection, run);
    const controller = () => markStopped(connection, run).then(() => deletePod(connection, namespace, pod));
    expect(await stop(run, { mode, ...reacting(controller) })).toMatchObject({ stopped: true, pods: [] });
    expect(await specOf(run)).toEqual({ ...run.spec, ...change });
  });

  it('reports a stop that silently did nothing', async () => {
    const run = await startRun(connection, namespace, 'Workflow');
    const pod = await startPod(connection, run);
    const result = await stop(run, { timeoutSeconds: 0.3 });
    expect(result).toMatchObject({ stopped: false, runEnded: false, pods: [pod] });
    expect(formatStopResult(new Run(run).state, result, 60)).toMatch(
      `has not stopped after 1m: its pod ${pod} is still alive.`,
    );
  });

  it('reports a pod that outlives its run, but not one of an earlier run with that name', async () => {
    const run = await markStopped(connection, await startRun(connection, namespace, 'PipelineRun'));
    await startPod(connection, run, undefined, { 'tekton.dev/pipelineRunUID': 'another' });
    const pod = await startPod(connection, run, undefined, { 'tekton.dev/pipelineRunUID': run.metadata.uid });
    expect(await stop(run)).toMatchObject({ stopped: false, runEnded: true, pods: [pod] });
  });

  it('does not wait for a pod that collects artifacts, which starts once the workflow has ended', async () => {
    const run = await markStopped(connection, await startRun(connection, namespace, 'Workflow'));
    const collector = recording('argo', 'artifact-gc')
      .events()
      .find(({ object }) => object.metadata.name.includes('artgc'));
    await startPod(connection, run, undefined, {
      ...collector.object.metadata.labels,
      'workflows.argoproj.io/workflow': run.metadata.name,
    });
    expect(await stop(run)).toMatchObject({ stopped: true, pods: [] });
  });

  it('leaves a finished run as it is, also one that finishes while its logs are read', async () => {
    const run = await startRun(connection, namespace, 'PipelineRun');
    const beforeStop = async () => void (await markStopped(connection, run));
    expect(await stop(run, { beforeStop })).toMatchObject({ stopped: true, alreadyFinished: true });
    expect(await specOf(run)).toEqual(run.spec);
  });

  it('escalates, and never weakens a stop', async () => {
    const run = await startRun(connection, namespace, 'PipelineRun');
    const inForce = [];
    for (const mode of ['finish', 'now', 'cleanup'] as const) inForce.push((await stop(run, { mode })).mode);
    expect(inForce).toEqual(['finish', 'now', 'now']);
    expect(await specOf(run)).toMatchObject({ status: 'Cancelled' });
  });

  it('resumes a suspended workflow, also one that someone else already stopped', async () => {
    for (const earlier of [{}, { shutdown: 'Stop' }]) {
      const run = await startRun(connection, namespace, 'Workflow', { suspend: true, ...earlier });
      await stop(run);
      expect(await specOf(run)).toEqual({ ...run.spec, suspend: undefined, shutdown: 'Stop' });
    }
  });

  it('changes nothing for a mode that the engine lacks, or a run that has been replaced', async () => {
    const run = await startRun(connection, namespace, 'Workflow');
    await expect(stop(run, { mode: 'finish' })).rejects.toThrow('Use cleanup or now.');
    await expect(stop({ ...run, metadata: { ...run.metadata, uid: 'earlier' } })).rejects.toThrow('has been replaced');
    expect(await specOf(run)).toEqual(run.spec);
  });

  it('passes a stop on to child runs, and reports a parent that Tekton cannot end', async () => {
    const moments = momentsOf(recording('tekton', 'child-pipeline-cancelled-v1.15.0'));
    const [parent, child] = moments
      .findLast(({ run }) => !run.state.stop)!
      .objects.filter(({ kind }) => kind === 'PipelineRun');
    const replay = replayInto(connection, namespace);
    const [run, inner] = [await replay(parent), await replay(child)];
    const inForce = [];
    for (const mode of ['finish', 'cleanup', 'now'] as const) {
      expect(await stop(run, { mode })).toMatchObject({ stopped: false, childRuns: [inner.metadata.name] });
      inForce.push((await specOf(inner)).status);
    }
    expect(inForce).toEqual([undefined, 'CancelledRunFinally', 'Cancelled']);

    await replay(moments.at(-1)!.run.object);
    await markStopped(connection, inner);
    const result = await stop(run, { mode: 'now', timeoutSeconds: 600 });
    expect(result).toMatchObject({ stopped: false, stuck: true, childRuns: [] });
    expect(formatStopResult(new Run(run).state, result, 600)).toMatch('shows as running until it is deleted');
  });

  it('counts a deleted run as ended', async () => {
    const run = await startRun(connection, namespace, 'TaskRun');
    const prune = () => connection.json(targetOf(refOf(run)), { method: 'DELETE' });
    expect((await stop(run, reacting(prune))).stopped).toBe(true);
  });

  it('keeps looking through a cut connection, and admits it when the cut lasts', async () => {
    const relay = await startRelay(cluster().port);
    onTestFinished(relay.close);
    const flaky = cluster().connect(cluster().through(relay.server));
    const run = await startRun(connection, namespace, 'PipelineRun');
    const lasting = await stop(run, { timeoutSeconds: 2, onProgress: relay.cut }, flaky);
    expect(lasting).toMatchObject({ stopped: false, unverified: expect.stringContaining('Cannot reach') });
    expect(formatStopResult(new Run(run).state, lasting, 2)).toMatch(
      /was not seen to stop in 2s\. The last check failed: Cannot/,
    );

    relay.restore();
    const onProgress: StopOptions['onProgress'] = ({ unverified }) =>
      unverified ? void markStopped(connection, run).then(relay.restore) : relay.cut();
    expect((await stop(run, { timeoutSeconds: 30, onProgress }, flaky)).stopped).toBe(true);
  });

  it('ends the wait on Cancel', async () => {
    const cancel = new AbortController();
    const options = { signal: cancel.signal, ...reacting(() => cancel.abort(new Error('cancelled'))) };
    await expect(stop(await startRun(connection, namespace, 'Workflow'), options)).rejects.toThrow('cancelled');
  });

  it('needs only get and patch, and says when it could not look at pods', async () => {
    const rules = [{ apiGroups: ['argoproj.io'], resources: ['workflows'], verbs: ['get', 'patch'] }];
    const limited = cluster().connect(await cluster().user(namespace, rules));
    const { name } = (await startRun(connection, namespace, 'Workflow')).metadata;
    const run = await findByName(limited, namespace, name);
    const result = await stop(
      run,
      reacting(() => markStopped(connection, run)),
      limited,
    );
    expect(formatStopResult(new Run(run).state, result, 1)).toMatch(
      /stopped, but its pods were not checked\. You may not list pods/,
    );
  });
});
