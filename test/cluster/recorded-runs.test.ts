// Every feature reads one model of a run. These tests go through each feature's own entrance, on real controllers' runs.
import { describe, expect, it } from 'vitest';
import { runRow, type Row } from '../../client/runs/rows';
import { ifEvicted, timeLeft } from '../../cluster/drain/pipeline';
import { situationOf } from '../../cluster/inspect/evidence';
import { ClusterError } from '../../cluster/kube';
import { formatStopEffects } from '../../cluster/runs/format-stop';
import { readRunsOfPods } from '../../cluster/runs/lookup';
import { actualAttempts, liveTimeline } from '../../core';
import { formatElapsed, hasEnded, type Pod } from '../../core/base';
import { attemptOfPod, purposeOf, runOfPod, worksFor } from '../../core/engines';
import { engineOf } from '../../core/engines';
import { pastOf, runsIn, trimmed } from '../../core/history';
import { allTasks, explainRun, isActive, secondsLeft, type RunObject } from '../../core/run';
import { projectOf } from '../support/project';
import { momentsOf, recording, recordingsOf, runIn, type Engine } from '../support/recordings';

type Moment = ReturnType<typeof momentsOf>[number];

const flat = (row: Row): Row[] => [row, ...(row.children?.() ?? []).flatMap(flat)];

const rowsAt = ({ run, pods, now }: Omit<Moment, 'objects'>): Row[] =>
  flat(
    runRow({
      run,
      now,
      podOf: (name) => pods.find(({ metadata }) => metadata.name === name),
      context: '',
      watched: false,
    }),
  );

const rowOfAttempt = (rows: Row[], task: string, number: number): Row =>
  rows.findLast(({ id }) => id.endsWith(`/task/${task}`) || id.endsWith(`/task/${task}/${number}`))!;

/** The drain and Inspect have only the pod, and read its owners by name. */
async function ownersOf(pod: Pod, { objects }: Moment) {
  const read = async ({ kind, name }) =>
    objects.find((object) => object.kind === kind && object.metadata.name === name) ??
    Promise.reject(new ClusterError('not-found', name));
  return (await readRunsOfPods([pod], read)).get(pod.metadata.uid)!;
}

/** The run that a pod works for, which for a child PipelineRun's pod is that child. */
const runFor = (pod: Pod, objects: RunObject[]) => {
  const { kind, name } = runOfPod(pod)!;
  return runIn([...objects.filter((one) => one.kind === kind && one.metadata.name === name), ...objects]);
};

/** Each pod, at each moment when both it and its run's status say that it is working. */
const workingPods = (moments: Moment[]) =>
  moments.flatMap((moment) =>
    moment.pods.flatMap((pod) => {
      const run = runFor(pod, moment.objects);
      const { task, attempt } = attemptOfPod(run, pod) ?? {};
      const isWorking = attempt?.pod === pod.metadata.name && isActive(attempt) && !hasEnded(pod);
      return isWorking ? { moment: { ...moment, run }, pod, task: task!, attempt } : [];
    }),
  );

const ALL = [...recordingsOf('tekton'), ...recordingsOf('argo')];

