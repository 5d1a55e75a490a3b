/** The numbers that a file hides, and a line above each run. */
import { MINUTE } from '../../common/duration';
import { isKnown, type Placement } from '../budget';
import { time, type Resource } from '../model';
import type { Project } from '../project';
import type { Span } from '../yaml';
import { attemptsSum, summarise, waitsSum } from './describe';
import { budgetsOf, usesOf, type Owned } from './uses';

export interface Hint {
  /** The hint follows this. */
  span: Span;
  label: string;
}

export function hintsOf(project: Project, path: string): Hint[] {
  const byPlace = new Map<number, Hint & { others: Set<string> }>();
  for (const { placement } of usesOf(project, path)) {
    for (const hint of hintsFor(placement).filter(({ span }) => span.file === path)) {
      const known = byPlace.get(hint.span.end) ?? { ...hint, others: new Set() };
      if (known.label !== hint.label) known.others.add(hint.label);
      byPlace.set(hint.span.end, known);
    }
  }
  return [...byPlace.values()].map(({ span, label, others }) => ({
    span,
    label: (others.size ? `${label} (varies by use)` : label).replaceAll('`', ''),
  }));
}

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
      limit.detail &&
      (limit.origin !== 'written' || /templateDefaults|taskRunSpecs/.test(limit.detail))
    )
      atName.push(`timeout ${amount} (${limit.detail})`);
    const isHidden = limit.slot
      ? limit.slot.form !== 'duration' && isKnown(limit.amount) && limit.amount >= 2n * MINUTE
      : limit.detail?.includes('parameter');
    if (limit.span && limit.origin === 'written' && isHidden) hints.push({ span: limit.span, label: amount });
  }

  const [attempts, waits] = [attemptsSum(node), waitsSum(node)];
  if (retry && attempts) {
    if (retry.inheritedFrom) atName.push(`${attempts} (${retry.inheritedFrom})`);
    else if (typeof retry.count === 'number') hints.push({ span: retry.span, label: attempts });
    if (retry.backoffSpan && waits) hints.push({ span: retry.backoffSpan, label: `waits ${waits}` });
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
  const budgets = budgetsOf(project, path);
  const resources = project.documentOf(path)?.resources.filter(({ kind }) => kind !== 'StepAction') ?? [];
  return resources.map((subject) => {
    const budget = budgets.find(({ analysis }) => analysis.subject === subject);
    return { subject, budget, summary: budget?.plan.isRun ? summarise(budget.root) : undefined };
  });
}
