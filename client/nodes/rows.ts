// The rows of the Nodes view. A row is also the argument of the commands in its menu.
import {
  findingsFor,
  isControlPlane,
  isManaged,
  isReady,
  isTerminating,
  pressuresOf,
  runName,
  taintText,
  type Node,
  type NodeFinding,
} from '../../cluster/drain';
import type { ClusterError } from '../../cluster/kube';
import { conditionOf, hasEnded, plural, type Pod } from '../../core/base';
import { runOfPod } from '../../core/engines';

export interface NodeRow {
  context: string;
  node: string;
  pod?: { namespace: string; name: string };
  taint?: string;
  look: Look;
  children?: NodeRow[];
}

/** Plain data, so that two versions of a row can be compared. Tooltips are plain text, never Markdown. */
interface Look {
  id: string;
  label: string;
  icon: string;
  color?: string;
  description?: string;
  tooltip?: string;
  contextValue?: string;
}

export interface NodePods {
  pods?: Pod[];
  fault?: ClusterError;
}

const WARNING = 'list.warningForeground';

export function stateOf(node: Node): string {
  const readiness = isReady(node)
    ? 'Ready'
    : conditionOf(node.status, 'Ready')?.status === 'False'
      ? 'Not Ready'
      : 'Unknown';
  const taints = (node.spec.taints ?? []).filter((taint) => !isManaged(taint)).length;
  return [readiness, node.spec.unschedulable && 'cordoned', ...pressuresOf(node), taints && plural(taints, 'taint')]
    .filter(Boolean)
    .join(' · ');
}

export function nodeRow(context: string, node: Node, nodeCount: number, { pods, fault }: NodePods): NodeRow {
  const { name } = node.metadata;
  const findings = findingsFor(node, nodeCount, pods);
  const working = (pods ?? []).filter((pod) => runOfPod(pod) && !hasEnded(pod));
  const parts = [
    ...conditionRows(node),
    ...findings.map(findingRow),
    ...taintRows(node),
    ...working.map(podRow),
    ...factRows(node, { pods, fault }),
  ];
  const children = parts.map((part) => ({
    ...part,
    context,
    node: name,
    look: { ...part.look, id: `${name}/${part.look.id}` },
  }));

  const troubled = pressuresOf(node).length > 0 || findings.some(({ severity }) => severity === 'warning');
  const [icon, color] = !isReady(node)
    ? ['error', 'list.errorForeground']
    : troubled
      ? ['warning', WARNING]
      : [node.spec.unschedulable ? 'circle-slash' : findings.length ? 'info' : 'server'];
  const description = stateOf(node) + (working.length ? ` · ${plural(working.length, 'pipeline pod')}` : '');
  const tooltip = [
    `${name}${isControlPlane(node) ? ' (control plane)' : ''}`,
    description,
    ...findings.map(({ title }) => title),
  ];
  const contextValue = node.spec.unschedulable ? 'node-cordoned' : 'node-open';
  const look = { id: name, label: name, icon, color, description, tooltip: tooltip.join('\n'), contextValue };
  return { context, node: name, look, children };
}

type Part = Pick<NodeRow, 'pod' | 'taint' | 'look'>;

const podRef = ({ metadata: { namespace, name } }: Pod): NodeRow['pod'] => ({ namespace, name });

function conditionRows(node: Node): Part[] {
  return [...(isReady(node) ? [] : ['Ready']), ...pressuresOf(node)].map((type) => {
    const { message = 'The kubelet has not reported.' } = conditionOf(node.status, type) ?? {};
    const label = type === 'Ready' ? 'Not Ready' : type;
    return { look: { id: type, label, icon: 'warning', color: WARNING, description: message, tooltip: message } };
  });
}

function findingRow({ id, severity, title, message, pod }: NodeFinding): Part {
  const look = {
    id: `${id}/${pod?.metadata.uid ?? ''}`,
    label: title,
    icon: severity,
    color: severity === 'warning' ? WARNING : undefined,
    description: pod?.metadata.namespace,
    tooltip: `${title}\n${message}`,
    contextValue: pod ? 'pod' : id === 'control-plane-takes-pods' ? 'untainted' : undefined,
  };
  return { pod: pod && podRef(pod), look };
}

// The taints that Kubernetes manages only repeat the node's state.
const taintRows = ({ spec: { taints = [] } }: Node): Part[] =>
  taints
    .filter((taint) => !isManaged(taint))
    .map(taintText)
    .map((taint) => ({
      taint,
      look: { id: `taint/${taint}`, label: taint, icon: 'shield', tooltip: `Taint ${taint}`, contextValue: 'taint' },
    }));

function podRow(pod: Pod): Part {
  const { uid, name, namespace } = pod.metadata;
  const state = isTerminating(pod) ? 'Terminating' : (pod.status?.phase ?? 'Pending');
  const run = runName(runOfPod(pod)!);
  const tooltip = `${name}\n${state}, for ${run} in namespace ${namespace}`;
  const icon = state === 'Running' ? 'play-circle' : 'clock';
  return { pod: podRef(pod), look: { id: uid, label: name, icon, description: run, tooltip, contextValue: 'pod' } };
}

function factRows({ status }: Node, { pods, fault }: NodePods): Part[] {
  const { containerRuntimeVersion, kubeletVersion } = status?.nodeInfo ?? {};
  const finished = pods?.filter(hasEnded).length ?? 0;
  const label = pods ? plural(pods.length - finished, 'pod') : fault ? 'Pods unavailable' : 'Loading pods…';
  const description = fault ? (pods ? 'out of date' : fault.message) : finished ? `and ${finished} finished` : '';
  // It is empty until a kubelet has reported, and one row without a label makes the editor drop them all.
  const runtime = containerRuntimeVersion?.replace('://', ' ') || 'Runtime not reported';
  return [
    { look: { id: 'count', label, icon: fault ? 'debug-disconnect' : 'layers', description, tooltip: fault?.message } },
    {
      look: {
        id: 'runtime',
        label: runtime,
        icon: 'package',
        description: kubeletVersion && `kubelet ${kubeletVersion}`,
      },
    },
  ];
}
