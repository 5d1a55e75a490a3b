import * as vscode from 'vscode';
import {
  applyChanges,
  CONTROL_PLANE_TAINT,
  isManaged,
  isOpenControlPlane,
  nodeTarget,
  parseChanges,
  planTaint,
  taint,
  taintAndUncordon,
  taintText,
  type Node,
  type Taint,
  lossesOf,
  taintPage,
  type Subject,
} from '../../cluster/drain';
import { fullName, get, isProblem, type Connection } from '../../cluster/kube';
import { formatList, plural, type TaintChange } from '../../core/base';
import { answer, askableText, briefly, confirm, mayPrompt, plain, tell, type Arguments } from '../shared';
import type { Session } from '../shared/session';
import { CORDONED } from './cordon';
import { takeSnapshots } from './drain';
import type { DrainPanels } from './drain-panel';
import { chooseNodes, type NodeChoice } from './prompts';

type Parse = typeof parseChanges;

interface Variant extends NodeChoice {
  parse: Parse;
  ask(node: Node, parse: Parse): Thenable<string | undefined>;
  write: typeof taint;
}

const ownTaints = ({ spec }: Node): Taint[] => (spec.taints ?? []).filter((one) => !isManaged(one));

const VARIANTS: Record<`headroom.${'taint' | 'removeTaint' | 'taintAndUncordon'}`, Variant> = {
  'headroom.taint': { verb: 'Taint', parse: parseChanges, ask: typeTaint, write: taint },
  'headroom.removeTaint': {
    verb: 'Remove Taint',
    only: [(node) => ownTaints(node).length > 0, 'No node has a taint to remove'],
    // The dash at the end is optional here.
    parse: (text) => parseChanges(text.replace(/[^\s-](?=\s|$)/g, '$&-')),
    ask: pickTaint,
    write: taint,
  },
  'headroom.taintAndUncordon': {
    verb: 'Taint and Uncordon',
    only: CORDONED,
    parse: (text) => {
      const changes = parseChanges(text);
      // A taint that Kubernetes manages would pass the read-back, and be gone a moment after the uncordon.
      const lasts = 'error' in changes || changes.some((change) => change.action === 'add' && !isManaged(change));
      return lasts ? changes : { error: 'This adds no taint that stays. Add one, as key=value:Effect or key:Effect.' };
    },
    ask: typeTaint,
    write: taintAndUncordon,
  },
};

export function registerTaint(session: Session, panels: DrainPanels): void {
  for (const [id, variant] of Object.entries(VARIANTS)) {
    session.command(id as keyof typeof VARIANTS, (args) => changeTaints(session, panels, variant, args));
  }
}

async function changeTaints(
  session: Session,
  panels: DrainPanels,
  variant: Variant,
  args: Arguments,
): Promise<{ node: string; taints: Taint[]; cordoned: boolean }> {
  const { verb, parse, write } = variant;
  const read = (text: string): TaintChange[] => {
    const parsed = parse(text);
    if ('error' in parsed) throw new Error(parsed.error);
    return parsed;
  };
  const given = askableText(args, 'taint');
  let changes = given === undefined ? [] : read(given);
  const { connection, nodes } = await chooseNodes(session, args, variant);
  const name = nodes[0]!;

  if (mayPrompt(args)) {
    const node = await briefly(`Looking at ${name}`, (signal) => get<Node>(connection, nodeTarget(name), { signal }));
    if (!changes.length) changes = read(await answer(variant.ask(node, parse)));
    const { added, removed } = difference(node, changes);
    const evicting = added.filter(({ effect }) => effect === 'NoExecute');
    const effects = [
      ...removed.map((one) => `Removes ${taintText(one)}.`),
      ...added.map((one) => `Adds ${taintText(one)}: ${EFFECTS[one.effect]}`),
      ...(added.length + removed.length ? [] : ['Its taints are already as asked.']),
      ...(write === taintAndUncordon ? ['It is uncordoned only once the cluster confirms the taint.'] : []),
      ...(evicting.length ? await deletions(panels, connection, name, changes, evicting) : []),
    ];
    await confirm(`Change the taints of ${name} on context "${connection.context}"?`, effects, verb).finally(() => {
      if (evicting.length) panels.close(previewOf(connection, name));
    });
  }

  const { spec } = await briefly(`Changing the taints of ${name}`, (signal) =>
    write(connection, name, changes, signal),
  );
  const [taints, cordoned] = [spec.taints ?? [], !!spec.unschedulable];
  if (mayPrompt(args)) {
    const own = taints.filter((one) => !isManaged(one)).map(taintText);
    const has = own.length
      ? `${own.length > 1 ? 'the taints' : 'the taint'} ${formatList(own)}`
      : 'no taints of its own';
    void tell(`${name} has ${has}, and is ${cordoned ? '' : 'not '}cordoned.`);
  }
  return { node: name, taints, cordoned };
}

const EFFECTS: Record<Taint['effect'], string> = {
  NoSchedule: 'new pods are kept off unless they tolerate it.',
  PreferNoSchedule: 'new pods go elsewhere if they can.',
  NoExecute: 'every pod that does not tolerate it is deleted, whatever its disruption budget says.',
};

function difference({ spec: { taints = [] } }: Node, changes: TaintChange[]): { added: Taint[]; removed: Taint[] } {
  const after = applyChanges(taints, changes);
  return { added: after.filter((one) => !taints.includes(one)), removed: taints.filter((one) => !after.includes(one)) };
}

const previewOf = ({ context }: Connection, name: string): Subject => ({ context, nodes: [name], verb: 'Taint' });

async function deletions(
  panels: DrainPanels,
  connection: Connection,
  name: string,
  changes: TaintChange[],
  evicting: Taint[],
): Promise<string[]> {
  try {
    const plan = planTaint((await takeSnapshots(connection, [name]))[0]!, changes);
    const subject = previewOf(connection, name);
    if (!plan.pods.length) return ['Every pod that is there now tolerates it.'];
    panels.show(subject, taintPage(subject, formatList(evicting.map(taintText)), plan));
    const deleted = `${plural(plan.pods.length, 'pod')} will be deleted: ${formatList(plan.pods.map(fullName), 8)}.`;
    return [deleted, ...lossesOf([plan]), ...plan.warnings];
  } catch (error) {
    if (isProblem(error, 'forbidden')) return [`Which pods will be deleted is not known. ${error.message}`];
    throw error;
  }
}

function typeTaint(node: Node, parse: Parse): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: `Taint ${node.metadata.name}`,
    value: isOpenControlPlane(node) ? CONTROL_PLANE_TAINT : '',
    placeHolder: 'key=value:NoSchedule',
    prompt: "In kubectl's syntax. A dash at the end removes a taint.",
    ignoreFocusOut: true,
    validateInput: (text) => {
      const changes = parse(text);
      if ('error' in changes) return plain(changes.error);
      const severity = vscode.InputBoxValidationSeverity.Warning;
      if (changes.some(isManaged))
        return { severity, message: 'Kubernetes manages this taint, and will undo the change.' };
      const evicts = changes.some(({ action, effect }) => action === 'add' && effect === 'NoExecute');
      return evicts ? { severity, message: `With NoExecute, ${EFFECTS.NoExecute}` } : undefined;
    },
  });
}

function pickTaint(node: Node): Thenable<string | undefined> {
  const taints = ownTaints(node).map(taintText);
  if (!taints.length) throw new Error(`${node.metadata.name} has no taint to remove.`);
  return vscode.window.showQuickPick(taints, {
    title: `Remove a taint from ${node.metadata.name}`,
    ignoreFocusOut: true,
  });
}
