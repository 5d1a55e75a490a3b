import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { hintsOf, remediesOf, suggest } from '../../core';
import { addUsage, type Series } from '../../core/history';
import { applied, pastFor, recordedRepository, recordedRuns, times, withHistory, withSeries } from '../support/history';
import { FILE, findingsIn, loud, task, tekton } from '../support/project';
import { recording } from '../support/recordings';

const MEBIBYTE = 2 ** 20;
const changesIn = (project, paths = [FILE]) =>
  suggest(project, paths).suggestions.map(({ what, from, to }) => `${what}: ${from} → ${to}`);

describe.each(['tekton', 'argo'])('for the recorded runs of %s', (engine) => {
  const [files, objects] = [recordedRepository(engine), recordedRuns(engine)];
  const paths = Object.keys(files).map((name) => `/repo/${name}`);
  const withLimit = (limit: string) => ({ ...files, 'task.yaml': files['task.yaml'].replace('64Mi', limit) });
  const memoryIn = (project) => findingsIn(project, '/repo/task.yaml').map(({ message }) => message);

  it('raises the timeout and doubles the memory, and then has no more to say', () => {
    const project = withHistory(files, objects);
    expect(suggest(project, paths).suggestions).toMatchObject([
      { kind: 'timeout', from: '40s', isLowerBound: true, evidence: expect.stringMatching(/6 cut off.*s Pending/) },
      { kind: 'memory', from: '64 MiB', to: '128 MiB', isLowerBound: true },
    ]);
    expect(changesIn(project, ['/repo/run.yaml'])).toEqual(changesIn(project, paths));
    applied(project, paths);
    expect(project.documentOf('/repo/task.yaml')!.text).toBe(withLimit('128Mi')['task.yaml']);
    expect(paths.flatMap((path) => loud(findingsIn(project, path)))).toEqual([]);
    expect(changesIn(project, paths)).toEqual([]);
  });

  it('needs one kill only, and offers the same limit as a quick fix', () => {
    const { name } = objects.find(({ metadata }) => !metadata.ownerReferences).metadata;
    const project = withHistory(
      files,
      objects.filter(({ metadata }) => metadata.name.startsWith(name)),
    );
    expect(changesIn(project, paths)).toEqual([expect.stringMatching(/memory.*64 MiB → 128 MiB/)]);
    const [found] = project.findingsOf('/repo/task.yaml');
    expect(remediesOf(project, found).map(({ title }) => title)).toEqual([expect.stringMatching(/to 128Mi$/)]);
  });

  it('keeps a request equal to its limit, and leaves a lower one', () => {
    const withRequest = (request: string, limit = '64Mi') => ({
      ...files,
      'task.yaml': withLimit(limit)['task.yaml'].replace(/( +)limits:/, `$1requests: { memory: ${request} }\n$&`),
    });
    const after = (request: string) =>
      applied(withHistory(withRequest(request), objects), paths).documentOf('/repo/task.yaml')!.text;
    expect(after('64Mi')).toBe(withRequest('128Mi', '128Mi')['task.yaml']);
    expect(after('32Mi')).toBe(withRequest('32Mi', '128Mi')['task.yaml']);
    const project = withHistory(withRequest('64Mi'), objects);
    const [fix] = remediesOf(project, project.findingsOf('/repo/task.yaml')[0]);
    expect(fix.title).toMatch(/^Set the memory request and limit .* to 128Mi$/);
  });

  it('raises the limit of a definition that is also used by a run with no past', () => {
    const unused = {
      'task.yaml': files['task.yaml'],
      'new.yaml': files['pipeline.yaml'].replace('name: model', 'name: new'),
      'run.yaml': files['run.yaml'].replace('name: model', 'name: new').replace('nightly', 'new'),
    };
    const project = withHistory(unused, objects);
    expect(memoryIn(project)).toHaveLength(1);
    expect(changesIn(project, ['/repo/task.yaml'])).toEqual([expect.stringContaining('64 MiB → 128 MiB')]);
  });

  it('says so when it leaves a limit under an anchor', () => {
    const shared = files['task.yaml'].replace('memory: 64Mi', 'memory: &size 64Mi') + 'x-size: *size\n';
    const { suggestions, notes } = suggest(withHistory({ ...files, 'task.yaml': shared }, objects), paths);
    expect(suggestions.map(({ kind }) => kind)).toEqual(['timeout']);
    expect(notes).toEqual([expect.stringMatching(/^Change this one by hand. The memory limit .* is 64 MiB/)]);
  });

  it("warns of a kill under a LimitRange's default, with or without the pod that tells the limit", () => {
    const limits = [{ type: 'Container', default: { memory: '64Mi' } }];
    const range = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'small' }, spec: { limits } };
    const bare = { ...files, 'task.yaml': files['task.yaml'].replace('memory: 64Mi', 'cpu: 1'), 'range.yaml': range };
    const unset = objects.map((object) =>
      object.kind === 'Pod' ? object : JSON.parse(JSON.stringify(object).replaceAll('"memory":"64Mi"', '"cpu":"1"')),
    );
    const runs = unset.filter(({ kind }) => kind !== 'Pod');
    expect(memoryIn(withHistory(bare, runs))).toEqual([expect.stringContaining('under the default of that time')]);
    const project = applied(withHistory(bare, unset), paths);
    expect(project.documentOf('/repo/task.yaml')!.text).toContain('memory: 128Mi');
    expect(memoryIn(project)).toEqual([]);
  });

  it.each<[string, (text: string) => string]>([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['no final newline', (text) => text.trimEnd()],
    ['comments', (text) => text.replace(/(memory: \w+|(timeout|Seconds): \w+)$/gm, '$1 # why')],
    ['JSON', (text) => JSON.stringify(parse(text), null, 2)],
    ['flow style', (text) => stringify(parse(text), { collectionStyle: 'flow', lineWidth: 0 })],
  ])('changes only the values in a file with %s', (_, restyle) => {
    const plain = applied(withHistory(files, objects), paths);
    const styled = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, restyle(text)]));
    const project = applied(withHistory(styled, objects), paths);
    for (const path of paths) expect(project.documentOf(path)!.text).toBe(restyle(plain.documentOf(path)!.text));
  });

  it('holds a kill against the limit that the run had', () => {
    expect(memoryIn(withHistory(withLimit('65Mi'), objects))).toEqual([]);
    expect(memoryIn(withHistory(withLimit('32Mi'), objects))).toEqual([expect.stringContaining('more than 64 MiB')]);
    const removed = { ...files, 'task.yaml': files['task.yaml'].replace('memory: 64Mi', 'cpu: 1') };
    expect(memoryIn(withHistory(removed, objects))).toEqual([]);
  });

  it('warns of five peaks within 10% of the limit, and never lowers one', () => {
    const container = engine === 'argo' ? 'main' : 'step-load';
    const measured = (limit: string, count: number) => {
      const past = pastFor(files, objects);
      const pods = [...past.pods].filter(([, { containers }]) => containers).slice(0, count);
      addUsage(past, new Map(pods.map(([pod], index) => [pod, { [container]: { peak: (230 - index) * MEBIBYTE } }])));
      return withSeries(withLimit(limit), past.series);
    };
    expect(memoryIn(measured('250Mi', 5))).toEqual([expect.stringMatching(/5 samples.* is 230 MiB.*miss a spike/)]);
    expect(changesIn(measured('250Mi', 5), paths)).toContainEqual(expect.stringContaining('250 MiB → 352 MiB'));
    expect(memoryIn(measured('250Mi', 4))).toEqual([]);
    expect(memoryIn(measured('260Mi', 6))).toEqual([]);
    expect(changesIn(measured('8Gi', 6), paths).join()).not.toContain('memory');
    expect(hintsOf(measured('8Gi', 1), '/repo/task.yaml').map(({ label }) => label)).toContain(
      'peak 230 MiB · 6 OOM kills at 64 MiB',
    );
  });
});

