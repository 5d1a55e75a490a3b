// Runs whose first cause is not the obvious one. The true causes are model-labelled, from what each input was written to do.
import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Run } from '../../cluster/runs/run';
import { reportOn, savedSource } from '../../cluster/why';
import { addPods, blamesOf } from '../../core/run';
import { momentsOf, recording, type Engine } from '../support/recordings';

const FOLDER = 'test/fixtures/failed-runs';
const engineOf = (name: string): Engine => (name in CAUSES.tekton ? 'tekton' : 'argo');
const failed = (name: string) =>
  recording(engineOf(name), name in CAUSES.tekton ? `${name}-v1.15.0` : name, `${FOLDER}/${engineOf(name)}`);

/** Each container's log is its name. `keep` chooses what was saved. */
async function reportOf(name: string, keep: (object: { kind: string }) => boolean = () => true) {
  const objects = [...failed(name).final(), ...failed(name).podEvents()].filter(keep);
  const source = { ...savedSource(objects), lastLines: (_, container: string) => Promise.resolve(container) };
  return (await reportOn(source, objects[0])).report;
}

/** Each cause as `id task step`, and then a part of the first one's message. */
const CAUSES: Record<Engine, Record<string, [string[], string]>> = {
  tekton: {
    'bad-image-second': [['image-pull-failed build push'], 'in step push (Back-off pulling image "localhost/missing'],
    'bad-image-sidecar': [['image-pull-failed test'], 'in sidecar db'],
    'disk-evicted': [['evicted build unpack'], 'exceeds the limit "2Mi").'],
    'failure-then-budget': [['step-failed lint check', 'run-timeout soak wait'], 'exit code 2'],
    'failure-then-finally-cut': [['step-failed build compile', 'run-timeout tidy delete'], 'exit code 2'],
    'missing-claim': [
      ['never-started build', 'run-timeout build'],
      'for a volume (0/2 nodes are available: persistentvolumeclaim "absent" not found).',
    ],
    'missing-env-second': [['invalid build push'], 'configmap "absent" not found'],
    'missing-secret-volume': [['never-started sign', 'task-timeout sign'], 'secret "absent" not found'],
    'quota-in-budget': [['never-started build', 'run-timeout build'], "waited 30s for room in the namespace's quota"],
    'quota-then-cut': [
      ['never-started build', 'run-timeout build compile'],
      "most likely for room in the namespace's quota",
    ],
    'retry-fails-otherwise': [['step-failed build run', 'task-timeout build run'], 'attempt 2 of 2'],
    'sidecar-never-ready': [['never-started test', 'task-timeout test'], 'for a sidecar to be ready'],
    'sidecar-oom': [['oom-killed test'], 'in sidecar db'],
    'sidecar-oom-then-timeout': [['oom-killed test', 'task-timeout test query'], 'in sidecar db'],
  },
  argo: {
    'approval-stopped': [['stopped approve'], 'after 30s while it was suspended'],
    'container-set-fails': [['step-failed build compile'], 'after 13s (compile: Error (exit code 3)).'],
    'container-set-oom': [['oom-killed build link'], 'in step link'],
    'dag-loop-not-json': [['invalid each'], 'withParam'],
    'fails-then-deadline': [['step-failed lint', 'run-timeout soak'], 'exit code 2'],
    // The controller's reason is gone once the run has ended.
    'image-lookup-fails': [['never-started build', 'run-timeout build'], 'may never have been made'],
    'init-fails': [['step-failed build'], 'in container clone'],
    'init-oom': [['oom-killed build', 'step-failed build'], 'in init container clone'],
    'lock-over-deadline': [['never-started deploy', 'run-timeout deploy'], 'for a lock'],
    'loop-not-json': [['invalid main'], 'withParam'],
    'output-missing': [['step-failed build'], "in Argo's wait container"],
    'same-name-twice': [['step-failed apply'], 'That is prod/apply.'],
    'secret-volume-missing': [
      ['never-started sign', 'task-timeout sign'],
      'waited 2m15s for a volume (MountVolume.SetUp failed for volume "v" : secret "absent"',
    ],
    'semaphore-missing': [['invalid deploy'], 'failed to initialize semaphore'],
    'sibling-holds-lock': [['run-timeout a'], 'a was cut after 50s'],
    'sidecar-bad-image': [['image-pull-failed test', 'run-timeout test'], 'in sidecar db'],
    'sidecar-killed': [['oom-killed test', 'step-failed test'], 'in sidecar db'],
    'steps-locked-deadline': [['never-started release', 'run-timeout release'], 'for a lock'],
    'steps-locked-stopped': [
      ['stopped release', 'never-started release'],
      'stopped before it had started, after waiting 39s',
    ],
    'volume-evicted': [['evicted build'], 'exceeds the limit'],
  },
};

const NAMES = Object.keys(CAUSES).flatMap((engine) =>
  readdirSync(`${FOLDER}/${engine}`).map((name) => name.replace(/-v[\d.]+$/, '')),
);

