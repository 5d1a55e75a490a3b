// One context's authenticated, pooled transport. Most callers want api.ts instead.
import type { AgentOptions, RequestOptions } from 'node:https';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { HttpMethod, RequestContext, type KubeConfig } from '@kubernetes/client-node';
import { Agent, request, type Dispatcher } from 'undici';
import { kubeConfigFor } from './credentials';
import { ClusterError, CUT, hasStatus, isProblem, networkError, notInstalled, refusalError } from './errors';
import { findContext, readKubeconfig, type ContextSettings, type Environment } from './kubeconfig';
import { groupPath, pathOf } from './resources';
import type { Target } from './target';
import { abortable, deadline, sleep, type Deadline } from './time';

export interface CallOptions {
  /** When it fires, the call rejects with its reason. */
  signal?: AbortSignal;
  /** 30 s unless given. For a stream it covers only the wait for the response to begin. */
  timeoutMs?: number;
  query?: Record<string, string | number | boolean | undefined>;
}

export interface Call extends CallOptions {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Sent as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** Calls take a target or a raw path, and reject with a `ClusterError`. Only a GET is ever repeated. */
export interface Connection {
  readonly context: string;
  /** The context's own namespace. */
  readonly namespace: string;
  /** For the client library's `Exec`. Ask each time: it is replaced after a new login. */
  kubeConfig(): KubeConfig;
  json<T>(target: Target | string, call?: Call): Promise<T>;
  text(target: Target | string, call?: Call): Promise<string>;
  /** The caller must iterate the result, or fire its signal, to release the socket. */
  stream(target: Target | string, call?: Call): Promise<AsyncIterable<Buffer>>;
  /** Reads the credentials again, also when a login program is still waiting for someone. */
  logInAgain(): void;
  close(): void;
}

const TIME_LIMIT = 30_000;
const VERBS = { GET: 'get', POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const inflate = promisify(gunzip);

/** Contacts nothing yet. Without a name it takes the kubeconfig's current context, once and for all. */
export const connect = (context?: string, env: Environment = process.env): Connection =>
  new PooledConnection(findContext(readKubeconfig(env), context), env);

class PooledConnection implements Connection {
  readonly context: string;
  readonly namespace: string;
  private config: KubeConfig;
  private pool?: { identity: string; dispatcher: Promise<Dispatcher> };
  private closed = false;

  constructor(
    private readonly settings: ContextSettings,
    private readonly env: Environment,
  ) {
    this.context = settings.name;
    this.namespace = settings.namespace;
    this.config = kubeConfigFor(settings, env);
  }

  kubeConfig(): KubeConfig {
    return this.config;
  }

  async json<T>(target: Target | string, call: Call = {}): Promise<T> {
    const text = await this.text(target, call);
    try {
      return JSON.parse(text) as T;
    } catch {
      const advice = 'Check its address, and whether a proxy wants you to log in.';
      throw new ClusterError('unreachable', `Context "${this.context}" did not answer as Kubernetes does. ${advice}`);
    }
  }

  async text(target: Target | string, call: Call = {}): Promise<string> {
    const limit = deadline(call.timeoutMs ?? TIME_LIMIT, call.signal);
    try {
      const headers = { 'accept-encoding': 'gzip', ...call.headers };
      return await readText(await this.send(target, { ...call, headers, signal: limit.signal }));
    } catch (error) {
      throw this.explain(error, call, limit);
    } finally {
      limit.end();
    }
  }

  async stream(target: Target | string, call: Call = {}): Promise<AsyncIterable<Buffer>> {
    const limit = deadline(call.timeoutMs ?? TIME_LIMIT, call.signal);
    try {
      const { body } = await this.send(target, { ...call, signal: limit.signal });
      limit.lift();
      // An abort before the first read would otherwise be an uncaught error event.
      body.on('error', () => undefined);
      return this.chunks(body, call, limit);
    } catch (error) {
      const failure = this.explain(error, call, limit);
      limit.end();
      throw failure;
    }
  }

  logInAgain(): void {
    this.renew(this.config);
  }

  close(): void {
    this.closed = true;
    void this.pool?.dispatcher.then((dispatcher) => dispatcher.destroy()).catch(() => undefined);
  }

  private async *chunks(body: AsyncIterable<Buffer>, call: Call, limit: Deadline): AsyncIterable<Buffer> {
    try {
      yield* body;
    } catch (error) {
      throw this.explain(error, call, limit);
    } finally {
      limit.end();
    }
  }

  private explain(error: unknown, call: Call, limit: Deadline): unknown {
    if (call.signal?.aborted) return call.signal.reason;
    if (error instanceof ClusterError) return error;
    const { host } = new URL(this.settings.cluster.server);
    if (!limit.expired()) return networkError(this.context, host, error);
    const seconds = (call.timeoutMs ?? TIME_LIMIT) / 1000;
    const advice = `Check your network and your VPN${this.settings.user.exec ? ', and finish any login' : ''}.`;
    return new ClusterError('timeout', `Context "${this.context}" at ${host} gave no answer in ${seconds}s. ${advice}`);
  }

  /** Tries a resource's older version too, except for a new object, which is written for one version. */
  private async send(target: Target | string, call: Call & { signal: AbortSignal }): Promise<Dispatcher.ResponseData> {
    try {
      return await this.persist(target, call);
    } catch (error) {
      if (typeof target === 'string' || !isProblem(error, 'not-installed')) throw error;
      const version = target.resource.older;
      if (!version || call.method === 'POST') throw error;
      return this.persist({ ...target, resource: { ...target.resource, version } }, call).catch((second) => {
        throw isProblem(second, 'not-installed') ? error : second;
      });
    }
  }

  private async persist(
    target: Target | string,
    call: Call & { signal: AbortSignal },
  ): Promise<Dispatcher.ResponseData> {
    const reads = (call.method ?? 'GET') === 'GET';
    for (let tries = 1; ; tries++) {
      const config = this.config;
      try {
        return await this.attempt(config, target, call);
      } catch (error) {
        call.signal.throwIfAborted();
        const { code, retryAfterSeconds } = error as { code?: string; retryAfterSeconds?: number };
        if (isProblem(error, 'login', 'config')) this.renew(config);
        // A 401 means that nothing was done, so any call can go again. A pooled socket may have died while idle.
        const again = hasStatus(error, 401) || (reads && CUT.test(code ?? ''));
        if (again && tries === 1) continue;
        if (reads && retryAfterSeconds !== undefined && retryAfterSeconds <= 5 && tries < 4) {
          await sleep(retryAfterSeconds * 1000, call.signal);
        } else if (isProblem(error, 'forbidden') && typeof target !== 'string' && (await this.lacks(target, call))) {
          throw notInstalled(this.context, target);
        } else throw error;
      }
    }
  }

  private async attempt(
    config: KubeConfig,
    target: Target | string,
    { method = 'GET', body, headers, signal, query }: Call & { signal: AbortSignal },
  ): Promise<Dispatcher.ResponseData> {
    const credentials: RequestOptions = {};
    await abortable(config.applyToHTTPSOptions(credentials), signal);
    const sent = request(this.settings.cluster.server + addressOf(target, query), {
      method,
      signal,
      dispatcher: await this.dispatcher(config, credentials),
      // Our own limits apply instead: a followed log may be silent for hours.
      bodyTimeout: 0,
      headersTimeout: 0,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: {
        accept: 'application/json, */*',
        'user-agent': 'headroom',
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...(credentials.headers as Record<string, string>),
        ...headers,
      },
    });
    // undici notices a signal only once it has a connection.
    const response = await abortable(sent, signal);
    if (response.statusCode < 300) return response;

    const collection = method === 'GET' && typeof target !== 'string' && target.name === undefined;
    throw refusalError({
      context: this.context,
      verb: query?.watch ? 'watch' : collection ? 'list' : VERBS[method],
      target,
      status: response.statusCode,
      text: await readText(response),
      retryAfter: response.headers['retry-after']?.toString(),
    });
  }

  /** Takes up a new login. The server stays the same, so that no operation can change cluster half-way. */
  private renew(failed: KubeConfig): void {
    if (this.config !== failed) return;
    const latest = findContext(readKubeconfig(this.env), this.context);
    const same = latest.cluster.server === this.settings.cluster.server;
    this.config = kubeConfigFor(same ? latest : this.settings, this.env);
  }

  /** Rights are checked before existence, so a missing CRD looks like a missing right to anyone but an administrator. */
  private async lacks({ resource }: Target, { signal }: Call): Promise<boolean> {
    if (!resource.product) return false;
    return this.json<{ resources: { name: string }[] }>(groupPath(resource), { signal }).then(
      ({ resources }) => !resources.some(({ name }) => name === resource.plural),
      (error) => hasStatus(error, 404),
    );
  }

  private dispatcher(config: KubeConfig, credentials: RequestOptions): Promise<Dispatcher> {
    if (this.closed) throw new ClusterError('config', `Context "${this.context}" has changed in the kubeconfig.`);
    const identity = [credentials.ca, credentials.cert, credentials.key].map(String).join();
    if (this.pool?.identity !== identity) {
      // Lets calls that are under way finish with the old certificate.
      void this.pool?.dispatcher.then((dispatcher) => dispatcher.close()).catch(() => undefined);
      this.pool = { identity, dispatcher: openPool(config, credentials) };
    }
    return this.pool.dispatcher;
  }
}

async function openPool(config: KubeConfig, credentials: RequestOptions): Promise<Dispatcher> {
  const options = config.createDispatcherOptions(config.getCurrentCluster(), credentials as AgentOptions);
  if (options.type === 'none' || options.type === 'agent') {
    return new Agent({ keepAliveTimeout: 30_000, connect: options.type === 'agent' ? options.connect : {} });
  }
  // The library's way through HTTP and SOCKS proxies is only to be had from a request of its own.
  const proxied = new RequestContext(config.getCurrentCluster()!.server, HttpMethod.GET);
  await config.applySecurityAuthentication(proxied);
  return proxied.getDispatcher()!;
}

function addressOf(target: Target | string, query: Call['query'] = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)])).toString();
  return (typeof target === 'string' ? target : pathOf(target)) + (search && `?${search}`);
}

async function readText({ headers, body }: Dispatcher.ResponseData): Promise<string> {
  const bytes = Buffer.from(await body.arrayBuffer());
  return (headers['content-encoding'] === 'gzip' ? await inflate(bytes) : bytes).toString();
}
