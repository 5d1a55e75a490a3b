/** All that the rest of Headroom may ask of Tekton or of Argo. Each method is given only its own engine's objects. */
import type { JsonObject, Pod, Release, Version } from '../base';
import type { Holder, Plan, Planner, Reader, Resource, Settings, Tagged } from '../model';
import { STOP_MODES } from '../run';
import type { RunObject, RunRef, RunState, RunStatus, StopMode, Task } from '../run';
import type { Mapping, Node } from '../yaml';
import type { Executor, TimeoutMessage } from './executor';
import type { Submitter } from './submitter';

/** A field that not every release or API version has. */
export interface FieldChange {
  /** The keys of the mappings that have it. */
  under: string[];
  names: string[];
  since?: Version;
  /** The first release without it. */
  until?: Version;
  /** Where it is not a field: its name there, or what to do. */
  renamed?: string;
  advice?: string;
}

/** What the table of fields, which is of the newest release, does not tell. */
export interface FieldRules {
  setting: 'tektonVersion' | 'argoVersion';
  changes: FieldChange[];
  /** Kinds that have the fields of another. */
  sameAs?: Record<string, string>;
  /** API versions, with the first release that does not serve them. */
  retired?: Record<string, Version>;
  /** Paths, such as `Task.spec.steps`, where the case of a key does not matter. */
  ignoresCaseIn?: RegExp;
  /** Paths where the engine's own client drops an unknown key without a word. */
  dropsIn?: RegExp;
  /** Its own client refuses a key that is written twice. kubectl takes the last. */
  refusesDuplicates?: boolean;
}

export interface Configured {
  settings: Settings;
  /** The same as an object of the engine's, whose fields can be checked. */
  object: Mapping;
}

export interface Held {
  root: Node;
  holder: Holder;
}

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
    fields: FieldRules;
    read(reader: Reader, root: Mapping): Resource | undefined;
    /** The objects, of either engine, that this one holds in order to create them. */
    heldBy(root: Mapping): Held[];
    /** What bears on resources without being one. `Planner.others` finds it by its tags. */
    readOthers?(reader: Reader, root: Mapping): Tagged[];
    /** Matches the text of a file that holds such an object although it names no engine's API. */
    othersLookLike?: RegExp;
    /** Matches the text of every file with a resource that has `fillings`. */
    fillersLookLike?: RegExp;
    /** Reads a key of `.headroom.yaml` that holds a part of its own configuration. */
    readConfigured?(reader: Reader, key: string, value: Node): Configured | undefined;
    plan(planner: Planner, subject: Resource): Plan[];
    /** Reports what the engine refuses in one object, besides its keys and their types. Gives its `contract`. */
    check(reader: Reader, root: Mapping): object | undefined;
    /** Holds a resource's contract against those of the definitions that it refers to. */
    checkAcross(planner: Planner, subject: Resource): void;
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
    /** It holds its definition, and so may not say where that came from. */
    isInline(run: RunObject): boolean;
    /** Without what says nothing of how long it took. After an OOM kill its definition stays, which holds the limit. */
    trim(run: RunObject): RunObject;
    /** The run in an object that has no kind, as the engine's archive or command line gives it. */
    fromArchive(object: JsonObject): JsonObject | undefined;
  };

  submit: Submitter;

  pods: {
    /** `logged` is what the executor's own log says. */
    executorOf(pod: Pod, logged?: { executor?: string; release?: Release }): Executor | undefined;
    /** The `id` of its attempt. */
    attemptOf(pod: Pod): string | undefined;
    /** `housekeeping` begins once the run is over. */
    purposeOf(pod: Pod): 'cleanup' | 'housekeeping' | undefined;
    /** Whether the pod itself says that the controller has yet to record its result. */
    isUnrecorded?(pod: Pod): boolean;
    /** Of those with one cause, the most telling first. */
    timeouts: TimeoutMessage[];
    /** Matches the routine lines that its executor writes into the log of the user's container. */
    chatter?: RegExp;
    /** Selects the pods that hold deadlines which their run's status does not. */
    deadlineSelector?: string;
    /** One for each task or template that makes pods. */
    placementsOf(run: RunObject): Placement[];
    /** By kind: leaves out runs that have finished or are one task of another, where a label tells. */
    runSelectors: Record<string, string>;
    /** For a pod that does no work, but keeps the pods of a run on its own node. */
    anchoredRun?(pod: Pod): RunRef | undefined;
    /** For a pod of the engine itself that runs cannot go on without: which part it is, such as `controller`. */
    serviceOf(pod: Pod): string | undefined;
    /** A working pod that vanishes is made again, whatever its retries, unless the controller saw it end. */
    remakesMissing?: boolean;
    /** For a task that the run's plan leaves out. */
    taskAlone?(run: RunObject, task: Task): TaskAlone | undefined;
  };
}

export type PodPlacement = Partial<
  Pick<Pod['spec'], 'nodeName' | 'nodeSelector' | 'affinity' | 'tolerations' | 'volumes' | 'containers'>
>;

/** The pods of one pipeline task or template. */
export interface Placement {
  spec: PodPlacement;
  /** Its `template` in a `WorkId`. Left out if it may be called again after its tasks have ended. */
  template?: string;
  /** It may have volumes that `spec` lacks: those of a definition not yet read, or claims made for the run. */
  partial?: boolean;
  /** The nodes that its pods have been on, where the run records them. The pods may be gone. */
  ranOn?: string[];
}

export interface TaskAlone {
  /** A run whose plan has it. */
  run: RunObject;
  /** If it failed now, what is around it would go on. */
  tolerated?: boolean;
}

export interface RunKind extends Pick<RunState, 'terms'> {
  kind: string;
  /** As kubectl knows it. */
  shortName: string;
  /** Holds the run's name on each of its pods. */
  podLabel: string;
  /** The field of the spec that stops it, and its value for each mode. */
  stopField: string;
  stops: Partial<Record<StopMode, string>>;
}

export const modesOf = ({ stops }: RunKind): StopMode[] => STOP_MODES.filter((mode) => stops[mode]);

export const stopOfKind = (kind: RunKind, { spec = {} }: RunObject): StopMode | undefined =>
  modesOf(kind).findLast((mode) => kind.stops[mode] === (spec as JsonObject)[kind.stopField]);

/** The name that a run has in its file. */
export const stemOf = ({ metadata }: RunObject): string => metadata.generateName ?? metadata.name;
