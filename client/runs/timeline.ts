import { actualAttempts } from '../../core';
import { isActive } from '../../core/run';
import { showError } from '../shared';
import { findRun } from './find';
import type { Services } from './services';

export function registerTimeline({ session }: Services): void {
  session.command('headroom.showRunTimeline', async (args) => {
    const watched = (await findRun(session, args, { purpose: 'draw', remembered: true })).watch();
    const timeline = session.host.openLiveTimeline(watched.run.state.name);
    let now = Date.now();
    let dismissed = false;
    const draw = async (): Promise<void> => {
      const { run } = watched;
      const stale = dismissed && isActive(run.state) ? 'The run is no longer being watched.' : watched.stale;
      // A stale picture must not go on growing as if the run were known to be alive.
      if (!stale) now = Date.now();
      await timeline.update({ kind: run.state.kind, definitions: run.definitions }, actualAttempts(run, now), stale);
    };

    const redraw = (): void => void draw().catch((error) => (stop(), showError(error)));
    const ticks = setInterval(() => isActive(watched.run.state) && !watched.stale && redraw(), 1000);
    const changes = session.watched.onDidChange((event) => {
      if (event.watched !== watched) return;
      dismissed = event.type === 'dismissed';
      if (dismissed) stop();
      redraw();
    });
    const stop = (): void => {
      clearInterval(ticks);
      changes.dispose();
    };
    timeline.onDidClose(stop);
    await draw();
  });
}
