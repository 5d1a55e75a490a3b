/** What the rules about requests and limits share. */
import type { Container, Quantity, Work } from '../budget';
import { finding, formatCores, formatQuantity, type Finding, type Fix, type Related, type RuleId } from '../model';
import type { Span } from '../yaml';
import type { Subject } from './subject';

export type Known = Quantity & { amount: number };

/** The default of a parameter proves nothing. */
export const known = (quantity: Quantity | Container['memoryLimit'] | undefined): Known | undefined =>
  typeof quantity?.amount === 'number' && !quantity.isOverridable ? (quantity as Known) : undefined;

export const podsOf = ({ plan, placements }: Subject): Work[] => [
  ...new Set(placements.flatMap(({ node: { work } }) => (work.containers?.length ? [work] : []))),
  ...(plan.unplaced ?? []),
];

export const formatAmount = (resource: string, amount: number): string =>
  resource === 'cpu' ? formatCores(amount) : resource.includes('/') ? String(amount) : formatQuantity(amount);

/** "400Mi", "400Mi (from `stepTemplate`)". */
export const stateQuantity = (resource: string, { amount, text, detail }: Known): string =>
  `${text?.trim() ?? formatAmount(resource, amount)}${detail ? ` (${detail})` : ''}`;

export const setQuantity = (title: string, { slot }: Quantity, value: string): Fix[] =>
  slot ? [{ title: `${title} to ${value}`, edits: [{ op: 'set', ...slot, value }] }] : [];

/** One of the values that a finding sets against each other. */
export interface Side {
  span?: Span;
  isFilled?: boolean;
  assumption?: string;
  /** Such as "The limit". */
  role: string;
}

/**
 * A finding at the first of `sides` that is in the file being judged. So a run that overrides one value is told so
 * itself, and the definition that it shares with others is left alone.
 */
export function sizeFinding(
  { plan }: Subject,
  { rule, pod, container }: { rule: RuleId; pod: Work; container: Container },
  message: string,
  sides: Side[],
  details: Pick<Finding, 'fixes'> & Partial<Pick<Finding, 'severity'>>,
): Finding {
  const { file } = plan.anchor;
  const written = sides.filter(({ assumption }) => !assumption).flatMap(({ span }) => span ?? []);
  const own = written.find((span) => span.file === file);
  const isPassed = !own && sides.some(({ isFilled }) => isFilled);
  const span = own ?? (isPassed ? (pod.span.file === file ? pod.span : plan.anchor) : (written[0] ?? container.span));
  const related = sides.flatMap(({ span: other, role }): Related[] =>
    other && other !== span ? [{ span: other, message: `${role} comes from here.` }] : [],
  );
  const assumption = sides.find((side) => side.assumption)?.assumption;
  return finding(rule, span, assumption ? `${message} ${assumption}` : message, {
    ...details,
    ...(assumption && { severity: 'warning' }),
    related,
    about: `${pod.name} ${container.name}`,
    container: isPassed ? { name: container.name, span: pod.span } : container,
  });
}
