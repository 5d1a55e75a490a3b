/** Which variables there are where, and the check of each tag against them. */
import { builtIns, code, finding, lookUp, unknownWord, type Mention, type Names, type Reader } from '../../../model';
import type { Node } from '../../../yaml';
import { checkLength, effectOf, lookUpSegment, reportTag } from './calls';
import { SORTS, type Contract, type Level, type Signature, type Slots } from './contract';
import { isSlip, refuse } from './nodes';
import { meantRoot, ROOTS, tagsOf, tagsOfExpression, type Tag } from './tags';

/** What is known of `workflow.*`. */
export interface Globals {
  labels: Names;
  annotations: Names;
  outputs: Slots<Mention>;
  /** The fields of the spec that it lacks, by the variables that need them. */
  unset: Map<string, string>;
}

export interface Scope {
  reader: Reader;
  contract: Contract;
  globals: Globals;
  /** Absent outside a template: what is written there is filled in with the variables of each template. */
  template?: { title: string; signature: Signature; inputs: Slots; isLeaf: boolean; isPod: boolean };
  /** The keys of a loop's items. */
  item?: Names;
  /** Each checks a tag that starts with its word. */
  steps?: (tag: Tag, level: Level) => void;
  tasks?: (tag: Tag, level: Level) => void;
  /** Argo's validation looks here. */
  isValidated: boolean;
}

const VARIABLES = builtIns('variable', [...ROOTS, 'node', 'retries', 'lastRetry']);
const INPUTS = builtIns('field', SORTS);
const OUTPUTS = builtIns('field', [...SORTS, 'result']);
const PATH = builtIns('field', ['path']);
const NAME = builtIns('field', ['name']);
const WORKFLOW = builtIns('field', [
  ...['name', 'namespace', 'uid', 'mainEntrypoint', 'serviceAccountName', 'status', 'priority', 'failures'],
  ...['parameters', 'outputs', 'labels', 'annotations', 'creationTimestamp', 'scheduledTime', 'duration'],
]);

/** Argo's validation takes whatever starts like this. */
const LET_THROUGH = /^(outputs\.|workflow\.(creationTimestamp|scheduledTime|duration)|(steps|tasks)\.name)/;

/** Checks every tag at or below `node`, except under the keys of `node` that are `skipped`. */
export function checkTags(scope: Scope, node: Node | undefined, skipped: string[] = []): void {
  if (node?.kind === 'scalar') for (const tag of tagsOf(node)) checkTag(scope, tag);
  else if (node?.kind === 'sequence') for (const item of node.items) checkTags(scope, item);
  else if (node?.kind === 'mapping')
    for (const { name, value } of node.entries.values()) {
      if (skipped.includes(name)) continue;
      if ((name === 'expression' || name === 'fromExpression') && value.kind === 'scalar' && !value.text.includes('{{'))
        for (const tag of tagsOfExpression(value)) checkTag(scope, tag);
      else checkTags(scope, value);
    }
}

function levelOf({ isValidated, contract }: Scope, tag: Tag): Level {
  if (tag.form === 'computed') return undefined;
  const text = tag.rest(0).name;
  if (!isValidated) return /^(inputs|workflow)\.parameters\./.test(text) ? 'warning' : undefined;
  return LET_THROUGH.test(text) || (contract.isTemplate && text.startsWith('workflow.parameters'))
    ? 'warning'
    : 'error';
}

