/** One file, reduced to what bears on time and memory. The YAML tree is not kept. */
import { ENGINES, readHeld, readOthers, readResources } from '../engines';
import { code, finding, readLimitRanges } from '../model';
import type { FieldNote, Finding, LimitRange, Reader, Resource, Site, Tagged, Use } from '../model';
import type { ParseShell } from '../script';
import {
  asMapping,
  changedParts,
  get,
  indexLines,
  isTooLarge,
  itemsAt,
  mayJoinParts,
  readParts,
  readYaml,
  textAt,
} from '../yaml';
import type { Lines, Node, Span, YamlError, YamlFile } from '../yaml';
import { CONFIG_FILE } from './config';
import { duplicateKeys } from './duplicate-keys';
import { isKustomization, readKustomization, type Kustomization } from './kustomization';
import { misspeltRules, readSuppressions, type Suppressions } from './suppression';

export interface Document {
  path: string;
  text: string;
  lines: () => Lines;
  resources: Resource[];
  /** What bears on resources without being one. */
  others?: Tagged[];
  /** What is wrong whatever refers to it. */
  findings: Finding[];
  notes: FieldNote[];
  sites: Site[];
  suppressions: Suppressions;
  kustomization?: Kustomization;
  limitRanges?: LimitRange[];
  isTemplate?: boolean;
  /** Each of its YAML documents means the same without the others. */
  isDivisible?: boolean;
}

const MOST_ERRORS = 20;

