/** An object that is meant for an engine, but that its `apiVersion` or `kind` keeps from getting there. */
import { code, formatList, nearMissOf } from '../base';
import { finding, isUndecided, mentionOf, unknownWord, type Reader } from '../model';
import { asScalar, entryOf, get, type Mapping } from '../yaml';
import type { Engine } from './engine';
import { KINDS } from './shapes';

/** The type of the object in the table of fields, if it is one of the engine's. */
export function checkKind(reader: Reader, { api, files }: Engine, root: Mapping): string | undefined {
  const [apiVersion, kind] = [asScalar(get(root, 'apiVersion')), asScalar(get(root, 'kind'))];
  if (!apiVersion?.text.startsWith(`${api.group}/`) || isUndecided(reader, apiVersion)) return undefined;
  if (!kind) {
    const message = 'This object has no `kind`, so the cluster refuses it.';
    if (!root.open && !entryOf(root, 'kind') && entryOf(root, 'spec'))
      reader.report(finding('invalid-value', apiVersion.span, message));
    return undefined;
  }

  const own = KINDS.filter((known) => known.apiVersion.startsWith(`${api.group}/`));
  const versions = own.filter((known) => known.kind === (files.fields.sameAs?.[kind.text] ?? kind.text));
  const type = versions.find((known) => known.apiVersion === apiVersion.text)?.type;
  if (type) return type;

  const kinds = [...new Set(own.map((known) => known.kind))];
  if (versions.length) {
    const from = files.fields.retired?.[apiVersion.text];
    const served = versions.map((known) => known.apiVersion);
    const message = `${code(apiVersion.text)} has no ${kind.text}, so the cluster refuses it. It is in ${formatList(served.map(code))}.`;
    const releases = from && { of: files.fields.setting, from };
    reader.report(finding('invalid-value', apiVersion.span, message, { releases }));
  } else if (nearMissOf(kind.text, kinds)) {
    const message = `${api.product} has no kind ${code(kind.text)}, so the cluster refuses it.`;
    reader.report(unknownWord('invalid-value', mentionOf(kind), kinds, message));
  }
  return undefined;
}