function checkTag(scope: Scope, tag: Tag): void {
  const { reader, template } = scope;
  const [root, next] = tag.path as [Mention, Mention?];
  if (tag.isCutOff) return template && refuse(reader, root.span, 'This expression has no closing `}}`');
  lookUp(reader, VARIABLES, root);
  if (tag.hyphenated) {
    const { name, span } = tag.hyphenated;
    const message = `An expression reads the \`-\` in ${code(name)} as a minus, so Argo cannot work it out. Write ${code(`['${name}']`)} in place of ${code(`.${name}`)}.`;
    return reader.report(finding('invalid-value', span, message, { severity: 'warning' }));
  }
  if (!next) return checkItem(scope, tag);
  if (!ROOTS.includes(root.name)) return checkRoot(reader, tag);

  let level = levelOf(scope, tag);
  if (tag.form === 'unclosed') {
    const wrong = `${code(`{{${tag.rest(0).name}`)} is not followed by \`}}\``;
    // Argo's validation takes any key of the items in `withParam`.
    if (root.name === 'item' && scope.item?.open) level &&= 'warning';
    const message = `${wrong}, ${effectOf(level)}. Close it, or start an expression with \`{{=\`.`;
    if (level) reader.report(finding('invalid-value', tag.rest(0).span, message, { severity: level }));
    level = undefined;
  }
  if (root.name === 'workflow') checkGlobal(scope, tag, level);
  else if (!template) return;
  else if (root.name === 'inputs' || root.name === 'outputs') checkOwn(reader, template, tag, level);
  else if (root.name === 'item') {
    const wrong = (name: string): string =>
      scope.item ? `No item has the key ${name}` : 'No loop gives an `item` here';
    lookUpSegment(reader, level, scope.item ?? builtIns('key', []), tag.rest(1), wrong);
  } else if (root.name === 'pod') {
    lookUpSegment(reader, level, NAME, tag.rest(1), (name) => `\`pod\` has no field ${name}`);
    if (!template.isPod) reportTag(reader, level, root, `${template.title} makes no pod of its own`);
  } else {
    const check = root.name === 'steps' ? scope.steps : scope.tasks;
    const [other, hasOther] = root.name === 'steps' ? ['tasks', scope.tasks] : ['steps', scope.steps];
    if (check) check(tag, level);
    else if (tag.rest(1).name === 'name') return;
    else if (hasOther && level) {
      const message = `${template.title} has ${other}, not ${root.name}, ${effectOf(level)}.`;
      const fix = { title: `Change to ${other}`, edits: [{ op: 'replace' as const, span: root.span, text: other }] };
      const details = { severity: level, fixes: () => [{ ...fix, isRespelling: true }] };
      reader.report(unknownWord('unknown-reference', root, [other], message, details));
    } else reportTag(reader, level, next, `${template.title} has no ${root.name}`, 'Pass the value in as an argument.');
  }
}

/** Argo's validation lets a bare `{{item}}` through. In a container or with spaces, it may be another tool's. */
function checkItem({ reader, item, steps, tasks, template }: Scope, { path: [root], form, isTight }: Tag): void {
  if (root!.name === 'item' && form === 'plain' && isTight && !item && (steps ?? tasks) && !template?.isLeaf)
    reportTag(
      reader,
      'warning',
      root!,
      'No loop gives an `item` here',
      'Add `withItems`, `withParam` or `withSequence`.',
    );
}

/** Argo leaves a tag alone that is not its own, so this needs more of a likeness than one word. */
function checkRoot(reader: Reader, { path, form }: Tag): void {
  const [root] = path as [Mention];
  const isFamiliar = path.slice(1, 3).some(({ name }) => name === 'artifacts' || WORKFLOW.builtIn!.includes(name));
  const meant = form === 'plain' && isFamiliar ? meantRoot(root.name) : undefined;
  // Other tools have `{{items.name}}` and `{{task.name}}`.
  if (!meant || (path.length < 3 && meant !== 'workflow')) return;
  const message = `Argo has no variable ${code(root.name)}, and leaves this tag as it is.`;
  reader.report(unknownWord('unknown-reference', root, [meant], message, { severity: 'warning' }));
}

function checkOwn(reader: Reader, template: NonNullable<Scope['template']>, tag: Tag, level: Level): void {
  const [root, sort, name, field] = tag.path as [Mention, Mention, Mention?, Mention?];
  const isInput = root.name === 'inputs';
  lookUpSegment(reader, level, isInput ? INPUTS : OUTPUTS, sort, (absent) => `${code(root.name)} has no ${absent}`);
  if (sort.name !== 'parameters' && sort.name !== 'artifacts') return;

  const among = (isInput ? template.inputs : template.signature.outputs)[sort.name];
  const isWhole = isInput && sort.name === 'parameters';
  if (!name) {
    if (!isWhole) checkLength(reader, isInput ? level : undefined, tag.path, 3);
    else if (!among.open && !among.declared.size) reportTag(reader, level, sort, `${template.title} has no parameters`);
    return;
  }
  const wrong = (absent: string): string => `${template.title} has no ${among.what} ${absent}`;
  // An expression is not validated, and may be meant for a workflow that this one creates.
  const nameLevel = tag.inExpression && isSlip(name, among) ? 'warning' : level;
  if (!lookUpSegment(reader, nameLevel, among, name, wrong) || !field) return;
  if (isWhole || !template.isLeaf) checkLength(reader, level, tag.path, 3);
  else lookUpSegment(reader, level, PATH, tag.rest(3), (absent) => `${code(name.name)} has no field ${absent}`);
}

function checkGlobal(scope: Scope, tag: Tag, level: Level): void {
  const { reader, globals } = scope;
  const [, field, key] = tag.path as [Mention, Mention, Mention?];
  lookUpSegment(reader, level, WORKFLOW, field, (name) => `\`workflow\` has no field ${name}`);
  if (!WORKFLOW.builtIn!.includes(field.name) || field.name === 'creationTimestamp') return;

  if (field.name === 'parameters') checkParameter(scope, tag, level);
  else if (field.name === 'labels' || field.name === 'annotations') {
    // Argo and Argo Events add their own.
    if (key)
      checkSupplied(
        scope,
        globals[field.name],
        tag.rest(2),
        /argoproj\.io\//.test(tag.rest(2).name) ? undefined : level,
      );
  } else if (field.name === 'outputs') {
    const sort = SORTS.find((one) => one === key?.name);
    if (key) lookUpSegment(reader, level, INPUTS, key, (name) => `\`workflow.outputs\` has no ${name}`);
    if (sort && tag.path[3]) checkSupplied(scope, globals.outputs[sort], tag.rest(3), level);
    else if (sort || !key) checkLength(reader, level, tag.path, 4);
  } else {
    checkLength(reader, level, tag.path, 2);
    const unset = globals.unset.get(field.name);
    if (unset) reportTag(reader, level, field, `The spec has no ${code(unset)}, which gives this variable`, '', unset);
  }
}

function checkParameter({ reader, contract, template, isValidated }: Scope, tag: Tag, level: Level): void {
  const { parameters } = contract.arguments;
  const name = tag.path[2] && tag.rest(2);
  // A template's caller may bring any parameter, and so may the template that a workflow is made from.
  const isOpen = parameters.open || contract.isTemplate || contract.base !== undefined;
  if (!name || (name.name === 'json' && !parameters.declared.has('json'))) {
    if (!isOpen && !parameters.declared.size)
      reportTag(reader, level, tag.path[1]!, 'The workflow has no parameters', '', 'parameters');
    return;
  }
  const wrong = (absent: string): string => `The workflow has no parameter ${absent} in its \`arguments\``;
  const isWrong = !isOpen || (contract.entrypoint && !contract.base && isSlip(name, parameters));
  lookUpSegment(reader, isWrong ? level : undefined, parameters, name, wrong, `parameter ${name.name}`);
  const needed = contract.isTemplate && isValidated && tag.form === 'plain' ? template?.signature.globals : undefined;
  if (needed?.has(name.name) === false) needed.set(name.name, { ...name });
}

/** `argo lint` judges a WorkflowTemplate alone, but a workflow that uses it may bring what it lacks. */
function checkSupplied({ reader, contract }: Scope, among: Names, name: Mention, level: Level): void {
  const key = `${among.what} ${name.name}`;
  if (level && contract.isTemplate && !isSlip(name, among)) {
    const message = `This template has no ${among.what} ${code(name.name)}, so \`argo lint\` refuses it, and it runs only from a workflow that has one.`;
    lookUp(reader, among, name, () => message, { severity: 'warning', absent: key });
  } else lookUpSegment(reader, level, among, name, (absent) => `The workflow has no ${among.what} ${absent}`, key);
}
