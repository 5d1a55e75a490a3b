import { CST, Lexer } from 'yaml';

/** Each repair lexes the text again. This bounds the characters lexed over all of them. */
const EFFORT = 30_000_000;

/**
 * go-yaml, which Kubernetes and Argo use, lets the lines of a quoted string or a flow collection be indented less
 * than YAML 1.2 asks. This joins such lines with spaces, which keeps every offset.
 */
export function joinUnderIndented(source: string): string {
  let text = source;
  for (let effort = 0; effort < EFFORT; effort += text.length) {
    const repair = nextRepair(text);
    if (!repair) break;
    text = text.slice(0, repair.start) + repair.text + text.slice(repair.start + repair.text.length);
  }
  return text;
}

function nextRepair(text: string): { start: number; text: string } | undefined {
  let offset = 0;
  let contentEnd = 0;
  let inScalar = false;
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === CST.DOCUMENT) continue;
    if (lexeme === CST.SCALAR) {
      inScalar = true;
      continue;
    }
    if (lexeme === CST.FLOW_END) {
      const next = offset + text.slice(offset).search(/\S/);
      if (next < offset || /^(---|\.\.\.)/.test(text.slice(next, next + 3)) || next <= contentEnd) return undefined;
      return { start: contentEnd, text: ' '.repeat(next - contentEnd) };
    }
    if (!inScalar && /^["']/.test(lexeme)) {
      const whole = quotedStringAt(text, offset);
      if (whole && whole.length > lexeme.length) return { start: offset, text: whole.replace(/[\r\n]/g, ' ') };
    }
    offset += lexeme.length;
    if (inScalar || !/^[\s#]/.test(lexeme)) contentEnd = offset;
    inScalar = false;
  }
  return undefined;
}

function quotedStringAt(text: string, start: number): string | undefined {
  const special = text[start] === '"' ? /\\[^]|"|\n---\s/g : /''|'|\n---\s/g;
  special.lastIndex = start + 1;
  for (let match = special.exec(text); match && match[0][0] !== '\n'; match = special.exec(text)) {
    if (match[0].length === 1) return text.slice(start, special.lastIndex);
  }
  return undefined;
}
