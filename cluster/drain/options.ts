// The user's choices for a drain.
export const PIPELINE_CHOICES = ['wait', 'stop', 'evict'] as const;
export type PipelineChoice = (typeof PIPELINE_CHOICES)[number];

export type Consent = 'force' | 'deleteEmptyDirData';

export interface DrainOptions extends Record<Consent, boolean> {
  pipelinePods: PipelineChoice;
  /** Whether the cordon waits for the runs that it would harm. It does unless this is false. */
  waitForRuns?: boolean;
  /** For each node, and for the wait before the cordon. */
  timeoutSeconds: number;
  /** In place of each pod's own. */
  gracePeriodSeconds?: number;
  podSelector?: string;
  /** A pod that should have been gone for longer than this is left behind. */
  skipWaitForDeleteSeconds?: number;
  /** What the user saw: see `shownIn`. If given, `pipelinePods` and the two consents hold for nothing else. */
  shown?: ReadonlySet<string>;
}
