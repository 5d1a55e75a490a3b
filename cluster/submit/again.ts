import type { JsonObject } from '../../core/protocol';
import { compact, copyOf, nameOf, objectOf, textOf, without } from './json';
import { freshMetadata } from './metadata';

/** Marks by which controllers record their dealings with one run. On a copy they would skip it, or report it as theirs. */
const TEKTON_MARKS =
  /^(tekton\.dev\/(pipelineRun|pipelineTask$|memberOf|taskRun|\w+SpanContext)|(pipeline|results|chains|pipelinesascode|triggers)\.tekton\.dev\/)/;
const ARGO_MARKS = /^workflows\.argoproj\.io\/(creator|actor|action$|phase$|completed$|workflow-archiving-status$)/;

const SERVER_FIELDS =
  /^(namespace|uid|resourceVersion|generation|creationTimestamp|deletion\w+|managedFields|selfLink)$/;

/** A run as it was written. One exported from a cluster leaves behind what became of it there, and its owner. */
export function asWritten(run: JsonObject): JsonObject {
  const metadata = without(run.metadata, SERVER_FIELDS);
  if (!textOf(metadata.name) && !textOf(metadata.generateName)) metadata.generateName = 'run-';
  if (!objectOf(run.metadata).uid) return { ...without(run, /^status$/), metadata };

  const again = runAgain(run);
  const { labels, annotations } = objectOf(again.metadata);
  const { name, generateName } = metadata;
  return { ...again, metadata: compact({ name, generateName, labels, annotations }) };
}

/** A new run with the spec of an earlier one, less the stop. For Argo, it is what `argo resubmit` sends. */
export function runAgain(earlier: JsonObject): JsonObject {
  const { apiVersion = null, kind = null, spec, metadata } = copyOf(earlier);
  const marks = kind === 'Workflow' ? ARGO_MARKS : TEKTON_MARKS;
  const [labels, annotations] = [
    without(objectOf(metadata).labels, marks),
    without(objectOf(metadata).annotations, marks),
  ];
  if (kind !== 'Workflow') {
    const fresh = freshMetadata(earlier, { labels, annotations });
    return { apiVersion, kind, metadata: fresh, spec: without(spec, /^status(Message)?$/) };
  }

  labels['workflows.argoproj.io/resubmitted-from-workflow'] = nameOf(earlier) ?? null;
  const { ownerReferences } = objectOf(metadata);
  const fresh = compact({ ...freshMetadata(earlier, { labels, annotations }), ownerReferences });
  // Old releases terminated a workflow by setting its deadline to zero.
  const stops = objectOf(spec).activeDeadlineSeconds === 0 ? /^(shutdown|activeDeadlineSeconds)$/ : /^shutdown$/;
  return { apiVersion, kind, metadata: fresh, spec: without(spec, stops) };
}
