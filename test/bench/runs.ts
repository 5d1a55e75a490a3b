// `node scripts/run-ts.mjs test/bench/runs.ts`, after `npm run package`: the Runs view of a real editor, with 2,000 runs.
import { readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type Connection } from '../../cluster/kube';
import type { RunObject } from '../../core/run';
import { findChromium } from '../editor/harness/browser';
import { findCodeServer, packagedExtension } from '../editor/harness/code-server';
import { Editor } from '../editor/harness/driver';
import { checkCluster, startCluster, type TestCluster } from '../support/cluster';
import { condition, finalObjects, replayInto, setStatus, startRun } from '../support/cluster-runs';
import { toolsFor } from '../support/tools';

const RUNS = 2000;
const CHANGES = 30;

function report(figure: string, goal: string, met: boolean): void {
  console.log(`${figure} (goal: ${goal}): ${met ? 'met' : 'MISSED'}`);
}

/** Copies of a recorded run, each with its two TaskRuns. */
async function fill(connection: Connection, namespace: string, count: number): Promise<void> {
  const recorded = finalObjects('retries-overrun');
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) {
      const replay = replayInto(connection, namespace, `r${next++}-`);
      for (const object of recorded) await replay(object);
    }
  };
  await Promise.all(Array.from({ length: 8 }, worker));
}

/** By the API server's own count. Its controllers watch across all namespaces, and so are left out. */
async function openWatches(connection: Connection): Promise<number> {
  const lines = (await connection.text('/metrics')).split('\n');
  return lines
    .filter((line) => /^apiserver_longrunning_requests.*(tekton|argoproj).*scope="namespace".*verb="WATCH"/.test(line))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** From before the write to the API server until the row's text is in the page. */
async function timeChange(editor: Editor, connection: Connection, run: RunObject, finish: boolean): Promise<number> {
  const row = `[role=treeitem][aria-label^="${run.metadata.name}, ${finish ? 'stopped' : 'pending'}"]`;
  const appearance = await editor.page.evaluateHandle((selector) => {
    const at = new Promise<number>((seen, giveUp) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)) return;
        seen(Date.now());
        observer.disconnect();
      });
      observer.observe(document.body, { subtree: true, childList: true, attributes: true });
      setTimeout(giveUp, 30_000, new Error(`${selector} never appeared.`));
    });
    return { at };
  }, row);
  const began = Date.now();
  await setStatus(connection, run, finish ? condition('False', 'Cancelled') : condition('Unknown', 'Pending'));
  return (await appearance.evaluate(({ at }) => at)) - began;
}

async function measureView(cluster: TestCluster, connection: Connection): Promise<void> {
  const [small, large] = [await cluster.namespace('few'), await cluster.namespace('many')];
  await fill(connection, small, 2);
  await fill(connection, large, RUNS - 1);
  const run = await startRun(connection, large, 'PipelineRun');

  const editor = await Editor.start({ env: { KUBECONFIG: cluster.kubeconfig } });
  try {
    const show = async (namespace: string, row: string): Promise<[number, number]> => {
      await editor.command('Headroom: Select Namespace');
      await editor.pick(namespace);
      const began = Date.now();
      await editor.treeItem(row).first().waitFor({ timeout: 120_000 });
      const took = Date.now() - began;
      await sleep(2000);
      return [took, await openWatches(connection)];
    };
    await editor.showView('Headroom');
    await editor.page.getByText('There are no runs in this namespace').waitFor();
    const [, few] = await show(small, 'r0-retries-overrun');
    const [firstList, many] = await show(large, run.metadata.name);

    const times: number[] = [];
    for (let n = 0; n < CHANGES; n++) {
      times.push(await timeChange(editor, connection, run, n % 2 === 0));
      // Uneven, so that changes fall at every point of the view's one-second tick.
      await sleep(300 + ((n * 137) % 500));
    }
    times.sort((a, b) => a - b);
    const [median, worst] = [times[CHANGES / 2], times.at(-1)!];
    console.log(`First list of ${RUNS} runs and ${2 * (RUNS - 1)} TaskRuns: ${firstList} ms`);
    report(
      `A change reaches the view, over ${CHANGES} changes: median ${median} ms, worst ${worst} ms`,
      '500 ms',
      worst <= 500,
    );
    report(`Watches: ${few} with 2 runs, ${many} with ${RUNS}`, 'constant', few > 0 && few === many);
  } finally {
    await editor.close();
  }
}

const megabytes = statSync(packagedExtension()).size / 1e6;
report(`The .vsix: ${megabytes.toFixed(2)} MB`, 'under 3 MB', megabytes < 3);

// The extension host tests check that dist/cluster.js is not loaded. This checks that none of it is in the other bundle.
const hasClusterCode = (file: string): boolean =>
  /current-context|allowWatchBookmarks/.test(readFileSync(file, 'utf8'));
const separate = hasClusterCode('dist/cluster.js') && !hasClusterCode('dist/extension.js');
report(`Cluster code in the bundle that activation loads: ${separate ? 'none' : 'some'}`, 'none', separate);

if (toolsFor('the benchmark of the Runs view', () => [checkCluster(), findChromium(), findCodeServer()])) {
  const cluster = await startCluster();
  const connection = connect(undefined, { KUBECONFIG: cluster.kubeconfig });
  await measureView(cluster, connection).finally(() => connection.close());
}
