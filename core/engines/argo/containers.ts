/** The containers of a template's pod: `templateDefaults`, the template, and then each `podSpecPatch`. */
import type { Bound, Container, Demand, MemoryLimit, Quantity, Requirements, Work } from '../../budget';
import { admit, amountOf, code, faultOf, inheritedBy, isWritten, mapQuantities, memoryLimitOf } from '../../model';
import {
  mergeRequirements,
  mergeVariables,
  NO_REQUIREMENTS,
  UNKNOWN_REQUIREMENTS,
  UNKNOWN_VARIABLES,
} from '../../model';
import { POD_LEVEL, volumeDemands, type Layer, type Planner, type Variables } from '../../model';
import { heapsOf, parametersOf } from '../../script';
import type { Member, Params, PodLayer, Spec, Template } from './model';
import type { Origin } from './origins';

export interface PodUse {
  planner: Planner;
  template: Template;
  spec: Pick<Spec, 'defaults' | 'defaultPods' | 'patch' | 'podResources' | 'volumes'>;
  variables: Params;
  /** The text with its variables filled in, if all are known. */
  fill: (text: string) => (Origin & { text: string }) | undefined;
}

/** What one place says about a container. With no `member`, a template may say anything. */
interface Mention {
  member?: Member;
  detail?: string;
  /** It is about the containers of many templates. */
  isInherited?: boolean;
}

export function podOf(use: PodUse): Pick<Work, 'containers' | 'podResources'> {
  const { planner, template } = use;
  const patches = patchesOf(use);
  const pod = podResourcesOf(use, patches);
  const all = membersOf(use, patches).map((member) => ({ member, mentions: mentionsOf(use, member, patches) }));
  const mountsIn = (mentions: Mention[]): string[] => mentions.flatMap(({ member }) => member?.workload.mounts ?? []);

  const containers = all.map(({ member, mentions }): Container => {
    const { name, block } = member;
    const isOwn = template.pod.members.includes(member);
    const layers = mentions.map(({ member: other, detail }): Layer => {
      const resources = other?.resources ?? UNKNOWN_REQUIREMENTS;
      return isOwn && block && detail === FROM_DEFAULTS ? inheritedBy(block, resources, detail) : { resources, detail };
    });
    const { resources, memoryLimit, bounds } = admit(filled(use, layers), block, planner.limitRanges);
    const mirrored = member.mirrors ? all.filter((other) => other.member.name === 'main') : [];
    const mounts = [mentions, ...mirrored.map((main) => main.mentions)].flatMap(mountsIn);
    return {
      name,
      label: labelOf(template, member),
      span: isOwn && !isBody(member) ? member.nameSpan : template.nameSpan,
      memoryLimit: withinPod(memoryLimit, pod),
      resources,
      bounds: [...bounds, ...boundsOf(pod)],
      demands: [...heapsIn(use, mentions), ...volumesAmong(use, mounts, patches)],
      isInit: member.isAwaited,
    };
  });
  return { containers, podResources: isWritten(pod) ? pod : undefined };
}

/** The variables of one of its containers, from each place that sets any. The last wins. */
export function variablesOf(use: PodUse, name: string): Variables[] {
  const { members } = use.template.pod;
  const member = members.find((one) => one.name === name) ?? members.find(isBody);
  const mentions = member ? mentionsOf(use, member, patchesOf(use)) : [{}];
  return mentions.map((mention: Mention) => mention.member?.workload.env ?? UNKNOWN_VARIABLES);
}

const FROM_DEFAULTS = 'from `templateDefaults`';

/** The last wins. */
function mentionsOf({ template, spec }: PodUse, member: Member, patches: Patched[]): Mention[] {
  const find = ({ open, members }: PodLayer, isMeant: (other: Member) => boolean): (Member | undefined)[] =>
    open ? [undefined] : members.filter((other) => other.name === member.name && isMeant(other));
  // The list of a `containerSet` replaces that of the defaults.
  const defaults = member.under === 'containerSet' ? [] : spec.defaultPods;
  return [
    ...defaults
      .flatMap((layer) => find(layer, ({ under }) => under === member.under))
      .map((other) => ({ member: other, detail: FROM_DEFAULTS, isInherited: isBody(member) })),
    // The controller's configuration sizes a container that only a patch names.
    ...(member.block ? [] : [{}]),
    ...(template.pod.members.includes(member) ? [{ member }] : []),
    ...(template.pod.open && !template.patch ? [{}] : []),
    ...patches.flatMap(({ layer, detail }) =>
      find(layer, (other) => isInit(other) === isInit(member)).map((other) => ({
        member: other,
        detail,
        isInherited: layer !== template.patch?.pod,
      })),
    ),
  ];
}

