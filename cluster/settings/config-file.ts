import { isMap, isScalar, parseDocument } from 'yaml';
import type { EngineSettings } from './read';

/** The text of a `.headroom.yaml` with these settings, and every other character as it was. */
export function withSettings(text: string, settings: EngineSettings): string {
  return (Object.entries(settings) as [string, string][]).reduce((so, [key, value]) => withKey(so, key, value), text);
}

function withKey(text: string, key: string, value: string): string {
  const { contents, errors } = parseDocument(text);
  const empty = !contents || (isScalar(contents) && contents.source === '');
  if (errors.length || !(empty || isMap(contents))) {
    throw new Error('.headroom.yaml is not a valid YAML mapping. Repair it, then retry.');
  }
  // Quoted, or 1.10 would be read as the number 1.1.
  const quoted = JSON.stringify(value);
  const splice = (from: number, to: number, insert: string): string => text.slice(0, from) + insert + text.slice(to);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const addLine = (at: number, indent = ''): string =>
    splice(at, at, `${at && text[at - 1] !== '\n' ? newline : ''}${indent}${key}: ${quoted}${newline}`);
  if (!isMap(contents)) return addLine(text.length);

  const old = contents.items.find((pair) => isScalar(pair.key) && pair.key.value === key)?.value;
  if (old) {
    const [from] = old.range;
    const to = from + text.slice(from, old.range[1]).trimEnd().length;
    if (isScalar(old) && old.value === value) return text;
    return splice(from, to, `${text[from - 1] === ':' ? ' ' : ''}${quoted}${text[to] === '#' ? ' ' : ''}`);
  }
  const [start, end] = contents.range;
  if (contents.flow) return splice(start + 1, start + 1, `"${key}": ${quoted}${contents.items.length ? ', ' : ''}`);
  const lineEnd = text.indexOf('\n', end - 1) + 1 || text.length;
  return addLine(lineEnd, /^ */.exec(text.slice(text.lastIndexOf('\n', start) + 1))![0]);
}