it.each(NAMES)('gives the causes of %s', async (name) => {
  const [expected, words] = CAUSES[engineOf(name)][name]!;
  const { causes, time } = await reportOf(name);
  expect(causes.map(({ id, task, step }) => [id, task, step].join(' ').trim())).toEqual(expected);
  expect(causes[0]!.message).toContain(words);
  expect(JSON.stringify(causes)).not.toMatch(/undefined|NaN|gave up/);
  for (const { start, end } of time.rows.flatMap(({ stretches }) => stretches))
    expect([0, start, end, time.end]).toEqual([0, start, end, time.end].sort((a, b) => a - b));
});

it.each([
  ['bad-image-second', ['build: 10s Pending, image not pulled']],
  ['missing-env-second', ['build: 4s Pending, failed']],
  [
    'quota-then-cut',
    ['build: 1m1s queued, 5s Pending, 24s at work, cut by the budget', 'step compile: 24s, cut by the budget'],
  ],
  ['approval-stopped', ['approve: 30s suspended, stopped']],
  ['same-name-twice', ['staging/apply: 10s Pending, 1s at work', 'prod/apply: 7s Pending, 2s at work, failed']],
])('tells waiting from work in %s', async (name, expected) => {
  expect((await reportOf(name)).time.rows.map(({ label, text }) => `${label}: ${text}`)).toEqual(expected);
});

it.each([
  ['sidecar-oom', 'sidecar-db', 'the memory limit of sidecar db'],
  ['init-fails', 'clone', 'The fault is in container clone'],
  ['container-set-fails', 'compile', 'The work itself failed'],
  ['volume-evicted', 'main', 'limit on storage'],
  ['missing-claim', undefined, 'Create the claim'],
])('reads the log and gives the advice that fit %s', async (name, container, advice) => {
  const report = await reportOf(name);
  expect([report.evidence?.log[0], report.advice]).toEqual([container, expect.stringContaining(advice)]);
});

it('takes the events for a sidecar that was never ready, once Tekton has deleted the pod', async () => {
  const { causes } = await reportOf('sidecar-never-ready', ({ kind }) => kind !== 'Pod');
  expect(causes[0]!.message).toContain('most likely for a sidecar to be ready');
});

it('does not call a timeout too short for a pod that was starting for half a minute', async () => {
  const { causes } = await reportOf('missing-secret-volume', ({ kind }) => kind.endsWith('Run'));
  expect(causes[0]).toMatchObject({
    id: 'never-started',
    message: 'sign never ran: it waited 35s for its pod to start.',
  });
});

it('says that it does not know which task failed when the TaskRuns are gone', async () => {
  const { causes } = await reportOf('sidecar-oom', ({ kind }) => kind === 'PipelineRun');
  expect(causes).toMatchObject([{ task: null, message: expect.stringContaining('and how, is not known') }]);
});

describe('on a run that is going', () => {
  /** The run as it last was before any of its tasks was cut, asked about `seconds` after its start. */
  function blamesAt(name: string, seconds: number) {
    const { run, pods } = momentsOf(failed(name)).findLast(
      ({ run: { state } }) => !state.end && state.tasks.some(({ phase }) => phase === 'pending' || phase === 'running'),
    )!;
    const [own, now] = [new Run(run.object, run.children), run.state.start! + seconds * 1000];
    addPods(own, pods, [], now);
    return blamesOf(own, now);
  }

  it.each([
    ['fails-then-deadline', 62, ['step-failed lint', 'run-timeout soak']],
    ['lock-over-deadline', 40, ['never-started deploy', 'run-timeout deploy']],
    ['image-lookup-fails', 20, ['image-pull-failed build']],
    ['sidecar-never-ready', 15, []],
    ['sidecar-never-ready', 45, ['never-started test']],
  ])('%s after %is', (name, seconds, expected) => {
    expect(blamesAt(name, seconds).map(({ cause, task }) => `${cause} ${task?.label}`)).toEqual(expected);
  });

  it('counts the wait for quota, although Tekton has not started the task', () => {
    expect(blamesAt('quota-in-budget', 20)[0]!.message).toMatch(/^build has been Pending for (19|20)s: .*quota/);
  });

  it('does not blame the scheduler or a volume for a pod that has got past them', () => {
    const recorded = failed('sidecar-never-ready');
    const starting = momentsOf(recorded).filter(
      ({ run, pods }) => run.state.tasks[0]?.phase === 'pending' && pods[0]?.spec.nodeName,
    );
    expect(starting).not.toEqual([]);
    for (const { run, pods } of starting) {
      const created = Date.parse(pods[0]!.metadata.creationTimestamp);
      const placement = pods[0]!.status!.conditions!.find(({ type }) => type === 'PodScheduled')!;
      placement.lastTransitionTime = new Date(created + 4000).toISOString();
      const involvedObject = { kind: 'Pod', name: pods[0]!.metadata.name };
      const pulled = recorded.podEvents().find(({ reason }) => reason === 'Pulled');
      const refusal = { ...pulled, involvedObject, reason: 'FailedMount', message: 'failed to sync configmap cache' };
      addPods(run, pods, [refusal, pulled], created + 5000);
      expect(blamesOf(run, created + 5000)).toEqual([]);
    }
  });
});
