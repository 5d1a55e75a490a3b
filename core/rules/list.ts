/** Every rule, with its usual severity, in the order in which they run. The ids are public: see docs/rules.md. */
export const RULES = {
  'unknown-field': { severity: 'error', summary: 'A key that the kind does not have' },
  'invalid-value': { severity: 'error', summary: 'A wrong type, name or value, a missing field, or a name used twice' },
  'unknown-reference': { severity: 'error', summary: 'A use of a name that is not declared' },
  'missing-input': { severity: 'error', summary: 'A required parameter, artifact or workspace that is not given' },
  'script-syntax': { severity: 'warning', summary: 'A script that its own shell refuses' },
  'invalid-duration': { severity: 'error', summary: 'A duration that the field refuses, or that breaks at run time' },
  'invalid-retries': { severity: 'error', summary: 'A retry count, policy or backoff that cannot be used' },
  'invalid-graph': { severity: 'error', summary: 'Tasks that wait for each other, or for one that does not exist' },
  'misplaced-field': { severity: 'error', summary: 'A timing field in a place that does not take it' },
  'impossible-budget': {
    severity: 'error',
    summary: 'A budget that the engine refuses, or that has run out at the start',
  },
  'cannot-finish': { severity: 'error', summary: 'Work that provably needs more time than its limit' },
  'unreachable-timeout': {
    severity: 'warning',
    summary: 'A timeout that is never reached, because a limit around it is shorter',
  },
  'retries-overrun': { severity: 'warning', summary: 'Retries that cannot all get their time' },
  'ineffective-setting': { severity: 'warning', summary: 'A timing setting that does not do what it says' },
  'finally-at-risk': { severity: 'info', summary: 'Cleanup that can be lost or cut short' },
  'path-overrun': { severity: 'info', summary: 'Written timeouts on one path that add up to more than the budget' },
  'cron-overlap': { severity: 'info', summary: 'A run that may outlast the gap in its schedule' },
  'default-timeout-applies': {
    severity: 'info',
    summary: 'A task or a tool that stops at its default although it was given longer',
  },
  'retries-without-timeout': {
    severity: 'info',
    summary: 'Retries with no timeout, so that one hung attempt uses all the time',
  },
  'unbounded-retries': { severity: 'info', summary: 'Retries with no limit, deadline or expression' },
  'nested-retries': { severity: 'info', summary: 'Retry strategies that multiply' },
  'invalid-taint': { severity: 'warning', summary: 'A `kubectl taint` that kubectl would refuse' },
  'blocks-drain': { severity: 'warning', summary: 'A disruption budget that looks permissive but allows no eviction' },
  'invalid-resources': { severity: 'error', summary: 'A request above its limit, or a quantity that cannot be used' },
  'memory-overrun': { severity: 'warning', summary: "A heap or a memory-backed volume above its container's limit" },
  'tight-memory': {
    severity: 'warning',
    summary: 'A memory limit that past runs were killed at, or came within 10% of',
  },
  'tight-timeout': { severity: 'warning', summary: 'A limit that past runs came within 10% of, or passed' },
  'no-room-for-retry': { severity: 'info', summary: 'A retry that cannot fit at the times of past runs' },
  'unreadable-file': { severity: 'error', summary: 'A Tekton or Argo file that is broken YAML or past a limit' },
} as const satisfies Record<string, { severity: 'error' | 'warning' | 'info'; summary: string }>;

export type RuleId = keyof typeof RULES;

export const isRuleId = (text: string): text is RuleId => Object.hasOwn(RULES, text);
