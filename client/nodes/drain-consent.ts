// The questions between a plan and its drain. Nothing has been changed if one is dismissed.
import * as vscode from 'vscode';
import { blockersOf, isAwaited, losesNoWork, lossesOf, lossOf, namesOf, outlineOf } from '../../cluster/drain';
import { planDrains, podsNeeding, podsOf, runName, runsIn, runsOf, shownIn, warningsOf } from '../../cluster/drain';
import type { Consent, DrainOptions, NodeSnapshot, Plan, Subject } from '../../cluster/drain';
import { fullName } from '../../cluster/kube';
import { compact, formatElapsed, formatList, plural } from '../../core/base';
import type { RunRef } from '../../core/run';
import { answer, confirm, noIcons, type Arguments } from '../shared';

const CONSENTS: Record<Consent, { question: (pods: string) => string; yes: string }> = {
  force: {
    question: (pods) => `Evict ${pods} that nothing will replace?`,
    yes: 'Evict Anyway',
  },
  deleteEmptyDirData: {
    question: (pods) => `Delete the emptyDir data of ${pods}?`,
    yes: 'Delete the Data',
  },
};

type Choice = Pick<DrainOptions, 'pipelinePods' | 'waitForRuns'>;

/** Time for a pipeline pod to end and be removed, once its own limit has passed. */
const WINDING_UP = 120;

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

  replan();
  if (!args.pipelinePods) Object.assign(options, await pickPipelineChoice(snapshots, options));
  for (const consent of ['force', 'deleteEmptyDirData'] as const) {
    const plans = replan();
    const pods = podsNeeding(plans, consent);
    if (!pods.length || options[consent]) continue;
    const { question, yes } = CONSENTS[consent];
    await confirm(question(plural(pods.length, 'pod')), [`Context ${context}.`, ...lossOf(plans, consent)], yes);
    options[consent] = true;
  }

  const plans = replan();
  const pods = podsOf(plans);
  const [blocker] = blockersOf(plans);
  if (blocker) throw new Error(`${fullName(blocker)} blocks the drain. ${blocker.reasons.join(' ')}`);

  const longest = Math.max(
    0,
    ...[...pods, ...runsIn(plans)].map(({ action, secondsLeft = 0 }) => (action === 'wait' ? secondsLeft : 0)),
  );
  const patient = Math.ceil((longest + WINDING_UP) / 60) * 60;
  const buttons = [
    'Drain',
    ...(longest > options.timeoutSeconds ? [`Drain, Waiting Up to ${formatElapsed(patient)}`] : []),
  ];
  const question = `Drain ${formatList(nodes)} on context "${context}"?`;
  const pressed = await confirm(
    question,
    [outlineOf(plans, options), ...lossesOf(plans), ...warningsOf(plans)],
    ...buttons,
  );
  return {
    ...options,
    ...(pressed !== 'Drain' && { timeoutSeconds: patient }),
    shown: shownIn(plans),
  };
}

/** Asks only if there is pipeline work on the nodes, or tied to them. */
async function pickPipelineChoice(snapshots: NodeSnapshot[], given: DrainOptions): Promise<Choice | undefined> {
  const plans = planDrains(snapshots, given);
  const [working, tied] = [podsOf(plans).filter(({ run }) => run), runsIn(plans)];
  if (!working.length && !tied.length) return undefined;

  const isFirst = tied.some(isAwaited);
  const atRisk = tied.filter((run) => !isAwaited(run));
  const item = (
    label: string,
    choice: Choice,
    ...detail: (string | false | 0)[]
  ): vscode.QuickPickItem & { choice: Choice } => ({ label, choice, detail: noIcons(compact(...detail).join(' ')) });
  const mayFail = (runs: RunRef[]): string | 0 =>
    runs.length && `${formatList(runs.map(runName), 2)} may stall or fail.`;
  const items = [
    item(
      'Wait for them',
      { pipelinePods: 'wait' },
      isFirst ? 'The cordon waits for the runs that need the node.' : 'The other pods leave meanwhile.',
      mayFail(atRisk),
      losesNoWork(plans) && 'No work is lost.',
    ),
    ...(tied.length && given.waitForRuns
      ? [
          item(
            'Wait only for pods',
            { pipelinePods: 'wait', waitForRuns: false },
            'The drain starts now.',
            mayFail(tied),
          ),
        ]
      : []),
    item(
      'Stop their runs',
      { pipelinePods: 'stop' },
      'The whole of each run ends.',
      atRisk.length ? 'Cleanup that needs the node may not run.' : 'The plan will say which cleanup runs.',
    ),
    item(
      'Evict them',
      { pipelinePods: 'evict' },
      'Their work so far is lost. Expect each task to fail unless it is retried.',
    ),
  ];
  const title = compact(
    working.length && `${plural(working.length, 'pipeline pod')} still working`,
    tied.length && `${plural(tied.length, 'run')} tied to the node`,
  ).join(', ');
  // The plan is open behind this, and the user may want to scroll it.
  const placeHolder = noIcons(formatList(namesOf([...tied, ...runsOf(working)])));
  return (await answer(vscode.window.showQuickPick(items, { title, placeHolder, ignoreFocusOut: true }))).choice;
}
