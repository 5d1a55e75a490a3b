/** What an engine says about the containers of a pod. */
import type { Span } from '../yaml';
import type { Slot } from './work';

/** For a `set` edit. With an empty path, `owner` is the value itself, inside a string such as `podSpecPatch`. */
export type QuantitySlot = Pick<Slot, 'owner' | 'path'>;

/** A request or a limit, in bytes or cores. */
export interface Quantity {
  amount: number | 'unknown';
  /** As it is written, if it is known. */
  text?: string;
  /** Where it comes from, unless it is written on the container, such as "from `stepTemplate`". */
  detail?: string;
  /** The written value that it is, or comes from. */
  span?: Span;
  /** Where a value takes effect, for this container alone if there is such a place. */
  slot?: QuantitySlot;
  /** It is the default of a parameter, and whoever submits the run may pass another. */
  isOverridable?: boolean;
  /** What was assumed. A finding that rests on this is at most a warning. */
  assumption?: string;
}

export interface MemoryLimit extends Omit<Quantity, 'amount'> {
  /** In bytes. `unlimited` means that these files set none, although the cluster's LimitRange may. */
  amount: number | 'unlimited' | 'unknown';
}

/** By the name of the resource, such as `memory`. */
export interface Quantities {
  values: ReadonlyMap<string, Quantity>;
  /** A template may add more, so one that is absent is unknown. */
  open: boolean;
}

export interface Requirements {
  requests: Quantities;
  limits: Quantities;
}

export interface Container {
  /** Its name in the pod, such as `step-build`, `sidecar-db` or `main`. */
  name: string;
  /** In the file's own names, such as "step `build`" or "`train`". */
  label: string;
  /** Where it is named. */
  span: Span;
  memoryLimit: MemoryLimit;
  /** As the engine sends them to Kubernetes. */
  resources: Requirements;
}
