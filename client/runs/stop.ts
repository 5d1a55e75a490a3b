import * as vscode from 'vscode';
import { deadline } from '../../cluster/kube/time';
import { isFinished, refOf } from '../../cluster/runs/kinds';
import { withChildren } from '../../cluster/runs/lookup';
import { MODE_WORDS, modesOf, STOP_MODES, strongerModes, type StopMode } from '../../cluster/runs/modes';
import type { RunObject } from '../../cluster/runs/objects';
import { stopRun, type StopResult } from '../../cluster/runs/stop';
import { consequences, outcome } from '../../cluster/runs/stop-words';
import { mayPrompt, optionalChoice, optionalSeconds } from '../shared/arguments';
import { answer, withCancel } from '../shared/progress';
import { showError } from '../shared/session';
import { noIcons, plain } from '../shared/text';
import { findRun, type Found } from './find';
import type { Services } from './services';

const DEFAULT_WAIT_SECONDS = 60;
const READ_LOGS_MS = 5000;

export function registerStop(services: Services): void {
  services.session.command('headroom.stop', async (args): Promise<StopResult> => {
    const given = optionalChoice(args, 'mode', STOP_MODES);
    const seconds = optionalSeconds(args, 'timeoutSeconds') ?? configuredWait();
    const found = await findRun(services.session, args, { purpose: 'stop', only: 'active' });
    if (!mayPrompt(args)) return stop(services, found, given ?? 'cleanup', seconds);
    const mode = isFinished(found.run.object) ? 'cleanup' : await chooseMode(found, given);
    return stopAndTell(services, found, mode, seconds);
  });
}

function configuredWait(): number {
  const stopWaitSeconds = vscode.workspace.getConfiguration('headroom').get('stopWaitSeconds');
  return optionalSeconds({ stopWaitSeconds }, 'stopWaitSeconds') ?? DEFAULT_WAIT_SECONDS;
}

async function chooseMode({ to, run: { state } }: Found, given?: StopMode): Promise<StopMode> {
  const title = `Stop ${state.kind} ${state.name} on ${to.context} / ${state.namespace}`;
  // A mode that the kind does not have needs no question: the stop itself refuses it.
  if (given && !modesOf(state.kind).includes(given)) return given;
  const only = given ?? (state.kind === 'TaskRun' ? 'now' : undefined);
  if (only) {
    const button = state.kind === 'TaskRun' ? 'Stop' : MODE_WORDS[only];
    await answer(
      vscode.window.showWarningMessage(
        plain(`${title}?`),
        { modal: true, detail: plain(consequences(state, only)) },
        button,
      ),
    );
    return only;
  }
  // The default comes first, where Enter takes it.
  const choices = (['cleanup', 'finish', 'now'] as const)
    .filter((mode) => mode === state.stop || strongerModes(state.kind, state.stop).includes(mode))
    .map((mode) => ({
      mode,
      label: MODE_WORDS[mode],
      description: mode === state.stop ? 'already requested' : undefined,
      detail: noIcons(consequences(state, mode)),
    }));
  return (await answer(vscode.window.showQuickPick(choices, { title, placeHolder: 'Choose how to stop it' }))).mode;
}

function stop({ logs }: Services, found: Found, mode: StopMode, timeoutSeconds: number): Promise<StopResult> {
  const { to, run } = found;
  return withCancel(`Stopping ${run.state.name}`, (signal, report) => {
    // Logs are worth a short wait, but no fault in reading them may prevent the stop.
    const beforeStop = async (object: RunObject): Promise<void> => {
      report('reading its logs first');
      found.watch();
      const limit = deadline(READ_LOGS_MS, signal);
      const latest = await withChildren(to, object, limit.signal).catch(() => run);
      await logs.catchUp(to, latest.state, limit.signal);
      limit.end();
    };
    return stopRun(to, refOf(run.object), {
      mode,
      timeoutSeconds,
      signal,
      beforeStop,
      onProgress: ({ runEnded, pods }) =>
        report(`waiting for ${runEnded ? pods.join(', ') : 'it'} to end. Cancel ends the wait, not the stop.`),
    });
  });
}

async function stopAndTell(services: Services, found: Found, mode: StopMode, seconds: number): Promise<StopResult> {
  const result = await stop(services, found, mode, seconds);
  const { state } = services.session.watched.get(found.run.state.uid)?.run ?? found.run;
  const message = plain(outcome(state, result, seconds));
  if (result.stopped) {
    void vscode.window.showInformationMessage(message);
    return result;
  }

  const [next] = result.runEnded ? [] : strongerModes(state.kind, result.mode);
  const [pod] = result.pods;
  const inspect = { context: found.to.context, namespace: state.namespace, name: pod };
  const offers = [
    next && {
      title: MODE_WORDS[next],
      act: async () => stopAndTell(services, found, await chooseMode(found, next), seconds),
    },
    pod && { title: 'Inspect Pod', act: () => vscode.commands.executeCommand('headroom.inspectPod', inspect) },
    { title: 'Keep Waiting', act: () => stopAndTell(services, found, result.mode, seconds) },
  ].filter((offer) => typeof offer === 'object');
  // The command's result does not wait for an answer that may never come.
  void Promise.resolve(vscode.window.showWarningMessage(message, ...offers))
    .then((offer) => offer?.act())
    .catch(showError);
  return result;
}
