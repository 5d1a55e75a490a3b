/** Puts objects from a cluster through the same planning as files. */
import type { JsonObject } from '../base';
import type { Plan, Planner, Reader, Reference, Resolution, Resource, Settings, Tagged } from '../model';
import type { RunObject } from '../run';
import type { ParseShell } from '../script';
import { itemsAt, nodeOfJson, textAt, type Node, type Span } from '../yaml';
import { checkFields } from './check-fields';
import { spellingTags } from './check-reference';
import { stemOf, type Held } from './engine';
import { engineOf, ENGINES } from './registry';

/** `isChecked` is for files. What comes from a cluster has been admitted. */
export function readResources(reader: Reader, root: Node, isChecked = false): Resource[] {
  if (root.kind !== 'mapping') return [];
  if (textAt(root, 'kind')?.endsWith('List'))
    return itemsAt(root, 'items').flatMap((item) => readResources(reader, item, isChecked));
  return ENGINES.flatMap((engine) => {
    const { files } = engine;
    const resource = files.read(reader, root);
    const understood = isChecked ? checkFields(reader, engine, root) : undefined;
    const contract = understood && files.check(reader, understood);
    const inner = files.heldBy(root).flatMap(({ root: object, holder }) => {
      const outermost = { kind: textAt(root, 'kind') ?? '', name: textAt(root, 'metadata', 'name') };
      return readHeld(reader, { root: object, holder: { ...holder, outermost } }, isChecked);
    });
    if (!resource) return inner;
    const tags = [...(resource.tags ?? []), ...spellingTags(resource.kind, resource.name)];
    return [{ ...resource, contract, tags }, ...inner];
  });
}

export function readHeld(reader: Reader, { root, holder }: Held, isChecked: boolean): Resource[] {
  const inTrigger = reader.inTrigger ?? holder.inTrigger;
  return readResources({ ...reader, inTrigger }, root, isChecked).map((resource) => ({
    ...resource,
    name: holder.isDetached ? undefined : resource.name,
    holder: { ...(resource.holder ?? holder), inTrigger, outermost: holder.outermost },
  }));
}

export function readOthers(reader: Reader, root: Node): Tagged[] {
  if (root.kind !== 'mapping') return [];
  if (textAt(root, 'kind')?.endsWith('List')) return itemsAt(root, 'items').flatMap((item) => readOthers(reader, item));
  return ENGINES.flatMap(({ files }) => files.readOthers?.(reader, root) ?? []);
}

/** What a run goes by, without what it has done. The text changes only when its limits may have. */
export function definitionsOf(run: RunObject, children: RunObject[]): string {
  const [{ spec }, ...others] = engineOf(run.kind).runs.asResolved(run, children) as [JsonObject, ...JsonObject[]];
  const metadata = { name: stemOf(run) };
  return JSON.stringify([{ apiVersion: run.apiVersion, kind: run.kind, metadata, spec }, ...others]);
}

const ignore = (): void => undefined;

/** A key of `.headroom.yaml` that an engine reads. What the engine would refuse in it is a mistake in that file. */
export function readConfigured(
  key: string,
  value: Node,
  parseShell: ParseShell,
  fail: (span: Span, message: string) => void,
): Settings {
  const report: Reader['report'] = ({ severity, span, message, releases }) =>
    severity === 'error' && !releases ? fail(span, message) : undefined;
  const reader: Reader = { parseShell, report, use: ignore, explain: ignore, offer: ignore };
  for (const engine of ENGINES) {
    const read = engine.files.readConfigured?.(reader, key, value);
    if (!read) continue;
    checkFields(reader, engine, read.object);
    return read.settings;
  }
  return {};
}

/** `definitions` is what `definitionsOf` gave. */
export function planDefinitions(
  definitions: string,
  parseShell: ParseShell,
  settings: Settings = {},
): Plan | undefined {
  const reader: Reader = { parseShell, report: ignore, use: ignore, explain: ignore, offer: ignore };
  const root = nodeOfJson({ kind: 'List', items: JSON.parse(definitions) as unknown });
  const [subject, ...others] = root ? readResources(reader, root) : [];
  const resolve = (reference: Reference): Resolution => {
    const target = others.find(
      ({ kind, name }) => reference.via === 'name' && kind === reference.kind && name === reference.name,
    );
    return target ? { target } : { why: 'the controller has not stored it' };
  };
  // The controller has merged its defaults into what it stored.
  const planner = {
    settings: { ...settings, workflowDefaults: undefined },
    report: ignore,
    use: ignore,
    resolve,
  } as Planner;
  return subject && engineOf(subject.kind).files.plan(planner, subject)[0];
}
