import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { applySafeFixes, remediesOf, suppressionOf, textsAfter, type Project } from '../../core';
import { render } from '../../core/features/fixes';
import { ruleExamples } from '../support/docs';
import { argo, FILE, findingsIn, pod, projectOf, run, task, tekton, toYaml, workflow } from '../support/project';

/** The lines that differ, as "-old" and "+new". */
function difference(before: string, after: string): string[] {
  const [a, b] = [before.split('\n'), after.split('\n')];
  const only = (mark: string, from: string[], other: string[]) =>
    from
      .filter(
        (line, index) =>
          from.slice(0, index + 1).filter((same) => same === line).length >
          other.filter((same) => same === line).length,
      )
      .map((line) => mark + line.trim());
  return [...only('-', a, b), ...only('+', b, a)];
}

const TIMING =
  /^(timeouts?|retries|onError|retryStrategy|activeDeadlineSeconds|podDisruptionBudget|concurrencyPolicy|taskRunSpecs|limits|requests)$/;

/** All that a file says besides its timing, its memory and the effect of a taint. */
const withoutTiming = (text: string): string =>
  JSON.stringify(parseAllDocuments(text), (key, value) => (TIMING.test(key) ? undefined : value)).replace(
    /:(Prefer)?No(Schedule|Execute)|-Xmx\w+|"name":"timeout","value":"\w+"/g,
    '',
  );

function remedies(project: Project, path = FILE): Record<string, string[]> {
  const changes = remediesOf(project, findingsIn(project, path)[0]);
  return Object.fromEntries(
    changes.map((change) => [
      change.title,
      [...textsAfter(project, change)].flatMap(([file, text]) => difference(project.documentOf(file)!.text, text)),
    ]),
  );
}

const example = readFileSync('examples/tekton/retries-overrun.yaml', 'utf8');
const remediesFor = (content: string | object) => remedies(projectOf({ 'run.yaml': content }));

