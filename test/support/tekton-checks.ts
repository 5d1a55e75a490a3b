// The cases of test/fixtures/tekton-checks.yaml.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

export const CHECKS = 'test/fixtures/tekton-checks.yaml';
const KINDS = ['StepAction', 'Task', 'Pipeline', 'TaskRun', 'PipelineRun'];

export interface Check {
  name: string;
  /** Model-labelled: the text that the first finding marks. */
  at?: string;
  warns?: string;
  /** Recorded: "refused: …", "failed: …", "succeeded", or "admitted" where there is no run. */
  verdict: string;
  beta?: boolean;
  metadata?: object;
}

export const checks = (): Check[] => parse(readFileSync(CHECKS, 'utf8'), { maxAliasCount: -1 }).cases;

/** Each kind that a case has a key for, named such as `the-task`. */
export const objectsOf = (check: Check) =>
  KINDS.filter((kind) => kind in check).map((kind) => ({
    apiVersion: `tekton.dev/${check.beta || kind === 'StepAction' ? 'v1beta1' : 'v1'}`,
    kind,
    metadata: check.metadata ?? { name: `the-${kind.toLowerCase()}` },
    spec: check[kind],
  }));
