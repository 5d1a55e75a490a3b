/** What an engine says about the containers of a pod. */
import type { Span } from '../yaml';
import type { Slot } from './work';

export interface MemoryLimit {
  /** In bytes. `unlimited` means that these files set none, although the cluster's LimitRange may. */
  amount: number | 'unlimited' | 'unknown';
  /** Where it comes from, unless it is written on the container, such as "from `stepTemplate`". */
  detail?: string;
  /** The written value that it is, or comes from. */
  span?: Span;
  /** Where a value takes effect, for this container alone if there is such a place. */
  slot?: Pick<Slot, 'owner' | 'path'>;
}

export interface Container {
  /** Its name in the pod, such as `step-build`, `sidecar-db` or `main`. */
  name: string;
  /** In the file's own names, such as "step `build`" or "`train`". */
  label: string;
  /** Where it is named. */
  span: Span;
  memoryLimit: MemoryLimit;
}
