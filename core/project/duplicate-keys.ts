/** A key that is written twice in one mapping. */
import { engineOf } from '../engines';
import { code, finding, soundsLikeTiming, type Finding, type Resource } from '../model';
import { encloses, scalarsIn, type Duplicate, type Node } from '../yaml';

export const duplicateKeys = (duplicates: Duplicate[], resources: Resource[]): Finding[] =>
  duplicates.flatMap((duplicate) => {
    const resource = resources.find(({ span }) => encloses(span, duplicate.kept.key));
    return resource ? judge(duplicate, resource) : [];
  });

const texts = (node: Node): string =>
  scalarsIn(node)
    .map(({ text }) => text)
    .join('\n');

function judge({ dropped, kept }: Duplicate, resource: Resource): Finding[] {
  const { api, files } = engineOf(resource.kind);
  const [lost] = texts(dropped.value) === texts(kept.value) ? [] : timingKeys(dropped.name, dropped.value);
  const isRefused = files.fields.refusesDuplicates;
  if (!lost && !isRefused) return [];
  const effect = !lost || lost === dropped.name ? 'this one does nothing' : `the ${code(lost)} in this one is lost`;
  const refusal = isRefused ? ` The command line of ${api.product} refuses the file.` : '';
  const message = `${code(dropped.name)} is written twice in this mapping, and only the last counts: ${effect}.${refusal}`;
  return [
    finding(lost ? 'ineffective-setting' : 'invalid-value', dropped.key, message, {
      severity: isRefused ? 'error' : 'warning',
      related: [{ span: kept.key, message: 'The one that counts.' }],
    }),
  ];
}

/** The keys of a `timeouts` block are known by their values, as a pipeline's own `tasks` and `finally` are lists. */
function timingKeys(name: string, value: Node): string[] {
  if (
    soundsLikeTiming(name) ||
    (value.kind === 'scalar' && /^(pipeline|tasks|finally|limit|duration|maxDuration|cap|factor)$/.test(name))
  )
    return [name];
  if (value.kind === 'sequence') return value.items.flatMap((item) => timingKeys('', item));
  return value.kind === 'mapping'
    ? [...value.entries.values()].flatMap((entry) => timingKeys(entry.name, entry.value))
    : [];
}
