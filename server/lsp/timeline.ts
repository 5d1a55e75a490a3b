import { createHash } from 'node:crypto';
import { choiceAt, choicesOf, followChoice, timelineOf, unpadded, type Project } from '../../core';
import type { Requests } from '../../core/protocol';
import { pathOf } from './convert';
import type { State } from './state';

type Request = Requests['headroom/timeline'];

function digestOf(text: string): string {
  const bare = unpadded(text);
  return `${bare.length} ${createHash('sha256').update(bare).digest('hex')}`;
}

/** A file that is gone is looked for by its text, since nothing reports a move by git or a terminal as a move. */
function presentPath(project: Project, path: string, digest: string | undefined): string {
  if (project.documentOf(path) || !digest) return path;
  const length = parseInt(digest);
  return (
    project.documents().find(({ text }) => unpadded(text).length === length && digestOf(text) === digest)?.path ?? path
  );
}

export function timelineFor(state: State, asked: Request['params']): Request['result'] {
  const { convert } = state;
  const { id, line = 0 } = asked;
  const project = asked.isRestored ? state.complete() : state.current();
  const path = presentPath(project, pathOf(asked.uri), asked.digest);
  const choices = choicesOf(project, path);
  const before = asked.choices?.map((choice) => choice.id);
  const chosen =
    id && before
      ? followChoice(project, choices, id, before)
      : (choices.find((choice) => choice.id === id) ??
        choiceAt(project, choices, path, convert.offsetAt(path, { line, character: Infinity })));
  if (!chosen) return null;
  return {
    uri: convert.uriOf(path),
    id: chosen.id,
    choices: choices.map(({ id, label }) => ({ id, label })),
    digest: digestOf(project.documentOf(path)?.text ?? ''),
    timeline: timelineOf(chosen, chosen.analysis.subject.kind, convert.location),
  };
}
