import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { eventually, findings, inWorkspace, openFile } from './support';

const run = `apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  name: soak-run
spec:
  timeouts:
    pipeline: 10m
  pipelineRef:
    name: soak-on-disk
`;

const pipeline = `apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: soak-on-disk
spec:
  tasks:
    - name: soak
      taskSpec:
        steps:
          - image: alpine
            script: sleep 1200
`;

describe('references', () => {
  const runFile = inWorkspace('soak-run.yaml').fsPath;
  const pipelineFile = inWorkspace('soak-pipeline.yaml').fsPath;
  after(() => [runFile, pipelineFile].forEach((file) => rmSync(file, { force: true })));

  it('re-checks a run when its Pipeline is created and deleted outside the editor', async () => {
    writeFileSync(runFile, run);
    const document = await openFile('soak-run.yaml');
    const messages = () =>
      findings(document)
        .map(({ message }) => message)
        .join('\n');

    writeFileSync(pipelineFile, pipeline);
    await eventually(() => assert.match(messages(), /20m/));

    rmSync(pipelineFile);
    await eventually(() => assert.doesNotMatch(messages(), /20m/));
  });
});
