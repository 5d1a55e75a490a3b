// First by its name, and so run before any test has used a cluster command.
import assert from 'node:assert/strict';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { createRequire } from 'node:module';
import * as vscode from 'vscode';
import { eventually, finding, inWorkspace, openFile } from './support';

describe('activation', () => {
  it('checks a JSON pipeline with no YAML open, and starts no server for other JSON', async () => {
    const open = async (name: string, content: object) => {
      await vscode.workspace.fs.writeFile(inWorkspace(name), Buffer.from(JSON.stringify(content, null, 2)));
      return openFile(name);
    };
    const started: { process: { spawnargs: string[] } }[] = [];
    const record = (message: unknown) => started.push(message as (typeof started)[number]);
    const servers = () => started.filter(({ process }) => process.spawnargs.join().includes('headroom.js')).length;
    subscribe('child_process', record);

    await open('other.json', { name: 'other' });
    await eventually(() => assert.ok(vscode.extensions.getExtension('headroom.pipeline-headroom')!.isActive));
    assert.equal(servers(), 0);

    const spec = { timeouts: { pipeline: '1m', tasks: '2m' }, pipelineRef: { name: 'x' } };
    const run = { apiVersion: 'tekton.dev/v1', kind: 'PipelineRun', metadata: { name: 'x' }, spec };
    await finding(await open('run.json', run), 'impossible-budget');
    unsubscribe('child_process', record);
    assert.equal(servers(), 1);
  });

  it('loads no cluster code until a cluster command is used', async () => {
    await finding(await openFile('tekton/retries-overrun.yaml'), 'retries-overrun');
    const bundle =
      vscode.extensions.getExtension('headroom.pipeline-headroom')!.extensionUri.fsPath + '/dist/cluster.js';
    const { cache, resolve } = createRequire(bundle);
    assert.equal(cache[resolve(bundle)], undefined);

    const stop = async () => vscode.commands.executeCommand('headroom.stop', { name: 'x', confirm: false });
    await assert.rejects(stop, /No kubeconfig with a context was found/);
    assert.notEqual(cache[resolve(bundle)], undefined);
  });
});
