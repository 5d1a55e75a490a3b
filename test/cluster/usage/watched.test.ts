import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { usageFromWatching } from '../../../cluster/history/watched';
import { measuredIn } from '../../../cluster/inspect/usage';
import { saveMeasured, usageOf, type Measured } from '../../../cluster/runs';
import { temporaryFolder } from '../../support/folder';
import { replay } from '../inspect/recordings';
import { inspect, MIB, podOf, reading, running } from '../inspect/support';

describe('what is kept of the readings', () => {
  const kept = async (...recorded: Parameters<typeof replay>) => usageOf(measuredIn(await replay(...recorded)))?.main;

  it.each(['exec', 'cadvisor', 'old cadvisor', 'summary'] as const)('is no file cache, by %s', async (view) => {
    expect((await kept('cache', view))!.peak).toBeLessThan(16 * MIB);
    expect((await kept('full', view))!.peak).toBeGreaterThan(120 * MIB);
  });

  it('has the share of throttled periods', async () => {
    expect((await kept('throttled', 'cadvisor'))!.throttled).toBeGreaterThan(0.8);
    expect(await kept('throttled', 'summary')).not.toHaveProperty('throttled');
  });

  const limited = (name: string, age = 300) => ({
    name,
    state: running(age),
    resources: { limits: { memory: '100Mi' } },
  });
  const from = (members: ReturnType<typeof limited>[], ...mib: number[]) => {
    const history = mib.map((value, index) => reading('metrics', mib.length - index, { workingSet: value * MIB }));
    return usageOf(measuredIn(inspect(podOf(members), { history })));
  };

  it('is the highest reading, but no lower one if that may have been cache', () => {
    expect(from([limited('main')], 10, 60, 20)).toEqual({ main: { peak: 60 * MIB } });
    expect(from([limited('main')], 10, 95, 20)).toBeUndefined();
  });

  it('is nothing for a container that has only just started', () => {
    expect(from([limited('main', 2)], 1)).toBeUndefined();
  });
});

describe('the cache', () => {
  let folder: string;
  beforeEach(() => {
    const cache = temporaryFolder();
    folder = join(cache, 'usage-v1');
    vi.stubEnv('HEADROOM_CACHE_DIR', cache);
  });
  afterEach(() => void vi.unstubAllEnvs());

  const measured = (peak: number, more: Partial<Measured> = {}): Measured[] => [
    { pod: 'build', container: 'main', created: 100, seen: 150, peak, ...more },
  ];
  const read = async (more = {}) => {
    const pod = { run: 'run', namespace: 'ci', name: 'build', start: 110, end: 200, ...more };
    return (await usageFromWatching([pod])).get(pod);
  };

  it('knows only the pod that was measured, in its own run and time', async () => {
    expect(await read()).toBeUndefined();
    await saveMeasured('run', measured(5));
    expect(await read()).toEqual({ main: { peak: 5 } });
    for (const other of [{ run: 'other' }, { name: 'other' }, { start: 300, end: 400 }])
      expect(await read(other)).toBeUndefined();

    await saveMeasured('run', measured(3, { created: 300, seen: 350 }));
    expect([await read(), await read({ start: 300, end: 400 })]).toEqual([
      { main: { peak: 5 } },
      { main: { peak: 3 } },
    ]);
  });

  it('loses nothing when two processes watch one run', async () => {
    vi.resetModules();
    const second = await import('../../../cluster/runs/usage-cache');
    await Promise.all([
      saveMeasured('run', measured(9, { periods: 100, throttledPeriods: 10 })),
      saveMeasured('run', measured(2, { container: 'other' })),
      second.saveMeasured('run', measured(4, { periods: 200, throttledPeriods: 100 })),
    ]);
    await saveMeasured('run', measured(1));
    expect(readdirSync(folder)).toHaveLength(2);
    expect(await read()).toEqual({ main: { peak: 9, throttled: 0.5 }, other: { peak: 2 } });
  });

  it.each([
    '',
    '{"containers":[{"pod":"bu',
    'null',
    '{"containers":[null,7,{"pod":"build"}]}',
    ...['"9"', '-1', '1e999'].map((peak) => JSON.stringify({ containers: measured(77) }).replace('77', peak)),
  ])('takes the damaged file %j for an empty one', async (text) => {
    await saveMeasured('run', measured(9));
    writeFileSync(join(folder, readdirSync(folder)[0]!), text);
    expect(await read()).toBeUndefined();
    await saveMeasured('run', measured(5));
    expect(await read()).toEqual({ main: { peak: 5 } });
  });

  it('does no harm where it cannot be written', async () => {
    writeFileSync(folder, 'a file');
    expect([await saveMeasured('run', measured(5)), await read()]).toEqual([false, undefined]);
  });

  it.each([
    { files: 1005, days: 1, left: 999 },
    { files: 3, days: 31, left: 0 },
  ])(
    'keeps $left of $files files that are $days days old, and whatever is not its own',
    async ({ files, days, left }) => {
      mkdirSync(folder);
      const changed = Date.now() / 1000 - days * 86_400;
      const names = Array.from({ length: files }, (_, n) => `${String(n).padStart(32, '0')}-00000000.json`);
      for (const name of [...names, 'notes.txt']) {
        writeFileSync(join(folder, name), '{}');
        utimesSync(join(folder, name), changed, changed);
      }
      await saveMeasured('run', measured(5));
      expect(readdirSync(folder)).toHaveLength(left + 2);
      expect(readdirSync(folder)).toContain('notes.txt');
      expect(await read()).toEqual({ main: { peak: 5 } });
    },
  );
});
