import * as yaml from 'yaml';
import { convertDocument, type Duplicate } from './convert';
import { joinUnderIndented } from './lenient';
import { isTooLarge, MAX_DEPTH, TOO_DEEP, TOO_LARGE, Unreadable } from './limits';
import { withLineFeeds } from './lines';
import type { Node, Span } from './node';
import { mayJoinParts, moveBy, partsOf } from './parts';
import { parseQuickly, type ParsedDocument } from './quick';
import { isTemplate, maskTemplate, unmasked } from './template';

export interface YamlError {
  reason: string;
  span: Span;
}

export interface YamlFile {
  /** The documents that could be read. A broken one does not hide the others. */
  documents: Node[];
  duplicates: Duplicate[];
  errors: YamlError[];
  /** Has template statements, so a syntax error may be gone once it is rendered. */
  isTemplate: boolean;
}

interface Options {
  isLiteral?: boolean;
  isQuick?: boolean;
}

/**
 * Reads text as Kubernetes would. Bad input is returned as errors, never thrown.
 * Template tags are masked first, unless the text `isLiteral`. `isQuick` never changes the result.
 */
export function readYaml(file: string, text: string, options?: Options): YamlFile {
  const whole = readWhole(file, text, options);
  if (!whole.errors.length || whole.isTemplate || isTooLarge(text) || mayJoinParts(text)) return whole;
  // An open quote or bracket must not reach into the next document, as it does not for Kubernetes.
  const parts = partsOf(text);
  if (parts.length === 1) return whole;
  const read = parts.map((part) => readParts(file, text, part, options));
  return {
    documents: read.flatMap(({ documents }) => documents),
    duplicates: read.flatMap(({ duplicates }) => duplicates),
    errors: read.flatMap(({ errors }) => errors),
    isTemplate: false,
  };
}

function readWhole(file: string, original: string, { isLiteral = false, isQuick = true }: Options = {}): YamlFile {
  const result: YamlFile = { documents: [], duplicates: [], errors: [], isTemplate: false };
  const attempt = (read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      result.errors.push({ reason: error.message, span: restOfLine(file, original, error.offset) });
    }
  };

  attempt(() => {
    if (isTooLarge(original)) throw new Unreadable(TOO_LARGE, 0);
    const text = withLineFeeds(original);
    const masked = isLiteral ? unmasked(text) : maskTemplate(text);
    result.isTemplate = isTemplate(masked);
    const quick = isQuick ? parseQuickly(masked.text) : undefined;
    const { documents, joined } = quick ? { documents: quick, joined: false } : parseLeniently(masked.text);

    documents.forEach(({ errors: [error], contents }, index) =>
      attempt(() => {
        if (error) throw new Unreadable(`it is not valid YAML (${error.message.split('\n')[0]})`, error.pos[0]);
        if (!contents) return;
        const end = documents[index + 1]?.range[0] ?? original.length;
        const { root, duplicates } = convertDocument({ file, original: text, masked, joined }, contents, end);
        result.documents.push(root);
        for (const duplicate of duplicates) result.duplicates.push(duplicate);
      }),
    );
  });
  return result;
}

/** Reads the documents between two offsets, at each of which a part begins or ends. */
export function readParts(
  file: string,
  text: string,
  { start, end }: Pick<Span, 'start' | 'end'>,
  options?: Options,
): YamlFile {
  const own = text.slice(start, end).replace(/^---[ \t]*\r?\n(?![^])/m, '');
  // A mere slice would keep the whole text of each edit in memory.
  const read = readYaml(file, structuredClone(own), options);
  const entries = read.duplicates.flatMap(({ dropped, kept }) => [dropped, kept]);
  moveBy(
    start,
    [...read.documents, ...entries.map(({ value }) => value)],
    [...read.errors.map(({ span }) => span), ...entries.map(({ key }) => key)],
  );
  return read;
}

function parseLeniently(text: string): { documents: ParsedDocument[]; joined: boolean } {
  const countBroken = (documents: ParsedDocument[]): number => documents.filter(({ errors }) => errors.length).length;
  const strict = parse(text);
  const joinedText = countBroken(strict) ? joinUnderIndented(text) : text;
  const lenient = joinedText === text ? strict : parse(joinedText);
  const joined = countBroken(lenient) < countBroken(strict);
  return { documents: joined ? lenient : strict, joined };
}

function parse(text: string): ParsedDocument[] {
  // Scalars are typed by our own rules, so the library leaves them all as strings.
  const options = { schema: 'failsafe', uniqueKeys: false, merge: false, resolveKnownTags: false };
  const compose = (source: string): yaml.Document.Parsed[] => [...new yaml.Composer(options).compose(tokens(source))];
  const documents = compose(text);
  // With no quote after it, an open one takes all the rest. With one, it ends where its indentation does.
  const isOpen = documents.at(-1)?.errors.some(({ code, pos }) => code === 'MISSING_CHAR' && pos[0] >= text.length);
  return isOpen ? compose(`${text}\n...\n#"'`) : documents;
}

/** Watches the depth while parsing, so that a million open brackets are refused at once. */
function* tokens(text: string): Generator<yaml.CST.Token> {
  const parser = new yaml.Parser();
  for (const lexeme of new yaml.Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_DEPTH + 2) throw new Unreadable(TOO_DEEP, parser.offset - lexeme.length);
  }
  yield* parser.end();
}

function restOfLine(file: string, text: string, offset: number): Span {
  const start = Math.max(0, Math.min(offset, text.trimEnd().length - 1));
  return { file, start, end: start + (/^.*/.exec(text.slice(start, start + 120))?.[0].length ?? 0) };
}
