// First by its name, and so run before any test has used a cluster command.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import * as vscode from 'vscode';
import { finding, openFile } from './support';

describe('activation', () => {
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