describe('mid-run', () => {
  const watched = ALL.filter(({ events }) => events().length);
  const withPods = watched.filter(({ events }) => events().some(({ object }) => object.kind === 'Pod'));

  it.each(watched)('the view and the timeline show the same attempts of $name, and history waits', (recorded) => {
    // A timeline has no axis until its run has a start.
    for (const moment of momentsOf(recorded).filter(({ run }) => run.state.start)) {
      const { run, now, objects } = moment;
      const rows = rowsAt(moment);
      const tried = allTasks(run.state.tasks).flatMap(({ id, attempts }) =>
        attempts.flatMap(({ number, start }) => (start ? rowOfAttempt(rows, id, number).icon : [])),
      );
      const drawn = actualAttempts(run, now).map(({ outcome }) => outcome);
      expect(drawn).toEqual(tried.map((icon) => (icon === 'pending' ? 'running' : icon)));
      const isInHistory = runsIn(seriesIn(objects)).has(run.state.uid);
      expect(isInHistory).toBe(rows[0].tags!.includes('finished'));
    }
  });

  it.each(withPods)('the view, the drain and Inspect give the time that $engine gave $name', async (recorded) => {
    const [working, objects] = [workingPods(momentsOf(recorded)), recorded.final()];
    expect(working).not.toEqual([]);
    for (const { moment, pod, task, attempt } of working) {
      const [{ now }, owners] = [moment, await ownersOf(pod, moment)];
      const left = secondsLeft(situationOf({ pod, now, run: owners.run, containers: new Map() }).deadlines, now);
      expect(timeLeft(pod, owners, now)).toBe(left ?? 'unlimited');
      const row = rowsAt(moment).findLast((one) => one.pod?.name === pod.metadata.name && !one.id.includes('/step/'))!;
      expect(/(\S+) left/.exec(row.description!)?.[1]).toBe(left === undefined ? undefined : formatElapsed(left));

      // The controller is the judge. It acts up to 2 s early, and up to a reconcile and a grace period late.
      const { end, cause } = allTasks(runFor(pod, objects).state.tasks).find(({ id }) => id === task.id)!.attempts[
        attempt.number - 1
      ];
      if (left !== undefined) expect((end! - now) / 1000).toBeLessThan(left + 30);
      if (pod.status?.phase === 'Running' && (cause === 'task-timeout' || cause === 'run-timeout'))
        expect((end! - now) / 1000).toBeGreaterThan(left! - 3);
    }
  });
});

function seriesIn(objects, trim = trimmed) {
  const runs = objects.filter(({ kind }) => /Run$|^Workflow$/.test(kind));
  const keys = runs.flatMap((run) => engineOf(run.kind).runs.historyKeys(run));
  const kept = objects.filter(({ kind }) => /Run$|^Workflow$|^Pod$/.test(kind)).map(trim);
  return pastOf(kept, { kinds: [], keys, plans: [] }).series;
}

it.each(ALL)('history reads the same from the trimmed objects of $engine $name as from the whole', (recorded) => {
  const objects = recorded.final();
  expect(seriesIn(objects)).toEqual(seriesIn(objects, (object) => object));
});

/** A lifecycle hook, and an inline template below a recursive call, have no place in a budget. */
const UNPLANNED = /^workflow\/notify$|\.hooks\.|\/again\/work$/;

/** Only these pods themselves say that they were cut before their container began. */
const NEVER_RAN = /^(bad-image|missing-secret|timeout-three-seconds)$|^exit-handler-slow-start-retried-tidy/;

it.each(ALL)('the view, the timeline and history tell one outcome for $engine $name', (recorded) => {
  const objects = recorded.final();
  const run = runIn(objects);
  const [explanation, tasks] = [explainRun(run), allTasks(run.state.tasks)];
  const [top, ...rows] = rowsAt({ run, pods: [], now: Date.now() });
  expect(rows.filter(({ icon }) => icon === 'note').map(({ label }) => label)).toEqual(explanation?.lines ?? []);
  expect(top.icon === 'succeeded').toBe(explanation?.ending === 'succeeded');

  const [drawn, entries] = [
    actualAttempts(run, 0),
    seriesIn(objects).flatMap(({ template, path, samples }) => (template || path.length > 1 ? samples : [])),
  ];
  const lanes = liveTimeline(projectOf({}), run.definitions, run.state.kind, '/repo')!.charts[0].rows.map(
    ({ id }) => id,
  );
  for (const task of tasks.filter(({ end, attempts }) => end && attempts[0]?.didWork)) {
    const past = entries.find((one) => one.run === run.state.uid && one.name === task.id)!.attempts;
    for (const [index, { number, phase, cause, cutWhile, start, end }] of task.attempts
      .filter(({ start }) => start)
      .entries()) {
      const origin = (start! - run.state.start!) / 1000;
      const bar = drawn.find((one) => one.label === task.label && one.number === number && one.start === origin)!;
      expect(lanes.includes(bar.row)).toBe(!UNPLANNED.test(bar.row));
      expect(bar).toMatchObject({ outcome: phase, end: origin + past[index].seconds });
      expect(rowOfAttempt(rows, task.id, number).icon).toBe(phase);
      const isTimed =
        phase === 'succeeded' ||
        (phase === 'cut' && cause !== 'stopped' && !cutWhile && !NEVER_RAN.test(task.attempts[index].pod ?? ''));
      expect(past[index].outcome).toBe(isTimed ? phase : 'other');
      expect(past[index].seconds * 1000).toBe(end! - start!);
    }
  }
});

