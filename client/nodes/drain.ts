// Plan and drain: prompts, progress and the page around cluster/drain.
import * as vscode from 'vscode';
import { drain, planDrains, snapshotNodes } from '../../cluster/drain';
import type { DrainOptions, DrainResult, NodeSnapshot } from '../../cluster/drain';
import type { Connection } from '../../cluster/kube';
import { formatList, messageOf } from '../../core/base';
import { briefly, mayPrompt, tell, warn, withCancel, type Arguments } from '../shared';
import type { Session } from '../shared/session';
import { agreeOnDrain } from './drain-consent';
import { drainOptionsOf } from './drain-options';
import type { Buttons, DrainPanels } from './drain-panel';
import { failurePage, planPage, progressLine, progressPage, resultPage, warningsOf, type Subject } from './drain-view';
import { chooseNodes } from './prompts';

export const takeSnapshots = (connection: Connection, nodes: string[], podSelector?: string): Promise<NodeSnapshot[]> =>
  briefly(`Looking at ${formatList(nodes)}`, (signal) => snapshotNodes({ connection, signal }, nodes, podSelector));

/** Runs a command again for the same nodes and context. It asks its questions afresh. */
const again =
  (command: string, args: Arguments, { context, nodes }: Subject) =>
  (): unknown =>
    vscode.commands.executeCommand(command, { ...args, context, node: nodes, confirm: true });

export function registerDrain(session: Session, panels: DrainPanels): void {
  const running = new Set<Subject>();
  const refuseIfRunning = ({ context, nodes }: Subject): void => {
    const busy = [...running].flatMap((other) => (other.context === context ? other.nodes : []));
    const node = nodes.find((name) => busy.includes(name));
    if (node) throw new Error(`${node} is already being drained. Wait for that drain, or cancel it.`);
  };

  session.command('headroom.planDrain', async (args) => {
    const options = drainOptionsOf(args);
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Plan a drain', several: true });
    const subject = { context: connection.context, nodes };
    const plans = planDrains(await takeSnapshots(connection, nodes, options.podSelector), options);
    if (mayPrompt(args)) {
      // The plan would take the place of that drain's page.
      refuseIfRunning(subject);
      panels.show(subject, planPage(subject, plans), {
        drain: again('headroom.drain', args, subject),
        replan: again('headroom.planDrain', args, subject),
      });
    }
    return { pods: plans.flatMap(({ pods }) => pods), warnings: warningsOf(plans) };
  });

  session.command('headroom.drain', async (args): Promise<DrainResult> => {
    let options = drainOptionsOf(args);
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Drain', several: true });
    const subject = { context: connection.context, nodes };
    const retry = again('headroom.drain', args, subject);
    refuseIfRunning(subject);
    if (mayPrompt(args)) {
      const snapshots = await takeSnapshots(connection, nodes, options.podSelector);
      const buttons = { drain: retry, replan: again('headroom.planDrain', args, subject) };
      options = await agreeOnDrain(subject, snapshots, args, options, (plans) =>
        panels.show(subject, planPage(subject, plans), buttons),
      );
      refuseIfRunning(subject);
    }

    running.add(subject);
    let result: DrainResult;
    try {
      result = await drainInView(panels, connection, subject, options);
    } catch (error) {
      panels.update(subject, failurePage(subject, messageOf(error)), { drain: retry });
      throw error;
    } finally {
      running.delete(subject);
    }

    const buttons = { drain: retry, uncordon: again('headroom.uncordon', {}, { ...subject, nodes: result.cordoned }) };
    panels.update(subject, resultPage(subject, result), buttons);
    if (mayPrompt(args)) void announce(result, buttons);
    else if (result.ending === 'failed') throw new Error(result.summary);
    return result;
  });
}

function drainInView(
  panels: DrainPanels,
  connection: Connection,
  subject: Subject,
  options: DrainOptions,
): Promise<DrainResult> {
  return withCancel(`Draining ${formatList(subject.nodes)}`, (cancelled, report) => {
    // Both the notification and the page have a Cancel.
    const stop = new AbortController();
    const cancel = (): void => stop.abort(new vscode.CancellationError());
    cancelled.addEventListener('abort', cancel);
    return drain(connection, subject.nodes, options, {
      signal: stop.signal,
      onProgress: (state) => {
        report(progressLine(state));
        panels.update(subject, progressPage(subject, state), { cancel });
      },
    });
  });
}

async function announce({ drained, summary, cordoned }: DrainResult, buttons: Buttons): Promise<void> {
  if (drained) return void tell(summary);
  const offers = ['Drain Again', ...(cordoned.length ? ['Uncordon'] : [])];
  const pressed = await warn(summary, ...offers);
  if (pressed) buttons[pressed === 'Uncordon' ? 'uncordon' : 'drain']?.();
}
