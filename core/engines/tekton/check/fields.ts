/** Fields that are missing, exclude each other, or have a value that Tekton refuses. Unknown is never judged. */

import {
  builtIns,
  code,
  finding,
  formatList,
  isUndecided,
  mentionOf,
  namesOf,
  removeField,
  unknownWord,
} from '../../../model';
import type { FindingDetails, Mention, Names } from '../../../model';
import { allWritten, asScalar, get, headOf, lacks } from '../../../yaml';
import type { Entry, Mapping, Node, Scalar, Span } from '../../../yaml';
import type { Format } from '../../check-metadata';
import type { TektonReader } from '../read-containers';

export interface Checker extends TektonReader {
  /** Inside a spec that the API server hands on as it is, nulls included. */
  isInline?: boolean;
}

export const REFUSED = 'so Tekton refuses the file';
export const NO_POD = 'so the pod cannot be created';

/** Pipelines-as-Code copies the definitions that a run names into it, where they get its parameters and workspaces. */
export const isAsCode = ({ file }: Span): boolean => file.includes('/.tekton/');

export const since = (major: number, minor: number): FindingDetails => ({
  releases: { of: 'tektonVersion', from: { major, minor } },
});

export const refuse = (checker: Checker, span: Span, message: string, details?: FindingDetails): void =>
  checker.report(finding('invalid-value', span, message, details));

/** A value that no template decides. */
export function literalAt(checker: Checker, owner: Node | undefined, ...path: string[]): Scalar | undefined {
  const scalar = asScalar(get(owner, ...path));
  return scalar?.text && !isUndecided(checker, scalar) ? scalar : undefined;
}

/** `what` is the owner: "This step". */
export function needs(checker: Checker, owner: Mapping, what: string, key: string, effect = REFUSED): void {
  if (lacks(owner, key)) refuse(checker, headOf(owner), `${what} has no ${code(key)}, ${effect}.`);
}

export function refuseBoth(
  checker: Checker,
  owner: Mapping,
  [one, other]: (Entry | undefined)[],
  effect = REFUSED,
  details?: FindingDetails,
): void {
  if (!one || !other) return;
  const { span } = owner;
  const names = [other.name, one.name];
  const message = `${code(other.name)} cannot stand beside ${code(one.name)}, ${effect}. Keep one of them.`;
  refuse(checker, other.key, message, { ...details, fixes: () => names.map((name) => removeField(span, name)) });
}

export function needsOneOf(checker: Checker, owner: Mapping, what: string, keys: string[], span = headOf(owner)): void {
  refuseBoth(checker, owner, allWritten(owner, ...keys));
  if (!keys.every((key) => lacks(owner, key))) return;
  const empty = keys.find((key) => owner.entries.has(key));
  const advice = empty === 'emptyDir' ? ' Write `emptyDir: {}`.' : '';
  const wrong = empty ? `an empty ${code(empty)}` : `no ${formatList(keys.map(code), 7, 'or')}`;
  refuse(checker, span, `${what} has ${wrong}, ${REFUSED}.${advice}`);
}

/** Gives the value, if it is one of `known`. */
export function choiceAt<T extends string>(
  checker: Checker,
  owner: Mapping,
  key: string,
  known: readonly T[],
  effect = REFUSED,
): T | undefined {
  const value = literalAt(checker, owner, key);
  if (value) checker.use({ mention: mentionOf(value), among: builtIns('choice', known) });
  const choice = known.find((one) => one === value?.text);
  if (value && !choice) {
    const message = `${code(key)} cannot be ${code(value.text)}, ${effect}.`;
    checker.report(unknownWord('invalid-value', mentionOf(value), known, message));
  }
  return choice;
}

export function checkFormat(checker: Checker, what: string, name: Mention, format: Format, effect = REFUSED): void {
  if (!format.test(name.name))
    refuse(checker, name.span, `${code(name.name)} is not a valid ${what}, ${effect}. Use ${format.rule}.`);
}

export interface ListRules {
  what: string;
  format?: Format;
  /** What becomes of an item without a name, and of a name that is used twice. The default is `refused`. */
  nameless?: 'refused' | 'useless' | 'allowed';
  repeats?: 'refused' | 'any-case' | 'allowed';
  effect?: string;
}

export interface Item {
  node: Mapping;
  name: Mention;
}

export interface List {
  items: Item[];
  open: boolean;
}

/** The named items of a list. `seen` has the names of another list that they must differ from. */
export function readList(
  checker: Checker,
  owner: Mapping | undefined,
  key: string,
  { what, format, nameless = 'refused', repeats = 'refused', effect = REFUSED }: ListRules,
  seen = new Map<string, Span>(),
): List {
  const list = get(owner, key);
  if (list?.kind !== 'sequence') return { items: [], open: list !== undefined || !!owner?.open };
  const items: Item[] = [];
  let { open } = list;
  for (const node of list.items) {
    const scalar = literalAt(checker, node, 'name');
    if (node.kind !== 'mapping' || !scalar) {
      const isNameless = node.kind === 'mapping' && lacks(node, 'name');
      open ||= !isNameless || nameless === 'refused';
      if (isNameless && nameless === 'refused') needs(checker, node, `This ${what}`, 'name', effect);
      if (isNameless && nameless === 'useless')
        refuse(checker, headOf(node), `This ${what} has no \`name\`, so nothing can use it.`, { severity: 'warning' });
      continue;
    }
    const name = mentionOf(scalar);
    items.push({ node, name });
    if (format) checkFormat(checker, `${what} name`, name, format, effect);
    if (repeats === 'allowed' || node.conditional || scalar.conditional) continue;
    const identity = repeats === 'any-case' ? name.name.toLowerCase() : name.name;
    const first = seen.get(identity);
    if (!first) seen.set(identity, name.span);
    else {
      const related = [{ span: first, message: 'The first one.' }];
      const message = `There is already a ${what} named ${code(name.name)}, ${effect}. Rename or remove one.`;
      refuse(checker, name.span, message, { related });
    }
  }
  return { items, open };
}

export const isOpen = (what: string): Names<never> => namesOf(what, [], true);

/** `resources` and `bundle` are still in the schema of v1beta1. */
export function refuseRemoved(checker: Checker, owner: Mapping, key: 'resources' | 'bundle'): void {
  const [entry] = checker.isBeta ? allWritten(owner, key) : [];
  const [minor, advice] =
    key === 'bundle' ? [61, 'the `bundles` resolver'] : [47, 'workspaces and results in place of PipelineResources'];
  if (entry) refuse(checker, entry.key, `${code(key)} was removed, ${REFUSED}. Use ${advice}.`, since(0, minor));
}
