import {
  isUndecided,
  isWritten,
  knownValue,
  NO_REQUIREMENTS,
  reportMisplaced,
  UNKNOWN_REQUIREMENTS,
  type Reader,
} from '../../model';
import { NO_SCRIPT, readArguments, readScript, taintFindings, type Script } from '../../script';
import { asMapping, asScalar, get, itemsAt, mappingsAt, scalarsAt, type Mapping, type Node } from '../../yaml';
import { MEANINGS, PLACES, readDuration, readOnError } from './fields';
import type { Source, Step, TaskSpec } from './model';
import { isOpenList, readResources, readSized, type TektonReader } from './read-containers';
import { readParams, readReference } from './references';

/** What Tekton puts above a script that has no `#!` line. */
const DEFAULT_SHELL = ['sh', '-e'];

export function readTaskSource(reader: TektonReader, owner: Mapping): Source<TaskSpec> | undefined {
  const spec = asMapping(get(owner, 'taskSpec'));
  if (spec) return { spec: readTaskSpec(reader, spec) };
  const reference = readReference(reader, owner, 'taskRef', 'Task');
  return reference && { reference };
}

export function readTaskSpec(reader: TektonReader, spec: Mapping): TaskSpec {
  const template = asMapping(get(spec, 'stepTemplate'));
  const isOpen = spec.open || get(spec, 'stepTemplate') !== undefined;
  reportMisplaced(reader, spec, PLACES.task);
  reportMisplaced(reader, template, PLACES.stepTemplate);
  for (const sidecar of mappingsAt(spec, 'sidecars')) reportMisplaced(reader, sidecar, PLACES.sidecar);
  return {
    steps: mappingsAt(spec, 'steps').map((step, index) => readStep(reader, step, index, template)),
    stepsAreOpen: isOpenList(reader, spec, 'steps'),
    template: template
      ? readResources(reader, template)
      : { resources: isOpen ? UNKNOWN_REQUIREMENTS : NO_REQUIREMENTS },
    sidecars: mappingsAt(spec, 'sidecars').map((sidecar) => readSized(reader, sidecar)),
    defaults: readParams(spec, 'default'),
  };
}

function readStep(reader: TektonReader, step: Mapping, index: number, template: Mapping | undefined): Step {
  reportMisplaced(reader, step, PLACES.step);
  reader.offer(step, 'tekton-step');
  const onError = readOnError(reader, step);
  return {
    ...readSized(reader, step, `unnamed-${index}`),
    span: step.span,
    timeout: readDuration(reader, step, 'timeout', MEANINGS.step),
    script: readContainerScript(reader, step, template),
    action: readReference(reader, step, 'ref', 'StepAction'),
    params: readParams(step, 'value'),
    guarded: isGuarded(reader, step),
    ignoresFailure: onError !== undefined && knownValue(onError) !== 'stopAndFail',
  };
}

export function isGuarded(reader: Reader, owner: Mapping): boolean {
  const when = get(owner, 'when');
  return (
    Boolean(owner.conditional) ||
    owner.open ||
    (when !== undefined && (isUndecided(reader, when) || itemsAt(when).length > 0))
  );
}

export function readContainerScript(reader: Reader, container: Mapping, template?: Mapping): Script {
  const source = asScalar(get(container, 'script'));
  const listOf = (name: string): Node | undefined => get(container, name) ?? get(template, name);
  // Without a `command`, the image's entrypoint decides what the arguments mean.
  const argv = scalarsAt(listOf('command')).length
    ? [...scalarsAt(listOf('command')), ...scalarsAt(listOf('args'))]
    : [];
  const script = source
    ? readScript(reader.parseShell, source, { fallback: DEFAULT_SHELL })
    : get(container, 'script')
      ? NO_SCRIPT
      : readArguments(reader.parseShell, argv);
  for (const finding of taintFindings(script)) reader.report(finding);
  return script;
}

export const taskMatters = ({ steps, template, sidecars }: TaskSpec): boolean =>
  steps.some(({ timeout, script, action }) => timeout || action || script.commands.length) ||
  [...steps, template, ...sidecars].some(({ resources }) => isWritten(resources));
