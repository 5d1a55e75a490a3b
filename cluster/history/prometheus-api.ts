// Prometheus' HTTP API, which Thanos and Mimir serve too. It has its own credentials, never a kubeconfig's.
import { unescape } from 'node:querystring';
import { fetch, type Dispatcher } from 'undici';
import { brief, compact, messageOf, objectOf, parseJson, textOf, type Json } from '../../core/base';
import { backoff, deadline, sleep } from '../kube';
import { proxyFromEnvironment } from '../kube/proxy';
import { openPool } from '../kube/transport';

/** The query was understood, and a smaller one may be answered. */
export class TooMuch extends Error {}

const TOKEN = 'HEADROOM_PROMETHEUS_TOKEN';
const TENANT = 'HEADROOM_PROMETHEUS_TENANT';
const TIME_LIMIT_SECONDS = 60;
/** Too many requests, or a gateway between two backends. */
const PASSING = [429, 502, 503];
const RETRIES = 3;
const LIMITS = /too many|too large|exceed|limit/i;

export class Prometheus {
  /** For messages: it has neither the login nor the query string. */
  readonly address: string;
  private readonly search: string;
  private readonly headers: Record<string, string> = { accept: 'application/json' };
  private readonly secrets: string[];
  private readonly pool: Dispatcher;

  constructor(
    url: string,
    private readonly signal: AbortSignal,
  ) {
    const { env } = process;
    const { origin, pathname, search, searchParams, username, password } = parseUrl(url);
    this.address = origin + pathname.replace(/(\/api\/v1(\/query)?)?\/*$/, '');
    this.search = search;
    const [token, tenant] = [TOKEN, TENANT].map((name) => {
      const value = env[name]?.trim();
      if (value && /[^ -~]/.test(value)) throw new Error(`${name} must be one line of ASCII.`);
      return value;
    });
    const login = (username || password) && Buffer.from(unescape(`${username}:${password}`)).toString('base64');
    if (login || token) this.headers.authorization = login ? `Basic ${login}` : `Bearer ${token}`;
    if (tenant) this.headers['x-scope-orgid'] = tenant;
    // Some services take a token for the user's name.
    const secret = password || username;
    this.secrets = compact(login, token, secret, unescape(secret), search.slice(1), ...searchParams.values());
    this.pool = openPool({ insecure: false, proxy: proxyFromEnvironment(origin, env) }, env);
  }

  /** The `data` of the answer. */
  async post(endpoint: 'query' | 'labels', form: Record<string, string>): Promise<Json> {
    let answer = await this.send(endpoint, form);
    for (let tries = 0; tries < RETRIES && PASSING.includes(answer.status); tries++) {
      await sleep(backoff(tries), this.signal);
      answer = await this.send(endpoint, form);
    }
    const { status, text } = answer;
    const body = objectOf(parseJson(text));
    if (status === 200 && body.status === 'success') return body.data ?? null;

    // A proxy's page is no use in a sentence, and whatever a server says may repeat what it was sent.
    const words = textOf(body.error) ?? textOf(body.message) ?? (/^\s*[<{]/.test(text) ? '' : text);
    const hidden = this.secrets.reduce((rest, secret) => rest.replaceAll(secret, '…'), words);
    const said = compact(`HTTP ${status}`, brief(hidden, 300).replace(/\.$/, '')).join(': ');
    const subject = `Prometheus at ${this.address}`;
    if (status === 401 || status === 403) {
      const remedy = /org id/.test(words)
        ? `set ${TENANT} to your tenant`
        : this.headers.authorization
          ? `check the login in the URL, or else ${TOKEN}`
          : `put a login in the URL or a bearer token in ${TOKEN}`;
      throw new Error(`${subject} refused access (${said}): ${remedy}.`);
    }
    if (status >= 300 && status < 400)
      throw new Error(`${subject} redirects (HTTP ${status}): give its final URL, or for a login page set ${TOKEN}.`);
    if (body.status !== 'error' && (status < 300 || status === 404 || status === 405)) throw this.impostor();
    const tooMuch = status === 413 || (status !== 429 && LIMITS.test(words));
    throw new (tooMuch ? TooMuch : Error)(`${subject} could not answer a query (${said}).`);
  }

  impostor(): Error {
    return new Error(`${this.address} does not answer as Prometheus does: give the URL that /api/v1/query is under.`);
  }

  /** Ends the requests that are still under way. */
  close(): Promise<void> {
    return this.pool.destroy();
  }

  private async send(endpoint: string, form: Record<string, string>): Promise<{ status: number; text: string }> {
    const limit = deadline(TIME_LIMIT_SECONDS * 1000, this.signal);
    try {
      const response = await fetch(`${this.address}/api/v1/${endpoint}${this.search}`, {
        method: 'POST',
        body: new URLSearchParams(form),
        headers: this.headers,
        // The credentials are for this address alone.
        redirect: 'manual',
        dispatcher: this.pool,
        signal: limit.signal,
      });
      return { status: response.status, text: await response.text() };
    } catch (error) {
      this.signal.throwIfAborted();
      const why = limit.expired() ? `it did not answer within ${TIME_LIMIT_SECONDS}s` : whyUnreachable(error as Error);
      throw new Error(`Cannot reach Prometheus at ${this.address}: ${why}.`, { cause: error });
    } finally {
      limit.end();
    }
  }
}

/** The text is never repeated, because a password in it cannot be told from the rest. */
function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Error('The URL of Prometheus is not valid: write one such as http://localhost:9090.');
  // A password with one of these ends the host early, and would be taken for a path.
  if (`${url.pathname}${url.search}${url.hash}`.includes('@'))
    throw new Error('The URL of Prometheus is not valid: percent-encode any "/", "?" or "#" in its password.');
  return url;
}

function whyUnreachable(error: Error): string {
  const cause = (error.cause ?? error) as NodeJS.ErrnoException;
  const code = String(cause.code);
  if (/SELF_SIGNED|UNABLE_TO_/.test(code))
    return "its certificate is not trusted, so name its authority's file in NODE_EXTRA_CA_CERTS";
  if (/WRONG_VERSION|PACKET_LENGTH/.test(code)) return 'it does not speak TLS, so try http://';
  return brief(messageOf(cause) || code, 200).replace(/\.$/, '');
}
