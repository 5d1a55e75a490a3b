import { parse } from 'unbash';
import { allowanceOf, budgetOfObjects, createProject } from '../../core';
import type { Allowance, JsonObject } from '../../core/protocol';

/** What the language server answers to `headroom/allowance`. */
export function allowanceFor(objects: JsonObject[]): Allowance | null {
  const project = createProject({ parseShell: parse, settingsFor: () => ({}), repositoryOf: () => undefined });
  const budget = budgetOfObjects(project, '/', objects);
  return budget ? allowanceOf(budget.root) : null;
}
