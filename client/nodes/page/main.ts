import { element, update } from '../../shared/dom';
import type { DrainPage, FromPage, Group, Row } from './messages';

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };
const editor = acquireVsCodeApi();

const root = document.body.appendChild(element('main'));
/** The groups that the reader has closed. */
const closed = new Set<string>();

const drawRow = ({ name, place, lines }: Row): Element =>
  element(
    'li',
    { class: 'pod', 'data-key': `${place}/${name}` },
    element('div', 'who', element('div', 'name', name), element('div', 'place muted', place)),
    element('div', 'why', ...lines.map(({ text, tone }) => element('p', tone, text))),
  );

const drawGroup = ({ id, tone, title, rows, size }: Group): Element =>
  element(
    'details',
    { id, class: tone, 'data-key': id, ...(!closed.has(id) && { open: '' }) },
    element('summary', {}, `${title} (${size})`),
    element('ul', {}, ...rows.map(drawRow)),
    size > rows.length && element('p', 'muted', `and ${size - rows.length} more`),
  );

const drawButton = ({ id, label }: DrainPage['buttons'][number]): Element =>
  element('button', { class: id === 'drain' ? '' : 'secondary', 'data-key': id }, label);

window.addEventListener('message', ({ data: page }: MessageEvent<DrainPage>) => {
  const heading = element('div', {}, element('h1', {}, page.title), element('p', 'subtitle muted', page.subtitle));
  update(root, [
    element('header', {}, heading, element('div', 'buttons', ...page.buttons.map(drawButton))),
    page.progress !== undefined && element('progress', { value: page.progress, 'aria-label': 'Pods that have left' }),
    element('div', { role: 'status' }, ...page.notices.map(({ text, tone }) => element('p', `notice ${tone}`, text))),
    ...page.groups.map(drawGroup),
  ]);
});
root.addEventListener('click', ({ target, detail: clicks }) => {
  const clicked = (target as Element).closest<HTMLElement>('button, summary');
  const group = clicked?.closest('details');
  if (group) closed[group.open ? 'add' : 'delete'](group.id);
  // By the second click of a double click, another button may have taken this one's place.
  else if (clicked && clicks < 2) editor.postMessage(clicked.dataset.key as FromPage);
});
editor.postMessage('ready');
