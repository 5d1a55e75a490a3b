/** What an engine says about a run. Nothing here or in the arithmetic knows which engine it was. */
import type { Nanos } from '../base';
import { spanKey, type Edit, type Span } from '../yaml';
import type { Amount } from './amount';
import type { Container, Requirements } from './container';

export type Origin = 'written' | 'derived' | 'configured' | 'assumed';

/** The key that holds a value, or would hold it. */
export interface Slot {
  owner: Span;
  path: string[];
  /** How the value is spelled: `1h30m`, `5400` or `"5400"`. */
  form: 'duration' | 'integer' | 'quoted-integer';
  /** The key belongs in a new item of the list that the rest of `path` leads to, beside these entries. */
  newItem?: Record<string, string>;
}

export interface Limit {
  amount: Amount;
  origin: Origin;
  /** A noun phrase in the file's own names, such as "`timeouts.tasks`". */
  label: string;
  /** How the amount came about, unless it is simply written. */
  detail?: string;
  /** Where a written value stands, if not on the work itself. */
  source?: 'elsewhere' | 'parameter';
  /** What was assumed and which setting confirms it. A finding that rests on this is at most a warning. */
  assumption?: string;
  /** How much of it is beyond doubt, if not all. Zero for what only looks like a limit on this work. */
  firm?: Nanos;
  /** It is a program's own default, which this flag would replace. */
  flag?: string;
  /** It differs from run to run: `amount` is the least, and this the most. Nothing is assumed of what passes this too. */
  atMost?: Nanos;
  /** The written value that it is, or comes from. */
  span?: Span;
  slot?: Slot;
  /** Where a value for this work alone would go, when `slot` is shared with other work. */
  ownSlot?: Slot;
  /** Where a value for this run alone would go, when `slot` is in a definition that the run refers to. */
  runSlot?: Slot;
  /** It counts from when the pod has a node, so the wait for a lock or a node comes on top. */
  fromPod?: boolean;
  /** It stands still while the pod waits for a node. */
  sparesScheduling?: boolean;
  /** Ends an attempt that is still Pending after this long. */
  whilePending?: Nanos;
  /** A shorter limit would leave another setting without effect. */
  atLeast?: Nanos;
  /** A setting on the same work that this one leaves without effect. */
  replaces?: Slot;
}

export type KnownLimit = Limit & { amount: Nanos };

export const isKnownLimit = (limit: Limit | undefined): limit is KnownLimit => typeof limit?.amount === 'bigint';

/** The wait before retry k is `first` × `factor`^(k − 1), and at most `cap`. */
export interface Backoff {
  first: Nanos;
  factor: number;
  cap?: Nanos;
}

export interface Retry {
  /** Retries, not attempts. */
  count: number | 'unlimited' | 'unknown';
  span: Span;
  slot?: Slot;
  backoff?: Backoff | 'unknown';
  backoffSpan?: Span;
  /** No retry starts later than this after the first attempt began. */
  window?: Limit;
  /** Whether the end of the window also ends a retry that is running. */
  windowCuts?: boolean;
  /** Whether an attempt that runs out of time is retried. */
  afterTimeout: boolean;
  /** Whether one whose pod was evicted is, and the policy that decides it. With neither, it always is. */
  afterEviction?: 'always' | 'sometimes' | 'never';
  policy?: string;
  /** An expression may end the retries early. */
  conditional?: boolean;
  /** The label of the setting that it is inherited from. */
  inheritedFrom?: string;
  /** Where a count of zero would end the inheritance for this work alone. */
  optOut?: Slot;
  /** Turns the window into a cap on each wait, which is often what was meant. */
  windowAsCap?: { title: string; edits: Edit[] };
}

export type Role =
  | 'run'
  /** A part of a run with a budget of its own: the tasks, the cleanup. */
  | 'phase'
  /** Steps or a graph of other work. */
  | 'group'
  /** One pod, or whatever stands in for it. */
  | 'task'
  | 'step'
  | 'command'
  /** Time that passes on purpose: a sleep, a suspend. */
  | 'wait';

