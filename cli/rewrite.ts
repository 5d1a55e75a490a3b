import { isUtf8 } from 'node:buffer';
import { accessSync, constants, readFileSync, statSync, writeFileSync } from 'node:fs';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** Gives the function that puts a new text in a user's file. Throws if that would lose anything. */
export function rewriterOf(path: string): (text: string) => void {
  if (!statSync(path).isFile()) throw new Error('it is not a regular file');
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) throw new Error('it is not UTF-8, so writing it would lose characters');
  accessSync(path, constants.W_OK);
  return (text) => writeFileSync(path, (bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) ? '\ufeff' : '') + text);
}
