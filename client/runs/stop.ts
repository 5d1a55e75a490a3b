import * as vscode from 'vscode';
import { deadline } from '../../cluster/kube';
import {
  formatStopEffects,
  formatStopResult,
  isStopClean,
  STOP_WAIT_SECONDS,
  strongerMode,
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
  type RunObject,
  type StopMode,
} from '../../core/run';
import { answer, confirm, mayPrompt, noIcons, optionalSeconds, showError, tell, warn, withCancel } from '../shared';
import { findRun, type Found } from './find';
import type { Services } from './services';

const READ_LOGS_MS = 5000;
/** The characters that fit in a line of a quick pick. */
const ONE_LINE = 85;

/** The runs that were stopped here, and had not ended when the wait did. */
const untold = new Set<string>();

export function registerStop(services: Services): void {
  services.session.watched.onDidChange(({ watched }) => tellLateEnd(services, watched.uid));

  services.session.command('headroom.stop', async (args): Promise<StopResult> => {
    const { mode: given, timeoutSeconds: seconds = configuredWait() } = args;
    const found = await findRun(services.session, args, { purpose: 'stop', only: 'active' });
    if (!mayPrompt(args)) return stop(services, found, given ?? 'cleanup', seconds);
    return askAndStop(services, found, given, seconds);
  });
}

/** Cleanup can outlast the wait, and then fail. */
function tellLateEnd(services: Services, uid: string): void {
  const watched = services.session.watched.get(uid);
  if (watched?.settled === false || !untold.delete(uid) || !watched) return;
  const { state, object } = watched.run;
  if (!state.stop || !isFinished(object)) return;
  const cleanup = cleanupOf(state);
  const message = `${state.kind} ${state.name} has now ended. ${formatCleanup(cleanup)}`.trim();
  tellEnd(services, uid, message, state.stop === 'now' || isCleanedUp(cleanup));
}

function tellEnd({ tree }: Services, uid: string, message: string, isClean: boolean): void {
  // Without a button, a notification is cut to one line, which ends before the cleanup is mentioned.
  void Promise.resolve(isClean ? tell(message) : warn(message, 'Show Run'))
    .then((pressed) => (pressed ? tree.reveal(uid) : undefined))
    .catch(showError);
}

function configuredWait(): number {
  const stopWaitSeconds = vscode.workspace.getConfiguration('headroom').get('stopWaitSeconds');
  return optionalSeconds({ stopWaitSeconds }, 'stopWaitSeconds') ?? STOP_WAIT_SECONDS;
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

async function askAndStop(
  services: Services,
  found: Found,
  given: StopMode | undefined,
  seconds: number,
): Promise<StopResult> {
  const mode = isFinished(found.run.object) ? 'cleanup' : await chooseMode(found, given);
  return stopAndTell(services, found, mode, seconds);
}

async function stopAndTell(services: Services, found: Found, mode: StopMode, seconds: number): Promise<StopResult> {
  const { uid } = found.run.state;
  // While the wait lasts, only it tells the end.
  untold.delete(uid);
  let result: StopResult | undefined;
  try {
    result = await stop(services, found, mode, seconds);
  } finally {
    if (!result?.runEnded) untold.add(uid);
    tellLateEnd(services, uid);
  }
  // What a further stop would cost depends on how far this one has come.
  const latest = (): Found => ({ ...found, run: services.session.watched.get(uid)?.run ?? found.run });
  const { state } = latest().run;
  const message = formatStopResult(state, result, seconds);
  if (result.stopped || result.stuck) {
    tellEnd(services, uid, message, isStopClean(result));
    return result;
  }

  const next = strongerMode(state, result);
  const [pod] = result.pods;
  const inspect = { context: found.connection.context, namespace: state.namespace, name: pod };
  const offers = [
    next && { title: MODE_LABELS[next], act: () => askAndStop(services, latest(), next, seconds) },
    pod && { title: 'Inspect Pod', act: () => vscode.commands.executeCommand('headroom.inspectPod', inspect) },
    { title: 'Keep Waiting', act: () => stopAndTell(services, found, result.mode, seconds) },
  ].filter((offer) => typeof offer === 'object');
  // The command's result does not wait for an answer that may never come.
  void Promise.resolve(warn(message, ...offers.map(({ title }) => title)))
    .then((pressed) => offers.find(({ title }) => title === pressed)?.act())
    .catch(showError);
  return result;
}
