import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { decode } from '../server/workspace/files';
import { writeWhole } from '../server/workspace/write';

const ENCODERS = {
  'utf-8': (text: string) => Buffer.from(`\ufeff${text}`),
  'utf-16le': (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'utf-16be': (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};

/** Gives the function that puts a new text in a user's file, saved as it is now. Throws if that would lose anything. */
export function rewriterOf(path: string): (text: string) => void {
  if (!statSync(path).isFile()) throw new Error('it is not a regular file');
  const bytes = readFileSync(path);
  const marked = getBOMEncoding(bytes);
  const encode = marked ? ENCODERS[marked] : (text: string) => Buffer.from(text);
  if (!encode(decode(bytes)).equals(bytes))
    throw new Error(`it is not ${(marked ?? 'utf-8').toUpperCase()}, so writing it would lose characters`);
  accessSync(path, constants.W_OK);
  return (text) => writeWhole(path, encode(text));
}
