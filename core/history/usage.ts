/** What a run's status does not hold: the memory and CPU that its containers used. */
import type { Attempt } from '../run';

/** A pod of a past run. A later run may have had one of the same name. Times are milliseconds since the epoch. */
export interface PastPod {
  /** The uid of its outermost run. */
  run: string;
  namespace: string;
  name: string;
  start: number;
  end: number;
  /** When each step began, by its container's name. Tekton starts them all at once, and they wait for their turn. */
  began?: Record<string, number>;
}

/** A step that was skipped waited until the end. */
export const beganIn = ({ steps, start = 0, end = 0 }: Attempt): PastPod['began'] =>
  Object.fromEntries(steps.map((step) => [step.container, step.phase === 'skipped' ? end : (step.start ?? start)]));

export interface Usage {
  /** The highest working set that was sampled, in bytes, without its file cache. A spike between two samples is missed. */
  peak?: number;
  /** The share of its CPU periods in which it was throttled, from 0 to 1. */
  throttled?: number;
}

/** By the name of each container. */
export type PodUsage = Record<string, Usage>;
