/** The requests of protocol.ts. */
import type { Connection } from 'vscode-languageserver/node';
import {
  allowanceOf,
  budgetOfObjects,
  choiceAt,
  choicesOf,
  countMatchingRuns,
  historyQueriesOf,
  locateInWorkspace,
  NO_HISTORY,
  runnablesOf,
  suggestTimeouts,
  timelineOf,
  withRuns,
} from '../../core';
import { withNodes } from '../../core/engines/argo/compressed-nodes';
import type { Requests } from '../../core/protocol';
import { pathOf } from './convert';
import type { State } from './state';

type Handlers = { [Method in keyof Requests]: (params: Requests[Method]['params']) => Requests[Method]['result'] };

export function serveRequests(connection: Connection, state: State): void {
  const { convert } = state;
  const handlers: Handlers = {
    'headroom/timeline': ({ uri, id, line = 0 }) => {
      const path = pathOf(uri);
      const choices = choicesOf(state.current(), path);
      const chosen =
        choices.find((choice) => choice.id === id) ??
        choiceAt(choices, path, convert.offsetAt(path, { line, character: Infinity }));
      if (!chosen) return null;
      return {
        choices: choices.map(({ id, label }) => ({ id, label })),
        id: chosen.id,
        timeline: timelineOf(chosen, chosen.analysis.subject.kind, convert.location),
      };
    },
    'headroom/timelineOf': ({ objects }) => {
      const budget = budgetOfObjects(state.current(), state.home(), objects);
      return budget ? timelineOf(budget, budget.analysis.subject.kind, () => undefined) : null;
    },
    'headroom/allowance': ({ objects }) => {
      const budget = budgetOfObjects(state.current(), state.home(), objects);
      return budget ? allowanceOf(budget.root) : null;
    },
    'headroom/historyQueries': ({ uri }) => historyQueriesOf(state.current(), pathOf(uri)),
    'headroom/addHistory': ({ uri, objects }) => {
      state.setHistory(withRuns(state.current().history(), objects.map(withNodes)));
      return countMatchingRuns(state.current(), [pathOf(uri)]);
    },
    'headroom/clearHistory': () => (state.setHistory(NO_HISTORY), null),
    'headroom/suggestTimeouts': ({ uri }) => {
      const change = suggestTimeouts(state.complete(pathOf(uri)), pathOf(uri));
      return typeof change === 'string'
        ? { refusal: change }
        : { title: change.title, changes: convert.edit(change).changes ?? {} };
    },
    'headroom/runnables': ({ uri }) => runnablesOf(state.complete(pathOf(uri)), pathOf(uri), convert.location),
    'headroom/locate': ({ run, path, uri }) => {
      const span = locateInWorkspace(state.current(), run, path, uri && pathOf(uri));
      return span ? convert.location(span) : null;
    },
  };
  for (const [method, handler] of Object.entries(handlers))
    connection.onRequest(method, handler as (params: unknown) => unknown);
}
