/** The containers of a TaskRun's pod, as Tekton's pod builder makes them. */
import type { Container, Demand, Quantity, Requirements } from '../../budget';
import { admit, code, inheritedBy, isWritten, mergeRequirements, mergeVariables, NO_VARIABLES } from '../../model';
import {
  UNKNOWN_REQUIREMENTS,
  UNKNOWN_VARIABLES,
  volumeDemands,
  withDefaults,
  type Layer,
  type LimitRange,
  type Variables,
  type Workload,
} from '../../model';
import { heapsOf, maySizeHeap, type Parameters, type Told } from '../../script';
import type { ContainerSpecs, Member, PodTemplate, Sized, Sizing, Step, TaskSpec } from './model';

/** What a run says about the pod of one task. */
export interface PodSettings {
  /** `unknown` where a template may write any. */
  sizing?: Sizing | 'unknown';
  /** That of the PipelineRun, for all its tasks. */
  shared?: PodTemplate;
  /** The parameters that it is passed, as far as they are named like a timeout. */
  told?: Told[];
  /** By the Task's name for each: the run's name, and the size if it is held in memory. */
  workspaces?: [own: string, bound: string, size: Quantity | undefined][];
}

/** A Task as one run has it. */
export interface TaskUse {
  spec: TaskSpec;
  parameters: Parameters;
  /** What a step runs, which may be a StepAction. Undefined if that is unknown. */
  open: (step: Step) => { workload: Workload; parameters: Parameters } | undefined;
}

/** `use` is undefined for a Task that is not among the files, of which only what the run names is known. */
export function containersOf(use: TaskUse | undefined, settings: PodSettings, ranges: LimitRange[] = []): Container[] {
  if (!use || ranges.length || !isAsWritten(use, settings)) return build(use, settings, ranges);
  return (use.spec.asWritten ??= build(use, settings, ranges));
}

/** Most uses of a Task have no bearing on its containers, and share one result. */
const isAsWritten = ({ spec, parameters }: TaskUse, { sizing, shared, workspaces = [] }: PodSettings): boolean =>
  !sizing &&
  !parameters.namesHeap &&
  (!shared || (shared.env === NO_VARIABLES && !shared.volumes.size)) &&
  !workspaces.some(([, , size]) => size) &&
  !spec.steps.some(({ action }) => action) &&
  ![...spec.steps, spec.template, ...spec.sidecars].some(({ workload }) =>
    maySizeHeap(workload.env.values, workload.launch),
  );

function build(use: TaskUse | undefined, settings: PodSettings, ranges: LimitRange[]): Container[] {
  const task = use?.spec;
  const run = settings.sizing === 'unknown' ? undefined : settings.sizing;
  const undecided: Layer[] = settings.sizing === 'unknown' ? [{ resources: UNKNOWN_REQUIREMENTS }] : [];
  const own = ({ resources }: Sized): Layer => ({ resources: task ? resources : UNKNOWN_REQUIREMENTS });
  const count = task && !task.stepsAreOpen ? task.steps.length : undefined;
  const pods = [settings.shared ?? [], run?.pod ?? []].flat();

  function sizeStep(step: Sized): ReturnType<typeof admit> {
    const written = [
      ...(task ? [inheritedBy(step.block, task.template.resources, 'from `stepTemplate`')] : []),
      own(step),
    ];
    const sized =
      run && isWritten(run.task.resources)
        ? admit(shareOf(run.task.resources, count), run.task.block, ranges)
        : admit(
            withRangeRequests(
              mergeRequirements([...written, ...overridesOf(step, run?.steps), ...(run ? [run.task] : undecided)]),
              step,
              count,
              ranges,
            ),
            step.block,
            ranges,
          );
    // Tekton checks a step's own requests before it lays anything of the run's over them.
    const first = task && run && mergeRequirements(written);
    return first && isRefused(step, first) ? { ...sized, resources: first } : sized;
  }

  const steps = (task?.steps ?? run?.steps.entries ?? []).map((step, index) => ({
    demands: use ? stepDemands(use, use.spec.steps[index]!, pods, settings) : [],
    ...identify('step', step),
    ...sizeStep(step),
  }));
  const sidecars = (task?.sidecars ?? run?.sidecars.entries ?? []).map((sidecar, index) => ({
    ...identify('sidecar', sidecar),
    ...admit(
      mergeRequirements([own(sidecar), ...overridesOf(sidecar, run?.sidecars), ...undecided]),
      sidecar.block,
      ranges,
    ),
    demands: use ? sidecarDemands(use, use.spec.sidecars[index]!, pods, settings) : [],
  }));
  return [...steps, ...sidecars];
}

/** The variables that a run lays over those of every step. */
export const variablesOfRun = ({ shared, sizing }: PodSettings): Variables[] => [
  shared?.env ?? NO_VARIABLES,
  sizing === 'unknown' ? UNKNOWN_VARIABLES : (sizing?.pod.env ?? NO_VARIABLES),
];

