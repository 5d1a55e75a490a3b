// Windows' rules, at the level of functions. On Linux `//tmp/x` is a real path that is spelled as a share is, and
// `c:/x` is one below the working folder.
import { win32 } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { commandLine, findProgram, homeFolder, mergeEnvironments, type System } from '../../cluster/kube/system';
import { join } from '../../core/project/paths';
import { createConverter, pathOf } from '../../server/lsp/convert';
import { isDiscoverable, walk } from '../../server/workspace/discovery';
import { ancestors, canonical } from '../../server/workspace/files';
import { gitFolderOf, isTooWide, projectRootOf } from '../../server/workspace/repository';
import { createWorkspace } from '../../server/workspace/workspace';
import { temporaryFolder } from '../support/folder';
import { projectOf, type Files } from '../support/project';

const WSL = '//wsl.localhost/Ubuntu';

describe('a path', () => {
  it.each([
    ['file:///c%3A/My%20Work/a%23b.yaml', String.raw`C:\My Work\a#b.yaml`, 'c:/My Work/a#b.yaml'],
    ['file:///c%3A/', 'C:\\', 'c:/'],
    ['file://wsl.localhost/Ubuntu/home/a.yaml', String.raw`\\WSL.localhost\Ubuntu\home\a.yaml`, `${WSL}/home/a.yaml`],
    ['file://wsl%24/Ubuntu', String.raw`\\wsl$\Ubuntu`, '//wsl$/Ubuntu'],
  ])('is the same from the editor as from the disk, and leads back to %s', (uri, onDisk, path) => {
    expect([pathOf(uri, win32), canonical(onDisk, win32)]).toEqual([path, path]);
    expect(createConverter(projectOf({}), () => undefined).uriOf(path)).toBe(uri);
  });

  it("is the same in other editors' spellings", () => {
    const uris = ['file:///C:/ci/', 'file:///C:', 'file:////wsl.localhost/Ubuntu/ci', 'untitled:Untitled-1'];
    expect(uris.map((uri) => pathOf(uri, win32).replace(WSL, 'WSL'))).toEqual(['c:/ci', 'c:/', 'WSL/ci', uris[3]]);
  });

  it('keeps a backslash where that is part of a name', () => {
    expect(pathOf('file:///ci/a%5Cb.yaml')).toBe('/ci/a\\b.yaml');
  });

  it.each(['/', 'c:/', `${WSL}/`])('has nothing above %s', (root) => {
    expect(ancestors(`${root}a/b`)).toEqual([`${root}a/b`, `${root}a`, root.replace(/(?<=Ubuntu)\/$/, '')]);
    expect([join(`${root}a`, '../../../b.yaml'), join(root, 'b.yaml')]).toEqual([`${root}b.yaml`, `${root}b.yaml`]);
  });

  it('is no project if it is the home folder or above it, in any case', () => {
    const home = canonical(String.raw`C:\Users\Me`, win32);
    const folders = ['c:/', 'c:/Users/Me', 'c:/users/me', 'c:/Users/Me/ci', 'c:/Users/Mel', 'd:/Users/Me'];
    expect(folders.filter((folder) => isTooWide(folder, home))).toEqual(folders.slice(0, 3));
    expect(isTooWide('/home/ME', '/home/me')).toBe(false);
  });
});

function onDrive(files: Files): string {
  const before = process.cwd();
  const inside = Object.entries(files).map(([path, content]) => [`c:/${path}`, content]);
  process.chdir(temporaryFolder({ ...Object.fromEntries(inside), '.headroom.yaml': 'ignore: ["*"]' }));
  onTestFinished(() => process.chdir(before));
  return 'c:';
}
const onShare = (files: Files): string => `/${temporaryFolder(files)}`;

