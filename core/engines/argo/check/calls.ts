/** Holds a call against the template that it calls, in this file or in another. */
import { builtIns, code, finding, lookUp, nearMissOf, quoted, unknownWord } from '../../../model';
import type { Listener, Mention, Names } from '../../../model';
import { SORTS, type Call, type Contract, type Level, type Read, type Signature } from './contract';
import { REFUSED } from './nodes';

export const effectOf = (level: Level): string => (level === 'error' ? REFUSED : 'so Argo cannot fill in the tag');

/** Looks up one segment of a tag. `wrong` is what to say if it is absent. */
export function lookUpSegment<T extends Mention>(
  listener: Listener,
  level: Level,
  among: Names<T>,
  mention: Mention,
  wrong: (name: string) => string,
  absent?: string,
): T | undefined {
  const ifAbsent = (): string => `${wrong(code(mention.name))}, ${effectOf(level)}.`;
  return lookUp(listener, among, mention, level && ifAbsent, { severity: level, absent });
}

export function reportTag(
  listener: Listener,
  level: Level,
  { span }: Mention,
  wrong: string,
  advice = '',
  absent?: string,
): void {
  const message = `${wrong}, ${effectOf(level)}.${advice && ` ${advice}`}`;
  if (level) listener.report(finding('unknown-reference', span, message, { severity: level, absent }));
}

/** Reports a tag that stops before `length` segments, or goes on after them. */
export function checkLength(listener: Listener, level: Level, path: Mention[], length: number): void {
  const [last, extra] = [path[length - 1], path[length]];
  if (!last) reportTag(listener, level, path.at(-1)!, `The tag ends at ${code(path.at(-1)!.name)}, which has no value`);
  else if (extra) reportTag(listener, level, extra, `${code(last.name)} has no part ${code(extra.name)}`);
}

const outcome = ({ level }: Call): string => (level === 'error' ? REFUSED : 'so the hook fails when it is due');

/** Finds the template among `templates`, which are those of `owner`, and checks the call. */
export function checkCall(
  listener: Listener,
  call: Call,
  templates: Contract['templates'],
  owner = 'This spec',
): Signature | undefined {
  const { template, level } = call;
  if (!template) return undefined;
  const ifAbsent = (): string => `${owner} has no template ${code(template.name)}, ${outcome(call)}.`;
  const callee = lookUp(listener, templates, template, ifAbsent, {
    severity: level,
    absent: `template ${template.name}`,
  });
  if (callee) checkArguments(listener, call, callee, template);
  return callee;
}

/** `at` names the callee. */
export function checkArguments(listener: Listener, call: Call, callee: Signature, at: Mention): void {
  for (const sort of SORTS) {
    const [given, inputs] = [call.arguments?.[sort], callee.inputs[sort]];
    if (!given) return;
    const strays = [...given.declared.values()].filter((argument) => !lookUp(listener, inputs, argument));
    const bare = [...given.declared.values()].filter(({ name, isBare }) => isBare && inputs.declared.has(name));
    // It takes the place of the input's default, too.
    for (const { name, span } of call.sharesArguments ? bare : []) {
      const message = `${code(name)} has no \`value\`, and ${code(at.name)} takes it, so \`argo lint\` refuses the file and it runs only with \`argo submit -p\`.`;
      listener.report(finding('missing-input', span, message));
    }
    if (given.open) continue;

    const unset = new Map(
      [...inputs.declared].filter(([name]) => !given.declared.has(name) && !given.builtIn?.includes(name)),
    );
    for (const stray of inputs.open ? [] : strays.slice(0, 100)) {
      const meant = unset.get(nearMissOf(stray.name, [...unset.keys()]) ?? '');
      if (!meant || (call.sharesArguments && !meant.isBare)) continue;
      const effect = meant.isBare ? `and gets no ${code(meant.name)}, ${outcome(call)}` : 'so this is ignored';
      const message = `${code(at.name)} has no ${inputs.what} ${code(stray.name)}, ${effect}.`;
      const [rule, severity] = meant.isBare ? ['missing-input' as const, call.level] : ['unknown-reference' as const];
      listener.report(unknownWord(rule, stray, [meant.name], message, { severity: severity ?? 'warning' }));
      unset.delete(meant.name);
    }

    const missing = [...unset.values()].filter(({ isBare }) => isBare);
    if (missing.length) {
      const message = `${code(at.name)} needs the ${inputs.what}${missing.length > 1 ? 's' : ''} ${quoted(missing.map(({ name }) => name))}, which this call does not give, ${outcome(call)}. Add ${missing.length > 1 ? 'them' : 'it'} to \`arguments.${sort}\`.`;
      const related = missing.slice(0, 10).map(({ span }) => ({ span, message: 'It is declared here.' }));
      listener.report(finding('missing-input', at.span, message, { severity: call.level, related }));
    }
  }
}

const STEP_FIELDS = ['outputs', 'status', 'exitCode', 'id', 'ip', 'startedAt', 'finishedAt', 'hostNodeName'];
const FIELDS = builtIns('field', STEP_FIELDS);
const OUTPUTS = builtIns('output', ['parameters', 'artifacts', 'result']);

/** The part of `{{steps.a.outputs.parameters.b}}` that needs no template. Says whether there is more to check. */
export function checkFields(listener: Listener, { step, path, level }: Read): boolean {
  const [field, sort] = path;
  const has = (among: Names, mention: Mention): boolean => {
    lookUpSegment(listener, level, among, mention, (name) => `${code(step.name)} has no ${among.what} ${name}`);
    return among.builtIn!.includes(mention.name);
  };
  if (field && !has(FIELDS, field)) return false;
  if (field?.name === 'outputs' && sort && !has(OUTPUTS, sort)) return false;
  const isList = sort?.name === 'parameters' && path.length === 2;
  const length = field?.name !== 'outputs' ? 1 : sort?.name === 'result' || isList ? 2 : 3;
  checkLength(listener, level, [step, ...path], length + 1);
  return path.length >= length;
}

/** The rest of it. */
export function checkRead(listener: Listener, { step, path, level }: Read, call: Call, callee: Signature): void {
  const [field, sort, name] = path as [Mention, ...(Mention | undefined)[]];
  const who = code(step.name);
  if (field.name === 'ip' && !callee.isDaemon)
    reportTag(listener, level, field, `${who} is not a daemon and has no \`ip\``, 'Set `daemon` on its template.');
  else if (field.name === 'exitCode' || (field.name === 'outputs' && sort?.name === 'result')) {
    const last = sort ?? field;
    if (!callee.hasResult)
      reportTag(listener, level, last, `${who} runs no main container and has no ${code(last.name)}`);
  } else if (field.name === 'outputs' && sort) {
    const outputs = callee.outputs[sort.name as (typeof SORTS)[number]];
    if (name) lookUpSegment(listener, level, outputs, name, (absent) => `${who} has no ${outputs.what} ${absent}`);
    else if (!call.isAggregate)
      reportTag(listener, level, sort, `${who} has neither \`withItems\` nor \`withParam\``, 'Name one parameter.');
  }
}
