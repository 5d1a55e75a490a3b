/** What a container starts, as far as the size of a heap goes. A script is parsed only if a size is in play. */
import type * as sh from 'unbash';
import { locator, type Scalar, type Span } from '../yaml';
import { valueOfWord, withCommands } from './read';
import { SIZES_HEAP } from './runtimes';
import { inlineScript, interpreterOf, shellOptions, type ParseShell, type ScriptFile } from './shells';

/** A word, or the value of a variable. */
export interface Text {
  text: string;
  span: Span;
  /** Where a piece of it stands, if it is written just so. */
  find: (piece: string) => Span | undefined;
}

export interface Command {
  /** An assignment is the one word `NAME=value`. */
  words: Text[];
  /** It may not be reached. */
  isGuarded?: boolean;
}

export interface Launch {
  /** Its script and arguments. */
  texts: string[];
  namesHeap: boolean;
  /** Undefined for a shell script that does not parse. */
  commands: () => Command[] | undefined;
}

function pieceOf(scalar: Scalar, text: string, start: number, end: number): Text {
  const find = (piece: string): Span | undefined => {
    const at = scalar.text.slice(start, end).lastIndexOf(piece);
    return at < 0 ? undefined : locator(scalar)(start + at, start + at + piece.length);
  };
  return {
    text,
    find,
    get span() {
      return locator(scalar)(start, end);
    },
  };
}

export const textOf = (scalar: Scalar): Text => ({
  text: scalar.text,
  span: scalar.span,
  find: pieceOf(scalar, scalar.text, 0, scalar.text.length).find,
});

/** `argv` is `command` and `args`. With no `command`, the first of them may be a program or an option of the image's. */
export function readLaunch(parse: ParseShell, argv: Scalar[], file?: ScriptFile): Launch {
  const words = argv.map(({ text }) => text);
  const commands = (): Command[] | undefined => {
    const interpreter = file && interpreterOf(file.script, file.by);
    if (file && interpreter && shellOptions(interpreter)) return commandsIn(parse, file.script);
    if (file && interpreter && 'fallback' in file.by)
      return [{ words: interpreter.map((word) => pieceOf(file.script, word, 0, file.script.text.search(/\n|$/))) }];
    const options = shellOptions(words);
    const inline = options && inlineScript(argv, options);
    return inline ? commandsIn(parse, inline.script) : [{ words: argv.map(textOf) }];
  };
  const texts = file ? [...words, file.script.text] : words;
  return { texts, namesHeap: texts.some((text) => SIZES_HEAP.test(text)), commands };
}

function commandsIn(parse: ParseShell, script: Scalar): Command[] | undefined {
  const valueOf = (part: sh.CommandArgument): string => {
    if (part.type === 'Word') return valueOfWord(part, parse);
    const words = part.value.type === 'Word' ? [part.value] : part.value.elements;
    return `${part.name}=${part.append ? `\${${part.name}} ` : ''}${words.map((word) => valueOfWord(word, parse)).join(' ')}`;
  };
  return withCommands(parse, script, (reached) =>
    reached.map(({ command: { prefix, name, args }, certainty }) => ({
      isGuarded: certainty === 'maybe',
      words: [...prefix.filter((part) => part.type === 'Assignment'), ...(name ? [name] : []), ...args].map((part) =>
        pieceOf(script, valueOf(part), part.pos, part.end),
      ),
    })),
  );
}
