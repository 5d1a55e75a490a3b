// The entries that kubectl refuses to use. Guessing at one could act as another user than its owner expects.
import { isObject } from '../../core/base';
import type { ContextSettings, ExecEntry, UserEntry } from './kubeconfig';

/** A list of one shape, or a mapping in which `*` stands for any key. */
type Shape = 'string' | 'boolean' | [Shape] | { [key: string]: Shape };

const strings = (...keys: string[]): Record<string, Shape> => Object.fromEntries(keys.map((key) => [key, 'string']));

const SHAPE: Shape = {
  cluster: {
    ...strings('certificate-authority', 'certificate-authority-data', 'tls-server-name', 'proxy-url'),
    'insecure-skip-tls-verify': 'boolean',
    'disable-compression': 'boolean',
    extensions: [strings('name')],
  },
  user: {
    ...strings('client-certificate', 'client-certificate-data', 'client-key', 'client-key-data'),
    ...strings('token', 'tokenFile', 'username', 'password', 'as', 'as-uid'),
    'as-groups': ['string'],
    'as-user-extra': { '*': ['string'] },
    'auth-provider': { name: 'string', config: strings('*') },
    exec: {
      ...strings('apiVersion', 'command', 'installHint', 'interactiveMode'),
      args: ['string'],
      env: [strings('name', 'value')],
      provideClusterInfo: 'boolean',
    },
  },
};

function misshapen(value: unknown, shape: Shape | undefined, path: string): string[] {
  if (!shape || value === undefined) return [];
  if (shape === 'string') return typeof value === shape ? [] : [`${path} must be text, in quotes if need be`];
  if (shape === 'boolean') return typeof value === shape ? [] : [`${path} must be true or false`];
  if (Array.isArray(shape)) {
    if (!Array.isArray(value)) return [`${path} must be a list`];
    return value.flatMap((item, index) => misshapen(item, shape[0], `${path}[${index}]`));
  }
  if (!isObject(value)) return [`${path} must be a mapping`];
  return Object.entries(value).flatMap(([key, inner]) =>
    misshapen(inner ?? undefined, Object.hasOwn(shape, key) ? shape[key] : shape['*'], path ? `${path}.${key}` : key),
  );
}

const GROUP = 'client.authentication.k8s.io';

function execFault({ command, apiVersion, interactiveMode, env }: ExecEntry): string | undefined {
  if (!command) return 'exec has no command';
  if (apiVersion !== `${GROUP}/v1` && apiVersion !== `${GROUP}/v1beta1`)
    return `exec.apiVersion must be ${GROUP}/v1 or v1beta1`;
  if (env?.some(({ name }) => !name)) return 'a variable in exec.env has no name';
  const mode = interactiveMode || (apiVersion === `${GROUP}/v1beta1` ? 'IfAvailable' : '');
  return /^(Never|IfAvailable|Always)$/.test(mode)
    ? undefined
    : 'exec.interactiveMode must be Never, IfAvailable or Always';
}

const SUCCESSORS = new Map([
  ['gcp', 'gke-gcloud-auth-plugin'],
  ['azure', 'kubelogin'],
]);

function providerFault({ name = '', config }: NonNullable<UserEntry['auth-provider']>): string | undefined {
  const successor = SUCCESSORS.get(name);
  if (successor) return `kubectl has dropped auth-provider: ${name} for the plugin ${successor}`;
  if (name !== 'oidc') return `kubectl has no auth-provider "${name}"`;
  const missing = ['idp-issuer-url', 'client-id'].find((key) => !config?.[key]);
  return missing && `auth-provider: oidc has no ${missing}`;
}

/** Names fields, and never quotes a credential. */
export function whyUnusable({ cluster, user }: ContextSettings): string | undefined {
  const [wrongType] = misshapen({ cluster, user }, SHAPE, '');
  if (wrongType) return wrongType;

  const entries: Record<string, unknown> = { ...cluster, ...user };
  const has = (key: string): boolean => Boolean(entries[key] || entries[`${key}-data`]);
  const files = ['certificate-authority', ...(has('client-certificate') ? ['client-certificate', 'client-key'] : [])];
  const twice = files.find((key) => entries[key] && entries[`${key}-data`]);
  if (twice) return `it has both ${twice} and ${twice}-data`;
  if (has('client-certificate') && !has('client-key')) return 'it has a client-certificate but no client-key';
  if (cluster.server.startsWith('https:') && has('certificate-authority') && cluster['insecure-skip-tls-verify'])
    return 'it has both a certificate-authority and insecure-skip-tls-verify';
  if ((user.token && (user.username || user.password)) || (user.tokenFile && user.username))
    return 'it has both a token and a username or password';
  if (!user.as && (user['as-uid'] || user['as-groups']?.length || Object.keys(user['as-user-extra'] ?? {}).length))
    return 'as-uid, as-groups and as-user-extra need "as"';
  const proxy = cluster['proxy-url'];
  if (proxy && !(/^(https?|socks5):\/\//i.test(proxy) && URL.canParse(proxy)))
    return 'proxy-url must be an http, https or socks5 URL';
  if (user.exec && user['auth-provider']) return 'it has both exec and auth-provider';
  if (user.exec) return execFault(user.exec);
  return user['auth-provider'] ? providerFault(user['auth-provider']) : undefined;
}
