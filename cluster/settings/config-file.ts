import { isDeepStrictEqual } from 'node:util';
import { isMap, isScalar, parseDocument, stringify } from 'yaml';
import { isObject, type Json } from '../../core/base';
import type { EngineSettings } from './read';

/** The text of a `.headroom.yaml` with these settings, and every other character as it was. */
export function withSettings(text: string, settings: EngineSettings): string {
  return (Object.entries(settings) as [string, Json][]).reduce((so, [key, value]) => withKey(so, key, value), text);
}

function withKey(text: string, key: string, value: Json): string {
  const document = parseDocument(text);
  const { contents, errors } = document;
  const empty = !contents || (isScalar(contents) && contents.source === '');
  if (errors.length || !(empty || isMap(contents))) {
    throw new Error('.headroom.yaml is not a valid YAML mapping. Repair it, then retry.');
  }
  // Quoted, or 1.10 would be read as the number 1.1.
  const quoted = JSON.stringify(value);
  const splice = (from: number, to: number, insert: string): string => text.slice(0, from) + insert + text.slice(to);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  // What follows the colon, for a mapping that is not empty.
  const block = (indent: string): string | undefined =>
    isObject(value) && Object.keys(value).length > 0 && !(isMap(contents) && contents.flow)
      ? stringify(value, { lineWidth: 0, compat: 'yaml-1.1' })
          .trimEnd()
          .replace(/^/gm, `${indent}  `)
          .replace(/^|\n/g, newline)
      : undefined;
  const addLine = (at: number, indent = ''): string =>
    splice(
      at,
      at,
      `${at && text[at - 1] !== '\n' ? newline : ''}${indent}${key}:${block(indent) ?? ` ${quoted}`}${newline}`,
    );
  if (!isMap(contents)) return addLine(text.length);

  const [start, end] = contents.range;
  const indent = /^ */.exec(text.slice(text.lastIndexOf('\n', start) + 1))![0];
  const pair = contents.items.find((one) => isScalar(one.key) && one.key.value === key);
  const old = pair?.value;
  if (old) {
    const [from] = old.range;
    const to = from + text.slice(from, old.range[1]).trimEnd().length;
    if (isDeepStrictEqual(old.toJS(document), value)) return text;
    const colon = text.indexOf(':', pair.key.range[1]) + 1;
    if (isObject(value))
      return splice(colon, Math.max(colon, to), `${block(indent) ?? ` ${quoted}`}${text[to] === '#' ? ' ' : ''}`);
    return splice(from, to, `${text[from - 1] === ':' ? ' ' : ''}${quoted}${text[to] === '#' ? ' ' : ''}`);
  }
  if (contents.flow) return splice(start + 1, start + 1, `"${key}": ${quoted}${contents.items.length ? ', ' : ''}`);
  const lineEnd = text.indexOf('\n', end - 1) + 1 || text.length;
  return addLine(lineEnd, indent);
}
