/** Children that are strings become text nodes, so no name is ever read as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const created = document.createElement(tag);
  if (className) created.className = className;
  created.append(...children);
  return created;
}

/** A sentence in which names stand between backticks. */
export const sentence = (text: string): (Node | string)[] =>
  text.split('`').map((piece, index) => (index % 2 ? element('code', '', piece) : piece));

/** Places an element on a track, by shares of its width. */
export function placed<T extends HTMLElement>(target: T, from: number, to?: number): T {
  target.style.left = `${from * 100}%`;
  if (to !== undefined) target.style.width = `${(to - from) * 100}%`;
  return target;
}
