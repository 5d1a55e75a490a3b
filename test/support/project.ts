// An in-memory project, and short ways to write pipelines for it.
import { parse } from 'unbash';
import { stringify } from 'yaml';
import { createProject, readSetting, runnablesOf, type Project, type Settings } from '../../core';
import { NO_HISTORY } from '../../core/history';

export const FILE = '/repo/run.yaml';

type Content = string | object | object[];
export type Files = Record<string, Content>;

export const toYaml = (content: Content): string =>
  typeof content === 'string'
    ? content
    : [content]
        .flat()
        .map((document) => stringify(document, { aliasDuplicateObjects: false, lineWidth: 0, compat: 'yaml-1.1' }))
        .join('---\n');

export function settingsOf(
  texts: Partial<Record<'tektonVersion' | 'argoVersion' | 'defaultTimeout', string>>,
): Settings {
  return Object.assign({}, ...Object.entries(texts).map(([key, text]) => readSetting(key as 'tektonVersion', text)));
}

/** Paths are relative to /repo, a repository whose remote is example.com/team/repo. */
export function projectOf(files: Files, settings: Settings = {}, history = NO_HISTORY): Project {
  const project = createProject({
    parseShell: parse,
    settingsFor: () => settings,
    historyFor: () => history,
    repositoryOf: () => ({ root: '/repo', remotes: ['git@example.com:team/repo.git'] }),
  });
  for (const [path, content] of Object.entries(files)) project.setFile(`/repo/${path}`, toYaml(content));
  return project;
}

export function findingsIn(project: Project, path = FILE) {
  if (project.failureOf(path)) throw project.failureOf(path);
  const document = project.documentOf(path);
  return project.findingsOf(path).map((found) => ({
    ...found,
    line: document!.lines().positionAt(found.span.start).line + 1,
    text: document!.text.slice(found.span.start, found.span.end),
  }));
}

export const lint = (content: Content, settings?: Settings) => findingsIn(projectOf({ 'run.yaml': content }, settings));

/** "error cannot-finish", for each finding above info. */
export const loud = (findings: { severity: string; rule: string }[]): string[] =>
  verdicts(findings.filter(({ severity }) => severity !== 'info'));
export const verdicts = (findings: { severity: string; rule: string }[]): string[] =>
  findings.map(({ severity, rule }) => `${severity} ${rule}`);

export const tekton = (kind: string, spec: object, metadata: object = {}) => ({
  apiVersion: kind === 'StepAction' ? 'tekton.dev/v1beta1' : 'tekton.dev/v1',
  kind,
  metadata: { name: 'sample', ...metadata },
  spec,
});
export const task = (name: string, script = 'make', more: object = {}) => ({
  name,
  ...more,
  taskSpec: { steps: [{ name: 'work', image: 'busybox', script }] },
});
export const run = (timeouts: object | undefined, tasks: object[], cleanup?: object[], more: object = {}) =>
  tekton('PipelineRun', { timeouts, ...more, pipelineSpec: { tasks, finally: cleanup } });

export const argo = (kind: string, spec: object, name = 'sample') => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name },
  spec,
});
export const workflow = (spec: object, ...templates: object[]) =>
  argo('Workflow', { entrypoint: 'main', ...spec, templates });
export const pod = (name: string, script = 'make', more: object = {}) => ({
  name,
  ...more,
  container: { image: 'busybox', command: ['sh', '-c', script] },
});
export const call = (name: string, template = name, more: object = {}) => ({ name, template, ...more });

/** The offset just inside the first `text` in a file. */
export function offsetOf(project: Project, text: string, path = FILE): number {
  const offset = project.documentOf(path)!.text.indexOf(text);
  if (offset < 0) throw new Error(`${path} does not contain ${text}`);
  return offset + 1;
}

/** What the language server gives for the first resource, in a file that holds them all. */
export const runnableOf = (...resources: object[]) =>
  runnablesOf(projectOf({ 'run.yaml': resources }), FILE, () => undefined as never)[0];
