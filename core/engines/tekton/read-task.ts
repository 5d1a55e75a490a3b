import {
  isUndecided,
  isWritten,
  knownValue,
  NO_REQUIREMENTS,
  readVolumes,
  readWorkload,
  reportMisplaced,
  UNKNOWN_REQUIREMENTS,
  type Reader,
} from '../../model';
import { maySizeHeap, NO_SCRIPT, readScript, readTold, scriptMatters, taintFindings, type Script } from '../../script';
import { asMapping, asScalar, get, itemsAt, mappingsAt, scalarsAt, textAt, type Mapping, type Node } from '../../yaml';
import { MEANINGS, PLACES, readDuration, readOnError } from './fields';
import type { Source, Step, TaskSpec } from './model';
import { DEFAULT_SHELL, isOpenList, readMember, readResources, type TektonReader } from './read-containers';
import { readParams, readReference } from './references';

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
    template: {
      resources: template ? readResources(reader, template).resources : isOpen ? UNKNOWN_REQUIREMENTS : NO_REQUIREMENTS,
      workload: readWorkload(reader, template),
    },
    sidecars: mappingsAt(spec, 'sidecars').map((sidecar) => readMember(reader, sidecar)),
    volumes: readVolumes(reader, spec),
    readOnlyWorkspaces: mappingsAt(spec, 'workspaces').flatMap((declared) =>
      textAt(declared, 'readOnly') === 'true' ? (textAt(declared, 'name') ?? []) : [],
    ),
    defaults: readParams(spec, 'default'),
    told: readTold(get(spec, 'params'), 'default'),
  };
}

function readStep(reader: TektonReader, step: Mapping, index: number, template: Mapping | undefined): Step {
  reportMisplaced(reader, step, PLACES.step);
  reader.offer(step, 'tekton-step');
  const onError = readOnError(reader, step);
  return {
    span: step.span,
    timeout: readDuration(reader, step, 'timeout', MEANINGS.step),
    script: readContainerScript(reader, step, template),
    action: readReference(reader, step, 'ref', 'StepAction'),
    params: readParams(step, 'value'),
    told: readTold(get(step, 'params'), 'value'),
    guarded: isGuarded(reader, step),
    ignoresFailure: onError !== undefined && knownValue(onError) !== 'stopAndFail',
    ...readMember(reader, step, `unnamed-${index}`, template),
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
  const script =
    !source && get(container, 'script')
      ? NO_SCRIPT
      : readScript(
          reader.parseShell,
          scalarsAt(listOf('command')),
          scalarsAt(listOf('args')),
          source && { script: source, by: { fallback: DEFAULT_SHELL } },
        );
  for (const finding of taintFindings(script)) reader.report(finding);
  return script;
}

export const stepMatters = ({ timeout, script, action, workload }: Step): boolean =>
  Boolean(timeout || action || scriptMatters(script) || workload.env.told.length);

export const isSized = ({ steps, template, sidecars, volumes }: TaskSpec): boolean =>
  [...steps, template, ...sidecars].some(
    ({ resources, workload }) => isWritten(resources) || maySizeHeap(workload.env.values, workload.launch),
  ) || [...volumes.values()].some(Boolean);
