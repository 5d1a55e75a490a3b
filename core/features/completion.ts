/** Names, timing fields, and values that fit the budget. A half-typed line is not YAML, so it is mended in a preview first. */
import { MINUTE, roundDown, roundUp, SECOND, type Nanos } from '../base';
import {
  fitSeries,
  hasBudget,
  isKnown,
  max,
  roomPerAttempt,
  seriesOf,
  tightest,
  timeLeft,
  type Placement,
} from '../budget';
import { time } from '../model';
import type { Project } from '../project';
import { applyEdits, contains, type Span } from '../yaml';
import { namesAt } from './names';
import { usesOf } from './uses';

export interface Completion {
  label: string;
  detail: string;
  /** In snippet syntax. Lines after the first are indented from the first. */
  snippet: string;
  kind: 'field' | 'block' | 'value' | 'name';
  span: Span;
}

type Offer = Omit<Completion, 'span'>;

const field = (label: string, value: string, detail: string): Offer => ({
  label,
  detail,
  snippet: `${label}: \${1:${value}}`,
  kind: 'field',
});
const block = (label: string, detail: string, ...lines: string[]): Offer => ({
  label,
  detail,
  snippet: [`${label}:`, ...lines].join('\n  '),
  kind: 'block',
});

const BACKOFF = ['duration: ${2:10s}', 'factor: ${3:2}'];
const STRATEGY = block(
  'retryStrategy',
  'A limit, a policy and a backoff that is waited',
  'limit: ${1:2}',
  'retryPolicy: ${4|OnFailure,OnError,OnTransientError,Always|}',
  'backoff:',
  ...BACKOFF.map((line) => `  ${line}`),
);
const TIMEOUT = field('timeout', '10m', 'Ends each attempt');

const FIELDS: Record<string, Offer[]> = {
  'tekton-pipeline-run': [
    block(
      'timeouts',
      'A budget with time reserved for finally',
      'pipeline: ${1:1h}',
      'tasks: ${2:50m}',
      'finally: ${3:10m}',
    ),
  ],
  'tekton-timeouts': [
    field('pipeline', '1h', 'Ends the whole run'),
    field('tasks', '50m', 'Ends the tasks'),
    field('finally', '10m', 'Ends the finally tasks'),
  ],
  'tekton-task': [TIMEOUT, field('retries', '2', 'Repeats a failed attempt')],
  'tekton-override': [TIMEOUT],
  'tekton-step': [field('timeout', '5m', 'Ends this step')],
  'argo-spec': [field('activeDeadlineSeconds', '3600', 'Ends the whole workflow'), STRATEGY],
  'argo-template': [TIMEOUT, field('activeDeadlineSeconds', '600', "Ends each attempt's pod"), STRATEGY],
  'argo-group': [STRATEGY, field('parallelism', '2', 'How many children run at once')],
  'argo-strategy': [
    field('limit', '2', 'Repeats a failed attempt'),
    field('retryPolicy', 'OnFailure', 'Which failures are retried'),
    block('backoff', 'Waits between attempts', ...BACKOFF),
  ],
  'argo-backoff': [
    field('duration', '10s', 'The first wait'),
    field('factor', '2', 'Multiplies each wait'),
    field('cap', '5m', 'The longest wait'),
    field('maxDuration', '30m', 'Ends the whole series'),
  ],
};

export function completionsAt(project: Project, path: string, offset: number): Completion[] {
  const document = project.documentOf(path);
  if (!document) return [];
  const names = namesAt(project, path, offset);
  if (names)
    return names.names.map((label) => ({ label, detail: names.what, snippet: label, kind: 'name', span: names.span }));
  const { line, character } = document.lines().positionAt(offset);
  const text = document.lines().textOf(line);
  const [, key, typed] = /^[\s-]*(?:(\w+): +)?(\w*)$/.exec(text.slice(0, character)) ?? [];
  const [, tail] = /^(\w*)\s*(#.*)?$/.exec(text.slice(character)) ?? [];
  if (typed === undefined || tail === undefined) return [];

  const span = { file: path, start: offset - typed.length, end: offset + tail.length };
  const mended = applyEdits(document.text, [{ ...span, text: key ? '"{{x}}"' : 'x: x' }]);
  const items = project.preview(new Map([[path, mended]]), () =>
    key ? valuesAt(project, span, key) : fieldsAt(project, span),
  );
  return items.map((item) => ({ ...item, span }));
}

function fieldsAt(project: Project, { file, start }: Span): Offer[] {
  const document = project.documentOf(file);
  const column = (offset: number): number | undefined => document?.lines().positionAt(offset).character;
  const site = document?.sites.find(({ span }) => contains(span, file, start) && column(span.start) === column(start));
  return site ? (FIELDS[site.kind] ?? []).filter(({ label }) => !site.keys.includes(label)) : [];
}

function valuesAt(project: Project, { file, start }: Span, key: string): Offer[] {
  const placements = usesOf(project, file)
    .map(({ placement }) => placement)
    .filter(({ node }) => node.work.fields.some((span) => contains(span, file, start)));
  const value = (label: string, detail: string): Offer => ({ label, detail, snippet: label, kind: 'value' });
  if (key === 'retries' || key === 'limit') {
    const most = Math.min(...placements.map(mostRetries));
    return most < Infinity
      ? [...new Set([most, 1, 2, 3].filter((count) => count <= most))].map((count) =>
          value(String(count), count === most ? 'The most that fit' : 'Fits'),
        )
      : [];
  }
  if (!placements.length || !['timeout', 'pipeline', 'tasks', 'finally', 'activeDeadlineSeconds'].includes(key))
    return [];

  const least = placements
    .map(({ node }) => (hasBudget(node.work) ? node.asWritten.length : node.floor + SECOND))
    .reduce(max);
  const [most] = placements.flatMap((placement) => mostTime(placement) ?? []).sort((a, b) => Number(a - b));
  const usual = [1n, 5n, 10n, 15n, 30n, 60n, 120n].map((minutes) => minutes * MINUTE);
  const choices = new Map<Nanos, string>();
  if (most) choices.set(most, 'The most that fits');
  if (least > SECOND && !choices.has(roundUp(least))) choices.set(roundUp(least), 'The least that its work needs');
  for (const amount of usual) if (!choices.has(amount)) choices.set(amount, most ? 'Fits' : '');
  const spell = (amount: Nanos): string => (key === 'activeDeadlineSeconds' ? String(amount / SECOND) : time(amount));
  return [...choices]
    .filter(([amount]) => amount >= least && (!most || amount <= most))
    .map(([amount, detail]) => value(spell(amount), detail));
}

function mostRetries({ node, clocks }: Placement): number {
  const clock = tightest(clocks);
  const series = node.work.retry && seriesOf({ ...node.work.retry, count: 100 }, node.writtenAttempt);
  return clock && series && (series.attempt || series.backoff)
    ? fitSeries(series, timeLeft(clock)).completed
    : Infinity;
}

function mostTime({ node, clocks, parent }: Placement): Nanos | undefined {
  const clock = tightest(clocks);
  if (!clock) return undefined;
  if (node.work.role === 'phase') {
    const other = parent?.node.parts.find((part) => part.node !== node)?.work.limit;
    return clock.limit.amount - (other?.origin === 'written' && isKnown(other.amount) ? other.amount : 0n);
  }
  const { retries = 0, backoff } = seriesOf(node.work.retry, 0n) ?? {};
  const room = roomPerAttempt({ backoff, retries }, timeLeft(clock));
  return max(0n, roundDown(clock.preceded && !retries ? (room * 9n) / 10n : room));
}
