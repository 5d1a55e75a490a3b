/** A run's report, on one screen. */
import colors from 'picocolors';
import { compact, formatSeconds, plural, unquoted } from '../../core/base';
import type { PodEvidence, RunReport, Stretch, TimeRow, TimeSpent } from '../../core/run';
import { inert } from '../terminal';
import { paragraph, terminalWidth } from './output';

const MOST_CAUSES = 4;
const WIDEST_NAME = 26;
const MARKS: Record<Stretch['kind'], [mark: string, words: string]> = {
  queued: ['·', 'queued'],
  pending: ['░', 'Pending'],
  work: ['█', 'at work'],
  backoff: ['╌', 'between attempts'],
  suspended: ['─', 'suspended'],
};

export function formatWhy(report: RunReport): string {
  const { kind, namespace, name, state, causes, time, aftermath, evidence, advice, location, notes } = report;
  const section = (title: string, lines: string[]): string | false =>
    lines.length > 0 && [colors.bold(inert(title)), ...lines].join('\n');
  const reasons = causes
    .slice(0, MOST_CAUSES)
    .map(({ id, message }, index) =>
      paragraph(`${message} [${id}]`, index ? '  also: ' : '  ', index ? undefined : colors.red),
    );
  const place = location && `${location.file}:${location.line}:${location.column}: ${location.what}`;
  const sections = compact(
    colors.bold(inert(`${kind} ${compact(namespace, name).join('/')} ${state}.`)),
    section(
      'Why',
      compact(
        ...reasons,
        causes.length > MOST_CAUSES && `  and ${causes.length - MOST_CAUSES} more, which --format json lists`,
      ),
    ),
    report.ending === 'running' &&
      !causes.length &&
      paragraph('There is no sign of anything that would fail it or hold it up.', ''),
    section(time.rows.length ? 'Where the time went' : 'What came of it', [
      ...formatTime(time),
      ...aftermath.map((line) => paragraph(line)),
    ]),
    evidence && section(`Evidence from pod ${evidence.pod}`, formatEvidence(evidence)),
    section(
      'What to change',
      compact(advice, place).map((line) => paragraph(line)),
    ),
    section(
      'Not known',
      notes.map((note) => paragraph(note)),
    ),
  );
  return `${sections.join('\n\n')}\n`;
}

function formatTime({ rows, limits, end, omitted }: TimeSpent): string[] {
  if (!rows.length) return [];
  const names = rows.map(({ label, depth }) => '  '.repeat(depth) + inert(label));
  const nameWidth = Math.min(WIDEST_NAME, Math.max(...names.map(({ length }) => length)));
  const width = terminalWidth() < 110 ? 20 : 36;
  const cellOf = (seconds: number): number => Math.round((seconds / end) * width);
  const drawn = limits.filter(({ at }) => at <= end);
  const barOf = ({ stretches, phase }: TimeRow): string => {
    const cells = Array<string>(width + 1).fill(' ');
    for (const { at } of drawn) cells[cellOf(at)] = colors.yellow('│');
    const paint = phase === 'failed' || phase === 'cut' ? colors.red : colors.blue;
    for (const { kind, start, end } of stretches) {
      const [[mark], from] = [MARKS[kind], Math.min(cellOf(start), width - 1)];
      cells.fill(kind === 'work' ? paint(mark) : mark, from, Math.max(from + Number(kind === 'work'), cellOf(end)));
    }
    return cells.join('');
  };
  const fit = (name: string): string =>
    name.length > nameWidth ? `${name.slice(0, nameWidth - 1)}…` : name.padEnd(nameWidth);
  const margin = ' '.repeat(nameWidth + width + 5);
  const kinds = new Set<string>(rows.flatMap(({ stretches }) => stretches.map(({ kind }) => kind)));
  const legend = compact(
    ...Object.entries(MARKS).map(([kind, parts]) => kinds.has(kind) && parts.join(' ')),
    ...drawn.map(({ label, at }) => `│ ${label} at ${formatSeconds(at)}`),
  );
  const distant = limits.filter(({ at }) => at > end).map(({ label }) => label);
  return compact(
    ...rows.map((row, index) => `  ${fit(names[index]!)} ${barOf(row)} ${paragraph(row.text, margin).trimStart()}`),
    paragraph(legend.join('   '), '  ', colors.dim),
    distant.length && paragraph(`Far from reached: ${distant.join(', ')}.`, '  ', colors.dim),
    omitted && colors.dim(`  ${plural(omitted, 'other task is', 'other tasks are')} not drawn.`),
  );
}

const formatEvidence = ({ findings, events, container, log }: PodEvidence): string[] =>
  compact(
    ...findings.map(({ message, evidence }) => paragraph(unquoted([message, ...evidence].join(' ')))),
    ...events.map(({ reason, message, count }) =>
      paragraph(`Event ${reason}${count > 1 ? ` (${count} times)` : ''}: ${message}`),
    ),
    log.length && paragraph(`The last lines of ${container}:`),
    ...log.map((line) => `  ${colors.dim('|')} ${inert(line.length > 300 ? `${line.slice(0, 300)}…` : line)}`),
  );
