/** What a Task and its run say about the requests and limits of containers. */
import { isUndecided, readRequirements, UNKNOWN_REQUIREMENTS, type Reader } from '../../model';
import { asScalar, get, mappingsAt, type Mapping } from '../../yaml';
import type { ContainerSpecs, Sized, Sizing } from './model';

/** v1beta1 has other names for these fields. */
export interface TektonReader extends Reader {
  isBeta: boolean;
}

export function readResources(reader: TektonReader, container: Mapping): Pick<Sized, 'resources' | 'block'> {
  const [key, other] = reader.isBeta ? ['resources', 'computeResources'] : ['computeResources', 'resources'];
  // The other version's name is refused or dropped, unless something converts the file first.
  const isMisnamed = get(container, other) !== undefined && !get(container, key);
  return {
    resources: isMisnamed ? UNKNOWN_REQUIREMENTS : readRequirements(reader, container, key),
    block: { owner: container.span, path: [key] },
  };
}

export function readSized(reader: TektonReader, container: Mapping, unnamed = ''): Sized {
  const name = asScalar(get(container, 'name'));
  return {
    name: name?.text || unnamed,
    nameSpan: name?.span ?? [...container.entries.values()][0]?.key ?? container.span,
    ...readResources(reader, container),
  };
}

/** Whether a template may add to a list, leave out an item, or name one. */
export function isOpenList(reader: Reader, owner: Mapping, key: string): boolean {
  const list = get(owner, key);
  if (!list) return owner.open;
  return (
    list.kind !== 'sequence' ||
    list.open ||
    list.items.some((item) => item.conditional || isUndecided(reader, get(item, 'name') ?? item))
  );
}

export function readSizing(reader: TektonReader, owner: Mapping): Sizing {
  const specsOf = (what: string): ContainerSpecs => {
    const [key, other] = (reader.isBeta ? ['Overrides', 'Specs'] : ['Specs', 'Overrides']).map((end) => what + end);
    return {
      key: key!,
      entries: mappingsAt(owner, key!).map((entry) => readSized(reader, entry)),
      open: isOpenList(reader, owner, key!) || get(owner, other!) !== undefined,
    };
  };
  return {
    steps: specsOf('step'),
    sidecars: specsOf('sidecar'),
    task: {
      resources: readRequirements(reader, owner, 'computeResources'),
      block: { owner: owner.span, path: ['computeResources'] },
    },
  };
}
