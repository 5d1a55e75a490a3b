/** The protocol's standard requests. */
import {
  CodeActionKind,
  CompletionItemKind,
  InsertTextFormat,
  InsertTextMode,
  LSPErrorCodes,
  MarkupKind,
  ResponseError,
} from 'vscode-languageserver/node';
import type {
  CodeAction,
  CodeLens,
  Connection,
  InitializeParams,
  TextDocumentPositionParams,
} from 'vscode-languageserver/node';
import { completionsAt, definitionsAt, hintsOf, hoverAt, lensesOf, remediesOf, suppressionOf } from '../../core';
import { renameOf, thingAt, type Claim, type Project } from '../../core';
import { unquoted } from '../../core/base';
import type { ClientOptions } from '../../core/protocol';
import { markdown, pathOf, withPreview } from './convert';
import type { State } from './state';

const COMPLETION_KINDS = {
  field: CompletionItemKind.Property,
  block: CompletionItemKind.Snippet,
  value: CompletionItemKind.Value,
  name: CompletionItemKind.Reference,
};
/** Each fix is tried before it is offered, so a selection with many findings gets those of the first few. */
const MOST_FINDINGS_WITH_FIXES = 5;

export function serveFeatures(
  connection: Connection,
  state: State,
  client: () => InitializeParams,
  options: ClientOptions,
): void {
  const { convert } = state;
  const at = (
    { textDocument, position }: TextDocumentPositionParams,
    project = state.current(),
  ): [Project, string, number] => {
    const path = pathOf(textDocument.uri);
    return [project, path, convert.offsetAt(path, position)];
  };

  connection.onHover((params) => {
    const hover = hoverAt(...at(params, state.quick()), Date.now());
    if (!hover) return null;
    const sections = hover.sections.map(({ heading, lines }) =>
      [markdown(heading ?? ''), '', ...lines.map((line) => `- ${markdown(line)}`)].join('\n').trim(),
    );
    return {
      range: convert.location(hover.span).range,
      contents: { kind: MarkupKind.Markdown, value: sections.join('\n\n') },
    };
  });

  connection.onDefinition((params) => definitionsAt(...at(params)).map(({ to }) => convert.location(to)));

  connection.onReferences((params) => {
    const { declarations = [], uses = [] } = thingAt(...at(params)) ?? {};
    return [...(params.context.includeDeclaration ? declarations : []), ...uses].map(convert.location);
  });

  connection.onPrepareRename((params) => {
    const thing = thingAt(...at(params));
    return thing && { range: convert.location(thing.at).range, placeholder: thing.name };
  });

  connection.onRenameRequest((params) => {
    const thing = thingAt(...at(params));
    const change = thing && renameOf(state.current(), thing, params.newName);
    if (typeof change === 'string') throw new ResponseError(LSPErrorCodes.RequestFailed, unquoted(change));
    return change && convert.edit(change);
  });

  connection.onCompletion((params) => {
    const takesSnippets = client().capabilities.textDocument?.completion?.completionItem?.snippetSupport;
    return completionsAt(...at(params, state.quick())).map(({ label, detail, snippet, kind, span }, index) => {
      const { range } = convert.location(span);
      const plain = snippet
        .replace(/\$\{\d[:|]([^,|}]*)[^}]*\}/g, '$1')
        .replaceAll('\n', `\n${' '.repeat(range.start.character)}`);
      return {
        label,
        detail,
        kind: COMPLETION_KINDS[kind],
        sortText: String(index).padStart(4, '0'),
        textEdit: { range, newText: takesSnippets ? snippet : plain },
        insertTextFormat: takesSnippets ? InsertTextFormat.Snippet : InsertTextFormat.PlainText,
        insertTextMode: takesSnippets ? InsertTextMode.adjustIndentation : InsertTextMode.asIs,
      };
    });
  });

  connection.languages.inlayHint.on(({ textDocument, range }) =>
    hintsOf(state.quick(), pathOf(textDocument.uri))
      .map(({ span, label }) => ({
        position: convert.location(span).range.end,
        label: `→ ${label}`,
        paddingLeft: true,
      }))
      .filter(({ position }) => range.start.line <= position.line && position.line <= range.end.line),
  );

  connection.onCodeLens(({ textDocument: { uri } }) =>
    lensesOf(state.quick(), pathOf(uri)).flatMap(({ subject, summary, budget }): CodeLens[] => {
      const { start } = convert.location(subject.span).range;
      const lens = (title: string, command: string): CodeLens => ({
        range: { start, end: start },
        command: { title, command, arguments: [{ uri, line: start.line }] },
      });
      if (!options.hasCommands) return summary ? [lens(summary, '')] : [];
      const run = options.isRestricted || subject.holder?.isDetached ? [] : [lens('Run', 'headroom.run')];
      return [...run, ...(budget ? [lens(summary ?? 'Timeline', 'headroom.showTimeline')] : [])];
    }),
  );

  connection.onCodeAction(({ textDocument, range, context }) => {
    if (context.only && !context.only.includes(CodeActionKind.QuickFix)) return [];
    const path = pathOf(textDocument.uri);
    const findingsIn = (project: Project): Claim[] =>
      project.findingsOf(path).filter(({ span }) => {
        const { start, end } = convert.location(span).range;
        return start.line <= range.end.line && range.start.line <= end.line;
      });
    // The editor asks after each keystroke, and a fix has to be tried on every run.
    if (!findingsIn(state.quick()).length) return [];
    const project = state.current();
    const findings = findingsIn(project);
    const { documentChanges, changeAnnotationSupport } = client().capabilities.workspace?.workspaceEdit ?? {};
    const canPreview = documentChanges && changeAnnotationSupport;
    return findings.slice(0, MOST_FINDINGS_WITH_FIXES).flatMap((found) =>
      [...remediesOf(project, found), suppressionOf(project, found) ?? []].flat().map((change): CodeAction => ({
        title: change.title,
        kind: CodeActionKind.QuickFix,
        diagnostics: [convert.diagnostic(found)],
        isPreferred: change.safe || undefined,
        edit:
          change.needsPreview && canPreview ? withPreview(convert.edit(change), change.title) : convert.edit(change),
      })),
    );
  });
}
