import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { connect, type Connection } from '../../../cluster/kube';
import { getRun } from '../../../cluster/runs/lookup';
import type { TektonRun } from '../../../core/engines/tekton/objects';
import type { RunRef } from '../../../core/run';
import { deletePod, markRunning, markStepRunning, markStopped, startPod, startRun } from '../../support/cluster-runs';
import { describeCluster } from './cluster';
import { eventually, inWorkspace, openText, replace } from './support';

const PIPELINE = `apiVersion: tekton.dev/v1
kind: Pipeline
metadata: { name: greet }
spec:
  params: [{ name: target }]
  tasks:
    - name: hello
      timeout: 1m
      taskRef: { name: say-hello }
`;
const TASK = `apiVersion: tekton.dev/v1
kind: Task
metadata: { name: say-hello }
spec:
  steps: [{ name: say, image: busybox, script: echo saved }]
`;
const WORKFLOW = `apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: { generateName: wait- }
spec:
  entrypoint: main
  templates: [{ name: main, suspend: {} }]
`;

describeCluster('runs, by a host name and with a client certificate', { nodes: true }, (cluster) => {
  let connection: Connection;
  let namespace: string;
  before(async () => {
    connection = connect(undefined, { KUBECONFIG: cluster().kubeconfig });
    namespace = await cluster().namespace('suite');
  });
  after(() => connection.close());

  const call = async <T>(command: string, args: object): Promise<T> =>
    vscode.commands.executeCommand<T>(`headroom.${command}`, { namespace, confirm: false, ...args });
  const runText = async (text: string, args: object = {}) =>
    call<RunRef>('run', { uri: (await openText(text)).uri.toString(), ...args });
  const specText = async (ref: RunRef) => JSON.stringify((await getRun(connection, ref)).spec);

  it('runs a buffer with the unsaved edits of a Task in another file', async () => {
    const files = [inWorkspace('greet.yaml'), inWorkspace('say-hello.yaml')] as const;
    [PIPELINE, TASK].forEach((text, index) => writeFileSync(files[index]!.fsPath, text));
    try {
      await replace((await vscode.window.showTextDocument(files[1])).document, 'echo saved', 'echo unsaved');
      const started = await call<RunRef>('run', { uri: files[0].toString(), params: { target: 'prod' } });
      assert.deepEqual({ ...started, name: '' }, { kind: 'PipelineRun', name: '', namespace });
      assert.match(await specText(started), /"name":"target","value":"prod".*echo unsaved/);
    } finally {
      files.forEach(({ fsPath }) => rmSync(fsPath));
    }
  });

  it('runs what is on disk now, when a script has written the files again', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'headroom-rendered-'));
    const [pipeline, task] = [join(folder, 'greet.yaml'), join(folder, 'say-hello.yaml')];
    try {
      for (const minutes of ['1m', '22m']) {
        writeFileSync(pipeline, PIPELINE.replace('1m', minutes));
        writeFileSync(task, TASK.replace('saved', minutes));
        await vscode.workspace.openTextDocument(task);
        const started = await call<RunRef>('run', { uri: pipeline, params: { target: 'x' } });
        assert.match(await specText(started), new RegExp(`"echo ${minutes}".*"timeout":"${minutes}"`));
      }
      writeFileSync(join(folder, 'bare'), WORKFLOW);
      await assert.rejects(call('run', { uri: join(folder, 'bare') }), /language is "plaintext"\. Change it to YAML/);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it('takes the resource at a line, or else the one that nothing uses', async () => {
    const text = `${TASK}---\n${PIPELINE}`;
    assert.equal((await runText(text, { line: 2 })).kind, 'TaskRun');
    assert.equal((await runText(text, { params: { target: 'x' } })).kind, 'PipelineRun');
  });

  it('rejects, and starts nothing, when it would have had to ask', async () => {
    const empty = { namespace: await cluster().namespace('suite') };
    const refusals: [string, object, RegExp][] = [
      [PIPELINE, {}, /No value for "target"/],
      [PIPELINE.replace('1m', '1d'), {}, /has an error: .*1d/],
      [PIPELINE.replace('1m', '"{{ revision }}"'), {}, /nothing has filled \{\{ revision \}\}/],
      [`${WORKFLOW}---\n${WORKFLOW}`, {}, /Pass the "line" of one/],
      ['a: 1', {}, /nothing to run in this file/],
      [WORKFLOW, { params: 'x' }, /"params" must map names to values/],
      [WORKFLOW, { context: 'absent' }, /has no context "absent"/],
    ];
    for (const [text, args, message] of refusals) await assert.rejects(runText(text, { ...empty, ...args }), message);
    assert.equal(await cluster().kubectl(['get', 'pipelineruns,workflows', '-n', empty.namespace, '-o', 'name']), '');
    await assert.rejects(call('stop', {}), /"name" is required/);
    await assert.rejects(call('stop', { name: 'absent' }), /No run is named "absent"/);
    await assert.rejects(call('stop', { name: 'x', mode: 'soon' }), /"mode" must be one of finish, cleanup, now/);
  });

  it('stops in each mode, and tells whether the run really ended', async () => {
    const { kind, name } = await runText(PIPELINE, { params: { target: 'x' } });
    const run = await markRunning(connection, await getRun(connection, { kind, name, namespace }));
    const stop = async (args: object) => (await call<{ stopped: boolean }>('stop', { kind, name, ...args })).stopped;
    for (const [mode, status] of [
      ['finish', 'StoppedRunFinally'],
      [undefined, 'CancelledRunFinally'],
    ]) {
      assert.equal(await stop({ mode, timeoutSeconds: 0.2 }), false);
      assert.match(await specText({ kind, name, namespace }), new RegExp(`"status":"${status}"`));
    }
    const stopping = stop({ mode: 'now' });
    await eventually(async () => assert.match(await specText({ kind, name, namespace }), /"status":"Cancelled"/));
    await markStopped(connection, run);
    assert.equal(await stopping, true);
  });

  it('explains a stopped workflow and runs it again', async () => {
    const first = await runText(WORKFLOW);
    await call('stop', { ...first, mode: 'now', timeoutSeconds: 0 });
    await markStopped(connection, await getRun(connection, first));
    assert.equal((await call<{ ending: string }>('explainRun', first)).ending, 'stop');
    assert.doesNotMatch(await specText(await call('runAgain', first)), /shutdown/);
  });

  it("still has a step's log after the stop has deleted its pod, until the run is dismissed", async () => {
    const run = await startRun<TektonRun>(connection, namespace, 'TaskRun');
    const pod = await startPod(connection, run, 'trap exit TERM; echo last words; sleep 999 & wait');
    await markStepRunning(connection, run, pod);
    await cluster().kubectl(['wait', '-n', namespace, `pod/${pod}`, '--for=condition=Ready']);
    const { name } = run.metadata;
    await call('stop', { name, timeoutSeconds: 0 });
    await deletePod(connection, namespace, pod);
    await cluster().kubectl(['wait', '-n', namespace, `pod/${pod}`, '--for=delete']);

    const shows = async (text: RegExp): Promise<void> => {
      const { uri } = await call<{ uri: string }>('showLogs', { name });
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      await eventually(() => assert.match(document.getText(), text));
      await vscode.commands.executeCommand('workbench.action.closeActiveEditor');
    };
    await shows(/^last words\n\[Headroom\] The pod has been deleted/);
    await call('dismissRun', { name });
    await shows(/nothing of its log was kept/);
  });

  it("writes the cluster's settings to .headroom.yaml, and nothing to the kubeconfig", async () => {
    const [file, kubeconfig] = [inWorkspace('.headroom.yaml').fsPath, readFileSync(process.env.KUBECONFIG!, 'utf8')];
    await cluster().kubectl([
      'create',
      'configmap',
      'pipelines-info',
      '-n',
      namespace,
      '--from-literal=version=v1.13.1',
    ]);
    try {
      await call('selectNamespace', {});
      await call('readClusterSettings', { namespace: undefined, write: true });
      assert.match(readFileSync(file, 'utf8'), /^tektonVersion: "1.13"$/m);
      assert.equal(readFileSync(process.env.KUBECONFIG!, 'utf8'), kubeconfig);
    } finally {
      rmSync(file, { force: true });
      await call('selectNamespace', { namespace: 'default' });
    }
  });
});
