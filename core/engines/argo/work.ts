/** Argo's templates as work. */
import { isAlike } from '../../base';
import { inSeries, orderByDependencies, type KnownLimit, type Part, type Work } from '../../budget';
import { code, environmentOf, historyKey, knownValue, spansOf, type Planner } from '../../model';
import { namesTimeout, scriptParts, toldLimits } from '../../script';
import type { Span } from '../../yaml';
import { leftBehind } from './borrowed';
import { podOf, variablesOf, type PodUse } from './containers';
import { partsOf, placeSteps, placeTasks, type Expand } from './graph';
import { asUnknown, mergeTiming } from './inherit';
import { itemsOf } from './loops';
import type { ArgoResource, Body, Call, Container, Invocation, Params, Spec, Template } from './model';
import { originOf, originsOf, under, type Origins } from './origins';
import { fillIn, substitute, valueOf } from './settings';
import { checkTiming, limitOf, retryOf, type Use } from './timing';

/** The controller's own limit on the depth of calls. */
const MAX_DEPTH = 100;
/** A template whose timing depends on its arguments is worked out for this many sets of them. */
const MAX_VARIANTS = 32;

/** One workflow. Whichever file a template comes from, these are the settings that it runs under. */
export interface Run {
  planner: Planner;
  /** The resource whose templates are not borrowed. */
  own: ArgoResource;
  spec: PodUse['spec'] & Pick<Spec, 'strategy' | 'parallelism'>;
  variables: Params;
  origins: Origins;
  built: Map<Template, Map<string, Built>>;
  calling: Set<Template>;
}

/** Where a template is defined, and so where the names in it are looked up. */
export interface Home {
  resource: ArgoResource;
  templates: Template[];
}

export interface Scope {
  run: Run;
  home: Home;
  variables: Params;
  origins: Origins;
  /** Set once an input has had a bearing on time or memory. Until then, all calls share one result. */
  trace: { varies: boolean };
}

interface Built {
  work: Work;
  varies: boolean;
  guarded?: boolean;
}

const ANY_ARGUMENTS = '';

function note(scope: Scope, text: string | undefined): void {
  scope.trace.varies ||= text?.includes('inputs.parameters') === true;
}

function fill(scope: Scope, text: string | undefined): string | undefined {
  note(scope, text);
  return fillIn(scope.variables, text);
}

function trace(scope: Scope, written: string): ReturnType<PodUse['fill']> {
  const text = fill(scope, written);
  return text === undefined ? undefined : { ...originOf(written, scope.origins), text };
}

const unknown = (name: string, span: Span, why: string, told?: KnownLimit[]): Built => ({
  work: { role: 'task', name, span, fields: [], parts: [], rest: 'unknown', note: why, told },
  varies: false,
});

/** The work of a step, a DAG task, an entrypoint or an exit handler. `at` is where to show it if it is unknown. */
export function invoke(
  scope: Scope,
  { template: callee, reference, args, argsAreOpen, places }: Invocation,
  at: Span,
  item: Params = new Map(),
  origins = originsOf(args, places, scope.origins),
): Built {
  const { planner } = scope.run;
  if (!callee) return unknown('', at, 'It names no template.');
  const { target, why } = reference
    ? planner.resolve<ArgoResource>(reference, scope.home.resource)
    : { target: undefined, why: undefined };
  if (why) {
    const passed = [...args].map(([name, text]) => ({ name, text, span: places?.get(name)?.span ?? at }));
    const told = toldLimits('parameter', passed, (text) => fill(scope, text));
    return unknown(callee.name, at, `Its template is unknown because ${why}.`, told);
  }

  const home = target ? { resource: target, templates: target.spec.templates } : scope.home;
  const name = fill(scope, callee.name);
  const template = 'body' in callee ? callee : home.templates.findLast((known) => known.name === name);
  if (!template) return unknown(callee.name, at, `No template named ${code(callee.name)} is known.`);

  const variables = new Map([...scope.variables, ...item]);
  const built = build(
    scope.run,
    home,
    template,
    new Map(
      [...(argsAreOpen ? asUnknown(template.inputs) : []), ...args].map(([key, text]) => [
        key,
        fillIn(variables, text),
      ]),
    ),
    origins,
  );
  if (built.varies) for (const text of [...args.values(), ...item.values()]) note(scope, text);
  return built;
}

