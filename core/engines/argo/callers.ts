/** A template's defaults are judged only where some caller leaves them in place. */
import type { Others, Planner, Reference, Resource } from '../../model';
import { spanKey } from '../../yaml';
import type { ArgoResource, Invocation, Params, Spec, Template } from './model';

const tagOf = (kind: string, name: string | undefined): string => `calls ${kind} ${name}`;

export function tagsOfCalls({ references, base }: Spec): string[] {
  const named = [...references, ...(base ? [base] : [])].filter((reference) => reference.via === 'name');
  return [...new Set(named.map(({ kind, name }) => tagOf(kind, name)))];
}

function invocationsIn({ body }: Template): Invocation[] {
  const calls = body.type === 'steps' ? body.groups.flat() : body.type === 'dag' ? body.tasks : [];
  return calls.flatMap((call) => [
    call,
    ...(call.exit ? [call.exit] : []),
    ...(call.template && 'body' in call.template ? invocationsIn(call.template) : []),
  ]);
}

/** Those of the templates that none of the others calls. */
export function outermost(templates: Template[]): Template[] {
  const called = new Set(
    templates.flatMap((caller) =>
      invocationsIn(caller).flatMap(({ template, reference }) =>
        reference || template?.name === caller.name ? [] : template?.name,
      ),
    ),
  );
  return templates.filter(({ name }) => !called.has(name));
}

/** For each call of the entrypoint among the files: whether it has its own value for a parameter. */
function callsOf(others: Others, subject: ArgoResource, entry: Template): ((name: string) => boolean)[] {
  // An overlay makes a copy of it.
  const isSubject = ({ span }: Resource): boolean => spanKey(span) === spanKey(subject.span);
  return others.tagged<ArgoResource>(tagOf(subject.kind, subject.name)).flatMap((caller) => {
    const { spec } = caller;
    function meansSubject(reference: Reference | undefined): boolean {
      if (reference?.via !== 'name' || reference.name !== subject.name) return false;
      const { target, ...rest } = others.resolve(reference, caller);
      return target ? isSubject(target) : 'candidates' in rest && rest.candidates!.some(isSubject);
    }
    if (caller.isRecord || isSubject(caller)) return [];
    if (meansSubject(spec.base))
      return (spec.entrypoint?.name ?? entry.name) === entry.name
        ? (name: string) => Boolean(spec.paramsAreOpen) || spec.params.has(name)
        : [];
    // A borrowed template sees the caller's workflow parameters, never those of its own file.
    return [...(spec.exit ? [spec.exit] : []), ...spec.templates.flatMap(invocationsIn)]
      .filter(({ template, reference }) => template?.name === entry.name && meansSubject(reference))
      .map(
        ({ args, argsAreOpen }) =>
          (name: string) =>
            Boolean(argsAreOpen) || args.has(name) || !entry.inputs.has(name),
      );
  });
}

/** The parameters of a WorkflowTemplate and of its entrypoint that every caller passes, as unknown values. */
export function overriddenByCallers({ others }: Planner, subject: ArgoResource): Params {
  const { params, templates, entrypoint } = subject.spec;
  const entry = templates.findLast(({ name }) => name === entrypoint?.name);
  const names = [...params, ...(entry?.inputs ?? [])].flatMap(([name, value]) => (value === undefined ? [] : name));
  const calls =
    others && entry && names.length && subject.kind.endsWith('Template') ? callsOf(others, subject, entry) : [];
  const passed = calls.length ? names.filter((name) => calls.every((passes) => passes(name))) : [];
  return new Map(passed.map((name) => [name, undefined]));
}
