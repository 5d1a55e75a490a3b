/** Tekton Triggers: the runs that templates hold, and the values that bindings and defaults give them. */
import { code, formatList, groupBy, isPlaceholder, readResource } from '../../model';
import type { Filling, Given, Others, Tagged } from '../../model';
import { asScalar, get, itemsAt, mappingsAt, scalarsIn, spanKey, textAt } from '../../yaml';
import { mapScalars, substitute, withUnknown, type Mapping, type Node, type Scalar } from '../../yaml';
import type { Held } from '../engine';

/** By name. One that the event decides maps to undefined. */
type Values = Map<string, Scalar | undefined>;

interface Binding extends Tagged {
  values: Values;
}

/** A Trigger, or an entry of an EventListener's `triggers`. */
interface Trigger extends Tagged {
  label: string;
  /** Its own values, or the tag of a binding. Undefined where a template decides. */
  bindings: (Values | string | undefined)[];
}

const kindOf = (root: Mapping): string =>
  (/^(triggers\.)?tekton\.dev\//.test(textAt(root, 'apiVersion') ?? '') && textAt(root, 'kind')) || '';

const isClosed = (list: Node | undefined): boolean => !list || (list.kind === 'sequence' && !list.open);

function readValues(params: Mapping[], key: 'value' | 'default'): Values {
  return new Map(
    params.map((param) => {
      const value = param.conditional ? undefined : asScalar(get(param, key));
      const isLiteral = value?.text && !value.text.includes('$(') && !isPlaceholder(value.text);
      return [textAt(param, 'name') ?? '', isLiteral ? value : undefined];
    }),
  );
}

function readBinding(binding: Node): Trigger['bindings'][number] {
  if (binding.kind !== 'mapping' || binding.conditional) return undefined;
  if (binding.entries.has('value')) return readValues([binding], 'value');
  // v1alpha1 also had `spec`, and `name` for `ref`.
  if (get(binding, 'spec')) return readValues(mappingsAt(binding, 'spec', 'params'), 'value');
  return `${textAt(binding, 'kind') ?? 'TriggerBinding'} ${textAt(binding, 'ref') ?? textAt(binding, 'name')}`;
}

function triggersIn(root: Mapping): { trigger: Trigger; inline?: Node }[] {
  const kind = kindOf(root);
  if (kind !== 'Trigger' && kind !== 'EventListener') return [];
  const { title, namespace } = readResource(kind, root);
  return (kind === 'Trigger' ? [get(root, 'spec')] : itemsAt(root, 'spec', 'triggers')).flatMap((spec) => {
    const template = get(spec, 'template');
    if (!spec || !template) return [];
    const inline = get(template, 'spec');
    const own = kind === 'Trigger' ? undefined : textAt(spec, 'name');
    const isWhole = isClosed(get(spec, 'bindings'));
    const trigger: Trigger = {
      span: spec.span,
      namespace,
      tags: inline ? [] : [`starts ${textAt(template, 'ref') ?? textAt(template, 'name')}`],
      label: `${own ? `the trigger ${code(own)} of ` : ''}the ${kind} ${code(title)}`,
      bindings: [...itemsAt(spec, 'bindings').map(readBinding), ...(isWhole ? [] : [undefined])],
    };
    return { trigger, inline };
  });
}

/** Triggers, and the bindings and templates that they name. */
export function readTriggers(root: Mapping): Tagged[] {
  const kind = kindOf(root);
  if (!/^(TriggerTemplate|(Cluster)?TriggerBinding)$/.test(kind)) return triggersIn(root).map(({ trigger }) => trigger);
  const { name, namespace, span } = readResource(kind, root);
  const tagged = { span, namespace, tags: [`${kind} ${name}`] };
  if (kind === 'TriggerTemplate') return [tagged];
  const binding: Binding = { ...tagged, values: readValues(mappingsAt(root, 'spec', 'params'), 'value') };
  return isClosed(get(root, 'spec', 'params')) ? [binding] : [];
}

export function heldByTriggers(root: Mapping): Held[] {
  const templates =
    textAt(root, 'kind') === 'TriggerTemplate'
      ? [{ spec: get(root, 'spec'), starters: startersOf(root) }]
      : triggersIn(root).map(({ trigger, inline }) => ({ spec: inline, starters: () => [trigger] }));
  return templates.flatMap(({ spec, starters }) =>
    [...itemsAt(spec, 'resourcetemplates'), ...itemsAt(spec, 'resourceTemplates')].map((written): Held => {
      const namespace = asScalar(get(written, 'metadata', 'namespace'));
      const run = namespace?.text.includes('$(')
        ? withUnknown(written, ['metadata', 'namespace'], namespace.span)
        : written;
      const defaults = readValues(mappingsAt(spec, 'params'), 'default');
      const uses = usesIn(get(run, 'spec'), new Map());
      const fillings = (others: Others): Filling[] => fillingsOf({ run, defaults, uses }, starters(others), others);
      return { root: run, holder: { inTrigger: true, fillings: uses.size ? fillings : undefined } };
    }),
  );
}

/** The one that a trigger means. Of several that are equally near, none. */
function named<T extends Tagged>(others: Others, tag: string, trigger: Trigger): T | undefined {
  const [found, rival] = others.nearest<T>(tag, trigger);
  return rival ? undefined : found;
}

function startersOf(template: Mapping): (others: Others) => Trigger[] {
  const { name, span } = readResource('TriggerTemplate', template);
  return (others) =>
    (name ? others.tagged<Trigger>(`starts ${name}`) : []).filter((trigger) => {
      const meant = named(others, `TriggerTemplate ${name}`, trigger);
      return meant && spanKey(meant.span) === spanKey(span);
    });
}

const PARAMETER = /\$\(tt\.params\.[\w.-]+\)/g;
const nameIn = (variable: string): string => variable.slice('$(tt.params.'.length, -1);
const DECIDING = /^(timeouts?|retries|activeDeadlineSeconds|(pipeline|task|workflowTemplate)Ref)$/;
const AMOUNT = /^(\d+|(\d+(\.\d+)?[dhms])+)$/;

/** The parameters that a run uses, and whether one stands for a limit or a definition. */
type Uses = Map<string, boolean>;

function usesIn(node: Node | undefined, uses: Uses, decides = false): Uses {
  if (node?.kind === 'sequence') for (const item of node.items) usesIn(item, uses, decides);
  else if (node?.kind === 'mapping')
    for (const { name, value } of node.entries.values()) usesIn(value, uses, decides || DECIDING.test(name));
  else
    for (const name of asScalar(node)?.text.match(PARAMETER)?.map(nameIn) ?? [])
      uses.set(name, decides || uses.get(name) === true);
  return uses;
}

interface Template {
  run: Node;
  defaults: Values;
  uses: Uses;
}

/** One for each set of values that a trigger gives, or with no trigger among the files, one for the defaults. */
function fillingsOf({ run, defaults, uses }: Template, triggers: Trigger[], others: Others): Filling[] {
  const start = (trigger?: Trigger): { label?: string; values: Map<string, Scalar>; isAssumed: boolean } => {
    const bound = (trigger?.bindings ?? []).map((binding) =>
      typeof binding === 'string' ? named<Binding>(others, binding, trigger!)?.values : binding,
    );
    const given = new Map([defaults, ...bound].flatMap((values) => [...(values ?? [])]));
    // Any other value would only have the run planned again to the same end.
    const values = new Map(
      [...uses].flatMap(([name, decides]) => {
        const value = given.get(name);
        return value && (decides || AMOUNT.test(value.text)) ? [[name, value] as const] : [];
      }),
    );
    const hasDefault = [...values].some(([name, value]) => defaults.get(name) === value);
    return { label: trigger?.label, values, isAssumed: hasDefault && bound.includes(undefined) };
  };
  const starts = triggers.length ? triggers.map(start) : [start()];
  if (starts.every(({ values }) => !values.size)) return [];

  const alike = groupBy(starts, ({ values }) => [...values.values()].map(({ span }) => spanKey(span)).join());
  return [...alike.values()].map((group) => ({
    ...fill(run, group[0]!.values),
    by: triggers.length ? formatList([...new Set(group.map(({ label }) => label!))], 3) : "the template's defaults",
    doubt: !triggers.length
      ? { atMost: 'warning', why: 'No trigger among these files starts it, and a binding may give other values.' }
      : group.every(({ isAssumed }) => isAssumed)
        ? { atMost: 'info', why: 'A binding that is not among these files may replace the default.' }
        : undefined,
  }));
}

/** Triggers replaces text in the run's JSON, so a value stays a string. The run keeps its name, by which it is known. */
function fill(run: Node, values: Map<string, Scalar>): Pick<Filling, 'root' | 'given'> {
  const given: Given[] = [];
  const kept = new Set(scalarsIn(get(run, 'metadata')));
  const root = mapScalars(run, (scalar) => {
    if (kept.has(scalar)) return scalar;
    for (const variable of scalar.text.match(PARAMETER) ?? []) {
      const value = values.get(nameIn(variable));
      if (value) given.push({ at: scalar.span, value, isWhole: variable === scalar.text });
    }
    return substitute(scalar, PARAMETER, (variable) => values.get(nameIn(variable))?.text);
  });
  return { root, given };
}
