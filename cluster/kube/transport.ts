// The sockets to one server. They are undici's, because VS Code swaps the agent of any request made with `node:https`.
import { createSecureContext } from 'node:tls';
import { SocksClient } from 'socks';
import { Agent, buildConnector, Pool, ProxyAgent, type Dispatcher } from 'undici';
import type { Environment } from './system';
import { tlsOptions, type Trust } from './trust';

export interface Route extends Trust {
  proxy?: string;
  cert?: string;
  key?: string;
}

const KEEP_ALIVE = 30_000;

export function openPool({ proxy, cert, key, ...trust }: Route, env: Environment): Dispatcher {
  const verified = { ...tlsOptions(trust, env), cert, key };
  // Made once, because reading a system's authorities for each socket would stall the editor.
  const secureContext = createSecureContext(verified);
  const connect = {
    ...verified,
    secureContext,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE,
  } as buildConnector.BuildOptions;
  const pool = { keepAliveTimeout: KEEP_ALIVE };
  if (!proxy) return new Agent({ ...pool, connect });
  const url = new URL(proxy);
  if (url.protocol.startsWith('socks'))
    return new Agent({ ...pool, connect: throughSocks(url, buildConnector(connect)) });

  const login = decodeURIComponent(`${url.username}:${url.password}`);
  const token = url.username ? `Basic ${Buffer.from(login).toString('base64')}` : undefined;
  // Go holds an HTTPS proxy to the server's own authorities.
  const proxyTls = url.protocol === 'https:' ? tlsOptions({ ...trust, serverName: undefined }, env) : {};
  const toProxy = buildConnector(proxyTls);
  return new ProxyAgent({
    ...pool,
    uri: url.origin,
    token,
    proxyTunnel: false,
    requestTls: connect,
    // undici would send a proxy's address as its TLS name, which Node warns of.
    clientFactory: (origin) =>
      new Pool(origin, { connect: (to, done) => toProxy({ ...to, servername: undefined }, done) }),
  });
}

function throughSocks(url: URL, secure: buildConnector.connector): buildConnector.connector {
  const proxy = {
    type: 5 as const,
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || 1080),
    userId: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
  };
  return (options, done) => {
    const isSecure = options.protocol === 'https:';
    const destination = { host: options.hostname, port: Number(options.port || (isSecure ? 443 : 80)) };
    SocksClient.createConnection({ proxy, destination, command: 'connect' })
      .then(({ socket }) => {
        socket.setKeepAlive(true, KEEP_ALIVE);
        if (isSecure) secure({ ...options, httpSocket: socket }, done);
        else done(null, socket);
      })
      .catch((error: Error) => done(error, null));
  };
}
