import type { Project } from '../project';
import { contains, spanKey, type Span } from '../yaml';
import { bindingsIn } from './names';

/** Where the name at `offset` is defined. An ambiguous one has several places. */
export function definitionsAt(project: Project, path: string, offset: number): { from: Span; to: Span }[] {
  const references = project.analysesOf(path).flatMap(({ links }) =>
    links.flatMap(({ reference, resolution }) =>
      (resolution.target ? [resolution.target] : (resolution.candidates ?? [])).map(({ nameSpan }) => ({
        from: reference.span,
        to: nameSpan,
      })),
    ),
  );
  const names = bindingsIn(project, path).map(({ use, declaration }) => ({ from: use.span, to: declaration.span }));
  const jumps = [...names, ...references].filter(({ from }) => contains(from, path, offset));
  return [...new Map(jumps.map((jump) => [spanKey(jump.to), jump])).values()];
}
