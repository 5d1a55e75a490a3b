/** What steps and DAG tasks share: the call, its loop and hooks, and the tags that read what it gives. */
import { code, finding, joined, mentionsIn, type Mention, type Names, type Reader } from '../../../model';
import { asMapping, entryOf, get, headOf, itemsAt, lacks, scalarsIn, written } from '../../../yaml';
import type { Mapping, Node } from '../../../yaml';
import { readReference } from '../read-call';
import { checkArguments, checkCall, checkFields, checkRead, lookUpSegment, reportTag } from './calls';
import type { Call, Level, Signature } from './contract';
import { atMostOne, declare, LABEL, listAt, literal, refuse } from './nodes';
import { checkArgumentValues, declareArguments } from './slots';
import type { Tag } from './tags';
import { checkTags, type Scope } from './variables';

/** Templates and steps contain each other, so a step is told how to read an `inline` one. */
export interface Inline {
  declare(template: Mapping): Signature;
  check(outer: Scope, template: Mapping, signature: Signature): void;
}

export interface Step {
  node: Mapping;
  call: Call;
  callee?: Signature;
}

function readCall(reader: Reader, owner: Mapping, level: Level): Call {
  const reference = readReference(reader, owner, 'templateRef');
  const template = literal(reader, reference ? get(owner, 'templateRef', 'template') : get(owner, 'template'));
  const given = declareArguments(reader, owner, { mayRepeat: level !== 'error' });
  return { template, reference, arguments: given, level, reads: [] };
}

/** Checks a call now if its template is in this spec, and otherwise leaves it for `checkAcross`. */
export function follow({ reader, contract }: Scope, call: Call): Signature | undefined {
  if (!call.reference && !contract.base) return checkCall(reader, call, contract.templates);
  contract.pending.push(call);
  return undefined;
}

/** Argo's validation does not follow hooks. `lacksExpression` is how bad one without an expression is. */
export function checkHooks(scope: Scope, owner: Mapping, lacksExpression: Level): void {
  const { reader } = scope;
  for (const { name, key, value } of asMapping(get(owner, 'hooks'))?.entries.values() ?? []) {
    if (value.kind !== 'mapping') continue;
    follow(scope, readCall(reader, value, 'warning'));
    if (name === 'exit' || /\p{Cc}/u.test(name) || !lacks(value, 'expression')) continue;
    const wrong = `The hook ${code(name)} has no \`expression\``;
    const advice = 'Only `exit` needs none.';
    if (lacksExpression === 'error') refuse(reader, key, wrong, advice);
    else
      reader.report(finding('invalid-value', key, `${wrong}, so its task fails. ${advice}`, { severity: 'warning' }));
  }
}

/** Argo looks for a tag's `}}` in all the rest of the step as JSON, where a mapping inside another also ends in one. */
function checkLastTag(reader: Reader, step: Mapping): void {
  const loop = written(step, 'withItems') ?? written(step, 'withParam');
  if (!loop || !lacks(step, 'arguments', 'artifacts') || !lacks(step, 'continueOn') || !lacks(step, 'hooks')) return;
  const texts = [get(step, 'arguments'), loop.value, get(step, 'when')].flatMap((node) => scalarsIn(node));
  const last = texts.findLast(({ text }) => /\{\{|\}\}/.test(text));
  const cut = last && /\{\{ *item[\w.-]{0,100} *\}(?!\})[^{}]{0,1000}$/.exec(last.text);
  if (cut) refuse(reader, mentionsIn(last)(cut.index, cut.index + 2).span, 'This tag has no closing `}}`');
}

export function readStep(scope: Scope, node: Mapping, what: string, inline: Inline): Step {
  const { reader } = scope;
  const call = readCall(reader, node, 'error');
  call.isAggregate = !lacks(node, 'withItems') || !lacks(node, 'withParam');
  scope.template?.signature.calls.push(call);
  atMostOne(reader, node, ['template', 'templateRef']);
  atMostOne(reader, node, ['withItems', 'withParam', 'withSequence']);
  atMostOne(reader, get(node, 'withSequence'), ['count', 'end']);
  checkArgumentValues(reader, node, true);
  checkLastTag(reader, node);
  checkHooks(scope, node, what === 'step' ? 'error' : 'warning');

  const onExit = literal(reader, get(node, 'onExit'));
  if (onExit) follow(scope, { template: onExit, arguments: declareArguments(reader), level: 'warning', reads: [] });
  const reference = entryOf(node, 'templateRef');
  const missing = reference && ['name', 'template'].find((name) => lacks(reference.value, name));
  if (missing) refuse(reader, reference.key, `\`templateRef\` has no ${code(missing)}`);
  if (['template', 'templateRef', 'inline'].every((name) => lacks(node, name)))
    refuse(reader, headOf(node), `This ${what} has no \`template\`, \`templateRef\` or \`inline\``);

  const own = entryOf(node, 'inline');
  if (own?.value.kind !== 'mapping') return { node, call, callee: follow(scope, call) };
  if (!call.reference) follow(scope, { ...call, arguments: undefined });
  const callee = inline.declare(own.value);
  checkArguments(reader, call, callee, { name: 'inline', span: own.key });
  return { node, call, callee };
}

