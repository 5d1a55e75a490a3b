// What was recorded of the pods of `cases.ts`, and the inspection that follows from it.
import { readFileSync } from 'node:fs';
import { parseCadvisor } from '../../../cluster/inspect/cadvisor';
import { locateFiles, parseFiles } from '../../../cluster/inspect/cgroup-files';
import type { Evidence } from '../../../cluster/inspect/evidence';
import { parseExecutorLog } from '../../../cluster/inspect/executor-log';
import type { Inspection } from '../../../cluster/inspect/inspector';
import { readSummary } from '../../../cluster/inspect/kubelet-stats';
import { record, type Sample } from '../../../cluster/inspect/reading';
import { stopOf } from '../../../cluster/inspect/stop';
import type { Connection } from '../../../cluster/kube';
import { Run } from '../../../cluster/runs/run';
import { containersOf, type Pod } from '../../../core/base';
import type { RunObject } from '../../../core/run';
import { RUNS } from './cases';
import { inspectionOf } from './support';

export const pathOf = (name: string): string =>
  `test/fixtures/inspect/${name in RUNS ? 'engines' : 'cgroup-v2'}/${name}.jsonl`;

export interface Moment {
  label: string;
  at: string;
  pod: Pod;
  run?: RunObject;
  /** Of Argo's `wait` container. */
  log?: string;
  /** By container, then by path. */
  files: Record<string, Record<string, string> | undefined>;
  cadvisor: string[];
  summary: object;
}

/** `old cadvisor` leaves out the two metrics that a kubelet up to 1.31 lacks. */
export type View = 'exec' | 'cadvisor' | 'old cadvisor' | 'summary' | 'status';

export const momentsOf = (name: string): Moment[] =>
  readFileSync(pathOf(name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export function sampleIn(files: Record<string, string>): Sample | undefined {
  const layout = locateFiles(files['/proc/self/cgroup']!, files['/proc/self/mountinfo']!) ?? {};
  return parseFiles(Object.fromEntries(Object.entries(layout).map(([name, path]) => [name, files[path]])), NaN);
}

/** The case as one source shows it, up to the moment `label`. `later` lets seconds pass after that. */
export async function replay(name: string, view: View, label = 'second', later = 0): Promise<Inspection> {
  const all = momentsOf(name);
  const moments = all.slice(0, all.findIndex((moment) => moment.label === label) + 1);
  const { pod, run, log, at } = moments.at(-1)!;
  const now = Date.parse(at);
  const evidence: Evidence = { pod, now, containers: new Map(), run: run && new Run(run), podHistory: [] };
  const stop = stopOf(pod, evidence.run);
  evidence.stop = stop && { ...stop, since: stop.since ?? now };
  evidence.log = log === undefined ? undefined : parseExecutorLog(log);
  for (const moment of view === 'status' ? [] : moments) await add(evidence, moment, view);
  // The node is slow, so by the end of a moment its first reading can be old.
  const times = [...evidence.containers.values()].map(({ history }) => history.at(-1)!.at);
  return inspectionOf({ ...evidence, now: (times.length ? Math.max(...times) : now) + later * 1000 });
}

async function add(evidence: Evidence, moment: Moment, view: View): Promise<void> {
  const { pod, files, summary } = moment;
  const lines = moment.cadvisor.filter((line) => view === 'cadvisor' || !line.includes('active_file'));
  const cadvisor = view.endsWith('cadvisor') ? parseCadvisor(lines.join('\n'), pod.metadata.uid) : undefined;
  const kubelet = { text: async () => JSON.stringify(summary) } as unknown as Connection;
  const summed = await readSummary(kubelet, pod, new AbortController().signal);
  const source = view === 'old cadvisor' ? 'cadvisor' : view;
  const reading = (sample: Sample, containerId: string) => ({
    ...{ ...sample, source, containerId },
    at: view === 'exec' ? Date.parse(moment.at) : sample.clock,
  });

  evidence.podCgroup = cadvisor?.pod;
  if (cadvisor?.pod) evidence.podHistory = record(evidence.podHistory!, reading(cadvisor.pod, pod.metadata.uid));
  for (const { name, id, state } of containersOf(pod)) {
    const inside = view === 'exec' ? files[name] : undefined;
    const outside = cadvisor?.containers.get(id!);
    const sample = inside ? sampleIn(inside) : view === 'summary' ? summed.get(name) : outside;
    if (!sample || !state.running) continue;
    const history = record(evidence.containers.get(name)?.history ?? [], reading(sample, id!));
    const cgroupText = inside?.['/proc/self/cgroup'];
    evidence.containers.set(name, { id, history, direct: !!inside, cgroupText, hostPath: outside?.path });
  }
}
