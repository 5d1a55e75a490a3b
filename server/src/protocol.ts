/** Headroom's own requests, beyond the language server protocol. Everything here is plain JSON. */

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type JsonObject = Record<string, Json>;

export type Seconds = number | 'unlimited' | 'unknown';

/** Lines and characters count from 0, as in LSP. */
export interface Place {
  uri: string;
  range: { start: { line: number; character: number }; end: { line: number; character: number } };
}

/** A resource as it stands in its buffer, read the way Kubernetes reads YAML. */
export interface Source {
  kind: string;
  /** The name, or else the `generateName`. */
  title: string;
  object: JsonObject;
  /** The whole resource. */
  place: Place;
}

export interface Runnable extends Source {
  /** The definitions in the workspace that it refers to by name, at any distance. */
  definitions: Source[];
  /** The text of each template placeholder in it or its definitions that nothing has filled. */
  placeholders: string[];
  /** The messages of the errors in it or its definitions. */
  errors: string[];
}

/** What a run's budgets allow. */
export interface Allowance {
  run: Seconds;
  /** Tekton's `tasks` and `finally` budgets, written or derived. */
  phases: { tasks?: Seconds; finally?: Seconds };
  /** By the name of the pipeline task or the Argo template. */
  work: Record<string, AllowedWork>;
}

export interface AllowedWork {
  attempt: Seconds;
  /** The least time in which an attempt can succeed. */
  floor: number;
  retries: number | 'unlimited' | 'unknown';
  /** The wait before each retry. The last one repeats. */
  waits: number[];
  /** Argo's `maxDuration`. */
  window?: Seconds;
}

/** An attempt that really ran, in seconds from the start of its run. */
export interface ActualAttempt {
  /** The pipeline task, or the Argo step or DAG task. */
  name: string;
  start: number;
  /** For one that is still going, the present. */
  end: number;
  outcome: 'running' | 'succeeded' | 'failed' | 'cut';
}

export interface Requests {
  /** The resources in a file that can be run. */
  'headroom/runnables': { params: { uri: string }; result: Runnable[] };
  /**
   * For objects from a cluster: a run first, then any definitions that it refers to. The spec that the controller
   * stored in the run's status is used where there is one.
   */
  'headroom/allowance': { params: { objects: JsonObject[] }; result: Allowance | null };
  /**
   * Where the workspace defines a part of a run from a cluster. `path` is a pipeline task and a step, a step alone for
   * a TaskRun, or an Argo template. The result is the name of the innermost of these that is found.
   */
  'headroom/locate': { params: { run: JsonObject; path: string[]; uri?: string }; result: Place | null };
}
