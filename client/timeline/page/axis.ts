import { formatSeconds, unquoted, type TimeScale } from '../../../core/base';
import type { Chart } from '../../../core/protocol';
import { element, placed } from '../../shared/dom';

const STEPS = [0.1, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];
const PIXELS_PER_TICK = 64;

/** Round values on a linear axis; on a compressed one, the events that there is room for. */
export function ticksOf({ end, isToScale }: Chart, scale: TimeScale, width: number): number[] {
  if (!isToScale) return [];
  const gap = PIXELS_PER_TICK / Math.max(width, PIXELS_PER_TICK);
  const step = STEPS.find((candidate) => candidate >= end * gap) ?? Math.ceil((end * gap) / 86_400) * 86_400;
  const wanted = scale.isCompressed
    ? scale.events.filter((event) => Number.isInteger(event))
    : Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
  const ticks: number[] = [];
  for (const tick of wanted)
    if (!ticks.length || scale.at(tick) - scale.at(ticks.at(-1)!) >= gap * 0.99) ticks.push(tick);
  return ticks;
}

/** Each limit's label has a line of its own, so that none hides another. */
export function drawAxis(
  chart: Chart,
  scale: TimeScale,
  ticks: number[],
  onPick: (line: Chart['lines'][number]) => void,
): HTMLElement {
  const labels = chart.lines
    .toSorted((a, b) => b.at - a.at)
    .map((line, index) => {
      const share = scale.at(line.at);
      const label = element('button', `limit-label ${share > 0.3 ? 'before' : 'after'}`, line.label);
      label.id = `limit-${index}`;
      label.title = unquoted(line.text);
      label.addEventListener('click', () => onPick(line));
      return element('div', 'limit-row', placed(label, share));
    });
  const numbers = ticks.map((tick) =>
    placed(element('span', 'tick', tick ? formatSeconds(tick) : '0'), scale.at(tick)),
  );
  return element(
    'div',
    'axis',
    element('div', 'name'),
    element('div', 'track', ...labels, element('div', 'ticks', ...numbers)),
    element('div', 'figure'),
  );
}
