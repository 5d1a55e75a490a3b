import zlib from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { formatStopEffects } from '../../cluster/runs/format-stop';
import { Run } from '../../cluster/runs/run';
import type { Workflow, WorkflowNode } from '../../core/engines/argo/objects';
import { allTasks, deadlinesOf, explainRun, retryWarning, secondsLeft, type DeadlineSubject } from '../../core/run';

const START = Date.parse('2026-01-01T00:00:00Z');
const at = (seconds?: number) => (seconds === undefined ? null : new Date(START + seconds * 1000).toISOString());
const container = { image: 'busybox' };

type Times = [phase: string, start: number, end?: number, message?: string];

function node(id: string, name: string, type: string, times: Times, rest: Partial<WorkflowNode> = {}): WorkflowNode {
  const [phase, start, end, message] = times;
  return { id, name, type, phase, message, startedAt: at(start), finishedAt: at(end), ...rest };
}

/** A workflow whose one step, `push`, has had these attempts. */
function workflow(
  run: Times,
  attempts: Times[],
  extra: { spec?: object; retry?: string; exit?: Times } = {},
): Workflow {
  const inside = { boundaryID: 'wf', templateName: 'upload', hostNodeName: 'node-1' };
  const tried = attempts.map((times, n) => node(`wf-10${n}`, `wf[0].push(${n})`, 'Pod', times, inside));
  const hook = node('wf-9', 'wf[0].push.hooks.running', 'HTTP', ['Succeeded', 0, 1], {
    ...inside,
    displayName: 'hook',
  });
  const children = [hook, ...tried].map(({ id }) => id);
  const nodes = [
    node('wf', 'wf', 'Steps', run, { templateName: 'main' }),
    node('wf-1', 'wf[0]', 'StepGroup', run, { boundaryID: 'wf' }),
    node('wf-2', 'wf[0].push', 'Retry', [run[0], 0, run[2], extra.retry], { ...inside, displayName: 'push', children }),
    hook,
    ...tried,
    ...(extra.exit ? [node('wf-3', 'wf.onExit', 'Pod', extra.exit, { templateName: 'tidy' })] : []),
  ];
  const retryStrategy = { limit: 3, backoff: { duration: '10s', factor: 2 } };
  const templates = [
    { name: 'main', steps: [[{ name: 'push', template: 'upload' }]] },
    { name: 'upload', container, activeDeadlineSeconds: 30, retryStrategy },
    { name: 'tidy', container },
  ];
  const annotations = { 'workflows.argoproj.io/pod-name-format': 'v2' };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name: 'wf', namespace: 'ci', uid: 'u', resourceVersion: '1', creationTimestamp: at(0)!, annotations },
    spec: {
      entrypoint: 'main',
      onExit: 'tidy',
      activeDeadlineSeconds: 100,
      templates,
      ...extra.spec,
    } as Workflow['spec'],
    status: {
      phase: run[0],
      message: run[3],
      startedAt: at(run[1]),
      finishedAt: at(run[2]),
      nodes: Object.fromEntries(nodes.map((one) => [one.id, one])),
    },
  };
}

function moment(object: Workflow, seconds: number) {
  const run = new Run(object);
  const push = run.state.tasks.find(({ label }) => label === 'push')!;
  const now = START + seconds * 1000;
  const left = (subject: DeadlineSubject) => secondsLeft(deadlinesOf(run, subject), now);
  return { run, push, left, warning: () => retryWarning(run, push, now) };
}

const linesOf = (object: Workflow) => explainRun(new Run(object))?.lines;

const FAILED: Times = ['Failed', 0, 30, 'main: Error (exit code 1)'];
const POD_DEADLINE = 'Pod was active on the node longer than the specified deadline';

