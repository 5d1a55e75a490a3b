/** The requests between Headroom's own client and server, beyond the language server protocol. Everything here is plain JSON. */
import type { JsonObject } from './base';
import type { Series } from './history/series';
import type { WorkId } from './run';

/** The `initializationOptions` of our own extension. */
export interface ClientOptions {
  /** It has the `headroom.…` commands. */
  hasCommands?: boolean;
  /** The workspace is not trusted, so the commands that reach a cluster are off. */
  isRestricted?: boolean;
  /** What has never been saved has no `file:` URI. */
  opensOnlySaved?: boolean;
  /** The settings. */
  headroom?: unknown;
}

/** Lines and characters count from 0, as in LSP. */
export interface Place {
  uri: string;
  range: { start: { line: number; character: number }; end: { line: number; character: number } };
}

/** A resource as it stands in its buffer, read the way Kubernetes reads YAML. */
export interface Source {
  kind: string;
  /** The name, or else the `generateName`. */
  title: string;
  object: JsonObject;
  /** The whole resource. */
  place: Place;
  /** Where in `object` each reference stands that the workspace resolves: 0 is the runnable, and 1 its first definition. */
  references: { path: string[]; target: number }[];
}

export interface Runnable extends Source {
  /** The definitions in the workspace that it refers to by name, at any distance. */
  definitions: Source[];
  /** The text of each template placeholder in it or its definitions that nothing has filled. */
  placeholders: string[];
  /** The messages of the errors in it or its definitions, and of names that are ambiguous. */
  errors: string[];
}

/** An attempt that really ran, in seconds from the start of its run. */
export interface ActualAttempt {
  /** The `id` of its row, which the members of a matrix or a loop share. */
  row: string;
  label: string;
  number: number;
  start: number;
  /** For one that is still going, the present. */
  end: number;
  outcome: 'running' | 'succeeded' | 'failed' | 'cut';
}

/** A run's budget as a picture. Times are seconds from its start. */
export interface Timeline {
  title: string;
  /** Its worst case against its budget. */
  summary: string;
  /** The same work, laid out at different lengths. The first is the one to show at first. */
  charts: Chart[];
}

export interface Chart {
  basis: 'ceilings' | 'written' | 'observed';
  rows: Row[];
  lines: { label: string; at: number; text: string; place?: Place }[];
  end: number;
  /** Whether rows were left out because there are too many. */
  isPartial: boolean;
  /** False when no length at all is known, so that the picture shows only the order. */
  isToScale: boolean;
}

export interface Row {
  /** The path of its work. */
  id: string;
  name: string;
  depth: number;
  /** A phase or a group, whose rows follow. */
  isGroup: boolean;
  place?: Place;
  start: number;
  end: number;
  /** `floor` is the part of an attempt that it provably needs. `more` stands for the rest of a long series. */
  segments: { kind: 'attempt' | 'wait' | 'more'; start: number; length: number; floor: number }[];
  /** Its length is not known, so it is drawn with an open end. */
  isOpen: boolean;
  /** Its length is a default or an inherited limit, and is not written on it. */
  isImplied: boolean;
  /** Where a limit ends it, if one does. At or before `start`, it never starts. */
  cutAt?: number;
  /** Even the least time that it needs passes that limit, or its own. Any other cut is only the worst case. */
  cannotFinish?: boolean;
  isOnLongestPath: boolean;
  /** How long an attempt took in past runs. */
  observed?: { median: number; p95: number };
  /** Its length in words, such as "4 × 15m = 1h". */
  label: string;
  /** Sentences in which names stand between backticks. */
  details: string[];
  /** Those of them that the bar and the label do not already tell: past runs, and what is unknown. */
  remarks: string[];
}

export interface TimelineChoice {
  id: string;
  label: string;
}

/** What a timeline shows, with enough to find it again after a rename or a reload. */
export interface TimelineSubject {
  uri: string;
  id: string;
  choices: TimelineChoice[];
  /** Of the file's text. */
  digest: string;
}

export interface WantedPlan {
  /** Its history keys, its own first. */
  keys: string[];
  /** The definition that each task refers to, by the task's path. */
  definitions: [path: string, key: string][];
}

/** What tells the past runs of some files from others. */
export interface Wanted {
  /** The kinds of run that can tell about them. */
  kinds: string[];
  /** The history keys of the files' own resources, and of what those are runs of. */
  keys: string[];
  /** Also those of other files that refer to them. */
  plans: WantedPlan[];
}

/** What adding runs to history files did. */
export interface Saved {
  /** The finished runs that were found, and how many of them no file held yet. */
  runs: number;
  added: number;
  /** Where they ran. */
  namespaces: string[];
  /** The history files that hold them. */
  files: string[];
}

/** A piece of a run from a cluster. `keys` are the run's history keys, the most particular first. */
export interface RunPart {
  keys: string[];
  work?: WorkId;
  step?: string;
  /** Asks for the place of its timeout or budget, or of its retries' window, where one is written. */
  limit?: 'limit' | 'window';
}

export interface Requests {
  /**
   * The runs that involve a file, and the timeline of one: that with `id`, or else that at `line`. With the `choices` of
   * an earlier answer, no other run stands in for it. `isRestored` waits for the whole workspace to be read.
   */
  'headroom/timeline': {
    params: Partial<TimelineSubject> & { uri: string; line?: number; isRestored?: boolean };
    result: (TimelineSubject & { timeline: Timeline }) | null;
  };
  /** For a run from a cluster, by what `definitionsOf` gives. */
  'headroom/timelineOf': { params: { kind: string; definitions: string }; result: Timeline | null };
  /** What tells the past runs of a file from others. */
  'headroom/wantedRuns': { params: { uri: string }; result: Wanted };
  /** Holds runs in memory, in place of those of other namespaces. */
  'headroom/addHistory': { params: { namespace: string; series: Series[] }; result: null };
  /** Adds runs to the history file that serves a file. Gives its path and how many runs are new to it, or why not. */
  'headroom/saveHistory': {
    params: { uri: string; series: Series[] };
    result: { path: string; added: number } | { refusal: string };
  };
  /** The workspace has left Restricted Mode. */
  'headroom/trust': { params: object; result: null };
  'headroom/clearHistory': { params: object; result: null };
  /** Either the edits, by URI, with the evidence for each value and what is left out; or why there are none. */
  'headroom/suggestTimeouts': {
    params: { uri: string };
    result:
      | {
          title: string;
          reasons: string[];
          notes: string[];
          changes: Record<string, { range: Place['range']; newText: string }[]>;
        }
      | { refusal: string };
  };
  /** The resources in a file that can be run. */
  'headroom/runnables': { params: { uri: string }; result: Runnable[] };
  /** Where the workspace defines it. `uri` is the file that the run was started from. */
  'headroom/locate': { params: RunPart & { uri?: string }; result: (Place & { what: string }) | null };
}
