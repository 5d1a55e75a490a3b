// The end of one container's log, fed with what the kubelet sends for `timestamps=true`.
import { StringDecoder } from 'node:string_decoder';

const STAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;

export class LogBuffer {
  /** Whether earlier output was dropped to stay within the limit. */
  truncated = false;
  private kept = '';
  private partial = '';
  private decoder = new StringDecoder();
  private latest?: bigint;
  /** How many lines bore the latest time, and how many of those a resumed read has yet to repeat. */
  private atLatest = 0;
  private repeats?: number;
  private shown = '';

  constructor(private readonly limit: number) {}

  get text(): string {
    return (this.kept + this.shown).slice(-this.limit);
  }

  get size(): number {
    return Math.min(this.kept.length + this.shown.length, this.limit);
  }

  /** Gives up its whole lines, for a reader that prints them. */
  take(): string {
    const lines = this.kept;
    this.kept = '';
    return lines;
  }

  /** Prepares for another read, and returns its `sinceTime`. That is in whole seconds, so some lines come again. */
  resume(): string | undefined {
    this.partial = '';
    this.decoder = new StringDecoder();
    if (this.latest === undefined) return undefined;
    this.repeats = this.atLatest;
    return new Date(Number(this.latest / 1_000_000_000n) * 1000).toISOString().replace('.000', '');
  }

  push(chunk: Buffer): void {
    const lines = (this.partial + this.decoder.write(chunk)).split('\n');
    this.partial = lines.pop()!;
    const before = this.kept.length;
    for (const line of lines) this.kept += this.accept(line);
    const prefix = STAMP.exec(this.partial)?.[0];
    if (prefix && this.partial.length > this.limit * 2) this.partial = prefix + this.partial.slice(-this.limit);
    // An unfinished line stays on show until a later read brings it again.
    if (prefix && !this.isOld(this.partial)) this.shown = this.partial.slice(prefix.length);
    else if (this.kept.length > before) this.shown = '';

    this.truncated ||= this.kept.length + this.shown.length > this.limit;
    // Copying is put off until there is a good deal to drop.
    if (this.kept.length > this.limit * 1.25) this.kept = Buffer.from(this.kept.slice(-this.limit)).toString();
  }

  private isOld(line: string): boolean {
    const time = timeOf(line)!;
    return this.repeats !== undefined && (time < this.latest! || (time === this.latest && this.repeats > 0));
  }

  private accept(line: string): string {
    const time = timeOf(line);
    // Not the container's output, but the kubelet's complaint that it has gone.
    if (time === undefined) return '';
    if (this.isOld(line)) {
      if (time === this.latest) this.repeats!--;
      return '';
    }
    this.repeats = undefined;
    if (time === this.latest) this.atLatest++;
    else if (this.latest === undefined || time > this.latest) [this.latest, this.atLatest] = [time, 1];
    return `${line.slice(line.indexOf(' ') + 1)}\n`;
  }
}

function timeOf(line: string): bigint | undefined {
  const [, seconds, fraction = '', zone] = STAMP.exec(line) ?? [];
  const millis = Date.parse(`${seconds}${zone}`);
  return Number.isNaN(millis) ? undefined : BigInt(millis) * 1_000_000n + BigInt(fraction.padEnd(9, '0'));
}
