/** From the gentlest. */
export const STOP_MODES = ['finish', 'cleanup', 'now'] as const;
export type StopMode = (typeof STOP_MODES)[number];

export const MODE_LABELS: Record<StopMode, string> = {
  finish: 'Let running tasks end, then clean up',
  cleanup: 'Stop now, then clean up',
  now: 'Stop now, skip cleanup',
};
