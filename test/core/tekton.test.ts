import { describe, expect, it } from 'vitest';
import { toSeconds } from '../../core/base';
import { isKnown } from '../../core/budget';
import { workFinder } from '../../core/run';
import { FILE, lint, loud, projectOf, run, settingsOf, task, tekton, verdicts } from '../support/project';

const stock = settingsOf({ defaultTimeout: '60m' });
const hour = { pipeline: '1h' };
const result = (of: string) => ({ params: [{ name: 'x', value: `$(tasks.${of}.results.r)` }] });
const when = { when: [{ input: '$(context.pipelineRun.name)', operator: 'in', values: ['yes'] }] };

describe("an attempt's timeout", () => {
  const override = (timeout?: string) => ({ pipelineTaskName: 'a', timeout });
  it.each([
    ['the default, as the run is never passed down', { pipeline: '3h' }, {}, [], '1.13', 3600],
    ['its own', { pipeline: '3h' }, { timeout: '5m' }, [], '1.13', 300],
    ['an override over its own', { pipeline: '3h' }, { timeout: '5m' }, [override('7m')], '1.13', 420],
    ['its own, before overrides existed', { pipeline: '3h' }, { timeout: '5m' }, [override('7m')], '1.3', 300],
    [
      'its own, when the last entry has none',
      { pipeline: '3h' },
      { timeout: '5m' },
      [override('7m'), override()],
      '1.13',
      300,
    ],
    ['a tasks budget above the default', { pipeline: '4h', tasks: '150m' }, {}, [], '1.11', 9000],
    ['a derived one too', { pipeline: '4h', finally: '1h' }, {}, [], '1.13', 10_800],
    ['the default, before budgets were passed down', { pipeline: '4h', tasks: '150m' }, {}, [], '1.10', 3600],
    ['the default, under a shorter budget', { pipeline: '30m', tasks: '20m' }, {}, [], '1.13', 3600],
    ['no limit, from a budget of zero', { pipeline: '0', tasks: '0' }, {}, [], '1.13', 'unlimited'],
  ])('is %s', (_, timeouts, own, taskRunSpecs, tektonVersion, seconds) => {
    const project = projectOf(
      { 'run.yaml': run(timeouts, [task('a', 'make', own)], undefined, { taskRunSpecs }) },
      settingsOf({ tektonVersion }),
    );
    const { amount } = workFinder(project.analysesOf(FILE)[0].budgets[0].plan.root)({ path: ['tasks', 'a'] })!.work
      .limit!;
    expect(isKnown(amount) ? toSeconds(amount) : amount).toBe(seconds);
  });
});

describe('the graph', () => {
  const giving = ({ taskSpec, ...rest }) => ({ ...rest, taskSpec: { ...taskSpec, results: [{ name: 'r' }] } });
  const [a, b] = ['a', 'b'].map(
    (name) =>
      (more = {}) =>
        giving(task(name, 'sleep 2400', more)),
  );
  const after = { runAfter: ['a'] };
  it.each([
    ['tasks side by side do not add up', [a(), b()], []],
    ['runAfter adds up', [a(), b(after)], ['error cannot-finish']],
    ['a result adds up', [a(), b(result('a'))], ['error cannot-finish']],
    ['a result in a script adds up', [a(), task('b', 'sleep 2400 # $(tasks.a.results.r)')], ['error cannot-finish']],
    ['a result in displayName orders nothing', [a(), b({ displayName: '$(tasks.a.results.r)' })], []],
    ['a guarded task proves nothing about the next', [a(when), b(after)], []],
    ['a guarded task that cannot finish is a warning', [a(), b({ ...after, ...when })], ['warning cannot-finish']],
    ['so is one that may fail', [a(), b({ ...after, onError: 'continue' })], ['warning cannot-finish']],
    [
      'order holds through a guarded task',
      [a(), task('m', 'make', { ...after, ...when }), b({ runAfter: ['m'] })],
      ['error cannot-finish'],
    ],
    [
      "a guarded task's consumer may be skipped",
      [a(), giving(task('m', 'make', when)), b({ ...after, ...result('m') })],
      ['warning cannot-finish'],
    ],
    ['a matrix counts once', [a({ matrix: { params: [{ name: 'os', value: ['x', 'y', 'z'] }] } })], []],
    ['a result of no task is refused', [task('a', 'make', result('nobody'))], ['error invalid-graph']],
    ['a cycle is refused', [task('a', 'make', { runAfter: ['b'] }), task('b', 'make', after)], ['error invalid-graph']],
  ])('%s', (_, tasks, expected) => {
    expect(loud(lint(run(hour, tasks), stock))).toEqual(expected);
  });
});

