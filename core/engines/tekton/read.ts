import {
  finding,
  isUndecided,
  quoteNode,
  readResource,
  readVolumes,
  removeField,
  reportMisplaced,
  type Reader,
} from '../../model';
import { readTold, scriptMatters } from '../../script';
import { asMapping, asScalar, entryOf, get, mappingsAt, textAt, type Mapping } from '../../yaml';
import { MEANINGS, moveToTimeouts, PLACES, readDuration, readRetries } from './fields';
import type { Override, PipelineRun, TaskRun, TektonResource, Timeouts } from './model';
import { readPodTemplate, readSizing, readStepWorkload, tektonReader, type TektonReader } from './read-containers';
import { readPipelineSource, readPipelineSpec } from './read-pipeline';
import { readContainerScript, readTaskSource, readTaskSpec, stepMatters, isSized } from './read-task';
import { readLists } from './matrix';
import { readParams, readSources } from './references';

type Own<T> = Omit<T, keyof ReturnType<typeof readResource> | 'spec' | 'sources'>;

/** Undefined for a version that we do not read. */
export function versionOf(root: Mapping): string | undefined {
  const version = /^tekton\.dev\/(v1|v1beta1|v1alpha1)$/.exec(textAt(root, 'apiVersion') ?? '')?.[1];
  return version === 'v1alpha1' && textAt(root, 'kind') !== 'StepAction' ? undefined : version;
}

export function readTekton(common: Reader, root: Mapping): TektonResource | undefined {
  const version = versionOf(root);
  const kind = textAt(root, 'kind');
  const spec = asMapping(get(root, 'spec'));
  if (!version || !kind || !spec) return undefined;
  const reader = tektonReader(common, version === 'v1beta1');
  const base = {
    ...readResource(kind, root),
    spec: spec.span,
    sources: readSources(root),
  } as const;

  switch (kind) {
    case 'PipelineRun':
      return { ...base, kind, ...readPipelineRun(reader, spec) };
    case 'TaskRun':
      return { ...base, kind, ...readTaskRun(reader, spec) };
    case 'Pipeline':
      return { ...base, kind, pipeline: readPipelineSpec(reader, spec) };
    case 'Task':
    case 'ClusterTask': {
      const task = readTaskSpec(reader, spec);
      return { ...base, kind, task, matters: task.steps.some(stepMatters), isSized: isSized(task) };
    }
    case 'StepAction': {
      reportMisplaced(reader, spec, PLACES.stepAction);
      const [script, workload] = [readContainerScript(reader, spec), readStepWorkload(reader, spec)];
      return {
        ...base,
        kind,
        isFragment: true,
        script,
        workload,
        defaults: readParams(spec, 'default'),
        matters: scriptMatters(script),
      };
    }
    default:
      return undefined;
  }
}

