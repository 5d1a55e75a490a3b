import type { ActualAttempt, Chart, Place, Timeline, TimelineSubject } from '../../../core/protocol';

export interface Picture {
  timeline?: Timeline;
  /** For a run in a file. */
  subject?: TimelineSubject;
  /** What really happened, for a run on a cluster. */
  attempts?: ActualAttempt[];
  /** Why the picture is missing, or is not current. */
  notice?: string;
}

/** What the reader has chosen. It outlives a redraw, the tab being hidden, and a reload of the window. */
export interface Saved {
  subject?: TimelineSubject;
  basis?: Chart['basis'];
  compress?: boolean;
  selected?: number;
}

export type FromPage =
  'ready' | { type: 'choose'; id: string } | { type: 'reveal'; place: Place; keepsFocus?: boolean };
