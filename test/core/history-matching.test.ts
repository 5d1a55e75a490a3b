import { describe, expect, it } from 'vitest';
import { hintsOf, hoverAt } from '../../core';
import { pastFor, recordedRepository, recordedRuns, withHistory, withSeries } from '../support/history';
import { findingsIn, loud, offsetOf } from '../support/project';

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
