// Stop and the logs, on real controllers.
import { randomBytes } from 'node:crypto';
import { afterAll, describe, expect, it } from 'vitest';
import { connect } from '../../cluster/kube';
import { LogKeeper } from '../../cluster/logs/keeper';
import { findByName, formatStopEffects, formatStopResult, stopRun, withChildren } from '../../cluster/runs';
import { allTasks, type RunState, type StopMode } from '../../core/run';
import { IMAGE } from '../support/cluster';
import { recording } from '../support/recordings';
import { configure, createNamespace, deleteNamespace, enginesKubeconfig, kubectl } from './cluster';

const connection = connect(undefined, { KUBECONFIG: enginesKubeconfig() });
const namespaces: string[] = [];
afterAll(() => Promise.all(namespaces.map(deleteNamespace)).then(() => connection.close()));

/** Creates the inputs in turn, each once the one before is running. The last is the run, and is named `name`. */
async function start(name: string, ...inputs: unknown[]) {
  const namespace = `headroom-${randomBytes(4).toString('hex')}`;
  namespaces.push(namespace);
  await createNamespace(namespace);
  for (const input of inputs) {
    const created = (await kubectl(['create', '-n', namespace, '-f', '-', '-o', 'name'], input)).trim();
    if (input !== inputs.at(-1))
      await kubectl(['wait', '-n', namespace, created, '--for=jsonpath={.status.phase}=Running', '--timeout=2m']);
  }
  const read = async () => (await withChildren(connection, await findByName(connection, namespace, name))).state;
  const until = async (holds: (state: RunState) => unknown) => {
    await expect.poll(async () => Boolean(holds(await read())), { timeout: 180_000, interval: 500 }).toBe(true);
    return read();
  };
  const stop = async (mode: StopMode, timeoutSeconds = 150) => {
    const result = await stopRun(connection, await read(), { mode, timeoutSeconds });
    return { ...result, message: formatStopResult(await read(), result, timeoutSeconds) };
  };
  const podsAlive = async () =>
    kubectl(['get', 'pods', '-n', namespace, '--field-selector=status.phase=Running', '-o', 'name']);
  return { namespace, read, until, stop, podsAlive };
}

const running =
  (...labels: string[]) =>
  ({ tasks }: RunState) =>
    labels.every((label) =>
      allTasks(tasks).some((task) => task.label === label && task.attempts.at(-1)?.phase === 'running'),
    );

const container = (script: string) => ({ image: IMAGE, command: ['sh', '-c', `trap exit TERM; ${script} & wait`] });
const workflow = (name: string, spec: object) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Workflow',
  metadata: { name },
  spec: { entrypoint: 'main', ...spec },
});
const mutex = { synchronization: { mutexes: [{ name: 'production' }] } };
const holder = workflow('holder', { ...mutex, templates: [{ name: 'main', suspend: {} }] });

