// An edit in a file of many documents reads only its own, and ends as a fresh read would.
import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { hintsOf, padded, runnablesOf, unpadded, type Project, type Span } from '../../core';
import { times } from '../support/history';
import { FILE, findingsIn, projectOf, run, task, tekton, toYaml } from '../support/project';

const CASES = 'test/fixtures/cases';
const cases = readdirSync(CASES)
  .filter((name) => name.endsWith('.yaml'))
  .map((name) => readFileSync(`${CASES}/${name}`, 'utf8'))
  .filter((text) => projectOf({ 'run.yaml': text }).documentOf(FILE)?.isDivisible);

const pipeline = tekton('Pipeline', { tasks: [task('a', 'make', { timeout: '2h' })] }, { name: 'shared' });
const userOf = (name: string) =>
  tekton('PipelineRun', { timeouts: { pipeline: '30m' }, pipelineRef: { name: 'shared' } }, { name });
const other = { 'other.yaml': userOf('elsewhere') };

/** What an editor would show, by line and column. */
function shown(project: Project): string[] {
  const place = ({ file, start }: Span) => JSON.stringify([file, project.documentOf(file)!.lines().positionAt(start)]);
  return [FILE, '/repo/other.yaml'].flatMap((path) => [
    `${project.failureOf(path)?.stack}`,
    ...project
      .findingsOf(path)
      .map(({ span, message, related }) => [place(span), message, ...related.map((one) => place(one.span))].join()),
    ...hintsOf(project, path).map(({ span, label }) => place(span) + label),
  ]);
}

it.each(['\n', '\r\n'])('keeps the resources before and after an edit, with the line end %j', (lineEnd) => {
  const text = toYaml(times(12, () => run({ pipeline: '1h' }, [task('a', 'make', { timeout: '5m' })])));
  const [before, after] = [text, text.replace(/((5m[^]*?){4})5m/, '$1500m\n')].map((one) =>
    one.replaceAll('\n', lineEnd),
  );
  const project = projectOf({ 'run.yaml': padded(before), ...other });
  const { resources } = project.documentOf(FILE)!;
  project.setFile(FILE, padded(after));
  expect(project.documentOf(FILE)!.resources.flatMap((one, index) => (one === resources[index] ? [] : index))).toEqual([
    4,
  ]);
  expect(shown(project).join()).toContain('8h20m');
  expect(shown(project)).toEqual(shown(projectOf({ 'run.yaml': after, ...other })));
  expect(unpadded(padded(after))).toBe(after);
});

it('tells another file when the lines that it points at have moved', () => {
  const text = toYaml([...times(9, () => run(undefined, [task('a')])), pipeline]);
  const project = projectOf({ 'run.yaml': padded(text), ...other });
  project.takeChanged();
  project.setFile(FILE, padded(`\n${text}`));
  expect(project.takeChanged()).toContain('/repo/other.yaml');
});

it.each(['"', "'"])('reports an open %s on its own line, and checks the documents after it', (quote) => {
  const text = toYaml([pipeline, userOf('here')]).replace('name: a', `name: ${quote}a`);
  const line = text.split('\n').findIndex((one) => one.includes(quote)) + 1;
  const project = projectOf({ 'run.yaml': text });
  expect(findingsIn(project)).toMatchObject([{ rule: 'unreadable-file', line }]);
  expect(project.documentOf(FILE)!.resources.map(({ name }) => name)).toEqual(['here']);
});

it("leaves out a document that is edited inside a chart's comment", () => {
  const text = `${toYaml(userOf('here'))}{{/*\n---\n${toYaml(pipeline)}---\n*/}}\n`;
  const project = projectOf({ 'run.yaml': text, ...other });
  const after = text.replace('2h', '3h');
  project.setFile(FILE, after);
  expect(shown(project)).toEqual(shown(projectOf({ 'run.yaml': after, ...other })));
});

it('reads a padded file once for all that can be run in it, and sends no padding', () => {
  const text = toYaml(times(12, () => run(undefined, [task('a', 'make\n')])));
  const [project, plain] = [padded(text), text].map((one) => projectOf({ 'run.yaml': one }));
  const runnables = (of: Project) => runnablesOf(of, FILE, () => undefined as never);
  const reads = vi.spyOn(project, 'documentOf');
  expect(runnables(project)).toEqual(runnables(plain));
  expect(reads).toHaveBeenCalledOnce();
});

it('shows the same as a fresh read after any edits', () => {
  const pieces = [
    '',
    '0',
    'x',
    ' ',
    '\n',
    '"',
    '[',
    ': ',
    '\n---\n',
    ' # headroom: ignore',
    ' # headroom: ignore nosuch',
  ];
  const edit = fc.record({
    at: fc.nat(100_000),
    cut: fc.constantFrom(0, 1, 30, 700),
    piece: fc.constantFrom(
      ...pieces,
      '\n# headroom: ignore-file\n',
      '\n{{ if .a }}\n',
      `\n---\n${toYaml(pipeline)}---\n`,
    ),
  });
  let partial = 0;
  const some = fc.array(fc.nat(cases.length - 1), { minLength: 8, maxLength: 8 });
  const property = fc.property(some, fc.array(edit, { minLength: 3, maxLength: 5 }), (chosen, edits) => {
    let text = [toYaml(userOf('here')), ...chosen.map((index) => cases[index]), toYaml(pipeline)].join('---\n');
    const project = projectOf({ 'run.yaml': padded(text), ...other });
    const change = (next: string) => {
      const { resources, isDivisible } = project.documentOf(FILE)!;
      project.setFile(FILE, isDivisible ? padded(next) : next);
      partial += Number(project.documentOf(FILE)!.resources.some((one) => resources.includes(one)));
      return [shown(project), shown(projectOf({ 'run.yaml': next, ...other }))];
    };
    for (const { at, cut, piece } of edits) {
      const start = (at * 7919) % text.length;
      text = text.slice(0, start) + piece + text.slice(start + cut);
      const [got, fresh] = change(text);
      expect(got).toEqual(fresh);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
  expect(partial).toBeGreaterThan(60);
});
