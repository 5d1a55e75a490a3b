// Copies changed templates into a Workflow, and reads them back as what they were copied from.
import {
  copyOf,
  named,
  nameOf,
  objectOf,
  objectsOf,
  parseJson,
  textOf,
  withoutEmpty,
  type Json,
  type JsonObject,
} from '../../base';
import { mergeMarks } from '../metadata';
import { changedAt, definitionAt, referencesIn } from '../resolved';
import type { Embedding } from '../submitter';
import { joinSpecs } from './merge';
import { callsIn, PREFIX, templateKind, type Workflow } from './objects';

/** Maps each copy's name to `namespaced/NAME/TEMPLATE` or `cluster/NAME/TEMPLATE`, as `storedTemplates` has it. */
const ORIGINS = 'headroom/templates';

const isClusterWide = ({ kind }: JsonObject): boolean => kind === templateKind(true);

export function embed(draft: JsonObject): Embedding {
  const run = copyOf(draft);
  const result: Embedding = { run, embedded: new Set(), differences: [] };
  const { workflowTemplateRef, ...own } = objectOf(run.spec);
  // A hook that calls a changed template needs room for the copy, which a Workflow with this reference does not have.
  const base = referencesIn(own).some(changedAt) ? definitionAt(workflowTemplateRef) : changedAt(workflowTemplateRef);
  if (base) {
    if (own.templates) throw new Error('Argo refuses a Workflow that has both "templates" and "workflowTemplateRef".');
    result.embedded.add(base);
    run.spec = joinSpecs(copyOf(objectOf(base.spec)), own);
    const labels = withoutEmpty({
      [`${PREFIX}/${isClusterWide(base) ? 'cluster-' : ''}workflow-template`]: nameOf(base),
    });
    run.metadata = mergeMarks({ labels }, run.metadata);
  }
  // Through a `templateRef` the base's own `podMetadata` wins, so then its templates need second copies.
  const origins = importTemplates(result, own.podMetadata ? undefined : base);
  if (Object.keys(origins).length)
    run.metadata = mergeMarks({ annotations: { [ORIGINS]: JSON.stringify(origins) } }, run.metadata);
  return result;
}

/** Everything in a template or spec that can call a template. */
function callersIn(holder: JsonObject): JsonObject[] {
  const calls = callsIn(holder) as JsonObject[];
  const hooks = [holder, ...calls].flatMap(({ hooks }) => objectsOf(Object.values(objectOf(hooks))));
  return [...calls, ...hooks, ...calls.flatMap(({ inline }) => (inline ? callersIn(objectOf(inline)) : []))];
}

