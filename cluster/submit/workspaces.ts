import { isObject, named, objectOf, objectsOf, textOf, type JsonObject } from '../../core/base';

export interface Workspace {
  name: string;
  description?: string;
  /** The binding if nobody answers. An optional workspace has none. */
  fallback?: JsonObject;
}

export const newClaim = (storage: string): JsonObject => ({
  volumeClaimTemplate: { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } } },
});

/** The workspaces that `definition`, a Pipeline's or Task's spec, declares and `run` does not bind. */
export function unboundWorkspaces(run: JsonObject, definition: JsonObject = {}): Workspace[] {
  const tasks = [...objectsOf(definition.tasks), ...objectsOf(definition.finally)];
  return objectsOf(definition.workspaces).flatMap((declared): Workspace[] => {
    const name = textOf(declared.name);
    if (!name || named(objectOf(run.spec).workspaces, name)) return [];
    const users = tasks.filter((task) =>
      objectsOf(task.workspaces).some((use) => (use.workspace ?? use.name) === name),
    );
    // Each pod gets its own emptyDir, so tasks that share a workspace would not see each other's files.
    const fallback = users.length > 1 ? newClaim('1Gi') : { emptyDir: {} };
    return [{ name, description: textOf(declared.description), fallback: declared.optional ? undefined : fallback }];
  });
}

/** Checks the `workspaces` of a command. */
export function parseBindings(workspaces: Workspace[], given: JsonObject): Map<string, JsonObject> {
  const bindings = Object.entries(given).map(([name, binding]): [string, JsonObject] => {
    if (!workspaces.some((workspace) => workspace.name === name))
      throw new Error(`There is no unbound workspace "${name}".`);
    if (!isObject(binding)) throw new Error(`Workspace "${name}" needs a binding, such as {"emptyDir": {}}.`);
    return [name, binding];
  });
  return new Map(bindings);
}

/** An empty binding leaves a workspace unbound. */
export function setWorkspaces(run: JsonObject, workspaces: Workspace[], answers: Map<string, JsonObject>): void {
  const bindings = workspaces.flatMap(({ name, fallback = {} }) => {
    const binding = answers.get(name) ?? fallback;
    return Object.keys(binding).length ? [{ name, ...binding }] : [];
  });
  const spec = objectOf(run.spec);
  if (bindings.length) spec.workspaces = [...objectsOf(spec.workspaces), ...bindings];
}

export function showBinding({ emptyDir, volumeClaimTemplate, ...existing }: JsonObject = {}): string {
  if (emptyDir) return 'an empty folder for each task';
  if (volumeClaimTemplate) {
    const { storage } = objectOf(objectOf(objectOf(objectOf(volumeClaimTemplate).spec).resources).requests);
    return `a new volume of ${textOf(storage)}`;
  }
  const [kind, source] = Object.entries(existing)[0] ?? [];
  return kind ? `${kind} ${textOf(Object.values(objectOf(source))[0])}` : 'not bound';
}
