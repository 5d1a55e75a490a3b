/** `tools` in `.headroom.yaml`: a team's own entries for the table of programs that give up after a time. */
import { code, didYouMean, nearMissOf, parseGoDuration } from '../base';
import type { Tool } from '../script';
import { asScalar, get, type Mapping, type Node, type Span } from '../yaml';

type Fail = (span: Span, message: string) => void;

const KEYS = ['command', 'flags', 'unit', 'default'];
const EXAMPLE = '`{ command: acme deploy, flags: [--wait-for] }`';

/** An entry with a mistake is left out. */
export function readTools(list: Node, fail: Fail): Tool[] {
  const refuse = (span: Span, message: string): [] => (fail(span, message), []);
  if (list.kind !== 'sequence') return refuse(list.span, `\`tools\` must be a list of entries such as ${EXAMPLE}.`);
  return list.items.flatMap((item) =>
    item.kind === 'mapping' ? readTool(item, refuse) : refuse(item.span, `A tool is a mapping such as ${EXAMPLE}.`),
  );
}

function readTool(entry: Mapping, refuse: (span: Span, message: string) => []): Tool | [] {
  const stray = [...entry.entries.values()].find(({ name }) => !KEYS.includes(name));
  if (stray) {
    const advice = didYouMean(nearMissOf(stray.name, KEYS)) ?? ' It has `command`, `flags`, `unit` and `default`.';
    return refuse(stray.key, `A tool has no ${code(stray.name)}.${advice}`);
  }
  const must = (key: string, what: string): [] =>
    refuse(get(entry, key)?.span ?? entry.span, `A tool's ${code(key)} must be ${what}.`);
  const textOf = (node: Node | undefined): string => asScalar(node)?.text ?? '';

  const command = textOf(get(entry, 'command')).trim().replace(/\s+/g, ' ');
  if (!/^[\w./][\w./+-]*( \w[\w.:-]*)*$/.test(command))
    return must('command', 'a program, with its subcommands if any');
  const listed = get(entry, 'flags');
  const flags = listed?.kind === 'sequence' ? listed.items.map(textOf) : undefined;
  if (!flags?.every((flag) => /^--?\w[\w.-]*$/.test(flag)))
    return must('flags', 'a list such as `[--timeout, -t]`, or `[]` to leave the program alone');

  const [unit, fallback] = [get(entry, 'unit'), get(entry, 'default')];
  if (unit && !/^(ms|s|m|h)$/.test(textOf(unit))) return must('unit', '`ms`, `s`, `m` or `h`');
  const durationOf = (text: string): bigint | undefined => {
    const amount = parseGoDuration(text);
    return typeof amount === 'bigint' && amount > 0n ? amount : undefined;
  };
  if (fallback && !durationOf(textOf(fallback))) return must('default', 'a duration such as 10m');
  if (fallback && !flags.length) return must('flags', 'those that replace its `default`');
  return { command, flags, unit: unit && durationOf(`1${textOf(unit)}`), default: durationOf(textOf(fallback)) };
}
