import { code, isPlaceholder, isUndecided, reportMisplaced, type Reader, type Reference } from '../../model';
import { asMapping, asScalar, entryOf, get, mappingsAt, textAt, type Mapping, type Node } from '../../yaml';
import { PLACES } from './fields';
import type { Params, Sources } from './model';

const NO_PARAMS: Params = new Map();

/** Stands among passed values for those that a template may add, under any name. */
export const ANY_PARAM = '*';

function mayPassMore(owner: Node | undefined): boolean {
  const list = get(owner, 'params');
  if (!list) return asMapping(owner)?.open ?? false;
  const isUnnamed = (item: Node): boolean => !textAt(item, 'name') || isPlaceholder(textAt(item, 'name')!);
  return list.kind !== 'sequence' || list.open || list.items.some(isUnnamed);
}

/** The values of a `params` list: `value` where it passes them, `default` where it declares them. */
export function readParams(owner: Node | undefined, key: 'value' | 'default'): Params {
  const values = mappingsAt(owner, 'params').map((param): [string, string | undefined] => [
    textAt(param, 'name') ?? '',
    param.conditional ? undefined : textAt(param, key),
  ]);
  if (key === 'value' && mayPassMore(owner)) values.push([ANY_PARAM, undefined]);
  return values.length ? new Map(values) : NO_PARAMS;
}

/** Reads `pipelineRef`, `taskRef` or a step's `ref`. */
export function readReference(reader: Reader, owner: Mapping, key: string, kind: string): Reference | undefined {
  const entry = entryOf(owner, key);
  if (!entry) return undefined;
  const ref = asMapping(entry.value);
  const name = asScalar(get(ref, 'name'));
  const resolver = asScalar(get(ref, 'resolver'));
  const span = (resolver ?? name)?.span ?? entry.key;
  const elsewhere = (why: string): Reference => ({ kind, span, via: 'elsewhere', why });
  const isDecided = (node: Node | undefined): boolean =>
    !!node && !isUndecided(reader, node) && !asScalar(node)?.text.includes('$(');
  reportMisplaced(reader, ref, PLACES.reference);

  const inBundle = (image: Node | undefined, named: Node | undefined): Reference => {
    const [, source, version] = /^(.*?)(?::([\w.-]+))?(?:@.*)?$/.exec(asScalar(image)?.text ?? '') ?? [];
    return source && isDecided(image) && isDecided(named)
      ? { kind, span, via: 'catalog', source, version, name: asScalar(named)?.text ?? '' }
      : elsewhere('the cluster fetches it from a bundle');
  };
  if (get(ref, 'bundle')) return inBundle(get(ref, 'bundle'), name);
  if (!resolver) {
    const [api = 'tekton.dev/', written = kind] = [textAt(ref, 'apiVersion'), textAt(ref, 'kind')];
    if (!api.startsWith('tekton.dev/') || (written !== kind && written !== 'ClusterTask'))
      return elsewhere('it is of another API or kind');
    const referred = kind === 'Task' && textAt(ref, 'kind') === 'ClusterTask' ? 'ClusterTask' : kind;
    return name && isDecided(name)
      ? { kind: referred, span, via: 'name', name: name.text, mapping: entry.value.span }
      : elsewhere('its name is not a literal');
  }

  const param = (wanted: string): Node | undefined =>
    get(
      mappingsAt(ref, 'params').findLast((item) => textAt(item, 'name') === wanted),
      'value',
    );
  const literal = (wanted: string): string | undefined =>
    isDecided(param(wanted)) ? asScalar(param(wanted))?.text : undefined;
  const [named, path] = [literal('name'), literal('pathInRepo')];
  if (resolver.text === 'cluster' && named) {
    return { kind, span: param('name')?.span ?? span, via: 'name', name: named, namespace: literal('namespace') };
  }
  if (resolver.text === 'bundles') return inBundle(param('bundle'), param('name'));
  if (resolver.text === 'hub' && named)
    return { kind, span, via: 'catalog', source: `hub/${named}`, name: named, version: literal('version') };
  const url =
    asScalar(param('url'))?.text ?? (literal('org') && literal('repo') && `${literal('org')}/${literal('repo')}`);
  if (resolver.text === 'git' && url && path)
    return { kind, span: param('pathInRepo')?.span ?? span, via: 'git', url, path };
  return elsewhere(`the cluster fetches it with the ${code(resolver.text)} resolver`);
}

const PAC = 'pipelinesascode.tekton.dev/';

/** The annotations in which Pipelines-as-Code is told where to find definitions. Undefined for other resources. */
export function readSources(root: Mapping): Sources | undefined {
  const annotations = [...(asMapping(get(root, 'metadata', 'annotations'))?.entries.values() ?? [])].filter(
    ({ name }) => name.startsWith(PAC),
  );
  const listed = (pattern: RegExp): string[] =>
    annotations
      .filter(({ name }) => pattern.test(name.slice(PAC.length)))
      .flatMap(({ value }) => (asScalar(value)?.text ?? '').replace(/^\s*\[|\]\s*$/g, '').split(','))
      .map((source) => source.trim())
      .filter(Boolean);
  return annotations.length ? { pipeline: listed(/^pipeline$/), task: listed(/^task(-\d+)?$/) } : undefined;
}
