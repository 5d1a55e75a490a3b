import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatHistory, merge, readHistory, runsIn, type Series } from '../../core/history';
import { pastFor, recordedRepository, recordedRuns, tektonHistory, times } from '../support/history';
import { task, tekton } from '../support/project';

const files = { 'run.yaml': tekton('Pipeline', { tasks: [task('build')] }, { name: 'ci' }) };
const seriesOf = (...indexes: number[]): Series[] =>
  pastFor(
    files,
    indexes.flatMap((index) => tektonHistory('ci', index, { build: 1 + index })),
  ).series;

describe.each(['tekton', 'argo'])('the recorded runs of %s', (engine) => {
  const [repository, objects] = [recordedRepository(engine), recordedRuns(engine)];
  const text = formatHistory(pastFor(repository, objects).series);

  it('leave no parameter, script or message in the file', () => {
    expect(JSON.stringify(objects)).toMatch(/not-for-the-history[^]*usleep[^]*exit/);
    expect(text).not.toMatch(/not-for-the-history|usleep|busybox|exit|message/);
    expect(runsIn(readHistory(text) as Series[]).size).toBe(6);
  });

  it('change nothing when they are added again, in any order and without their pods', () => {
    const again = pastFor(repository, objects.filter(({ kind }) => kind !== 'Pod').toReversed()).series;
    expect(formatHistory(merge(readHistory(text) as Series[], again))).toBe(text);
  });

  it('gain what their pods tell later', () => {
    const bare = pastFor(
      repository,
      objects.filter(({ kind }) => kind !== 'Pod'),
    ).series;
    expect(formatHistory(bare)).not.toContain('onNode');
    expect(readHistory(formatHistory(merge(bare, readHistory(text) as Series[])))).toEqual(readHistory(text));
  });
});

it('keeps the newest 100 samples of each piece of work, however they arrive', () => {
  const all = times(130, (index) => index);
  const whole = formatHistory(seriesOf(...all));
  const build = (readHistory(whole) as Series[]).find(({ template }) => template === 'build')!;
  expect(build.samples.map(({ attempts }) => attempts[0].seconds / 60)).toEqual(all.slice(30).map((n) => n + 1));
  fc.assert(
    fc.property(fc.shuffledSubarray(all), (some) => {
      const rest = all.filter((index) => !some.includes(index) || index % 7 === 0);
      expect(formatHistory(merge(seriesOf(...some), seriesOf(...rest)))).toBe(whole);
    }),
    { seed: 16, numRuns: 10 },
  );
});

it('adds one line for each sample of a new run, and changes no other', () => {
  const lines = (series: Series[]) => formatHistory(series).replaceAll(',\n', '\n').split('\n');
  const [before, after] = [lines(seriesOf(1, 2, 3)), lines(merge(seriesOf(1, 2, 3), seriesOf(4)))];
  expect(after.filter((line) => !line.includes('ci-4'))).toEqual(before);
  expect(after.length - before.length).toBe(3);
});

it('opens format version 1', () => {
  const attempt = {
    ...{ outcome: 'cut', seconds: 40, pending: 5, scheduling: 0, onNode: 40, steps: { make: 35 }, cutIn: 'make' },
    containers: { 'step-make': { peak: 1e6, throttled: 0.5, oomKilled: true, limit: 2e6, unlimited: true } },
  };
  const samples = [{ run: 'uid', name: 'ci-1-build', ended: '2026-01-01T00:00:40Z', attempts: [attempt] }];
  const work = [{ of: ['Pipeline ci'], definition: 'Task t', namespace: 'n', path: ['tasks', 'build'], samples }];
  expect(readHistory(JSON.stringify({ version: 1, work }, null, '\t'))).toEqual(work);
});

const good = formatHistory(seriesOf(1, 2));
it.each([
  ['cut short', good.slice(0, -20), 'not valid JSON'],
  ['in conflict', `<<<<<<< HEAD\n${good}=======\n${good}>>>>>>> other\n`, 'merge conflict'],
  ['newer', '{"version": 2, "pieces": {}}', 'format version 2'],
  ['something else', '[]', '`version` is missing'],
  ['without its work', '{"version": 1}', '`work` is missing'],
  ['with a wrong number', good.replace('"seconds":180', '"seconds":"3m"'), '`work[0].samples[1].attempts[0].seconds`'],
  ['with a wrong time', good.replace(/"ended":"[^"]*"/, '"ended":"soon"'), '`work[0].samples[0].ended`'],
])('says what is wrong with a file that is %s', (_, text, reason) => expect(readHistory(text)).toContain(reason));
