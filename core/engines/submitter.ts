import type { JsonObject } from '../base';

export interface Submitter {
  /** The kinds whose copy on the cluster decides what is sent. */
  compares: string[];
  draft: (resource: JsonObject, stored: Stored[], now: Date) => JsonObject;
  /** A new run with the spec of an earlier one, less the stop. */
  again(run: JsonObject): JsonObject;
  /** The spec that declares a run's parameters, or else what to look it up by. */
  definitionOf(run: JsonObject): { spec?: JsonObject; kind?: string; name?: string };
  parametersIn(spec: JsonObject): JsonObject[];
  setParameters(spec: JsonObject, parameters: JsonObject[]): void;
  /** Whether parameters may be arrays and objects, and must be declared or used. */
  hasTypes: boolean;
}

/** What the cluster has of a local definition. */
export interface Stored {
  kind: string;
  uid?: string;
  isSame: boolean;
}
