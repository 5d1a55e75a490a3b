import type { Nanos, Version } from '../base';
import type { RuleId } from '../rules/list';
import type { Severity } from './finding';

/** What is known about the cluster, and what the team wants to hear. Whatever is absent is assumed. */
export interface Settings {
  tektonVersion?: Version;
  argoVersion?: Version;
  /** Tekton's `default-timeout-minutes`. Zero is no limit. */
  defaultTimeout?: Nanos;
  /** The folder that holds what the cluster fetches from a git URL, a bundle or the hub. */
  sources?: [source: string, folder: string][];
  rules?: Partial<Record<RuleId, Severity | 'off'>>;
}