function readPipelineRun(reader: TektonReader, spec: Mapping): Own<PipelineRun> {
  const { isBeta } = reader;
  reportMisplaced(reader, spec, isBeta ? PLACES.betaPipelineRun : PLACES.pipelineRun);
  reportMisplaced(reader, asMapping(get(spec, 'taskRunTemplate')), PLACES.taskRunTemplate);
  const pod = asMapping(get(spec, 'taskRunTemplate', 'podTemplate') ?? get(spec, 'podTemplate'));
  reportMisplaced(reader, pod, PLACES.podTemplate);
  reader.offer(spec, 'tekton-pipeline-run');

  const [legacy, timeouts] = [entryOf(spec, 'timeout'), entryOf(spec, 'timeouts')];
  if (isBeta && legacy && timeouts && legacy.value.kind !== 'unknown' && timeouts.value.kind !== 'unknown') {
    const message =
      '`timeout` is the old name of `timeouts.pipeline`, and Tekton refuses a run that has both `timeout` and `timeouts`.';
    const fixes = [...moveToTimeouts(spec, legacy), removeField(spec.span, 'timeout')];
    reader.report(finding('impossible-budget', legacy.key, message, { fixes: () => fixes }));
  }

  const pipeline = readPipelineSource(reader, spec);
  const overrides = get(spec, 'taskRunSpecs');
  // A run that names no pipeline is a patch, and one with v1's misplaced `timeout` is reported for that alone.
  const budgetIsElsewhere = !pipeline || (legacy !== undefined && !isBeta);
  return {
    timeouts: readTimeouts(reader, spec, budgetIsElsewhere),
    timeoutsKey: timeouts?.key,
    legacyTimeout: isBeta && legacy ? readDuration(reader, spec, 'timeout', MEANINGS.pipeline) : undefined,
    overrides: mappingsAt(overrides).flatMap((entry) => readOverride(reader, entry)),
    overridesAreOpen:
      overrides !== undefined &&
      (overrides.kind !== 'sequence' ||
        overrides.open ||
        overrides.items.some((entry) => isUndecided(reader, get(entry, 'pipelineTaskName') ?? entry))),
    pod: readPodTemplate(reader, pod),
    workspaces: readVolumes(reader, spec, 'workspaces'),
    params: readParams(spec, 'value'),
    lists: readLists(spec, 'value'),
    told: readTold(get(spec, 'params'), 'value'),
    pipeline,
  };
}

function readTimeouts(reader: Reader, spec: Mapping, budgetIsElsewhere: boolean): Timeouts {
  const entry = entryOf(spec, 'timeouts');
  const timeouts = asMapping(entry?.value);
  const unknown = { value: 'unknown', span: entry?.value.span ?? spec.span } as const;

  if (entry && !timeouts && !isUndecided(reader, entry.value)) {
    const message = `\`timeouts\` is a mapping of \`pipeline\`, \`tasks\` and \`finally\`, not ${quoteNode(entry.value)}. Tekton refuses the file.`;
    reader.report(finding('invalid-duration', entry.value.span, message));
  }
  if (!timeouts) {
    if (entry || spec.open) return { pipeline: unknown, tasks: unknown, finally: unknown };
    return { pipeline: budgetIsElsewhere ? unknown : undefined };
  }

  reportMisplaced(reader, timeouts, PLACES.timeouts);
  reader.offer(timeouts, 'tekton-timeouts');
  const hasTypo = [...timeouts.entries.keys()].some((name) => !PLACES.timeouts.allowed.includes(name));
  return {
    pipeline:
      readDuration(reader, timeouts, 'pipeline', MEANINGS.pipeline) ??
      (budgetIsElsewhere || hasTypo ? unknown : undefined),
    tasks: readDuration(reader, timeouts, 'tasks', MEANINGS.tasks),
    finally: readDuration(reader, timeouts, 'finally', MEANINGS.finally),
  };
}

function readOverride(reader: TektonReader, entry: Mapping): Override[] {
  reportMisplaced(reader, entry, PLACES.override);
  reader.offer(entry, 'tekton-override');
  const timeout = readDuration(reader, entry, 'timeout', MEANINGS.override);
  const name = asScalar(get(entry, 'pipelineTaskName'));
  return name
    ? [{ name: name.text, span: name.span, owner: entry.span, timeout, sizing: readSizing(reader, entry) }]
    : [];
}

function readTaskRun(reader: TektonReader, spec: Mapping): Own<TaskRun> {
  reportMisplaced(reader, spec, PLACES.taskRun);
  reportMisplaced(reader, asMapping(get(spec, 'podTemplate')), PLACES.podTemplate);
  reader.offer(spec, 'tekton-task');
  return {
    timeout: readDuration(reader, spec, 'timeout', MEANINGS.attempt),
    retries: readRetries(reader, spec, reader.isBeta ? 'Tekton admits this in v1beta1, but v1 refuses it.' : undefined),
    sizing: readSizing(reader, spec),
    workspaces: readVolumes(reader, spec, 'workspaces'),
    params: readParams(spec, 'value'),
    told: readTold(get(spec, 'params'), 'value'),
    task: readTaskSource(reader, spec),
  };
}
