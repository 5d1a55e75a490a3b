// The user's choices for a drain.
import type { ArgumentsOf, PipelineChoice } from '../../core/arguments';

const TIMEOUT_SECONDS = 15 * 60;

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

export function drainOptionsOf(args: ArgumentsOf<'drain'>): DrainOptions {
  const { force = false, deleteEmptyDirData = false, pipelinePods = 'wait', waitForRuns = true } = args;
  const { timeoutSeconds = TIMEOUT_SECONDS, gracePeriodSeconds: grace, podSelector, skipWaitForDeleteSeconds } = args;
  if (!timeoutSeconds) throw new Error('"timeoutSeconds" must be more than 0: a drain always has a time limit.');
  // As for kubectl, -1 stands for each pod's own.
  if (grace !== undefined && grace < -1) throw new Error('"gracePeriodSeconds" must be a number of seconds, or -1.');
  return {
    force,
    deleteEmptyDirData,
    pipelinePods,
    waitForRuns,
    timeoutSeconds,
    gracePeriodSeconds: grace === -1 ? undefined : grace,
    podSelector,
    skipWaitForDeleteSeconds,
  };
}
