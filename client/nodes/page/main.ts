import type { DrainPage, FromPage, Group, Row } from './messages';

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };
const editor = acquireVsCodeApi();

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const drawn = new WeakMap<Element, string>();

/** Redraws only what has changed, so that a live page keeps its focus and its selected text. */
function fill<T>(parent: Element, items: T[], draw: (item: T) => Element): void {
  const keyed = items.map((item) => ({ item, key: JSON.stringify(item) }));
  const wanted = new Set(keyed.map(({ key }) => key));
  for (const child of [...parent.children]) if (!wanted.has(drawn.get(child)!)) child.remove();
  keyed.forEach(({ item, key }, index) => {
    const present = parent.children[index];
    if (present && drawn.get(present) === key) return;
    const made = draw(item);
    drawn.set(made, key);
    parent.insertBefore(made, present ?? null);
  });
  while (parent.children.length > items.length) parent.lastElementChild!.remove();
}

const drawRow = ({ name, place, lines }: Row): Element =>
  element(
    'li',
    'pod',
    element('div', 'who', element('div', 'name', name), element('div', 'place', place)),
    element('div', 'why', ...lines.map(({ text, tone }) => element('p', tone, text))),
  );

function drawGroup({ id, tone }: Pick<Group, 'id' | 'tone'>): Element {
  const group = element('details', tone, element('summary', ''), element('ul', ''), element('p', 'more'));
  return Object.assign(group, { id, open: true });
}

function drawButton({ id, label }: DrainPage['buttons'][number]): Element {
  const button = element('button', id === 'drain' ? 'primary' : '', label);
  button.addEventListener('click', () => editor.postMessage(id));
  return button;
}

const [title, subtitle, buttons] = [element('h1', ''), element('p', 'subtitle'), element('div', 'buttons')];
const [progress, notices, groups] = [element('progress', ''), element('div', ''), element('main', '')];
progress.ariaLabel = 'Pods that have left';
notices.role = 'status';
document.body.append(element('header', '', element('div', '', title, subtitle), buttons), progress, notices, groups);

window.addEventListener('message', ({ data: page }: MessageEvent<DrainPage>) => {
  title.textContent = page.title;
  subtitle.textContent = page.subtitle;
  progress.hidden = page.progress === undefined;
  progress.value = page.progress ?? 0;
  fill(buttons, page.buttons, drawButton);
  fill(notices, page.notices, ({ text, tone }) => element('p', `notice ${tone}`, text));
  fill(
    groups,
    page.groups.map(({ id, tone }) => ({ id, tone })),
    drawGroup,
  );
  page.groups.forEach(({ title, rows, size }, index) => {
    const [summary, list, more] = groups.children[index]!.children;
    summary!.textContent = `${title} (${size})`;
    fill(list!, rows, drawRow);
    more!.textContent = size > rows.length ? `and ${size - rows.length} more` : '';
  });
});
editor.postMessage('ready');
