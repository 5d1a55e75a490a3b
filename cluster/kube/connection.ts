// One context's authenticated, pooled transport. Most callers want api.ts instead.
import { buffer } from 'node:stream/consumers';
import { isDeepStrictEqual, promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { request, type Dispatcher } from 'undici';
import { Credentials, type Access } from './credentials';
import { ClusterError, CUT, hasStatus, isProblem, networkError, notInstalled, refusalError } from './errors';
import { findContext, readKubeconfig, type ContextSettings } from './kubeconfig';
import type { LoginOptions } from './program';
import { groupPath, pathOf } from './resources';
import type { Environment } from './system';
import type { Target } from './target';
import { abortable, deadline, sleep, type Deadline } from './time';
import { openPool, type Route } from './transport';
import { openWebSocket, type Answer } from './websocket';

export interface CallOptions {
  /** When it fires, the call rejects with its reason. */
  signal?: AbortSignal;
  /** 30 s unless given, from the end of any login. For a stream it covers only the wait for the response to begin. */
  timeoutMs?: number;
  query?: Record<string, string | number | boolean | string[] | undefined>;
}

export interface Call extends CallOptions {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Sent as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** A call under way. */
interface Sending extends Call {
  limit: Deadline;
  /** Those that a WebSocket offers. */
  protocols?: string;
}

/** Calls take a target or a raw path, and reject with a `ClusterError`. Only a GET is ever repeated. */
export interface Connection {
  readonly context: string;
  /** The context's own namespace. */
  readonly namespace: string;
  json<T>(target: Target | string, call?: Call): Promise<T>;
  text(target: Target | string, call?: Call): Promise<string>;
  /** The caller must iterate the result, or fire its signal, to release the socket. */
  stream(target: Target | string, call?: Call): Promise<AsyncIterable<Buffer>>;
  /** As `stream`, with a chunk for each message. It only listens. */
  websocket(target: Target | string, protocols: string[], call?: CallOptions): Promise<AsyncIterable<Buffer>>;
  /** A login that was cancelled or ran out of time stays failed until this is called. Call it when the user acts. */
  logInAgain(): void;
  close(): void;
}

const TIME_LIMIT = 30_000;
const VERBS = { GET: 'get', POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const inflate = promisify(gunzip);

/** Contacts nothing yet. Without a name it takes the kubeconfig's current context, once and for all. */
export const connect = (context?: string, env: Environment = process.env, options: LoginOptions = {}): Connection =>
  new PooledConnection(findContext(readKubeconfig(env), context), env, options);

class PooledConnection implements Connection {
  readonly context: string;
  readonly namespace: string;
  private readonly server: string;
  private readonly credentials: Credentials;
  private pool?: { route: Route; dispatcher: Dispatcher };
  private closed = false;

  constructor(
    settings: ContextSettings,
    private readonly env: Environment,
    options: LoginOptions,
  ) {
    this.context = settings.name;
    this.namespace = settings.namespace;
    this.server = settings.cluster.server;
    this.credentials = new Credentials(settings, env, options);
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
      return await readText(await this.send(target, { ...call, headers, limit }));
    } catch (error) {
      throw this.explain(error, call, limit);
    } finally {
      limit.end();
    }
  }

  websocket(target: Target | string, protocols: string[], call?: CallOptions): Promise<AsyncIterable<Buffer>> {
    return this.stream(target, { ...call, protocols: protocols.join(', ') });
  }

  async stream(target: Target | string, call: Omit<Sending, 'limit'> = {}): Promise<AsyncIterable<Buffer>> {
    const limit = deadline(call.timeoutMs ?? TIME_LIMIT, call.signal);
    try {
      const { body } = await this.send(target, { ...call, limit });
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
    this.credentials.allowLogin();
  }

  close(): void {
    this.closed = true;
    this.credentials.close();
    void this.pool?.dispatcher.destroy().catch(() => undefined);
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
    const proxy = this.pool?.route.proxy;
    const host = new URL(this.server).host + (proxy ? ` through the proxy ${new URL(proxy).host}` : '');
    if (!limit.expired()) return networkError(this.context, host, error);
    const seconds = (call.timeoutMs ?? TIME_LIMIT) / 1000;
    const advice = 'Check your network and your VPN.';
    return new ClusterError('timeout', `Context "${this.context}" at ${host} gave no answer in ${seconds}s. ${advice}`);
  }

  /** Tries a resource's older version too, except for a new object, which is written for one version. */
  private async send(target: Target | string, call: Sending): Promise<Answer> {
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

  private async persist(target: Target | string, call: Sending): Promise<Answer> {
    const reads = (call.method ?? 'GET') === 'GET';
    const { signal } = call.limit;
    for (let tries = 1; ; tries++) {
      let access;
      try {
        this.checkOpen();
        // A person may take minutes to log in, and the login has a limit of its own.
        access = await call.limit.excluding(abortable(this.credentials.access(), signal));
        return await this.attempt(access, target, call);
      } catch (error) {
        signal.throwIfAborted();
        const { code, retryAfterSeconds } = error as { code?: string; retryAfterSeconds?: number };
        if (isProblem(error, 'login', 'config')) this.credentials.renew(access);
        // A 401 means that nothing was done, so any call can go again. A pooled socket may have died while idle.
        const again = hasStatus(error, 401) || (reads && CUT.test(code ?? ''));
        if (again && tries === 1) continue;
        if (reads && retryAfterSeconds !== undefined && retryAfterSeconds <= 5 && tries < 4) {
          await sleep(retryAfterSeconds * 1000, signal);
        } else if (isProblem(error, 'forbidden') && typeof target !== 'string' && (await this.lacks(target, signal))) {
          throw notInstalled(this.context, target);
        } else throw error;
      }
    }
  }

  private async attempt(
    access: Access,
    target: Target | string,
    { method = 'GET', body, query, protocols, limit: { signal }, ...call }: Sending,
  ): Promise<Answer> {
    const url = new URL(this.server + addressOf(target, query));
    const dispatcher = this.dispatcher(access.route);
    const headers = {
      accept: 'application/json, */*',
      'user-agent': 'headroom',
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...access.headers,
      ...call.headers,
    };
    const sent: Promise<Answer> = protocols
      ? openWebSocket(dispatcher, url, protocols, headers, signal)
      : request(url, {
          method,
          signal,
          dispatcher,
          // Our own limits apply instead: a followed log may be silent for hours.
          bodyTimeout: 0,
          headersTimeout: 0,
          body: body === undefined ? undefined : JSON.stringify(body),
          headers,
        });
    // undici notices a signal only once it has a connection.
    const response = await abortable(sent, signal);
    if (protocols ? response.statusCode === 101 : response.statusCode < 300) return response;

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

  /** Rights are checked before existence, so a missing CRD looks like a missing right to anyone but an administrator. */
  private async lacks({ resource }: Target, signal: AbortSignal): Promise<boolean> {
    if (!resource.product) return false;
    return this.json<{ resources: { name: string }[] }>(groupPath(resource), { signal }).then(
      ({ resources }) => !resources.some(({ name }) => name === resource.plural),
      (error) => hasStatus(error, 404),
    );
  }

  private checkOpen(): void {
    if (this.closed) throw new ClusterError('config', `Context "${this.context}" has changed in the kubeconfig.`);
  }

  private dispatcher(route: Route): Dispatcher {
    this.checkOpen();
    if (!this.pool || !isDeepStrictEqual(this.pool.route, route)) {
      const dispatcher = openPool(route, this.env);
      // Lets calls that are under way finish with the old certificate.
      void this.pool?.dispatcher.close().catch(() => undefined);
      this.pool = { route, dispatcher };
    }
    return this.pool.dispatcher;
  }
}

function addressOf(target: Target | string, query: Call['query'] = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const pairs = given.flatMap(([key, value]) => [value].flat().map((item): [string, string] => [key, String(item)]));
  const search = new URLSearchParams(pairs).toString();
  return (typeof target === 'string' ? target : pathOf(target)) + (search && `?${search}`);
}

async function readText({ headers, body }: Answer): Promise<string> {
  const bytes = await buffer(body);
  return (headers['content-encoding'] === 'gzip' ? await inflate(bytes) : bytes).toString();
}
