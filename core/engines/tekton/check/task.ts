/** The spec of a Task, wherever it is written, and of a StepAction. */
import { code, joined, lookUp, mentionOf, namesOf, removeField, type Names } from '../../../model';
import { allWritten, asMapping, entryOf, get, headOf, lacks, mappingsAt, textAt } from '../../../yaml';
import type { Mapping, Span } from '../../../yaml';
import { DNS_LABEL } from '../../check-metadata';
import {
  checkContainer,
  checkContainerVariables,
  checkMountedVolumes,
  checkPorts,
  checkReservedMounts,
} from './containers';
import { cleanPath } from './containers';
import type { Call, Definition, Member, Param, Workspace } from './contract';
import { readArguments, readParams, readResults, workspacesOf } from './declarations';
import { checkFormat, isAsCode, isOpen, literalAt, needs, NO_POD, readList, refuse, refuseBoth } from './fields';
import { REFUSED, refuseRemoved, since } from './fields';
import type { Checker, Item, List } from './fields';
import { checkReference, isUncertain } from './reference';
import { checkVariables, type TaskScope } from './task-variables';
import { IS_LEFT, IS_REFUSED } from './variables';
import { checkWhen } from './when';

/** What an inline spec takes from around it. */
export interface Surroundings extends Partial<Pick<TaskScope, 'ifNoParam' | 'ifNoWorkspace' | 'checkTask'>> {
  params?: Names<Param>;
  workspaces?: Names<Workspace>;
}

const UNKNOWN = { items: [], open: true };
const NOT_WITH_REF = ['image', 'command', 'args', 'script', 'workingDir', 'env', 'volumeMounts', 'results'];

export const membersOf = (what: string, nodes: Mapping[], { items, open }: List): Names<Member> => {
  const indexes = new Map(nodes.map((node, index) => [node, index]));
  const members = items.map(({ node, name }) => ({ index: indexes.get(node)!, ...name }));
  return namesOf(what, members, open);
};

const namesIn = (what: string, { items, open }: List): Names =>
  namesOf(
    what,
    items.map(({ name }) => name),
    open,
  );

export function checkTask(checker: Checker, spec: Mapping, key: Span, around: Surroundings = {}): Definition {
  const [steps, sidecars] = [mappingsAt(spec, 'steps'), mappingsAt(spec, 'sidecars')];
  const template = asMapping(get(spec, 'stepTemplate'));
  const containers = [...steps, ...(template ? [template] : []), ...sidecars];
  if (lacks(spec, 'steps')) refuse(checker, key, `This task has no \`steps\`, ${REFUSED}.`);
  refuseRemoved(checker, spec, 'resources');

  const stepList = readList(checker, spec, 'steps', { what: 'step', format: DNS_LABEL, nameless: 'allowed' });
  const sidecarList = readList(checker, spec, 'sidecars', { what: 'sidecar', nameless: 'allowed', effect: NO_POD });
  const workspaceList = readList(checker, spec, 'workspaces', { what: 'workspace', nameless: 'useless' });
  const definition: Definition = {
    params: readParams(checker, spec),
    workspaces: workspacesOf(workspaceList),
    results: readResults(checker, spec),
    members: membersOf('step', steps, stepList),
    sidecars: namesIn('sidecar', sidecarList),
    calls: [],
    resultUses: [],
  };
  const scope: TaskScope = {
    ifNoParam: IS_REFUSED,
    ifNoWorkspace: IS_LEFT,
    ...around,
    params: around.params ? joined('parameter', around.params, definition.params) : definition.params,
    workspaces: joined(
      'workspace',
      around.workspaces ?? (isAsCode(key) ? NOTHING.workspaces : undefined),
      definition.workspaces,
    ),
    results: definition.results,
    steps: definition.members,
    resultUses: definition.resultUses,
  };

  definition.calls = steps.map((step) => checkStep(checker, scope, step, spec));
  if (template) checkTemplate(checker, scope, template, steps);
  for (const sidecar of sidecars) checkSidecar(checker, scope, sidecar);
  for (const container of containers) {
    checkContainer(checker, container);
    checkPorts(checker, container);
    for (const use of mappingsAt(container, 'workspaces')) {
      needs(checker, use, 'This workspace', 'name');
      const name = literalAt(checker, use, 'name');
      const message = (): string => `The task declares no workspace ${code(name!.text)}, ${REFUSED}.`;
      if (name) lookUp(checker, definition.workspaces, mentionOf(name), message);
    }
  }
  const volumes = readList(checker, spec, 'volumes', { what: 'volume' });
  checkMountedVolumes(checker, namesIn('volume', volumes), containers);
  checkMountPaths(checker, workspaceList.items, template ? [...steps, template] : steps);
  checkVariables(checker, scope, get(spec, 'volumes'));
  for (const { node } of workspaceList.items) checkVariables(checker, scope, get(node, 'mountPath'));
  for (const param of mappingsAt(spec, 'params')) checkVariables(checker, scope, get(param, 'default'));
  for (const result of mappingsAt(spec, 'results')) checkResultValue(checker, scope, result);
  return definition;
}

