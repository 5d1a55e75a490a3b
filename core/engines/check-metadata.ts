/** The names, labels and annotations that Kubernetes and both engines allow. */
import { isLabelValue, isQualifiedName, isSubdomain } from '../base';
import { code, finding, isPlaceholder, type Mention, type Reader } from '../model';
import { asMapping, asScalar, get, lacks, type Mapping, type Node } from '../yaml';

export interface Format {
  test: (name: string) => boolean;
  /** Completes "Use …". */
  rule: string;
}

const ENDS = 'with a letter or digit at each end';
const NAME_RULE = `lower-case letters, digits, \`-\` and \`.\`, ${ENDS}`;
const VALUE_RULE = `at most 63 letters, digits, \`-\`, \`_\` and \`.\`, ${ENDS}`;

export const DNS_LABEL: Format = {
  test: (name) => /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name),
  rule: `at most 63 lower-case letters, digits and \`-\`, ${ENDS}`,
};
/** Kubernetes cuts it to length, and adds five letters. */
const PREFIX: Format = { test: (name) => isSubdomain(name.replace(/-$/, 'x')), rule: NAME_RULE };
const KEY: Format = { test: isQualifiedName, rule: `an optional DNS name and \`/\`, then ${VALUE_RULE}` };
const ANY_CASE_KEY: Format = { ...KEY, test: (key) => isQualifiedName(key.toLowerCase()) };
const VALUE: Format = { test: isLabelValue, rule: VALUE_RULE };

function check(reader: Reader, what: string, { name, span }: Mention, { test, rule }: Format): void {
  // Kustomize fills in `$(NAME)`, and a control character is a template's.
  if (!name || test(name) || isPlaceholder(name, reader.inTrigger) || /\$\([A-Z_]+\)|\p{Cc}/u.test(name)) return;
  const message = `${code(name)} is not a valid ${what}, so the file is refused. Use ${rule}.`;
  reader.report(finding('invalid-value', span, message));
}

function checkValue(reader: Reader, what: string, node: Node | undefined, format: Format): void {
  const scalar = asScalar(node);
  if (scalar?.type === 'string') check(reader, what, { name: scalar.text, span: scalar.span }, format);
}

export function checkLabels(reader: Reader, labels: Node | undefined): void {
  for (const { name, key, value } of asMapping(labels)?.entries.values() ?? []) {
    check(reader, 'key', { name, span: key }, KEY);
    checkValue(reader, 'label', value, VALUE);
  }
}

interface Naming {
  /** Left out if a tool makes a prefix of the name. */
  longest?: number;
  mayBeNameless?: boolean;
}

export function checkMetadata(reader: Reader, root: Mapping, { longest, mayBeNameless }: Naming): void {
  const metadata = get(root, 'metadata');
  if (!mayBeNameless && lacks(root, 'metadata', 'name') && lacks(root, 'metadata', 'generateName')) {
    const { key } = root.entries.get('metadata') ?? root.entries.get('kind')!;
    reader.report(
      finding('invalid-value', key, 'There is no `metadata.name` or `generateName`, so the file is refused.'),
    );
  }
  const name = longest
    ? { test: (text: string) => text.length <= longest && isSubdomain(text), rule: `at most ${longest} ${NAME_RULE}` }
    : PREFIX;
  checkValue(reader, 'name', get(metadata, 'name'), name);
  checkValue(reader, '`generateName`', get(metadata, 'generateName'), PREFIX);
  // Scripts fill in such a namespace, and `kubectl apply` is seldom given it.
  const test = (text: string): boolean => DNS_LABEL.test(text) || /[$<%]|^[A-Z_]+$/.test(text);
  checkValue(reader, 'namespace', get(metadata, 'namespace'), { ...DNS_LABEL, test });
  checkLabels(reader, get(metadata, 'labels'));
  for (const { name, key } of asMapping(get(metadata, 'annotations'))?.entries.values() ?? [])
    check(reader, 'key', { name, span: key }, ANY_CASE_KEY);
}
