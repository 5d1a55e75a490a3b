/** The numbers that a file hides, and a line above each run. */
import { groupBy, MAX_DURATION, MINUTE, unquoted } from '../base';
import { isKnown, type Placement } from '../budget';
import { figure, plural, time, type Resource } from '../model';
import type { Project } from '../project';
import type { Span } from '../yaml';
import { attemptsSum, summarise, waitsSum } from './describe';
import { briefMemory } from './past';
import { budgetsOf, usesOf, type Owned } from './uses';

export interface Hint {
  /** The hint follows this. */
  span: Span;
  label: string;
}

/** VS Code cuts the hints of a line off at 43 characters, so a sum that may not fit starts with its total. */
const LONGEST_SUM = 40;
const totalFirst = (sum: string): string => sum.split(' = ').reverse().join(' = ');

export function hintsOf(project: Project, path: string): Hint[] {
  // By place, then by the work that it tells about: the label in each use of that work.
  const places = new Map<number, { span: Span; labels: Map<string, Set<string>> }>();
  for (const { placement } of usesOf(project, path)) {
    const { name } = placement.node.work;
    for (const { span, label } of joined(hintsFor(placement).filter(({ span }) => span.file === path))) {
      const { labels } = places.get(span.end) ?? { labels: new Map<string, Set<string>>() };
      places.set(span.end, { span, labels: labels.set(name, (labels.get(name) ?? new Set<string>()).add(label)) });
    }
  }
  return [...places.values()]
    .sort((a, b) => a.span.end - b.span.end)
    .map(({ span, labels }) => {
      const each = new Set([...labels.values()].map(([first, other]) => (other ? `${first} (varies by use)` : first)));
      return { span, label: unquoted([...each].slice(0, 2).join(' · ')) };
    });
}

/** Hints of one use that share a place are one hint. */
const joined = (hints: Hint[]): Hint[] =>
  [...groupBy(hints, ({ span }) => span)].map(([span, own]) => ({
    span,
    label: own.map(({ label }) => label).join(' · '),
  }));

function hintsFor({ node, parent }: Placement): Hint[] {
  const { role, span, limit, retry } = node.work;
  const hints: Hint[] = [];
  const atName: string[] = [];

  if (limit && limit.amount !== 'unknown') {
    const amount = limit.amount === 'unlimited' ? 'no limit' : time(limit.amount);
    const written = parent?.node.parts.find(({ work }) => work !== node.work)?.work.limit?.span;
    if (role === 'phase' && limit.origin === 'derived' && written && limit.detail)
      hints.push({ span: written, label: `${node.work.name} gets ${amount}` });
    else if (
      role !== 'phase' &&
      (role !== 'run' || limit.origin !== 'derived') &&
      limit.detail &&
      (limit.origin !== 'written' || limit.source === 'elsewhere')
    )
      atName.push(`timeout ${amount} (${limit.detail})`);
    const isHidden = limit.slot
      ? limit.slot.form !== 'duration' && isKnown(limit.amount) && limit.amount >= 2n * MINUTE
      : limit.source !== undefined;
    if (limit.span && limit.origin === 'written' && isHidden) hints.push({ span: limit.span, label: amount });
  }

  if (node.work.isComputed) hints.push({ span, label: node.floor < MAX_DURATION ? time(node.floor) : 'never ends' });

  const gap = node.work.period ?? (role === 'run' && limit?.origin === 'derived' ? limit : undefined);
  if (gap?.span)
    hints.push({ span: gap.span, label: `${gap === limit ? 'replaced' : 'next start'} after ${time(gap.amount)}` });

  const [attempts, waits] = [attemptsSum(node), waitsSum(node)];
  if (retry && attempts) {
    if (retry.inheritedFrom) atName.push(`${attempts} (${retry.inheritedFrom})`);
    else if (typeof retry.count === 'number')
      hints.push({ span: retry.span, label: attempts.length > LONGEST_SUM ? totalFirst(attempts) : attempts });
    if (retry.backoffSpan && waits) hints.push({ span: retry.backoffSpan, label: `waits ${totalFirst(waits)}` });
  }
  const { figures, samples = [] } = node.observed ?? {};
  if (figures) {
    const seen = `p95 ${figure(figures.p95)} in ${plural(samples.length, 'sample')}`;
    if (role !== 'phase') atName.push(seen);
    else if (limit?.span && limit.origin === 'written') hints.push({ span: limit.span, label: seen });
  }
  for (const container of node.work.containers ?? []) {
    const label = briefMemory(container, node.observed);
    const { span: written, detail } = container.memoryLimit;
    // A limit that comes from elsewhere may be other containers' too.
    if (label) hints.push({ span: (detail ? undefined : written) ?? container.span, label });
  }
  return atName.length ? [...hints, { span, label: atName.join(' · ') }] : hints;
}

export interface Lens {
  subject: Resource;
  /** Absent for a definition, which has no budget of its own. */
  summary?: string;
  budget?: Owned;
}

export function lensesOf(project: Project, path: string): Lens[] {
  const budgets = groupBy(budgetsOf(project, path), ({ analysis }) => analysis.original ?? analysis.subject);
  const resources = project.documentOf(path)?.resources.filter(({ isFragment }) => !isFragment) ?? [];
  return resources.map((subject) => {
    const own = budgets.get(subject) ?? [];
    const [budget] = own;
    if (!budget?.plan.isRun) return { subject, budget };
    const variants = new Set(own.map(({ analysis }) => analysis)).size;
    const which = variants > 1 ? ` · ${unquoted(budget.analysis.variant?.label ?? '')}, 1 of ${variants}` : '';
    return { subject, budget, summary: summarise(budget.root) + which };
  });
}
