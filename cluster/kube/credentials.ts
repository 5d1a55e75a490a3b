// Who a context's calls are made as, chosen from its user's entries in kubectl's order.
import { ClusterError } from './errors';
import { fileOrData, findContext, readKubeconfig, type ContextSettings, type UserEntry } from './kubeconfig';
import { oidcCredential } from './oidc';
import { askPlugin, type Credential } from './plugin';
import { AbandonedLogin, runProgram, type LoginOptions, type Runner } from './program';
import { proxyFromEnvironment } from './proxy';
import type { Environment } from './system';
import type { Route } from './transport';
import { certificatesIn } from './trust';
import { whyUnusable } from './usable';

/** All that one call needs. */
export interface Access {
  route: Route;
  headers: Record<string, string | string[]>;
  /** The part that a login program gave. */
  issued?: Credential;
}

export class Credentials {
  private issued?: Credential;
  private asking?: Promise<Credential>;
  private abandoned?: AbandonedLogin;
  private readonly closed = new AbortController();

  constructor(
    private settings: ContextSettings,
    private readonly env: Environment,
    private readonly options: LoginOptions,
  ) {}

  /** Files are read each time, because tokens and certificates are rotated. */
  async access(): Promise<Access> {
    const { name, cluster, user } = this.settings;
    const unusable = (why: string): ClusterError =>
      new ClusterError('config', `Context "${name}" cannot be used: ${why}. Repair the kubeconfig, then retry.`);
    const fault = whyUnusable(this.settings);
    if (fault) throw unusable(fault);

    const proxy = cluster['proxy-url'] || proxyFromEnvironment(cluster.server, this.env);
    const trust = { insecure: cluster['insecure-skip-tls-verify'] === true, serverName: cluster['tls-server-name'] };
    // As in kubectl, credentials never travel over plain HTTP, but a user to impersonate does.
    if (!cluster.server.startsWith('https:')) return { route: { ...trust, proxy }, headers: impersonation(user) };

    const authority = fileOrData(name, cluster, 'certificate-authority');
    if (authority && !certificatesIn(authority).length)
      throw unusable('its certificate-authority holds no PEM certificate');
    const cert = fileOrData(name, user, 'client-certificate');
    const key = cert && fileOrData(name, user, 'client-key');
    const written = writtenAuthorization(this.settings);
    const issued = !written && (user['auth-provider'] || (user.exec && !cert)) ? await this.logIn() : undefined;
    const authorization = issued?.token ? `Bearer ${issued.token}` : written;
    if (authorization && /[^\t -~]/.test(authorization)) throw unusable('its token holds a line break or the like');
    return {
      route: { ...trust, proxy, authority, cert: issued?.cert ?? cert, key: issued?.key ?? key },
      headers: { ...(authorization && { authorization }), ...impersonation(user) },
      issued,
    };
  }

  /** Takes up a new login from the kubeconfig, and forgets a refused one unless another call has already replaced it. */
  renew(refused?: Access): void {
    if (refused?.issued === this.issued) this.issued = undefined;
    const before = JSON.stringify(this.settings);
    if (JSON.stringify(this.reread()) !== before) this.issued = this.abandoned = undefined;
  }

  allowLogin(): void {
    this.abandoned = undefined;
  }

  close(): void {
    this.closed.abort();
  }

  /** The server stays the same, so that no operation can change cluster half-way. */
  private reread(): ContextSettings {
    const latest = findContext(readKubeconfig(this.env), this.settings.name);
    if (latest.cluster.server === this.settings.cluster.server) this.settings = latest;
    return this.settings;
  }

  /** Concurrent calls get the same object, so that their refusals lead to one new login. */
  private async logIn(): Promise<Credential> {
    if (this.issued && (this.issued.expires ?? Infinity) > Date.now()) return this.issued;
    if (this.abandoned) throw this.abandoned;
    return (this.asking ??= this.ask().finally(() => (this.asking = undefined)));
  }

  private async ask(): Promise<Credential> {
    const { exec } = this.settings.user;
    const run: Runner = (program) => runProgram(program, this.options, this.closed.signal);
    try {
      return (this.issued = await (exec
        ? askPlugin(this.settings, exec, this.env, run)
        : oidcCredential(() => this.reread(), this.env, run)));
    } catch (error) {
      if (error instanceof AbandonedLogin) this.abandoned = error;
      throw error;
    }
  }
}

function writtenAuthorization({ name, user }: ContextSettings): string | undefined {
  if (user.username) return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  let token;
  try {
    token = fileOrData(name, { folder: user.folder, tokenFile: user.tokenFile }, 'tokenFile')?.trim();
    if (token === '')
      throw new ClusterError('login', `The tokenFile of context "${name}" is empty. Log in again, then retry.`);
  } catch (error) {
    if (!user.token) throw error;
  }
  token ||= user.token;
  return token && `Bearer ${token}`;
}

function impersonation(user: UserEntry): Access['headers'] {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const headers = {
    'Impersonate-User': [user.as],
    'Impersonate-Uid': [user['as-uid']],
    'Impersonate-Group': user['as-groups'],
    ...Object.fromEntries(extra.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values])),
  };
  // A header is sent byte by byte, and the server reads it as UTF-8.
  const bytes = (value?: string): string[] => (value ? [Buffer.from(value).toString('latin1')] : []);
  return Object.fromEntries(Object.entries(headers).map(([name, values]) => [name, values?.flatMap(bytes) ?? []]));
}
