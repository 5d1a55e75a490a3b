/** Completion, find references and rename, from the uses that the checks of names record. */
import { code } from '../base';
import { bareSpan, builtIns, isPlaceholder, type Mention, type Names, type Use } from '../model';
import type { Project } from '../project';
import { applyEdits, contains, spanKey, type Span } from '../yaml';
import { render, textsAfter, type Change } from './fixes';

interface Binding {
  use: Mention;
  declaration: Mention;
  among: Names;
}

/** Those of the file's own resources, or `withCallers` also of the resources that refer to them. */
const usesOf = (project: Project, path: string, withCallers: boolean): Use[] => [
  ...project.analysesOf(path).flatMap(({ subject, uses }) => (withCallers || subject.span.file === path ? uses() : [])),
  ...project.usesIn(path),
];

export const bindingsIn = (project: Project, path: string, withCallers = false): Binding[] =>
  usesOf(project, path, withCallers).flatMap(({ mention, among }) => {
    const declaration = among.declared.get(mention.name);
    return declaration ? { use: mention, declaration, among } : [];
  });

const STAND_IN = 'x0x';

/** A reference by name that is being typed, which can be to any definition of its kind. */
const usesOfDefinitions = (project: Project, path: string): Use[] =>
  project
    .analysesOf(path)
    .flatMap(({ links }) => links)
    .flatMap(({ reference }) => {
      if (reference.via !== 'name' || reference.name !== STAND_IN) return [];
      const { kind } = reference;
      const names = project
        .documents()
        .flatMap(({ resources }) => resources)
        .flatMap((found) => (found.kind === kind && found.name && !isPlaceholder(found.name) ? found.name : []));
      return { mention: reference, among: builtIns(kind, names) };
    });

/** The names that can stand at `offset`. What is half typed is completed in a preview, so that the checks see it. */
export function namesAt(
  project: Project,
  path: string,
  offset: number,
): { what: string; names: string[]; span: Span } | undefined {
  const document = project.documentOf(path)!;
  const { line, character } = document.lines().positionAt(offset);
  const text = document.lines().textOf(line);
  const [before, after] = [text.slice(Math.max(0, character - 200), character), text.slice(character)];
  const [typed, tail] = [/[\w-]*$/.exec(before)![0], /^[\w-]*/.exec(after)![0]];
  const span = { file: path, start: offset - typed.length, end: offset + tail.length };
  // At the start of a line only a key or a command can follow.
  if (before.trimStart() === typed) return undefined;

  const isOpen = (opener: RegExp, closer: string): string =>
    opener.test(before) && !after.includes(closer) ? closer : '';
  const closers = isOpen(/\$\([^()]*$/, ')') + isOpen(/\{\{[^{}]*$/, '}}');
  const mended = applyEdits(document.text, [{ ...span, text: STAND_IN + closers }]);
  const scopes = project
    .preview(new Map([[path, mended]]), () => [...usesOf(project, path, false), ...usesOfDefinitions(project, path)])
    .filter(({ mention }) => mention.name === STAND_IN && contains(mention.span, path, span.start))
    .map(({ among }) => among);
  const names = new Set(scopes.flatMap(({ declared, builtIn = [] }) => [...declared.keys(), ...builtIn]));
  names.delete(STAND_IN);
  return names.size ? { what: scopes[0]!.what, names: [...names], span } : undefined;
}

export interface NamedThing {
  name: string;
  what: string;
  /** The occurrence that was asked about. */
  at: Span;
  declarations: Span[];
  uses: Span[];
  /** The names that are declared beside it. */
  neighbours: Set<string>;
}

/**
 * All that must change together with the name at `offset`. One use may stand for several declarations, such as an
 * argument that a run passes on to an inline pipeline, so bindings are followed until no new place turns up.
 */
export function thingAt(project: Project, path: string, offset: number): NamedThing | undefined {
  const byPlace = new Map<string, Binding[]>();
  const keyOf = (mention: Mention): string => spanKey(bareSpan(mention));
  const read = new Set<string>();
  const load = (file: string): Binding[] => {
    const bindings = read.has(file) ? [] : bindingsIn(project, file, true);
    read.add(file);
    for (const binding of bindings) {
      for (const key of [binding.use, binding.declaration].map(keyOf)) {
        if (!byPlace.has(key)) byPlace.set(key, []);
        byPlace.get(key)!.push(binding);
      }
    }
    return bindings;
  };

  const start = load(path)
    .flatMap(({ use, declaration }) => [use, declaration])
    .find(({ span }) => contains(span, path, offset));
  if (!start) return undefined;
  const found = new Map([[keyOf(start), start]]);
  const declared = new Map<string, Names>();
  for (const [key, { span }] of found) {
    load(span.file);
    for (const { use, declaration, among } of byPlace.get(key) ?? []) {
      declared.set(keyOf(declaration), among);
      for (const mention of [use, declaration]) if (!found.has(keyOf(mention))) found.set(keyOf(mention), mention);
    }
  }
  const spans = (isDeclared: boolean): Span[] =>
    [...found].flatMap(([key, mention]) => (declared.has(key) === isDeclared ? bareSpan(mention) : []));
  const scopes = [...declared.values()];
  return {
    name: start.name,
    what: scopes[0]!.what,
    at: bareSpan(start),
    declarations: spans(true),
    uses: spans(false),
    neighbours: new Set(scopes.flatMap((among) => [...among.declared.keys()])),
  };
}

/** The edits, or why there are none. A rename is tried first, and must bring no new error or warning. */
export function renameOf(project: Project, thing: NamedThing, to: string): Change | string {
  const { name, what, declarations, uses, neighbours } = thing;
  if (!/^[\w.-]+$/.test(to)) return 'A name can have only letters, digits, `-`, `_` and `.`.';
  if (to !== name && neighbours.has(to)) return `Another ${what} is already named ${code(to)}.`;
  const spans = [...declarations, ...uses];
  const textAt = ({ file, start, end }: Span): string | undefined => project.documentOf(file)?.text.slice(start, end);
  // An alias changes with its anchor, if that is among the places.
  const written = spans.filter((span) => textAt(span) === name);
  const change = render(project, { title: '', edits: written.map((span) => ({ op: 'replace', span, text: to })) });
  if (!change) return `${code(name)} cannot be renamed in place.`;

  const paths = [...new Set(spans.map(({ file }) => file))];
  const loud = (): { rule: string; message: string }[] =>
    paths.flatMap((path) => project.findingsOf(path)).filter(({ severity }) => severity !== 'info');
  const [before, after] = [loud(), project.preview(textsAfter(project, change), loud)];
  const count = (all: typeof before, rule: string): number => all.filter((found) => found.rule === rule).length;
  const broken = after.findLast(({ rule }) => count(after, rule) > count(before, rule));
  return broken ? `Nothing is renamed, because it would give a new finding: ${broken.message}` : change;
}
