/** Each Argo resource as plans: its run from the entrypoint, and the templates that this does not reach. */
import { inSeries, runOf, type Limit, type Part, type Slot, type Work } from '../../budget';
import {
  historyKey,
  keyOfReference,
  knownValue,
  setSlot,
  resizeEach,
  spansOf,
  type Plan,
  type Planner,
} from '../../model';
import { toldLimits } from '../../script';
import type { Span } from '../../yaml';
import { outermost, overriddenByCallers } from './callers';
import { checkReplace, scheduled } from './cron';
import { adopt } from './defaults';
import { checkGraph } from './graph';
import { asUnknown, mergeSpecs } from './inherit';
import type { ArgoResource, Invocation, Params, Spec, Template } from './model';
import { originsOf, under, type Origins } from './origins';
import { reviewSums } from './review';
import { fillIn } from './settings';
import { slotOf } from './timing';
import { supports } from './versions';
import { build, invoke, type Home, type Run, type Scope } from './work';

export function planArgo(outer: Planner, subject: ArgoResource): Plan[] {
  // What the controller's defaults say stands here, where there is nothing to edit.
  const at = { ...anchorOf(subject) };
  const report: Planner['report'] = (found) => outer.report(found.span === at ? { ...found, fixes: undefined } : found);
  const planner = { ...outer, report };
  const { target, why } = subject.spec.base
    ? planner.resolve<ArgoResource>(subject.spec.base, subject)
    : { target: undefined, why: undefined };
  const written = target ? mergeSpecs(subject.spec, target.spec) : subject.spec;
  // An unknown template may override any default, and a run that has already been holds those of its time.
  const { workflowDefaults } = planner.settings;
  const defaults = workflowDefaults && !why && !subject.isRecord ? adopt(workflowDefaults, subject, at) : undefined;
  const inherited = defaults ? mergeSpecs(written, defaults) : written;
  const merged = { ...inherited, params: new Map([...inherited.params, ...overriddenByCallers(planner, subject)]) };
  const spec = supports(planner, 'templateDefaults', merged.defaultsKey)
    ? merged
    : { ...merged, defaults: {}, defaultPods: [] };
  const home: Home = { resource: target ?? subject, templates: spec.templates };
  const variables: Params = new Map(
    [...spec.params].map(([name, text]) => [`workflow.parameters.${name}`, fillIn(new Map(), text)]),
  );
  const origins = under('workflow.parameters.', (name) => ({
    ...spec.places.get(name),
    isOverridable: isTemplate(subject),
  }));
  const run: Run = { planner, own: home.resource, spec, variables, origins, built: new Map(), calling: new Set() };

  for (const { body } of subject.spec.templates)
    if (body.type === 'dag' && !body.open) checkGraph(body.tasks).forEach(planner.report);
  for (const reference of subject.spec.references) planner.resolve(reference, subject);
  const plans =
    spec.entrypoint || spec.base
      ? [planRun({ run, home, variables, origins, trace: { varies: false } }, subject, spec, why)]
      : [];
  const uncalled = subject.spec.templates.filter((template) => !run.built.has(template));
  return uncalled.length
    ? [...plans, planLibrary(planner, subject, home, { ...spec, strategy: defaults?.strategy }, uncalled)]
    : plans;
}

const OUTSIDE = "The workflow's deadline does not end an exit handler.";

const anchorOf = ({ spec, nameSpan }: ArgoResource): Span => spec.base?.span ?? spec.entrypoint?.span ?? nameSpan;

const OVERRIDABLE = 'A workflow that is made from this template may set a longer one.';

const isTemplate = ({ kind }: ArgoResource): boolean => kind.endsWith('Template');

