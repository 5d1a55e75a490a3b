/** What an Argo resource declares to others and asks of them. It outlives the YAML tree. */
import type { Finding, Mention, Names, Reference } from '../../../model';
import type { Span } from '../../../yaml';

/** An error where Argo's validation looks, a warning where only the run would fail, or no verdict. */
export type Level = 'error' | 'warning' | undefined;

/** An input or an argument. It `isBare` if it has no value of its own, and an input then needs an argument. */
export interface Slot extends Mention {
  isBare: boolean;
}

export interface Slots<T extends Mention = Slot> {
  parameters: Names<T>;
  artifacts: Names<T>;
}

/** A template as its callers see it. What is unknown counts as allowed. */
export interface Signature {
  inputs: Slots;
  outputs: Slots<Mention>;
  hasResult: boolean;
  isDaemon: boolean;
  /** Those that Argo validates with it: hooks are left out. */
  calls: Call[];
  /** The workflow's parameters that it cannot do without. */
  globals: Map<string, Mention>;
}

/** A use of what a step or task gives: `path` is what follows its name in a tag. */
export interface Read {
  step: Mention;
  path: Mention[];
  level: Level;
}

export interface Call {
  template?: Mention;
  reference?: Reference;
  /** Absent where whoever submits the workflow chooses them. */
  arguments?: Slots;
  /** They are the workflow's own, and so need not be for this template. */
  sharesArguments?: boolean;
  level: Level;
  /** It has `withItems` or `withParam`, so its output parameters can be read as one list. */
  isAggregate?: boolean;
  /** Those that wait for its `reference` to be resolved. */
  reads: Read[];
}

export interface Contract {
  /** A WorkflowTemplate or ClusterWorkflowTemplate. */
  isTemplate: boolean;
  /** The controller's defaults are merged in before it is validated: a Workflow with no `workflowTemplateRef`. */
  isMergedFirst: boolean;
  /** The findings that hold unless those defaults supply what is `absent`. */
  unsupplied: Finding[];

  templates: Names<Mention & Signature>;
  arguments: Slots;
  /** Each is null if it is surely not set, and undefined if it is unknown. */
  entrypoint?: Mention | null;
  onExit?: Mention | null;
  base?: Reference;
  /** The calls that need another resource: those with a `templateRef`, and with a `base` the workflow's hooks. */
  pending: Call[];
  /** Where to say something about the spec as a whole. */
  head: Span;
}

export const SORTS = ['parameters', 'artifacts'] as const;
