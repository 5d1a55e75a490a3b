import type { Project } from '../project';
import { contains, spanKey, type Span } from '../yaml';

/** Where the name at `offset` is defined. An ambiguous one has several places. */
export function definitionsAt(project: Project, path: string, offset: number): { from: Span; to: Span }[] {
  const jumps = project.analysesOf(path).flatMap(({ links, mentions }) => [
    ...mentions,
    ...links.flatMap(({ reference, resolution }) =>
      (resolution.target ? [resolution.target] : (resolution.candidates ?? [])).map(({ nameSpan }) => ({
        from: reference.span,
        to: nameSpan,
      })),
    ),
  ]);
  return [
    ...new Map(
      jumps.filter(({ from }) => contains(from, path, offset)).map((jump) => [spanKey(jump.to), jump]),
    ).values(),
  ];
}
