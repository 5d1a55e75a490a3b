/** What a container runs with, for both engines: its variables, and the volumes that are held in memory. */
import { code } from '../base';
import type { Demand, Quantity } from '../budget';
import {
  bearsOnHeap,
  readTold,
  type Told,
  type Environment,
  type Launch,
  type Process,
  type Variable,
} from '../script';
import { asMapping, asScalar, get, isTrue, mappingsAt, textAt, type Mapping, type Node } from '../yaml';
import { formatQuantity } from './compute';
import { isUndecided, type Reader } from './field';
import { readQuantity } from './read-compute';

export interface Variables {
  /** Only those that may bear on a heap. */
  values: ReadonlyMap<string, Variable>;
  /** Every one, for a script to read. Undefined for a value that comes from elsewhere. */
  texts: ReadonlyMap<string, string | undefined>;
  /** Those that are named like a timeout. */
  told: Told[];
  /** `envFrom` may set others. */
  open: boolean;
  /** A template may set any, even one that is already set. */
  mayReplace: boolean;
}

export interface Workload {
  image?: string;
  env: Variables;
  /** The volumes that it can write to. */
  mounts: string[];
  launch?: Launch;
}

export const NO_VARIABLES: Variables = {
  values: new Map(),
  texts: new Map(),
  told: [],
  open: false,
  mayReplace: false,
};
export const UNKNOWN_VARIABLES: Variables = { ...NO_VARIABLES, open: true, mayReplace: true };

export function readVariables(reader: Reader, owner: Node | undefined): Variables {
  const list = get(owner, 'env');
  const open = get(owner, 'envFrom') !== undefined;
  if (!list && !open) return NO_VARIABLES;
  const values = new Map<string, Variable>();
  const texts = new Map<string, string | undefined>();
  let mayReplace = list !== undefined && (list.kind !== 'sequence' || list.open);
  for (const item of mappingsAt(list)) {
    const [name, written] = [asScalar(get(item, 'name')), asScalar(get(item, 'value'))];
    mayReplace ||= !name || isUndecided(reader, name);
    const value = item.conditional ? undefined : written;
    if (name) texts.set(name.text, value?.text);
    if (name && bearsOnHeap(name.text, value?.text)) values.set(name.text, { value, span: name.span });
  }
  return { values, texts, told: readTold(list, 'value'), open: open || mayReplace, mayReplace };
}

export const readMounts = (owner: Node | undefined): string[] =>
  mappingsAt(owner, 'volumeMounts').flatMap((mount) =>
    isTrue(asScalar(get(mount, 'readOnly'))) ? [] : (textAt(mount, 'name') ?? []),
  );

export const readWorkload = (reader: Reader, container: Mapping | undefined, launch?: Launch): Workload => ({
  image: textAt(container, 'image'),
  env: readVariables(reader, container),
  mounts: readMounts(container),
  launch,
});

/** The last layer wins. */
export function mergeVariables(
  layers: { env: Variables; isInherited?: boolean }[],
): Pick<Process, 'variables' | 'open'> {
  const variables = new Map<string, Variable>();
  for (const { env, isInherited } of layers) {
    if (env.mayReplace) variables.clear();
    for (const [name, variable] of env.values) variables.set(name, { ...variable, isInherited });
  }
  return { variables, open: layers.some(({ env }) => env.open) };
}

/** What a script starts with. The last layer wins. */
export function environmentOf(layers: Variables[]): Environment {
  const last = layers.findLastIndex(({ mayReplace }) => mayReplace);
  const values = new Map(layers.slice(Math.max(0, last)).flatMap(({ texts }) => [...texts]));
  return { values, open: layers.some(({ open }) => open) };
}

/** By name. A volume that is not in memory, or has no size, maps to undefined. */
export type Volumes = ReadonlyMap<string, Quantity | undefined>;

export const NO_VOLUMES: Volumes = new Map();

/** A workspace's binding has the shape of a volume. */
export function readVolumes(reader: Reader, owner: Node | undefined, key = 'volumes'): Volumes {
  const volumes = mappingsAt(owner, key).map((volume): [string, Quantity | undefined] => {
    const folder = asMapping(get(volume, 'emptyDir'));
    const size = folder && get(folder, 'sizeLimit') && readQuantity(reader, folder, 'sizeLimit');
    return [
      textAt(volume, 'name') ?? '',
      textAt(folder, 'medium') === 'Memory' && !volume.conditional ? size : undefined,
    ];
  });
  return volumes.length ? new Map(volumes) : NO_VOLUMES;
}

export function volumeDemands(kind: string, name: string, size: Quantity | undefined): Demand[] {
  if (!size?.span || size.amount === 'unknown' || size.isOverridable) return [];
  const { amount, span, slot, isFilled } = size;
  const resize: Demand['resize'] =
    slot &&
    ((mebibytes) => {
      const text = formatQuantity(mebibytes * 2 ** 20);
      return { text, edit: { op: 'set', ...slot, value: text } };
    });
  return [{ kind: 'volume', amount, label: `the ${kind} ${code(name)}`, span, isFilled, resize }];
}
