import { hasReached } from '../../base';
import { code, knowsField, version, type Planner } from '../../model';
import type { Span } from '../../yaml';

/** The first release line with each field. */
const SINCE = {
  timeout: version(2, 11),
  templateDefaults: version(3, 1),
  expression: version(3, 2),
  cap: version(3, 7),
  pendingTimeout: version(4, 1),
};

/** Backoff stopped being waited without a limit partway through 3.3. */
export const skipsBackoffWithoutLimit = ({ settings }: Planner): boolean =>
  hasReached(settings.argoVersion, version(3, 4));

/** Until 3.5 an expression left the policy at `OnFailure`. */
export const expressionImpliesAlways = ({ settings }: Planner): boolean =>
  hasReached(settings.argoVersion, version(3, 5));

export const supports = (planner: Planner, field: keyof typeof SINCE, written: Span | undefined): boolean =>
  knowsField(planner, 'Argo', planner.settings.argoVersion, SINCE[field], code(field), written);
