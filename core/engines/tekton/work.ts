/** Tekton's tasks and pipelines as work. */
import { inSeries, type Limit, type Part, type Retry, type Slot, type Work } from '../../budget';
import { code, finding, historyKey, isPlaceholder, knownValue, LONGEST_VALUE, removeField, spansOf } from '../../model';
import { environmentOf } from '../../model';
import type { Field, Variables, Planner, Reference, Resolution, Volumes } from '../../model';
import { NO_SCRIPT, parametersOf, scriptParts, toldLimits, type Parameters } from '../../script';
import type { Span } from '../../yaml';
import { defaultLimit, durationSlot, inheritedLimit, writtenLimit, type Budgets } from './budgets';
import { containersOf, variablesOfRun, type PodSettings, type TaskUse } from './containers';
import { finallyParts, taskParts } from './graph';
import { combinationsOf, longestCombination, withLists } from './matrix';
import type {
  Lists,
  Override,
  Params,
  Pipeline,
  PipelineSpec,
  PipelineTask,
  PodTemplate,
  Source,
  Step,
  StepAction,
  Task,
  TaskSpec,
  TektonResource,
} from './model';
import { ANY_PARAM } from './references';
import { has, supports } from './versions';

export interface Scope {
  planner: Planner;
  /** The resource whose text is being read, and the run or definition that is being judged. */
  from: TektonResource;
  subject: TektonResource;
  params: Params;
  /** The pipelines around this one. */
  enclosing: PipelineSpec[];
}

/** What a run says about the tasks of its pipeline. With no `budgets` there is no run, so they are unknown. */
export interface RunSettings {
  budgets?: Budgets;
  overrides?: Override[];
  overridesAreOpen?: boolean;
  /** The run's `spec`, if its pipeline is defined elsewhere. */
  overridesIn?: Span;
  pod?: PodTemplate;
  workspaces?: Volumes;
  lists?: Lists;
}

/** Pipelines within pipelines are followed this far. */
const MAX_NESTING = 3;

const OWN_RUN = 'A child PipelineRun is not ended by the budgets around it, although passing one fails its parent.';

