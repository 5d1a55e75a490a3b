/** A LimitRange among the files, and what it does to a container. */
import { code } from '../base';
import type { Bound, Container, Quantities, Quantity, QuantitySlot, Requirements } from '../budget';
import { itemsAt, mappingsAt, textAt, type Node } from '../yaml';
import { amountOf, memoryLimitOf } from './compute';
import type { Reader } from './field';
import { readQuantities } from './read-compute';
import { readResource, type LimitRange } from './resource';

type Values = ReadonlyMap<string, Quantity>;

export function readLimitRanges(reader: Reader, root: Node): LimitRange[] {
  const kind = textAt(root, 'kind');
  if (kind?.endsWith('List')) return itemsAt(root, 'items').flatMap((item) => readLimitRanges(reader, item));
  if (root.kind !== 'mapping' || kind !== 'LimitRange' || textAt(root, 'apiVersion') !== 'v1') return [];
  const { title, name, namespace, span } = readResource(kind, root);
  const label = `the LimitRange ${code(title)}`;
  const assumption = `This holds if ${label} is in the run's namespace.`;

  // It is not ours to judge.
  const silent: Reader = { ...reader, report: () => undefined };
  const items = mappingsAt(root, 'spec', 'limits').filter(({ conditional }) => !conditional);
  const read = (type: string, key: string): Values => {
    const lists = items
      .filter((item) => textAt(item, 'type') === type)
      .map((item) => readQuantities(silent, item, key));
    const detail = `the ${code(key)} of ${label}`;
    return new Map(
      lists.flatMap(({ values }) =>
        [...values].map(
          ([resource, value]) =>
            [resource, { ...value, amount: amountOf(value.text ?? ''), detail, assumption }] as const,
        ),
      ),
    );
  };
  const [min, max] = [read('Container', 'min'), read('Container', 'max')];
  // The API server fills in a default that is left out.
  const limits = new Map([...max, ...read('Container', 'default')]);
  const requests = new Map([...min, ...limits, ...read('Container', 'defaultRequest')]);
  const bounds = Object.entries({
    min,
    max,
    ratio: read('Container', 'maxLimitRequestRatio'),
    limits: read('Pod', 'max'),
  })
    .filter(([, quantities]) => quantities.size)
    .map(([bound, quantities]) => ({ kind: bound as Bound['kind'], quantities, label, assumption }));
  const hasNamespace = textAt(root, 'metadata', 'namespace') !== undefined;
  return [{ kind, title, name, namespace, span, hasNamespace, bounds, limits, requests, min }];
}

/** Adds the values that a list leaves out. To replace one, a value goes into the container's own `block`. */
export function withDefaults(
  list: Quantities,
  defaults: Values,
  block: QuantitySlot | undefined,
  key: keyof Requirements,
): Quantities {
  if (list.open || !defaults.size) return list;
  const added = [...defaults].map(([name, value]): [string, Quantity] => [
    name,
    { ...value, slot: block && { owner: block.owner, path: [...block.path, key, name] } },
  ]);
  return { values: new Map([...added, ...list.values]), open: false };
}

/** Where several LimitRanges have a default, Kubernetes takes any one of them. */
function defaultLimits(ranges: LimitRange[]): Values {
  const limits = new Map<string, Quantity>();
  for (const [name, value] of ranges.flatMap((range) => [...range.limits])) {
    const other = limits.get(name);
    limits.set(name, !other ? value : other.amount === value.amount ? other : { amount: 'unknown' });
  }
  return limits;
}

/** A container's requirements as they are admitted. `block` is where its own are, or would be. */
export function admit(
  sent: Requirements,
  block: QuantitySlot | undefined,
  ranges: LimitRange[] = [],
): Pick<Container, 'resources' | 'memoryLimit' | 'bounds'> {
  const resources = ranges.length
    ? { ...sent, limits: withDefaults(sent.limits, defaultLimits(ranges), block, 'limits') }
    : sent;
  const limit = memoryLimitOf(resources, block);
  // What is said of a default belongs at the container that has it, and not in the LimitRange's file.
  const memoryLimit = limit.assumption ? { ...limit, span: undefined } : limit;
  return { resources, memoryLimit, bounds: ranges.flatMap(({ bounds }) => bounds) };
}
