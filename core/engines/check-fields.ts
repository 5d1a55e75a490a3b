/** Holds every key and value of an object against the table of its kind's fields. */
import {
  capitalise,
  code,
  didYouMean,
  formatList,
  formatVersion,
  nearMissOf,
  parseQuantity,
  type Version,
} from '../base';
import { finding, isUndecided, quoteNode, removeField, renameField, soundsLikeTiming } from '../model';
import type { Finding, Fix, Reader } from '../model';
import { entryOf, headOf, isNull, textAt, type Entry, type Mapping, type Node, type Scalar } from '../yaml';
import { checkKind } from './check-kind';
import type { Engine } from './engine';
import { shapeOf, type Shape } from './shapes';

/** Where a value stands. An item of a list stands where the list does. */
interface Place {
  reader: Reader;
  engine: Engine;
  key: string;
  isItem?: boolean;
  /** The mapping that has the key, and its own place. */
  outer?: { place: Place; shape: Shape; mapping: Mapping };
}

/**
 * Gives the object as far as it is understood: a mapping with a refused key is open, and a refused value is unknown.
 * So the checks that follow do not report the same mistake again as something missing. Undefined for another's object.
 */
export function checkFields(reader: Reader, engine: Engine, root: Mapping): Mapping | undefined {
  const type = checkKind(reader, engine, root);
  return type ? (check({ reader, engine, key: textAt(root, 'kind')! }, root, type) as Mapping) : undefined;
}

function check(place: Place, node: Node, type: string): Node {
  if (node.kind === 'unknown' || isNull(node)) return node;
  if (node.kind === 'scalar' && node.text.includes('{{') && isUnquotedVariable(place, node)) {
    const message = `Without quotes, YAML reads ${code('{{…}}')} as a mapping, so the file is refused. Put the value in quotes.`;
    return refuse(place, node, message, [addQuotes(node)]);
  }
  if (type === 'ANY') return node;

  if (type[0] === '[' && node.kind === 'sequence') {
    const inner = { isItem: true, ...place };
    const items = node.items.map((item) => check(inner, item, type.slice(1)));
    return items.some((item, index) => item !== node.items[index]) ? { ...node, items } : node;
  }
  const shape = shapeOf(type);
  if (node.kind === 'mapping' && (shape || type[0] === '{')) return checkEntries(place, node, shape, type.slice(1));
  if (node.kind === 'scalar' && (fits(node, type) || isFilledInFirst(place, node, type))) return node;

  const { wants, advice = '', fixes } = expectation(node, type);
  const is = node.kind === 'scalar' ? `${quoteNode(node)} is read as a ${node.type}` : `This is ${quoteNode(node)}`;
  const what = type === 'QUANTITY' && node.kind === 'scalar' ? `${quoteNode(node)} is not a quantity` : is;
  return refuse(
    place,
    node,
    `${what}, but ${titleOf(place)} must be ${wants}, so the file is refused.${advice}`,
    fixes,
  );
}

function refuse({ reader }: Place, { span, shared, conditional }: Node, message: string, fixes: Fix[] = []): Node {
  reader.report(finding('invalid-value', span, message, { fixes: () => fixes }));
  return { kind: 'unknown', span, shared, conditional };
}

function fits({ type: written, text, number }: Scalar, type: string): boolean {
  if (type === 'STRING') return written === 'string';
  if (type === 'BOOLEAN') return written === 'boolean';
  if (type === 'INTEGER') return Number.isInteger(number);
  if (type === 'SCALAR') return written === 'string' || Number.isInteger(number);
  if (type !== 'QUANTITY' || written === 'boolean') return false;
  // Text that has other letters than a unit's, and no number at its start, may be any tool's placeholder.
  const isPlaceholder = /^\D/.test(text) && /[^\d.eEinumkKMGTP]/.test(text);
  return written === 'number' || isPlaceholder || parseQuantity(text.trim()) !== undefined;
}

