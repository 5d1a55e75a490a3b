import type { ActualAttempt, Place, Timeline, TimelineChoice } from '../../../core/protocol';

export interface Picture {
  timeline?: Timeline;
  choices?: TimelineChoice[];
  id?: string;
  /** What really happened, for a run on a cluster. */
  attempts?: ActualAttempt[];
  /** Why the picture is missing, or is not current. */
  notice?: string;
}

export type FromPage = 'ready' | { type: 'choose'; id: string } | { type: 'reveal'; place: Place };
