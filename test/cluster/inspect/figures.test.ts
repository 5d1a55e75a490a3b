import { describe, expect, it } from 'vitest';
import { parseCadvisor } from '../../../cluster/inspect/cadvisor';
import { locateFiles, parseFiles } from '../../../cluster/inspect/cgroup-files';
import { lacksProgram } from '../../../cluster/inspect/exec';
import { execInterval, holdOn, type Circumstances } from '../../../cluster/inspect/guard';
import { figuresOf, pointsOf, record, type Reading } from '../../../cluster/inspect/reading';
import { containersOf, parseQuantity } from '../../../core/base';
import { ID, MIB, NOW, OTHER_ID, podOf, reading, SLICE, UID } from './support';
import { momentsOf } from './recordings';

const SCOPE = `/kubepods.slice/${SLICE}/crio-${ID}.scope`;
const RECORDED = momentsOf('full')[0]!.files.main!['/proc/self/mountinfo']!.trim();
const v2Mount = (root: string): string => RECORDED.replace(' / ', ` ${root} `);
const v1Mounts = (root: string): string =>
  ['memory', 'cpu,cpuacct', 'pids']
    .map((name) => `40 30 0:33 ${root} /sys/fs/cgroup/${name} ro master:9 - cgroup cgroup rw,${name}`)
    .join('\n');

describe('finding the files', () => {
  it.each([
    ['a process moved below the root of its namespace', '0::/init.scope', v2Mount('/'), '/sys/fs/cgroup'],
    ['a stray named hierarchy', '1:name=systemd:/\n0::/', v2Mount('/'), '/sys/fs/cgroup'],
    ["a privileged container in crun's child cgroup", `0::${SCOPE}/container`, v2Mount('/'), `/sys/fs/cgroup${SCOPE}`],
    ["the node's tree mounted over its own", '0::/', `${v2Mount('/')}\n${v2Mount('/../../..')}`, undefined],
    [
      'a privileged container whose cgroup has no id in its name',
      `0::/kubepods/pod${UID}/work`,
      v2Mount('/'),
      undefined,
    ],
    ['no mount', '0::/', '', undefined],
  ])('on v2, for %s', (_, cgroup, mounts, folder) => {
    expect(locateFiles(cgroup, mounts)?.['memory.current']).toBe(folder && `${folder}/memory.current`);
  });

  it('on a hybrid host, takes the v1 controllers wherever they are mounted', () => {
    const cgroup = `4:memory:${SCOPE}\n3:cpu,cpuacct:${SCOPE}\n2:pids:${SCOPE}\n0::/system.slice/crio.service`;
    expect(locateFiles(cgroup, `${v2Mount('/')}\n${v1Mounts(SCOPE)}`)).toMatchObject({
      'memory.usage_in_bytes': '/sys/fs/cgroup/memory/memory.usage_in_bytes',
      'cpuacct.usage': '/sys/fs/cgroup/cpu,cpuacct/cpuacct.usage',
    });
    expect(locateFiles(cgroup, v1Mounts('/'))?.['pids.max']).toBe(`/sys/fs/cgroup/pids${SCOPE}/pids.max`);
  });
});

describe('reading the files', () => {
  it("at the root of a v2 node's tree, which has CPU figures and no memory.current", () => {
    const stat = momentsOf('throttled')[0]!.files.main!['/sys/fs/cgroup/cpu.stat'];
    expect(parseFiles({ 'cpu.stat': stat }, NOW)).toBeUndefined();
  });

  it('on v1, with no limits and a kernel that counts no kills', () => {
    const files = {
      'memory.usage_in_bytes': '5000\n',
      'memory.limit_in_bytes': '9223372036854710272\n',
      'memory.stat': 'inactive_file 1\ntotal_inactive_file 6000\n',
      'memory.oom_control': 'oom_kill_disable 0\nunder_oom 0\n',
      'cpu.cfs_quota_us': '-1\n',
      'cpu.cfs_period_us': '100000\n',
      'cpuacct.usage': '1500000000\n',
    };
    const expected = { clock: NOW, workingSet: 0, memoryLimit: Infinity, cpuLimit: Infinity, cpuSeconds: 1.5 };
    expect(parseFiles(files, NOW)).toEqual(expected);
  });

  it("from cAdvisor, telling the container from its earlier life, its monitor and other pods'", () => {
    const line = (metric: string, path: string, value: number, more = ''): string =>
      `container_${metric}{container="main",${more}id="${path}",image="a\\"}b"} ${value} 1700000000000`;
    const text = [
      line('memory_working_set_bytes', SCOPE, 1000),
      line('memory_working_set_bytes', `${SCOPE}/container`, 900),
      line('memory_working_set_bytes', SCOPE.replace(ID, OTHER_ID), 1),
      line('memory_working_set_bytes', SCOPE.replace('crio-', 'crio-conmon-'), 2),
      line('memory_working_set_bytes', SCOPE.replace('pod3', 'pod4'), 3),
      line('memory_working_set_bytes', `/kubepods.slice/${SLICE}`, 1003),
      line('threads_max', `/kubepods.slice/${SLICE}`, 4096),
      line('spec_memory_limit_bytes', SCOPE, 0),
      line('oom_events_total', SCOPE, 0),
      line('cpu_usage_seconds_total', SCOPE, 1.5, 'cpu="cpu00",'),
      line('cpu_usage_seconds_total', SCOPE, 2, 'cpu="cpu01",'),
      line('pressure_cpu_waiting_seconds_total', SCOPE, 4),
    ].join('\n');
    const { containers, pod } = parseCadvisor(text, UID);
    expect(containers.get(ID)).toEqual({
      ...{ path: SCOPE, clock: 1_700_000_000_000, workingSet: 1000 },
      ...{ memoryLimit: Infinity, cpuSeconds: 3.5, cpuStall: 4 },
    });
    expect(pod).toMatchObject({ workingSet: 1003, taskLimit: 4096 });
  });

  it('as quantities', () => {
    const texts = ['700m', '250000n', '1.5', '64Mi', '1G', '12e6', '1E', '', '1Zi', '..'];
    const values = [0.7, 0.00025, 1.5, 64 * MIB, 1e9, 12e6, 1e18, undefined, undefined, undefined];
    expect(texts.map(parseQuantity)).toEqual(values);
  });
});

