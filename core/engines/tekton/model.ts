/** What is kept of Tekton's objects: only what bears on time and memory. */
import type { Nanos } from '../../base';
import type { Container, QuantitySlot, Requirements } from '../../budget';
import type { Field, Mention, Reference, Resource, Variables, Volumes, Workload } from '../../model';
import type { Script, Told } from '../../script';
import type { Span } from '../../yaml';

/** A parameter that is named but has no literal value maps to undefined. */
export type Params = ReadonlyMap<string, string | undefined>;

/** A step, a sidecar, or a run's entry for one. */
export interface Sized {
  name: string;
  nameSpan: Span;
  resources: Requirements;
  /** Where its requirements are, or would be. */
  block: QuantitySlot;
}

/** A step or a sidecar. */
export interface Member extends Sized {
  workload: Workload;
  /** The workspaces that it asks for by name, which the containers that do not then lack. */
  workspaces: string[];
}

export interface Step extends Member {
  span: Span;
  timeout?: Field<Nanos>;
  script: Script;
  /** The StepAction that holds its script. */
  action?: Reference;
  params: Params;
  told: Told[];
  guarded: boolean;
  ignoresFailure: boolean;
}

export interface TaskSpec {
  steps: Step[];
  /** A template may add or leave out steps. */
  stepsAreOpen: boolean;
  /** `stepTemplate`. */
  template: Pick<Member, 'resources' | 'workload'>;
  sidecars: Member[];
  volumes: Volumes;
  readOnlyWorkspaces: string[];
  /** Its containers where no run bears on them, once they have been worked out. */
  asWritten?: Container[];
  defaults: Params;
  /** The defaults that are named like a timeout. */
  told: Told[];
}

/** `stepSpecs` or `sidecarSpecs`, under the name that the file's version has for it. */
export interface ContainerSpecs {
  key: string;
  entries: Sized[];
  open: boolean;
}

export interface PodTemplate {
  env: Variables;
  volumes: Volumes;
}

/** What a TaskRun, or an entry of `taskRunSpecs`, says about the containers of its pod. */
export interface Sizing {
  steps: ContainerSpecs;
  sidecars: ContainerSpecs;
  /** `computeResources`, for the whole task. */
  task: Pick<Sized, 'resources' | 'block'>;
  pod: PodTemplate;
}

/** Work that is written in place, or that is referred to. */
export type Source<Spec> = { spec: Spec; reference?: undefined } | { spec?: undefined; reference: Reference };

/** The items of each parameter that is an array. Any other has none. */
export type Lists = Map<string, (string | undefined)[] | undefined>;

export interface Matrix {
  /** `$(params.x[*])` is one item, for all of that parameter's. */
  params: [name: string, items: (string | undefined)[]][];
  included: Params[];
}

export interface PipelineTask {
  name: string;
  nameSpan: Span;
  span: Span;
  timeout?: Field<Nanos>;
  retries?: Field<number>;
  onError?: Field<'continue' | 'stopAndFail'>;
  runAfter: Mention[];
  /** The tasks whose results it uses. */
  resultsOf: Mention[];
  guarded: boolean;
  params: Params;
  told: Told[];
  /** What it sets is unknown in `params`. */
  matrix?: Matrix;
  /** The pipeline's name for each of its workspaces. */
  workspaces: [own: string, outer: string][];
  /** At most one of these three. */
  task?: Source<TaskSpec>;
  pipeline?: Source<PipelineSpec>;
  custom?: boolean;
}

export interface PipelineSpec {
  tasks: PipelineTask[];
  finally: PipelineTask[];
  /** The `finally` key. */
  finallyKey?: Span;
  defaults: Params;
  lists?: Lists;
  /** A template may add tasks, or names them. */
  open: boolean;
}

export interface Timeouts {
  pipeline?: Field<Nanos>;
  tasks?: Field<Nanos>;
  finally?: Field<Nanos>;
}

/** An entry of `taskRunSpecs`. */
export interface Override extends Mention {
  owner: Span;
  timeout?: Field<Nanos>;
  sizing: Sizing;
}

/** Where Pipelines-as-Code looks for what a resource refers to. */
export interface Sources {
  pipeline: string[];
  task: string[];
}

interface Base extends Resource {
  /** The `spec` mapping. */
  spec: Span;
  sources?: Sources;
}

export interface PipelineRun extends Base {
  kind: 'PipelineRun';
  timeouts: Timeouts;
  timeoutsKey?: Span;
  /** v1beta1's `spec.timeout`. */
  legacyTimeout?: Field<Nanos>;
  overrides: Override[];
  /** A template may add entries to `taskRunSpecs`. */
  overridesAreOpen: boolean;
  pod: PodTemplate;
  workspaces: Volumes;
  params: Params;
  lists: Lists;
  told: Told[];
  pipeline?: Source<PipelineSpec>;
}

export interface TaskRun extends Base {
  kind: 'TaskRun';
  timeout?: Field<Nanos>;
  retries?: Field<number>;
  sizing: Sizing;
  workspaces: Volumes;
  params: Params;
  told: Told[];
  task?: Source<TaskSpec>;
}

export interface Pipeline extends Base {
  kind: 'Pipeline';
  pipeline: PipelineSpec;
}

export interface Task extends Base {
  kind: 'Task' | 'ClusterTask';
  task: TaskSpec;
  /** It says something about requests, limits or what has to fit in them. */
  isSized: boolean;
}

export interface StepAction extends Base {
  kind: 'StepAction';
  defaults: Params;
  script: Script;
  workload: Workload;
}

export type TektonResource = PipelineRun | TaskRun | Pipeline | Task | StepAction;
