/** An exact release. Unlike the timing rules, the executor changed between release candidates. */
export interface Release {
  text: string;
  /** Major, minor, patch and candidate, which is Infinity for the release itself. */
  order: number[];
}

/** From a tag or a log, which may add a suffix such as `+1a2b3c4` or `-license-compliance`. */
export function parseRelease(text: string): Release | undefined {
  const match = /^v?((\d+)\.(\d+)\.(\d+)(?:-rc\.?(\d+))?)(?:$|[-+_])/.exec(text);
  if (!match) return undefined;
  return { text: match[1]!, order: [match[2], match[3], match[4], match[5] ?? Infinity].map(Number) };
}

export function isBefore({ order }: Release, other: string): boolean {
  const limit = parseRelease(other)!.order;
  const index = order.findIndex((part, at) => part !== limit[at]);
  return index >= 0 && order[index]! < limit[index]!;
}

/** A tag is anyone's to choose and an untagged build says 0.0.0, but no Argo executor was ever numbered below 2. */
export const ofArgo = (release: Release | undefined): Release | undefined =>
  release && !isBefore(release, '2.0.0') ? release : undefined;

export function releaseOfImage(image = ''): Release | undefined {
  const tag = /:([^:/]+)$/.exec(image.split('@')[0]!)?.[1];
  return tag === undefined ? undefined : parseRelease(tag);
}
