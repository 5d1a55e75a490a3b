import type { Nanos, Version } from '../base';
import type { Container, Limit, Work } from '../budget';
import { RULES, type RuleId } from '../rules/list';
import type { Edit, Span } from '../yaml';

export const SEVERITIES = ['error', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Negative when `a` is the more severe. */
export const bySeverity = (a: Severity, b: Severity): number => SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b);

const atMost = (cap: Severity, severity: Severity): Severity => (bySeverity(severity, cap) < 0 ? cap : severity);

export interface Related {
  span: Span;
  message: string;
}

export interface Fix {
  title: string;
  edits: Edit[];
  /** Cannot change what the author meant, so `--fix` may apply it. */
  safe?: boolean;
  /** It adds no fault, though it may bring to light one that the misspelling hid. */
  isRespelling?: boolean;
  /** It may break other runs, so a message does not advise it. A quick fix is tried on them first. */
  mayHarmOthers?: boolean;
}

export interface Finding {
  rule: RuleId;
  severity: Severity;
  /** Plain text in which names and values stand between backticks. */
  message: string;
  span: Span;
  related: Related[];
  /** Worked out on demand: most findings are never asked for theirs. */
  fixes?: () => Fix[];
  /** The work that it is about, the limit that this passes, and by how much. */
  work?: Work;
  limit?: Limit;
  excess?: Nanos;
  /** The task that it is about, when `work` is something inside that. */
  about?: string;
  /** The container that it is about, in place of `work`. */
  container?: Pick<Container, 'name' | 'span'>;
  /** What it finds missing, where a controller's defaults could supply that: `entrypoint`, `volume cache`. */
  absent?: string;
  /** It holds only for these releases of an engine. With none configured, the newest is assumed. */
  releases?: { of: 'tektonVersion' | 'argoVersion'; from?: Version; before?: Version };
}

export type FindingDetails = Partial<Omit<Finding, 'rule' | 'message' | 'span'>>;

/** A finding at the rule's usual severity. One that rests on an assumed limit says so, and is at most a warning. */
export function finding(rule: RuleId, span: Span, message: string, details: FindingDetails = {}): Finding {
  const { limit, severity = RULES[rule].severity, related = [] } = details;
  const limitSpan =
    limit?.span && (limit.span.file !== span.file || limit.span.start !== span.start) ? limit.span : undefined;
  return {
    ...details,
    rule,
    span,
    severity: limit?.assumption ? atMost('warning', severity) : severity,
    message: limit?.assumption ? `${message} ${limit.assumption}` : message,
    related: limitSpan ? [{ span: limitSpan, message: 'The limit comes from here.' }, ...related] : related,
  };
}

/** Their messages say what to change in words of their own. */
const ADVISED: RuleId[] = ['unknown-field', 'invalid-value', 'unknown-reference', 'missing-input', 'misplaced-field'];

/** The message as a user reads it: with what its fixes would change, since a log has no light bulb. */
export function withAdvice({ rule, message, fixes }: Finding): string {
  const isAdvised = ({ isRespelling, mayHarmOthers }: Fix): boolean => !isRespelling && !mayHarmOthers;
  const offered = ADVISED.includes(rule) ? [] : (fixes?.() ?? []).filter(isAdvised);
  const ways = offered.slice(0, 3).map(({ title }) => title[0]!.toLowerCase() + title.slice(1));
  return ways.length ? `${message} To fix it, ${ways.join(', or ')}.` : message;
}