describe.concurrent('Stop', () => {
  it('foretells the finally tasks that Tekton skips, and reports the one that fails', async () => {
    const input = recording('tekton', 'cleanup-lacks-result-v1.15.0').input.replace('sleep 45', 'sleep 300');
    const run = await start('cleanup-lacks-result', input);
    const before = await run.until((state) => state.tasks[0]?.phase === 'succeeded' && running('provision')(state));
    expect(formatStopEffects(before, 'cleanup').match(/\w+(?= will be skipped)/g)).toEqual(['destroy', 'unpublish']);
    expect((await run.stop('cleanup')).cleanup).toEqual({
      failed: ['unlock'],
      lackedResult: ['destroy', 'unpublish'],
      notDue: ['celebrate'],
    });
  });

  it.each(['steps', 'dag'])('foretells which handlers Argo runs for the loops and retries of %s', async (shape) => {
    const handled = (name: string, more = {}) => ({
      name,
      template: 'slow',
      hooks: { exit: { template: `after-${name}` } },
      ...more,
    });
    const [first, last] = [[handled('loop', { withItems: ['a'] }), handled('plain')], handled('late')];
    const main =
      shape === 'steps' ? { steps: [first, [last]] } : { dag: { tasks: [...first, { ...last, depends: 'plain' }] } };
    const templates = [
      { name: 'main', ...main },
      { name: 'slow', retryStrategy: { limit: 1 }, container: container('sleep 300') },
      ...['loop', 'plain', 'late'].map((name) => ({ name: `after-${name}`, container: container('true') })),
    ];
    const run = await start(shape, workflow(shape, { templates }));
    const promise = formatStopEffects(await run.until(running('loop(0:a)', 'plain')), 'cleanup');
    const { stopped, cleanup } = await run.stop('cleanup');
    const ran = allTasks((await run.read()).tasks).filter((task) => task.cleanup && task.phase === 'succeeded');
    const [runs, due] = [shape === 'steps', ['after-loop', 'after-plain']];
    expect(promise.match(/after-\w+/g)!.sort()).toEqual(due);
    expect(promise).toMatch(runs ? /^Runs the exit handlers/ : /^(\S+ will be skipped[^.]+\. ){2}Running/);
    expect(ran.map(({ work }) => work.template).sort()).toEqual(runs ? due : []);
    expect([stopped, Object.keys(cleanup!)]).toEqual([true, [runs ? 'succeeded' : 'notRun']]);
  });

  it('says that a queued workflow has not stopped, and ends it without cleanup', async () => {
    const templates = [{ name: 'main', container: container('true') }];
    const run = await start('queued', holder, workflow('queued', { ...mutex, onExit: 'main', templates }));
    await run.until(({ held }) => held === 'queued');
    expect((await run.stop('cleanup', 12)).message).toMatch(
      /has not stopped after 12s: it is still queued, because it waits for a lock/,
    );
    expect(await run.stop('now')).toMatchObject({ stopped: true, cleanup: { notRun: ['main'] } });
  });

  it('a log that is opened behind a lock starts when its pod does', async () => {
    const templates = [{ name: 'main', ...mutex, container: container('echo at last') }];
    const run = await start('locked', holder, workflow('locked', { templates }));
    const state = await run.until(({ tasks }) => tasks[0]?.wait?.on === 'lock');
    const keeper = new LogKeeper();
    keeper.keep(connection, state);
    const source = { namespace: run.namespace, pod: state.tasks[0].attempts[0].pod!, container: 'main' };
    const { log } = keeper.open(connection, state.uid, source, () => {});
    await expect.poll(() => log.state, { timeout: 10_000 }).toBe('unmade');
    await kubectl(['delete', 'workflow', 'holder', '-n', run.namespace]);
    await expect.poll(() => log.buffer.text, { timeout: 120_000 }).toContain('at last');
    keeper.dispose();
  });
});

it('Stop ends the child runs of a PipelineRun at any depth, and says when Tekton cannot end the parent', async ({
  onTestFinished,
}) => {
  const flags = { name: 'feature-flags', namespace: 'tekton-pipelines' };
  const restore = await configure({ metadata: flags, data: { 'enable-api-fields': 'alpha' } });
  onTestFinished(async () => void (await restore()));
  const task = (name: string, script: string) => ({ name, taskSpec: { steps: [{ name: 's', ...container(script) }] } });
  const around = (inner: object) => ({ tasks: [inner], finally: [task('tidy', 'true')] });
  const pipelineSpec = around({
    name: 'child',
    pipelineSpec: around({ name: 'grandchild', pipelineSpec: around(task('work', 'sleep 300')) }),
  });
  const input = {
    apiVersion: 'tekton.dev/v1',
    kind: 'PipelineRun',
    metadata: { name: 'outer' },
    spec: { pipelineSpec },
  };
  await expect
    .poll(() => kubectl(['create', '--dry-run=server', '-f', '-'], input), { timeout: 30_000 })
    .toContain('created');

  const stopAtWork = async (mode: StopMode) => {
    const run = await start('outer', input);
    await expect.poll(run.podsAlive, { timeout: 120_000, interval: 1000 }).toContain('work');
    const result = await run.stop(mode);
    expect(await run.podsAlive()).toBe('');
    const tidied = await kubectl([
      'get',
      'taskruns',
      '-n',
      run.namespace,
      '-l',
      'tekton.dev/pipelineTask=tidy',
      '-o',
      'name',
    ]);
    return { ...result, tidied: tidied.split('\n').length - 1 };
  };
  expect(await Promise.all([stopAtWork('cleanup'), stopAtWork('now')])).toMatchObject([
    { stopped: true, tidied: 3, cleanup: { succeeded: ['tidy'] } },
    { stopped: false, stuck: true, tidied: 0 },
  ]);
});
