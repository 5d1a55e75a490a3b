/** Whether a script's own shell refuses it. */
import { recentAnswers } from '../base';
import { finding, type Finding } from '../model/finding';
import { locator, type Scalar } from '../yaml';
import { blame } from './blame';
import { readFault, type Reading } from './faults';
import { SUBSTITUTION } from './fill';
import { shellScriptOf, type ParseShell, type ScriptFile } from './shells';
import { argumentsOf, type Node } from './tree';

/** Offsets hold. Kubernetes makes `$(` of `$$(`. */
const masked = (text: string): string =>
  text.replace(SUBSTITUTION, (tag) => `_${'x'.repeat(tag.length - 1)}`).replace(/\$\$(?=[({])/g, '_$$');

/** A substitution that stands alone may hold syntax: an operator in `[[ … ]]`, the branches of a `case`. */
function asSyntax(text: string): string[] {
  const marked = text.replace(SUBSTITUTION, '\0');
  return [
    marked.replace(/\[\[ (?=.{0,200}\0).{1,200}? \]\]/g, (test) => (/ \0 /.test(test) ? 'test' : test)),
    marked.replace(/(?<=(?:\bin|;;)\s{1,80})\0(?=[ \t]*\n)/g, ''),
  ].map((other) => masked(other.replaceAll('\0', '_')));
}

/** The script as dash and busybox read it, to which much of bash's syntax is plain words. */
function asOtherShells(text: string): string[] {
  const busybox = text
    .replace(/\$\{[^{}\n]*\}/g, (braces) => braces.replaceAll("'", '_'))
    .replace(/\[\[|\]\]|\b(select|coproc|time)\b|(?<=[\w$])\[/g, '_')
    .replace(/(?<![$(])\(\(/g, '( (');
  return [busybox, busybox.replace(/\bfunction\b|\$(?=')/g, '_')];
}

/** A file that is read in, or an alias, can change the grammar. */
const MAY_SET_EXTGLOB = /extglob|(?:^|[;&|]|then|do)[ \t]*(?:source|\.)[ \t]/m;
const ALIAS_OF_SYNTAX = /\balias[ \t]+[\w-]+=["']?(?:if|then|fi|for|while|do|done|case|esac|[{}()])(?!\w)/;

/** Many Tasks share a script, and an edit leaves most scripts as they were. */
const isSound = recentAnswers<boolean>(2000);

/** `argv` is a container's `command` and `args`, and `file` its script. */
export function syntaxFindings(parse: ParseShell, argv: Scalar[], file?: ScriptFile): Finding[] {
  const found = shellScriptOf(argv, file);
  if (!found || !/^(ba|a|da)?sh$/.test(found.shell)) return [];
  const { script, shell, flags } = found;
  const text = masked(script.text);
  const hasExtglob = flags.includes('extglob') || (/[?*+@!]\(/.test(text) && MAY_SET_EXTGLOB.test(text));
  const parses = (other: string): boolean => !readFault(parse, other, hasExtglob).fault;
  try {
    if (isSound(`${hasExtglob} ${text}`, () => parses(text))) return [];
    const reading = readFault(parse, text, hasExtglob);
    const { fault } = reading;
    if (!fault || endsBefore(reading, text, fault.pos) || ALIAS_OF_SYNTAX.test(text)) return [];
    // Two braces may be the script's own, and have been masked with one of its quotes.
    if (text !== script.text && [script.text, ...asSyntax(script.text)].some(parses)) return [];
    if (shell !== 'bash' && asOtherShells(text).some(parses)) return [];

    const { pos, reason } = blame(text, reading, fault, parses);
    // What is missing is told on the last word before the gap.
    const start = /\S/.test(text[pos] ?? '') ? pos : text.slice(0, pos).search(/(?<!\S)\S+\s*$/);
    const end = start + /^\S+/.exec(text.slice(start))![0].length;
    const message = `${reason}, so ${shell} stops with a syntax error.`;
    return [finding('script-syntax', locator(script)(start, end), message)];
  } catch (error) {
    // It is nested too deeply to walk.
    if (error instanceof RangeError) return [];
    throw error;
  }
}

/** A shell reads a line at a time, so it never sees what follows the line that ends it. */
const endsBefore = ({ statements }: Reading, text: string, pos: number): boolean =>
  statements.some((statement) => alwaysEnds(statement) && text.slice(statement.end, pos).includes('\n'));

function alwaysEnds(node: Node): boolean {
  switch (node.type) {
    case 'Command':
      return node.name?.value === 'exit' || (node.name?.value === 'exec' && argumentsOf(node).length > 0);
    case 'Statement':
      return !node.background && alwaysEnds(node.command);
    case 'AndOr':
      return alwaysEnds(node.commands[0]!) || (node.commands.length > 2 && node.commands.slice(-2).every(alwaysEnds));
    case 'BraceGroup':
      return node.end > node.pos && alwaysEnds(node.body);
    case 'CompoundList':
      return node.commands.some(alwaysEnds);
    case 'If':
      return (
        node.end > (node.else?.end ?? Infinity) &&
        [node.then, ...node.elif.map(({ then }) => then), node.else!].every(alwaysEnds)
      );
    default:
      return false;
  }
}
