/** Templates that do the work themselves: containers, scripts and resources. */
import { orderByDependencies } from '../../../budget';
import { code, cycleFinding, finding, joined, lookUp, unknownWord } from '../../../model';
import type { Mention, Names, Reader } from '../../../model';
import { asScalar, entryOf, get, itemsAt, lacks, locator, readYaml, skimYaml } from '../../../yaml';
import type { Mapping, Node, Scalar } from '../../../yaml';
import type { Signature } from './contract';
import { atMostOne, checkUnique, declare, isSlip, LABEL, listAt, literal, literalOrEmpty, plain } from './nodes';
import { refuse, REFUSED, since } from './nodes';
import { meantRoot, tagsOf } from './tags';

export function checkLeaf(reader: Reader, spec: Mapping, template: Mapping, signature: Signature): void {
  for (const type of ['container', 'script']) {
    const entry = entryOf(template, type);
    if (entry && lacks(entry.value, 'image') && lacks(spec, 'templateDefaults', type, 'image'))
      refuse(reader, entry.key, `This ${type} has no \`image\``);
  }
  if (get(template, 'container'))
    checkMountPaths(reader, [
      ...listAt(template, 'container', 'volumeMounts').items.map((mount) => [mount, 'mountPath'] as const),
      ...listAt(template, 'inputs', 'artifacts').items.map((artifact) => [artifact, 'path'] as const),
    ]);
  checkContainerSet(reader, template);
  checkResource(reader, template, signature);

  for (const container of [
    ...listAt(template, 'sidecars').items,
    ...listAt(template, 'containerSet', 'containers').items,
  ]) {
    const name = literal(reader, get(container, 'name'));
    if (name && /^(wait$|supervisor$|artifact-plugin-)/.test(name.name))
      refuse(reader, name.span, `${code(name.name)} is a name for Argo's own containers`, 'Rename it.', since(4, 1));
  }
}

function checkMountPaths(reader: Reader, mounts: (readonly [Mapping, string])[]): void {
  const paths = mounts.flatMap(([mount, key]) => (mount.conditional ? [] : (literal(reader, get(mount, key)) ?? [])));
  checkUnique(reader, paths, (path) => `Something else is mounted at ${path}`);
}

export function mayHaveMain(reader: Reader, template: Mapping): boolean {
  const { items, open } = listAt(template, 'containerSet', 'containers');
  return open || items.some((item) => (literal(reader, get(item, 'name'))?.name ?? 'main') === 'main');
}

function checkContainerSet(reader: Reader, template: Mapping): void {
  const set = entryOf(template, 'containerSet');
  if (!set) return;
  const list = listAt(set.value, 'containers');
  const hasFiles = [
    ['inputs', 'artifacts'],
    ['outputs', 'artifacts'],
    ['outputs', 'parameters'],
  ].some((path) => listAt(template, ...path).items.some(({ conditional }) => !conditional));
  if (lacks(set.value, 'containers')) refuse(reader, set.key, '`containerSet` has no `containers`');
  else if (hasFiles && !mayHaveMain(reader, template))
    refuse(reader, set.key, 'The template has artifacts or outputs, but no container named `main`');
  checkMountPaths(
    reader,
    listAt(set.value, 'volumeMounts').items.map((mount) => [mount, 'mountPath']),
  );

  const needsOf = (container: Mapping): Mention[] =>
    itemsAt(container, 'dependencies').flatMap((item) =>
      item.conditional ? [] : (literalOrEmpty(reader, item) ?? []),
    );
  const containers = declare(reader, 'container', list, LABEL, (container) => ({ needs: needsOf(container) }));
  for (const earlier of list.items.flatMap(needsOf))
    lookUp(reader, containers, earlier, () => `The set has no container ${code(earlier.name)}, ${REFUSED}.`);
  const nodes = containers.open ? [] : [...containers.declared.values()].map((one) => ({ ...one, nameSpan: one.span }));
  cycleFinding('Argo', orderByDependencies(nodes, ({ needs }) => needs.map(({ name }) => name)).cycle).forEach(
    reader.report,
  );
}

