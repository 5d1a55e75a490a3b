/** Decides what each file shows: the cause once, on the side where someone can act on it. */
import { compare, placeAll, wasShort, type Derived } from '../budget';
import { bySeverity, code, groupBy, holdsUnder, isAboutNames, plural } from '../model';
import type { Finding, RuleId, Settings } from '../model';
import { encloses, spanKey, type Span } from '../yaml';
import { coexist, type Analysis, type Claim } from './analysis';
import { mayBeChosen } from './chosen-budget';
import type { Document } from './document';
import type { Overlays } from './overlays';
import { byPlace } from './resolve';

interface Copy {
  finding: Claim;
  /** The run whose budget it rests on, when that is not evident. */
  run?: Analysis;
}

export interface Reporting {
  document: Document;
  own: Finding[];
  settings: Settings;
  /** Every analysis that read the file. */
  analyses: Analysis[];
  isSuppressed: (finding: Finding) => boolean;
  /** A run in which the timeout at `span` can be reached. */
  roomFor: (span: Span, of: Analysis) => Analysis | undefined;
}

/** What is wrong in a file whatever refers to it. A patch is only part of an object, and may add to another. */
export function ownFindings(document: Document, settings: Settings, { isPatch, isPatched }: Overlays): Finding[] {
  const mayBePatched = ({ span }: Finding): boolean =>
    document.resources.some((resource) => encloses(resource.span, span) && isPatched(resource, 'names'));
  return document.findings.filter(
    (found) =>
      holdsUnder(settings, found) &&
      (isPatch(document.path) || document.kustomization
        ? !isAboutNames(found) && found.rule !== 'unknown-field'
        : !isAboutNames(found) || !mayBePatched(found)),
  );
}

/** These say of any key or value what another rule says better of its own. */
const isGeneral = ({ rule }: Finding): boolean => rule === 'unknown-field' || rule === 'invalid-value';

export function reportFile({ document, own, settings, analyses, isSuppressed, roomFor }: Reporting): Claim[] {
  const coverages = new Map<string | undefined, ReturnType<typeof coverage>>();
  const mended = new Set(analyses.flatMap((analysis) => analysis.mended ?? []));
  const copies: Copy[] = own.filter((finding) => !mended.has(finding)).map((finding) => ({ finding }));
  for (const analysis of analyses) {
    const overlays = analysis.variant?.overlays.join();
    const isInRun = coverages.get(overlays) ?? coverage(analyses.filter((other) => coexist(other, analysis)));
    coverages.set(overlays, isInRun);
    for (const claim of analysis.findings) {
      // A run knows more than a definition alone does: its parameters, overrides and guards.
      const about = subjectOf(claim);
      if (isSuppressed(claim) || (!claim.plan?.isRun && about && isInRun(claim.rule, about.span))) continue;
      const copy = copyFor(document.path, analysis, claim);
      const other = copy && mayBeChosen(analysis, claim) ? roomFor(claim.span, analysis) : undefined;
      if (copy) copies.push(other ? { ...copy, finding: asChosen(copy.finding, other) } : copy);
    }
  }

  const refused = new Set(
    copies.flatMap(({ finding }) => (finding.severity === 'error' && !isGeneral(finding) ? finding.span.start : [])),
  );
  const shown = copies.filter(
    ({ finding }) =>
      !(isGeneral(finding) && refused.has(finding.span.start)) &&
      settings.rules?.[finding.rule] !== 'off' &&
      holdsUnder(settings, finding) &&
      !isSuppressed(finding),
  );
  const groups = groupBy(
    shown,
    ({ finding }) => `${finding.rule} ${document.lines().positionAt(finding.span.start).line}`,
  );
  return [...groups.values()]
    .map((group) => {
      const finding = summarise(group, document.path);
      const severity = settings.rules?.[finding.rule];
      return severity && severity !== 'off' ? { ...finding, severity } : finding;
    })
    .sort((a, b) => a.span.start - b.span.start || a.rule.localeCompare(b.rule));
}

const asChosen = (claim: Claim, { subject }: Analysis): Claim => ({
  ...claim,
  severity: 'info',
  message: `${claim.message} The run ${code(subject.title)} does leave room for it, so this may be on purpose.`,
});

