// The real Kubernetes of test/cluster/test-cluster, for any tier. The first caller in a test run starts it, the others
// share it, and it stops by itself when that run's process ends. TEST_CLUSTER_NAME, _PORT and _STATE are honoured, and
// a cluster that is already up under them is used and left running.
import { execFile, spawn } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { findOnPath, Unavailable } from './tools';

export const IMAGE = 'localhost/busybox:test';

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

export interface TestCluster {
  /** The path of an administrator's kubeconfig, which uses a client certificate. */
  kubeconfig: string;
  context: string;
  port: number;
  /** The folder with `ca.crt`, `admin.crt` and `admin.key`. It is deleted with the cluster. */
  state: string;
  kubectlPath: string;
  /** Runs kubectl as the administrator. `input` is sent as JSON unless it is text. */
  kubectl(args: string[], input?: unknown): Promise<string>;
  /** Creates a namespace with a fresh name, ready for pods. */
  namespace(prefix: string): Promise<string>;
  /** The path of a kubeconfig for a new user, with `rules` in one namespace and `clusterRules` everywhere.
   * `roles` are those of docs/rbac.yaml, bound as docs/rights.md says. */
  user(namespace: string, rules: Rule[], clusterRules?: Rule[], roles?: string[]): Promise<string>;
  /** The path of a copy of the administrator's kubeconfig with another server, such as `https://kube.test:PORT`. */
  through(server: string): string;
}

const run = promisify(execFile);
const fresh = (prefix: string): string => `${prefix}-${randomBytes(3).toString('hex')}`;
const tools =
  process.env.TEST_CLUSTER_TOOLS ?? join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'test-cluster');
export const KUBECTL = join(tools, 'conda/bin/kubectl');
// Vitest runs each file in a child process.
const owner = process.env.VITEST ? process.ppid : process.pid;
const name = process.env.TEST_CLUSTER_NAME ?? `headroom-${owner}`;
const state = process.env.TEST_CLUSTER_STATE ?? join(tmpdir(), name);
const canRunNodes = (): boolean => process.getuid?.() === 0 && existsSync('/sys/fs/cgroup/memory');

/** For `toolsFor`. Without `nodes`, an API server with no kubelets will do. */
export function checkCluster({ nodes = false } = {}): true {
  const lacking = ['apt-get', 'flock', 'micromamba', 'openssl', ...(canRunNodes() ? ['ip'] : [])].find(
    (program) => !findOnPath(program),
  );
  if (lacking) throw new Unavailable(`the test cluster needs ${lacking} on PATH.`);
  if (nodes && !canRunNodes()) throw new Unavailable('nodes that run pods need root and cgroup v1.');
  return true;
}

/** `root` is the project's folder. */
export async function startCluster(root = '.'): Promise<TestCluster> {
  const port = process.env.TEST_CLUSTER_PORT ?? String(await freePorts());
  const env = { ...process.env, TEST_CLUSTER_NAME: name, TEST_CLUSTER_STATE: state, TEST_CLUSTER_PORT: port };
  const script = resolve(root, 'test/cluster/test-cluster');
  const mode = canRunNodes() ? [] : ['--control-plane-only'];
  const { stdout } = await run('flock', ['--close', script, 'bash', script, 'share', String(owner), ...mode], { env });
  return describe(stdout.trim());
}

/** Waits for the other test files to leave the nodes alone (`exclusive`) or only to stop draining them. */
export async function reserveNodes(exclusive: boolean): Promise<() => void> {
  const holder = spawn('flock', [exclusive ? '--exclusive' : '--shared', state, 'cat']);
  holder.stdin.write('\n');
  await once(holder.stdout, 'data');
  return () => holder.stdin.end();
}

/** The first of three in a row, below the range that the kernel hands out. */
async function freePorts(): Promise<number> {
  const isFree = (port: number): Promise<boolean> =>
    new Promise((answer) => {
      const server = createServer().on('error', () => answer(false));
      server.listen(port, '127.0.0.1', () => server.close(() => answer(true)));
    });
  for (;;) {
    const port = randomInt(20_000, 32_000);
    if ((await Promise.all([port, port + 1, port + 2].map(isFree))).every(Boolean)) return port;
  }
}

function describe(kubeconfig: string): TestCluster {
  const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(state, 'cache')}`];
  const text = readFileSync(kubeconfig, 'utf8');
  const save = (content: string): string => {
    const path = join(state, fresh('kubeconfig'));
    writeFileSync(path, content);
    return path;
  };

  const kubectl: TestCluster['kubectl'] = async (args, input) => {
    const running = run(KUBECTL, [...flags, ...args], { maxBuffer: 2 ** 28 });
    running.child.stdin?.end(typeof input === 'object' ? JSON.stringify(input) : (input as string | undefined));
    return (await running).stdout;
  };
  const createAll = (items: object[]): Promise<string> =>
    kubectl(['create', '--validate=false', '-f', '-'], { apiVersion: 'v1', kind: 'List', items });

  return {
    kubeconfig,
    context: /^current-context: (.+)$/m.exec(text)![1]!,
    port: Number(/127\.0\.0\.1:(\d+)/.exec(text)![1]),
    state,
    kubectlPath: KUBECTL,
    kubectl,
    through: (server) => save(text.replace(/https:[^"]+/, server)),

    async namespace(prefix) {
      const namespace = fresh(prefix);
      await kubectl(['create', 'namespace', namespace]);
      await kubectl(['wait', '--for=create', '-n', namespace, 'serviceaccount/default']);
      return namespace;
    },

    async user(namespace, rules, clusterRules = [], roles = []) {
      const user = fresh('user');
      const apiVersion = 'rbac.authorization.k8s.io/v1';
      const subjects = [{ kind: 'ServiceAccount', name: user, namespace }];
      const grant = (kind: string, metadata: object, granted: Rule[]): object[] => [
        { apiVersion, kind, metadata, rules: granted },
        { apiVersion, kind: `${kind}Binding`, metadata, subjects, roleRef: { kind, name: user } },
      ];
      await createAll([
        { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: user, namespace } },
        ...grant('Role', { name: user, namespace }, rules),
        ...grant('ClusterRole', { name: user }, clusterRules),
        ...roles.map((name) => ({
          apiVersion,
          kind: name === 'headroom-drain' ? 'ClusterRoleBinding' : 'RoleBinding',
          metadata: { name: `${user}-${name}`, namespace },
          subjects,
          roleRef: { kind: 'ClusterRole', name },
        })),
      ]);
      const token = await kubectl(['create', 'token', user, '-n', namespace]);
      return save(
        text
          .replace(/user: \{ client-cert.*/, `user: { token: ${token.trim()} }`)
          .replace('namespace: default', `namespace: ${namespace}`),
      );
    },
  };
}
