import { cpSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import type { CodeAction, CodeLens } from 'vscode-languageserver/node';
import { BIN, lintJson } from '../support/cli';
import { temporaryFolder, writeFiles } from '../support/folder';
import { startServer, uriOf } from '../support/lsp';
import { task, tekton, toYaml } from '../support/project';

const pipeline = (timeout: string) =>
  toYaml(tekton('Pipeline', { tasks: [task('build', 'make', { timeout })] }, { name: 'ci' }));
const run = toYaml(tekton('PipelineRun', { pipelineRef: { name: 'ci' } }));
const UNREACHABLE = ['unreachable-timeout'];
const patience = { timeout: 20_000 };

async function serve(folders: string[], options?: object) {
  const server = await startServer([BIN, 'lsp', '--stdio'], folders, options);
  onTestFinished(server.stop);
  return {
    ...server,
    shows: (path: string, rules: string[]) => expect.poll(() => server.rulesIn(path), patience).toEqual(rules),
  };
}

it('agrees with the command line on every file', async () => {
  const folder = temporaryFolder();
  for (const source of ['examples', 'test/fixtures/cases', 'test/fixtures/tekton-runs'])
    cpSync(source, join(folder, source), { recursive: true });
  const expected = lintJson(folder)
    .findings.map(({ file, line, column, rule, severity, message }) =>
      [uriOf(join(folder, file)), line, column, rule, severity, message, 'headroom'].join(),
    )
    .sort();
  const { diagnostics } = await serve([folder]);
  const published = () =>
    [...diagnostics].flatMap(([uri, found]) =>
      found.map(({ range: { start }, code, severity, message, source }) =>
        [
          uri,
          start.line + 1,
          start.character + 1,
          code,
          ['error', 'warning', 'info'][severity! - 1],
          message,
          source,
        ].join(),
      ),
    );
  expect(expected.length).toBeGreaterThan(80);
  await expect.poll(() => published().sort(), patience).toEqual(expected);
});

it('lets a buffer override the disk until it is closed, across workspace folders', async () => {
  const [runs, library] = [temporaryFolder({ 'run.yaml': run }), temporaryFolder({ 'ci.yaml': pipeline('2h') })];
  const [runFile, pipelineFile] = [join(runs, 'run.yaml'), join(library, 'ci.yaml')];
  const server = await serve([runs, library]);
  await server.shows(runFile, UNREACHABLE);
  await server.open(pipelineFile, pipeline('5m'));
  await server.shows(runFile, []);
  await server.close(pipelineFile);
  await server.shows(runFile, UNREACHABLE);

  await server.connection.sendNotification('workspace/didChangeWorkspaceFolders', {
    event: { added: [], removed: [{ uri: uriOf(library), name: '' }] },
  });
  await server.shows(runFile, []);
  await server.shows(pipelineFile, []);
});

it('follows files, folders, .gitignore and .headroom.yaml on disk', async () => {
  const folder = temporaryFolder({ 'run.yaml': run });
  const server = await serve([folder]);
  const after = async (change: () => void, path: string, rules: string[]) => {
    change();
    await server.notice(join(folder, path));
    await server.shows(join(folder, 'run.yaml'), rules);
  };
  const write = (path: string, text: string, rules: string[]) =>
    after(() => writeFiles(folder, { [path]: text }), path, rules);

  await write('lib/ci.yaml', pipeline('2h'), UNREACHABLE);
  await after(() => renameSync(join(folder, 'lib'), join(folder, 'new')), 'lib', []);
  await after(() => undefined, 'new', UNREACHABLE);
  await write('.gitignore', 'new/', []);
  await after(() => rmSync(join(folder, '.gitignore')), '.gitignore', UNREACHABLE);
  await write('.headroom.yaml', 'defaultTimeout: 3h\ncolour: red', []);
  await server.shows(join(folder, '.headroom.yaml'), ['invalid-configuration']);
});

it('takes a file that leaves the disk for gone, although its tab stays open', async () => {
  const folder = temporaryFolder({ 'run.yaml': run, 'lib/ci.yaml': pipeline('5m'), '.headroom.yaml': '' });
  const [runFile, old, moved, config] = ['run.yaml', 'lib/ci.yaml', 'new/ci.yaml', '.headroom.yaml'].map((name) =>
    join(folder, name),
  );
  const server = await serve([folder]);
  await server.open(old, pipeline('5m'));

  // As `git switch` does it. The old copy would make the name ambiguous, and so hide the warning.
  rmSync(join(folder, 'lib'), { recursive: true });
  writeFiles(folder, { 'new/ci.yaml': pipeline('2h') });
  for (const name of ['lib', 'new']) await server.notice(join(folder, name));
  await server.shows(runFile, UNREACHABLE);
  await server.change(old, pipeline('3h'));
  expect([server.rulesIn(old), server.rulesIn(runFile)]).toEqual([[], UNREACHABLE]);

  await server.open(moved, pipeline('2h'));
  rmSync(moved);
  await server.notice(moved);
  await server.shows(moved, []);
  await server.shows(runFile, []);

  // Once the file is back, its buffer counts again.
  writeFiles(folder, { 'lib/ci.yaml': pipeline('5m') });
  await server.notice(old);
  await server.shows(old, UNREACHABLE);

  await server.open(config, 'defaultTimeout: 4h');
  await server.shows(runFile, []);
  rmSync(config);
  await server.notice(config);
  await server.shows(runFile, UNREACHABLE);
});

it('brings back a gone file that is saved where no watcher reports it', async () => {
  const file = join(temporaryFolder({ 'run.yaml': run, 'ci.yaml': pipeline('2h') }), 'run.yaml');
  const server = await serve([]);
  await server.open(file, run);
  await server.shows(file, UNREACHABLE);
  rmSync(file);
  await server.change(file, `${run}\n`);
  await server.shows(file, []);
  writeFiles(dirname(file), { 'run.yaml': `${run}\n` });
  await server.connection.sendNotification('textDocument/didSave', { textDocument: { uri: uriOf(file) } });
  await server.shows(file, UNREACHABLE);
});

it('resolves a file that is opened with no workspace, and takes settings from any editor', async () => {
  const folder = temporaryFolder({ '.git/config': '', 'lib/ci.yaml': pipeline('2h') });
  const file = join(folder, 'runs/run.yaml');
  const server = await serve([], { defaultTimeout: '90m' });
  await server.open(file, run);
  await server.shows(file, UNREACHABLE);
  expect(server.diagnostics.get(uriOf(file))![0].message).toContain('is 1h30m');
  await server.connection.sendNotification('workspace/didChangeConfiguration', {
    settings: { headroom: { defaultTimeout: '3h' } },
  });
  await server.shows(file, []);
});

it('gives a run its local definitions even before the index has them', async () => {
  const folder = temporaryFolder();
  const server = await serve([folder]);
  const uri = uriOf(join(folder, 'run.yaml'));
  await server.open(join(folder, 'run.yaml'), run);
  writeFiles(folder, { 'a/ci.yaml': pipeline('5m') });
  expect(await server.connection.sendRequest('headroom/runnables', { uri })).toMatchObject([
    { definitions: [{ title: 'ci' }], errors: [] },
  ]);
  writeFiles(folder, { 'b/ci.yaml': pipeline('6m') });
  expect(await server.connection.sendRequest('headroom/runnables', { uri })).toMatchObject([
    { definitions: [], errors: [expect.stringContaining('equally near')] },
  ]);
  await server.open(join(folder, 'b/ci.yaml'), pipeline('6m'));
  rmSync(join(folder, 'b'), { recursive: true });
  expect(await server.connection.sendRequest('headroom/runnables', { uri })).toMatchObject([{ errors: [] }]);
});

it('finds and renames a name across files, and says why it will not', async () => {
  const override = toYaml(
    tekton('PipelineRun', { pipelineRef: { name: 'ci' }, taskRunSpecs: [{ pipelineTaskName: 'build' }] }),
  );
  const folder = temporaryFolder({ 'ci.yaml': pipeline('5m'), 'run.yaml': override });
  const [runFile, pipelineFile] = [join(folder, 'run.yaml'), join(folder, 'ci.yaml')];
  const server = await serve([folder]);
  await server.open(runFile, override);
  const position = { line: override.split('\n').findIndex((line) => line.endsWith('build')), character: 25 };
  const ask = (method: string, more: object) =>
    server.connection.sendRequest<never>(`textDocument/${method}`, {
      textDocument: { uri: uriOf(runFile) },
      position,
      ...more,
    });

  expect(await ask('references', { context: { includeDeclaration: true } })).toMatchObject([
    { uri: uriOf(pipelineFile) },
    { uri: uriOf(runFile), range: { start: { character: 24 }, end: { character: 29 } } },
  ]);
  expect(await ask('prepareRename', {})).toMatchObject({ placeholder: 'build' });
  expect(await ask('rename', { newName: 'make' })).toMatchObject({
    changes: { [uriOf(pipelineFile)]: [{ newText: 'make' }], [uriOf(runFile)]: [{ newText: 'make' }] },
  });
  await expect(ask('rename', { newName: 'Make' })).rejects.toThrow('not a valid task name');
});

it('asks before a fix edits another file, and offers no Run in Restricted Mode', async () => {
  const folder = temporaryFolder({ 'ci.yaml': pipeline('2h'), 'run.yaml': run });
  const file = join(folder, 'run.yaml');
  const server = await serve([folder], { hasCommands: true, isRestricted: true });
  await server.shows(file, UNREACHABLE);
  const ask = <T>(method: string, more = {}) =>
    server.connection.sendRequest<T[]>(`textDocument/${method}`, { textDocument: { uri: uriOf(file) }, ...more });

  const { range } = server.diagnostics.get(uriOf(file))![0];
  const actions = await ask<CodeAction>('codeAction', { range, context: { diagnostics: [] } });
  expect(actions.filter(({ edit }) => !edit?.changes)).toMatchObject([
    {
      title: 'Set the timeout of build to 1h (in ci.yaml)',
      edit: {
        changeAnnotations: { preview: { needsConfirmation: true } },
        documentChanges: [
          { textDocument: { uri: uriOf(join(folder, 'ci.yaml')) }, edits: [{ annotationId: 'preview' }] },
        ],
      },
    },
  ]);

  const commands = async () => (await ask<CodeLens>('codeLens')).map(({ command }) => command?.command);
  expect(await commands()).toEqual(['headroom.showTimeline']);
  await server.connection.sendRequest('headroom/trust', {});
  expect(await commands()).toEqual(['headroom.run', 'headroom.showTimeline']);
});

it('reaches every run after an edit of a pipeline that many share', async () => {
  const folder = temporaryFolder();
  const names = Array.from({ length: 20 }, (_, index) => `run-${index}.yaml`);
  writeFiles(folder, { 'p.yaml': pipeline('2h'), ...Object.fromEntries(names.map((name) => [name, run])) });
  const [server, path] = [await serve([folder]), join(folder, 'p.yaml')];
  const message = () => server.diagnostics.get(uriOf(path))?.[0]?.message;
  await server.open(path, pipeline('2h'));
  await expect.poll(message, patience).toMatch(/2h.*19 other runs/);

  await server.change(path, pipeline('3h'));
  await expect.poll(message, patience).toMatch(/3h.*19 other runs/);
  await server.change(path, pipeline('1m'));
  for (const name of ['p.yaml', ...names]) await server.shows(join(folder, name), []);
});
