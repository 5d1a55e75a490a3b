// Hands one context to the client library, adding what kubectl does and the library leaves out.
import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { brief, messageOf } from '../../core/base';
import { ClusterError } from './errors';
import type { ContextSettings, Environment, ExecEntry, UserEntry } from './kubeconfig';
import { proxyFromEnvironment } from './proxy';

class ContextConfig extends KubeConfig {
  private pending?: Promise<RequestOptions>;

  constructor(private readonly settings: ContextSettings) {
    super();
  }

  /** Concurrent calls share one run of the credential plugin, which may open a browser. */
  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    this.pending ??= this.authenticate().finally(() => (this.pending = undefined));
    const { headers, ...transport } = await this.pending;
    Object.assign(options, transport, { headers: { ...options.headers, ...headers } });
  }

  private async authenticate(): Promise<RequestOptions> {
    const { user } = this.settings;
    const options: RequestOptions = {};
    try {
      await super.applyToHTTPSOptions(options);
      // Read each time, because such tokens are rotated.
      const token = user.tokenFile && readFileSync(resolve(user.folder, user.tokenFile), 'utf8').trim();
      const basic = options.auth && `Basic ${Buffer.from(options.auth).toString('base64')}`;
      const authorization = token ? `Bearer ${token}` : basic;
      const headers = {
        ...options.headers,
        ...(authorization && { Authorization: authorization }),
        ...impersonation(user),
      };
      return { ...options, headers };
    } catch (error) {
      throw loginError(this.settings, error);
    }
  }
}

function impersonation(user: UserEntry): Record<string, string | string[]> {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  return {
    ...(user.as && { 'Impersonate-User': user.as }),
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
    ...(user['as-groups']?.length && { 'Impersonate-Group': user['as-groups'] }),
    ...Object.fromEntries(extra.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values])),
  };
}

function loginError({ name, user }: ContextSettings, error: unknown): ClusterError {
  const { code, syscall, path } = error as NodeJS.ErrnoException;
  if (syscall && !syscall.startsWith('spawn')) {
    return new ClusterError('config', `Context "${name}" needs the file ${path}, which cannot be read (${code}).`);
  }
  const plugin = `The login program "${user.exec?.command}" of context "${name}"`;
  if (syscall) {
    const advice = brief(user.exec?.installHint ?? "Install it, or put it on the editor's PATH.");
    return new ClusterError('login', `${plugin} cannot be started (${code}). ${advice}`);
  }
  // A parser's message quotes its input, which here may be a token.
  const unreadable = error instanceof SyntaxError || error instanceof TypeError;
  const cause = unreadable ? 'it gave no credential' : brief(messageOf(error), 300).replace(/\.$/, '');
  const subject = user.exec ? plugin : `The login for context "${name}"`;
  return new ClusterError('login', `${subject} failed${cause && `: ${cause}`}. Log in again, then retry.`);
}

function plugin({ cluster, user }: ContextSettings, exec: ExecEntry): ExecEntry {
  const { server, extensions } = cluster;
  const authority = cluster['certificate-authority'];
  const about = exec.provideClusterInfo && {
    server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data':
      cluster['certificate-authority-data'] ??
      (authority && readFileSync(resolve(cluster.folder, authority), 'base64')),
    'proxy-url': cluster['proxy-url'],
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
  const spec = { interactive: false, cluster: about || undefined };
  const value = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec });
  return {
    ...exec,
    command: exec.command && /[/\\]/.test(exec.command) ? resolve(user.folder, exec.command) : exec.command,
    env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }],
  };
}

export function kubeConfigFor(settings: ContextSettings, env: Environment): KubeConfig {
  const { cluster, user, name } = settings;
  const file = (folder: string, path?: string): string | undefined => path && resolve(folder, path);
  const config = new ContextConfig(settings);
  try {
    config.loadFromClusterAndUser(
      {
        name,
        server: cluster.server,
        caData: cluster['certificate-authority-data'],
        caFile: file(cluster.folder, cluster['certificate-authority']),
        // The library refuses plain HTTP, as `kubectl proxy` serves it, unless this is set.
        skipTLSVerify: cluster['insecure-skip-tls-verify'] === true || cluster.server.startsWith('http:'),
        tlsServerName: cluster['tls-server-name'],
        proxyUrl: cluster['proxy-url'] || proxyFromEnvironment(cluster.server, env),
      },
      {
        name,
        certData: user['client-certificate-data'],
        certFile: file(user.folder, user['client-certificate']),
        keyData: user['client-key-data'],
        keyFile: file(user.folder, user['client-key']),
        token: user.token,
        username: user.username,
        password: user.password,
        authProvider: user['auth-provider'],
        exec: user.exec && plugin(settings, user.exec),
      },
    );
    if (user.exec) config.loadExecCredentialPluginPolicyFromKuberc();
  } catch (error) {
    throw loginError(settings, error);
  }
  return config;
}
