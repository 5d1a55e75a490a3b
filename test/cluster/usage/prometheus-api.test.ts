// What stands in front of a Prometheus, or in its place.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { inspect } from 'node:util';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { usageFromPrometheus } from '../../../cluster/history/prometheus';

const POD = { run: 'r', namespace: 'ci', name: 'build', start: 1_000_000, end: 1_060_000 };
/** A Prometheus that has cAdvisor's series, but none of this pod. */
const nothing = ({ url }: IncomingMessage): string =>
  JSON.stringify({
    status: 'success',
    data: url!.includes('/labels') ? ['container', 'namespace', 'pod'] : { resultType: 'matrix', result: [] },
  });

const ask = (url: string, signal = new AbortController().signal) => usageFromPrometheus(url, [POD], signal);

async function serve(listener: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer(listener).on('request', (request) => requests.push(request));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, requests, server };
}

const answering = (status: number, body: string, headers = {}) =>
  serve((_, response) => response.writeHead(status, headers).end(body));

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

it.each([
  [200, '<html>Grafana</html>', 'does not answer as Prometheus does'],
  [200, '{"status":"success","data":[]}', 'does not answer as Prometheus does'],
  [404, '404 page not found', 'does not answer as Prometheus does'],
  [302, '', 'redirects (HTTP 302)'],
  [401, 'no org id', 'set HEADROOM_PROMETHEUS_TENANT'],
  [403, '<html>Forbidden</html>', 'refused access (HTTP 403): put a login'],
  [400, '{"status":"error","error":"parse error"}', 'could not answer a query (HTTP 400: parse error).'],
])('names the cause of %d %s', async (status, body, message) => {
  const { host, requests } = await answering(status, body, { location: '/login' });
  await expect(ask(`http://${host}`)).rejects.toThrow(message);
  expect(requests).toHaveLength(1);
});

it.each(['ci:hunter2@HOST', 'hunter2@HOST', 'HOST?key=hunter2', 'ci:hunter2/x@HOST', 'ci:hunter2@HOST:x'])(
  'never repeats the secret in %s, even if the server does',
  async (address) => {
    const { host, server } = await answering(401, 'hunter2 is wrong');
    const fail = () => ask(`http://${address.replace('HOST', host)}`).catch(inspect);
    const refused = await fail();
    await once(server.close(), 'close');
    const unreachable = await fail();
    expect([refused, unreachable]).toEqual([
      expect.stringMatching(/refused access|not valid/),
      expect.stringMatching(/Cannot reach Prometheus at .*ECONNREFUSED|not valid/),
    ]);
    expect(`${refused}${unreachable}`).not.toContain('hunter2');
  },
);

it.each(['', 'localhost:9090', 'file:///prometheus'])('refuses the URL "%s"', async (url) => {
  await expect(ask(url)).rejects.toThrow('The URL of Prometheus is not valid');
});

it('sends the token, the tenant and the query string', async () => {
  vi.stubEnv('HEADROOM_PROMETHEUS_TOKEN', 'abc\n');
  vi.stubEnv('HEADROOM_PROMETHEUS_TENANT', 'team');
  const { host, requests } = await serve((request, response) => response.end(nothing(request)));
  await ask(`http://${host}/prometheus?dedup=false`);
  expect(requests[0]).toMatchObject({
    url: '/prometheus/api/v1/query?dedup=false',
    headers: { authorization: 'Bearer abc', 'x-scope-orgid': 'team' },
  });
});

it('tries again when a gateway is busy', async () => {
  const statuses = [429, 503];
  const { host } = await serve((request, response) =>
    response.writeHead(statuses.shift() ?? 200).end(nothing(request)),
  );
  expect([await ask(`http://${host}`), statuses]).toEqual([new Map(), []]);
});

it('gives up on a server that does not answer', async () => {
  const { host, server } = await serve(() => undefined);
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const asked = ask(`http://${host}`);
  await once(server, 'request');
  vi.advanceTimersByTime(60_000);
  await expect(asked).rejects.toThrow('it did not answer within 60s');
});

it('can be cancelled', async () => {
  const [stop, reason] = [new AbortController(), new Error('Cancelled')];
  const { host } = await serve(() => stop.abort(reason));
  await expect(ask(`http://${host}`, stop.signal)).rejects.toBe(reason);
});
