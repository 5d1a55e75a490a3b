// Loopback stand-ins for what a login meets: certificate authorities, an API server, proxies and an identity provider.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createPlain, type IncomingMessage, type RequestListener } from 'node:http';
import { createServer } from 'node:https';
import { connect, createServer as createTcp, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { onTestFinished } from 'vitest';

export interface Pair {
  cert: string;
  key: string;
}

export function makeCertificates(folder: string) {
  const issue = (name: string, issuer: string | undefined, ...extensions: string[]): Pair => {
    const request = `req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2`;
    const files = `-subj /CN=${name} -keyout ${name}.key -out ${name}.crt`;
    const signer = issuer ? ` -CA ${issuer}.crt -CAkey ${issuer}.key` : '';
    const args = [...`${request} ${files}${signer}`.split(' '), ...extensions.flatMap((line) => ['-addext', line])];
    execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
    const read = (ending: string) => readFileSync(join(folder, name + ending), 'utf8');
    return { cert: read('.crt'), key: read('.key') };
  };
  const authority = 'basicConstraints=critical,CA:true';
  const names = 'subjectAltName=IP:127.0.0.1,DNS:kube.test';
  return {
    root: issue('root', undefined, authority),
    stranger: issue('stranger', undefined, authority),
    intermediate: issue('intermediate', 'root', authority),
    sibling: issue('sibling', 'root', authority),
    server: issue('server', 'intermediate', names),
    elsewhere: issue('elsewhere', 'intermediate', 'subjectAltName=IP:192.0.2.1,DNS:other.test'),
    commonNameOnly: issue('kube.test', 'intermediate', 'keyUsage=digitalSignature'),
    forClients: issue('for-clients', 'intermediate', names, 'extendedKeyUsage=clientAuth'),
    signedByLeaf: issue('signed-by-leaf', 'server', names),
    alice: issue('alice', 'root', 'extendedKeyUsage=clientAuth'),
    bob: issue('bob', 'root', 'extendedKeyUsage=clientAuth'),
  };
}

/** The port. It is open until the test ends. */
export async function listen(server: Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.close(), sockets.forEach((socket) => socket.destroy())));
  return (server.address() as AddressInfo).port;
}

/** All that a request says of who makes it. */
function callerOf({ headersDistinct, socket, url }: IncomingMessage): string {
  const headers = Object.entries(headersDistinct).filter(([name]) => /^(authorization|impersonate)/.test(name));
  const name = (socket as Partial<TLSSocket>).getPeerCertificate?.().subject?.CN;
  const prefix = /^(?:http:\/\/[^/]+)?(.*)\/version/.exec(url!)?.[1];
  return [
    ...(prefix ? [`under ${prefix}`] : []),
    ...(name ? [`CN=${name}`] : []),
    ...headers.sort().map(([key, values]) => `${key}: ${Buffer.from(values!.join('+'), 'latin1')}`),
  ].join(', ');
}

/** Gives the caller as the `gitCommit` of its version, over a WebSocket too. It refuses any token named `revoked`. */
export function apiServer(tls?: Pair): Server {
  const isRefused = ({ headers }: IncomingMessage) => headers.authorization?.includes('revoked');
  const version = (request: IncomingMessage) =>
    JSON.stringify({ major: '1', minor: '34', gitVersion: 'v1.34.0', gitCommit: callerOf(request) });
  const answer: RequestListener = (request, reply) =>
    isRefused(request) ? reply.writeHead(401).end() : reply.end(version(request));
  const server = tls
    ? createServer({ ...tls, requestCert: true, rejectUnauthorized: false }, answer)
    : createPlain(answer);
  return server.on('upgrade', (request: IncomingMessage, socket: Socket) => {
    if (isRefused(request)) return socket.end('HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\n\r\n');
    const key = `${request.headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = `sec-websocket-accept: ${createHash('sha1').update(key).digest('base64')}`;
    socket.write(`HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n${accept}\r\n\r\n`);
    const message = Buffer.alloc(256, ' ');
    message.write(version(request));
    return socket.end(Buffer.concat([Buffer.from([0x82, 126, 1, 0]), message, Buffer.from([0x88, 0])]));
  });
}

function tunnel(client: Socket, port: number): void {
  client.pipe(connect(port, '127.0.0.1').on('error', () => client.destroy())).pipe(client);
}

/** Leads any host to `port`, for the user `me` with the password `p@ss`. */
export const httpProxy = (port: number, tls?: Pair): Server =>
  (tls ? createServer(tls) : createPlain()).on('connect', ({ headers }: IncomingMessage, client: Socket) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`)
      return void client.end('HTTP/1.1 407 No\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(client, port);
  });

/** As `httpProxy`. */
export const socksProxy = (port: number): Server =>
  createTcp(async (client) => {
    const next = async () => String((await once(client, 'data').catch(() => ['']))[0]);
    await next();
    client.write(Buffer.from([5, 2]));
    if ((await next()) !== '\x01\x02me\x04p@ss') return void client.end(Buffer.from([1, 1]));
    client.write(Buffer.from([1, 0]));
    await next();
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    tunnel(client, port);
  });

export const idToken = (subject: string, secondsLeft: number): string =>
  `e30.${Buffer.from(JSON.stringify({ exp: Math.floor(Date.now() / 1000) + secondsLeft })).toString('base64url')}.${subject}`;

/** Takes each refresh token once, starting with `refresh-0`. */
export function identityProvider(tls: Pair): { server: Server; refreshes: () => number } {
  let count = 0;
  const server = createServer(tls, async (request, reply) => {
    const send = (status: number, body: object) =>
      reply.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET') return send(200, { token_endpoint: `https://${request.headers.host}/token` });
    if (new URLSearchParams(await text(request)).get('refresh_token') !== `refresh-${count}`)
      return send(400, { error: 'invalid_grant' });
    count++;
    return send(200, { access_token: 'a', refresh_token: `refresh-${count}`, id_token: idToken(`id-${count}`, 3600) });
  });
  return { server, refreshes: () => count };
}
