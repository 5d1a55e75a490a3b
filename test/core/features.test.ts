import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { timeScale } from '../../core/base';
import * as core from '../../core';
import { markdown } from '../../server/lsp/convert';
import {
  argo,
  call,
  FILE,
  offsetOf,
  pod,
  projectOf,
  run,
  task,
  tekton,
  toYaml,
  workflow,
  type Files,
} from '../support/project';

const read = (path: string): string => readFileSync(path, 'utf8');
const example = read('examples/tekton/retries-overrun.yaml');
const single = (content: string | object) => projectOf({ 'run.yaml': content });
const timeline = (content: string | object) =>
  core.timelineOf(core.choicesOf(single(content), FILE)[0], 'Run', () => undefined);

describe('a hover', () => {
  const hover = (content: string | object, at: string): string => {
    const project = single(content);
    return (
      core
        .hoverAt(project, FILE, offsetOf(project, at))
        ?.sections.flatMap(({ heading, lines }) => [heading, ...lines])
        .join('\n') ?? ''
    );
  };

  it('gives the value in effect, its origin and the sum', () => {
    expect(hover(example, 'timeouts:')).toContain(
      'The finally budget is 12m (`timeouts.pipeline` 50m − `timeouts.tasks` 38m).',
    );
    expect(hover(example, 'retries: 3')).toContain('Attempts: 4 × 15m = 1h.');
    expect(hover(example.replace('timeout: 15m', ''), 'deploy')).toContain('is 1h (the default, assumed');
    expect(hover(read('examples/argo/backoff-overrun.yaml'), 'factor')).toContain(
      'Waits: 1m + 2m + 4m + 8m + 16m = 31m.',
    );
  });

  it('explains a field whose value is refused, and nothing else in the file', () => {
    expect(hover(example.replace('15m', '1d'), '1d')).toContain('Ends each attempt');
    expect(hover(example, 'busybox')).toBe('');
  });

  it('tells about each step or DAG task at its name, and at the name of its template', () => {
    const tasks = [
      call('first', 'slow'),
      call('again', 'slow', { depends: 'first' }),
      { name: 'borrowed', templateRef: { name: 'lib', template: 'far' } },
      { name: 'lost', templateRef: { name: 'elsewhere', template: 'gone' } },
    ];
    const files = [
      workflow({ activeDeadlineSeconds: 600 }, { name: 'main', dag: { tasks } }, pod('slow', 'sleep 60')),
      argo('WorkflowTemplate', { templates: [pod('far', 'make', { timeout: '3m' })] }, 'lib'),
    ];
    expect(hover(files, 'again')).toMatch(/^`again`, which runs `slow`, in Workflow `sample`\n.*at most 9m left/s);
    expect(hover(files, 'first')).not.toContain('left when it starts');
    for (const at of ['borrowed', 'far']) expect(hover(files, at)).toContain('The timeout of `far` is 3m');
    expect(hover(files, 'gone')).toContain('Its template is unknown');
  });

  it('keeps names as text in Markdown', () => {
    const shown = markdown(
      hover(run(undefined, [task('`[a](command:x) <img src=x>', 'make', { retries: 1 })]), 'retries'),
    );
    expect(shown).toContain("`'[a](command:x) <img src=x>`");
    expect(shown.replace(/`[^`]*`/g, '')).not.toMatch(/command:|<img/);
  });
});

it('hints at the numbers that a file hides', () => {
  const hints = (content: string | object) =>
    core
      .hintsOf(single(content), FILE)
      .map(({ span, label }) => `${toYaml(content).slice(span.start, span.end)}: ${label}`);
  expect(hints(example)).toEqual(['38m: finally gets 12m', '3: 4 × 15m = 1h']);
  expect(hints(run({ pipeline: '4h', finally: '1h' }, [task('a')]))).toEqual([
    '1h: tasks gets 3h',
    'a: timeout 3h (inherited from the tasks budget)',
  ]);
  expect(hints(read('examples/argo/backoff-overrun.yaml'))).toEqual([
    '1800: 30m',
    '5: 6 × 2m + 31m of backoff = 43m',
    'duration: 1m: waits 31m = 1m + 2m + 4m + 8m + 16m',
  ]);
  const retryStrategy = { limit: 10, backoff: { duration: '7s', factor: 2 } };
  expect(hints(workflow({}, pod('main', 'make', { timeout: '1h30m30s', retryStrategy })))[0]).toBe(
    '10: 18h34m51s = 11 × 1h30m30s + 1h59m21s of backoff',
  );
});

it("sets a run's worst case against its budget, and gives a definition none", () => {
  expect(core.lensesOf(single(example), FILE)[0].summary).toBe(
    'Worst case: tasks 1h, budget 38m · finally 5m, budget 12m',
  );
  expect(core.lensesOf(single(tekton('Pipeline', { tasks: [task('a')] })), FILE)[0].summary).toBeUndefined();
});

it.each([
  [
    'pipelineRef',
    'name: ship',
    { 'run.yaml': read('examples/tekton/ship-runs.yaml'), 'p.yaml': read('examples/tekton/ship-pipeline.yaml') },
    'name: ship\n',
    'p.yaml:5',
  ],
  ['taskRef', '', { 'run.yaml': read('examples/tekton/ship-pipeline.yaml') }, 'name: say}', 'run.yaml:36'],
  ['runAfter', '', { 'run.yaml': read('examples/tekton/ship-pipeline.yaml') }, 'ests, scan', 'run.yaml:16'],
  ['template', '', { 'run.yaml': read('examples/argo/backoff-overrun.yaml') }, 'late: render', 'run.yaml:31'],
  [
    'templateRef',
    '',
    {
      'run.yaml': workflow(
        {},
        { name: 'main', steps: [[{ name: 'a', templateRef: { name: 'lib', template: 'far' } }]] },
      ),
      'l.yaml': argo('WorkflowTemplate', { templates: [pod('far')] }, 'lib'),
    },
    'late: far',
    'l.yaml:7',
  ],
])('goes to the definition of %s', (_, __, files, at, expected) => {
  const project = projectOf(files as Files);
  const places = core
    .definitionsAt(project, FILE, offsetOf(project, at) + 7)
    .map(({ to }) => `${to.file.slice(6)}:${project.documentOf(to.file)!.lines().positionAt(to.start).line + 1}`);
  expect(places).toEqual([expected]);
});

describe('completion', () => {
  const complete = (text: string) => core.completionsAt(single(text.replace('‸', '')), FILE, text.indexOf('‸'));
  const labels = (text: string) => complete(text).map(({ label }) => label);

  it('offers the fields that belong and are missing, on a half-typed line', () => {
    expect(labels(example.replace('retries: 3', 'ret‸'))).toEqual(['retries']);
    expect(labels(example.replace('tasks: 38m', '‸'))).toEqual(['tasks', 'finally']);
    expect(labels(example.replace('script: echo deploying', 'script: |\n                ti‸'))).toEqual([]);
  });

  it('offers values that fit', () => {
    expect(labels(example.replace('timeout: 15m', 'timeout: ‸'))).toEqual(['9m', '1m', '5m']);
    expect(labels(example.replace('retries: 3', 'retries: ‸'))).toEqual(['1']);
  });

  it.each([
    toYaml(run(undefined, [task('a')], [task('z')])).replace('spec:\n', 'spec:\n  ‸\n'),
    toYaml(workflow({}, pod('main'))).replace('name: main\n', 'name: main\n      ‸\n'),
  ])('has snippets that are sound', (text) => {
    const { snippet } = complete(text).find(({ kind }) => kind === 'block')!;
    const written = snippet
      .replace(/\$\{\d[:|]([^,|}]*)[^}]*\}/g, '$1')
      .replaceAll('\n', `\n${/( *)‸/.exec(text)![1]}`);
    expect(single(text.replace('‸', written)).findingsOf(FILE)).toEqual([]);
  });
});

describe('the timeline', () => {
  it('shows the recorded overrun as it happened', () => {
    const [written, chart] = timeline(read('test/fixtures/tekton-runs/retries-overrun/input.yaml')).charts;
    expect(written.rows.filter(({ cutAt }) => cutAt).map(({ name }) => name)).toEqual(['hang', 'after']);
    const row = (name: string) => chart.rows.find((candidate) => candidate.name === name)!;
    expect(row('hang').segments.map(({ start }) => start)).toEqual([0, 15, 30, 45]);
    expect(row('hang')).toMatchObject({ cutAt: 38, isOnLongestPath: true });
    expect(row('cleanup')).toMatchObject({ start: 38, label: '1h (default)' });
    expect(chart.end).toBe(130);
    expect(chart.lines.map(({ at }) => at)).toEqual([70, 38, 68]);
  });

  it('shows the order of work of unknown length, without inventing a cut', () => {
    const steps = Array.from({ length: 50 }, (_, index) => [call(`s${index}`, 'leaf')]);
    const [{ rows }] = timeline(
      workflow({ activeDeadlineSeconds: 60 }, { name: 'main', steps }, pod('leaf', 'sleep 1')),
    ).charts;
    expect(rows.slice(2).every(({ start, isOpen }, index) => isOpen && start >= rows[index + 1].end - 1e-6)).toBe(true);
    expect(rows.filter(({ cutAt }) => cutAt !== undefined)).toEqual([]);
  });

  it('keeps 10s visible beside 10h, and a million retries small', () => {
    const [chart] = timeline(
      run({ pipeline: '11h' }, [
        task('a', 'make', { timeout: '10s' }),
        task('b', 'make', { timeout: '10h', runAfter: ['a'] }),
      ]),
    ).charts;
    expect(timeScale(chart).at(10)).toBeGreaterThan(0.05);
    expect(timeline(run(undefined, [task('a', 'make', { retries: 1e6 })])).charts[0].rows[0].segments).toHaveLength(25);
  });
});

describe('what is sent to a cluster', () => {
  const runnable = (files: Files) => core.runnablesOf(projectOf(files), FILE, () => undefined as never)[0];

  it('is typed as Kubernetes types it, with its definitions and errors', () => {
    const found = runnable({
      'run.yaml': read('examples/tekton/ship-runs.yaml').replace('spec:', 'status: [no, "no", 010, ~]\nspec:'),
      'p.yaml': read('examples/tekton/ship-pipeline.yaml'),
    });
    expect(found).toMatchObject({
      object: { status: [false, 'no', 8, null] },
      definitions: [{ kind: 'Pipeline' }, { kind: 'Task' }],
      errors: [],
      placeholders: [],
    });
  });

  it("names a template's placeholders, and not a program's own", () => {
    const params = [
      { name: 'a', value: '{{ revision }}' },
      { name: 'b', value: '${IMAGE}' },
      { name: 'c', value: '{{.Name}}' },
    ];
    expect(
      runnable({ 'run.yaml': run(undefined, [task('a', 'echo ${HOME} {{ end }}')], undefined, { params }) })
        .placeholders,
    ).toEqual(['{{ revision }}', '${IMAGE}']);
    expect(
      runnable({ 'run.yaml': workflow({}, pod('main', 'x', { timeout: '{{inputs.parameters.t}}' })) }).placeholders,
    ).toEqual([]);
  });
});