export function build(run: Run, home: Home, template: Template, args: Params, given?: Origins): Built {
  if (run.calling.has(template))
    return unknown(template.name, template.nameSpan, 'It calls itself, so how long that takes is unknown.');
  if (run.calling.size >= MAX_DEPTH)
    return unknown(template.name, template.nameSpan, `It is more than ${MAX_DEPTH} calls deep.`);
  const variants = run.built.get(template) ?? new Map<string, Built>();
  run.built.set(template, variants);

  const passed = [...template.inputs].map(
    ([name, fallback]) =>
      [`inputs.parameters.${name}`, args.has(name) ? args.get(name) : fillIn(run.variables, fallback)] as const,
  );
  const inputs = variants.size < MAX_VARIANTS || variants.has(JSON.stringify(passed)) ? passed : [];
  const key = JSON.stringify(inputs);
  const known = variants.get(ANY_ARGUMENTS) ?? variants.get(key);
  if (known) return known;

  const defaults = originsOf(template.inputs, template.inputPlaces, run.origins);
  const scope: Scope = {
    run,
    home,
    variables: new Map([...run.variables, ...inputs]),
    origins: under(
      'inputs.parameters.',
      (name) => ({ ...(!args.has(name) && defaults(name)), ...given?.(name) }),
      run.origins,
    ),
    trace: { varies: false },
  };
  run.calling.add(template);
  const built = { work: templateWork(scope, template), varies: scope.trace.varies, guarded: template.isMemoized };
  run.calling.delete(template);
  variants.set(built.varies ? key : ANY_ARGUMENTS, built);
  return built;
}

function templateWork(scope: Scope, template: Template): Work {
  const { planner, spec, own } = scope.run;
  const { resource } = scope.home;
  const { name, nameSpan, body, parallelism } = template;
  const timing = mergeTiming(template, spec.defaults);
  const use: Use = {
    planner,
    template,
    timing,
    fallback: spec.strategy,
    patches: [timing.patch ?? [], spec.patch ?? []].flat(),
    value: (setting) => setting && valueOf(setting, (text) => fill(scope, text), planner.report),
  };
  const strategy = timing.strategy ?? spec.strategy;
  const clocks = body.type === 'pod' ? timing : template;
  const slots = knownValue(parallelism);

  const work: Work = {
    role: body.type === 'steps' || body.type === 'dag' ? 'group' : 'task',
    name,
    owner: resource === own ? undefined : historyKey(resource.kind, resource.title)[0],
    takesLock: template.takesLock,
    span: nameSpan,
    fields: [
      ...spansOf(
        clocks.deadline,
        clocks.timeout,
        clocks.pendingTimeout,
        parallelism,
        body.type === 'http' ? body.timeout : undefined,
      ),
      ...(strategy && !strategy.isDefault && strategy.limit?.value !== 'unknown' ? [strategy.key] : []),
      ...spansOf(strategy?.limit, strategy?.policy, strategy?.expression),
      ...spansOf(
        strategy?.backoff?.duration,
        strategy?.backoff?.factor,
        strategy?.backoff?.cap,
        strategy?.backoff?.maxDuration,
      ),
    ],
    limit: limitOf(use),
    retry: retryOf(use),
    strategy: strategy?.key,
    parallelism: parallelism && slots ? { count: slots, of: 'parts', span: parallelism.span } : undefined,
    ...bodyOf(scope, use, body),
  };
  if (resource !== own) work.ignored = leftBehind(resource, template, work);
  checkTiming(use, work).forEach(planner.report);
  if (!template.isDaemon) return work;
  return {
    ...work,
    limit: undefined,
    retry: undefined,
    parts: [],
    rest: 'unknown',
    note: 'It is a daemon: what follows waits only until it is ready.',
  };
}

function bodyOf(
  scope: Scope,
  { planner, template, patches, value }: Use,
  body: Body,
): Pick<Work, 'parts' | 'rest' | 'isPod' | 'containers' | 'podResources' | 'note' | 'told'> {
  const expand: Expand = (call) => expandCall(scope, call, knownValue(template.parallelism));
  switch (body.type) {
    case 'pod': {
      const { variables, run } = scope;
      const pod: PodUse = { planner, template, spec: run.spec, variables, fill: (text) => trace(scope, text) };
      return {
        parts: patches.some(({ command }) => command) ? [] : podParts(scope, pod, body.init, body.containers),
        rest: 'unlimited',
        isPod: true,
        told: body.containers.length ? toldOf(scope, template) : undefined,
        ...podOf(pod),
      };
    }
    case 'steps':
      return { parts: partsOf(placeSteps(body.groups), expand), rest: body.open ? 'unknown' : 0n };
    case 'dag': {
      const targets = body.target ? (fill(scope, body.target)?.split(/\s+/).filter(Boolean) ?? 'unknown') : [];
      return { parts: partsOf(placeTasks(body.tasks, targets), expand), rest: body.open ? 'unknown' : 0n };
    }
    case 'suspend': {
      const wait = value(body.duration);
      if (!body.duration || wait === undefined)
        return { parts: [], rest: 'unlimited', note: 'It waits until someone resumes it.' };
      if (wait === 'unknown') return { parts: [], rest: 'unknown' };
      const work: Work = {
        role: 'wait',
        name: 'suspend',
        span: body.duration.span,
        fields: spansOf(body.duration),
        parts: [],
        wait,
        rest: 0n,
      };
      return { parts: inSeries([{ work }]), rest: 0n };
    }
    default:
      return { parts: [], rest: body.type === 'http' ? 'unlimited' : 'unknown' };
  }
}

