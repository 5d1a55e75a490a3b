// Verdicts about the states that real controllers and kubelets gave their pods.
import { describe, expect, it, onTestFinished } from 'vitest';
import { inspectionView } from '../../../cluster/inspect/view';
import { Inspector, resultOf, RunMonitor } from '../../../cluster/inspect';
import type { Connection } from '../../../cluster/kube';
import type { WatchedRun } from '../../../cluster/runs';
import { momentsOf, recording, runIn, type Engine } from '../../support/recordings';
import { ago, exited, inspectionOf, podOf, verdicts } from './support';

const TEKTON: [Engine, string] = ['tekton', 'bad-image-v1.15.0'];
const ARGO: [Engine, string] = ['argo', 'bad-image'];

const inspections = (engine: Engine, name: string) =>
  momentsOf(recording(engine, name)).flatMap(({ now, run, pods }) =>
    pods.map((pod) => inspectionOf({ pod, now, run, containers: new Map() })),
  );

/** A server that sends every event of the pod at once, so that no sample falls between them. */
function replaying(engine: Engine, name: string) {
  const events = recording(engine, name)
    .events()
    .filter(({ object }) => object.kind === 'Pod');
  async function* body() {
    yield Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
    await new Promise(() => undefined);
  }
  const stream = async () => body();
  const json = async () => ({ kind: 'PodList', metadata: { resourceVersion: '1' }, items: [] });
  return { first: events[0].object, connection: { json, stream, context: 'test' } as unknown as Connection };
}

describe('an image that cannot be pulled', () => {
  const pulling = (engine: Engine, name: string) =>
    inspections(engine, name).filter(({ findings }) => findings.some(({ id }) => id === 'image-pull-failed'));

  it('is promised no time by Tekton, which gives up at the first back-off', () => {
    const seen = pulling(...TEKTON);
    expect(seen[0]!.findings[0]!.message).toContain('first back-off');
    for (const inspection of seen) expect(JSON.stringify(inspectionView(inspection))).not.toContain('is left');
  });

  it('has until the deadline under Argo', () => {
    expect(pulling(...ARGO)[0]!.findings[0]!.message).toMatch(/is left of/);
  });

  it.each([TEKTON, ARGO])(
    "keeps its verdict in %s's file when the pod goes between two samples",
    async (engine, name) => {
      const { connection } = replaying(engine, name);
      const watched = { store: { connection, namespace: 'ci' }, run: runIn(recording(engine, name).final()) };
      const monitor = new RunMonitor(watched as WatchedRun, () => undefined);
      onTestFinished(() => monitor.dispose());
      await expect.poll(() => monitor.verdicts().map(({ finding }) => finding.id)).toContain('image-pull-failed');
    },
  );

  it.each([TEKTON, ARGO])("keeps it in the panel of %s's pod too", async (engine, name) => {
    const { connection, first } = replaying(engine, name);
    const inspector = new Inspector(connection, first, 'never');
    onTestFinished(inspector.follow());
    await expect.poll(() => inspector.current().pod.status?.phase).toBe('Failed');
    expect(inspector.current().findings.map(({ id }) => id)).toContain('image-pull-failed');
  });
});

it('shows no step as executing while Tekton skips those after a kill', () => {
  const after = inspections('tekton', 'oom-then-step-v1.15.0').filter(
    ({ containers }) => containers[0]!.state.terminated,
  );
  expect(after[0]!.containers[1]!.state.running).toBeDefined();
  for (const inspection of after)
    expect([resultOf(inspection).executingStep, verdicts(inspection)]).toEqual([null, ['oom-killed error']]);
});

it('carries nothing over from a pod that succeeded before it was deleted', () => {
  const stuck = podOf([{ name: 'main', state: { waiting: { reason: 'ErrImagePull' } } }]);
  const done = podOf([{ name: 'main', state: exited(0, 'Completed') }], { status: { phase: 'Succeeded' } });
  const inspector = new Inspector({} as Connection, stuck, 'never');
  inspector.see(done);
  expect(inspector.deleted({ ...done, metadata: { ...done.metadata, deletionTimestamp: ago(0) } }).findings).toEqual(
    [],
  );
});
