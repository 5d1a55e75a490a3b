import type { Event, ExtensionContext } from 'vscode';
import type { ActualAttempt, Requests } from '../core/protocol';

/** What the part of the extension that is always loaded offers to the cluster code, which loads on first use. */
export interface Host {
  context: ExtensionContext;
  request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method]['params'],
  ): Promise<Requests[Method]['result']>;
  openLiveTimeline(title: string): LiveTimeline;
}

/** A timeline of a run on a cluster, with what happened drawn over what was allowed. */
export interface LiveTimeline {
  /** `stale` says why the picture is no longer current. */
  update(run: Requests['headroom/timelineOf']['params'], attempts: ActualAttempt[], stale?: string): Promise<void>;
  onDidClose: Event<void>;
}
