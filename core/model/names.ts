/** Declared names and their uses. Findings, completion, go to definition and rename all come from these. */
import { code, didYouMean, formatList, nearMissOf } from '../base';
import { locator, type Scalar, type Span } from '../yaml';
import { finding, type Finding, type FindingDetails } from './finding';

/** A name as it stands in a file. Its span may take in the quotes around it. */
export interface Mention {
  name: string;
  span: Span;
}

/** The names of one sort that can be used somewhere. */
export interface Names<T extends Mention = Mention> {
  /** In the singular: "parameter". */
  what: string;
  declared: ReadonlyMap<string, T>;
  /** A template or a caller may add more, so one that is absent is unknown. */
  open: boolean;
  /** Those that the engine supplies, which are declared nowhere. */
  builtIn?: readonly string[];
}

export interface Use {
  mention: Mention;
  among: Names;
}

/** What a check tells, whether it reads one file or follows references. */
export interface Listener {
  report: (finding: Finding) => void;
  use: (use: Use) => void;
}

export const mentionOf = ({ text, span }: Scalar): Mention => ({ name: text, span });

/** Makes mentions of parts of a string. Few are ever shown, so their places are worked out on demand. */
export function mentionsIn(scalar: Scalar): (start: number, end: number) => Mention {
  let locate: ReturnType<typeof locator> | undefined;
  return (start, end) => ({
    name: scalar.text.slice(start, end),
    get span() {
      locate ??= locator(scalar);
      if (start < end || !start) return locate(start, end);
      // A name that is yet to be typed stands right after the character before it.
      const before = locate(start - 1, start);
      return { ...before, start: before.end };
    },
  });
}

export const namesOf = <T extends Mention>(what: string, declared: T[], open = false): Names<T> => ({
  what,
  declared: new Map(declared.map((one) => [one.name, one])),
  open,
});

/** Inner names hide outer ones, so they come last. */
export const joined = <T extends Mention>(what: string, ...lists: (Names<T> | undefined)[]): Names<T> =>
  namesOf(
    what,
    lists.flatMap((names) => [...(names?.declared.values() ?? [])]),
    lists.some((names) => names?.open),
  );

/** Words of the engine's own, which are declared nowhere. */
export const builtIns = (what: string, builtIn: readonly string[]): Names => ({ ...namesOf(what, []), builtIn });

/** The name itself, without the quotes that a scalar's span has. */
export function bareSpan({ name, span }: Mention): Span {
  const isQuoted = span.end - span.start === name.length + 2;
  return isQuoted ? { ...span, start: span.start + 1, end: span.end - 1 } : span;
}

/** A finding about a word that is not among `known`. It names the near miss and offers it as a fix, or lists a few. */
export function unknownWord(
  rule: Finding['rule'],
  mention: Mention,
  known: readonly string[],
  message: string,
  details: FindingDetails = {},
): Finding {
  const meant = nearMissOf(mention.name, known);
  const few = known.length > 0 && known.length <= 6 ? ` Use ${formatList(known.map(code), 6, 'or')}.` : '';
  return finding(rule, mention.span, `${message}${didYouMean(meant) ?? few}`, {
    ...details,
    fixes: () => [
      ...(meant === undefined
        ? []
        : [
            {
              title: `Change to ${meant}`,
              edits: [{ op: 'replace' as const, span: bareSpan(mention), text: meant }],
              isRespelling: true,
            },
          ]),
      ...(details.fixes?.() ?? []),
    ],
  });
}

/**
 * What a mention stands for. Without `ifAbsent` the use is only recorded. With it, a name that is provably not declared
 * is reported: it gives the message, up to the advice.
 */
export function lookUp<T extends Mention>(
  listener: Listener,
  among: Names<T>,
  mention: Mention,
  ifAbsent?: () => string,
  details: FindingDetails & Partial<Pick<Finding, 'rule'>> = {},
): T | undefined {
  listener.use({ mention, among });
  const found = among.declared.get(mention.name);
  if (found || !ifAbsent || among.open || among.builtIn?.includes(mention.name)) return found;
  const known = [...among.declared.keys(), ...(among.builtIn ?? [])];
  listener.report(unknownWord(details.rule ?? 'unknown-reference', mention, known, ifAbsent(), details));
  return undefined;
}

/** Whether what is missing or added elsewhere, such as in a patch, could make it untrue. */
export const isAboutNames = ({ rule }: Finding): boolean =>
  rule === 'invalid-value' || rule === 'unknown-reference' || rule === 'missing-input';