describe('every fix', () => {
  const files = ['examples/tekton', 'examples/argo', 'test/fixtures/cases'].flatMap((folder) =>
    readdirSync(folder).map((name) => `${folder}/${name}`),
  );
  const recorded = readdirSync('test/fixtures/tekton-runs')
    .filter((name) => !name.includes('.md'))
    .map((name) => `test/fixtures/tekton-runs/${name}/input.yaml`);
  const samples = [
    ...[...files, ...recorded].map((name) => ({ name, text: readFileSync(name, 'utf8') })),
    ...ruleExamples().map(({ rule, text }) => ({ name: rule, text })),
  ];

  // The fixes are taken as the rules give them, before the editor's own trial has dropped any.
  it.each(samples)('for $name clears its finding, adds no error and changes only what it is about', ({ text }) => {
    const project = projectOf({ 'run.yaml': text });
    const errorsIn = (findings) => findings.filter(({ severity }) => severity === 'error').length;
    const before = findingsIn(project);
    for (const found of before) {
      const count = (findings) =>
        findings.filter(({ rule, work }) => rule === found.rule && work?.name === found.work?.name).length;
      const changes = [
        ...(found.fixes?.() ?? []).map((fix) => render(project, fix)!),
        suppressionOf(project, found) ?? [],
      ].flat();
      for (const change of changes) {
        const fixed = textsAfter(project, change).get(FILE)!;
        const after = findingsIn(projectOf({ 'run.yaml': fixed }));
        expect(count(after), change.title).toBeLessThan(count(before));
        expect(errorsIn(after), change.title).toBeLessThanOrEqual(errorsIn(before));
        if (!/^(unknown-|invalid-value)/.test(found.rule))
          expect(withoutTiming(fixed), change.title).toEqual(withoutTiming(text));
        expect(fixed.match(/#.*/g) ?? []).toEqual(expect.arrayContaining(text.match(/#.*/g) ?? []));
      }
    }
  });
});

it('offers three ways to mend retries, and keeps the run admissible', () => {
  expect(remediesFor(example)).toEqual({
    'Raise timeouts.tasks to 1h5m and timeouts.pipeline to 1h17m': [
      '-pipeline: 50m',
      '-tasks: 38m',
      '+pipeline: 1h17m',
      '+tasks: 1h5m',
    ],
    'Cut the retries to 1': ['-retries: 3', '+retries: 1'],
    'Set the timeout of deploy to 8m': ['-timeout: 15m', '+timeout: 8m'],
  });
});

it('keeps comments, quotes, flow style and line ends', () => {
  const styled = example
    .replace(/timeouts:\n.*\n.*/, `timeouts: {pipeline: '50m', tasks: "38m"} # ours`)
    .replaceAll('\n', '\r\n');
  const project = projectOf({ 'run.yaml': styled });
  const [raise] = remediesOf(project, findingsIn(project)[0]);
  expect(textsAfter(project, raise).get(FILE)).toBe(styled.replace('50m', '1h17m').replace('38m', '1h5m'));
});

it('edits the run from its pipeline', () => {
  const project = projectOf({
    'ci.yaml': tekton('Pipeline', { tasks: [task('a', 'make', { timeout: '2h' })] }),
    'run.yaml': tekton('PipelineRun', { pipelineRef: { name: 'sample' } }),
  });
  expect(remedies(project, '/repo/ci.yaml')["Raise the run's timeout to 2h (in run.yaml)"]).toEqual([
    '+timeouts:',
    '+pipeline: 2h',
  ]);
});

it('reserves time for finally without taking it from the tasks', () => {
  expect(remediesFor(run({ pipeline: '1h' }, [task('a')], [task('z', 'make', { timeout: '5m' })]))).toEqual({
    'Reserve 5m for finally: set timeouts.pipeline to 1h5m, timeouts.tasks to 1h and timeouts.finally to 5m': [
      '-pipeline: 1h',
      '+pipeline: 1h5m',
      '+tasks: 1h',
      '+finally: 5m',
    ],
  });
});

it('turns maxDuration into cap', () => {
  expect(
    Object.values(remediesFor(readFileSync('test/fixtures/cases/argo-max-duration-used-as-cap.yaml', 'utf8')))[0],
  ).toEqual(['-maxDuration: 90s', '+cap: 90s']);
});

describe('safe fixes', () => {
  const fixed = (content: string | object) => {
    const project = projectOf({ 'run.yaml': content });
    applySafeFixes(project, FILE);
    return difference(toYaml(content), project.documentOf(FILE)!.text);
  };

  it('respell and move values', () => {
    const misspelt = tekton('PipelineRun', {
      timeout: '2d',
      pipelineSpec: { tasks: [task('a', 'make', { timeout: '10 min', retries: '2' })] },
    });
    expect(fixed(misspelt)).toEqual([
      '-timeout: 2d',
      '-timeout: 10 min',
      '-retries: "2"',
      '+timeouts:',
      '+pipeline: 48h',
      '+timeout: 10m',
      '+retries: 2',
    ]);
    expect(fixed(workflow({ activeDeadlineSeconds: '5m' }, pod('main')))).toEqual([
      '-activeDeadlineSeconds: 5m',
      '+activeDeadlineSeconds: 300',
    ]);
  });

  it('mend several values on one line, and keep the comments around a field that moves', () => {
    const backoff = toYaml(workflow({}, pod('main', 'make', { retryStrategy: { limit: 1, backoff: 'X' } }))).replace(
      'X',
      '{duration: 10, maxDuration: 1d}',
    );
    expect(fixed(backoff)).toContain('+backoff: {duration: 10s, maxDuration: 24h}');
    const flow =
      'apiVersion: tekton.dev/v1\nkind: PipelineRun\nspec: {\n  pipelineRef: {name: x}, # which\n  # why\n  timeout: 3h,\n}\n';
    expect(fixed(flow).join()).toMatch(
      /^-pipelineRef.*-timeout: 3h,,\+pipelineRef: \{name: x\}, timeouts: \{pipeline: 3h\}, # which/,
    );
    expect(fixed(flow)).not.toContain('-# why');
  });

  it('never guess a unit, change a budget or edit an anchor', () => {
    expect(fixed(run({ pipeline: 60 }, [task('a')]))).toEqual([]);
    expect(fixed(example)).toEqual([]);
    expect(fixed(toYaml(argo('Workflow', { templateDefaults: 'X' })).replace('X', '&shared {timeout: 1d}'))).toEqual(
      [],
    );
  });
});
