/** A controller's defaults that the repository holds. They fill in what the settings leave out. */
import { code, type Resource, type Settings, type StatedDefault } from '../model';
import type { Span } from '../yaml';
import { CONFIG_FILE } from './config';
import { nearest, type Index } from './resolve';

const KEYS = ['defaultTimeout', 'defaultWorkspace', 'workflowDefaults'] as const;

/** A setting that the subject's own file does not show, so a finding that rests on it has to say where it is from. */
export interface Premise {
  key: (typeof KEYS)[number];
  sentence: string;
  /** Where the repository has it. The cluster may not. */
  span?: Span;
}

const SAMPLES = /^.*?\/(docs?|examples?|samples?|tests?|testdata|e2e)\//;

export function withDefaults(
  configured: Settings,
  stated: (key: string) => StatedDefault[],
  index: Index,
  subject: Resource,
): { settings: Settings; premises: Premise[] } {
  const { file } = subject.span;
  const root = index.repositoryOf(file)?.root;
  // One that shares a file with pipelines is for that file, and one among samples is for those.
  function applies({ span }: StatedDefault): boolean {
    if (span.file === file) return true;
    if (index.repositoryOf(span.file)?.root !== root || index.inFile(span.file).length) return false;
    const [samples] = (root === undefined ? undefined : SAMPLES.exec(span.file.slice(root.length))) ?? [];
    return !samples || file.startsWith(root + samples);
  }

  let settings = configured;
  const premises: Premise[] = configured.workflowDefaults?.spec
    ? [{ key: 'workflowDefaults', sentence: `This counts the \`workflowDefaults\` in ${code(CONFIG_FILE)}.` }]
    : [];
  // A run that has already been was under the defaults of its time.
  for (const key of subject.isRecord ? [] : KEYS.filter((one) => configured[one] === undefined)) {
    const all = stated(key).filter(applies);
    const own = all.filter(({ span }) => span.file === file);
    const found = mildest(own.length ? own : nearest(file, all));
    if (!found) continue;
    settings = { ...settings, ...found.settings };
    if (own.length) continue;
    const name = root === undefined ? found.span.file.split('/').at(-1)! : found.span.file.slice(root.length + 1);
    const sentence = `This assumes that the cluster has the defaults in ${code(name)}; set ${code(key)} in ${code(CONFIG_FILE)} to confirm it.`;
    premises.push({ key, sentence, span: found.span });
  }
  return { settings, premises };
}

/** Of several that are equally near, what holds under them all: the longest timeout, and any name that one supplies. */
function mildest(all: StatedDefault[]): StatedDefault | undefined {
  const [first] = all;
  const workflows = all.flatMap(({ settings }) => settings.workflowDefaults ?? []);
  if (first && new Set(workflows.map(({ content }) => content)).size > 1) {
    const supplies = workflows.flatMap((one) => one.supplies);
    return { ...first, settings: { workflowDefaults: { content: '', supplies } } };
  }
  const lengthOf = ({ settings }: StatedDefault): number => Number(settings.defaultTimeout ?? 0n) || Number.MAX_VALUE;
  return all.toSorted((a, b) => lengthOf(b) - lengthOf(a))[0];
}
