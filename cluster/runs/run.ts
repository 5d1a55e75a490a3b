import { parse } from 'unbash';
import { definitionsOf, planDefinitions, readRun } from '../../core/engines';
import { workFinder, type FoundWork, type RunModel, type RunObject, type RunState, type WorkId } from '../../core/run';

/** A run as of one moment. A change makes a new one, so identity tells whether anything happened. */
export class Run implements RunModel {
  private known?: RunState;
  private text?: string;
  private plan?: { definitions: string; find?: RunModel['find'] };

  /** `earlier` is the same run as it last was. Its definition seldom changes, so what was made of it is kept. */
  constructor(
    readonly object: RunObject,
    readonly children: RunObject[] = [],
    earlier?: Run,
  ) {
    this.plan = earlier?.plan;
  }

  /** Read on first use, because most runs of a busy namespace are never looked at. */
  get state(): RunState {
    return (this.known ??= readRun(this.object, this.children));
  }

  get definitions(): string {
    return (this.text ??= this.state.phase === 'unknown' ? '[]' : definitionsOf(this.object, this.children));
  }

  find(id: WorkId): FoundWork | undefined {
    const { definitions } = this;
    if (this.plan?.definitions !== definitions) {
      const root = planDefinitions(definitions, parse)?.root;
      this.plan = { definitions, find: root && workFinder(root) };
    }
    // The same string from here on, which compares at once.
    this.text = this.plan.definitions;
    return this.plan.find?.(id);
  }
}
