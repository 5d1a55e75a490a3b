import { expect, it, onTestFinished } from 'vitest';
import { pageOf } from '../../client/runs/list';
import type { Row } from '../../client/runs/rows';
import { ClusterError, targetOf, type Connection } from '../../cluster/kube';
import { findByName, listRuns } from '../../cluster/runs/lookup';
import { Run } from '../../cluster/runs/run';
import { RunStore } from '../../cluster/runs/store';
import { MAX_WATCHED, WatchedRuns } from '../../cluster/runs/watched';
import { actualAttempts } from '../../core';
import { refOf } from '../../core/run';
import { startRelay } from '../support/cluster-relay';
import { markStopped, replayInto, setStatus, startRun, watchEvents } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 30_000, interval: 10 });
const outline = (row: Row): string[] => [
  [row.label, row.description].filter(Boolean).join(' | '),
  ...(row.children?.() ?? []).flatMap(outline),
];

function openView(connection: Connection, namespace: string) {
  const store = new RunStore(connection, namespace);
  const watched = new WatchedRuns();
  onTestFinished(store.listen(() => undefined));
  onTestFinished(() => watched.dispose());
  const page = (now = Date.now(), limit = 100) => pageOf({ store, watched, expanded: new Set(), limit, now });
  return { store, watched, page, names: () => page().rows.map(({ label }) => label) };
}

/** The real connection, with `stream` replaced. */
const streamingBy = (connection: Connection, stream: Connection['stream']): Connection =>
  Object.assign(Object.create(connection), { stream });

