// Figures and verdicts from what a real cgroup v2 node and real controllers said.
import { describe, expect, it } from 'vitest';
import { inspectionView } from '../../../cluster/inspect/view';
import { explainText, resultOf, type Inspection } from '../../../cluster/inspect';
import { holdOn } from '../../../cluster/inspect/guard';
import { containersOf } from '../../../core/base';
import { inspect, inspectionOf, MIB, reading, verdicts } from './support';
import { momentsOf, replay, sampleIn, type View } from './recordings';

const DETAILED: View[] = ['exec', 'cadvisor'];
const MEASURING: View[] = [...DETAILED, 'old cadvisor', 'summary'];
const main = (inspection: Inspection) => resultOf(inspection).containers[0]!;

describe('a container', () => {
  it.each(DETAILED)('is throttled, and waits for a processor, by %s', async (view) => {
    const inspection = await replay('throttled', view);
    expect(main(inspection)).toMatchObject({ cpuLimitCores: 0.1, memoryLimitBytes: 64 * MIB, processes: 1 });
    expect(main(inspection).cpuCores).toBeCloseTo(0.1, 1);
    expect(main(inspection).throttledRatio).toBeGreaterThan(0.8);
    expect(inspection.containers[0]!.figures.cpuPressure).toBeGreaterThan(0.5);
    expect(inspection.findings).toMatchObject([
      { id: 'cpu-throttled', message: expect.stringContaining('its CPU limit of 100m') },
    ]);
  });

  it.each(DETAILED)('waits for memory and for its disk, by %s', async (view) => {
    const { memoryPressure, ioPressure } = (await replay('pressure', view)).containers[0]!.figures;
    expect(memoryPressure).toBeGreaterThan(0.01);
    expect(ioPressure).toBeGreaterThan(0);
  });

  it.each(DETAILED)('keeps a peak that has passed, by %s', async (view) => {
    const inspection = await replay('past-peak', view);
    expect(main(inspection).memoryPeakBytes! / MIB).toBeCloseTo(51, 0);
    expect(main(inspection).workingSetBytes).toBeLessThan(MIB);
    expect(inspection.findings).toEqual([]);
  });

  it('has no peak from a source that keeps none', async () => {
    expect(main(await replay('past-peak', 'summary'))).toMatchObject({ source: 'summary', memoryPeakBytes: null });
  });

  it.each(MEASURING)('is in danger when full of its own memory, and not when full of cache, by %s', async (view) => {
    expect(verdicts(await replay('full', view))).toEqual(['near-memory-limit warning']);
    expect(verdicts(await replay('cache', view))).toEqual(['near-memory-limit info']);
  });

  it('is killed whole for one child, which only the status tells', async () => {
    expect(momentsOf('group-oom')[0]!.files.other!['/sys/fs/cgroup/memory.oom.group']).toBe('1\n');
    const inspection = await replay('group-oom', 'cadvisor');
    expect(inspection.findings[0]).toMatchObject({
      severity: 'error',
      message: '`main` was killed for memory. Its limit is 32 MiB.',
    });
    expect(resultOf(inspection).containers.map(({ oomKills }) => oomKills)).toEqual([1, null]);
  });

  it('sees its cgroup as /, unless it is privileged', async () => {
    const { files, pod } = momentsOf('privileged')[0]!;
    const { containerId, ...rest } = main(await replay('privileged', 'exec'));
    expect(rest).toMatchObject({ cgroupVersion: 'v2', cgroupDriver: 'systemd', memoryLimitBytes: 64 * MIB });
    expect(explainText(files.main!['/proc/self/cgroup']!)).toMatchObject({
      containerId,
      podUid: pod.metadata.uid,
      runtime: 'containerd',
    });
    expect(sampleIn(files.main!)?.memoryLimit).toBe(64 * MIB);
    expect(main(await replay('full', 'exec'))).toMatchObject({ cgroupVersion: 'v2', cgroupDriver: null, oomKills: 0 });
    expect(main(await replay('full', 'cadvisor')).cgroupDriver).toBe('systemd');
  });
});

