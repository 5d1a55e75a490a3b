/** A file's resources as the objects that a cluster would be sent. */
import type { Json, JsonObject } from '../base';
import { engineOf } from '../engines';
import { historyKey, type Resource } from '../model';
import type { Link, Project } from '../project';
import type { Place, Runnable, Source } from '../protocol';
import { encloses, findMapping, get, isTrue, itemsAt, readYaml, type Node, type Span } from '../yaml';
import type { Locate } from './uses';

export function runnablesOf(project: Project, path: string, locate: Locate<Place>): Runnable[] {
  const files = new Map<string, Node[]>();
  const rootsOf = (file: string, isLiteral: boolean): Node[] => {
    const key = `${isLiteral} ${file}`;
    if (!files.has(key)) files.set(key, readYaml(file, project.documentOf(file)?.text ?? '', { isLiteral }).documents);
    return files.get(key)!;
  };
  const trees = new Map<Resource, Node>();
  const treeOf = (resource: Resource): Node => {
    const { file, start } = resource.span;
    const read = (isLiteral: boolean): Node | undefined => findMapping(rootsOf(file, isLiteral), start);
    // A script's own `{{range}}` must be sent as it stands. But an unquoted tag only makes sense as a template's.
    const literal = trees.get(resource) ?? read(true);
    trees.set(resource, literal && !hasUnquotedTag(literal) ? literal : read(false)!);
    return trees.get(resource)!;
  };
  const sourceOf = (resource: Resource, links: Link[], all: Resource[]): Source => ({
    kind: resource.kind,
    title: resource.title,
    object: toJson(treeOf(resource)) as JsonObject,
    place: locate(resource.span),
    references: referencesIn(treeOf(resource), [], [...links, ...linksOf(project, resource)], all),
  });

  const own = project
    .analysesOf(path)
    .filter(
      ({ subject, original }) =>
        subject.span.file === path && !original && !subject.isFragment && !subject.holder?.isDetached,
    );
  return own.map(({ subject, links, budgets }) => {
    const targetsOf = (some: Link[]): Resource[] =>
      some.flatMap(({ reference, resolution: { target } }) =>
        reference.via === 'name' && target && target !== subject ? target : [],
      );
    // Argo checks all of the template that a run is made from, even what the run does not reach.
    const keys = budgets.flatMap(({ plan }) => plan.historyKeys);
    const bases = targetsOf(links).filter(({ kind, name }) => keys.includes(historyKey(kind, name)[0]!));
    const definitions = [...new Set(targetsOf([...links, ...bases.flatMap((base) => linksOf(project, base))]))];
    const all = [subject, ...definitions];
    const errors = all.flatMap((resource) =>
      project
        .findingsOf(resource.span.file)
        .filter(
          ({ severity, span, plan }) =>
            severity === 'error' &&
            encloses(resource.span, span) &&
            (!plan?.isRun || encloses(subject.span, plan.root.span)),
        ),
    );
    const ambiguous = links.flatMap(({ reference, resolution }) =>
      !resolution.target && resolution.candidates
        ? `The cluster's own ${reference.kind} would be used, because ${resolution.why}.`
        : [],
    );
    return {
      ...sourceOf(subject, links, all),
      definitions: definitions.map((definition) => sourceOf(definition, links, all)),
      placeholders: [
        ...new Set(
          all.flatMap((resource) => placeholdersIn(treeOf(resource), '', engineOf(resource.kind).files.variables)),
        ),
      ],
      errors: [...new Set([...errors.map(({ message, bareMessage }) => bareMessage ?? message), ...ambiguous])],
    };
  });
}

/** A run's own links leave out the parts of a definition that it does not reach. */
const linksOf = (project: Project, resource: Resource): Link[] =>
  project.analysesOf(resource.span.file).find(({ subject, original }) => subject === resource && !original)?.links ??
  [];

/** Whether the cluster resolver would find the workspace's definition depends on where the run goes. */
function referencesIn(node: Node, path: string[], links: Link[], all: Resource[]): Source['references'] {
  const isHere = (span?: Span): boolean => span?.start === node.span.start && span.file === node.span.file;
  const isMeant = ({ reference }: Link): boolean =>
    reference.via === 'name' &&
    (reference.mapping ? isHere(reference.mapping) : !!get(node, 'resolver') && isNameIn(node, reference.span));
  const link = node.kind === 'mapping' ? links.find(isMeant) : undefined;
  const target = all.findIndex((resource) => resource === link?.resolution.target);
  if (target >= 0) return [{ path, target }];
  const parts =
    node.kind === 'mapping'
      ? [...node.entries].map(([key, { value }]) => [key, value] as const)
      : itemsAt(node).entries();
  return [...parts].flatMap(([key, part]) => referencesIn(part, [...path, String(key)], links, all));
}

const isNameIn = (reference: Node, { file, start }: Span): boolean =>
  itemsAt(reference, 'params').some((param) => param.span.file === file && get(param, 'value')?.span.start === start);

/** To YAML, `{{ x }}` is a mapping whose key is a mapping, and so has no name. */
function hasUnquotedTag(node: Node): boolean {
  if (node.kind === 'sequence') return node.items.some(hasUnquotedTag);
  return (
    node.kind === 'mapping' &&
    (node.entries.has('') || [...node.entries.values()].some(({ value }) => hasUnquotedTag(value)))
  );
}

function toJson(node: Node): Json {
  if (node.kind === 'sequence') return node.items.map(toJson);
  if (node.kind === 'mapping')
    return Object.fromEntries([...node.entries].map(([name, { value }]) => [name, toJson(value)]));
  if (node.kind === 'unknown' || node.type === 'null') return null;
  return node.type === 'boolean' ? isTrue(node) : (node.number ?? node.text);
}

/** Text for a program or a reader, where braces and dollars are that text's own. */
const PROGRAM_KEYS = /^(script|source|command|args|description|manifest|data|default|cel|expression)$/;
/** These are filled in wherever they stand: the variables of Pipelines-as-Code and of Triggers. */
const ALWAYS =
  /^\{\{\s*((revision|repo_(url|name|owner)|(source|target)_(url|branch|namespace)|pull_request_number|git_auth_secret)\b|body\.)|^\$\(tt\./;
const HELM = /\.(Values|Release|Chart|Capabilities)\b|^\{\{-?\s*include /;

function placeholdersIn(node: Node, key: string, variables: RegExp | undefined): string[] {
  if (node.kind === 'unknown' || (node.kind !== 'scalar' && node.open)) return ['a template statement'];
  if (node.kind === 'sequence') return node.items.flatMap((item) => placeholdersIn(item, key, variables));
  if (node.kind === 'mapping')
    return [...node.entries].flatMap(([name, { value }]) =>
      placeholdersIn(value, PROGRAM_KEYS.test(key) ? key : name, variables),
    );

  const isProgram = PROGRAM_KEYS.test(key) || node.text.includes('\n');
  return (node.text.match(/\{\{.*?\}\}|\$\{[A-Z_][A-Z\d_]*\}|\$\(tt\.params\.[\w.-]+\)/g) ?? []).filter((tag) => {
    if (ALWAYS.test(tag)) return true;
    if (isProgram || variables?.test(tag)) return false;
    if (HELM.test(tag)) return true;
    // A value may be a command line or a Go template for the task to use.
    return tag.startsWith('$')
      ? key !== 'value' || node.text === tag
      : /^\{\{\s*[a-z][\w.-]*\s*\}\}$/i.test(tag) && !/\b(end|else)\b/.test(tag);
  });
}
