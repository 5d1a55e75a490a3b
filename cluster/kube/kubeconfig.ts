// Reads kubeconfig files by kubectl's rules. The client library's own loader throws on a missing file or a repeated
// name, lets the last file win, and quotes the file, credentials included, when it cannot parse it.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { loadYaml } from '@kubernetes/client-node';
import { ClusterError } from './errors';

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  extensions?: { name?: string; extension?: unknown }[];
}

export interface ExecEntry {
  apiVersion?: string;
  command?: string;
  env?: { name: string; value: string }[] | null;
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
  'auth-provider'?: unknown;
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

export type Environment = Record<string, string | undefined>;

export function readKubeconfig(env: Environment = process.env): Kubeconfig {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const files = listed.length ? listed : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const merged: Kubeconfig = { contexts: new Map(), clusters: new Map(), users: new Map() };

  for (const file of files) {
    const content = readFile(file);
    const folder = dirname(resolve(file));
    if (typeof content['current-context'] === 'string') merged.current ||= content['current-context'];
    addEntries(merged.contexts, content.contexts, 'context', folder);
    addEntries(merged.clusters, content.clusters, 'cluster', folder);
    addEntries(merged.users, content.users, 'user', folder);
  }
  if (!merged.contexts.size) {
    const advice = 'Log in to a cluster, or set KUBECONFIG before you start the editor.';
    throw new ClusterError('config', `No kubeconfig with a context was found at ${files.join(', ')}. ${advice}`);
  }
  return merged;
}

function readFile(file: string): Record<string, unknown> {
  try {
    const text = readFileSync(file, 'utf8');
    return /^\s*[^#\s]/m.test(text) ? loadYaml(text, { json: true }) : {};
  } catch (error) {
    const { code, mark } = error as { code?: string; mark?: { line: number } };
    if (code === 'ENOENT') return {};
    const cause = code ? `cannot be read (${code})` : `is not valid YAML${mark ? ` at line ${mark.line + 1}` : ''}`;
    throw new ClusterError('config', `The kubeconfig ${file} ${cause}. Repair it, then retry.`);
  }
}

function addEntries<Entry>(into: Map<string, Located<Entry>>, list: unknown, key: string, folder: string): void {
  if (!Array.isArray(list)) return;
  for (const item of list as (Record<string, unknown> | null)[]) {
    if (typeof item?.name === 'string' && !into.has(item.name)) {
      into.set(item.name, { ...(item[key] as Entry), folder });
    }
  }
}

/** The named context, or else the current one. */
export function findContext(config: Kubeconfig, name = config.current): ContextSettings {
  const fail = (cause: string): never => {
    throw new ClusterError('config', `${cause} Choose a context with "Headroom: Select Context".`);
  };
  if (!name) return fail('The kubeconfig has no current context.');
  const context = config.contexts.get(name) ?? fail(`The kubeconfig has no context "${name}".`);
  const cluster = config.clusters.get(context.cluster ?? '');
  if (typeof cluster?.server !== 'string') return fail(`The kubeconfig gives no server for context "${name}".`);

  const server = (cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`).replace(/\/+$/, '');
  if (!URL.canParse(server)) return fail(`The server of context "${name}" is not a URL.`);
  // As in kubectl, credentials never travel over plain HTTP.
  const user = server.startsWith('https:') ? config.users.get(context.user ?? '') : undefined;
  return {
    name,
    namespace: String(context.namespace || 'default'),
    cluster: { ...cluster, server },
    user: user ?? { folder: context.folder },
  };
}
