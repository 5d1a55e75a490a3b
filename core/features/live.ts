/** Runs from a cluster, put through the same derivation as files. */
import { isKnown, placeAll, seriesOf, waitBefore, type Amount, type Derived } from '../budget';
import type { Resource } from '../model';
import type { Project } from '../project';
import type { Allowance, AllowedWork, Json, JsonObject, Seconds } from '../protocol';
import type { Span } from '../yaml';
import { toSeconds } from './timeline';
import { budgetsOf, type Owned } from './uses';

const objectAt = (json: Json | undefined, ...path: string[]): JsonObject | undefined => {
  const found = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), json);
  return isObject(found) ? found : undefined;
};

const isObject = (json: Json | undefined): json is JsonObject =>
  typeof json === 'object' && json !== null && !Array.isArray(json);

/** The budget of the first of `objects`, under the settings that apply at `path`. */
export function budgetOfObjects(
  project: Project,
  path: string,
  [run, ...definitions]: JsonObject[],
): Owned | undefined {
  const scratch = project.blank(path);
  const items = [
    ...(run ? asResolved(run) : []),
    ...definitions.map((definition) => ({ ...definition, status: null })),
  ];
  scratch.setFile('run.json', JSON.stringify({ kind: 'List', items }));
  return budgetsOf(scratch, 'run.json').find(
    ({ analysis }) => analysis.subject === scratch.documentOf('run.json')?.resources[0],
  );
}

/** A controller stores what a run refers to in its status, and goes by that from then on. */
function asResolved(run: JsonObject): JsonObject[] {
  const { pipelineSpec, taskSpec, storedWorkflowTemplateSpec: stored, storedTemplates } = objectAt(run, 'status') ?? {};
  const spec = isObject(stored)
    ? { ...stored, workflowTemplateRef: null }
    : { ...objectAt(run, 'spec'), ...(pipelineSpec && { pipelineSpec }), ...(taskSpec && { taskSpec }) };
  const borrowed = new Map<
    string,
    { apiVersion: string; kind: string; metadata: JsonObject; spec: { templates: Json[] } }
  >();
  for (const [key, template] of Object.entries(objectAt(storedTemplates) ?? {})) {
    const [scope, name = ''] = key.split('/');
    const kind = scope === 'cluster' ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
    const owner = borrowed.get(`${kind} ${name}`) ?? {
      apiVersion: 'argoproj.io/v1alpha1',
      kind,
      metadata: { name },
      spec: { templates: [] },
    };
    owner.spec.templates.push(template);
    borrowed.set(`${kind} ${name}`, owner);
  }
  return [{ ...run, spec, status: null }, ...borrowed.values()];
}

const secondsOf = (amount: Amount): Seconds => (isKnown(amount) ? toSeconds(amount) : amount);

/** By then any growing wait has reached its cap, or the longest duration. */
const MOST_WAITS = 64;

export function allowanceOf(root: Derived): Allowance {
  const limitOf = (name: string): Seconds | undefined => {
    const limit = root.parts.find(({ work }) => work.role === 'phase' && work.name === name)?.work.limit;
    return limit && secondsOf(limit.amount);
  };
  const allowed = ({ work: { retry, limit }, floor }: Derived): AllowedWork => {
    const series = seriesOf(retry, 0n);
    return {
      attempt: secondsOf(limit?.amount ?? 'unlimited'),
      floor: toSeconds(floor),
      retries: retry?.count ?? 0,
      waits: series?.backoff
        ? Array.from({ length: Math.min(series.retries, MOST_WAITS) }, (_, index) =>
            toSeconds(waitBefore(series.backoff, index + 1)),
          )
        : [],
      window: retry?.window && secondsOf(retry.window.amount),
    };
  };
  const named = placeAll(root).filter(({ node }) => node.work.role === 'task' || node.work.role === 'group');
  return {
    run:
      root.work.role === 'task'
        ? secondsOf(root.ceiling)
        : (limitOf('workflow') ?? secondsOf(root.work.limit?.amount ?? 'unlimited')),
    phases: { tasks: limitOf('tasks'), finally: limitOf('finally') },
    work: Object.fromEntries(named.reverse().map(({ node }) => [node.work.name, allowed(node)])),
  };
}

const DEFINED_BY = {
  Pipeline: 'tekton.dev/pipeline',
  Task: 'tekton.dev/task',
  WorkflowTemplate: 'workflows.argoproj.io/workflow-template',
  ClusterWorkflowTemplate: 'workflows.argoproj.io/cluster-workflow-template',
  CronWorkflow: 'workflows.argoproj.io/cron-workflow',
};

/** Asking for a file's budgets may read it again, which gives new objects. */
const isSame = (a: Resource, b: Resource): boolean =>
  a.kind === b.kind && a.title === b.title && a.span.file === b.span.file;

/** Where the workspace defines a part of a run. `file` is the one that it was started from, if that is known. */
export function locateInWorkspace(project: Project, run: JsonObject, names: string[], file?: string): Span | undefined {
  const { name, generateName } = objectAt(run, 'metadata') ?? {};
  const labels = objectAt(run, 'metadata', 'labels') ?? {};
  const referred = ['pipelineRef', 'taskRef', 'workflowTemplateRef'].map((key) => objectAt(run, 'spec', key)?.name);
  const score = ({ kind, title, span }: Resource): number => {
    const isRun = kind === run.kind && [name, generateName].some((known) => known === title || known === `${title}-`);
    const label = Object.entries(DEFINED_BY).find(([known]) => known === kind)?.[1];
    const isDefinition =
      label !== undefined &&
      (labels[label] === title || referred.includes(title) || (span.file === file && generateName === `${title}-`));
    return (isRun ? 2 : isDefinition ? 1 : 0) + (span.file === file ? 2.5 : 0);
  };

  const candidates = project.documents().flatMap(({ resources }) => resources.filter(score));
  for (const subject of candidates.sort((a, b) => score(b) - score(a))) {
    const roots = budgetsOf(project, subject.span.file)
      .filter(({ analysis }) => isSame(analysis.subject, subject))
      .map(({ root }) => root);
    let found: Derived | undefined;
    for (const wanted of names) {
      const inside = (found ? [found] : roots)
        .flatMap(placeAll)
        .filter(({ node }) => node !== found && node.work.role !== 'run' && node.work.role !== 'phase');
      const next = inside.find(({ node }) => node.work.name === wanted)?.node;
      if (!next) break;
      found = next;
    }
    if (found || !names.length || !roots.length)
      return (
        found?.work.span ??
        project.documentOf(subject.span.file)?.resources.find((other) => isSame(other, subject))?.nameSpan
      );
  }
  return undefined;
}
