import * as vscode from 'vscode';
import { deadline } from '../../cluster/kube';
import {
  formatStopEffects,
  formatStopResult,
  isStopClean,
  stopRun,
  withChildren,
  type StopResult,
} from '../../cluster/runs';
import { isFinished, stopModes } from '../../core/engines';
import {
  cleanupOf,
  formatCleanup,
  isCleanedUp,
  MODE_LABELS,
  refOf,
  STOP_MODES,
  type RunObject,
  type StopMode,
} from '../../core/run';
import {
  answer,
  confirm,
  mayPrompt,
  noIcons,
  optionalChoice,
  optionalSeconds,
  showError,
  tell,
  warn,
  withCancel,
} from '../shared';
import { findRun, type Found } from './find';
import type { Services } from './services';

const DEFAULT_WAIT_SECONDS = 60;
const READ_LOGS_MS = 5000;
const ONE_LINE = 110;

/** The runs that were stopped here, and whose end has yet to be told. */
const untold = new Set<string>();

export function registerStop(services: Services): void {
  // Cleanup can outlast the wait, and then fail.
  services.session.watched.onDidChange(({ type, watched: { uid, run } }) => {
    if (type === 'added' || type === 'changed' || !untold.delete(uid)) return;
    if (!run.state.stop || !isFinished(run.object)) return;
    const cleanup = cleanupOf(run.state);
    const show = run.state.stop === 'now' || isCleanedUp(cleanup) ? tell : warn;
    void show(`${run.state.kind} ${run.state.name} has now ended. ${formatCleanup(cleanup)}`.trim());
  });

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

async function chooseMode({ connection, run: { state } }: Found, given?: StopMode): Promise<StopMode> {
  const title = `Stop ${state.kind} ${state.name} on ${connection.context} / ${state.namespace}`;
  // A mode that the kind does not have needs no question: the stop itself refuses it.
  if (given && !stopModes(state.kind).includes(given)) return given;
  const only = given ?? (state.terms ? undefined : 'now');
  if (only) {
    const button = state.terms ? MODE_LABELS[only] : 'Stop';
    await confirm(`${title}?`, [formatStopEffects(state, only)], button);
    return only;
  }
  // The default comes first, where Enter takes it. A queued run has nothing to clean up.
  const order: StopMode[] = state.held === 'queued' ? ['now', 'cleanup'] : ['cleanup', 'finish', 'now'];
  const choices = order
    .filter((mode) => mode === state.stop || stopModes(state.kind, state.stop).includes(mode))
    .map((mode) => ({
      mode,
      label: MODE_LABELS[mode],
      description: mode === state.stop ? 'already requested' : undefined,
      detail: noIcons(formatStopEffects(state, mode)),
    }));
  const picked = await answer(vscode.window.showQuickPick(choices, { title, placeHolder: 'Choose how to stop it' }));
  // The list shows only one line of each choice.
  if (picked.detail.length > ONE_LINE)
    await confirm(`${title}?`, [formatStopEffects(state, picked.mode)], picked.label);
  return picked.mode;
}

function stop({ logs }: Services, found: Found, mode: StopMode, timeoutSeconds: number): Promise<StopResult> {
  const { connection, run } = found;
  return withCancel(`Stopping ${run.state.name}`, (signal, report) => {
    // Logs are worth a short wait, but no fault in reading them may prevent the stop.
    const beforeStop = async (object: RunObject): Promise<void> => {
      report('reading its logs first');
      found.watch();
      const limit = deadline(READ_LOGS_MS, signal);
      const latest = await withChildren(connection, object, limit.signal).catch(() => run);
      await logs.catchUp(connection, latest.state, limit.signal);
      limit.end();
    };
    return stopRun(connection, refOf(run.object), {
      mode,
      timeoutSeconds,
      signal,
      beforeStop,
      onProgress: ({ runEnded, pods, childRuns }) =>
        report(
          `waiting for ${runEnded ? [...childRuns, ...pods].join(', ') : 'it'} to end. Cancel ends the wait, not the stop.`,
        ),
    });
  });
}

async function stopAndTell(services: Services, found: Found, mode: StopMode, seconds: number): Promise<StopResult> {
  untold.add(found.run.state.uid);
  const result = await stop(services, found, mode, seconds);
  if (result.runEnded) untold.delete(found.run.state.uid);
  const { state } = services.session.watched.get(found.run.state.uid)?.run ?? found.run;
  const message = formatStopResult(state, result, seconds);
  if (result.stopped || result.stuck) {
    void (isStopClean(result) ? tell : warn)(message);
    return result;
  }

  const [next] = result.runEnded ? [] : stopModes(state.kind, result.mode);
  const [pod] = result.pods;
  const inspect = { context: found.connection.context, namespace: state.namespace, name: pod };
  const offers = [
    next && {
      title: MODE_LABELS[next],
      act: async () => stopAndTell(services, found, await chooseMode(found, next), seconds),
    },
    pod && { title: 'Inspect Pod', act: () => vscode.commands.executeCommand('headroom.inspectPod', inspect) },
    { title: 'Keep Waiting', act: () => stopAndTell(services, found, result.mode, seconds) },
  ].filter((offer) => typeof offer === 'object');
  // The command's result does not wait for an answer that may never come.
  void Promise.resolve(warn(message, ...offers.map(({ title }) => title)))
    .then((pressed) => offers.find(({ title }) => title === pressed)?.act())
    .catch(showError);
  return result;
}