describe('a timeout', () => {
  /** Attempts of `build`, in minutes. A negative one was cut. */
  const past = (minutes: number[], pending = 0, path = ['tasks', 'build']): Series => ({
    ...{ of: ['Pipeline ci'], namespace: 'ci', path, template: path[1] },
    samples: minutes.map((length, index) => ({
      ...{ run: `run-${index}`, name: 'build', ended: '2026-01-01T00:00:00Z' },
      attempts: [{ outcome: length < 0 ? 'cut' : 'succeeded', seconds: Math.abs(length) * 60, pending: pending * 60 }],
    })),
  });
  const changes = (timeout: string | undefined, series: Series[], timeouts?: object) => {
    const pipeline = tekton('Pipeline', { tasks: [task('build', 'make', { timeout })] }, { name: 'ci' });
    const run = timeouts ? [tekton('PipelineRun', { timeouts, pipelineRef: { name: 'ci' } })] : [];
    return changesIn(withSeries({ 'run.yaml': [pipeline, ...run] }, series)).map((change) =>
      change.replace('the timeout of `build`: ', ''),
    );
  };
  const all = (count: number, minutes: number) => times(count, () => minutes);

  it.each([
    ['is raised on five samples', '10m', past(all(5, 10)), ['10m → 15m']],
    ['is not on four', '10m', past(all(4, 10)), []],
    ['gets no margin on the time Pending', '30m', past(all(5, 30), 10), ['30m → 40m']],
    ['stays with a third to spare', '14m', past(all(30, 10)), []],
    ['is not lowered on 19 runs', '2h', past(all(19, 10)), []],
    ['is lowered on 20', '2h', past(all(20, 10)), ['2h → 15m']],
    ['is not lowered below the longest', '2h', past([...all(39, 10), 50]), ['2h → 55m']],
    ['is not lowered when a run was cut at it', '2h', past([...all(39, 10), -120]), []],
    ['is not lowered on runs that a budget cut', '2h', past(all(30, -10)), []],
    ['is added on five samples', undefined, past(all(5, 10)), ['undefined → 15m']],
    ['is not added on lower bounds', undefined, past(all(5, -10)), []],
    ['is left to its parameter', '$(params.limit)', past(all(30, 10)), []],
  ])('%s', (_, timeout, series, expected) => expect(changes(timeout, [series])).toEqual(expected));

  it('raises the budget that it no longer fits, and lowers none on five runs', () => {
    expect(changes('10m', [past(all(5, 10))], { pipeline: '12m' })).toEqual([
      '10m → 15m',
      '`timeouts.pipeline`: 12m → 17m',
    ]);
    expect(changes('10m', [past(all(5, 10))], { pipeline: '3h', tasks: '12m' })).toEqual([
      '10m → 15m',
      '`timeouts.pipeline`: 3h → 3h5m',
      '`timeouts.tasks`: 12m → 17m',
    ]);
  });

  it('is not added on the items of one run', () => {
    const { samples, ...piece } = past(all(8, 10));
    const items = samples.map((sample, index) => ({ ...sample, run: 'one', name: `build-${index}` }));
    expect(changes(undefined, [{ ...piece, samples: items }])).toEqual([]);
  });

  it('leaves the budget room for the longest run', () => {
    const runs = past([...all(39, 10), 100], 0, []);
    const series = [past(all(40, 10)), runs, { ...runs, path: ['tasks'] }];
    expect(changes('2h', series, { pipeline: '5h' })).toEqual(['2h → 15m', '`timeouts.pipeline`: 5h → 1h50m']);
  });

  it('stays when only the budget is tight', () => {
    expect(changes('20m', [past(all(5, -10)), past(all(5, -10), 0, [])], { pipeline: '10m' })).toEqual([
      '`timeouts.pipeline`: 10m → 15m',
    ]);
  });

  it('is not lowered for one run of a pipeline when another needs it', () => {
    const files = {
      'run.yaml': tekton(
        'PipelineRun',
        { timeouts: { pipeline: '0' }, pipelineRef: { name: 'ci' } },
        { name: 'quick' },
      ),
      'slow.yaml': tekton(
        'PipelineRun',
        { timeouts: { pipeline: '0' }, pipelineRef: { name: 'ci' } },
        { name: 'slow' },
      ),
      'ci.yaml': tekton('Pipeline', { tasks: [task('build', 'make', { timeout: '1h' })] }, { name: 'ci' }),
    };
    const series = [
      { ...past(all(30, 5)), of: ['PipelineRun quick'] },
      { ...past(all(6, 40)), of: ['PipelineRun slow'] },
    ];
    expect(changesIn(withSeries(files, series))).toEqual([]);
  });
});

it("warns of a step's own timeout, and raises it", () => {
  const { input, final, settings } = recording('tekton', 'step-timeout');
  const copies = times(5, (n) => JSON.parse(JSON.stringify(final()).replaceAll('"uid":"', `"uid":"${n}`)));
  const project = withHistory({ 'run.yaml': input.replace(/sleep \d+/g, 'make') }, copies, settings);
  const warnings = findingsIn(project).filter(({ severity }) => severity === 'warning');
  expect(warnings.map(({ message }) => message)).toEqual(
    times(2, () => expect.stringMatching(/^The timeout of step `first` is 5s.*cut 5 of 5/)),
  );
  expect(loud(findingsIn(applied(project)))).toEqual([]);
});

it("takes no default of a library of templates for a run's budget", () => {
  const { input, final, settings } = recording('argo', 'template-ref-ignores-spec');
  const copies = times(5, (n) => JSON.parse(JSON.stringify(final()).replaceAll('"uid":"', `"uid":"${n}`)));
  const project = withHistory({ 'run.yaml': input.replace(/sleep \d+/g, 'make') }, copies, settings);
  expect(changesIn(project)).toEqual([expect.stringContaining('the timeout of `nap`')]);
});
