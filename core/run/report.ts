/** All that is said of why a run ended, or of how it stands. Plain JSON. */
import type { RunExplanation } from './explain';
import type { TimeSpent } from './spent';
import type { Cause } from './state';

export interface PodEvidence {
  pod: string;
  /** Whether the pod itself was there to be read. */
  exists: boolean;
  /** As in an inspection. */
  findings: { id: string; message: string; evidence: string[]; remedy: string }[];
  events: { reason: string; message: string; count: number }[];
  /** The container that failed, and its last lines. */
  container: string | null;
  log: string[];
}

/** The result of `headroom.explainRun` and of `headroom why`. */
export interface RunReport extends Omit<RunExplanation, 'ending'> {
  ending: RunExplanation['ending'] | 'running';
  kind: string;
  namespace: string;
  name: string;
  /** Such as "failed after 12m". */
  state: string;
  causes: { id: Cause; task: string | null; step: string | null; message: string }[];
  time: TimeSpent;
  /** What never started, and what came of the cleanup. */
  aftermath: string[];
  evidence: PodEvidence | null;
  advice: string | null;
  /** Where the repository has the limit that fired, or else the work that failed. The caller fills it in. */
  location: { file: string; line: number; column: number; what: string } | null;
  /** What could not be read, or is no longer there. */
  notes: string[];
}
