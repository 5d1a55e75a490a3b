/** Each Tekton resource as a plan: a run with its budgets, or a definition without any. */
import { formatVersion, roundUp, type Nanos } from '../../base';
import { derive, isKnownLimit, runOf, type Derived, type Limit, type Work } from '../../budget';
import {
  code,
  finding,
  historyKey,
  keyOfReference,
  isPlaceholder,
  removeField,
  resizeEach,
  spansOf,
  type Finding,
  type Plan,
  type Planner,
  unknownWord,
} from '../../model';
import { toldLimits } from '../../script';
import { checkOverrides, checkTimeouts } from './admission';
import { budgetsOf, defaultLimit, durationSlot, resizeRun, writtenLimit, type Budgets } from './budgets';
import { checkCleanup, checkDefaults, fitBudgets } from './cleanup';
import { checkUntimedTasks } from './defaults';
import { checkGraph } from './graph';
import type { Params, Pipeline, PipelineRun, PipelineSpec, Task, TaskRun, TektonResource } from './model';
import { ANY_PARAM } from './references';
import { has, SINCE, supports } from './versions';
import { openPipeline, phasesOf, retryOf, taskBody, type Scope } from './work';

export function planTekton(planner: Planner, subject: TektonResource): Plan[] {
  const scope: Scope = { planner, from: subject, subject, params: new Map(), enclosing: [] };
  switch (subject.kind) {
    case 'PipelineRun':
      return [planPipelineRun(scope, subject)];
    case 'TaskRun':
      return [planTaskRun(scope, subject)];
    case 'Pipeline':
      return [planPipeline(scope, subject)];
    case 'StepAction':
      return [];
    default:
      return subject.matters || subject.isSized || planner.hasPast ? [planTask(scope, subject)] : [];
  }
}

const NO_PIPELINE: PipelineSpec = { tasks: [], finally: [], defaults: new Map(), open: true };

/** A run may pass any value, so without one the defaults prove nothing. */
const unknownValues = (defaults: Params): Params => new Map([...defaults.keys()].map((name) => [name, undefined]));

function planPipelineRun(scope: Scope, run: PipelineRun): Plan {
  const { planner } = scope;
  const written = budgetsOf(run, planner.settings);
  const refusals = checkTimeouts(run, written);
  const overrideRefusals = has(planner, 'overrideTimeout') ? checkOverrides(run, written, planner.settings) : [];
  supports(planner, 'timeouts', code('timeouts'), run.timeoutsKey);
  for (const { timeout } of run.overrides)
    supports(planner, 'overrideTimeout', '`timeout` in `taskRunSpecs`', timeout?.whole);

  // What is refused will be rewritten, so nothing else is judged against it.
  const unknown = (limit: Limit): Limit => ({ ...limit, amount: 'unknown', detail: 'Tekton refuses these timeouts' });
  const budgets: Budgets = refusals.length
    ? {
        pipeline: unknown(written.pipeline),
        tasks: written.tasks && unknown(written.tasks),
        finally: written.finally && unknown(written.finally),
      }
    : written;
  const overrides = run.overrides.map((override) =>
    override.timeout && overrideRefusals.some(({ span }) => span === override.timeout?.span)
      ? { ...override, timeout: { ...override.timeout, value: 'unknown' as const } }
      : override,
  );

  const opened = openPipeline(scope, run.pipeline, run.params);
  const spec = opened.spec ?? NO_PIPELINE;
  const anchor = run.pipeline?.reference?.span ?? run.nameSpan;
  const phases = phasesOf(
    opened.spec ? opened.scope : scope,
    spec,
    {
      budgets,
      overrides,
      overridesAreOpen: run.overridesAreOpen,
      overridesIn: run.pipeline?.reference && run.spec,
      pod: run.pod,
      workspaces: run.workspaces,
      lists: run.params.has(ANY_PARAM) ? undefined : run.lists,
    },
    anchor,
  );
  for (const phase of phases)
    phase.fields = spansOf(phase.name === 'tasks' ? run.timeouts.tasks : run.timeouts.finally);
  for (const found of [
    ...refusals,
    ...overrideRefusals,
    ...checkOverrideNames(run, spec),
    ...(run.pipeline?.spec ? checkGraph(spec) : []),
  ])
    planner.report(found);

  const root: Work = {
    ...runOf(run.title, run.nameSpan, phases),
    fields: [...spansOf(run.timeouts.pipeline, run.legacyTimeout), ...(run.timeoutsKey ? [run.timeoutsKey] : [])],
    limit: budgets.pipeline,
    verdict: spec.finally.length ? tasksClockVerdict(planner, budgets.tasks) : undefined,
    told: opened.spec ? undefined : toldLimits('parameter', run.told),
    note: opened.note,
  };
  const review = ({ parts: [tasks, cleanup] }: Derived): Finding[] => {
    const derived = { run, budgets, anchor, tasks: tasks!.node, cleanup: cleanup?.node };
    return [...checkCleanup(planner, derived), ...checkDefaults(planner, derived)];
  };
  // The label of a run with an inline pipeline holds the run's own name.
  const definition =
    opened.spec && opened.scope.from !== run ? opened.scope.from.name : run.pipeline?.spec && run.title;
  return {
    root,
    unplaced: opened.spec ? undefined : unplacedPods(scope, run),
    isRun: true,
    anchor,
    review,
    historyKeys: [
      ...historyKey(run.kind, run.title),
      ...historyKey('Pipeline', definition),
      ...keyOfReference(run.pipeline?.reference),
    ],
    resize: (wanted) => resizeRun(run, budgets, root.verdict ? coveringCleanup(wanted, phases) : wanted),
    fit: ([tasks = 0n, cleanup = 0n]) => fitBudgets(planner, run, tasks, spec.finally.length ? cleanup : 0n),
  };
}

