// Runs of two tasks, each tied to a node in another way or not at all. test/engines/drain.test.ts drains that node
// under them on real controllers, and test/cluster/drain-ties.test.ts plans from what it recorded.
import { IMAGE } from './cluster';

export const RECORDED = 'test/fixtures/drain';

/** The first task ends when a test creates this file in its pod. */
export const GO = '/tmp/go';
const HOLD = `trap 'exit 143' TERM; until [ -e ${GO} ]; do sleep 0.5; done`;

export interface Place {
  namespace: string;
  /** The node that is drained, and another. */
  node: string;
  other: string;
}

const on = (node: string) => ({ nodeSelector: { 'kubernetes.io/hostname': node } });
const among = (node: string) => ({
  matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }],
});
const folder = ({ namespace }: Place, name: string) => ({
  path: `/var/lib/headroom-test/${namespace}/${name}`,
  type: 'DirectoryOrCreate',
});

const claimSpec = ({ namespace }: Place, name: string) => ({
  storageClassName: `${namespace}-${name}`,
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '1Mi' } },
});

/** With no node affinity, any node mounts it and finds a folder of its own. */
function volume(place: Place, name: string, hasAffinity: boolean) {
  const { storageClassName, accessModes } = claimSpec(place, name);
  const nodeAffinity = hasAffinity ? { required: { nodeSelectorTerms: [among(place.node)] } } : undefined;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: storageClassName, labels: { test: place.namespace } },
    spec: { storageClassName, accessModes, capacity: { storage: '1Mi' }, hostPath: folder(place, name), nodeAffinity },
  };
}

const claim = (place: Place, name: string) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name },
  spec: claimSpec(place, name),
});

export function pipelineRun({ namespace }: Place, name: string, binding?: object, spec = {}, cleansUp = false) {
  const workspaces = binding && [{ name: 'src' }];
  const task = (task: string, script: string, more = {}) => ({
    name: task,
    workspaces,
    taskSpec: { workspaces, steps: [{ name: 'work', image: IMAGE, command: ['sh', '-c', script] }] },
    ...more,
  });
  const [write, read] = binding ? ['echo kept > /workspace/src/f', 'cat /workspace/src/f'] : ['true', 'true'];
  return {
    apiVersion: 'tekton.dev/v1',
    kind: 'PipelineRun',
    metadata: { name, labels: { test: namespace } },
    spec: {
      timeouts: { pipeline: '10m' },
      workspaces: binding && [{ name: 'src', ...binding }],
      pipelineSpec: {
        workspaces,
        tasks: [task('first', `${write}; ${HOLD}`), task('second', read, { runAfter: ['first'] })],
        finally: cleansUp ? [task('tidy', read)] : undefined,
      },
      ...spec,
    },
  };
}

export function workflow(
  { namespace }: Place,
  name: string,
  spec: Record<string, unknown> = {},
  first = {},
  second = {},
) {
  const volumeMounts = (spec.volumes ?? spec.volumeClaimTemplates) ? [{ name: 'src', mountPath: '/src' }] : undefined;
  const template = (template: string, script: string, more: object) => ({
    name: template,
    container: { image: IMAGE, command: ['sh', '-c', script], volumeMounts },
    ...more,
  });
  const [write, read] = volumeMounts ? ['echo kept > /src/f', 'cat /src/f'] : ['true', 'true'];
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name },
    spec: {
      entrypoint: 'main',
      activeDeadlineSeconds: 600,
      podMetadata: { labels: { test: namespace } },
      templates: [
        { name: 'main', steps: ['first', 'second'].map((step) => [{ name: step, template: step }]) },
        template('first', `${write}; ${HOLD}`, first),
        template('second', read, second),
        template('tidy', read, {}),
      ],
      ...spec,
    },
  };
}

export const pinned = (place: Place, name: string, cleansUp = false) => [
  volume(place, name, false),
  claim(place, name),
  pipelineRun(place, name, { persistentVolumeClaim: { claimName: name } }, {}, cleansUp),
];

export const templated = (place: Place, name: string) => [
  volume(place, name, true),
  pipelineRun(place, name, { volumeClaimTemplate: { spec: claimSpec(place, name) } }),
];

export const claimed = (place: Place, name: string, spec = {}) => [
  volume(place, name, true),
  workflow(place, name, {
    volumeClaimTemplates: [{ metadata: { name: 'src' }, spec: claimSpec(place, name) }],
    ...spec,
  }),
];

/** The first task of a run that is named `away-…` is on the other node. */
export const SCENES: Record<
  string,
  { coschedule?: string; objects(place: Place): object[]; ties: Record<string, string[]> }
