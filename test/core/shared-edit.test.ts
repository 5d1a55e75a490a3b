// An edit of a pipeline that many runs share is answered from a few of them, and ends as a fresh read would.
import { parse } from 'unbash';
import { expect, it } from 'vitest';
import { hoverAt, type Project } from '../../core';
import { createProject } from '../../core/project';
import { judge } from '../../core/rules';
import { times } from '../support/history';
import { findingsIn, offsetOf, projectOf, task, tekton, toYaml, type Files } from '../support/project';

const PATH = '/repo/p.yaml';
const pipeline = (timeout: string) => tekton('Pipeline', { tasks: [task('build', 'make', { timeout })] });
const filesWith = (timeout: string): Files =>
  Object.assign(
    { 'p.yaml': pipeline(timeout) },
    ...times(40, (index) => ({
      [`r${index}.yaml`]: tekton(
        'PipelineRun',
        { pipelineRef: { name: 'sample' }, timeouts: { pipeline: `${index === 27 ? 10 : 20 + index}m` } },
        { name: `r${index}` },
      ),
    })),
  );

function counted(files: Files): { project: Project; judged: string[] } {
  const judged: string[] = [];
  const host = { parseShell: parse, settingsFor: () => ({}), repositoryOf: () => ({ root: '/repo', remotes: [] }) };
  const project = createProject(host, (plan, root) => (judged.push(plan.root.name), judge(plan, root)));
  for (const [path, content] of Object.entries(files)) project.setFile(`/repo/${path}`, toYaml(content));
  project.findingsOf(PATH);
  judged.length = 0;
  return { project, judged };
}

const messagesIn = (project: Project): string[] =>
  project.documents().flatMap(({ path }) => findingsIn(project, path).map(({ message }) => `${path} ${message}`));

it('judges only the run that the finding names, until it catches up', () => {
  const { project, judged } = counted(filesWith('2h'));
  project.setFile(PATH, toYaml(pipeline('3h')));
  project.putOffUsers([PATH]);
  expect(findingsIn(project, PATH).map(({ message }) => message)).toEqual([expect.stringMatching(/3h.*`r27`/)]);
  expect(judged.sort()).toEqual(['r27', 'sample', 'sample']);
  expect(project.isSettled()).toBe(false);

  project.catchUp(() => true);
  expect(project.isSettled()).toBe(true);
  expect(findingsIn(project, PATH)[0].message).toContain('39 other runs');
  expect(messagesIn(project)).toEqual(messagesIn(projectOf(filesWith('3h'))));
});

it('ends as a fresh read after edits that overtake each other', () => {
  const { project } = counted(filesWith('1m'));
  for (const text of [toYaml(pipeline('2h')), 'kind: [', toYaml(pipeline('5m')), toYaml(pipeline('30m'))]) {
    project.setFile(PATH, text);
    project.putOffUsers([PATH]);
    project.findingsOf(PATH);
    let left = 5;
    project.catchUp(() => left-- > 0);
  }
  project.settle();
  expect(messagesIn(project).sort()).toEqual(messagesIn(projectOf(filesWith('30m'))).sort());
});

it('plans few runs for a hover, starts with the one that the finding names, and says what it left out', () => {
  const { project, judged } = counted(filesWith('15m'));
  const headings = hoverAt(project, PATH, offsetOf(project, '15m', PATH))!.sections.map(({ heading }) => heading);
  expect(headings.find((heading) => heading?.includes('PipelineRun'))).toContain('r27');
  expect(headings.at(-1)).toBe('36 other uses are not compared here.');
  expect(judged.length).toBeLessThan(6);
});

it('finds for a hover the one run that reaches the place, among many that use the file', () => {
  const project = projectOf({
    ...filesWith('1m'),
    'p.yaml': [pipeline('1m'), { ...pipeline('7m'), metadata: { name: 'rare' } }],
    'z.yaml': tekton('PipelineRun', { pipelineRef: { name: 'rare' } }, { name: 'last' }),
  });
  const [, ...uses] = hoverAt(project, PATH, offsetOf(project, '7m', PATH))!.sections;
  expect(uses.map(({ heading }) => heading)).toEqual(['`build` in PipelineRun `last`']);
});
