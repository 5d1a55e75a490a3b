/** The spec of a PipelineRun or a TaskRun. */
import { code, joined, namesOf, type Mention } from '../../../model';
import { allWritten, asMapping, entryOf, get, lacks, mappingsAt, scalarsAt, scalarsIn } from '../../../yaml';
import type { Mapping, Span } from '../../../yaml';
import { checkContainer } from './containers';
import type { Call, Passed } from './contract';
import { asParams, readArguments } from './declarations';
import { choiceAt, needs, needsOneOf, readList, refuse, REFUSED, refuseRemoved } from './fields';
import type { Checker, ListRules } from './fields';
import { checkPipeline } from './pipeline';
import { recordParams } from './pipeline-variables';
import { checkReference, isUncertain } from './reference';
import { checkTask } from './task';
import { variablesIn } from './variables';

/** Each source of a workspace, and the field that it needs. */
const SOURCES = {
  persistentVolumeClaim: 'claimName',
  volumeClaimTemplate: '',
  emptyDir: '',
  configMap: 'name',
  secret: 'secretName',
  projected: 'sources',
  csi: 'driver',
};

function readWorkspaces(checker: Checker, spec: Mapping, repeats: ListRules['repeats']): Passed<Mention> {
  for (const binding of mappingsAt(spec, 'workspaces')) {
    needsOneOf(checker, binding, 'This workspace', Object.keys(SOURCES));
    for (const [key, field] of Object.entries(SOURCES)) {
      const source = asMapping(get(binding, key));
      if (source && field) needs(checker, source, `This ${code(key)}`, field);
    }
  }
  const { items, open } = readList(checker, spec, 'workspaces', { what: 'workspace', nameless: 'useless', repeats });
  return { items: items.map(({ name }) => name), open };
}

/** What a TaskRun, or a PipelineRun for some of its tasks, says about the pod. */
function checkOverrides(checker: Checker, owner: Mapping): void {
  for (const what of ['step', 'sidecar'])
    readList(checker, owner, what + (checker.isBeta ? 'Overrides' : 'Specs'), { what, repeats: 'any-case' });
  const pod = asMapping(get(owner, 'podTemplate') ?? get(owner, 'taskPodTemplate'));
  if (pod) checkContainer(checker, pod);
}

export function checkRun(checker: Checker, spec: Mapping, key: Span, name: Mention, of: 'task' | 'pipeline'): Call {
  const isTask = of === 'task';
  needsOneOf(checker, spec, 'This run', [`${of}Ref`, `${of}Spec`], key);
  checkReference(checker, spec, `${of}Ref`);
  refuseRemoved(checker, spec, 'resources');
  for (const owner of [spec, asMapping(get(spec, 'taskRunTemplate')), ...mappingsAt(spec, 'taskRunSpecs')])
    if (owner) checkOverrides(checker, owner);
  (isTask ? checkTaskRun : checkPipelineRun)(checker, spec);

  const hasInlineTask = [spec, ...mappingsAt(spec, 'pipelineSpec', 'tasks')].some((owner) =>
    get(owner, 'taskSpec', 'steps'),
  );
  const call: Call = {
    ...name,
    params: readArguments(checker, spec, 'any-case', hasInlineTask),
    isUncertain: isUncertain(spec),
    workspaces: readWorkspaces(checker, spec, isTask ? 'any-case' : 'refused'),
  };
  const given = {
    params: asParams(call.params),
    workspaces: namesOf('workspace', call.workspaces.items, call.workspaces.open),
  };
  const inline = entryOf(spec, `${of}Spec`);
  if (inline?.value.kind === 'mapping') {
    call.inline = (isTask ? checkTask : checkPipeline)({ ...checker, isInline: true }, inline.value, inline.key, given);
  }
  const params = joined('parameter', given.params, call.inline?.params);
  for (const entry of spec.entries.values()) if (entry !== inline) recordParams(checker, params, entry.value);
  return call;
}

function checkPipelineRun(checker: Checker, spec: Mapping): void {
  choiceAt(checker, spec, 'status', ['Cancelled', 'CancelledRunFinally', 'StoppedRunFinally', 'PipelineRunPending']);
  for (const entry of mappingsAt(spec, 'taskRunSpecs'))
    needs(checker, entry, 'This entry', 'pipelineTaskName', 'so the run fails as it starts');
  const values = mappingsAt(spec, 'params').flatMap((param) => scalarsIn(get(param, 'value')));
  for (const { whole } of values.flatMap((value) => variablesIn(checker, value)))
    if (/^\$\((tasks|finally)\.[\w-]+\.results(\.[\w-]+){1,2}(\[[\d*]+\])?\)$/.test(whole.name))
      refuse(checker, whole.span, `A run's parameter cannot hold a task's result, ${REFUSED}. Use it in the pipeline.`);
}

function checkTaskRun(checker: Checker, spec: Mapping): void {
  choiceAt(checker, spec, 'status', ['TaskRunCancelled', 'TaskRunPending']);
  const [message] = lacks(spec, 'status') ? allWritten(spec, 'statusMessage') : [];
  if (message) refuse(checker, message.key, `This run has a \`statusMessage\` but no \`status\`, ${REFUSED}.`);
  const breakpoints = asMapping(get(spec, 'debug', 'breakpoints'));
  if (!breakpoints) return;
  choiceAt(checker, breakpoints, 'onFailure', ['enabled']);
  needs(checker, breakpoints, '`breakpoints`', 'onFailure');
  const seen = new Set<string>();
  for (const { text, span, conditional } of scalarsAt(breakpoints, 'beforeSteps')) {
    if (seen.has(text) && !conditional) refuse(checker, span, `${code(text)} is in this list twice, ${REFUSED}.`);
    seen.add(text);
  }
}