/** Where the tasks clock runs on through `finally`, a budget that only just fits the tasks would fail the run. */
function coveringCleanup(wanted: Map<Limit, Nanos>, [tasks, cleanup]: Work[]): Map<Limit, Nanos> {
  const limit = tasks?.limit;
  const amount = limit && wanted.get(limit);
  if (!isKnownLimit(limit) || !cleanup || !amount || amount <= limit.amount) return wanted;
  return new Map(wanted).set(limit, roundUp(amount + derive(cleanup).asWritten.length));
}

function unplacedPods(scope: Scope, { overrides, overridesAreOpen }: PipelineRun): Work[] {
  const deciding = new Map(overridesAreOpen ? [] : overrides.map((override) => [override.name, override]));
  return [...deciding.values()].map(({ name, span, sizing }) => ({
    role: 'task',
    name,
    span,
    fields: [],
    ...taskBody(scope, undefined, new Map(), { sizing }),
  }));
}

/** The tasks clock does not stop when the tasks are done, so a run that outlasts it fails whatever is running. */
function tasksClockVerdict(planner: Planner, tasks: Limit | undefined): Limit | undefined {
  if (!isKnownLimit(tasks) || !has(planner, 'tasksClockRunsOn')) return undefined;
  const byVersion = `This holds from Tekton ${formatVersion(SINCE.tasksClockRunsOn)}; set \`tektonVersion\` to confirm it.`;
  return { ...tasks, assumption: tasks.assumption ?? (planner.settings.tektonVersion ? undefined : byVersion) };
}

function checkOverrideNames({ overrides }: PipelineRun, spec: PipelineSpec): Finding[] {
  const names = new Set([...spec.tasks, ...spec.finally].map(({ name }) => name));
  const deciding = new Map(overrides.map((override) => [override.name, override]));
  return overrides.flatMap((override) => {
    const { name, span, owner, timeout } = override;
    if (!spec.open && !names.has(name) && !isPlaceholder(name, true)) {
      const message = `\`taskRunSpecs\` names ${code(name)}, but the pipeline has no such task: Tekton admits the run, then fails it as \`InvalidTaskRunSpecs\`.`;
      return [unknownWord('impossible-budget', { name, span }, [...names], message)];
    }
    const later = deciding.get(name);
    if (!timeout?.whole || !later || later === override) return [];
    const message = `This timeout does nothing: a later \`taskRunSpecs\` entry also names ${code(name)}, and only the last one counts.`;
    const related = [{ span: later.span, message: 'The entry that counts.' }];
    return [
      finding('ineffective-setting', timeout.span, message, { related, fixes: () => [removeField(owner, 'timeout')] }),
    ];
  });
}

function planTaskRun(scope: Scope, run: TaskRun): Plan {
  const label = `the timeout of ${code(run.title)}`;
  const slot = durationSlot(run.spec, 'timeout');
  const root: Work = {
    role: 'task',
    name: run.title,
    span: run.nameSpan,
    fields: spansOf(run.timeout, run.retries),
    limit: run.timeout ? writtenLimit(run.timeout, label, slot) : defaultLimit(scope.planner.settings, label, slot),
    retry: retryOf(run.retries, run.spec),
    ...taskBody(scope, run.task, run.params, {
      sizing: run.sizing,
      told: run.told,
      workspaces: [...run.workspaces].map(([name, size]) => [name, name, size]),
    }),
  };
  return {
    root,
    isRun: true,
    anchor: run.task?.reference?.span ?? run.nameSpan,
    historyKeys: [...historyKey(run.kind, run.title), ...keyOfReference(run.task?.reference)],
    resize: resizeEach,
  };
}

function planPipeline(scope: Scope, { title, nameSpan, pipeline }: Pipeline): Plan {
  for (const found of checkGraph(pipeline)) scope.planner.report(found);
  const phases = phasesOf({ ...scope, params: unknownValues(pipeline.defaults) }, pipeline, {}, nameSpan);
  const root = runOf(title, nameSpan, phases);
  return {
    root,
    isRun: false,
    anchor: nameSpan,
    historyKeys: historyKey('Pipeline', title),
    review: (derived) => checkUntimedTasks(scope.planner.settings, derived),
    resize: resizeEach,
  };
}

function planTask(scope: Scope, { title, nameSpan, task }: Task): Plan {
  const root: Work = {
    role: 'task',
    name: title,
    span: nameSpan,
    fields: [],
    ...taskBody(scope, { spec: task }, unknownValues(task.defaults)),
  };
  return { root, isRun: false, anchor: nameSpan, historyKeys: historyKey('Task', title), resize: resizeEach };
}
