/** The containers of a template's pod: `templateDefaults`, the template, and then each `podSpecPatch`. */
import type { Container, MemoryLimit, Quantity, Requirements } from '../../budget';
import { amountOf, code, inheritedBy, isWritten, mapQuantities, memoryLimitOf, mergeRequirements } from '../../model';
import { NO_REQUIREMENTS, UNKNOWN_REQUIREMENTS, type Layer } from '../../model';
import type { Member, PodLayer, Spec, Template } from './model';
import type { Origin } from './origins';

export interface PodUse {
  template: Template;
  spec: Pick<Spec, 'defaults' | 'defaultPods' | 'patch' | 'podResources'>;
  /** The text with its variables filled in, if all are known. */
  fill: (text: string) => (Origin & { text: string }) | undefined;
}

const FROM_DEFAULTS = 'from `templateDefaults`';

export function containersOf(use: PodUse): Container[] {
  const { template, spec } = use;
  const patches = patchesOf(use);
  const pod = podResourcesOf(use, patches);

  return membersOf(use, patches).map((member): Container => {
    const { name, block } = member;
    const isOwn = template.pod.members.includes(member);
    const isSame = (other: Member): boolean => other.name === name && other.under === member.under;
    const inherited = spec.defaultPods
      // The list of a `containerSet` replaces that of the defaults.
      .flatMap((defaults) => (member.under === 'containerSet' ? [] : resourcesIn(defaults, isSame)))
      .map((resources) =>
        block && isOwn ? inheritedBy(block, resources, FROM_DEFAULTS) : { resources, detail: FROM_DEFAULTS },
      );
    const patched = patches.flatMap(({ layer, detail }) =>
      resourcesIn(layer, (other) => other.name === name && isInit(other) === isInit(member)).map((resources) => ({
        resources,
        detail,
      })),
    );
    // The controller's configuration sizes the containers that only a patch names.
    const own = isOwn ? member.resources : block ? NO_REQUIREMENTS : UNKNOWN_REQUIREMENTS;
    const hidden = template.pod.open && !template.patch ? [{ resources: UNKNOWN_REQUIREMENTS }] : [];
    const resources = filled(use, [...inherited, ...hidden, { resources: own }, ...patched]);
    return {
      name,
      label: labelOf(template, member),
      span: isOwn && !isBody(member) ? member.nameSpan : template.nameSpan,
      memoryLimit: withinPod(memoryLimitOf(resources, block), pod),
      resources,
    };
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

const resourcesIn = (layer: PodLayer, isMeant: (member: Member) => boolean): Requirements[] =>
  layer.open ? [UNKNOWN_REQUIREMENTS] : layer.members.filter(isMeant).map(({ resources }) => resources);

function labelOf(template: Template, member: Member): string {
  if (isBody(member)) return code(template.name);
  const kind = isInit(member) ? 'init container' : member.under === 'sidecars' ? 'sidecar' : 'container';
  return `${kind} ${code(member.name)} of ${code(template.name)}`;
}

/** Only in a patch can a quantity hold a variable: anywhere else it is decoded first. */
function filled({ fill }: PodUse, layers: Layer[]): Requirements {
  return mapQuantities(mergeRequirements(layers), (quantity): Quantity => {
    const { amount, text, span } = quantity;
    const given = amount === 'unknown' && text?.includes('{{') && span?.within !== undefined ? fill(text) : undefined;
    return given ? { ...quantity, ...given, span: given.span ?? span, amount: amountOf(given.text) } : quantity;
  });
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

/** A container with no limit of its own has its pod's. */
function withinPod(own: MemoryLimit, pod: Requirements): MemoryLimit {
  const shared = memoryLimitOf(pod, undefined);
  return own.amount === 'unlimited' && shared.amount !== 'unlimited' ? shared : own;
}
