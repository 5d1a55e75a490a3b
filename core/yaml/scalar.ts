import type { Scalar, Span } from './node';

const NULL = /^(|~|null|Null|NULL)$/;
const BOOLEAN = /^([yYnN]|yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF)$/;
const TRUE = /^([yY]|yes|true|on)$/i;
const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|\d+)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** Types an unquoted scalar as Kubernetes does. It reads YAML 1.1 with go-yaml: `010` is 8 and `no` is false. */
export function typeOfPlain(text: string): Pick<Scalar, 'type' | 'number'> {
  if (text.length <= 5 && NULL.test(text)) return { type: 'null' };
  if (text.length <= 5 && BOOLEAN.test(text)) return { type: 'boolean' };
  if (!/^[-+.\d]/.test(text)) return { type: 'string' };

  const digits = text.replaceAll('_', '');
  const [, sign, integer] = INTEGER.exec(digits) ?? [];
  if (integer)
    return { type: 'number', number: Number(integer.replace(/^0([0-7]+)$/, '0o$1')) * (sign === '-' ? -1 : 1) };
  return FLOAT.test(digits) ? { type: 'number', number: Number(digits) } : { type: 'string' };
}

export const isTrue = (scalar: Scalar | undefined): boolean => scalar?.type === 'boolean' && TRUE.test(scalar.text);

const isBlank = (character: string | undefined): boolean =>
  character === ' ' || character === '\n' || character === '\t' || character === '\r';

const ESCAPE_LENGTHS: Record<string, number> = { x: 4, u: 6, U: 10 };

/**
 * Maps ranges of a scalar's text to the file. Indentation and folding only ever change white space, so the two are
 * walked in step over everything else.
 */
export function locator(scalar: Scalar): (start: number, end: number) => Span {
  const { text, source, style, sourceStart } = scalar;
  const offsets = new Uint32Array(text.length);
  let at = style === 'block' ? source.indexOf('\n') + 1 : style === 'plain' ? 0 : 1;

  const isEscape = (): boolean => style === 'double' && source[at] === '\\';
  for (let index = 0; index < text.length; index++) {
    if (isBlank(text[index])) continue;
    while (isBlank(source[at]) || (isEscape() && /[ntr\s]/.test(source[at + 1] ?? ''))) at += isEscape() ? 2 : 1;
    offsets[index] = Math.min(at, source.length - 1);
    if (isEscape()) at += ESCAPE_LENGTHS[source[at + 1] ?? ''] ?? 2;
    else at += style === 'single' && source[at] === "'" ? 2 : 1;
  }

  return (start, end) => {
    const from = sourceStart + (offsets[start] ?? 0);
    const to = Math.max(from, sourceStart + (offsets[end - 1] ?? 0)) + 1;
    return { file: scalar.span.file, start: from, end: to, within: scalar.span.within ?? sourceStart };
  };
}
