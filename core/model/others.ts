import { code } from '../base';
import type { Span } from '../yaml';

/** What a finding says when it rests on a controller's settings in another file, which the cluster may not have. */
export function assumedFrom(settings: Span, subject: Span, setting: string): string | undefined {
  const file = settings.file.split('/').slice(-2).join('/');
  return settings.file === subject.file
    ? undefined
    : `This assumes that the cluster has the defaults in ${code(file)}; set ${code(setting)} in \`.headroom.yaml\` to confirm it.`;
}
