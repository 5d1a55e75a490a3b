export const MAX_FILE_BYTES = 10 * 1024 * 1024;
export const MAX_DEPTH = 200;
/** The most values that the aliases of one document may stand for. */
export const MAX_ALIASED_VALUES = 1_000_000;

export const TOO_LARGE = 'it is larger than the limit of 10 MiB';
export const TOO_DEEP = `it is nested deeper than the limit of ${MAX_DEPTH} levels`;
export const TOO_MANY_ALIASES = 'its aliases expand to more than the limit of 1,000,000 values';

/** Ends the reading of a document. */
export class Unreadable extends Error {
  constructor(
    reason: string,
    readonly offset: number,
  ) {
    super(reason);
  }
}

export const isTooLarge = (text: string): boolean =>
  text.length * 3 > MAX_FILE_BYTES && Buffer.byteLength(text) > MAX_FILE_BYTES;
