import { describe, expect, it } from 'vitest';
import { hintsOf, hoverAt } from '../../core';
import { pastFor, recordedRepository, recordedRuns, times, withHistory, withSeries } from '../support/history';
import { findingsIn, loud, offsetOf, tekton } from '../support/project';
import { recording } from '../support/recordings';

const hints = (project, name: string) => hintsOf(project, `/repo/${name}`).map(({ label }) => label);
const hover = (project, name: string, text: string, now?: number) =>
  hoverAt(project, `/repo/${name}`, offsetOf(project, text, `/repo/${name}`), now)!.sections.flatMap(
    ({ lines }) => lines,
  );

describe.each(['tekton', 'argo'])('the recorded runs of %s, three embedded and three by reference,', (engine) => {
  const [files, objects] = [recordedRepository(engine), recordedRuns(engine)];
  const { namespace } = objects[0].metadata;
  const elsewhere = (name: string, some = objects) =>
    JSON.parse(
      JSON.stringify(some)
        .replaceAll(namespace, name)
        .replace(/"uid":"/g, `"uid":"${name}`),
    );

  it.each([
    ['with their pods', objects],
    ['without', objects.filter(({ kind }) => kind !== 'Pod')],
  ])('give both warnings %s', (_, given) => {
    const project = withHistory(files, given);
    expect(findingsIn(project, '/repo/pipeline.yaml').filter(({ severity }) => severity !== 'info')).toMatchObject([
      { rule: 'tight-timeout', message: expect.stringContaining(`6 of 6 past runs in namespace \`${namespace}\``) },
    ]);
    expect(findingsIn(project, '/repo/task.yaml')).toMatchObject([
      {
        rule: 'tight-memory',
        text: '64Mi',
        message: expect.stringMatching(/is 64 MiB, and it was OOM-killed in 6 past runs.*more than 64 MiB\.$/),
      },
    ]);
    expect(hints(project, 'task.yaml')).toContain('6 OOM kills');
  });

  it.each(['pipeline.yaml', 'task.yaml'])('are all found from %s alone', (name) => {
    const only = { [name]: files[name] };
    expect(pastFor(only, objects).runs).toEqual(new Map([[namespace, 6]]));
    expect(loud(findingsIn(withHistory(only, objects), `/repo/${name}`))).toHaveLength(1);
  });

  it("are not another pipeline's", () => {
    const other = { 'run.yaml': files['pipeline.yaml'].replace('name: model', 'name: other') };
    expect(pastFor(other, objects)).toMatchObject({ series: [], runs: new Map() });
  });

  it('are not pooled with those of another namespace', () => {
    const first = objects.find(({ metadata }) => !metadata.ownerReferences).metadata.name;
    const one = objects.filter(({ metadata }) => metadata.name.startsWith(first));
    const { series, runs } = pastFor(files, [...elsewhere('dev', one), ...elsewhere('ci')]);
    expect(Object.fromEntries(runs)).toEqual({ ci: 6, dev: 1 });
    const source = (project) => hover(project, 'task.yaml', '64Mi').join(' ');
    expect(source(withSeries(files, series))).toMatch(/6 OOM kills.*in namespace `ci`/);
    expect(source(withSeries(files, series, {}, 'dev'))).toMatch(/1 OOM kill .*in namespace `dev`/);
    const named = { ...files, 'run.yaml': files['run.yaml'].replace('metadata:', 'metadata:\n  namespace: dev') };
    expect(source(withSeries(named, series))).toContain('`dev`');
  });

  it('have their age in the hover', () => {
    const created = objects[0].metadata.creationTimestamp;
    const lines = hover(withHistory(files, objects), 'task.yaml', '64Mi', Date.parse(created) + 12.5 * 86_400_000);
    expect(lines).toHaveLength(2);
    expect(lines.at(-1)).toBe(
      `They ran in namespace \`${namespace}\` on ${created.slice(0, 10)}, the newest 12 days ago.`,
    );
  });
});

describe('a Tekton run that holds its definitions and has no label for them', () => {
  const files = recordedRepository('tekton');
  const all = recordedRuns('tekton');
  const embedded = all.filter(({ kind, spec }) => kind === 'PipelineRun' && spec.pipelineSpec);

  /** `label` gives what the controller puts in `tekton.dev/pipeline` when the run comes with none. */
  function unlabelled(label: (name: string) => string, metadata: object = {}) {
    return embedded.flatMap(({ metadata: { name } }) =>
      all
        .filter((object) => object.metadata.name.startsWith(name))
        .map((object) => {
          const labels = {
            ...object.metadata.labels,
            'tekton.dev/pipeline': label(name),
            'tekton.dev/task': undefined,
          };
          return {
            ...object,
            metadata: { ...object.metadata, labels, ...(object.kind === 'PipelineRun' && metadata) },
          };
        }),
    );
  }

  it.each([
    ['the stem of its name', () => 'nightly'],
    ['its whole name', (name: string) => name],
  ])('is found through its file when it is labelled with %s', (_, label) => {
    expect(embedded).toHaveLength(3);
    const { series } = pastFor(files, unlabelled(label));
    // They stay the Pipeline's and the Task's once the run's file is gone.
    const project = withSeries({ 'pipeline.yaml': files['pipeline.yaml'], 'task.yaml': files['task.yaml'] }, series);
    expect(hints(project, 'pipeline.yaml').join()).toContain('in 3 samples');
    expect(hints(withSeries({ 'task.yaml': files['task.yaml'] }, series), 'task.yaml')).toContain('3 OOM kills');
  });

  it('is found for a Pipelines-as-Code file, whose name became its generateName', () => {
    const named = {
      '.tekton/push.yaml': files['run.yaml'].replace(
        'generateName: nightly-',
        'name: nightly\n  annotations: { pipelinesascode.tekton.dev/on-event: push }',
      ),
      '.tekton/pipeline.yaml': files['pipeline.yaml'],
      '.tekton/task.yaml': files['task.yaml'],
    };
    const project = withHistory(
      named,
      unlabelled(() => 'nightly'),
    );
    expect(hints(project, '.tekton/task.yaml')).toContain('3 OOM kills');
  });

  it("is found for a Pipeline's file by the stem of its name", () => {
    const runs = unlabelled((name) => name, { generateName: 'model-' });
    expect([...pastFor({ 'pipeline.yaml': files['pipeline.yaml'] }, runs).runs.values()]).toEqual([3]);
  });

  it('is left out when two files of its name refer to different pipelines', () => {
    const twins = { ...files, 'other.yaml': files['run.yaml'].replace('name: model', 'name: other') };
    const { series } = pastFor(
      twins,
      unlabelled(() => 'nightly'),
    );
    expect(new Set(series.flatMap(({ of }) => of))).toEqual(new Set(['PipelineRun nightly']));
  });
});

