import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { hintsOf, suggest, type Project } from '../../core';
import { observe, placeAll } from '../../core/budget';
import type { WorkflowNode } from '../../core/engines/argo/objects';
import { applied, argoHistory, tektonHistory, times, withHistory } from '../support/history';
import { argo, call, FILE, findingsIn, loud, pod, settingsOf, task, tekton, verdicts } from '../support/project';
import { recording } from '../support/recordings';

const observedOf = (project: Project, name: string) =>
  project
    .analysesOf(FILE)
    .flatMap(({ budgets }) => placeAll(budgets[0].root))
    .find(({ node }) => node.work.role === 'task' && node.work.name === name)?.node.observed;
const pipeline = (...tasks: object[]) => tekton('Pipeline', { tasks }, { name: 'ci' });
const runOf = (timeouts?: object) => tekton('PipelineRun', { timeouts, pipelineRef: { name: 'ci' } });
const twenty = times(20, (index) => tektonHistory('ci', index, { slow: 41 + (index % 10), quick: 9 }));

it.each(readdirSync('test/fixtures/tekton-runs'))('the figures for %s are those of its timestamps', (name) => {
  const { items } = JSON.parse(readFileSync(`test/fixtures/tekton-runs/${name}/final.json`, 'utf8'));
  const project = withHistory(
    { 'run.yaml': readFileSync(`test/fixtures/tekton-runs/${name}/input.yaml`, 'utf8') },
    items,
  );
  const taskRuns = items.filter(
    ({ kind, metadata, status }) =>
      kind === 'TaskRun' && status.completionTime && metadata.ownerReferences[0].uid === items[0].metadata.uid,
  );
  const taskOf = ({ metadata }): string => metadata.labels['tekton.dev/pipelineTask'];

  for (const taskName of new Set<string>(taskRuns.map(taskOf))) {
    const own = taskRuns
      .filter((taskRun) => taskOf(taskRun) === taskName)
      .sort((a, b) => a.status.completionTime.localeCompare(b.status.completionTime));
    const attempts = own
      .flatMap(({ status }) => [...(status.retriesStatus ?? []), status])
      .filter(({ startTime }) => startTime);
    const expected = attempts.flatMap(({ startTime, completionTime, conditions: [{ status, message }] }) => {
      const isCut = /failed to finish within|timed out|exceeded the specified timeout/.test(message);
      // An attempt that was cut before its pod ran says nothing about the work.
      const hasRun = !/Previous status: \[(Pending|Exceeded|ToBeRetried)/.test(message);
      return status === 'True' || (isCut && hasRun)
        ? { seconds: (Date.parse(completionTime) - Date.parse(startTime)) / 1000, isCut }
        : [];
    });
    const observed = observedOf(project, taskName)!;
    expect(observed.samples.map(({ length, isCut }) => ({ seconds: Number(length) / 1e9, isCut }))).toEqual(expected);
    expect(observed.figures && Number(observed.figures.longest.amount) / 1e9).toBe(
      expected.length ? Math.max(...expected.map(({ seconds }) => seconds)) : undefined,
    );
    expect([observed.times, observed.retried]).toEqual([
      own.length,
      own.filter(({ status }) => status.retriesStatus).length,
    ]);
  }
  expect(loud(findingsIn(project))).not.toContain('warning tight-timeout');
});

it('reads the time that a recorded attempt spent Pending', () => {
  const folder = 'test/fixtures/tekton-runs/retries-overrun';
  const project = withHistory(
    { 'run.yaml': readFileSync(`${folder}/input.yaml`, 'utf8') },
    JSON.parse(readFileSync(`${folder}/final.json`, 'utf8')).items,
  );
  expect(observedOf(project, 'cleanup')?.medianPending).toBe(4_000_000_000n);
});

describe('percentiles', () => {
  const figures = (...lengths: number[]) =>
    observe(
      {
        source: { namespace: '', oldest: '', newest: '' },
        samples: lengths.map((length) => ({ run: '', length: BigInt(Math.abs(length)), isCut: length < 0 })),
        pending: [],
        times: 0,
        retried: 0,
      },
      [],
    ).figures!;

  it('are nearest ranks', () => {
    expect(figures(...times(20, (index) => 20 - index))).toMatchObject({
      median: { amount: 10n },
      p95: { amount: 19n, isLowerBound: false },
    });
  });

  it('take an attempt that was cut off as a lower bound', () => {
    expect(figures(-1, -1, -1, 7, 8, 9).median).toEqual({ amount: 8n, isLowerBound: false });
    expect(figures(7, 8, 9, -10, -10).p95).toEqual({ amount: 10n, isLowerBound: true });
  });
});

describe('tight-timeout', () => {
  const files = {
    'run.yaml': pipeline(task('slow', 'make', { timeout: '45m' }), task('quick', 'make', { timeout: '30m' })),
  };

  it('is given to a task that took 41 to 50 minutes at 45m, and not to one that took 9 at 30m', () => {
    expect(findingsIn(withHistory(files, twenty))).toMatchObject([
      {
        rule: 'tight-timeout',
        severity: 'warning',
        text: '45m',
        message: expect.stringMatching(/is 50m: it would have cut 10 of 20 past runs/),
      },
    ]);
  });

  it('needs five samples of this very pipeline, each counted once', () => {
    const four = times(4, (index) => tektonHistory('ci', index, { slow: 50 }));
    const project = withHistory(files, [
      ...four,
      ...four,
      ...times(9, (index) => tektonHistory('other', index, { slow: 50 })),
    ]);
    expect(findingsIn(project)).toEqual([]);
    expect(hintsOf(project, FILE).map(({ label }) => label)).toContain('p95 50m in 4 samples');
  });

  it('counts attempts that the timeout ended', () => {
    const [found] = findingsIn(
      withHistory(
        files,
        times(6, (index) => tektonHistory('ci', index, { slow: index < 2 ? -45 : 10 })),
      ),
    );
    expect(found.message).toContain('at least 45m: it would have cut 2 of 6');
  });

  it("is given to a run's budget", () => {
    const project = withHistory(
      { 'run.yaml': [runOf({ pipeline: '1h' }), pipeline(task('slow', 'make', { timeout: '58m' }))] },
      twenty,
    );
    expect(findingsIn(project)).toMatchObject([
      { rule: 'tight-timeout', text: '1h', message: expect.stringContaining('the whole run is 59m') },
    ]);
  });
});

it('no-room-for-retry is given only on the longest path', () => {
  const check = (budget: string) =>
    withHistory(
      {
        'run.yaml': [
          runOf({ pipeline: budget }),
          pipeline(task('slow', 'make', { retries: 1 }), task('quick', 'make', { retries: 1 })),
        ],
      },
      twenty,
    );
  const found = (budget: string) =>
    findingsIn(check(budget))
      .filter(({ rule }) => rule === 'no-room-for-retry')
      .map(({ message }) => message);
  expect(found('90m')).toEqual([expect.stringContaining('one retry of `slow` takes 50m + 50m = 1h40m')]);
  expect(found('2h')).toEqual([]);
});

describe('suggested timeouts', () => {
  it.each(['1.13', '1.6'])('fit every run of a pipeline on Tekton %s', (tektonVersion) => {
    const tasks = [
      task('slow', 'make', { timeout: '45m', retries: 2 }),
      task('quick', 'kubectl wait --timeout=20m x', { runAfter: ['slow'] }),
    ];
    const files = {
      'run.yaml': tekton('Pipeline', { tasks, finally: [task('tidy', 'make', { timeout: '5m' })] }, { name: 'ci' }),
      'a.yaml': runOf(),
      'b.yaml': runOf({ pipeline: '30m' }),
    };
    const project = applied(withHistory(files, twenty, settingsOf({ tektonVersion })));
    expect(project.documentOf(FILE)!.text.match(/timeout: \w+/g)).toEqual([
      'timeout: 1h15m',
      'timeout: 22m',
      'timeout: 5m',
    ]);
    for (const name of Object.keys(files))
      expect(
        verdicts(findingsIn(project, `/repo/${name}`)).filter((verdict) => !verdict.includes('info finally-at-risk')),
      ).toEqual([]);
  });

  it('fit an Argo template, its backoff and its window', () => {
    const retryStrategy = { limit: 2, backoff: { duration: '1m', factor: 2, maxDuration: '50m' } };
    const templates = [
      { name: 'main', steps: [[call('slow')], [call('quick')]] },
      pod('slow', 'make', { activeDeadlineSeconds: 2700, retryStrategy }),
      pod('quick'),
    ];
    const past = times(20, (index) => argoHistory('ci', index, { slow: index < 5 ? [1, 44] : 44, quick: 9 }));
    const packed = past.map(({ status: { nodes, ...status }, ...rest }) => ({
      ...rest,
      status: { ...status, compressedNodes: gzipSync(JSON.stringify(nodes)).toString('base64') },
    }));
    const project = withHistory(
      { 'run.yaml': argo('WorkflowTemplate', { entrypoint: 'main', activeDeadlineSeconds: 3600, templates }, 'ci') },
      packed,
    );

    expect(observedOf(project, 'slow')).toMatchObject({ times: 20, retried: 5, usual: 44n * 60_000_000_000n });
    expect(loud(findingsIn(project))).toContain('warning tight-timeout');
    expect(findingsIn(applied(project))).toEqual([]);
    expect(project.documentOf(FILE)!.text).toMatch(/activeDeadlineSeconds: 3960[^]*timeout: 14m/);
  });

  it('never take time from work that has no samples', () => {
    const files = {
      'run.yaml': [
        runOf({ pipeline: '3h', tasks: '150m', finally: '30m' }),
        tekton('Pipeline', { tasks: [task('quick'), task('rare')], finally: [task('tidy')] }, { name: 'ci' }),
      ],
    };
    expect(
      applied(withHistory(files, twenty))
        .documentOf(FILE)!
        .text.match(/(tasks|finally|timeout): \w+/g),
    ).toEqual(['tasks: 150m', 'finally: 30m', 'timeout: 14m']);
  });

  it('leave a value that other work shares, and keep pendingTimeout in reach', () => {
    const templates = [
      { name: 'main', steps: [[call('quick')], [call('rare')]] },
      pod('quick', 'make', { pendingTimeout: '15m', activeDeadlineSeconds: 100 }),
      pod('rare', 'sleep 1000'),
    ];
    const template = argo(
      'WorkflowTemplate',
      { entrypoint: 'main', templateDefaults: { timeout: '20m' }, templates },
      'ci',
    );
    const project = applied(
      withHistory(
        { 'run.yaml': template },
        times(20, (index) => argoHistory('ci', index, { quick: 1 })),
      ),
    );
    expect(project.documentOf(FILE)!.text.match(/timeout: \w+/g)).toEqual(['timeout: 20m', 'timeout: 17m']);
    expect(findingsIn(project)).toEqual([]);
  });

  it('are refused without enough samples', () => {
    expect(suggest(withHistory({ 'run.yaml': pipeline(task('slow')) }, []), [FILE]).notes[0]).toContain('five samples');
  });
});

it('takes no shape of history on trust', () => {
  const odd = [
    null,
    1,
    'x',
    [],
    { kind: 'TaskRun', status: { completionTime: 'soon', retriesStatus: 1, steps: [null] } },
    { kind: 'Workflow', status: { finishedAt: 'x', nodes: { a: null, b: { type: 'Retry', children: [1] } } } },
  ];
  expect(findingsIn(withHistory({ 'run.yaml': pipeline(task('a')) }, odd))).toEqual([]);
});

describe('recorded workflows', () => {
  /** Six runs like the recorded one, held to its own input. */
  function pastOf(name: string, { withPods = true } = {}) {
    const { input, final, settings } = recording('argo', name);
    const objects = final().filter(({ kind }) => withPods || kind !== 'Pod');
    const copies = times(6, (n) =>
      objects.map((one) => ({ ...one, metadata: { ...one.metadata, uid: `${one.metadata.uid}${n}` } })),
    );
    const project = withHistory({ 'run.yaml': input }, copies, settings);
    const placed = placeAll(project.analysesOf(FILE).at(-1)!.budgets[0].root);
    const samples = placed.flatMap(({ node: { work, observed } }) => {
      const own = work.role === 'task' ? observed?.samples.filter(({ run }) => run.endsWith('0')) : undefined;
      return own ? [own.map(({ length, isCut }) => `${Number(length) / 1e9}s${isCut ? ' cut' : ''}`).join()] : [];
    });
    return { samples, rules: findingsIn(project).map(({ rule }) => rule) };
  }

  it.each(['same-template-name', 'same-template-name-v3.7'])('keeps apart templates of one name (%s)', (name) => {
    const lengths = Object.values<WorkflowNode>(recording('argo', name).final()[0].status.nodes)
      .filter(({ type }) => type === 'Pod')
      .map(({ startedAt, finishedAt }) => `${(Date.parse(finishedAt) - Date.parse(startedAt)) / 1000}s`);
    expect(pastOf(name).samples.sort()).toEqual(lengths.sort());
    expect(pastOf(name).rules).not.toContain('tight-timeout');
  });

  it("leaves the wait for a lock out of a pod's deadline, and says nothing where it cannot", () => {
    expect(pastOf('template-mutex').samples).toEqual(['14s']);
    expect(pastOf('template-mutex').rules).not.toContain('tight-timeout');
    expect(pastOf('template-mutex', { withPods: false }).rules).not.toContain('tight-timeout');
  });

  it("leaves the last step's exit handler out of the workflow's deadline", () => {
    expect(pastOf('last-step-handler-outlasts-deadline').rules).toEqual([]);
  });

  it.each([
    ['workflow-deadline', '30s cut'],
    ['template-deadline', '26s cut'],
    ['compressed-nodes', '21s cut'],
    ['compressed-nodes-zstd', '20s cut'],
    ['application-deadline-message', ''],
    ['never-scheduled', ''],
    ['bad-image', ''],
    ['timeout-two-seconds', ''],
    ['timeout-late-scheduling', '50s cut'],
  ])('takes from %s the samples "%s"', (name, samples) => expect(pastOf(name).samples[0]).toBe(samples));
});
