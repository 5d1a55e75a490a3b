import { actualAttempts } from '../../core';
import { isActive } from '../../core/run';
import { findRun } from './find';
import type { Services } from './services';

export function registerTimeline({ session }: Services): void {
  session.command('headroom.showRunTimeline', async (args) => {
    const watched = (await findRun(session, args, { purpose: 'draw', remembered: true })).watch();
    const timeline = session.host.openLiveTimeline(watched.run.state.name);
    let now = Date.now();
    let dismissed = false;
    const draw = (): Promise<void> => {
      const { run } = watched;
      const stale = dismissed && isActive(run.state) ? 'The run is no longer being watched.' : watched.stale;
      // A stale picture must not go on growing as if the run were known to be alive.
      if (!stale) now = Date.now();
      return timeline.update({ kind: run.state.kind, definitions: run.definitions }, actualAttempts(run, now), stale);
    };

    const ticks = setInterval(() => isActive(watched.run.state) && !watched.stale && void draw(), 1000);
    const changes = session.watched.onDidChange((event) => {
      if (event.watched !== watched) return;
      dismissed = event.type === 'dismissed';
      if (dismissed) stop();
      void draw();
    });
    const stop = (): void => {
      clearInterval(ticks);
      changes.dispose();
    };
    timeline.onDidClose(stop);
    await draw();
  });
}
