import type {
  V1LabelSelector as LabelSelector,
  V1LabelSelectorRequirement as Requirement,
} from '@kubernetes/client-node';

const requirementsOf = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] => [
  ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
  ...matchExpressions,
];

/** As in `policy/v1`: an empty selector matches everything, and an absent one nothing. */
export function selects(selector: LabelSelector | undefined, labels: Record<string, string> = {}): boolean {
  if (!selector) return false;
  return requirementsOf(selector).every(({ key, operator, values = [] }) => {
    const present = Object.hasOwn(labels, key);
    const listed = present && values.includes(labels[key]!);
    return { In: listed, NotIn: !listed, Exists: present, DoesNotExist: !present }[operator] ?? false;
  });
}

/** The form that a list request takes. */
export function selectorText(selector: LabelSelector = {}): string {
  const write = ({ key, operator, values = [] }: Requirement): string =>
    ({ Exists: key, DoesNotExist: `!${key}` })[operator] ?? `${key} ${operator.toLowerCase()} (${values.join()})`;
  return requirementsOf(selector).map(write).join();
}
