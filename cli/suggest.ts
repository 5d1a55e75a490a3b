/** What past runs say to write, as a patch with its evidence above it. */
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import colors from 'picocolors';
import { suggest as suggestFor, textsAfter } from '../core';
import { compact, messageOf, plural, unquoted } from '../core/base';
import { EXIT, UsageError } from './exit';
import { load, locate, reportFailures, shown, type LoadOptions } from './load';
import { rewriterOf } from './rewrite';
import { formatJson, inert } from './terminal';

export interface SuggestOptions extends LoadOptions {
  format: 'text' | 'json';
  write?: boolean;
}

const AGAIN = 'That is only a lower bound: run it, add its history, and suggest again.';

export async function suggest(paths: string[], options: SuggestOptions): Promise<number> {
  if (options.write && paths.includes('-'))
    throw new UsageError('--write changes files, so it cannot be used with standard input.');
  const loaded = await load(paths, options);
  const { project, files } = loaded;
  const { change, ...found } = suggestFor(project, files);
  const unread = files.flatMap((path) =>
    (project.documentOf(path)?.findings ?? [])
      .filter(({ rule }) => rule === 'unreadable-file')
      .map(({ message }) => `${shown(path)}: ${message}`),
  );
  const notes = [...unread, ...found.notes];
  const texts = [...(change ? textsAfter(project, change) : [])].sort(([a], [b]) => a.localeCompare(b));

  const suggestions = found.suggestions
    .map(({ span, kind, what, from = null, to, evidence, isLowerBound }) => {
      const { file, line } = locate(project, span);
      return { file, line, kind, what, from, to, evidence, isLowerBound };
    })
    .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
  const patchOf = ([path, text]: [string, string]): string => {
    const [name, before] = [shown(path), project.documentOf(path)!.text];
    return createTwoFilesPatch(`a/${name}`, `b/${name}`, before, text, undefined, undefined, {
      context: 3,
      headerOptions: FILE_HEADERS_ONLY,
    });
  };
  const diff = texts.map(patchOf).join('');
  if (options.write) write(texts);
  const written = options.write ? texts.map(([path]) => shown(path)) : [];

  if (options.format === 'json') process.stdout.write(formatJson({ version: 1, suggestions, notes, diff, written }));
  else {
    const reasons = suggestions.flatMap(({ file, line, what, from, to, evidence, isLowerBound }) => [
      colors.bold(inert(`${file}:${line}: ${unquoted(what)}: ${from ?? 'none'} → ${to}`)),
      ...compact(evidence, isLowerBound && AGAIN).map((text) => `  ${inert(unquoted(text))}`),
    ]);
    const last = written.length
      ? `Changed ${plural(written.length, 'file')}.`
      : change && 'Nothing was changed. `headroom suggest --write` applies this.';
    const blocks = compact(
      reasons.join('\n'),
      paint(diff),
      compact(...notes, last)
        .map((note) => inert(note))
        .join('\n'),
    );
    process.stdout.write(`${blocks.join('\n\n')}\n`);
  }
  if (reportFailures(loaded)) return EXIT.failure;
  return loaded.isIncomplete ? EXIT.usage : EXIT.clean;
}

/** A timeout without its budget would do harm, so every file is checked before any is written. */
function write(texts: [path: string, text: string][]): void {
  const attempt = <T>(path: string, act: () => T): T => {
    try {
      return act();
    } catch (error) {
      throw new UsageError(`cannot write ${shown(path)}: ${messageOf(error)}.`);
    }
  };
  const rewriters = texts.map(([path]) => attempt(path, () => rewriterOf(path)));
  texts.forEach(([path, text], index) => attempt(path, () => rewriters[index]!(text)));
}

function paint(diff: string): string {
  const lines = diff.split('\n').slice(0, -1);
  const colourOf = (line: string): ((text: string) => string) =>
    /^(\+\+\+|---|@@) /.test(line)
      ? colors.dim
      : line[0] === '+'
        ? colors.green
        : line[0] === '-'
          ? colors.red
          : String;
  // Tabs and the CR of a line end stay, so that the patch applies.
  return lines.map((line) => colourOf(line)(line.replace(/^.*?(?=\r?$)/s, (text) => inert(text, '\t')))).join('\n');
}
