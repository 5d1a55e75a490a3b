import assert from 'node:assert/strict';
import { eventually, hoverAt, openText } from './support';

const run = `apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  name: overridden
spec:
  timeouts:
    pipeline: 3h
  taskRunSpecs:
    - pipelineTaskName: build
      timeout: 25m
  pipelineSpec:
    tasks:
      - name: build
        timeout: 10m
        retries: 1
        taskSpec:
          steps:
            - image: alpine
              script: make
`;

describe('hover', () => {
  it('shows the timeout in effect, not the one written under the mouse', async () => {
    const document = await openText(run);
    await eventually(async () => assert.match(await hoverAt(document, '10m'), /25m/));
  });

  it('shows what the retries add up to', async () => {
    const document = await openText(run);
    await eventually(async () => assert.match(await hoverAt(document, 'retries'), /2 × 25m = 50m/));
  });
});