describe('rates', () => {
  const cpu = (secondsAgo: number, periods: number, throttledPeriods: number, id = ID): Reading =>
    reading('exec', secondsAgo, { periods, throttledPeriods, cpuSeconds: periods / 100, cpuStall: periods / 50 }, id);

  it('come from two samples, never from a lifetime', () => {
    expect(figuresOf([cpu(2, 1000, 900)]).throttledRatio).toBeUndefined();
    const figures = figuresOf([cpu(60, 1, 1), cpu(2, 1000, 900), cpu(0, 1020, 905)]);
    expect(figures).toMatchObject({
      throttledRatio: 0.25,
      cores: expect.closeTo(0.1),
      cpuPressure: expect.closeTo(0.2),
    });
  });

  it('begin again when a counter falls or the container is another', () => {
    for (const after of [cpu(2, 10, 10), cpu(2, 2000, 1000, OTHER_ID)]) {
      const history = [cpu(4, 1000, 900), after];
      expect(figuresOf(history).throttledRatio).toBeUndefined();
      history.push(cpu(0, after.periods! + 20, after.throttledPeriods! + 10, after.containerId));
      expect(pointsOf(history).map(({ throttledRatio }) => throttledRatio)).toEqual([undefined, undefined, 0.5]);
    }
  });

  it('leave out the throttling of the exec itself, and a reading that the kubelet only repeats', () => {
    const idle = [0, 1].map((n) =>
      reading('exec', 10 - n * 10, { periods: n * 7, throttledPeriods: n * 5, cpuSeconds: n / 200 }),
    );
    expect(figuresOf(idle)).toMatchObject({ periods: 7, throttledRatio: undefined });
    expect(record(idle, { ...idle[1]!, at: NOW + 4000 })).toHaveLength(2);
  });

  it("keep exec's last word on memory over an older one from the kubelet", () => {
    const history = [reading('cadvisor', 9, { workingSet: 1 }), reading('exec', 1, { workingSet: 2 })];
    expect(figuresOf(history)).toMatchObject({ workingSet: 2, sources: ['exec'] });
  });
});

describe('the guard on exec', () => {
  const limited = (limits: Record<string, string>) =>
    containersOf(podOf([{ name: 'main', resources: { limits } }]))[0]!;
  const used = (secondsAgo: number, mib: number, id = ID) =>
    reading('cadvisor', secondsAgo, { workingSet: mib * MIB }, id);
  const usual = { container: limited({ memory: '100Mi' }), history: [], since: NOW - 200_000, now: NOW, pns: false };

  it.each<[string, Partial<Circumstances>, string | undefined]>([
    ['at 90%', { history: [used(5, 90)] }, undefined],
    ['above 90%', { history: [used(5, 90.1)] }, 'near-limit'],
    ['after it has come down', { history: [used(15, 95), used(5, 50)] }, undefined],
    ['growing towards the limit', { history: [used(20, 40), used(10, 80)] }, 'near-limit'],
    [
      'with too little room under a small limit',
      { container: limited({ memory: '8Mi' }), history: [used(5, 5)] },
      'near-limit',
    ],
    ['a while after a spike', { history: [used(22, 10), used(20, 60)] }, 'unmeasured'],
    ['with no reading', {}, 'unmeasured'],
    ['with an old reading', { history: [used(120, 10)] }, 'unmeasured'],
    ['with a reading from its first moment', { since: NOW - 10_000, history: [used(10, 1)] }, 'unmeasured'],
    ['with a reading of an earlier life', { history: [used(5, 10, OTHER_ID)] }, 'unmeasured'],
    [
      "near the pod's memory limit",
      { history: [used(5, 10)], pod: { workingSet: 95, memoryLimit: 100 } },
      'near-limit',
    ],
    ['with no limit', { container: limited({}) }, undefined],
    ["near the pod's process limit", { container: limited({}), pod: { tasks: 25, taskLimit: 30 } }, 'near-limit'],
    ['while pns looks for its container', { container: limited({}), pns: true, since: NOW - 30_000 }, 'starting'],
  ])('%s', (_, circumstances, kind) => expect(holdOn({ ...usual, ...circumstances })?.kind).toBe(kind));

  it('looks less often under a small CPU quota', () => {
    expect(['10m', '1'].map((cpu) => execInterval(limited({ cpu })))).toEqual([10_000, 2000]);
  });
});

it('tells a missing program from a missing container or file', () => {
  const program = ['exec: "cat": executable file not found in $PATH', 'executable file `cat` not found in $PATH'];
  const other = ['container not found ("main")', 'task a1 not found', 'cat: /proc/version: No such file or directory'];
  expect([...program, ...other].filter(lacksProgram)).toEqual(program);
});
