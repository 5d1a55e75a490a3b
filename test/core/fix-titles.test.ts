// What a quick fix changes beyond the line of its finding, and how it says so.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { remediesOf, textsAfter, withAdvice, type Project } from '../../core';
import {
  argo,
  FILE,
  findingsIn,
  pod,
  projectOf,
  settingsOf,
  task,
  tekton,
  toYaml,
  verdicts,
  workflow,
} from '../support/project';

const remedies = (project: Project, path = FILE) => remediesOf(project, findingsIn(project, path)[0]);
const titles = (project: Project, path = FILE) => remedies(project, path).map(({ title }) => title);

it("leaves no finding in the walkthrough's example, whichever fix is taken", () => {
  const project = projectOf({ 'run.yaml': readFileSync('examples/tekton/retries-overrun.yaml', 'utf8') });
  const left = remedies(project).map((change) =>
    project.preview(textsAfter(project, change), () => verdicts(findingsIn(project))),
  );
  expect(left).toEqual([[], [], []]);
});

it("names the workflow's deadline when raising maxDuration raises that too", () => {
  const retryStrategy = { limit: 3, backoff: { duration: '1m', maxDuration: '5m' } };
  const main = pod('main', 'make', { timeout: '4m', retryStrategy });
  expect(titles(projectOf({ 'run.yaml': workflow({ activeDeadlineSeconds: 600 }, main) }))).toContain(
    "Raise maxDuration to 19m and the workflow's activeDeadlineSeconds to 19m",
  );
});

describe('a run of a shared pipeline', () => {
  const PIPELINE = '/repo/lib/ci.yaml';
  const runOf = (name: string, more: object = {}) =>
    tekton('PipelineRun', { pipelineRef: { name: 'ci' }, timeouts: { pipeline: '20m' }, ...more }, { name });
  const shared = (run: string | object, settings = {}, first = task('a', 'make', { timeout: '30m' })) =>
    projectOf(
      {
        'lib/ci.yaml': tekton('Pipeline', { tasks: [first, task('b', 'make', { timeout: '1m' })] }, { name: 'ci' }),
        'run.yaml': run,
        'z.yaml': [runOf('second'), runOf('third')],
      },
      settings,
    );

  it('is offered an override first, and is told whom an edit of the pipeline reaches', () => {
    expect(remedies(shared(runOf('first'))).map(({ title, needsPreview }) => [title, needsPreview])).toEqual([
      ['Raise timeouts.pipeline to 30m', false],
      ['Set the timeout of a for this run only to 20m', false],
      ['Set the timeout of a to 20m (in lib/ci.yaml, for all 3 runs)', true],
    ]);
    expect(titles(shared(runOf('first')), PIPELINE)).toEqual([
      'Raise timeouts.pipeline to 30m (in run.yaml)',
      'Set the timeout of a for this run only to 20m (in run.yaml)',
      'Set the timeout of a to 20m (for all 3 runs)',
    ]);
  });

  it('is offered no override that its Tekton does not have', () => {
    expect(titles(shared(runOf('first'), settingsOf({ tektonVersion: '1.3' }))).join()).not.toContain('this run only');
  });

  const other = { pipelineTaskName: 'b', serviceAccountName: 'x' };
  const added = { pipelineTaskName: 'a', timeout: '20m' };
  const withList = (list: string) => toYaml(runOf('first', { taskRunSpecs: 'X' })).replace(' X', list);
  it.each([
    ['no list', toYaml(runOf('first')), [added]],
    ['CRLF', toYaml(runOf('first', { taskRunSpecs: [other] })).replaceAll('\n', '\r\n'), [added, other]],
    ['a flush list', withList('\n  # b\n  - pipelineTaskName: b\n    serviceAccountName: x'), [added, other]],
    ['a flow list', withList(' [{pipelineTaskName: b, serviceAccountName: x}]'), [added, other]],
    ['an empty list', withList(' []'), [added]],
    ['JSON', JSON.stringify(runOf('first'), null, 2), [added]],
    ['JSON with a list', JSON.stringify(runOf('first', { taskRunSpecs: [other] })), [added, other]],
    ['its own entry', withList(' [{pipelineTaskName: a, serviceAccountName: x}]'), [{ ...other, ...added }]],
  ])('gets its override with %s', (name, text, expected) => {
    const project = shared(text);
    const after = textsAfter(project, remedies(project)[1]);
    expect([...after.keys()]).toEqual([FILE]);
    expect((name.startsWith('JSON') ? JSON.parse : parse)(after.get(FILE)!).spec.taskRunSpecs).toEqual(expected);
    expect(project.preview(after, () => findingsIn(project))).toEqual([]);
  });

  it('is not told to shorten a timeout that another run needs, although a third already fails on that line', () => {
    const waiting = (name: string, value: string) =>
      runOf(name, { timeouts: { pipeline: '1h' }, params: [{ name: 'wait', value }] });
    const tasks = [task('a', 'sleep $(params.wait)', { timeout: '30m' })];
    const project = projectOf({
      'lib/ci.yaml': tekton('Pipeline', { params: [{ name: 'wait', default: '60' }], tasks }, { name: 'ci' }),
      'run.yaml': runOf('short'),
      'good.yaml': waiting('good', '1500'),
      'bad.yaml': waiting('bad', '2400'),
    });
    expect(titles(project)).toEqual([
      'Raise timeouts.pipeline to 30m',
      'Set the timeout of a for this run only to 20m',
    ]);
    expect(withAdvice(findingsIn(project)[0])).toMatch(/, or set the timeout of a for this run only to 20m\.$/);
  });

  it('is told when only some of the fields are shared', () => {
    expect(titles(shared(runOf('first'), {}, task('a', 'sleep 1500', { timeout: '10m' })))[1]).toBe(
      'Raise the timeout of a to 28m and timeouts.pipeline to 28m (in this file and lib/ci.yaml, partly for all 3 runs)',
    );
  });

  it('raises its budget along with an override, so that Tekton admits it', () => {
    const project = shared(runOf('first'), {}, task('a', 'sleep 1500', { timeout: '10m' }));
    expect(titles(project)[0]).toBe('Raise the timeout of a for this run only to 28m and timeouts.pipeline to 28m');
  });
});

it('gives a workflow a deadline of its own before it raises that of its template', () => {
  const spec = { entrypoint: 'main', activeDeadlineSeconds: 60, templates: [pod('main', 'sleep 90')] };
  const project = projectOf({
    'lib.yaml': argo('WorkflowTemplate', spec, 'lib'),
    'run.yaml': argo('Workflow', { workflowTemplateRef: { name: 'lib' } }),
  });
  expect(titles(project)).toEqual([
    "Raise the workflow's activeDeadlineSeconds for this run only to 2m",
    "Raise the workflow's activeDeadlineSeconds to 2m (in lib.yaml)",
  ]);
});
