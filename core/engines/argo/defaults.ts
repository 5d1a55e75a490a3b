/** The controller's `workflowDefaults`: where a repository writes them, and what they add to one workflow. */
import { runOf } from '../../budget';
import { finding, isWritten, NO_VOLUMES, type Reader, type StatedDefault, type WorkflowDefaults } from '../../model';
import { asMapping, get, itemsAt, lacks, nodeOfJson, readEmbedded, textAt } from '../../yaml';
import type { Mapping, Node, Span } from '../../yaml';
import type { Configured } from '../engine';
import type { ArgoResource, Patch, PodLayer, Setting, Spec, Strategy } from './model';
import { readSpec } from './read';
import { UNKNOWN_POD } from './read-pod';
import { readTemplate } from './read-template';
import { checkTiming, limitOf, retryOf, type Use } from './timing';

const KEY = 'workflowDefaults';

/** In a ConfigMap they stand in a string. */
const unquoted = (node: Node | undefined): Node | undefined => (node?.kind === 'scalar' ? readEmbedded(node) : node);

/** The value in `.headroom.yaml`, which may be pasted from a ConfigMap. */
export function readConfigured(reader: Reader, key: string, value: Node): Configured | undefined {
  if (key !== KEY) return undefined;
  const defaults = asMapping(unquoted(value));
  if (!defaults) {
    const message = '`workflowDefaults` must be a mapping with a `spec`, as in the ConfigMap of the controller.';
    return void reader.report(finding('invalid-value', value.span, message));
  }
  // The controller decodes them as a Workflow, and as strictly.
  const head = nodeOfJson({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: {}, spec: {} }) as Mapping;
  return {
    settings: { workflowDefaults: readWorkflowDefaults(reader, defaults) },
    object: { ...defaults, entries: new Map([...head.entries, ...defaults.entries]) },
  };
}

function readWorkflowDefaults(reader: Reader, defaults: Mapping): WorkflowDefaults {
  const written = asMapping(get(defaults, 'spec'));
  // Those that a template writes in part would make every workflow unknown.
  const spec = written && !written.open ? readSpec({ ...reader, offer: () => undefined }, written) : undefined;
  if (spec) checkAmongThemselves(reader, spec);
  return {
    content: contentOf(defaults),
    supplies: suppliedBy(defaults),
    spec,
  };
}

/** What they do to a pod that has no settings of its own. */
function checkAmongThemselves(reader: Reader, spec: Spec): void {
  const template = readTemplate(reader, nodeOfJson({ name: 'any template', container: {} }) as Mapping);
  const use: Use = {
    planner: { ...reader, settings: {}, resolve: () => ({ why: 'no workflow is in sight' }) },
    template,
    timing: spec.defaults,
    fallback: spec.strategy,
    patches: [],
    value: (setting) => setting?.value,
  };
  const work = { ...runOf(template.name, spec.span, []), limit: limitOf(use), retry: retryOf(use) };
  for (const found of checkTiming(use, work)) reader.report({ ...found, work: undefined });
}

function contentOf(node: Node): string {
  if (node.kind === 'sequence') return `[${node.items.map(contentOf).join()}]`;
  if (node.kind !== 'mapping') return JSON.stringify(textAt(node) ?? null);
  const entries = [...node.entries.values()].map(({ name, value }) => `${name}:${contentOf(value)}`);
  return `{${entries.sort().join()}}`;
}

function suppliedBy(defaults: Mapping): string[] {
  const spec = get(defaults, 'spec');
  const named = (what: string, items: Node[], ...path: string[]): string[] =>
    items.map((item) => `${what} ${textAt(item, ...path, 'name')}`);
  const keys = (what: string, node: Node | undefined): string[] =>
    [...(asMapping(node)?.entries.keys() ?? [])].map((name) => `${what} ${name}`);
  return [
    ...['entrypoint', 'onExit', 'priority'].filter((key) => !lacks(spec, key)),
    ...(itemsAt(spec, 'arguments', 'parameters').length ? ['parameters'] : []),
    ...named('template', itemsAt(spec, 'templates')),
    ...named('parameter', itemsAt(spec, 'arguments', 'parameters')),
    ...named('artifact', itemsAt(spec, 'arguments', 'artifacts')),
    ...named('volume', [...itemsAt(spec, 'volumes'), ...itemsAt(spec, 'templateDefaults', 'volumes')]),
    ...named('volume', itemsAt(spec, 'volumeClaimTemplates'), 'metadata'),
    ...keys('label', get(spec, 'workflowMetadata', 'labels')),
    ...keys('label', get(spec, 'workflowMetadata', 'labelsFrom')),
    ...keys('annotation', get(spec, 'workflowMetadata', 'annotations')),
    ...keys('metadata label', get(defaults, 'metadata', 'labels')),
    ...keys('metadata annotation', get(defaults, 'metadata', 'annotations')),
  ];
}

