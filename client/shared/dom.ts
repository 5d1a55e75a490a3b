type Child = Node | string | false | undefined;

type Tags = HTMLElementTagNameMap & Pick<SVGElementTagNameMap, 'svg' | 'path' | 'line'>;

/** A string in place of the attributes is the class. Children that are strings become text nodes, never markup. */
export function element<Tag extends keyof Tags>(
  tag: Tag,
  attributes: string | Record<string, string | number> = {},
  ...children: Child[]
): Tags[Tag] {
  const svg = ['svg', 'path', 'line'].includes(tag);
  const made = svg ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes))
    if (value !== '' || name !== 'class') made.setAttribute(name, String(value));
  made.append(...children.filter((child): child is Node | string => !!child));
  return made as Tags[Tag];
}

/** Text in which names stand between backticks. */
export const prose = (text: string): Child[] =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element('code', {}, part) : part));

const keyOf = (node: Node): string | null => (node instanceof Element ? node.getAttribute('data-key') : null);
const alike = (a: Node, b: Node): boolean => a.nodeName === b.nodeName && keyOf(a) === keyOf(b);

/** Gives `parent` these children with the least change, so that focus and a selection outlive each new sample. */
export function update(parent: Node, children: (Node | false)[]): void {
  const wanted = children.filter((child) => child !== false);
  wanted.forEach((next, index) => {
    const rest = [...parent.childNodes].slice(index);
    const match = rest.find((node) => alike(node, next));
    if (!match) return void parent.insertBefore(next, rest[0] ?? null);
    for (const skipped of rest.slice(0, rest.indexOf(match))) skipped.remove();
    if (match instanceof Element && next instanceof Element) {
      for (const name of match.getAttributeNames()) if (!next.hasAttribute(name)) match.removeAttribute(name);
      for (const { name, value } of next.attributes)
        if (match.getAttribute(name) !== value) match.setAttribute(name, value);
      update(match, [...next.childNodes]);
    } else if (match.nodeValue !== next.nodeValue) match.nodeValue = next.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** Places an element on a track, by shares of its width. */
export function placed<T extends HTMLElement>(target: T, from: number, to?: number): T {
  target.style.left = `${from * 100}%`;
  if (to !== undefined) target.style.width = `${(to - from) * 100}%`;
  return target;
}
