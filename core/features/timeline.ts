/** The derivation as rows on a time axis. The webview and `explain` only draw these. */
import { compact, toSeconds, unquoted, type Nanos } from '../base';
import {
  hasBudget,
  isKnown,
  isKnownLimit,
  isOptional,
  lengthOfSeries,
  longestPath,
  min,
  placeAll,
  placeParts,
  startOfRetry,
  timeLeft,
  waitBefore,
  wavesOf,
  type Clock,
  type Derived,
  type DerivedPart,
  type Placement,
} from '../budget';
import { number, seriesSum, time } from '../model';
import type { Analysis, Budget } from '../project';
import type { Chart, Place, Row, Timeline } from '../protocol';
import { describe, describeLimit, remarksOn, summarise } from './describe';
import { isGroup, layOut, type Basis, type Layout, type Shape } from './layout';
import { variantOf, type Locate } from './uses';

const MOST_ROWS = 1000;
const MOST_ATTEMPTS = 24;

export function timelineOf(
  { root, plan, analysis }: Budget & { analysis?: Analysis },
  kind: string,
  locate: Locate<Place | undefined>,
): Timeline {
  // Written first, as in the findings: with every task at its default, most real runs would look lost.
  const bases: Basis[] = [
    'written',
    'ceilings',
    ...(placeAll(root).some(({ node }) => node.observed?.usual !== undefined) ? (['observed'] as const) : []),
  ];
  const top: Placement = { node: root, clocks: [], optional: false };
  const charts = bases.map((basis) => {
    const layout = layOut(root, basis, (tried) => cutsOf(chartOf(top, basis, tried, () => undefined)));
    return chartOf(top, basis, layout, locate);
  });
  const lengths = ({ rows }: Chart): string => rows.map(({ end }) => end).join();
  return {
    title: `${kind} ${root.work.name}${analysis ? unquoted(variantOf(analysis)) : ''}`,
    summary: plan.isRun ? summarise(root) : 'It has no budget of its own: a run gives it one.',
    charts: charts.filter((chart, index) => !index || lengths(chart) !== lengths(charts[0]!)),
  };
}

/** For each row that a limit ends, how many of its attempts start. */
const cutsOf = ({ rows }: Chart): string =>
  rows.map(({ cutAt, segments }) => cutAt !== undefined && segments.filter(({ start }) => start < cutAt).length).join();

interface Position {
  start: Nanos;
  path: string[];
  depth: number;
  /** When the first limit around it expires. */
  deadline?: Nanos;
  isOnLongestPath: boolean;
  part?: DerivedPart;
}

function chartOf(
  top: Placement,
  basis: Basis,
  { shapeOf, isToScale }: Layout,
  locate: Locate<Place | undefined>,
): Chart {
  const chart: Chart = { basis, rows: [], lines: [], end: 0, isPartial: false, isToScale };

  const visit = (placement: Placement, position: Position): void => {
    const { node } = placement;
    const { role, limit, name, note } = node.work;
    const shape = shapeOf(node);
    const expiry = isKnown(limit?.amount) ? position.start + limit.amount : undefined;
    if (limit && expiry !== undefined && hasBudget(node.work)) {
      chart.lines.push({
        label: `${role === 'run' ? 'run' : name} ${time(limit.amount)}`,
        at: toSeconds(expiry),
        text: describeLimit(limit),
        place: limit.span && locate(limit.span),
      });
    }

    const { period } = node.work;
    if (period) {
      const place = period.span && locate(period.span);
      chart.lines.push({
        label: `next start ${time(period.amount)}`,
        at: toSeconds(period.amount),
        text: describeLimit(period),
        place,
      });
    }

    chart.isPartial ||= chart.rows.length >= MOST_ROWS;
    if (chart.isPartial) return;
    const phases = top.node.parts.filter(({ work }) => work.parts.length).length;
    const isShown =
      role === 'run'
        ? note !== undefined && !node.parts.some(({ work }) => work.parts.length)
        : role === 'phase'
          ? node.parts.length > 0 && phases > 1
          : true;
    if (isShown) chart.rows.push(rowOf(placement, shape, position, basis, locate));
    // Steps get rows only when the task is all that there is.
    if (!isGroup(node) && placement.parent) return;

    const path = new Set(longestPath(node.parts, shape.inner));
    const deadline =
      position.deadline === undefined || expiry === undefined
        ? (expiry ?? position.deadline)
        : min(expiry, position.deadline);
    placeParts(placement).forEach((inner, index) => {
      const part = node.parts[index]!;
      const isOnLongestPath = position.isOnLongestPath && path.has(index);
      const start = position.start + shape.inner.starts[index]!;
      const hasEscaped = part.exempt || (part.work.isOwnRun && deadline !== undefined && start < deadline);
      visit(inner, {
        start,
        path: [...position.path, part.name ?? part.work.name],
        depth: position.depth + Number(isShown),
        deadline: hasEscaped ? undefined : deadline,
        isOnLongestPath,
        part,
      });
    });
  };

  visit(top, { start: 0n, path: [], depth: 0, isOnLongestPath: true });
  chart.end = Math.max(...chart.rows.map(({ end }) => end), ...chart.lines.map(({ at }) => at), 1e-3);
  return chart;
}

