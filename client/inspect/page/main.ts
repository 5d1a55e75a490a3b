import { element, prose, update } from '../../shared/dom';
import type { Action, ContainerView, Fact, Gauge, VerdictView, View } from './messages';
import { drawPlot } from './plot';

declare function acquireVsCodeApi(): { postMessage(action: Action): void };

const editor = acquireVsCodeApi();
const root = document.body.appendChild(element('main'));
/** The containers that the reader has opened or closed. */
const opened = new Map<string, boolean>();
const SEVERITIES = { error: 'Error', warning: 'Warning', info: 'Note' };

const button = (action: Action, label: string): Element =>
  element('button', { type: 'button', 'data-key': action, 'data-action': action }, label);

const bullets = (lines: string[]): Element | false =>
  lines.length > 0 && element('ul', {}, ...lines.map((line) => element('li', {}, ...prose(line))));

const facts = (all: Fact[]): Element =>
  element(
    'dl',
    {},
    ...all.flatMap(({ label, value }) => [element('dt', {}, label), element('dd', {}, ...prose(value))]),
  );

const section = (title: string, ...children: (Element | false)[]): Element | false =>
  children.some(Boolean) && element('section', { 'data-key': title }, element('h2', {}, title), ...children);

const verdict = ({ id, container, severity, message, evidence, remedy }: VerdictView): Element =>
  element(
    'article',
    { class: `verdict ${severity}`, 'data-key': `${id} ${container}` },
    element('p', 'kind muted', element('strong', {}, SEVERITIES[severity]), ` ${id}`),
    element('p', 'message', ...prose(message)),
    bullets(evidence),
    element('p', {}, element('strong', {}, 'What to do: '), ...prose(remedy)),
  );

const gauge = ({ label, value, detail = '', available, alarm, plot }: Gauge): Element =>
  element(
    'div',
    { class: `gauge${alarm ? ' alarm' : ''}`, role: 'group', 'aria-label': label },
    element('div', 'label muted', label, plot && element('span', {}, plot.span)),
    element('div', available ? 'value' : 'value muted', value),
    element('div', 'muted', detail),
    plot && drawPlot(plot),
  );

const container = ({ name, state, source, open, gauges, facts: about }: ContainerView): Element =>
  element(
    'details',
    { 'data-key': name, ...((opened.get(name) ?? open) && { open: '' }) },
    element('summary', {}, element('strong', {}, name), ` ${state}`, element('span', 'source muted', source)),
    element('div', 'gauges', ...gauges.map(gauge)),
    facts(about),
  );

function draw(view: View): void {
  const heading = element('div', {}, element('h1', {}, view.title), element('p', 'muted', view.subtitle));
  update(root, [
    element('header', {}, heading, button('copy', 'Copy report')),
    view.banner !== undefined && element('p', { class: 'banner', role: 'status' }, ...prose(view.banner)),
    section('Verdicts', ...view.verdicts.map(verdict), !view.verdicts.length && element('p', {}, ...prose(view.quiet))),
    section('Evidence', view.facts.length > 0 && facts(view.facts), ...view.containers.map(container)),
    section(
      'Notes',
      bullets(view.notes),
      view.offerExec &&
        element(
          'div',
          'offer',
          button('exec', 'Measure with exec'),
          element(
            'span',
            {},
            'The first reading takes about 3 MiB from the container, and can get it killed if it has less to spare.',
          ),
        ),
    ),
  ]);
}

root.addEventListener('click', ({ target }) => {
  const clicked = (target as Element).closest<HTMLElement>('button, summary');
  const details = clicked?.closest('details');
  if (clicked?.dataset.action) editor.postMessage(clicked.dataset.action as Action);
  else if (details) opened.set(details.dataset.key!, !details.open);
});
window.addEventListener('message', ({ data }: MessageEvent<View>) => draw(data));
editor.postMessage('ready');
