import { bySeverity, type Severity } from '../../core';

/** Every text is plain, and holds no environment value and no line of a log. */
export interface Finding {
  id: string;
  severity: Severity;
  message: string;
  evidence: string[];
  remedy: string;
  /** The container that it is about, unless it is about the whole pod. */
  container?: string;
  /** Every healthy pod passes through this state, so it is told only to someone who asks. */
  routine?: boolean;
}

export const worstFirst = (findings: Finding[]): Finding[] =>
  findings.toSorted((a, b) => bySeverity(a.severity, b.severity));