/** The keys that `{{item.KEY}}` can have in a step. */
export function itemKeysOf(step: Mapping): Names | undefined {
  const list = get(step, 'withItems');
  if (['withItems', 'withParam', 'withSequence'].every((name) => lacks(step, name))) return undefined;
  const items = itemsAt(list);
  const isOpen = (node: Node): boolean => node.kind !== 'scalar' && (node.kind !== 'mapping' || node.open);
  const keys = items.flatMap((item) => [...(asMapping(item)?.entries.values() ?? [])]);
  return {
    what: 'key',
    declared: new Map(keys.toReversed().map(({ name, key }) => [name, { name, span: key }])),
    open:
      !lacks(step, 'withParam') || step.open || (list && (list.kind !== 'sequence' || list.open)) || items.some(isOpen),
  };
}

/** Checks the tags of a step, those of its inline template included. */
export function checkStepTags(scope: Scope, { node, callee }: Step, inline: Inline, skipped: string[] = []): void {
  checkTags(scope, node, ['inline', ...skipped]);
  const own = asMapping(get(node, 'inline'));
  if (own && callee) inline.check(scope, own, callee);
}

/** Checks `{{steps.NAME.…}}`. `isEarly` reports a step that has not run by then, and says whether it did. */
export function readsOf<T extends Step>(
  { reader, template }: Scope,
  steps: Names<Mention & T>,
  isEarly: (step: Mention & T, tag: Tag, level: Level) => boolean,
): (tag: Tag, level: Level) => void {
  return (tag, level) => {
    const [, name, ...path] = tag.path as [Mention, Mention, ...Mention[]];
    if (name.name === 'name' && !path.length) return;
    const step = lookUpSegment(
      reader,
      level,
      steps,
      name,
      (absent) => `${template!.title} has no ${steps.what} ${absent}`,
    );
    if (!step) return;
    const read = { step: name, path, level: level && isEarly(step, tag, level) ? undefined : level };
    if (!checkFields(reader, read)) return;
    if (step.callee) checkRead(reader, read, step.call, step.callee);
    // A copy has its place worked out, and no longer holds on to its scalar.
    else if (step.call.reference)
      step.call.reads.push({ ...read, step: { ...name }, path: path.map((one) => ({ ...one })) });
  };
}

/** Gives the scope of the template's outputs. */
export function checkSteps(scope: Scope, template: Mapping, inline: Inline): Scope {
  const { reader } = scope;
  const outer = get(template, 'steps');
  // From 4.0 the cluster returns each group as `{steps: […]}`.
  const groups = itemsAt(outer).map((group) => listAt(get(group, 'steps') ?? group));
  const all = groups
    .flatMap(({ items }, group) => items.map((node) => ({ ...readStep(scope, node, 'step', inline), group })))
    .map((step, index) => ({ ...step, index }));
  const byNode = new Map(all.map((step) => [step.node, step]));
  const open = outer?.kind !== 'sequence' || outer.open || groups.some((group) => group.open);
  const steps = declare(reader, 'step', { items: all.map(({ node }) => node), open }, LABEL, (node) =>
    byNode.get(node)!,
  );

  // Argo's validation lets the keys of one step's items stand in the later ones too.
  let item = scope.item;
  for (const step of all) {
    const own = itemKeysOf(step.node);
    item = own && item ? joined('key', item, own) : (own ?? item);
    const hasExit = !lacks(step.node, 'onExit') || !lacks(step.node, 'hooks', 'exit');
    const check = readsOf(scope, steps, (other, { path: [, name, field] }, level) => {
      if (other.group < step.group || steps.open) return false;
      if (other.index === step.index) {
        if (hasExit || field?.name === 'status') return false;
        reportTag(reader, level, name!, `${code(other.name)} reads from itself before it has run`);
      } else {
        const when = other.group === step.group ? 'at the same time as' : 'after';
        const advice = other.group === step.group ? 'Start a new group, with `- -`, after it.' : '';
        const wrong = `${code(other.name)} runs ${when} this step`;
        reportTag(reader, other.index < step.index ? 'warning' : level, name!, wrong, advice);
      }
      return other.index >= step.index;
    });
    checkStepTags({ ...scope, item, steps: check }, step, inline);
  }
  return { ...scope, item, steps: readsOf(scope, steps, () => false) };
}
