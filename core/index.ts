/** The core's public face. It is pure and synchronous: no files, clock or network. */
import { createProject as createWith, type Host, type Project } from './project';
import { judge } from './rules';

export const createProject = (host: Host): Project => createWith(host, judge);

export { formatBaseline, identityOf, knownOf, readBaseline, standingsOf } from './features/baseline';
export type { Known, Standing } from './features/baseline';
export { choiceAt, choicesOf } from './features/choices';
export { completionsAt } from './features/completion';
export { definitionsAt } from './features/definition';
export { applySafeFixes, remediesOf, suppressionOf, textsAfter, type Change } from './features/fixes';
export { followChoice } from './features/follow';
export { hintsOf, lensesOf } from './features/hints';
export { hoverAt, type Hover } from './features/hover';
export { actualAttempts, liveTimeline, locateInWorkspace } from './features/live';
export { renameOf, thingAt } from './features/names';
export { runnablesOf } from './features/runnables';
export { timelineOf } from './features/timeline';
export { bySeverity, plural, RULES, SEVERITIES, withAdvice, type RuleId, type Settings, type Severity } from './model';
export {
  CONFIG_FILE,
  readConfig,
  readSetting,
  type Claim,
  type Config,
  type Project,
  type Repository,
} from './project';
export type { ParseShell } from './script';
export { indexLines, MAX_FILE_BYTES, padded, spanKey, unpadded, type Lines, type Span } from './yaml';
export { wantedRunsOf } from './features/history';
export { suggest, type Suggested, type Suggestion } from './features/suggest';
