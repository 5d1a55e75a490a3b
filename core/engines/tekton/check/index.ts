/** What Tekton refuses in one object, besides its keys and their types. */
import { readResource, type Finding, type Reader } from '../../../model';
import { asMapping, entryOf, get, headOf, lacks, mappingsAt, textAt, type Mapping, type Node } from '../../../yaml';
import { checkMetadata } from '../../check-metadata';
import { versionOf } from '../read';
import { readSources } from '../references';
import type { Contract } from './contract';
import { isAsCode, refuse, REFUSED, type Checker } from './fields';
import { checkPipeline } from './pipeline';
import { checkRun } from './run';
import { checkStepAction, checkTask } from './task';

export { checkAcross } from './across';

const DEFINITIONS = new Map([
  ['Task', checkTask],
  ['ClusterTask', checkTask],
  ['StepAction', checkStepAction],
  ['Pipeline', (checker, spec, key) => checkPipeline(checker, spec, key)],
]);
const RUNS = new Map<string, 'task' | 'pipeline'>([
  ['TaskRun', 'task'],
  ['PipelineRun', 'pipeline'],
]);

/** Jenkins X fills in steps, parameters and fields from where a `uses:` image points. */
function usesJenkinsX(spec: Node | undefined): boolean {
  if (!spec) return false;
  const containers = [get(spec, 'stepTemplate'), ...mappingsAt(spec, 'steps')];
  const owners = [spec, ...mappingsAt(spec, 'tasks'), ...mappingsAt(spec, 'finally')];
  return (
    containers.some((container) => textAt(container, 'image')?.startsWith('uses:')) ||
    owners.some((owner) => usesJenkinsX(get(owner, 'taskSpec') ?? get(owner, 'pipelineSpec')))
  );
}

export function checkTekton(reader: Reader, root: Mapping): Contract | undefined {
  const [version, kind = ''] = [versionOf(root), textAt(root, 'kind')];
  const [checkDefinition, runOf] = [DEFINITIONS.get(kind), RUNS.get(kind)];
  const entry = entryOf(root, 'spec');
  if (!version || !(checkDefinition || runOf)) return undefined;
  // With a status, it is a record of a run or what a test expects of one, and is never applied.
  const isRecord = !!asMapping(get(root, 'status'))?.entries.size;
  // A run that sets nothing but its budget is a patch, for a Kustomization that may be in another repository.
  const isPatch = !!runOf && /^timeouts?$/.test([...(asMapping(entry?.value)?.entries.keys() ?? [])].join());
  const isPartial = isRecord || isPatch || root.span.file.includes('/.lighthouse/') || usesJenkinsX(entry?.value);
  const report = isPartial ? (): void => undefined : (found: Finding): void => reader.report(found);
  const checker: Checker = { ...reader, report, isBeta: version === 'v1beta1' };

  // Pipelines-as-Code makes a prefix of a run's name.
  const isRenamed = kind === 'PipelineRun' && (!!readSources(root) || isAsCode(root.span));
  checkMetadata(checker, root, isRenamed ? {} : { longest: 63 });
  if (lacks(root, 'spec'))
    refuse(checker, get(root, 'kind')?.span ?? headOf(root), `This ${kind} has no \`spec\`, ${REFUSED}.`);
  if (entry?.value.kind !== 'mapping') return undefined;
  const { title, nameSpan } = readResource(kind, root);
  const contract: Contract = runOf
    ? { call: checkRun(checker, entry.value, entry.key, { name: title, span: nameSpan }, runOf) }
    : { definition: checkDefinition!(checker, entry.value, entry.key) };
  return isPartial ? undefined : contract;
}
