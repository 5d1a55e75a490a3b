/** What an engine says about the containers of a pod. */
import type { Edit, Span } from '../yaml';

/** For a `set` edit. With an empty path, `owner` is the value itself, inside a string such as `podSpecPatch`. */
export interface QuantitySlot {
  owner: Span;
  path: string[];
}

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
  /** A parameter gives it, so it may differ from call to call. */
  isFilled?: boolean;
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

/** Memory that a container is told it may use. */
export interface Demand {
  /** `goal` is a soft limit, near which a collector works harder. */
  kind: 'heap' | 'goal' | 'volume';
  amount: number;
  /** Such as "`-Xmx6g` in `MAVEN_OPTS`", or "the volume `scratch`". */
  label: string;
  span: Span;
  isFilled?: boolean;
  /** How it would be written with at most this many MiB, if it is written in one place. */
  resize?: (mebibytes: number) => { text: string; edit: Edit } | undefined;
}

/** What Kubernetes holds a container's requests and limits to. */
export interface Bound {
  /** `ratio` is of the limit to the request. The last two are the most that a pod's containers may add up to. */
  kind: 'min' | 'max' | 'ratio' | 'requests' | 'limits';
  quantities: ReadonlyMap<string, Quantity>;
  /** Such as "the LimitRange `small`". */
  label: string;
  assumption: string;
}

export interface Container {
  /** Its name in the pod, such as `step-build`, `sidecar-db` or `main`. */
  name: string;
  /** In the file's own names, such as "step `build`" or "`train`". */
  label: string;
  /** Where it is named. */
  span: Span;
  memoryLimit: MemoryLimit;
  /** As Kubernetes judges them, with the defaults of a LimitRange. */
  resources: Requirements;
  bounds: Bound[];
  demands: Demand[];
  /** It has ended before the others start. */
  isInit?: boolean;
}
