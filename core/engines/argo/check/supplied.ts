/** What the controller's `workflowDefaults` add to a spec, and whether they come in time for Argo's validation. */
import type { Finding, Names, Settings } from '../../../model';
import type { Contract } from './contract';

export function isSupplied({ workflowDefaults }: Settings, own: Contract, { absent, severity }: Finding): boolean {
  if (!absent || !workflowDefaults) return false;
  const has = (key: string): boolean => workflowDefaults.supplies.includes(key);
  // A warning is about the run, which has them all. Validation always sees those of `workflowMetadata`.
  const seesAll = own.isMergedFirst || severity !== 'error';
  return seesAll ? has(absent) || has(`metadata ${absent}`) : has(absent) && /^(label|annotation) /.test(absent);
}

/** The contract as Argo validates it. */
export function withSupplied({ workflowDefaults }: Settings, own: Contract): Contract {
  if (!workflowDefaults || !own.isMergedFirst) return own;
  const { supplies } = workflowDefaults;
  const add = <T extends Names>(what: string, names: T): T => ({
    ...names,
    builtIn: supplies.flatMap((key) => (key.startsWith(`${what} `) ? key.slice(what.length + 1) : [])),
  });
  const { parameters, artifacts } = own.arguments;
  return {
    ...own,
    templates: add('template', own.templates),
    arguments: { parameters: add('parameter', parameters), artifacts: add('artifact', artifacts) },
    entrypoint: supplies.includes('entrypoint') ? (own.entrypoint ?? undefined) : own.entrypoint,
  };
}