function checkStep(checker: Checker, scope: TaskScope, step: Mapping, spec: Mapping): Call {
  const [ref] = allWritten(step, 'ref');
  const results = readResults(checker, step);
  const hasRef = !lacks(step, 'ref');
  checkContainerVariables(checker, { ...scope, stepResults: hasRef ? isOpen('result') : results }, step, () => true);
  checkReservedMounts(checker, step);
  checkWhen(checker, step);
  const call = { name: textAt(step, 'name') ?? '', span: headOf(step), workspaces: UNKNOWN };
  if (hasRef) {
    checkReference(checker, step, 'ref');
    for (const other of allWritten(step, ...NOT_WITH_REF)) refuseBoth(checker, step, [ref, other]);
    return { ...call, params: readArguments(checker, step, 'allowed'), isUncertain: isUncertain(step) };
  }

  const template = get(spec, 'stepTemplate');
  const hasNoImage = template?.kind === 'mapping' ? lacks(template, 'image') : !template && !spec.open;
  if (hasNoImage) needs(checker, step, 'This step', 'image');
  const [command, script] = [allWritten(step, 'command')[0], allWritten(step, 'script')[0]];
  refuseBoth(checker, step, [script, command]);
  if (script && lacks(step, 'command') && allWritten(asMapping(template), 'command').length)
    refuse(checker, script.key, `\`script\` cannot stand beside the \`command\` of \`stepTemplate\`, ${REFUSED}.`);
  const { span } = step;
  for (const { key } of allWritten(step, 'params')) {
    const message = `Only a step with a \`ref\` takes \`params\`, ${REFUSED}.`;
    refuse(checker, key, message, { fixes: () => [removeField(span, 'params')] });
  }
  return { ...call, params: UNKNOWN, inline: { ...NOTHING, results } };
}

/** Tekton checks each step with the template merged into it. */
function checkTemplate(checker: Checker, scope: TaskScope, template: Mapping, steps: Mapping[]): void {
  const heirs = steps.filter((step) => lacks(step, 'ref'));
  const isInherited = (key: string, item?: Mapping): boolean => {
    const identity = key === 'env' ? 'name' : 'mountPath';
    const replaces = (own: Mapping): boolean => textAt(own, identity) === textAt(item, identity);
    return heirs.some((step) => (item ? !mappingsAt(step, key).some(replaces) : lacks(step, key)));
  };
  checkContainerVariables(checker, scope, template, isInherited);
  if (heirs.length) checkReservedMounts(checker, template);
}

