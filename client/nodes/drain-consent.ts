// The questions between a plan and its drain. Nothing has been changed if one is dismissed.
import * as vscode from 'vscode';
import { planDrains, runName } from '../../cluster/drain';
import type { Consent, DrainOptions, NodeSnapshot, PipelineChoice, Plan, PlannedPod } from '../../cluster/drain';
import { fullName } from '../../cluster/kube';
import { formatElapsed, formatList, plural } from '../../core/base';
import { answer, confirm, noIcons, type Arguments } from '../shared';
import { warningsOf, type Subject } from './drain-view';

const CONSENTS: Record<Consent, { question: (pods: string) => string; loss: string; yes: string }> = {
  force: {
    question: (pods) => `Evict ${pods} that nothing will replace?`,
    loss: 'Gone for good',
    yes: 'Evict Anyway',
  },
  deleteEmptyDirData: {
    question: (pods) => `Delete the emptyDir data of ${pods}?`,
    loss: 'emptyDir data lost',
    yes: 'Delete the Data',
  },
};

const PIPELINE_ITEMS: Record<PipelineChoice, vscode.QuickPickItem> = {
  wait: { label: 'Wait for them', detail: 'The other pods leave meanwhile. No work is lost.' },
  stop: { label: 'Stop their runs', detail: 'The whole of each run ends, and its finally tasks or exit handlers run.' },
  evict: { label: 'Evict them', detail: 'Their work so far is lost. Expect each task to fail unless it is retried.' },
};

/** Time for a pipeline pod to end and be removed, once its own limit has passed. */
const WINDING_UP = 120;

const podsOf = (plans: Plan[]): PlannedPod[] => plans.flatMap(({ pods }) => pods);
const runsOf = (pods: PlannedPod[]): string[] => [
  ...new Set(pods.flatMap(({ run }) => (run ? `${runName(run)} in ${run.namespace}` : []))),
];
const listed = (heading: string, names: string[]): string[] =>
  names.length ? [`${heading}: ${formatList(names, 8)}.`] : [];

/** Resolves to the options that the user agreed to. `show` is given the plan each time that an answer changes it. */
export async function agreeOnDrain(
  { context, nodes }: Subject,
  snapshots: NodeSnapshot[],
  args: Arguments,
  given: DrainOptions,
  show: (plans: Plan[]) => void,
): Promise<DrainOptions> {
  const options = { ...given };
  const replan = (): Plan[] => {
    const plans = planDrains(snapshots, options);
    show(plans);
    return plans;
  };

  const working = podsOf(replan()).filter(({ run }) => run);
  if (working.length && !args.pipelinePods) options.pipelinePods = await pickPipelineChoice(working);
  for (const consent of ['force', 'deleteEmptyDirData'] as const) {
    const pods = podsOf(replan()).filter(({ needs }) => needs.includes(consent));
    if (!pods.length || options[consent]) continue;
    const { question, loss, yes } = CONSENTS[consent];
    await confirm(
      question(plural(pods.length, 'pod')),
      [`Context ${context}.`, ...listed(loss, pods.map(fullName))],
      yes,
    );
    options[consent] = true;
  }

  const plans = replan();
  const pods = podsOf(plans);
  const blocker = pods.find(({ action }) => action === 'block');
  if (blocker) throw new Error(`${fullName(blocker)} blocks the drain. ${blocker.reasons.join(' ')}`);

  const longest = Math.max(0, ...pods.map(({ action, secondsLeft = 0 }) => (action === 'wait' ? secondsLeft : 0)));
  const patient = Math.ceil((longest + WINDING_UP) / 60) * 60;
  const buttons = [
    'Drain',
    ...(longest > options.timeoutSeconds ? [`Drain, Waiting Up to ${formatElapsed(patient)}`] : []),
  ];
  const question = `Drain ${formatList(nodes)} on context "${context}"?`;
  const pressed = await confirm(
    question,
    [outline(pods, options), ...lossesOf(pods), ...warningsOf(plans)],
    ...buttons,
  );
  return {
    ...options,
    ...(pressed !== 'Drain' && { timeoutSeconds: patient }),
    shown: new Set(pods.map(({ uid }) => uid)),
  };
}

async function pickPipelineChoice(pods: PlannedPod[]): Promise<PipelineChoice> {
  const items = Object.entries(PIPELINE_ITEMS).map(([choice, item]) => ({ ...item, choice: choice as PipelineChoice }));
  const title = `${plural(pods.length, 'pipeline pod')} still working`;
  // The plan is open behind this, and the user may want to scroll it.
  const options = { title, placeHolder: noIcons(formatList(runsOf(pods))), ignoreFocusOut: true };
  return (await answer(vscode.window.showQuickPick(items, options))).choice;
}

function outline(pods: PlannedPod[], { timeoutSeconds, gracePeriodSeconds }: DrainOptions): string {
  const leaving = pods.filter(({ action }) => action !== 'skip');
  const namespaces = [...new Set(leaving.map(({ namespace }) => namespace))];
  const from = namespaces.length
    ? ` in ${namespaces.length > 1 ? 'namespaces' : 'namespace'} ${formatList(namespaces, 6)}`
    : '';
  const grace = gracePeriodSeconds === undefined ? '' : ` Each gets ${formatElapsed(gracePeriodSeconds)} to end.`;
  return `This cordons first, then removes ${plural(leaving.length, 'pod')}${from}.${grace} The time limit is ${formatElapsed(timeoutSeconds)} for each node.`;
}

/** What cannot be undone, and what is waited for so that it need not be. */
export function lossesOf(pods: PlannedPod[]): string[] {
  const needing = (consent: Consent): string[] => pods.filter(({ needs }) => needs.includes(consent)).map(fullName);
  const runs = (action: PlannedPod['action']): string[] =>
    runsOf(pods.filter((pod) => pod.action === action && !(pod.leftOver && action === 'evict')));
  return [
    ...listed(CONSENTS.force.loss, needing('force')),
    ...listed(CONSENTS.deleteEmptyDirData.loss, needing('deleteEmptyDirData')),
    ...listed('Pipeline work lost', runs('evict')),
    ...listed('Stopped', runs('stop')),
    ...listed('Waited for', runs('wait')),
  ];
}
