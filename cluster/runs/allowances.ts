import type { Allowance, JsonObject } from '../../core/protocol';
import { allowanceKey, objectsOf } from './clock';
import type { Run } from './store';

interface Entry {
  key: string;
  value?: Allowance | null;
  asked: Promise<void>;
}

const MOST_RUNS = 1000;

/** Remembers what the language server says each run is allowed, and asks again only when that could have changed. */
export class Allowances {
  private readonly entries = new Map<string, Entry>();
  private readonly listeners = new Set<(uid: string) => void>();

  constructor(private readonly ask: (objects: JsonObject[]) => Promise<Allowance | null>) {}

  onDidLearn(listener: (uid: string) => void): void {
    this.listeners.add(listener);
  }

  /** What is known now. `onDidLearn` tells when there is more. */
  peek(run: Run): Allowance | null | undefined {
    return this.entry(run).value;
  }

  async get(run: Run): Promise<Allowance | null | undefined> {
    await this.entry(run).asked;
    return this.peek(run);
  }

  private entry(run: Run): Entry {
    const { uid } = run.object.metadata;
    const key = allowanceKey(run);
    const known = this.entries.get(uid);
    if (known?.key === key) return known;

    // Without an answer a run still shows the time that it has used.
    const asked = this.ask(objectsOf(run))
      .catch(() => null)
      .then((value) => {
        entry.value = value;
        this.listeners.forEach((listener) => listener(uid));
      });
    const entry: Entry = { key, value: known?.value, asked };
    this.entries.set(uid, entry);
    if (this.entries.size > MOST_RUNS) this.entries.delete(this.entries.keys().next().value!);
    return entry;
  }
}
