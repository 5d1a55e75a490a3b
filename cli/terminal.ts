/** Text from a file must not drive the terminal. Each replacement is one character, so columns hold. */
export const printable = (text: string, keep = ''): string =>
  text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (character) =>
    keep.includes(character) ? character : character === '\t' ? ' ' : '\ufffd',
  );