describe.each([
  ['a drive', onDrive],
  ['a share', onShare],
])('a repository on %s', (_, place) => {
  it('is walked under its own name, without what git ignores', () => {
    const names = ['a.yaml', 'ci/b.yaml', 'out/c.yaml', 'private.yaml'];
    const files = {
      '.gitignore': '/out',
      '.git/info/exclude': 'private.yaml',
      ...Object.fromEntries(names.map((name) => [name, ''])),
    };
    const root = `${place(Object.fromEntries(Object.entries(files).map(([name, text]) => [`repo/${name}`, text])))}/repo`;
    const [all, found] = [names, names.slice(0, 2)].map((list) => list.map((name) => `${root}/${name}`));
    const { isIgnored } = createWorkspace();
    expect([...walk(root, { isIgnored, onError: (path) => expect.fail(path) })].sort()).toEqual(found);
    expect(all!.filter((path) => isDiscoverable(root, path, false))).toEqual(found);
    expect(projectRootOf(`${root}/ci`)).toBe(root);
  });

  it("has the configuration at its top, and never the working folder's", () => {
    const top = place({ 'a/.headroom.yaml': 'ignore: [old]', 'b/run.yaml': '' });
    const workspace = createWorkspace();
    expect(workspace.configFor(`${top}/a/ci/run.yaml`)?.path).toBe(`${top}/a/.headroom.yaml`);
    expect(workspace.isIgnored(`${top}/a/old/run.yaml`)).toBe(true);
    expect(workspace.configFor(`${top}/b/run.yaml`)).toBeUndefined();
  });

  it("follows a linked work tree to git's own folder", () => {
    const top = place({
      'tree/.git': 'gitdir: ../repo/.git/worktrees/tree\r\n',
      'repo/.git/worktrees/tree/commondir': '../..\r\n',
    });
    expect(gitFolderOf(`${top}/tree`, win32)).toBe(`${top}/repo/.git`);
  });
});

it('finds the project of a .tekton folder at the top of a drive', () => {
  expect(projectRootOf(`${onDrive({ '.tekton/run.yaml': '' })}/.tekton`)).toBe('c:/');
});

describe('a login', () => {
  const having = (...paths: string[]): System => ({
    windows: true,
    exists: (path) => paths.some((known) => known.startsWith(path)),
    isProgram: (path) => paths.includes(path),
  });

  it("finds kubectl's home folder", () => {
    const env = { HOME: '/c/Users/me', HOMEDRIVE: 'H:', HOMEPATH: '\\me', UserProfile: 'C:\\Users\\me' };
    const [share, profile] = ['H:\\me\\.kube\\config', 'C:\\Users\\me\\.kube\\config'];
    expect(homeFolder(env, having(profile))).toBe('C:\\Users\\me');
    expect(homeFolder(env, having(profile, share))).toBe('H:\\me');
    expect(homeFolder(env, having('H:\\me', 'C:\\Users\\me'))).toBe('C:\\Users\\me');
  });

  it.each([
    ['gcloud', String.raw`C:\Cloud SDK\bin\gcloud.cmd`],
    ['gcloud.cmd', String.raw`C:\Cloud SDK\bin\gcloud.cmd`],
    ['aws', String.raw`D:\tools\aws.exe`],
    [String.raw`.\bin\login`, String.raw`\\wsl.localhost\Ubuntu\.kube\bin\login.bat`],
    ['D:/tools/aws', String.raw`D:\tools\aws.exe`],
  ])('finds the plugin %s', (command, path) => {
    const env = { Path: String.raw`.;"C:\Cloud SDK\bin";;D:\tools`, PATHEXT: '.EXE;.BAT;.CMD' };
    // The first is the shell script that such tools ship beside the batch file.
    const system = having(
      String.raw`C:\Cloud SDK\bin\gcloud`,
      String.raw`D:\tools\aws.cmd`,
      win32.resolve('aws.exe'),
      path,
    );
    expect(findProgram(command, String.raw`\\wsl.localhost\Ubuntu\.kube`, env, system)).toBe(path);
  });

  it("lets a plugin's variable replace one in another case", () => {
    expect(mergeEnvironments([{ PATH: 'outer' }, { Path: 'own' }], having())).toEqual({ PATH: 'own' });
  });

  it('starts a batch file through cmd.exe, with each argument as it was written', () => {
    const start = (file: string, ...args: string[]) => commandLine(file, args, { SystemRoot: 'D:\\Win' }, having());
    expect(start('C:\\Cloud SDK\\gcloud.CMD', '--quiet', 'a b', 'x&y', '', '"q"', '%PATH%', 'C:\\d\\')).toEqual({
      file: 'D:\\Win\\System32\\cmd.exe',
      args: [
        ...['/d', '/e:on', '/v:off', '/s', '/c'],
        String.raw`""C:\Cloud SDK\gcloud.CMD" --quiet "a b" "x&y" "" """q""" "%%cd:~,%PATH%%cd:~,%" "C:\d\\""`,
      ],
      windowsVerbatimArguments: true,
    });
    expect(() => start('a.bat', 'one\ntwo')).toThrow('line break');
    expect(start('C:\\aws.exe', 'x&y')).toEqual({ file: 'C:\\aws.exe', args: ['x&y'] });
  });
});
