/** Text from a file must not drive the terminal. Each replacement is one character, so columns hold. */
export const printable = (text: string, keep = ''): string =>
  text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (character) =>
    keep.includes(character) ? character : character === '\t' ? ' ' : '\ufffd',
  );

/** A CI runner takes a line that starts with `::`, or that holds `##[` or `##vso[`, for a command. */
export const inert = (text: string, keep = ''): string =>
  printable(text, keep)
    .replace(/^(\s*)::/gm, '$1./::')
    .replace(/##(?=\w*\[)/g, '## ');

/** What `inert` would change is written as an escape, so that the values stay as they are. */
export const formatJson = (value: unknown): string =>
  `${JSON.stringify(value, null, 2)}\n`.replace(
    /[\x7f-\x9f\p{Zl}\p{Zp}\p{Bidi_Control}]|#(?=#\w*\[)/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