/** Argo checks the name in a `template` before the run, when it knows no other variable than these. */
const isLate = (name: string): boolean => /\{\{(?!\s*workflow\.parameters\.)/.test(name);

/** Turns each `templateRef` to a changed definition into a call of a copy. `base` is the one already merged in. */
function importTemplates({ run, embedded, differences }: Embedding, base?: JsonObject): JsonObject {
  const spec = objectOf(run.spec);
  const hasRoom = !spec.workflowTemplateRef;
  const templates = objectsOf(spec.templates);
  const origins: JsonObject = {};
  // By identity, because two files may each mean another definition by the same name.
  const copies = new Map<JsonObject, Map<Json | undefined, string>>();
  if (base) copies.set(base, new Map(templates.map(({ name }) => [name, name as string])));

  const bring = (definition: JsonObject, name: string): string => {
    const names = copies.get(definition) ?? new Map<Json | undefined, string>();
    if (names.has(name)) return names.get(name)!;
    const template = named(objectOf(definition.spec).templates, name);
    if (!template) throw new Error(`${definition.kind as string} "${nameOf(definition)}" has no template "${name}".`);
    let free = name;
    for (let n = 2; named(templates, free); n++) free = `${name}-${n}`;
    copies.set(definition, names.set(name, free));
    embedded.add(definition);
    origins[free] = `${isClusterWide(definition) ? 'cluster' : 'namespaced'}/${nameOf(definition)}/${name}`;
    const copy = {
      ...copyOf(template),
      name: free,
      ...withoutEmpty({ metadata: podMarks(template, definition, spec) }),
    };
    templates.push(copy);
    spec.templates = templates;
    link(copy, definition);
    return free;
  };

  // A name that is worked out at run time could be any of the definition's, so all must come, and keep their names.
  const bringCalled = (definition: JsonObject, name: string): string => {
    if (!name.includes('{{')) return bring(definition, name);
    for (const one of objectsOf(objectOf(definition.spec).templates).flatMap(({ name }) => textOf(name) ?? [])) {
      if (bring(definition, one) === one) continue;
      const advice = `Rename one of them, or apply "${nameOf(definition)}" to the cluster first.`;
      throw new Error(`Two templates are named "${one}", and ${name} could mean either. ${advice}`);
    }
    return name;
  };

  const link = (holder: JsonObject, home?: JsonObject): void => {
    for (const caller of callersIn(holder)) {
      for (const field of ['template', 'onExit']) {
        const name = textOf(caller[field]);
        if (home && name) caller[field] = bringCalled(home, name);
      }
      const [definition, name] = [changedAt(caller.templateRef), textOf(objectOf(caller.templateRef).template)];
      if (!definition || !name) continue;
      if (isLate(name) || !hasRoom) {
        differences.push({ cause: 'not-embeddable', definition, detail: name });
        continue;
      }
      caller.template = bringCalled(definition, name);
      delete caller.templateRef;
    }
  };
  for (const holder of [spec, ...templates]) link(holder);
  return origins;
}

/** A borrowed template's pod takes its own metadata, then its definition's, the defaults' and only then the Workflow's. */
function podMarks(template: JsonObject, definition: JsonObject, spec: JsonObject): JsonObject {
  const defaults = spec.podMetadata && objectOf(spec.templateDefaults).metadata;
  return mergeMarks(mergeMarks(defaults, objectOf(definition.spec).podMetadata), template.metadata);
}

export interface Origin {
  /** `namespaced/NAME` or `cluster/NAME`. */
  scope: string;
  template: string;
}

/** Where each template that was copied into a workflow came from. */
export function originsOf({ metadata }: Workflow): Map<Json | undefined, Origin> {
  const origins = Object.entries(objectOf(parseJson(metadata.annotations?.[ORIGINS] ?? '{}')));
  return new Map(
    origins.flatMap(([copy, origin]) => {
      const [, scope, template] = /^(.+)\/(.+)$/.exec(textOf(origin) ?? '') ?? [];
      return scope && template ? [[copy, { scope, template }]] : [];
    }),
  );
}

/** A workflow's spec with references in place of its copies, and those under their keys in `storedTemplates`. */
export function withoutCopies(workflow: Workflow): { spec: JsonObject; copies: Record<string, JsonObject> } {
  const origins = originsOf(workflow);
  const written = (workflow.spec ?? {}) as JsonObject;
  if (!origins.size) return { spec: written, copies: {} };

  const spec = copyOf(written);
  const templates = objectsOf(spec.templates);
  for (const caller of [spec, ...templates].flatMap(callersIn)) {
    const called = origins.get(caller.template);
    if (origins.has(caller.onExit)) caller.onExit = origins.get(caller.onExit)!.template;
    if (!called) continue;
    const [scope, name = ''] = called.scope.split('/');
    caller.templateRef = { name, template: called.template, clusterScope: scope === 'cluster' };
    delete caller.template;
  }
  spec.templates = templates.filter(({ name }) => !origins.has(name));
  const copies = templates.flatMap((copy): [string, JsonObject][] => {
    const origin = origins.get(copy.name);
    return origin ? [[`${origin.scope}/${origin.template}`, { ...copy, name: origin.template }]] : [];
  });
  return { spec, copies: Object.fromEntries(copies) };
}
