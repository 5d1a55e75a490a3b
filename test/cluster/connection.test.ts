import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { connect as dial, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import {
  connect,
  create,
  findContext,
  list,
  PODS,
  readKubeconfig,
  watch,
  type Connection,
  type WatchEvent,
} from '../../cluster/kube';
import { proxyFromEnvironment } from '../../cluster/kube/proxy';
import { withChildren } from '../../cluster/runs/lookup';
import { submit } from '../../cluster/submit/submit';
import type { RunObject } from '../../core/run';
import { describeCluster } from '../support/cluster-vitest';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'headroom-kube-'));
  return () => rmSync(folder, { recursive: true });
});

function write(name: string, content: unknown): string {
  writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o700 });
  return join(folder, name);
}

const config = (cluster: object, user: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': 'c',
  contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
  clusters: [{ name: 'c', cluster }],
  users: [{ name: 'u', user }],
});

function open(content: unknown): Connection {
  const connection = connect(undefined, { KUBECONFIG: write('config', content) });
  onTestFinished(() => connection.close());
  return connection;
}

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe('kubeconfig files', () => {
  it('lets the first file win, and passes over missing and empty ones', () => {
    const first = { ...config({ server: 'https://first.test' }), users: null };
    const second = { ...config({ server: 'https://second.test' }, { token: 't' }), 'current-context': 'other' };
    const files = [join(folder, 'absent'), write('empty', '# nothing\n'), write('a', first), '', write('b', second)];
    expect(findContext(readKubeconfig({ KUBECONFIG: files.join(delimiter) }))).toMatchObject({
      name: 'c',
      namespace: 'default',
      cluster: { server: 'https://first.test' },
      user: { token: 't' },
    });
  });

  it('says where it looked, and what is missing', () => {
    expect(() => readKubeconfig({ HOME: folder })).toThrow(
      `No kubeconfig with a context was found at ${folder}/.kube/config`,
    );
    const whole = config({ server: 'https://a.test' });
    expect(() => open({ ...whole, 'current-context': '' })).toThrow('has no current context');
    expect(() => open({ ...whole, 'current-context': 'gone' })).toThrow('has no context "gone"');
    expect(() => open({ ...whole, clusters: [] })).toThrow('gives no server for context "c"');
  });

  it('does not quote a broken file', () => {
    expect(() => open('users:\n  - user: { token: hunter2\n name: [')).toThrow(
      /^(?!.*hunter2).*is not valid YAML at line \d/s,
    );
  });

  it.each([
    ['', true],
    ['*', false],
    ['other.test, corp.test', false],
    ['.api.corp.test', true],
    ['*.corp.test', false],
    ['orp.test', true],
    ['corp.test:443', true],
    ['corp.test:6443', false],
  ])('with NO_PROXY=%j, uses HTTPS_PROXY: %s', (NO_PROXY, used) => {
    const proxy = proxyFromEnvironment('https://api.corp.test:6443', { https_proxy: 'proxy.test:3128', NO_PROXY });
    expect(proxy).toBe(used ? 'http://proxy.test:3128' : undefined);
  });

  it('sends no loopback address or excepted network through a proxy', () => {
    const env = { HTTPS_PROXY: 'http://proxy.test', NO_PROXY: '192.0.2.0/25' };
    const hosts = ['localhost', '127.0.0.1', '[::1]', '192.0.2.9', '192.0.2.200'];
    expect(hosts.filter((host) => proxyFromEnvironment(`https://${host}`, env))).toEqual(['192.0.2.200']);
  });
});

