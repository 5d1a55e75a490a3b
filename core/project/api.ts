/** What a project offers, and what it needs of the program that holds it. */
import type { History } from '../history';
import type { Plan, Settings, Use } from '../model';
import type { ParseShell } from '../script';
import type { Analysis, Claim } from './analysis';
import type { Document } from './document';
import type { Repository } from './resolve';
import type { Coverage } from './unchecked';

export interface Host {
  parseShell: ParseShell;
  settingsFor(path: string): Settings;
  repositoryOf(path: string): Repository | undefined;
  historyFor?(path: string): History;
}

export interface Project {
  /**
   * With no text, the file is gone. After a change `inBackground`, what it touches is judged only by `catchUp` or when
   * its own file is asked about, so that loading a repository does not judge a file again for each new neighbour.
   */
  setFile: (path: string, text: string | undefined, inBackground?: boolean) => void;
  /** Adds a file that is parsed and judged only if it may bear on one that is asked about. */
  shelve: (path: string, text: string) => void;
  /**
   * After an edit of files that many others use, leaves those others to `catchUp` or `settle`, but for the few that the
   * files' findings came from. Until then, answers leave them out.
   */
  putOffUsers(edited: string[]): void;
  settle(): void;
  isSettled(): boolean;
  /** Judges what was put off, for as long as `hasTime`. Returns whether all is done. */
  catchUp(hasTime: () => boolean): boolean;
  /** Looks at the project as it would be with these texts, and then puts it back. */
  preview<T>(texts: Map<string, string>, look: () => T): T;
  /** The plan of a run from a cluster, under the settings that apply at `path`. See `definitionsOf`. */
  planLive(definitions: string, path: string): Plan | undefined;
  historyFor(path: string): History;
  /** For when the host's answers have changed. */
  invalidate(): void;
  /** The files whose findings may have changed since this was last called. */
  takeChanged(): string[];
  documentOf(path: string): Document | undefined;
  documents(): Document[];
  /** Every analysis that reads the file: of its own resources first, then of those that refer to them. */
  analysesOf(path: string): Analysis[];
  findingsOf(path: string): Claim[];
  /** The uses of names that the file has by itself. Those across files are in its analyses. */
  usesIn(path: string): Use[];
  coverageOf(path: string): Coverage;
  /** Whether the file holds a resource or a fault, or a patch or value that some resource is made with. */
  isRead(path: string): boolean;
  /** An internal error, which left the file unchecked. */
  failureOf(path: string): Error | undefined;
}
