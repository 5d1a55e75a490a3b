import {
  code,
  finding,
  readRequirements,
  readResource,
  readVolumes,
  removeField,
  reportMisplaced,
  type Reader,
  type Reference,
} from '../../model';
import { asMapping, asScalar, entryOf, get, mappingsAt, textAt, type Mapping, type Node } from '../../yaml';
import { tagsOfCalls } from './callers';
import { readCron } from './cron';
import { FIELDS, PLACES } from './fields';
import type { ArgoResource, Spec } from './model';
import { hasOpenParams, readExit, readParams, readPlaces, readReference } from './read-call';
import { readPodLayer, UNKNOWN_POD } from './read-pod';
import { readStrategy } from './read-strategy';
import { readPatch, readTemplate, readTiming } from './read-template';
import { readSetting } from './settings';

export const KINDS = ['Workflow', 'WorkflowTemplate', 'ClusterWorkflowTemplate', 'CronWorkflow'];

const whyNoVariable = (text: string): string | undefined =>
  /^\{\{(=|\s*(inputs|workflow)\.parameters\.)/.test(text)
    ? 'Argo reads it before it fills in variables, so the workflow cannot run. Set it in `podSpecPatch`.'
    : undefined;

export function readArgo(common: Reader, root: Mapping): ArgoResource | undefined {
  const kind = textAt(root, 'kind') ?? '';
  const outer = asMapping(get(root, 'spec'));
  if (textAt(root, 'apiVersion') !== 'argoproj.io/v1alpha1' || !KINDS.includes(kind) || !outer) return undefined;
  const reader = { ...common, whyNoVariable };
  const base = readResource(kind, root);
  const withSpec = (written: Mapping): ArgoResource => {
    const spec = readSpec(reader, written);
    return { ...base, spec, tags: tagsOfCalls(spec) };
  };
  if (kind !== 'CronWorkflow') return withSpec(outer);

  reportMisplaced(reader, outer, PLACES.cron);
  readSetting(reader, outer, 'startingDeadlineSeconds', FIELDS.startingDeadline);
  const spec = asMapping(get(outer, 'workflowSpec'));
  return (
    spec && {
      ...withSpec(spec),
      cron: readCron(reader, outer),
    }
  );
}

export function readSpec(reader: Reader, spec: Mapping): Spec {
  reportMisplaced(reader, spec, PLACES.spec);
  reader.offer(spec, 'argo-spec');
  checkDisruptionBudget(reader, spec);
  const entrypoint = asScalar(get(spec, 'entrypoint'));
  const defaults = asMapping(get(spec, 'templateDefaults'));
  reportMisplaced(reader, defaults, PLACES.template);
  return {
    span: spec.span,
    entrypoint: entrypoint && { name: entrypoint.text, span: entrypoint.span },
    exit: readExit(reader, spec),
    params: readParams(get(spec, 'arguments')),
    paramsAreOpen: hasOpenParams(reader, spec),
    places: readPlaces(get(spec, 'arguments')),
    deadline: readSetting(reader, spec, 'activeDeadlineSeconds', FIELDS.workflowDeadline),
    strategy: readStrategy(reader, spec),
    patch: readPatch(reader, spec),
    podResources: get(spec, 'podResources') && readRequirements(reader, spec, 'podResources'),
    defaults: defaults ? readTiming(reader, defaults, PLACES.template.allowed) : {},
    defaultPods: defaults
      ? [readPodLayer(reader, defaults)]
      : spec.open || get(spec, 'templateDefaults')
        ? [UNKNOWN_POD]
        : [],
    volumes: readVolumes(reader, spec),
    defaultsKey: entryOf(spec, 'templateDefaults')?.key,
    parallelism: readSetting(reader, spec, 'parallelism', FIELDS.parallelism),
    templates: mappingsAt(spec, 'templates').map((template) => readTemplate(reader, template)),
    references: referencesIn(reader, spec),
    base: readReference(reader, spec, 'workflowTemplateRef'),
  };
}

/** Kubernetes needs an owner's scale to work out `maxUnavailable` or a percentage, and a Workflow has none. */
function checkDisruptionBudget(reader: Reader, spec: Mapping): void {
  const budget = get(spec, 'podDisruptionBudget');
  const [most, least] = [asScalar(get(budget, 'maxUnavailable')), asScalar(get(budget, 'minAvailable'))];
  const looksPermissive = most ? /^0*[1-9]\d*%?$/.test(most.text) : least !== undefined && /^\d\d?%$/.test(least.text);
  const written = most ?? least;
  // With a selector of its own, the budget may be about other pods.
  if (!written || !looksPermissive || get(budget, 'selector')) return;
  const message = `${code(`${most ? 'maxUnavailable' : 'minAvailable'}: ${written.text}`)} allows no eviction at all: Kubernetes needs the owner's scale to work it out, and a Workflow has none. A drain waits until the workflow ends. Only a whole number in \`minAvailable\` works here.`;
  const remove = removeField(spec.span, 'podDisruptionBudget');
  reader.report(finding('blocks-drain', written.span, message, { fixes: () => [remove] }));
}

function referencesIn(reader: Reader, node: Node): Reference[] {
  if (node.kind === 'sequence') return node.items.flatMap((item) => referencesIn(reader, item));
  if (node.kind !== 'mapping') return [];
  const inner = [...node.entries.values()].flatMap(({ value }) => referencesIn(reader, value));
  return [readReference(reader, node, 'templateRef') ?? [], inner].flat();
}
