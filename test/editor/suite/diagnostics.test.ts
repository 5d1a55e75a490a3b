import assert from 'node:assert/strict';
import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import * as vscode from 'vscode';
import { configure, eventually, finding, findings, hoverAt, openFile, openText, replace, ruleOf } from './support';

const { Error, Warning } = vscode.DiagnosticSeverity;

/** Impossible if the cluster's default timeout is 1h, which the file cannot tell. */
const tasksOnly = `apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  name: tasks-only
spec:
  timeouts:
    tasks: 2h
  pipelineSpec:
    tasks:
      - name: build
        taskSpec:
          steps:
            - image: alpine
              script: make
`;

const severities = (document: vscode.TextDocument) => findings(document).map(({ severity }) => severity);

describe('diagnostics', () => {
  it('warns on the retries that overrun, with the sum and the budget they overrun', async () => {
    const document = await openFile('tekton/retries-overrun.yaml');
    const { severity, range, message, relatedInformation = [] } = await finding(document, 'retries-overrun');

    assert.equal(severity, Warning);
    assert.match(message, /4 × 15m = 1h/);
    assert.ok(range.isSingleLine);
    assert.match(document.getText(range), /^(retries: )?3$/);
    const related = relatedInformation.map(({ location }) => document.lineAt(location.range.start).text).join('\n');
    assert.match(related, /timeout: 15m/);
    assert.match(related, /(pipeline|tasks): \d/);
  });

  it('reports an impossible budget as an error', async () => {
    const document = await openFile('tekton/impossible-budget.yaml');
    const { severity, range } = await finding(document, 'impossible-budget');

    assert.equal(severity, Error);
    assert.match(document.lineAt(range.start).text, /(pipeline|tasks|finally): \d/);
  });

  it('follows unsaved edits, and goes when the fault does', async () => {
    const document = await openFile('tekton/retries-overrun.yaml');
    await finding(document, 'retries-overrun');

    await replace(document, 'retries: 3', 'retries: 5');
    await eventually(() => assert.match(findings(document)[0]?.message ?? '', /6 × 15m = 1h30m/));

    await replace(document, 'retries: 5', 'retries: 0');
    await eventually(() => assert.deepEqual(findings(document).map(ruleOf), []));
  });

  it('turns a warning into an error once the default timeout is known', async () => {
    const document = await openText(tasksOnly);
    await eventually(() => assert.deepEqual(severities(document), [Warning]));

    await configure('defaultTimeout', '60m');
    await eventually(() => assert.deepEqual(severities(document), [Error]));

    await configure('defaultTimeout', '3h');
    await eventually(() => assert.deepEqual(severities(document), []));
  });

  it('survives half-typed YAML', async () => {
    const document = await openFile('tekton/retries-overrun.yaml');
    await finding(document, 'retries-overrun');

    // The client restarts a dead server, so a crash shows only as a new process.
    const started: ChildProcess[] = [];
    const record = (message: unknown) => started.push((message as { process: ChildProcess }).process);
    subscribe('child_process', record);

    let typed = 'retries: 3';
    for (const next of ['retries: [', 'retries: "3', 'retries: *', 'retries: {a', 'retries:\t- ?', 'retries: 7']) {
      await replace(document, typed, next);
      // A request makes the server read this version, and not just the last one.
      await hoverAt(document, next);
      typed = next;
    }
    await eventually(() => assert.match(findings(document)[0]?.message ?? '', /8 × 15m = 2h/));

    unsubscribe('child_process', record);
    assert.doesNotMatch(started.flatMap(({ spawnargs }) => spawnargs).join(' '), /headroom\.js/);
  });

  it('says nothing about other YAML, even with the same fields', async () => {
    const document = await openText(tasksOnly);
    // Starting from a finding shows that the silence is the server's answer and not its delay.
    await eventually(() => assert.deepEqual(severities(document), [Warning]));

    await replace(document, 'tekton.dev/v1', 'example.com/v1');
    await eventually(() => assert.deepEqual(findings(document), []));
    assert.equal(await hoverAt(document, '2h'), '');
  });
});
