// Pasted text, which may have come through a terminal or JSON, and may hold more than one file.
import { stripVTControlCharacters } from 'node:util';
import { cgroupLines, parseCgroup } from './cgroup';

/** A file has about a dozen. */
const MOST_LINES = 10_000;

/** Without colours, and without the escapes of a quoted string. */
export const unwrapped = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\\{1,4}[nr]/g, '\n')
    .replace(/\\{1,4}(["/])/g, '$1');

/** The cgroup file of container `id`, or else of the one that the text says most about. */
export function cgroupFileIn(text: string, id: string | undefined): string {
  const files: Map<string, string>[] = [];
  for (const line of cgroupLines(text).slice(0, MOST_LINES)) {
    // A file names each hierarchy once.
    const hierarchy = line.controllers.join();
    if (files.at(-1)?.has(hierarchy) ?? true) files.push(new Map());
    files.at(-1)!.set(hierarchy, line.text);
  }
  const texts = files.map((lines) => [...lines.values()].join('\n'));
  const all = texts.join('\n');
  const of = (wanted: string | null | undefined): string | undefined =>
    wanted ? texts.find((file) => file.includes(wanted) && parseCgroup(file).containerId === wanted) : undefined;
  return of(id) ?? of(parseCgroup(all).containerId) ?? all;
}
