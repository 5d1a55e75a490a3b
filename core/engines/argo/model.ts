/** What is kept of Argo's objects: only what bears on time and memory. */
import type { Nanos } from '../../base';
import type { Quantity, QuantitySlot, Requirements } from '../../budget';
import type { Field, Mention, Reference, Resource, Volumes, Workload } from '../../model';
import type { Script } from '../../script';
import type { Span } from '../../yaml';
import type { Spelling } from './spellings';

/** A parameter that is named but has no literal value maps to undefined. */
export type Params = Map<string, string | undefined>;

/** Where the parameters that read as quantities are written. */
export type Places = ReadonlyMap<string, Pick<Quantity, 'span' | 'slot'>>;

/** A field whose value may come from parameters, and so differ from call to call. */
export interface Setting<T> extends Field<T> {
  name: string;
  owner: Span;
  isQuoted: boolean;
  /** It is from `workflowDefaults`: the keys between `owner` and the place where the workflow would override it. */
  under?: string[];
  /** Its text while that holds `{{…}}`, and how to read it once they are filled in. */
  deferred?: { text: string; spelling: Spelling<T> };
}

export interface Backoff {
  key: Span;
  span: Span;
  duration?: Setting<Nanos>;
  factor?: Setting<number>;
  cap?: Setting<Nanos>;
  maxDuration?: Setting<Nanos>;
}

export interface Strategy {
  key: Span;
  span: Span;
  /** All of it is from `workflowDefaults`. */
  isDefault: boolean;
  limit?: Setting<number>;
  policy?: Setting<string>;
  expression?: Setting<string>;
  backoff?: Backoff;
}

/** What a `podSpecPatch` may replace, after everything else has been applied. */
export interface Patch {
  deadline: boolean;
  command: boolean;
  pod: PodLayer;
}

/** A container, as one place describes it. */
export interface Member {
  /** The key that it stands under. */
  under: 'container' | 'script' | 'containerSet' | 'sidecars' | 'initContainers' | 'containers';
  name: string;
  nameSpan: Span;
  resources: Requirements;
  /** Where its requirements are, or would be. A patch has no such place. */
  block?: QuantitySlot;
  workload: Workload;
  /** It also mounts all that the main container does. */
  mirrors: boolean;
  /** It has ended before the main container starts. */
  isAwaited: boolean;
}

/** What a template, `templateDefaults` or a `podSpecPatch` says about a pod. */
export interface PodLayer {
  members: Member[];
  /** A template may add containers, or change any. */
  open: boolean;
  /** `podResources`. */
  resources: Requirements;
  volumes: Volumes;
}

/** What `templateDefaults` can supply. */
export interface Timing {
  deadline?: Setting<Nanos>;
  timeout?: Setting<Nanos>;
  pendingTimeout?: Setting<Nanos>;
  strategy?: Strategy;
  patch?: Patch;
}

export interface Container {
  name: string;
  nameSpan: Span;
  script: Script;
  needs: string[];
}

export type Body =
  | { type: 'pod'; init: Container[]; containers: Container[] }
  | { type: 'steps'; groups: Call[][]; open: boolean }
  | { type: 'dag'; tasks: Call[]; target?: string; open: boolean }
  | { type: 'suspend'; duration?: Setting<Nanos> }
  | { type: 'http'; timeout?: Setting<Nanos> }
  | { type: 'plugin' | 'unknown' };

export interface Template extends Timing {
  name: string;
  nameSpan: Span;
  span: Span;
  inputs: Params;
  inputPlaces: Places;
  body: Body;
  pod: PodLayer;
  parallelism?: Setting<number>;
  isDaemon: boolean;
  /** A cached result may stand in for it. */
  isMemoized: boolean;
  takesLock: boolean;
}

/** A template to run, and its arguments. With a `reference` it lies in another resource. */
export interface Invocation {
  template: Template | Mention | undefined;
  reference?: Reference;
  args: Params;
  /** A template may add arguments. */
  argsAreOpen?: boolean;
  places?: Places;
  guarded: boolean;
}

export type Loop =
  /** Each item as its `item` and `item.KEY` variables. */
  | { over: 'items'; items: Params[] }
  | { over: 'sequence'; count?: string; start?: string; end?: string; format?: string }
  | { over: 'json'; text: string }
  | { over: 'unknown' };

/** A step or a DAG task. */
export interface Call extends Invocation {
  name: string;
  nameSpan: Span;
  continues: boolean;
  loop?: Loop;
  /** Its `when` lets only some of the items run. */
  filtersItems?: boolean;
  exit?: Invocation;
  needs: Mention[];
  /** How `depends` reads: any of them may be skipped, all must succeed, or something that we do not follow. */
  demands: 'usual' | 'success' | 'other';
}

export interface Spec {
  span: Span;
  entrypoint?: Mention;
  exit?: Invocation;
  params: Params;
  /** It may pass any other parameter too. */
  paramsAreOpen?: boolean;
  places: Places;
  podResources?: Requirements;
  volumes: Volumes;
  deadline?: Setting<Nanos>;
  strategy?: Strategy;
  patch?: Patch;
  defaults: Timing;
  /** What each `templateDefaults` says about pods, the Workflow's own last. */
  defaultPods: PodLayer[];
  defaultsKey?: Span;
  parallelism?: Setting<number>;
  templates: Template[];
  /** Every `templateRef`, also in hooks and other places that are no part of a budget. */
  references: Reference[];
  /** `workflowTemplateRef`. */
  base?: Reference;
}

export interface Cron {
  concurrency?: Setting<string>;
  /** Absent unless all its starts are known. */
  schedule?: { shortest: Nanos; longest: Nanos; span: Span; whole: Span; mayStop: boolean; startsLate: boolean };
}

export interface ArgoResource extends Resource {
  spec: Spec;
  cron?: Cron;
}
