import { brief, messageOf } from '../../core/base';
import type { Target } from './target';

export type Problem =
  /** No kubeconfig, a broken one, or no such context. */
  | 'config'
  | 'unreachable'
  /** The connection broke after it was made, so the request may have arrived. */
  | 'interrupted'
  | 'timeout'
  | 'login'
  /** A missing right. An admission refusal that also comes as 403 is `refused`. */
  | 'forbidden'
  | 'not-installed'
  | 'not-found'
  | 'refused';

/** The body of the API server's refusals. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: {
    name?: string;
    kind?: string;
    retryAfterSeconds?: number;
    causes?: { reason?: string; message?: string; field?: string }[];
  };
}

/** `message` is one plain sentence or two, fit to show, and never holds a credential. */
export class ClusterError extends Error {
  constructor(
    readonly problem: Problem,
    message: string,
    readonly status?: number,
    readonly body?: Status,
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }
}

export const isProblem = <P extends Problem>(
  error: unknown,
  ...problems: P[]
): error is ClusterError & { problem: P } => error instanceof ClusterError && problems.includes(error.problem as P);

export const hasStatus = (error: unknown, status: number): error is ClusterError & { status: number } =>
  error instanceof ClusterError && error.status === status;

function parseStatus(text: string): Status | undefined {
  try {
    const body = JSON.parse(text) as (Status & { kind?: string }) | null;
    return body?.kind === 'Status' ? body : undefined;
  } catch {
    return undefined;
  }
}

export interface Refusal {
  context: string;
  /** As RBAC names it. */
  verb: string;
  target: Target | string;
  status: number;
  text: string;
  retryAfter?: string;
}

export function notInstalled(context: string, { resource }: Target): ClusterError {
  const { product, plural, group, version } = resource;
  const missing = `Context "${context}" does not serve ${plural} in ${group ? `${group}/` : ''}${version}.`;
  // An upgrade would not bring a retired version back.
  const remedy =
    version === 'v1beta1' ? `Rewrite the file for v1, install ${product}` : `Install or upgrade ${product}`;
  const advice = product ? ` ${remedy} there, or choose another context.` : '';
  return new ClusterError('not-installed', missing + advice, 404);
}

export function refusalError({ context, verb, target, status, text, retryAfter }: Refusal): ClusterError {
  const body = parseStatus(text);
  const said = brief(body?.message ?? text);
  const wait = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) : body?.details?.retryAfterSeconds;
  const error = (problem: Problem, message: string): ClusterError =>
    new ClusterError(problem, message, status, body, wait);
  const action = `${verb} ${describeTarget(target)}`;

  if (status === 401) {
    return error('login', `The login for context "${context}" has expired or was refused. Log in again, then retry.`);
  }
  if (status === 403 && (!body || / cannot \w+ (resource|path) /.test(said))) {
    // The server's words win: what was refused may be the impersonation, and not the call itself.
    const denied = / cannot impersonate /.test(said) ? 'impersonate the user that the kubeconfig names' : action;
    return error('forbidden', `You may not ${denied} on context "${context}". Ask its administrator for that right.`);
  }
  if (status === 404 && typeof target !== 'string' && !target.subresource && !body?.details?.name) {
    return notInstalled(context, target);
  }
  if (status === 404) return error('not-found', `On context "${context}", ${said.replace(/\.$/, '')}.`);
  return error('refused', `Context "${context}" refused to ${action}: ${said || `HTTP ${status}`}`);
}

function describeTarget(target: Target | string): string {
  if (typeof target === 'string') return target;
  const { resource, namespace, subresource } = target;
  const name = [resource.plural, resource.group].filter(Boolean).join('.');
  const part = subresource ? `/${subresource.split('/')[0]}` : '';
  return `${name}${part}${namespace ? ` in namespace "${namespace}"` : ''}`;
}

export const CUT = /ECONNRESET|EPIPE|UND_ERR_SOCKET/;

const NETWORK_CAUSES: [RegExp, string, string][] = [
  [/ENOTFOUND|EAI_AGAIN/, 'its name does not resolve', 'Check the address, your network and your VPN.'],
  [/ECONNREFUSED/, 'the connection was refused', 'Check that the cluster is running.'],
  [CUT, 'the connection was cut', 'Check your network and your VPN.'],
  [/TIMEOUT|ETIMEDOUT|UNREACH/, 'it does not answer', 'Check your network and your VPN.'],
  [/ALTNAME/, 'its certificate is for another name', 'Check server and tls-server-name in the kubeconfig.'],
  [/CERT_NOT_YET_VALID/, 'its certificate is not valid yet', "Check this machine's clock."],
  [/CERT_HAS_EXPIRED/, 'its certificate has expired', 'Tell its administrator.'],
  [
    /SELF_SIGNED|UNABLE_TO_|CERT_|INVALID_(CA|PURPOSE)/,
    'its certificate is not trusted',
    'Check certificate-authority in the kubeconfig.',
  ],
];

export function networkError(context: string, server: string, error: unknown): ClusterError {
  const code = String((error as { code?: string } | undefined)?.code);
  if (/ERR_OSSL|ERR_SSL_.*(ALERT.*(CERTIFICATE|UNKNOWN_CA)|PEM|KEY)/.test(code)) {
    const cause = `The client certificate for context "${context}" is unusable or was refused (${code}).`;
    return new ClusterError('login', `${cause} Log in again, then retry.`);
  }
  const [, cause = brief(messageOf(error), 200), advice = 'Check your network and the kubeconfig.'] =
    NETWORK_CAUSES.find(([pattern]) => pattern.test(code)) ?? [];
  return new ClusterError(
    CUT.test(code) ? 'interrupted' : 'unreachable',
    `Cannot reach context "${context}" at ${server}: ${cause}. ${advice}`,
  );
}

/** Resolves to the server's refusal, such as when an engine's webhook is down. No answer at all is still a failure. */
export const orWhyNot = <T>(read: Promise<T>): Promise<T | ClusterError> =>
  read.catch((error) => {
    if (isProblem(error, 'forbidden', 'not-installed', 'not-found', 'refused')) return error;
    throw error;
  });

/** For `catch`: these problems give undefined, and any other error goes on. */
export const ignoring =
  (...problems: Problem[]) =>
  (error: unknown): undefined => {
    if (!isProblem(error, ...problems)) throw error;
  };