describeCluster('logging in', {}, (cluster) => {
  const stateFile = (name: string) => readFileSync(join(cluster().state, name), 'utf8');
  const server = (extra: object = {}) => {
    write('ca.crt', stateFile('ca.crt'));
    return { server: `https://127.0.0.1:${cluster().port}`, 'certificate-authority': 'ca.crt', ...extra };
  };
  const certificate = () => {
    for (const name of ['admin.crt', 'admin.key']) write(name, stateFile(name));
    return { 'client-certificate': 'admin.crt', 'client-key': 'admin.key' };
  };
  const token = async () => (await cluster().kubectl(['create', 'token', 'default'])).trim();
  const ACCOUNT = { username: 'system:serviceaccount:default:default' };
  async function whoAmI(connection: Connection): Promise<unknown> {
    const resource = { group: 'authentication.k8s.io', version: 'v1', plural: 'selfsubjectreviews' };
    return (await create<{ status: { userInfo: unknown } }>(connection, { resource }, {})).status.userInfo;
  }
  const apiVersion = 'client.authentication.k8s.io/v1';
  function plugin(script: string) {
    write('login', `#!/bin/sh\ncd "$(dirname "$0")"\necho "$KUBERNETES_EXEC_INFO" >>calls\n${script}\n`);
    return { exec: { apiVersion, command: './login', interactiveMode: 'Never' } };
  }
  const calls = () => readFileSync(join(folder, 'calls'), 'utf8').trim().split('\n');

  it('uses certificate files beside the kubeconfig, and impersonates a user with groups', async () => {
    expect(await whoAmI(open(config(server(), certificate())))).toMatchObject({ username: 'admin' });
    expect(await whoAmI(open(config(server(), { ...certificate(), as: 'ci', 'as-groups': ['a', 'b'] })))).toEqual({
      username: 'ci',
      groups: ['a', 'b', 'system:authenticated'],
    });
  });

  it('reads a token file anew for each call', async () => {
    write('token', 'expired');
    const connection = open(config(server(), { tokenFile: 'token' }));
    await expect(whoAmI(connection)).rejects.toThrow(
      'The login for context "c" has expired or was refused. Log in again',
    );
    write('token', `${await token()}\n`);
    expect(await whoAmI(connection)).toMatchObject(ACCOUNT);
  });

  it('takes up a new login from the kubeconfig, but never a new server', async () => {
    const connection = open(config(server(), { token: 'expired' }));
    write('config', config(server({ server: `https://localhost:${cluster().port}` }), { token: await token() }));
    await expect(whoAmI(connection)).rejects.toMatchObject({ problem: 'login' });
    write('config', config(server(), { token: await token() }));
    expect(await whoAmI(connection)).toMatchObject(ACCOUNT);
  });

  it('runs a plugin once for many calls, and again when its token is refused', async () => {
    write('first', { apiVersion, status: { token: 'revoked' } });
    write('second', { apiVersion, status: { token: await token() } });
    const connection = open(config(server(), plugin('cat first && cp second first')));
    expect(await Promise.all([connection, connection, connection, connection].map(whoAmI))).toMatchObject(
      Array(4).fill(ACCOUNT),
    );
    expect(calls()).toHaveLength(2);
  });

  it("uses a plugin's client certificate", async () => {
    write('answer', {
      apiVersion,
      status: { clientCertificateData: stateFile('admin.crt'), clientKeyData: stateFile('admin.key') },
    });
    expect(await whoAmI(open(config(server(), plugin('cat answer'))))).toMatchObject({ username: 'admin' });
  });

  it('goes through the proxy-url, keeping the client certificate', async () => {
    const tunnels: unknown[] = [];
    const proxy = createServer().on('connect', ({ url }, client) => {
      tunnels.push(url);
      const upstream = dial(cluster().port, '127.0.0.1');
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      for (const socket of [client, upstream]) socket.on('error', () => undefined);
      client.pipe(upstream).pipe(client);
    });
    const address = `kube.test:${cluster().port}`;
    const connection = open(
      config(server({ server: `https://${address}`, 'proxy-url': await listen(proxy) }), certificate()),
    );
    expect(await whoAmI(connection)).toMatchObject({ username: 'admin' });
    expect(tunnels).toEqual([address]);
  });

  it.each([
    [{ 'certificate-authority': undefined }, 'its certificate is not trusted'],
    [{ 'tls-server-name': 'other.test' }, 'its certificate is for another name'],
  ])('refuses the server with %j', async (change, cause) => {
    await expect(whoAmI(open(config(server(change), certificate())))).rejects.toThrow(cause);
  });
});

