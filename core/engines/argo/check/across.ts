/** Holds a resource against the WorkflowTemplates that it refers to. Each finding is in the resource's own file. */
import { code, finding, joined, lookUp, quoted } from '../../../model';
import type { Listener, Mention, Names, Planner, Reference, Resource } from '../../../model';
import { checkUnresolved } from '../../check-reference';
import { templateKind } from '../objects';
import { checkCall, checkRead } from './calls';
import type { Call, Contract, Signature, Slot, Slots } from './contract';
import { refuse, REFUSED } from './nodes';
import { isSupplied, withSupplied } from './supplied';

interface Owner {
  resource: Resource;
  contract: Contract;
  /** Where the subject names it. */
  reference: Reference;
}

/** One that has no value is reported by `checkBareArguments`. */
const withValues = (slots: Names<Slot>): Names<Slot> => ({
  ...slots,
  declared: new Map([...slots.declared].map(([name, slot]) => [name, { ...slot, isBare: false }])),
});

const mergeArguments = (own: Contract, base?: Contract): Slots =>
  base
    ? {
        parameters: joined('parameter', withValues(base.arguments.parameters), own.arguments.parameters),
        artifacts: joined('artifact', base.arguments.artifacts, own.arguments.artifacts),
      }
    : own.arguments;

/** The entrypoint and the exit handler, which get the workflow's arguments. */
export function checkStart(listener: Listener, own: Contract, base?: Owner): void {
  const { templates } = base?.contract ?? own;
  const start = (key: 'entrypoint' | 'onExit', given: Slots | undefined): void => {
    const inherited = own[key] === null ? base?.contract[key] : undefined;
    // A name that the template itself gets wrong is reported there.
    const template =
      inherited && templates.declared.has(inherited.name) ? { ...inherited, span: base!.reference.span } : own[key];
    const call: Call = {
      template: template ?? undefined,
      arguments: given,
      sharesArguments: true,
      level: 'error',
      reads: [],
    };
    // What stands in the other file is no use of a name in this one.
    const use: Listener['use'] = (one) => (inherited && one.mention === template ? undefined : listener.use(one));
    checkCall({ report: listener.report, use }, call, templates, base && code(base.resource.title));
  };
  start('entrypoint', own.isTemplate ? undefined : mergeArguments(own, base?.contract));
  // Argo validates the handler without the arguments of the template that the workflow is made from.
  start('onExit', own.arguments);
  if (!own.isTemplate && own.entrypoint === null && (!base || base.contract.entrypoint === null))
    refuse(listener, own.head, 'The spec has no `entrypoint`', 'Name the template to start with.');
}

export function checkAcross(planner: Planner, subject: Resource): void {
  if (!subject.contract) return;
  const own = withSupplied(planner.settings, subject.contract as Contract);
  for (const found of own.unsupplied) if (!isSupplied(planner.settings, own, found)) planner.report(found);
  if (own.isMergedFirst) checkStart(planner, own);
  const ownerOf = (reference: Reference | undefined, from: Resource): Owner | undefined => {
    const resource = reference && planner.resolve(reference, from).target;
    return resource?.contract && { resource, contract: resource.contract as Contract, reference: reference! };
  };
  for (const reference of [own.base, ...own.pending.map((call) => call.reference)])
    if (reference) checkReference(planner, reference, subject);
  const base = ownerOf(own.base, subject);
  if (base && !base.contract.base) {
    checkStart(planner, own, base);
    checkBareArguments(planner, own, base);
  }

  const { parameters } = mergeArguments(own, base?.contract);
  const seen = new Set<Signature>();
  const checkGlobals = (owner: Owner, roots: Iterable<Signature>): void => {
    if (own.isTemplate || parameters.open || (own.base && !base)) return;
    const missing = new Map<string, Mention>();
    const queue = [...roots].map((signature) => ({ signature, home: owner }));
    for (const { signature, home } of queue) {
      if (seen.has(signature)) continue;
      seen.add(signature);
      for (const [name, mention] of signature.globals)
        if (!parameters.declared.has(name) && !parameters.builtIn?.includes(name)) missing.set(name, mention);
      for (const { reference, template } of signature.calls) {
        const next = reference ? ownerOf(reference, home.resource) : home;
        const callee = template && next?.contract.templates.declared.get(template.name);
        if (callee) queue.push({ signature: callee, home: next! });
      }
    }
    reportMissing(planner, owner, [...missing.values()], 'reads');
  };
  if (base) checkGlobals(base, base.contract.templates.declared.values());

  for (const call of own.pending) {
    const owner = call.reference ? ownerOf(call.reference, subject) : base;
    const callee = owner && checkCall(planner, call, owner.contract.templates, code(owner.resource.title));
    if (!callee) continue;
    for (const read of call.reads) checkRead(planner, read, call, callee);
    if (call.level === 'error') checkGlobals(owner, [callee]);
  }
}

/** One that resolves to nothing may be misspelt, or name the other kind of template. The cluster may have both. */
function checkReference(planner: Planner, reference: Reference, from: Resource): void {
  if (reference.via !== 'name') return;
  const resolution = planner.resolve(reference, from);
  if (resolution.target || resolution.candidates) return;
  const isCluster = reference.kind === templateKind(true);
  const other = planner.others?.resolve({ ...reference, kind: templateKind(!isCluster) }, from).target;
  if (!other) return checkUnresolved(planner, reference, from);
  const advice = isCluster ? 'Remove `clusterScope`.' : 'Add `clusterScope: true`.';
  const message = `${code(reference.name)} is a ${other.kind}, so Argo does not find it unless the cluster also has a ${reference.kind} of that name. ${advice}`;
  const related = [{ span: other.nameSpan, message: 'It is declared here.' }];
  planner.report(finding('unknown-reference', reference.span, message, { severity: 'warning', related }));
}

/** A parameter that the template declares without a value. */
function checkBareArguments(planner: Planner, own: Contract, base: Owner): void {
  const [given, declared] = [own.arguments.parameters, base.contract.arguments.parameters];
  for (const argument of given.declared.values()) lookUp(planner, declared, argument);
  if (own.isTemplate || given.open) return;
  const missing = [...declared.declared.values()].filter(({ name, isBare }) => isBare && !given.declared.has(name));
  reportMissing(planner, base, missing, 'has no value for');
}

function reportMissing(listener: Listener, owner: Owner, missing: Mention[], verb: string): void {
  if (!missing.length) return;
  const names = `parameter${missing.length > 1 ? 's' : ''} ${quoted(missing.map(({ name }) => name))}`;
  const message = `${code(owner.resource.title)} ${verb} the workflow's ${names}, which this workflow does not give, ${REFUSED}. Add ${missing.length > 1 ? 'them' : 'it'} to \`arguments.parameters\`.`;
  const related = missing.slice(0, 10).map(({ span }) => ({ span, message: 'It is needed here.' }));
  listener.report(finding('missing-input', owner.reference.span, message, { related }));
}
