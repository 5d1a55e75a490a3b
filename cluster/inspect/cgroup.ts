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
  text: string;
  unified: boolean;
  controllers: string[];
  path: string;
}

const NO_IDENTITY: PathIdentity = {
  containerId: null,
  runtime: null,
  podUid: null,
  qos: null,
  driver: null,
  monitor: false,
};

// Only two colons are separators: the path may hold more. A log or a quotation may put something in front.
const LINE =
  /(?<=^|[\s>"'`=|([\]]|^\d{1,6}:|cgroup:)(\d{1,3}):((?:[a-z][\w=.,-]{0,200})?):((?:\/|\.\.\/)[^\s"'`,;)\]]*)/gm;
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
  return [...text.matchAll(LINE)].flatMap(([line, hierarchy, controllers = '', path = '']) => {
    // The unified hierarchy is the only one without a name, and the only one numbered 0.
    if ((hierarchy === '0') !== (controllers === '')) return [];
    // A full stop ends the sentence around it.
    const bare = path.replace(/(?<=\w)\.$/, '');
    return [{ text: line, unified: hierarchy === '0', controllers: controllers.split(','), path: bare }];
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

const isCutShort = (segment: string, parent: string): boolean =>
  /^(docker|crio|cri-containerd|libpod)-[\da-f]+[.…]*$/.test(parent === 'docker' ? `docker-${segment}` : segment);

function descend(outer: PathIdentity, segment: string, parent: string): PathIdentity {
  const [slice = '', ...rest] = segment.split(':');
  const pod = POD.exec(slice);
  // Where a path is cut short, the container that holds the node must not stand in for the one inside it.
  const above = /(^|-)kubepods\b/.test(slice) ? NO_IDENTITY : outer;
  const within: PathIdentity = !pod
    ? above
    : {
        ...NO_IDENTITY,
        podUid: pod[1]!.replaceAll('_', '-'),
        qos: CLASSES.get((slice.slice(0, pod.index) || parent).split('-').at(-1)!) ?? null,
        driver: slice.endsWith('.slice') ? 'systemd' : 'cgroupfs',
      };
  if (segment === 'conmon' && parent === 'libpod_parent') return { ...within, runtime: 'podman', monitor: true };

  // With one colon, it is a digest.
  const [, prefix = '', id] = CONTAINER.exec(rest.length > 1 ? rest.join(':') : rest.length ? '' : segment) ?? [];
  if (!id) return isCutShort(segment, parent) ? { ...within, containerId: null, runtime: null } : within;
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
