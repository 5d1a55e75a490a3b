import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { choiceAt, choicesOf, followChoice, timelineOf } from '../../core';
import { fateOf } from '../../core/base';
import { FILE, offsetOf, projectOf, run, task, tekton, toYaml } from '../support/project';

function chartOf(content: string | object) {
  const [choice] = choicesOf(projectOf({ 'run.yaml': content }), FILE);
  const [chart] = timelineOf(choice, 'Run', () => undefined).charts;
  return { ...chart, row: (name: string) => chart.rows.find((row) => row.name === name)! };
}

describe('tasks with no timeout, where another fills the budget', () => {
  it('are drawn in sequence, and long enough to see', () => {
    const { row, rows, end } = chartOf(readFileSync('test/fixtures/mostly-untimed-run.yaml', 'utf8'));
    const chain = ['fetch-the-sources', 'find-changed-services', 'build-container-images', 'browser-tests'].map(row);
    expect(chain.slice(1).map(({ start }) => start)).toEqual(chain.slice(0, -1).map(({ end }) => end));
    expect(Math.min(...rows.map((one) => one.end - one.start))).toBeGreaterThan(end / 20);
    expect(rows.filter(({ isGroup }) => !isGroup).flatMap((one) => fateOf(one)?.short ?? [])).toEqual([
      'may be cut off',
      'may never start',
      'may never start',
    ]);
    expect(row('browser-tests').cutAt).toBe(7200);
  });

  it('never push another task past it', () => {
    const minutes = fc.integer({ min: 1, max: 59 });
    const property = fc.property(fc.integer({ min: 1, max: 8 }), minutes, (untimed, timeout) => {
      const chain = Array.from({ length: untimed }, (_, index) =>
        task(`t${index}`, 'make', { runAfter: index ? [`t${index - 1}`] : [] }),
      );
      const last = (name: string, length: number) =>
        task(name, 'make', { runAfter: [`t${untimed - 1}`], timeout: `${length}m` });
      const { row, rows } = chartOf(run({ pipeline: '1h' }, [...chain, last('full', 60), last('fits', timeout)]));
      expect(rows.filter(({ cutAt }) => cutAt !== undefined).map(({ name }) => name)).toEqual(['full']);
      expect(row('fits').start).toBeGreaterThan(0);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

it('calls a cut certain only where the least that the work needs proves it', () => {
  const fate = (script: string) =>
    fateOf(chartOf(run({ pipeline: '10m' }, [task('a', script, { timeout: '20m' })])).row('a'));
  expect(fate('sleep 300')).toEqual({ short: 'may be cut off', long: 'cut off in the worst case' });
  expect(fate('sleep 900')?.short).toBe('cannot finish');
});

it("calls a task lost that needs longer than its own timeout or a step's, in a run with room", () => {
  const fate = (one: object) => fateOf(chartOf(run({ pipeline: '1h' }, [one])).row('a'))?.short;
  const timedStep = (more: object) => ({
    name: 'a',
    taskSpec: { steps: [{ name: 'work', image: 'busybox', script: 'sleep 1200', timeout: '10m', ...more }] },
  });
  expect(fate(task('a', 'sleep 1200', { timeout: '10m' }))).toBe('cannot finish');
  expect(fate(task('a', 'sleep 400', { timeout: '10m', retries: 2 }))).toBeUndefined();
  expect(fate(timedStep({}))).toBe('cannot finish');
  expect(fate(timedStep({ timeout: '30m' }))).toBeUndefined();
});

it("does not call the timeout of a task's step a default", () => {
  const steps = [{ name: 'work', image: 'busybox', script: 'make', timeout: '90s' }];
  expect(chartOf(run(undefined, [{ name: 'a', taskSpec: { steps } }])).row('a').label).toBe('1m30s');
});

const runOf = (name: string, pipeline: string) =>
  tekton('PipelineRun', { timeouts: { pipeline }, pipelineRef: { name: 'ci' } }, { name });

it('opens from a pipeline on the run that its finding names, and from a run on that run', () => {
  const project = projectOf({
    'ci.yaml': tekton('Pipeline', { tasks: [task('a', 'make', { timeout: '30m' })] }, { name: 'ci' }),
    'run.yaml': [runOf('roomy', '1h'), runOf('tight', '20m'), runOf('tightest', '10m')],
  });
  const opened = (path: string, at: string) =>
    choiceAt(project, choicesOf(project, path), path, offsetOf(project, at, path))?.analysis.subject.title;
  expect(project.findingsOf('/repo/ci.yaml')[0].message).toContain('the run `tightest`');
  expect([opened('/repo/ci.yaml', 'kind'), opened(FILE, 'roomy')]).toEqual(['tightest', 'roomy']);
});

describe('the run that is shown', () => {
  /** The budget of what is shown, once the file has changed. */
  function follow(names: string[], index: number, change: (text: string) => string, path = FILE) {
    const text = toYaml(names.map((name, nth) => runOf(name, `${nth + 1}h`)));
    const project = projectOf({ 'run.yaml': text });
    const ids = choicesOf(project, FILE).map(({ id }) => id);
    project.setFile(FILE, undefined);
    project.setFile(path, change(text));
    const limit = followChoice(project, choicesOf(project, path), ids[index], ids)?.root.work.limit;
    return limit && `${Number(limit.amount) / 3600e9}h`;
  }
  const halfTyped = (text: string) => text.replace('pipeline: 1h', 'pipeline: 1h\n    fin');

  it('has no stand-in while it is half typed or gone', () => {
    expect(follow(['a', 'b'], 0, halfTyped)).toBeUndefined();
    expect(follow(['a', 'a'], 0, halfTyped)).toBeUndefined();
    expect(follow(['a', 'b'], 0, (text) => text.split('---\n')[1])).toBeUndefined();
    expect(follow(['a', 'b'], 1, halfTyped)).toBe('2h');
  });

  it.each([0, 1])('stays when it or a run of the same name is renamed (%i)', (index) => {
    expect(follow(['a', 'a'], index, (text) => text.replace('name: a', 'name: c'))).toBe(`${index + 1}h`);
    expect(follow(['c', 'a'], index, (text) => text.replace('name: c', 'name: a'))).toBe(`${index + 1}h`);
  });

  it('is followed to a new name and a new file', () => {
    expect(follow(['a', 'b'], 1, (text) => text.replace('name: b', 'name: c'))).toBe('2h');
    expect(follow(['a', 'b'], 1, (text) => text, '/repo/moved.yaml')).toBe('2h');
  });
});