describe("a pod's own limit", () => {
  it.each(MEASURING)('is nearly reached although no container is near its own, by %s', async (view) => {
    const inspection = await replay('pod-memory', view);
    expect(inspection.findings).toMatchObject([
      {
        ...{ id: 'near-memory-limit', severity: 'warning', container: 'main' },
        message: expect.stringMatching(/^The pod is at 9\d% .* 128 MiB/),
        remedy: expect.stringContaining("the pod's `resources.limits.memory`"),
      },
    ]);
    expect(inspectionView(inspection).facts).toContainEqual({
      label: 'Pod memory',
      value: expect.stringContaining('of 128 MiB'),
    });
  });

  it('is named for a kill, where the pod reached it', async () => {
    const said = async (view: View) => (await replay('pod-oom', view)).findings[0]!.message;
    expect(await said('cadvisor')).toContain('Its limit is 90 MiB, but the pod reached the 96 MiB');
    expect(await said('status')).toContain('Either may have been reached');
  });

  it('throttles containers whose own cgroups count none of it', async () => {
    const inspection = await replay('pod-cpu', 'cadvisor');
    expect(main(inspection).throttledRatio).toBeLessThan(0.1);
    expect(inspection.findings).toMatchObject([
      { id: 'cpu-throttled', message: expect.stringContaining("the pod's CPU limit of 200m") },
    ]);
  });
});

describe('a resize', () => {
  it.each(MEASURING)('ends the warning once it is in force, by %s', async (view) => {
    expect(verdicts(await replay('resized', view))).toEqual(['near-memory-limit warning']);
    for (const label of ['grown', 'infeasible']) {
      const inspection = await replay('resized', view, label);
      expect(inspection.findings).toEqual([]);
      expect(main(inspection)).toMatchObject({ memoryLimitBytes: 128 * MIB, cpuLimitCores: 0.7 });
    }
  });

  it("is believed before the kubelet's next reading, and lets exec go on", async () => {
    const { containers, now } = await replay('resized', 'cadvisor');
    const { history, id } = containers[0]!;
    const { pod } = momentsOf('resized').find(({ label }) => label === 'grown')!;
    const after = inspectionOf({ pod, now, containers: new Map([['main', { id, history }]]) });
    expect(after.findings).toEqual([]);
    const holds = [containers, after.containers].map(([container]) =>
      holdOn({ container: container!, history, since: 0, now, pns: false }),
    );
    expect(holds.map((hold) => hold?.kind)).toEqual(['near-limit', undefined]);
  });

  it('is mentioned by a verdict while it is not in force', () => {
    const { pod } = momentsOf('resized').at(-1)!;
    const { id } = containersOf(pod)[0]!;
    const history = [reading('cadvisor', 1, { workingSet: 125 * MIB, activeFile: 0 }, id)];
    expect(inspect(pod, { id, history }).findings[0]!.evidence.join()).toContain('A resize to 64 GiB is not in force');
  });
});

describe('after a kill that takes the executor too', () => {
  it("Tekton's later steps never start, and its controller is not blamed", async () => {
    const inspection = await replay('tekton-oom', 'status', 'second', 120);
    expect(resultOf(inspection).executingStep).toBeNull();
    expect(inspection.findings).toMatchObject([
      { id: 'oom-killed', container: 'step-hog' },
      { id: 'step-never-starts', message: expect.stringMatching(/^`step-report` and `step-publish` will never start/) },
    ]);
    expect(JSON.stringify(inspectionView(inspection))).not.toMatch(/controller|Executing/);
  });

  it("a member of Argo's container set only waits", async () => {
    const inspection = await replay('argo-oom', 'status', 'first');
    expect(inspection.containers.filter(({ queued }) => queued).map(({ name }) => name)).toEqual(['second']);
    expect(verdicts(inspection)).toEqual(['oom-killed error']);
  });
});
