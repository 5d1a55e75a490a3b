/** What the engines and the project know of each other. */
import { formatDuration, SECOND, type Nanos } from '../base';
import type { Bound, Derived, Limit, Quantity, Slot, Work } from '../budget';
import { asScalar, get, textAt, type Edit, type Mapping, type Node, type Scalar, type Span } from '../yaml';
import { isPlaceholder } from './field';
import type { Finding, Severity } from './finding';
import type { Listener } from './names';
import type { Settings } from './settings';

/** What bears on a resource although that does not refer to it: a caller, a trigger, a controller's defaults. */
export interface Tagged {
  span: Span;
  namespace?: string;
  /** What it is found by. Its engine chooses the words. */
  tags?: string[];
}

/** One of a controller's defaults in the repository. Its tag is its key in the settings. */
export interface StatedDefault extends Tagged {
  settings: Settings;
}

/** Each question is recorded, so that a change to its answer has the asker judged again. */
export interface Others {
  /** Within the repository, in the order of their files. With `like`, the shelf is searched for near misses of that name. */
  tagged<T extends Tagged>(tag: string, like?: string): T[];
  /** Those of them that are nearest to `from`, if their namespaces allow. */
  nearest<T extends Tagged>(tag: string, from: Tagged): T[];
  /** Follows a reference that is no part of the plan. */
  resolve(reference: Reference, from: Resource): Resolution;
}

/** A value that takes the place of a variable in the text at `at`. */
export interface Given {
  at: Span;
  value: Scalar;
  isWhole: boolean;
}

/** A held resource with the values that something starts it with. */
export interface Filling {
  root: Node;
  given: Given[];
  /** Such as "the Trigger `push`". */
  by: string;
  /** Why it may be started with others. */
  doubt?: { atMost: Severity; why: string };
}

/** How a resource stands inside another object, or inside a patch. */
export interface Holder {
  /** See `Reader`. */
  inTrigger?: boolean;
  /** It exists only once its holder has made it: nothing can refer to it, and it cannot be run from its file. */
  isDetached?: boolean;
  /** The object that Kustomize would see. */
  outermost?: Pick<Resource, 'kind' | 'name'>;
  /** Empty if none of its variables has a known value. */
  fillings?(others: Others): Filling[];
}

export interface Resource extends Tagged {
  kind: string;
  /** For display: the name, or else the `generateName`. */
  title: string;
  /** What a reference can find it by. */
  name?: string;
  nameSpan: Span;
  /** Whether anything in it bears on the timing of whatever refers to it. */
  matters: boolean;
  /** A run that has already been, as exported from a cluster. It says nothing about other files. */
  isRecord: boolean;
  /** It is only ever part of another definition, and cannot be run. */
  isFragment?: boolean;
  /** What it declares to others and asks of them, as its engine's `check` gave it. */
  contract?: object;
  holder?: Holder;
}

export function readResource(kind: string, root: Mapping): Resource {
  const name = asScalar(get(root, 'metadata', 'name'));
  const title = name ?? asScalar(get(root, 'metadata', 'generateName'));
  const namespace = textAt(root, 'metadata', 'namespace');
  return {
    kind,
    title: title?.text ?? kind,
    name: name && !isPlaceholder(name.text) ? name.text : undefined,
    namespace: namespace && !isPlaceholder(namespace) ? namespace : undefined,
    span: root.span,
    nameSpan: title?.span ?? get(root, 'kind')?.span ?? root.span,
    matters: true,
    isRecord: ['startTime', 'startedAt'].some((key) => get(root, 'status', key)),
  };
}

export interface LimitRange extends Pick<Resource, 'kind' | 'title' | 'name' | 'namespace' | 'span'> {
  /** Its namespace is written, if only as a placeholder. */
  hasNamespace: boolean;
  bounds: Bound[];
  limits: ReadonlyMap<string, Quantity>;
  /** The request of a container that has none, and the least that one may have. */
  requests: ReadonlyMap<string, Quantity>;
  min: ReadonlyMap<string, Quantity>;
}

export type Reference = { kind: string; span: Span } & (
  | {
      via: 'name';
      name: string;
      /** The mapping that it is. One that a resolver follows has none. */
      mapping?: Span;
      namespace?: string;
      /** Pipelines-as-Code: where its annotations say to look before `.tekton/`. */
      sources?: string[];
    }
  | { via: 'git'; url: string; path: string }
  /** From a bundle, whose image is `source`, or from the hub, for which that is `hub/NAME`. */
  | { via: 'catalog'; source: string; name: string; version?: string }
  /** `why` completes "It is unknown because …". */
  | { via: 'elsewhere'; why: string }
);

export type Resolution<T extends Resource = Resource> = (
  { target: T; why?: undefined } | { target?: undefined; why: string; candidates?: T[] }
) & {
  /** The cluster fetches its own copy, which may differ. */
  isFetched?: boolean;
};

export interface Planner extends Listener {
  settings: Settings;
  /** Past runs tell about the subject, so it needs a plan even if nothing in it has a limit. */
  hasPast?: boolean;
  /** Those among the files that seem to be in the subject's namespace. */
  limitRanges?: LimitRange[];
  /** A run from a cluster has none. */
  others?: Others;
  resolve<T extends Resource>(reference: Reference, from: Resource): Resolution<T>;
}

/** A resource together with all that it refers to, as work. */
export interface Plan {
  root: Work;
  /** Pods that the run sizes, of a pipeline that is unknown. They have no place in `root`. */
  unplaced?: Work[];
  /** False for a definition that is judged without a run, and so without a budget. */
  isRun: boolean;
  /** Where the subject names its definition, for a finding that has no better place in the subject's file. */
  anchor: Span;
  /** Whose past runs tell about it, the most particular first. */
  historyKeys: string[];
  /** The edits that give its phases these lengths, whichever budgets it has now. */
  fit?(phases: Nanos[]): Edit[];
  /** The engine's own checks that need the sums. */
  review?(derived: Derived): Finding[];
  /** The edits that give limits new amounts, with whatever else the engine then needs in order to admit the run. */
  resize(wanted: Map<Limit, Nanos>): Edit[] | undefined;
}

/** A `generateName` loses its last dash when it becomes a label, and a label holds 63 characters. */
export const historyKey = (kind: string, name: string | undefined): string[] =>
  name ? [`${kind} ${name.slice(0, 63).replace(/[-.]+$/, '')}`] : [];

export const keyOfReference = (reference: Reference | undefined): string[] =>
  reference?.via === 'name' ? historyKey(reference.kind, reference.name) : [];

export function setSlot({ owner, path, form, newItem }: Slot, value: Nanos | number): Edit {
  const count = typeof value === 'number' ? value : Number((value + SECOND - 1n) / SECOND);
  const spelled = form === 'duration' ? formatDuration(BigInt(value)) : form === 'integer' ? count : String(count);
  return newItem
    ? { op: 'prepend', owner, path: path.slice(0, -1), item: { ...newItem, [path.at(-1)!]: spelled } }
    : { op: 'set', owner, path, value: spelled };
}

/** Resizes limits that depend on no other. */
export function resizeEach(wanted: Map<Limit, Nanos>): Edit[] | undefined {
  const edits = [...wanted].flatMap(([{ slot }, amount]) => (slot ? [setSlot(slot, amount)] : []));
  return edits.length === wanted.size ? edits : undefined;
}
