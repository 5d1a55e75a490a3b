// Runs whose requests and limits are judged twice: by the rules, and by real controllers in test/engines.
import { argo, call, tekton, workflow } from './project';

export interface ResourceCase {
  /** The last is the run. */
  documents: object[];
  /** "error", "warning", or none, for `invalid-resources`. With `killed`, for `memory-overrun`. */
  severity?: 'error' | 'warning';
  /** `refused`: the file or its pod is. `fails`: the pod is made, and does not succeed. */
  outcome: 'succeeds' | 'refused' | 'fails' | 'killed';
}

const IDLE = { image: 'localhost/busybox:test', command: ['true'] };
const FILL = { ...IDLE, command: ['dd', 'if=/dev/zero', 'of=/scratch/big', 'bs=1M', 'count=150'] };
const MOUNT = { volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }] };
const SCRATCH = { name: 'scratch', emptyDir: { medium: 'Memory', sizeLimit: '200Mi' } };

export const sized = (request?: string, limit?: string, name = 'memory') => ({
  ...(request && { requests: { [name]: request } }),
  ...(limit && { limits: { [name]: limit } }),
});
export const limitRange = (item: object, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'LimitRange',
  metadata: { name: 'small', ...metadata },
  spec: { limits: [{ type: 'Container', ...item }] },
});
export const patch = (resources: object, name = 'main') => JSON.stringify({ containers: [{ name, resources }] });

const step = (computeResources?: object, name = 'a') => ({ name, ...IDLE, computeResources });
const taskRun = (steps: object[], more: object = {}, task: object = {}) =>
  tekton('TaskRun', { ...more, taskSpec: { steps, ...task } });
const template = (computeResources: object) => ({ stepTemplate: { computeResources } });
const specs = (computeResources: object, key = 'stepSpecs', name = 'a') => ({ [key]: [{ name, computeResources }] });
const sidecars = (computeResources: object) => ({ sidecars: [step(computeResources, 'db')] });
const flow = (resources?: object, more: object = {}, spec: object = {}) =>
  workflow(spec, { name: 'main', container: { ...IDLE, resources }, ...more });
const parameter = (value: string) => ({ arguments: { parameters: [{ name: 'memory', value }] } });
const BY_PARAMETER = { podSpecPatch: patch(sized(undefined, '{{workflow.parameters.memory}}')) };
const memory = (amount: string) => ({ memory: amount });

const of =
  (outcome: ResourceCase['outcome'], severity?: ResourceCase['severity']) =>
  (...documents: object[]): ResourceCase => ({ documents, severity, outcome });
const [fine, error, doubted] = [of('succeeds'), of('refused', 'error'), of('refused', 'warning')];

/** What Kubernetes decides is the same for both engines. */
const both = (cases: Record<string, [typeof fine, object | undefined, object?]>): Record<string, ResourceCase> =>
  Object.fromEntries(
    Object.entries(cases).flatMap(([name, [verdict, resources, range]]) => {
      const ranges = range ? [limitRange(range)] : [];
      return [
        [`Tekton: ${name}`, verdict(...ranges, taskRun([step(resources)]))],
        [`Argo: ${name}`, verdict(...ranges, flow(resources))],
      ];
    }),
  );