describe("a workflow's steps", () => {
  const running = workflow(['Running', 0], [FAILED, ['Running', 40]]);

  it('nests by boundary, and counts no hook as an attempt', () => {
    const { run, push } = moment(running, 45);
    expect(run.state.tasks.map(({ label }) => label)).toEqual(['push', 'hook']);
    expect(push.attempts.map(({ phase, pod }) => [phase, pod])).toEqual([
      ['failed', 'wf-upload-100'],
      ['running', 'wf-upload-101'],
    ]);
  });

  it('names pods by node id where the controller says v1', () => {
    const old = {
      ...running,
      metadata: { ...running.metadata, annotations: { 'workflows.argoproj.io/pod-name-format': 'v1' } },
    };
    expect(moment(old, 45).push.attempts[0]?.pod).toBe('wf-100');
  });

  it('shows the containers of a container set as steps', () => {
    const set = structuredClone(running);
    set.status!.nodes!['wf-7'] = node('wf-7', 'wf[0].push(1).sign', 'Container', ['Running', 41], {
      boundaryID: 'wf-101',
    });
    expect(moment(set, 45).push.attempts[1]?.steps).toMatchObject([{ container: 'sign', phase: 'running' }]);
  });

  const zstd = (zlib as { zstdCompressSync?: typeof zlib.gzipSync }).zstdCompressSync;
  it.each([zlib.gzipSync, zlib.brotliCompressSync, ...(zstd ? [zstd] : [])])('reads compressed nodes (%#)', (pack) => {
    const { nodes, ...status } = running.status!;
    const compressedNodes = pack(JSON.stringify(nodes)).toString('base64');
    expect(new Run({ ...running, status: { ...status, compressedNodes } }).state).toEqual(new Run(running).state);
  });

  it.each([
    [{ offloadNodeStatusVersion: 'fnv:1' }, /offloaded to Argo's database/],
    [{ compressedNodes: 'H4sIbroken' }, /compressed steps cannot be read/],
  ])('says why it cannot show %j, and claims nothing about cleanup', (status, why) => {
    const run = new Run({ ...running, status: { phase: 'Failed', ...status } });
    expect(allTasks(run.state.tasks)).toEqual([]);
    expect(explainRun(run)?.lines).toEqual([expect.stringMatching(/^Failed/), expect.stringMatching(why)]);
  });
});

describe("a workflow's deadlines", () => {
  it('gives an attempt the nearer of its own limit and the deadline', () => {
    const early = moment(workflow(['Running', 0], [['Running', 0]]), 10);
    expect([early.left({}), early.left({ task: early.push })]).toEqual([90, 20]);
    const late = moment(workflow(['Running', 0], [FAILED, ['Running', 85]]), 90);
    expect(late.left({ task: late.push })).toBe(10);
  });

  it.each([
    [45, undefined],
    [60, 'No full retry fits: attempt 3 would get 20s of 30s.'],
    [85, 'No retry fits: the time is up before attempt 3 could start.'],
  ])('counts the backoff against a retry at %ds', (seconds, warning) => {
    const now = moment(workflow(['Running', 0], [FAILED, ['Running', 40]]), seconds);
    expect(now.warning()).toBe(warning);
  });

  it('does not warn on the last attempt', () => {
    const now = moment(workflow(['Running', 0], [FAILED, FAILED, FAILED, ['Running', 90]]), 95);
    expect(now.warning()).toBeUndefined();
  });
});

describe('why a workflow ended', () => {
  it.each(['Step exceeded its deadline', POD_DEADLINE, 'main: Error (exit code 143)'])(
    'blames the deadline for "%s"',
    (said) => {
      const attempts: Times[] = [FAILED, ['Failed', 80, 100, said]];
      expect(linesOf(workflow(['Failed', 0, 110], attempts, { exit: ['Succeeded', 101, 110] }))).toEqual([
        "Out of time: the workflow's activeDeadlineSeconds (1m40s) ran out.",
        "push: attempt 2 of 4 was cut after 20s by the workflow's activeDeadlineSeconds (1m40s), and attempts 3 and 4 never started.",
        'Cleanup ran: tidy.',
      ]);
    },
  );

  it("tells a pod's own limit from the deadline, and says why Argo gave up", () => {
    const retry = 'Backoff would exceed max duration limit';
    expect(linesOf(workflow(['Failed', 0, 31], [['Failed', 0, 30, POD_DEADLINE]], { retry }))?.slice(0, 2)).toEqual([
      'Failed after 31s, because push timed out.',
      `push: attempt 1 of 4 reached its timeout after 30s, and attempts 2 to 4 never started. The controller gave up: ${retry}.`,
    ]);
  });

  it('tells a termination from a budget, and names the cleanup that it cost', () => {
    const attempts: Times[] = [['Failed', 0, 5, 'workflow shutdown with strategy:  Terminate']];
    const run: Times = ['Failed', 0, 5, "Stopped with strategy 'Terminate'"];
    const lines = linesOf(workflow(run, attempts, { spec: { shutdown: 'Terminate' } }));
    expect([lines?.[0], lines?.at(-1)]).toEqual([
      'Stopped on request (stop now, skip cleanup), not by a budget.',
      'Cleanup did not run: tidy.',
    ]);
  });

  it.each([
    ['its own template', { failed: true }, false, 'Failed after 9s, because deploy failed.'],
    ['a stored template', { failed: true }, true, 'Failed after 9s, because deploy failed.'],
    ['its own template', { error: true }, false, 'Failed after 9s, because lint ran out of memory.'],
  ])('reads continueOn from %s: %j', (_, continueOn, stored, headline) => {
    const main = { name: 'main', steps: [[{ name: 'checks', continueOn }], [{ name: 'deploy' }]] };
    const caller = stored ? { templateRef: { name: 'lib', template: 'main' } } : { templateName: 'main' };
    const nodes = [
      node('wf', 'wf', 'Steps', ['Failed', 0, 9], caller),
      node('wf-1', 'checks(0:a)', 'DAG', ['Failed', 0, 3], { boundaryID: 'wf' }),
      node('wf-2', 'lint', 'Pod', ['Failed', 0, 3, 'OOMKilled (exit code 137)'], { boundaryID: 'wf-1' }),
      node('wf-3', 'deploy', 'Pod', ['Failed', 4, 9, 'Error (exit code 1)'], { boundaryID: 'wf' }),
    ];
    const run = workflow(['Failed', 0, 9], [], { spec: { templates: stored ? [] : [main] } });
    run.status!.nodes = Object.fromEntries(nodes.map((one) => [one.id, one]));
    if (stored) run.status!.storedTemplates = { 'namespaced/lib/main': main };
    expect(explainRun(new Run(run))?.lines[0]).toBe(headline);
  });

  it('recognises a kill for memory', () => {
    const lines = linesOf(workflow(['Failed', 0, 9], [['Failed', 0, 9, 'main: OOMKilled (exit code 137)']]));
    expect(lines?.[0]).toBe('Failed after 9s, because push ran out of memory.');
  });
});

it('names the exit handlers that a stop would skip, or admits to not knowing them', () => {
  const words = (spec: object) =>
    formatStopEffects(new Run({ ...workflow(['Running', 0], []), spec, status: undefined }).state, 'now');
  const templates = [{ dag: { tasks: [{ hooks: { exit: { template: 'unlock' } } }] } }];
  expect(words({ onExit: 'tidy', templates })).toMatch(/^Skips the exit handlers tidy and unlock\./);
  expect(words({ workflowTemplateRef: { name: 'remote' } })).toMatch(/^Skips any exit handler\./);
  expect(words({ suspend: true })).toMatch(/^It has no exit handler\..* It is also resumed/);
});
