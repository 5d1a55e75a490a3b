// A real Prometheus on a free loopback port, with its data in a temporary folder.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { findOnPath, Unavailable } from './tools';

export interface PrometheusOptions {
  /** Scrapes cAdvisor on these nodes through the API server. The kubeconfig has its certificates in it. */
  scrape?: { kubeconfig: string; nodes: string[] };
  /** Samples that it already has, in the OpenMetrics format. */
  past?: string;
  /** Its `--web.config.file`, for a login or TLS. */
  web?: object;
  flags?: string[];
}

export interface TestPrometheus {
  url: string;
  stop(): Promise<void>;
}

/** For `toolsFor`. */
export function checkPrometheus(): true {
  const lacking = ['prometheus', 'promtool'].find((program) => !findOnPath(program));
  if (lacking) throw new Unavailable(`${lacking} is not on PATH. See .ci/run for a way to get it.`);
  return true;
}

export async function startPrometheus({ scrape, past, web, flags = [] }: PrometheusOptions): Promise<TestPrometheus> {
  const cwd = mkdtempSync(join(tmpdir(), 'headroom-prometheus-'));
  const save = (name: string, content: string | Buffer): string => (writeFileSync(join(cwd, name), content), name);
  if (past) {
    const backfill = ['tsdb', 'create-blocks-from', 'openmetrics', '--max-block-duration=2000h'];
    await promisify(execFile)('promtool', [...backfill, save('past.txt', `${past}\n# EOF\n`), 'data'], { cwd });
  }
  const config = { scrape_configs: scrape?.nodes.map((node) => cadvisorJob(scrape.kubeconfig, node, save)) ?? [] };
  const child = spawn(
    'prometheus',
    [
      `--config.file=${save('config.json', JSON.stringify(config))}`,
      `--web.config.file=${save('web.json', JSON.stringify(web ?? {}))}`,
      '--web.listen-address=127.0.0.1:0',
      '--storage.tsdb.path=data',
      '--storage.tsdb.retention.time=10y',
      ...flags,
    ],
    { cwd, stdio: ['ignore', 'ignore', 'pipe'] },
  );
  const ended = once(child, 'close').finally(() => rmSync(cwd, { recursive: true, force: true }));
  const kill = (): boolean => child.kill('SIGKILL');
  process.once('exit', kill);

  let log = '';
  const ready = new Promise<string>((resolve) =>
    createInterface({ input: child.stderr }).on('line', (line) => {
      log += `${line}\n`;
      const address = /"Listening on" address=(\S+)/.exec(log)?.[1];
      if (address && log.includes('Server is ready')) resolve(address);
    }),
  );
  const address = await Promise.race([ready, ended.then(() => undefined)]);
  if (!address) throw new Error(`Prometheus did not start:\n${log}`);
  return {
    url: `http://${address}`,
    async stop() {
      process.off('exit', kill);
      kill();
      await ended;
    },
  };
}

function cadvisorJob(kubeconfig: string, node: string, save: (name: string, content: Buffer) => string): object {
  const { clusters, users } = parse(readFileSync(kubeconfig, 'utf8'));
  const given = { ...clusters[0].cluster, ...users[0].user };
  const file = (name: string): string => save(name, Buffer.from(given[`${name}-data`], 'base64'));
  return {
    job_name: node,
    scrape_interval: '2s',
    scheme: 'https',
    metrics_path: `/api/v1/nodes/${node}/proxy/metrics/cadvisor`,
    tls_config: {
      ca_file: file('certificate-authority'),
      cert_file: file('client-certificate'),
      key_file: file('client-key'),
    },
    static_configs: [{ targets: [new URL(given.server).host] }],
  };
}
