/** Find references and rename, from the uses that the checks of names record. */
import { code } from '../base';
import { bareSpan, type Mention, type Names, type Use } from '../model';
import type { Project } from '../project';
import { contains, spanKey, type Span } from '../yaml';
import { render, textsAfter, type Change } from './fixes';

interface Binding {
  use: Mention;
  declaration: Mention;
  among: Names;
}

/** Those that the file has, and those of the resources that refer to it. */
export const usesAround = (project: Project, path: string): Use[] => [
  ...project.analysesOf(path).flatMap(({ uses }) => uses()),
  ...project.usesIn(path),
];

export const bindingsIn = (project: Project, path: string): Binding[] =>
  usesAround(project, path).flatMap(({ mention, among }) => {
    const declaration = among.declared.get(mention.name);
    return declaration ? { use: mention, declaration, among } : [];
  });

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
    const bindings = read.has(file) ? [] : bindingsIn(project, file);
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
