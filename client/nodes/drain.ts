// Plan and drain: prompts, progress and the page around cluster/drain.
import * as vscode from 'vscode';
import { drain, drainOptionsOf, failurePage, nodeTarget, planDrains, planPage } from '../../cluster/drain';
import { planResultOf, progressLine, progressPage, resultPage, snapshotNodes } from '../../cluster/drain';
import type { Cordons, DrainOptions, DrainResult, Node, NodeSnapshot, Subject } from '../../cluster/drain';
import { find, isProblem, sleep, type Connection } from '../../cluster/kube';
import type { ArgumentsOf } from '../../core/arguments';
import { formatList, messageOf, secondsOf } from '../../core/base';
import { briefly, completeStep, mayPrompt, tell, warn, withCancel, type Arguments } from '../shared';
import type { Session } from '../shared/session';
import { agreeOnDrain } from './drain-consent';
import type { Buttons, DrainPanels } from './drain-panel';
import { askOnce, chooseNodes } from './prompts';
import { RunningDrains, type RunningDrain } from './running-drains';

const CORDON_POLL = 1500;

export const takeSnapshots = (connection: Connection, nodes: string[], podSelector?: string): Promise<NodeSnapshot[]> =>
  briefly(`Looking at ${formatList(nodes)}`, (signal) => snapshotNodes({ connection, signal }, nodes, podSelector));

/** Runs a command again for the same nodes and context. It asks its questions afresh. */
const again =
  (command: string, args: Arguments, { context, nodes }: Subject) =>
  (): unknown =>
    vscode.commands.executeCommand(command, { ...args, context, node: nodes, confirm: true });

export function registerDrain(session: Session, panels: DrainPanels): void {
  const running = session.own(new RunningDrains(panels));
  session.command('headroom.showDrain', () => running.choose());

  session.command('headroom.planDrain', async (args) => {
    const options = optionsOf(args);
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Plan a drain', several: true });
    const subject = { context: connection.context, nodes };
    const plans = planDrains(await takeSnapshots(connection, nodes, options.podSelector), options);
    if (mayPrompt(args)) {
      // The plan would take the place of that drain's page.
      running.refuse(subject, true);
      panels.show(subject, planPage(subject, plans), {
        drain: again('headroom.drain', args, subject),
        replan: again('headroom.planDrain', args, subject),
      });
    }
    completeStep('drain');
    return planResultOf(plans);
  });

  session.command('headroom.drain', async (args): Promise<DrainResult> => {
    const given = optionsOf(args);
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Drain', several: true });
    const subject = { context: connection.context, nodes };
    const retry = again('headroom.drain', args, subject);
    const agree = async (): Promise<DrainOptions> => {
      const snapshots = await takeSnapshots(connection, nodes, given.podSelector);
      const buttons = { drain: retry, replan: again('headroom.planDrain', args, subject) };
      return agreeOnDrain(subject, snapshots, args, given, (plans) =>
        panels.show(subject, planPage(subject, plans), buttons),
      );
    };
    running.refuse(subject, mayPrompt(args));
    const options = mayPrompt(args) ? await askOnce(connection, nodes, agree) : given;
    running.refuse(subject, mayPrompt(args));

    let result: DrainResult;
    try {
      result = await running.during(subject, (view) => drainInView(view, connection, subject, options));
    } catch (error) {
      panels.update(subject, failurePage(subject, messageOf(error)), { drain: retry });
      throw error;
    }

    const buttonsFor = (cordoned: string[]): Buttons => ({
      drain: retry,
      uncordon: again('headroom.uncordon', {}, { ...subject, nodes: cordoned }),
    });
    void showResult(panels, connection, subject, result, buttonsFor);
    if (mayPrompt(args)) void announce(result, buttonsFor(result.cordoned));
    else if (result.ending === 'failed') throw new Error(result.summary);
    return result;
  });
}

const optionsOf = (args: ArgumentsOf<'drain'>): DrainOptions =>
  drainOptionsOf({ ...args, timeoutSeconds: args.timeoutSeconds ?? configuredTimeout() });

function configuredTimeout(): number {
  const written = vscode.workspace.getConfiguration('headroom').get('drainTimeout', '15m');
  const seconds = secondsOf(written) ?? 0;
  if (seconds > 0) return seconds;
  throw new Error(`The setting headroom.drainTimeout is "${written}". Write a duration such as 15m or 1h30m.`);
}

function drainInView(
  view: RunningDrain,
  connection: Connection,
  subject: Subject,
  options: DrainOptions,
): Promise<DrainResult> {
  return withCancel(`Draining ${formatList(subject.nodes)}`, (cancelled, report) => {
    // Both the notification and the page have a Cancel.
    const stop = new AbortController();
    const cancel = (): void => stop.abort(new vscode.CancellationError());
    cancelled.addEventListener('abort', cancel);
    view.update(progressPage(subject, { pods: [], runs: [] }), { cancel });
    return drain(connection, subject.nodes, options, {
      signal: stop.signal,
      onProgress: (state) => {
        report(progressLine(state));
        view.update(progressPage(subject, state), { cancel });
      },
    });
  });
}

/** Follows the cordons for as long as the page is on screen, because anyone may lift them. */
async function showResult(
  panels: DrainPanels,
  connection: Connection,
  subject: Subject,
  result: DrainResult,
  buttonsFor: (cordoned: string[]) => Buttons,
): Promise<void> {
  const endedAt = new Date();
  let page = resultPage(subject, result, endedAt);
  panels.update(subject, page, buttonsFor(result.cordoned));
  for (let { cordoned } = result; cordoned.length;) {
    await sleep(CORDON_POLL);
    const isVisible = panels.isVisible(subject, page);
    if (isVisible === undefined) return;
    if (!isVisible) continue;

    let now: Cordons;
    let isLast = false;
    try {
      const nodes = await Promise.all(cordoned.map((name) => find<Node>(connection, nodeTarget(name))));
      cordoned = cordoned.filter((_, index) => nodes[index]?.spec.unschedulable);
      now = { cordoned };
    } catch (error) {
      now = { fault: messageOf(error) };
      // Another try at a login could open the user's browser again.
      isLast = isProblem(error, 'forbidden', 'login', 'config');
    }
    if (panels.isVisible(subject, page) === undefined) return;
    page = resultPage(subject, result, endedAt, now);
    panels.update(subject, page, buttonsFor(cordoned));
    if (isLast) return;
  }
}

async function announce({ drained, summary, cordoned }: DrainResult, buttons: Buttons): Promise<void> {
  if (drained) return void tell(summary);
  const offers = ['Drain Again', ...(cordoned.length ? ['Uncordon'] : [])];
  const pressed = await warn(summary, ...offers);
  if (pressed) buttons[pressed === 'Uncordon' ? 'uncordon' : 'drain']?.();
}
