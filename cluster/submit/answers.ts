// What a run leaves open, and the user's answers to it.
import type { Json, JsonObject } from '../../core/base';
import { formatDifferences } from './format';
import { parametersOf, parseAnswers, setParameters, type Parameter } from './parameters';
import { planRun, type Draft } from './submit';
import { parseBindings, setWorkspaces, unboundWorkspaces, type Workspace } from './workspaces';

export interface Answers {
  parameters: Map<string, Json>;
  workspaces: Map<string, JsonObject>;
}

export interface Questions {
  parameters: Parameter[];
  workspaces: Workspace[];
  answers: Answers;
}

/** Throws if what the caller gave does not suit the run. */
export function questionsOf({ run, definition }: Draft, params: JsonObject = {}, bindings: JsonObject = {}): Questions {
  const [parameters, workspaces] = [parametersOf(run, definition), unboundWorkspaces(run, definition)];
  const answers = {
    parameters: parseAnswers(run, parameters, params, definition !== undefined),
    workspaces: parseBindings(workspaces, bindings),
  };
  return { parameters, workspaces, answers };
}

/** Writes the answers into the draft. Returns how it would then differ from applying the files. */
export function fillIn(draft: Draft, { parameters, workspaces, answers }: Questions): string[] {
  setParameters(draft.run, parameters, answers.parameters);
  setWorkspaces(draft.run, workspaces, answers.workspaces);
  return formatDifferences(planRun(draft));
}
