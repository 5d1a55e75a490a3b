/** The objects that an Argo Events Sensor or a `resource` template creates. What is filled in on the way is unknown. */
import { asMapping, asScalar, get, itemsAt, mappingsAt, readEmbedded, scalarsAt, textAt } from '../../yaml';
import { mapScalars, substitute, withUnknown, type Mapping, type Node } from '../../yaml';
import type { Held } from '../engine';

export function heldByArgo(root: Mapping): Held[] {
  if (textAt(root, 'apiVersion') !== 'argoproj.io/v1alpha1') return [];
  const objects =
    textAt(root, 'kind') === 'Sensor'
      ? mappingsAt(root, 'spec', 'triggers').flatMap(triggered)
      : mappingsAt(get(root, 'spec', 'workflowSpec') ?? get(root, 'spec'), 'templates').flatMap(manifested);
  return objects.map((object) => ({ root: object, holder: { isDetached: true } }));
}

function embedded(node: Node | undefined): Node | undefined {
  const scalar = asScalar(node);
  return scalar && /tekton\.dev\/|argoproj\.io\//.test(scalar.text) ? readEmbedded(scalar) : undefined;
}

/** A chart may wrap it in a Go string. */
const TAG = /\{\{.*?\}\}(?:[`"] *-?\}\})?/g;

function manifested(template: Mapping): Node[] {
  const calls = [
    ...itemsAt(template, 'steps').flatMap((group) => itemsAt(group)),
    ...itemsAt(template, 'dag', 'tasks'),
  ];
  const inline = calls.flatMap((call) => asMapping(get(call, 'inline')) ?? []).flatMap(manifested);
  // With any other action, the manifest is only a name or a part of an object.
  const isWhole = /^(create|apply|replace)$/.test(textAt(template, 'resource', 'action') ?? '');
  const object = isWhole ? embedded(get(template, 'resource', 'manifest')) : undefined;
  // The workflow around it fills in every tag, so none of them means a name of the inner one.
  return object ? [mapScalars(object, (scalar) => substitute(scalar, TAG, () => '{{ … }}'))] : inline;
}

/** Each of the owner's `parameters` writes a part of the event at its `dest`, a path with dots. */
function withParameters(node: Node | undefined, owner: Node | undefined): Node | undefined {
  return itemsAt(owner, 'parameters').reduce((so, parameter) => {
    const dest = asScalar(get(parameter, 'dest'));
    if (!so || !dest) return so;
    const steps = dest.text.split(/(?<!\\)\./).map((step) => step.replace(/^:|\\/g, ''));
    const templated = steps.findIndex((step) => step.includes('{{'));
    return withUnknown(so, templated < 0 ? steps : steps.slice(0, templated), dest.span);
  }, node);
}

function triggered(trigger: Mapping): Node[] {
  const template = withParameters(get(trigger, 'template'), trigger);
  const action = get(template, 'argoWorkflow') ?? get(template, 'k8s');
  const operation = get(action, 'operation');
  // The others only name an object that exists, or change a part of it.
  if (operation && !/^(create|submit|)$/.test(textAt(operation) ?? 'unknown')) return [];
  const object = withParameters(get(action, 'source', 'resource') ?? embedded(get(action, 'source', 'inline')), action);
  if (!object) return [];

  // `args` are flags of `argo submit`. Parameters that a template adds nearly always set arguments too.
  const [flags, parameters] = [get(action, 'args'), get(action, 'parameters')];
  const writer = flags ?? (parameters && (parameters.kind !== 'sequence' || parameters.open) ? parameters : undefined);
  if (!writer) return [object];
  const setsEntrypoint = scalarsAt(flags).some(({ text }) => text.startsWith('--entrypoint'));
  const keys = ['arguments', ...(setsEntrypoint ? ['entrypoint'] : [])];
  return [keys.reduce((so, key) => withUnknown(so, ['spec', key], writer.span), object)];
}
