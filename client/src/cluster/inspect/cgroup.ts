// What the text of /proc/PID/cgroup says about a process. Anything that it does not prove is null.

export type Runtime = 'docker' | 'containerd' | 'cri-o' | 'podman';
export type Qos = 'Guaranteed' | 'Burstable' | 'BestEffort';
export type CgroupVersion = 'v1' | 'v2' | 'hybrid';
/** `mixed` is a systemd unit's name used as a plain directory: the kubelet and the runtime disagree. */
export type Driver = 'systemd' | 'cgroupfs' | 'mixed';

export interface PathIdentity {
  containerId: string | null;
  runtime: Runtime | null;
  podUid: string | null;
  qos: Qos | null;
  driver: Driver | null;
  /** The process is a container's monitor, which lives outside the container. */
  monitor: boolean;
}

export interface CgroupIdentity extends PathIdentity {
  version: CgroupVersion | null;
}

export interface CgroupLine {
  unified: boolean;
  controllers: string[];
  path: string;
}

export const NO_IDENTITY: PathIdentity = {
  containerId: null,
  runtime: null,
  podUid: null,
  qos: null,
  driver: null,
  monitor: false,
};

// Only two colons are separators: the path may hold more. A log or a quotation may put something in front.
const LINE = /(?:^|[\s>"'`])(\d{1,3}):((?:[a-z][\w=.,-]{0,200})?):((?:\/|\.\.\/)[^\s"'`]*)/;
const POD = /(?:^|-)pod([\da-f]{8}(?:[-_][\da-f]{4}){3}[-_][\da-f]{12}|[\da-f]{32})(?:\.slice)?$/;
const CONTAINER = /^(?:(.*)[-:])?([\da-f]{64})(?:\.scope)?$/;
const LONGEST_NAME = 255;
const RUNTIMES = new Map<string, Runtime>([
  ['docker', 'docker'],
  ['cri-dockerd', 'docker'],
  ['cri-containerd', 'containerd'],
  ['containerd', 'containerd'],
  ['nerdctl', 'containerd'],
  ['crio', 'cri-o'],
  ['libpod', 'podman'],
  ['libpod-payload', 'podman'],
]);
const CLASSES = new Map<string, Qos>([
  ['kubepods', 'Guaranteed'],
  ['burstable', 'Burstable'],
  ['besteffort', 'BestEffort'],
]);

export function cgroupLines(text: string): CgroupLine[] {
  return text.split(/\r\n?|\n/).flatMap((line) => {
    const [, hierarchy, controllers = '', path] = LINE.exec(line) ?? [];
    // The unified hierarchy is the only one without a name, and the only one numbered 0.
    if (path === undefined || (hierarchy === '0') !== (controllers === '')) return [];
    return [{ unified: hierarchy === '0', controllers: controllers.split(','), path }];
  });
}

export function parseCgroup(text: string): CgroupIdentity {
  const lines = cgroupLines(text);
  const unified = lines.filter((line) => line.unified).length;
  const version = !lines.length ? null : unified === lines.length ? 'v2' : unified ? 'hybrid' : 'v1';

  // Lines disagree: some stop at the root, at the runtime's own service, or at the container that holds the node.
  let [best, highest] = [NO_IDENTITY, 0];
  for (const { path, controllers } of lines) {
    const found = parsePath(path);
    const proof = (found.podUid ? 8 : 0) + (found.containerId ? 4 : 0) + (found.runtime ? 2 : 0);
    const score = proof && proof + (controllers.includes('memory') ? 1 : 0);
    if (score > highest) [best, highest] = [found, score];
  }
  return { ...best, version };
}

/** The innermost container wins, since a node may itself be a container. */
export function parsePath(path: string): PathIdentity {
  let found = NO_IDENTITY;
  let parent = '';
  for (const segment of path.split('/')) {
    if (segment.length <= LONGEST_NAME) found = descend(found, segment, parent);
    parent = segment;
  }
  return found;
}

function descend(outer: PathIdentity, segment: string, parent: string): PathIdentity {
  const [slice = '', ...rest] = segment.split(':');
  const pod = POD.exec(slice);
  const within: PathIdentity = !pod
    ? outer
    : {
        ...NO_IDENTITY,
        podUid: pod[1]!.replaceAll('_', '-'),
        qos: CLASSES.get((slice.slice(0, pod.index) || parent).split('-').at(-1)!) ?? null,
        driver: slice.endsWith('.slice') ? 'systemd' : 'cgroupfs',
      };
  if (segment === 'conmon' && parent === 'libpod_parent') return { ...within, runtime: 'podman', monitor: true };

  const [, prefix = '', id] = CONTAINER.exec(rest.length ? rest.join(':') : segment) ?? [];
  if (!id) return within;
  const monitor = prefix.endsWith('-conmon');
  const named = prefix ? prefix.replace(/-conmon$/, '') : parent === 'docker' ? parent : '';
  return {
    ...within,
    containerId: monitor ? null : id,
    runtime: RUNTIMES.get(named) ?? null,
    driver: rest.length ? 'mixed' : segment.endsWith('.scope') ? 'systemd' : 'cgroupfs',
    monitor,
  };
}
