import type { JsonObject } from '../base';
import type { Defaults } from './compare';

export interface Submitter {
  /** The run that one would create after applying the files. `uid` is that of the resource's copy on the cluster. */
  draft(resource: JsonObject, uid: string | undefined, now: Date): JsonObject;
  /** A draft with each changed definition inside it, in place of the reference. */
  embed(run: JsonObject): Embedding;
  /** The namespace that a reference reads, in a run in `own`. Undefined if only the cluster knows. */
  namespaceOf(reference: JsonObject, own: string): string | undefined;
  defaults: Defaults;
  /** Whether a definition's own labels and annotations reach its runs and their pods. */
  passesMetadata: boolean;
  /** The controller's settings, by which an administrator can forbid embedded definitions. */
  restriction: {
    configMap: string;
    namespaces: string[];
    /** The setting that forbids `run`, if one does. */
    forbids: (data: Record<string, string>, run: JsonObject) => string | undefined;
  };
  /** A new run with the spec of an earlier one, less the stop. */
  again(run: JsonObject): JsonObject;
  /** The spec that declares a run's parameters, or else what to look it up by. */
  definitionOf(run: JsonObject): { spec?: JsonObject; kind?: string; name?: string };
  parametersIn(spec: JsonObject): JsonObject[];
  /** `defaults` are the values that the others have only as a default. */
  setParameters(spec: JsonObject, parameters: JsonObject[], defaults: JsonObject[]): void;
  /** Whether parameters may be arrays and objects, and must be declared or used. */
  hasTypes: boolean;
}

export interface Embedding {
  run: JsonObject;
  embedded: Set<JsonObject>;
  differences: Difference[];
}

/** A way in which a run would not do what it does once the files are applied. */
export interface Difference {
  cause:
    /** Applying the definition fails. */
    | 'refused'
    | 'undeclared-parameter'
    /** A run by reference fails. */
    | 'undeclared-workspace'
    | 'undeclared-argument'
    | 'other-namespace'
    /** The embedded definition does something else. */
    | 'unfilled-variable'
    | 'counted-retries'
    | 'lost-metadata'
    /** The cluster's copy is used, although the workspace's differs. */
    | 'not-embeddable'
    | 'forbidden';
  definition: JsonObject;
  /** The name, variable, setting or refusal that it is about. */
  detail: string;
}
