/** The requests of protocol.ts. */
import type { Connection } from 'vscode-languageserver/node';
import { liveTimeline, locateInWorkspace, runnablesOf, suggest, wantedRunsOf } from '../../core';
import { capitalise, unquoted } from '../../core/base';
import type { Requests } from '../../core/protocol';
import { pathOf } from './convert';
import type { State } from './state';
import { timelineFor } from './timeline';

type Handlers = { [Method in keyof Requests]: (params: Requests[Method]['params']) => Requests[Method]['result'] };

export function serveRequests(connection: Connection, state: State, onTrust: () => void): void {
  const { convert } = state;
  const handlers: Handlers = {
    'headroom/timeline': (asked) => timelineFor(state, asked),
    'headroom/timelineOf': ({ kind, definitions }) =>
      liveTimeline(state.current(), definitions, kind, state.home()) ?? null,
    'headroom/wantedRuns': ({ uri }) => wantedRunsOf(state.complete(), [pathOf(uri)]),
    'headroom/addHistory': ({ namespace, series }) => (state.loadHistory(series, namespace), null),
    'headroom/saveHistory': ({ uri, series }) => state.saveHistory(pathOf(uri), series),
    'headroom/trust': () => (onTrust(), null),
    'headroom/clearHistory': () => (state.loadHistory([]), null),
    'headroom/suggestTimeouts': ({ uri }) => {
      const { change, suggestions, notes } = suggest(state.complete(), [pathOf(uri)]);
      if (!change) return { refusal: notes.join(' ') };
      const reasons = suggestions.map(({ what, to, evidence }) =>
        unquoted(`${capitalise(what)}: ${to}\n  ${evidence.replaceAll('. ', '.\n  ')}`),
      );
      return { title: change.title, reasons, notes, changes: convert.edit(change).changes ?? {} };
    },
    'headroom/runnables': ({ uri }) => runnablesOf(state.complete(), pathOf(uri), convert.location),
    'headroom/locate': ({ uri, ...part }) => {
      const found = locateInWorkspace(state.current(), part, uri && pathOf(uri));
      return found ? { ...convert.location(found.span), what: found.what } : null;
    },
  };
  for (const [method, handler] of Object.entries(handlers))
    connection.onRequest(method, handler as (params: unknown) => unknown);
}