describe('severity', () => {
  const long = run(undefined, [task('a', 'sleep 4000')]);

  it('is capped while the default timeout is assumed, and says how to confirm it', () => {
    expect(lint(long)).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('set `defaultTimeout`') },
    ]);
    expect(loud(lint(long, stock))).toEqual(['error cannot-finish']);
    expect(lint(long, settingsOf({ defaultTimeout: '0' }))).toEqual([]);
  });

  it('is not an error when the floor equals the limit', () => {
    expect(loud(lint(run({ pipeline: '1m' }, [task('a', 'sleep 60')])))).toEqual(['warning cannot-finish']);
  });

  it('guesses no budget for a Pipeline, but still holds a task to its own timeout', () => {
    const tasks = [task('a', 'sleep 3000', { retries: 9 }), task('b', 'make', { timeout: '9h' })];
    expect(lint(tekton('Pipeline', { tasks }))).toEqual([]);
    expect(loud(lint(tekton('Pipeline', { tasks: [task('a', 'sleep 90', { timeout: '1m' })] })))).toEqual([
      'error cannot-finish',
    ]);
  });

  it("lets a run's override clear what its Pipeline alone would show", () => {
    const pipeline = tekton('Pipeline', { tasks: [task('a', 'sleep 90', { timeout: '1m' })] });
    expect(
      lint([
        pipeline,
        tekton('PipelineRun', {
          pipelineRef: { name: 'sample' },
          taskRunSpecs: [{ pipelineTaskName: 'a', timeout: '5m' }],
        }),
      ]),
    ).toEqual([]);
  });
});

describe('retries', () => {
  it.each([
    [2, '20m', undefined],
    [3, '20m', 'attempt 4 never starts.'],
    [2, '25m', 'attempt 3 is cut off after 10m.'],
    [9, '25m', 'attempt 3 is cut off after 10m and attempts 4 to 10 never start.'],
    [1_000_000, '1m', 'attempts 61 to 1,000,001 never start.'],
  ])('%d of %s in an hour', (retries, timeout, loss) => {
    expect(lint(run(hour, [task('a', 'make', { retries, timeout })]))[0]?.message.split(': ')[1]).toBe(loss);
  });

  it('count an attempt at its timeout even when it needs longer', () => {
    expect(verdicts(lint(run(hour, [task('a', 'sleep 9000', { retries: 2, timeout: '10m' })])))).toEqual([
      'error cannot-finish',
    ]);
  });

  it('get only what the tasks before them leave', () => {
    const tasks = [task('a', 'sleep 1800'), task('b', 'make', { runAfter: ['a'], retries: 2, timeout: '15m' })];
    expect(lint(run(hour, tasks))).toMatchObject([
      { rule: 'retries-overrun', text: '2', message: expect.stringContaining('30m of that is gone') },
    ]);
  });

  it('are not reported beside a timeout that is out of reach', () => {
    expect(verdicts(lint(run(hour, [task('a', 'make', { retries: 2, timeout: '2h' })])))).toEqual([
      'warning unreachable-timeout',
    ]);
  });

  it('have no outer limit in a TaskRun, or in a custom task', () => {
    expect(lint(tekton('TaskRun', { timeout: '1h', retries: 5, taskSpec: task('a').taskSpec }))).toEqual([]);
    expect(
      lint(
        run(hour, [{ name: 'a', timeout: '40m', retries: 5, taskRef: { apiVersion: 'example.com/v1', kind: 'Wait' } }]),
      ),
    ).toEqual([]);
  });
});

describe('timeouts inside timeouts', () => {
  const steps = (timeout: string, ...timeouts: string[]) => ({
    name: 'a',
    timeout,
    taskSpec: { steps: timeouts.map((step, index) => ({ name: `s${index}`, image: 'busybox', timeout: step })) },
  });
  it.each([
    ['a step longer than its task', steps('10m', '20m'), ['20m']],
    ['the cause once, not for each level', steps('4h', '3h'), ['4h']],
    ['two causes', steps('4h', '5h'), ['4h', '5h']],
    ['an equal timeout with nothing before it', steps('1h', '1h'), []],
    ['no limit, which claims nothing', steps('0s', '10m'), []],
  ])('%s', (_, written, expected) => {
    expect(lint(run(hour, [written])).map(({ text }) => text)).toEqual(expected);
  });

  it('add up along a path, as an info', () => {
    expect(lint(run(hour, [steps('10m', '6m', '6m')]))).toMatchObject([
      { rule: 'path-overrun', severity: 'info', message: expect.stringContaining('6m (`s0`) + 6m (`s1`) = 12m') },
    ]);
  });
});

describe('finally', () => {
  const slowCleanup = run({ pipeline: '90s', tasks: '25s', finally: '60s' }, [task('a')], [task('z', 'sleep 30')]);
  it.each([
    ['1.1', []],
    ['1.2', ['warning finally-at-risk', 'error cannot-finish']],
    ['1.13', ['error cannot-finish']],
  ])('past the tasks clock on %s', (tektonVersion, expected) => {
    expect(loud(lint(slowCleanup, settingsOf({ tektonVersion })))).toEqual(expected);
  });

  it('is at risk with no time reserved, and not with some', () => {
    expect(verdicts(lint(run(hour, [task('a')], [task('z')])))).toEqual(['info finally-at-risk']);
    expect(lint(run({ ...hour, finally: '10m' }, [task('a')], [task('z')]))).toEqual([]);
  });
});

it("follows a run's parameters into a sleep, but not a definition's defaults", () => {
  const pipeline = tekton('Pipeline', {
    params: [{ name: 'wait', default: '900' }],
    tasks: [task('a', 'sleep $(params.wait)', { timeout: '10m' })],
  });
  const runWith = (params: object[]) => tekton('PipelineRun', { params, pipelineRef: { name: 'sample' } });
  expect(lint(pipeline)).toEqual([]);
  expect(loud(lint([pipeline, runWith([])]))).toEqual(['error cannot-finish']);
  expect(lint([pipeline, runWith([{ name: 'wait', value: '60' }])])).toEqual([]);
});
