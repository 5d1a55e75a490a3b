// Workflows that lack something which `SUPPLIES` has, and whether they run when that is the controller's `workflowDefaults`.
import { argo, call } from './project';

/** The image is that of the test cluster. */
export const work = (name: string, script = 'true', more: object = {}, container: object = {}) => ({
  name,
  ...more,
  container: {
    image: 'localhost/busybox:test',
    imagePullPolicy: 'IfNotPresent',
    command: ['sh', '-c', script],
    ...container,
  },
});

export const SUPPLIES = {
  entrypoint: 'main',
  arguments: { parameters: [{ name: 'team', value: 'a' }] },
  templates: [work('shared')],
  volumes: [{ name: 'cache', emptyDir: {} }],
  workflowMetadata: { labels: { owner: 'a' } },
};

const spec = (...templates: object[]) => ({ entrypoint: 'main', templates });
const reads = work('main', 'echo {{workflow.parameters.team}}');
const mounts = work('main', 'true', {}, { volumeMounts: [{ name: 'cache', mountPath: '/cache' }] });
const labelled = work('main', 'echo {{workflow.labels.owner}}');
const cron = (workflowSpec: object) => [
  argo('CronWorkflow', {
    schedules: ['@every 15s'],
    stopStrategy: { expression: 'cronworkflow.succeeded > 0' },
    workflowSpec,
  }),
];
const made = (base: object) => [
  argo('WorkflowTemplate', base, 'base'),
  argo('Workflow', { workflowTemplateRef: { name: 'base' } }),
];
const plain = (own: object) => [argo('Workflow', own)];

export const SUPPLIED = Object.entries({
  'an entrypoint': [plain({ templates: [work('main')] }), true],
  'a parameter': [plain(spec(reads)), true],
  "an entrypoint's input": [plain(spec(work('main', 'true', { inputs: { parameters: [{ name: 'team' }] } }))), true],
  'a template': [plain(spec({ name: 'main', steps: [[call('shared')]] })), true],
  'a volume': [plain(spec(mounts)), true],
  'a label': [plain(spec(labelled)), true],
  "a borrowed template's parameter": [
    [
      argo('WorkflowTemplate', { templates: [reads] }, 'base'),
      ...plain(spec({ name: 'main', steps: [[{ name: 'go', templateRef: { name: 'base', template: 'main' } }]] })),
    ],
    true,
  ],
  // Argo validates these before it merges the defaults in.
  'an entrypoint, with `workflowTemplateRef`': [made({ templates: [work('main')] }), false],
  'a parameter, with `workflowTemplateRef`': [made(spec(reads)), false],
  'a parameter, to a CronWorkflow': [cron(spec(reads)), false],
  'a volume, to a CronWorkflow': [cron(spec(mounts)), true],
} satisfies Record<string, [object[], boolean]>).map(([name, [documents, runs]]) => ({ name, documents, runs }));
