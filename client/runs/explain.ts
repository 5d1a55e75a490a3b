import type { WatchedRun } from '../../cluster/runs';
import { explainRun, isActive, type RunExplanation } from '../../core/run';
import { mayPrompt, present, showError, tell, warn } from '../shared';
import { findRun } from './find';
import type { Services } from './services';

export function registerExplain({ session }: Services): void {
  session.command('headroom.explainRun', async (args): Promise<RunExplanation> => {
    const { run } = await findRun(session, args, { purpose: 'explain', only: 'finished', remembered: true });
    const { kind, name } = run.state;
    const explanation = explainRun(run);
    if (!explanation) throw new Error(isActive(run.state) ? `${kind} ${name} has not ended yet.` : run.state.hidden);
    if (mayPrompt(args)) void present(`Why ${kind} ${name} ended`, explanation.lines);
    return explanation;
  });
}

/** Says how a run ended, once it has. A stop reports its own result. */
export function announceEnd({ session, tree }: Services, target: WatchedRun): void {
  const listener = session.watched.onDidChange(({ type, watched }) => {
    if (watched !== target || type === 'added' || type === 'changed') return;
    listener.dispose();
    if (type === 'dismissed') return;
    const { state } = watched.run;
    const explanation = explainRun(watched.run);
    if (!explanation && watched.deleted) void warn(`${state.name} was deleted before it ended.`);
    if (!explanation || explanation.ending === 'stop') return;
    const message = `${state.name}: ${explanation.lines.join(' ')}`;
    // A button also makes the notification open at its full height.
    const shown =
      explanation.ending === 'succeeded' ? tell(message) : warn(message, watched.deleted ? 'OK' : 'Show Run');
    void Promise.resolve(shown)
      .then((pressed) => (pressed ? tree.reveal(state.uid) : undefined))
      .catch(showError);
  });
}
