/** Splits words into options, with the variables and parameters that are known put in. */
import type { Text } from './launch';

export interface Option {
  text: string;
  /** The word that it was written in, and the variable whose value that is. */
  written: Text;
  variable?: string;
  isFilled?: boolean;
  /** It may turn out to be any options at all. */
  isUnknown?: boolean;
}

export interface Environment {
  values: Map<string, Option[]>;
  /** Other variables may be set too. */
  open: boolean;
  /** A text with the engine's parameters filled in, if all are known. */
  fill: (text: string) => string | undefined;
}

const OPTION = /-[DP][\w.]+=(?:"[^"]*"|'[^']*')|(?:\{\{.*?\}\}|\$\{[^{}]*\}|\$\([^()]*\)|\S)+/g;
const PARAMETER = /\{\{|\$\([\w-]+[.[]/;
/** `$A`, `${A}`, `${A[@]}`, `${A:-default}`, and the `$(A)` of Kubernetes. */
const VARIABLE = /\$(?:(\w+)|\{(\w+)(?:\[[@*]\])?(?::?[-=]([^{}]*))?\}|\((\w+)\))/g;
/** A variable that doubles at each line would otherwise grow without end. */
const MOST_OPTIONS = 200;

export const unknownOption = (written: Text): Option => ({ text: '', written, isUnknown: true });

export function optionsOf(env: Environment, written: Text, text = written.text, variable?: string): Option[] {
  const split = (part: string, isFilled: boolean): Option[] =>
    (part.match(OPTION) ?? []).flatMap((quoted) => {
      const filled = !isFilled && PARAMETER.test(quoted) ? env.fill(quoted) : undefined;
      if (filled !== undefined) return split(filled, true);

      const option: Option = { text: quoted.replace(/["']/g, ''), written, variable, isFilled };
      const [only] = option.text.matchAll(VARIABLE);
      if (only?.[0] !== option.text) return withValues(env, option);
      const value = env.values.get(only[1] ?? only[2] ?? only[4]!);
      if (value) return value;
      // A variable that nothing sets is empty, and `$(name)` is then a command.
      const isUnknown = only[4] !== undefined || env.open;
      return isUnknown ? { ...option, isUnknown } : split(only[3] ?? '', isFilled);
    });
  const options = split(text, false);
  return options.length > MOST_OPTIONS ? [unknownOption(written)] : options;
}

function withValues({ values, open }: Environment, option: Option): Option {
  let { isFilled } = option;
  const text = option.text.replace(
    VARIABLE,
    (whole, bare?: string, braced?: string, fallback?: string, held?: string) => {
      const value = values.get(bare ?? braced ?? held!);
      if (!value) return (!open && fallback) || whole;
      isFilled ||= value[0]?.isFilled;
      return value.length === 1 && !value[0]!.isUnknown && value[0]!.text.length < 100 ? value[0]!.text : whole;
    },
  );
  return { ...option, text, isFilled, isUnknown: /^(\$[({]|\{\{|`)/.test(text) };
}
