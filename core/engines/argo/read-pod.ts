/** What templates and patches say about the containers of a pod. */
import {
  isUndecided,
  NO_REQUIREMENTS,
  NO_VOLUMES,
  readMounts,
  readRequirements,
  readVolumes,
  readWorkload,
} from '../../model';
import { UNKNOWN_REQUIREMENTS, type Reader } from '../../model';
import { readLaunch, syntaxFindings } from '../../script';
import { asMapping, asScalar, get, isTrue, itemsAt, mappingsAt, readEmbedded, scalarsAt } from '../../yaml';
import type { Mapping, Node } from '../../yaml';
import type { Member, PodLayer } from './model';

const SILENT: PodLayer = { members: [], open: false, resources: NO_REQUIREMENTS, volumes: NO_VOLUMES };
export const UNKNOWN_POD: PodLayer = { ...SILENT, open: true, resources: UNKNOWN_REQUIREMENTS };

/** An init container with a restart policy is a sidecar, and runs beside the others. */
export const isAwaited = (container: Mapping): boolean => !get(container, 'restartPolicy');

function readMember(reader: Reader, container: Mapping, under: Member['under'], set?: Node): Member {
  const name = asScalar(get(container, 'name'));
  const script = asScalar(get(container, 'source'));
  const argv = [...scalarsAt(container, 'command'), ...scalarsAt(container, 'args')];
  const file = script && { script, by: { interpreter: argv.map(({ text }) => text) } };
  for (const found of syntaxFindings(reader.parseShell, argv, file)) reader.report(found);
  const workload = readWorkload(
    reader,
    container,
    argv.length || file ? readLaunch(reader.parseShell, argv, file) : undefined,
  );
  return {
    under,
    // Argo renames the container of a `container` or `script` template.
    name: under === 'container' || under === 'script' ? 'main' : name?.text || 'main',
    nameSpan: name?.span ?? [...container.entries.values()][0]?.key ?? container.span,
    resources: readRequirements(reader, container, 'resources'),
    block: container.span.within === undefined ? { owner: container.span, path: ['resources'] } : undefined,
    workload: set ? { ...workload, mounts: [...workload.mounts, ...readMounts(set)] } : workload,
    mirrors: isTrue(asScalar(get(container, 'mirrorVolumeMounts'))),
    isAwaited: under === 'initContainers' && isAwaited(container),
  };
}

/** A template, or `templateDefaults`. */
export function readPodLayer(reader: Reader, template: Mapping): PodLayer {
  const one = (under: 'container' | 'script'): Member[] =>
    [asMapping(get(template, under)) ?? []].flat().map((container) => readMember(reader, container, under));
  const each = (under: Member['under'], ...path: string[]): Member[] =>
    mappingsAt(template, under, ...path).map((container) =>
      readMember(reader, container, under, asMapping(get(template, under))),
    );
  const members = [
    ...one('container'),
    ...one('script'),
    ...each('containerSet', 'containers'),
    ...each('sidecars'),
    ...each('initContainers'),
  ];
  const isHidden = (key: string): boolean => get(template, key) !== undefined && !asMapping(get(template, key));
  return {
    members,
    open: template.open || isHidden('container') || isHidden('script'),
    resources: readRequirements(reader, template, 'podResources'),
    volumes: readVolumes(reader, template),
  };
}

/** Without one of these, a patch leaves memory alone. */
const MAY_RESIZE = /resources|env|volume|command|args|\{\{|\$/;

export function readPodPatch(reader: Reader, patch: Node): PodLayer {
  if (patch.kind !== 'scalar') return UNKNOWN_POD;
  if (!MAY_RESIZE.test(patch.text)) return SILENT;
  // Directives such as `$patch: replace` are not followed.
  const pod = /\$(patch|retainKeys)/.test(patch.text) ? undefined : asMapping(readEmbedded(patch));
  if (!pod) return UNKNOWN_POD;

  const lists = ['containers', 'initContainers'] as const;
  const mayHide = (key: string): boolean => {
    const list = get(pod, key);
    const isUnnamed = (item: Node): boolean => isUndecided(reader, get(item, 'name') ?? item);
    return list !== undefined && (list.kind !== 'sequence' || list.open || itemsAt(list).some(isUnnamed));
  };
  return {
    members: lists.flatMap((key) => mappingsAt(pod, key).map((container) => readMember(reader, container, key))),
    open: pod.open || lists.some(mayHide),
    resources: readRequirements(reader, pod, 'resources'),
    volumes: readVolumes(reader, pod),
  };
}