describeCluster('the Runs view', {}, (cluster) => {
  const fresh = async () => ({ admin: cluster().connect(), namespace: await cluster().namespace('view') });

  /** What the view showed after each recorded event, and at the end. */
  async function replayStream(recording: string) {
    const { admin, namespace } = await fresh();
    const { store, page } = openView(admin, namespace);
    const replay = replayInto(admin, namespace);
    const events = watchEvents(recording);
    const origin = Date.parse(events[0]!.object.metadata.creationTimestamp);
    const frames: string[][] = [];
    for (const { t, object } of events) {
      const { uid, resourceVersion } = (await replay(object)).metadata;
      await eventually(() => store.loaded && store.get(uid)?.object.metadata.resourceVersion).toBe(resourceVersion);
      frames.push(page(origin + t * 1000).rows.flatMap(outline));
    }
    return { frames, last: frames.at(-1)!, run: store.get(store.roots()[0]!.metadata.uid)! };
  }

  it('follows retries that overrun, and warns before they are cut', async () => {
    const { frames, last, run } = await replayStream('retries-overrun');
    const seen = frames.flat();
    expect(seen).toContainEqual(expect.stringMatching(/^hang \| attempt 2 of 4 · \d+s used, \d+s left$/));
    expect(seen).toContainEqual(expect.stringMatching(/^No retry fits: attempt 4 needs 5m and would get [5-8]s\.$/));
    expect(last[0]).toBe('retries-overrun | out of time: timeouts.tasks (38s) · 43s');
    expect(last).toContain('attempt 3 of 4 | cut by the budget · 8s');
    expect(actualAttempts(run, 0)).toMatchObject([
      { label: 'hang', start: 0, end: 15, outcome: 'cut' },
      { label: 'hang', start: 15, end: 30, outcome: 'cut' },
      { label: 'hang', start: 30, end: 38, outcome: 'cut' },
      { label: 'cleanup', start: 38, end: 43, outcome: 'succeeded' },
    ]);
  });

  it("never warns about retries that fit, nor shows one attempt's steps under the next", async () => {
    const { frames, last } = await replayStream('retries-fit');
    expect(frames.flat().filter((line) => line.startsWith('No '))).toEqual([]);
    const afterPending = frames.flatMap((frame) =>
      frame.filter((_, at) => /^attempt.*pending/.test(frame[at - 1] ?? '')),
    );
    expect(afterPending).not.toEqual([]);
    expect(afterPending.filter((line) => line.includes('failed'))).toEqual([]);
    expect(last).toContain('flaky | attempt 3 of 3 · 9s');
  });

  it('tells the members of a matrix apart', async () => {
    const { last } = await replayStream('results-and-matrix');
    expect(last.flatMap((line) => /^(Build for \w+) \|/.exec(line)?.[1] ?? [])).toEqual([
      'Build for linux',
      'Build for darwin',
    ]);
  });

  it('says that it is stale during a cut, then shows what it missed', async () => {
    const { admin, namespace } = await fresh();
    const doomed = await startRun(admin, namespace, 'Workflow');
    const relay = await startRelay(cluster().port);
    onTestFinished(relay.close);
    const { page, names } = openView(cluster().connect(cluster().through(relay.server)), namespace);
    await eventually(names).toEqual([doomed.metadata.name]);

    relay.cut();
    await eventually(() => page().rows[0]?.description).toMatch(/^stale/);
    expect(page().message).toMatch(/^Stale, reconnecting\. Cannot reach context/);
    expect(page(Date.now() + 300_000).rows[0].description).toBe(page().rows[0].description);
    await admin.json(targetOf(refOf(doomed)), { method: 'DELETE' });
    const missed = await startRun(admin, namespace, 'PipelineRun');
    relay.restore();
    await eventually(() => [names(), page().message]).toEqual([[missed.metadata.name], undefined]);
  });

  it('lists again when the server says that its resource version has expired', async () => {
    const { admin, namespace } = await fresh();
    const versions: unknown[] = [];
    const connection = streamingBy(admin, (target, call) => {
      const isWorkflows = typeof target !== 'string' && target.resource.plural === 'workflows';
      const first = isWorkflows && versions.push(call?.query?.resourceVersion) === 1;
      return admin.stream(target, first ? { ...call, query: { ...call?.query, resourceVersion: '1' } } : call);
    });
    const { page, names } = openView(connection, namespace);
    await eventually(() => versions.length).toBe(2);
    expect(page().message).toBeUndefined();
    const run = await startRun(admin, namespace, 'Workflow');
    await eventually(names).toEqual([run.metadata.name]);
  });

  it('serves someone with rights to one engine in one namespace', async () => {
    const { admin, namespace } = await fresh();
    const run = await startRun(admin, namespace, 'PipelineRun');
    const rules = [{ apiGroups: ['tekton.dev'], resources: ['pipelineruns', 'taskruns'], verbs: ['list', 'watch'] }];
    const { page, names } = openView(cluster().connect(await cluster().user(namespace, rules)), namespace);
    await eventually(names).toEqual([run.metadata.name]);
    expect(page().message).toMatch(/^You may not list workflows\.argoproj\.io in namespace/);
    expect(page().rows[0]?.description).not.toContain('stale');
  });

  it('says so when neither engine is installed', async () => {
    const json = () => Promise.reject(new ClusterError('not-installed', 'missing', 404));
    const { page } = openView(Object.assign(Object.create(cluster().connect()), { json }), 'default');
    await eventually(() => page().message).toMatch(/has neither Tekton Pipelines nor Argo Workflows/);
  });

  it('puts unfinished runs first, pages the rest, and survives a malformed one', async () => {
    const { admin, namespace } = await fresh();
    const going = await startRun(admin, namespace, 'TaskRun');
    const broken = await startRun(admin, namespace, 'Workflow');
    await setStatus(admin, broken, { phase: 'Failed', nodes: { a: null } } as never);
    await markStopped(admin, await startRun(admin, namespace, 'PipelineRun'));
    const { page, names } = openView(admin, namespace);
    await eventually(names).toHaveLength(3);
    expect(page(Date.now(), 1).rows).toMatchObject([{ label: going.metadata.name }, { description: '2 older' }]);
    expect(page().rows.flatMap(outline)).toContainEqual(expect.stringMatching(/^It is not shaped like a Workflow/));
  });

  it('shows a watched run of another namespace below, until it is deleted, and then closes its watches', async () => {
    const [{ admin, namespace }, here] = [await fresh(), await fresh()];
    const run = await startRun(admin, namespace, 'PipelineRun');
    const own = await markStopped(admin, await startRun(admin, here.namespace, 'Workflow'));
    const { watched, page, names } = openView(admin, here.namespace);
    const store = new RunStore(admin, namespace);
    const entry = watched.add(store, new Run(run));
    await eventually(names).toEqual([own.metadata.name, 'Watched in other namespaces', run.metadata.name]);
    expect(page().rows[2].description).toContain(namespace);
    await eventually(() => store.loaded).toBe(true);

    await admin.json(targetOf(refOf(run)), { method: 'DELETE' });
    await eventually(() => entry.settled).toBe(true);
    expect([store.loaded, entry.stale]).toEqual([false, 'The run has been deleted.']);
    expect(names()).toEqual([own.metadata.name]);
  });

  it.each(['after it has settled', 'before it was ever listed'])('hears of a run that is deleted %s', async (when) => {
    const { admin, namespace } = await fresh();
    const run = await markStopped(admin, await startRun(admin, namespace, 'Workflow'));
    const remove = () => admin.json(targetOf(refOf(run)), { method: 'DELETE' });
    if (when.startsWith('before')) await remove();
    const [watched, events] = [new WatchedRuns(), []];
    onTestFinished(() => watched.dispose());
    watched.onDidChange(({ type }) => type !== 'changed' && events.push(type));
    watched.add(new RunStore(admin, namespace), new Run(run));
    await eventually(() => events).toContain('settled');
    if (when.startsWith('after')) await remove();
    await eventually(() => events).toEqual(['added', 'settled', 'deleted']);
  });

  it('says that a namespace does not exist, but not of an empty one', async () => {
    const { admin, namespace } = await fresh();
    const [absent, empty] = [openView(admin, 'absent'), openView(admin, namespace)];
    const message = `Context "${admin.context}" has no namespace "absent".`;
    await eventually(() => [absent.page().message, empty.page().message]).toEqual([message, undefined]);
    expect([absent.names(), empty.names()]).toEqual([['Select namespace…'], []]);
    await expect(listRuns(admin, 'absent')).rejects.toThrow(message);
    await expect(findByName(admin, 'absent', 'a')).rejects.toThrow(message);
    await expect(findByName(admin, namespace, 'a')).rejects.toThrow('No run is named');
  });

  it('makes room among watched runs by dropping one that was only browsed', async () => {
    const { admin, namespace } = await fresh();
    const { store, watched } = openView(admin, namespace);
    const live = await startRun(admin, namespace, 'Workflow');
    const old = await markStopped(admin, await startRun(admin, namespace, 'Workflow'));
    watched.add(store, new Run(live));
    for (let n = 0; n < MAX_WATCHED; n++)
      watched.add(store, new Run({ ...old, metadata: { ...old.metadata, uid: `${n}` } }));
    expect(watched.all()).toHaveLength(MAX_WATCHED);
    expect([watched.get(live.metadata.uid)?.uid, watched.get('0')]).toEqual([live.metadata.uid, undefined]);
  });
});
