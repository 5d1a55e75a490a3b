/** All that the rest of Headroom may ask of Tekton or of Argo. Each method is given only its own engine's objects. */
import { timeOf, type Container, type JsonObject, type Pod, type Release } from '../base';
import type { Plan, Planner, Reader, Resource } from '../model';
import { startedAt, STOP_MODES } from '../run';
import type { Deadline, RunObject, RunRef, RunState, RunStatus, StopMode } from '../run';
import type { Mapping, Node } from '../yaml';

export interface Engine {
  /** `older` is the version to read and patch in where `version` is not served. */
  api: { product: string; group: string; version: string; older?: string };
  /** The kinds that are runs, the outermost first, and the kinds that they refer to. */
  runKinds: RunKind[];
  definitionKinds: string[];
  /** Those of them that have no namespace. */
  clusterKinds: string[];

  files: {
    /** Patterns for the `apiVersion` and `kind` of a file that does not parse. */
    looksLike: { apiVersion: string; kind: string };
    /** Tags between braces that the engine fills in itself. */
    variables?: RegExp;
    read(reader: Reader, root: Mapping): Resource | undefined;
    /** The resources that another kind holds as templates, and how to read them. */
    heldBy?(reader: Reader, root: Mapping): [Reader, Node][];
    plan(planner: Planner, subject: Resource): Plan[];
  };

  runs: {
    isFinished(run: RunObject): boolean;
    parentOf?(run: RunObject): RunRef | undefined;
    /** The kinds of the runs that it has started. */
    childKinds?(run: RunObject): string[];
    readStatus(run: RunObject, children: RunObject[]): RunStatus;
    /** The run as its controller resolved it, then the definitions that it stored. */
    asResolved(run: RunObject, children: RunObject[]): object[];
    /** What a stop must also change in the spec in order to take effect. */
    unblock?(run: RunObject): JsonObject | undefined;
    /** What it counts toward: see `historyKey`. */
    historyKeys(run: RunObject): string[];
    /** The kinds to list for the past runs of a kind, and a selector if the engine labels them. */
    pastRuns(kind: string, name: string): { kind: string; labelSelector?: string }[];
  };

  submit: {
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
  };

  pods: {
    /** `logged` is what the executor's own log says. */
    executorOf(pod: Pod, logged?: { executor?: string; release?: Release }): Executor | undefined;
    /** The `id` of its attempt. */
    attemptOf(pod: Pod): string | undefined;
    /** `housekeeping` begins once the run is over. */
    purposeOf(pod: Pod): 'cleanup' | 'housekeeping' | undefined;
    /** Whether the pod itself says that the controller has yet to record its result. */
    isUnrecorded?(pod: Pod): boolean;
    /** Selects the pods that hold deadlines which their run's status does not. */
    deadlineSelector?: string;
  };
}

export interface RunKind extends Pick<RunState, 'terms'> {
  kind: string;
  /** Holds the run's name on each of its pods. */
  podLabel: string;
  /** The field of the spec that stops it, and its value for each mode. */
  stopField: string;
  stops: Partial<Record<StopMode, string>>;
}

/** What the cluster has of a local definition. */
export interface Stored {
  kind: string;
  uid?: string;
  isSame: boolean;
}

export type Role = 'main' | 'executor' | 'sidecar' | 'init';

export interface Executor {
  /** Undefined for a pod that does not show which. */
  name?: string;
  title: string;
  release?: Release;
  /** Undefined leaves it to Kubernetes' own conventions. */
  roleOf(container: Container): Role | undefined;
  /** The containers of all steps run from the start, and the later ones only wait. */
  takesTurns?: boolean;
  /** `since` is undefined while the first step still waits for the controller to call the pod ready. */
  turn?: { container: Container; since?: number };
  /** The container whose log is the executor's. */
  logContainer?: Container;
  deadlines: Deadline[];
  /** What the pod says that it runs, for when its run's status does not. */
  template?: string;
  /** The key under which an author sets a container's limits. */
  resourcesKey: string;
  /** What to check when the pod outlives a stop. */
  ifUnstopped: string;
}

export const modesOf = ({ stops }: RunKind): StopMode[] => STOP_MODES.filter((mode) => stops[mode]);

export const stopOfKind = (kind: RunKind, { spec = {} }: RunObject): StopMode | undefined =>
  modesOf(kind).findLast((mode) => kind.stops[mode] === (spec as JsonObject)[kind.stopField]);

/** The name that a run has in its file. */
export const stemOf = ({ metadata }: RunObject): string => metadata.generateName ?? metadata.name;

/** Undefined for a name that cannot be a label's value: it matches no run, and would break the selector. */
export const selectorFor = (label: string, name: string): string | undefined =>
  /^[a-z\d][\w.-]*$/i.test(name) ? `${label}=${name}` : undefined;

export const podDeadline = ({ spec, status }: Pod): Deadline[] =>
  startedAt(timeOf(status?.startTime), 'timeout', "the pod's `activeDeadlineSeconds`", spec.activeDeadlineSeconds);