function checkSidecar(checker: Checker, scope: TaskScope, sidecar: Mapping): void {
  checkContainerVariables(checker, scope, sidecar, () => false);
  needs(checker, sidecar, 'This sidecar', 'image', checker.isBeta ? NO_POD : REFUSED);
  refuseBoth(checker, sidecar, allWritten(sidecar, 'script', 'command'), REFUSED, since(1, 1));
  const name = literalAt(checker, sidecar, 'name');
  if (name?.text === 'tekton-log-results') refuse(checker, name.span, `This name is reserved, ${REFUSED}.`);
  // Tekton puts a prefix before the name, and cuts it to length.
  const format = { ...DNS_LABEL, test: (text: string) => /^[a-z\d-]+$/.test(text) || text.includes('$(') };
  if (name) checkFormat(checker, 'sidecar name', mentionOf(name), format, NO_POD);
}

function checkMountPaths(checker: Checker, workspaces: Item[], containers: Mapping[]): void {
  const mounts = containers.filter((one) => !one.conditional).flatMap((one) => mappingsAt(one, 'volumeMounts'));
  const taken = new Map<string, { span: Span; name?: string }>();
  for (const mount of mounts) {
    const path = literalAt(checker, mount, 'mountPath');
    if (path && !mount.conditional) taken.set(cleanPath(path.text), path);
  }
  for (const { node, name } of workspaces) {
    const own = literalAt(checker, node, 'mountPath');
    if (node.conditional || (!own && !lacks(node, 'mountPath'))) continue;
    const path = cleanPath(own?.text ?? `/workspace/${name.name}`);
    const [other, span] = [taken.get(path), own?.span ?? name.span];
    if (other && other.name !== name.name) {
      const message = `Something else is mounted at ${code(path)}, ${REFUSED}. Give ${code(name.name)} another \`mountPath\`.`;
      refuse(checker, span, message, { related: [{ span: other.span, message: 'The other mount.' }] });
    }
    taken.set(path, { span, name: name.name });
  }
}

function checkResultValue(checker: Checker, scope: TaskScope, result: Mapping): void {
  const value = entryOf(result, 'value')?.value;
  const text = value?.kind === 'scalar' ? literalAt(checker, result, 'value')?.text : value?.kind !== 'unknown' && '';
  if (value && typeof text === 'string' && !/\$\(steps\.[a-z\d-]+\.results\.[\w.-]+\)/.test(text))
    refuse(checker, value.span, `The \`value\` of a task's result must be \`$(steps.STEP.results.NAME)\`, ${REFUSED}.`);
  else checkVariables(checker, scope, value);
}

const NOTHING: Definition = {
  params: isOpen('parameter'),
  workspaces: isOpen('workspace'),
  results: isOpen('result'),
  members: isOpen('step'),
  calls: [],
  resultUses: [],
};

export function checkStepAction(checker: Checker, spec: Mapping, key: Span): Definition {
  const [params, results] = [readParams(checker, spec), readResults(checker, spec)];
  if (lacks(spec, 'image')) refuse(checker, key, `This StepAction has no \`image\`, ${REFUSED}.`);
  refuseBoth(checker, spec, allWritten(spec, 'script', 'command'));
  checkContainer(checker, spec);
  for (const mount of mappingsAt(spec, 'volumeMounts')) {
    const name = literalAt(checker, mount, 'name');
    if (name && !/^\$\(params[.[][^)]*\)$/.test(name.text))
      refuse(checker, name.span, `A StepAction can only name a volume with one \`$(params.NAME)\`, ${REFUSED}.`);
  }
  // Its text becomes part of a Task, whose workspaces and steps it may use.
  const scope: TaskScope = {
    params,
    workspaces: NOTHING.workspaces,
    results,
    steps: NOTHING.members,
    stepResults: results,
    resultUses: [],
    ifNoParam: IS_REFUSED,
    ifNoWorkspace: IS_LEFT,
    isAction: true,
  };
  checkContainerVariables(checker, scope, spec, () => true);
  for (const param of mappingsAt(spec, 'params')) checkVariables(checker, scope, get(param, 'default'));
  return { ...NOTHING, params, results };
}
