import {
  mentionsIn,
  type Mention,
  code,
  finding,
  isUndecided,
  knownValue,
  removeField,
  reportMisplaced,
} from '../../model';
import { readTold } from '../../script';
import { asMapping, asScalar, entryOf, get, itemsAt, mappingsAt, scalarsAt, scalarsIn, textAt } from '../../yaml';
import type { Mapping, Node } from '../../yaml';
import { FAILS_LATER, MEANINGS, PLACES, readDuration, readOnError, readRetries } from './fields';
import { checkFinallyResults } from './finally-results';
import { readLists, readMatrix } from './matrix';
import type { PipelineSpec, PipelineTask, Source } from './model';
import type { TektonReader } from './read-containers';
import { isGuarded, readTaskSource } from './read-task';
import { readParams, readReference } from './references';

export function readPipelineSource(reader: TektonReader, owner: Mapping): Source<PipelineSpec> | undefined {
  const spec = asMapping(get(owner, 'pipelineSpec'));
  if (spec) return { spec: readPipelineSpec(reader, spec) };
  const reference = readReference(reader, owner, 'pipelineRef', 'Pipeline');
  return reference && { reference };
}

export function readPipelineSpec(reader: TektonReader, spec: Mapping): PipelineSpec {
  reportMisplaced(reader, spec, PLACES.pipeline);
  const read = (name: string): PipelineTask[] => mappingsAt(spec, name).map((task) => readPipelineTask(reader, task));
  const [tasks, cleanup] = [read('tasks'), read('finally')];

  mappingsAt(spec, 'finally').forEach((task, index) =>
    checkFinallyResults(task, cleanup[index]!.resultsOf).forEach(reader.report),
  );

  const mayHideTasks = (list: Node | undefined): boolean =>
    list !== undefined &&
    (list.kind !== 'sequence' ||
      list.open ||
      list.items.some((task) => !get(task, 'name') || isUndecided(reader, get(task, 'name')!)));
  // Tasks that name no work are a patch for a pipeline that is defined elsewhere.
  const isPatch = [...tasks, ...cleanup].some(({ task, pipeline, custom }) => !task && !pipeline && !custom);
  return {
    tasks,
    finally: cleanup,
    finallyKey: entryOf(spec, 'finally')?.key,
    defaults: readParams(spec, 'default'),
    lists: [...tasks, ...cleanup].some(({ matrix }) => matrix) ? readLists(spec, 'default') : undefined,
    open: spec.open || isPatch || mayHideTasks(get(spec, 'tasks')) || mayHideTasks(get(spec, 'finally')),
  };
}

function readPipelineTask(reader: TektonReader, task: Mapping): PipelineTask {
  reportMisplaced(reader, task, PLACES.pipelineTask);
  reader.offer(task, 'tekton-task');
  const name = asScalar(get(task, 'name'));
  const retries = readRetries(reader, task, FAILS_LATER);
  const onError = readOnError(reader, task);
  if (onError?.value === 'continue' && retries && knownValue(retries)) {
    const message = `${code(name?.text ?? '')} has both \`onError: continue\` and \`retries\`, so Tekton refuses the file.`;
    const fixes = [removeField(task.span, 'retries'), removeField(task.span, 'onError')];
    reader.report(finding('invalid-retries', retries.span, message, { fixes: () => fixes }));
  }

  const custom = ['taskRef', 'taskSpec'].some((key) => textAt(task, key, 'apiVersion') && textAt(task, key, 'kind'));
  const matrixNames = [
    ...mappingsAt(task, 'matrix', 'params'),
    ...itemsAt(task, 'matrix', 'include').flatMap((include) => mappingsAt(include, 'params')),
  ];
  return {
    name: name?.text ?? '',
    nameSpan: name?.span ?? task.span,
    span: task.span,
    timeout: readDuration(reader, task, 'timeout', MEANINGS.attempt, FAILS_LATER),
    retries,
    onError,
    runAfter: scalarsAt(task, 'runAfter')
      .filter((earlier) => !earlier.conditional && !isUndecided(reader, earlier))
      .map(({ text, span }) => ({ name: text, span })),
    resultsOf: resultsUsedBy(task),
    guarded: isGuarded(reader, task),
    params: new Map([
      ...readParams(task, 'value'),
      ...matrixNames.map((param) => [textAt(param, 'name') ?? '', undefined] as const),
    ]),
    told: readTold(get(task, 'params'), 'value'),
    matrix: readMatrix(get(task, 'matrix')),
    workspaces: mappingsAt(task, 'workspaces').map((use) => {
      const own = textAt(use, 'name') ?? '';
      return [own, textAt(use, 'workspace') ?? own];
    }),
    custom,
    task: custom ? undefined : readTaskSource(reader, task),
    pipeline: readPipelineSource(reader, task),
  };
}

const RESULT = /\$\(tasks\.([\w-]+)\.results\.[\w-]+(\.[\w-]+)?(\[(\d+|\*)\])?\)/g;
const CONTAINER_FIELDS = ['name', 'image', 'imagePullPolicy', 'script', 'command', 'args', 'workingDir', 'env'];

/** Tekton orders tasks by the results in these places, and in no others. */
function resultsUsedBy(task: Mapping): Mention[] {
  const params = [task, get(task, 'matrix'), ...itemsAt(task, 'matrix', 'include')].flatMap((owner) =>
    mappingsAt(owner, 'params'),
  );
  const containers = [...mappingsAt(task, 'taskSpec', 'steps'), ...mappingsAt(task, 'taskSpec', 'sidecars')];
  const places = [
    ...params.filter(({ conditional }) => !conditional).map((param) => get(param, 'value')),
    get(task, 'when'),
    ...containers.flatMap((container) => CONTAINER_FIELDS.map((name) => get(container, name))),
  ];
  const texts = places
    .filter(Boolean)
    .flatMap(scalarsIn)
    .filter(({ text }) => text.includes('$(tasks.'));
  return texts.flatMap((scalar) => {
    const mentionAt = mentionsIn(scalar);
    const starts = [...scalar.text.matchAll(RESULT)].map(
      ({ index, 1: name }) => [index + '$(tasks.'.length, name!] as const,
    );
    return starts.map(([start, name]) => mentionAt(start, start + name.length));
  });
}
