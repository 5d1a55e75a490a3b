import type { Nanos } from '../base/duration';
import type { Limit, Work } from '../budget';
import type { Edit, Span } from '../yaml';

export const SEVERITIES = ['error', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Negative when `a` is the more severe. */
export const bySeverity = (a: Severity, b: Severity): number => SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b);

const atMost = (cap: Severity, severity: Severity): Severity => (bySeverity(severity, cap) < 0 ? cap : severity);

/** Every rule, with its usual severity. The ids are public: see docs/rules.md. */
export const RULES = {
  'invalid-duration': { severity: 'error', summary: 'A duration that the field refuses, or that breaks at run time' },
  'invalid-retries': { severity: 'error', summary: 'A retry count, policy or backoff that cannot be used' },
  'invalid-graph': { severity: 'error', summary: 'Tasks that wait for each other, or for one that does not exist' },
  'misplaced-field': { severity: 'error', summary: 'A timing field where none exists or is allowed' },
  'impossible-budget': {
    severity: 'error',
    summary: 'A budget that the engine refuses, or that has run out at the start',
  },
  'cannot-finish': { severity: 'error', summary: 'Work that provably needs more time than its limit' },
  'unreachable-timeout': { severity: 'warning', summary: 'A timeout that an outer limit always comes before' },
  'retries-overrun': { severity: 'warning', summary: 'Retries that cannot all get their time' },
  'ineffective-setting': { severity: 'warning', summary: 'A timing setting that does not do what it says' },
  'finally-at-risk': { severity: 'info', summary: 'Cleanup that can be lost or cut short' },
  'path-overrun': { severity: 'info', summary: 'Written timeouts on one path that add up to more than the budget' },
  'default-timeout-applies': {
    severity: 'info',
    summary: 'A task that stops at the default although its run was raised',
  },
  'retries-without-timeout': { severity: 'info', summary: 'Retries that one hung attempt leaves no time for' },
  'unbounded-retries': { severity: 'info', summary: 'Retries with no limit, deadline or expression' },
  'nested-retries': { severity: 'info', summary: 'Retry strategies that multiply' },
  'invalid-taint': { severity: 'warning', summary: 'A `kubectl taint` that kubectl would refuse' },
  'blocks-drain': { severity: 'warning', summary: 'A disruption budget that looks permissive but allows no eviction' },
  'tight-timeout': { severity: 'warning', summary: 'A limit that past runs came within 10% of, or passed' },
  'no-room-for-retry': { severity: 'info', summary: 'A retry that cannot fit at the times of past runs' },
  'unreadable-file': { severity: 'error', summary: 'A Tekton or Argo file that is broken YAML or past a limit' },
} as const satisfies Record<string, { severity: Severity; summary: string }>;

export type RuleId = keyof typeof RULES;

export const isRuleId = (text: string): text is RuleId => Object.hasOwn(RULES, text);

export interface Related {
  span: Span;
  message: string;
}

export interface Fix {
  title: string;
  edits: Edit[];
  /** Cannot change what the author meant, so `--fix` may apply it. */
  safe?: boolean;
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
