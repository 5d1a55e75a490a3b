import { brief, containersOf, type Pod } from '../../core/base';

const SHORTEST_SECRET = 6;

/** A message of the kubelet or the runtime, which can quote the environment, a command line or a signed address. */
export function withoutSecrets(pod: Pod, message: string): string {
  const values = containersOf(pod)
    .flatMap(({ spec: { env = [], command = [], args = [] } }) => [
      ...env.map(({ value = '' }) => value),
      // A program's bare name stays, since it is often what is wrong.
      ...[...command, ...args].filter((word) => /[\s=]/.test(word)),
    ])
    .filter((value) => value.length >= SHORTEST_SECRET)
    // The runtime quotes with escapes.
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  // Shortened last: half an address no longer looks like one.
  return brief(
    values
      .reduce((text, value) => text.replaceAll(value, '…'), message)
      .replace(/(:\/\/)[^\s/@]+@/g, '$1…@')
      .replace(/(:\/\/[^\s?"]+\?)[^\s"]+/g, '$1…')
      // A value from a Secret is not in the pod, so only its place gives it away.
      .replace(/("[\w.-]+=|\b[A-Z][A-Z\d_]+=)(?:\\.|[^"\\])+/g, '$1…'),
  );
}
