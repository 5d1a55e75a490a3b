// Past runs for tests. Those made here are for figures that no recording has, such as an hour or ten thousand runs.
import { readdirSync, readFileSync } from 'node:fs';
import { suggest, textsAfter, wantedRunsOf, type Project, type Settings } from '../../core';
import { formatHistory, historyOf, pastOf, readHistory, trimmed, unarchived } from '../../core/history';
import type { Past, Series } from '../../core/history';
import { FILE, projectOf, type Files } from './project';

/** The repository of test/engines/history.test.ts, and the six runs of it that were recorded there. */
export function recordedRepository(engine: string): Record<string, string> {
  const folder = `test/fixtures/history/${engine}/repo`;
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(`${folder}/${name}`, 'utf8')]));
}

export const recordedRuns = (engine: string) =>
  readFileSync(`test/fixtures/history/${engine}/runs.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export function pastFor(files: Files, objects: unknown[], settings?: Settings): Past {
  const wanted = wantedRunsOf(
    projectOf(files, settings),
    Object.keys(files).map((name) => `/repo/${name}`),
  );
  return pastOf(
    objects.flatMap((object) => trimmed(unarchived(object as null)) ?? []),
    wanted,
  );
}

/** By way of the history file's text. */
export const withSeries = (files: Files, series: Series[], settings?: Settings, namespace?: string): Project =>
  projectOf(files, settings, historyOf(readHistory(formatHistory(series)) as Series[], namespace));

export const withHistory = (files: Files, objects: unknown[], settings?: Settings): Project =>
  withSeries(files, pastFor(files, objects, settings).series, settings);

export function applied(project: Project, paths = [FILE]): Project {
  for (const [path, text] of textsAfter(project, suggest(project, paths).change!)) project.setFile(path, text);
  return project;
}

const time = (minutes: number): string =>
  new Date(Date.UTC(2026, 0, 1) + minutes * 60_000).toISOString().replace('.000', '');

/** A run of `pipeline` whose tasks ran one after another, for these many minutes. A negative one timed out. */
export function tektonHistory(pipeline: string, index: number, minutes: Record<string, number>): object[] {
  const name = `${pipeline}-${index}`;
  const status = (from: number, to: number, reason: string) => ({
    startTime: time(from),
    completionTime: time(to),
    conditions: [{ type: 'Succeeded', status: reason === 'Succeeded' ? 'True' : 'False', reason }],
  });
  const object = (kind: string, objectName: string, labels: object) => ({
    apiVersion: 'tekton.dev/v1',
    kind,
    metadata: { name: objectName, labels: { 'tekton.dev/pipeline': pipeline, ...labels } },
    spec: {},
  });
  let now = 0;
  const taskRuns = Object.entries(minutes).map(([task, length]) => ({
    ...object('TaskRun', `${name}-${task}`, { 'tekton.dev/pipelineRun': name, 'tekton.dev/pipelineTask': task }),
    status: status(now, (now += Math.abs(length)), length < 0 ? 'TaskRunTimeout' : 'Succeeded'),
  }));
  return [
    {
      ...object('PipelineRun', name, {}),
      status: status(0, now, Object.values(minutes).some((length) => length < 0) ? 'Failed' : 'Succeeded'),
    },
    ...taskRuns,
  ];
}

/** The same for a WorkflowTemplate. A list is the attempts of a retried template, of which the last succeeded. */
export function argoHistory(template: string, index: number, minutes: Record<string, number | number[]>) {
  const name = `${template}-${index}`;
  const nodes: Record<string, object> = {};
  let now = 0;
  for (const [templateName, lengths] of Object.entries(minutes)) {
    const attempts = [lengths].flat();
    const children = attempts.map((length, attempt) => {
      const id = `${name}.${templateName}${attempts.length > 1 ? `(${attempt})` : ''}`;
      nodes[id] = {
        name: id,
        type: 'Pod',
        templateName,
        phase: attempt + 1 < attempts.length ? 'Failed' : 'Succeeded',
        startedAt: time(now),
        finishedAt: time((now += length)),
      };
      return id;
    });
    if (attempts.length > 1)
      nodes[templateName] = {
        name: `${name}.${templateName}`,
        type: 'Retry',
        templateName,
        children,
        phase: 'Succeeded',
        finishedAt: time(now),
      };
  }
  const whole = { phase: 'Succeeded', startedAt: time(0), finishedAt: time(now) };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, labels: { 'workflows.argoproj.io/workflow-template': template } },
    spec: {},
    status: { ...whole, nodes: { ...nodes, [name]: { name, type: 'Steps', ...whole } } },
  };
}

export const times = <T>(count: number, make: (index: number) => T | T[]): T[] =>
  Array.from({ length: count }, (_, index) => make(index)).flat() as T[];
