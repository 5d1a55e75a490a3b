// A cluster that already has Tekton's and Argo's controllers. Only HEADROOM_ENGINES_KUBECONFIG can name it.
import { execFile, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { IMAGE, KUBECTL } from '../support/cluster';

export function enginesKubeconfig(): string {
  const path = process.env.HEADROOM_ENGINES_KUBECONFIG;
  if (!path)
    throw new Error('Set HEADROOM_ENGINES_KUBECONFIG to the kubeconfig of a throw-away cluster with controllers.');
  return path;
}

export const program = existsSync(KUBECTL) ? KUBECTL : 'kubectl';

/** `input` is sent as JSON unless it is text. */
export async function kubectl(args: string[], input: unknown = ''): Promise<string> {
  const running = promisify(execFile)(program, [`--kubeconfig=${enginesKubeconfig()}`, ...args], {
    maxBuffer: 2 ** 28,
  });
  const text = typeof input === 'string' ? input : JSON.stringify(input);
  running.child.stdin?.end(text.replaceAll(IMAGE, process.env.HEADROOM_ENGINES_IMAGE ?? IMAGE));
  return (await running).stdout;
}

/** Calls `onEvent` with each watch event under an API path, until the returned function is called. */
export function watchPath(path: string, onEvent: (event) => void): () => void {
  const child = spawn(program, [
    `--kubeconfig=${enginesKubeconfig()}`,
    'get',
    '--raw',
    `${path}?watch=1&resourceVersion=0`,
  ]);
  const lines = createInterface({ input: child.stdout }).on('line', (line) => onEvent(JSON.parse(line)));
  return () => {
    lines.removeAllListeners('line');
    child.kill();
  };
}

/** Creates a namespace whose default account may do what Argo's executor, agent and artifact collector need. */
export async function createNamespace(name: string): Promise<void> {
  await kubectl(['create', 'namespace', name]);
  await kubectl(['wait', '--for=create', '-n', name, 'serviceaccount/default']);
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const metadata = { name: 'executor' };
  const resources = ['workflowtaskresults', 'workflowtasksets', 'workflowartifactgctasks'];
  const items = [
    {
      apiVersion,
      kind: 'Role',
      metadata,
      rules: [
        {
          apiGroups: ['argoproj.io'],
          resources: resources.flatMap((resource) => [resource, `${resource}/status`]),
          verbs: ['create', 'list', 'patch', 'watch'],
        },
      ],
    },
    {
      apiVersion,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', ...metadata },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: name }],
    },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/service-account-token',
      metadata: {
        name: 'default.service-account-token',
        annotations: { 'kubernetes.io/service-account.name': 'default' },
      },
    },
  ];
  await kubectl(['create', '-n', name, '-f', '-'], { apiVersion: 'v1', kind: 'List', items });
}

export const deleteNamespace = (name: string): Promise<string> =>
  kubectl(['delete', 'namespace', name, '--wait=false']);

/** Adds to a controller's ConfigMap, and returns a function that puts it back. */
export async function configure({ metadata: { name, namespace }, data }): Promise<() => Promise<string>> {
  const target = ['configmap', name, '-n', namespace];
  const before = JSON.parse(await kubectl(['get', ...target, '-o', 'json'])).data ?? {};
  const set = (values: object) => kubectl(['patch', ...target, '--type=merge', '-p', JSON.stringify({ data: values })]);
  await set(data);
  return () => set(Object.fromEntries(Object.keys(data).map((key) => [key, before[key] ?? null])));
}