const OUR_GROUPS = /tekton\.dev\\?\/|argoproj\.io\\?\//;
/** A JSON patch names no API, and a patch with a `target` need not name the right one. Only their text is kept. */
const LIKE_PATCH =
  /\bpath["']?:\s*["']?\/(spec|metadata|data)\b|^ {2}(timeouts?|retries|retryStrategy|activeDeadlineSeconds|workflowSpec|templates|tasks):/m;
const LIKE_CONFIG = /^(tektonVersion|argoVersion|defaultTimeout|defaultWorkspace|rules|ignore|sources):/m;
const LIMIT_RANGE = /\bkind["']?:\s*["']?LimitRange\b/;

/** An escape that stands for part of a name. */
const SPELT_OUT = /\\(x|u00|U000000)(2[d-f]|3\d|[4-7][\da-f])/;

const hasOthers = (text: string): boolean => ENGINES.some(({ files }) => files.othersLookLike?.test(text));

/** Whether it may bear on a file that it has no name in common with. */
export const bearsOnAny = (path: string, text: string): boolean =>
  isKustomization(path) || LIMIT_RANGE.test(text) || hasOthers(text) || SPELT_OUT.test(text);

interface Reading {
  /** Only completion needs them. */
  keepsSites?: boolean;
  /** Uses of names are not kept: only the editor asks for them, and for few files. */
  use?: (use: Use) => void;
}

function emptyDocument(path: string, text: string): Document {
  let lines: Lines | undefined;
  return {
    path,
    text,
    lines: () => (lines ??= indexLines(text)),
    resources: [],
    findings: [],
    notes: [],
    sites: [],
    suppressions: new Map(),
  };
}

const readerFor = (document: Document, parseShell: ParseShell, { keepsSites, use }: Reading = {}): Reader => ({
  parseShell,
  report: (found) => document.findings.push(found),
  use: use ?? (() => undefined),
  explain: (note) => document.notes.push(note),
  offer: ({ span, entries }, kind) => keepsSites && document.sites.push({ span, kind, keys: [...entries.keys()] }),
});

/** Undefined for a file that has nothing to do with us, which is then never parsed. */
export function readDocument(
  path: string,
  text: string,
  parseShell: ParseShell,
  reading?: Reading,
): Document | undefined {
  const document = emptyDocument(path, text);
  if (/\/(\.headroom\.yml|headroom\.ya?ml)$/.test(path) && LIKE_CONFIG.test(text) && !/^kind:/m.test(text)) {
    const message = `These settings do nothing, because Headroom reads only ${code(CONFIG_FILE)}: rename this file.`;
    return { ...document, findings: [finding('ineffective-setting', { file: path, start: 0, end: 1 }, message)] };
  }
  const reader = readerFor(document, parseShell, reading);
  if (isKustomization(path)) {
    document.kustomization = readKustomization(path, text);
    const patches = document.kustomization.patches.flatMap(({ inline }) => inline ?? []);
    document.resources = patches.flatMap((patch) => readInPatch(reader, patch));
    document.suppressions = readSuppressions(text, document.lines);
    return document;
  }
  if (text.slice(0, 100).includes('\0') && isOurs(text.replaceAll(/[\0\ufffd]/g, ''))) {
    return {
      ...document,
      findings: [
        unreadable(
          { reason: 'it is saved as UTF-16 with no byte-order mark', span: { file: path, start: 0, end: 1 } },
          false,
        ),
      ],
    };
  }
  if (!LIMIT_RANGE.test(text) && !OUR_GROUPS.test(text) && !hasOthers(text))
    return LIKE_PATCH.test(text) ? document : undefined;

  const file = readYaml(path, text);
  readObjects(reader, document, file);
  // Text that is pasted from a web page can parse without an error, as one long string.
  const pasted =
    file.errors.length || document.resources.length ? -1 : text.search(/(?<=^\ufeff?(apiVersion|kind):)\u00a0/m);
  if (pasted >= 0)
    file.errors.push({
      reason: 'a colon is followed by a no-break space',
      span: { file: path, start: pasted, end: pasted + 1 },
    });
  reportErrors(document, file);
  document.suppressions = readSuppressions(text, document.lines);
  if (document.resources.length) document.findings.push(...misspeltRules(path, text));
  document.isDivisible = document.resources.length > 0 && standsAlone(file, text);
  return document;
}

function readObjects(reader: Reader, document: Document, { documents, duplicates, isTemplate }: YamlFile): void {
  document.isTemplate = isTemplate;
  document.resources = documents.flatMap((root) =>
    isJsonPatch(root) ? readInPatch(reader, root) : readResources(reader, root, true),
  );
  document.others = documents.flatMap((root) => readOthers(reader, root));
  document.limitRanges = documents.flatMap((root) => readLimitRanges(reader, root));
  document.findings.push(...duplicateKeys(duplicates, document.resources));
}

function reportErrors({ text, findings }: Document, { errors, isTemplate }: YamlFile): void {
  if (errors.length && isOurs(text))
    findings.push(...errors.slice(0, MOST_ERRORS).map((error) => unreadable(error, isTemplate)));
}

/** A template's statement reaches past a `---`. */
const standsAlone = ({ isTemplate, errors }: YamlFile, text: string): boolean =>
  !isTemplate && errors.length < MOST_ERRORS && !mayJoinParts(text);

/**
 * As `readDocument`, but keeps the very resources that an edit has neither changed nor moved.
 * Undefined if all of the file has to be read again.
 */
export function readEdited(before: Document, text: string, parseShell: ParseShell): Document | undefined {
  if (!before.isDivisible || isTooLarge(text)) return undefined;
  const changed = changedParts(before.text, text);
  const { start, end } = changed;
  const isKept = ({ span }: { span: Span }): boolean => span.start < start || span.start >= end;
  const own = text.slice(start, end);
  if (!before.resources.some(isKept) || (own + before.text.slice(start, end)).includes('ignore-file')) return undefined;

  const document = emptyDocument(before.path, text);
  const file = readParts(before.path, text, changed);
  if (!standsAlone(file, own)) return undefined;
  readObjects(readerFor(document, parseShell), document, file);
  reportErrors(document, file);
  if (own.includes('headroom:'))
    document.findings.push(...misspeltRules(before.path, text).filter((one) => !isKept(one)));
  const spliced = <T extends { span: Span }>(old: T[] = [], read: T[] = []): T[] => [
    ...old.filter(({ span }) => span.start < start),
    ...read,
    ...old.filter(({ span }) => span.start >= end),
  ];
  return {
    ...document,
    resources: spliced(before.resources, document.resources),
    others: spliced(before.others, document.others),
    limitRanges: spliced(before.limitRanges, document.limitRanges),
    findings: spliced(before.findings, document.findings),
    notes: spliced(before.notes, document.notes),
    suppressions: readSuppressions(text, document.lines),
    isDivisible: true,
  };
}

const isJsonPatch = (root: Node): boolean => itemsAt(root).some((item) => get(item, 'op') && get(item, 'path'));

/** The whole objects that a patch puts into another, such as the runs of a TriggerTemplate. */
function readInPatch(reader: Reader, patch: Node): Resource[] {
  const objectsIn = (node: Node | undefined): Node[] =>
    textAt(node, 'apiVersion') && get(node, 'kind') && get(node, 'spec')
      ? [node!]
      : [...itemsAt(node), ...[...(asMapping(node)?.entries.values() ?? [])].map(({ value }) => value)].flatMap(
          objectsIn,
        );
  const values = isJsonPatch(patch) ? itemsAt(patch).map((item) => get(item, 'value')) : [get(patch, 'spec')];
  const holder = { inTrigger: true, isDetached: true };
  return values.flatMap(objectsIn).flatMap((root) => readHeld(reader, { root, holder }, true));
}

/** Undefined if any of it is unreadable. */
export function treesOf({ path, text }: Document): Node[] | undefined {
  const { documents, errors } = readYaml(path, text);
  return errors.length ? undefined : documents;
}

export interface Changed {
  resources: Resource[];
  others: Tagged[];
  findings: Finding[];
}

/** Reads an object that was patched or filled in, for its timing. Names are checked only as they are written. */
export function readChanged(root: Node, parseShell: ParseShell, inTrigger?: boolean): Changed {
  const findings: Finding[] = [];
  const ignore = (): void => undefined;
  const report = (found: Finding): number => findings.push(found);
  const reader: Reader = { parseShell, inTrigger, report, use: ignore, explain: ignore, offer: ignore };
  return { resources: readResources(reader, root), others: readOthers(reader, root), findings };
}

/** Judged from the text, for a file that does not parse. */
function isOurs(text: string): boolean {
  const margin = /^\s*\{\s*"/.test(text) || /^kind:\s*["']?List\b/m.test(text) ? '' : '^\ufeff?';
  const has = (key: string, value: string): boolean =>
    new RegExp(`${key}["']?:[ \\t\\u00a0]*["']?${value}`, 'm').test(text);
  // The kind may be further in, as that of a Workflow in a Sensor is.
  return ENGINES.some(
    ({ files: { looksLike } }) =>
      has(`${margin}["']?apiVersion`, looksLike.apiVersion) && (!looksLike.kind || has('\\bkind', looksLike.kind)),
  );
}

function unreadable({ reason, span }: YamlError, isTemplate: boolean): Finding {
  const advice = isTemplate ? ' It is a template: check its rendered output with `headroom lint -`.' : '';
  return finding('unreadable-file', span, `This is not checked, because ${reason}.${advice}`, {
    severity: isTemplate ? 'info' : 'error',
  });
}
