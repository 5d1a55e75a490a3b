import { compact, formatSeconds, plural } from '../../../core/base';
import type { PodEvidence, RunReport, TimeSpent } from '../../../core/run';
import { element, placed, prose } from '../../shared/dom';
import type { Link } from './messages';

declare function acquireVsCodeApi(): { postMessage(message: Link | 'ready'): void };
const editor = acquireVsCodeApi();

const KINDS = {
  queued: 'queued',
  pending: 'Pending',
  work: 'at work',
  backoff: 'between attempts',
  suspended: 'suspended',
};

function link(to: Link, text: string): HTMLElement {
  const button = element('button', 'link', text);
  button.addEventListener('click', () => editor.postMessage(to));
  return button;
}

function section(title: string, ...parts: (Node | false | null | undefined)[]): Node[] {
  const shown = parts.filter((part): part is Node => !!part);
  return shown.length ? [element('h2', '', title), ...shown] : [];
}

const paragraphs = (lines: string[], style = ''): Node[] => lines.map((line) => element('p', style, line));

function drawTime({ rows, limits, end, omitted }: TimeSpent): Node[] {
  if (!rows.length) return [];
  const drawn = limits.filter(({ at }) => at <= end);
  const cells = rows.flatMap(({ label, depth, phase, stretches, text }) => [
    element('span', `name depth-${depth}`, label),
    element(
      'span',
      `track ${phase}`,
      ...stretches.map((one) => placed(element('i', one.kind), one.start / end, one.end / end)),
      ...drawn.map(({ at }) => placed(element('b'), at / end)),
    ),
    element('span', 'muted', text),
  ]);
  const kinds = new Set<string>(rows.flatMap(({ stretches }) => stretches.map(({ kind }) => kind)));
  const legend = [
    ...Object.entries(KINDS).flatMap(([kind, words]) =>
      kinds.has(kind) ? element('span', '', element('i', kind), words) : [],
    ),
    ...drawn.map(({ label, at }) => element('span', '', element('b'), `${label} at ${formatSeconds(at)}`)),
  ];
  const distant = limits.filter(({ at }) => at > end).map(({ label }) => label);
  const remarks = compact(
    distant.length && `Far from reached: ${distant.join(', ')}.`,
    omitted && `${plural(omitted, 'other task is', 'other tasks are')} not drawn.`,
  );
  return [element('div', 'time', ...cells), element('div', 'legend muted', ...legend), ...paragraphs(remarks, 'muted')];
}

const drawEvidence = ({ pod, exists, findings, events, container, log }: PodEvidence): Node[] =>
  section(
    `Evidence from pod ${pod}`,
    ...findings.map(({ message, evidence }) => element('p', '', ...prose([message, ...evidence].join(' ')))),
    ...paragraphs(
      events.map(({ reason, message, count }) => `Event ${reason}${count > 1 ? ` (${count} times)` : ''}: ${message}`),
    ),
    log.length > 0 && element('pre', '', log.join('\n')),
    (exists || container !== null) &&
      element(
        'p',
        'links',
        container !== null && link('log', `Show the log of ${container}`),
        exists && link('pod', 'Inspect the pod'),
      ),
  );

window.addEventListener('message', ({ data: report }: MessageEvent<RunReport>) => {
  const { kind, namespace, name, state, ending, causes, time, aftermath, evidence, advice, location, notes } = report;
  const heading = element(
    'div',
    '',
    element('h1', '', `${name} ${state}`),
    element('p', 'muted', `${kind} in ${namespace}`),
  );
  document.body.replaceChildren(
    element(
      'main',
      '',
      element(
        'header',
        '',
        heading,
        element('p', 'links', link('timeline', 'Timeline'), ending === 'running' && link('refresh', 'Refresh')),
      ),
      ...section(
        'Why',
        ...causes.map(({ id, message }, index) =>
          element('p', index ? '' : 'verdict root', index ? 'Also: ' : '', `${message} `, element('code', '', id)),
        ),
      ),
      ...section('Where the time went', ...drawTime(time), ...paragraphs(aftermath)),
      ...(evidence ? drawEvidence(evidence) : []),
      ...section(
        'What to change',
        ...paragraphs(compact(advice)),
        location && element('p', '', link('file', `${location.file}:${location.line}`), `: ${location.what}`),
      ),
      ...section('Not known', ...paragraphs(notes)),
    ),
  );
});
editor.postMessage('ready');
