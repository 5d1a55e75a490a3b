import { afterAll, beforeAll, describe } from 'vitest';
import { connect, type Connection } from '../../cluster/kube';
import { checkCluster, reserveNodes, startCluster, type TestCluster } from './cluster';
import { toolsFor } from './tools';

export interface ClusterUse extends TestCluster {
  /** Our own client, as the administrator or with another kubeconfig. It is closed after the tests. */
  connect(kubeconfig?: string): Connection;
}

export interface ClusterNeeds {
  /** `shared` to run pods. `exclusive` to cordon, taint or drain; leave the nodes as they were found. */
  nodes?: 'shared' | 'exclusive';
}

const SETUP_LIMIT = 600_000;

/** A `describe` on the test run's cluster, skipped with the reason where there can be none. */
export function describeCluster(title: string, needs: ClusterNeeds, tests: (cluster: () => ClusterUse) => void): void {
  const available = toolsFor(`the cluster tests of ${title}`, () => checkCluster({ nodes: !!needs.nodes }));

  describe.skipIf(!available)(title, () => {
    const cleanUps: (() => void)[] = [];
    let cluster: ClusterUse;
    beforeAll(async () => {
      const started = await startCluster();
      if (needs.nodes) cleanUps.push(await reserveNodes(needs.nodes === 'exclusive'));
      cluster = {
        ...started,
        connect(kubeconfig = started.kubeconfig) {
          const connection = connect(undefined, { KUBECONFIG: kubeconfig });
          cleanUps.push(() => connection.close());
          return connection;
        },
      };
    }, SETUP_LIMIT);
    afterAll(() => cleanUps.forEach((cleanUp) => cleanUp()));
    tests(() => cluster);
  });
}
