/** Argo merges these field by field: a template over `templateDefaults`, and a Workflow over its WorkflowTemplate. */
import type { Params, Spec, Strategy, Timing } from './model';

function overlay<T extends object>(own: T | undefined, base: T | undefined): T | undefined {
  if (!own || !base) return own ?? base;
  return { ...base, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)) };
}

function mergeStrategies(own: Strategy | undefined, base: Strategy | undefined): Strategy | undefined {
  const merged = overlay(own, base);
  return merged && { ...merged, backoff: overlay(own?.backoff, base?.backoff) };
}

export const mergeTiming = (own: Timing, base: Timing): Timing => ({
  deadline: own.deadline ?? base.deadline,
  timeout: own.timeout ?? base.timeout,
  patch: own.patch ?? base.patch,
  pendingTimeout: own.pendingTimeout ?? base.pendingTimeout,
  strategy: mergeStrategies(own.strategy, base.strategy),
});

export const asUnknown = (params: Params): Params => new Map([...params.keys()].map((name) => [name, undefined]));

export const mergeSpecs = (own: Spec, base: Spec): Spec => ({
  ...overlay(own, base)!,
  params: new Map([...(own.paramsAreOpen ? asUnknown(base.params) : base.params), ...own.params]),
  places: new Map([...[...base.places].filter(([name]) => !own.params.has(name)), ...own.places]),
  volumes: new Map([...base.volumes, ...own.volumes]),
  defaultPods: [...base.defaultPods, ...own.defaultPods],
  strategy: mergeStrategies(own.strategy, base.strategy),
  defaults: mergeTiming(own.defaults, base.defaults),
  templates: [...base.templates, ...own.templates],
});
