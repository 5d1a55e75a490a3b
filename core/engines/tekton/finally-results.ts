/** A `finally` task is skipped when a result that it uses was not written, as after the failure that it is there for. */
import { code, finding, type Finding, type Mention } from '../../model';
import { get, mappingsAt, scalarsAt, scalarsIn, textAt, type Mapping } from '../../yaml';

const STATUS = /\$\(tasks\.([\w-]+\.)?(status|reason)\)/;
/** One that only shows or publishes a result has nothing to do without it. */
const FOR_FAILURES =
  /(^|[-_.])(clean|tear-?down|de(lete|stroy|provision|allocate|register|commission)|remove|release($|[-_](?!note))|dispose|discard|cancel|kill|wipe|prune|reset|scale-?down|return|un(register|lock|install|deploy|mount)|free|stop|shut-?down|terminate|drop|purge|revoke|roll-?back|restore|close|notif|alert|report|slack|e?mail|gather|(collect|save|upload|archive)[-_](\w+[-_])?(log|artifact))/i;

/** A `when` that a failure does not pass. */
function isForSuccess(guard: Mapping): boolean {
  const values = scalarsAt(guard, 'values').map(({ text }) => text);
  const isAboutStatus = STATUS.test(textAt(guard, 'input') ?? '');
  if (textAt(guard, 'cel')) return /(==\s*['"]Succeeded|!=\s*['"]Failed)/.test(textAt(guard, 'cel')!);
  return isAboutStatus && values.includes('Failed') === (textAt(guard, 'operator') === 'notin');
}

export function checkFinallyResults(task: Mapping, [first]: Mention[]): Finding[] {
  const guards = mappingsAt(task, 'when');
  // A `when` on a result shows that its author means the task to depend on it.
  const isMeant =
    guards.some(isForSuccess) || scalarsIn(get(task, 'when')).some(({ text }) => text.includes('.results.'));
  if (!first || isMeant || task.open) return [];
  const name = textAt(task, 'name') ?? '';
  const scalars = scalarsIn(task);
  const resolved = mappingsAt(task, 'taskRef', 'params').find((param) => textAt(param, 'name') === 'name');
  const names = [name, textAt(task, 'taskRef', 'name') ?? textAt(resolved, 'value') ?? ''];
  if (!names.some((one) => FOR_FAILURES.test(one)) && !scalars.some(({ text }) => STATUS.test(text))) return [];

  const message = `${code(name)} uses a result of ${code(first.name)}, so it is skipped if ${code(first.name)} fails, times out or never starts before writing that. Pass the value in a parameter or a workspace instead.`;
  return [finding('finally-at-risk', first.span, message)];
}
