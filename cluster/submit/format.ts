import { brief, compact, formatList, nameOf, type JsonObject } from '../../core/base';
import type { Difference } from '../../core/engines';
import type { Plan } from './submit';

const titleOf = (definition: JsonObject): string => compact(definition.kind as string, nameOf(definition)).join(' ');

const WORDS: Record<Difference['cause'], (title: string, detail: string) => string> = {
  refused: (title, why) => `The cluster would refuse to apply ${title}: ${brief(why, 300)}`,
  'undeclared-parameter': (title, name) =>
    `${title} uses parameter "${name}" without declaring it. It could not be applied, but embedded it may run.`,
  'undeclared-workspace': (title, name) =>
    `${title} is given workspace "${name}", which it does not declare. By reference it would fail, but embedded it runs.`,
  'undeclared-argument': (title, name) =>
    `${title} is given parameter "${name}", which it does not declare. By reference it would fail, but embedded it runs.`,
  'other-namespace': (title, namespace) =>
    `${title} is written for namespace "${namespace}", where this run would not find it. It is embedded all the same.`,
  'unfilled-variable': (title, variable) =>
    `With ${title} embedded, ${variable} in the run's own values does not get the value that it would by reference.`,
  'counted-retries': (title, variable) =>
    `With ${title} embedded, ${variable} goes up with each retry. By reference, Tekton 1.15 leaves it at 0.`,
  'lost-metadata': (title, keys) => `With ${title} embedded, its child run and pods do not get ${keys}.`,
  'not-embeddable': (title, call) =>
    `${title} differs from the cluster's, but cannot be embedded for "${call}". There the run uses the cluster's, if any.`,
  forbidden: (title, setting) =>
    `${title} has to be embedded, which the cluster forbids (${setting}). The run would fail.`,
};

export const formatDifferences = ({ differences }: Plan): string[] => [
  ...new Set(differences.map(({ cause, definition, detail }) => WORDS[cause](titleOf(definition), detail))),
];

/** Where the run's definitions come from. */
export function formatOrigins({ embedded, referenced }: Plan): string | undefined {
  const [own, same] = [embedded, referenced].map((definitions) => formatList(definitions.map(titleOf)));
  const parts = compact(
    embedded.length && `With the workspace's ${own}`,
    referenced.length && `Same on the cluster: ${same}`,
  );
  return parts.join('. ') || undefined;
}