function heapsIn({ variables, fill }: PodUse, mentions: Mention[]): Demand[] {
  const workloads = mentions.map(({ member }) => member?.workload);
  const process = {
    image: workloads.findLast((workload) => workload?.image)?.image,
    launch: workloads.findLast((workload) => workload?.launch)?.launch,
    ...mergeVariables(
      mentions.map(({ member, isInherited }) => ({ env: member?.workload.env ?? UNKNOWN_VARIABLES, isInherited })),
    ),
  };
  const firmly = (text: string): string | undefined => {
    const given = fill(text);
    return given?.isOverridable ? undefined : given?.text;
  };
  return heapsOf(process, parametersOf(variables, firmly));
}

function volumesAmong(use: PodUse, mounts: string[], patches: Patched[]): Demand[] {
  const { template, spec } = use;
  const layers = [spec, ...spec.defaultPods, template.pod, ...patches.map(({ layer }) => layer)];
  return [...new Set(mounts)].flatMap((name) => {
    const size = layers.findLast(({ volumes }) => volumes.has(name))?.volumes.get(name);
    return volumeDemands('volume', name, size && fillQuantity(use, size, 'sizeLimit'));
  });
}

interface Patched {
  layer: PodLayer;
  detail: string;
}

function patchesOf({ template, spec }: PodUse): Patched[] {
  const patches = [
    { layer: spec.patch?.pod, detail: "from the workflow's `podSpecPatch`" },
    template.patch
      ? { layer: template.patch.pod, detail: 'from `podSpecPatch`' }
      : { layer: spec.defaults.patch?.pod, detail: 'from the `podSpecPatch` of `templateDefaults`' },
  ];
  return patches.flatMap(({ layer, detail }) => (layer ? [{ layer, detail }] : []));
}

const isInit = ({ under }: Member): boolean => under === 'initContainers';
const isBody = ({ under }: Member): boolean => under === 'container' || under === 'script';

/** Each container once, as the first place to name it has it. */
function membersOf({ template, spec }: PodUse, patches: Patched[]): Member[] {
  const added = [
    ...spec.defaultPods
      .flatMap(({ members }) => members)
      .filter((member) => isInit(member) || member.under === 'sidecars'),
    ...patches.flatMap(({ layer }) => layer.members).filter(({ resources }) => isWritten(resources)),
  ];
  if (!added.length) return template.pod.members;
  const all = [...template.pod.members, ...added];
  return all.filter((member, index) => all.findIndex(({ name }) => name === member.name) === index);
}

function labelOf(template: Template, member: Member): string {
  if (isBody(member)) return code(template.name);
  const kind = isInit(member) ? 'init container' : member.under === 'sidecars' ? 'sidecar' : 'container';
  return `${kind} ${code(member.name)} of ${code(template.name)}`;
}

const filled = (use: PodUse, layers: Layer[]): Requirements =>
  mapQuantities(mergeRequirements(layers), (quantity, name) => fillQuantity(use, quantity, name));

/** Only in a patch can a quantity hold a variable: anywhere else it is decoded first. */
function fillQuantity({ planner, fill }: PodUse, quantity: Quantity, name: string): Quantity {
  const { text, span } = quantity;
  const given = text?.includes('{{') && span?.within !== undefined ? fill(text) : undefined;
  // An empty default stands for a value that the submitter has to give.
  if (!given?.text || !span) return quantity;
  const at = given.span ?? span;
  const value: Quantity = { ...quantity, ...given, span: at, amount: amountOf(given.text), isFilled: true };
  const fault = faultOf(
    name,
    value,
    at,
    `With its parameters the ${code(name)} of \`podSpecPatch\` is ${code(given.text)}, which`,
  );
  if (fault && !given.isOverridable) planner.report(fault);
  return fault ? { ...value, amount: 'unknown' } : value;
}

/** A template's `podResources` replace the workflow's as a whole. */
function podResourcesOf(use: PodUse, patches: Patched[]): Requirements {
  const { template, spec } = use;
  const own = mergeRequirements([...spec.defaultPods, template.pod]);
  return filled(use, [
    { resources: own === NO_REQUIREMENTS ? (spec.podResources ?? own) : own, detail: 'from `podResources`' },
    ...patches.map(({ layer, detail }) => ({ resources: layer.resources, detail: `for the whole pod, ${detail}` })),
  ]);
}

function boundsOf({ limits: { values: quantities } }: Requirements): Bound[] {
  const kinds = quantities.size ? (['max', 'requests'] as const) : [];
  return kinds.map((kind) => ({ kind, quantities, label: 'the pod as a whole', assumption: POD_LEVEL }));
}

/** A container with no limit of its own has its pod's. */
function withinPod(own: MemoryLimit, pod: Requirements): MemoryLimit {
  const shared = memoryLimitOf(pod, undefined);
  return own.amount === 'unlimited' && shared.amount !== 'unlimited' ? shared : own;
}