const identify = (kind: string, { name, nameSpan }: Sized): Pick<Container, 'name' | 'label' | 'span'> => ({
  name: `${kind}-${name}`.slice(0, 63).replace(/[^a-z\d]+$/i, ''),
  label: `${kind} ${code(name)}`,
  span: nameSpan,
});

const isRefused = ({ resources }: Sized, { limits }: Requirements): boolean =>
  [...resources.requests.values].some(([name, { amount }]) => Number(amount) > Number(limits.values.get(name)?.amount));

function overridesOf({ name }: Sized, specs: ContainerSpecs | undefined): Layer[] {
  if (specs?.open) return [{ resources: UNKNOWN_REQUIREMENTS }];
  const entry = specs?.entries.findLast((other) => other.name === name);
  return specs && entry ? [{ resources: entry.resources, detail: `from ${code(specs.key)}` }] : [];
}

/** Tekton divides in whole bytes, and in thousandths of anything else. */
const divide = (name: string, amount: number, count: number): number =>
  name === 'memory' || name === 'ephemeral-storage'
    ? Math.floor(amount / count)
    : Math.floor(Math.round(amount * 1000) / count) / 1000;

/** A task's own requirements replace all of each step's. Every step gets the whole limit, and a share of the request. */
function shareOf(resources: Requirements, count: number | undefined): Requirements {
  const { requests, limits } = mergeRequirements([{ resources, detail: "from the task's `computeResources`" }]);
  const share = (name: string, request: Quantity): Quantity => {
    const { amount, text, span } = request;
    if (count === 1 || amount === 'unknown') return request;
    if (!count) return { amount: 'unknown', span };
    return { amount: divide(name, amount, count), span, detail: `the task's ${text}, shared among ${count} steps` };
  };
  const values = new Map([...requests.values].map(([name, request]) => [name, share(name, request)]));
  return { requests: { ...requests, values }, limits };
}

/** Tekton gives a step with no request a share of the LimitRange's, even if the step's own limit is lower. */
function withRangeRequests(
  resources: Requirements,
  { block }: Sized,
  count: number | undefined,
  ranges: LimitRange[],
): Requirements {
  const [range, other] = ranges;
  if (!range || other || !count) return resources;
  const shares = [...range.requests].flatMap(([name, request]): [string, Quantity][] => {
    if (request.amount === 'unknown' || !/^(cpu|memory|ephemeral-storage)$/.test(name)) return [];
    const [amount, least] = [divide(name, request.amount, count), range.min.get(name)];
    if (least && !(Number(least.amount) < amount)) return [[name, least]];
    const detail = `${request.detail}, shared among ${count} steps`;
    return [[name, count === 1 ? request : { ...request, amount, text: undefined, detail }]];
  });
  return { ...resources, requests: withDefaults(resources.requests, new Map(shares), block, 'requests') };
}

function stepDemands({ spec, open }: TaskUse, step: Step, pods: PodTemplate[], settings: PodSettings): Demand[] {
  const opened = open(step);
  const { workload: template } = spec.template;
  const { image = template.image, env, launch, mounts } = opened?.workload ?? step.workload;
  const variables = mergeVariables([
    { env: template.env, isInherited: true },
    { env },
    ...pods.map((pod) => ({ env: pod.env, isInherited: true })),
  ]);
  // A workspace that no container asks for by name is mounted in every step.
  const isShared = (name: string): boolean =>
    ![...spec.steps, ...spec.sidecars].some(({ workspaces }) => workspaces.includes(name));
  return [
    ...(opened ? heapsOf({ image, launch, ...variables }, opened.parameters) : []),
    ...mountedBy(spec, [...template.mounts, ...mounts], pods),
    ...workspacesOf(spec, settings, (name) => step.workspaces.includes(name) || isShared(name)),
  ];
}

function sidecarDemands(
  { spec, parameters }: TaskUse,
  sidecar: Member,
  pods: PodTemplate[],
  settings: PodSettings,
): Demand[] {
  const { image, env, launch, mounts } = sidecar.workload;
  return [
    ...heapsOf({ image, launch, ...mergeVariables([{ env }]) }, parameters),
    ...mountedBy(spec, mounts, pods),
    ...workspacesOf(spec, settings, (name) => sidecar.workspaces.includes(name)),
  ];
}

const mountedBy = (spec: TaskSpec, mounts: string[], pods: PodTemplate[]): Demand[] =>
  [...new Set(mounts)].flatMap((name) =>
    volumeDemands('volume', name, [...pods, spec].findLast(({ volumes }) => volumes.has(name))?.volumes.get(name)),
  );

const workspacesOf = (
  spec: TaskSpec,
  { workspaces = [] }: PodSettings,
  isMounted: (name: string) => boolean,
): Demand[] =>
  workspaces.flatMap(([own, bound, size]) =>
    size && isMounted(own) && !spec.readOnlyWorkspaces.includes(own) ? volumeDemands('workspace', bound, size) : [],
  );
