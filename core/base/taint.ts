import { isLabelValue, isQualifiedName } from './kube-names';

export const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;
export type TaintEffect = (typeof TAINT_EFFECTS)[number];

export type TaintChange =
  | { action: 'add'; key: string; value: string; effect: TaintEffect }
  /** With no effect, every taint with the key is removed. */
  | { action: 'remove'; key: string; effect?: TaintEffect };

const NAME_RULE = 'at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end';
const EFFECT_LIST = 'NoSchedule, PreferNoSchedule or NoExecute';

/** kubectl takes any other argument for the name of a node. */
export const looksLikeTaint = (argument: string): boolean => /[=:]|-$/.test(argument);

/** Reads one argument of `kubectl taint`, or says why kubectl would refuse it. */
export function parseTaint(text: string): TaintChange | { error: string } {
  const removing = text.endsWith('-');
  const [pair = '', written, ...extraEffects] = (removing ? text.slice(0, -1) : text).split(':');
  const [key = '', value, ...extraValues] = pair.split('=');
  const effect = TAINT_EFFECTS.find((known) => known === written);

  if (extraEffects.length || extraValues.length) return { error: 'a taint has at most one "=" and one ":"' };
  if (written === undefined && !removing) return { error: `a taint needs an effect after a colon: ${EFFECT_LIST}` };
  if (written === undefined && value !== undefined) return { error: 'remove a taint with key- or key:Effect-' };
  if (written !== undefined && !effect) return { error: `the effect must be exactly ${EFFECT_LIST}` };
  if (!isQualifiedName(key)) return { error: `the key must be an optional DNS prefix and "/", then ${NAME_RULE}` };
  if (value && !isLabelValue(value)) return { error: `the value must be ${NAME_RULE}` };

  return removing || !effect ? { action: 'remove', key, effect } : { action: 'add', key, value: value ?? '', effect };
}
