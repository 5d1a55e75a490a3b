/** One template: what it shows to its callers, and then what is in it. */
import { code, joined, type Names, type Reader } from '../../../model';
import { asScalar, entryOf, get, headOf, isTrue, itemsAt, lacksKey, textAt, written } from '../../../yaml';
import type { Mapping } from '../../../yaml';
import type { Signature } from './contract';
import { checkDag } from './dag';
import { checkLeaf, checkMounts, mayHaveMain } from './leaf';
import { anyOf, refuse } from './nodes';
import { checkSlots, declareInputs, declareOutputs, isLeaf } from './slots';
import { checkSteps, type Inline } from './steps';
import { checkTags, type Scope } from './variables';

const POD_TYPES = ['container', 'script', 'containerSet', 'resource', 'data'];
const TYPES = [...POD_TYPES, 'steps', 'dag', 'suspend', 'http', 'plugin'];

/** Its one type, unless it has none or several. */
function typeOf(template: Mapping): string | undefined {
  const types = TYPES.filter((type) => get(template, type));
  return types.length === 1 ? types[0] : undefined;
}

export function declareTemplate(reader: Reader, template: Mapping): Signature {
  const [type, daemon] = [typeOf(template), get(template, 'daemon')];
  return {
    inputs: declareInputs(reader, template),
    outputs: declareOutputs(reader, template),
    hasResult: type === 'containerSet' ? mayHaveMain(reader, template) : !type || (isLeaf(type) && type !== 'resource'),
    isDaemon: asScalar(daemon)?.type === 'boolean' ? isTrue(asScalar(daemon)) : !lacksKey(template, 'daemon'),
    calls: [],
    globals: new Map(),
  };
}

function checkType(reader: Reader, template: Mapping, title: string, type: string | undefined): void {
  const [first, second] = [...template.entries.keys()]
    .filter((name) => TYPES.includes(name))
    .flatMap((name) => entryOf(template, name) ?? [])
    .filter(({ value }) => value.kind !== 'unknown');
  if (first && second)
    refuse(reader, second.key, `${title} has both ${code(first.name)} and ${code(second.name)}`, 'Keep one.');
  else if (TYPES.every((name) => lacksKey(template, name)))
    refuse(reader, headOf(template), `${title} has no type`, `Give it ${anyOf(TYPES)}.`);
  if (!type || POD_TYPES.includes(type)) return;

  const stray = written(template, 'resourceClaims') ?? (isLeaf(type) ? written(template, 'podResources') : undefined);
  if (stray) refuse(reader, stray.key, `${title} has ${code(stray.name)}, but no pod of its own`, 'Remove it.');
  const plugin = entryOf(template, 'plugin');
  if (plugin?.value.kind === 'mapping' && !plugin.value.open && plugin.value.entries.size !== 1)
    refuse(reader, plugin.key, '`plugin` does not have exactly one key');
}

export interface Home {
  spec: Mapping;
  volumes: Names;
  /** The one template that Argo validates with real arguments. */
  entrypoint?: string;
}

/** `outer` is the scope of the spec, or for an inline template that of its step. */
export function checkTemplate(home: Home, outer: Scope, template: Mapping, signature: Signature): void {
  const { reader, template: around } = outer;
  const [name, type] = [textAt(template, 'name'), typeOf(template)];
  const title = name === undefined ? 'This template' : code(name);
  checkType(reader, template, title, type);
  checkSlots(reader, template, type);

  const { inputs } = signature;
  const scope: Scope = {
    ...outer,
    isValidated: true,
    template: {
      title,
      // What an inline template needs, the one around it needs.
      signature: around ? { ...around.signature, outputs: signature.outputs } : signature,
      inputs: around
        ? { ...inputs, parameters: joined('input parameter', around.inputs.parameters, inputs.parameters) }
        : inputs,
      isLeaf: !type || isLeaf(type),
      isPod: !type || POD_TYPES.includes(type),
    },
  };
  const inline: Inline = {
    declare: (own) => declareTemplate(reader, own),
    check: (...rest) => checkTemplate(home, ...rest),
  };
  const isGroup = Boolean(get(template, 'steps') ?? get(template, 'dag'));
  const afterSteps = get(template, 'steps') ? checkSteps(scope, template, inline) : scope;
  const after = get(template, 'dag') ? checkDag(afterSteps, template, inline) : afterSteps;
  checkTags(after, get(template, 'outputs'));
  checkTags({ ...after, isValidated: !isGroup || Boolean(around) }, template, ['steps', 'dag', 'inputs', 'outputs']);
  checkInputTags(after, template, !isGroup && name !== undefined && name === home.entrypoint, isGroup);
  if (isGroup) return;
  checkLeaf(reader, home.spec, template, signature);
  checkMounts(reader, template, home.volumes, outer.contract.isTemplate);
}

/** Argo validates a template with made-up arguments, which replace an input's value and an artifact's location. */
function checkInputTags(scope: Scope, template: Mapping, isEntrypoint: boolean, isGroup: boolean): void {
  const given = scope.contract.arguments;
  for (const [sort, kept] of [
    ['parameters', 'default'],
    ['artifacts', 'path'],
  ] as const)
    for (const input of itemsAt(template, 'inputs', sort)) {
      const isOwn = isEntrypoint && !given[sort].open && !given[sort].declared.has(textAt(input, 'name') ?? '');
      checkTags({ ...scope, isValidated: isOwn }, input, [kept]);
      checkTags({ ...scope, isValidated: !isGroup }, get(input, kept));
    }
}
