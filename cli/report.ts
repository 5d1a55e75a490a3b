import type { RuleId, Severity } from '../core';

/** Lines and columns count from 1, and columns are UTF-16 units. `file` is relative to the working directory. */
export interface Location {
  file: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

export interface Reported extends Location {
  rule: RuleId;
  severity: Severity;
  message: string;
  related: (Location & { message: string })[];
}

export interface Report {
  files: number;
  /** How many of the files an internal error left unchecked. */
  failures: number;
  /** How many references to definitions they have, and what could not be judged. */
  references: number;
  unchecked: { file: string; line: number; of: 'reference' | 'file'; reason: string }[];
  listsUnchecked: boolean;
  /** How many findings the baseline covers, and how many others `--min-severity` leaves out. */
  baselined: number;
  belowMinimum: number;
  findings: Reported[];
  /** The place where a finding's cause is written, and whether it is only the copy that a run's file shows. */
  causeOf: (index: number) => string;
  isCopy: (index: number) => boolean;
  /** Stays the same when lines move. */
  identityOf: (index: number) => string;
  /** The line on which a finding starts. */
  sourceOf: (index: number) => string;
}