const PARAM = /\$\((?:inputs\.)?params(?:\.([\w-]+)|\[['"]([\w.-]+)['"]\])\)/g;

const substitute = (params: Params, text: string): string =>
  text.replace(PARAM, (whole, dotted?: string, quoted?: string) => params.get(dotted ?? quoted ?? '') ?? whole);

/** The values inside a spec: those passed, else those that an inline spec takes from around it, else its defaults. */
export function bind(scope: Scope, passed: Params, defaults: Params, isInline: boolean): Params {
  const resolved = [...passed].map(([name, text]): [string, string | undefined] => {
    const value = text && substitute(scope.params, text);
    return [
      name,
      value?.includes('$(') || (value?.length ?? 0) > LONGEST_VALUE || isPlaceholder(value ?? '') ? undefined : value,
    ];
  });
  const others = new Map([...defaults, ...(isInline ? scope.params : [])]);
  const mayBeReplaced = (name: string): boolean =>
    passed.has(ANY_PARAM) || (others.has(ANY_PARAM) && !scope.params.has(name));
  for (const name of others.keys()) if (mayBeReplaced(name)) others.set(name, undefined);
  return new Map([...others, ...resolved]);
}

export function follow<T extends TektonResource>(
  { planner, from, subject, params }: Scope,
  reference: Reference,
): Resolution<T> {
  if (reference.via === 'git') {
    // With no run, the default is the only repository that anything here names.
    const values = from === subject && subject.kind === 'Pipeline' ? subject.pipeline.defaults : params;
    return planner.resolve<T>({ ...reference, url: substitute(values, reference.url) }, from);
  }
  const key = reference.kind === 'Pipeline' ? 'pipeline' : 'task';
  const sources = subject.sources && [
    ...subject.sources[key],
    ...(from === subject ? [] : (from.sources?.[key] ?? [])),
  ];
  return planner.resolve<T>(reference.via === 'name' ? { ...reference, sources } : reference, from);
}

type Opened<Spec> = { spec: Spec; scope: Scope; note?: undefined } | { spec?: undefined; note: string };

function open<Spec extends { defaults: Params }, Found extends TektonResource>(
  scope: Scope,
  source: Source<Spec> | undefined,
  passed: Params,
  specOf: (found: Found) => Spec,
): Opened<Spec> {
  if (!source) return { note: 'It names no definition.' };
  if (!source.reference)
    return { spec: source.spec, scope: { ...scope, params: bind(scope, passed, source.spec.defaults, true) } };
  const { target, why } = follow<Found>(scope, source.reference);
  if (!target) return { note: `Its ${source.reference.kind} is unknown because ${why}.` };
  const spec = specOf(target);
  return { spec, scope: { ...scope, from: target, params: bind(scope, passed, spec.defaults, false) } };
}

export const openPipeline = (
  scope: Scope,
  source: Source<PipelineSpec> | undefined,
  passed: Params,
): Opened<PipelineSpec> => open(scope, source, passed, (found: Pipeline) => found.pipeline);

/** What one attempt of a task does. Starting its pod takes time that no step accounts for. */
export function taskBody(
  outer: Scope,
  source: Source<TaskSpec> | undefined,
  passed: Params,
  settings: PodSettings = {},
): Pick<Work, 'parts' | 'rest' | 'note' | 'isPod' | 'containers' | 'definition' | 'told'> {
  const opened = open(outer, source, passed, (found: Task) => found.task);
  const containers = containersOf(opened.spec && useOf(opened.scope, opened.spec), settings, outer.planner.limitRanges);
  const given = toldLimits('parameter', settings.told ?? [], (text) => substitute(outer.params, text));
  if (!opened.spec) return { parts: [], rest: 'unlimited', note: opened.note, isPod: true, containers, told: given };
  const parts = stepParts(opened.scope, opened.spec, settings);
  const defaults = opened.spec.told.filter(
    ({ name, text }) => !passed.has(name) && opened.scope.params.get(name) === text,
  );
  const told = [...given, ...toldLimits('parameter', defaults)];
  const [definition] = source?.reference ? historyKey('Task', opened.scope.from.name) : [];
  return { parts, rest: 'unlimited', isPod: true, containers, definition, told };
}

const filling = (params: Params): Parameters =>
  parametersOf(params, (written) => {
    const text = substitute(params, written);
    return /\$\([\w-]+[.[]/.test(text) || isPlaceholder(text) ? undefined : text;
  });

function useOf(scope: Scope, spec: TaskSpec): TaskUse {
  const parameters = filling(scope.params);
  const open: TaskUse['open'] = ({ action, params, workload }) => {
    if (!action) return { workload, parameters };
    const { target } = follow<StepAction>(scope, action);
    // The variables of `stepTemplate` still mean the Task's parameters.
    return (
      target && {
        workload: target.workload,
        parameters: filling(new Map([...scope.params, ...bind(scope, params, target.defaults, false)])),
      }
    );
  };
  return { spec, parameters, open };
}

const stepParts = (scope: Scope, spec: TaskSpec, settings: PodSettings): Part[] =>
  inSeries(spec.steps.map((step) => ({ work: stepWork(scope, spec, step, settings), guarded: step.guarded })));

function stepWork(scope: Scope, spec: TaskSpec, step: Step, settings: PodSettings): Work {
  const { name, nameSpan, timeout, action } = step;
  const definition = action && follow<StepAction>(scope, action).target;
  const script = action ? (definition?.script ?? NO_SCRIPT) : step.script;
  const params = definition ? bind(scope, step.params, definition.defaults, false) : scope.params;
  const fill = (text: string): string => substitute(scope.params, text);
  const own = (definition ?? step).workload.env;
  // The variables of `stepTemplate` mean the Task's parameters, even in a StepAction.
  const inherited = (): Variables => {
    const { env } = spec.template.workload;
    if (!action) return env;
    const filled = (text: string | undefined): string | undefined =>
      text && fill(text).includes('$(') ? undefined : text && fill(text);
    return { ...env, texts: new Map([...env.texts].map(([key, text]) => [key, filled(text)])) };
  };
  const isTimed = timeout && supports(scope.planner, 'stepTimeout', "A step's `timeout`", timeout.whole);
  return {
    role: 'step',
    name,
    span: nameSpan,
    fields: spansOf(timeout),
    limit: isTimed
      ? writtenLimit(timeout, `the timeout of step ${code(name)}`, durationSlot(step.span, 'timeout'))
      : undefined,
    told: [...toldLimits('parameter', step.told, fill), ...toldLimits('variable', own.told)],
    parts: scriptParts(script, {
      substitute: (text) => substitute(params, text),
      env: () => environmentOf([inherited(), own, ...variablesOfRun(settings)]),
      tools: scope.planner.settings.tools,
      failureIsIgnored: step.ignoresFailure,
    }),
    rest: 'unlimited',
  };
}

export function retryOf(retries: Field<number> | undefined, owner: Span): Retry | undefined {
  if (!retries?.value) return undefined;
  return {
    count: retries.value,
    span: retries.span,
    slot: { owner, path: ['retries'], form: 'integer' },
    afterTimeout: true,
  };
}

/** The two phases of a pipeline. The second is left out when it has neither tasks nor a budget. */
export function phasesOf(outer: Scope, spec: PipelineSpec, run: RunSettings, span: Span): Work[] {
  const scope = { ...outer, enclosing: [...outer.enclosing, spec] };
  const lists = run.lists && spec.lists && new Map([...spec.lists, ...run.lists]);
  const phase = (name: 'tasks' | 'finally', partsOf: typeof taskParts): Work => ({
    role: 'phase',
    name,
    span: name === 'finally' ? (spec.finallyKey ?? span) : span,
    fields: [],
    limit: run.budgets?.[name],
    parts: partsOf(
      spec[name].map((task) => withLists(task, lists)),
      (task) => pipelineTaskWork(scope, task, run, run.budgets?.[name]),
    ),
    rest: spec.open ? 'unknown' : 0n,
  });
  const hasCleanup = spec.finally.length > 0 || run.budgets?.finally !== undefined;
  return [phase('tasks', taskParts), ...(hasCleanup ? [phase('finally', finallyParts)] : [])];
}

function pipelineTaskWork(scope: Scope, task: PipelineTask, run: RunSettings, phase: Limit | undefined): Work {
  const { name, nameSpan, timeout, retries, onError } = task;
  const overrides = run.overrides?.filter((override) => override.name === name) ?? [];
  const common = {
    name,
    span: nameSpan,
    fields: spansOf(timeout, retries, onError, ...overrides.map((override) => override.timeout)),
  };
  supports(scope.planner, 'taskOnError', "A pipeline task's `onError`", onError?.whole);
  if (task.pipeline) return { ...common, isOwnRun: true, within: OWN_RUN, ...childPipeline(scope, task) };

  const label = `the timeout of ${code(name)}`;
  const slot = durationSlot(task.span, 'timeout');
  // When several entries name a task the last one decides, even if it has no timeout.
  const override = has(scope.planner, 'overrideTimeout') ? overrides.at(-1) : undefined;
  const unknown: Limit = {
    amount: 'unknown',
    origin: 'derived',
    label,
    detail: run.budgets ? undefined : 'its run decides',
    slot,
  };
  const fallback = run.budgets && !task.custom ? defaultLimit(scope.planner.settings, label, slot) : unknown;
  const given: Limit = run.overridesAreOpen
    ? unknown
    : override?.timeout
      ? {
          ...writtenLimit(override.timeout, label, durationSlot(override.owner, 'timeout')),
          detail: 'from `taskRunSpecs`',
          source: 'elsewhere' as const,
        }
      : timeout
        ? writtenLimit(timeout, label, slot)
        : (inheritedLimit(scope.planner, phase, label, slot) ?? fallback);
  const runSlot = override?.timeout ? undefined : overrideSlot(scope.planner, run, name, override);
  const limit = runSlot ? { ...given, runSlot } : given;

  if (task.custom) {
    return {
      ...common,
      role: 'task',
      limit,
      parts: [],
      rest: 'unknown',
      told: toldLimits('parameter', task.told, (text) => substitute(scope.params, text)),
      note: 'It is a custom task: its own controller applies `timeout` and `retries`.',
    };
  }
  const settings: PodSettings = {
    sizing: run.overridesAreOpen ? 'unknown' : overrides.at(-1)?.sizing,
    shared: run.pod,
    workspaces: task.workspaces.map(([own, bound]) => [own, bound, run.workspaces?.get(bound)]),
    told: task.told,
  };
  const work: Work = {
    role: 'task',
    limit,
    retry: retryOf(retries, task.span),
    ...common,
    ...taskBody(scope, task.task, task.params, settings),
  };
  const partsWith = (values: Params): Part[] => {
    const passed = new Map([...task.params, ...values]);
    const opened = open(scope, task.task, passed, (found: Task) => found.task);
    const parts = opened.spec ? stepParts(opened.scope, opened.spec, settings) : [];
    // A step's `when` may be there to leave out just these values.
    return parts.map((part, index) => (part.guarded && work.parts[index]) || part);
  };
  return task.matrix ? longestCombination(work, combinationsOf(task.matrix), partsWith) : work;
}

/** Where `taskRunSpecs` would give a task a timeout. */
function overrideSlot(planner: Planner, run: RunSettings, name: string, entry?: Override): Slot | undefined {
  if (!run.overridesIn || run.overridesAreOpen || !has(planner, 'overrideTimeout')) return undefined;
  return entry
    ? durationSlot(entry.owner, 'timeout')
    : { ...durationSlot(run.overridesIn, 'taskRunSpecs', 'timeout'), newItem: { pipelineTaskName: name } };
}

/** A pipeline in a pipeline becomes a run of its own, which is given no timeouts and is not retried. */
function childPipeline(scope: Scope, task: PipelineTask): Pick<Work, 'role' | 'limit' | 'parts' | 'rest' | 'note'> {
  for (const key of ['timeout', 'retries'] as const) {
    const field = task[key];
    if (!field?.whole || !knownValue<bigint | number>(field)) continue;
    const message = `${code(key)} does nothing on ${code(task.name)}: a pipeline in a pipeline runs once, under the default timeout.`;
    scope.planner.report(
      finding('ineffective-setting', field.span, message, { fixes: () => [removeField(task.span, key)] }),
    );
  }

  const limit = defaultLimit(scope.planner.settings, `the timeout of the child run ${code(task.name)}`);
  const opened = openPipeline(scope, task.pipeline, task.params);
  if (!opened.spec || scope.enclosing.includes(opened.spec) || scope.enclosing.length >= MAX_NESTING) {
    return {
      role: 'group',
      limit,
      parts: [],
      rest: 'unknown',
      note: opened.note ?? 'It is nested too deeply to follow.',
    };
  }
  const phases = phasesOf(opened.scope, opened.spec, { budgets: { pipeline: limit } }, task.nameSpan);
  return { role: 'group', limit, parts: inSeries(phases.map((work) => ({ work }))), rest: 0n };
}
