// How Argo's pns executor got a container's id from its cgroup. No other executor, and no pns since 3.0, does so.
import { isBefore, type Release } from '../../core/base';
import { cgroupLines } from './cgroup';
import type { Finding } from './finding';

interface Reader {
  /** The first build that no longer reads this way. */
  until: string;
  /** The first full release that does. */
  released: string;
  read(name: string): string;
}

const afterLast = (text: string, separator: string): string => text.slice(text.lastIndexOf(separator) + 1);
const unscoped = (name: string): string => name.replace(/\.scope$/, '');
const withoutCrio = (name: string): string => unscoped(name).replace(/^crio-/, '');
const withoutSlice = (name: string): string => (name.includes('cri-containerd') ? afterLast(name, ':') : name);

const READERS: Reader[] = [
  { until: '2.5.0-rc6', released: '2.3.0', read: (name) => name },
  { until: '2.12.0-rc1', released: '2.5.0', read: withoutCrio },
  {
    until: '2.12.0-rc3',
    released: '2.12.0',
    read: (name) => withoutSlice(withoutCrio(name)).replace(/^cri-containerd-/, ''),
  },
  { until: '3.0.0-rc5', released: '2.12.0', read: (name) => afterLast(withoutSlice(unscoped(name)), '-') },
];
const STOPS_READING = '3.0.0';

const readerOf = (release: Release): Reader | undefined => READERS.find(({ until }) => isBefore(release, until));

export const readsCgroups = (release: Release): boolean => readerOf(release) !== undefined;

/** What this release makes of a cgroup's name. Undefined for one that reads no cgroups. */
export const readName = (release: Release, name: string): string | undefined => readerOf(release)?.read(name);

/** The executor takes the first name that is not empty, whichever controller's it is. */
export const firstName = (cgroupText: string): string | undefined =>
  cgroupLines(cgroupText)
    .map(({ path }) => afterLast(path, '/'))
    .find(Boolean);

/** The first release that finds the container `id` in a cgroup of this name. */
export const firstToRead = (name: string, id: string): string =>
  READERS.find((reader) => reader.read(name) === id)?.released ?? STOPS_READING;

export interface Misreading {
  /** What the executor took for the id. */
  read: string;
  trueId?: string;
  release?: Release;
  evidence: string[];
}

export interface MisreadFinding extends Finding {
  readId: string;
  trueId: string | null;
  fixedIn: string;
}

/** What `release` gets wrong about container `trueId`, whose cgroup has this name. */
export function predictMisreading(
  release: Release,
  name: string,
  trueId: string,
  from: string,
): Misreading | undefined {
  const read = readName(release, name);
  if (read === undefined || read === trueId) return undefined;
  return {
    read,
    trueId,
    release,
    evidence: [`${from} \`${name}\`.`, `Release ${release.text} does not get the id out of such a name.`],
  };
}

export function misreadFinding({ read, trueId, release, evidence }: Misreading): MisreadFinding {
  // Only the shape counts: `read` may have a neighbour's id in it, or a shortened one.
  const fixedIn = firstToRead(read.replace(/(?<=[-:])[\da-f]{8,64}(?:\.{3})?(?=(?:\.scope)?$)/, 'ID'), 'ID');
  const fix = fixedIn === STOPS_READING ? 'which no longer reads cgroups' : 'which reads this form of cgroup';
  return {
    id: 'executor-misreads-cgroup',
    severity: 'error',
    message: [
      `Argo's pns executor${release ? ` ${release.text}` : ''} misreads the container's id and takes it for finished,`,
      `so a stop does nothing and saving outputs fails. Fixed in ${fixedIn}.`,
      `It reads \`${read}\`, ${trueId ? `but the id is \`${trueId}\`` : 'which is not an id'}.`,
    ].join(' '),
    evidence,
    remedy: `Upgrade Argo Workflows to ${fixedIn} or later, ${fix}, or choose another \`containerRuntimeExecutor\`. Until then, delete the pod to stop it.`,
    readId: read,
    trueId: trueId ?? null,
    fixedIn,
  };
}
