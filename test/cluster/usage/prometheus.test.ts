// A real Prometheus: first one that scrapes real kubelets, then ones that are given samples which no quick run can make.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { usageFromPrometheus } from '../../../cluster/history/prometheus';
import { Prometheus } from '../../../cluster/history/prometheus-api';
import type { PastPod } from '../../../core/history';
import { describeCluster } from '../../support/cluster-vitest';
import { BUSY, container, createAll, holding, IDLE, pod, reach, removeAll } from '../../support/inspect-pods';
import { temporaryFolder } from '../../support/folder';
import { pastFor } from '../../support/history';
import { checkPrometheus, startPrometheus, type PrometheusOptions } from '../../support/prometheus';
import { recording } from '../../support/recordings';
import { toolsFor } from '../../support/tools';
import { MIB } from '../inspect/support';

const available = toolsFor('the tests of Prometheus', checkPrometheus);
const signal = new AbortController().signal;

/** In the order of `pods`. */
async function usageOf(url: string, ...pods: PastPod[]) {
  const found = await usageFromPrometheus(url, pods, signal);
  return pods.map((one) => found.get(one));
}

async function started(options: PrometheusOptions): Promise<string> {
  const { url, stop } = await startPrometheus(options);
  onTestFinished(stop);
  return url;
}

describeCluster('a Prometheus that scrapes the kubelets', { nodes: 'shared' }, (cluster) => {
  it.skipIf(!available)('knows each pod after it is deleted', { timeout: 240_000 }, async () => {
    const namespace = await cluster().namespace('prometheus');
    onTestFinished(async () => void (await removeAll(cluster(), namespace)));
    const nodes = (await cluster().kubectl(['get', 'nodes', '-o', 'jsonpath={..metadata.name}'])).split(' ');
    const url = await started({ scrape: { kubeconfig: cluster().kubeconfig, nodes } });
    const past = (name: string, start: number, end = Date.now()) => ({ run: 'r', namespace, name, start, end });
    const eventually = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 100_000, interval: 1000 });
    const peakOf = (mib: number) => expect.toSatisfy((peak) => peak > mib * MIB && peak < (mib + 8) * MIB);
    const reread = 'dd if=/dev/zero of=/tmp/file bs=1M count=60 conv=fsync; cat /tmp/file /tmp/file /tmp/file | wc -c';

    const start = Date.now();
    await createAll(cluster(), namespace, [
      pod('build.1', [container(holding(60)), container(holding(20), {}, { name: 'other' })]),
      pod('busy', [container(BUSY, { cpu: '50m' })]),
      pod('reader', [container(`${reread}; ${IDLE}`, { memory: '80Mi' })]),
    ]);
    const both = { main: { peak: peakOf(60) }, other: { peak: peakOf(20) } };
    await eventually(async () => expect(await usageOf(url, past('build.1', start))).toEqual([both]));
    await cluster().kubectl(['delete', 'pod', 'build.1', '-n', namespace]);
    const first = past('build.1', start);

    await createAll(cluster(), namespace, [pod('build.1', [container(holding(30))])]);
    await reach(cluster(), namespace, 'Running', 'build.1');
    await eventually(async () => {
      const later = ['busy', 'reader', 'absent'].map((name) => past(name, start));
      expect(await usageOf(url, first, past('build.1', first.end), ...later)).toEqual([
        both,
        { main: { peak: peakOf(30) } },
        { main: { peak: peakOf(0), throttled: expect.toSatisfy((share) => share > 0.5) } },
        { main: { peak: peakOf(0) } },
        undefined,
      ]);
    });
  });
});

it('is told when each step of a recorded run began, and that a skipped one never did', () => {
  const { input, final } = recording('tekton', 'oom-then-step-v1.15.0');
  const [asked] = pastFor({ 'run.yaml': input }, final()).pods.keys();
  const [killed, skipped] = final().find(({ kind }) => kind === 'TaskRun').status.steps;
  expect(asked!.began).toEqual({
    [killed.container]: Date.parse(killed.terminated.startedAt),
    [skipped.container]: asked!.end,
  });
});

const START = Math.floor(Date.now() / 1000) - 86_400;
const WORKING_SET = 'container_memory_working_set_bytes';