/** The objects of a recording, as if it had run again under a generated name. */
const rerun = (objects: object[], name: string, count: number) =>
  times(count, (n) =>
    JSON.parse(
      JSON.stringify(objects)
        .replaceAll('"uid":"', `"uid":"${n}`)
        .replace(/(RunUID":")/g, `$1${n}`)
        .replaceAll(name, `${name}${n}`),
    ),
  );

it('keeps the runs of a Task on its own as one piece of work, within the bound', () => {
  const { 'task.yaml': task } = recordedRepository('tekton');
  const child = recordedRuns('tekton').find(({ spec }) => spec.taskRef);
  const metadata = { ...child.metadata, labels: { 'tekton.dev/task': 'train' }, ownerReferences: [] };
  const { series } = pastFor({ 'task.yaml': task }, rerun([{ ...child, metadata }], metadata.name, 120));
  expect(series.map(({ samples }) => samples.length)).toEqual([100]);
  expect(hints(withSeries({ 'task.yaml': task }, series), 'task.yaml')).toContain('100 OOM kills');
});

it("counts the tasks of a pipeline that is written inside another as the outer one's", () => {
  const { input, final } = recording('tekton', 'child-pipeline-timeout-v1.15.0');
  const files = { 'run.yaml': input };
  const { series, runs } = pastFor(files, final());
  expect([...runs.values()]).toEqual([1]);
  expect(series.map(({ path }) => path.join('/'))).toContain('tasks/inner/tasks/work');
  expect(hover(withSeries(files, series), 'run.yaml', 'work\n').join()).toContain('Past runs (1 sample)');
});

it('names Argo work by its call, and not by a display name with a parameter in it', () => {
  const { input, final } = recording('argo', 'display-name');
  expect(JSON.stringify(final())).toContain('"displayName":"hello-customer-one"');
  const { series } = pastFor({ 'run.yaml': input }, final());
  expect(series.map(({ path }) => path.join('/'))).toEqual([
    'exit handler/bye',
    'workflow',
    'workflow/main/each(0)',
    'workflow/main/greet',
    'workflow/main/group/inner',
  ]);
  expect(JSON.stringify(series)).not.toContain('customer');
});

it('learns no time from a run that never had a node', () => {
  const { input, final } = recording('tekton', 'no-node-in-budget-v1.15.0');
  const { series } = pastFor({ 'run.yaml': input }, final());
  const outcomes = series.flatMap(({ samples }) => samples.flatMap(({ attempts }) => attempts.map((a) => a.outcome)));
  expect(outcomes).toEqual(['other', 'other', 'other']);
});

describe.each(['tekton', 'argo'])('a run of %s with the same name, but of another definition,', (engine) => {
  const [files, objects] = [recordedRepository(engine), recordedRuns(engine)];
  const other = {
    'other.yaml': files['pipeline.yaml'].replace('name: model', 'name: other'),
    'other-run.yaml': files['run.yaml'].replace('name: model', 'name: other'),
  };

  it('is not found', () => expect(pastFor(other, objects).runs).toEqual(new Map()));

  it('counts only for its own file', () => {
    const project = withHistory({ ...files, ...other }, objects);
    expect(loud(findingsIn(project, '/repo/pipeline.yaml'))).toEqual(['warning tight-timeout']);
    expect(loud(findingsIn(project, '/repo/other.yaml'))).toEqual([]);
  });
});

it.each(['model', '$(tt.params.pipeline)'])('finds the runs of a TriggerTemplate that refers to %s', (name) => {
  const template = {
    apiVersion: 'triggers.tekton.dev/v1beta1',
    kind: 'TriggerTemplate',
    metadata: { name: 'on-push' },
    spec: {
      resourcetemplates: [
        tekton('PipelineRun', { pipelineRef: { name } }, { name: undefined, generateName: 'nightly-' }),
      ],
    },
  };
  expect([...pastFor({ 'run.yaml': template }, recordedRuns('tekton')).runs.values()]).toEqual([6]);
});

it.each([
  ['tekton', /"completionTime":"[^"]*"/, '"completionTime":"0001-01-01T00:00:00Z"'],
  ['argo', /"templateName":"download"/, '"templateName":null'],
  ['argo', /"spec":(.*?),"status":/, '"spec":5,"was":$1,"status":'],
])('keeps the file readable when a run of %s is odd in %s', (engine, part, odd) => {
  const text = JSON.stringify(recordedRuns(engine));
  expect(text).toMatch(part);
  const project = withHistory(recordedRepository(engine), JSON.parse(text.replace(part, odd)));
  expect(loud(findingsIn(project, '/repo/task.yaml'))).toEqual(['warning tight-memory']);
});
