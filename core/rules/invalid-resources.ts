/** Requests and limits that Kubernetes refuses together. A value that is wrong by itself is reported as it is read. */
import type { Bound, Container, Work } from '../budget';
import { capitalise, code, isWritten, number, plural, POD_LEVEL, terms, type Finding, type Fix } from '../model';
import { formatAmount, known, podsOf, setQuantity, sizeFinding, stateQuantity, type Known, type Side } from './sizes';
import type { Subject } from './subject';

interface Fault {
  message: string;
  sides: Side[];
  fixes: Fix[];
}

const REFUSED = 'the pod is refused';

export function invalidResources(subject: Subject): Finding[] {
  return podsOf(subject).flatMap((pod) => {
    const report = (container: Container, { message, sides, fixes }: Fault): Finding =>
      sizeFinding(subject, { rule: 'invalid-resources', pod, container }, message, sides, { fixes: () => fixes });
    const containers = pod.containers ?? [];
    const each = containers.flatMap((container) => {
      if (!isWritten(container.resources)) return [];
      const { requests, limits } = container.resources;
      return [...new Set([...requests.values.keys(), ...limits.values.keys()])].flatMap((resource) => {
        const fault = checkPair(container, resource) ?? checkBounds(container, resource);
        return fault ? [report(container, fault)] : [];
      });
    });
    return each.length ? each : [...checkPod(pod), ...checkTotals(pod)].map((fault) => report(containers[0]!, fault));
  });
}

const nameOf = (resource: string): string => ({ cpu: 'CPU', memory: 'memory' })[resource] ?? code(resource);

const spell = (resource: string, { text, amount }: Known): string => text?.trim() ?? formatAmount(resource, amount);

const pairOf = ({ resources }: Pick<Container, 'resources'>, resource: string): (Known | undefined)[] =>
  [resources.requests, resources.limits].map(({ values }) => known(values.get(resource)));

/** Kubernetes rounds every quantity up to thousandths. */
const exceeds = (a: number, b: number): boolean => Math.ceil(a * 1000 - 1e-6) > Math.ceil(b * 1000 - 1e-6);

/** Devices and huge pages cannot be overcommitted. */
const isExact = (resource: string): boolean =>
  resource.startsWith('hugepages-') || (resource.includes('/') && !resource.includes('kubernetes.io/'));

function checkPair(container: Pick<Container, 'label' | 'resources'>, resource: string): Fault | undefined {
  const [request, limit] = pairOf(container, resource);
  if (!request || !limit || (request.assumption && limit.assumption)) return undefined;
  const isAbove = exceeds(request.amount, limit.amount);
  if (!isAbove && !(isExact(resource) && exceeds(limit.amount, request.amount))) return undefined;

  const rule = isAbove ? '' : ', and for this resource the two must be equal';
  return {
    message: `${capitalise(container.label)} requests ${stateRequest(resource, request)}, but its limit is ${stateQuantity(resource, limit)}${rule}: ${REFUSED}.`,
    sides: [
      { ...request, role: 'The request' },
      { ...limit, role: 'The limit' },
    ],
    fixes: [
      ...(request.text ? setQuantity(`${isAbove ? 'Raise' : 'Lower'} the limit`, limit, request.text) : []),
      ...setQuantity(`${isAbove ? 'Lower' : 'Raise'} the request`, request, spell(resource, limit)),
    ],
  };
}

function stateRequest(resource: string, request: Known): string {
  const text = spell(resource, request);
  const amount =
    resource === 'cpu' && /\d$/.test(text) ? plural(request.amount, 'CPU') : `${text} of ${nameOf(resource)}`;
  return request.detail ? `${amount} (${request.detail})` : amount;
}

const sideOf = ({ assumption }: Bound, { span }: Known): Side => ({ span, assumption, role: 'The bound' });

function checkBounds(container: Container, resource: string): Fault | undefined {
  const [request, limit] = pairOf(container, resource);
  const written = Object.entries({ limit, request }).flatMap(([role, value]) =>
    value && !value.assumption ? [{ role, value }] : [],
  );
  const who = capitalise(container.label);

  for (const bound of container.bounds) {
    const allowed = known(bound.quantities.get(resource));
    if (!allowed || !written.length) continue;
    if (bound.kind === 'ratio' && request?.amount && limit && exceeds(limit.amount / request.amount, allowed.amount)) {
      const ratio = number(Math.ceil((100 * limit.amount) / request.amount) / 100);
      return {
        message: `${who} requests ${stateRequest(resource, request)} and its limit is ${stateQuantity(resource, limit)}, ${ratio} times as much, but ${bound.label} allows ${allowed.amount} times: ${REFUSED}.`,
        sides: [{ ...limit, role: 'The limit' }, { ...request, role: 'The request' }, sideOf(bound, allowed)],
        fixes: [],
      };
    }
    const isMost = bound.kind === 'max';
    if (!isMost && bound.kind !== 'min') continue;
    const outside = written.filter(({ value: { amount } }) =>
      isMost ? exceeds(amount, allowed.amount) : exceeds(allowed.amount, amount),
    );
    if (!outside[0]) continue;
    const { role, value } = outside[0];
    const text = spell(resource, allowed);
    const title = `${isMost ? 'Lower' : 'Raise'} the ${outside.map((one) => one.role).join(' and the ')}`;
    const edits = outside.flatMap((one) => setQuantity(title, one.value, text)).flatMap((fix) => fix.edits);
    return {
      message: `The ${nameOf(resource)} ${role} of ${container.label} is ${stateQuantity(resource, value)}, but ${bound.label} ${isMost ? 'allows at most' : 'asks for at least'} ${text}: ${REFUSED}.`,
      sides: [{ ...value, role: `The ${role}` }, sideOf(bound, allowed)],
      fixes: edits.length === outside.length ? [{ title: `${title} to ${text}`, edits }] : [],
    };
  }
  return undefined;
}

function checkPod({ name, podResources: resources }: Work): Fault[] {
  return [...(resources?.requests.values.keys() ?? [])].flatMap((resource) => {
    const fault = resources && checkPair({ label: `the pod of ${code(name)}`, resources }, resource);
    return fault ? [{ ...fault, sides: [...fault.sides, { role: 'The pod', assumption: POD_LEVEL }] }] : [];
  });
}

/** Steps run one after another, but Kubernetes adds them up all the same. */
function checkTotals({ name, containers = [] }: Work): Fault[] {
  return (containers[0]?.bounds ?? []).flatMap((bound) =>
    [...bound.quantities].flatMap(([resource, quantity]): Fault[] => {
      const { kind } = bound;
      const allowed = known(quantity);
      if (!allowed || (kind !== 'requests' && kind !== 'limits')) return [];
      const parts = containers.flatMap(
        ({ isInit, resources }) => (!isInit && known(resources[kind].values.get(resource))) || [],
      );
      const total = parts.reduce((sum, { amount }) => sum + amount, 0);
      if (!exceeds(total, allowed.amount)) return [];
      const sum = `${parts.length > 1 ? `${terms(parts.map((part) => spell(resource, part)))} = ` : ''}${formatAmount(resource, total)}`;
      const largest = parts.toSorted(
        (a, b) => Number(!!a.assumption) - Number(!!b.assumption) || b.amount - a.amount,
      )[0];
      const message = `The ${nameOf(resource)} ${kind} of ${code(name)} come to ${sum}, but ${bound.label} allows ${spell(resource, allowed)} in all: ${REFUSED}.`;
      return [{ message, sides: [{ ...largest, role: 'The largest' }, sideOf(bound, allowed)], fixes: [] }];
    }),
  );
}
