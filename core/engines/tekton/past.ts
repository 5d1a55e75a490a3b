/** Tekton's finished runs, for history. */
import { isObject, objectOf, objectsOf, parseJson, textOf, without, type Json, type JsonObject } from '../../base';
import { historyKey } from '../../model';
import { stemOf } from '../engine';
import { labelOf, TASK_RUN, type Status, type TektonRun } from './objects';

export const isInline = ({ spec }: TektonRun): boolean => Boolean(spec?.pipelineSpec ?? spec?.taskSpec);

export function historyKeys(run: TektonRun): string[] {
  const { kind, metadata } = run;
  const pipeline = labelOf(run, 'pipeline');
  if (kind === TASK_RUN.kind && labelOf(run, 'pipelineTask')) return historyKey('Pipeline', pipeline);
  // An inline spec has no label, or one that holds the run's own name, which older versions give whole.
  const isUnlabelled =
    isInline(run) && (labelOf(run, kind === TASK_RUN.kind ? 'task' : 'pipeline') ?? metadata.name) === metadata.name;
  const stem = isUnlabelled ? stemOf(run) : undefined;
  return [
    ...new Set([
      ...historyKey(kind, stemOf(run)),
      ...(kind === TASK_RUN.kind
        ? historyKey('Task', stem ?? labelOf(run, 'task'))
        : [
            ...historyKey(kind, metadata.labels?.['pipelinesascode.tekton.dev/original-prname']),
            ...historyKey('Pipeline', stem ?? pipeline),
          ]),
    ]),
  ];
}

/** A record of Tekton Results, which holds its object in base64. The object may lack its kind. */
export function fromRecord({ data }: JsonObject): JsonObject | undefined {
  const { type, value } = objectOf(data);
  const [, apiVersion, kind] = /^(tekton\.dev\/\w+)\.((?:Pipeline|Task)Run)$/.exec(textOf(type) ?? '') ?? [];
  const object = kind && parseJson(Buffer.from(textOf(value) ?? '', 'base64').toString());
  return isObject(object) ? { ...object, apiVersion: apiVersion!, kind: kind! } : undefined;
}

const hasKill = ({ steps, sidecars, retriesStatus }: JsonObject): boolean =>
  [steps, sidecars].flatMap(objectsOf).some(({ terminated }) => objectOf(terminated).reason === 'OOMKilled') ||
  objectsOf(retriesStatus).some(hasKill);

export function trim(run: TektonRun): TektonRun {
  const metadata = { ...run.metadata, annotations: undefined };
  if (hasKill(objectOf(run.status as Json))) return { ...run, metadata };
  const names = (tasks: unknown): object[] | undefined =>
    Array.isArray(tasks) ? tasks.map((task) => ({ name: objectOf(task as JsonObject).name })) : undefined;
  const outline = (spec?: Status['pipelineSpec']): object | undefined =>
    spec && { tasks: names(spec.tasks), finally: names(spec.finally) };
  const trimStatus = (status?: Status): Status => ({
    ...without(status as JsonObject, /^(taskSpec|provenance|results|taskResults|artifacts|spanContext)$/),
    pipelineSpec: outline(status?.pipelineSpec),
    retriesStatus: Array.isArray(status?.retriesStatus) ? status.retriesStatus.map(trimStatus) : undefined,
  });
  const { status, statusMessage, pipelineSpec, taskSpec } = run.spec ?? {};
  return {
    ...run,
    metadata,
    spec: { status, statusMessage, pipelineSpec: outline(pipelineSpec), taskSpec: taskSpec && {} },
    status: trimStatus(run.status),
  };
}