/** The inputs of a pod's template, and the variables of its main container, that look like timeouts. */
function toldOf(scope: Scope, { inputs, nameSpan, pod }: Template): KnownLimit[] {
  const given = [...inputs.keys()].filter(namesTimeout).map((name) => {
    const { text, span = nameSpan } = trace(scope, `{{inputs.parameters.${name}}}`) ?? {};
    return { name, text, span };
  });
  const variables = pod.members.find(({ name }) => name === 'main')?.workload.env.told ?? [];
  const fromWorkflow = (text: string): string | undefined => fillIn(scope.run.variables, text);
  return [...toldLimits('parameter', given), ...toldLimits('variable', variables, fromWorkflow)];
}

function podParts(scope: Scope, pod: PodUse, init: Container[], containers: Container[]): Part[] {
  const commandsOf = ({ script, name }: Container): Part[] =>
    scriptParts(script, {
      substitute: (text) => (note(scope, text), substitute(scope.variables, text)),
      env: () => environmentOf(variablesOf(pod, name)),
      tools: pod.planner.settings.tools,
    });
  if (!init.length && containers.length === 1) return commandsOf(containers[0]!);

  const workOf = (container: Container): Work => ({
    role: 'step',
    name: container.name,
    span: container.nameSpan,
    fields: [],
    parts: commandsOf(container),
    rest: 'unlimited',
  });
  const first = inSeries(init.map((container) => ({ work: workOf(container) })));
  const rest = orderByDependencies(containers, ({ needs }) => needs).ordered.map(({ item, after }) => ({
    work: workOf(item),
    after: after.length ? after.map((index) => index + first.length) : first.length ? [first.length - 1] : [],
  }));
  return [...first, ...rest];
}

function expandCall(scope: Scope, call: Call, slots: number | undefined): ReturnType<Expand> {
  const { name, nameSpan, loop } = call;
  const part = ({ work, guarded }: Built, label = name, { template }: Invocation = call): Omit<Part, 'after'> => ({
    work,
    guarded,
    name: label,
    span: nameSpan,
    reference: template && !('body' in template) ? template.span : undefined,
  });
  const handler = call.exit && invoke(scope, call.exit, nameSpan);
  const exit = handler && {
    ...part(handler, `${name}.onExit`, call.exit),
    guarded: handler.guarded || call.exit?.guarded,
  };
  const shared = invoke(scope, call, nameSpan);
  if (!loop) return { main: [part(shared)], exit };

  const { count, variables } = itemsOf(loop, (text) => fill(scope, text));
  const usesItem = shared.varies && [...call.args.values()].some((text) => /\{\{\s*item\b/.test(text ?? ''));
  const each = (usesItem && !call.filtersItems ? (variables ?? []) : []).map((item) =>
    invoke(scope, call, nameSpan, new Map([...item].map(([key, text]) => [key, fill(scope, text)]))),
  );
  const [first = shared] = each;
  const isWhole = each.length === count;
  // An item that is only printed or passed to a program leaves them all alike, and so they go in waves.
  if (isWhole && each.some(({ work }) => !isAlike(work, first.work)))
    return { main: each.map((one, index) => part(one, `${name}(${index})`)), exit };
  // Only pods and groups take a slot, and a `when` may let just one of the items run.
  const { isPod, role } = shared.work;
  const limits = call.guarded
    ? []
    : [isPod || role === 'group' ? slots : undefined, isPod ? knownValue(scope.run.spec.parallelism) : undefined];
  const width = Math.min(...limits.map((limit) => limit ?? Infinity));
  const copies = (built: Built, number: typeof count): Omit<Part, 'after'> => ({
    ...part(built),
    copies: number,
    width: width < Infinity ? width : undefined,
  });
  return isWhole || count === 'unknown' || isAlike(first.work, shared.work)
    ? { main: [copies(first, count)], exit }
    : { main: [copies(shared, count - 1), part(first, `${name}(highest)`)], exit };
}
