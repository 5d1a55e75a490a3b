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
    String.raw`\{\{(?:-\s|\s*(?:if|range|with|include|\$\w+ :?=) )[^]{0,2000}?\}\}`,
    // A chart writes Argo's own tags as Go strings.
    String.raw`\{\{-? *(?:\w+ +)?(?:"[^"\n]{0,500}"|\x60[^\x60\n]{0,500}\x60)[^{}\n]{0,200}\}\}`,
    String.raw`\{\{(?:(?!\{\{).){1,2000}?\}\}`,
    String.raw`\{%[-+]?\s.{1,2000}?%\}`,
    // A shell-style variable only breaks the syntax inside a flow collection.
    String.raw`\$\{\w+\}(?= *[,}\]])`,
  ].join('|'),
  'g',
);
const STATEMENT = /^\{[{%][-+]?\s*(if|range|with|define|block|for|macro|else|elif|end[a-z]*)(?![\w.-])/;
const SILENT = /^\{\{-?\s*(\/\*|\$\w+\s*:?=)|^\{%[-+]?\s*(set|raw|endraw)\b/;

export const unmasked = (text: string): Masked => ({ text, placeholders: [], holes: [], blocks: [] });

export function maskTemplate(source: string): Masked {
  const masked = unmasked(source);
  const tags = [...source.matchAll(TAG)];
  if (!tags.length) return masked;

  const pieces: string[] = [];
  const openBlocks: number[] = [];
  let copied = 0;
  for (const line of groupByLine(source, tags)) {
    for (const { 0: tag, index: start } of line.tags) {
      const silent = SILENT.test(tag);
      const statement = silent ? undefined : STATEMENT.exec(tag)?.[1];
      const between = source.slice(copied, start);
      copied = start + tag.length;

      if (statement) {
        if (/^(end|else|elif)/.test(statement)) openBlocks.pop();
        if (!statement.startsWith('end')) openBlocks.push(copied);
        masked.blocks.push({ start, block: openBlocks.at(-1) ?? 0 });
      }
      if (line.onlyTags) {
        // Empty lines, unlike spaces or comments, are harmless at any depth and inside block scalars.
        pieces.push(between.trimEnd().padEnd(between.length + tag.length, '\n'));
        // What a block adds stands between its start and its end, so neither adds to the text outside it.
        const isOutside = statement?.startsWith('end') || (statement && beforeNextDocument(source, copied));
        if (!silent && !isOutside) masked.holes.push(start);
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

/** Whether only blank lines, comments and the starts of other blocks come before the next `---`. */
function beforeNextDocument(source: string, from: number): boolean {
  const lines = source.slice(from, from + 2000).split('\n');
  const next = lines.find(
    (line) => !/^\s*(#|$)/.test(line) && !STATEMENT.test(line.trim()) && !SILENT.test(line.trim()),
  );
  return next?.startsWith('---') ?? false;
}

interface TagLine {
  tags: RegExpExecArray[];
  onlyTags: boolean;
}

function groupByLine(source: string, tags: RegExpExecArray[]): TagLine[] {
  const lines: TagLine[] = [];
  const restIsBlank = /[ \t]*(\r?\n|$)/y;
  let previousEnd = 0;
  for (const tag of tags) {
    const gap = source.slice(previousEnd, tag.index);
    const lineBreak = gap.lastIndexOf('\n');
    if (lineBreak >= 0 || !lines.length) lines.push({ tags: [], onlyTags: true });
    const line = lines.at(-1)!;
    line.tags.push(tag);
    line.onlyTags &&= gap.slice(lineBreak + 1).trim() === '';
    previousEnd = tag.index + tag[0].length;
  }
  for (const line of lines) {
    const last = line.tags.at(-1)!;
    restIsBlank.lastIndex = last.index + last[0].length;
    line.onlyTags &&= restIsBlank.test(source);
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
