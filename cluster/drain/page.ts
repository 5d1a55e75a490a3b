export type Tone = 'plain' | 'good' | 'busy' | 'warning' | 'bad';

export type Button = 'drain' | 'replan' | 'cancel' | 'uncordon';

export interface Row {
  name: string;
  /** The namespace, and with several nodes also the node. */
  place: string;
  lines: { text: string; tone: Tone }[];
}

export interface Group {
  id: string;
  title: string;
  tone: Tone;
  rows: Row[];
  /** How many pods or runs it has, which may be more than its rows. */
  size: number;
}

/** A plan, a drain under way or its result. A page or a terminal only draws it. */
export interface DrainPage {
  title: string;
  subtitle: string;
  notices: { text: string; tone: Tone }[];
  /** The share of the pods that have left. */
  progress?: number;
  buttons: { id: Button; label: string }[];
  groups: Group[];
}
