// Where a container's own cgroup files are, as seen from inside it, and what they say.
import { cgroupLines, parsePath, type CgroupLine } from './cgroup';
import type { Sample } from './reading';

/** The path of each file to read, by its name. */
export type Layout = Record<string, string>;

interface Mount {
  root: string;
  point: string;
  unified: boolean;
  options: string[];
}

const V1_FILES = {
  memory: ['usage_in_bytes', 'limit_in_bytes', 'max_usage_in_bytes', 'stat', 'oom_control'],
  cpu: ['cfs_quota_us', 'cfs_period_us', 'stat'],
  cpuacct: ['usage'],
  pids: ['current', 'max'],
};
const V2_FILES = {
  memory: ['current', 'max', 'peak', 'stat', 'events', 'pressure'],
  cpu: ['max', 'stat', 'pressure'],
  io: ['pressure'],
  pids: ['current', 'max'],
};
/** v1 writes "no limit" as a huge number that depends on the page size. */
const UNLIMITED = 2 ** 62;

/** From /proc/self/cgroup and /proc/self/mountinfo. Undefined when the container cannot see its own cgroup. */
export function locateFiles(cgroupText: string, mountinfo: string): Layout | undefined {
  const lines = cgroupLines(cgroupText);
  const mounts = cgroupMounts(mountinfo);
  // A `0::` line is there on most v1 hosts too, and a v2 host may have a stray named hierarchy.
  const unified = !lines.some(({ controllers }) => controllers.includes('memory'));
  const layout: Layout = {};
  for (const [controller, files] of Object.entries(unified ? V2_FILES : V1_FILES)) {
    const line = lines.find((line) => (unified ? line.unified : line.controllers.includes(controller)));
    const folder = mounts
      .filter((mount) => (unified ? mount.unified : mount.options.includes(controller)))
      .map((mount) => line && folderIn(mount, line))
      .find(Boolean);
    if (!folder && controller === 'memory') return undefined;
    if (folder) for (const file of files) layout[`${controller}.${file}`] = `${folder}/${controller}.${file}`;
  }
  return { uptime: '/proc/uptime', ...layout };
}

function cgroupMounts(mountinfo: string): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const line of mountinfo.split('\n')) {
    const [front = '', back = ''] = line.split(' - ');
    const [, , , root, point] = front.split(' ').map(unescapeField);
    const [type, , options = ''] = back.split(' ');
    if (!root || !point?.startsWith('/')) continue;
    // A later mount hides an earlier one in the same place.
    mounts.delete(point);
    if (type === 'cgroup' || type === 'cgroup2') {
      mounts.set(point, { root, point, unified: type === 'cgroup2', options: options.split(',') });
    }
  }
  return [...mounts.values()];
}

const unescapeField = (field: string): string =>
  field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));

function folderIn({ root, point }: Mount, { path }: CgroupLine): string | undefined {
  const { containerId, podUid } = parsePath(path);
  // In a cgroup namespace the root is the container, even for a process that was moved below it.
  // A path that names a pod is the node's, and so is that root.
  if (!containerId) return (root === '/' && !podUid) || root === path ? point : undefined;
  if (parsePath(root).containerId === containerId) return point;

  // The mount shows more than this container, as it does to a privileged one.
  const segments = path.split('/');
  const own = segments.slice(0, segments.findLastIndex((segment) => segment.includes(containerId)) + 1).join('/');
  const above = root.replace(/\/$/, '');
  return own.startsWith(`${above}/`) && !own.includes('/../') ? point + own.slice(above.length) : undefined;
}

const numberIn = (text: string | undefined): number | undefined =>
  text !== undefined && /^-?\d+(\.\d+)?$/.test(text.trim()) ? Number(text) : undefined;

function limitIn(text: string | undefined): number | undefined {
  const value = text?.trim() === 'max' ? Infinity : numberIn(text);
  return value !== undefined && (value < 0 || value >= UNLIMITED) ? Infinity : value;
}

const divide = (value: number | undefined, by: number | undefined): number | undefined =>
  value === undefined || !by ? undefined : value / by;

/** `files` has the text of each file by its name. Undefined at the root of a v2 host, whose figures are the node's. */
export function parseFiles(files: Record<string, string | undefined>, now: number): Sample | undefined {
  const field = (file: string, key: string): number | undefined =>
    numberIn(new RegExp(`^${key} (\\d+)$`, 'm').exec(files[file] ?? '')?.[1]);
  const stall = (resource: string): number | undefined =>
    divide(numberIn(/^some .*total=(\d+)/m.exec(files[`${resource}.pressure`] ?? '')?.[1]), 1e6);
  // In v1, only the total_ figures take in child cgroups.
  const memoryStat = (key: string): number | undefined =>
    field('memory.stat', `total_${key}`) ?? field('memory.stat', key);

  const used = numberIn(files['memory.current'] ?? files['memory.usage_in_bytes']);
  if (used === undefined) return undefined;
  const [quota, period] = files['cpu.max']?.split(' ') ?? [files['cpu.cfs_quota_us'], files['cpu.cfs_period_us']];
  const uptime = numberIn(files.uptime?.split(' ')[0]);
  const tasks = numberIn(files['pids.current']);
  return {
    clock: uptime ? uptime * 1000 : now,
    workingSet: Math.max(0, used - (memoryStat('inactive_file') ?? 0)),
    activeFile: memoryStat('active_file'),
    memoryPeak: numberIn(files['memory.peak'] ?? files['memory.max_usage_in_bytes']),
    memoryLimit: limitIn(files['memory.max'] ?? files['memory.limit_in_bytes']),
    oomKills: field('memory.events', 'oom_kill') ?? field('memory.oom_control', 'oom_kill'),
    cpuLimit: divide(limitIn(quota), numberIn(period)),
    cpuSeconds: divide(field('cpu.stat', 'usage_usec'), 1e6) ?? divide(numberIn(files['cpuacct.usage']), 1e9),
    periods: field('cpu.stat', 'nr_periods'),
    throttledPeriods: field('cpu.stat', 'nr_throttled'),
    // One of them is the reader.
    tasks: tasks && tasks - 1,
    taskLimit: limitIn(files['pids.max']),
    cpuStall: stall('cpu'),
    memoryStall: stall('memory'),
    ioStall: stall('io'),
  };
}
