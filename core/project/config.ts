/** `.headroom.yaml`. Its schema, for editors, is schemas/headroom.schema.json. */
import { didYouMean, nearMissOf, parseGoDuration, parseVersion } from '../base';
import { readConfigured } from '../engines';
import { code, formatList, isRuleId, RULES, SEVERITIES, type Settings } from '../model';
import type { ParseShell } from '../script';
import { asScalar, isNull, isTrue, readYaml, type Entry, type Span } from '../yaml';
import { readTools } from './config-tools';
import { folderOf, join } from './paths';

export const CONFIG_FILE = '.headroom.yaml';

export interface ConfigError {
  message: string;
  span: Span;
}

export interface Config {
  settings: Settings;
  /** Patterns as in `.gitignore`, relative to the file. */
  ignore: string[];
  /** The keys that have no mistake are read all the same. */
  errors: ConfigError[];
}

const SETTINGS = ['tektonVersion', 'argoVersion', 'defaultTimeout'] as const;
const KEYS = [...SETTINGS, 'defaultWorkspace', 'workflowDefaults', 'rules', 'ignore', 'sources', 'tools'];
const LEVELS = [...SEVERITIES, 'off'] as const;

/** One setting from its text, wherever that was given; or else what the text should be. */
export function readSetting(key: (typeof SETTINGS)[number], text: string): Settings | string {
  if (key !== 'defaultTimeout') {
    const version = parseVersion(text);
    return version ? { [key]: version } : `a version such as ${key === 'argoVersion' ? '3.7' : '1.6'}`;
  }
  const defaultTimeout = parseGoDuration(text);
  return typeof defaultTimeout === 'bigint' && defaultTimeout >= 0n
    ? { defaultTimeout }
    : 'a duration such as 60m, or 0 for no limit';
}

export function readConfig(path: string, text: string, parseShell: ParseShell): Config {
  const { documents, duplicates, errors } = readYaml(path, text);
  const config: Config = { settings: {}, ignore: [], errors: [] };
  const fail = (span: Span, message: string): void => void config.errors.push({ span, message });
  for (const { reason, span } of errors) fail(span, `This file cannot be read, because ${reason}.`);
  for (const { kept } of duplicates) fail(kept.key, `${code(kept.name)} is written twice.`);

  for (const root of documents.filter((document) => !isNull(document))) {
    if (root.kind !== 'mapping')
      fail(root.span, `This file is a mapping of ${formatList(KEYS.map(code), KEYS.length)}.`);
    else for (const entry of root.entries.values()) readEntry(config, entry, parseShell, fail);
  }
  return config;
}

function readEntry(
  config: Config,
  { name, key, value }: Entry,
  parseShell: ParseShell,
  fail: (span: Span, message: string) => void,
): void {
  if (!KEYS.includes(name))
    return fail(
      key,
      `${code(name)} is not a setting.${suggest(name, KEYS) ?? ` They are ${formatList(KEYS.map(code), KEYS.length)}.`}`,
    );
  if (isNull(value)) return;

  const setting = SETTINGS.find((known) => known === name);
  if (setting) {
    const read = readSetting(setting, asScalar(value)?.text ?? '');
    if (typeof read === 'string') fail(value.span, `${code(name)} must be ${read}.`);
    else Object.assign(config.settings, read);
  } else if (name === 'defaultWorkspace') {
    if (asScalar(value)?.type === 'boolean') config.settings.defaultWorkspace = isTrue(asScalar(value));
    else fail(value.span, '`defaultWorkspace` must be `true` or `false`.');
  } else if (name === 'workflowDefaults') {
    Object.assign(config.settings, readConfigured(name, value, parseShell, fail));
  } else if (name === 'ignore') {
    if (value.kind !== 'sequence' || value.items.some(({ kind }) => kind !== 'scalar'))
      fail(value.span, '`ignore` must be a list of path patterns.');
    else config.ignore = value.items.map((item) => asScalar(item)!.text);
  } else if (name === 'tools') {
    config.settings.tools = readTools(value, fail);
  } else if (name === 'sources') {
    const entries = value.kind === 'mapping' ? [...value.entries.values()] : undefined;
    const folders = entries?.map((entry) => asScalar(entry.value)?.text ?? '') ?? [''];
    if (folders.some((folder) => /^([/\\~]|[a-z]:|$)/i.test(folder)))
      fail(value.span, '`sources` must map git URLs, bundles or `hub` to folders, relative to this file.');
    else
      config.settings.sources = entries!.map((entry, index) => [entry.name, join(folderOf(key.file), folders[index]!)]);
  } else if (value.kind !== 'mapping') {
    fail(value.span, '`rules` must be a mapping from rule ids to severities.');
  } else {
    for (const rule of value.entries.values()) {
      const level = LEVELS.find((known) => known === asScalar(rule.value)?.text);
      if (!isRuleId(rule.name))
        fail(rule.key, `${code(`rules.${rule.name}`)} is not a rule.${suggest(rule.name, Object.keys(RULES)) ?? ''}`);
      else if (!level)
        fail(rule.value.span, `${code(`rules.${rule.name}`)} must be \`error\`, \`warning\`, \`info\` or \`off\`.`);
      else config.settings.rules = { ...config.settings.rules, [rule.name]: level };
    }
  }
}

const suggest = (written: string, known: string[]): string | undefined => didYouMean(nearMissOf(written, known));