> = {
  tekton: {
    objects: (place) => [
      ...pinned(place, 'pinned'),
      ...templated(place, 'templated'),
      pipelineRun(place, 'away-selector', undefined, {
        taskRunSpecs: [
          { pipelineTaskName: 'first', podTemplate: on(place.other) },
          { pipelineTaskName: 'second', podTemplate: on(place.node) },
        ],
      }),
      pipelineRun(place, 'free', undefined, {
        taskRunSpecs: [{ pipelineTaskName: 'first', podTemplate: on(place.node) }],
      }),
    ],
    ties: { pinned: ['assistant', 'claim-data'], templated: ['assistant', 'volume'], 'away-selector': ['selector'] },
  },
  argo: {
    objects: (place) => [
      ...claimed(place, 'claimed'),
      workflow(
        place,
        'host-path',
        { volumes: [{ name: 'src', hostPath: folder(place, 'host-path') }] },
        {},
        {
          affinity: {
            nodeAffinity: {
              preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference: among(place.node) }],
            },
          },
        },
      ),
      workflow(place, 'away-affinity', {}, on(place.other), {
        affinity: {
          nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [among(place.node)] } },
        },
      }),
      workflow(
        place,
        'away-node-name',
        { arguments: { parameters: [{ name: 'node', value: place.node }] } },
        on(place.other),
        {
          podSpecPatch: 'nodeName: "{{workflow.parameters.node}}"',
        },
      ),
      workflow(place, 'free', {}, on(place.node)),
    ],
    ties: {
      claimed: ['volume'],
      'host-path': ['host-path'],
      'away-affinity': ['selector'],
      'away-node-name': ['node-name'],
    },
  },
  'coschedule-pipelineruns': {
    coschedule: 'pipelineruns',
    objects: (place) => [...templated(place, 'templated'), pipelineRun(place, 'plain')],
    ties: { templated: ['assistant', 'volume'], plain: ['assistant'] },
  },
  'coschedule-isolate-pipelinerun': {
    coschedule: 'isolate-pipelinerun',
    objects: (place) => pinned(place, 'pinned'),
    ties: { pinned: ['assistant', 'claim-data'] },
  },
  'coschedule-disabled': {
    coschedule: 'disabled',
    objects: (place) => [...templated(place, 'templated'), pipelineRun(place, 'free')],
    ties: { templated: ['volume'] },
  },
};

/** A stop skips `destroy`, whose result comes from another node, and `unlock`. `exiting` is in its exit handler. */
export function owingCleanup(place: Place) {
  const env = pipelineRun(place, 'env', undefined, {
    taskRunSpecs: [{ pipelineTaskName: 'make', podTemplate: on(place.other) }],
  });
  const [first, second] = env.spec.pipelineSpec.tasks;
  const make = { name: 'make', taskSpec: { ...first.taskSpec, results: [{ name: 'id' }] } };
  const destroy = { name: 'destroy', params: [{ name: 'id', value: '$(tasks.make.results.id)' }] };
  const cleanup = [destroy, { name: 'notify' }].map((task) => ({ ...task, taskSpec: second.taskSpec }));
  const dag = workflow(place, 'dag', { onExit: 'tidy' });
  const [, ...templates] = dag.spec.templates;
  const hooked = { name: 'first', template: 'first', hooks: { exit: { template: 'unlock' } } };
  const more = [
    { name: 'main', dag: { tasks: [hooked] } },
    { ...templates.at(-1), name: 'unlock' },
  ];
  return [
    { ...env, spec: { ...env.spec, pipelineSpec: { tasks: [first, make], finally: cleanup } } },
    { ...dag, spec: { ...dag.spec, templates: [...templates, ...more] } },
    workflow(place, 'exiting', { entrypoint: 'tidy', onExit: 'main' }, {}, on(place.node)),
  ];
}

const ALWAYS = { retryStrategy: { limit: 1, retryPolicy: 'Always' } };

/** Workflows whose `first` is a daemon or a lifecycle hook beside `second`, by name, with what the plan says of it. */
export const ASIDES: Record<string, { first?: object; main?: object; isDag?: boolean; says: RegExp }> = {
  daemon: { says: /is not retried, because it has no retries/ },
  'daemon-retried': { first: ALWAYS, says: /is retried from its start \(1 more/ },
  'daemon-in-retried-steps': { main: ALWAYS, says: /is retried with the whole of main/ },
  'daemon-in-retried-dag': { main: ALWAYS, isDag: true, says: /is not retried/ },
  hook: { main: ALWAYS, says: /is not retried, because it has no retries/ },
  'hook-retried': { first: ALWAYS, says: /is retried from its start \(1 more/ },
};

export function aside(place: Place, name: string) {
  const { first, main, isDag } = ASIDES[name];
  const daemon = name.startsWith('daemon');
  const run = workflow(
    place,
    name,
    {},
    { ...first, daemon },
    { container: { image: IMAGE, command: ['sh', '-c', HOLD] } },
  );
  const [one, two] = ['first', 'second'].map((step) => ({ name: step, template: step }));
  const hooked = { ...two, hooks: { running: { expression: 'true', template: 'first' } } };
  const body = isDag
    ? { dag: { tasks: [one, { ...two, depends: 'first' }] } }
    : { steps: daemon ? [[one], [two]] : [[hooked]] };
  return {
    ...run,
    spec: { ...run.spec, templates: [{ name: 'main', ...main, ...body }, ...run.spec.templates.slice(1)] },
  };
}

/** By the name of each run. */
export const tiesIn = (runs: { name: string; ties: { kind: string }[] }[]): Record<string, string[]> =>
  Object.fromEntries(runs.map(({ name, ties }) => [name, ties.map(({ kind }) => kind)]));
