// `auth-provider: oidc`. A refresh token often works only once, and its successor has to be written to the kubeconfig,
// or kubectl is logged out. So kubectl does the refresh, and we read what it wrote.
import { ClusterError } from './errors';
import type { ContextSettings } from './kubeconfig';
import type { Credential } from './plugin';
import type { Runner } from './program';
import { findProgram, type Environment } from './system';

/** As kubectl's, so that a token that we take for expired is one that it refreshes. */
const MARGIN = 10_000;

function idToken({ user }: ContextSettings): Required<Pick<Credential, 'token' | 'expires'>> {
  const token = user['auth-provider']?.config?.['id-token'] ?? '';
  try {
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1]!, 'base64url').toString()) as { exp?: number };
    return { token, expires: (Math.floor(Number(exp)) || 0) * 1000 - MARGIN };
  } catch {
    return { token, expires: 0 };
  }
}

/** `latest` reads the kubeconfig again. */
export async function oidcCredential(
  latest: () => ContextSettings,
  env: Environment,
  run: Runner,
): Promise<Credential> {
  const settings = latest();
  const stored = idToken(settings);
  if (stored.expires > Date.now()) return stored;

  const context = settings.name;
  const failure = (why: string): ClusterError =>
    new ClusterError('login', `Context "${context}" uses auth-provider: oidc, and has no valid id-token. ${why}`);
  const refreshToken = settings.user['auth-provider']?.config?.['refresh-token'];
  if (!refreshToken) throw failure('It has no refresh-token either. Log in again, then retry.');
  const file = findProgram('kubectl', '.', env);
  if (!file) throw failure('Only kubectl refreshes it, and that is not on PATH. Run any kubectl command, then retry.');

  const args = ['get', '--raw=/version', `--context=${context}`, '--request-timeout=30s'];
  const renewed = (): Credential | undefined => {
    const next = idToken(latest());
    return next.token !== stored.token || next.expires > Date.now() ? next : undefined;
  };
  // kubectl may have got the token and then failed at its own call.
  await run({ context, name: 'kubectl', file, args, env, identity: refreshToken }).catch((error) => {
    if (!renewed()) throw error;
  });
  const credential = renewed();
  if (!credential) throw failure('kubectl did not write a new one to the kubeconfig. Log in again, then retry.');
  return credential;
}
