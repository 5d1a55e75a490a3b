/** Argo has five ways to write a length of time, and each field takes only some of them. */
import { formatDuration, guessDuration, MAX_DURATION, parseGoDuration, SECOND, type Nanos } from '../../base';
import { explainDurationError, type RuleId } from '../../model';

export interface Written {
  text: string;
  /** Set when YAML reads it as a number. */
  number?: number;
  isString: boolean;
}

export interface Refusal {
  rule: RuleId;
  /** Follows the quoted value. */
  reason: string;
  /** Values to offer in its place. A safe one has the same meaning. */
  instead?: { value: string | number; safe: boolean }[];
}

export type Spelling<T> = (written: Written) => T | Refusal;

export const isRefusal = (read: unknown): read is Refusal => typeof read === 'object';

const REFUSED = 'Argo refuses it.';
const AT_RUN_TIME = '`argo lint` accepts it, but the node ends in an error.';
const AT_FIRST_FAILURE = '`argo lint` accepts it, but the first failure ends in an error, with no retry.';
const WHOLE = /^[-+]?\d+$/;
const MAX_INT32 = 2 ** 31 - 1;

const sameAs = (value: string | number | undefined): Refusal['instead'] =>
  value === undefined ? [] : [{ value, safe: true }];
const notADuration = (reason: string, instead?: Refusal['instead']): Refusal => ({
  rule: 'invalid-duration',
  reason,
  instead,
});

const notRetries = (reason: string, instead?: Refusal['instead']): Refusal => ({
  rule: 'invalid-retries',
  reason,
  instead,
});

function inSeconds(text: string): number | undefined {
  const meant = WHOLE.test(text) ? BigInt(text) * SECOND : guessDuration(text);
  return meant !== undefined && meant > 0n && meant % SECOND === 0n ? Number(meant / SECOND) : undefined;
}

/** A whole number of seconds. Where `takesString`, it may be quoted. */
const seconds =
  (takesString: boolean, most: number, ifNotPositive: (count: bigint) => Nanos | Refusal): Spelling<Nanos> =>
  ({ text, number, isString }) => {
    const count = Number.isInteger(number)
      ? BigInt(number!)
      : takesString && isString && WHOLE.test(text)
        ? BigInt(text)
        : undefined;
    if (count === undefined) {
      const form = takesString ? 'a whole number of seconds' : 'a whole number of seconds, written without quotes';
      return notADuration(`is not ${form}. ${REFUSED}`, sameAs(inSeconds(text)));
    }
    if (!isString && count > most) return notADuration(`is more than the field can hold. ${REFUSED}`);
    return count <= 0n ? ifNotPositive(count) : count * SECOND > MAX_DURATION ? MAX_DURATION : count * SECOND;
  };

const expired = (effect: string): Refusal => ({
  rule: 'impossible-budget',
  reason: `is not "no limit": ${effect}. For no limit, leave the field out.`,
});

export const workflowDeadline = seconds(false, 2 ** 63 - 1024, () =>
  expired('the deadline has passed when the workflow starts'),
);

export const templateDeadline = seconds(true, MAX_INT32, (count) =>
  expired(count ? 'Argo refuses it' : 'Kubernetes refuses the pod'),
);

export const plainSeconds = seconds(false, 2 ** 63 - 1024, (count) =>
  count ? notADuration('is negative, and the field takes a number of seconds.') : 0n,
);

function goDuration(text: string, failure: string): Nanos | Refusal {
  const parsed = parseGoDuration(text);
  const meant = guessDuration(text);
  if (typeof parsed === 'string') {
    return notADuration(
      `is not a duration: ${explainDurationError(text, parsed)}. ${failure}`,
      sameAs(meant === undefined ? undefined : formatDuration(meant)),
    );
  }
  return parsed < 0n
    ? notADuration('is negative, so the time is up before it starts.', [{ value: text.slice(1), safe: false }])
    : parsed;
}

/** A Go duration, and never a bare number. */
const withUnit =
  (failure: string): Spelling<Nanos> =>
  ({ text, isString }) => {
    if (isString && !WHOLE.test(text)) return goDuration(text, failure);
    const instead = /^[\d.]*[1-9][\d.]*$/.test(text)
      ? ['s', 'm'].map((unit) => ({ value: text + unit, safe: false }))
      : [];
    return notADuration(
      `is not a duration: this field needs a unit, such as \`90s\` or \`1h30m\`. ${REFUSED}`,
      instead,
    );
  };

export const timeout: Spelling<Nanos> = (written) => {
  const read = withUnit(AT_RUN_TIME)(written);
  return read === 0n
    ? notADuration('is not "no limit": the time is up before the pod is made. For no limit, leave the field out.')
    : read;
};

export const containerSetDuration: Spelling<Nanos> = (written) =>
  written.isString ? goDuration(written.text, AT_RUN_TIME) : withUnit(REFUSED)(written);

/** A Go duration, or seconds in quotes. */
const durationOrSeconds =
  (failure: string): Spelling<Nanos> =>
  ({ text, number, isString }) => {
    if (isString) return goDuration(WHOLE.test(text) ? `${text}s` : text, failure);
    const instead = number !== undefined && number >= 0 ? `${number}s` : undefined;
    return notADuration(
      `is not a string: write a duration such as \`10s\`, or seconds in quotes. ${REFUSED}`,
      sameAs(instead),
    );
  };

export const wait = durationOrSeconds(AT_RUN_TIME);
export const backoffWait = durationOrSeconds(AT_FIRST_FAILURE);

function wholeNumber({ text, number, isString }: Written): number | Refusal {
  if (isString && WHOLE.test(text)) return Math.min(Number(text), MAX_INT32);
  if (Number.isInteger(number))
    return Math.abs(number!) <= MAX_INT32 ? number! : notRetries(`is more than the field can hold. ${REFUSED}`);
  return notRetries(`is not a whole number. ${isString ? AT_FIRST_FAILURE : REFUSED}`);
}

export const factor: Spelling<number> = wholeNumber;

export const count: Spelling<number> = (written) => {
  const read = wholeNumber(written);
  if (isRefusal(read) || read >= 0) return read;
  return notRetries('is negative, which is not "no limit": nothing is retried.', [{ value: 0, safe: false }]);
};

const POLICIES = ['Always', 'OnFailure', 'OnError', 'OnTransientError'];

export const policy: Spelling<string> = ({ text }) => {
  if (POLICIES.includes(text)) return text;
  const meant = POLICIES.find((known) => known.toLowerCase() === text.toLowerCase().replace(/[-_ ]/g, ''));
  const instead = meant ? sameAs(meant) : POLICIES.map((value) => ({ value, safe: false }));
  return notRetries(
    'is not a retry policy. They are `Always`, `OnFailure`, `OnError` and `OnTransientError`.',
    instead,
  );
};

export const expression: Spelling<string> = ({ text, isString }) =>
  isString
    ? text.trim()
    : notRetries(`is not a string: an expression needs quotes here. ${REFUSED}`, text ? sameAs(text) : []);

export const parallelism: Spelling<number> = ({ text, number }) => {
  if (Number.isInteger(number) && number! > 0) return number!;
  const instead = /^[1-9]\d*$/.test(text) ? sameAs(Number(text)) : [];
  const reason = Number.isInteger(number)
    ? 'is below 1, so the cluster refuses it.'
    : `is not a whole number, written without quotes. ${REFUSED}`;
  return { rule: 'impossible-budget', reason, instead };
};

export const anyText: Spelling<string> = ({ text }) => text;
