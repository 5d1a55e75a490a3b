// Makes a Tekton run from a buffer. It refers to its definitions, and `embed` then puts in those that have changed.
import {
  copyOf,
  isObject,
  named,
  nameOf,
  objectOf,
  objectsOf,
  secondsOf,
  textOf,
  without,
  withoutEmpty,
  type JsonObject,
} from '../../base';
import { asWritten, freshMetadata, unmarkedMetadata } from '../metadata';
import { definitionAt, resolveTo } from '../resolved';
import type { Submitter } from '../submitter';
import { embed } from './embed';
import { tasksOf, typeOf } from './isolate';

function draft(source: JsonObject): JsonObject {
  const { apiVersion = null, kind } = source;
  if (kind === 'PipelineRun' || kind === 'TaskRun') {
    const run = asWritten(copyOf(source), again);
    return { ...run, spec: objectOf(run.spec) };
  }
  const reference = resolveTo(withoutEmpty({ name: nameOf(source) }), source);
  const [runKind, spec] =
    kind === 'Pipeline' ? ['PipelineRun', { pipelineRef: reference }] : ['TaskRun', { taskRef: reference }];
  if (kind === 'ClusterTask') reference.kind = kind;
  return { apiVersion, kind: runKind, metadata: freshMetadata(source), spec };
}

const MARKS =
  /^(tekton\.dev\/(pipelineRun|pipelineTask$|memberOf|taskRun|\w+SpanContext)|(pipeline|results|chains|pipelinesascode|triggers)\.tekton\.dev\/)/;

function again(earlier: JsonObject): JsonObject {
  const { apiVersion = null, kind = null, spec } = copyOf(earlier);
  return { apiVersion, kind, metadata: unmarkedMetadata(earlier, MARKS), spec: without(spec, /^status(Message)?$/) };
}

function definitionOf(run: JsonObject): ReturnType<Submitter['definitionOf']> {
  const { pipelineSpec, taskSpec, pipelineRef, taskRef } = objectOf(run.spec);
  const [ref, kind] = [objectOf(pipelineRef ?? taskRef), pipelineRef ? 'Pipeline' : 'Task'];
  const spec = pipelineSpec ?? taskSpec ?? definitionAt(ref)?.spec;
  if (spec) return { spec: objectOf(spec) };
  return ref.resolver || (ref.kind ?? kind) !== kind ? {} : { kind, name: textOf(ref.name) };
}

/** The cluster resolver reads the namespace that it is given, or else one from its own settings. */
function namespaceOf({ resolver, params }: JsonObject, own: string): string | undefined {
  if (!resolver) return own;
  const namespace = textOf(named(params, 'namespace')?.value);
  return namespace?.replace(/^\$\(context\.(pipeline|task)Run\.namespace\)$/, own);
}

function defaults(mapping: JsonObject, key: string): JsonObject {
  const fields = { ...mapping };
  if (key === 'taskRef' && fields.kind === 'Task') delete fields.kind;
  if (typeof fields.timeout === 'string') fields.timeout = secondsOf(fields.timeout) ?? fields.timeout;
  if (key !== 'params' && key !== 'results') return fields;
  if (isObject(fields.properties)) fields.properties = Object.keys(fields.properties).sort();
  return { ...fields, type: typeOf(fields) };
}

/** `disable-inline-spec` names the kinds that may not hold a spec. A pipeline task's spec ends up in a TaskRun. */
function forbids(data: Record<string, string>, run: JsonObject): string | undefined {
  const { pipelineSpec, taskSpec } = objectOf(run.spec);
  const tasks = tasksOf(objectOf(pipelineSpec));
  const holds: Record<string, unknown> = {
    pipelinerun: pipelineSpec,
    pipeline: tasks.some((task) => task.taskSpec ?? task.pipelineSpec),
    taskrun: taskSpec ?? tasks.some((task) => task.taskSpec),
  };
  const setting = data['disable-inline-spec'] ?? '';
  return setting.split(',').some((kind) => holds[kind.trim()]) ? `disable-inline-spec: ${setting}` : undefined;
}

export const submit: Submitter = {
  draft,
  embed,
  namespaceOf,
  defaults,
  passesMetadata: true,
  restriction: { configMap: 'feature-flags', namespaces: ['tekton-pipelines', 'openshift-pipelines'], forbids },
  again,
  definitionOf,
  parametersIn: (spec) => objectsOf(spec.params),
  setParameters: (spec, params) => Object.assign(spec, params.length ? { params } : {}),
  hasTypes: true,
};