/** A template may write anything. The engine's own variables come too late to make a number or a list of a string. */
const isFilledInFirst = (place: Place, node: Scalar, type: string): boolean =>
  isUndecided(place.reader, node) && (type === 'QUANTITY' || !isOwnVariable(place, node));

/** Only the first tag tells: a chart's own may quote the engine's. Jinja writes `{{ item }}` too, but with spaces. */
function isOwnVariable({ engine }: Place, { text }: Scalar): boolean {
  const tag = text.slice(text.indexOf('{{'));
  return engine.files.variables?.test(tag) === true && /^\{\{(\S| *\w+\.(parameters|artifacts)\.)/.test(tag);
}

/** A value inside a string does not keep its quotes. */
const isUnquotedVariable = (place: Place, node: Scalar): boolean =>
  node.style === 'plain' &&
  node.span.within === undefined &&
  node.source.startsWith('{{') &&
  isOwnVariable(place, node);

const replace = ({ span }: Node, title: string, text: string): Fix => ({
  title,
  edits: [{ op: 'replace', span, text }],
  isRespelling: true,
});

const addQuotes = (node: Scalar): Fix => replace(node, 'Put in quotes', JSON.stringify(node.text));

function expectation(node: Node, type: string): { wants: string; advice?: string; fixes?: Fix[] } {
  const scalar = node.kind === 'scalar' ? node : undefined;
  const unquoting = (spelling: RegExp): { advice?: string; fixes?: Fix[] } =>
    scalar?.type === 'string' && spelling.test(scalar.text)
      ? { advice: ' Remove the quotes.', fixes: [replace(scalar, 'Remove the quotes', scalar.text)] }
      : /^\{\{|\$\(/.test(scalar?.text ?? '')
        ? { advice: ' A variable cannot stand here.' }
        : {};
  if (type === 'STRING' && scalar)
    return { wants: 'a string', advice: ' Put it in quotes.', fixes: [addQuotes(scalar)] };
  if (type === 'STRING') {
    const isColon = node.kind === 'mapping' && !node.flow && node.entries.size === 1;
    return { wants: 'a string', advice: isColon ? ' Put text that holds a colon and a space in quotes.' : '' };
  }
  if (type === 'INTEGER') return { wants: 'a whole number', ...unquoting(/^-?(0|[1-9]\d*)$/) };
  if (type === 'BOOLEAN') return { wants: '`true` or `false`', ...unquoting(/^(true|false)$/) };
  if (type === 'SCALAR') return { wants: 'a whole number or a string' };
  if (type === 'QUANTITY') return { wants: 'a number with a unit such as `Mi`, `Gi` or `m`' };
  if (type[0] !== '[') return { wants: 'a mapping' };
  const isVariable = scalar?.text.startsWith('{{');
  return {
    wants: 'a list',
    advice: isVariable ? ' A variable cannot stand for all of it.' : ' Start each item with a dash.',
  };
}

function titleOf({ key, isItem, outer }: Place): string {
  if (isItem) return `an item of ${code(key)}`;
  return key === 'spec' && outer && !outer.place.outer
    ? `the \`spec\` of a ${outer.place.key}`
    : outer
      ? code(key)
      : `a ${key}`;
}

/** With no shape, it is a map whose values are of `valueType`. */
function checkEntries(place: Place, mapping: Mapping, shape: Shape | undefined, valueType: string): Mapping {
  const { reader, engine } = place;
  const outer = { place, mapping, shape: shape ?? NO_FIELDS };
  let understood = mapping;
  for (const entry of mapping.entries.values()) {
    const type = shape ? typeOfField(place, mapping, shape, entry) : valueType;
    const value = type && check({ reader, engine, key: entry.name, outer }, entry.value, type);
    if (value === entry.value) continue;
    if (understood === mapping) understood = { ...mapping, entries: new Map(mapping.entries) };
    if (value) understood.entries.set(entry.name, { ...entry, value });
    // A key that is only dropped leaves the engine to say what is then missing.
    else if (!isDropped(place)) understood.open = true;
  }

  const missing = understood.open ? [] : (shape?.required.filter((name) => !entryOf(mapping, name)) ?? []);
  if (!missing.length) return understood;
  const message = `${capitalise(titleOf(place))} has no ${formatList(missing.map(code), 4, 'or')}, so Kubernetes refuses it.`;
  reader.report(finding('invalid-value', headOf(mapping), message));
  return { ...understood, open: true };
}

const NO_FIELDS: Shape = { fields: new Map(), required: [] };

/** Undefined for a key that the kind does not have, which is reported. */
function typeOfField(place: Place, mapping: Mapping, shape: Shape, entry: Entry): string | undefined {
  const { reader, engine } = place;
  const { name, key } = entry;
  const type = shape.fields.get(name)?.type;
  const change = engine.files.fields.changes.find(
    ({ under, names }) => names.includes(name) && under.includes(place.key),
  );
  if (type && !change?.since) return type;

  const report = (message: string, details: Partial<Finding>): void =>
    reader.report(finding('unknown-field', key, message, details));
  const release = (version: Version): string => `${engine.api.product} ${formatVersion(version)}`;
  const of = engine.files.fields.setting;
  if (type && change?.since) {
    const message = `${code(name)} is new in ${release(change.since)}, so the configured version refuses it or drops it.`;
    report(message, { severity: 'warning', releases: { of, before: change.since } });
    return type;
  }
  const remove = removeField(mapping.span, name);
  if (change?.until) {
    const message = `${code(name)} was removed in ${release(change.until)}, so it is refused or silently dropped.${change.advice ? ` ${change.advice}` : ''} For an older cluster, set ${code(of)}.`;
    // A chart may write it only for the releases that have it.
    if (entry.value.kind !== 'unknown') report(message, { releases: { of, from: change.until } });
    return 'ANY';
  }
  // A template's key, a patch's directive, or a null that removes a timing field.
  if (/\p{Cc}|^\$/u.test(name) || (isNull(entry.value) && soundsLikeTiming(name))) return undefined;

  const absent = [...shape.fields.keys()].filter((known) => !mapping.entries.has(known));
  const path = pathOf(place);
  const folded = absent.find((known) => known.toLowerCase() === name.toLowerCase());
  if (folded && engine.files.fields.ignoresCaseIn?.test(path)) return undefined;

  const home = change?.advice ?? (change?.renamed ? undefined : homeOf(place, shape, name));
  const meant = folded ?? change?.renamed ?? (home ? undefined : nearMissOf(name, absent));
  const advice = didYouMean(meant) ?? (home ? ` ${home}` : '');
  report(`${code(name)} is not a field of ${titleOf(place)}, so it is refused or silently dropped.${advice}`, {
    severity: isDropped(place) ? 'warning' : 'error',
    fixes: () => (meant ? [{ ...renameField(entry, meant), isRespelling: true }, remove] : [remove]),
  });
  return undefined;
}

const pathOf = ({ key, outer }: Place): string => (outer ? `${pathOf(outer.place)}.${key}` : key);

const isDropped = (place: Place): boolean => place.engine.files.fields.dropsIn?.test(pathOf(place)) === true;

/** Most keys that are spelt right are indented wrong. */
function homeOf({ outer }: Place, shape: Shape, name: string): string | undefined {
  const below = [...shape.fields].filter(([, { type }]) => shapeOf(type)?.fields.has(name)).map(([key]) => key);
  const places = [
    ...(outer?.shape.fields.has(name) && !outer.mapping.entries.has(name) ? ['one level up'] : []),
    ...(below.length && below.length <= 3 ? [`under ${formatList(below.map(code), 3, 'or')}`] : []),
  ];
  return places.length ? `It belongs ${places.join(', or ')}.` : undefined;
}
