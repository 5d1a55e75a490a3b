// What the controllers make of their defaults. Each ConfigMap is put back as soon as the runs have taken it in.
import { setTimeout } from 'node:timers/promises';
import { afterAll, expect, it } from 'vitest';
import { connect } from '../../cluster/kube';
import { readEngines } from '../../cluster/settings/read';
import { SUPPLIED, SUPPLIES, work } from '../support/default-cases';
import { argo, FILE, lint, projectOf, tekton, toYaml, verdicts, workflow } from '../support/project';
import { configure, enginesKubeconfig } from './cluster';
import { deleteNamespaces, ended, newNamespace, start, step, until } from './runs';

afterAll(deleteNamespaces, 120_000);

const configMap = (namespace: string, name: string, data: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  data,
});
const controller = (spec: object) =>
  configMap('argo', 'workflow-controller-configmap', { workflowDefaults: toYaml({ spec }) });

async function under<T>(map: ReturnType<typeof configMap>, act: () => Promise<T>): Promise<T> {
  const restore = await configure(map);
  try {
    // Nothing tells when a controller has seen it.
    await setTimeout(4000);
    return await act();
  } finally {
    await restore();
  }
}

const namespacesFor = (cases: unknown[]) => Promise.all(cases.map(newNamespace));
const begun = (namespace: string) => until(namespace, 'workflows', ([{ status }]) => status?.phase);

it('supplies names to the workflows that we say', async () => {
  const namespaces = await namespacesFor(SUPPLIED);
  const isRefused = await under(controller(SUPPLIES), () =>
    Promise.all(
      SUPPLIED.map(async ({ documents }, index) => {
        const namespace = await start(documents, namespaces[index]);
        if ((documents[0] as { kind: string }).kind === 'CronWorkflow') {
          // The controller only logs its refusal, so wait until a start is overdue.
          await setTimeout(25_000);
          const [{ status }] = await until(namespace, 'cronworkflows', () => true);
          if (!status?.lastScheduledTime) return true;
        }
        await begun(namespace);
        return false;
      }),
    ),
  );
  const succeeds = await Promise.all(
    namespaces.map(
      async (namespace, index) => !isRefused[index] && (await ended(namespace)).status.phase === 'Succeeded',
    ),
  );
  expect(SUPPLIED.map(({ name }, index) => [name, succeeds[index]])).toEqual(
    SUPPLIED.map(({ name, runs }) => [name, runs]),
  );
});

it('merges timing field by field, as we do, and the editor reads it', async () => {
  const spec = {
    activeDeadlineSeconds: 7000,
    retryStrategy: { limit: 2, backoff: { duration: '3s' } },
    templateDefaults: { timeout: '50m' },
  };
  const base = (own: object) =>
    argo('WorkflowTemplate', { ...own, entrypoint: 'main', templates: [work('main')] }, 'base');
  const made = argo('Workflow', { workflowTemplateRef: { name: 'base' } });
  const cases = [
    [workflow({}, work('main'))],
    [workflow({ activeDeadlineSeconds: 9000, retryStrategy: { retryPolicy: 'Always' } }, work('main'))],
    [workflow({ retryStrategy: { limit: 0 }, templateDefaults: { timeout: '9m' } }, work('main'))],
    [base({ activeDeadlineSeconds: 8000, retryStrategy: { backoff: { factor: 2 } } }), made],
  ];
  const namespaces = await namespacesFor(cases);
  const [report, ...stored] = await under(controller(spec), () =>
    Promise.all([
      readEngines(connect(undefined, { KUBECONFIG: enginesKubeconfig() }), 'default'),
      ...cases.map(async (documents, index) => (await begun(await start(documents, namespaces[index])))[0]),
    ]),
  );
  expect(report.settings).toMatchObject({ workflowDefaults: { spec }, defaultWorkspace: false });

  function sums(documents: object[]) {
    const phase = projectOf({ 'run.yaml': documents }).analysesOf(FILE).at(-1)!.budgets[0].root.parts[0].node;
    const { limit, retry } = phase.parts[0].work;
    return [phase.work.limit?.amount, limit?.amount, retry?.count, retry?.backoff, retry?.policy];
  }
  const merged = ({ spec, status }) =>
    argo('Workflow', { ...(status.storedWorkflowTemplateSpec ?? spec), workflowTemplateRef: undefined });
  expect(cases.map((documents) => sums([controller(spec), ...documents]))).toEqual(
    stored.map((one) => sums([merged(one)])),
  );
});

it("ends an untimed task at Tekton's default, and binds a Task's workspaces but not a Pipeline's", async () => {
  const map = configMap('tekton-pipelines', 'config-defaults', {
    'default-timeout-minutes': '1',
    'default-task-run-workspace-binding': 'emptyDir: {}',
  });
  const workspaces = [{ name: 'source' }];
  const bound = { workspaces, steps: [step('touch $(workspaces.source.path)/a')] };
  const pipeline = tekton('Pipeline', { tasks: [{ name: 'wait', taskSpec: { steps: [step('sleep 70')] } }] });
  const runOf = (timeouts: object) => [pipeline, tekton('PipelineRun', { pipelineRef: { name: 'sample' }, timeouts })];
  const unbound = (more: object) => [
    tekton('Task', bound),
    tekton('PipelineRun', {
      timeouts: { tasks: '5m', pipeline: '5m' },
      pipelineSpec: { ...more, tasks: [{ name: 'use', taskRef: { name: 'sample' } }] },
    }),
  ];
  const cases: [object[], string][] = [
    [runOf({ pipeline: '5m' }), 'Failed'],
    [runOf({ pipeline: '5m', tasks: '4m' }), 'Succeeded'],
    [unbound({}), 'Succeeded'],
    [unbound({ workspaces }), 'InvalidWorkspaceBindings'],
  ];
  const namespaces = await namespacesFor(cases);
  await under(map, () =>
    Promise.all(
      cases.map(async ([documents], index) => {
        const namespace = await start(documents, namespaces[index]);
        // A TaskRun keeps the timeout that it is made with, but is given the default workspace anew each time.
        await (documents[0] === pipeline ? until(namespace, 'taskruns', () => true) : ended(namespace, 'pipelineruns'));
      }),
    ),
  );
  for (const [index, [documents, reason]] of cases.entries()) {
    expect((await ended(namespaces[index], 'pipelineruns')).status.conditions[0].reason).toBe(reason);
    expect(lint([map, ...documents]).some(({ severity }) => severity === 'error')).toBe(reason !== 'Succeeded');
  }
  expect((await ended(namespaces[0], 'taskruns')).status.conditions[0].reason).toBe('TaskRunTimeout');
  expect(verdicts(lint([map, pipeline]))).toEqual(['info default-timeout-applies']);
});
