/** Where the pods of a Workflow may go, and the pod that serves them. */
import { groupBy, mapStrings, named, objectOf, objectsOf, textOf, withoutEmpty } from '../../base';
import type { Json, JsonObject, Pod } from '../../base';
import { parsePlain } from '../../yaml';
import type { Placement } from '../engine';
import { nodesOf } from './nodes';
import { callsIn, templateNameOf, type Workflow } from './objects';

const POD_BODIES = ['container', 'script', 'containerSet', 'resource', 'data'];

/** One place where a template is called. `template` is missing until the controller has stored it. */
interface Use {
  template?: JsonObject;
  /** The steps or DAG around it. */
  boundary?: JsonObject;
  repeats: boolean;
}

export function placementsOf(workflow: Workflow): Placement[] {
  const status = objectOf(workflow.status as Json);
  const spec = withParameters(objectOf(status.storedWorkflowTemplateSpec ?? (workflow.spec as Json)));
  const nodes = nodesOf(workflow);
  const ran = groupBy(typeof nodes === 'string' ? [] : nodes, (node) => templateNameOf(node) ?? '');
  const uses = usesIn(spec, objectOf(status.storedTemplates));
  const byName = groupBy(uses, ({ template }) => textOf(template?.name) ?? '');

  return uses.flatMap(({ template, boundary, repeats }): Placement[] => {
    if (template && !POD_BODIES.some((body) => template[body])) return [];
    const name = textOf(template?.name);
    const own = { ...objectOf(spec.templateDefaults), ...template };
    const inherited = ['nodeSelector', 'affinity', 'tolerations'].map((key) => [
      key,
      own[key] ?? boundary?.[key] ?? spec[key],
    ]);
    const containers = [own.container, own.script, own.containerSet, own.sidecars, own.initContainers].flat();
    const mounts = objectsOf(containers as Json).flatMap(({ volumeMounts }) => objectsOf(volumeMounts));
    const offered = [own.volumes, spec.volumes, status.persistentVolumeClaims].flatMap(objectsOf);
    const volumes = template ? mounts.flatMap((mount) => named(offered, mount.name) ?? []) : offered;
    const pod = {
      ...withoutEmpty(Object.fromEntries(inherited) as JsonObject),
      ...patchOf(spec),
      ...patchOf(own),
      ...{ volumes, containers: [{ volumeMounts: mounts }] },
    };
    return [
      {
        spec: pod as object,
        template: name && !repeats && byName.get(name)?.length === 1 ? name : undefined,
        partial: !template || JSON.stringify(volumes).includes('{{'),
        ranOn: ran.get(name ?? '')?.flatMap((node) => node.hostNodeName ?? []),
      },
    ];
  });
}

/** The calls that the workflow can reach, so that a template which it never calls does not count. */
function usesIn(spec: JsonObject, stored: JsonObject): Use[] {
  const uses: Use[] = [];
  const entered = new Map<JsonObject, number>();
  const handlersOf = ({ onExit, hooks }: JsonObject): JsonObject[] => [
    ...(onExit ? [{ template: onExit }] : []),
    ...objectsOf(Object.values(objectOf(hooks))),
  ];

  const visit = (call: JsonObject, home: string | undefined, around: Omit<Use, 'template'>): void => {
    const { name, template: borrowed, clusterScope } = objectOf(call.templateRef);
    const scope = borrowed ? `${clusterScope ? 'cluster' : 'namespaced'}/${textOf(name)}` : home;
    const wanted = textOf(borrowed ?? call.template);
    const [template] = objectsOf([
      call.inline ?? (scope ? stored[`${scope}/${wanted}`] : named(spec.templates, wanted)) ?? null,
    ]);
    const times = template ? (entered.get(template) ?? 0) : 0;
    const repeats = around.repeats || times > 0 || Boolean(call.withItems ?? call.withParam ?? call.withSequence);
    uses.push({ template, boundary: around.boundary, repeats });
    // The second visit marks all that is below it as repeating, and a third would add nothing.
    if (!template || times > 1) return;
    entered.set(template, times + 1);
    const retried = Boolean(
      template.retryStrategy ?? spec.retryStrategy ?? objectOf(spec.templateDefaults).retryStrategy,
    );
    for (const inner of callsIn(template) as JsonObject[]) {
      for (const one of [inner, ...handlersOf(inner)])
        visit(one, scope, { boundary: template, repeats: repeats || retried || one !== inner });
    }
  };
  for (const call of [{ template: spec.entrypoint ?? null }, ...handlersOf(spec)])
    visit(call, undefined, { repeats: false });
  return uses;
}

function withParameters(spec: JsonObject): JsonObject {
  const { parameters } = objectOf(spec.arguments);
  const fill = (tag: string, name: string): string => textOf(named(parameters, name)?.value) ?? tag;
  return objectOf(mapStrings(spec, (text) => text.replace(/\{\{\s*workflow\.parameters\.([\w-]+)\s*\}\}/g, fill)));
}

function patchOf({ podSpecPatch }: JsonObject): JsonObject {
  try {
    const { nodeName, nodeSelector, affinity, tolerations } = objectOf(
      parsePlain(textOf(podSpecPatch) ?? '{}') as Json,
    );
    return withoutEmpty({ nodeName, nodeSelector, affinity, tolerations });
  } catch {
    // It parses only once its tags are filled in. The run's pods show the result.
    return {};
  }
}

/** Each way of installing Argo labels the controller differently, but its program has one name. */
export function serviceOf({ metadata: { labels = {} }, spec }: Pod): string | undefined {
  const names = [
    labels.app,
    labels['app.kubernetes.io/component'],
    ...spec.containers.map(({ command }) => command?.[0]),
  ];
  return names.some((name) => /(^|\/)workflow-controller$/.test(name ?? '')) ? 'controller' : undefined;
}
