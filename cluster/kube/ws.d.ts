// The published types of `ws` leave out its frame reader.
declare module 'ws' {
  import { Writable } from 'node:stream';

  export class Receiver extends Writable {
    constructor(options: { maxPayload: number });
  }
}
