/** Reading a field, at once if it is literal and otherwise when its parameters are known. */
import { code, finding, isUndecided, LONGEST_VALUE, quoteNode, readField, removeField, rewrite } from '../../model';
import type { Finding, Reader } from '../../model';
import { asScalar, get, type Mapping, type Span } from '../../yaml';
import type { Params, Setting } from './model';
import { isRefusal, type Refusal, type Spelling } from './spellings';

export interface FieldKind<T> {
  meaning: string;
  spelling: Spelling<T>;
  /** It is decoded as a number before any variable is filled in. */
  isLiteral?: boolean;
}

export const VARIABLE = /\{\{\s*([\w.-]+)\s*\}\}/g;
/** Argo's own tags, as against those of a Helm chart around it. */
export const ARGO_TAG = /^\{\{(=|\s*(workflow|inputs|steps|tasks|item)\b)/;

export const substitute = (variables: Params, text: string): string =>
  text.replace(VARIABLE, (whole, name: string) => variables.get(name) ?? whole);

/** The text with every variable filled in, unless one is not known. */
export function fillIn(variables: Params, text: string | undefined): string | undefined {
  const filled = text && substitute(variables, text);
  return filled && (filled.length > LONGEST_VALUE || /\{\{|\$\{/.test(filled)) ? undefined : filled;
}

export function readSetting<T>(
  reader: Reader,
  owner: Mapping,
  name: string,
  { meaning, spelling, isLiteral }: FieldKind<T>,
): Setting<T> | undefined {
  const scalar = asScalar(get(owner, name));
  const isString = scalar?.type === 'string';
  const isDeferred = scalar !== undefined && isUndecided(reader, scalar) && !(isLiteral && ARGO_TAG.test(scalar.text));
  // Go cannot tell an empty string from a field that is left out.
  if (isString && scalar.text === '' && isRefusal(spelling({ text: '', number: 1, isString: false }))) return undefined;

  const field = readField<T>(reader, owner, name, meaning, ({ value }) => {
    if (isDeferred || value.kind === 'unknown') return 'unknown';
    const read = spelling({ text: scalar?.text ?? '', number: scalar?.number, isString });
    if (!isRefusal(read)) return read;
    reader.report(refuse(owner.span, name, value.span, quoteNode(value), read));
    return 'unknown';
  });
  return (
    field && {
      ...field,
      name,
      owner: owner.span,
      isQuoted: isString,
      deferred: isDeferred ? { text: scalar.text, spelling } : undefined,
    }
  );
}

function refuse(
  owner: Span,
  name: string,
  span: Span,
  quoted: string,
  { rule, reason, instead = [] }: Refusal,
): Finding {
  const fixes = instead.length
    ? instead.map(({ value, safe }) => rewrite(owner, name, value, safe))
    : [removeField(owner, name)];
  return finding(rule, span, `${quoted} ${reason}`, { fixes: () => fixes });
}

/** The value for one call. A parameter that gives the field a value which it refuses is reported. */
export function valueOf<T>(
  setting: Setting<T>,
  fill: (text: string) => string | undefined,
  report: (found: Finding) => void,
): T | 'unknown' {
  const { deferred, value, span } = setting;
  const text = deferred && fill(deferred.text);
  if (!deferred || !text) return value;
  const read = deferred.spelling({ text, isString: true });
  if (!isRefusal(read)) return read;
  report(finding(read.rule, span, `With its parameters this is ${code(text)}, which ${read.reason}`));
  return 'unknown';
}
