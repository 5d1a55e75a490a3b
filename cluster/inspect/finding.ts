export type Severity = 'error' | 'warning' | 'info';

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

const ORDER: Severity[] = ['error', 'warning', 'info'];

export const worstFirst = (findings: Finding[]): Finding[] =>
  findings.toSorted((a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity));

/** Drops the lines of evidence whose condition did not hold. */
export const known = (...lines: (string | false | 0 | null | undefined)[]): string[] =>
  lines.filter((line): line is string => !!line);
