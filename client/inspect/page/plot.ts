import { element } from '../../shared/dom';
import type { Plot } from './messages';

const [WIDTH, HEIGHT, MARGIN] = [200, 44, 3];
/** A longer silence is drawn as a gap: nobody was looking. */
const LONGEST_STEP = 75_000;

export function drawPlot({ points, from, to, top, limit, description }: Plot): Element {
  const x = (time: number): string => (MARGIN + ((time - from) / (to - from)) * (WIDTH - 2 * MARGIN)).toFixed(1);
  const y = (value: number): string => (HEIGHT - MARGIN - (value / top) * (HEIGHT - 2 * MARGIN)).toFixed(1);
  const rule = (name: string, value: number): Element =>
    element('line', { class: name, x1: 0, x2: WIDTH, y1: y(value), y2: y(value) });
  const dot = ([time, value]: [number, number]): string => `M${x(time)} ${y(value)}h0`;
  const trace = points.map(([time, value], index) => {
    const joined = index > 0 && time - points[index - 1]![0] <= LONGEST_STEP;
    return joined ? `L${x(time)} ${y(value)}` : dot([time, value]);
  });
  return element(
    'svg',
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': description },
    rule('axis', 0),
    limit !== undefined && rule('limit', limit),
    element('path', { class: 'trace', d: trace.join('') }),
    element('path', { class: 'trace latest', d: points.slice(-1).map(dot).join('') }),
  );
}
