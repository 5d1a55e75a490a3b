// What the manual quotes, and the names that programs are written against.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { RULES } from '../../core';
import { headroom } from '../support/cli';
import { ruleExamples } from '../support/docs';
import { lint } from '../support/project';

const read = (path: string): string => readFileSync(path, 'utf8');
const manifest = JSON.parse(read('package.json'));
const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

it.each(ruleExamples())('the example of $rule gives what the manual quotes', ({ rule, text, quoted }) => {
  const findings = lint(text);
  expect(findings.map((found) => found.rule)).toEqual([rule]);
  expect(findings.map(({ severity, message }) => `${severity}: ${message}`)).toEqual(quoted);
});

it('keeps every released rule id, in the manual and the schema too', () => {
  const released = `invalid-duration invalid-retries invalid-graph misplaced-field impossible-budget cannot-finish unreachable-timeout
    retries-overrun ineffective-setting finally-at-risk path-overrun default-timeout-applies retries-without-timeout
    unbounded-retries nested-retries invalid-taint blocks-drain tight-timeout no-room-for-retry unreadable-file`;
  expect(Object.keys(RULES)).toEqual(expect.arrayContaining(released.split(/\s+/)));
  expect(read('docs/rules.md').match(/(?<=^### ).*/gm)).toEqual(Object.keys(RULES));
  expect(JSON.parse(read('schemas/headroom.schema.json')).properties.rules.propertyNames.enum).toEqual(
    Object.keys(RULES),
  );
});

it('keeps every released command, setting and flag', () => {
  const prefixed = (names: string) => expect.arrayContaining(names.split(' ').map((name) => `headroom.${name}`));
  expect(manifest).toMatchObject({ name: 'pipeline-headroom', bin: { headroom: 'dist/headroom.js' } });
  expect(manifest.contributes.commands.map(({ command }) => command)).toEqual(
    prefixed(
      'run stop planDrain drain cordon uncordon taint inspectPod explainText showTimeline loadHistory suggestTimeouts',
    ),
  );
  expect(Object.keys(manifest.contributes.configuration.properties)).toEqual(
    prefixed('tektonVersion argoVersion defaultTimeout'),
  );
  const flags = (command: string) => headroom('.', [command, '--help']).stdout.match(/--[\w-]+/g);
  const shared = ['--tekton-version', '--argo-version', '--default-timeout', '--history'];
  expect(flags('lint')).toEqual(expect.arrayContaining([...shared, '--format', '--fail-on', '--fix']));
  expect(flags('explain')).toEqual(expect.arrayContaining(shared));
  expect(flags('lsp')).toContain('--stdio');
});

const linksOf = (page: string): string[] =>
  [
    ...read(page)
      .replace(/`[^`\n]*`/g, '')
      .matchAll(/\]\((?!https?:)([^)]+)/g),
  ].map(([, link]) => link);
const anchorsOf = (page: string): string[] =>
  (read(page).match(/(?<=^#+ ).*/gm) ?? []).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it.each(pages)('%s links only to files and headings that exist', (page) => {
  const isDead = (link: string): boolean => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    // The extension ships these two folders.
    if (page !== 'README.md' && !/^(docs|schemas)\//.test(target)) return true;
    return !existsSync(target) || (!!anchor && !anchorsOf(target).includes(anchor));
  };
  expect(linksOf(page).filter(isDead)).toEqual([]);
});

it('lists every page in the index, and every setting on one page', () => {
  const others = pages.filter((page) => !/README|index/.test(page)).map((page) => basename(page));
  expect(linksOf('docs/index.md').toSorted()).toEqual(others);
  const settings = Object.keys({
    ...manifest.contributes.configuration.properties,
    ...JSON.parse(read('schemas/headroom.schema.json')).properties,
  });
  expect(settings.filter((name) => !read('docs/settings.md').includes(`\`${name}\``))).toEqual([]);
});

// The editor shows that page with no folder behind it.
it("has no relative link on the extension's page, and names only commands that exist", () => {
  expect(linksOf('media/extension.md')).toEqual([]);
  const named = read('media/extension.md').match(/(?<=\*\*(Headroom: )?)\w[\w ]+(?=\*\*)/g);
  expect(manifest.contributes.commands.map(({ title }) => title)).toEqual(expect.arrayContaining(named));
});
