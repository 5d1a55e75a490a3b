// `node scripts/check-public.mjs FOLDER`: lints each repository in FOLDER, which is not ours to commit.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Old catalogs hold many files that today's engines refuse, so those are counted apart. */
const MOST = { invalid: 0.08, flagged: 0.05 };
const INVALID = ['unknown-field', 'invalid-value', 'unknown-reference', 'missing-input'];
const KNOWN_FAULTS = [
  // Other runs leave room for the task, so this one's budget counts as a choice.
  ['.tekton/odh-base-image-cuda-13-0-py312-c9s-pull-request.yaml', 'unreachable-timeout', 'info'],
  ['.tekton/odh-base-image-cuda-13-0-py312-c9s-push.yaml', 'unreachable-timeout', 'warning'],
  ['automation/e2e-pipelines/test-files/windows11-installer-pipelinerun.yaml', 'unreachable-timeout', 'warning'],
  ['release/pipelines/windows-efi-installer/pipelineruns/pipelineruns.yaml', 'misplaced-field', 'error'],
  ['.tekton/pull-request.yaml', 'unreachable-timeout', 'warning'],
];

const folder = process.argv[2];
const repositories = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
const reports = repositories.map(({ name }) => {
  const args = [resolve('dist/headroom.js'), 'lint', '--format', 'json'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: join(folder, name),
    encoding: 'utf8',
    maxBuffer: 1e9,
  });
  if (status !== 0 && status !== 1) throw new Error(`${name} ended with ${status}: ${stderr}`);
  const { files, findings } = JSON.parse(stdout);
  const loud = findings.filter(({ severity }) => severity !== 'info');
  const isInvalid = ({ rule, severity }) => severity === 'error' && INVALID.includes(rule);
  const filesOf = (some) => new Set(some.map(({ file }) => file)).size;
  const count = (severity) => findings.filter((found) => found.severity === severity).length;
  return {
    name,
    findings,
    row: {
      files,
      invalid: filesOf(loud.filter(isInvalid)),
      flagged: filesOf(loud.filter((found) => !isInvalid(found))),
      errors: count('error'),
      warnings: count('warning'),
      infos: count('info'),
    },
  };
});
console.table(Object.fromEntries(reports.map(({ name, row }) => [name, row])));

const total = (key) => reports.reduce((sum, { row }) => sum + row[key], 0);
const all = reports.flatMap(({ findings }) => findings);
const isFound = ([file, rule, severity]) =>
  all.some((one) => one.file === file && one.rule === rule && one.severity === severity);
const problems = [
  ...KNOWN_FAULTS.filter((fault) => !isFound(fault)).map(
    ([file, rule, severity]) => `${file} has no ${severity} of ${rule}.`,
  ),
  ...Object.entries(MOST)
    .filter(([key, share]) => total(key) > share * total('files'))
    .map(([key, share]) => `More than ${share * 100}% of the files are ${key}.`),
];
const summary = `Of ${total('files')} files, ${total('invalid')} are invalid, and ${total('flagged')} are flagged with another error or a warning.`;
console.log([summary, ...problems].join('\n'));
process.exitCode = problems.length ? 1 : 0;
