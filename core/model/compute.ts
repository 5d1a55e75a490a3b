/** Requests and limits, for both engines: reading them, and laying one place's over another's. */
import { parseQuantity } from '../base';
import type { MemoryLimit, Quantities, Quantity, QuantitySlot, Requirements } from '../budget';
import { asMapping, get, type Mapping, type Node } from '../yaml';
import { isUndecided, type Reader } from './field';

const NONE: Quantities = { values: new Map(), open: false };
const UNKNOWN: Quantities = { values: new Map(), open: true };

export const NO_REQUIREMENTS: Requirements = { requests: NONE, limits: NONE };
export const UNKNOWN_REQUIREMENTS: Requirements = { requests: UNKNOWN, limits: UNKNOWN };

export const isWritten = ({ requests, limits }: Requirements): boolean =>
  requests.values.size > 0 || limits.values.size > 0;

/** The `requests` and `limits` under `key`. */
export function readRequirements(reader: Reader, owner: Mapping | undefined, key: string): Requirements {
  const block = owner && listedAt(owner, key);
  if (!block) return NO_REQUIREMENTS;
  if (block === 'unknown') return UNKNOWN_REQUIREMENTS;
  return { requests: readQuantities(reader, block, 'requests'), limits: readQuantities(reader, block, 'limits') };
}

function listedAt(owner: Mapping, key: string): Mapping | 'unknown' | undefined {
  const value = get(owner, key);
  if (value) return asMapping(value) ?? 'unknown';
  // In a patch, a null removes what lies below.
  return owner.open || (owner.entries.has(key) && owner.span.within !== undefined) ? 'unknown' : undefined;
}

export function readQuantities(reader: Reader, owner: Mapping, key: string): Quantities {
  const list = listedAt(owner, key);
  if (!list) return NONE;
  if (list === 'unknown') return UNKNOWN;
  const values = [...list.entries.values()].map(
    ({ name, value }) => [name, readQuantity(reader, list, name, value)] as const,
  );
  return { values: new Map(values), open: list.open };
}

/** A value that a parameter or a template decides keeps its text, and has no slot: to set it would drop the tag. */
export function readQuantity(reader: Reader, owner: Mapping, name: string, value: Node): Quantity {
  const { span } = value;
  if (value.kind !== 'scalar' || value.type === 'null') return { amount: 'unknown', span };
  const { text, number } = value;
  if (isUndecided(reader, value)) return { amount: 'unknown', text, span };
  const slot = span.within === undefined ? { owner: owner.span, path: [name] } : { owner: span, path: [] };
  return { amount: number ?? amountOf(text), text, span, slot };
}

export const amountOf = (text: string): Quantity['amount'] => parseQuantity(text.trim()) ?? 'unknown';

export interface Layer {
  resources: Requirements;
  /** Such as "from `stepTemplate`". None for what is written on the container. */
  detail?: string;
}

/** Both engines merge these name by name. The last layer wins. */
export function mergeRequirements(layers: Layer[]): Requirements {
  const used = layers.filter(({ resources }) => resources !== NO_REQUIREMENTS);
  if (!used.length) return NO_REQUIREMENTS;
  const merge = (key: keyof Requirements): Quantities => {
    const values = new Map<string, Quantity>();
    for (const { resources, detail } of used) {
      if (resources[key].open) for (const name of values.keys()) values.set(name, { amount: 'unknown' });
      for (const [name, quantity] of resources[key].values)
        values.set(name, detail ? { ...quantity, detail } : quantity);
    }
    return { values, open: used.some(({ resources }) => resources[key].open) };
  };
  return { requests: merge('requests'), limits: merge('limits') };
}

export function mapQuantities(
  resources: Requirements,
  change: (quantity: Quantity, name: string) => Quantity,
): Requirements {
  if (!isWritten(resources)) return resources;
  const map = ({ values, open }: Quantities): Quantities => ({
    values: new Map([...values].map(([name, quantity]) => [name, change(quantity, name)])),
    open,
  });
  return { requests: map(resources.requests), limits: map(resources.limits) };
}

/** `block` is the requirements that a new limit would be added to. */
export const limitSlot = (block: QuantitySlot, name = 'memory'): QuantitySlot => ({
  owner: block.owner,
  path: [...block.path, 'limits', name],
});

/** `own` is where a limit for this container goes, unless what is laid over it has one. */
export function memoryLimitOf({ limits }: Requirements, own: QuantitySlot | undefined): MemoryLimit {
  const written = limits.values.get('memory');
  if (!written) return limits.open ? { amount: 'unknown' } : { amount: 'unlimited', slot: own && limitSlot(own) };
  // To the kubelet, zero is no limit.
  return written.amount === 0 ? { ...written, amount: 'unlimited' } : written;
}

/** What a container inherits, as a layer whose values are replaced in the container's own `block`. */
export const inheritedBy = (block: QuantitySlot, resources: Requirements, detail: string): Layer => ({
  detail,
  resources: isWritten(resources)
    ? {
        requests: reslot(resources.requests, block, 'requests'),
        limits: reslot(resources.limits, block, 'limits'),
      }
    : resources,
});

function reslot({ values, open }: Quantities, { owner, path }: QuantitySlot, key: string): Quantities {
  const moved = [...values].map(([name, value]): [string, Quantity] => [
    name,
    { ...value, slot: { owner, path: [...path, key, name] } },
  ]);
  return { values: new Map(moved), open };
}