function rowOf(
  placement: Placement,
  shape: Shape,
  { start, path, depth, deadline, isOnLongestPath, part }: Position,
  basis: Basis,
  locate: Locate<Place | undefined>,
): Row {
  const { node } = placement;
  const { work } = node;
  const waves = part ? wavesOf(part) : 1;
  const drawn = work.role === 'phase' ? shape.length : shape.length * BigInt(waves);
  const uncut = waves > 1 || lengthOfSeries(shape.series) < drawn ? drawn : lengthOfSeries(shape.series);
  const cuts = [start + drawn, ...(deadline === undefined ? [] : [deadline])].filter(
    (at) => at < start + uncut || (at === deadline && at <= start),
  );
  const isTooShort = (clock: Clock): boolean => !clock.limit.assumption && timeLeft(clock) < node.floor * BigInt(waves);
  const items = part?.copies;
  const copies =
    items === 'unknown'
      ? 'an unknown number of items'
      : items !== undefined && `${number(items)} items${waves > 1 ? ` in ${number(waves)} waves` : ''}`;
  const maybe = compact(
    part?.guarded ? 'It may be skipped.' : part?.mayFail && 'The run can succeed although it fails.',
  );
  return {
    id: path.join('/'),
    name: part?.name ?? work.name,
    depth,
    isGroup: isGroup(node) && node.parts.length > 0,
    place: locate(part?.span ?? work.span),
    start: toSeconds(start),
    end: toSeconds(start + uncut),
    segments: segmentsOf(
      waves > 1 ? { retries: waves - 1, attempt: shape.length } : shape.series,
      start,
      isGroup(node) ? 0n : node.floor,
    ),
    isOpen: shape.isOpen,
    isImplied: basis === 'ceilings' && !isGroup(node) && !shape.isOpen && !node.isTimed,
    cutAt: cuts.length ? toSeconds(cuts.reduce(min)) : undefined,
    cannotFinish:
      (cuts.length > 0 && placement.clocks.some(isTooShort)) || (!isGroup(node) && outgrows(node)) || undefined,
    isOnLongestPath,
    observed:
      node.observed?.figures && !isGroup(node)
        ? { median: toSeconds(node.observed.figures.median.amount), p95: toSeconds(node.observed.figures.p95.amount) }
        : undefined,
    label: compact(labelOf(placement, shape, basis), copies).join(', '),
    remarks: compact(...remarksOn(node), work.isOwnRun && work.within),
    details: [...describe(placement), ...maybe],
  };
}

/** Whether it, or a step that it cannot succeed without, needs longer than its own timeout. */
function outgrows({ work: { limit }, floor, parts }: Derived): boolean {
  return (
    (isKnownLimit(limit) && !limit.assumption && limit.amount < floor) ||
    parts.some((part) => !isOptional(part) && outgrows(part.node))
  );
}

function labelOf({ node }: Placement, { series, isOpen, unknowns }: Shape, basis: Basis): string {
  if (basis === 'observed' && !isGroup(node)) return isOpen ? 'too few samples' : time(series.attempt);
  const { retry, limit } = node.work;
  const attempts =
    typeof retry?.count === 'string'
      ? `${retry.count} retries`
      : series.retries
        ? `${number(series.retries + 1)} attempts`
        : '';
  const source = !isGroup(node) && (limit?.origin === 'assumed' || limit?.origin === 'configured') ? ' (default)' : '';
  if (isGroup(node) && unknowns && node.parts.length) return attempts;
  if (unknowns) {
    const most = isKnown(node.attemptCeiling)
      ? `up to ${time(node.attemptCeiling)}${source}`
      : node.attemptCeiling === 'unknown'
        ? 'unknown'
        : 'no timeout';
    return [node.floor ? `at least ${time(node.floor)}` : most, attempts].filter(Boolean).join(', ');
  }
  const allowed =
    basis === 'ceilings' && !isGroup(node) && isKnown(node.attemptCeiling)
      ? { ...series, attempt: node.attemptCeiling }
      : series;
  const length =
    (allowed.retries ? seriesSum(allowed) : time(allowed.attempt)) + (allowed.attempt === limit?.amount ? source : '');
  return isOpen && attempts && !allowed.retries ? `${length}, ${attempts}` : length;
}

function segmentsOf(series: Shape['series'], start: Nanos, floor: Nanos): Row['segments'] {
  const segment = (kind: Row['segments'][number]['kind'], from: Nanos, length: Nanos): Row['segments'] =>
    length || kind === 'attempt'
      ? [
          {
            kind,
            start: toSeconds(start + from),
            length: toSeconds(length),
            floor: kind === 'attempt' ? toSeconds(min(floor, length)) : 0,
          },
        ]
      : [];
  const shown = Math.min(series.retries + 1, MOST_ATTEMPTS);
  const first = Array.from({ length: shown }, (_, retry) => {
    const wait = retry ? waitBefore(series.backoff, retry) : 0n;
    return [
      ...segment('wait', startOfRetry(series, retry) - wait, wait),
      ...segment('attempt', startOfRetry(series, retry), series.attempt),
    ];
  });
  const done = lengthOfSeries({ ...series, retries: shown - 1 });
  return [...first.flat(), ...segment('more', done, lengthOfSeries(series) - done)];
}
