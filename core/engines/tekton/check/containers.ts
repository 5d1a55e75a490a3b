/** What steps, sidecars, step templates and StepActions have in common. */
import { nearMissOf } from '../../../base';
import { code, lookUp, mentionOf, type Names } from '../../../model';
import { allWritten, asMapping, get, mappingsAt, textAt, type Mapping } from '../../../yaml';
import { choiceAt, literalAt, needs, NO_POD, refuse, refuseBoth, REFUSED, type Checker } from './fields';
import { checkVariables, type Place, type TaskScope } from './task-variables';

const TEXT: Place = { room: 'string', refusesStepResults: true };
const WORDS: Place = { room: 'items', propagates: true };

/** The fields of a step, or of the items of its lists, whose variables Tekton looks at. */
const PLACES = new Map<string, Place>(
  Object.entries({
    name: TEXT,
    image: TEXT,
    workingDir: { ...TEXT, propagates: true },
    script: { ...TEXT, propagates: true, isScript: true },
    onError: { room: 'string' },
    command: WORDS,
    args: WORDS,
    'env.value': { ...WORDS, room: 'string' },
    'volumeMounts.name': TEXT,
    'volumeMounts.mountPath': TEXT,
    'volumeMounts.subPath': TEXT,
    imagePullPolicy: { refusesStepResults: true },
    envFrom: { refusesStepResults: true },
    volumeDevices: { refusesStepResults: true },
    params: { propagates: true },
  } satisfies Record<string, Place>),
);
const ITEM_LISTS = ['env', 'volumeMounts'];
const NOT_FILLED = ['description', 'results', 'workspaces'];
const UNCHECKED_IN_ACTION = ['workingDir', 'volumeMounts.mountPath', 'volumeMounts.subPath'];

/** `isChecked` says whether a field, or an item of it, becomes part of a step. */
export function checkContainerVariables(
  checker: Checker,
  scope: TaskScope,
  container: Mapping,
  isChecked: (key: string, item?: Mapping) => boolean,
): void {
  const placeOf = (path: string, key: string, item?: Mapping): Place => {
    const place = PLACES.get(path) ?? {};
    if (scope.isAction) return UNCHECKED_IN_ACTION.includes(path) ? {} : { room: place.room, isScript: place.isScript };
    return isChecked(key, item) ? place : { propagates: place.propagates };
  };
  for (const { name: key, value } of container.entries.values()) {
    if (NOT_FILLED.includes(key) || (scope.isAction && key === 'params')) continue;
    if (!ITEM_LISTS.includes(key)) checkVariables(checker, scope, value, placeOf(key, key));
    else
      for (const item of mappingsAt(value))
        for (const field of item.entries.values())
          checkVariables(checker, scope, field.value, placeOf(`${key}.${field.name}`, key, item));
  }
}

/** Go's `filepath.Clean`, as far as a mount path needs it. */
export function cleanPath(path: string): string {
  const kept: string[] = [];
  for (const part of path.split('/'))
    if (part === '..') kept.pop();
    else if (part && part !== '.') kept.push(part);
  return (path.startsWith('/') ? '/' : '') + kept.join('/');
}

/** What Kubernetes refuses once the pod is made. */
export function checkContainer(checker: Checker, container: Mapping): void {
  if (!textAt(container, 'imagePullPolicy')?.includes('$('))
    choiceAt(checker, container, 'imagePullPolicy', ['Always', 'IfNotPresent', 'Never'], NO_POD);
  for (const variable of mappingsAt(container, 'env')) {
    needs(checker, variable, 'This variable', 'name', NO_POD);
    if (!textAt(variable, 'value')?.includes('$('))
      refuseBoth(checker, variable, allWritten(variable, 'value', 'valueFrom'), NO_POD);
    for (const key of ['secretKeyRef', 'configMapKeyRef']) {
      const source = asMapping(get(variable, 'valueFrom', key));
      for (const field of ['name', 'key']) if (source) needs(checker, source, `This ${code(key)}`, field, NO_POD);
    }
  }
  for (const mount of mappingsAt(container, 'volumeMounts'))
    for (const field of ['name', 'mountPath']) needs(checker, mount, 'This mount', field, NO_POD);
}

/** The CRD's own rule, so it does not reach an inline spec. */
export function checkPorts(checker: Checker, container: Mapping): void {
  const seen = new Set<string>();
  for (const port of checker.isInline ? [] : mappingsAt(container, 'ports')) {
    const number = literalAt(checker, port, 'containerPort');
    if (!number || port.conditional) continue;
    const identity = `${number.text}/${textAt(port, 'protocol') ?? 'TCP'}`;
    if (seen.has(identity)) refuse(checker, number.span, `Port ${code(identity)} is listed twice, ${REFUSED}.`);
    seen.add(identity);
  }
}

export function checkReservedMounts(checker: Checker, container: Mapping): void {
  for (const mount of mappingsAt(container, 'volumeMounts')) {
    const [name, path] = [literalAt(checker, mount, 'name'), literalAt(checker, mount, 'mountPath')];
    if (path && /^\/tekton\/(?!home)/.test(cleanPath(path.text)))
      refuse(
        checker,
        path.span,
        `All of \`/tekton\` but \`/tekton/home\` is reserved, ${REFUSED}. Mount it elsewhere.`,
      );
    if (name?.text.startsWith('tekton-internal-'))
      refuse(checker, name.span, `Names that start with \`tekton-internal-\` are reserved, ${REFUSED}.`);
  }
}

/** A run or the cluster may add volumes, so only a near miss of one that nothing mounts is surely a mistake. */
export function checkMountedVolumes(checker: Checker, volumes: Names, containers: Mapping[]): void {
  const mounted = containers
    .flatMap((container) => mappingsAt(container, 'volumeMounts'))
    .flatMap((mount) => literalAt(checker, mount, 'name') ?? [])
    .map(mentionOf);
  const names = new Set(mounted.map(({ name }) => name));
  const unused = [...volumes.declared.keys()].filter((name) => !names.has(name));
  const isVariable = (name: string): boolean => name.includes('$(');
  for (const mount of mounted.filter(({ name }) => !isVariable(name))) {
    const message = (): string => `No volume ${code(mount.name)} is declared, ${NO_POD} unless the run adds one.`;
    const isSlip = !volumes.declared.has(mount.name) && !unused.some(isVariable) && nearMissOf(mount.name, unused);
    lookUp(checker, volumes, mount, isSlip ? message : undefined, { severity: 'warning' });
  }
}
