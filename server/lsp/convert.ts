/** Between the core's paths and offsets, and the protocol's URIs and positions. */
import native from 'node:path';
import { DiagnosticSeverity } from 'vscode-languageserver/node';
import type { Diagnostic, Location, Position, Range, WorkspaceEdit } from 'vscode-languageserver/node';
import { URI } from 'vscode-uri';
import { withAdvice, type Change, type Claim, type Lines, type Project, type Span } from '../../core';
import { canonical } from '../workspace/files';

export interface Converter {
  uriOf(path: string): string;
  offsetAt(path: string, position: Position): number;
  location: (span: Span) => Location;
  diagnostic: (finding: Claim) => Diagnostic;
  edit(change: Change): WorkspaceEdit;
}

const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
};

/** Text that is not a file goes by its URI. */
export function pathOf(uri: string, paths = native): string {
  if (!uri.startsWith('file:')) return uri;
  // Some editors write a share with four slashes.
  const { authority, path } = URI.parse(uri.replace(/^file:\/{4}/, 'file://'));
  if (authority) return canonical(`//${authority}${path}`, paths);
  return canonical(paths.sep === '/' ? path : path.replace(/^\/([a-z]:)\/?/i, '$1/'), paths);
}

export const rangeIn = (lines: Lines, { start, end }: Pick<Span, 'start' | 'end'>): Range => ({
  start: lines.positionAt(start),
  end: lines.positionAt(end),
});

export function createConverter(
  project: Project,
  openUriOf: (path: string) => string | undefined,
  hasCommands: () => boolean,
): Converter {
  const linesOf = (path: string): Lines => project.documentOf(path)!.lines();
  const uriOf = (path: string): string => openUriOf(path) ?? URI.file(path).toString();
  const location = (span: Span): Location => ({ uri: uriOf(span.file), range: rangeIn(linesOf(span.file), span) });
  return {
    uriOf,
    location,
    offsetAt: (path, position) => project.documentOf(path)?.lines().offsetAt(position) ?? 0,
    diagnostic: (found) => ({
      range: location(found.span).range,
      severity: SEVERITIES[found.severity],
      source: 'headroom',
      code: found.rule,
      codeDescription: hasCommands() ? { href: `command:headroom.showRule?%5B%22${found.rule}%22%5D` } : undefined,
      message: withAdvice(found),
      relatedInformation: found.related.map((other) => ({ location: location(other.span), message: other.message })),
    }),
    edit: ({ edits }) => ({
      changes: Object.fromEntries(
        [...edits].map(([path, inFile]) => [
          uriOf(path),
          inFile.map((edit) => ({ range: rangeIn(linesOf(path), edit), newText: edit.text })),
        ]),
      ),
    }),
  };
}

/** The same edit, which the editor shows and asks about before it makes it. */
export function withPreview({ changes = {} }: WorkspaceEdit, label: string): WorkspaceEdit {
  const annotationId = 'preview';
  return {
    changeAnnotations: { [annotationId]: { label, needsConfirmation: true } },
    documentChanges: Object.entries(changes).map(([uri, edits]) => ({
      textDocument: { uri, version: null },
      edits: edits.map((edit) => ({ ...edit, annotationId })),
    })),
  };
}

/** Names stand between backticks and hold none, so they are code spans as they are. All else is escaped. */
export const markdown = (text: string): string =>
  text.replace(/(`[^`]*`)|[\\*_[\]<>#~&|!$]/g, (match, name?: string) => name ?? `\\${match}`);