describe('what the drain says of an eviction', () => {
  /** For each pod, when it was last seen running. */
  async function outlooks(engine: Engine, name: string): Promise<string[]> {
    const running = workingPods(momentsOf(recording(engine, name))).filter(
      ({ pod }) => pod.status?.phase === 'Running',
    );
    const last = new Map(running.map((one) => [one.pod.metadata.name, one]));
    return Promise.all(
      [...last.values()].map(async ({ pod, moment }) => ifEvicted(pod, await ownersOf(pod, moment), moment.now)),
    );
  }

  it.each<[Engine, string, ...RegExp[]]>([
    ['tekton', 'evicted-v1.15.0', /^is retried from its start/, /last attempt/, /no retries/],
    ['argo', 'evicted', /no retries/],
    ['argo', 'evicted-always', /^is retried from its start/, /last attempt/],
    ['argo', 'evicted-on-failure', /^may not be retried/],
    ['argo', 'evicted-steps-retried', /^is retried with the whole of main/, /last attempt/],
    ['argo', 'evicted-dag-retried', /^is retried with the whole of main/, /last attempt/],
    ['argo', 'evicted-steps-on-error', /^is not retried, because main has retryPolicy OnError/],
    ['argo', 'evicted-past-max-duration', /^is not retried, because .*maxDuration.* leaves no time/],
    [
      'argo',
      'exit-handler-not-retried',
      /no retries/,
      /^is not retried, because .*activeDeadlineSeconds leaves no time/,
    ],
    ['argo', 'hook-fails', /no retries/, /^is retried with the whole of main/],
    ['argo', 'same-template-name', /^is retried/, /no retries/],
  ])('in %s %s', async (engine, name, ...expected) => {
    expect(await outlooks(engine, name)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });
});

describe('pods', () => {
  it.each(recordingsOf('argo').filter(({ final }) => final().length > 1))(
    'of $name are found by the names that Argo gave them',
    ({ final }) => {
      const { state } = runIn(final());
      const named = allTasks(state.tasks).flatMap(({ attempts }) => attempts.map(({ pod }) => pod));
      const pods: Pod[] = final().filter(
        (pod) => pod.kind === 'Pod' && worksFor(pod, state) && purposeOf(pod) !== 'housekeeping',
      );
      expect(named).toEqual(expect.arrayContaining(pods.map(({ metadata }) => metadata.name)));
    },
  );

  it('have v2 names in a workflow that was queued, and so lacks the annotation', () => {
    const [workflow, ...others] = recording('argo', 'workflow-mutex').final();
    expect(workflow.metadata.annotations?.['workflows.argoproj.io/pod-name-format']).toBeUndefined();
    expect(others.map(({ metadata }) => metadata.name)).toContain(runIn([workflow]).state.tasks[0].attempts[0].pod);
  });

  it("do not count the wait for a lock toward a template's activeDeadlineSeconds", async () => {
    const running = workingPods(momentsOf(recording('argo', 'template-mutex'))).filter(
      ({ pod }) => pod.status?.startTime,
    );
    const { pod, moment, attempt } = running.at(-1)!;
    const [limit, started] = [pod.spec.activeDeadlineSeconds!, Date.parse(pod.status!.startTime!)];
    expect(started - attempt.start!).toBeGreaterThan(limit * 500);
    expect(timeLeft(pod, await ownersOf(pod, moment), started)).toBe(limit);
  });

  it('that collect artifacts belong to the run, but are not its work', () => {
    const pods = momentsOf(recording('argo', 'artifact-gc')).flatMap((moment) => moment.pods);
    const purposes = new Map(
      pods.map((pod) => [pod.metadata.name.includes('artgc'), [runOfPod(pod)?.name, purposeOf(pod)]]),
    );
    expect([...purposes.values()]).toEqual([
      ['artifact-gc', undefined],
      ['artifact-gc', 'housekeeping'],
    ]);
  });
});

it('labels the members of a matrix by displayName, or else by their values', () => {
  const { tasks } = runIn(recording('tekton', 'matrix-display-name-v1.15.0').final()).state;
  expect(tasks.map(({ label }) => label)).toEqual([
    'Build for linux',
    'Build for mac',
    'test (browser: firefox)',
    'test (browser: safari)',
  ]);
});

it('knows of an exit handler inside a templateRef before it runs', () => {
  const [{ moment }] = workingPods(momentsOf(recording('argo', 'handler-in-template-ref')));
  expect(formatStopEffects(moment.run.state, 'now')).toMatch(/^Skips the exit handler unlock\./);
});

it("neither draws a child PipelineRun as cut by its parent's budget, nor counts that budget down on it", () => {
  const recorded = recording('tekton', 'child-pipeline-timeout-v1.15.0');
  const run = runIn(recorded.final());
  const [bar] = actualAttempts(run, 0);
  expect(bar.end).toBeGreaterThan(20);
  expect(bar.outcome).toBe('succeeded');
  const { rows } = liveTimeline(projectOf({}), run.definitions, run.state.kind, '/repo')!.charts[0];
  expect(rows.find(({ id }) => id === bar.row)).toMatchObject({
    cutAt: undefined,
    // Its `sleep 50`, and the padding of work that has no timeout.
    end: 56.25,
    remarks: [expect.stringContaining('is not ended by the budgets around it')],
  });
  const shown = momentsOf(recorded).flatMap((moment) => rowsAt(moment).filter(({ label }) => label === bar.label));
  const left = shown.flatMap(({ description }) => /(\S+) left/.exec(description!)?.[1] ?? []);
  expect(left).toContain('1h');
  expect(left.filter((time) => /^\d+s$/.test(time))).toEqual([]);
});

it.each<[Engine, string, string, RegExp]>([
  ['tekton', 'exceeded-node-resources-v1.15.0', 'build', /no node takes its pod \(exceeded available resources\)$/],
  ['tekton', 'bad-image-v1.15.0', 'build', /its image cannot be pulled \(failed to pull and unpack/],
  ['tekton', 'bad-image-v1.15.0', 'build', /its pod is starting$/],
  ['tekton', 'bad-image-v1.15.0', 'bad-image', /its controller has not taken it up$/],
  ['tekton', 'cleanup-lacks-result-v1.15.0', 'deploy', /^not started · it waits for provision$/],
  ['tekton', 'cleanup-lacks-result-v1.15.0', 'unlock', /not started · it runs after the other tasks$/],
  ['tekton', 'stopped-lacks-result-v1.15.0', 'deploy', /^not started · the stop skips it$/],
  ['argo', 'never-scheduled', 'main', /no node takes its pod \(0\/2 nodes are available/],
  ['argo', 'bad-image', 'main', /its image cannot be pulled \(Back-off pulling image/],
  ['argo', 'template-mutex', 'main', /it waits for a lock \(template-mutex\/Mutex\/production\)$/],
  ['argo', 'workflow-mutex-v3.7', 'workflow-mutex', /^queued · it waits for a lock/],
])('the view says of %s %s why %s is pending', (engine, name, label, why) => {
  const rows = momentsOf(recording(engine, name)).flatMap(rowsAt);
  const said = rows.filter((row) => row.label === label).map(({ description }) => description);
  expect(said).toContainEqual(expect.stringMatching(why));
});
