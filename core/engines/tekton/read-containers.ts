/** What a Task and its run say about the containers of its pod. */
import {
  code,
  finding,
  isUndecided,
  isWritten,
  readRequirements,
  readVariables,
  readVolumes,
  readWorkload,
} from '../../model';
import { removeField, UNKNOWN_REQUIREMENTS, type Reader, type Workload } from '../../model';
import { readLaunch, syntaxFindings } from '../../script';
import { asScalar, entryOf, get, mappingsAt, scalarsAt, textAt, type Mapping, type Node } from '../../yaml';
import type { ContainerSpecs, Member, PodTemplate, Sized, Sizing } from './model';

/** What Tekton puts above a script that has no `#!` line. */
export const DEFAULT_SHELL = ['sh', '-e'];

/** v1beta1 has other names for these fields. */
export interface TektonReader extends Reader {
  isBeta: boolean;
}

export function tektonReader(reader: Reader, isBeta: boolean): TektonReader {
  const whyNoVariable = (text: string): string | undefined =>
    // In a TriggerTemplate, this once stood for the template's own parameters.
    !reader.inTrigger && /\$\((inputs\.)?params[.[]/.test(text)
      ? `Tekton reads it before it substitutes parameters, and refuses the file. A run can set it in ${code(isBeta ? 'stepOverrides' : 'stepSpecs')}.`
      : undefined;
  return { ...reader, isBeta, whyNoVariable };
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

function readSized(reader: TektonReader, container: Mapping, unnamed = ''): Sized {
  const name = asScalar(get(container, 'name'));
  return {
    name: name?.text || unnamed,
    nameSpan: name?.span ?? [...container.entries.values()][0]?.key ?? container.span,
    ...readResources(reader, container),
  };
}

export function readStepWorkload(reader: Reader, container: Mapping, template?: Mapping): Workload {
  const script = asScalar(get(container, 'script'));
  const argv = ['command', 'args'].flatMap((key) => scalarsAt(get(container, key) ?? get(template, key)));
  const file = script && { script, by: { fallback: DEFAULT_SHELL } };
  for (const found of syntaxFindings(reader.parseShell, argv, file)) reader.report(found);
  return readWorkload(reader, container, readLaunch(reader.parseShell, argv, file));
}

export const readMember = (reader: TektonReader, container: Mapping, unnamed = '', template?: Mapping): Member => ({
  workload: readStepWorkload(reader, container, template),
  workspaces: mappingsAt(container, 'workspaces').flatMap((use) => textAt(use, 'name') ?? []),
  ...readSized(reader, container, unnamed),
});

export const readPodTemplate = (reader: Reader, template: Node | undefined): PodTemplate => ({
  env: readVariables(reader, template),
  volumes: readVolumes(reader, template),
});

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
  const steps = specsOf('step');
  const whole = entryOf(owner, 'computeResources');
  if (whole?.value.kind === 'mapping' && steps.entries.some(({ resources }) => isWritten(resources))) {
    const message = `\`computeResources\` sizes the whole task and ${code(steps.key)} sizes its steps, and Tekton refuses a run that has both.`;
    const fixes = ['computeResources', steps.key].map((key) => removeField(owner.span, key));
    reader.report(finding('invalid-resources', whole.key, message, { fixes: () => fixes }));
  }
  return {
    steps,
    sidecars: specsOf('sidecar'),
    task: {
      resources: readRequirements(reader, owner, 'computeResources'),
      block: { owner: owner.span, path: ['computeResources'] },
    },
    pod: readPodTemplate(reader, get(owner, 'podTemplate') ?? get(owner, 'taskPodTemplate')),
  };
}
