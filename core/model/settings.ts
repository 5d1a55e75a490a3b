import type { Nanos, Version } from '../base';
import type { RuleId } from '../rules/list';
import type { Tool } from '../script';
import type { Severity } from './finding';

/** What Argo's controller merges into every workflow. */
export interface WorkflowDefaults {
  /** The same for two that say the same. */
  content: string;
  /** What a workflow need not have itself, as in a finding's `absent`. */
  supplies: string[];
  /** As its engine reads a spec. */
  spec?: object;
}

/** What is known about the cluster, and what the team wants to hear. Whatever is absent is assumed. */
export interface Settings {
  tektonVersion?: Version;
  argoVersion?: Version;
  /** Tekton's `default-timeout-minutes`. Zero is no limit. */
  defaultTimeout?: Nanos;
  /** Whether Tekton's `default-task-run-workspace-binding` is set. */
  defaultWorkspace?: boolean;
  workflowDefaults?: WorkflowDefaults;
  /** The folder that holds what the cluster fetches from a git URL, a bundle or the hub. */
  sources?: [source: string, folder: string][];
  /** The team's own programs that give up after a time. */
  tools?: Tool[];
  rules?: Partial<Record<RuleId, Severity | 'off'>>;
}
