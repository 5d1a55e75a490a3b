import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Explanation } from '../../../cluster/inspect/explain';
import type { InspectionResult } from '../../../cluster/inspect/result';
import {
  container,
  createAll,
  holding,
  IDLE,
  pod,
  reach,
  removeAll,
  TASK_RUN,
  taskPod,
} from '../../support/inspect-pods';
import { describeCluster } from './cluster';
import { eventually, finding, findings, hoverAt, openText, rangeOf, replace, ruleOf } from './support';

const ID = 'c3'.repeat(32);
const call = async <T>(command: string, args: object): Promise<T> =>
  vscode.commands.executeCommand<T>(`headroom.${command}`, { ...args, confirm: false });

describe('explaining text', () => {
  it('resolves to plain data, and opens nothing', async () => {
    const text = `containerID crio-${ID}.scope mapped to pid 34`;
    const { containerId, runtime, version, findings } = await call<Explanation>('explainText', { text });
    assert.deepEqual([containerId, runtime, version, findings[0]?.id], [ID, 'cri-o', null, 'executor-misreads-cgroup']);
    assert.equal(vscode.window.tabGroups.activeTabGroup.activeTab, undefined);
    await assert.rejects(call('explainText', {}), /"text" is required/);
    await assert.rejects(call('explainText', { text: 7 }), /must be a string/);
  });

  it('takes the selection before the clipboard', async () => {
    await vscode.env.clipboard.writeText('0::/');
    const document = await openText(`before\n0::/docker/${ID}\nafter`);
    vscode.window.activeTextEditor!.selection = new vscode.Selection(1, 0, 2, 0);
    const explanation = await vscode.commands.executeCommand<Explanation>('headroom.explainText');
    assert.equal(explanation.runtime, 'docker', document.getText());
  });
});

describeCluster('pod inspection', { nodes: true }, (cluster) => {
  let namespace: string;
  before(async () => {
    namespace = await cluster().namespace('inspect');
    await createAll(cluster(), namespace, [taskPod(holding(120), { memory: '128Mi', cpu: '2' })]);
  });
  after(() => removeAll(cluster(), namespace));

  it('puts the verdicts of a watched run on its steps, until it is dismissed', async function () {
    this.timeout(120_000);
    const document = await openText(TASK_RUN);
    await call('run', { uri: document.uri.toString(), namespace });
    const lineOf = async (id: string): Promise<string> =>
      document.lineAt((await finding(document, id)).range.start.line).text.trim();
    assert.equal(await lineOf('oom-killed'), '- name: fetch');
    assert.equal(await lineOf('near-memory-limit'), '- name: compile');
    assert.match(await hoverAt(document, 'compile'), /Memory \*\*12\d MiB of 128 MiB/);

    await replace(document, 'apiVersion', '# One line more.\napiVersion');
    await eventually(async () =>
      assert.ok((await finding(document, 'oom-killed')).range.contains(rangeOf(document, 'fetch'))),
    );

    await call('dismissRun', { namespace, name: 'release' });
    await eventually(() => assert.deepEqual(findings(document).map(ruleOf), []));
    assert.doesNotMatch(await hoverAt(document, 'compile'), /Memory/);
  });

  it('resolves to the figures and verdicts, or rejects', async () => {
    const result = await call<InspectionResult>('inspectPod', { namespace, name: 'release-pod' });
    assert.deepEqual(JSON.parse(JSON.stringify(result)), result);
    assert.deepEqual([result.executor, result.executingStep], ['tekton-entrypoint', 'compile']);
    assert.deepEqual(
      result.containers.map(({ memoryLimitBytes, cpuLimitCores }) => [memoryLimitBytes, cpuLimitCores]),
      [
        [32 * 2 ** 20, null],
        [128 * 2 ** 20, 2],
        [null, null],
      ],
    );
    assert.deepEqual(
      result.findings.map(({ id }) => id),
      ['oom-killed', 'near-memory-limit'],
    );
    await assert.rejects(call('inspectPod', { namespace, name: 'absent' }), /"absent" not found/);
    await assert.rejects(call('inspectPod', { namespace }), /"name" is required/);
  });

  it('execs through a host name, with a client certificate', async () => {
    await createAll(cluster(), namespace, [pod('quiet', [container(IDLE)])]);
    await reach(cluster(), namespace, 'Running', 'quiet');
    const { containers, notes } = await call<InspectionResult>('inspectPod', { namespace, name: 'quiet' });
    assert.deepEqual([containers[0]?.source, notes], ['exec', []]);
  });

  it('samples only while its panel is visible', async () => {
    // The container only sleeps, so any CPU time that it is charged is an exec's.
    const cgroups = await cluster().kubectl(['exec', '-n', namespace, 'quiet', '--', 'cat', '/proc/self/cgroup']);
    const path = /cpuacct[^:]*:(.+)/.exec(cgroups)![1];
    const charged = (): string => readFileSync(`/sys/fs/cgroup/cpuacct${path}/cpuacct.usage`, 'utf8');
    const chargedWithin = async (ms: number): Promise<boolean> => {
      const before = charged();
      await sleep(ms);
      return charged() !== before;
    };
    await vscode.commands.executeCommand('headroom.inspectPod', { pod: { namespace, name: 'quiet' } });
    for (let samples = 0; samples < 2; samples++) await eventually(async () => assert.ok(await chargedWithin(1000)));
    await openText('in front');
    await eventually(async () => assert.ok(!(await chargedWithin(4500))));
  });
});