export const RESOURCE_CASES: Record<string, ResourceCase> = {
  ...both({
    'a request above its limit': [error, sized('70Mi', '64Mi')],
    'a request of CPU above its limit': [error, sized('0.2', '100m', 'cpu')],
    'a binary request above a decimal limit': [error, sized('64Mi', '64M')],
    'a request above a limit of zero': [error, sized('64Mi', '0')],
    'a request that equals its limit': [fine, sized('0.0625Gi', '64Mi')],
    'an exponent, and thousandths of bytes': [fine, sized('6e7', '128849018880m')],
    'a unit with a B': [error, sized(undefined, '64MB')],
    'a unit in lower case': [error, sized(undefined, '1gi')],
    'a capital K': [error, sized(undefined, '65536K')],
    'a space before the unit': [error, sized(undefined, '64 Mi')],
    'a negative request': [error, sized('-1Mi')],
    'an empty limit': [error, { limits: memory('') }],
    'a resource that does not exist': [error, sized(undefined, '64Mi', 'mem')],
    'a device whose request is not its limit': [error, sized('1', '2', 'example.com/gpu')],
    'a limit in thousandths': [of('fails', 'warning'), sized(undefined, '512m')],
    'a limit with no unit': [of('fails', 'warning'), sized(undefined, '512')],
    'millions of cores': [of('fails', 'warning'), sized('500M', undefined, 'cpu')],
    "a request above a LimitRange's default": [doubted, sized('200Mi'), { default: memory('128Mi') }],
    "a request above the max that stands in for a LimitRange's default": [
      doubted,
      sized('200Mi'),
      { max: memory('128Mi') },
    ],
    "a limit above a LimitRange's max": [doubted, sized('64Mi', '200Mi'), { max: memory('128Mi') }],
    "a request below a LimitRange's min": [doubted, sized('8Mi', '64Mi'), { min: memory('32Mi') }],
    "a ratio above a LimitRange's": [
      doubted,
      sized('32Mi', '128Mi'),
      { default: memory('64Mi'), maxLimitRequestRatio: memory('2') },
    ],
    "a LimitRange's default": [fine, undefined, { default: memory('128Mi') }],
  }),

  'Tekton: a request above the limit of stepTemplate': error(
    taskRun([step(sized('70Mi'))], {}, template(sized(undefined, '64Mi'))),
  ),
  'Tekton: a limit below the request of stepTemplate': error(
    taskRun([step(sized(undefined, '64Mi'))], {}, template(sized('70Mi'))),
  ),
  'Tekton: a step that replaces both': fine(
    taskRun([step(sized('70Mi', '80Mi'))], {}, template(sized('32Mi', '64Mi'))),
  ),
  'Tekton: stepSpecs that request too much': error(taskRun([step(sized(undefined, '64Mi'))], specs(sized('70Mi')))),
  "Tekton: stepSpecs cannot mend a step's own request": error(
    taskRun([step(sized('70Mi', '64Mi'))], specs(sized(undefined, '80Mi'))),
  ),
  "Tekton: nor can the task's": error(
    taskRun([step(sized('70Mi', '64Mi'))], { computeResources: sized(undefined, '80Mi') }),
  ),
  "Tekton: stepSpecs mend stepTemplate's request": fine(
    taskRun([step(sized(undefined, '64Mi'))], specs(sized(undefined, '80Mi')), template(sized('70Mi'))),
  ),
  'Tekton: a sidecar': error(taskRun([step()], {}, sidecars(sized('70Mi', '64Mi')))),
  'Tekton: a sidecar has nothing of stepTemplate': fine(
    taskRun([step()], {}, { ...sidecars(sized('70Mi')), ...template(sized(undefined, '64Mi')) }),
  ),
  'Tekton: sidecarSpecs mend a sidecar': fine(
    taskRun([step()], specs(sized(undefined, '80Mi'), 'sidecarSpecs', 'db'), sidecars(sized('70Mi', '64Mi'))),
  ),
  "Tekton: a task's request above its limit": error(taskRun([step()], { computeResources: sized('100Mi', '64Mi') })),
  "Tekton: a task's request is shared among its steps": fine(
    taskRun([step(), step(undefined, 'b')], { computeResources: sized('100Mi', '64Mi') }),
  ),
  "Tekton: a task's request drops a step's limit": fine(
    taskRun([step(sized(undefined, '64Mi'))], { computeResources: sized('100Mi') }),
  ),
  'Tekton: both a task and its steps are sized': error(
    taskRun([step()], { computeResources: sized('32Mi'), ...specs(sized('32Mi')) }),
  ),
  'Tekton: a parameter for a quantity': error(
    taskRun([step(sized(undefined, '$(params.memory)'))], { params: [{ name: 'memory', value: '64Mi' }] }),
  ),
  'Tekton: taskRunSpecs': error(
    tekton('Task', { steps: [step(sized('70Mi'))] }, { name: 'unit' }),
    tekton('PipelineRun', {
      taskRunSpecs: [{ pipelineTaskName: 't', ...specs(sized(undefined, '64Mi')) }],
      pipelineSpec: { tasks: [{ name: 't', taskRef: { name: 'unit' } }] },
    }),
  ),
  "Tekton: v1beta1's names": error({
    ...taskRun([{ name: 'a', ...IDLE, resources: sized('70Mi') }], {
      stepOverrides: [{ name: 'a', resources: sized(undefined, '64Mi') }],
    }),
    apiVersion: 'tekton.dev/v1beta1',
  }),
  "Tekton: a limit below a LimitRange's default request": doubted(
    limitRange({ default: memory('100Mi') }),
    taskRun([step(sized(undefined, '64Mi'))]),
  ),
  "Tekton: a LimitRange's default request is shared among steps": fine(
    limitRange({ default: memory('100Mi') }),
    taskRun([step(sized(undefined, '64Mi')), step(undefined, 'b')]),
  ),
  "Tekton: steps add up to more than a LimitRange's max for a pod": doubted(
    limitRange({ type: 'Pod', max: memory('100Mi') }),
    taskRun([step(sized(undefined, '64Mi')), step(sized(undefined, '64Mi'), 'b')]),
  ),
  'Tekton: a volume above the limit': of(
    'killed',
    'warning',
  )(taskRun([{ ...step(sized(undefined, '64Mi')), ...FILL, ...MOUNT }], {}, { volumes: [SCRATCH] })),
  'Tekton: a workspace above the limit': of(
    'killed',
    'warning',
  )(
    taskRun(
      [{ ...step(sized(undefined, '64Mi')), ...FILL }],
      { workspaces: [SCRATCH] },
      { workspaces: [{ name: 'scratch', mountPath: '/scratch' }] },
    ),
  ),
  'Tekton: a small step reads what a large one wrote': fine(
    taskRun(
      [
        { ...step(sized('32Mi', '256Mi')), ...FILL, ...MOUNT },
        { ...step(sized('32Mi', '64Mi'), 'b'), command: ['wc', '-c', '/scratch/big'], ...MOUNT },
      ],
      {},
      { volumes: [SCRATCH] },
    ),
  ),

  "Argo: a limit below a LimitRange's default request": fine(
    limitRange({ default: memory('100Mi') }),
    flow(sized(undefined, '64Mi')),
  ),
  'Argo: a request above the limit of templateDefaults': error(
    flow(sized('70Mi'), {}, { templateDefaults: { container: { ...IDLE, resources: sized(undefined, '64Mi') } } }),
  ),
  'Argo: the defaults of a script are not those of a container': fine(
    flow(
      sized('70Mi'),
      {},
      { templateDefaults: { script: { ...IDLE, source: 'true', resources: sized(undefined, '64Mi') } } },
    ),
  ),
  "Argo: the workflow's patch lowers the limit": error(
    flow(sized('70Mi'), {}, { podSpecPatch: patch(sized(undefined, '64Mi')) }),
  ),
  "Argo: the template's patch wins over the workflow's": fine(
    flow(
      sized('70Mi', '32Mi'),
      { podSpecPatch: patch(sized(undefined, '80Mi')) },
      { podSpecPatch: patch(sized(undefined, '64Mi')) },
    ),
  ),
  'Argo: a patch that does not parse as a quantity': error(flow(undefined, { podSpecPatch: patch(sized('64MB')) })),
  "Argo: a patch for the executor's container": error(
    flow(undefined, { podSpecPatch: patch(sized('70Mi', '64Mi'), 'wait') }),
  ),
  'Argo: a parameter in a patch': fine(flow(sized('32Mi'), BY_PARAMETER, parameter('64Mi'))),
  'Argo: a parameter below the request': error(flow(sized('70Mi'), BY_PARAMETER, parameter('64Mi'))),
  'Argo: a parameter that is no quantity': error(flow(undefined, BY_PARAMETER, parameter('64MB'))),
  'Argo: a parameter outside a patch': error(
    flow(sized(undefined, '{{workflow.parameters.memory}}'), {}, parameter('64Mi')),
  ),
  'Argo: a workflow replaces the default of its template': fine(
    argo('WorkflowTemplate', flow(sized('70Mi'), BY_PARAMETER, parameter('64Mi')).spec, 'base'),
    argo('Workflow', { workflowTemplateRef: { name: 'base' }, ...parameter('80Mi') }),
  ),
  "Argo: a borrowed template runs under its caller's patch": fine(
    argo(
      'WorkflowTemplate',
      { templates: [{ name: 'work', container: { ...IDLE, resources: sized('70Mi', '64Mi') } }] },
      'base',
    ),
    workflow(
      { podSpecPatch: patch(sized(undefined, '80Mi')) },
      { name: 'main', steps: [[{ name: 'a', templateRef: { name: 'base', template: 'work' } }]] },
    ),
  ),
  'Argo: a sidecar': error(flow(undefined, { sidecars: [{ name: 'db', ...IDLE, resources: sized('70Mi', '64Mi') }] })),
  'Argo: an init container': error(
    flow(undefined, { initContainers: [{ name: 'i', ...IDLE, resources: sized('70Mi', '64Mi') }] }),
  ),
  'Argo: a containerSet': error(
    workflow(
      {},
      { name: 'main', steps: [[call('set')]] },
      { name: 'set', containerSet: { containers: [{ name: 'a', ...IDLE, resources: sized('70Mi', '64Mi') }] } },
    ),
  ),
  "Argo: a limit above the pod's": doubted(flow(sized('32Mi', '200Mi'), { podResources: sized(undefined, '128Mi') })),
  "Argo: a request above the pod's limit": doubted(
    flow(sized('200Mi'), {}, { podResources: sized(undefined, '128Mi') }),
  ),
  "Argo: a pod's request above its limit": doubted(flow(undefined, { podResources: sized('200Mi', '128Mi') })),
  'Argo: a volume above the limit': of(
    'killed',
    'warning',
  )(
    workflow(
      { volumes: [SCRATCH] },
      { name: 'main', container: { ...FILL, ...MOUNT, resources: sized(undefined, '64Mi') } },
    ),
  ),
};
