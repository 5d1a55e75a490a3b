import type { Nanos } from '../base/duration';
import type { Version } from '../base/version';
import type { RuleId, Severity } from './finding';

/** What is known about the cluster, and what the team wants to hear. Whatever is absent is assumed. */
export interface Settings {
  tektonVersion?: Version;
  argoVersion?: Version;
  /** Tekton's `default-timeout-minutes`. Zero is no limit. */
  defaultTimeout?: Nanos;
  rules?: Partial<Record<RuleId, Severity | 'off'>>;
}
