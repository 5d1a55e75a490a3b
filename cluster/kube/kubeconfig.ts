// Reads kubeconfig files by kubectl's rules. The client library's own loader throws on a missing file or a repeated
// name, lets the last file win, and quotes the file, credentials included, when it cannot parse it.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { delimiter, dirname, join, resolve } from 'node:path';
import { LineCounter, parseAllDocuments, type ScalarTag } from 'yaml';
import { isObject, objectOf, objectsOf, textOf, type Json, type JsonObject } from '../../core/base';
import { ClusterError } from './errors';
import { homeFolder, type Environment } from './system';

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  'disable-compression'?: boolean;
  extensions?: { name?: string; extension?: unknown }[];
}

export interface ExecEntry {
  apiVersion?: string;
  command?: string;
  args?: string[] | null;
  env?: { name: string; value?: string }[] | null;
  interactiveMode?: string;
  installHint?: string;
  provideClusterInfo?: boolean;
}

export interface UserEntry {
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  exec?: ExecEntry;
  'auth-provider'?: { name?: string; config?: Record<string, string> };
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
}

interface ContextEntry {
  cluster?: string;
  user?: string;
  namespace?: string;
}

/** An entry, and the folder that its relative paths start from. */
export type Located<Entry> = Entry & { folder: string };

export interface Kubeconfig {
  current?: string;
  contexts: Map<string, Located<ContextEntry>>;
  clusters: Map<string, Located<ClusterEntry>>;
  users: Map<string, Located<UserEntry>>;
}

export interface ContextSettings {
  name: string;
  namespace: string;
  cluster: Located<ClusterEntry> & { server: string };
  user: Located<UserEntry>;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** With no kubeconfig, a pod goes by the service account that is mounted at `account`. */
export function readKubeconfig(env: Environment = process.env, account = SERVICE_ACCOUNT): Kubeconfig {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const files = listed.length ? listed : [join(homeFolder(env), '.kube', 'config')];
  const merged: Kubeconfig = { contexts: new Map(), clusters: new Map(), users: new Map() };

  for (const file of files) {
    const content = readFile(file);
    merged.current ||= textOf(content['current-context']);
    addEntries(merged.contexts, content.contexts, 'context', file);
    addEntries(merged.clusters, content.clusters, 'cluster', file);
    addEntries(merged.users, content.users, 'user', file);
  }
  const found = merged.contexts.size ? merged : inCluster(env, account);
  if (found) return found;
  const advice = 'Log in to a cluster, or set KUBECONFIG. An editor reads it only as it starts.';
  throw new ClusterError('config', `No kubeconfig with a context was found at ${files.join(', ')}. ${advice}`);
}

function inCluster(env: Environment, folder: string): Kubeconfig | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(folder, 'token'))) return undefined;
  const name = 'in-cluster';
  const only = <Entry>(entry: Entry): Map<string, Located<Entry>> => new Map([[name, { ...entry, folder }]]);
  const own = join(folder, 'namespace');
  const namespace = env.POD_NAMESPACE || (existsSync(own) ? readFileSync(own, 'utf8').trim() : undefined);
  return {
    current: name,
    contexts: only({ cluster: name, user: name, namespace }),
    clusters: only({
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': 'ca.crt',
    }),
    users: only({ tokenFile: 'token' }),
  };
}

/** Kubernetes reads YAML 1.1, which has more words for true and false. */
const OLD_BOOLEANS: ScalarTag = {
  tag: 'tag:yaml.org,2002:bool',
  default: true,
  test: /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/,
  resolve: (word) => /^(y|on)/i.test(word),
};

/** The first document, or where it is broken. The parser's own message would quote the text. */
export function parseYaml(text: string): { value?: Json; brokenAt?: number } {
  const lineCounter = new LineCounter();
  const options = { merge: true, uniqueKeys: false, customTags: [OLD_BOOLEANS], logLevel: 'silent' as const };
  const [document] = parseAllDocuments(text, { ...options, lineCounter });
  const error = document?.errors[0];
  try {
    return error
      ? { brokenAt: lineCounter.linePos(error.pos[0]).line }
      : { value: document?.toJS({ maxAliasCount: 10_000 }) as Json };
  } catch {
    return { brokenAt: 0 };
  }
}

const broken = (file: string, cause: string): ClusterError =>
  new ClusterError('config', `The kubeconfig ${file} ${cause}. Repair it, then retry.`);

/** Each command reads the files, and one with a hundred contexts takes a tenth of a second to parse. */
const parsed = new Map<string, { bytes: Buffer; content: JsonObject }>();

function readFile(file: string): JsonObject {
  let bytes;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return {};
    throw broken(file, `cannot be read (${code})`);
  }
  const known = parsed.get(file);
  if (known?.bytes.equals(bytes)) return known.content;
  const { value, brokenAt } = parseYaml(new TextDecoder().decode(bytes));
  if (brokenAt !== undefined) throw broken(file, `is not valid YAML${brokenAt ? ` at line ${brokenAt}` : ''}`);
  if (value && !isObject(value)) throw broken(file, 'is not a mapping, or is not in UTF-8');
  const content = objectOf(value);
  parsed.set(file, { bytes, content });
  return content;
}

function addEntries<Entry>(into: Map<string, Located<Entry>>, list: Json | undefined, key: string, file: string): void {
  const names = new Set<string>();
  for (const { name, [key]: entry } of objectsOf(list)) {
    if (typeof name !== 'string') continue;
    if (names.has(name)) throw broken(file, `has two ${key}s named "${name}"`);
    names.add(name);
    if (!into.has(name)) into.set(name, { ...(objectOf(entry) as Entry), folder: dirname(resolve(file)) });
  }
}

/** The text that an entry gives in base64 as `KEY-data`, or as the file `KEY`. */
export function fileOrData<Key extends string>(
  context: string,
  entry: Located<Partial<Record<NoInfer<Key | `${Key}-data`>, string>>>,
  key: Key,
): string | undefined {
  const texts: Record<string, string | undefined> = entry;
  const [data, file] = [texts[`${key}-data`], texts[key]];
  if (data) return Buffer.from(data, 'base64').toString();
  if (!file) return undefined;
  const path = resolve(entry.folder, file);
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // Data that was put where a path belongs may be a key.
    const named = file.length > 200 || file.includes('\n') ? `that ${key} names` : path;
    throw new ClusterError('config', `Context "${context}" needs the file ${named}, which cannot be read (${code}).`);
  }
}

/** The named context, or else the current one. */
export function findContext(config: Kubeconfig, name = config.current): ContextSettings {
  const fail = (cause: string): never => {
    throw new ClusterError(
      'config',
      `${cause} Choose one with "Headroom: Select Context", or --context in a terminal.`,
    );
  };
  if (!name) return fail('The kubeconfig has no current context.');
  const context = config.contexts.get(name) ?? fail(`The kubeconfig has no context "${name}".`);
  const cluster = config.clusters.get(context.cluster ?? '');
  if (typeof cluster?.server !== 'string') return fail(`The kubeconfig gives no server for context "${name}".`);

  // kubectl takes a bare host for plain HTTP, whatever else the entry says.
  const address = cluster.server.includes('://') ? cluster.server : `http://${cluster.server}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    return fail(`The server of context "${name}" is not an HTTP or HTTPS URL.`);
  const { origin, pathname } = new URL(address);
  return {
    name,
    namespace: String(context.namespace || 'default'),
    cluster: { ...cluster, server: origin + pathname.replace(/\/+$/, '') },
    user: config.users.get(context.user ?? '') ?? { folder: context.folder },
  };
}
