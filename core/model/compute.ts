/** Requests and limits, for both engines: laying one place's over another's. */
import { formatBytes, parseQuantity } from '../base';
import { asQuantity } from '../budget';
import type { MemoryLimit, Quantities, Quantity, QuantitySlot, Requirements } from '../budget';

const NONE: Quantities = { values: new Map(), open: false };
const UNKNOWN: Quantities = { values: new Map(), open: true };

export const NO_REQUIREMENTS: Requirements = { requests: NONE, limits: NONE };
export const UNKNOWN_REQUIREMENTS: Requirements = { requests: UNKNOWN, limits: UNKNOWN };

/** Elsewhere the API server drops a pod's own requests and limits. */
export const POD_LEVEL = 'This holds where pod-level resources are enabled, as they are from Kubernetes 1.34.';

export const isWritten = ({ requests, limits }: Requirements): boolean =>
  requests.values.size > 0 || limits.values.size > 0;

export const amountOf = (text: string): Quantity['amount'] => parseQuantity(text.trim()) ?? 'unknown';

/** Bytes as a manifest would write them, if they are whole MiB. */
export const formatQuantity = (bytes: number): string => (bytes % 2 ** 20 ? formatBytes(bytes) : asQuantity(bytes));

export interface Layer {
  resources: Requirements;
  /** Such as "from `stepTemplate`". None for what is written on the container. */
  detail?: string;
}

/** Both engines merge these name by name. The last layer wins. */
export function mergeRequirements(layers: Layer[]): Requirements {
  const used = layers.filter(({ resources }) => resources !== NO_REQUIREMENTS);
  if (!used.length) return NO_REQUIREMENTS;
  if (used.length === 1 && !used[0]!.detail) return used[0]!.resources;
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