/** Seconds are counted from `START`. */
const past = (name: string, from = 0, to = 100, more: Partial<PastPod> = {}): PastPod => ({
  ...{ run: 'r', namespace: 'ci', name, start: (START + from) * 1000, end: (START + to) * 1000 },
  ...more,
});

function series(name: string, values: Record<number, number>, more: object = {}, metric = WORKING_SET): string[] {
  const labels = Object.entries({ namespace: 'ci', pod: name, container: 'main', ...more })
    .map(([label, value]) => `${label}=${JSON.stringify(value)}`)
    .join(',');
  return Object.entries(values).map(([at, value]) => `${metric}{${labels}} ${value} ${START + Number(at)}`);
}

const cpu = (name: string, periods: Record<number, number>, throttled: Record<number, number>, more = {}) => [
  ...series(name, periods, more, 'container_cpu_cfs_periods_total'),
  ...series(name, throttled, more, 'container_cpu_cfs_throttled_periods_total'),
];

describe.skipIf(!available)('a Prometheus with past samples', () => {
  const ODD = 'a"b\\c|(d.*';
  const SAMPLES = [
    series('reused', { 10: 5, 50: 900, 90: 7, 110: 30, 150: 40 }),
    series('reused', { 50: 5000 }, { namespace: 'other' }),
    series('a.b', { 10: 1 }),
    series('axb', { 10: 2 }),
    series(ODD, { 10: 3 }),
    ...['', 'POD', 'main'].map((container) => series('sandboxed', { 10: container === 'main' ? 4 : 9 }, { container })),
    ...['kubelet', 'cadvisor'].flatMap((job) => [
      series('twice', { 10: 100, 40: 300 }, { job }),
      cpu('twice', { 10: 100, 40: 400 }, { 10: 0, 40: 100 }, { job }),
    ]),
    series('twice', { 10: 10, 40: 100 }, { job: 'kubelet' }, 'container_memory_total_active_file_bytes'),
    series('old-kubelet', { 10: 500 }),
    series('old-kubelet', { 10: 70 }, {}, 'container_memory_rss'),
    series('restarted', { 10: 80 }, { id: 'first' }),
    series('restarted', { 60: 20 }, { id: 'second' }),
    series('brief', { 20: 1 }),
    series('brief', { 22: START + 19 }, {}, 'container_start_time_seconds'),
    series('steps', { 10: 50, 40: 60 }, { container: 'step-long' }),
    series('steps', { 10: 8, 40: 8 }, { container: 'step-short' }),
    series('starting', { 10: 6 }),
    cpu('starting', { 10: 4 }, { 10: 3 }),
    series('zero', { 10: 0, 20: NaN }),
    ...Array.from({ length: 3000 }, (_, n) => series(`many-${n}`, { [n * 10 + 10]: 1, [n * 10 + 40]: n + 1 })),
  ];
  const given = SAMPLES.flat().join('\n');
  const many = Array.from({ length: 3000 }, (_, n) => past(`many-${n}`, n * 10, n * 10 + 60));
  const peaks = (...values: (number | undefined)[]) => values.map((peak) => peak && { main: { peak } });
  let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
  beforeAll(async () => void (prometheus = await startPrometheus({ past: given })));
  afterAll(() => prometheus?.stop());

  it('keeps to the time and the namespace of each pod', async () => {
    const pods = [past('reused', 100, 200), past('reused'), past('reused', 0, 100, { namespace: 'other' })];
    expect(await usageOf(prometheus.url, ...pods, past('reused', 200, 300))).toEqual(peaks(40, 900, 5000, undefined));
  });

  it('takes a name as text', async () => {
    const pods = [past('a.b'), past(ODD), past('.*'), past('a.b', 0, 100, { namespace: '"}\n' })];
    expect(await usageOf(prometheus.url, ...pods)).toEqual(peaks(1, 3, undefined, undefined));
  });

  it("leaves out the pod's own cgroup and its sandbox", async () => {
    expect(await usageOf(prometheus.url, past('sandboxed'))).toEqual(peaks(4));
  });

  it('counts a container that two jobs scrape once, and without its cache', async () => {
    expect(await usageOf(prometheus.url, past('twice'))).toEqual([{ main: { peak: 200, throttled: 0.25 } }]);
    expect(await usageOf(prometheus.url, past('old-kubelet'))).toEqual(peaks(70));
  });

  it('takes the highest life of a container that restarted', async () => {
    expect(await usageOf(prometheus.url, past('restarted'))).toEqual(peaks(80));
  });

  it('gives no figure for a container that was seen only as it started, or waiting for its turn', async () => {
    const began = { 'step-long': (START + 5) * 1000, 'step-short': (START + 45) * 1000 };
    expect(await usageOf(prometheus.url, past('brief', 0, 21))).toEqual([undefined]);
    expect(await usageOf(prometheus.url, past('steps', 0, 50, { began }))).toEqual([{ 'step-long': { peak: 60 } }]);
  });

  it('gives no zero, no share of a few periods, and nothing for times that make no sense', async () => {
    const pods = [past('zero'), past('starting'), past('reused', 100, 0), past('reused', 0, NaN)];
    expect(await usageOf(prometheus.url, ...pods)).toEqual(peaks(undefined, 6, undefined, undefined));
  });

  it('needs few queries for thousands of pods', async () => {
    const post = vi.spyOn(Prometheus.prototype, 'post');
    onTestFinished(() => post.mockRestore());
    expect(await usageOf(prometheus.url, ...many)).toEqual(peaks(...many.map((_, n) => n + 1)));
    expect(post.mock.calls.length).toBeLessThan(40);
  });

  it('asks for less when a query is too large, and says so when one pod is', async () => {
    const url = await started({ past: given, flags: ['--query.max-samples=4'] });
    expect(await usageOf(url, ...many.slice(0, 9))).toEqual(peaks(1, 2, 3, 4, 5, 6, 7, 8, 9));
    await expect(usageOf(url, past('reused', 0, 200))).rejects.toThrow(/could not answer.*422.*too many samples/);
  });

  it('works under a path prefix and with a login, which it never repeats', async () => {
    // The bcrypt hash of "s3cr/t".
    const web = { basic_auth_users: { ci: '$2b$04$i79Gl8Bbl/xe1oqJlDDoiudmRNBFUlFZPh8HAAN4OxNcE8P8i1WhG' } };
    const url = await started({ past: given, web, flags: ['--web.route-prefix=/prom'] });
    const as = (login: string, path: string) => usageOf(url.replace('//', `//${login}`) + path, past('a.b'));
    for (const path of ['/prom', '/prom/', '/prom/api/v1/query'])
      expect(await as('ci:s3cr%2Ft@', path)).toEqual(peaks(1));
    const refusal = `Prometheus at ${url}/prom refused access (HTTP 401: Unauthorized): `;
    await expect(as('ci:wrong@', '/prom')).rejects.toThrow(`${refusal}check the login`);
    await expect(as('', '/prom')).rejects.toThrow(`${refusal}put a login`);
    await expect(as('ci:s3cr%2Ft@', '')).rejects.toThrow(`${url} does not answer as Prometheus does`);
  });

  it('trusts a private authority only when told to', async () => {
    const [cert, key] = ['tls.crt', 'tls.key'].map((name) => join(temporaryFolder(), name));
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
    execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'ignore' });
    const web = { tls_server_config: { cert_file: cert, key_file: key } };
    const url = (await started({ past: series('a', { 10: 1 }).join('\n'), web })).replace('http', 'https');
    await expect(usageOf(url, past('a'))).rejects.toThrow('NODE_EXTRA_CA_CERTS');
    vi.stubEnv('NODE_EXTRA_CA_CERTS', cert);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await usageOf(url, past('a'))).toEqual(peaks(1));
  });

  it('says when it does not speak TLS', async () => {
    await expect(usageOf(prometheus.url.replace('http', 'https'), past('a.b'))).rejects.toThrow('try http://');
  });

  it.each([
    ['has no recent container_memory', `up 1 ${START}`],
    ['without the label "pod"', `${WORKING_SET}{namespace="ci",pod_name="a",container="main"} 1 ${START}`],
  ])('says when it can know of no pod: %s', async (message, samples) => {
    await expect(usageOf(await started({ past: samples }), past('a'))).rejects.toThrow(message);
  });
});