function planRun(scope: Scope, subject: ArgoResource, spec: Spec, whyUnknown: string | undefined): Plan {
  const { title, nameSpan } = subject;
  const { deadline, parallelism, exit } = spec;
  const label = "the workflow's `activeDeadlineSeconds`";
  const ownDeadline: Slot = { owner: subject.spec.span, path: ['activeDeadlineSeconds'], form: 'integer' };
  const limit: Limit = deadline
    ? {
        amount: deadline.value,
        origin: deadline.under ? 'configured' : 'written',
        detail: deadline.under && 'from `workflowDefaults`',
        assumption: deadline.under && isTemplate(subject) ? OVERRIDABLE : undefined,
        label,
        span: deadline.whole && deadline.span,
        slot: slotOf(deadline, 'number'),
        runSlot: deadline.under || subject.spec.deadline ? undefined : ownDeadline,
      }
    : {
        amount: whyUnknown ? 'unknown' : 'unlimited',
        origin: 'derived',
        label,
        slot: ownDeadline,
      };
  const slots = knownValue(parallelism);

  const phase = (name: string, invocation: Invocation, at: Span): Work => {
    // The workflow's arguments go to its entrypoint and its exit handler.
    const callee = spec.paramsAreOpen
      ? spec.templates.findLast(({ name }) => name === invocation.template?.name)
      : undefined;
    const args = new Map([...(callee ? asUnknown(callee.inputs) : []), ...spec.params, ...invocation.args]);
    const own = originsOf(invocation.args, invocation.places, scope.origins);
    // Whoever submits a template may also pass an input that has only a default.
    const open = isTemplate(subject) ? { isOverridable: true } : undefined;
    const origins: Origins = (name) =>
      own(name) ?? (spec.params.has(name) ? scope.origins(`workflow.parameters.${name}`) : open);
    const { work, guarded } = invoke(scope, { ...invocation, args }, at, undefined, origins);
    const parts = whyUnknown ? [] : inSeries([{ work, guarded: guarded || invocation.guarded }]);
    return {
      role: 'phase',
      name,
      span: at,
      fields: [],
      parts,
      rest: whyUnknown ? 'unknown' : 0n,
      parallelism: parallelism && slots ? { count: slots, of: 'pods', span: parallelism.span } : undefined,
    };
  };
  const main = phase('workflow', { template: spec.entrypoint, args: new Map(), guarded: false }, nameSpan);
  const passed = [...spec.params].map(([name, text]) => ({
    name,
    text,
    span: spec.places.get(name)?.span ?? nameSpan,
  }));
  const told = toldLimits('parameter', passed);
  const phases = [
    { ...main, limit, fields: spansOf(deadline, parallelism), told: whyUnknown ? told : undefined },
    ...(exit ? [{ ...phase('exit handler', exit, exit.template?.span ?? nameSpan), within: OUTSIDE }] : []),
  ];
  return {
    root: {
      ...runOf(title, nameSpan, phases),
      ...(subject.cron && scheduled(subject.cron)),
      note: whyUnknown && `Its template is unknown because ${whyUnknown}.`,
    },
    isRun: !isTemplate(subject) || deadline?.whole !== undefined,
    anchor: anchorOf(subject),
    historyKeys: [...historyKey(subject.kind, title), ...keyOfReference(subject.spec.base)],
    review: (root) => [...reviewSums(root), ...(subject.cron ? checkReplace(subject.cron, spec, root) : [])],
    fit: ([workflow = 0n]) => (limit.slot ? [setSlot(limit.slot, workflow)] : []),
    resize: resizeEach,
  };
}

/** Templates that only another workflow can call, with arguments of its choice and under its own budget. */
function planLibrary(
  planner: Planner,
  subject: ArgoResource,
  home: Home,
  { defaults, defaultPods, patch, podResources, volumes, strategy }: Spec,
  templates: Template[],
): Plan {
  const run: Run = {
    planner,
    own: home.resource,
    spec: {
      strategy,
      defaults,
      defaultPods,
      podResources,
      volumes,
      patch: patch && { ...patch, deadline: false, command: false },
    },
    variables: new Map(),
    origins: () => undefined,
    built: new Map(),
    calling: new Set(),
  };
  const callersFirst = [...outermost(templates), ...templates];
  const parts = callersFirst.flatMap((template): Part[] => {
    if (run.built.has(template)) return [];
    const { work } = build(run, home, template, asUnknown(template.inputs));
    // A Workflow succeeds without the templates that it never calls.
    return [{ work, after: [], guarded: !isTemplate(subject) }];
  });
  const note = 'These templates are not reached from an entrypoint.';
  return {
    root: { ...runOf(subject.title, subject.nameSpan, []), parts, note },
    isRun: false,
    anchor: subject.nameSpan,
    historyKeys: historyKey(subject.kind, subject.title),
    review: reviewSums,
    resize: resizeEach,
  };
}
