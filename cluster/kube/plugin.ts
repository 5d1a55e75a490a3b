// Credential plugins: the `exec` of a kubeconfig's user.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseKubercExecCredentialPluginPolicy } from '@kubernetes/client-node';
import { brief, isObject, messageOf, objectOf, textOf } from '../../core/base';
import { ClusterError } from './errors';
import { fileOrData, parseYaml, type ContextSettings, type ExecEntry } from './kubeconfig';
import { programError, type Runner } from './program';
import { findProgram, homeFolder, mergeEnvironments, type Environment } from './system';

export interface Credential {
  token?: string;
  cert?: string;
  key?: string;
  /** In milliseconds since 1970. Without it, the credential lasts until the server refuses it. */
  expires?: number;
}

export async function askPlugin(
  settings: ContextSettings,
  exec: ExecEntry,
  env: Environment,
  run: Runner,
): Promise<Credential> {
  const { command: name = '', apiVersion } = exec;
  const failure = (what: string): ClusterError => programError(settings.name, name, what);
  if (exec.interactiveMode === 'Always') {
    const advice = 'If it keeps its token, log in with kubectl and set IfAvailable in the kubeconfig.';
    throw failure(`needs a terminal (interactiveMode: Always), and gets none here. ${advice}`);
  }
  const file = findProgram(name, settings.user.folder, env);
  if (!file)
    throw failure(
      `was not found, or is not executable. ${brief(exec.installHint || 'Install it, or put it on PATH.')}`,
    );
  const forbiddenBy = forbiddingKuberc(settings.name, file, env);
  if (forbiddenBy) throw failure(`is not allowed by the credentialPluginPolicy of ${forbiddenBy}.`);

  const spec = { interactive: false, cluster: exec.provideClusterInfo ? clusterInfo(settings) : undefined };
  const variables = mergeEnvironments([
    env,
    ...(exec.env ?? []).map((variable) => ({ [variable.name]: variable.value ?? '' })),
    { KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }) },
  ]);
  const command = { file, args: exec.args ?? [], env: variables };
  const answer = await run({ ...command, context: settings.name, name, identity: JSON.stringify(command) });
  const credential = readAnswer(answer, apiVersion);
  if (typeof credential === 'string') throw failure(`failed: ${credential}. Log in again, then retry.`);
  return credential;
}

/** The credential, or what is wrong with it, in words that quote none of it. */
function readAnswer(text: string, apiVersion?: string): Credential | string {
  const answer = objectOf(parseYaml(text).value);
  const { status, kind = 'ExecCredential' } = answer;
  if (!isObject(status) || kind !== 'ExecCredential') return 'it gave no credential';
  if (answer.apiVersion !== apiVersion) return `it did not answer in ${apiVersion}, the apiVersion in the kubeconfig`;
  const [token, cert, key] = [status.token, status.clientCertificateData, status.clientKeyData].map(textOf);
  if (!cert !== !key) return 'it gave only one of a certificate and its key';
  if (!token && !cert) return 'it gave no credential';
  if ((status.expirationTimestamp ?? null) === null) return { token, cert, key };
  const expires = Date.parse(
    /^\d{4}-.*T.*(Z|[+-]\d\d:\d\d)$/.exec(textOf(status.expirationTimestamp) ?? '')?.[0] ?? '',
  );
  return Number.isNaN(expires) ? 'its expirationTimestamp is not a time' : { token, cert, key, expires };
}

function clusterInfo({ name, cluster }: ContextSettings): object {
  const authority = fileOrData(name, cluster, 'certificate-authority');
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'],
    config: cluster.extensions?.find((entry) => entry.name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}

/** From 1.35, kubectl's preferences can say which plugins may run. Gives their path if they forbid this one. */
function forbiddingKuberc(context: string, program: string, env: Environment): string | undefined {
  if (env.KUBERC === 'off' || env.KUBECTL_KUBERC === 'false') return undefined;
  const kuberc = env.KUBERC || join(homeFolder(env), '.kube', 'kuberc');
  const text = env.KUBERC || existsSync(kuberc) ? fileOrData(context, { folder: '.', kuberc }, 'kuberc') : undefined;
  // The library refuses the older versions of the file, which have no policy.
  if (!text?.includes('credentialPlugin')) return undefined;
  try {
    const { credentialPluginPolicy: policy, credentialPluginAllowlist: list } =
      parseKubercExecCredentialPluginPolicy(text);
    const isListed = list?.some((entry) => findProgram(entry.command || entry.name || '', '.', env) === program);
    return policy === 'DenyAll' || (policy === 'Allowlist' && !isListed) ? kuberc : undefined;
  } catch (error) {
    throw new ClusterError('config', `The plugin policy in ${kuberc} cannot be used: ${brief(messageOf(error), 200)}`);
  }
}
