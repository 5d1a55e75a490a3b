import { finding, removeField, reportMisplaced, type Reader } from '../../model';
import { NO_SCRIPT, readScript, taintFindings } from '../../script';
import { asMapping, asScalar, entryOf, get, isTrue, itemsAt, mappingsAt, scalarsAt, textAt } from '../../yaml';
import type { Mapping, Node } from '../../yaml';
import { FIELDS, PLACES } from './fields';
import type { Body, Call, Container, Patch, Template, Timing } from './model';
import { readCall, readParams, readPlaces } from './read-call';
import { isAwaited, readPodLayer, readPodPatch } from './read-pod';
import { readBlock, readStrategy } from './read-strategy';
import { readSetting } from './settings';

export function readTemplate(reader: Reader, template: Mapping, caller?: Pick<Call, 'name' | 'nameSpan'>): Template {
  const name = asScalar(get(template, 'name'));
  const body = readBody(reader, template);
  const isGroup = body.type === 'steps' || body.type === 'dag';
  const place = isGroup ? PLACES.group : body.type === 'suspend' ? PLACES.suspendTemplate : PLACES.template;
  reportMisplaced(reader, template, place);
  reader.offer(template, isGroup ? 'argo-group' : 'argo-template');

  const stray = !isGroup && body.type !== 'unknown' ? entryOf(template, 'parallelism') : undefined;
  if (stray) {
    const message = '`parallelism` is only a field of steps and DAG templates, so Argo refuses the file.';
    const remove = removeField(template.span, 'parallelism');
    reader.report(finding('misplaced-field', stray.key, message, { fixes: () => [remove] }));
  }
  return {
    name: name?.text ?? caller?.name ?? '',
    nameSpan: name?.span ?? caller?.nameSpan ?? template.span,
    span: template.span,
    inputs: readParams(get(template, 'inputs')),
    inputPlaces: readPlaces(get(template, 'inputs')),
    body,
    pod: readPodLayer(reader, template),
    ...readTiming(reader, template, place.allowed),
    parallelism: isGroup ? readSetting(reader, template, 'parallelism', FIELDS.parallelism) : undefined,
    isDaemon: isTrue(asScalar(get(template, 'daemon'))) || get(template, 'daemon')?.kind === 'unknown',
    takesLock: get(template, 'synchronization') !== undefined,
    isMemoized: get(template, 'memoize') !== undefined,
  };
}

/** A field that is not `allowed` has been reported as misplaced, and is not read. */
export function readTiming(reader: Reader, owner: Mapping, allowed: string[]): Timing {
  const read = (name: string, kind: typeof FIELDS.timeout): Timing['timeout'] =>
    allowed.includes(name) ? readSetting(reader, owner, name, kind) : undefined;
  return {
    deadline: read('activeDeadlineSeconds', FIELDS.templateDeadline),
    timeout: read('timeout', FIELDS.timeout),
    pendingTimeout: read('pendingTimeout', FIELDS.pendingTimeout),
    strategy: readStrategy(reader, owner),
    patch: readPatch(reader, owner),
  };
}

export function readPatch(reader: Reader, owner: Mapping): Patch | undefined {
  const patch = get(owner, 'podSpecPatch');
  const text = asScalar(patch)?.text;
  const mayHold = (key: RegExp): boolean => text === undefined || /^\s*\{\{/.test(text) || key.test(text);
  return (
    patch && {
      deadline: mayHold(/activeDeadlineSeconds/),
      command: mayHold(/\b(command|args)\b/),
      pod: readPodPatch(reader, patch),
    }
  );
}

const mayHideItems = (list: Node | undefined): boolean => list !== undefined && (list.kind !== 'sequence' || list.open);

function readBody(reader: Reader, template: Mapping): Body {
  const calls = (list: Node | undefined): Call[] =>
    mappingsAt(list).map((call) => readCall(reader, call, (inline, caller) => readTemplate(reader, inline, caller)));
  const steps = get(template, 'steps');
  if (steps) {
    // From 4.0 the cluster returns each group as `{steps: […]}`.
    const groups = itemsAt(steps).map((group) => get(group, 'steps') ?? group);
    return { type: 'steps', groups: groups.map(calls), open: [steps, ...groups].some(mayHideItems) };
  }

  const [dag, suspend, http] = ['dag', 'suspend', 'http'].map((name) => asMapping(get(template, name)));
  if (dag) {
    reportMisplaced(reader, dag, PLACES.dag);
    return {
      type: 'dag',
      tasks: calls(get(dag, 'tasks')),
      target: textAt(dag, 'target'),
      open: dag.open || mayHideItems(get(dag, 'tasks')),
    };
  }
  if (suspend) {
    reportMisplaced(reader, suspend, PLACES.suspend);
    return { type: 'suspend', duration: readSetting(reader, suspend, 'duration', FIELDS.suspend) };
  }
  if (http) {
    reportMisplaced(reader, http, PLACES.http);
    return { type: 'http', timeout: readSetting(reader, http, 'timeoutSeconds', FIELDS.httpTimeout) };
  }
  if (['container', 'script', 'containerSet', 'resource', 'data'].some((name) => get(template, name)))
    return readPod(reader, template);
  return { type: get(template, 'plugin') ? 'plugin' : 'unknown' };
}

function readPod(reader: Reader, template: Mapping): Body {
  const set = asMapping(get(template, 'containerSet'));
  reportMisplaced(reader, set, PLACES.containerSet);
  const retries = set && readBlock(reader, set, 'retryStrategy', PLACES.containerStrategy)?.block;
  if (retries) {
    readSetting(reader, retries, 'retries', FIELDS.containerRetries);
    readSetting(reader, retries, 'duration', FIELDS.containerWait);
  }
  const main = ['container', 'script'].flatMap((name) => asMapping(get(template, name)) ?? []);
  const read = (containers: Mapping[]): Container[] =>
    containers.filter(({ conditional }) => !conditional).map((container) => readContainer(reader, container));
  return {
    type: 'pod',
    init: read(mappingsAt(template, 'initContainers').filter(isAwaited)),
    containers: read([...main, ...mappingsAt(set, 'containers')]),
  };
}

function readContainer(reader: Reader, container: Mapping): Container {
  reportMisplaced(reader, container, PLACES.container);
  const name = asScalar(get(container, 'name'));
  const source = asScalar(get(container, 'source'));
  const [command, args] = [scalarsAt(container, 'command'), scalarsAt(container, 'args')];
  const interpreter = command.length ? [...command, ...args].map(({ text }) => text) : [];
  const script = source
    ? readScript(reader.parseShell, [], [], { script: source, by: { interpreter } })
    : get(container, 'source')
      ? NO_SCRIPT
      : readScript(reader.parseShell, command, args);
  for (const found of taintFindings(script)) reader.report(found);
  return {
    name: name?.text || 'main',
    nameSpan: name?.span ?? [...container.entries.values()][0]?.key ?? container.span,
    script,
    needs: scalarsAt(container, 'dependencies').map(({ text }) => text),
  };
}
