import { code, finding, isUndecided, quoteNode, reportMisplaced, wholeEntry } from '../../model';
import type { Place, Reader } from '../../model';
import { asMapping, entryOf, textAt, type Mapping, type Span } from '../../yaml';
import { FIELDS, PLACES } from './fields';
import type { Backoff, Strategy } from './model';
import { ARGO_TAG, readSetting } from './settings';

/** The mapping under a key. One that a template decides, or that is refused, reads as all unknown. */
export function readBlock(
  reader: Reader,
  owner: Mapping,
  name: string,
  place: Place,
): { key: Span; block: Mapping } | undefined {
  const entry = entryOf(owner, name);
  const unknown = (span: Span): Mapping => ({
    kind: 'mapping',
    span,
    shared: false,
    entries: new Map(),
    flow: false,
    open: true,
  });
  if (!entry) return owner.open ? { key: owner.span, block: unknown(owner.span) } : undefined;

  const block = asMapping(entry.value);
  reportMisplaced(reader, block, place);
  if (!block && (!isUndecided(reader, entry.value) || ARGO_TAG.test(textAt(entry.value) ?? ''))) {
    reader.report(
      finding(
        'invalid-retries',
        entry.value.span,
        `${code(name)} is a mapping, not ${quoteNode(entry.value)}. Argo refuses the file.`,
      ),
    );
  }
  return { key: entry.key, block: block ?? unknown(wholeEntry(entry)) };
}

export function readStrategy(reader: Reader, owner: Mapping): Strategy | undefined {
  const { key, block } = readBlock(reader, owner, 'retryStrategy', PLACES.strategy) ?? {};
  if (!key || !block) return undefined;
  reader.offer(block, 'argo-strategy');
  return {
    key,
    span: block.span,
    isDefault: false,
    limit: readSetting(reader, block, 'limit', FIELDS.limit),
    policy: readSetting(reader, block, 'retryPolicy', FIELDS.policy),
    expression: readSetting(reader, block, 'expression', FIELDS.expression),
    backoff: readBackoff(reader, block),
  };
}

function readBackoff(reader: Reader, strategy: Mapping): Backoff | undefined {
  const { key, block } = readBlock(reader, strategy, 'backoff', PLACES.backoff) ?? {};
  if (!key || !block) return undefined;
  reader.offer(block, 'argo-backoff');
  return {
    key,
    span: block.span,
    duration: readSetting(reader, block, 'duration', FIELDS.duration),
    factor: readSetting(reader, block, 'factor', FIELDS.factor),
    cap: readSetting(reader, block, 'cap', FIELDS.cap),
    maxDuration: readSetting(reader, block, 'maxDuration', FIELDS.maxDuration),
  };
}
