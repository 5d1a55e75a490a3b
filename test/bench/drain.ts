// `node scripts/run-ts.mjs test/bench/drain.ts [ROUNDS]`: drains real pods with Headroom and with kubectl in turn.
import { setTimeout as sleep } from 'node:timers/promises';
import { drain } from '../../cluster/drain/drain';
import { uncordon } from '../../cluster/drain/update';
import { connect, type Connection } from '../../cluster/kube';
import { dependentPods, Fixture } from '../cluster/fixture';
import { checkCluster, reserveNodes, startCluster, type TestCluster } from '../support/cluster';
import { toolsFor } from '../support/tools';

const NODE = 'node-1';

interface Case {
  title: string;
  goal: string;
  isMet(ratio: number): boolean;
  /** Starts the pods, and returns whatever has to go on beside the drain. */
  prepare(fixture: Fixture): Promise<() => Promise<void>>;
}

const CASES: Case[] = [
  {
    title: '100 pods',
    goal: 'no slower',
    isMet: (ratio) => ratio <= 1,
    async prepare(fixture) {
      for (let n = 0; n < 100; n++) await fixture.pod(`pod-${n}`);
      await fixture.started(100);
      return async () => undefined;
    },
  },
  {
    title: 'a pod that must wait for 5 others',
    goal: 'faster',
    isMet: (ratio) => ratio < 1,
    prepare: (fixture) => dependentPods(fixture, 1, 5),
  },
];

const median = (values: number[]): number => {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((values.length - 1) / 2)]! + sorted[Math.floor(values.length / 2)]!) / 2;
};

/** How late a drain ends when its time runs out, or it is cancelled, while the server has asked it to wait 10 s. */
async function timeTheLimit(cluster: TestCluster, admin: Connection): Promise<void> {
  const fixture = await Fixture.open(cluster, admin, NODE);
  try {
    await fixture.pod('held');
    await fixture.started(1);
    await fixture.budget('held', 'held', { maxUnavailable: 1 });
    for (const title of ['time limit', 'Cancel']) {
      const began = performance.now();
      const signal = title === 'Cancel' ? AbortSignal.timeout(2000) : undefined;
      await drain(admin, [NODE], fixture.options({ timeoutSeconds: signal ? 60 : 2 }), { signal });
      const late = performance.now() - began - 2000;
      console.log(
        `Drain's ${title}: acts ${late.toFixed(0)} ms late; goal: within 1 s, ${late < 1000 ? 'met' : 'MISSED'}`,
      );
    }
  } finally {
    await Promise.all([fixture.close(), uncordon(admin, NODE)]);
  }
}

async function main(rounds: number): Promise<void> {
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('ROUNDS must be a whole number, 1 or more.');
  const cluster = await startCluster();
  const release = await reserveNodes(true);
  const open = () => connect(undefined, { KUBECONFIG: cluster.kubeconfig });
  const admin = open();

  const drainers = {
    // With a connection of its own, as kubectl has to make one.
    async Headroom(fixture: Fixture): Promise<void> {
      const connection = open();
      const { drained, summary } = await drain(connection, [NODE], fixture.options({ timeoutSeconds: 300 })).finally(
        () => connection.close(),
      );
      if (!drained) throw new Error(summary);
    },
    async kubectl(fixture: Fixture): Promise<void> {
      await cluster.kubectl(['drain', NODE, `--pod-selector=${fixture.selector}`, '--timeout=300s']);
    },
  };

  async function time({ prepare }: Case, drainer: (fixture: Fixture) => Promise<void>): Promise<number> {
    const fixture = await Fixture.open(cluster, admin, NODE);
    try {
      const beside = await prepare(fixture);
      // The kubelet is still busy with the pods that it has just started.
      await sleep(2000);
      const began = performance.now();
      await Promise.all([drainer(fixture), beside()]);
      const seconds = (performance.now() - began) / 1000;
      if ((await fixture.pods()).length) throw new Error('The drain left pods behind.');
      return seconds;
    } finally {
      await Promise.all([fixture.close(), uncordon(admin, NODE)]);
    }
  }

  try {
    for (const one of CASES) {
      const times = { Headroom: [] as number[], kubectl: [] as number[] };
      for (let round = 0; round < rounds; round++) {
        // Neither always meets the fresher kubelet.
        const order = round % 2 ? (['Headroom', 'kubectl'] as const) : (['kubectl', 'Headroom'] as const);
        for (const name of order) times[name].push(await time(one, drainers[name]));
      }
      const ratio = median(times.Headroom) / median(times.kubectl);
      const figures = Object.entries(times).map(
        ([name, all]) => `${name} ${all.map((s) => `${s.toFixed(1)} s`).join(', ')}`,
      );
      const verdict = `goal: ${one.goal}, ${one.isMet(ratio) ? 'met' : 'MISSED'}`;
      console.log(`Drain of ${one.title}: ${ratio.toFixed(2)} × kubectl's time (${figures.join('; ')}); ${verdict}`);
    }
    await timeTheLimit(cluster, admin);
  } finally {
    admin.close();
    release();
  }
}

if (toolsFor('the drain benchmark', () => checkCluster({ nodes: true }))) await main(Number(process.argv[2] ?? 1));
