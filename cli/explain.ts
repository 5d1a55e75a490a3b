/** The timeline, for a terminal. */
import colors from 'picocolors';
import { choicesOf, timelineOf } from '../core';
import { timeScale } from '../core/base';
import type { Chart, Row, Timeline } from '../core/protocol';
import { EXIT } from './exit';
import { load, reportFailures, shown, type LoadOptions } from './load';
import { printable } from './terminal';

const BAR_WIDTH = 40;
const WIDEST_NAME = 32;
const LEGEND =
  '█ needed  ▒ allowed  ░ no timeout of its own  ┆ next attempt  · backoff  ╳ cut off  │ limit  * longest path';

export async function explain(paths: string[], options: LoadOptions): Promise<number> {
  const loaded = await load(paths, options);
  const { project, files } = loaded;
  const choices = [
    ...new Map(files.flatMap((path) => choicesOf(project, path)).map((choice) => [choice.root, choice])).values(),
  ];
  const inRuns = new Set(
    choices
      .filter(({ plan }) => plan.isRun)
      .flatMap(({ analysis }) => [analysis.subject, ...analysis.links.map(({ resolution }) => resolution.target)]),
  );

  const pictures = choices
    .filter(({ plan, analysis }) => plan.isRun || !inRuns.has(analysis.subject))
    .map((choice) =>
      draw(
        timelineOf(choice, choice.analysis.subject.kind, () => undefined),
        shown(choice.analysis.subject.span.file),
      ),
    );
  const unread = files.flatMap((path) => project.findingsOf(path).filter(({ rule }) => rule === 'unreadable-file'));
  for (const { span, message } of unread) console.error(printable(`headroom: ${shown(span.file)}: ${message}`));
  process.stdout.write(
    pictures.length ? `${pictures.join('\n\n')}\n\n${colors.dim(LEGEND)}\n` : 'Nothing here has a time budget.\n',
  );

  if (reportFailures(loaded)) return EXIT.failure;
  return loaded.isIncomplete
    ? EXIT.usage
    : unread.some(({ severity }) => severity === 'error')
      ? EXIT.findings
      : EXIT.clean;
}

function draw({ title, summary, charts: [chart] }: Timeline, file: string): string {
  if (!chart) return '';
  const names = treeOf(chart.rows).map((name) =>
    name.length > WIDEST_NAME ? `${name.slice(0, WIDEST_NAME - 1)}…` : name,
  );
  const width = Math.max(0, ...names.map(({ length }) => length));
  const scale = timeScale(chart);
  const cellOf = (seconds: number): number => Math.round(scale.at(seconds) * BAR_WIDTH);

  const rows = chart.rows.map((row, index) => {
    const fate = row.cutAt === undefined ? '' : colors.red(row.cutAt <= row.start ? ', never starts' : ', cut off');
    return `${row.isOnLongestPath && !row.isGroup ? '*' : ' '} ${names[index]!.padEnd(width)}  ${barOf(row, chart, cellOf)}  ${printable(row.label)}${fate}`.trimEnd();
  });
  const notes = [
    ...chart.lines.toSorted((a, b) => a.at - b.at).map(({ text }) => `│ ${text}`),
    ...(scale.isCompressed ? ['Long stretches are drawn shorter than short ones.'] : []),
    ...(chart.isPartial ? [`Only the first ${chart.rows.length} rows are shown.`] : []),
    ...new Set(chart.rows.flatMap(({ name, remarks }) => (remarks.length ? `${name}: ${remarks.join(' ')}` : []))),
  ];
  return [
    `${colors.bold(printable(title))}  ${colors.dim(printable(file))}`,
    printable(summary),
    '',
    ...rows,
    '',
    ...notes.map((note) => `  ${printable(note)}`),
  ]
    .join('\n')
    .trimEnd();
}

function treeOf(rows: Row[]): string[] {
  const hasSibling = (index: number, depth: number): boolean =>
    rows.find((row, later) => later > index && row.depth <= depth)?.depth === depth;
  return rows.map(({ name, depth }, index) => {
    const branches = Array.from({ length: depth }, (_, level) =>
      level + 1 < depth ? (hasSibling(index, level + 1) ? '│ ' : '  ') : hasSibling(index, depth) ? '├ ' : '└ ',
    );
    return branches.slice(-8).join('') + printable(name);
  });
}

function barOf(row: Row, chart: Chart, cellOf: (seconds: number) => number): string {
  const cells = Array<string>(BAR_WIDTH + 1).fill(' ');
  const fill = (mark: string, from: number, to: number): unknown =>
    cells.fill(mark, cellOf(from), Math.max(cellOf(from) + 1, cellOf(to)));
  for (const { at } of chart.lines) cells[cellOf(at)] = '│';
  for (const { kind, start, length, floor } of row.segments) {
    fill(row.isGroup ? '─' : kind === 'wait' ? '·' : row.isOpen || row.isImplied ? '░' : '▒', start, start + length);
    if (floor) fill('█', start, start + floor);
    const isRetry = kind === 'attempt' && start > row.start && !row.isGroup;
    if (isRetry && cellOf(start + length) - cellOf(start) > 2) cells[cellOf(start)] = '┆';
  }
  if (row.cutAt !== undefined) fill('╳', Math.max(row.start, row.cutAt), row.end);
  return cells.join('');
}
