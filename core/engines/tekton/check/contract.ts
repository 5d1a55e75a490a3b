/** What a resource declares and passes. Its lists of calls are in the order of the steps and tasks in `../model`. */
import type { Mention, Names } from '../../../model';
import type { Span } from '../../../yaml';

export const TYPES = ['string', 'array', 'object'] as const;
export type ValueType = (typeof TYPES)[number];

/** Each fact is left out where a template or a variable decides it. */
export interface Value {
  span: Span;
  type?: ValueType;
  text?: string;
  length?: number;
  keys?: string[];
  /** A string that is one variable, which may stand for a whole array or object. */
  isVariable?: boolean;
  /** The parameter that it stands for as a whole. */
  param?: string;
  /** A list or a mapping that Tekton takes for a string, because not all in it is a string. */
  isMixed?: boolean;
}

/** A parameter or a result. */
export interface Typed extends Mention {
  type?: ValueType;
  keys?: Names;
}

export interface Param extends Typed {
  isRequired?: boolean;
  default?: Value;
  choices?: string[];
  /** The highest index at which it is used. */
  lastIndex?: number;
}

export interface Workspace extends Mention {
  /** Undefined where a template decides. */
  isOptional?: boolean;
  /** A variable names it, so an inline task gets it from the run without asking. */
  isNamed?: boolean;
}

export interface Argument extends Mention {
  value?: Value;
  inMatrix?: boolean;
}

export interface Binding extends Mention {
  /** The pipeline's workspace, if `workspace` names one that is optional. */
  optional?: Mention;
  /** The name that neither an inline pipeline nor its run has. */
  absent?: Mention;
}

export interface Passed<T> {
  items: T[];
  open: boolean;
}

/** A run, a pipeline task or a step, as it calls a definition. */
export interface Call {
  name: string;
  span: Span;
  params: Passed<Argument>;
  workspaces: Passed<Binding>;
  inline?: Definition;
  isMatrix?: boolean;
  /** Its reference may mean another definition than the one of that name. */
  isUncertain?: boolean;
}

/** `$(tasks.a.results.b)` or `$(steps.a.results.b)`, where `a` is the call at `producer`. */
export interface ResultUse {
  producer: number;
  result: Mention;
  key?: Mention;
  /** Without the result, the run fails. */
  isNeeded: boolean;
}

export interface Definition {
  params: Names<Param>;
  workspaces: Names<Workspace>;
  results: Names<Typed>;
  /** Its steps or its tasks, `finally` included. */
  members: Names<Member>;
  sidecars?: Names;
  calls: Call[];
  resultUses: ResultUse[];
}

export interface Member extends Mention {
  index: number;
}

export type Contract = { definition: Definition; call?: undefined } | { definition?: undefined; call: Call };