const subjectOf = ({ container, work }: Finding): { name: string; span: Span } | undefined => container ?? work;

type Covers = (node: Derived) => { span: Span }[];

const everything: Covers = ({ work }) => [work, ...(work.containers ?? [])];

/** About the past, a run knows more only where it has one. */
const COVERS: Partial<Record<RuleId, Covers>> = {
  'tight-timeout': ({ work, observed }) => (observed?.usual === undefined ? [] : [work]),
  'tight-memory': ({ work, observed }) =>
    (work.containers ?? []).flatMap((container) => (wasShort(container, observed) ? [work, container] : [])),
};

function coverage(analyses: Analysis[]): (rule: RuleId, span: Span) => boolean {
  const covered = new Map<Covers, Set<string>>();
  return (rule, span) => {
    const covers = COVERS[rule] ?? everything;
    if (!covered.has(covers)) {
      const runs = analyses.flatMap(({ budgets }) => budgets).filter(({ plan }) => plan.isRun);
      const parts = runs.flatMap(({ root }) => placeAll(root).flatMap(({ node }) => covers(node)));
      covered.set(covers, new Set(parts.map((part) => spanKey(part.span))));
    }
    return covered.get(covers)!.has(spanKey(span));
  };
}

export const showsIn = (path: string, analysis: Analysis): boolean =>
  analysis.findings.some((claim) => copyFor(path, analysis, claim));

function copyFor(path: string, analysis: Analysis, claim: Claim): Copy | undefined {
  const { limit, plan, span, severity } = claim;
  const { subject } = analysis;
  const restsOnRun = plan?.isRun && limit && (!limit.span || encloses(subject.span, limit.span));
  if (span.file === path)
    return { finding: claim, run: restsOnRun && !encloses(subject.span, span) ? analysis : undefined };

  const isOwnFile = subject.span.file === path && limit?.span?.file !== path;
  const anchor = isOwnFile && plan?.isRun && (restsOnRun || severity === 'error') ? plan.anchor : undefined;
  const place = [limit?.span, anchor, ...(claim.givenAt ?? [])].find((other) => other?.file === path);
  if (!place) return undefined;
  const related = [{ span, message: 'It is written here.' }, ...claim.related.filter((other) => other.span !== place)];
  return { finding: { ...claim, span: place, cause: span, related } };
}

/** Of the findings of one rule on one line, the tightest, with a count of the rest. */
function summarise(group: Copy[], path: string): Claim {
  const sorted = group.toSorted(
    ({ finding: a, run: first }, { finding: b, run: second }) =>
      bySeverity(a.severity, b.severity) ||
      compare(b.excess ?? 0n, a.excess ?? 0n) ||
      (first && second ? byPlace(first.subject, second.subject) : Number(!!first) - Number(!!second)) ||
      a.message.localeCompare(b.message),
  );
  const { finding, run } = sorted[0]!;
  // The variants of a run are one run.
  const runs = [
    ...new Map(sorted.flatMap(({ run }) => (run ? [[spanKey(run.subject.span), run] as const] : []))).values(),
  ];
  if (run && (runs.length > 1 || run.subject.span.file !== path)) {
    const others =
      runs.length > 1
        ? `, the tightest; ${plural(runs.length - 1, 'other run is', 'other runs are')} affected too`
        : '';
    const related = runs
      .slice(0, 10)
      .map(({ subject }) => ({ span: subject.nameSpan, message: `The run ${code(subject.title)}.` }));
    return {
      ...finding,
      bareMessage: finding.message,
      message: `${finding.message} This is for the run ${code(run.subject.title)}${others}.`,
      related: [...finding.related, ...related],
    };
  }

  const others = new Map(
    sorted.flatMap((copy) => subjectOf(copy.finding) ?? []).map((about) => [spanKey(about.span), about]),
  );
  const first = subjectOf(finding);
  if (first) others.delete(spanKey(first.span));
  if (!others.size) return finding;
  const related = [...others.values()]
    .slice(0, 10)
    .map(({ span, name }) => ({ span, message: `${code(name)} is affected too.` }));
  return {
    ...finding,
    message: `${finding.message} ${plural(others.size, 'other is', 'others are')} affected too.`,
    related: [...finding.related, ...related],
  };
}
