import { compact, fateOf, formatSeconds, type TimeScale } from '../../../core/base';
import type { ActualAttempt, Row } from '../../../core/protocol';
import { element, placed } from '../../shared/dom';

export const describeFate = (row: Row): string | undefined => fateOf(row, ` at ${formatSeconds(row.cutAt ?? 0)}`)?.long;

export const describeAttempt = ({ label, number, start, end, outcome }: ActualAttempt, row: Row): string =>
  `${label === row.name ? 'Attempt' : `${label}: attempt`} ${number} ${outcome === 'running' ? 'has run' : outcome === 'cut' ? 'was cut off after' : `${outcome} after`} ${formatSeconds(Math.max(0, end - start))}.`;

export function drawRow(row: Row, scale: TimeScale, attempts: ActualAttempt[]): HTMLElement {
  const bar = (className: string, from: number, to: number): HTMLElement =>
    placed(element('span', className), scale.at(from), scale.at(to));
  const cutAt = row.cutAt ?? Infinity;
  const style = row.isGroup ? 'group' : row.isOpen ? 'open' : row.isImplied ? 'implied' : 'ceiling';

  const bars = row.segments.flatMap(({ kind, start, length, floor }) => {
    const end = start + length;
    if (kind !== 'wait' && row.cannotFinish && row.cutAt === undefined) return [bar('bar cut', start, end)];
    return [
      ...(start < cutAt ? [bar(`bar ${kind === 'wait' ? 'wait' : style}`, start, Math.min(end, cutAt))] : []),
      ...(floor && start < cutAt ? [bar('bar floor', start, Math.min(start + floor, cutAt))] : []),
      ...(end > cutAt || start >= cutAt
        ? [
            bar(
              `bar ${row.cannotFinish ? 'cut' : 'at-risk'} ${kind === 'wait' || row.isGroup ? 'thin' : ''}`,
              Math.max(start, cutAt),
              end,
            ),
          ]
        : []),
    ];
  });
  const past = row.observed ? [bar('past', row.start + row.observed.median, row.start + row.observed.p95)] : [];
  const actual = attempts.map(({ start, end, outcome }) => bar(`actual ${outcome}`, start, end));

  const name = element(
    'div',
    'name',
    element('span', 'mark', row.isOnLongestPath && !row.isGroup ? '◆' : ''),
    element('span', 'text', row.name),
  );
  name.style.paddingLeft = `${Math.min(row.depth, 8) * 0.8}em`;
  const fate = fateOf(row);
  const label = cutAt <= row.start ? '' : row.label;
  const figure = element(
    'div',
    'figure',
    label,
    label && fate && ', ',
    fate && element('span', row.cannotFinish ? 'fate is-certain' : 'fate', fate.short),
  );
  const words = compact(
    row.name,
    row.label,
    describeFate(row),
    row.isOnLongestPath && !row.isGroup && 'on the longest path',
  ).join(', ');
  const classes = compact('row', row.isGroup && 'is-group', row.isOnLongestPath && 'is-longest').join(' ');
  const track = element('div', 'track', ...bars, ...past, ...actual);
  return element('div', { class: classes, role: 'option', 'aria-label': words, title: words }, name, track, figure);
}
