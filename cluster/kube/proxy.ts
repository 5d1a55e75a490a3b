import { BlockList, isIP } from 'node:net';
import type { Environment } from './system';

/** The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` give for a server, by the rules of Go's programs. */
export function proxyFromEnvironment(server: string, env: Environment): string | undefined {
  const { protocol, hostname, port } = new URL(server);
  const secure = protocol === 'https:';
  const read = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const proxy = read(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (!proxy) return undefined;

  const host = hostname.replace(/^\[|\]$/g, '');
  const exceptions = ['127.0.0.0/8', '::1', ...(read('NO_PROXY') ?? '').toLowerCase().split(',')];
  const matches = (entry: string): boolean => covers(entry.trim(), host, port || (secure ? '443' : '80'));
  if (host === 'localhost' || exceptions.some(matches)) return undefined;
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  return URL.canParse(address) ? address : undefined;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network)) return inNetwork(host, network, Number(bits));

  const [, name = entry, only = port] = (isIP(entry) ? null : /^\[?(.+?)\]?:(\d+)$/.exec(entry)) ?? [];
  if (!name || only !== port) return false;
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inNetwork(host: string, network: string, bits: number): boolean {
  const version = isIP(network);
  if (isIP(host) !== version || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}
