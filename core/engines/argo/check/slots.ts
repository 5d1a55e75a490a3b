/** Inputs, outputs and arguments. */
import { code, unknownWord, type Mention, type Reader } from '../../../model';
import { asMapping, entryOf, get, headOf, lacks, lacksKey, scalarsAt, textAt, written } from '../../../yaml';
import type { Mapping, Node } from '../../../yaml';
import { STORES } from '../merge';
import type { Slots } from './contract';
import { anyOf, atMostOne, checkSpelling, declare, listAt, literal, literalOrEmpty, plain, refuse } from './nodes';
import { REFUSED, WORD } from './nodes';
import type { List } from './nodes';

/** The field without which a store says nothing of where the artifact is. */
const KEYS: Record<string, string> = { git: 'repo', http: 'url', artifactory: 'url', hdfs: 'path', azure: 'blob' };

const lacksLocation = (artifact: Mapping): boolean =>
  STORES.every((store) => (store === 'raw' ? lacks(artifact, store) : lacks(artifact, store, KEYS[store] ?? 'key')));

const titleOf = (what: string, item: Mapping): string => `The ${what} ${code(textAt(item, 'name') ?? '')}`;

export function declareInputs(reader: Reader, template: Mapping): Slots {
  return {
    parameters: declare(reader, 'input parameter', listAt(template, 'inputs', 'parameters'), WORD, (input) => ({
      isBare: lacksKey(input, 'value') && lacksKey(input, 'default') && lacks(input, 'valueFrom', 'configMapKeyRef'),
    })),
    artifacts: declare(reader, 'input artifact', listAt(template, 'inputs', 'artifacts'), WORD, (input) => ({
      isBare: (lacks(input, 'optional') || textAt(input, 'optional') === 'false') && lacksLocation(input),
    })),
  };
}

export const declareOutputs = (reader: Reader, template: Mapping): Slots<Mention> => ({
  parameters: declare(reader, 'output parameter', listAt(template, 'outputs', 'parameters'), WORD, plain),
  artifacts: declare(reader, 'output artifact', listAt(template, 'outputs', 'artifacts'), WORD, plain),
});

const lacksValue = (parameter: Mapping): boolean => lacksKey(parameter, 'value') && lacks(parameter, 'valueFrom');

/** Unless it `mayBeBare`, an argument without a value has been refused already. */
export function declareArguments(reader: Reader, owner?: Node, { mayRepeat = false, mayBeBare = false } = {}): Slots {
  const list = (sort: string): List => ({ ...listAt(owner, 'arguments', sort), mayRepeat });
  return {
    parameters: declare(reader, 'parameter', list('parameters'), WORD, (one) => ({
      isBare: mayBeBare && lacksValue(one),
    })),
    artifacts: declare(reader, 'artifact', list('artifacts'), WORD, () => ({ isBare: false })),
  };
}

/** Unless `needsValues`, whoever submits the workflow can still give them. */
export function checkArgumentValues(reader: Reader, owner: Mapping, needsValues: boolean): void {
  for (const parameter of listAt(owner, 'arguments', 'parameters').items) {
    const title = titleOf('parameter', parameter);
    if (needsValues && lacksValue(parameter)) refuse(reader, headOf(parameter), `${title} has no \`value\``);

    const from = written(parameter, 'valueFrom');
    const stray = ['path', 'jsonPath', 'parameter', 'expression'].flatMap(
      (name) => written(from?.value, name) ?? [],
    )[0];
    if (from && (stray || ['configMapKeyRef', 'event', 'supplied'].every((name) => lacks(from.value, name)))) {
      const wrong = "An argument's `valueFrom` takes only `configMapKeyRef` or `supplied`, and a `default`";
      refuse(reader, (stray ?? from).key, wrong, 'Write a tag in `value` instead.');
    }
    checkEnum(reader, parameter);
  }

  for (const artifact of listAt(owner, 'arguments', 'artifacts').items) {
    atMostOne(reader, artifact, ['from', 'fromExpression']);
    if (lacks(artifact, 'from') && lacksLocation(artifact))
      refuse(reader, headOf(artifact), `${titleOf('artifact', artifact)} has neither \`from\` nor a location`);
  }
}

function checkEnum(reader: Reader, parameter: Mapping): void {
  const [list, value] = [get(parameter, 'enum'), get(parameter, 'value')];
  if (list?.kind !== 'sequence' || list.open || !list.items.length || !value) return;
  if (value.kind === 'mapping' || value.kind === 'sequence')
    return refuse(reader, value.span, "A list or a mapping is never in a parameter's `enum`");
  if (value.kind !== 'scalar') return;
  const [choices, given] = [scalarsAt(list), literalOrEmpty(reader, value)];
  const isKnown = choices.length === list.items.length && choices.every((one) => literalOrEmpty(reader, one));
  // Go spells a number or a boolean afresh.
  const isRespelt = [value, ...choices].some(
    ({ type, text }) => type !== 'string' && !/^([1-9]\d*|0|true|false)$/.test(text),
  );
  if (!given || !isKnown || isRespelt || choices.some(({ text }) => text === given.name)) return;
  const message = `${code(given.name)} is not in the parameter's \`enum\`, ${REFUSED}.`;
  reader.report(
    unknownWord(
      'invalid-value',
      given,
      choices.map(({ text }) => text),
      message,
    ),
  );
}

