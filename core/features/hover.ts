import { placeParts, type Container, type Part } from '../budget';
import { code, plural, RULES } from '../model';
import { sourcesOf, type Analysis, type Claim, type Project } from '../project';
import { contains, type Span } from '../yaml';
import { describe, titleOf } from './describe';
import { describePast } from './past';
import { usesOf, variantOf, type Use } from './uses';

/** Plain text in which names stand between backticks. */
export interface Hover {
  span: Span;
  sections: { heading?: string; lines: string[] }[];
}

const MOST_USES = 3;
const MOST_COMPARED = 20;

/**
 * Of a file that many others use, only some are looked at: its own, those that its findings come from, and the next
 * until a few runs reach the place.
 */
function sampleOf(
  analyses: Analysis[],
  path: string,
  findings: Claim[],
  usesHere: (one: Analysis) => Use[],
): Analysis[] {
  const own = analyses.filter(({ subject }) => subject.span.file === path);
  const others = analyses.slice(own.length);
  if (others.length <= MOST_COMPARED) return analyses;
  const isOnWork = own.some((one) => usesHere(one).length);
  const sample = new Set([...own, ...sourcesOf(findings, others)]);
  let reaching = 0;
  for (const one of others) {
    sample.add(one);
    if (!isOnWork || usesHere(one).some(({ plan }) => plan.isRun)) reaching++;
    if (reaching === MOST_USES) break;
  }
  return [...sample];
}

/** `now` is in milliseconds since the epoch. */
export function hoverAt(project: Project, path: string, offset: number, now?: number): Hover | undefined {
  const isHere = (span: Span): boolean => contains(span, path, offset);
  const note = project.documentOf(path)?.notes.find(({ span }) => isHere(span));
  const findings = project.findingsOf(path).filter(({ span }) => isHere(span));
  const spanIn = ({ placement: { node } }: Use): Span | undefined =>
    node.work.fields.find(isHere) ??
    (node.work.role !== 'phase' && isHere(node.work.span) ? node.work.span : undefined);
  const containerIn = ({ placement: { node } }: Use): Container | undefined =>
    node.work.containers?.find(({ span, memoryLimit }) => isHere(memoryLimit.span ?? span));
  // A step or a DAG task has a name of its own, and names the work that it calls.
  const spanOf = ({ span, reference }: Part): Span | undefined => [span, reference].find((one) => one && isHere(one));
  const usesHere = (analysis: Analysis): Use[] =>
    usesOf(project, path, [analysis]).filter(
      (use) => spanIn(use) ?? containerIn(use) ?? use.placement.node.parts.some(spanOf),
    );

  const analyses = project.analysesOf(path);
  const sample = sampleOf(analyses, path, findings, usesHere);
  const all = usesOf(project, path, sample);
  const link = sample.flatMap(({ links }) => links).find(({ reference }) => isHere(reference.span));

  const memoryIn = (use: Use): string[] => {
    const container = containerIn(use);
    return container ? describePast(use.placement.node, now, container) : [];
  };
  const memory = all.map(containerIn).find(Boolean);
  const direct = all.filter(spanIn);
  const calls = all.flatMap((use) => {
    const { parts } = use.placement.node;
    if (!parts.some(spanOf)) return [];
    return placeParts(use.placement).flatMap((placement, index) => {
      const span = spanOf(parts[index]!);
      return span ? { ...use, placement, span } : [];
    });
  });
  const named = calls.length ? calls : direct;
  const uses = named.length
    ? named
    : all.filter(({ placement }) => !memory && findings.some(({ work }) => work === placement.node.work));

  const sections: Hover['sections'] = [
    ...(note ? [{ heading: `${code(note.name)}: ${note.meaning}`, lines: [] }] : []),
    ...(link
      ? [
          {
            heading: link.resolution.target
              ? `${titleOf(link.reference.kind, link.resolution.target.title)}, in ${code(link.resolution.target.span.file.split('/').slice(-2).join('/'))}.`
              : `This ${link.reference.kind} is unknown, because ${link.resolution.why}. Nothing is fetched, and what is unknown is not judged.`,
            lines: [],
          },
        ]
      : []),
    ...describeUses(uses, ({ placement }) => describe(placement, now)),
    // A container is the same whichever task runs it.
    ...describeUses(named.length ? [] : all, memoryIn, false),
  ];
  const others = analyses.length - sample.length;
  if (others && uses.length)
    sections.push({ heading: `${plural(others, 'other use is', 'other uses are')} not compared here.`, lines: [] });
  if (!sections.length)
    sections.push(...findings.map(({ rule }) => ({ heading: `${code(rule)}: ${RULES[rule].summary}.`, lines: [] })));
  const own = calls[0]?.span ?? (direct[0] && spanIn(direct[0])) ?? memory?.memoryLimit.span ?? memory?.span;
  const span = note?.span ?? link?.reference.span ?? own ?? findings[0]?.span;
  return span && sections.length ? { span, sections } : undefined;
}

function describeUses(uses: Use[], linesOf: (use: Use) => string[], isNamed = true): Hover['sections'] {
  const distinct = new Map<string, Hover['sections'][number]>();
  for (const use of uses) {
    const { placement, plan } = use;
    const { subject } = use.analysis;
    const { role, name } = placement.node.work;
    const call =
      'span' in use && placement.name && placement.name !== name
        ? `${code(placement.name)}, which runs ${code(name)},`
        : code(name);
    const lines = linesOf(use);
    const owner = `${titleOf(subject.kind, subject.title)}${plan.isRun ? '' : ', with no run'}${variantOf(use.analysis)}`;
    const key = `${isNamed && name} ${lines.join()}`;
    if (lines.length && !distinct.has(key))
      distinct.set(key, { heading: placement.parent && role !== 'phase' ? `${call} in ${owner}` : owner, lines });
  }
  const rest = distinct.size - MOST_USES;
  return [
    ...[...distinct.values()].slice(0, MOST_USES),
    ...(rest > 0 ? [{ heading: `And ${rest} more, with other figures.`, lines: [] }] : []),
  ];
}
