/**
 * Makes a Helm, Jinja or Pipelines-as-Code template parse as YAML. Each tag is overwritten with text of the same
 * length, so every offset holds for the original.
 */

/** A tag that stands for part of a scalar. Its text is put back after parsing. */
export interface Placeholder {
  start: number;
  text: string;
}

export interface Masked {
  text: string;
  placeholders: Placeholder[];
  /** Where tags were blanked out: branches, loops, and lines of output. In order. */
  holes: number[];
  /** Where the innermost branch or loop changes, and to which. Block 0 is the top level. In order. */
  blocks: { start: number; block: number }[];
}

export const PLACEHOLDER_START = '\u0011';
const PLACEHOLDER_FILL = '\u0012';
export const MASKED_PLACEHOLDER = new RegExp(`${PLACEHOLDER_START}${PLACEHOLDER_FILL}*`, 'g');

const TAG = new RegExp(
  [
    String.raw`\{\{-?\s*/\*[^]{0,20000}?\*/\s*-?\}\}`,
    // Only a Go statement may run over several lines: elsewhere two braces can be a script's own.
    String.raw`\{\{(?:-\s|\s*(?:if|range|with|include|\$\w+ :?=)\s)[^]{0,2000}?\}\}`,
    // A chart writes Argo's own tags as Go strings.
    String.raw`\{\{(?!=)(?:"(?:[^"\\\n]|\\.){0,1000}"|\x60[^\x60\n]{0,1000}\x60|[^{}"\x60\\\n]){1,300}\}\}`,
    String.raw`\{\{(?:(?!\{\{).){1,2000}?\}\}`,
    String.raw`\{%[-+]?\s.{1,2000}?%\}`,
    // A shell-style variable only breaks the syntax inside a flow collection.
    String.raw`\$\{\w+\}(?= *[,}\]])`,
  ].join('|'),
  'g',
);
const STATEMENT = /^\{[{%][-+]?\s*(if|range|with|define|block|for|macro|else|elif|end[a-z]*)(?![\w.-])/;
const SILENT = /^\{\{-?\s*(\/\*|\$\w+\s*:?=|fail\s)|^\{%[-+]?\s*(set|raw|endraw)\b/;

export const unmasked = (text: string): Masked => ({ text, placeholders: [], holes: [], blocks: [] });

const statementOf = (tag: string): string | undefined => (SILENT.test(tag) ? undefined : STATEMENT.exec(tag)?.[1]);

/** What a `define` holds is not written where it stands. Whole objects stay, as documents of their own. */
function withoutDefinitions(source: string): string {
  if (!/\{[{%][-+]?\s*(define|macro)\s/.test(source)) return source;
  const pieces: string[] = [];
  let [depth, copied] = [0, 0];
  for (const { 0: tag, index } of source.matchAll(TAG)) {
    const statement = statementOf(tag);
    if (!statement || statement.startsWith('el') || (!depth && !/^(define|macro)$/.test(statement))) continue;
    const isEnd = statement.startsWith('end');
    depth += isEnd ? -1 : 1;
    if (depth !== Number(!isEnd)) continue;
    const until = isEnd ? index : index + tag.length;
    const text = source.slice(copied, until);
    pieces.push(isEnd && !/^apiVersion:/m.test(text) ? '\n'.repeat(text.length) : text);
    copied = until;
  }
  return pieces.join('') + source.slice(copied);
}

export function maskTemplate(written: string): Masked {
  const source = withoutDefinitions(written);
  const masked = unmasked(source);
  const tags = [...source.matchAll(TAG)];
  if (!tags.length) return masked;

  const pieces: string[] = [];
  const openBlocks: number[] = [];
  let [copied, lastSplit] = [0, 0];
  for (const line of groupByLine(source, tags)) {
    let isAtMargin = true;
    for (const { 0: tag, index: start } of line.tags) {
      const silent = SILENT.test(tag);
      const statement = statementOf(tag);
      const between = source.slice(copied, start);
      isAtMargin &&= (silent || !!statement) && (!between || between.endsWith('\n') || between === '\ufeff');
      copied = start + tag.length;

      if (statement) {
        if (/^(end|else|elif)/.test(statement)) openBlocks.pop();
        if (!statement.startsWith('end')) openBlocks.push(copied);
        masked.blocks.push({ start, block: openBlocks.at(-1) ?? 0 });
      }
      if (line.onlyTags || (isAtMargin && /^ *(apiVersion:|kind:|---)/.test(source.slice(copied, copied + 20)))) {
        // A comment after a statement would otherwise land at the margin, and `-}}` takes the spaces after it.
        const rest = line.onlyTags ? /^[ \t]*#.*/ : tag.endsWith('-}}') ? /^ +/ : /^/;
        if (start === line.tags.at(-1)!.index) copied += rest.exec(source.slice(copied, copied + 500))?.[0].length ?? 0;
        const next = statement && nextContent(source, copied);
        const splits = !!next && startsAnother(next, source.slice(lastSplit, start));
        if (splits) lastSplit = start;
        // Empty lines, unlike spaces or comments, are harmless at any depth and inside block scalars.
        const kept = between.trimEnd() + (splits ? '\n---' : '');
        pieces.push(kept.padEnd(between.length + copied - start, '\n'));
        // What a block adds stands between its start and its end, so neither adds to the text outside it.
        const isOutside =
          statement && (statement.startsWith('end') || splits || next === '' || next?.startsWith('---'));
        if (!silent && !isOutside && statement !== 'define') masked.holes.push(start);
      } else if (statement || silent) {
        pieces.push(between, ' '.repeat(tag.length));
        if (!silent) masked.holes.push(start);
      } else {
        pieces.push(between, PLACEHOLDER_START.padEnd(tag.length, PLACEHOLDER_FILL));
        masked.placeholders.push({ start, text: tag });
      }
    }
  }
  return { ...masked, text: pieces.join('') + source.slice(copied) };
}

/** The next line that writes anything, without its statements. Empty at the end, and undefined if it is far off. */
function nextContent(source: string, from: number): string | undefined {
  const ahead = source.slice(from, from + 2000);
  const lines = ahead.split('\n');
  for (const line of lines) {
    const content = /^\s*(#|$)/.test(line)
      ? ''
      : line.replace(TAG, (tag) => (SILENT.test(tag) || statementOf(tag) ? '' : tag));
    if (!/^\s*(#|$)/.test(content)) return content;
  }
  return ahead.length < 2000 ? '' : undefined;
}

/** The branches of an `if` may each hold a whole object, with no `---` between them. */
function startsAnother(line: string, before: string): boolean {
  const key = /^(apiVersion|kind):/.exec(line)?.[0];
  const document = key ? `\n${before.slice(before.lastIndexOf('\n---') + 1)}` : '';
  return document.includes(`\n${key}`) && document.includes('\nmetadata:');
}

interface TagLine {
  tags: RegExpExecArray[];
  onlyTags: boolean;
}

function groupByLine(source: string, tags: RegExpExecArray[]): TagLine[] {
  const lines: TagLine[] = [];
  const restIsBlank = /[ \t]*(#.*)?(\r?\n|$)/y;
  let previousEnd = 0;
  for (const tag of tags) {
    const gap = source.slice(previousEnd, tag.index);
    const lineBreak = gap.lastIndexOf('\n');
    if (lineBreak >= 0 || !lines.length) lines.push({ tags: [], onlyTags: true });
    const line = lines.at(-1)!;
    line.tags.push(tag);
    // Some charts hide their statements from YAML tools in comments.
    const lead = gap.slice(lineBreak + 1).trim();
    line.onlyTags &&= lead === '' || (lead === '#' && line.tags.length === 1 && STATEMENT.test(tag[0]));
    previousEnd = tag.index + tag[0].length;
  }
  for (const line of lines) {
    const last = line.tags.at(-1)!;
    restIsBlank.lastIndex = last.index + last[0].length;
    const rest = line.onlyTags ? restIsBlank.exec(source) : null;
    line.onlyTags = !!rest && (!rest[1] || STATEMENT.test(last[0]) || SILENT.test(last[0]));
  }
  return lines;
}

/** The index of the first item whose position is at least `offset`. */
export function firstFrom<T>(sorted: T[], offset: number, positionOf: (item: T) => number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (positionOf(sorted[middle]!) < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function hasHole({ holes }: Masked, start: number, end: number): boolean {
  return (holes[firstFrom(holes, start, (hole) => hole)] ?? Infinity) < end;
}

export function blockAt({ blocks }: Masked, offset: number): number {
  return blocks[firstFrom(blocks, offset, ({ start }) => start) - 1]?.block ?? 0;
}

/** Whether rendering may change its syntax. The variables of Argo and Pipelines-as-Code are only ever a name. */
export const isTemplate = ({ holes, blocks, placeholders }: Masked): boolean =>
  holes.length > 0 || blocks.length > 0 || placeholders.some(({ text }) => /^\{\{-? *([.$"`(]|\w+ +[^\s}])/.test(text));
