// Whether everyone agrees about which container is which.
import type { Release } from '../../../core/base';
import { parseCgroup, type Driver } from '../cgroup';
import type { Situation, Subject } from '../evidence';
import { loggedMisreading, lostContainer, showsSuccess } from '../executor-log';
import type { Finding } from '../finding';
import { firstName, misreadFinding, predictMisreading, readName, type Misreading } from '../pns';

export function executorMisreads({ executor, containers, log }: Situation): Finding[] {
  if (executor?.name !== 'pns') return [];
  const { release } = executor;
  const main = containers.find(({ role }) => role === 'main');
  // What the executor did outweighs what its version should have done: the build may be patched.
  if (!main || (log && (showsSuccess(log) || showsSuccess(log, main.id)))) return [];
  const misreading =
    (log && loggedMisreading(log, release, log.mainId ?? main.id)) ??
    (release && fromCgroups(release, main, containers));
  const finding = misreading ? misreadFinding(misreading) : log && lostContainer(log, release);
  return finding ? [{ ...finding, container: main.name }] : [];
}

/** The executor reads its neighbour's file, so a `/` that a container sees in its own namespace is not what it saw. */
function nameSeen({ id, cgroupText = '', hostPath = '' }: Subject): string | undefined {
  return parseCgroup(cgroupText).containerId === id ? firstName(cgroupText) : firstName(`0::${hostPath}`);
}

function fromCgroups(release: Release, main: Subject, containers: Subject[]): Misreading | undefined {
  const { id, name } = main;
  if (!id) return undefined;
  const own = nameSeen(main);
  if (own) return predictMisreading(release, own, id, `The cgroup of \`${name}\` is named`);

  const neighbour = containers.find((other) => other.id && nameSeen(other)?.includes(other.id));
  if (neighbour) {
    const alike = nameSeen(neighbour)!.replace(neighbour.id!, id);
    return predictMisreading(release, alike, id, `Going by \`${neighbour.name}\`, the cgroup of \`${name}\` is named`);
  }
  // With either driver. The suffix that systemd adds changes nothing for a release that keeps the prefix.
  const prefixed = `crio-${id}`;
  if (main.runtime !== 'cri-o' || readName(release, prefixed) !== prefixed) return undefined;
  return predictMisreading(release, prefixed, id, "The runtime is CRI-O, so the name of the container's cgroup begins");
}

export function idMismatch({ name, id, cgroup }: Subject): Finding | undefined {
  if (!id || !cgroup.containerId || cgroup.containerId === id) return undefined;
  return {
    id: 'container-id-mismatch',
    severity: 'info',
    routine: true,
    container: name,
    message: `The cgroup that a process in \`${name}\` sees names another container than the pod's status does.`,
    evidence: [`The cgroup has ${cgroup.containerId}.`, `The status has ${id}.`],
    remedy:
      'Trust the status. A sandbox or a nested runtime can do this, and it misleads tools that read the id from the cgroup.',
  };
}

export function mixedDrivers(driver: Driver | null): Finding[] {
  if (driver !== 'mixed') return [];
  return [
    {
      id: 'cgroup-driver-mismatch',
      severity: 'info',
      routine: true,
      message: 'The kubelet seems to use the systemd cgroup driver, and the runtime cgroupfs.',
      evidence: [
        'The cgroup is a plain directory with a name of the form slice:prefix:id, which was meant for systemd.',
      ],
      remedy:
        "Have both use one driver: for containerd, `SystemdCgroup = true`. Until then, the pod's own limits may not apply.",
    },
  ];
}
