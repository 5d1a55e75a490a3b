/** All that Argo refuses in one object: the rules of its validation, and those of its CRDs. */
import { code, type Finding, type Mention, type Names, type Reader } from '../../../model';
import { asMapping, entryOf, get, lacks, textAt, type Mapping, type Node, type Span } from '../../../yaml';
import { checkMetadata } from '../../check-metadata';
import { KINDS } from '../read';
import { readReference } from '../read-call';
import { checkStart } from './across';
import type { Contract, Signature } from './contract';
import { checkCron } from './cron';
import { volumesOf } from './leaf';
import { atMostOne, declare, LABEL, listAt, literal, refuse } from './nodes';
import { checkShapes } from './shapes';
import { checkArgumentValues, declareArguments } from './slots';
import { checkHooks } from './steps';
import { checkTemplate, declareTemplate } from './template';
import { checkTags, type Globals, type Scope } from './variables';

export { checkAcross } from './across';

export function checkArgo(reader: Reader, root: Mapping): Contract | undefined {
  const kind = textAt(root, 'kind') ?? '';
  if (textAt(root, 'apiVersion') !== 'argoproj.io/v1alpha1' || !KINDS.includes(kind)) return undefined;
  const isCron = kind === 'CronWorkflow';
  // A CronWorkflow's runs add the time to its name, and `argo submit` can name a Workflow.
  checkMetadata(reader, root, { longest: isCron ? 52 : 63, mayBeNameless: kind === 'Workflow' });
  const outer = entryOf(root, 'spec');
  if (lacks(root, 'spec')) refuse(reader, get(root, 'kind')!.span, `This ${kind} has no \`spec\``);
  if (!outer) return undefined;
  checkShapes(reader, outer.value, {
    parent: '',
    name: 'spec',
    at: outer.key,
    isInline: false,
    isApplied: kind !== 'Workflow',
  });

  if (isCron) checkCron(reader, outer);
  const spec = isCron ? entryOf(outer.value, 'workflowSpec') : outer;
  const marks = isCron ? get(outer.value, 'workflowMetadata') : get(root, 'metadata');
  return spec?.value.kind === 'mapping' ? checkSpec(reader, kind, spec.value, spec.key, marks) : undefined;
}

function checkSpec(outer: Reader, kind: string, spec: Mapping, head: Span, marks: Node | undefined): Contract {
  const unsupplied: Finding[] = [];
  const reader: Reader = { ...outer, report: (found) => (found.absent ? unsupplied.push(found) : outer.report(found)) };
  const [isTemplate, isUnattended] = [kind.endsWith('Template'), kind === 'CronWorkflow'];
  const list = listAt(spec, 'templates');
  const signatures = new Map<Mapping, Signature>(list.items.map((node) => [node, declareTemplate(reader, node)]));
  const nameAt = (key: string): Mention | null | undefined =>
    lacks(spec, key) ? null : literal(reader, get(spec, key));
  const base = readReference(reader, spec, 'workflowTemplateRef');
  // A template may render a reference, which then brings the rest.
  const mayHaveBase = !lacks(spec, 'workflowTemplateRef');
  const contract: Contract = {
    isTemplate,
    isMergedFirst: kind === 'Workflow' && !mayHaveBase,
    unsupplied,
    templates: declare(
      reader,
      'template',
      { ...list, open: list.open || (mayHaveBase && !list.items.length) },
      LABEL,
      (node) => signatures.get(node)!,
    ),
    arguments: declareArguments(reader, spec, { mayRepeat: mayHaveBase, mayBeBare: !isUnattended }),
    entrypoint: nameAt('entrypoint'),
    onExit: nameAt('onExit'),
    base,
    pending: [],
    head,
  };
  const scope: Scope = { reader, contract, globals: globalsOf(reader, spec, marks, isTemplate), isValidated: false };

  atMostOne(reader, spec, ['workflowTemplateRef', 'templates']);
  const reference = entryOf(spec, 'workflowTemplateRef');
  if (reference && lacks(reference.value, 'name'))
    refuse(reader, reference.key, `${code(reference.name)} has no \`name\``);
  checkArgumentValues(reader, spec, isUnattended);
  checkHooks(scope, spec, 'error');
  checkTags(scope, spec, ['templates']);
  if (!mayHaveBase && !contract.isMergedFirst) checkStart(reader, contract);

  const home = {
    spec,
    volumes: volumesOf(reader, spec),
    entrypoint: isTemplate ? undefined : contract.entrypoint?.name,
  };
  for (const [node, signature] of signatures) checkTemplate(home, scope, node, signature);
  return contract;
}

function globalsOf(reader: Reader, spec: Mapping, marks: Node | undefined, isTemplate: boolean): Globals {
  const keysOf = (what: string, ...places: [owner: Node | undefined, ...path: string[]][]): Names => {
    const entries = places.flatMap((place) => [...(asMapping(get(...place))?.entries.values() ?? [])]);
    const declared = new Map(entries.map(({ name, key }) => [name, { name, span: key }]));
    const open = places.some((place) => asMapping(get(...place))?.open ?? !lacks(...place));
    return { what, declared, open, builtIn: ['json'] };
  };

  const owners = mappingsUnder(spec);
  // A template of another resource may export anything.
  const borrows = owners.some((owner) => owner.open || get(owner, 'templateRef'));
  const exported = (what: string, sort: string): Names => {
    const lists = owners.map((owner) => (get(owner, 'outputs') ? listAt(owner, 'outputs', sort) : undefined));
    const outputs = lists.flatMap((list) => list?.items ?? []).filter((output) => !lacks(output, 'globalName'));
    const names = outputs.flatMap((output) => literal(reader, get(output, 'globalName')) ?? []);
    const open = borrows || names.length < outputs.length || lists.some((list) => list?.open);
    return { what, declared: new Map(names.map((name) => [name.name, name])), open };
  };

  const needs = isTemplate ? [] : Object.entries({ failures: 'onExit', priority: 'priority' });
  return {
    labels: keysOf(
      'label',
      [marks, 'labels'],
      [spec, 'workflowMetadata', 'labels'],
      [spec, 'workflowMetadata', 'labelsFrom'],
    ),
    annotations: keysOf('annotation', [marks, 'annotations'], [spec, 'workflowMetadata', 'annotations']),
    outputs: {
      parameters: exported('global parameter', 'parameters'),
      artifacts: exported('global artifact', 'artifacts'),
    },
    unset: new Map(needs.filter(([, field]) => lacks(spec, field))),
  };
}

/** The templates, steps and tasks of a spec, inline ones too. */
function mappingsUnder(node: Node | undefined): Mapping[] {
  if (node?.kind === 'sequence') return node.items.flatMap(mappingsUnder);
  if (node?.kind !== 'mapping') return [];
  return [node, ...['templates', 'steps', 'dag', 'tasks', 'inline'].flatMap((key) => mappingsUnder(get(node, key)))];
}
