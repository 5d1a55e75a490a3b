// Which setting to change, for the verdicts about memory and about CPU.
import { formatBytes, formatCores } from '../../../core/base';
import type { Situation, Subject } from '../evidence';
import { pendingResize, type Resource } from '../limits';
import { withoutSecrets } from '../secrets';

export const ownSetting = ({ role }: Subject, { executor }: Situation, resource: Resource): string =>
  role === 'executor'
    ? "`executor.resources` in the controller's ConfigMap, or `podSpecPatch`"
    : `\`${executor?.resourcesKey ?? 'resources'}.limits.${resource}\``;

export const podSetting = ({ executor }: Situation, resource: Resource): string =>
  `the pod's \`resources.limits.${resource}\`${executor?.podResources ? ` (set by ${executor.podResources})` : ''}`;

export function resizeEvidence(container: Subject, { pod }: Situation, resource: Resource): string | undefined {
  const resize = pendingResize(pod, container, resource);
  if (!resize) return undefined;
  const limit = (resource === 'cpu' ? formatCores : formatBytes)(resize.limit);
  return `A resize to ${limit} is not in force${resize.reason ? `: ${withoutSecrets(pod, resize.reason)}` : ' yet.'}`;
}
