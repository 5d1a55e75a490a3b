// The part of Argo's `workflowDefaults` that linting uses. It is written to a file that others read, so a value that
// may be a secret, such as that of a parameter or a variable, stays on the cluster.
import { parse } from 'yaml';
import { isObject, type Json, type JsonObject } from '../../core/base';

type Pick = (value: Json) => Json | undefined;

const whole: Pick = (value) => value;

/** These fields of a mapping, or of each mapping in a list. */
const fields =
  (picks: Record<string, Pick>): Pick =>
  (value) => {
    if (Array.isArray(value)) return value.flatMap((item) => fields(picks)(item) ?? []);
    if (!isObject(value)) return undefined;
    const kept = Object.entries(picks).map(([key, pick]) => [key, value[key] == null ? undefined : pick(value[key])]);
    const entries = kept.filter(([, one]) => one !== undefined);
    return entries.length ? (Object.fromEntries(entries) as JsonObject) : undefined;
  };

const names = fields({ name: whole });
const keys: Pick = (value) =>
  isObject(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, ''])) : undefined;

const container = fields({ name: whole, resources: whole, env: names, command: () => [], args: () => [] });
const pod = fields({
  activeDeadlineSeconds: whole,
  resources: whole,
  containers: container,
  initContainers: container,
});

/** With a variable in place of a whole value, it may not parse, and then it may say anything. */
const podSpecPatch: Pick = (text) => {
  const patch = parsed(text);
  const kept = patch ? pod(patch) : '{{ unknown }}';
  return isObject(kept) ? JSON.stringify(kept) : kept;
};

const timing = {
  activeDeadlineSeconds: whole,
  retryStrategy: whole,
  podSpecPatch,
  podResources: whole,
  volumes: names,
};

const workflow = fields({
  metadata: fields({ labels: keys, annotations: keys }),
  spec: fields({
    ...timing,
    parallelism: whole,
    priority: whole,
    entrypoint: whole,
    onExit: whole,
    hooks: fields({ exit: fields({ template: whole, templateRef: whole, expression: whole }) }),
    arguments: fields({ parameters: names, artifacts: names }),
    templates: names,
    volumeClaimTemplates: fields({ metadata: names }),
    workflowMetadata: fields({ labels: keys, annotations: keys, labelsFrom: whole }),
    templateDefaults: fields({ ...timing, timeout: whole, pendingTimeout: whole, container, script: container }),
  }),
});

function parsed(text: Json | undefined): JsonObject | undefined {
  try {
    const value =
      typeof text === 'string' ? ((parse(text, { version: '1.1', logLevel: 'error' }) as Json) ?? {}) : text;
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** From the data of the controller's ConfigMap. Empty if it has none, and undefined if they cannot be read. */
export function workflowDefaultsIn(data: Record<string, string> = {}): JsonObject | undefined {
  const config = data.config === undefined ? data : parsed(data.config);
  const defaults = config && parsed(config.workflowDefaults ?? {});
  return defaults && ((workflow(defaults) as JsonObject | undefined) ?? {});
}
