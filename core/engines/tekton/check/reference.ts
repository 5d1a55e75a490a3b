/** `taskRef`, `pipelineRef` and a step's `ref`. */
import { isQualifiedName } from '../../../base';
import { code } from '../../../model';
import { allWritten, asMapping, entryOf, get, lacks, type Mapping } from '../../../yaml';
import { readArguments } from './declarations';
import { literalAt, needs, refuse, refuseBoth, REFUSED, refuseRemoved, type Checker } from './fields';

/** A key that Tekton does not know, such as Konflux's `version`, is for a tool that rewrites the reference. */
export const isUncertain = (owner: Mapping): boolean =>
  ['taskRef', 'pipelineRef', 'ref'].some((key) => asMapping(get(owner, key))?.open);

export function checkReference(checker: Checker, owner: Mapping, key: string): void {
  const entry = entryOf(owner, key);
  if (entry?.value.kind !== 'mapping') return;
  const ref = entry.value;
  refuseRemoved(checker, ref, 'bundle');
  readArguments(checker, ref, 'any-case');
  if (lacks(ref, 'name') && lacks(ref, 'resolver'))
    refuse(checker, entry.key, `${code(key)} has no \`name\` or \`resolver\`, ${REFUSED}.`);

  const name = literalAt(checker, ref, 'name');
  if (!name) return;
  // A URL is the short form of a resolver's parameters.
  const isUrl = /[\w-]:\//.test(name.text);
  const [other] = allWritten(ref, 'params', ...(isUrl ? [] : ['resolver']));
  if (other) refuseBoth(checker, ref, [other, ...allWritten(ref, 'name')]);
  else if (isUrl) needs(checker, ref, 'This reference to a URL', 'resolver');
  else if (!isQualifiedName(name.text)) {
    const advice = name.text.includes('$(') ? ' A variable can only stand in the `params` of a resolver.' : '';
    refuse(checker, name.span, `${code(name.text)} cannot be the name of a definition, ${REFUSED}.${advice}`);
  }
}
