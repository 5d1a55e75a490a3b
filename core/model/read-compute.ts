/** Reading requests and limits, and what is wrong with one whatever is laid over it. */
import { code, parseQuantity } from '../base';
import type { Quantities, Quantity, QuantitySlot, Requirements } from '../budget';
import { asMapping, get, type Entry, type Mapping, type Span } from '../yaml';
import { amountOf, NO_REQUIREMENTS, UNKNOWN_REQUIREMENTS } from './compute';
import { isUndecided, quoteNode, renameField, type Reader } from './field';
import { finding, type Finding, type Fix } from './finding';

/** The `requests` and `limits` under `key`. */
export function readRequirements(reader: Reader, owner: Mapping | undefined, key: string): Requirements {
  const block = owner && listedAt(owner, key);
  if (!block) return NO_REQUIREMENTS;
  if (block === 'unknown') return UNKNOWN_REQUIREMENTS;
  return { requests: readQuantities(reader, block, 'requests'), limits: readQuantities(reader, block, 'limits') };
}

function listedAt(owner: Mapping, key: string): Mapping | 'unknown' | undefined {
  const value = get(owner, key);
  if (value) return asMapping(value) ?? 'unknown';
  // In a patch, a null removes what lies below.
  return owner.open || (owner.entries.has(key) && owner.span.within !== undefined) ? 'unknown' : undefined;
}

export function readQuantities(reader: Reader, owner: Mapping, key: string): Quantities {
  const list = listedAt(owner, key);
  if (!list) return NO_REQUIREMENTS.limits;
  if (list === 'unknown') return UNKNOWN_REQUIREMENTS.limits;
  const values = new Map<string, Quantity>();
  for (const entry of list.entries.values()) {
    // A template's key, or a directive of a patch.
    if (/[$<%@{\p{Cc}]/u.test(entry.name)) continue;
    if (RESOURCE.test(entry.name)) values.set(entry.name, readQuantity(reader, list, entry.name));
    else if (entry.value.kind === 'scalar' && entry.value.type !== 'null') reader.report(refuseName(list, entry));
  }
  return { values, open: list.open };
}

const RESOURCE = /^(cpu|memory|ephemeral-storage|hugepages-.+)$|\//;

const MEANT: [RegExp, string][] = [
  [/^(mem|ram)/i, 'memory'],
  [/^(v?cpu|core)/i, 'cpu'],
  [/storage|disk/i, 'ephemeral-storage'],
];

function refuseName(list: Mapping, entry: Entry): Finding {
  const meant = MEANT.find(([slip, name]) => slip.test(entry.name) && !list.entries.has(name))?.[1];
  const advice = meant
    ? `Did you mean ${code(meant)}?`
    : 'Any but `cpu`, `memory`, `ephemeral-storage` and `hugepages-…` needs a domain, as in `nvidia.com/gpu`.';
  const message = `${code(entry.name)} is not a resource of a container, so Kubernetes refuses the pod. ${advice}`;
  // Inside a string, a key's span may take in escapes.
  const fixes = meant && entry.key.within === undefined ? [renameField(entry, meant)] : [];
  return finding('invalid-resources', entry.key, message, { fixes: () => fixes });
}

/** What sed, envsubst or Kustomize replace before the file is applied. */
const isStandIn = (text: string): boolean => /[$<%@{#([~_]|^[A-Z][A-Z-]{3,}/.test(text);

/** A value that a parameter or a template decides keeps its text, and has no slot: to set it would drop the tag. */
export function readQuantity(reader: Reader, owner: Mapping, name: string): Quantity {
  const { value } = owner.entries.get(name)!;
  const { span } = value;
  if (value.kind !== 'scalar' || value.type === 'null') return { amount: 'unknown', span };
  const { text, number } = value;
  const slot = span.within === undefined ? { owner: owner.span, path: [name] } : { owner: span, path: [] };
  const tooLate = span.within === undefined ? reader.whyNoVariable?.(text) : undefined;
  if (tooLate) reader.report(finding('invalid-resources', span, `${quoteNode(value)} is not a quantity: ${tooLate}`));
  if (number === undefined && (isUndecided(reader, value) || isStandIn(text))) return { amount: 'unknown', text, span };

  const amount = number ?? amountOf(text);
  const fault = faultOf(name, { amount, text, slot }, span, quoteNode(value));
  if (fault) reader.report(fault);
  // What is refused will be rewritten, so nothing else is judged against it.
  return { amount: fault ? 'unknown' : amount, text, span, slot };
}

const change = (slot: QuantitySlot | undefined, value: string, safe = false): Fix[] =>
  slot ? [{ title: `Change to ${value}`, edits: [{ op: 'set', ...slot, value }], safe }] : [];

/** `quoted` begins the message. */
export function faultOf(
  name: string,
  { amount, text = '', slot }: Quantity,
  span: Span,
  quoted: string,
): Finding | undefined {
  const fault = (reason: string, fixes: Fix[], severity: Finding['severity'] = 'error'): Finding =>
    finding('invalid-resources', span, `${quoted} ${reason}`, { severity, fixes: () => fixes });
  const isBytes = /^(memory|ephemeral-storage|sizeLimit)$/.test(name);

  const magnitude = text.startsWith('-') ? parseQuantity(text.slice(1)) : undefined;
  if (magnitude) return fault('is negative, so Kubernetes refuses the pod.', change(slot, text.slice(1)));
  if (amount === 'unknown') {
    if (magnitude === 0) return undefined;
    const units = isBytes ? 'such as `512Mi`, `2Gi` or `2G`' : 'such as `2` or `500m`';
    return fault(`is not a quantity, so no pod is made. Write one ${units}.`, isBytes ? respell(slot, text) : []);
  }

  const [, digits, unit] = /^(\d+(?:\.\d+)?)(m|Mi?|Gi?)?$/.exec(text) ?? [];
  // Kubernetes itself writes 1.2Gi as 1288490188800m.
  if (isBytes && unit === 'm' && amount > 0 && amount < 1000) {
    const reason = `is ${amount} bytes, because \`m\` means thousandths. Did you mean ${code(`${digits}Mi`)}?`;
    return fault(reason, change(slot, `${digits}Mi`), 'warning');
  }
  if (isBytes && digits && !unit && amount > 1 && amount < 100_000) {
    const meant = `${digits}${amount > 64 ? 'Mi' : 'Gi'}`;
    return fault(
      `is ${amount} bytes, because it has no unit. Did you mean ${code(meant)}?`,
      change(slot, meant),
      'warning',
    );
  }
  if (name === 'cpu' && unit && unit !== 'm' && amount > 0) {
    const meant = unit.startsWith('M') ? `${digits}m` : digits!;
    return fault(
      `is ${amount.toLocaleString('en-US')} cores, which no node has. Did you mean ${code(meant)}?`,
      change(slot, meant),
      'warning',
    );
  }
  return undefined;
}

/** `2gi` and `2 GiB` can only mean `2Gi`. `2GB` may mean that, or `2G`. */
function respell(slot: QuantitySlot | undefined, text: string): Fix[] {
  const [, digits, prefix, binary] = /^(\d+(?:\.\d+)?) *([kmgt])(i)?b?$/i.exec(text.trim()) ?? [];
  if (!prefix) return [];
  const unit = prefix.toUpperCase();
  const exact = change(slot, `${digits}${unit}i`, binary !== undefined);
  return binary ? exact : [...exact, ...change(slot, digits + (unit === 'K' ? 'k' : unit))];
}
