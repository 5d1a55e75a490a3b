import assert from 'node:assert/strict';
import dns from 'node:dns';
import { copyFileSync } from 'node:fs';
import * as vscode from 'vscode';
import { checkCluster, startCluster, type TestCluster } from '../../support/cluster';
import { toolsFor } from '../../support/tools';

const HOST = 'kube.test';
let started: Promise<TestCluster> | undefined;

/** A `describe` whose extension host has the test cluster as its current context. */
export function describeCluster(
  title: string,
  needs: { nodes?: boolean },
  tests: (cluster: () => TestCluster) => void,
): void {
  const available = toolsFor(`the extension host tests of ${title}`, () => checkCluster(needs));
  (available ? describe : describe.skip)(title, () => {
    let cluster: TestCluster;
    before(async function () {
      this.timeout(240_000);
      cluster = await (started ??= start());
    });
    tests(() => cluster);
  });
}

// The editor swaps the agent of every HTTPS request, and with it the client certificate, except for localhost. So these
// tests reach the cluster by another name.
async function start(): Promise<TestCluster> {
  const cluster = await startCluster(vscode.extensions.getExtension('headroom.pipeline-headroom')!.extensionPath);
  const lookup = dns.lookup;
  dns.lookup = ((host: string, ...rest: unknown[]) =>
    Reflect.apply(lookup, dns, [host === HOST ? '127.0.0.1' : host, ...rest])) as typeof lookup;

  const throwaway = process.env.KUBECONFIG ?? '';
  assert.match(throwaway, /headroom-\w+.kubeconfig$/, "KUBECONFIG must be the test profile's own");
  copyFileSync(cluster.through(`https://${HOST}:${cluster.port}`), throwaway);
  return cluster;
}
