/** What `lint` could not judge, so that silence is not taken for a pass. */
import { groupBy } from '../base';
import { spanKey, type Span } from '../yaml';
import type { Analysis } from './analysis';
import type { Document } from './document';

export interface Unchecked {
  /** A reference that was not followed, or all or part of a file. */
  of: 'reference' | 'file';
  span: Span;
  reason: string;
}

export interface Coverage {
  /** How many references to definitions the file has. */
  references: number;
  unchecked: Unchecked[];
}

/** `analyses` are those that read the file. A reference that any of them could follow counts as checked. */
export function coverageOf(document: Document, analyses: Analysis[], isPatch: boolean): Coverage {
  const { path, findings, isTemplate } = document;
  const links = analyses.flatMap((analysis) => analysis.links).filter(({ reference }) => reference.span.file === path);
  const references = [...groupBy(links, ({ reference }) => spanKey(reference.span)).values()];
  const unknown = references
    .filter((uses) => uses.every(({ resolution }) => !resolution.target))
    .map((uses): Unchecked => {
      const { reference, resolution } = uses[0]!;
      return {
        of: 'reference',
        span: reference.span,
        reason: `This ${reference.kind} is unknown, because ${resolution.why}.`,
      };
    });

  const unreadable = findings.find(({ rule }) => rule === 'unreadable-file');
  const reason =
    unreadable?.message ??
    (isPatch
      ? 'It is a Kustomize patch, so only its timing is followed: check the rendered output with `headroom lint -`.'
      : isTemplate && 'It is a template, so only its literal parts are checked.');
  const span = unreadable?.span ?? { file: path, start: 0, end: 0 };
  const whole: Unchecked[] = reason ? [{ of: 'file', span, reason }] : [];
  return {
    references: references.length,
    unchecked: [...whole, ...unknown.sort((a, b) => a.span.start - b.span.start)],
  };
}