export interface Work {
  role: Role;
  name: string;
  /** The history key of the resource that it is borrowed from. */
  owner?: string;
  /** The history key of the Task that it runs, which a run that embeds that Task does not record. */
  definition?: string;
  /** Where it is named. */
  span: Span;
  /** The timing fields that bear on it, whether or not they take effect. */
  fields: Span[];
  /** Ends each attempt. */
  limit?: Limit;
  /** Passing this fails the work, but does not end it. */
  verdict?: Limit;
  /** Parameters and variables that look like timeouts for something inside it. They are part of no sum. */
  told?: KnownLimit[];
  /**
   * The least time until its schedule starts it again, where that does not end it. `isMeant`: runs are to overlap.
   * `startsLate`: the last start that was dropped may be made up for.
   */
  period?: KnownLimit & { dropsStarts: boolean; startsLate: boolean; isMeant: boolean };
  /** A setting that was written for it, but has no effect where it runs. */
  ignored?: { label: string; span: Span; amount?: Nanos };
  retry?: Retry;
  /** Where it is given a retry strategy, even one of no retries. */
  strategy?: Span;
  /** Each part comes after the parts that it waits for. */
  parts: Part[];
  /** Time that it provably spends itself. */
  wait?: Nanos;
  /** That time comes from variables or a loop. */
  isComputed?: boolean;
  /** What that time takes for granted, as a sentence. */
  assumption?: string;
  /** The most time that it may spend besides `wait` and `parts`. */
  rest: Amount;
  /** How many of its parts, or how many pods at any depth below it, may run at once. */
  parallelism?: { count: number; of: 'parts' | 'pods'; span: Span };
  /** Runs in a pod of its own. */
  isPod?: boolean;
  /** Those of that pod that its author wrote. */
  containers?: Container[];
  /** The requests and limits of that pod as a whole. */
  podResources?: Requirements;
  /** May wait for a lock before it has a pod. */
  takesLock?: boolean;
  /** The limits around it fail their run, but do not end it. */
  isOwnRun?: boolean;
  /** What a reader should know about it and about all that it holds. */
  within?: string;
  /** Something a reader should know, such as why its definition is unknown. */
  note?: string;
}

/** One use of some work. The same work may be a part in many places. */
export interface Part {
  work: Work;
  /** The name and place of the use, when the work has another. */
  name?: string;
  span?: Span;
  /** Where the use names the work. */
  reference?: Span;
  /** Indexes of earlier parts. */
  after: number[];
  /** May be skipped in a run that succeeds. */
  guarded?: boolean;
  /** May fail in a run that succeeds. */
  mayFail?: boolean;
  /** Enclosing limits do not end it, as with an exit handler. */
  exempt?: boolean;
  /** Copies that run side by side, as in a loop. */
  copies?: number | 'unknown';
  /** How many copies may run at once. */
  width?: number;
}

export const isOptional = (part: Part): boolean => Boolean(part.guarded || part.mayFail);

export const outlastsLimits = ({ exempt, work }: Part): boolean => Boolean(exempt || work.isOwnRun);

/** Parts that run one after another. */
export const inSeries = (parts: Omit<Part, 'after'>[]): Part[] =>
  parts.map((part, index) => ({ ...part, after: index ? [index - 1] : [] }));

/** A run whose phases follow one another. */
export function runOf(name: string, span: Span, phases: Work[]): Work {
  return { role: 'run', name, span, fields: [], parts: inSeries(phases.map((work) => ({ work }))), rest: 0n };
}

/** Its limit is a budget that all of its parts share. */
export const hasBudget = ({ role }: Work): boolean => role === 'run' || role === 'phase';

export const slotKey = ({ owner, path }: Pick<Slot, 'owner' | 'path'>): string => `${spanKey(owner)} ${path.join('.')}`;