function checkResource(reader: Reader, template: Mapping, { inputs }: Signature): void {
  const resource = entryOf(template, 'resource');
  if (!resource) return;
  const { key, value } = resource;
  const needsManifest = !/^(get|delete)$/.test(literal(reader, get(value, 'action'))?.name ?? 'get');
  atMostOne(reader, value, ['manifest', 'manifestFrom'], needsManifest ? {} : since(4, 0));

  const artifact = literal(reader, get(value, 'manifestFrom', 'artifact', 'name'));
  const ifAbsent = (): string => `The template has no input artifact ${code(artifact!.name)}, ${REFUSED}.`;
  if (artifact) lookUp(reader, inputs.artifacts, artifact, needsManifest ? ifAbsent : undefined);
  if (!needsManifest) return;
  if (lacks(value, 'manifest') && lacks(value, 'manifestFrom'))
    refuse(reader, key, '`resource` has neither `manifest` nor `manifestFrom`');
  const manifest = asScalar(get(value, 'manifest'));
  if (manifest) checkManifest(reader, manifest);
}

function checkManifest(reader: Reader, manifest: Scalar): void {
  // A tag that starts a line may bring any YAML, and Argo reads only the first document.
  if (/^[ \t]*(\{[{%]|\$)|.\n---/m.test(manifest.text)) return;
  const text = manifest.text.replace(/\{\{(?:(?!\{\{)[^]){0,2000}?\}\}|\$\{\w+\}/g, (tag) => 'x'.repeat(tag.length));
  const [error] = skimYaml('', text) ? [] : readYaml('', text, { isLiteral: true }).errors;
  if (!error) return checkStrayTags(reader, manifest, text);
  if (!error.reason.includes('not valid YAML')) return;
  const start = Math.min(error.span.start + text.slice(error.span.start).search(/\S|$/), text.trimEnd().length - 1);
  const message = `The manifest cannot be read, because ${error.reason}, ${REFUSED}.`;
  reader.report(finding('invalid-value', locator(manifest)(start, start + 1), message));
}

/** A misspelt variable stays in the manifest, where at the start of a value its braces open a mapping. */
function checkStrayTags(reader: Reader, manifest: Scalar, masked: string): void {
  const stray = tagsOf(manifest).find(({ path: [root], form }) => form === 'plain' && meantRoot(root!.name));
  const start = stray ? manifest.text.indexOf(`{{${stray.rest(0).name}}}`) : -1;
  if (start < 0) return;
  const end = manifest.text.indexOf('}}', start) + 2;
  if (
    !skimYaml('', masked) ||
    skimYaml('', masked.slice(0, start) + manifest.text.slice(start, end) + masked.slice(end))
  )
    return;
  const [root] = stray!.path as [Mention];
  const message = `Argo has no variable ${code(root.name)}, and with this tag left in it the manifest is not YAML, ${REFUSED}.`;
  reader.report(unknownWord('unknown-reference', root, [meantRoot(root.name)!], message));
}

export function volumesOf(reader: Reader, spec: Mapping): Names {
  const claims = listAt(spec, 'volumeClaimTemplates');
  const named = claims.items.map((claim) => get(claim, 'metadata')).filter((node) => node?.kind === 'mapping');
  const lists = [listAt(spec, 'volumes'), listAt(spec, 'templateDefaults', 'volumes'), { ...claims, items: named }];
  return joined('volume', ...lists.map((list) => declare(reader, 'volume', list, undefined, plain)));
}

/** Only the run finds these. A WorkflowTemplate's volumes may be those of the workflow that calls it. */
export function checkMounts(reader: Reader, template: Mapping, shared: Names, isTemplate: boolean): void {
  const mountsOf = (owner: Node | undefined): Mention[] =>
    listAt(owner, 'volumeMounts').items.flatMap((mount) => literal(reader, get(mount, 'name')) ?? []);
  const mounts = [
    ...['container', 'script', 'containerSet'].map((type) => get(template, type)),
    ...['initContainers', 'sidecars'].flatMap((list) => itemsAt(template, list)),
  ].flatMap(mountsOf);
  // These go into the pod as they are, where Argo and patches add volumes.
  const unjudged = itemsAt(template, 'containerSet', 'containers').flatMap(mountsOf);
  if (!mounts.length && !unjudged.length) return;

  const volumes = joined('volume', shared, declare(reader, 'volume', listAt(template, 'volumes'), undefined, plain));
  const others = isTemplate ? 'the workflow that calls it has one' : "the controller's `workflowDefaults` add one";
  for (const mount of mounts) {
    const ifAbsent = (): string => `There is no volume ${code(mount.name)}, so the template fails unless ${others}.`;
    lookUp(reader, volumes, mount, !isTemplate || isSlip(mount, volumes) ? ifAbsent : undefined, {
      severity: 'warning',
      absent: `volume ${mount.name}`,
    });
  }
  for (const mount of unjudged) lookUp(reader, volumes, mount);
}
