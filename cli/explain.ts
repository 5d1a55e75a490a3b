/** The timeline, for a terminal. */
import colors from 'picocolors';
import { choicesOf, timelineOf } from '../core';
import { compact, fateOf, formatSeconds } from '../core/base';
import type { Chart, Row, Timeline } from '../core/protocol';
import { EXIT } from './exit';
import { load, reportFailures, shown, type LoadOptions } from './load';
import { formatJson, inert } from './terminal';

const BAR_WIDTH = 40;
const WIDEST_NAME = 32;
const LEGEND =
  '█ needed  ▒ allowed  ░ no timeout of its own  ┆ next attempt  · backoff  › open end  ╳ cut off  │ limit  * longest path';

export interface ExplainOptions extends LoadOptions {
  format: 'text' | 'json';
}

export async function explain(paths: string[], options: ExplainOptions): Promise<number> {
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

  const timelines = choices
    .filter(({ plan, analysis }) => plan.isRun || !inRuns.has(analysis.subject))
    .map((choice) => {
      const { kind, title: name, span } = choice.analysis.subject;
      const { line } = project.documentOf(span.file)!.lines().positionAt(span.start);
      return { file: shown(span.file), line: line + 1, kind, name, ...timelineOf(choice, kind, () => undefined) };
    });
  const text = (): string =>
    timelines.length
      ? `${timelines.map(draw).join('\n\n')}\n\n${colors.dim(LEGEND)}\n`
      : 'Nothing here has a time budget.\n';
  const unread = files.flatMap((path) => project.findingsOf(path).filter(({ rule }) => rule === 'unreadable-file'));
  for (const { span, message } of unread) console.error(inert(`headroom: ${shown(span.file)}: ${message}`));
  process.stdout.write(options.format === 'json' ? formatJson({ version: 1, timelines }) : text());

  if (reportFailures(loaded)) return EXIT.failure;
  return loaded.isIncomplete
    ? EXIT.usage
    : unread.some(({ severity }) => severity === 'error')
      ? EXIT.findings
      : EXIT.clean;
}

function draw({ title, summary, file, charts: [chart] }: Timeline & { file: string }): string {
  if (!chart) return '';
  const names = treeOf(chart.rows).map((name) =>
    name.length > WIDEST_NAME ? `${name.slice(0, WIDEST_NAME - 1)}…` : name,
  );
  const width = Math.max(0, ...names.map(({ length }) => length));
  const cellOf = (seconds: number): number => Math.round(Math.min(1, seconds / chart.end) * BAR_WIDTH);

  const rows = chart.rows.map((row, index) => {
    const words = fateOf(row)?.long;
    const fate = words && (row.cannotFinish ? colors.red : colors.yellow)(words);
    return `${row.isOnLongestPath && !row.isGroup ? '*' : ' '} ${names[index]!.padEnd(width)}  ${barOf(row, chart, cellOf)}  ${compact(inert(row.label), fate).join(', ')}`.trimEnd();
  });
  const notes = [
    ...chart.lines.toSorted((a, b) => a.at - b.at).map(({ text }) => `│ ${text}`),
    ...(chart.isToScale
      ? [
          `One column is ${formatSeconds(chart.end / BAR_WIDTH)}. What is shorter still gets one.`,
          ...compact(
            chart.rows.some(isOpenEnded) && 'A bar with an open end is not to scale: it shows only the order.',
          ),
        ]
      : []),
    ...(chart.isPartial ? [`Only the first ${chart.rows.length} rows are shown.`] : []),
    ...new Set(chart.rows.flatMap(({ name, remarks }) => (remarks.length ? `${name}: ${remarks.join(' ')}` : []))),
  ];
  return [
    `${colors.bold(inert(title))}  ${colors.dim(inert(file))}`,
    inert(summary),
    '',
    ...rows,
    '',
    ...notes.map((note) => `  ${inert(note)}`),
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
    return branches.slice(-8).join('') + inert(name);
  });
}

const isOpenEnded = ({ isOpen, isGroup, cutAt }: Row): boolean => isOpen && !isGroup && cutAt === undefined;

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
  if (isOpenEnded(row)) {
    const last = cells.findLastIndex((cell) => cell !== ' ' && cell !== '│');
    cells[cells[last] === '░' && cells[last - 1] === '░' ? last : Math.min(last + 1, BAR_WIDTH)] = '›';
  }
  if (row.cutAt !== undefined) fill('╳', Math.max(row.start, row.cutAt), row.end);
  return cells.join('');
}
