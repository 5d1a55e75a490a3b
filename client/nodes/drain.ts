// Plan and drain: prompts, progress and the page around cluster/nodes.
import * as vscode from 'vscode';
import { drain, type DrainResult } from '../../cluster/drain/drain';
import { planDrains, type DrainOptions } from '../../cluster/drain/plan';
import { surveyNodes, type Reach, type Survey } from '../../cluster/drain/survey';
import type { Connection } from '../../cluster/kube/connection';
import { messageOf } from '../../cluster/kube/errors';
import { enumerate } from '../../cluster/runs/words';
import { mayPrompt, type Arguments } from '../shared/arguments';
import { withCancel } from '../shared/progress';
import type { Session } from '../shared/session';
import { plain } from '../shared/text';
import { agreeOnDrain } from './drain-consent';
import { drainOptionsOf } from './drain-options';
import type { Buttons, DrainPanels } from './drain-panel';
import { failurePage, planPage, progressLine, progressPage, resultPage, warningsOf, type Subject } from './drain-view';
import { briefly, chooseNodes, tell } from './prompts';

const allowanceFrom =
  ({ host }: Session): Reach['allowance'] =>
  (objects) =>
    host.request('headroom/allowance', { objects });

export const survey = (session: Session, to: Connection, nodes: string[], podSelector?: string): Promise<Survey[]> =>
  briefly(`Looking at ${enumerate(nodes)}`, (signal) =>
    surveyNodes({ to, signal, allowance: allowanceFrom(session) }, nodes, podSelector),
  );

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
    const { to, nodes } = await chooseNodes(session, args, { verb: 'Plan a drain', several: true });
    const subject = { context: to.context, nodes };
    const plans = planDrains(await survey(session, to, nodes, options.podSelector), options);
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
    const { to, nodes } = await chooseNodes(session, args, { verb: 'Drain', several: true });
    const subject = { context: to.context, nodes };
    const retry = again('headroom.drain', args, subject);
    refuseIfRunning(subject);
    if (mayPrompt(args)) {
      const surveys = await survey(session, to, nodes, options.podSelector);
      const buttons = { drain: retry, replan: again('headroom.planDrain', args, subject) };
      options = await agreeOnDrain(subject, surveys, args, options, (plans) =>
        panels.show(subject, planPage(subject, plans), buttons),
      );
      refuseIfRunning(subject);
    }

    running.add(subject);
    let result: DrainResult;
    try {
      result = await drainInView(session, panels, to, subject, options);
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
  session: Session,
  panels: DrainPanels,
  to: Connection,
  subject: Subject,
  options: DrainOptions,
): Promise<DrainResult> {
  return withCancel(`Draining ${enumerate(subject.nodes)}`, (cancelled, report) => {
    // Both the notification and the page have a Cancel.
    const stop = new AbortController();
    const cancel = (): void => stop.abort(new vscode.CancellationError());
    cancelled.addEventListener('abort', cancel);
    return drain(to, subject.nodes, options, {
      signal: stop.signal,
      allowance: allowanceFrom(session),
      onProgress: (state) => {
        report(progressLine(state));
        panels.update(subject, progressPage(subject, state), { cancel });
      },
    });
  });
}

async function announce({ drained, summary, cordoned }: DrainResult, buttons: Buttons): Promise<void> {
  if (drained) return tell(summary);
  const offers = ['Drain Again', ...(cordoned.length ? ['Uncordon'] : [])];
  const pressed = await vscode.window.showWarningMessage(plain(summary), ...offers);
  if (pressed) buttons[pressed === 'Uncordon' ? 'uncordon' : 'drain']?.();
}
