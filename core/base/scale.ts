/** The time axis of the timeline's page. */

interface Extent {
  end: number;
  rows: { start: number; end: number }[];
  lines: { at: number }[];
}

export interface TimeScale {
  /** From seconds to a position between 0 and 1. */
  at(seconds: number): number;
  /** Where something starts or ends. */
  events: number[];
  isCompressed: boolean;
}

/** On a linear axis, a bar below this share of it could not be seen. */
const SMALLEST_SHARE = 1 / 60;

/**
 * Linear, unless that would hide a bar or `compress` says otherwise. Then the stretch between two neighbouring events
 * grows only with the root of its length, so that 10s can stand beside 10h and the order of all events still holds.
 */
export function timeScale({ end, rows, lines }: Extent, compress?: boolean): TimeScale {
  const events = [
    ...new Set([0, end, ...rows.flatMap((row) => [row.start, row.end]), ...lines.map(({ at }) => at)]),
  ].sort((a, b) => a - b);
  const lengths = [...rows.map((row) => row.end - row.start), ...lines.map(({ at }) => at)];
  const isCompressed = compress ?? lengths.some((length) => length > 0 && length < end * SMALLEST_SHARE);
  if (!isCompressed) return { events, isCompressed, at: (seconds) => Math.min(1, seconds / end) };

  const positions = [0];
  for (let index = 1; index < events.length; index++)
    positions.push(positions[index - 1]! + (events[index]! - events[index - 1]!) ** 0.25);
  return {
    events,
    isCompressed,
    at(seconds) {
      const next = events.findIndex((event) => event > seconds);
      if (next <= 0) return next ? 1 : 0;
      const share = (seconds - events[next - 1]!) / (events[next]! - events[next - 1]!);
      return (positions[next - 1]! + share * (positions[next]! - positions[next - 1]!)) / positions.at(-1)!;
    },
  };
}