/** The controller's ConfigMap has a key for each setting, or all of them under `config`. */
export function readControllerDefaults(reader: Reader, root: Mapping): StatedDefault[] {
  const found =
    textAt(root, 'kind') === 'ConfigMap'
      ? (get(root, 'data', KEY) ?? get(holding(get(root, 'data', 'config')), KEY))
      : inHelmValues(root);
  const defaults = asMapping(unquoted(found));
  if (!defaults) return [];
  return [{ span: root.span, tags: [KEY], settings: { workflowDefaults: readWorkflowDefaults(reader, defaults) } }];
}

const holding = (node: Node | undefined): Node | undefined =>
  node?.kind !== 'scalar' ? node : node.text.includes(KEY) ? readEmbedded(node) : undefined;

/** The values of Argo's chart: a file of them, or those of a parent chart, a HelmRelease or an Application. */
function inHelmValues(root: Mapping): Node | undefined {
  const releases = [get(root, 'spec', 'source'), ...itemsAt(root, 'spec', 'sources')].map((one) => get(one, 'helm'));
  return [get(root, 'kind') ? undefined : root, get(root, 'spec', 'values')]
    .concat(releases.flatMap((helm) => [get(helm, 'valuesObject'), holding(get(helm, 'values'))]))
    .flatMap((values) => [values, get(values, 'argo-workflows')])
    .map((values) => get(values, 'controller', KEY))
    .find(Boolean);
}

/**
 * The defaults as a spec for `subject` to be merged over. They are written in no place of its file, so each stands at
 * `at`, and a fix for one sets the same field in the workflow.
 */
export function adopt({ spec: read }: WorkflowDefaults, subject: ArgoResource, at: Span): Spec | undefined {
  const spec = read as Spec | undefined;
  if (!spec) return undefined;
  const owner = subject.spec.span;
  const setting = <T>(one: Setting<T> | undefined, ...under: string[]): Setting<T> | undefined =>
    one && { ...one, span: at, whole: undefined, key: undefined, owner, under };
  function strategy(one: Strategy | undefined, ...outer: string[]): Strategy | undefined {
    const [under, backoff] = [[...outer, 'retryStrategy'], one?.backoff];
    return (
      one && {
        key: at,
        span: at,
        isDefault: true,
        limit: setting(one.limit, ...under),
        policy: setting(one.policy, ...under),
        expression: setting(one.expression, ...under),
        backoff: backoff && {
          key: at,
          span: at,
          duration: setting(backoff.duration, ...under, 'backoff'),
          factor: setting(backoff.factor, ...under, 'backoff'),
          cap: setting(backoff.cap, ...under, 'backoff'),
          maxDuration: setting(backoff.maxDuration, ...under, 'backoff'),
        },
      }
    );
  }
  const { defaults, entrypoint, exit } = spec;
  const handler = exit?.reference ? undefined : exit?.template;
  return {
    span: owner,
    entrypoint: entrypoint && !subject.kind.endsWith('Template') ? { ...entrypoint, span: at } : undefined,
    exit: exit && handler && { ...exit, template: { name: handler.name, span: at }, places: undefined },
    params: spec.params,
    places: new Map(),
    volumes: NO_VOLUMES,
    deadline: setting(spec.deadline),
    parallelism: setting(spec.parallelism),
    strategy: strategy(spec.strategy),
    patch: withoutSizes(spec.patch),
    defaults: {
      deadline: setting(defaults.deadline, 'templateDefaults'),
      timeout: setting(defaults.timeout, 'templateDefaults'),
      pendingTimeout: setting(defaults.pendingTimeout, 'templateDefaults'),
      strategy: strategy(defaults.strategy, 'templateDefaults'),
      patch: withoutSizes(defaults.patch),
    },
    defaultPods: spec.defaultPods.some(maySize) ? [UNKNOWN_POD] : [],
    templates: [],
    references: [],
  };
}

const maySize = ({ open, members, resources, volumes }: PodLayer): boolean =>
  open || members.length > 0 || isWritten(resources) || volumes.size > 0;

/** What the defaults say of memory is not followed, so it is unknown. */
const withoutSizes = (patch: Patch | undefined): Patch | undefined =>
  patch && maySize(patch.pod) ? { ...patch, pod: UNKNOWN_POD } : patch;
