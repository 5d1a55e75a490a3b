import type {
  V1LabelSelector as LabelSelector,
  V1LabelSelectorRequirement as Requirement,
  V1NodeSelector,
} from '@kubernetes/client-node';
import type { KubeObject } from '../../core/base';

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
    const excess = Number(labels[key]) - Number(values[0]);
    const answers = { In: listed, NotIn: !listed, Exists: present, DoesNotExist: !present };
    return { ...answers, Gt: excess > 0, Lt: excess < 0 }[operator] ?? false;
  });
}

/** Any one term will do, and an empty one matches nothing. An absent selector asks for nothing. */
export function selectsNode(selector: V1NodeSelector | undefined, { metadata }: KubeObject): boolean {
  return (
    selector?.nodeSelectorTerms.some(
      ({ matchExpressions = [], matchFields = [] }) =>
        matchExpressions.length + matchFields.length > 0 &&
        selects({ matchExpressions }, metadata.labels) &&
        selects({ matchExpressions: matchFields }, { 'metadata.name': metadata.name }),
    ) ?? true
  );
}

/** The form that a list request takes. */
export function selectorText(selector: LabelSelector = {}): string {
  const write = ({ key, operator, values = [] }: Requirement): string =>
    ({ Exists: key, DoesNotExist: `!${key}` })[operator] ?? `${key} ${operator.toLowerCase()} (${values.join()})`;
  return requirementsOf(selector).map(write).join();
}
