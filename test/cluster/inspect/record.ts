// `node scripts/run-ts.mjs test/cluster/inspect/record.ts [CASE…]`: see docs/recordings.md.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { containersOf, type Pod } from '../../../core/base';
import { executorOf, runOfPod } from '../../../core/engines';
import { createNamespace, deleteNamespace, kubectl as anywhere } from '../../engines/cluster';
import { PODS, RUNS } from './cases';
import { pathOf, type Moment } from './recordings';

const CASES = { ...PODS, ...RUNS };
const SETTLING = 8000;
const FILES =
  'memory.current memory.max memory.peak memory.stat memory.events memory.oom.group memory.pressure ' +
  'cpu.max cpu.stat cpu.pressure io.pressure pids.current pids.max';
/** One `head` for all files, which names each. The shell gives way to it, so that there is one reader. */
const DUMP = `read -r own </proc/self/cgroup; own=/sys/fs/cgroup\${own#0::}; set --
for file in ${FILES}; do set -- "$@" "\${own%/}/$file"; done
exec head -n 200 /proc/uptime /proc/self/cgroup /proc/self/mountinfo "$@"`;
const KEPT =
  /^container_(cpu_(cfs|usage)|memory_(cache|max|rss|total_active|working)|oom|pressure_\w+_waiting|spec_(cpu_[pq]|memory_limit)|threads)/;

const namespace = `record-${process.pid}`;
const kubectl = (...args: string[]): Promise<string> => anywhere(['-n', namespace, ...args]);
const kubelet = ({ spec }: Pod, page: string): Promise<string> =>
  kubectl('get', '--raw', `/api/v1/nodes/${spec.nodeName}/proxy/${page}`);
const all = async <T>(kind: string): Promise<T[]> => JSON.parse(await kubectl('get', kind, '-o', 'json')).items;
const podOf = async (name: string): Promise<Pod | undefined> =>
  (await all<Pod>('pods')).find((pod) => (runOfPod(pod) ?? pod.metadata).name === name);

async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
  for (const end = Date.now() + 600_000; !(await holds()); await sleep(4000))
    if (Date.now() > end) throw new Error(`Gave up waiting for ${what} after 10m.`);
}

async function cadvisorOf(pod: Pod): Promise<string[]> {
  const isSandbox = (line: string): boolean => line.includes('container=""') && line.includes('.scope');
  const lines = (await kubelet(pod, 'metrics/cadvisor')).split('\n');
  return lines.filter(
    (line) => line.includes(pod.metadata.uid.replaceAll('-', '_')) && KEPT.test(line) && !isSandbox(line),
  );
}

async function filesIn(pod: string, container: string): Promise<Record<string, string>> {
  const parts = (await kubectl('exec', pod, '-c', container, '--', 'sh', '-c', DUMP)).split(/\n?==> (.+) <==\n/);
  const files = Object.fromEntries(parts.flatMap((path, index) => (index % 2 ? [[path, parts[index + 1]!]] : [])));
  return { ...files, '/proc/self/mountinfo': files['/proc/self/mountinfo']!.match(/^.*cgroup.*\n/gm)!.join('') };
}

async function moment(name: string, label: string): Promise<Moment> {
  const pod = (await podOf(name))!;
  const { uid } = pod.metadata;
  const [kind, wait] = [runOfPod(pod)?.kind, executorOf(pod)?.logContainer];
  const log = wait && (await kubectl('logs', pod.metadata.name, '-c', wait.name));
  const run = kind && JSON.parse(await kubectl('get', kind, name, '-o', 'json'));
  const at = new Date().toISOString();
  if (run) return { label, at, pod, run, log, files: {}, cadvisor: [], summary: {} };

  const [cadvisor, summary] = [await cadvisorOf(pod), await kubelet(pod, 'stats/summary?only_cpu_and_memory=true')];
  const files: Moment['files'] = {};
  for (const container of containersOf(pod)) {
    // It may have ended since.
    if (container.state.running)
      files[container.name] = await filesIn(pod.metadata.name, container.name).catch(() => undefined);
  }
  return {
    label,
    at,
    pod,
    files,
    cadvisor,
    summary: { pods: JSON.parse(summary).pods.filter((each: { podRef: { uid: string } }) => each.podRef.uid === uid) },
  };
}

/** Every container of a plain pod has said so. In a run's pod, some work has ended. */
async function isReady(name: string): Promise<boolean> {
  const pod = await podOf(name);
  if (!pod) return false;
  if (runOfPod(pod)) return containersOf(pod).some(({ init, state }) => !init && state.terminated);
  const logs = await kubectl('logs', name, '--all-containers').catch(() => '');
  return logs.match(/^ready$/gm)?.length === pod.spec.containers.length;
}

async function record(name: string): Promise<void> {
  const { object, resizes = {} } = CASES[name]!;
  const moments: Moment[] = [];
  const take = async (label: string): Promise<void> => {
    const since = Date.now() + SETTLING;
    await until(`a new reading of ${name}`, async () => {
      if (name in RUNS) return Date.now() > since + 15_000;
      const pod = (await podOf(name))!;
      const lines = (await cadvisorOf(pod)).filter((line) => line.includes('working_set'));
      // One for each container, and one for the pod. cAdvisor can be late in finding a container.
      const fresh = lines.filter((line) => Number(line.split(' ').at(-1)) > since);
      return fresh.length > containersOf(pod).filter(({ state }) => state.running).length;
    });
    moments.push(await moment(name, label));
  };
  await anywhere(['create', '-n', namespace, '-f', '-'], object);
  await until(name, () => isReady(name));
  // An engine soon acts on a container's end, so the state before that has to be taken at once.
  if (name in RUNS) moments.push(await moment(name, 'first'));
  else await take('first');
  await take('second');
  for (const [label, resources] of Object.entries(resizes)) {
    const patch = JSON.stringify({ spec: { containers: [{ name: 'main', resources }] } });
    await kubectl('patch', 'pod', name, '--subresource=resize', '-p', patch);
    await take(label);
  }
  await anywhere(['delete', '-n', namespace, '--cascade=foreground', '-f', '-'], object);
  writeFileSync(pathOf(name), moments.map((each) => `${JSON.stringify(each)}\n`).join(''));
  console.log(`Recorded ${name}.`);
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
const unknown = names.find((name) => !CASES[name]);
if (unknown) throw new Error(`There is no case ${unknown}. Choose from ${Object.keys(CASES).join(', ')}.`);
if (names.some((name) => name in PODS)) await kubectl('get', 'node', 'vm');
await createNamespace(namespace);
try {
  // One at a time: on a crowded node the kubelet's readings lie too far apart to give a rate.
  for (const name of names) await record(name);
} finally {
  await deleteNamespace(namespace);
}
