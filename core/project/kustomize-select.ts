/** Whether a patch's `target` selects an object. Undefined where that cannot be told. */
import { get, textAt, type Mapping } from '../yaml';
import { pairsOf, type Target } from './kustomization';

/** An object on its way through kustomizations. What they do to its metadata is kept beside its tree. */
export interface Selectable {
  root: Mapping;
  /** The first is the one in its file, and the last the one that it has now. */
  names: string[];
  namespaces: string[];
  labels: Map<string, string>;
  annotations: Map<string, string>;
}

/** Go matches in linear time and JavaScript does not, so a pattern that could run for long is not tried. */
function matches(pattern: string | undefined, values: string[]): boolean | undefined {
  if (!pattern || values.includes(pattern)) return true;
  if (/^[\w-]+$/.test(pattern)) return false;
  if (/\)[*+{]|\[:|\{\{/.test(pattern) || (pattern.match(/[*+?{|]/g)?.length ?? 0) > 20) return undefined;
  if ((pattern.match(/[*+{]/g)?.length ?? 0) > 3) return undefined;
  try {
    const whole = new RegExp(`^(?:${pattern})$`);
    return values.some((value) => whole.test(value.slice(0, 253)));
  } catch {
    return undefined;
  }
}

const REQUIREMENT = /^(!?) *([\w./-]+)(?: *(==?|!=) *([\w.-]*)| +(in|notin) *\(([^()]*)\))?$/;

function meets(selector: string | undefined, pairs: Map<string, string>): boolean | undefined {
  const requirements = selector?.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? [];
  return all(
    requirements.map((requirement) => {
      const [, not, key, comparison, value = '', membership, values = ''] = REQUIREMENT.exec(requirement.trim()) ?? [];
      if (key === undefined) return undefined;
      const operator = comparison ?? membership;
      if (!operator) return pairs.has(key) === !not;
      const isAmong = (comparison ? [value] : values.split(',')).some((one) => one.trim() === pairs.get(key));
      return isAmong !== (operator === '!=' || operator === 'notin');
    }),
  );
}

const all = (answers: (boolean | undefined)[]): boolean | undefined =>
  answers.includes(false) ? false : answers.includes(undefined) ? undefined : true;

const ends = (history: string[]): string[] => [history[0]!, history.at(-1)!];

export function selects(target: Target, object: Selectable): boolean | undefined {
  const { root, names, namespaces } = object;
  const [version = '', group = ''] = (textAt(root, 'apiVersion') ?? '').split('/').reverse();
  const pairs = (key: 'labels' | 'annotations'): Map<string, string> =>
    new Map([...pairsOf(get(root, 'metadata', key)), ...object[key]]);
  return all([
    matches(target.kind, [textAt(root, 'kind') ?? '']),
    matches(target.group, [group]),
    matches(target.version, [version]),
    matches(target.name, ends(names)),
    matches(target.namespace, ends(namespaces)),
    !target.labelSelector || meets(target.labelSelector, pairs('labels')),
    !target.annotationSelector || meets(target.annotationSelector, pairs('annotations')),
  ]);
}

/** For a strategic merge patch with no `target`, which may use any name that the object has had. */
export const isNamedBy = (patch: Mapping, { root, names, namespaces }: Selectable): boolean =>
  ['apiVersion', 'kind'].every((key) => textAt(patch, key) === textAt(root, key)) &&
  names.includes(textAt(patch, 'metadata', 'name') ?? '') &&
  namespaces.includes(textAt(patch, 'metadata', 'namespace') ?? 'default');