describe('faults that a real API server does not make on demand', () => {
  const serve = async (listener: RequestListener, user?: object) =>
    open(config({ server: await listen(createServer(listener)) }, user));
  const page = (names: string[], more?: string) =>
    JSON.stringify({
      kind: 'PodList',
      metadata: { resourceVersion: '1', continue: more },
      items: names.map((name) => ({ metadata: { name } })),
    });
  const status = (code: number) => ({ kind: 'Status', code, message: 'no' });

  it('names a refused connection', async () => {
    const stopped = createServer();
    const connection = open(config({ server: await listen(stopped) }));
    await once(stopped.close(), 'close');
    await expect(connection.json('/version')).rejects.toThrow(
      /^Cannot reach context "c" at 127.*: the connection was refused\. Check/,
    );
  });

  it('ends a silent call at its time limit, or on its signal', async () => {
    const connection = await serve(() => undefined);
    await expect(connection.json('/version', { timeoutMs: 50 })).rejects.toMatchObject({ problem: 'timeout' });
    const cancel = new AbortController();
    const call = connection.stream('/version', { signal: cancel.signal });
    cancel.abort(new Error('cancelled'));
    await expect(call).rejects.toThrow('cancelled');
  });

  it("recognises a portal's login page, and sends it no credentials over plain HTTP", async () => {
    const seen: unknown[] = [];
    const connection = await serve(({ headers }, reply) => (seen.push(headers.authorization), reply.end('<html>')), {
      token: 't',
    });
    await expect(connection.json('/version')).rejects.toThrow('did not answer as Kubernetes does');
    expect(seen).toEqual([undefined]);
  });

  it('repeats a throttled read, and leaves a throttled write to its caller', async () => {
    const methods: unknown[] = [];
    const connection = await serve(({ method }, reply) => {
      if (methods.push(method) === 2) reply.end('{}');
      else reply.writeHead(429, { 'retry-after': '0' }).end(JSON.stringify(status(429)));
    });
    await connection.json('/version');
    await expect(create(connection, { resource: PODS }, {})).rejects.toMatchObject({
      status: 429,
      retryAfterSeconds: 0,
    });
    expect(methods).toEqual(['GET', 'GET', 'POST']);
  });

  it('starts a list again when its snapshot expires between pages', async () => {
    const connection = await serve(({ url = '' }, reply) => {
      if (url.includes('continue')) reply.writeHead(410).end(JSON.stringify(status(410)));
      else reply.end(url.includes('limit') ? page(['a'], 'next') : page(['a', 'b']));
    });
    expect((await list(connection, { resource: PODS })).items.map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
  });

  it('resumes a watch from its bookmark, and lists again after an error event', async () => {
    const versions: unknown[] = [];
    const events = [
      { type: 'BOOKMARK', object: { metadata: { resourceVersion: '7' } } },
      { type: 'ERROR', object: status(504) },
    ];
    const connection = await serve(({ url = '' }, reply) => {
      if (!url.includes('watch')) return reply.end(page([]));
      const event = events[versions.push(/resourceVersion=(\d+)/.exec(url)?.[1]) - 1];
      return event && reply.end(`${JSON.stringify(event)}\n`);
    });
    const stop = new AbortController();
    const seen: WatchEvent<unknown>['type'][] = [];
    const watching = watch(connection, { resource: PODS }, stop.signal, ({ type }) => seen.push(type));
    await expect.poll(() => versions, { timeout: 20_000 }).toEqual(['1', '7', '1']);
    stop.abort();
    await watching;
    expect(seen).toEqual(['listed', 'stale', 'listed']);
  });
});

describe('a cluster that is not whole', () => {
  const answering = async (status: number): Promise<Connection> =>
    open(config({ server: await listen(createServer((_, response) => response.writeHead(status).end())) }));
  const run = { apiVersion: 'tekton.dev/v1', kind: 'PipelineRun', metadata: { name: 'r', namespace: 'ci' } };

  it('still gives a PipelineRun when it does not serve TaskRuns', async () => {
    expect(await withChildren(await answering(404), run as RunObject)).toMatchObject({ object: run, children: [] });
  });

  it('admits that a run may exist when a gateway lost the answer', async () => {
    await expect(submit({ connection: await answering(504), namespace: 'ci' }, run)).rejects.toThrow(
      'created all the same',
    );
  });
});