/** Whether a path with `..` leaves the folder that stands before that. */
function climbsOut(path: string): boolean {
  const parts = path.split('/');
  const first = parts.indexOf('..', 1);
  const clean = (some: string[]): string[] =>
    some.reduce<string[]>(
      (kept, part) => (part === '..' ? kept.slice(0, -1) : /^\.?$/.test(part) ? kept : [...kept, part]),
      [],
    );
  const start = first < 0 ? [] : clean(parts.slice(0, first));
  return (
    start.length > 0 &&
    !clean(parts)
      .join('/')
      .startsWith(`${start.join('/')}/`)
  );
}

const SOURCES: Record<string, string[]> = {
  container: ['path'],
  containerSet: ['path'],
  script: ['path'],
  resource: ['jsonPath', 'jqFilter'],
  steps: ['parameter', 'expression'],
  dag: ['parameter', 'expression'],
};
const ALL_SOURCES = ['path', 'jsonPath', 'jqFilter', 'parameter', 'expression', 'supplied'];

export const isLeaf = (type: string): boolean => !['steps', 'dag', 'suspend'].includes(type);

/** `type` is the key that gives the template its type, if that is known. */
export function checkSlots(reader: Reader, template: Mapping, type: string | undefined): void {
  const [inputs, outputs] = ['inputs', 'outputs'].map((side) => listAt(template, side, 'artifacts').items);
  for (const artifact of type ? [...inputs!, ...outputs!] : []) {
    const [path, title] = [written(artifact, 'path'), titleOf('artifact', artifact)];
    const text = literal(reader, path?.value);
    if (!isLeaf(type!)) {
      if (path)
        refuse(reader, path.key, `A ${code(type!)} template has no files, but this gives a \`path\``, 'Remove it.');
    } else if (lacks(artifact, 'path')) refuse(reader, headOf(artifact), `${title} has no \`path\``);
    else if (text && text.name.length < 1000 && climbsOut(text.name))
      refuse(reader, text.span, `${code(text.name)} leaves its folder through \`..\``);
  }
  for (const artifact of inputs!) {
    const from = written(artifact, 'from');
    if (from) refuse(reader, from.key, 'An input has `from`', "Set it in the caller's `arguments`.");
    checkHdfs(reader, artifact);
  }
  checkHdfs(reader, get(template, 'archiveLocation'));

  const parameters = listAt(template, 'outputs', 'parameters').items;
  for (const output of [...parameters, ...outputs!])
    checkSpelling(reader, literal(reader, get(output, 'globalName')), '`globalName`', WORD);
  for (const parameter of parameters) {
    const [from, title] = [written(parameter, 'valueFrom'), titleOf('output parameter', parameter)];
    const sources = SOURCES[type ?? ''] ?? ALL_SOURCES;
    if (lacksValue(parameter)) refuse(reader, headOf(parameter), `${title} has neither \`value\` nor \`valueFrom\``);
    else if (from && (get(parameter, 'value')?.kind ?? 'unknown') !== 'unknown')
      refuse(reader, from.key, `${title} has both \`value\` and \`valueFrom\``, 'Keep one.');
    else if (from && sources.every((name) => lacks(from.value, name)))
      refuse(reader, from.key, `${title} has no ${anyOf(sources)} in its \`valueFrom\``);
    else atMostOne(reader, from?.value, ALL_SOURCES);
  }
}

const KERBEROS = {
  krbCCacheSecret: ['krbServicePrincipalName', 'krbConfigConfigMap'],
  krbKeytabSecret: ['krbServicePrincipalName', 'krbConfigConfigMap', 'krbUsername', 'krbRealm'],
};

function checkHdfs(reader: Reader, location: Node | undefined): void {
  const entry = entryOf(location, 'hdfs');
  const hdfs = asMapping(entry?.value);
  if (!entry || !hdfs) return;
  const needed = Object.entries(KERBEROS).flatMap(([secret, others]) => (written(hdfs, secret) ? others : []));
  const missing = ['addresses', ...needed].find((name) => lacks(hdfs, name));
  const logins = ['hdfsUser', ...Object.keys(KERBEROS)];
  if (missing) refuse(reader, entry.key, `\`hdfs\` has no ${code(missing)}`);
  else if (logins.every((name) => lacks(hdfs, name))) refuse(reader, entry.key, `\`hdfs\` has no ${anyOf(logins)}`);
  checkSpelling(reader, literal(reader, get(hdfs, 'path')), 'HDFS path', {
    pattern: /^\//,
    advice: 'Start it with `/`.',
  });
}
