/** Steps, DAG tasks and exit handlers: the places where one template calls another. */
import { isUndecided, reportMisplaced, type Mention, type Reader, type Reference } from '../../model';
import { asMapping, asScalar, entryOf, get, isTrue, locator, mappingsAt, scalarsAt, textAt } from '../../yaml';
import type { Mapping, Node } from '../../yaml';
import { PLACES } from './fields';
import type { Call, Invocation, Loop, Params, Places, Template } from './model';
import { templateKind } from './objects';

type ReadInline = (template: Mapping, caller: Pick<Call, 'name' | 'nameSpan'>) => Template;

/** The `parameters` of `arguments` or `inputs`. */
export function readParams(owner: Node | undefined): Params {
  const valueOf = (param: Mapping): string | undefined =>
    param.conditional || get(param, 'valueFrom')
      ? undefined
      : asScalar(get(param, 'value') ?? get(param, 'default'))?.text;
  return new Map(mappingsAt(owner, 'parameters').map((param) => [textAt(param, 'name') ?? '', valueOf(param)]));
}

/** Whether a template or an event may add parameters that `readParams` does not see. */
export function hasOpenParams(reader: Reader, owner: Mapping): boolean {
  const [given, list] = [get(owner, 'arguments'), get(owner, 'arguments', 'parameters')];
  if (!given || (!list && given.kind === 'mapping')) return (asMapping(given) ?? owner).open;
  return (
    list?.kind !== 'sequence' || list.open || list.items.some((item) => isUndecided(reader, get(item, 'name') ?? item))
  );
}

const NO_PLACES: Places = new Map();

export function readPlaces(owner: Node | undefined): Places {
  const places = mappingsAt(owner, 'parameters').flatMap((param) => {
    const path = [get(param, 'value') ? 'value' : 'default'];
    const value = asScalar(get(param, ...path));
    const place = value && /^[\d.]/.test(value.text) && { span: value.span, slot: { owner: param.span, path } };
    return place ? [[textAt(param, 'name') ?? '', place] as const] : [];
  });
  return places.length ? new Map(places) : NO_PLACES;
}

/** Reads `templateRef` or `workflowTemplateRef`. */
export function readReference(reader: Reader, owner: Mapping, key: string): Reference | undefined {
  const entry = entryOf(owner, key);
  if (!entry) return undefined;
  const name = asScalar(get(entry.value, 'name'));
  const kind = templateKind(isTrue(asScalar(get(entry.value, 'clusterScope'))));
  const span = name?.span ?? entry.key;
  return name && !isUndecided(reader, name)
    ? { kind, span, via: 'name', name: name.text, mapping: entry.value.span }
    : { kind, span, via: 'elsewhere', why: 'its name is not a literal' };
}

function mention(node: Node | undefined): Mention | undefined {
  const scalar = asScalar(node);
  return scalar && { name: scalar.text, span: scalar.span };
}

function readInvocation(reader: Reader, owner: Mapping, guard: string): Invocation {
  return {
    template: mention(get(owner, 'templateRef', 'template') ?? get(owner, 'template')),
    reference: readReference(reader, owner, 'templateRef'),
    args: readParams(get(owner, 'arguments')),
    argsAreOpen: hasOpenParams(reader, owner),
    places: readPlaces(get(owner, 'arguments')),
    guarded: Boolean(owner.conditional) || owner.open || get(owner, guard) !== undefined,
  };
}

export function readExit(reader: Reader, owner: Mapping): Invocation | undefined {
  const hook = asMapping(get(owner, 'hooks', 'exit'));
  const template = mention(get(owner, 'onExit'));
  return template ? { template, args: new Map(), guarded: false } : hook && readInvocation(reader, hook, 'expression');
}

export function readCall(reader: Reader, call: Mapping, readInline: ReadInline): Call {
  reportMisplaced(reader, call, PLACES.call);
  const named = { name: textAt(call, 'name') ?? '', nameSpan: get(call, 'name')?.span ?? call.span };
  const invocation = readInvocation(reader, call, 'when');
  const inline = asMapping(get(call, 'inline'));
  const continueOn = get(call, 'continueOn');
  return {
    ...named,
    ...invocation,
    template: inline ? readInline(inline, named) : invocation.template,
    continues:
      continueOn !== undefined &&
      (continueOn.kind !== 'mapping' ||
        [...continueOn.entries.values()].some(
          ({ value }) => asScalar(value)?.type !== 'boolean' || isTrue(asScalar(value)),
        )),
    loop: readLoop(call),
    filtersItems: /\bitem\b/.test(textAt(call, 'when') ?? ''),
    exit: readExit(reader, call),
    ...readNeeds(reader, call),
  };
}

function readLoop(call: Mapping): Loop | undefined {
  const [items, sequence, json] = ['withItems', 'withSequence', 'withParam'].map((name) => get(call, name));
  // An empty list is no loop at all to Argo.
  if (items?.kind === 'sequence' && !items.open)
    return items.items.length ? { over: 'items', items: items.items.map(itemVariables) } : undefined;
  if (sequence?.kind === 'mapping')
    return {
      over: 'sequence',
      count: textAt(sequence, 'count'),
      start: textAt(sequence, 'start'),
      end: textAt(sequence, 'end'),
      format: textAt(sequence, 'format'),
    };
  if (json?.kind === 'scalar') return { over: 'json', text: json.text };
  return (items ?? sequence ?? json) && { over: 'unknown' };
}

function itemVariables(item: Node): Params {
  if (item.kind !== 'mapping') return new Map([['item', asScalar(item)?.text]]);
  return new Map([...item.entries.values()].map(({ name, value }) => [`item.${name}`, asScalar(value)?.text]));
}

function readNeeds(reader: Reader, task: Mapping): Pick<Call, 'needs' | 'demands'> {
  const depends = get(task, 'depends');
  if (!depends) {
    const listed = scalarsAt(task, 'dependencies').filter(
      (earlier) => !earlier.conditional && !isUndecided(reader, earlier),
    );
    return { needs: listed.map(({ text, span }) => ({ name: text, span })), demands: 'usual' };
  }
  if (depends.kind !== 'scalar' || isUndecided(reader, depends)) return { needs: [], demands: 'other' };

  const locate = locator(depends);
  const terms = [...depends.text.matchAll(/([a-z\d][\w-]*)(?:\.(\w+))?/gi)];
  const results = terms.flatMap(([, , result]) => result ?? []);
  return {
    needs: terms.map(({ 1: name = '', index }) => ({ name, span: locate(index, index + name.length) })),
    demands:
      /[|!]/.test(depends.text) || results.some((result) => result !== 'Succeeded')
        ? 'other'
        : results.length
          ? 'success'
          : 'usual',
  };
}
