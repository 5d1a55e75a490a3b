import fc from 'fast-check';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { logText } from '../../cluster/logs/text';
import { create, PODS, type Connection } from '../../cluster/kube';
import { LogBuffer } from '../../cluster/logs/buffer';
import { LogKeeper, type Limits } from '../../cluster/logs/keeper';
import type { Log } from '../../cluster/logs/log';
import { Run } from '../../cluster/runs/run';
import type { TektonRun } from '../../core/engines/tekton/objects';
import { IMAGE } from '../support/cluster';
import { startRelay } from '../support/cluster-relay';
import { deletePod, markStepRunning, startPod, startRun } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';
import { momentsOf, recording, runIn } from '../support/recordings';

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 40_000, interval: 50 });
const stamp = (millis: number): string => new Date(millis).toISOString().replace('Z', '000000Z');

describe('a log buffer', () => {
  it('holds each line once, wherever a read is cut and however its bytes are split', () => {
    const entries = fc.array(fc.tuple(fc.constantFrom(0, 0, 1, 400, 1500), fc.constantFrom('', 'a', 'é 🙂', 'same')));
    fc.assert(
      fc.property(
        entries,
        fc.array(fc.nat(400), { maxLength: 3 }),
        fc.integer({ min: 1, max: 50 }),
        (gaps, cuts, size) => {
          let time = 0;
          const lines = gaps.map(([gap, text]) => ({ time: (time += gap), text }));
          const buffer = new LogBuffer(10_000);
          for (const cut of [...cuts, Infinity]) {
            const since = Date.parse(buffer.resume() ?? stamp(0));
            const sent = lines.filter((line) => line.time >= since).map((line) => `${stamp(line.time)} ${line.text}\n`);
            const bytes = Buffer.from(sent.join('')).subarray(0, cut);
            for (let at = 0; at < bytes.length; at += size) buffer.push(bytes.subarray(at, at + size));
          }
          expect(buffer.text).toBe(lines.map(({ text }) => `${text}\n`).join(''));
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  it('keeps the end, within its limit, also of one endless line', () => {
    const buffer = new LogBuffer(10);
    for (let n = 0; n < 100; n++) buffer.push(Buffer.from(`${stamp(n)} ${n}\n`));
    expect([buffer.text, buffer.truncated]).toEqual(['\n97\n98\n99\n', true]);
    buffer.push(Buffer.from(`${stamp(100)} ${'x'.repeat(500)}`));
    buffer.push(Buffer.from('end'));
    expect(buffer.text).toBe('xxxxxxxend');
  });

  it("shows text without colour codes, redrawn lines or the kubelet's complaints", () => {
    const buffer = new LogBuffer(100);
    buffer.push(
      Buffer.from(`${stamp(0)} \x1b[31mred\x1b[0m\r\n${stamp(1)} 10%\r100%\nunable to retrieve container logs`),
    );
    expect(logText({ buffer, state: 'complete' } as Log)).toBe('red\n100%\n');
  });
});

describeCluster('logs', { nodes: 'shared' }, (cluster) => {
  const COUNT = 'trap exit TERM; i=0; while :; do i=$((i+1)); echo $i; usleep 50000; done';
  let connection: Connection;
  let namespace: string;
  beforeAll(async () => {
    [connection, namespace] = [cluster().connect(), await cluster().namespace('logs')];
  });

  async function step(script: string) {
    const run = await startRun<TektonRun>(connection, namespace, 'TaskRun');
    const pod = await startPod(connection, run, script);
    const { state } = new Run(await markStepRunning(connection, run, pod));
    const read = (keeper: LogKeeper, through = connection, container = 'step-run') =>
      keeper.open(through, state.uid, { namespace, pod, container }, () => undefined);
    const reach = (condition: string) =>
      cluster().kubectl(['wait', '-n', namespace, `pod/${pod}`, `--for=${condition}`]);
    return { state, pod, read, reach };
  }
  function newKeeper(limits?: Limits): LogKeeper {
    const keeper = new LogKeeper(limits);
    onTestFinished(() => keeper.dispose());
    return keeper;
  }
  const numbers = (log: Log) => log.buffer.text.split('\n').slice(0, -1).map(Number);

  it('follows a step from before it starts, through a cut, until its pod is deleted', async () => {
    const relay = await startRelay(cluster().port);
    onTestFinished(relay.close);
    const { state, pod, read } = await step(COUNT);
    const keeper = newKeeper();
    keeper.keep(cluster().connect(cluster().through(relay.server)), state);
    const { log, close } = read(keeper);
    await eventually(() => numbers(log).length).toBeGreaterThan(5);

    relay.cut();
    await eventually(() => logText(log)).toMatch(/\[Headroom\] Stale, reconnecting\. Cannot reach/);
    const before = numbers(log).length;
    relay.restore();
    await eventually(() => numbers(log).length).toBeGreaterThan(before + 5);
    close();

    await deletePod(connection, namespace, pod);
    await eventually(() => log.state).toBe('gone');
    expect(numbers(log)).toEqual(numbers(log).map((_, index) => index + 1));
    expect(logText(read(keeper).log)).toMatch(/^1\n2\n[^]*This is what was read before it went\.\n$/);
  });

  it('waits for a pod that its run has yet to create, and gives up once the run has ended', async () => {
    const recorded = recording('argo', 'template-mutex');
    const locked = momentsOf(recorded).find(({ run }) => run.state.tasks[0]?.wait?.on === 'lock')!.run.state;
    const keeper = newKeeper();
    keeper.keep(connection, locked);
    const open = (pod: string) =>
      keeper.open(connection, locked.uid, { namespace, pod, container: 'main' }, () => {}).log;
    const name = locked.tasks[0].attempts[0].pod!;
    const [log, never] = [open(name), open('never')];
    await eventually(() => logText(log)).toMatch('Waiting for its pod to be created.');

    const containers = [{ name: 'main', image: IMAGE, command: ['echo', 'at last'] }];
    await create(
      connection,
      { resource: PODS, namespace },
      { metadata: { name }, spec: { restartPolicy: 'Never', containers } },
    );
    await eventually(() => [log.buffer.text, never.state]).toEqual(['at last\n', 'unmade']);
    keeper.keep(connection, runIn(recorded.final()).state);
    await eventually(() => never.state).toBe('gone');
  });

  it('reads a log before a stop, even with no stream to spare', async () => {
    const { state, pod, read, reach } = await step('trap exit TERM; echo last words; sleep 999 & wait');
    await reach('condition=Ready');
    const keeper = newKeeper({ characters: 1000, streams: 0 });
    await keeper.catchUp(connection, state);
    await cluster().kubectl(['delete', 'pod', '-n', namespace, pod]);
    const [kept, late] = [read(keeper).log, read(newKeeper()).log];
    await eventually(() => [kept.state, late.state]).toEqual(['gone', 'gone']);
    expect(kept.buffer.text).toBe('last words\n');
    expect(logText(late)).toMatch('nothing of its log was kept');
  });

  it('ends with the container, drops what passes the bound, and names what it may not read', async () => {
    const { state, read, reach } = await step('seq 1 300');
    await reach('jsonpath={.status.phase}=Succeeded');
    const keeper = newKeeper({ characters: 100, streams: 1 });
    keeper.keep(connection, state);
    const first = read(keeper);
    first.close();
    await eventually(() => {
      const again = read(keeper);
      again.close();
      return again.log === first.log;
    }).toBe(false);

    const whole = read(keeper).log;
    const mistyped = read(keeper, connection, 'step-other').log;
    const forbidden = read(newKeeper(), cluster().connect(await cluster().user(namespace, []))).log;
    await eventually(() => [whole.state, mistyped.state, forbidden.state]).toEqual(['complete', 'refused', 'refused']);
    expect(numbers(whole)).toHaveLength(300);
    expect(logText(forbidden)).toMatch('You may not get pods/log in namespace');
  });
});
