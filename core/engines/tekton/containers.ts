/** The containers of a TaskRun's pod, as Tekton's pod builder sizes them. */
import type { Container, Quantity, Requirements } from '../../budget';
import { code, inheritedBy, isWritten, memoryLimitOf, mergeRequirements, UNKNOWN_REQUIREMENTS } from '../../model';
import type { Layer } from '../../model';
import type { ContainerSpecs, Sized, Sizing, TaskSpec } from './model';

/** With no `sizing` there is no run, or it says nothing. `unknown` is a run that may. */
export function containersOf(task: TaskSpec | undefined, sizing: Sizing | 'unknown' | undefined): Container[] {
  const run = sizing === 'unknown' ? undefined : sizing;
  const undecided: Layer[] = sizing === 'unknown' ? [{ resources: UNKNOWN_REQUIREMENTS }] : [];
  // Of a Task that is not among the files, only what the run names is known.
  const own = ({ resources }: Sized): Layer => ({ resources: task ? resources : UNKNOWN_REQUIREMENTS });

  const steps = (task?.steps ?? run?.steps.entries ?? []).map((step) => {
    if (run && isWritten(run.task.resources))
      return container('step', step, shareOf(run.task.resources, task), run.task.block);
    const layers = [
      ...(task ? [inheritedBy(step.block, task.template.resources, 'from `stepTemplate`')] : []),
      own(step),
      ...overridesOf(step, run?.steps),
      ...(run ? [run.task] : undecided),
    ];
    return container('step', step, mergeRequirements(layers));
  });
  const sidecars = (task?.sidecars ?? run?.sidecars.entries ?? []).map((sidecar) =>
    container(
      'sidecar',
      sidecar,
      mergeRequirements([own(sidecar), ...overridesOf(sidecar, run?.sidecars), ...undecided]),
    ),
  );
  return [...steps, ...sidecars];
}

function container(kind: string, { name, nameSpan, block }: Sized, resources: Requirements, own = block): Container {
  return {
    name: `${kind}-${name}`.slice(0, 63).replace(/[^a-z\d]+$/i, ''),
    label: `${kind} ${code(name)}`,
    span: nameSpan,
    memoryLimit: memoryLimitOf(resources, own),
    resources,
  };
}

function overridesOf({ name }: Sized, specs: ContainerSpecs | undefined): Layer[] {
  if (specs?.open) return [{ resources: UNKNOWN_REQUIREMENTS }];
  const entry = specs?.entries.findLast((other) => other.name === name);
  return specs && entry ? [{ resources: entry.resources, detail: `from ${code(specs.key)}` }] : [];
}

/** A task's own requirements replace all of each step's. Every step gets the whole limit, and a share of the request. */
function shareOf(resources: Requirements, task: TaskSpec | undefined): Requirements {
  const { requests, limits } = mergeRequirements([{ resources, detail: "from the task's `computeResources`" }]);
  const count = task && !task.stepsAreOpen ? task.steps.length : undefined;
  const share = (request: Quantity): Quantity => {
    if (count === 1 || request.amount === 'unknown') return request;
    if (!count) return { amount: 'unknown', span: request.span };
    const { amount, text, span } = request;
    return { amount: amount / count, span, detail: `the task's ${text}, shared among ${count} steps` };
  };
  const values = new Map([...requests.values].map(([name, request]) => [name, share(request)]));
  return { requests: { ...requests, values }, limits };
}
