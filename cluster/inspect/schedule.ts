import { messageOf } from '../../core/base';
import { isProblem } from '../kube';

export interface Request {
  /** What it would add, as the start of a sentence. */
  gives: string;
  /** The right that it needs, if any. */
  right?: string;
  everyMs: number;
}

/** Each refusal is a line in someone's audit log. */
const REFUSED_RETRY = 300_000;

/** Spaces out the optional requests of an inspection, and remembers why any of them fails. */
export class Schedule {
  private readonly due = new Map<Request, number>();
  private readonly failures = new Map<Request, { text: string; forbidden: boolean }>();

  /** Does `work` if it is due. Only an abort rejects. */
  async attempt(request: Request, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const began = Date.now();
    if (began < (this.due.get(request) ?? 0)) return;
    try {
      await work();
      this.failures.delete(request);
      this.due.set(request, began + request.everyMs);
    } catch (error) {
      signal.throwIfAborted();
      const forbidden = isProblem(error, 'forbidden');
      const why = forbidden ? `you lack ${request.right}.` : messageOf(error);
      this.failures.set(request, { text: `${request.gives}: ${why}`, forbidden });
      // A request that timed out must not hold up every sample.
      this.due.set(request, Date.now() + (forbidden ? REFUSED_RETRY : Math.max(request.everyMs, 15_000)));
    }
  }

  failed(request: Request): boolean {
    return this.failures.has(request);
  }

  forbidden(request: Request): boolean {
    return this.failures.get(request)?.forbidden ?? false;
  }

  /** For a request that is no longer needed. */
  forget(request: Request): void {
    this.failures.delete(request);
  }

  gaps(): string[] {
    return [...this.failures.values()].map(({ text }) => text);
  }
}
