// What to do about the words of the scheduler or the kubelet.
import { code } from '../../../core/base';

const kindOf = (word: string): string => (/^secret/i.test(word) ? 'Secret' : 'ConfigMap');

const REMEDIES: [RegExp, (...found: string[]) => string][] = [
  [
    /\b(secret|configmap)s? "([^"]+)" not found/i,
    (kind, name) => `Create the ${kindOf(kind)} ${code(name)}, or correct its name.`,
  ],
  [
    /couldn't find key (\S+) in (\w+) \S+?\/(\S+)/,
    (key, kind, name) => `Add the key ${code(key)} to the ${kindOf(kind)} ${code(name)}.`,
  ],
  [
    /references non-existent (secret|config) key: (\S+)/,
    (kind, key) => `Add the key ${code(key)} to the volume's ${kindOf(kind)}.`,
  ],
  [
    /persistentvolumeclaim "([^"]+)" not found/,
    (name) => `Create the PersistentVolumeClaim ${code(name)}, or correct its name.`,
  ],
  [/unbound immediate PersistentVolumeClaims/, () => "Check its claims' storage class and their events."],
  [/Multi-Attach error/, () => 'End the pod that has the volume on another node, or put both pods on one node.'],
  [
    /failed to setup network|network is not ready/,
    () => "Check the node's network plugin, and that it has addresses left.",
  ],
  [/runAsNonRoot/, () => 'Set `runAsUser` to a number other than 0, or use an image that has such a user.'],
  [/Insufficient ([\w./-]*\w)/, (resource) => `Lower its request for ${code(resource)}, or make room on a node.`],
  [/Too many pods/, () => 'Remove pods that are not needed from a node.'],
  [
    /volume node affinity conflict|PersistentVolume's node affinity/,
    () => "Make a node available in its volume's zone.",
  ],
  [/didn't match Pod's node affinity\/selector/, () => 'Correct its `nodeSelector` or node affinity, or label a node.'],
  [
    /didn't match pod (anti-)?affinity/,
    () => 'Check the pods that its affinity names, and whether their node takes new ones.',
  ],
  [/were unschedulable/, () => 'Uncordon a node.'],
  [/untolerated taint/, () => 'Give it a toleration, or remove the taint.'],
];

/** Of several causes, the one that is likeliest to be the pod's own: most clusters have some tainted nodes. */
export function remedyFor(message: string): string | undefined {
  const [pattern, remedy] = REMEDIES.find(([pattern]) => pattern.test(message)) ?? [];
  return remedy?.(...pattern!.exec(message)!.slice(1));
}
